"""Holds a bidder to about an even pace where it doesn't know the traffic, and could spend a day's budget in seconds.

That is so for `auto` with no past, and for any bidder once a slot is far busier than all that it has learned from.
"""

import math
from typing import NamedTuple

from bidwright.serve.bidding.calendar import Today
from bidwright.serve.ledger.visits import Question

PACE = 1.25  # times an even one
LEAD, LEAD_BIDS = 0.05, 20  # what it may be ahead of that by: a share of the budget, and so many maximum bids
FLOOD, FLOOD_AUCTIONS = 5, 100  # times the busiest slot known, and so many auctions more


class Allowance(NamedTuple):
    """In billionths."""

    total: float = math.inf
    """What may be spent or reserved by now."""
    lead: float = 1.0

    def bid_share(self, owed: int) -> float:
        """Of the maximum bid. Lower bids buy more than pauses do, and pauses hide from the bidder what it would pay."""
        return min(max(self.total - owed, 0) / self.lead, 1) ** 6


class Governor:
    def __init__(self, today: Today, busiest_slot: float, is_blind: bool) -> None:
        self._today, self._holds = today, is_blind
        self._flood = math.ceil(FLOOD * busiest_slot) + FLOOD_AUCTIONS if busiest_slot else math.inf
        self._first_traffic, self._slot, self._earlier_auctions = math.inf, 0, 0

    @property
    def flooded_at(self) -> float:
        """The count of auctions at which it must hear again."""
        return math.inf if self._holds else self._earlier_auctions + self._flood

    def hear(self, question: Question) -> None:
        if question.auctions:
            self._first_traffic = min(self._first_traffic, question.time)
        self._holds |= question.auctions >= self.flooded_at
        if (slot := int(self._today.clock(question.time))) > self._slot:
            self._slot, self._earlier_auctions = slot, question.auctions

    def allowance(self, now: float, budget: float, max_bid: float) -> Allowance:
        if not self._holds:
            return Allowance()
        begun, lead = self._today.clock(min(self._first_traffic, now)), LEAD * budget + LEAD_BIDS * max_bid
        # By the minute, or each crumb would go at once on a bid too low to win.
        gone = max(self._today.clock(now // 60 * 60) - begun, 0) / (self._today.slots - begun)
        return Allowance(PACE * gone * budget + lead, lead)
