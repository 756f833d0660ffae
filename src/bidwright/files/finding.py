"""The files that a path stands for: itself, those in a folder, or those that match a pattern."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import NoReturn
from urllib.parse import unquote

from bidwright.errors import DataError

_BOOKKEEPING = re.compile(r"[._].*|~\$.*|thumbs\.db|desktop\.ini", re.IGNORECASE)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class File:
    """Opens as `path`, and prints as `name`."""

    name: str
    path: Path
    was_named: bool = True
    """False if a folder or a pattern brought it in."""
    partitions: Mapping[str, str | None] = field(default_factory=dict)
    """Columns that its folders give it, by names such as campaign=shoes."""

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self.name


def find_files(name: str) -> list[str]:
    """In natural order. A name that is no folder, and exists or matches nothing, stands for itself."""
    matches = [] if os.path.lexists(name) or "\0" in name else glob.glob(name, recursive=True)  # noqa: PTH207
    if not matches:
        return sorted(_walk(name), key=natural_order) if os.path.isdir(name) else [name]  # noqa: PTH112
    typed = PurePath(name).parts
    matches = [
        match
        for match in matches
        if not any(_BOOKKEEPING.fullmatch(part) and part not in typed for part in PurePath(match).parts)
    ]
    # A pattern with ** matches both a folder and the files in it.
    return sorted({file for match in matches for file in find_files(match)}, key=natural_order)


def name_of_files(names: Iterable[str]) -> str:
    """What messages call several files together."""
    first, *others = names
    return f"{first} (and {len(others)} more)" if others else first


def partitions_of(name: str) -> dict[str, str | None]:
    pairs = (folder.partition("=") for folder in PurePath(name).parent.parts)
    return {unquote(key): None if cell == _HIVE_NULL else unquote(cell) for key, sign, cell in pairs if key and sign}


def natural_order(name: str) -> tuple[list[tuple[str, int, str]], str]:
    """A sort key that puts "day 2" before "Day 10"."""
    pieces = re.findall(r"([^0-9]*)0*([0-9]*)", name.casefold())
    return [(words, len(digits), digits) for words, digits in pieces], name


def unreadable(name: str, error: Exception) -> DataError:
    if not isinstance(error, FileNotFoundError):
        return DataError(f"Can't read {name}: {getattr(error, 'strerror', error)}. Check the path and its permissions.")
    if "://" in name:
        return DataError(f"{name} doesn't exist. Only local files are read: download it first.")
    pattern = ", and as a pattern it matches no file" * glob.has_magic(name)
    return DataError(f"{name} doesn't exist{pattern}. Check the name and the folder.")


def _walk(top: str) -> list[str]:
    def refuse(error: OSError) -> NoReturn:
        raise unreadable(error.filename, error) from error

    found = []
    for folder, folders, files in os.walk(top, onerror=refuse, followlinks=True):
        if "_delta_log" in folders:
            raise DataError(f"{folder} is a Delta table, whose files also hold deleted rows. Export it as Parquet.")
        folders[:] = [each for each in folders if not _BOOKKEEPING.fullmatch(each)]
        found += [os.path.join(folder, each) for each in files if not _BOOKKEEPING.fullmatch(each)]  # noqa: PTH118
    return found
