"""Reading files and data frames as one auction log."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bidwright.files.sources import TableSource, name_sources
from bidwright.files.table import Table
from bidwright.logs.auction_log import DEFAULT_CAMPAIGN, DEFAULT_SLOTS, AuctionLog, Stated
from bidwright.logs.auctions import Auctions, join_auctions
from bidwright.logs.episodes import cut_episodes
from bidwright.logs.joining import Outline, Reader
from bidwright.logs.options import Features, Options
from bidwright.logs.ordering import run_bounds
from bidwright.logs.roles import STATED, Roles
from bidwright.logs.served import with_served_logs_merged

LogSource = TableSource | Sequence[TableSource]
"""A file, a folder or a pattern; a Polars, pandas or Arrow table; a dict of arrays; or a list of those."""


def read_log(
    source: LogSource,
    *,
    episode_size: int | None = None,
    slots: int | None = None,
    timezone: str = "UTC",
    campaign_per_file: bool = False,
    columns: Mapping[str, str | None] | None = None,
    features: Features = None,
    default_slots: int = DEFAULT_SLOTS,
) -> AuctionLog:
    """Read and check a log, put each campaign's auctions in time order, and cut them into episodes.

    Args:
        source: Files, folders, patterns or tables. Several are one log, in the order given.
        episode_size: Cut into episodes of this many auctions, not by `time` or by `episode` and `slot`.
        slots: The slots in an episode. By default as many as the `slot` column needs, or else `default_slots`.
        timezone: Whose calendar days are the episodes, where times have an offset or are Unix times.
        campaign_per_file: Make each file a campaign, named after it.
        columns: The source's name for a column, as in {"price": "win_price"}, or None to go without the column.
        features: Leave the values to be learned, from these columns, or with "auto" from all that may serve. A log
            with no value is read as with "auto".
        default_slots: The slots in an episode that is cut by time or by count.

    Raises:
        DataError: A table can't be read. The message names the place and the mend.
        SettingsError: An option is out of range, or doesn't fit the log.
    """
    options = Options(episode_size, slots, timezone, campaign_per_file, columns, features, default_slots)
    reader = Reader(sources := with_served_logs_merged(name_sources(source)), options)
    parts: dict[str, Auctions] = {}

    def read(table: Table, roles: Roles) -> None:
        if part := reader.read(table, roles):
            parts[table.name] = part

    reader.visit(sources, read)
    outline = reader.outline({name: part.rows for name, part in parts.items()}, reader.complete(parts))
    log = assemble(list(parts.values()), outline, options)
    announce(outline)
    return log


def announce(outline: Outline) -> None:
    for note in outline.reading.notes:
        logging.getLogger("bidwright").warning(note)


def assemble(parts: Sequence[Auctions], outline: Outline, options: Options) -> AuctionLog:
    auctions = join_auctions(parts, outline.facts, outline.features)
    log = AuctionLog(
        {},
        outline.files,
        str(options.zone),
        format=outline.format,
        price_unit=outline.price_unit,
        features=auctions.features,
        feature_rows=None if auctions.features is None else auctions.arrays.get("row"),
    )
    stated = _take_stated(auctions, log.name)
    campaigns, was_sorted = cut_episodes(auctions, log.name, options)
    return replace(log, campaigns=campaigns, stated=stated, reading=replace(outline.reading, was_sorted=was_sorted))


def _take_stated(auctions: Auctions, log_name: str) -> dict[str, Stated]:
    unreadable = auctions.facts.unreadable
    terms = {term: auctions.arrays.pop(term) for term in STATED if term in auctions.arrays}
    if not terms and not unreadable.keys() & STATED:
        return {}
    campaign = auctions.labels.get("campaign")
    names = campaign.names if campaign else [DEFAULT_CAMPAIGN]
    codes = campaign.codes if campaign else np.zeros(auctions.rows, np.uint8)
    order = np.argsort(codes, kind="stable")
    starts = run_bounds(codes[order])[:-1]
    stated: list[dict[str, float | str]] = [{t: unreadable[t] for t in STATED if t in unreadable} for _ in names]
    for term, amounts in terms.items():
        bounds = (reduction.reduceat(amounts[order], starts).tolist() for reduction in (np.minimum, np.maximum))
        for name, own, least, most in zip(names, stated, *bounds, strict=True):
            differs = (
                f"{log_name} gives campaign {name!r} more than one {term}, from {least:g} to {most:g}. "
                f"Give --{term.replace('_', '-')}, or only the periods that agree."
            )
            own[term] = least if least == most else differs
    return dict(zip(names, map(Stated, stated), strict=True))
