"""Columns that name things, kept as a few names and one small code a row."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import compress
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.files.finding import natural_order
from bidwright.files.table import Column, label_type
from bidwright.files.times import parse_times

Name = TypeVar("Name")
NewName = TypeVar("NewName")
Codes = NDArray[np.unsignedinteger[Any]]


@dataclass(frozen=True, eq=False)
class Labels(Generic[Name]):
    """Row i is named names[codes[i]]."""

    names: Sequence[Name]
    codes: Codes
    spellings: Mapping[object, Name] = field(default_factory=dict)
    """The name of each distinct cell, where these are one column's labels."""

    def renamed(self, rename: Callable[[Name], NewName]) -> "Labels[NewName]":
        spellings = {cell: rename(name) for cell, name in self.spellings.items()}
        return Labels([rename(name) for name in self.names], self.codes, spellings)

    def counts(self) -> list[int]:
        """How many rows have each name."""
        lengths, heads = _runs(pl.Series(self.codes))
        return list(map(int, np.bincount(heads.to_numpy(), lengths, len(self.names))))

    def part(self, rows: NDArray[np.intp]) -> "Labels[Name]":
        """These rows, with only the names that they use."""
        codes = self.codes[rows]
        is_used = np.bincount(codes, minlength=len(self.names)) > 0
        new_codes = (is_used.cumsum() - is_used).astype(codes.dtype)
        return Labels(list(compress(self.names, is_used)), new_codes[codes])


def parse_labels(column: Column) -> Labels[str]:
    """Each cell as text. The number 1 and the number 1.0 are both "1", and text stays as it is but for `tidy`."""
    column.refuse_empty()
    cells = column.cells
    if column.is_text():
        cells = cells.cast(label_type()) if cells.dtype == pl.String else cells
    elif cells.dtype.is_float():
        column.refuse_any(~cells.is_finite(), "is not a name. Correct it, or delete the row.")
    elif isinstance(cells.dtype, pl.Date | pl.Datetime):
        # For its checks alone: Python can't spell every date that a file can store.
        parse_times(column)
    elif not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        column.refuse_type("text, numbers or dates")
    lengths, heads = _runs(cells)
    distinct = heads.unique()
    distinct = distinct.gather(distinct.to_physical().arg_sort())
    items = distinct.to_list()
    spellings = list(map(_spell, items))
    if "" in spellings:
        column.as_text().refuse_empty()
    names = sorted(set(spellings), key=natural_order)
    codes = _look_up(heads.to_physical(), distinct.to_physical(), _codes_of(spellings, names))
    return Labels(names, codes if lengths is None else codes.repeat(lengths), dict(zip(items, spellings, strict=True)))


def join_labels(parts: Iterable[Labels[Name]], order: Callable[[Name], Any]) -> Labels[Name]:
    """The rows of all parts, with each name once and codes that follow the names' order."""
    parts = list(parts)
    names = sorted({name for part in parts for name in part.names}, key=order)
    codes = [part.codes if part.names == names else _codes_of(part.names, names).take(part.codes) for part in parts]
    return Labels(names, codes[0] if len(codes) == 1 else np.concatenate(codes))


def _codes_of(some: Iterable[Name], names: Sequence[Name]) -> Codes:
    code_of = {name: code for code, name in enumerate(names)}
    return np.array([code_of[name] for name in some], np.min_scalar_type(len(names)))


def _runs(cells: pl.Series) -> tuple[NDArray[np.intp] | None, pl.Series]:
    """The length and the first cell of each run of equal cells. Where runs are short, None and all cells."""
    if not cells.to_physical().dtype.is_integer() or isinstance(cells.dtype, pl.Decimal | pl.Int128 | pl.UInt128):
        return None, cells
    starts, row = [], 0
    for chunk in cells.to_physical().get_chunks():
        if len(items := chunk.to_numpy()):
            if np.count_nonzero(changes := items[1:] != items[:-1]) > len(items) // 8 + 100:
                return None, cells
            starts += [np.array([row]), np.flatnonzero(changes) + (row + 1)]
            row += len(items)
    first_rows = np.concatenate(starts)
    return np.diff(first_rows, append=row), cells.gather(first_rows)


def _look_up(cells: pl.Series, keys: pl.Series, codes: Codes) -> Codes:
    """Each cell's code, given the codes of the sorted keys. It goes chunk by chunk, so that no wide array is held."""
    if keys.dtype.is_integer() and keys.dtype not in (pl.Int128, pl.UInt128) and keys[0] >= 0 and keys[-1] < 1 << 20:
        by_key = np.zeros(keys[-1] + 1, codes.dtype)
        by_key[keys.to_numpy()] = codes
        return np.concatenate([by_key.take(chunk.to_numpy().astype(np.intp)) for chunk in cells.get_chunks()])
    return np.concatenate([codes.take(keys.search_sorted(chunk).to_numpy()) for chunk in cells.get_chunks()])


def tidy(name: str) -> str:
    """Names that look the same are the same, whichever system saved their accents."""
    return unicodedata.normalize("NFC", name.strip())


def _spell(item: object) -> str:
    if isinstance(item, float) and item.is_integer():
        return str(int(item))
    if isinstance(item, datetime) and item.time() == time():
        return item.date().isoformat()
    return tidy(str(item))
