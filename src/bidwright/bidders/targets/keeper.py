"""How high a bid may go if the episode is to end on its cost target.

The target allows each auction a cost: the target times its expected events. A bid of just that is always safe, and
under second price it leaves slack, since wins cost less than their bids. So the keeper measures what share of its bids
it pays, and bids the multiple of the allowance at which the slack will be gone when the episode ends.
"""

import math
from collections.abc import Sequence

import numpy as np

from bidwright.files.models import Arrays
from bidwright.logs.auction_log import Episode, Floats
from bidwright.market.lagrange import best_purchase, market_price_buyer
from bidwright.market.protocol import Opening, Orders, Progress
from bidwright.market.terms import Terms
from bidwright.market.traffic import sums_to_come, with_even_share

EPISODES_KEPT = 7
OVERDRAFT = 0.03  # how far above the target it may be at any time, since traffic may stop at any time
PAST_WEIGHT = 0.02  # of a usual episode's spend: what the past counts for in the share of bids paid
USUAL_WEIGHT = 2.0  # in episodes: what the past counts for in the forecast of today's events
CAUTION = 1.5  # slack is spent as if so much more were to come, which steadies the bids
DECISIONS = 20  # at least, in a usual episode's spend
LOWEST_MULTIPLE, HIGHEST_MULTIPLE = 0.3, 20.0


class Keeper:
    """At each decision, call `multiple` once, and pass the orders that follow from it to `note`."""

    def __init__(self) -> None:
        self._past = np.zeros((0, 5))
        """A row an episode: its target's cost, and its optimum's value, allowance, cost and sum of winning bids."""
        self._traffic: Floats = np.zeros((0, 0))
        """[episode, slot]: auctions."""

    def study(self, episodes: Sequence[Episode], terms: Terms) -> None:
        if (target := terms.target) is None:
            return
        for episode in episodes[-EPISODES_KEPT:]:
            best = best_purchase(market_price_buyer(episode, terms), terms, tolerance=1e-4)
            totals = best.value, best.allowed, best.cost, best.value / (best.lambda_ or math.inf)
            row = target.cost, *(total * episode.weight for total in totals)
            self._past = np.array([*self._past, row][-EPISODES_KEPT:])
            self._traffic = np.array([*self._traffic, np.diff(episode.slot_starts)][-EPISODES_KEPT:], np.float64)

    def learned(self) -> Arrays:
        return {"past": self._past, "traffic": self._traffic}

    def restore(self, learned: Arrays) -> None:
        self._past, self._traffic = learned["past"], learned["traffic"]

    def start(self, opening: Opening) -> None:
        assert opening.terms.target
        self.target = target = opening.terms.target
        traffic = with_even_share(self._traffic.mean(axis=0)) if len(self._traffic) else np.ones(opening.slots)
        self._shares_left: list[float] = [*(sums_to_come(traffic) / traffic.sum()).tolist(), 0.0]
        alike = self._past[self._past[:, 0] == target.cost]
        means: list[float] = (alike.sum(axis=0) / max(len(alike), 1)).tolist()
        _, self._usual_value, self._usual_allowed, paid, bid = means
        self._paid_for_wins, self._bid_for_wins = PAST_WEIGHT * paid * (bid > 0), PAST_WEIGHT * bid
        self._before, self._orders = Progress(0.0, 0.0), Orders()
        *_, sums_of_bids = alike.T
        self.usual_multiple = bid / self._usual_allowed if self._usual_allowed and sums_of_bids.all() else math.inf
        """That of the past optima's bids, if the terms bound each of them."""

    def traffic_left(self, now: Progress) -> float:
        """As a share of a usual episode's."""
        before, after = self._shares_left[now.slot : now.slot + 2]
        return before + (after - before) * (now.clock % 1)

    def allowance_per_value(self, now: Progress) -> float | None:
        """Among the wins. None before there are any, here or in the past."""
        allowed = self._allowed(now) + PAST_WEIGHT * self._usual_allowed
        value = now.value_won + PAST_WEIGHT * self._usual_value
        return allowed / value if allowed and value else None

    def multiple(self, now: Progress) -> float:
        """The highest bid that suits the target, as a multiple of an auction's allowance."""
        self._note_wins(now)
        if not (allowed := self._allowed(now)):
            return 1.0
        to_spend = min(self._allowed_by_end(now) * self.traffic_left(now), now.budget_left)
        to_come = CAUTION * to_spend + OVERDRAFT * allowed
        slack = allowed - now.spent
        paid_share = max(self._paid_for_wins / self._bid_for_wins if self._bid_for_wins else 1.0, 1 / HIGHEST_MULTIPLE)
        multiple = max((1 + slack / to_come) / paid_share, 1.0 if slack >= 0 else LOWEST_MULTIPLE)
        # One usual win must not take it past the overdraft.
        return min(multiple, 1 + max(self.room(now), 0) * now.wins / allowed, HIGHEST_MULTIPLE)

    def room(self, now: Progress) -> float:
        """What more could be spent, for no events, within the overdraft."""
        return (1 + OVERDRAFT) * self._allowed(now) - now.spent

    def next_look(self, now: Progress, multiple: float) -> float:
        """The spend after which to decide again: soon, and before bids of this multiple can use up the room."""
        scale = max(self._allowed(now), min(self._allowed_by_end(now), now.budget) / 10)
        soon = scale / DECISIONS or now.budget * 1e-9  # with nothing to go by, after the first win that costs anything
        return min(soon, max(self.room(now) / (1 - 1 / multiple), 0)) if multiple > 1 else soon

    def note(self, orders: Orders) -> Orders:
        """Remember the orders that were given, to know what the next wins were bid."""
        self._orders = orders
        return orders

    def _allowed(self, now: Progress) -> float:
        return self.target.cost * now.events_won

    def _allowed_by_end(self, now: Progress) -> float:
        """A forecast, from today's pace and the past's."""
        weight = USUAL_WEIGHT * (self._usual_allowed > 0)
        return (self._allowed(now) + weight * self._usual_allowed) / (1 - self.traffic_left(now) + weight + 0.01)

    def _note_wins(self, now: Progress) -> None:
        before, orders, self._before = self._before, self._orders, now
        if (paid := now.spent - before.spent) > 0:
            bid = (now.value_won - before.value_won) / orders.lambda_
            bid += (now.events_won - before.events_won) * orders.rate
            fading = math.exp(-paid / max(self._usual_allowed, now.spent))
            self._paid_for_wins = self._paid_for_wins * fading + paid
            self._bid_for_wins = self._bid_for_wins * fading + bid
