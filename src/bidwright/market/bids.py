"""How orders become one auction's bid. The replay and the arena compile these functions, and the server calls them."""

from pathlib import Path

from bidwright.compiling import helper
from bidwright.logs.auction_log import Floats
from bidwright.market import searching
from bidwright.market.searching import count_up_to

SOURCES = Path(__file__), Path(searching.__file__)
"""What a function that compiles these must watch."""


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
