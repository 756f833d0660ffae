"""A campaign as one worker runs it."""

import copy
import logging
import math
from datetime import datetime
from functools import partial

import numpy as np

from bidwright.logs.auction_log import Floats
from bidwright.serve.bidding import board
from bidwright.serve.bidding.calendar import Today
from bidwright.serve.bidding.memory import Memory
from bidwright.serve.bidding.pacer import EVENTS, Pacer
from bidwright.serve.bidding.plan import Plan
from bidwright.serve.bidding.purse import Purse
from bidwright.serve.ledger.accounts import account_key
from bidwright.serve.ledger.clerk import Job
from bidwright.serve.ledger.visits import Due, Reply, Sample, Visit, pay_visit

MOST_UNSENT_SAMPLES = 4096
ALL_HEARD = 2**62


class LiveCampaign:
    def __init__(self, plan: Plan, now: float, shadow: bool, workers: int) -> None:
        self.plan, self.id, self._shadow, self._workers = plan, plan.settings.id, shadow, workers
        self.limits = plan.settings.limits
        self.row: Floats = np.zeros(board.COLUMNS)
        """Its row of the board."""
        self.purse, self.free = Purse(), 0
        self.samples: list[Sample] = []
        self.memory: Memory | None = None
        self.pacer: Pacer | None = None
        self._begin(datetime.fromtimestamp(now, plan.zone))
        self.turn(now)

    @property
    def is_bidding(self) -> bool:
        return self.is_open and not self.limits.paused and self.pacer is not None and self.pacer.orders is not None

    @property
    def has_news(self) -> bool:
        return bool(self.row[board.OFFERED])

    def turn(self, now: float) -> None:
        """Look at the calendar."""
        local = datetime.fromtimestamp(now, self.plan.zone)
        if now >= self.today.end:
            self._begin(local)
        self.hour, self.weekday = local.hour, local.isoweekday() % 7
        self.is_open = self.today.in_flight and local.hour in self.plan.settings.hours

    def adopt(self, plan: Plan, now: float) -> None:
        """Take new settings. The bidder goes on as it was unless they bear on it."""
        old, self.plan = self.plan, plan
        if _steering(old) != _steering(plan):
            self._begin(datetime.fromtimestamp(now, plan.zone))
        self.today = Today(plan, datetime.fromtimestamp(now, plan.zone).date())
        self.turn(now)

    def _begin(self, local: datetime) -> None:
        self.today, self.memory, self.pacer = Today(self.plan, local.date()), None, None
        self.samples, self.row[board.OFFERED], self.row[board.DUE_TIME] = [], 0, math.inf
        self.purse.empty()

    def open(self, memory: Memory) -> None:
        self.memory = memory
        bidder = copy.deepcopy(memory.bidder)
        self.pacer = Pacer(self.plan, self.today, bidder, memory.lambda_0, self.limits, self._shadow)
        self.row[board.DUE_TIME] = self.pacer.due.time

    def visit(self, now: float) -> Job:
        pacer, offered = self.pacer, int(self.row[board.OFFERED])
        self.row[board.OFFERED] = 0
        self.row[board.DUE_OFFERED] -= offered
        del self.samples[:-MOST_UNSENT_SAMPLES]
        heard, due = (pacer.heard, pacer.due) if pacer else (ALL_HEARD, Due())
        about = self.id, self.today.date, now, self.plan.settings.limits, self.today.days_left, self.plan.identity
        returns, requests = self.purse.settle(now)
        visit = Visit(*about, heard, due, offered, list(self.samples), returns, requests)
        return Job([account_key(self.id)], partial(pay_visit, visit=visit), partial(self._hear, visit, pacer))

    def _hear(self, visit: Visit, pacer: Pacer | None, reply: Reply) -> None:
        self.purse.fill(visit.date, reply.slices)
        self.limits, self.free = reply.limits, reply.free
        if visit.date != self.today.date or reply.limits.paused or reply.is_overdrawn:
            self.purse.empty()
        if pacer is None or pacer is not self.pacer or self.memory is None:
            return
        if reply.took_samples:
            del self.samples[: len(visit.samples)]
        try:
            if pacer.terms.target != self.plan.terms(reply.limits, 0).target:
                self.open(self.memory)  # the day is told again to a bidder that has the new target
                return
            for entry in reply.entries:
                pacer.hear(entry)
        except Exception:  # one campaign's bidder must not stop the others
            logging.getLogger("bidwright").exception(
                "Campaign %r is stopped for the day, or until it changes.", self.id
            )
            self.pacer, self.row[board.DUE_TIME] = None, math.inf
            return
        self._post_orders(pacer, reply)

    def _post_orders(self, pacer: Pacer, reply: Reply) -> None:
        row, unit = self.row, self.plan.nanos_per_price
        row[board.DUE_TIME] = pacer.due.time
        row[board.DUE_OFFERED] = max(np.ceil((pacer.due.auctions - reply.auctions) / self._workers), 1)
        if (orders := pacer.orders) is None:
            return
        rate, event = orders.rate * unit, EVENTS.index(orders.per)
        if pacer.terms.target and not self.plan.settings.trust_predictions:
            rate *= reply.calibrations[min(event, 1)]
        row[: board.CAP] = max(orders.lambda_ / unit, 1e-300), rate, event + 1
        self.post_cap()

    def post_cap(self) -> None:
        self.row[board.CAP] = min(self.plan.max_bid * self.plan.nanos_per_price, self.free + self.purse.total)


def _steering(plan: Plan) -> tuple[object, ...]:
    return plan.identity, plan.zone, plan.settings.hours, plan.max_bid
