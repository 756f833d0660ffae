"""CSV, TSV and their kin. Polars reads a plain grid; anything else is read line by line."""

import io
import re
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

import polars as pl

from bidwright.errors import DataError
from bidwright.files.numbers import FLAGS
from bidwright.files.table import POLARS_ERRORS, Column, Kind, Table, quote
from bidwright.files.text_grid import Grid, measure_grid
from bidwright.files.text_layout import Layout, QuoteError, Record, find_layout, is_blank, split_records

_BATCH_ROWS = 10_000
_LONGEST_FIRST_LINE = 1 << 16
_TOTALS_LABEL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)

Published = Callable[[str], Layout | None] | None


class TextTable(Table):
    """A UTF-8 table, given by its path or its bytes."""

    format = "text"
    has_types = False

    def __init__(
        self,
        name: str,
        content: Path | bytes,
        known: Collection[str],
        headerless: Sequence[str],
        published: Published,
    ) -> None:
        self.name, self._content = name, content
        with self._open_bytes() as file:
            first_line = file.readline(_LONGEST_FIRST_LINE).decode("utf-8-sig", errors="replace")
        layout = published(first_line) if published else None
        self._is_raw = layout is not None and layout.is_raw
        with self._open_text() as text:
            layout = layout or find_layout(name, text, known, headerless)
        super().__init__(name, layout.header)
        self._header = list(self.columns)
        self._separator, self._lines_above = layout.separator, layout.lines_above_data
        self._line_of_row: Sequence[int] = ()
        # Spreadsheets separate with semicolons where the comma is taken for decimals.
        self.decimal_comma_is_likely = layout.separator == ";"

    def place(self, row: int) -> str:
        return f"{self.name}, line {self._line_of_row[row]} (data row {row}, counted from 0)"

    def _read(self, kinds: Mapping[int, Kind]) -> list[Column]:
        frame = self._read_grid(kinds)
        return self._columns_of(kinds, self._read_lines(list(kinds)) if frame is None else frame)

    def _read_grid(self, kinds: Mapping[int, Kind]) -> pl.DataFrame | None:
        """None unless each line is a data row."""
        if not all(line.endswith("\n") for line in self._lines_above):
            return None
        numbers = [at for at, kind in kinds.items() if kind is Kind.NUMBER and not self.decimal_comma_is_likely]
        numbers = [at for at in numbers if at not in self._flag_columns]
        with ThreadPoolExecutor(1) as pool:
            measured = pool.submit(self._measure_grid)
            frame = self._scan(kinds, numbers)
        if (grid := measured.result()) is None:
            return None
        if frame is None and numbers:
            frame = self._scan(kinds, numbers=())
        if frame is None or _is_totals(grid.last_line.decode(errors="replace").split(self._separator)):
            return None
        frame = frame.head(grid.rows)
        first_line = len(self._lines_above) + 1
        self._line_of_row = range(first_line, first_line + grid.rows)
        return None if _may_have_blank_row(frame) else frame

    @cached_property
    def _flag_columns(self) -> set[int]:
        """Those that start with true or false. To try them as numbers would cost the others their fast reading."""
        with self._open_text() as text:
            first_row = next(islice(text, len(self._lines_above), None), "")
        return {at for at, cell in enumerate(first_row.split(self._separator)) if cell.strip().lower() in FLAGS}

    def _measure_grid(self) -> Grid | None:
        with self._open_bytes() as body:
            for _ in self._lines_above:
                body.readline()
            return measure_grid(body, self._separator, len(self._header), self._is_raw)

    def _scan(self, wanted: Iterable[int], numbers: Collection[int]) -> pl.DataFrame | None:
        with suppress(*POLARS_ERRORS):
            query = pl.scan_csv(
                self._content,
                has_header=False,
                separator=self._separator,
                skip_lines=len(self._lines_above),
                schema={str(at): pl.Float64 if at in numbers else pl.String for at in range(len(self._header))},
                quote_char=None if self._is_raw else '"',
                encoding="utf8-lossy" if self._is_raw else "utf8",
                glob=False,
            )
            return query.select(map(str, wanted)).collect()
        return None

    def _read_lines(self, wanted: list[int]) -> pl.DataFrame:
        schema = {str(at): pl.String for at in wanted}
        batches = [pl.DataFrame(schema=schema)]
        self._line_of_row = lines = array("q")
        with self._open_text() as text:
            above = len(self._lines_above)
            records = split_records(
                islice(text, above, None), self._separator, first_line=above + 1, strict=True, is_raw=self._is_raw
            )
            rows = self._of_one_width(_data_records(records))
            while batch := list(islice(rows, _BATCH_ROWS)):
                lines.extend([line for line, _ in batch])
                batches.append(pl.DataFrame([[cells[at] for _, cells in batch] for at in wanted], schema, orient="col"))
        return pl.concat(batches)

    def _of_one_width(self, records: Iterable[Record]) -> Iterator[Record]:
        """Refuse ragged rows. The header and the rows may differ by separators at the end, if all rows do alike."""
        named = max(at + 1 for at, name in enumerate(self._header) if name)
        header_width = len(self._header)
        width = None
        for line, cells in records:
            has_surplus = len(cells) > header_width and not is_blank(cells[header_width:])
            if width is None:
                width = header_width if has_surplus or len(cells) < named else len(cells)
            if has_surplus or len(cells) != width:
                mend = (
                    f"Put quotes around a cell that holds {self._separator!r}, or delete the extra cells."
                    if len(cells) >= width
                    else "Complete the row, or delete it."
                )
                raise DataError(
                    f"{self.name}, line {line}: the row that starts with {quote(cells[0])} should have "
                    f"{header_width if has_surplus else width} cells, but has {len(cells)}. {mend}"
                )
            yield line, cells

    def _open_bytes(self) -> BinaryIO:
        return io.BytesIO(self._content) if isinstance(self._content, bytes) else self._content.open("rb")

    @contextmanager
    def _open_text(self) -> Iterator[TextIO]:
        try:
            errors = "replace" if self._is_raw else "strict"
            with io.TextIOWrapper(self._open_bytes(), encoding="utf-8-sig", errors=errors, newline="") as text:
                yield text
        except UnicodeDecodeError as error:
            raise DataError(
                f"{self.name} is not UTF-8 text: it has the byte 0x{error.object[error.start]:02x}. "
                "Save it as CSV in UTF-8, or as Parquet."
            ) from error
        except QuoteError as error:
            raise DataError(
                f"{self.name}, line {error.line}: a quoted cell doesn't end where it should, or is far too long. "
                "Close its quote just before the separator, and double any quote inside it."
            ) from error


def _data_records(records: Iterable[Record]) -> Iterator[Record]:
    """Leave out blank rows, and a last row of totals. A label that earlier rows have too is a name, not a total."""
    held: Record | None = None
    label_was_seen = False
    for record in records:
        if is_blank(record[1]):
            continue
        if held:
            yield held
            held = None
        if not label_was_seen and _is_totals(record[1]):
            held, label_was_seen = record, True
        else:
            yield record


def _is_totals(cells: list[str]) -> bool:
    for cell in cells:
        if label := cell.strip(' "\t'):
            return bool(_TOTALS_LABEL.fullmatch(label))
    return False


def _may_have_blank_row(frame: pl.DataFrame) -> bool:
    numbers_first = sorted(frame, key=lambda cells: cells.dtype == pl.String)
    return all(
        cells.has_nulls() or (cells.dtype == pl.String and (cells.str.strip_chars() == "").any())
        for cells in numbers_first
    )
