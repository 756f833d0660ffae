"""DRLB's state and actions. Training, bidding and the environments share them, in JAX, NumPy and Numba."""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from bidwright.learning.mlp import Array
from bidwright.market.curves import SolvedCurves
from bidwright.market.protocol import Progress

BETAS = np.array([-0.08, -0.03, -0.01, 0.0, 0.01, 0.03, 0.08])
"""An action multiplies lambda by 1 + beta."""

STATE_SIZE = 7
TINY = 1e-30  # turns 0 / 0 into 0
NEAR_ZERO = 0.02  # keeps the logarithm of an idle slot finite, and near those of slow ones


class Typical(NamedTuple):
    """A slot of the training episodes' optimum, which gives the state its scale."""

    price: Array
    win_rate: Array
    value: Array


class LastSlot(NamedTuple):
    cost: Array
    value: Array
    wins: Array
    auctions: Array


UNSCALED = Typical(1.0, 1.0, 1.0)
"""For a campaign whose past had nothing worth paying for."""


def typical_slot(solved: SolvedCurves) -> tuple[Typical, LastSlot] | None:
    """The mean slot at each episode's lambda*, as a scale and as totals. None where it costs nothing."""
    curves, optima, log_lambdas = solved
    at_best = curves.at(np.arange(len(optima))[:, None], np.arange(curves.auctions.shape[1]), log_lambdas[:, None])
    cost, value, wins = at_best.mean(axis=(0, 1))
    mean = LastSlot(cost, value, wins, curves.auctions.mean())
    return (Typical(cost / wins, wins / mean.auctions, value), mean) if cost else None


def totals_between(before: Progress, now: Progress) -> tuple[float, float, int, int]:
    """The fields of `LastSlot`."""
    return (
        now.spent - before.spent,
        now.value_won - before.value_won,
        now.wins - before.wins,
        now.auctions - before.auctions,
    )


def adjusted(lambda_: float, beta: float) -> float:
    lambda_ *= 1 + beta
    # Thousands of steps one way would reach 0, from which no multiple returns.
    return 1e-300 if lambda_ < 1e-300 else 1e300 if lambda_ > 1e300 else lambda_


def state(
    slot: Array, slots: int, budget: Array, budget_left: Array, last: LastSlot, typical: Typical, xp: ModuleType = np
) -> Array:
    """The paper's seven numbers at the start of a slot, each brought to about -1..1, along the last axis."""
    time = slot / slots + 0 * budget_left
    # The paper's (B_t - B_t-1) / B_t-1, as a multiple of the rate that would spend the budget evenly.
    spend_rate = last.cost / (budget_left + last.cost + TINY) * (slots - slot + 1)
    multiples = xp.stack(
        (
            spend_rate,
            last.cost / (last.wins + TINY) / typical.price,
            last.wins / (last.auctions + TINY) / typical.win_rate,
            last.value / typical.value,
        ),
        axis=-1,
    )
    shares = xp.stack((time, budget_left / (budget + TINY), 1 - time), axis=-1)
    return xp.concat((2 * shares - 1, xp.log(xp.minimum(multiples + NEAR_ZERO, 1 / NEAR_ZERO))), axis=-1)
