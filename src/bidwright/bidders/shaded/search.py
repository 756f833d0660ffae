"""Finding the scale of first prices from nothing but wins and losses."""

import math

import numpy as np

from bidwright.logs.auction_log import Floats
from bidwright.market.protocol import Orders, Progress, Shading
from bidwright.market.terms import Terms

BIDS_PER_STEP, STEP = 6, 2.0
LOWEST_BID = 1e-6  # in any unit of prices, and as a share of the budget


class Search:
    """Doubles a flat bid until it wins half of its auctions. A high first bid would be paid in full."""

    def __init__(self, terms: Terms) -> None:
        self._most = min(terms.max_bid, terms.budget or 1.0)
        self.bid = LOWEST_BID * min(self._most, 1.0)
        self._bids = self._wins = 0
        self._values: list[Floats] = []
        self._value = 0.0

    @property
    def values(self) -> Floats:
        """All that were offered during the search."""
        return np.concatenate(self._values)

    def is_over(self, now: Progress) -> bool:
        self._values.append(now.values)
        self._value += float(now.values.sum())
        if now.answers is not None:
            bid = (now.answers.value > 0) & ((now.answers.bid == 0) | (now.answers.bid >= self.bid))
            self._bids, self._wins = self._bids + int(bid.sum()), self._wins + int(now.answers.won[bid].sum())
        if self._bids < BIDS_PER_STEP:
            return False
        if 2 * self._wins >= self._bids or self.bid >= self._most:
            return True
        self.bid, self._bids, self._wins = min(self.bid * STEP, self._most), 0, 0
        return False

    def orders(self, now: Progress) -> Orders:
        # The worth is about the bid, so that only floors of that size are met.
        lambda_ = self._value / now.auctions / self.bid if self._value else math.inf
        flat = Shading(np.zeros(0), np.array([0, self.bid]), np.array([[0, 1e-300]]))
        return Orders(lambda_, after_auctions=max(BIDS_PER_STEP, now.auctions // 100), shading=flat)
