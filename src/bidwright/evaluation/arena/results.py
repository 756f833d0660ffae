"""What each advertiser got in the arena, and what the platform earned."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum

import msgspec
import polars as pl

from bidwright.evaluation.arena.lineup import Advertiser
from bidwright.logs.auction_log import Floats
from bidwright.market import gsp


class ArenaRow(msgspec.Struct, frozen=True):
    """One advertiser's day."""

    advertiser: str
    day: int
    buy: str
    bidder: str
    budget: float
    cost: float
    impressions: int
    clicks: int
    conversions: int
    value: float
    """Expected conversions, or expected revenue where the advertiser has a `revenue`."""
    target_kind: str | None
    target: float | None
    expected_events: float | None
    achieved: float | None
    """The expected CPA, CPC or ROAS."""

    @classmethod
    def of(cls, advertiser: Advertiser, day: int, bidder: str, column: Floats) -> "ArenaRow":
        spent, impressions, value, events, clicks, conversions = column[gsp.SPENT :].tolist()
        target = advertiser.terms.target
        return cls(
            advertiser=advertiser.name,
            day=day,
            buy=advertiser.buy,
            bidder=bidder,
            budget=float(advertiser.budget),
            cost=advertiser.budgeting.money(spent),
            impressions=int(impressions),
            clicks=int(clicks),
            conversions=int(conversions),
            value=value,
            target_kind=target.kind if target else None,
            target=target.amount if target else None,
            expected_events=events if target else None,
            achieved=target.achieved(spent, events) if target else None,
        )


@dataclass(frozen=True)
class ArenaResults:
    rows: Sequence[ArenaRow]
    """In order of day and advertiser."""
    auctions: int

    @property
    def revenue(self) -> float:
        """The platform's: all that advertisers paid."""
        return fsum(row.cost for row in self.rows)

    def to_polars(self) -> pl.DataFrame:
        may_be_empty = dict.fromkeys(["target", "expected_events", "achieved"], pl.Float64)
        return pl.DataFrame(msgspec.to_builtins(self.rows), schema_overrides={"target_kind": pl.String, **may_be_empty})

    def summary(self) -> pl.DataFrame:
        """A row for each advertiser, with its totals over all days."""
        totals = pl.col("budget", "cost", "impressions", "clicks", "conversions", "value", "expected_events").sum()
        names = "advertiser", "buy", "bidder", "target_kind", "target"
        per_event = pl.when(pl.col("expected_events") > 0).then(pl.col("cost") / pl.col("expected_events"))
        achieved = pl.when(pl.col("target_kind") == "roas").then(1 / per_event).otherwise(per_event)
        return self.to_polars().group_by(names, maintain_order=True).agg(totals).with_columns(achieved=achieved)

    def to_json(self) -> str:
        platform = {"auctions": self.auctions, "revenue": self.revenue}
        return msgspec.json.encode({"platform": platform, "results": self.rows}).decode()
