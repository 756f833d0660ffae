"""The three ways to cut a campaign into episodes and slots: by calendar day, by its own columns, and by count."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bidwright.files.times import MICROS_PER_SECOND
from bidwright.logs.auction_log import Floats
from bidwright.logs.ordering import Integers, run_bounds

FEWEST_SPREAD = 100  # so many auctions, all at midnight, have dates and no times. They are spread evenly over their day


class Span(NamedTuple):
    """An episode's name, and its rows in the ordered log."""

    name: int | str
    start: int
    stop: int


class Cutter(Protocol):
    slots: int

    def episodes(self, campaign: slice) -> Iterator[Span]:
        """The episodes in one campaign's rows."""

    def timetable(self, span: Span) -> tuple[NDArray[np.int64], Callable[[], Floats] | None]:
        """An episode's `slot_starts`, and what makes its `clock`."""


@dataclass(eq=False)
class ByCount:
    size: int
    slots: int

    def episodes(self, campaign: slice) -> Iterator[Span]:
        for index, start in enumerate(range(campaign.start, campaign.stop, self.size)):
            yield Span(index, start, min(start + self.size, campaign.stop))

    def timetable(self, span: Span) -> tuple[NDArray[np.int64], None]:
        # Row i is in slot floor(i * slots / size), so slot s starts at row ceil(s * size / slots).
        starts = (np.arange(self.slots + 1) * self.size + self.slots - 1) // self.slots
        return np.minimum(starts, span.stop - span.start), None


@dataclass(eq=False)
class BySlotColumn:
    position: Integers
    """The episode's index in `names` times `slots`, plus the slot."""
    names: Sequence[int | str]
    slots: int

    def episodes(self, campaign: slice) -> Iterator[Span]:
        episode = self.position[campaign] // self.slots
        for start, stop in pairwise(run_bounds(episode)):
            yield Span(self.names[episode[start]], campaign.start + start, campaign.start + stop)

    def timetable(self, span: Span) -> tuple[NDArray[np.int64], None]:
        position = self.position[span.start : span.stop]
        slot_zero = position[0] - position[0] % self.slots
        return np.searchsorted(position, slot_zero + np.arange(self.slots + 1, dtype=position.dtype)), None


@dataclass(eq=False)
class ByDay:
    micros: Integers
    zone: tzinfo
    slots: int
    _days: dict[int | str, tuple[int, int, NDArray[np.int64]]] = field(default_factory=dict)
    """When each day begins and ends, and the first microsecond of each of its slots."""

    def episodes(self, campaign: slice) -> Iterator[Span]:
        start = campaign.start
        while start < campaign.stop:
            day, end = self._day_of(self.micros.item(start))
            stop = start + int(self.micros[start : campaign.stop].searchsorted(end))
            yield Span(day.isoformat(), start, stop)
            start = stop

    def timetable(self, span: Span) -> tuple[NDArray[np.int64], Callable[[], Floats]]:
        micros = self.micros[span.start : span.stop]
        if span.name not in self._days:
            day, end = self._day_of(micros.item(0))
            begin = self._midnight(day)
            self._days[span.name] = begin, end, begin - (np.arange(self.slots + 1) * (begin - end)) // self.slots
        begin, end, slot_times = self._days[span.name]
        if len(micros) >= FEWEST_SPREAD and micros[-1] == begin:
            micros = np.linspace(begin, end, len(micros), endpoint=False).astype(np.int64)
        return micros.searchsorted(slot_times), partial(_clock, micros, begin, end, self.slots)

    def _day_of(self, micros: int) -> tuple[date, int]:
        """A time's day, and when that ends."""
        day = datetime.fromtimestamp(micros // MICROS_PER_SECOND, self.zone).date()
        # Where clocks go back across midnight, the repeated time stays in the day that has already begun.
        while (end := self._midnight(day + timedelta(days=1))) <= micros:
            day += timedelta(days=1)
        return day, end

    def _midnight(self, day: date) -> int:
        return int(datetime.combine(day, time(), self.zone).timestamp()) * MICROS_PER_SECOND


def _clock(micros: Integers, begin: int, end: int, slots: int) -> Floats:
    clock: Floats = np.subtract(micros, begin, out=np.empty(len(micros)))
    # The product is exact and the quotient is rounded once, so no time crosses a slot's boundary.
    clock *= slots
    clock /= end - begin
    return clock
