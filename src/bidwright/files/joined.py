"""Several tables with the same columns, read as one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import polars as pl

from bidwright.errors import DataError
from bidwright.files.finding import name_of_files
from bidwright.files.table import Column, Kind, NoRowsError, Table


class JoinedTable(Table):
    def __init__(self, tables: Sequence[Table]) -> None:
        first, *others = self._tables = tables
        super().__init__(name_of_files(table.name for table in tables), first.names_as_written)
        for table in others:
            if odd := sorted({*table.columns} ^ {*first.columns}):
                raise DataError(
                    f"Only one of {first.name} and {table.name} has the column {odd[0]!r}. "
                    "Give all files of a log the same ones."
                )
        self.has_types = all(table.has_types for table in tables)
        self.decimal_comma_is_likely = any(table.decimal_comma_is_likely for table in tables)

    def place(self, row: int) -> str:
        for table in self._tables:
            if row < table.rows:
                break
            row -= table.rows
        return table.place(row)

    def _read(self, kinds: Mapping[int, Kind]) -> list[Column]:
        named = {self.columns[at]: kind for at, kind in kinds.items()}
        parts = []
        for table in self._tables:
            with suppress(NoRowsError):
                parts.append(table.load(named))
        return self._columns_of(kinds, [_concatenate([part[name].cells for part in parts]) for name in named])


def _concatenate(parts: list[pl.Series]) -> pl.Series:
    types = {cells.dtype for cells in parts}
    if len(types) != 1 and not (types and all(dtype.is_numeric() or dtype == pl.Null for dtype in types)):
        parts = [pl.Series(dtype=pl.String), *(cells.cast(pl.String) for cells in parts)]
    return pl.concat([cells.to_frame("cells") for cells in parts], how="vertical_relaxed").to_series()
