"""Parquet files, which can be read a few columns or a few rows at a time."""

import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars.io.partition import FileProviderArgs

from bidwright.files.table import Column, Kind, Table, explained, label_type, to_array

_MEND = "It is damaged, or not a Parquet file. Copy or export it again."
_ROWS_READ_TOGETHER = 2_000_000
_ROWS_IN_A_WINDOW = 4_000_000
_ROWS_SAMPLED = 10_000
_DISK_LEFT_FREE = 2**30


class ParquetTable(Table):
    """A long column is read only when it is used, so a caller that converts them in turn holds few at a time."""

    format = "Parquet"
    _is_filtered = False
    """Then each read is a pass over the whole file, so one read gets all columns."""

    def __init__(self, name: str, content: Path | bytes) -> None:
        with explained(name, _MEND):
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

    def windows(self) -> Iterator["ParquetTable"]:
        """A whole file's rows, in runs that take little memory."""
        rows = range(self.rows)
        return (self.part(rows[start : start + _ROWS_IN_A_WINDOW]) for start in rows[::_ROWS_IN_A_WINDOW])

    def where(self, column: str, cells: Sequence[object]) -> "ParquetTable":
        """A whole file's rows that hold one of these cells. Row groups that have none are not read."""
        name = self._schema.names()[self.columns.index(column)]
        is_wanted = pl.col(name).is_in(cells)
        with explained(self.name, _MEND):
            found = self._scan.select(name).with_row_index(f"{name} row").filter(is_wanted).select(pl.first())
            rows = found.collect(engine="streaming").to_series()
        if len(rows) and rows[-1] - rows[0] + 1 == len(rows):
            return self.part(range(rows[0], rows[-1] + 1))
        table = self._narrowed(self._scan.filter(is_wanted), to_array(rows, np.int64))
        table._is_filtered = True
        return table

    def deal(self, columns: Collection[str], by: str, piles: Sequence[Sequence[object]], folder: Path) -> list[Path]:
        """In one pass, copy these columns of each row to the pile that lists its cell in `by`. Gives their folders.

        Raises:
            OSError: The disk has too little room, before anything is written.
        """
        stored = self.columns[: len(self._schema)]
        kept = [pl.nth(at).alias(str(at)) for at, name in enumerate(stored) if name in columns]
        sample = self._scan.select(kept).head(_ROWS_SAMPLED).collect()
        if shutil.disk_usage(folder).free < sample.estimated_size() / len(sample) * self.rows + _DISK_LEFT_FREE:
            raise OSError("the disk is too full")

        at, number_of = stored.index(by), {cell: number for number, cells in enumerate(piles) for cell in cells}
        cells = pl.Series(list(number_of), dtype=self._schema.dtypes()[at])
        pile = pl.nth(at).replace_strict(cells, list(number_of.values()), default=None, return_dtype=pl.UInt32)
        rows = self._scan.select(*kept, pile=pile).with_row_index("row").drop_nulls("pile")

        def path(file: FileProviderArgs) -> str:
            return f"{file.partition_keys.item()}/{file.index_in_partition:08}"

        files = pl.PartitionBy(folder, key="pile", include_key=False, file_path_provider=path)
        rows.sink_ipc(files, compression="lz4", mkdir=True)
        return [folder / str(number) for number in range(len(piles))]

    def dealt_to(self, folder: Path) -> "ParquetTable":
        """The rows that `deal` put in a folder. Columns that it left out are empty."""
        with explained(f"The copy of {self.name} in {folder}", "Run this again, and leave that folder alone."):
            scan = pl.scan_ipc(sorted(folder.iterdir()), glob=False, hive_partitioning=False)
            kept, rows = scan.collect_schema(), scan.select("row").collect().to_series()
        columns = (name if name in kept else pl.lit(None).alias(name) for name in map(str, range(len(self._schema))))
        return self._narrowed(scan.select(columns), to_array(rows, np.int64))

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
        if self.rows <= _ROWS_READ_TOGETHER or self._is_filtered:
            return self._columns_of(kinds, self._fetch(types))

        def column(at: int) -> Column:
            return Column(self, self.columns[at], types[at], lambda: self._fetch({at: types[at]}).to_series())

        return list(map(column, kinds))

    def _fetch(self, types: Mapping[int, pl.DataType]) -> pl.DataFrame:
        with explained(self.name, _MEND):
            frame = self._scan.select(pl.nth(at).cast(dtype) for at, dtype in types.items()).collect(engine="streaming")
            if len(frame) != self.rows:
                raise ValueError(f"column {frame.columns[0]!r} has {len(frame)} of its {self.rows} rows")
            return frame
