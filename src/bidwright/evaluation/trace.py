"""Every bid of a backtest, as a Parquet file."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from bidwright.evaluation.results import Row
from bidwright.files.atomic import StrPath
from bidwright.files.writing import table_output
from bidwright.logs.auction_log import as_array
from bidwright.market.replay import Outcome


class Traced(NamedTuple):
    """What the trace needs of a play, which is little enough to send back from another process."""

    row: Row
    log_rows: range | np.ndarray
    outcome: Outcome


def write_trace(path: StrPath, plays: Sequence[Traced], files: Mapping[str, int]) -> None:
    """Write a row for each play and auction, in the order played."""
    bids = pl.concat(
        pl.DataFrame(
            {"log_row": as_array(play.log_rows), "bid": play.outcome.bids, "won": play.outcome.won}
        ).with_columns(play=pl.lit(number, pl.UInt32))
        for number, play in enumerate(plays)
    )
    first_rows = pl.lit(pl.Series(np.cumsum([0, *files.values()])))
    file = first_rows.search_sorted(pl.col("log_row"), side="right") - 1
    # Names are looked up as the rows stream out, so that memory never holds one for each auction.
    trace = bids.lazy().select(
        bidder=pl.lit(pl.Series([play.row.bidder for play in plays])).gather(pl.col("play")),
        lambda_error=pl.lit(pl.Series([play.row.lambda_error for play in plays], dtype=pl.Float64)).gather(
            pl.col("play")
        ),
        file=pl.lit(pl.Series(list(files))).gather(file),
        row=pl.col("log_row") - first_rows.gather(file),
        bid="bid",
        won="won",
    )
    with table_output(path) as output:
        trace.sink_parquet(output)
