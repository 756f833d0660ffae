"""Reading tables as one auction log."""

import os
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bidwright.errors import SettingsError
from bidwright.logs.auction_log import DEFAULT_CAMPAIGN, DEFAULT_SLOTS, AuctionLog, Episode
from bidwright.logs.ordering import replay_order, run_bounds

LogSource = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Mapping[str, Any] | Sequence[Any]
DAY = 86_400_000_000


def _load(source: Any) -> pl.DataFrame:
    if not isinstance(source, str | os.PathLike):
        return source.collect() if isinstance(source, pl.LazyFrame) else pl.DataFrame(source)
    path = Path(source)
    if path.suffix == ".parquet":
        return pl.read_parquet(path)
    if path.suffix == ".txt":
        return pl.read_csv(path, has_header=False, separator=" ", new_columns=["click", "price", "value"])
    return pl.read_csv(path, separator="\t" if path.suffix == ".tsv" else ",", try_parse_dates=True)


def read_log(
    source: LogSource,
    *,
    episode_size: int | None = None,
    slots: int | None = None,
    timezone: str = "UTC",
    campaign_per_file: bool = False,
) -> AuctionLog:
    """Read a log and cut it into episodes."""
    sources = source if isinstance(source, list | tuple) else [source]
    tables = {
        str(s) if isinstance(s, str | os.PathLike) else f"<table {i + 1}>": _load(s) for i, s in enumerate(sources)
    }
    table = pl.concat(tables.values(), how="vertical_relaxed")
    factors = ["value"] if "value" in table else [name for name in ("pctr", "pcvr", "revenue") if name in table]
    price = table.select(pl.max_horizontal("price", "^floor$").cast(pl.Float64)).to_series().to_numpy()
    value = np.prod([table[name].cast(pl.Float64).to_numpy() for name in factors], axis=0)
    click = table["click"].cast(pl.UInt8).to_numpy() if "click" in table else None
    names, codes = (
        np.unique(table["campaign"].to_numpy(), return_inverse=True)
        if "campaign" in table
        else (np.array([DEFAULT_CAMPAIGN]), None)
    )
    position, slotted = None, "episode" in table and "slot" in table
    if slotted:
        length = int(table["slot"].to_numpy().max()) + 1
        position = table["episode"].cast(pl.Int64).to_numpy() * length + table["slot"].to_numpy()
    elif "time" in table:
        length, position = DAY, table["time"].dt.epoch("us").to_numpy()
    elif episode_size is None:
        raise SettingsError("The log has no times. Give --episode-size.")
    slots = slots or (length if slotted and not episode_size else DEFAULT_SLOTS)
    order, spans = replay_order(codes, position, len(table))
    campaigns: dict[str, list[Episode]] = {}
    for campaign, span in zip(names, spans, strict=True):
        rows = np.arange(span.start, span.stop) if order is None else order[span]
        bounds = (
            [*range(0, len(rows), episode_size), len(rows)] if episode_size else run_bounds(position[rows] // length)
        )
        for index, (start, stop) in enumerate(pairwise(bounds)):
            taken, name = rows[start:stop], index
            if episode_size:
                clock = np.arange(stop - start) * slots // episode_size
            elif slotted:
                name, clock = int(position[taken[0]] // length), position[taken] % length
            else:
                name = str(date(1970, 1, 1) + timedelta(int(position[taken[0]] // DAY)))
                clock = position[taken] % DAY * slots / DAY
            episode = Episode(
                name,
                price[taken],
                value[taken],
                np.searchsorted(clock, np.arange(slots + 1)),
                None if click is None else click[taken],
                None if episode_size or slotted else clock,
                episode_size,
                taken,
            )
            campaigns.setdefault(str(campaign), []).append(episode)
    return AuctionLog(campaigns, {name: len(part) for name, part in tables.items()})
