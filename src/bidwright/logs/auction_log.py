"""The checked form of a log: campaigns, each a run of episodes, each a run of auctions in time order."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bidwright.errors import DataError

DEFAULT_CAMPAIGN = "default"
"""The name of the one campaign of a log that has no `campaign` column."""

DEFAULT_SLOTS = 96

Floats = NDArray[np.float64]

Event = Literal["impression", "click", "conversion", "revenue"]
"""What a bid or a cost target is stated per. Revenue counts in units of money."""


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view: bidders can't alter the log, and the kernels compile for one array type instead of two."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False)
class Episode:
    """The auctions that one budget must last, usually a day's. Arrays are contiguous and hold one item an auction."""

    name: int | str
    """The ISO date, the `episode` column's value, or the count from 0."""
    price: Floats
    """The least bid that wins, which is also what it pays: the market price or the floor, whichever is larger."""
    value: Floats
    slot_starts: NDArray[np.int64]
    """Slot s holds the auctions from slot_starts[s] up to slot_starts[s + 1]."""
    click: NDArray[np.uint8] | None = None
    clock: Floats | None = None
    """Each auction's time in slots from the episode's start, where the log has times."""
    size: int | None = None
    """N, where the log is cut into episodes of N auctions. A last episode may stop short of it."""
    log_rows: range | NDArray[np.int64] = range(0)
    """Each auction's data row, counted from 0 through the log's files in order."""
    floor: Floats | None = None
    """The seller's least price, which unlike the market price is known before the bid."""
    conversion: NDArray[np.uint8] | None = None
    predictions: Mapping[Event, Floats | str] = field(default_factory=dict)
    """The clicks, conversions and revenue to expect from each auction, or why the log can't tell. Where an event is
    absent, `value` is taken to count it."""

    def __post_init__(self) -> None:
        given_value = self.value
        for name in ("price", "value", "slot_starts", "click", "clock", "floor", "conversion"):
            if (array := getattr(self, name)) is not None:
                object.__setattr__(self, name, frozen(array))
        if self.predictions:
            views = {
                event: self.value if each is given_value else each if isinstance(each, str) else frozen(each)
                for event, each in self.predictions.items()
            }
            object.__setattr__(self, "predictions", views)

    def expected(self, event: Event) -> Floats:
        """How many of an event each auction is predicted to bring, if it is won."""
        if event == "impression":
            return self._ones
        if isinstance(prediction := self.predictions.get(event, self.value), str):
            raise DataError(prediction)
        return prediction

    @cached_property
    def _ones(self) -> Floats:
        return frozen(np.ones(len(self)))

    def __len__(self) -> int:
        return len(self.price)

    @property
    def slots(self) -> int:
        return len(self.slot_starts) - 1

    @cached_property
    def total_cost(self) -> float:
        return float(self.price.sum())

    @property
    def whole_slots(self) -> bool:
        """Whether the log tells only each auction's slot, and not when within it the auction came."""
        return self.clock is None and self.size is None

    def first_auction_from(self, clock: float) -> int:
        """How many auctions come before a time, in slots."""
        if clock >= len(self.slot_starts) - 1:
            return len(self.price)
        if clock == (slot := int(clock)):
            return self.slot_starts.item(slot)
        if self.clock is not None:
            return int(self.clock.searchsorted(clock))
        if self.size is not None:
            return min(math.ceil(clock * self.size / self.slots), len(self))
        return self.slot_starts.item(slot + 1)

    def time_of(self, auction: int) -> float:
        if self.clock is not None:
            return self.clock.item(auction)
        if self.size is not None:
            return auction * self.slots / self.size
        return float(self.slot_starts.searchsorted(auction, side="right") - 1)


@dataclass(frozen=True)
class Cut:
    """How a log was cut into episodes, in the terms of `read_log`'s options."""

    episode_size: int | None
    slots: int
    timezone: str

    def mismatch(self, other: "Cut") -> tuple[str, str] | None:
        """How each would be described, if what is learned on one doesn't hold on the other."""
        mine, theirs = (
            f"episodes of {cut.episode_size:,} auctions in {cut.slots} slots"
            if cut.episode_size
            else f"episodes of {cut.slots} slots, in {cut.timezone} time"
            for cut in (self, other)
        )
        return None if mine == theirs else (mine, theirs)


@dataclass(frozen=True, eq=False)
class AuctionLog:
    """Every episode of every campaign. All episodes have the same number of slots, and none is empty."""

    campaigns: Mapping[str, Sequence[Episode]]
    files: Mapping[str, int]
    """Each source as the user named it, in order, with its number of data rows."""
    timezone: str = "UTC"

    @property
    def name(self) -> str:
        """What messages call this log."""
        first, *others = self.files
        return f"{first} (and {len(others)} more)" if others else first

    @property
    def cut(self) -> Cut:
        first = self._first_episode
        return Cut(None if first.size is None else int(first.size), first.slots, self.timezone)

    @property
    def whole_slots(self) -> bool:
        return self._first_episode.whole_slots

    @property
    def has_times(self) -> bool:
        return self._first_episode.clock is not None

    @property
    def has_clicks(self) -> bool:
        return self._first_episode.click is not None

    @property
    def has_conversions(self) -> bool:
        return self._first_episode.conversion is not None

    @property
    def _first_episode(self) -> Episode:
        return next(iter(self.campaigns.values()))[0]
