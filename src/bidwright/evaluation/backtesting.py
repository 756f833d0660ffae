"""The backtest: train bidders on earlier episodes, and score them on later ones against the hindsight optimum."""

import os
from collections.abc import Iterable, Sequence
from itertools import chain
from numbers import Real
from typing import Unpack, get_args

from bidwright.bidders.catalogue import BidderChoice, choose_bidders
from bidwright.errors import SettingsError
from bidwright.evaluation.budgeting import Budgeting, PriceUnit, mean_cost, parse_fraction
from bidwright.evaluation.model import History, Model, load
from bidwright.evaluation.results import Results, Score
from bidwright.evaluation.sources import LogOrSource, ReadOptions, open_log
from bidwright.evaluation.splits import (
    TrainEpisodes,
    fingerprints,
    place,
    split_across_logs,
    split_after,
    split_campaign,
    too_few_episodes,
)
from bidwright.evaluation.trace import write_trace
from bidwright.evaluation.training import check_seed, fitted, require_training
from bidwright.evaluation.trial import Play, Trial
from bidwright.files.atomic import StrPath, check_output
from bidwright.market.protocol import Bidder, Training
from bidwright.progress import progress_bar

DEFAULT_BIDDERS = "flb,bslb,rlb,drlb"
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
    train: LogOrSource | None = None,
    train_episodes: TrainEpisodes = None,
    lambda_error: float | Iterable[float] | None = None,
    score: Score = "value",
    seed: int = 0,
    trace: StrPath | None = None,
    **reading: Unpack[ReadOptions],
) -> Results:
    """Replay each campaign's test episodes for each bidder.

    Args:
        log: What `read_log` gave, or what it takes. In the second case its options may follow as keywords.
        bidder: Names or `Bidder` objects, each of which is copied and trained for each campaign.
        model: A trained model or its file. Its options stand wherever none are given here.
        budget: What each campaign may spend in an episode.
        budget_fraction: The budget as a share, such as "1/16", of what every auction of a training episode costs.
        max_bid: The highest bid, in the unit of prices.
        price_unit: "cpm" if prices are per thousand impressions.
        train: A log to train on. All of `log` is then tested.
        train_episodes: How many of each campaign's first episodes train. By default 70%.
        lambda_error: Start each test episode at its own lambda* x (1 + error), once for each error.
        score: What ranks the bidders: "value", as R / R*, or real "clicks".
        seed: Makes training repeatable.
        trace: A Parquet file to write every bid to.
    """
    model_file = [model] if isinstance(model, str | os.PathLike) else []
    saved = model if model is None or isinstance(model, Model) else load(model)
    bidders = [] if saved and bidder is None else choose_bidders(DEFAULT_BIDDERS if bidder is None else bidder)
    names = _distinct_names(bidders, saved)
    errors = _lambda_errors(lambda_error)
    check_seed(seed)
    fraction = parse_fraction(budget_fraction)
    if saved:
        budgeting = saved.budgeting.overridden(budget, fraction, max_bid, price_unit)
    else:
        budgeting = Budgeting(budget, fraction, max_bid, price_unit or "impression")
    if train is not None and train_episodes is not None:
        raise SettingsError("--train and --train-episodes both say what to train on. Give one of them.")

    log = open_log(log, reading, saved.cut if saved else None)
    training_log = None if train is None else open_log(train, reading, saved.cut if saved else None)
    if score not in get_args(Score):
        raise SettingsError(f"--score is {score!r}. Give value or clicks.")
    if score == "clicks" and not log.has_clicks:
        raise SettingsError(f"{log.name} has no `click` column to rank by. Add one, or drop --score clicks.")
    if trace is not None:
        check_output(trace, [*log.files, *(training_log.files if training_log else ()), *model_file])
    # Every campaign is checked before the first one trains, so that a mistake costs no waiting.
    trials, notes = [], []
    for campaign in log.campaigns:
        if training_log is None:
            split = split_campaign(log, campaign, train_episodes)
        else:
            split = split_across_logs(training_log, log, campaign)
        history = saved.histories[saved.campaign_for(log, campaign)] if saved else History([], None, None)
        seen = {*history.fingerprints, *fingerprints(split.training if training_log else ())}
        if train is None and train_episodes is None:
            split = split_after(log, split, seen)
        elif seen and (repeats := len(seen.intersection(fingerprints(split.test)))):
            notes.append(f"{place(log, campaign)}: {repeats} test episodes were trained on, so scores may flatter.")
        if not split.test:
            raise too_few_episodes(log, campaign, "none is left to test on", "Train on fewer")
        for untrained in bidders:
            if untrained.needs_training or (errors == [None] and history.last_lambda is None):
                require_training(log, split, untrained.name)
        terms = budgeting.terms(mean_cost(split.training) if split.training else history.mean_cost)
        trials.append(Trial(split, terms, budgeting, errors, trace is not None, history.last_lambda))

    plays: dict[str, list[Play]] = {name: [] for name in names}
    with progress_bar("Backtest", len(trials) * len(names)) as advance:
        for trial in trials:
            training = Training(trial.split.training, trial.terms, log.cut.slots, seed)
            restored = [saved.bidders[saved.campaign_for(log, trial.split.campaign)]] if saved else []
            for trained in chain(restored, (fitted(untrained, training) for untrained in bidders)):
                plays[trained.name].extend(trial.plays(trained))
                advance()
    in_order = list(chain.from_iterable(plays.values()))
    if trace is not None:
        write_trace(trace, in_order, log)
    return Results([play.row for play in in_order], notes, score)


def _distinct_names(bidders: Sequence[Bidder], saved: Model | None) -> list[str]:
    names = [*([saved.name] if saved else []), *(bidder.name for bidder in bidders)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise SettingsError(f"Two bidders are called {repeated[0]!r}. Drop one, or give its class another `name`.")
    return names


def _lambda_errors(given: float | Iterable[float] | None) -> list[float | None]:
    errors = [] if given is None else list(given) if isinstance(given, Iterable) else [given]
    for error in errors:
        if not (isinstance(error, Real) and -1 < error <= LARGEST_LAMBDA_ERROR):
            raise SettingsError(f"--lambda-error has {error!r}. Give numbers above -1: 0.3 starts 30% too high.")
    return list(dict.fromkeys(map(float, errors))) or [None]
