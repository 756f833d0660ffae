"""The arena's days as an auction log, with each advertiser as a campaign."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from bidwright.evaluation.arena.day import Record
from bidwright.evaluation.arena.lineup import Lineup
from bidwright.logs.auction_log import DEFAULT_SLOTS
from bidwright.market.audience import Crowd, rate_columns, response_columns
from bidwright.market.synthetic import FIRST_DAY

MICROS_PER_SLOT = 86_400_000_000 // DEFAULT_SLOTS


def arena_log(crowd: Crowd, lineup: Lineup, records: Sequence[Record]) -> pl.LazyFrame:
    """Its rows are made as they are written, since there is one for every advertiser in every auction."""
    with_revenue = any(advertiser.revenue for advertiser in lineup.advertisers)

    def frames(*_: object) -> Iterator[pl.DataFrame]:
        for day, record in enumerate(records):
            audience = crowd.day(day)
            micros = ((audience.clock + day * DEFAULT_SLOTS) * MICROS_PER_SLOT).astype("timedelta64[us]")
            time = pl.Series(FIRST_DAY + micros)
            for who, advertiser in enumerate(lineup.advertisers):
                columns = time, record.prices(who), *rate_columns(audience, who), *response_columns(audience, who)
                frame = pl.DataFrame(
                    dict(zip(("time", "price", "pctr", "pcvr", "click", "conversion"), columns, strict=True))
                )
                revenue = {"revenue": pl.lit(np.float64(advertiser.revenue or 1))} if with_revenue else {}
                yield frame.select(pl.lit(advertiser.name).alias("campaign"), pl.all(), **revenue)

    return register_io_source(frames, schema=next(frames()).schema)
