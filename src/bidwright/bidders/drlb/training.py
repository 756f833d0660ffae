"""Training DRLB, in rounds of episodes that run side by side. Each round is one compiled loop."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from bidwright.bidders.drlb.environment import Environment, Runs
from bidwright.bidders.drlb.policy import BETAS, STATE_SIZE
from bidwright.bidders.drlb.reward_net import RewardNet
from bidwright.bidders.drlb.settings import DRLBSettings
from bidwright.learning import dqn
from bidwright.learning.mlp import Array, Network, forward
from bidwright.learning.regression import predict
from bidwright.learning.replay_buffer import Transitions
from bidwright.progress import progress_bar

MOST_ROUNDS = 2000  # episodes of a few slots would spend their time between rounds
CHECKS, CHECK_RUNS = 40, 128
AVERAGING = 0.9  # of the weights, from round to round: an average's greedy policy is far steadier than the last one's
IMMEDIATE_REWARD_SCALE = 10  # a slot's share of R* is too small a target for the network's first steps


def train(environment: Environment, settings: DRLBSettings, seed: int) -> tuple[Network, dict[int, float]]:
    """The Q-network that did best on the training episodes, and the score at each check, by steps of training."""
    rounds = count_rounds(settings, environment.slots)
    if rounds == MOST_ROUNDS:  # fewer steps, so epsilon must fall faster to get as far
        faster = settings.epsilon_decay * settings.steps / (rounds * (environment.slots - 1))
        settings = replace(settings, epsilon_decay=min(faster, 1))
    rng, reward_rng = np.random.default_rng(seed).spawn(2)
    agent = dqn.new_agent(STATE_SIZE, len(BETAS), settings, rng)
    reward_net = RewardNet(settings, reward_rng) if settings.reward_net else None
    check_luck = rng.random((2, CHECK_RUNS), np.float32)
    best_score, best, average, finished = -math.inf, agent.q.network, agent.q.network, None
    curve: dict[int, float] = {}

    with progress_bar("Training DRLB", rounds) as advance, ThreadPoolExecutor(1) as other_core:
        for rounds_left in reversed(range(rounds)):
            # RewardNet learns from the last round while this one plays, on the network as it stood before.
            rewarder = reward_net.network if reward_net else None
            learning = other_core.submit(reward_net.learn, *finished) if reward_net and finished else None
            start_luck = rng.random((2, settings.side_by_side), np.float32)
            step_luck = rng.random((environment.slots - 1, settings.side_by_side + settings.batch_size), np.float32)
            agent, average, finished = play_round(
                agent, average, rewarder, environment, start_luck, step_luck, settings
            )
            if rounds_left % math.ceil(rounds / CHECKS) == 0:
                score = float(greedy_score(average, environment, check_luck))
                curve[(rounds - rounds_left) * (environment.slots - 1)] = score
                if score > best_score:
                    best_score, best = score, jax.device_get(average)
            jax.block_until_ready(finished)
            if learning:
                learning.result()
            advance()
    return best, curve


def count_rounds(settings: DRLBSettings, slots: int) -> int:
    return min(max(settings.steps // (slots - 1), 1), MOST_ROUNDS)


@partial(jax.jit, static_argnames="settings", donate_argnames="agent")
def play_round(
    agent: dqn.Agent,
    average: Network,
    rewarder: Network | None,
    environment: Environment,
    start_luck: Array,
    step_luck: Array,
    settings: DRLBSettings,
) -> tuple[dqn.Agent, Network, tuple[Array, Array, Array]]:
    """Play episodes with a DQN update at each slot. Gives the learners, and the runs' states, actions and scores."""
    Carry = tuple[dqn.Agent, Runs, Array]

    def step(carry: Carry, inputs: tuple[Array, Array]) -> tuple[Carry, tuple[Array, Array]]:
        (agent, runs, states), (slot, luck) = carry, inputs
        actions = dqn.act(agent, states, luck[: len(states)], settings)
        after = environment.step(runs, slot, actions)
        if rewarder is None:
            rewards = IMMEDIATE_REWARD_SCALE * (after.score - runs.score)
        else:
            rewards = predict(rewarder, states, actions)
        next_states, done = environment.observe(after, slot + 1), jnp.full(len(states), slot == environment.slots - 1)
        transitions = Transitions(states, actions, rewards, next_states, done)
        return (dqn.learn(agent, transitions, luck[len(states) :], settings), after, next_states), (states, actions)

    runs = environment.begin(start_luck)
    first = agent, runs, environment.observe(runs, 1)
    (agent, runs, _), (states, actions) = jax.lax.scan(step, first, (jnp.arange(1, environment.slots), step_luck))
    average = jax.tree.map(lambda old, new: new + AVERAGING * (old - new), average, agent.q.network)
    return agent, average, (states, actions, runs.score)


@jax.jit
def greedy_score(network: Network, environment: Environment, start_luck: Array) -> Array:
    """Mean R / R* on the curves, with no exploration."""

    def step(runs: Runs, slot: Array) -> tuple[Runs, None]:
        return environment.step(runs, slot, forward(network, environment.observe(runs, slot)).argmax(axis=-1)), None

    return jax.lax.scan(step, environment.begin(start_luck), jnp.arange(1, environment.slots))[0].score.mean()
