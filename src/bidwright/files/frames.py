"""Tables whose columns already have types: Parquet files, and data frames of any library."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.errors import DataError
from bidwright.files.table import POLARS_ERRORS, Column, Kind, Table, label_type, reason, to_array

_MEND_PARQUET = "It is damaged, or not a Parquet file. Copy or export it again."
_MEND_QUERY = "Check the query that makes it."
_ROWS_READ_TOGETHER = 2_000_000


class ParquetTable(Table):
    """A long column is read only when it is used, so a caller that converts them in turn holds few at a time."""

    format = "Parquet"

    def __init__(self, name: str, content: Path | bytes) -> None:
        with _explained(name, _MEND_PARQUET):
            self._scan = pl.scan_parquet(content, glob=False, hive_partitioning=False)
            self._schema = self._scan.collect_schema()
            self.rows = self._scan.select(pl.len()).collect().item()
        self.file_rows: range | NDArray[np.int64] = range(self.rows)
        """Which of the file's rows these are."""
        super().__init__(name, self._schema)

    def place(self, row: int) -> str:
        return super().place(int(self.file_rows[row]))

    def part(self, rows: range) -> "ParquetTable":
        """A run of a whole file's rows."""
        return self._narrowed(self._scan.slice(rows.start, len(rows)), rows)

    def where(self, column: str, cells: Sequence[object]) -> "ParquetTable":
        """A whole file's rows that hold one of these cells. Row groups that have none are not read."""
        name = self._schema.names()[self.columns.index(column)]
        is_wanted = pl.col(name).is_in(cells)
        with _explained(self.name, _MEND_PARQUET):
            found = self._scan.select(name).with_row_index(f"{name} row").filter(is_wanted).select(pl.first())
            rows = found.collect(engine="streaming").to_series()
        if len(rows) and rows[-1] - rows[0] + 1 == len(rows):
            return self.part(range(rows[0], rows[-1] + 1))
        return self._narrowed(self._scan.filter(is_wanted), to_array(rows, np.int64))

    def _narrowed(self, scan: pl.LazyFrame, rows: range | NDArray[np.int64]) -> "ParquetTable":
        table = copy(self)
        table._scan, table.file_rows, table.rows, table.is_whole = scan, rows, len(rows), False
        return table

    def _read(self, kinds: Mapping[int, Kind]) -> list[Column]:
        stored = self._schema.dtypes()
        types = {
            at: label_type() if kind is Kind.LABEL and stored[at] == pl.String else stored[at]
            for at, kind in kinds.items()
        }
        if self.rows <= _ROWS_READ_TOGETHER:
            return self._columns_of(kinds, self._fetch(types))

        def column(at: int) -> Column:
            return Column(self, self.columns[at], types[at], lambda: self._fetch({at: types[at]}).to_series())

        return list(map(column, kinds))

    def _fetch(self, types: Mapping[int, pl.DataType]) -> pl.DataFrame:
        with _explained(self.name, _MEND_PARQUET):
            frame = self._scan.select(pl.nth(at).cast(dtype) for at, dtype in types.items()).collect(engine="streaming")
            if len(frame) != self.rows:
                raise ValueError(f"column {frame.columns[0]!r} has {len(frame)} of its {self.rows} rows")
            return frame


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
