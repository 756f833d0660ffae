"""JSON Lines: an object on each line. Every key is a column, and a key that a line lacks is an empty cell."""

import codecs
import io
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from bidwright.errors import DataError
from bidwright.files.table import POLARS_ERRORS, Column, Kind, NoRowsError, Table, reason

_BLOCK_BYTES = 1 << 20
_BROKEN = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])


class JsonLinesTable(Table):
    """The file is read once, so lines that are added meanwhile don't matter."""

    format = "JSON Lines"
    has_types = False

    def __init__(self, name: str, content: Path | bytes) -> None:
        self.name = name
        whole = (content if isinstance(content, bytes) else content.read_bytes()).removeprefix(codecs.BOM_UTF8)
        self._content = _without_torn_line(whole)
        self._first_cells = self._find_keys()
        if not self._first_cells:
            raise NoRowsError(f"{name} has no complete line with data. End each object with a line feed.")
        super().__init__(name, self._first_cells)

    def place(self, row: int) -> str:
        line, _ = next(islice(_lines(self._content, 1), row, None))
        return f"{self.name}, line {line} (data row {row}, counted from 0)"

    def _find_keys(self) -> dict[str, bytes]:
        """Each key with its first cell. A block is passed over fast if it has no new key."""
        keys: dict[str, bytes] = {}
        checker, body, first_line = _decoder_of(keys), io.BytesIO(self._content), 1
        while block := body.read(_BLOCK_BYTES) + body.readline():
            try:
                checker.decode_lines(block)
            except _BROKEN:
                for cells in self._objects(block, first_line):
                    if not cells.keys() <= keys.keys():
                        keys |= {key: bytes(cell) for key, cell in cells.items() if key not in keys}
                checker = _decoder_of(keys)
            first_line += block.count(b"\n")
        return keys

    def _objects(self, block: bytes, first_line: int) -> Iterator[dict[str, msgspec.Raw]]:
        for number, line in _lines(block, first_line):
            try:
                yield _OBJECT.decode(line)
            except _BROKEN as error:
                raise DataError(
                    f"{self.name}, line {number}: it is not one JSON object ({reason(error)}). Put each row on a line "
                    "of its own, with null for an empty cell, or delete the line."
                ) from error

    def _read(self, kinds: Mapping[int, Kind]) -> list[Column]:
        names = list(self._first_cells)
        keys = {names[at]: kind for at, kind in kinds.items()}
        flags = [key for key in keys if self._first_cells[key] in (b"true", b"false")]
        numbers = [key for key, kind in keys.items() if kind is Kind.NUMBER and key not in flags]
        with suppress(*POLARS_ERRORS):
            return self._columns_of(kinds, self._parse(keys, numbers))
        try:
            return self._columns_of(kinds, self._parse(keys, numbers=()))
        except POLARS_ERRORS as error:
            # For the line's number, if a line is to blame.
            all(self._objects(self._content, 1))
            raise DataError(f"{self.name} can't be read ({reason(error)}). Save it as JSON Lines in UTF-8.") from error

    def _parse(self, keys: Collection[str], numbers: Collection[str]) -> pl.DataFrame:
        return pl.read_ndjson(self._content, schema={key: pl.Float64 if key in numbers else pl.String for key in keys})


def _without_torn_line(content: bytes) -> bytes:
    """A crash, or a writer that is still at work, leaves a last line with no end."""
    start = content.rfind(b"\n") + 1
    try:
        msgspec.json.decode(content[start:], type=msgspec.Raw)
    except _BROKEN:
        return content[:start]
    return content


def _lines(block: bytes, first_line: int) -> Iterator[tuple[int, bytes]]:
    return ((number, line) for number, line in enumerate(io.BytesIO(block), first_line) if not line.isspace())


def _decoder_of(keys: Collection[str]) -> msgspec.json.Decoder[Any]:
    # A field's name can't hold a character that JSON escapes. Lines with such a key take the slow way.
    fields = {f"_{at}": key for at, key in enumerate(keys) if key.isprintable() and not {'"', "\\"} & set(key)}
    row = msgspec.defstruct(
        "Row", [(each, msgspec.Raw, None) for each in fields], rename=fields, forbid_unknown_fields=True, gc=False
    )
    return msgspec.json.Decoder(row)
