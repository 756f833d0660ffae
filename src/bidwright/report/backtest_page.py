"""A backtest's results as one HTML file that opens offline."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from bidwright.bidders.catalogue import KINDS
from bidwright.evaluation.results import Results
from bidwright.files.atomic import StrPath
from bidwright.report.backtest import campaign_columns, totals_columns
from bidwright.report.charts import Pen, pens
from bidwright.report.pages import write_page
from bidwright.report.sections import Section, Study
from bidwright.report.tables import amount
from bidwright.report.verdict import verdict
from bidwright.report.wording import counted

MOST_CAMPAIGNS_SHOWN, MOST_LISTED = 50, 8
UNDERSPENT = 0.9

_GLOSSARY = {
    "Of best rising bid": "The optimum pays exactly the market price, which no first-price bidder can. The best rising "
    "bid is the best in hindsight of the bids that never fall as value rises.",
    "Score": "Score is value less a penalty for missing the target, and stands for R. Within 5% is the share of "
    "episodes that missed it by no more than that.",
    "Value's range": "Value's range spans three replays: with unknown prices estimated, and at each bound. Estimated "
    "is the share of the value won at estimated prices. Intervals leave that doubt out.",
}


def write_report(results: Results, path: StrPath, *, title: str = "Backtest report") -> None:
    """Write a backtest's verdict, tables and charts. For the charts, call `backtest` with `insights=True`."""
    summary = results.summary()
    inks, totals = pens(summary["bidder"]), totals_columns(results, summary)
    advice, sections = list(_advice(results, summary.row(0, named=True))), list(_campaigns(results, list(inks)))
    if any(insight.days for insight in results.insights):
        study = Study(results, inks)
        advice, sections = advice + study.advice(), study.sections() + sections
    else:
        why = "The first campaigns failed, and only they are studied closely."
        sections.append(Section("No charts", [why if results.insights else "Call backtest with insights=True."]))
    best = next(iter(inks))
    write_page(
        path,
        "backtest.html",
        title,
        scope=_scope(results),
        verdict=verdict(results, summary),
        failures=list(results.failures.values()),
        notes=list(results.notes),
        advice=advice,
        built_in=best if best.partition("=")[0] in KINDS else None,
        bars=list(_bars(results, summary, inks)),
        totals=totals,
        glossary=[meaning for header, meaning in _GLOSSARY.items() if header in totals],
        sections=[section._replace(paragraphs=list(filter(None, section.paragraphs))) for section in sections],
        most_listed=MOST_LISTED,
    )


def _scope(results: Results) -> str:
    auctions = {(row.campaign, row.episode): row.auctions for row in results.rows}
    campaigns, budgets = {row.campaign for row in results.rows}, [row.budget for row in results.rows]
    parts = [
        counted(len(auctions), "test episode") + f" of {len(campaigns):,} campaigns" * (len(campaigns) > 1),
        counted(sum(auctions.values()), "auction"),
        f"a budget of {_span(budgets)} an episode",
    ]
    if results.target_kind:
        targets = [row.target for row in results.rows if row.target]
        parts.append(f"a target {results.target_kind.upper()} of {_span(targets)}")
    if results.insights:
        budgeting = results.insights[0].budgeting
        parts.append(f"{budgeting.auction} price")
        parts += [f"bids of at most {amount(budgeting.max_bid)}"] * bool(budgeting.max_bid)
        parts += ["prices and bids per thousand impressions"] * (budgeting.price_unit == "cpm")
    if errors := {row.lambda_error for row in results.rows} - {None}:
        parts.append(f"averaged over {counted(len(errors), 'forced lambda error')}")
    return " \N{MIDDLE DOT} ".join(parts)


def _span(amounts: list[float]) -> str:
    return " to ".join(dict.fromkeys([amount(min(amounts)), amount(max(amounts))]))


def _advice(results: Results, best: Mapping[str, Any]) -> Iterator[str]:
    name, cost, budget = best["bidder"], best["cost"], best["budget"]
    prices = [
        f"{best[events]:,.0f} {events} at {amount(cost / best[events])} each"
        for events in ("clicks", "conversions")
        if best.get(events)
    ]
    bought = ", with ".join([counted(round(best["wins"]), "impression"), *[" and ".join(prices)] * bool(prices)])
    yield f"{name} spent {amount(cost)} of {amount(budget)} on {bought}."
    if (attained := best.get("monotone_ratio")) is not None:
        yield f"It won {attained:.1%} of what the best rising bid would have, which is the fair mark under first price."
    if results.target_kind:
        yield (
            f"Its expected {results.target_kind.upper()} was {amount(best['achieved'])}, and it met the target, or "
            f"came within 5%, in {best['on_target']:.0%} of episodes."
        )
    if cost < UNDERSPENT * budget:
        cause = "The cost target may be" if results.target_kind else "Low bids, or too few auctions in the log, may be"
        yield f"It left {1 - cost / budget:.0%} of the budget unspent. {cause} what holds it back."


def _bars(results: Results, summary: pl.DataFrame, inks: Mapping[str, Pen]) -> Iterator[dict[str, object]]:
    for bidder, ratio in summary.select("bidder", "ratio").iter_rows():
        yield {
            "bidder": bidder,
            "colour": inks[bidder].colour,
            "width": f"{ratio or 0:.2%}",
            "interval": [f"{end:.2%}" for end in results.interval(bidder) or ()],
            "label": "-" if ratio is None else f"{ratio:.1%}",
        }


def _campaigns(results: Results, bidders: list[str]) -> Iterator[Section]:
    weakest = results.summary("campaign").filter(bidder=bidders[0]).sort("ratio", nulls_last=True, maintain_order=True)
    if len(weakest) > 1:
        about = f"Mean R / R*, starting with the campaigns where {bidders[0]} did worst."
        if (hidden := len(weakest) - MOST_CAMPAIGNS_SHOWN) > 0:
            about += f" The other {hidden:,} are in --csv and --json."
        shown = weakest["campaign"].head(MOST_CAMPAIGNS_SHOWN).to_list()
        yield Section("By campaign", [about], table=campaign_columns(results, bidders, shown))
