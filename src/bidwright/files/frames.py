"""Data frames of any library, as tables."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from bidwright.errors import DataError
from bidwright.files.table import Column, Kind, Table, explained

_MEND_QUERY = "Check the query that makes it."


class PolarsTable(Table):
    """A query runs only once, since its rows may come in another order each time."""

    def __init__(self, name: str, query: pl.LazyFrame) -> None:
        self._query = query
        with explained(name, _MEND_QUERY):
            super().__init__(name, query.collect_schema())

    def _read(self, kinds: Mapping[int, Kind]) -> list[Column]:
        with explained(self.name, _MEND_QUERY):
            return self._columns_of(kinds, self._query.select(pl.nth(list(kinds))).collect())


class ArraysTable(Table):
    """Named arrays of another library. Only those that are asked for are converted, so the rest may hold anything."""

    def __init__(self, name: str, arrays: list[tuple[object, Any]]) -> None:
        super().__init__(name, (column for column, _ in arrays))
        self._arrays = [array for _, array in arrays]

    def _read(self, kinds: Mapping[int, Kind]) -> list[Column]:
        columns = [self._convert(at) for at in kinds]
        if len({len(cells) for cells in columns}) > 1:
            lengths = ", ".join(f"{cells.name!r} has {len(cells)}" for cells in columns)
            raise DataError(f"The columns of {self.name} differ in length: {lengths}. Give each one item a row.")
        return self._columns_of(kinds, columns)

    def _convert(self, at: int) -> pl.Series:
        name, array = self.columns[at], self._arrays[at]
        if isinstance(array, str | bytes | Mapping | set) or not hasattr(array, "__len__"):
            raise DataError(f"{self.name}, column {name!r}: it is not a list or an array. Give it one item a row.")
        with explained(f"{self.name}, column {name!r},", "Give it a flat array of numbers, text or times."):
            return _to_series(name, array)


def open_frame(frame: Any, name: str) -> Table:
    """Recognise pandas and Arrow tables by what they offer, since neither library need be installed."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return PolarsTable(name, frame.lazy())
    if isinstance(frame, Mapping) or (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        return ArraysTable(name, list(frame.items()))
    if hasattr(frame, "column_names") and hasattr(frame, "columns"):
        return ArraysTable(name, list(zip(frame.column_names, frame.columns, strict=True)))
    raise DataError(
        f"An object of type {type(frame).__name__} is not a table. "
        "Give a path, a Polars, pandas or Arrow table, or a dict of arrays."
    )


def _to_series(name: str, array: Any) -> pl.Series:
    dtype = getattr(array, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind == "M":
        # Polars takes only some of NumPy's units of time.
        array = np.asarray(array, "datetime64[us]")
    if dtype != "object":
        # Polars needs pyarrow for pandas's own types.
        with suppress(ImportError):
            return pl.Series(name, array, strict=False)
    # Polars finds the common type of a list, but keeps an array of objects opaque.
    items = array.to_numpy(object, na_value=None) if hasattr(array, "iloc") else array
    return pl.Series(name, list(items), strict=False)
