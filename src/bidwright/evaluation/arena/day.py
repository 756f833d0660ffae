"""One day of the arena: the auctions run in compiled code, and stop whenever some bidder's orders run out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.errors import BidderError
from bidwright.evaluation.arena.lineup import Advertiser, Lineup
from bidwright.logs.auction_log import DEFAULT_SLOTS, Episode, Event, Floats
from bidwright.market import gsp
from bidwright.market.audience import Audience, fill_values, rate_columns
from bidwright.market.protocol import Bidder, Progress, ask


class Record(NamedTuple):
    """What is left of a day. With its audience, that gives every advertiser's log."""

    book: Floats
    winners: NDArray[np.int16]
    lowest_bids: Floats

    def prices(self, who: int) -> Floats:
        return gsp.least_winning_prices(who, self.winners, self.lowest_bids)

    def episode(self, name: int, audience: Audience, who: int, advertiser: Advertiser) -> Episode:
        value = np.empty(len(audience.clock))
        fill_values(audience, who, float(advertiser.revenue or 1), 0, value)
        predictions: dict[Event, Floats | str] = {}
        if advertiser.target_cpc or (advertiser.target_cpa and advertiser.revenue):
            pctr, pcvr = rate_columns(audience, who)
            predictions = {"click": pctr, "conversion": pctr * pcvr}
        starts = audience.clock.searchsorted(np.arange(DEFAULT_SLOTS + 1.0))
        return Episode(name, self.prices(who), value, starts, clock=audience.clock, predictions=predictions)


def play_day(name: int, audience: Audience, lineup: Lineup, bidders: Sequence[Bidder]) -> Record:
    """Each bidder has been started."""
    auctions, exposure, reserve = len(audience.clock), np.array(lineup.exposure, np.float64), float(lineup.reserve)
    book = np.zeros((gsp.ROWS, len(bidders)))
    seats = [
        _Seat(name, audience, book, who, advertiser, bidder)
        for who, (advertiser, bidder) in enumerate(zip(lineup.advertisers, bidders, strict=True))
    ]
    record = Record(book, np.empty((len(exposure), auctions), np.int16), np.empty((2, auctions)))
    due, position, who = np.zeros(len(seats), np.int64), 0, 0
    while position < auctions:
        due[who] = seats[who].renew_orders(position)
        position, who = gsp.play_rounds(audience, book, exposure, reserve, position, due, *record[1:])
    return record


class _Seat:
    """One advertiser's bidder, and its column of the book."""

    def __init__(
        self, day: int, audience: Audience, book: Floats, who: int, advertiser: Advertiser, bidder: Bidder
    ) -> None:
        self._day, self._audience, self._who, self._bidder = day, audience, who, bidder
        self._column, self._terms, self._revenue = book[:, who], advertiser.terms, float(advertiser.revenue or 1)
        self._target = self._terms.target
        self._column[: gsp.LAMBDA] = self._revenue, advertiser.pays_clicks, self._terms.max_bid, self._terms.budget
        self._weights = {
            "impression": (1, 0, 0),
            "click": (0, 1, 0),
            "conversion": (0, 0, 1),
            "revenue": (0, 0, self._revenue),
        }
        self._asked_at, self._clock, self._until, self._count_due = 0, 0.0, 0.0, -1

    def renew_orders(self, position: int) -> int:
        """Ask the bidder before the auction at `position`. Gives the auction at which its new orders run out."""
        clock, column = self._audience.clock, self._column
        spent, wins, value, events = column[gsp.SPENT : gsp.CLICKS].tolist()
        # As in the replay, the clock doesn't tell whether more auctions were to come.
        paused = position == self._count_due or (position and spent >= column[gsp.PAUSE_AT])
        self._clock = max(clock.item(position - 1), self._clock) if paused else self._until
        values = np.empty(position - self._asked_at)
        fill_values(self._audience, self._who, self._revenue, self._asked_at, values)
        events *= self._target is not None
        now = Progress(self._clock, self._terms.budget, spent, position, int(wins), value, values, events)

        orders = ask(self._bidder, now, self._terms, self._day)
        if orders.countdown is not None:
            raise BidderError(f"{self._bidder.name} bids from a countdown, which the arena doesn't run. Use a lambda.")
        pause_at = max(spent + orders.after_spend, math.nextafter(spent, math.inf))
        weights = self._weights[self._target.event if self._target else orders.per]
        column[gsp.LAMBDA : gsp.SPENT] = orders.lambda_, orders.rate, *weights, pause_at
        self._asked_at, self._until = position, now.slot + 1.0 if orders.until is None else orders.until
        self._count_due = len(clock) if orders.after_auctions is None else position + int(orders.after_auctions)
        return min(int(clock.searchsorted(self._until)), self._count_due)
