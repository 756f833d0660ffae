"""Opening whatever a user gives as a table. A file's format is told from its content, not its name."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from bidwright.errors import DataError
from bidwright.files.finding import File, as_text, find_files, partitions_of, unreadable
from bidwright.files.frames import open_frame
from bidwright.files.json_lines import JsonLinesTable
from bidwright.files.parquet import ParquetTable
from bidwright.files.table import Table
from bidwright.files.text_table import Published, TextTable
from bidwright.files.unpacking import unpack


class ArrowStream(Protocol):
    """A pandas or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


TableSource = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Mapping[str, Any] | ArrowStream

_PARQUET_MAGIC = b"PAR1"
_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?P<array>\[\s*)?\{\s*(["}]|$)')


def name_sources(sources: TableSource | Sequence[TableSource]) -> dict[str, TableSource]:
    """Each file and frame under the name that messages give it: a file as it was typed, a frame by its position."""
    listed: list[Any] = list(sources) if isinstance(sources, list | tuple) else [sources]
    if not listed:
        raise DataError("The list of tables is empty. Give at least one file or data frame.")
    named: dict[str, TableSource] = {}
    files_seen: dict[tuple[int, int], str] = {}
    for position, source in enumerate(listed, start=1):
        if not isinstance(source, str | os.PathLike):
            named[f"<table {position}>" if len(listed) > 1 else "<table>"] = source
            continue
        typed = os.fspath(source)
        if not (names := find_files(typed)):
            raise DataError(f"{typed} has no files, other than hidden ones. Check the name.")
        for name in names:
            if (identity := _identify(name)) in files_seen:
                raise DataError(f"{name} is the same file as {files_seen[identity]}. Give each file once.")
            files_seen[identity] = name
            # Polars would take a relative path for a URL or a home folder, if it looked like one.
            named[as_text(name)] = File(as_text(name), Path(name).absolute(), name == typed, partitions_of(name))
    return named | _without_shared_partitions([each for each in named.values() if isinstance(each, File)])


def may_be_empty(source: TableSource) -> bool:
    """Writers of folders leave files with no rows, which are passed over."""
    return isinstance(source, File) and not source.was_named


def open_table(
    source: TableSource, name: str, known: Collection[str], headerless: Sequence[str] = (), published: Published = None
) -> Table:
    """Read a table's header.

    In a text file, the header is the line with the most `known` column names. A file of whitespace-separated numbers
    that has none is given the names in `headerless`. `published` knows public formats by their first line.
    """
    if not isinstance(source, str | os.PathLike):
        return open_frame(source, name)
    file = source if isinstance(source, File) else File(name, Path(source).absolute())
    return open_content(file, *unpack(file.path, name), known, headerless, published)


def open_content(
    file: File,
    content: Path | bytes,
    head: bytes,
    known: Collection[str],
    headerless: Sequence[str] = (),
    published: Published = None,
) -> Table:
    """As `open_table`, for a file that has been unpacked."""
    table: Table
    if head.startswith(_PARQUET_MAGIC) or (head and file.path.suffix.lower() == ".parquet"):
        table = ParquetTable(file.name, content)
    elif json := _JSON.match(head):
        if json["array"]:
            raise DataError(f"{file} is one JSON array. Save it as JSON Lines, with one object on each line.")
        table = JsonLinesTable(file.name, content)
    else:
        table = TextTable(file.name, content, known, headerless, published)
    table.add_constants(file.partitions)
    return table


def _without_shared_partitions(files: list[File]) -> dict[str, TableSource]:
    """Files that are named one by one take a column from their folders only where that tells them apart."""
    keys = {key for file in files for key in file.partitions}
    telling = {key for key in keys if len({file.partitions.get(key) for file in files}) > 1}
    return {
        file.name: replace(file, partitions={key: cell for key, cell in file.partitions.items() if key in telling})
        for file in files
        if file.was_named
    }


def _identify(name: str) -> tuple[int, int]:
    """What all names of one file have in common."""
    try:
        status = os.stat(name)  # noqa: PTH116
    except (OSError, ValueError) as error:
        raise unreadable(name or repr(name), error) from error
    return status.st_dev, status.st_ino
