"""Finding the separator and the header of a text table, and splitting its lines into cells."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

from bidwright.errors import DataError
from bidwright.files.table import NoRowsError, column_name

WHITESPACE = " "
"""As a separator, this stands for any run of spaces and tabs."""

_SEPARATORS = (",", "\t", ";", "|")
_HEAD_LINES = 100
_HEAD_CHARACTERS = 1 << 18
_NUMBER = re.compile(r"[-+]?\.?\d[\d.,]*([eE][-+]?\d+)?")

Record = tuple[int, list[str]]
"""The number of a row's first line, as an editor shows it, and its cells."""


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    lines_above_data: list[str]
    """The header's line and all before it, with their line ends."""
    is_raw: bool = False
    """Whether cells are written as they came: quotes mean nothing, and a byte may be no UTF-8."""


class QuoteError(Exception):
    """The quotes of the row at `line` don't pair up."""

    def __init__(self, line: int) -> None:
        self.line = line


def split_records(
    lines: Iterable[str], separator: str, *, first_line: int = 1, strict: bool, is_raw: bool = False
) -> Iterator[Record]:
    """Every row, blank ones too. `strict` refuses an unclosed quote, which would swallow the rows below it."""
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(
        lines, delimiter=separator, skipinitialspace=True, strict=strict, quotechar=None if is_raw else '"'
    )
    line = first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise QuoteError(line) from error


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def find_layout(name: str, text: TextIO, known: Collection[str], headerless: Sequence[str]) -> Layout:
    """Take as the header the first of the lines that have the most known names, so that titles are passed over."""
    head = text.read(_HEAD_CHARACTERS)
    if not head.strip():
        raise NoRowsError(f"{name} is empty. Export it again, with its data.")
    lines = list(islice(io.StringIO(head, newline=""), _HEAD_LINES))

    def names_known(layout: Layout) -> int:
        return len({column_name(cell) for cell in layout.header}.intersection(known))

    delimited = [layout for separator in _SEPARATORS for layout in _candidates(lines, separator)]
    spaced = list(_candidates(lines, WHITESPACE))
    # A title is words with spaces between them, so any other separator that gives a plausible header comes first.
    for layouts in (delimited, spaced):
        if plausible := [layout for layout in layouts if names_known(layout) > 1]:
            return max(plausible, key=names_known)
    if spaced and _NUMBER.fullmatch(spaced[0].header[0]) and len(spaced[0].header) == len(headerless):
        *blank_lines, first_row = spaced[0].lines_above_data
        is_tabbed = first_row.strip().count("\t") == len(headerless) - 1
        return Layout("\t" if is_tabbed else WHITESPACE, list(headerless), blank_lines)
    if not delimited:
        raise DataError(f"{name} has no header in its first {_HEAD_LINES} lines. Put the column names on line 1.")
    # The caller will miss a column, and should list the likeliest names that there are.
    layout = max(delimited, key=lambda each: (names_known(each), len(each.header)))
    if all(_NUMBER.fullmatch(word) for cell in layout.header for word in cell.split()):
        raise DataError(f"{name} starts with numbers, not with a header. Add a first line that names the columns.")
    return layout


def _candidates(lines: list[str], separator: str) -> Iterator[Layout]:
    """Each row as if it were the header, down to the first that looks like data: what is above a header is lost."""
    records: list[Record] = []
    with suppress(QuoteError):
        records.extend(split_records(lines, separator, strict=False))
    next_lines = [line for line, _ in records[1:]] + [len(lines) + 1]
    for (_, cells), next_line in zip(records, next_lines, strict=False):
        if not is_blank(cells):
            yield Layout(separator, cells, lines[: next_line - 1])
            numbers = sum(bool(_NUMBER.fullmatch(cell.strip())) for cell in cells)
            if numbers > 1 and 3 * numbers >= len(cells):
                return
