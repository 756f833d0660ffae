"""The exact replay: one bidder against one logged episode."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bidwright.errors import SettingsError
from bidwright.logs.auction_log import Episode, Floats, frozen
from bidwright.market.kernel import play_auctions
from bidwright.market.protocol import Answers, Bidder, Opening, Orders, Progress, ask
from bidwright.market.terms import Terms

_NO_FLOORS = frozen(np.zeros(0))


@dataclass(frozen=True)
class Outcome:
    """What a bidder got from an episode."""

    wins: int
    clicks: int
    cost: float
    value: float
    bids: Floats | None = None
    """Each auction's bid, where a trace was asked for."""
    won: NDArray[np.bool_] | None = None
    conversions: int = 0
    events: float = 0.0
    """Those of the cost target's kind that the wins are expected to bring."""


def replay(
    bidder: Bidder,
    episode: Episode,
    opening: Opening,
    *,
    trace: bool = False,
    budget_changes: Mapping[float, float] | None = None,
) -> Outcome:
    """Play an episode to its last auction, asking the bidder whenever its orders run out.

    `budget_changes` maps times on the clock to new budgets, of which the bidder learns only then.
    """
    terms = opening.terms
    bidder.check(terms)
    market = LoggedMarket(episode, terms, trace=trace, budget_changes=budget_changes)
    bidder.start(opening)
    while not market.closed:
        market.play(ask(bidder, market.now, terms, episode.name))
    return market.outcome()


class LoggedMarket:
    """An episode that plays one set of orders at a time. `now` is all that a bidder may see of it."""

    def __init__(
        self,
        episode: Episode,
        terms: Terms,
        *,
        trace: bool = False,
        budget_changes: Mapping[float, float] | None = None,
    ) -> None:
        if not all(clock > 0 for clock in budget_changes or ()):
            raise SettingsError(f"The budget changes at {list(budget_changes or ())}. Give times above 0.")
        # Terms checks each new budget.
        self._changes = sorted((clock, Terms(budget).budget) for clock, budget in (budget_changes or {}).items())
        self.now = Progress(clock=0.0, budget=float(terms.budget))
        self.closed = not len(episode)
        self._episode = episode
        self._max_bid = float(terms.max_bid)
        self._clicks = self._conversions = 0
        self._pays_bid, self._traced = terms.auction == "first", trace
        target = terms.target
        self._targeted = target is not None
        self._events = episode.expected(target.event) if target else episode.value
        # A first-price bidder learns from each of its bids.
        self._trace = (np.zeros(len(episode)), np.zeros(len(episode), np.bool_)) if trace or self._pays_bid else None

    def play(self, orders: Orders) -> None:
        """Run auctions until the first of the orders' limits."""
        now, episode = self.now, self._episode
        until = int(now.clock) + 1.0 if orders.until is None else orders.until
        if self._changes:
            until = min(until, self._changes[0][0])
        start, budget = now.auctions, now.budget
        pause = math.inf if orders.after_auctions is None else start + orders.after_auctions
        countdown = None
        if (run := orders.countdown) is not None:
            countdown = run.expected_value, float(run.price_step), float(run.allowance)
            pause = min(pause, start + len(run.expected_value))
        shading = None
        if orders.shading is not None:
            shading = _NO_FLOORS if episode.floor is None else episode.floor, *orders.shading
        pause_at_spend = now.spent + orders.after_spend

        stop, spent, value_won, events_won, wins, clicks, conversions = play_auctions(
            episode.price,
            episode.value,
            episode.expected(orders.per) if orders.rate else self._events,
            episode.click,
            episode.conversion,
            start,
            int(min(max(episode.first_auction_from(until), start), pause)),
            float(orders.lambda_),
            float(orders.rate),
            countdown,
            shading,
            self._pays_bid,
            self._max_bid,
            budget,
            pause_at_spend,
            now.spent,
            now.value_won,
            now.events_won,
            self._trace,
        )

        # Whether the slot had more auctions to come must not show in the clock, for that would be a peek.
        paused = stop + 1 > pause or (wins > 0 and spent >= pause_at_spend)
        clock = max(episode.time_of(stop - 1), now.clock) if paused else until
        if self._changes and clock >= self._changes[0][0]:
            budget = float(self._changes.pop(0)[1])
        values, answers = episode.value[start:stop], None
        if self._pays_bid and self._trace:
            answers = Answers(values, self._trace[0][start:stop], self._trace[1][start:stop])
        events_won *= self._targeted
        self.now = Progress(clock, budget, spent, stop, now.wins + wins, value_won, values, events_won, answers)
        self._clicks += clicks
        self._conversions += conversions
        self.closed = stop == len(episode.price)

    def outcome(self) -> Outcome:
        now, (bids, won) = self.now, self._trace if self._traced and self._trace else (None, None)
        return Outcome(now.wins, self._clicks, now.spent, now.value_won, bids, won, self._conversions, now.events_won)
