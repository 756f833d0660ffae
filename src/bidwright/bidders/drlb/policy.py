"""DRLB's state and actions. Training and bidding share these functions, on JAX and NumPy arrays."""

from typing import NamedTuple

import numpy as np

from bidwright.learning.mlp import Array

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


def state(slot: Array, slots: int, budget: Array, budget_left: Array, last: LastSlot, typical: Typical) -> Array:
    """The paper's seven numbers at the start of a slot, each brought to about -1..1, along the last axis."""
    xp = budget_left.__array_namespace__()
    time = slot / slots + 0 * budget_left
    # The paper's (B_t - B_t-1) / B_t-1, as a multiple of the rate that would spend the budget evenly.
    spend_rate = last.cost / (budget_left + last.cost + TINY) * (slots - slot + 1)
    multiples = xp.stack(
        [
            spend_rate,
            last.cost / (last.wins + TINY) / typical.price,
            last.wins / (last.auctions + TINY) / typical.win_rate,
            last.value / typical.value,
        ],
        axis=-1,
    )
    shares = xp.stack([time, budget_left / (budget + TINY), 1 - time], axis=-1)
    return xp.concat([2 * shares - 1, xp.log(xp.minimum(multiples + NEAR_ZERO, 1 / NEAR_ZERO))], axis=-1)
