"""What a backtest found."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from statistics import fmean
from typing import TYPE_CHECKING, Literal

import msgspec
import polars as pl

from bidwright.errors import SettingsError
from bidwright.market.terms import TargetKind

if TYPE_CHECKING:
    from bidwright.evaluation.insights import Insight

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
    """R / R*, or None where R* is 0. Under a cost target, `score` stands for R."""
    conversions: int | None = None
    target: float | None = None
    achieved: float | None = None
    """The expected CPA, CPC or ROAS, or None where nothing was paid for."""
    expected_events: float | None = None
    """The conversions, clicks or revenue that the wins are expected to bring."""
    score: float | None = None
    """R, less AuctionNet's penalty for missing the target."""
    monotone_optimum: float | None = None
    """Under first price: the most value from a bid that never falls as value rises."""
    monotone_ratio: float | None = None
    value_low: float | None = None
    value_high: float | None = None
    """Where some prices are unknown: the least and most R of three replays, with them estimated and at each bound."""
    estimated_share: float | None = None
    """The share of R that was won where the outcome or the cost rests on an estimated price."""


# Columns that results have only where some row has the first of their group.
OPTIONAL_COLUMNS = (
    ("conversions",),
    ("target", "achieved", "expected_events", "score"),
    ("monotone_optimum", "monotone_ratio"),
    ("value_low", "value_high", "estimated_share"),
)
_LABELS = "bidder", "campaign", "episode"
_COUNTS, _MEANS = ("auctions", "wins", "clicks", "conversions"), ("ratio", "monotone_ratio")
_AMOUNTS = (
    "value",
    "optimum",
    "cost",
    "budget",
    "score",
    "expected_events",
    "monotone_optimum",
    "value_low",
    "value_high",
)
TOLERATED_OVERRUN = 1.05


def margin_of_mean(draws: Collection[Sequence[float]]) -> float | None:
    """Half the 95% Student's interval for the mean of all figures, where those of one draw move together."""
    if (count := len(draws)) < FEWEST_FOR_INTERVAL:
        return None
    from scipy.special import stdtrit  # slow to import, and most backtests have too few episodes to need it

    mean = fmean(chain(*draws))
    squares = sum((sum(draw) - mean * len(draw)) ** 2 for draw in draws)
    error = math.sqrt(squares * count / (count - 1)) / sum(map(len, draws))
    return float(stdtrit(count - 1, 0.975)) * error


@dataclass(frozen=True)
class Results:
    rows: Sequence[Row]
    """In order of bidder, campaign, test episode and lambda error."""
    notes: Sequence[str] = ()
    """What a reader must know to judge the figures."""
    ranked_by: Score = "value"
    target_kind: TargetKind | None = None
    insights: Sequence["Insight"] = ()
    """For the HTML report, where `backtest` was asked for them."""
    failures: Mapping[str, str] = field(default_factory=dict)
    """Why each campaign that has no rows failed."""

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
        if (margin := margin_of_mean(by_episode.values())) is None or (mean := self.score(bidder)) is None:
            return None
        return max(mean - margin, 0.0), min(mean + margin, max(1.0, *chain(*by_episode.values())))

    def summary(self, *by: str) -> pl.DataFrame:
        """A row for each bidder, and each value of the columns `by`: mean R / R*, and totals over the test episodes.

        With no `by`, the best bidder comes first. Totals are averaged over the lambda errors.
        """
        rows, errors = self.to_polars(), pl.col("lambda_error").n_unique()
        figures = [pl.col(name).mean() for name in _MEANS if name in rows]
        figures += [pl.col(name).mean() * pl.len() / errors for name in (*_AMOUNTS, *_COUNTS) if name in rows]
        if self.target_kind:
            achieved, target = pl.col("achieved"), pl.col("target")
            overrun = target / achieved if self.target_kind == "roas" else achieved / target
            cost, events = pl.col("cost").sum(), pl.col("expected_events").sum()
            figures += [
                (events / cost if self.target_kind == "roas" else cost / events).fill_nan(None).alias("achieved"),
                (overrun <= TOLERATED_OVERRUN).fill_null(pl.col("cost") == 0).mean().alias("on_target"),
            ]
        if "estimated_share" in rows:
            figures.append((pl.col("estimated_share").dot("value") / pl.col("value").sum()).fill_nan(0))
        summary = rows.group_by("bidder", *by, maintain_order=True).agg(figures)
        rank = "clicks" if self.ranked_by == "clicks" else "ratio"
        return summary if by else summary.sort(rank, descending=True, maintain_order=True)

    def to_polars(self) -> pl.DataFrame:
        columns = {name: [getattr(row, name) for row in self.rows] for name in self._columns()}
        may_be_empty = {
            name: pl.Int64() if name in _COUNTS else pl.Float64() for name in columns if name not in _LABELS
        }
        return pl.DataFrame(columns, schema_overrides=may_be_empty)

    def to_json(self) -> str:
        names = self._columns()
        rows = [{name: getattr(row, name) for name in names} for row in self.rows]
        return msgspec.json.encode({"results": rows}).decode()

    def _columns(self) -> list[str]:
        absent = [group for group in OPTIONAL_COLUMNS if all(getattr(row, group[0]) is None for row in self.rows)]
        return [name for name in Row.__struct_fields__ if name not in chain(*absent)]
