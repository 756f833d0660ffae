"""A campaign's day: its date, its open hours, and its clock in slots."""

import math
from bisect import bisect_right
from datetime import date, datetime, time, timedelta

from bidwright.serve.bidding.plan import Plan

QUARTER = 900  # seconds. In every time zone, hours begin on these.


class Today:
    def __init__(self, plan: Plan, day: date) -> None:
        settings, self.slots = plan.settings, plan.slots
        self.date = day.isoformat()
        self.in_flight = settings.start <= day <= (settings.end or day)
        self.days_left = max(((settings.end or day) - day).days + 1, 1)
        start, self.end = (datetime.combine(day + timedelta(days), time(), plan.zone).timestamp() for days in (0, 1))
        # A model's clock is its log's, which ran all day. Without one, it runs only in open hours, to fill them.
        quarters = range(int(start), int(self.end), QUARTER)
        if not settings.model and len(set(settings.hours)) < 24:
            is_open = [
                quarter for quarter in quarters if datetime.fromtimestamp(quarter, plan.zone).hour in settings.hours
            ]
        else:
            is_open = []
        self._quarters = is_open or quarters

    def clock(self, moment: float) -> float:
        if not (begun := bisect_right(self._quarters, moment)):
            return 0.0
        quarters = begun - 1 + min((moment - self._quarters[begun - 1]) / QUARTER, 1)
        return min(quarters * self.slots / len(self._quarters), math.nextafter(self.slots, 0))

    def time_of(self, clock: float) -> float:
        if clock >= self.slots:
            return math.inf
        whole, part = divmod(clock * len(self._quarters) / self.slots, 1)
        return self._quarters[min(int(whole), len(self._quarters) - 1)] + part * QUARTER
