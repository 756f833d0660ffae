"""RewardNet: a network that predicts the best episode return seen after a state and action."""

from functools import partial

import jax
import numpy as np
from numpy.typing import NDArray

from bidwright.bidders.drlb.policy import BETAS, STATE_SIZE
from bidwright.bidders.drlb.settings import DRLBSettings
from bidwright.learning import dqn
from bidwright.learning.best_returns import BestReturns
from bidwright.learning.mlp import Array, Network
from bidwright.learning.regression import Regressor, descend

TABLE_HALF_LIFE = 50  # rounds

# States in the same cell of this grid share an entry of the table. A cell spans 1/16 of the episode and of the budget,
# and a factor of 1.65 in the other four numbers.
CELL = np.array([1 / 8] * 3 + [1 / 2] * 4, np.float32)
_KEY_DIGITS = 64 ** np.arange(STATE_SIZE + 1)  # each number spans fewer than 64 cells


class RewardNet:
    def __init__(self, settings: DRLBSettings, rng: np.random.Generator) -> None:
        self._settings, self._rng = settings, rng
        self._table = BestReturns(settings.table_size, STATE_SIZE, TABLE_HALF_LIFE)
        self._regressor = dqn.new_action_regressor(STATE_SIZE, len(BETAS), settings, rng)

    @property
    def network(self) -> Network:
        return self._regressor.network

    def learn(self, states: Array, actions: Array, scores: Array) -> None:
        """Record finished episodes, laid out as [step, episode], and take an update on the table for each step."""
        steps = len(actions)
        states, actions = np.asarray(states).reshape(-1, STATE_SIZE), np.asarray(actions).ravel()
        # Every episode has as many steps, so taking 1 from each reward changes no policy. It keeps Q near 0.
        self._table.record(table_keys(states, actions), states, actions, np.tile(np.asarray(scores) - 1, steps))
        batches = self._table.sample((steps, self._settings.batch_size), self._rng)
        self._regressor = jax.block_until_ready(_fit(self._regressor, batches, self._settings))


def table_keys(states: Array, actions: Array) -> NDArray[np.int64]:
    keys: NDArray[np.int64] = np.column_stack([np.floor(states / CELL).astype(np.int64), actions]) @ _KEY_DIGITS
    return keys


@partial(jax.jit, static_argnames="settings")
def _fit(regressor: Regressor, batches: tuple[Array, Array, Array], settings: DRLBSettings) -> Regressor:
    optimiser = dqn.optimiser(settings)
    return jax.lax.scan(lambda fitted, batch: (descend(fitted, optimiser, *batch), None), regressor, batches)[0]
