"""The files that a path stands for: itself, those in a folder, or those that match a pattern."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch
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
    if not (matches := glob.glob(name, recursive=True) if _may_be_pattern(name) else []):  # noqa: PTH207
        return sorted(_walk(name), key=natural_order) if os.path.isdir(name) else [name]  # noqa: PTH112
    # A pattern with ** matches both a folder and the files in it.
    return sorted({file for match in _wanted(matches, name) for file in find_files(match)}, key=natural_order)


def would_find(name: str, file: Path) -> bool:
    """Whether `find_files` would list this file if it were made, in a folder that exists."""
    parent, leaf = os.path.split(name)
    is_pattern, home = _may_be_pattern(name), file.parent.resolve()

    def folders(pattern: str) -> list[Path]:
        matches = glob.glob(f"{pattern or '.'}/", recursive=True) if is_pattern else [pattern]  # noqa: PTH207
        return [Path(match).resolve() for match in _wanted(matches, name)]

    if is_pattern and home in folders(parent) and fnmatch(file.name, leaf) and _wanted([file.name], name):
        return True
    return any(
        home.is_relative_to(top) and _wanted([str(home.relative_to(top) / file.name)], "") for top in folders(name)
    )


def _may_be_pattern(name: str) -> bool:
    return not os.path.lexists(name) and "\0" not in name


def _wanted(paths: Iterable[str], pattern: str) -> list[str]:
    """Those with no bookkeeping in them, other than what the pattern spells out."""
    typed = PurePath(pattern).parts
    return [
        path
        for path in paths
        if not any(_BOOKKEEPING.fullmatch(part) and part not in typed for part in PurePath(path).parts)
    ]


def as_text(name: str | Path) -> str:
    """A file's name may be any bytes, while Polars and JSON take only Unicode. Other bytes are shown escaped."""
    return os.fsencode(name).decode(errors="backslashreplace")


def name_of_files(names: Iterable[str]) -> str:
    """What messages call several files together."""
    first, *others = names
    return f"{first} (and {len(others)} more)" if others else first


def partitions_of(name: str) -> dict[str, str | None]:
    pairs = (folder.partition("=") for folder in PurePath(as_text(name)).parent.parts)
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
