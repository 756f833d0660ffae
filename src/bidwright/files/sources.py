"""Opening whatever a user gives as a table. A file's format is told from its content, not its name."""

import gzip
import os
import zlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from bidwright.errors import DataError
from bidwright.files.frames import ParquetTable, open_frame
from bidwright.files.table import Table, reason
from bidwright.files.text_table import TextTable


class ArrowStream(Protocol):
    """A pandas or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


TableSource = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Mapping[str, Any] | ArrowStream

_PARQUET_MAGIC = b"PAR1"
_GZIP_MAGIC = b"\x1f\x8b"


def name_sources(sources: TableSource | Sequence[TableSource]) -> dict[str, TableSource]:
    """Each source under the name that messages give it: a file as it was typed, and a frame by its position."""
    listed: list[Any] = list(sources) if isinstance(sources, list | tuple) else [sources]
    if not listed:
        raise DataError("The list of tables is empty. Give at least one file or data frame.")
    named: dict[str, TableSource] = {}
    files_seen: dict[tuple[int, int], str] = {}
    for position, source in enumerate(listed, start=1):
        if isinstance(source, str | os.PathLike):
            name = os.fspath(source)
            if (identity := _identify(name)) in files_seen:
                raise DataError(f"{name} is the same file as {files_seen[identity]}. Give each file once.")
            files_seen[identity] = name
        else:
            name = f"<table {position}>" if len(listed) > 1 else "<table>"
        named[name] = source
    return named


def open_table(source: TableSource, name: str, known: Collection[str], headerless: Sequence[str] = ()) -> Table:
    """Read a table's header.

    In a text file, the header is the line with the most `known` column names. A file of whitespace-separated numbers
    that has none is given the names in `headerless`.
    """
    if not isinstance(source, str | os.PathLike):
        return open_frame(source, name)
    # Polars would take a relative path for a URL or a home folder, if it looked like one.
    path = Path(source).absolute()
    try:
        with path.open("rb") as file:
            magic = file.read(len(_PARQUET_MAGIC))
            # A pipe can be read only once, and a compressed file should be unpacked only once.
            content = path if path.is_file() and not magic.startswith(_GZIP_MAGIC) else magic + file.read()
        if isinstance(content, bytes) and magic.startswith(_GZIP_MAGIC):
            content = gzip.decompress(content)
            magic = content[: len(_PARQUET_MAGIC)]
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{name} is a damaged gzip file ({reason(error)}). Copy or export it again.") from error
    except OSError as error:
        raise _unreadable(name, error) from error
    if magic == _PARQUET_MAGIC or (magic and path.suffix.lower() == ".parquet"):
        return ParquetTable(name, content)
    return TextTable(name, content, known, headerless)


def _identify(name: str) -> tuple[int, int]:
    """What all names of one file have in common."""
    try:
        status = Path(name).stat()
    except (OSError, ValueError) as error:
        raise _unreadable(name, error) from error
    if Path(name).is_dir():
        raise DataError(f"{name or repr(name)} is a folder. Give the files in it.")
    return status.st_dev, status.st_ino


def _unreadable(name: str, error: Exception) -> DataError:
    if isinstance(error, FileNotFoundError):
        mend = "Only local files are read: download it first." if "://" in name else "Check the name and the folder."
        return DataError(f"{name} doesn't exist. {mend}")
    return DataError(f"Can't read {name}: {getattr(error, 'strerror', error)}. Check the path and its permissions.")
