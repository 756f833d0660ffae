"""Proving that a text table is a plain grid, which Polars reads correctly.

When it reads only some columns, Polars passes over rows with too many or too few cells, and a stray quote makes it drop
rows. Either would be a silent misread, so the bytes are checked here. To cost less than the read itself, the
check works on words that hold one bit for each of 64 bytes.
"""

from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

_BLOCK_BYTES = 1 << 19
_NEWLINE, _QUOTE = b'\n"'

Bits = NDArray[np.uint64]


@dataclass(frozen=True)
class Grid:
    rows: int
    last_line: bytes


def measure_grid(body: BinaryIO, separator: str, width: int, is_raw: bool = False) -> Grid | None:
    """None unless each line from here on has `width` cells. Empty lines that end a block of bytes aren't counted."""
    rows, last_block = 0, b""
    while block := body.read(_BLOCK_BYTES) + body.readline():
        if block := block.rstrip(b"\r\n"):
            if not (lines := _count_full_lines(block + b"\n", ord(separator), width, is_raw)):
                return None
            rows, last_block = rows + lines, block
    return Grid(rows, last_block.rpartition(b"\n")[2]) if rows else None


def _count_full_lines(block: bytes, separator: int, width: int, is_raw: bool) -> int:
    """The number of lines, or 0 if any is irregular."""
    text = np.frombuffer(block, np.uint8)
    line_ends = _bits(text == _NEWLINE)
    cell_ends = line_ends | _bits(text == separator)
    if not is_raw and _QUOTE in block:
        quotes = _bits(text == _QUOTE)
        quoted = _between_pairs(quotes)
        # An opening quote starts a cell, or is the second of a doubled one.
        if (quotes & quoted & ~_one_later(cell_ends | quotes)).any() or (line_ends & quoted).any():
            return 0
        cell_ends &= ~quoted
    lines = _count(line_ends)
    # The cells of the unfinished line that each word starts in, if all lines before it are full.
    cells_before = _sum_before(_count(cell_ends) - width * lines)
    # Round n checks each word's nth line end: n full lines' cells must end by there.
    for nth in range(1, lines.max() + 1):
        through_first = line_ends ^ (line_ends - 1)
        if ((cells_before + np.bitwise_count(cell_ends & through_first) != nth * width) & (lines >= nth)).any():
            return 0
        line_ends &= ~through_first
    return int(lines.sum())


def _bits(marks: NDArray[np.bool_]) -> Bits:
    packed = np.packbits(marks, bitorder="little")
    return np.frombuffer(packed.tobytes() + bytes(-len(packed) % 8), "<u8").copy()


def _between_pairs(bits: Bits) -> Bits:
    """Set from each odd set bit up to, but not including, the next."""
    inside = bits.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    return np.where(_sum_before(_count(bits)) & 1, ~inside, inside)


def _one_later(bits: Bits) -> Bits:
    """Each bit moved on by one byte of text. Byte 0 starts a line, so its bit is set."""
    moved = bits << np.uint64(1)
    moved[1:] |= bits[:-1] >> np.uint64(63)
    moved[0] |= 1
    return moved


def _count(bits: Bits) -> NDArray[np.int32]:
    counts: NDArray[np.int32] = np.bitwise_count(bits).astype(np.int32)
    return counts


def _sum_before(counts: NDArray[np.int32]) -> NDArray[np.int32]:
    sums: NDArray[np.int32] = counts.cumsum(dtype=np.int32)
    return sums - counts
