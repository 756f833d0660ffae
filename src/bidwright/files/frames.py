"""Tables whose columns already have types: Parquet files, and data frames of any library."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bidwright.errors import DataError
from bidwright.files.table import POLARS_ERRORS, Column, Kind, Table, label_type, reason

_MEND_PARQUET = "It is damaged, or not a Parquet file. Copy or export it again."
_MEND_QUERY = "Check the query that makes it."


class ParquetTable(Table):
    """Each column is read only when it is used, so a caller that converts them in turn holds one at a time."""

    def __init__(self, name: str, content: Path | bytes) -> None:
        with _explained(name, _MEND_PARQUET):
            self._scan = pl.scan_parquet(content, glob=False, hive_partitioning=False)
            self._schema = self._scan.collect_schema()
            self._rows = self._scan.select(pl.len()).collect().item()
        super().__init__(name, self._schema)

    def _read(self, kinds: Mapping[int, Kind]) -> list[Column]:
        return [self._column(at, kind) for at, kind in kinds.items()]

    def _column(self, at: int, kind: Kind) -> Column:
        dtype = self._schema.dtypes()[at]
        if kind is Kind.LABEL and dtype == pl.String:
            dtype = label_type()

        def fetch() -> pl.Series:
            with _explained(self.name, _MEND_PARQUET):
                cells = self._scan.select(pl.nth(at).cast(dtype)).collect().to_series()
                if len(cells) != self._rows:
                    raise ValueError(f"column {cells.name!r} has {len(cells)} of its {self._rows} rows")
                return cells

        return Column(self, self.columns[at], dtype, fetch)


class PolarsTable(Table):
    """A query runs only once, since its rows may come in another order each time."""

    def __init__(self, name: str, query: pl.LazyFrame) -> None:
        self._query = query
        with _explained(name, _MEND_QUERY):
            super().__init__(name, query.collect_schema())

    def _read(self, kinds: Mapping[int, Kind]) -> list[Column]:
        with _explained(self.name, _MEND_QUERY):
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
        with _explained(f"{self.name}, column {name!r},", "Give it a flat array of numbers, text or times."):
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


@contextmanager
def _explained(name: str, mend: str) -> Iterator[None]:
    try:
        yield
    except (*POLARS_ERRORS, OSError, OverflowError, TypeError, ValueError) as error:
        raise DataError(f"{name} can't be read ({reason(error)}). {mend}") from error
