"""What the HTML report shows of one bidder in one trial, beyond its rows. It takes more replays, so it is rationed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec
import numpy as np

from bidwright.bidders.drlb import DRLB
from bidwright.bidders.wrapper import innermost
from bidwright.evaluation.results import Row
from bidwright.evaluation.trial import Play, Trial
from bidwright.logs.auction_log import DEFAULT_SLOTS, Episode, Floats
from bidwright.market.budgeting import Budgeting
from bidwright.market.optimum import hindsight_optimum
from bidwright.market.protocol import Bidder
from bidwright.market.terms import Terms

MOST_TRIALS, MOST_EPISODES = 8, 6
MOST_AUCTIONS = {"second": 10_000_000, "first": 1_000_000}  # shading and its optimum take over ten times as long
LAMBDA_ERRORS = (-0.9, -0.6, -0.3, -0.1, 0.1, 0.3, 0.6, 1.2, 2.0)
BUDGET_FACTORS = (0.25, 0.5, 1.0, 2.0, 4.0)


class Day(NamedTuple):
    """How an episode went."""

    episode: int | str
    clock: Floats
    """Times from 0 to 1."""
    spent: Floats
    """The share of the budget that was gone by each time."""
    lambdas: Floats
    """Value over bid between each time and the next, in the unit of prices. NaN where no bid was freely set."""
    best_spent: Floats | None
    best_lambda: float | None
    """The optimum's, where a bidder could have done the same: under second price, with no cost target."""


@dataclass(frozen=True)
class Insight:
    bidder: str
    campaign: str
    budgeting: Budgeting
    has_lambda: bool
    has_times: bool
    start_error: float | None
    """The lambda error of `days` and `by_budget`."""
    days: Sequence[Day] = ()
    by_budget: Mapping[float, Sequence[Row]] = field(default_factory=dict)
    """The same episodes, with the budget times each factor."""
    by_error: Sequence[Row] = ()
    """The same episodes at the usual nine errors, where the backtest had none."""
    training_curve: Mapping[int, float] | None = None
    """None for a bidder that has no training loop, and empty where it didn't run."""


def gather_insight(trial: Trial, trained: Bidder) -> Insight:
    error = min(trial.lambda_errors, key=lambda error: abs(error or 0))
    test = trial.split.test
    insight = Insight(trained.name, trial.split.campaign, trial.budgeting, trained.has_lambda, test[0].has_times, error)
    if trial.number >= MOST_TRIALS:
        return insight

    plays = list(_variant(trial, 1.0, (error,)).plays(trained, trace=True))
    by_budget = {
        factor: _rows(_variant(trial, factor, (error,)), trained) if factor != 1 else [play.row for play in plays]
        for factor in BUDGET_FACTORS
    }
    learner = innermost(trained)
    return replace(
        insight,
        days=[_day(play, trial.terms) for play in plays],
        by_budget=by_budget,
        by_error=_rows(_variant(trial, 1.0, LAMBDA_ERRORS), trained) if error is None else (),
        training_curve=learner.training_curve if isinstance(learner, DRLB) else None,
    )


def _variant(trial: Trial, factor: float, errors: tuple[float | None, ...]) -> Trial:
    """The trial's first episodes under another budget. It is kept on the trial, so that bidders share its optima."""
    test = trial.split.test[:MOST_EPISODES]
    affordable = np.cumsum(list(map(len, test))) <= MOST_AUCTIONS[trial.terms.auction]
    split = replace(trial.split, test=test[: max(int(affordable.sum()), 1)])
    terms = msgspec.structs.replace(trial.terms, budget=trial.terms.budget * factor)
    return trial.variants.setdefault((factor, errors), replace(trial, split=split, terms=terms, lambda_errors=errors))


def _rows(trial: Trial, trained: Bidder) -> list[Row]:
    return [play.row for play in trial.plays(trained, trace=False)]


def _day(play: Play, terms: Terms) -> Day:
    """Lambda is read off the bids, so that it holds whatever a cost target or shading did to them."""
    episode, bids, won = play.episode, play.outcome.bids, play.outcome.won
    assert bids is not None
    assert won is not None
    slots = np.linspace(0, episode.slots, min(episode.slots, DEFAULT_SLOTS) + 1).astype(np.int64)
    edges, budget = episode.slot_starts[slots], terms.budget or 1.0

    spent = _running((bids if terms.auction == "first" else episode.price) * won)
    most = np.minimum(terms.budget - spent[:-1], terms.max_bid)
    is_free = (bids > 0) & (bids < most * (1 - 1e-6))
    value, bid = (np.diff(_running(amounts * is_free)[edges]) for amounts in (episode.value, bids))
    lambdas = np.divide(value, bid, out=np.full(len(bid), np.nan), where=(bid > 0) & (value > 0))

    best_lambda = hindsight_optimum(episode, terms).lambda_ if terms.auction == "second" and not terms.target else None
    best_spent = _best_spend(episode, terms, best_lambda)[edges] / budget if best_lambda else None
    return Day(episode.name, slots / episode.slots, spent[edges] / budget, lambdas, best_spent, best_lambda)


def _best_spend(episode: Episode, terms: Terms, lambda_: float) -> Floats:
    """Auctions that tie for the last of the budget are each bought in part."""
    price = episode.price * (episode.price <= terms.max_bid)
    sure, possible = (_running(price * (episode.value >= price * lambda_ * slack)) for slack in (1 + 1e-9, 1 - 1e-9))
    tied = possible - sure
    spend: Floats = sure + tied * min((terms.budget - sure[-1]) / (tied[-1] or 1), 1)
    return spend


def _running(amounts: Floats) -> Floats:
    return np.cumulative_sum(amounts, include_initial=True)
