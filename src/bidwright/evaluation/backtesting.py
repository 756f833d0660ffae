"""The backtest: train bidders on earlier episodes, and score them on later ones against the hindsight optimum."""

import os
from collections.abc import Iterable, Sequence
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Unpack, get_args

from bidwright.bidders.catalogue import DEFAULT_BIDDER, BidderChoice, choose_bidders
from bidwright.bidders.equipping import equip
from bidwright.errors import SettingsError
from bidwright.evaluation.insights import gather_insight
from bidwright.evaluation.model import Model, load
from bidwright.evaluation.planning import Planner
from bidwright.evaluation.results import Results, Score
from bidwright.evaluation.sources import LogOrSource, ReadOptions, open_log
from bidwright.evaluation.splits import TrainEpisodes
from bidwright.evaluation.trace import write_trace
from bidwright.evaluation.training import check_seed
from bidwright.evaluation.trial import Play
from bidwright.files.atomic import StrPath, check_output
from bidwright.market.budgeting import Budgeting, PriceUnit, parse_fraction
from bidwright.market.protocol import Bidder
from bidwright.market.terms import Auction
from bidwright.progress import progress_bar

LARGEST_LAMBDA_ERROR = 1e6


def backtest(
    log: LogOrSource,
    bidder: BidderChoice | None = None,
    *,
    model: Model | StrPath | None = None,
    budget: float | None = None,
    budget_fraction: float | str | None = None,
    max_bid: float | None = None,
    price_unit: PriceUnit | None = None,
    auction: Auction | None = None,
    target_cpa: float | None = None,
    target_cpc: float | None = None,
    target_roas: float | None = None,
    train: LogOrSource | None = None,
    train_episodes: TrainEpisodes = None,
    rolling: bool = False,
    lambda_error: float | Iterable[float] | None = None,
    score: Score = "value",
    seed: int = 0,
    trace: StrPath | None = None,
    insights: bool = False,
    **reading: Unpack[ReadOptions],
) -> Results:
    """Replay each campaign's test episodes for each bidder.

    Args:
        log: What `read_log` gave, or what it takes. In the second case its options may follow as keywords.
        bidder: Names or `Bidder` objects, each of which is copied and trained for each campaign. By default `auto`.
        model: A trained model or its file. Its options stand wherever none are given here.
        budget: What each campaign may spend in an episode.
        budget_fraction: The budget as a share, such as "1/16", of what every auction of a training episode costs.
        max_bid: The highest bid, in the unit of prices.
        price_unit: "cpm" if prices are per thousand impressions.
        auction: "first" if a win pays its own bid. By default "second".
        target_cpa: The most that an episode may cost for each conversion that it is expected to bring.
        target_cpc: The same for each click.
        target_roas: The least expected revenue for each unit of money spent.
        train: A log to train on. All of `log` is then tested.
        train_episodes: How many of each campaign's first episodes train. By default 70%.
        rolling: Test each episode in turn, trained on all before it. By default from the second.
        lambda_error: Start each test episode at its own lambda* x (1 + error), once for each error.
        score: What ranks the bidders: "value", as R / R*, or real "clicks".
        seed: Makes training repeatable.
        trace: A Parquet file to write every bid to.
        insights: Also gather what `write_report` shows, which takes more replays.
    """
    model_file = [model] if isinstance(model, str | os.PathLike) else []
    saved = model if model is None or isinstance(model, Model) else load(model)
    bidders = [] if saved and bidder is None else choose_bidders(DEFAULT_BIDDER if bidder is None else bidder)
    names = _distinct_names(bidders, saved)
    errors = _lambda_errors(lambda_error)
    check_seed(seed)
    fraction = parse_fraction(budget_fraction)
    budgeting = Budgeting.of(
        saved.budgeting if saved else None,
        budget=budget,
        fraction=fraction,
        max_bid=max_bid,
        price_unit=price_unit,
        auction=auction,
        target_cpa=target_cpa,
        target_cpc=target_cpc,
        target_roas=target_roas,
    )
    bidders = [equip(each, budgeting.terms(None)) for each in bidders]
    saved = saved and saved.under(budgeting)
    if train is not None and train_episodes is not None:
        raise SettingsError("--train and --train-episodes both say what to train on. Give one of them.")
    if rolling and saved:
        raise SettingsError(
            "--rolling trains anew for each episode, so it can't test a --model. Give --bidder instead."
        )

    log = open_log(log, reading, saved.cut if saved else None)
    training_log = None if train is None else open_log(train, reading, log.cut)
    if score not in get_args(Score):
        raise SettingsError(f"--score is {score!r}. Give value or clicks.")
    if score == "clicks" and not log.has_clicks:
        raise SettingsError(f"{log.name} has no `click` column to rank by. Add one, or drop --score clicks.")
    if trace is not None:
        if Path(trace).suffix.lower() in (".csv", ".tsv", ".json", ".txt"):
            raise SettingsError(f"--trace writes Parquet, which {trace} would hide. End its name in .parquet.")
        check_output(trace, [*log.files, *(training_log.files if training_log else ()), *model_file])

    planner = Planner(log, training_log, train_episodes, rolling, budgeting, errors, bidders, saved)
    trials = list(planner.trials())
    plays: dict[str, list[Play]] = {name: [] for name in names}
    gathered = []
    with progress_bar("Backtest", len(trials) * len(names)) as advance:
        for trial in trials:
            for trained in trial.contestants(bidders, seed):
                plays[trained.name].extend(trial.plays(trained, trace=trace is not None))
                if insights:
                    gathered.append(gather_insight(trial, trained))
                advance()
    in_order = list(chain.from_iterable(plays.values()))
    if trace is not None:
        write_trace(trace, in_order, log)
    target = budgeting.terms(None).target
    return Results([play.row for play in in_order], planner.notes, score, target.kind if target else None, gathered)


def _distinct_names(bidders: Sequence[Bidder], saved: Model | None) -> list[str]:
    names = [*([saved.name] if saved else []), *(bidder.name for bidder in bidders)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise SettingsError(f"Two bidders are called {repeated[0]!r}. Drop one, or give its class another `name`.")
    return names


def _lambda_errors(given: float | Iterable[float] | None) -> list[float | None]:
    errors = (
        [] if given is None else list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    )
    for error in errors:
        if not (isinstance(error, Real) and -1 < error <= LARGEST_LAMBDA_ERROR):
            raise SettingsError(f"--lambda-error has {error!r}. Give numbers above -1: 0.3 starts 30% too high.")
    return list(dict.fromkeys(map(float, errors))) or [None]
