"""Deep Q-learning with replay and a target network (Mnih et al., 2015), as pure functions for a compiled loop.

Chance comes in as uniform draws made beforehand, since drawing inside a compiled loop is slow on a CPU.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from bidwright.learning import exploration, replay_buffer
from bidwright.learning.mlp import Array, Network, forward, initial_network
from bidwright.learning.regression import Regressor, descend, new_regressor
from bidwright.learning.replay_buffer import ReplayBuffer, Transitions
from bidwright.learning.settings import DQNSettings


class Agent(NamedTuple):
    q: Regressor
    target: Network
    buffer: ReplayBuffer
    step: Array


def optimiser(settings: DQNSettings) -> optax.GradientTransformation:
    return optax.adam(settings.learning_rate, b1=settings.momentum)


def new_action_regressor(state_size: int, actions: int, settings: DQNSettings, rng: np.random.Generator) -> Regressor:
    return new_regressor(initial_network((state_size, *settings.hidden, actions), rng), optimiser(settings))


def new_agent(state_size: int, actions: int, settings: DQNSettings, rng: np.random.Generator) -> Agent:
    q = new_action_regressor(state_size, actions, settings, rng)
    return Agent(q, q.network, replay_buffer.empty_buffer(settings.buffer_size, state_size), np.int32(0))


def act(agent: Agent, states: Array, luck: Array, settings: DQNSettings) -> Array:
    """An exploring action for each state."""
    q = forward(agent.q.network, states)
    epsilon = exploration.annealed_epsilon(agent.step, settings.epsilon_decay)
    if settings.adaptive_epsilon:
        epsilon = exploration.adaptive_epsilon(q, epsilon)
    return exploration.epsilon_greedy(q, epsilon, luck)


def learn(agent: Agent, new: Transitions, luck: Array, settings: DQNSettings) -> Agent:
    """Store the new transitions, and update the network on a batch of stored ones, one for each draw in `luck`."""
    buffer = replay_buffer.add(agent.buffer, new)
    batch = replay_buffer.sample(buffer, luck)
    later = jnp.where(batch.done, 0, forward(agent.target, batch.next_state).max(axis=-1))
    q = descend(agent.q, optimiser(settings), batch.state, batch.action, batch.reward + settings.discount * later)

    step = agent.step + 1
    due = step % settings.target_period == 0
    target = jax.tree.map(lambda fresh, old: jnp.where(due, fresh, old), q.network, agent.target)
    return Agent(q, target, buffer, step)
