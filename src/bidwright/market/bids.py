"""How orders become one auction's bid. The replay and the arena compile these functions, and the server calls them."""

import numpy as np

from bidwright.compiling import helper
from bidwright.logs.auction_log import Floats


@helper
def linear_bid(value: float, lambda_: float, events: float, rate: float) -> float:
    """The eCPM of every way to buy, in the unit of prices."""
    return value / lambda_ + rate * events


@helper
def countdown_bid(value: float, expected_after: Floats, price_step: float, allowance_left: float) -> float:
    """The most that is worth paying: beyond it, the money would bring more in later auctions."""
    steps_left = int(min(max(allowance_left, 0.0) / price_step, len(expected_after) - 1))
    low, high = 0, steps_left
    while low < high:
        steps = (low + high + 1) >> 1
        worth_it = value + expected_after[steps_left - steps] - expected_after[steps_left] >= 0
        low = steps if worth_it else low
        high = high if worth_it else steps - 1
    return price_step * low


@helper
def shaded_bid(worth: float, value: float, floor: float, value_edges: Floats, levels: Floats, worths: Floats) -> float:
    """The first-price bid for an auction that is worth so much. It meets the floor, or is 0."""
    bid: float = levels[count_up_to(worths[count_up_to(value_edges, value)], worth) - 1]
    return max(bid, floor) if worth >= floor else 0.0


@helper
def count_up_to(ascending: Floats, limit: float) -> int:
    """How many items are at most the limit. No branch depends on them, since none could be predicted."""
    first, span = np.uint64(0), np.uint64(len(ascending))
    while span > 1:
        half = span >> np.uint64(1)
        first += half * np.uint64(ascending[first + half] <= limit)
        span -= half
    return np.int64(first) + (span > 0 and ascending[first] <= limit)  # type: ignore[return-value]
