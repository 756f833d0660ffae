"""A campaign as one worker runs it."""

import math
from datetime import datetime
from functools import partial

import numpy as np

from bidwright.errors import BidwrightError
from bidwright.logs.auction_log import Floats
from bidwright.serve.bidding import board
from bidwright.serve.bidding.calendar import Today
from bidwright.serve.bidding.memory import Memory
from bidwright.serve.bidding.pacer import EVENTS, Pacer
from bidwright.serve.bidding.plan import Plan
from bidwright.serve.bidding.purse import Purse
from bidwright.serve.ledger.accounts import Limits, account_key
from bidwright.serve.ledger.clerk import Job, logger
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
        self.ledger_time = 0.0
        self.today: Today
        self.fault: str | None = None
        """Why it was stopped."""
        self.samples: list[Sample] = []
        self.memory: Memory | None = None
        self.pacer: Pacer | None = None
        self._checked: Limits | None = None
        self._begin(datetime.fromtimestamp(now, plan.zone))
        self.turn(now)

    @property
    def is_bidding(self) -> bool:
        return self.is_open and not self.limits.paused and self.pacer is not None and self.pacer.orders is not None

    @property
    def needs_opening(self) -> bool:
        return self.memory is None and self.fault is None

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
        old, self.plan, local = self.plan, plan, datetime.fromtimestamp(now, plan.zone)
        today, self._checked = Today(plan, local.date()), None
        if self.fault or today.date != self.today.date or _steering(old) != _steering(plan):
            self._begin(local)
        self.today = today
        self.turn(now)

    def stop(self, error: Exception) -> None:
        """One campaign's fault must not stop the others."""
        if self.fault is None:
            self.fault, message = (
                str(error) or repr(error),
                "Campaign %r is stopped for the day, or until it changes: %s",
            )
            logger.error(message, self.id, self.fault, exc_info=None if isinstance(error, BidwrightError) else error)
        self.pacer, self.row[board.DUE_TIME], self.row[board.CAP] = None, math.inf, 0

    def _begin(self, local: datetime) -> None:
        self.today, self.memory, self.pacer, self.fault = Today(self.plan, local.date()), None, None, None
        self._checked = None
        self.samples, self.row[board.OFFERED], self.row[board.DUE_TIME] = [], 0, math.inf
        self.purse.empty()

    def open(self, memory: Memory) -> None:
        self.memory, self.fault = memory, None
        self.pacer = Pacer(self.plan, self.today, memory, self.limits, self._shadow)
        self.row[board.DUE_TIME] = self.pacer.due.time

    def visit(self, now: float) -> Job:
        pacer, offered = self.pacer, int(self.row[board.OFFERED])
        self.row[board.OFFERED] = 0
        self.row[board.DUE_OFFERED] -= offered
        del self.samples[:-MOST_UNSENT_SAMPLES]
        heard, due = (pacer.heard, pacer.due) if pacer else (ALL_HEARD, Due())
        about = self.id, self.today.date, now, self.plan.settings.limits, self.today.days_left, self.plan.identity
        returns, requests = self.purse.settle(now)
        allowance = pacer.allowance(now).total if pacer else math.inf
        visit = Visit(*about, heard, due, offered, list(self.samples), returns, requests, allowance)
        return Job(
            [account_key(self.id)], partial(pay_visit, visit=visit), partial(self._hear, visit, pacer), self.stop
        )

    def _hear(self, visit: Visit, pacer: Pacer | None, reply: Reply) -> None:
        self.purse.fill(visit.date, reply.slices)
        self.limits, self.free, self.ledger_time = reply.limits, reply.free, reply.time
        if visit.date != self.today.date or reply.limits.paused or reply.is_overdrawn:
            self.purse.empty()
        if self.memory is None or pacer is not self.pacer:
            return
        if pacer and reply.took_samples:
            del self.samples[: len(visit.samples)]
        try:
            if is_changed := reply.limits != self._checked:  # a patch and a later edit of the file may not go together
                self._checked = reply.limits
                self.plan.check(reply.limits)
            if pacer.terms.target != self.plan.terms(reply.limits, 0).target if pacer else is_changed:
                self.open(self.memory)  # the day is told again to a bidder that has the new limits
            elif pacer:
                for entry in reply.entries:
                    pacer.hear(entry)
                self._post_orders(pacer, reply, visit.now)
        except Exception as error:
            self.stop(error)

    def _post_orders(self, pacer: Pacer, reply: Reply, now: float) -> None:
        row, unit = self.row, self.plan.nanos_per_price
        row[board.DUE_TIME] = pacer.due.time
        row[board.DUE_OFFERED] = max(np.ceil((pacer.due.auctions - reply.auctions) / self._workers), 1)
        if (orders := pacer.orders) is None:
            return
        rate, event = orders.rate * unit, EVENTS.index(orders.per)
        if pacer.terms.target and not self.plan.settings.trust_predictions:
            rate *= reply.calibrations[min(event, 1)]
        row[: board.CAP] = max(orders.lambda_ / unit, 1e-300), rate, event + 1
        most = self.plan.max_bid * unit * pacer.allowance(now).bid_share(reply.owed)
        row[board.CAP] = min(most, self.free + self.purse.total)


def _steering(plan: Plan) -> tuple[object, ...]:
    return plan.identity, plan.zone, plan.settings.hours, plan.max_bid
