"""Drives a bidder through a live day, from the entries of the day's journal, as the replay does from a log."""

import copy
import math
from collections import deque

import numpy as np
from msgspec import structs

from bidwright.bidders.auto import Auto
from bidwright.bidders.manual import CPM
from bidwright.bidders.wrapper import innermost
from bidwright.errors import BidderError
from bidwright.market.protocol import Answers, Opening, Orders, Progress, ask
from bidwright.serve.bidding.calendar import Today
from bidwright.serve.bidding.governor import Allowance, Governor
from bidwright.serve.bidding.memory import Memory
from bidwright.serve.bidding.plan import Plan
from bidwright.serve.ledger.accounts import Limits
from bidwright.serve.ledger.visits import Due, Entry, Question, Sample

EVENTS = "click", "conversion", "revenue", "impression"
ANSWER_TIME = 20.0  # seconds after which shading takes a bid with no word of a win as lost


class Pacer:
    def __init__(self, plan: Plan, today: Today, memory: Memory, limits: Limits, shadow: bool) -> None:
        self._plan, self._today, self._shadow = plan, today, shadow
        self._bidder, self._lambda_0 = copy.deepcopy(memory.bidder), memory.lambda_0
        self.terms = plan.terms(limits, 0)
        self.orders: Orders | None = None
        self.due, self.heard = Due(time=-math.inf), 0
        self._now, self._until = Progress(0.0, 0.0), 0.0
        self._values: list[float] = []
        self._unanswered: deque[Sample] = deque()
        self._won: set[bytes] = set()
        is_blind = isinstance(auto := innermost(self._bidder), Auto) and not any(map(len, auto.learned().values()))
        # A manual bid is meant to stand until the budget ends.
        self._governor = Governor(today, 0 if isinstance(self._bidder, CPM) else memory.busiest_slot, is_blind)

    def allowance(self, now: float) -> Allowance:
        unit = self._plan.nanos_per_price
        return self._governor.allowance(now, self._now.budget * unit, self.terms.max_bid * unit)

    def hear(self, entry: Entry) -> None:
        self.heard += 1
        self._values += [sample.predictions[0] for sample in entry.samples]
        self._unanswered += [sample for sample in entry.samples if sample.pays_bid and sample.bid_id]
        self._won.update(bid_id for bid_id, _ in entry.wins)
        if (question := entry.question) is None:
            return
        budget = question.budget / self._plan.nanos_per_price
        self._governor.hear(question)
        if self.orders is None or self._shadow:
            self.terms = structs.replace(self.terms, budget=budget)
            self._bidder.start(Opening(self.terms, self._plan.slots, self._lambda_0))
            self._ask(Progress(0.0, budget))
        if self._shadow:  # nothing is won there, and a bidder that heard so would only raise its bids
            self.due = Due(budget=question.budget)
            return

        news = self._progress(question, budget)
        has_news = news.auctions or news.spent or budget != self._now.budget
        if has_news and question.time < self._today.time_of(self._until):
            clock = min(self._today.clock(question.time), math.nextafter(self._until, 0))
            self._ask(structs.replace(news, clock=max(clock, self._now.clock)))
        while question.time >= self._today.time_of(self._until):
            self._ask(structs.replace(news, clock=self._until))
            news = structs.replace(news, values=news.values[:0], answers=None)
        assert self.orders
        auctions = min(question.auctions + (self.orders.after_auctions or math.inf), self._governor.flooded_at)
        spent = question.spent + max(self.orders.after_spend * self._plan.nanos_per_price, 1)
        self.due = Due(self._today.time_of(self._until), auctions, spent, question.budget)

    def _ask(self, now: Progress) -> None:
        self._now, self.orders = now, ask(self._bidder, now, self.terms, self._today.date)
        if self.orders.countdown is not None:
            raise BidderError(f"{self._bidder.name} bids from a countdown, which can't be served. Use a lambda.")
        # Orders for the whole day are renewed each slot too, so that the journal shows when the traffic came.
        until = self.orders.until
        self._until = now.slot + 1.0 if until is None or until == math.inf else until

    def _progress(self, question: Question, budget: float) -> Progress:
        answered = []
        while self._unanswered and self._unanswered[0].time + ANSWER_TIME <= question.time:
            answered.append(self._unanswered.popleft())
        answers = Answers(
            np.array([sample.predictions[0] for sample in answered], np.float64),
            np.array([sample.bid for sample in answered], np.float64) / self._plan.nanos_per_price * (1 + 1e-12),
            np.array([sample.bid_id in self._won for sample in answered], np.bool_),
        )
        values, self._values, target = np.array(self._values, np.float64), [], self.terms.target
        # A win counts at its bid until its bill comes, so the total can fall a little.
        spent = max(question.spent / self._plan.nanos_per_price, self._now.spent)
        events = question.events[EVENTS.index(target.event)] if target else 0.0
        totals = question.auctions, question.wins, question.value
        return Progress(0.0, budget, spent, *totals, values, events, answers)
