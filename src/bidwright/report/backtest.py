"""A backtest's results as tables in a terminal."""

import polars as pl
from rich.table import Table

from bidwright.evaluation.results import Results
from bidwright.report.tables import amount, new_table, plain, print_table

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
    columns = totals_columns(results, summary)
    table = new_table(title, columns)
    for cells in zip(*columns.values(), strict=True):
        table.add_row(*map(plain, cells))
    return table


def totals_columns(results: Results, summary: pl.DataFrame) -> dict[str, list[str]]:
    """The table of bidders as text, by header. It has the columns that the terms and the log call for."""
    intervals = [results.interval(bidder) for bidder in summary["bidder"]]
    columns = {"Bidder": summary["bidder"].to_list(), "R / R*": list(map(_ratio, summary["ratio"]))}
    if any(intervals):
        columns["95% interval"] = ["{:.3f} to {:.3f}".format(*interval) if interval else "-" for interval in intervals]
    if "monotone_ratio" in summary:
        columns["Of best rising bid"] = list(map(_ratio, summary["monotone_ratio"]))
    columns["Value"] = list(map(amount, summary["value"]))
    if results.target_kind:
        columns["Score"] = list(map(amount, summary["score"]))
        columns[results.target_kind.upper()] = list(map(amount, summary["achieved"]))
        columns["Within 5%"] = [f"{share:.0%}" for share in summary["on_target"]]
    columns["Spend"] = list(map(amount, summary["cost"]))
    columns["Of budget"] = [
        f"{cost / budget:.1%}" if budget else "-" for cost, budget in summary["cost", "budget"].rows()
    ]
    for name in ("wins", "clicks", "conversions"):
        if name in summary:
            columns[name.capitalize()] = ["-" if count is None else f"{count:,.0f}" for count in summary[name]]
    return columns


def _ratio(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.4f}"
