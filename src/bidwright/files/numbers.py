"""Numbers as people write them: with a decimal point or a decimal comma, and with or without marks for thousands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.files.table import Column, to_array

FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
PLACEHOLDERS = dict.fromkeys(["na", "n/a", "#n/a", "null", "none", "\\n"], "")
_SPACES = " \u00a0\u202f'\u2019"
_THOUSANDS_MARKS = {".": "," + _SPACES, ",": "." + _SPACES}
"""For each decimal mark, what may then stand between thousands."""


def parse_numbers(columns: Sequence[Column], marks: set[str] | None = None) -> list[Column]:
    """Columns of one table as numbers, with null for an empty cell.

    1,234 and 1.234 can each be read in two ways. They follow the other numbers of their column, or else those of the
    other columns, and are refused where those don't settle it. `marks` carries the table's decimal marks from one call
    to the next.
    """
    for column in columns:
        if not (column.is_text() or column.dtype.is_numeric()):
            column.refuse_type("numbers")
    spelled = {column.name: _Spelled(column) for column in columns if column.is_text()}
    table_marks = set() if marks is None else marks
    table_marks.update(mark for each in spelled.values() for mark in each.proven_marks)
    return [spelled[column.name].resolve(table_marks) if column.is_text() else _native(column) for column in columns]


def flags_as_numbers(column: Column) -> Column:
    """True and false as 1 and 0, ready for `parse_numbers`."""
    if column.dtype == pl.Boolean:
        return column.holding(column.cells.cast(pl.UInt8))
    if column.dtype == pl.String:
        is_true = column.cells == "true"
        if (is_true | (column.cells == "false")).all():
            return column.holding(is_true.cast(pl.UInt8))
    return _respelled(column, FLAGS)


def placeholders_as_empty(column: Column) -> Column:
    """NA, null and their like as empty cells, ready for `parse_numbers`."""
    return _respelled(column, PLACEHOLDERS)


def whole_numbers(column: Column, largest: int, problem: str) -> NDArray[Any]:
    """A column of numbers that must all be whole and from 0 to `largest`, in the smallest type that holds that."""
    column.refuse_empty()
    cells = column.cells
    if not all_within(cells, 0, largest) or not (column.dtype.is_integer() or (cells == cells.floor()).all()):
        numbers = cells.cast(pl.Float64)
        column.refuse_any(~numbers.is_between(0, largest) | (numbers != numbers.floor()), problem)
    return to_array(cells, np.min_scalar_type(largest))


def all_within(numbers: pl.Series, low: float, high: float) -> bool:
    """False also if there is a null or a NaN."""
    least: Any = numbers.min()
    most: Any = numbers.nan_max()
    return not numbers.has_nulls() and bool(low <= least and most <= high)


def _respelled(column: Column, spellings: dict[str, str]) -> Column:
    if not column.is_text():
        return column
    text = column.as_text().cells
    return column.holding(text.str.to_lowercase().replace_strict(spellings, default=None).fill_null(text))


def _native(column: Column) -> Column:
    """In a type that NumPy has too."""
    is_foreign = isinstance(column.dtype, pl.Decimal | pl.Int128 | pl.UInt128)
    return column.holding(column.cells.cast(pl.Float64)) if is_foreign else column


class _Spelled:
    """A column of text, read with each decimal mark."""

    def __init__(self, column: Column) -> None:
        self._column = column.as_text()
        text = self._column.cells
        self._readings = {mark: _read_with(mark, text) for mark in _THOUSANDS_MARKS}
        point, comma = (reading.is_not_null() for reading in self._readings.values())
        self._column.refuse_any(
            text.is_not_null() & ~point & ~comma,
            "is not a number. Write digits alone, with no unit, or delete the row.",
        )
        self._needs = {".": point & ~comma, ",": comma & ~point}
        self.proven_marks = {mark for mark, needed in self._needs.items() if needed.any()}

    def resolve(self, table_marks: set[str]) -> Column:
        if len(self.proven_marks) > 1:
            self._column.refuse_any(
                min(self._needs.values(), key=lambda needed: needed.sum()),
                "has another decimal mark than the rest of its column. Use points throughout, or commas throughout.",
            )
        marks = self.proven_marks or table_marks
        if len(marks) == 1:
            return self._column.holding(self._readings[min(marks)])
        point, comma = self._readings.values()
        is_ambiguous = (point != comma) & point.is_not_nan()
        if not (marks or self._column.table.decimal_comma_is_likely):
            is_ambiguous &= self._column.cells.str.contains(",", literal=True)
        self._column.refuse_any(
            is_ambiguous,
            "is ambiguous: its mark may set off decimals or thousands. "
            "Save the numbers with no thousands marks, and with other than three decimals.",
        )
        return self._column.holding(point)


def _read_with(decimal_mark: str, text: pl.Series) -> pl.Series:
    """Null for each cell that is no number if this is the decimal mark."""
    thousands = f"[{_THOUSANDS_MARKS[decimal_mark]}]"
    is_grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({thousands}\d{{3}})+([{decimal_mark}]\d*)?$")
    if is_grouped.any():
        text = text.str.replace_all(thousands, "").zip_with(is_grouped.fill_null(False), text)
    if decimal_mark == ",":
        text = text.str.replace_many([",", "."], [".", ","])
    return text.cast(pl.Float64, strict=False)
