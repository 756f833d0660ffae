"""A term is one way to read a feature, with a weight for each key that the reading gives."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.errors import DataError
from bidwright.files.table import label_type
from bidwright.logs.auction_log import Floats
from bidwright.value.cells import KEYS, TAG_SEPARATOR, key_of, number_of, tag_keys_of

Reading = Literal["category", "tags", "bins"]
Keys = NDArray[np.uint32]
Indices = NDArray[np.integer[Any]]


@dataclass(frozen=True, eq=False)
class Term:
    feature: str
    reading: Reading
    edges: Floats = field(default_factory=lambda: np.zeros(0))
    """Between the bins. Key 0 is for what is not a number, and the bins count from 1."""
    keys: Keys = field(default_factory=lambda: np.zeros(0, np.uint32))
    """Sorted. Any other key weighs 0."""
    weights: NDArray[np.float32] = field(default_factory=lambda: np.zeros(0, np.float32))

    def read(self, cells: pl.Series) -> tuple[Keys, Indices, Indices | None]:
        """Some keys, and for each entry its place among them and its row. Without rows, entry i is row i."""
        if self.reading == "bins":
            numbers = numbers_in(cells)
            bins = np.where(np.isnan(numbers), 0, self.edges.searchsorted(numbers, side="right") + 1)
            return np.arange(len(self.edges) + 2, dtype=np.uint32), bins, None
        if self.reading == "category":
            return *_keys_in(cells), None
        lists = cells.cast(pl.String).fill_null("").str.split(TAG_SEPARATOR)
        keys, places = _keys_in(lists.explode())
        # Sorting drops a tag that a cell repeats.
        entries = np.repeat(np.arange(len(cells)) << 32, lists.list.len().to_numpy()) | places
        entries.sort()
        entries = entries[np.diff(entries, prepend=-1) > 0]
        return keys, entries & 0xFFFFFFFF, entries >> 32

    def weigh_column(self, cells: pl.Series) -> Floats:
        """What each cell adds to the log-odds."""
        keys, places, rows = self.read(cells)
        nearest = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        weights = np.where(self.keys[nearest] == keys, self.weights[nearest], 0).astype(np.float64).take(places)
        return weights if rows is None else np.bincount(rows, weights, len(cells)).astype(np.float64, copy=False)

    def cell_weigher(self) -> Callable[[Any], float]:
        """`weigh_column` for one cell, in plain Python, which is many times quicker than a call of NumPy."""
        weights: dict[int, float] = dict(zip(self.keys.tolist(), self.weights.tolist(), strict=True))
        edges, zeros = self.edges.tolist(), repeat(0.0)

        def category(cell: Any) -> float:
            try:
                return weights.get(KEYS[cell], 0.0)
            except TypeError:  # a list can't be looked up
                return weights.get(key_of(cell), 0.0)

        def tags(cell: Any) -> float:
            return sum(map(weights.get, tag_keys_of(cell), zeros))

        def bins(cell: Any) -> float:
            number = number_of(cell)
            return weights.get(0 if math.isnan(number) else bisect_right(edges, number) + 1, 0.0)

        return {"category": category, "tags": tags, "bins": bins}[self.reading]


def total_weight(terms: Iterable[Term], frame: pl.DataFrame) -> Floats:
    total = np.zeros(len(frame))
    for term in terms:
        total += term.weigh_column(plain(frame[term.feature]))
    return total


def plain(cells: pl.Series) -> pl.Series:
    """A column as integers, Float64, text or times, which are all that a term reads."""
    dtype = cells.dtype
    if dtype.is_integer() or dtype.is_temporal() or isinstance(dtype, pl.String | pl.Categorical):
        return cells
    if dtype.is_numeric() or isinstance(dtype, pl.Enum | pl.Boolean | pl.Null):
        return cells.cast(pl.Float64 if dtype.is_numeric() else pl.String)
    if isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested():
        return cells.cast(pl.List(pl.String)).list.join(TAG_SEPARATOR)
    raise DataError(f"The feature {cells.name!r} is of type {dtype}. Store it as text, numbers or lists, or drop it.")


def numbers_in(cells: pl.Series) -> Floats:
    """NaN where a cell is not a finite number."""
    if not cells.dtype.is_numeric():
        distinct, places = _factorise(cells)
        return np.fromiter(map(number_of, distinct), np.float64).take(places)
    numbers = cells.cast(pl.Float64).to_numpy()
    return np.where(np.isinf(numbers), np.nan, numbers)


def _keys_in(cells: pl.Series) -> tuple[Keys, Indices]:
    """The sorted keys of a column, and each cell's place among them. Only distinct cells are hashed."""
    distinct, places = _factorise(cells)
    keys, merged = np.unique(np.fromiter(map(key_of, distinct), np.uint32), return_inverse=True)
    return keys, merged.astype(np.uint32).take(places)


def _factorise(cells: pl.Series) -> tuple[list[Any], Indices]:
    if cells.dtype == pl.String:
        cells = cells.cast(label_type())
    distinct = cells.unique()
    places = cells.to_physical().replace_strict(distinct.to_physical(), np.arange(len(distinct), dtype=np.uint32))
    return distinct.to_list(), places.to_numpy().astype(np.uint32, copy=False)
