"""Finding the scale of a campaign that has no past: what its values, prices and traffic are about."""

import math

from bidwright.bidders.auto.digest import Digest, guess_digest
from bidwright.market.protocol import Progress

FIRST_LOOK, MOST_PROBED = 20, 40  # auctions watched before the first bid, and bid on
BID, SPEND = 1 / 50, 1 / 200  # shares of the budget: the bid for a usual value, and what probing should cost
USUAL_BUDGET_FRACTION = 1 / 8
LOWEST_LOG_LAMBDA = -100.0  # so that any value bids the maximum
LEVEL_OVER_MEAN = 1.6  # the 85th percentile of most distributions of value


class Probe:
    """Watches a few values, then bids high on a few auctions, since a low bid would show only low prices.

    Where there is a maximum bid, that is a safe first one, and it needn't watch.
    """

    def __init__(self, size: int | None, periods: int, max_bid: float) -> None:
        self._periods, self._max_bid = periods, max_bid
        self._traffic = size / periods if size else None
        self._value, self._values, self._busy_periods, self._counted = 0.0, 0, 0, 0
        self._first_bid = 0 if max_bid < math.inf else None
        self._price: float | None = None

    def watch(self, now: Progress, period_ended: bool) -> Digest | None:
        """Take in the latest auctions. Gives a guess when prices are known, and a better one when traffic is."""
        if self._price and self._traffic:
            return None
        self._value, self._values = self._value + float(now.values.sum()), self._values + len(now.values)
        news = False
        if period_ended and now.auctions > self._counted:
            self._busy_periods, self._counted = self._busy_periods + 1, now.auctions
            if not self._traffic and now.auctions >= FIRST_LOOK:
                self._traffic, news = now.auctions / self._busy_periods, True
        if not self._value:
            return None
        if not now.budget:  # losses for want of money tell nothing of prices
            self._first_bid = None
        elif self._first_bid is None:
            self._first_bid = now.auctions if now.auctions >= FIRST_LOOK else None
        elif not self._price and (now.spent >= SPEND * now.budget or now.auctions >= self._first_bid + MOST_PROBED):
            self._price, news = now.spent / now.wins if now.spent else 2 * min(BID * now.budget, self._max_bid), True
        if not (news and self._price):
            return None
        traffic = self._traffic or now.budget / self._price / USUAL_BUDGET_FRACTION / self._periods
        return guess_digest(self._periods, traffic, self._price, math.log(LEVEL_OVER_MEAN * self._value / self._values))

    def plan(self, now: Progress) -> tuple[float, float, float]:
        """The log lambda, and the auctions and spend after which to look again, until there is a guess."""
        if self._first_bid is None or not now.budget:
            return math.inf, max(FIRST_LOOK, now.auctions / 10), math.inf
        if not self._value:
            return LOWEST_LOG_LAMBDA, max(FIRST_LOOK, now.auctions / 10), SPEND * now.budget
        return math.log(self._value / self._values) - math.log(BID * now.budget), MOST_PROBED, SPEND * now.budget
