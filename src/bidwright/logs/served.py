"""The log of bids that `bidwright serve` writes, in which the lines of one `bid_id` are one auction."""

from collections.abc import Mapping
from contextlib import suppress

import polars as pl

from bidwright.errors import DataError
from bidwright.files.finding import File, name_of_files
from bidwright.files.json_lines import JsonLinesTable
from bidwright.files.sources import TableSource
from bidwright.files.table import Kind, NoRowsError
from bidwright.files.unpacking import unpack

FORMAT_FIELD, FORMAT_VERSION = "bidwright", 1
_OPENING = f'{{"{FORMAT_FIELD}":'.encode()
_OUTCOMES = "price", "cost", "won", "click", "conversion"
_NUMBERS = (
    FORMAT_FIELD,
    "time",
    "floor",
    "value",
    "pctr",
    "pcvr",
    "revenue",
    "bid",
    "price",
    "cost",
    "click",
    "conversion",
)


def with_served_logs_merged(sources: Mapping[str, TableSource]) -> dict[str, TableSource]:
    """The server's files as one table, since a bid and its outcomes may be in different ones."""
    served = {name: source for name, source in sources.items() if isinstance(source, File) and _is_served(source)}
    frames = []
    for file in served.values():
        with suppress(NoRowsError):
            frames.append(_read(file))
    if not frames:
        return dict(sources)
    lines = pl.concat(frames, how="diagonal_relaxed")
    auctions = lines.group_by("bid_id", maintain_order=True).agg(
        pl.exclude(_OUTCOMES).first(ignore_nulls=True), pl.col(_OUTCOMES).max()
    )
    if auctions["won"].has_nulls():
        raise DataError(
            f"{name_of_files(served)} is from --shadow, which places no bids and so learns no prices. "
            "Read it as a table; to train or backtest, give the log of a live run."
        )
    # The creative is chosen after the bid, so it must not become a feature.
    unused = [name for name in ("pctr", "pcvr", "revenue") if auctions[name].null_count() == len(auctions)]
    others = {name: source for name, source in sources.items() if name not in served}
    return {name_of_files(served): auctions.drop("creative", *unused, strict=False), **others}


def _is_served(file: File) -> bool:
    if not file.path.is_file():  # a pipe can be read only once
        return False
    if ".jsonl." in file.path.name:
        return unpack(file.path, file.name)[1].startswith(_OPENING)
    with suppress(OSError), file.path.open("rb") as stream:
        return stream.read(len(_OPENING)) == _OPENING
    return False


def _read(file: File) -> pl.DataFrame:
    table = JsonLinesTable(file.name, unpack(file.path, file.name)[0])
    names = dict.fromkeys([*table.columns, "bid_id", *_NUMBERS, *_OUTCOMES])
    columns = table.load({name: Kind.NUMBER if name in _NUMBERS else Kind.TEXT for name in names})
    for name in _NUMBERS:
        cells = columns[name].cells
        columns[name].refuse_any(cells.cast(pl.Float64, strict=False).is_null() & cells.is_not_null(), "is no number.")
    version = columns[FORMAT_FIELD]
    version.refuse_any(version.cells != FORMAT_VERSION, "is a later format of the log. Upgrade Bidwright.")
    return pl.DataFrame({name: column.cells for name, column in columns.items()})
