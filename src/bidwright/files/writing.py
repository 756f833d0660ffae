"""Writing a table in the format that its file name asks for."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import polars as pl

from bidwright.errors import OutputError
from bidwright.files.atomic import StrPath, atomic_write, check_output

_WRITERS: dict[str, Callable[[pl.LazyFrame, IO[bytes]], object]] = {
    ".parquet": pl.LazyFrame.sink_parquet,
    ".csv": pl.LazyFrame.sink_csv,
    ".tsv": partial(pl.LazyFrame.sink_csv, separator="\t"),
}


def table_writer(path: StrPath) -> Callable[[pl.DataFrame | pl.LazyFrame], None]:
    """Check the name now, before the table is made, and give a function that writes it atomically."""
    check_output(path)
    if (suffix := Path(path).suffix.lower()) not in _WRITERS:
        raise OutputError(f"Can't tell which format {path} should have. End its name in {', '.join(_WRITERS)}.")

    def write(table: pl.DataFrame | pl.LazyFrame) -> None:
        with atomic_write(path, (pl.exceptions.ComputeError,)) as scratch, scratch.open("wb") as file:
            _WRITERS[suffix](table.lazy(), file)

    return write
