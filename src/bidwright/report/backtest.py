"""A backtest's results as tables in a terminal."""

import polars as pl
from rich.table import Table

from bidwright.evaluation.results import Results
from bidwright.report.tables import new_table, plain, print_table

MOST_CAMPAIGNS_SHOWN = 40


def print_results(results: Results) -> None:
    """The bidders, best first; then their scores by campaign and by lambda error, where there are several."""
    summary = results.summary()
    episodes = len({(row.campaign, row.episode) for row in results.rows})
    print_table(
        _totals(results, summary, f"Mean R / R* and totals over {episodes:,} test episode{'s' * (episodes != 1)}")
    )

    bidders = summary["bidder"].to_list()
    by_campaign = results.summary("campaign").pivot("bidder", index="campaign", values="ratio")
    if len(by_campaign) > 1:
        table = new_table("Mean R / R* by campaign", ["Campaign", *bidders])
        for campaign, *ratios in by_campaign.select("campaign", *bidders).head(MOST_CAMPAIGNS_SHOWN).iter_rows():
            table.add_row(plain(campaign), *map(_ratio, ratios))
        if (hidden := len(by_campaign) - MOST_CAMPAIGNS_SHOWN) > 0:
            table.caption = f"and {hidden:,} more in --json"
        print_table(table)

    by_error = results.summary("lambda_error")
    if len(errors := by_error["lambda_error"].unique(maintain_order=True)) > 1:
        table = new_table("Mean R / R* by the error of lambda_0", ["Bidder", *(f"{e:+g}" for e in errors), "Mean"])
        for bidder, mean in summary.select("bidder", "ratio").iter_rows():
            ratios = by_error.filter(bidder=bidder)["ratio"].to_list()
            table.add_row(plain(bidder), *map(_ratio, [*ratios, mean]))
        print_table(table)


def _totals(results: Results, summary: pl.DataFrame, title: str) -> Table:
    intervals = {bidder: results.interval(bidder) for bidder in summary["bidder"]}
    interval_header = ["95% interval"] if any(intervals.values()) else []
    table = new_table(title, ["Bidder", "R / R*", *interval_header, "Value", "Spend", "Of budget", "Wins", "Clicks"])
    for row in summary.iter_rows(named=True):
        table.add_row(
            plain(row["bidder"]),
            _ratio(row["ratio"]),
            *(["{:.3f} to {:.3f}".format(*interval)] if (interval := intervals[row["bidder"]]) else []),
            _amount(row["value"]),
            _amount(row["cost"]),
            f"{row['cost'] / row['budget']:.1%}" if row["budget"] else "-",
            f"{row['wins']:,.0f}",
            "-" if row["clicks"] is None else f"{row['clicks']:,.0f}",
        )
    return table


def _ratio(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.4f}"


def _amount(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 100 else f"{amount:.4g}"
