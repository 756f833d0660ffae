"""Which bidder won a backtest, and how sure that is, in words."""

import math
from statistics import fmean
from typing import NamedTuple

import polars as pl

from bidwright.evaluation.results import FEWEST_FOR_INTERVAL, Results, margin_of_mean
from bidwright.report.wording import counted


class Lead(NamedTuple):
    """One bidder's mean gain over another in the same episodes."""

    mean: float
    margin: float | None
    """Of a 95% interval. None with too few episodes."""
    ahead: int
    draws: int


def paired_lead(results: Results, bidder: str, rival: str) -> Lead:
    """As in `Results.interval`, the rows of one episode are one draw, across campaigns and lambda errors."""
    rows, figure = results.to_polars(), "clicks" if results.ranked_by == "clicks" else "ratio"
    gain = pl.col(figure) - rows.filter(bidder=rival)[figure]
    gains = rows.filter(bidder=bidder).select("episode", gain=gain).drop_nulls()
    draws = gains.group_by("episode", maintain_order=True).agg("gain")["gain"].to_list()
    return Lead(fmean(gains["gain"]), margin_of_mean(draws), sum(sum(draw) > 0 for draw in draws), len(draws))


def verdict(results: Results, summary: pl.DataFrame) -> list[str]:
    """The verdict in a sentence, and then how far its lead can be trusted."""
    best, *others = summary.iter_rows(named=True)
    name = best["bidder"]
    if best["ratio"] is None:
        return ["There is no verdict: within these terms, no test episode had anything of value to buy."]
    if interval := results.interval(name):
        certainty = "95% interval {:.1%} to {:.1%}".format(*interval)
    else:
        draws = len({row.episode for row in results.rows if row.ratio is not None})
        certainty = f"no interval from only {counted(draws, 'distinct episode')}"
    share = f"{best['ratio']:.1%} of the most value that the {'terms' if results.target_kind else 'budget'} allowed"
    if not others:
        return [f"{name} won {share} ({certainty}).", "No other bidder was tested. To compare, give --bidder several."]
    did = f"won the most clicks, {best['clicks']:,.0f}, and" if results.ranked_by == "clicks" else "did best, winning"
    return [f"{name} {did} {share} ({certainty}).", _lead(results, name, others[0]["bidder"])]


def _lead(results: Results, bidder: str, rival: str) -> str:
    mean, margin, ahead, draws = paired_lead(results, bidder, rival)
    if mean <= 0:
        return f"{rival} did just as well."
    scale, unit = (1, "clicks an episode") if results.ranked_by == "clicks" else (100, "points")
    digits = max(1, min(-math.floor(math.log10(mean * scale)), 4))
    lead = f"Its lead over {rival} is {mean * scale:.{digits}f} {unit}"
    record = f"it was ahead in {ahead:,} of {counted(draws, 'episode')}"
    if len({row.campaign for row in results.rows}) > 1:
        record += ", taking campaigns together"
    if margin is None:
        return f"{lead}, and {record}: too few to rule out chance, which takes {FEWEST_FOR_INTERVAL}."
    interval = f"95% interval {(mean - margin) * scale:.{digits}f} to {(mean + margin) * scale:.{digits}f}"
    judgement = "That is more than chance explains." if mean > margin else "That could be chance."
    return f"{lead} on the same episodes ({interval}), and {record}. {judgement}"
