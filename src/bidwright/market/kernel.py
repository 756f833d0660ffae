"""The one place where bid parameters become bids, and bids become wins.

Whatever the compiled functions call stays in this file, because Numba's cache doesn't notice edits to other files.
"""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from bidwright.logs.auction_log import Floats

BLOCK = 64  # auctions screened at once: one bit each of a machine word


@njit(inline="always", error_model="numpy")
def _linear_bid(value: float, lambda_: float) -> float:
    return value / lambda_


@njit(inline="always")
def _countdown_steps(value: float, expected_after: Floats, steps_left: int) -> int:
    """The most price steps worth paying: beyond them, the money would bring more in later auctions."""
    low, high = 0, steps_left
    while low < high:
        steps = (low + high + 1) >> 1
        worth_it = value + expected_after[steps_left - steps] - expected_after[steps_left] >= 0
        low = steps if worth_it else low
        high = high if worth_it else steps - 1
    return low


@njit(inline="always", error_model="numpy")
def _screen(price: Floats, value: Floats, first: int, lambda_: float, cap: float) -> np.uint64:
    """A bit for each auction of a block that the bid might win. With no branch, this runs in vector registers."""
    candidates = np.uint64(0)
    for offset in range(BLOCK):
        i = np.uint64(first + offset)  # unsigned, or each access would test for a negative index
        reaches = (_linear_bid(value[i], lambda_) >= price[i]) & (cap >= price[i])
        candidates |= np.uint64(reaches) << np.uint64(offset)
    return candidates


@njit(cache=True, nogil=True, error_model="numpy")
def play_auctions(
    price: Floats,
    value: Floats,
    click: NDArray[np.uint8] | None,
    start: int,
    stop: int,
    lambda_: float,
    countdown: tuple[Floats, float, float] | None,
    max_bid: float,
    budget: float,
    pause_at_spend: float,
    spent: float,
    value_won: float,
    trace: tuple[Floats, NDArray[np.bool_]] | None,
) -> tuple[int, float, float, int, int]:
    """Play auctions from `start` to `stop`, or until a win takes the spend to `pause_at_spend`.

    Returns the next auction, the new `spent` and `value_won`, and this run's wins and clicks.

    Most auctions are lost, and a vector screen drops those. The rest are settled one by one, in order, so every sum
    equals a plain loop's to the last bit, with or without a trace.
    """
    spent_before, wins, clicks = spent, 0, 0
    cap = min(max_bid, max(budget - spent, 0.0))
    first = start
    while first < stop:
        candidates = ~np.uint64(0)
        if countdown is None and trace is None and first + BLOCK <= len(price):
            candidates = _screen(price, value, first, lambda_, cap)
        if stop - first < BLOCK:
            candidates &= (np.uint64(1) << np.uint64(stop - first)) - np.uint64(1)

        while candidates:
            i = np.uint64(first) + np.uint64(trailing_zeros(candidates))  # type: ignore[call-arg]
            candidates &= candidates - np.uint64(1)
            if countdown is None:
                bid = _linear_bid(value[i], lambda_)
            else:
                expected_value, price_step, allowance = countdown
                allowance_left = max(allowance - (spent - spent_before), 0.0)
                steps_left = int(min(allowance_left / price_step, expected_value.shape[1] - 1))
                expected_after = expected_value[len(expected_value) - 1 - (np.int64(i) - start)]
                bid = price_step * _countdown_steps(value[i], expected_after, steps_left)
            if trace is not None:
                trace[0][i] = min(bid, cap)
            if bid < price[i] or cap < price[i]:
                continue

            if trace is not None:
                trace[1][i] = True
            wins += 1
            value_won += value[i]
            if click is not None:
                clicks += click[i]
            total = spent + price[i]
            if total > budget:  # only by rounding, or by a free auction after the budget was cut below the spend
                total = max(spent, budget)
                cap = 0.0
            else:
                cap = min(max_bid, budget - total)
            spent = total
            if spent >= pause_at_spend:
                stop = np.int64(i) + 1
                break
        first += BLOCK
    return stop, spent, value_won, wins, clicks
