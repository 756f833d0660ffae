"""Holds back `auto` on a day with no past.

It then guesses the traffic from the budget, and on a busy exchange would spend it all before the first bills came.
"""

import math
from typing import NamedTuple

PACE = 1.25  # times an even one
LEAD, LEAD_BIDS = 0.05, 20  # what it may be ahead of that by: a share of the budget, and so many maximum bids


class Allowance(NamedTuple):
    """In billionths."""

    total: float = math.inf
    """What may be spent or reserved by now."""
    lead: float = 1.0

    def bid_share(self, owed: int) -> float:
        """Of the maximum bid. Lower bids buy more than pauses do, and pauses hide from the bidder what it would pay."""
        return min(max(self.total - owed, 0) / self.lead, 1) ** 6


def first_allowance(budget: float, max_bid: float, gone: float) -> Allowance:
    """`gone` is the share that has passed of the time from the first auction to the end of the day."""
    lead = LEAD * budget + LEAD_BIDS * max_bid
    return Allowance(PACE * gone * budget + lead, lead)
