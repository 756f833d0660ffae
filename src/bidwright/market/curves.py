"""Response curves: what each slot would cost and yield at any lambda.

With bids of value / lambda, a slot's cost, value and wins are cumulative sums over its auctions in falling order of
value / price. Once they are tabulated, a training step costs the same for a hundred auctions as for ten million.
Curves are for training only: every reported figure comes from the exact replay.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.compiling import compiler
from bidwright.errors import SettingsError
from bidwright.learning.mlp import Array
from bidwright.logs.auction_log import Episode, Floats
from bidwright.market.optimum import hindsight_optimum
from bidwright.market.protocol import Training

COST, VALUE, WINS = range(3)
MOST_SLOTS = 2880  # a day of half minutes
GRID_POINTS = 385
GRID_STEP = 1 / 32  # in log lambda, so the grid reaches a factor of 400 to either side of its centre


class ResponseCurves(NamedTuple):
    """Its methods take NumPy or JAX arrays, and batches of episodes."""

    totals: Array
    """[episode, slot, grid point, COST | VALUE | WINS], with no limit on the budget."""
    auctions: Array
    """[episode, slot]"""
    lowest: Array
    """The log lambda of the first grid point."""

    def at(self, episode: Array, slot: Array, log_lambda: Array) -> Array:
        """A slot's cost, value and wins along the last axis, interpolated, and held flat beyond the grid."""
        xp = self.totals.__array_namespace__()
        position = xp.clip((log_lambda - self.lowest) / GRID_STEP, 0, GRID_POINTS - 1)
        below = xp.minimum(xp.floor(position), GRID_POINTS - 2)
        weight, point = (position - below)[..., None], below.astype(xp.int32)
        return self.totals[episode, slot, point] * (1 - weight) + self.totals[episode, slot, point + 1] * weight

    def within_budget(self, episode: Array, slot: Array, log_lambda: Array, budget_left: Array) -> Array:
        """As `at`, but a slot that would cost more than is left stops part of the way through."""
        xp = self.totals.__array_namespace__()
        totals = self.at(episode, slot, log_lambda)
        cost = totals[..., COST]
        too_dear = cost > budget_left
        return totals * xp.where(too_dear, budget_left / xp.where(too_dear, cost, 1), 1)[..., None]


class SolvedCurves(NamedTuple):
    curves: ResponseCurves
    optima: Floats
    """Each episode's R*."""
    log_lambdas: Floats
    """Each episode's log lambda*."""


def episodes_that_fit(slots: int) -> int:
    """How many of the latest episodes get curves, so that memory stays bounded however long the log is."""
    if slots > MOST_SLOTS:
        raise SettingsError(f"drlb, lp and pid take up to {MOST_SLOTS:,} slots, not {slots:,}. Lower --slots.")
    return max(64 * 96 // slots, 7)


def recent_curves(training: Training, most: int | None = None) -> SolvedCurves | None:
    """Curves around the latest training episodes' lambda*. None where no lambda is better than another."""
    room = episodes_that_fit(training.slots)
    solved = [(episode, hindsight_optimum(episode, training.terms)) for episode in training.episodes[-(most or room) :]]
    useful = [(episode, best.value, math.log(best.lambda_)) for episode, best in solved if best.lambda_]
    if not useful or not training.terms.budget:
        return None
    episodes, optima, log_lambdas = zip(*useful, strict=True)
    curves = tabulate(episodes, math.exp(np.median(log_lambdas)), training.terms.max_bid)
    return SolvedCurves(curves, np.array(optima), np.array(log_lambdas))


def tabulate(episodes: Sequence[Episode], centre: float, max_bid: float = math.inf) -> ResponseCurves:
    """The episodes' curves, on a grid of log lambda around the lambda `centre`."""
    lowest = math.log(centre) - GRID_STEP * (GRID_POINTS // 2)
    totals = np.zeros((len(episodes), episodes[0].slots, GRID_POINTS, 3))
    for episode, table in zip(episodes, totals, strict=True):
        _accumulate(episode.price, episode.value, episode.slot_starts, lowest, float(max_bid), table)
    auctions = np.stack([np.diff(episode.slot_starts) for episode in episodes]).astype(np.float64)
    return ResponseCurves(totals, auctions, np.float64(lowest))


@compiler()
def _accumulate(
    price: Floats, value: Floats, slot_starts: NDArray[np.int64], lowest: float, max_bid: float, table: NDArray[Any]
) -> None:
    for slot in range(len(table)):
        # Count each auction at the highest grid point that wins it, then add it to all the lower ones.
        for i in range(slot_starts[slot], slot_starts[slot + 1]):
            position = (math.log(value[i] / price[i]) - lowest) / GRID_STEP if price[i] > 0 else np.inf
            if position >= 0 and price[i] <= max_bid:
                point = int(min(position, GRID_POINTS - 1))
                table[slot, point, COST] += price[i]
                table[slot, point, VALUE] += value[i]
                table[slot, point, WINS] += 1
        for point in range(GRID_POINTS - 2, -1, -1):
            for total in range(3):
                table[slot, point, total] += table[slot, point + 1, total]
