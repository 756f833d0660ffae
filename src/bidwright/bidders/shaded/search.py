"""Finding the scale of first prices from nothing but wins and losses."""

import math

import numpy as np

from bidwright.logs.auction_log import Floats
from bidwright.market.protocol import Orders, Progress, Shading

BIDS_PER_STEP, STEP = 6, 2.0
LOWEST_BID = 1e-6  # in any unit of prices, and as a share of the budget


class Search:
    """Doubles a flat bid until it wins half of its auctions. A high first bid would be paid in full."""

    def __init__(self) -> None:
        self.bid = 0.0  # until there is a budget to take a scale from
        self._bids = self._wins = 0
        self._values: list[Floats] = []
        self._value = 0.0

    @property
    def values(self) -> Floats:
        """All that were offered during the search."""
        return np.concatenate(self._values)

    def advance(self, now: Progress) -> bool:
        """Take in the latest auctions, and raise the bid if it loses. Gives whether the search is over."""
        self._values.append(now.values)
        self._value += float(now.values.sum())
        if not now.budget_left:  # losses for want of money tell nothing of prices
            return False
        if not self.bid:
            self.bid = LOWEST_BID * min(now.budget, 1.0)
        elif (answers := now.answers) is not None:
            # A bid of 0 was under the floor, which is a loss. One that the budget cut short was no trial of this bid.
            tried = (answers.value > 0) & ((answers.bid == 0) | (answers.bid >= self.bid))
            self._bids, self._wins = self._bids + int(tried.sum()), self._wins + int(answers.won[tried].sum())
        if self._bids < BIDS_PER_STEP:
            return False
        if 2 * self._wins >= self._bids or self.bid >= now.budget:
            return True
        self.bid, self._bids, self._wins = min(self.bid * STEP, now.budget), 0, 0
        return False

    def orders(self, now: Progress) -> Orders:
        # The worth is about the bid, so that only floors of that size are met.
        lambda_ = self._value / now.auctions / self.bid if self._value and self.bid else math.inf
        flat = Shading(np.zeros(0), np.array([0, self.bid]), np.array([[0, 1e-300]]))
        return Orders(lambda_, after_auctions=max(BIDS_PER_STEP, now.auctions // 100), shading=flat)
