"""What a backtest found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

import msgspec
import polars as pl

from bidwright.errors import SettingsError

Score = Literal["value", "clicks"]
FEWEST_FOR_INTERVAL = 5


class Row(msgspec.Struct, frozen=True):
    """One bidder's result in one test episode. Money is in the unit of the budget."""

    bidder: str
    campaign: str
    episode: int | str
    lambda_error: float | None
    budget: float
    auctions: int
    wins: int
    clicks: int | None
    """None where the log has no clicks."""
    cost: float
    value: float
    """R."""
    optimum: float
    """R*."""
    ratio: float | None
    """R / R*, or None where R* is 0."""


@dataclass(frozen=True)
class Results:
    rows: Sequence[Row]
    """In order of bidder, campaign, test episode and lambda error."""
    notes: Sequence[str] = ()
    """What a reader must know to judge the figures."""
    ranked_by: Score = "value"

    def score(self, bidder: str) -> float | None:
        """The bidder's mean R / R*, over the test episodes where R* is above 0."""
        if not any(row.bidder == bidder for row in self.rows):
            raise SettingsError(f"{bidder!r} is not among the bidders: {', '.join(self.summary()['bidder'])}.")
        ratios = [row.ratio for row in self.rows if row.bidder == bidder and row.ratio is not None]
        return fmean(ratios) if ratios else None

    def interval(self, bidder: str) -> tuple[float, float] | None:
        """A 95% interval for the bidder's score, or None with fewer than five test episodes.

        Rows of the same episode move together, across lambda errors and campaigns, so each episode counts as one draw.
        """
        by_episode: dict[int | str, list[float]] = {}
        for row in self.rows:
            if row.bidder == bidder and row.ratio is not None:
                by_episode.setdefault(row.episode, []).append(row.ratio)
        if (draws := len(by_episode)) < FEWEST_FOR_INTERVAL or (mean := self.score(bidder)) is None:
            return None
        from scipy.special import stdtrit  # slow to import, and most backtests have too few episodes to need it

        squares = sum((sum(ratios) - mean * len(ratios)) ** 2 for ratios in by_episode.values())
        error = math.sqrt(squares * draws / (draws - 1)) / sum(map(len, by_episode.values()))
        margin = float(stdtrit(draws - 1, 0.975)) * error
        return max(mean - margin, 0.0), min(mean + margin, 1.0)

    def summary(self, *by: str) -> pl.DataFrame:
        """A row for each bidder, and each value of the columns `by`: mean R / R*, and totals over the test episodes.

        With no `by`, the best bidder comes first. Totals are averaged over the lambda errors.
        """
        totals = pl.col("value", "optimum", "cost", "budget", "auctions", "wins", "clicks")
        errors = pl.col("lambda_error").n_unique()
        groups = self.to_polars().group_by("bidder", *by, maintain_order=True)
        summary = groups.agg(pl.col("ratio").mean(), totals.mean() * pl.len() / errors)
        rank = "clicks" if self.ranked_by == "clicks" else "ratio"
        return summary if by else summary.sort(rank, descending=True, maintain_order=True)

    def to_polars(self) -> pl.DataFrame:
        columns = zip(*map(msgspec.structs.astuple, self.rows), strict=True)
        may_be_empty = {"lambda_error": pl.Float64(), "clicks": pl.Int64(), "ratio": pl.Float64()}
        return pl.DataFrame(dict(zip(Row.__struct_fields__, columns, strict=True)), schema_overrides=may_be_empty)

    def to_json(self) -> str:
        return msgspec.json.encode({"results": self.rows}).decode()
