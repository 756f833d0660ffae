"""The checked form of a log: campaigns, each a run of episodes, each a run of auctions in time order."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from bidwright.errors import DataError
from bidwright.files.finding import name_of_files
from bidwright.logs.names import EACH_WORTH_ONE

if TYPE_CHECKING:
    import polars as pl

DEFAULT_CAMPAIGN = "default"
"""The name of the one campaign of a log that has no `campaign` column."""

DEFAULT_SLOTS = 96

Floats = NDArray[np.float64]

Event = Literal["impression", "click", "conversion", "revenue"]
"""What a bid or a cost target is stated per. Revenue counts in units of money."""


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view: bidders can't alter the log, and the kernels compile for one array type instead of two."""
    if isinstance(array, np.ndarray) and (flags := array.flags).c_contiguous and not flags.writeable:
        return array
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def as_array(rows: range | NDArray[np.int64]) -> NDArray[np.int64]:
    """Row numbers are kept as a range where they can be, which NumPy would convert one by one."""
    return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows


class _OnDemand:
    """A field that may be given a function in place of its array, and calls it on first use."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, episode: "Episode", given: Floats | Callable[[], Floats] | None) -> None:
        vars(episode)[self._name] = given if given is None or callable(given) else frozen(given)

    def __get__(self, episode: "Episode | None", owner: type) -> Floats | None:
        if episode is None:
            return None  # the field's default
        held: Floats | Callable[[], Floats] | None = episode.__dict__[self._name]
        if callable(held):
            held = episode.__dict__[self._name] = frozen(held())
        return held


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
    clock: _OnDemand = _OnDemand()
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
    price_range: tuple[Floats, Floats] | None = None
    """In a log where some prices are unknown, the least and the most that each may be. The two are equal where it is
    known, and the most is infinite where the bid lost or none was placed."""
    weight: float = 1.0
    """How many auctions each one here stands for. Above 1 only in the sample that a server keeps of a busy day."""

    def __post_init__(self) -> None:
        given_value = self.value
        for name in ("price", "value", "slot_starts", "click", "floor", "conversion"):
            if (array := getattr(self, name)) is not None and (view := frozen(array)) is not array:
                object.__setattr__(self, name, view)
        if self.price_range is not None:
            object.__setattr__(self, "price_range", tuple(map(frozen, self.price_range)))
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

    def was_shown(self) -> NDArray[np.bool_]:
        """False where the log's bid lost at an unknown price. With no ad shown, that says nothing of clicks."""
        return np.isfinite(self.price if self.price_range is None else self.price_range[1])

    @cached_property
    def _ones(self) -> Floats:
        return frozen(np.ones(len(self)))

    def __len__(self) -> int:
        return len(self.price)

    @property
    def slots(self) -> int:
        return len(self.slot_starts) - 1

    @property
    def busiest_slot(self) -> float:
        """Its number of auctions."""
        return float(np.diff(self.slot_starts).max() * self.weight)

    @cached_property
    def total_cost(self) -> float:
        return float(self.price.sum())

    @property
    def whole_slots(self) -> bool:
        """Whether the log tells only each auction's slot, and not when within it the auction came."""
        return not self.has_times and self.size is None

    @property
    def has_times(self) -> bool:
        return vars(self)["clock"] is not None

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


@dataclass(frozen=True)
class Stated:
    """The terms that a log's files state for a campaign. Using one raises if its rows disagree or can't be read."""

    terms: Mapping[str, float | str]
    """Each amount, or why there is no single one."""

    @property
    def budget(self) -> float | None:
        return self._amount("budget")

    @property
    def target_cpa(self) -> float | None:
        return self._amount("target_cpa")

    def _amount(self, term: str) -> float | None:
        if isinstance(amount := self.terms.get(term), str):
            raise DataError(amount)
        return amount


@dataclass(frozen=True)
class Reading:
    """How a log was read. Names are case-folded."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """The source's name for each of the log's columns."""
    ignored: Sequence[str] = ()
    notes: Sequence[str] = ()
    """What was passed over and may matter. Each is also logged as a warning."""
    was_sorted: bool = False
    """Whether some campaign's rows were out of time order."""

    @property
    def counts_impressions(self) -> bool:
        return self.columns.get("value") == EACH_WORTH_ONE


@dataclass(frozen=True, eq=False)
class AuctionLog:
    """Every episode of every campaign. All episodes have the same number of slots, and none is empty."""

    campaigns: Mapping[str, Sequence[Episode]]
    files: Mapping[str, int]
    """Each source as the user named it, in order, with its number of data rows."""
    timezone: str = "UTC"
    format: str = "data frame"
    """A short name for messages, such as Parquet or iPinYou."""
    price_unit: Literal["cpm"] | None = None
    """A hint, where the format says that prices are for a thousand impressions. No price is converted."""
    stated: Mapping[str, Stated] = field(default_factory=dict)
    """By campaign, where the format states terms."""
    reading: Reading = field(default_factory=Reading)
    features: "pl.DataFrame | None" = None
    """Where values are yet to be learned, a row for each data row, of categories and floats."""
    feature_rows: NDArray[np.int64] | None = None
    """Where only some campaigns were read, the data row of each row of `features`."""

    @property
    def name(self) -> str:
        return name_of_files(self.files)

    @property
    def stated_terms(self) -> set[str]:
        return {term for stated in self.stated.values() for term in stated.terms}

    @property
    def has_values(self) -> bool:
        """If not, they are all NaN."""
        return not math.isnan(self._first_episode.value[0])

    @property
    def is_censored(self) -> bool:
        """Whether some prices are unknown. See `Episode.price_range`."""
        return self._first_episode.price_range is not None

    def features_of(self, episode: Episode) -> "pl.DataFrame":
        """A row for each of an episode's auctions."""
        assert self.features is not None
        rows = episode.log_rows
        if isinstance(rows, range):
            first = rows.start if self.feature_rows is None else int(self.feature_rows.searchsorted(rows.start))
            return self.features.slice(first, len(rows))
        return self.features[rows if self.feature_rows is None else self.feature_rows.searchsorted(rows)]

    @property
    def cut(self) -> Cut:
        first = self._first_episode
        return Cut(None if first.size is None else int(first.size), first.slots, self.timezone)

    @property
    def whole_slots(self) -> bool:
        return self._first_episode.whole_slots

    @property
    def has_times(self) -> bool:
        return self._first_episode.has_times

    @property
    def has_clicks(self) -> bool:
        return self._first_episode.click is not None

    @property
    def has_conversions(self) -> bool:
        return self._first_episode.conversion is not None

    @property
    def _first_episode(self) -> Episode:
        return next(iter(self.campaigns.values()))[0]
