"""Scores under cost targets and first price, as the tables of docs/terms.md. It reads ../shared/data.

python -m benchmarks.terms_scores
"""

from pathlib import Path

import polars as pl

import bidwright
from bidwright.market.lagrange import best_purchase, market_price_buyer

DATA = Path(__file__).parents[2] / "shared" / "data"
TRAINING, FRACTION, TIGHTNESS = 7, 1 / 16, 0.7


class Unshaded(bidwright.Auto):
    knows_first_price = True


def cost_targets() -> None:
    table, parts = pl.read_parquet(DATA / "auctionnet" / "six-advertisers.parquet"), []
    for own in table.partition_by("campaign"):
        log = bidwright.read_log(own)
        training = next(iter(log.campaigns.values()))[:TRAINING]
        terms = bidwright.Terms(FRACTION * sum(episode.total_cost for episode in training) / TRAINING)
        optima = [best_purchase(market_price_buyer(episode, terms), terms) for episode in training]
        cpa = sum(each.cost for each in optima) / sum(each.value for each in optima)
        options = {"budget": terms.budget, "target_cpa": TIGHTNESS * cpa, "train_episodes": TRAINING}
        parts.append(bidwright.backtest(log, "auto,pid,lp,ocpm", **options).to_polars())
    print(
        "| Bidder | Total score / total R* | Mean ratio | Within 5% of the target | The dearest episode |\n"
        + "|---" * 5
        + "|"
    )
    for (bidder,), rows in pl.concat(parts).group_by("bidder", maintain_order=True):
        overrun = (rows["achieved"] / rows["target"]).fill_null(0)
        share, within = rows["score"].sum() / rows["optimum"].sum(), f"{(overrun <= 1.05).sum()} of {len(rows)}"
        print(f"| `{bidder}` | {share:.3f} | {rows['ratio'].mean():.3f} | {within} | {overrun.max() - 1:+.1%} |")


def first_price() -> None:
    logs = {
        "iPinYou sequences": bidwright.read_log(
            DATA / "ipinyou" / "sequences", episode_size=10_000, campaign_per_file=True
        ),
        "iPinYou days 3476": bidwright.read_log(DATA / "ipinyou" / "days" / "3476.parquet"),
        "AuctionNet": bidwright.read_log(DATA / "auctionnet" / "six-advertisers.parquet"),
    }
    bidders = ["auto", "bslb", "pid", "lp", "rlb", Unshaded()]
    print("\n| Log | `auto` | `bslb` | `pid` | `lp` | `rlb` | `auto`, unshaded |\n" + "|---" * 7 + "|")
    for name, log in logs.items():
        results = bidwright.backtest(log, bidders, budget_fraction=FRACTION, auction="first", train_episodes=TRAINING)
        means = (
            results.to_polars().group_by("bidder", maintain_order=True).agg(pl.col("monotone_ratio", "ratio").mean())
        )
        print(f"| {name} | " + " | ".join(f"{rising:.3f} ({bound:.3f})" for _, rising, bound in means.rows()) + " |")


if __name__ == "__main__":
    cost_targets()
    first_price()
