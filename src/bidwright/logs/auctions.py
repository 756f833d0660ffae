"""A log's checked columns before they are ordered and cut, and what holds for all of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.files.finding import natural_order
from bidwright.files.labels import Labels, join_labels
from bidwright.logs.features import join_features


@dataclass(eq=False)
class Facts:
    """What any row may settle for the whole log. A part that is read alone must be told them."""

    last_slot: int = 0
    episodes: set[str] = field(default_factory=set)
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why a spare role can't be used."""
    is_censored: bool = False
    categories: set[str] = field(default_factory=set)
    """The features that are not numbers."""
    unfit: set[str] = field(default_factory=set)
    """Columns that turned out to hold times or nested cells, and so are no features."""
    notes: list[str] = field(default_factory=list)

    def add(self, later: "Facts") -> None:
        self.last_slot = max(self.last_slot, later.last_slot)
        self.episodes |= later.episodes
        self.unreadable |= later.unreadable | self.unreadable
        self.is_censored |= later.is_censored
        self.categories |= later.categories
        self.unfit |= later.unfit
        self.notes += [note for note in later.notes if note not in self.notes]


@dataclass(eq=False)
class Auctions:
    rows: int
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    """By role. Besides, `time` is in microseconds, `most` is the upper bound of prices where some are unknown, and
    `row` is each auction's row in the whole log, where this is a part of it."""
    labels: dict[str, Labels[str]] = field(default_factory=dict)
    """The campaigns and the episodes."""
    features: pl.DataFrame | None = None
    times_are_instants: bool = False
    facts: Facts = field(default_factory=Facts)

    def keep(self, rows: NDArray[np.intp]) -> None:
        self.rows = len(rows)
        self.arrays = {role: array[rows] for role, array in self.arrays.items()}
        self.labels = {role: labels.part(rows) for role, labels in self.labels.items()}
        self.features = None if self.features is None else self.features[rows]


def join_auctions(parts: Sequence[Auctions], facts: Facts, features: Sequence[str] | None) -> Auctions:
    """This takes each array away from its part, so that its memory is freed as soon as it has been copied."""
    joined = Auctions(sum(part.rows for part in parts), times_are_instants=parts[0].times_are_instants, facts=facts)
    if facts.is_censored:
        for part in parts:
            part.arrays.setdefault("most", part.arrays["price"])
    for role in [role for role in parts[0].arrays if role not in facts.unreadable]:
        arrays = [part.arrays.pop(role) for part in parts]
        joined.arrays[role] = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
    for role in parts[0].labels:
        joined.labels[role] = join_labels((part.labels[role] for part in parts), natural_order)
    if features is not None:
        frames = [part.features for part in parts if part.features is not None]
        joined.features = join_features(frames, features, facts.categories)
    return joined
