"""Proving that a text table is a plain grid, which Polars reads correctly.

When it reads only some columns, Polars passes over rows with too many or too few cells, and a stray quote makes it drop
rows. Either would be a silent misread, so the bytes are checked here, at about the speed of Polars itself.
"""

from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

_BLOCK_BYTES = 1 << 19
_NEWLINE, _QUOTE = b'\n"'


@dataclass(frozen=True)
class Grid:
    rows: int
    last_line: bytes


def measure_grid(body: BinaryIO, separator: str, width: int) -> Grid | None:
    """None unless each line from here on has `width` cells. Empty lines that end a block of bytes aren't counted."""
    rows, last_block = 0, b""
    while block := body.read(_BLOCK_BYTES) + body.readline():
        if block := block.rstrip(b"\r\n"):
            if not (lines := _count_full_lines(block + b"\n", ord(separator), width)):
                return None
            rows, last_block = rows + lines, block
    return Grid(rows, last_block.rpartition(b"\n")[2]) if rows else None


def _count_full_lines(block: bytes, separator: int, width: int) -> int:
    """The number of lines, or 0 if any is irregular."""
    text = np.frombuffer(block, np.uint8)
    ends_line = text == _NEWLINE
    ends_cell = ends_line | (text == separator)
    if _QUOTE in block:
        quotes = np.flatnonzero(text == _QUOTE)
        # An opening quote starts a cell or is the second of a doubled pair. Before byte 0 comes the final newline.
        before = text[quotes[::2] - 1]
        if not np.all((before == separator) | (before == _NEWLINE) | (before == _QUOTE)):
            return 0
        stretches = np.diff(quotes, prepend=0, append=len(text))
        ends_cell &= np.repeat(np.arange(len(stretches)) & 1 == 0, stretches)
    cell_ends = np.flatnonzero(ends_cell)
    lines = int(np.count_nonzero(ends_line))
    return lines if len(cell_ends) == lines * width and ends_line[cell_ends[width - 1 :: width]].all() else 0
