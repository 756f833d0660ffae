"""The episodes that DRLB practises on: the training days' response curves, played many at a time in JAX."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from bidwright.bidders.drlb.policy import BETAS, LastSlot, Typical, state, typical_slot
from bidwright.learning.mlp import Array
from bidwright.market.curves import ResponseCurves, episodes_that_fit, recent_curves
from bidwright.market.protocol import Training

START_SPREAD = 1.3  # lambda_0 is drawn from lambda* / 3.7 to lambda* x 3.7


class Runs(NamedTuple):
    """Episodes in play side by side, each at the start of the same slot."""

    episode: Array
    log_lambda: Array
    budget_left: Array
    score: Array
    """R / R* so far."""
    last: LastSlot


class Environment(NamedTuple):
    """Money and value are in units of a typical slot's, so that float32 holds any log."""

    curves: ResponseCurves
    budget: Array
    optima: Array
    best_log_lambdas: Array
    episodes: Array
    typical: Typical

    @property
    def slots(self) -> int:
        return int(self.curves.auctions.shape[1])

    def begin(self, luck: Array) -> Runs:
        """Start a run for each column of two uniform draws, and play its first slot at lambda_0."""
        episode = jnp.minimum((luck[0] * self.episodes).astype(jnp.int32), self.episodes - 1)
        log_lambda = self.best_log_lambdas[episode] + START_SPREAD * (2 * luck[1] - 1)
        zeros = jnp.zeros_like(log_lambda)
        return self._play(Runs(episode, log_lambda, zeros + self.budget, zeros, LastSlot(*[zeros] * 4)), 0)

    def observe(self, runs: Runs, slot: Array) -> Array:
        return state(slot, self.slots, self.budget, runs.budget_left, runs.last, self.typical, jnp)

    def step(self, runs: Runs, slot: Array, actions: Array) -> Runs:
        return self._play(runs._replace(log_lambda=runs.log_lambda + jnp.log1p(BETAS)[actions]), slot)

    def _play(self, runs: Runs, slot: Array) -> Runs:
        cost, value, wins = self.curves.within_budget(runs.episode, slot, runs.log_lambda, runs.budget_left).T
        return runs._replace(
            budget_left=jnp.maximum(runs.budget_left - cost, 0),
            score=runs.score + value / self.optima[runs.episode],
            last=LastSlot(cost, value, wins, self.curves.auctions[runs.episode, slot]),
        )


def build_environment(training: Training) -> tuple[Environment, Typical] | None:
    """The environment, and the typical slot in the log's own units. None where no action can change the score."""
    if (found := recent_curves(training)) is None or training.slots == 1:
        return None
    if (scale := typical_slot(found)) is None:
        return None
    curves, optima, log_lambdas = found
    typical, (cost, value, wins, _) = scale

    def padded(array: Array) -> Array:
        """The same shapes for every campaign, so that the training loop compiles once."""
        whole = np.zeros((episodes_that_fit(training.slots), *np.shape(array)[1:]), np.float32)
        whole[: len(optima)] = array
        return whole

    environment = Environment(
        ResponseCurves(padded(curves.totals / [cost, value, 1]), padded(curves.auctions), np.float32(curves.lowest)),
        np.float32(min(training.terms.budget / cost, 1e15)),
        padded(optima / value),
        padded(log_lambdas),
        np.int32(len(optima)),
        Typical(np.float32(1 / wins), np.float32(typical.win_rate), np.float32(1)),
    )
    return jax.device_put(environment), typical
