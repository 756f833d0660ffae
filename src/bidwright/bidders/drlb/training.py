"""Training DRLB. Each round of episodes is one compiled loop; the table of best returns is updated between rounds."""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from bidwright.bidders.drlb.environment import Environment, Runs
from bidwright.bidders.drlb.policy import BETAS, STATE_SIZE
from bidwright.bidders.drlb.settings import DRLBSettings
from bidwright.learning import dqn
from bidwright.learning.best_returns import BestReturns
from bidwright.learning.mlp import Array, Network, forward
from bidwright.learning.regression import Regressor, descend, predict
from bidwright.learning.replay_buffer import Transitions
from bidwright.progress import progress_bar

MOST_ROUNDS = 2000  # episodes of a few slots would spend their time between rounds
CHECKS, CHECK_RUNS = 40, 128
AVERAGING = 0.9  # of the weights, from round to round
TABLE_HALF_LIFE = 50  # rounds
IMMEDIATE_REWARD_SCALE = 10  # a slot's share of R* is too small a target for the network's first steps

# States in the same cell of this grid share an entry of the table: 1/16 of the episode or the budget, and a factor of
# 1.65 in the other four numbers.
CELL = np.array([1 / 8] * 3 + [1 / 2] * 4, np.float32)
_KEY_DIGITS = 64 ** np.arange(STATE_SIZE + 1)  # each number spans fewer than 64 cells


class Learners(NamedTuple):
    agent: dqn.Agent
    reward_net: Regressor
    average: Network
    """A moving average of the Q-network, whose greedy policy is much steadier than the last update's."""


def train(environment: Environment, settings: DRLBSettings, seed: int) -> Network:
    """The Q-network that did best on the training episodes, of those checked along the way."""
    rng = np.random.default_rng(seed)
    agent = dqn.new_agent(STATE_SIZE, len(BETAS), settings, rng)
    learners = Learners(agent, dqn.new_action_regressor(STATE_SIZE, len(BETAS), settings, rng), agent.q.network)
    table = BestReturns(settings.table_size, STATE_SIZE, TABLE_HALF_LIFE)
    check_luck = rng.random((2, CHECK_RUNS), np.float32)
    best_score, best = -math.inf, agent.q.network

    steps = environment.slots - 1
    rounds = count_rounds(settings, environment.slots)
    with progress_bar("Training DRLB", rounds) as advance:
        for rounds_left in reversed(range(rounds)):
            learners, states, actions, scores = play_round(
                learners,
                environment,
                rng.random((2, settings.side_by_side), np.float32),
                rng.random((steps, settings.side_by_side + settings.batch_size), np.float32),
                table.sample((steps, settings.batch_size), rng),
                settings,
            )
            if settings.reward_net:
                states, actions = np.asarray(states).reshape(-1, STATE_SIZE), np.asarray(actions).ravel()
                # Every episode has as many steps, so taking 1 from each reward changes no policy. It keeps Q near 0.
                table.record(table_keys(states, actions), states, actions, np.tile(np.asarray(scores) - 1, steps))
            if rounds_left % math.ceil(rounds / CHECKS) == 0:
                score = float(greedy_score(learners.average, environment, check_luck))
                if score > best_score:
                    best_score, best = score, jax.tree.map(np.array, learners.average)
            advance()
    return best


def count_rounds(settings: DRLBSettings, slots: int) -> int:
    return min(max(settings.steps // (slots - 1), 1), MOST_ROUNDS)


def table_keys(states: Array, actions: Array) -> NDArray[np.int64]:
    keys: NDArray[np.int64] = np.column_stack([np.floor(states / CELL).astype(np.int64), actions]) @ _KEY_DIGITS
    return keys


@partial(jax.jit, static_argnames="settings", donate_argnames="learners")
def play_round(
    learners: Learners,
    environment: Environment,
    start_luck: Array,
    step_luck: Array,
    table_batches: tuple[Array, Array, Array],
    settings: DRLBSettings,
) -> tuple[Learners, Array, Array, Array]:
    """Play episodes side by side, with an update of each network at each slot. Gives the states, actions and scores."""
    Carry = tuple[dqn.Agent, Regressor, Runs, Array]

    def step(
        carry: Carry, inputs: tuple[Array, Array, tuple[Array, Array, Array]]
    ) -> tuple[Carry, tuple[Array, Array]]:
        (agent, reward_net, runs, states), (slot, luck, table_batch) = carry, inputs
        actions = dqn.act(agent, states, luck[: len(states)], settings)
        after = environment.step(runs, slot, actions)
        if settings.reward_net:
            rewards = predict(reward_net.network, states, actions)
            reward_net = descend(reward_net, dqn.optimiser(settings), *table_batch)
        else:
            rewards = IMMEDIATE_REWARD_SCALE * (after.score - runs.score)
        next_states, done = environment.observe(after, slot + 1), jnp.full(len(states), slot == environment.slots - 1)
        agent = dqn.learn(
            agent, Transitions(states, actions, rewards, next_states, done), luck[len(states) :], settings
        )
        return (agent, reward_net, after, next_states), (states, actions)

    runs = environment.begin(start_luck)
    (agent, reward_net, runs, _), (states, actions) = jax.lax.scan(
        step,
        (learners.agent, learners.reward_net, runs, environment.observe(runs, 1)),
        (jnp.arange(1, environment.slots), step_luck, table_batches),
    )
    average = jax.tree.map(lambda old, new: new + AVERAGING * (old - new), learners.average, agent.q.network)
    return Learners(agent, reward_net, average), states, actions, runs.score


@jax.jit
def greedy_score(network: Network, environment: Environment, start_luck: Array) -> Array:
    """Mean R / R* on the curves, with no exploration."""

    def step(runs: Runs, slot: Array) -> tuple[Runs, None]:
        return environment.step(runs, slot, forward(network, environment.observe(runs, slot)).argmax(axis=-1)), None

    return jax.lax.scan(step, environment.begin(start_luck), jnp.arange(1, environment.slots))[0].score.mean()
