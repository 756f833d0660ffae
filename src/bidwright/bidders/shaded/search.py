"""Finding the scale of first prices from nothing but wins and losses."""

import math

import numpy as np
from msgspec.structs import replace

from bidwright.logs.auction_log import Floats
from bidwright.market.protocol import Orders, Progress, Shading
from bidwright.market.terms import Target

BIDS_PER_STEP, STEP = 6, 2.0
LOWEST_BID = 1e-6  # in any unit of prices, and as a share of the budget
MOST_SPENT = 0.02  # of the budget: wins that cost so much have shown the scale
MOST_CAPPED = 5 * BIDS_PER_STEP  # bids that the target cuts short, after which a higher one is of no use
HALVINGS = STEP ** np.arange(-30, 1)


class Search:
    """Doubles a flat bid until it wins half of its auctions. A high first bid would be paid in full."""

    def __init__(self, target: Target | None) -> None:
        self._target = target
        self.bid = 0.0  # until there is a budget to take a scale from
        self._bids = self._wins = self._capped = 0
        self._values: list[Floats] = []
        self._value = 0.0

    @property
    def values(self) -> Floats:
        """All that were offered during the search."""
        return np.concatenate(self._values)

    def price(self, now: Progress) -> float:
        """A usual one, once the search is over. Floors may have raised what was paid above the bid."""
        return max(self.bid, now.spent / max(now.wins, 1))

    def advance(self, now: Progress) -> bool:
        """Take in the latest auctions, and raise the bid if it loses. Gives whether the search is over."""
        self._values.append(now.values)
        self._value += float(now.values.sum())
        if not now.budget_left:  # losses for want of money tell nothing of prices
            return False
        if not self.bid:
            self.bid = LOWEST_BID * min(now.budget, 1.0)
        elif (answers := now.answers) is not None:
            # A bid of 0 was under the floor, which is a loss. One that the terms cut short was no trial of this bid.
            tried = (answers.value > 0) & ((answers.bid == 0) | (answers.bid >= self.bid))
            self._bids, self._wins = self._bids + int(tried.sum()), self._wins + int(answers.won[tried].sum())
            self._capped += int(((answers.value > 0) & ~tried).sum()) if self._target else 0
        if now.spent >= MOST_SPENT * now.budget or self._capped >= MOST_CAPPED:
            return True
        if self._bids < BIDS_PER_STEP:
            return False
        if 2 * self._wins >= self._bids or self.bid >= now.budget:
            return True
        self.bid, self._bids, self._wins, self._capped = min(self.bid * STEP, now.budget), 0, 0, 0
        return False

    def orders(self, now: Progress) -> Orders:
        spend = MOST_SPENT * now.budget - now.spent
        wait = Orders(after_auctions=max(BIDS_PER_STEP, now.auctions // 100), after_spend=max(spend, 0) or math.inf)
        if (target := self._target) and self.bid:
            # No bid is above what the target allows for its auction, so no win can break the target.
            levels = np.r_[0, self.bid * HALVINGS]
            return replace(wait, rate=target.cost, per=target.event, shading=Shading(np.zeros(0), levels, levels[None]))
        # The worth is about the bid, so that only floors of that size are met.
        lambda_ = self._value / now.auctions / self.bid if self._value and self.bid else math.inf
        flat = Shading(np.zeros(0), np.array([0, self.bid]), np.array([[0, 1e-300]]))
        return replace(wait, lambda_=lambda_, shading=flat)
