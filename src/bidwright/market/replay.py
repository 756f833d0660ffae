"""The exact replay: one bidder against one logged episode."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bidwright.errors import BidderError, SettingsError
from bidwright.logs.auction_log import Episode, Floats
from bidwright.market.kernel import play_auctions
from bidwright.market.protocol import Bidder, Opening, Orders, Progress
from bidwright.market.terms import Terms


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
    market = LoggedMarket(episode, opening.terms, trace=trace, budget_changes=budget_changes)
    bidder.start(opening)
    while not market.closed:
        orders = bidder.decide(market.now)
        if fault := _fault(orders, market.now):
            raise BidderError(f"In episode {episode.name}, slot {market.now.slot}, {bidder.name}.decide {fault}.")
        market.play(orders)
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
        self._changes = sorted((clock, Terms(budget).budget) for clock, budget in (budget_changes or {}).items())
        self.now = Progress(clock=0.0, budget=float(terms.budget))
        self.closed = not len(episode)
        self._episode = episode
        self._max_bid = float(terms.max_bid)
        self._clicks = 0
        self._trace = (np.zeros(len(episode)), np.zeros(len(episode), np.bool_)) if trace else None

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
        pause_at_spend = now.spent + orders.after_spend

        stop, spent, value_won, wins, clicks = play_auctions(
            episode.price,
            episode.value,
            episode.click,
            start,
            int(min(max(episode.first_auction_from(until), start), pause)),
            float(orders.lambda_),
            countdown,
            self._max_bid,
            budget,
            pause_at_spend,
            now.spent,
            now.value_won,
            self._trace,
        )

        # Whether the slot had more auctions to come must not show in the clock, for that would be a peek.
        paused = stop + 1 > pause or (wins > 0 and spent >= pause_at_spend)
        clock = max(episode.time_of(stop - 1), now.clock) if paused else until
        if self._changes and clock >= self._changes[0][0]:
            budget = float(self._changes.pop(0)[1])
        self.now = Progress(clock, budget, spent, stop, now.wins + wins, value_won, episode.value[start:stop])
        self._clicks += clicks
        self.closed = stop == len(episode.price)

    def outcome(self) -> Outcome:
        bids, won = self._trace or (None, None)
        return Outcome(self.now.wins, self._clicks, self.now.spent, self.now.value_won, bids, won)


def _fault(orders: Orders, now: Progress) -> str | None:
    """What is wrong with orders that would bid NaN or never let the episode move on."""
    if not isinstance(orders, Orders):
        return f"returned {orders!r}. Return Orders(lambda_=...)"
    if not orders.lambda_ > 0:
        return f"set lambda_ to {orders.lambda_}. It must be above 0"
    if orders.until is not None and not orders.until > now.clock:
        return f"set until to {orders.until}. It must be later than the clock, {now.clock}"
    if orders.after_auctions is not None and not orders.after_auctions >= 1:
        return f"set after_auctions to {orders.after_auctions}. It must be at least 1"
    if not orders.after_spend >= 0:
        return f"set after_spend to {orders.after_spend}. It can't be negative"
    run = orders.countdown
    if run is not None and not (run.expected_value.size and 0 < run.price_step < math.inf and run.allowance >= 0):
        return "gave a bad countdown. It needs a table, a price step above 0 and an allowance that isn't negative"
    return None
