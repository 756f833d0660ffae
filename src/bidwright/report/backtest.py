"""A backtest's results as tables of text, which the page shares, and in a terminal."""

from collections.abc import Sequence

import polars as pl

from bidwright.evaluation.results import Results
from bidwright.report.tables import Columns, amount, print_columns, print_lines
from bidwright.report.wording import counted, some_of

MOST_CAMPAIGNS_SHOWN = 40


def print_results(results: Results) -> None:
    """The bidders, best first; their scores by campaign and by lambda error, where there are several; and failures."""
    summary = results.summary()
    episodes = len({(row.campaign, row.episode) for row in results.rows})
    print_columns(f"Mean R / R* and totals over {counted(episodes, 'test episode')}", totals_columns(results, summary))

    bidders, campaigns = summary["bidder"].to_list(), list(dict.fromkeys(row.campaign for row in results.rows))
    if len(campaigns) > 1:
        hidden = len(campaigns) - MOST_CAMPAIGNS_SHOWN
        columns = campaign_columns(results, bidders, campaigns[:MOST_CAMPAIGNS_SHOWN])
        print_columns("Mean R / R* by campaign", columns, f"and {hidden:,} more in --json" if hidden > 0 else None)
    if len({row.lambda_error for row in results.rows}) > 1:
        print_columns("Mean R / R* by the error of lambda_0", error_columns(results, bidders))
    if failed := list(results.failures):
        names = some_of(failed, MOST_CAMPAIGNS_SHOWN)
        print_lines([f"These figures leave out {counted(len(failed), 'campaign')} that failed: {names}"])


def campaign_columns(results: Results, bidders: Sequence[str], campaigns: Sequence[str]) -> Columns:
    ratios = _ratios_by(results, "campaign")
    return {"Campaign": campaigns} | {
        bidder: [_ratio(ratios[bidder, campaign]) for campaign in campaigns] for bidder in bidders
    }


def error_columns(results: Results, bidders: Sequence[str], digits: int = 4) -> Columns:
    ratios = _ratios_by(results, "lambda_error")
    by_error = {
        f"{error:+g}": [_ratio(ratios[bidder, error], digits) for bidder in bidders]
        for error in dict.fromkeys(error for _, error in ratios)
    }
    return {"Bidder": bidders, **by_error, "Mean": [_ratio(results.score(bidder), digits) for bidder in bidders]}


def _ratios_by(results: Results, column: str) -> dict[tuple[str, object], float | None]:
    return {(bidder, key): ratio for bidder, key, ratio in results.summary(column)["bidder", column, "ratio"].rows()}


def totals_columns(results: Results, summary: pl.DataFrame) -> Columns:
    """The table of bidders as text, by header. It has the columns that the terms and the log call for."""
    intervals = [results.interval(bidder) for bidder in summary["bidder"]]
    columns = {"Bidder": summary["bidder"].to_list(), "R / R*": list(map(_ratio, summary["ratio"]))}
    if any(intervals):
        columns["95% interval"] = ["{:.3f} to {:.3f}".format(*interval) if interval else "-" for interval in intervals]
    if "monotone_ratio" in summary:
        columns["Of best rising bid"] = list(map(_ratio, summary["monotone_ratio"]))
    columns["Value"] = list(map(amount, summary["value"]))
    if "value_low" in summary:
        columns["Value's range"] = [
            f"{amount(low)} to {amount(high)}" for low, high in summary["value_low", "value_high"].rows()
        ]
        columns["Estimated"] = ["-" if share is None else f"{share:.0%}" for share in summary["estimated_share"]]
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


def _ratio(ratio: float | None, digits: int = 4) -> str:
    return "-" if ratio is None else f"{ratio:.{digits}f}"
