"""Writing a table in the format that its file name asks for."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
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


@contextmanager
def table_output(path: StrPath) -> Iterator[IO[bytes]]:
    """A file for Polars to write, which appears whole or not at all."""
    with atomic_write(path, (pl.exceptions.ComputeError,)) as scratch, scratch.open("wb") as file:
        yield file


def table_writer(path: StrPath, inputs: Iterable[StrPath] = ()) -> Callable[[pl.DataFrame | pl.LazyFrame], None]:
    """Check the name now, before the table is made, and give a function that writes it atomically."""
    check_output(path, inputs)
    if (suffix := Path(path).suffix.lower()) not in _WRITERS:
        raise OutputError(f"Can't tell which format {path} should have. End its name in {', '.join(_WRITERS)}.")

    def write(table: pl.DataFrame | pl.LazyFrame) -> None:
        with table_output(path) as file:
            _WRITERS[suffix](table.lazy(), file)

    return write
