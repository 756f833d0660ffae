"""What every kind of table offers: its column names, chosen columns, and the place of a cell for a message."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from bidwright.errors import DataError

# A panic is a BaseException, and Polars has them for some damaged files.
POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)

_LONGEST_QUOTE = 60
_MOST_COLUMNS_LISTED = 40


class NoRowsError(DataError):
    """A table has no data."""


class Kind(Enum):
    """What a column should hold. It only chooses the cheapest way to load it: the cells still need parsing."""

    NUMBER = auto()
    LABEL = auto()
    TIME = auto()
    TEXT = auto()
    """Text that seldom repeats."""


class Table(ABC):
    """A file or data frame of which no more than the header has been read."""

    format = "data frame"
    has_types = True
    """False where numbers and text can be told apart only by their looks."""
    decimal_comma_is_likely = False
    is_whole = True
    """False for some of a file's rows."""
    rows = 0
    """Known once columns are loaded."""

    def __init__(self, name: str, header: Iterable[object]) -> None:
        self.name = name
        self.names_as_written = [str(cell).lstrip("\ufeff").strip() for cell in header]
        self.columns = [column_name(cell) for cell in self.names_as_written]
        self.constants: dict[str, str | None] = {}
        self.hints: dict[str, str] = {}
        """What to add to a complaint about a column's cells."""

    def add_constants(self, cells: Mapping[str, str | None]) -> None:
        """Add columns that hold one text throughout, unless the table has its own."""
        for name, cell in cells.items():
            if column_name(name) not in self.columns:
                self.constants[column_name(name)] = cell
                self.names_as_written.append(name)
                self.columns.append(column_name(name))

    def load(self, kinds: Mapping[str, Kind]) -> dict[str, "Column"]:
        """Read these columns and no others. There is at least one row."""
        for name in kinds:
            if name not in self.columns:
                raise self.missing(f"column {name!r}", "Add it, or rename the column that holds it.")
            self.refuse_repeated(name)
        stored = {self.columns.index(name): kind for name, kind in kinds.items() if name not in self.constants}
        columns = {column.name: column for column in self._read(stored or {0: Kind.LABEL})}
        if not self.rows:
            raise NoRowsError(f"{self.name} has column names but no rows. Export it again, with its data.")
        for name in kinds.keys() & self.constants.keys():
            cell = pl.Series([self.constants[name]], dtype=label_type())
            columns[name] = Column.of(self, name, cell.new_from_index(0, self.rows))
        return {name: columns[name] for name in kinds}

    def refuse_repeated(self, name: str) -> None:
        if self.columns.count(name) > 1:
            raise DataError(f"{self.name} has more than one column named {name!r}. Rename or delete all but one.")

    def missing(self, what: str, mend: str) -> DataError:
        """The error for a column that isn't there, which lists those that are."""
        found = [quote(name) for name in self.columns[:_MOST_COLUMNS_LISTED]]
        if (unlisted := len(self.columns) - len(found)) > 0:
            found.append(f"and {unlisted} more")
        return DataError(f"{self.name} has no {what}. Its columns are: {', '.join(found) or 'none'}. {mend}")

    def place(self, row: int) -> str:
        """Where a user finds this data row."""
        return f"{self.name}, row {row} (counted from 0)"

    @abstractmethod
    def _read(self, kinds: Mapping[int, Kind]) -> list["Column"]:
        """The columns at these positions. This sets `rows`."""

    def _columns_of(self, positions: Iterable[int], frame: Iterable[pl.Series]) -> list["Column"]:
        columns = [Column.of(self, self.columns[at], cells) for at, cells in zip(positions, frame, strict=True)]
        self.rows = len(columns[0].cells)
        return columns


class Column:
    """A column's cells, which know where they came from. They are fetched on first use."""

    def __init__(self, table: Table, name: str, dtype: pl.DataType, fetch: Callable[[], pl.Series]) -> None:
        self.table, self.name, self.dtype, self._fetch = table, name, dtype, fetch

    @staticmethod
    def of(table: Table, name: str, cells: pl.Series) -> "Column":
        return Column(table, name, cells.dtype, lambda: cells)

    @cached_property
    def cells(self) -> pl.Series:
        return self._fetch()

    def holding(self, cells: pl.Series) -> "Column":
        return Column.of(self.table, self.name, cells)

    def as_text(self) -> "Column":
        """The cells as trimmed text, with null for an empty one."""
        return self.holding(self.cells.cast(pl.String).str.strip_chars().replace("", None))

    def is_text(self) -> bool:
        return isinstance(self.dtype, pl.String | pl.Categorical | pl.Enum | pl.Null)

    def refuse_any(self, is_bad: pl.Series, problem: str) -> None:
        """Raise for the first bad cell, if there is one. `problem` continues a sentence that starts with its value."""
        if is_bad.any():
            row = is_bad.arg_true()[0]
            problem += self.table.hints.get(self.name, "")
            raise DataError(f"{self.table.place(row)}, column {self.name!r}: {quote(self.cells[row])} {problem}")

    def refuse_empty(self) -> None:
        if self.cells.has_nulls():
            self.refuse_any(self.cells.is_null(), "is empty. Fill it in, or delete the row.")

    def refuse_type(self, expected: str) -> NoReturn:
        raise DataError(
            f"{self.table.name}, column {self.name!r}: it holds {self.dtype}, not {expected}. Convert it first."
            + self.table.hints.get(self.name, "")
        )


def to_array(cells: pl.Series, dtype: DTypeLike) -> NDArray[Any]:
    """Join and convert a column's chunks in one copy, into memory that goes back to the system once it is freed."""
    return np.concatenate([chunk.to_numpy() for chunk in cells.get_chunks()], dtype=dtype, casting="unsafe")


def column_name(cell: object) -> str:
    """Names match whatever their letter case and the spaces around them."""
    return str(cell).lstrip("\ufeff").strip().casefold()


def quote(value: object) -> str:
    """A cell as a message shows it: short, and with control characters escaped."""
    if value is None:
        return "the cell"
    if not isinstance(value, str):
        return str(value).removesuffix(".0")
    return repr(value if len(value) <= _LONGEST_QUOTE else value[:_LONGEST_QUOTE] + "...")


def reason(error: BaseException) -> str:
    """A library's complaint, without the advice for programmers that follows its first line."""
    if isinstance(error, pl.exceptions.PanicException):
        return "Polars broke down on it, and may have printed a panic"
    return str(error).strip().partition("\n")[0].rstrip(".")


@contextmanager
def explained(name: str, mend: str) -> Iterator[None]:
    try:
        yield
    except (*POLARS_ERRORS, OSError, OverflowError, TypeError, ValueError) as error:
        raise DataError(f"{name} can't be read ({reason(error)}). {mend}") from error


def label_type() -> pl.Categorical:
    """Text kept as small codes, in a dictionary of its own that is freed with the column."""
    return pl.Categorical(pl.Categories.random())
