"""The compiled loop that plays a log's auctions."""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from bidwright.compiling import compiler
from bidwright.logs.auction_log import Floats
from bidwright.market import bids
from bidwright.market.bids import countdown_bid, linear_bid, shaded_bid

BLOCK = 64  # auctions screened at once: one bit each of a machine word


@njit(inline="always", error_model="numpy")
def _screen(
    price: Floats, value: Floats, events: Floats, first: int, lambda_: float, rate: float, cap: float
) -> np.uint64:
    """A bit for each auction of a block that the bid might win. With no branch, this runs in vector registers."""
    candidates = np.uint64(0)
    for offset in range(BLOCK):
        i = np.uint64(first + offset)  # unsigned, or each access would test for a negative index
        reaches = (linear_bid(value[i], lambda_, events[i], rate) >= price[i]) & (cap >= price[i])
        candidates |= np.uint64(reaches) << np.uint64(offset)
    return candidates


@compiler(*bids.SOURCES)
def play_auctions(
    price: Floats,
    value: Floats,
    events: Floats,
    click: NDArray[np.uint8] | None,
    conversion: NDArray[np.uint8] | None,
    start: int,
    stop: int,
    lambda_: float,
    rate: float,
    countdown: tuple[Floats, float, float] | None,
    shading: tuple[Floats, Floats, Floats, Floats] | None,
    pays_bid: bool,
    max_bid: float,
    budget: float,
    pause_at_spend: float,
    spent: float,
    value_won: float,
    events_won: float,
    trace: tuple[Floats, NDArray[np.bool_]] | None,
) -> tuple[int, float, float, float, int, int, int]:
    """Play auctions from `start` to `stop`, or until a win takes the spend to `pause_at_spend`.

    Returns the next auction; the new `spent`, `value_won` and `events_won`; and the run's wins, clicks and conversions.

    Most auctions are lost, and a vector screen drops those. The rest are settled one by one, in order, so every sum
    equals a plain loop's to the last bit, with or without a trace.
    """
    spent_before, wins, clicks, conversions = spent, 0, 0, 0
    cap = min(max_bid, max(budget - spent, 0.0))
    first = start
    while first < stop:
        candidates = ~np.uint64(0)
        if countdown is None and trace is None and first + BLOCK <= len(price):
            candidates = _screen(price, value, events, first, lambda_, rate, cap)
        if stop - first < BLOCK:
            candidates &= (np.uint64(1) << np.uint64(stop - first)) - np.uint64(1)

        while candidates:
            i = np.uint64(first) + np.uint64(trailing_zeros(candidates))  # type: ignore[call-arg]
            candidates &= candidates - np.uint64(1)
            if countdown is None:
                bid = linear_bid(value[i], lambda_, events[i], rate)
            else:
                expected_value, price_step, allowance = countdown
                expected_after = expected_value[len(expected_value) - 1 - (np.int64(i) - start)]
                bid = countdown_bid(value[i], expected_after, price_step, allowance - (spent - spent_before))
            if shading is not None:
                floors, value_edges, levels, worths = shading
                bid = shaded_bid(bid, value[i], floors[i] if len(floors) else 0.0, value_edges, levels, worths)
            if trace is not None:
                trace[0][i] = min(bid, cap)
            if bid < price[i] or cap < price[i]:
                continue

            if trace is not None:
                trace[1][i] = True
            wins += 1
            value_won += value[i]
            events_won += events[i]
            if click is not None:
                clicks += click[i]
            if conversion is not None:
                conversions += conversion[i]
            total = spent + (min(bid, cap) if pays_bid else price[i])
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
    return stop, spent, value_won, events_won, wins, clicks, conversions
