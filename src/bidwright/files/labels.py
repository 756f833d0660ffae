"""Columns that name things, kept as a few names and one small code a row."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.files.table import Column, label_type, to_array
from bidwright.files.times import parse_times

Name = TypeVar("Name")
NewName = TypeVar("NewName")


@dataclass(frozen=True, eq=False)
class Labels(Generic[Name]):
    """Row i is named names[codes[i]]."""

    names: Sequence[Name]
    codes: NDArray[np.unsignedinteger[Any]]

    def renamed(self, rename: Callable[[Name], NewName]) -> "Labels[NewName]":
        return Labels([rename(name) for name in self.names], self.codes)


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
    distinct = cells.unique()
    distinct = distinct.gather(distinct.to_physical().arg_sort())
    keys, code_type = distinct.to_physical(), np.min_scalar_type(len(distinct))
    # Chunk by chunk, so that no wide array of codes is ever held.
    codes = [to_array(keys.search_sorted(chunk), code_type) for chunk in cells.to_physical().get_chunks()]
    names = [_spell(item) for item in distinct]
    if "" in names:
        column.as_text().refuse_empty()
    return Labels(names, np.concatenate(codes))


def join_labels(parts: Iterable[Labels[Name]], order: Callable[[Name], Any]) -> Labels[Name]:
    """The rows of all parts, with each name once and codes that follow the names' order."""
    parts = list(parts)
    names = sorted({name for part in parts for name in part.names}, key=order)
    code_of = {name: code for code, name in enumerate(names)}
    code_type = np.min_scalar_type(len(names))
    codes = [np.array([code_of[name] for name in part.names], code_type)[part.codes] for part in parts]
    return Labels(names, np.concatenate(codes))


def natural_order(name: str) -> tuple[list[tuple[str, int, str]], str]:
    """A sort key that puts "day 2" before "Day 10"."""
    pieces = re.findall(r"([^0-9]*)0*([0-9]*)", name.casefold())
    return [(words, len(digits), digits) for words, digits in pieces], name


def tidy(name: str) -> str:
    """Names that look the same are the same, whichever system saved their accents."""
    return unicodedata.normalize("NFC", name.strip())


def _spell(item: object) -> str:
    if isinstance(item, float) and item.is_integer():
        return str(int(item))
    if isinstance(item, datetime) and item.time() == time():
        return item.date().isoformat()
    return tidy(str(item))
