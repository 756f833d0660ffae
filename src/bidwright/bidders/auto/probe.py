"""Finding the scale of a campaign that has no past: what its values, prices and traffic are about."""

import math

from bidwright.bidders.auto.digest import Digest, guess_digest
from bidwright.market.protocol import Opening, Progress

FIRST_LOOK, MOST_PROBED = 20, 40  # auctions watched before the first bid, and bid on
BID, SPEND = 1 / 50, 1 / 200  # shares of the budget: the bid for a usual value, and what probing should cost
USUAL_BUDGET_FRACTION = 1 / 8
FEWEST_FOR_RATE = 10
UNTIMED_GROWTH = 4  # where the clock stands still, a period is taken to hold so many times the auctions seen
LOWEST_LOG_LAMBDA = -100.0  # so that any value bids the maximum
LEVEL_OVER_MEAN = 1.6  # the 85th percentile of most distributions of value


class Probe:
    """Watches a few values, then bids high on a few auctions, since a low bid would show only low prices.

    Where there is a maximum bid, that is a safe first one, and it needn't watch.
    """

    def __init__(self, opening: Opening, periods: int) -> None:
        self._periods, self._max_bid = periods, opening.terms.max_bid
        self._traffic = _Traffic(opening, periods)
        self._value, self._values = 0.0, 0
        self.guessed_traffic = 0.0
        """Auctions in a period."""
        self._first_bid = 0 if self._max_bid < math.inf else None
        self._price: float | None = None

    def watch(self, now: Progress, period_ended: bool) -> Digest | None:
        """Take in the latest auctions. Gives a guess when prices are known, and better ones until traffic is."""
        if self._price and self._traffic.known:
            return None
        self._value, self._values = self._value + float(now.values.sum()), self._values + len(now.values)
        traffic = self._traffic.watch(now, period_ended)
        if not self._value:
            return None
        if not now.budget:  # losses for want of money tell nothing of prices
            self._first_bid = None
        elif self._first_bid is None:
            self._first_bid = now.auctions if now.auctions >= FIRST_LOOK else None
        elif not self._price and (now.spent >= SPEND * now.budget or now.auctions >= self._first_bid + MOST_PROBED):
            self._price = now.spent / now.wins if now.spent else 2 * min(BID * now.budget, self._max_bid)
        if not self._price:
            return None
        if not self._traffic.known:
            if self.guessed_traffic and traffic <= 2 * self.guessed_traffic:
                return None
            traffic = max(traffic, now.budget / self._price / USUAL_BUDGET_FRACTION / self._periods)
        self.guessed_traffic = traffic
        return guess_digest(self._periods, traffic, self._price, math.log(LEVEL_OVER_MEAN * self._value / self._values))

    def plan(self, now: Progress) -> tuple[float, float, float]:
        """The log lambda, and the auctions and spend after which to look again, until there is a guess."""
        if self._first_bid is None or not now.budget:
            return math.inf, max(FIRST_LOOK, now.auctions / 10), math.inf
        if not self._value:
            return LOWEST_LOG_LAMBDA, max(FIRST_LOOK, now.auctions / 10), SPEND * now.budget
        return math.log(self._value / self._values) - math.log(BID * now.budget), MOST_PROBED, SPEND * now.budget


class _Traffic:
    """Auctions in a period. A whole one tells, but if they come fast the budget would be gone before it ends."""

    def __init__(self, opening: Opening, periods: int) -> None:
        self.known = opening.size / periods if opening.size else None
        self._period_length, self._busy_periods, self._counted = opening.slots / periods, 0, 0
        self._last_silence = 0.0
        self._first_sight: Progress | None = None

    def watch(self, now: Progress, period_ended: bool) -> float:
        """The number, or until it is `known`, the rate so far."""
        if self.known:
            return self.known
        if not now.auctions:
            self._last_silence = now.clock
            return 0.0
        first = self._first_sight = self._first_sight or now
        rate = self._rate(now.auctions, now.clock - self._last_silence)
        if now.auctions - first.auctions >= FEWEST_FOR_RATE:  # traffic may have begun late in the period
            rate = max(rate, self._rate(now.auctions - first.auctions, now.clock - first.clock))
        if period_ended and now.auctions > self._counted:
            self._busy_periods, self._counted = self._busy_periods + 1, now.auctions
            if now.auctions >= FIRST_LOOK:
                self.known = max(now.auctions / self._busy_periods, rate)
        return self.known or rate

    def _rate(self, auctions: int, slots: float) -> float:
        return auctions * self._period_length / slots if slots else auctions * UNTIMED_GROWTH
