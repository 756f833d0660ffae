"""What one cell of a feature means, whether a file or a live request spelled it.

Saved models hold the keys made here, so a change to any spelling needs a new model format.
"""

import math
import re
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

from bidwright.files.labels import tidy
from bidwright.files.numbers import PLACEHOLDERS

TAG_SEPARATOR = ","

_DECIMAL = re.compile(r"[-+]?(?=\.?[0-9])[0-9]{0,40}(\.[0-9]{0,40})?([eE][-+]?[0-9]{1,2})?")
_WORDS = {"true": "1", "false": "0"} | dict.fromkeys((*PLACEHOLDERS, "nan"), "")
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 50_000, 256

Meaning = TypeVar("Meaning")


def spell(cell: object) -> str:
    """One text for all ways to write a cell: 300, 300.0 and " 0300" are "300", and whatever is missing is ""."""
    text = tidy(_text(cell))
    if (decimal := _DECIMAL.fullmatch(text)) is None:
        return _WORDS.get(text.lower(), text)
    if decimal.lastindex is None:  # digits alone, and a long id has more of them than a float keeps
        return str(int(text))
    number = float(text)
    return str(int(number) if number.is_integer() else number)


def key_of(cell: object) -> int:
    """CRC-32 is fixed by a standard, unlike the hashes of Python and Polars."""
    return zlib.crc32(spell(cell).encode(errors="surrogatepass"))


def tag_keys_of(cell: object) -> frozenset[int]:
    return frozenset(map(KEYS.__getitem__, _text(cell).split(TAG_SEPARATOR)))


def number_of(cell: object) -> float:
    """NaN where the cell is not a finite number."""
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else math.nan
    return _NUMBERS[cell] if isinstance(cell, (int, str)) else _spelled_number(cell)


def _spelled_number(cell: object) -> float:
    text = spell(cell)
    return float(text) if _DECIMAL.fullmatch(text) else math.nan


def _text(cell: object) -> str:
    if isinstance(cell, (list, tuple)):
        return TAG_SEPARATOR.join(str(item) for item in cell if item is not None)
    return str(cell)


class _Memo(dict[Any, Meaning]):
    """Shared by all models. Unlike `lru_cache` it keeps no long cell, so requests can't fill the memory."""

    def __init__(self, meaning_of: Callable[[object], Meaning]) -> None:
        self.meaning_of = meaning_of

    def __missing__(self, cell: object) -> Meaning:
        meaning = self.meaning_of(cell)
        if len(str(cell)) <= _LONGEST_REMEMBERED:
            if len(self) >= _MOST_REMEMBERED:
                self.clear()
            self[cell] = meaning
        return meaning


KEYS, _NUMBERS = _Memo(key_of), _Memo(_spelled_number)
