"""The parts of a backtest's page that rest on its insights: the day, lambda errors, budgets and training."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter
from numpy.typing import ArrayLike

from bidwright.evaluation.insights import BUDGET_FACTORS, Day, Insight
from bidwright.evaluation.results import Results
from bidwright.logs.auction_log import DEFAULT_CAMPAIGN
from bidwright.report.backtest import error_columns
from bidwright.report.charts import REFERENCE, Pen, as_url, line_chart
from bidwright.report.tables import Columns, amount
from bidwright.report.wording import counted, listed, time_in_episode

ALL_BUT_GONE, EARLY = 0.99, 0.9  # of the budget, and of the episode
LAMBDA_RANGE = 1.5  # a bidder that is giving up would squash the others' lines

Line = tuple[str, Pen, ArrayLike, ArrayLike]


class Chart(NamedTuple):
    url: str
    alt: str
    legend: Sequence[tuple[str, Pen]]
    caption: str


class Section(NamedTuple):
    title: str
    paragraphs: Sequence[str]
    charts: Sequence[Chart] = ()
    table: Columns | None = None


class Study:
    """The insights of the episodes that were studied closely, by bidder, best first."""

    def __init__(self, results: Results, pens: Mapping[str, Pen]) -> None:
        self._results, self._pens, self._best = results, pens, next(iter(pens))
        self._insights = {name: [i for i in results.insights if i.bidder == name and i.days] for name in pens}
        self._days = {name: [day for each in own for day in each.days] for name, own in self._insights.items()}
        self._first: Insight = self._insights[self._best][0]

    def sections(self) -> list[Section]:
        return [self._through_the_day(), self._lambda_errors(), self._value_against_budget(), self._training()]

    def advice(self) -> list[str]:
        """What the best bidder's pacing and its other budgets say."""
        lines, days = [], self._days[self._best]
        if early := [time for day in days if (time := _runs_out(day)) is not None and time < EARLY]:
            lines.append(
                f"{self._best} had spent its budget before the last tenth of the episode in {len(early)} of the "
                f"{len(days)} studied, at the earliest by {self._moment(min(early))}."
            )
        by_factor = self._budgets.filter(bidder=self._best).rows_by_key("factor", named=True, unique=True)
        half, same, double = (by_factor[factor] for factor in (0.5, 1.0, 2.0))
        if same["value"] > 0:
            more, less = (_change(other["value"] / same["value"]) for other in (double, half))
            lines.append(f"With twice the budget, {self._best} won {more} value; with half, {less}.")
            gain, extra = double["value"] - same["value"], double["cost"] - same["cost"]
            if gain > 0 and extra > 0 and not self._results.target_kind:  # a target says already what value is worth
                lines[-1] += (
                    f" A unit of value costs {amount(same['cost'] / same['value'])} now, and each extra one from "
                    f"doubling cost {amount(extra / gain)}: raise the budget if a unit is worth more to you than that."
                )
        return lines

    def _through_the_day(self) -> Section:
        table = {
            "Bidder": list(self._days),
            **{
                f"Spent by {self._moment(time)}": [
                    f"{np.mean([np.interp(time, day.clock, day.spent) for day in days]):.0%}"
                    for days in self._days.values()
                ]
                for time in (0.25, 0.5, 0.75, 1)
            },
            "Ran out, at the earliest": [
                self._moment(min(times)) if (times := list(filter(None, map(_runs_out, days)))) else "never"
                for days in self._days.values()
            ],
        }
        about = "A bidder bids value / lambda, so a higher lambda means lower bids. " + self._without_lambda
        charts = [self._spend_chart(), *self._lambda_chart()]
        return Section("Spend and lambda through the day", [about, self._basis], charts, table)

    def _spend_chart(self) -> Chart:
        days = self._days[self._best]
        clock = days[0].clock
        lines: list[Line] = [
            (name, self._pens[name], clock, np.mean([day.spent for day in own], axis=0))
            for name, own in self._days.items()
        ]
        if len(best := [day.best_spent for day in days if day.best_spent is not None]) == len(days):
            lines.append(("optimum", REFERENCE, clock, np.mean(best, axis=0)))
        axes = self._day_axes(lines, "Budget spent")
        axes.set_ylim(-0.02, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        alt = "The share of the budget that each bidder had spent, through the episode. The next table has the figures."
        return _chart(axes, lines, alt, f"Spend, as a mean over {counted(len(days), 'episode')}.")

    def _lambda_chart(self) -> list[Chart]:
        days = {name: own[-1] for name, own in self._days.items() if self._insights[name][0].has_lambda}
        if not (days := {name: day for name, day in days.items() if np.isfinite(day.lambdas).any()}):
            return []
        lines: list[Line] = [
            (name, self._pens[name], day.clock.repeat(2)[1:-1], day.lambdas.repeat(2)) for name, day in days.items()
        ]
        day, medians = next(iter(days.values())), {name: float(np.nanmedian(day.lambdas)) for name, day in days.items()}
        if day.best_lambda:
            lines.append(("optimum", REFERENCE, [0, 1], [day.best_lambda] * 2))
            medians["the optimum"] = day.best_lambda
        axes = self._day_axes(lines, "Lambda")
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        usual_low, usual_high = np.nanquantile([day.lambdas for day in days.values()], [0.05, 0.95])
        low = max(low, min(usual_low, *medians.values()) / LAMBDA_RANGE)
        high = min(high, max(usual_high, *medians.values()) * LAMBDA_RANGE)
        axes.set_ylim(low / 1.6, high * 1.6)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        axes.yaxis.set(major_formatter=FuncFormatter(lambda tick, _: f"{tick:.3g}"), minor_formatter=NullFormatter())

        campaign = self._insights[self._best][-1].campaign
        caption = f"Lambda in episode {day.episode}{f' of campaign {campaign}' * (campaign != DEFAULT_CAMPAIGN)}"
        caption += ", as value over the bid placed"
        if self._first.budgeting.auction == "first" or self._results.target_kind:
            caption += ", after any shading or cost target"
        usual = ", ".join(f"{name} {median:.3g}" for name, median in medians.items())
        alt = f"Each bidder's lambda through one episode. The medians are: {usual}."
        return [_chart(axes, lines, alt, f"{caption}. A line breaks where there was no auction, bid or budget.")]

    def _lambda_errors(self) -> Section:
        title = "Starting from a wrong lambda"
        if not any(own[0].has_lambda for own in self._insights.values()):
            return Section(title, ["None of these bidders has a lambda, so none can start from a wrong one."])
        rows = [row for own in self._insights.values() for each in own for row in each.by_error]
        about = (
            "R / R* when an episode starts at its own best lambda times (1 + error). Below 0, the first bids are too "
            f"high. A level row is a bidder that recovers from a bad guess. {self._without_lambda}"
        )
        table = error_columns(replace(self._results, rows=rows) if rows else self._results, list(self._pens), digits=3)
        return Section(title, [about, self._sample * bool(rows)], table=table)

    @cached_property
    def _budgets(self) -> pl.DataFrame:
        """Means for an episode of one campaign."""
        rows = [
            (name, factor, row.budget, row.cost, row.value, row.optimum)
            for name, own in self._insights.items()
            for each in own
            for factor, rows in each.by_budget.items()
            for row in rows
        ]
        schema = {"bidder": pl.String} | dict.fromkeys(("factor", "budget", "cost", "value", "optimum"), pl.Float64)
        return pl.DataFrame(rows, schema, orient="row").group_by("bidder", "factor", maintain_order=True).mean()

    def _value_against_budget(self) -> Section:
        best = self._budgets.filter(bidder=self._best)
        values = {name: self._budgets.filter(bidder=name)["value"] for name in self._pens}
        lines: list[Line] = [(name, self._pens[name], BUDGET_FACTORS, own) for name, own in values.items()]
        lines.append(("optimum", REFERENCE, BUDGET_FACTORS, best["optimum"]))
        axes = _axes(lines, "Budget, as a multiple of the one tested", "Value in an episode")
        axes.set_xticks(BUDGET_FACTORS, ["\N{VULGAR FRACTION ONE QUARTER}", "\N{VULGAR FRACTION ONE HALF}", *"124"])
        axes.set(xlim=0, ylim=0)
        alt = "The value that each bidder and the optimum won, against the budget. The next table has the figures."
        figures = {
            "Budget": best["budget"],
            "optimum": best["optimum"],
            **values,
            f"{self._best}'s spend": best["cost"],
        }
        table = {"Multiple": list(figures)}
        table |= {
            f"{factor:g}": [amount(own[at]) for own in figures.values()] for at, factor in enumerate(BUDGET_FACTORS)
        }
        about = (
            "The value won in the same episodes with other budgets, for which no bidder trained again. A log of won "
            "auctions shows nothing of the market above the bids that won them, so a larger budget may buy more than "
            "this, and at other prices."
        )
        if self._results.target_kind:
            about += " Value is shown before the penalty for missing the target, so a bidder may pass the optimum."
        chart = _chart(axes, lines, alt, "Means for one campaign's episode.")
        return Section("Value against budget", [about, self._sample], [chart], table)

    def _training(self) -> Section:
        lines: list[Line] = []
        scores, loopless, untrained = [], list[str](), list[str]()
        for name, own in self._insights.items():
            if curves := [each.training_curve for each in own if each.training_curve]:
                mean = np.mean([list(curve.values()) for curve in curves], axis=0)
                lines.append((name, self._pens[name], list(curves[0]), mean))
                scores.append(f"{name} went from {mean[0]:.1%} to {mean[-1]:.1%}, with a best of {mean.max():.1%}.")
            else:
                (loopless if own[0].training_curve is None else untrained).append(name)
        paragraphs = [
            f"No curve for {listed(loopless)}: only DRLB records one, as it trains step by step on your log."
            * bool(loopless),
            f"No curve for {listed(untrained)}: it came from a model file, which keeps none, or had nothing to learn."
            * bool(untrained),
        ]
        if not lines:
            return Section("Training curves", paragraphs)
        axes = _axes(lines, "Steps of training", "R / R*")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        caption = (
            "On the training episodes, from widely spread starting lambdas, so not a test score. The best network "
            "along the way is kept. Several campaigns or rolling steps are averaged."
        )
        return Section("Training curves", paragraphs, [_chart(axes, lines, " ".join(scores), caption)])

    @property
    def _sample(self) -> str:
        studied = len(self._days[self._best])
        episodes = len({(row.campaign, row.episode) for row in self._results.rows})
        return f"From {studied:,} of the {episodes:,} test episodes: the first ones, to save time." * (
            studied < episodes
        )

    @property
    def _basis(self) -> str:
        error = self._first.start_error
        return self._sample + ("" if error is None else f" Here and for other budgets, the lambda error is {error:+g}.")

    @property
    def _without_lambda(self) -> str:
        names = [name for name, own in self._insights.items() if not own[0].has_lambda]
        return f"{listed(names)} {'has' if len(names) == 1 else 'have'} no lambda." * bool(names)

    def _time(self, share: float) -> str:
        return time_in_episode(share, self._first.has_times)

    def _moment(self, share: float) -> str:
        return self._time(share) + " through" * (not self._first.has_times)

    def _day_axes(self, lines: Sequence[Line], ylabel: str) -> Axes:
        axes = _axes(lines, "Time of day" if self._first.has_times else "Share of the episode gone", ylabel)
        axes.set_xticks(ticks := [0, 0.25, 0.5, 0.75, 1], list(map(self._time, ticks)))
        axes.set_xlim(0, 1)
        return axes


def _axes(lines: Sequence[Line], xlabel: str, ylabel: str) -> Axes:
    return line_chart([line[1:] for line in lines], xlabel, ylabel)


def _chart(axes: Axes, lines: Sequence[Line], alt: str, caption: str) -> Chart:
    return Chart(as_url(cast(Figure, axes.figure)), alt, [line[:2] for line in lines], caption)


def _runs_out(day: Day) -> float | None:
    return float(day.clock[np.argmax(day.spent >= ALL_BUT_GONE)]) if day.spent[-1] >= ALL_BUT_GONE else None


def _change(ratio: float) -> str:
    return f"{abs(ratio - 1):.0%} {'more' if ratio >= 1 else 'less'}"
