"""Training one bidder on each campaign of a log."""

import copy
from functools import partial
from numbers import Integral
from typing import NamedTuple, Unpack

from bidwright.bidders.catalogue import DEFAULT_BIDDER, BidderChoice, choose_bidders
from bidwright.errors import SettingsError
from bidwright.evaluation.completing import Estimated, completed, count_estimated, estimation_notes
from bidwright.evaluation.events import check_events
from bidwright.evaluation.log_terms import Asked
from bidwright.evaluation.model import History, Model
from bidwright.evaluation.parallel.campaigns import over_campaigns
from bidwright.evaluation.parallel.parts import open_whole
from bidwright.evaluation.parallel.workers import open_workers
from bidwright.evaluation.sources import LogOrSource, ReadOptions, named_columns
from bidwright.evaluation.splits import (
    Split,
    TrainEpisodes,
    check_train_episodes,
    fingerprints,
    require_training,
    split_campaign,
)
from bidwright.logs.auction_log import AuctionLog, Stated
from bidwright.logs.roles import STATED
from bidwright.market.budgeting import Budgeting, PriceUnit, mean_cost, parse_fraction
from bidwright.market.optimum import latest_lambda
from bidwright.market.protocol import Bidder, Training
from bidwright.market.terms import Auction
from bidwright.value.valuer import Valuer


def train(
    log: LogOrSource,
    bidder: BidderChoice = DEFAULT_BIDDER,
    *,
    budget: float | None = None,
    budget_fraction: float | str | None = None,
    max_bid: float | None = None,
    price_unit: PriceUnit | None = None,
    auction: Auction | None = None,
    target_cpa: float | None = None,
    target_cpc: float | None = None,
    target_roas: float | None = None,
    stated_target: bool | None = None,
    train_episodes: TrainEpisodes = None,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    **reading: Unpack[ReadOptions],
) -> Model:
    """Train a bidder for each campaign. The arguments are those of `backtest`.

    As there, the first 70% of episodes train by default, which leaves the rest for a fair test.
    Pass `train_episodes="all"` for a model that will bid on new days.
    A campaign that fails is left out, and named in `Model.failures`. If all fail, the first one's error is raised.
    """
    if len(chosen := choose_bidders(bidder)) > 1:
        raise SettingsError("A model holds one bidder. Give --bidder one name, and train once for each.")
    amounts = {"budget": budget, "fraction": parse_fraction(budget_fraction), "max_bid": max_bid}
    targets = {"target_cpa": target_cpa, "target_cpc": target_cpc, "target_roas": target_roas}
    market = {"price_unit": price_unit, "auction": auction, "stated_target": stated_target}
    asked = Asked(amounts | targets | market, chosen)
    check_seed(seed)
    check_train_episodes(train_episodes)
    with open_workers(jobs, cluster) as workers:
        whole = open_whole(log, reading, None, workers)
        budgeting, notes = asked.on(whole)
        job = partial(_train_campaign, asked.equipped(budgeting)[0], budgeting, train_episodes, seed)
        trained, failures = over_campaigns({name: partial(job, name) for name in whole.campaigns}, workers, whole)

    notes += dict.fromkeys(note for each in trained.values() for note in each.notes)
    valuers = {name: each.valuer for name, each in trained.items() if each.valuer}
    if valuers:
        notes.append(f"{whole.name}: the values were learned from its features, and the model holds that too.")
    notes += estimation_notes(whole.name, [each.estimated for each in trained.values()])
    return Model(
        {name: each.bidder for name, each in trained.items()},
        {name: each.history for name, each in trained.items()},
        whole.cut,
        budgeting,
        valuers,
        named_columns(reading),
        failures,
        notes,
    )


class _Trained(NamedTuple):
    bidder: Bidder
    history: History
    valuer: Valuer | None
    notes: list[str]
    estimated: Estimated


def _train_campaign(
    untrained: Bidder, budgeting: Budgeting, train_episodes: TrainEpisodes, seed: int, campaign: str, log: AuctionLog
) -> _Trained:
    as_logged = Split(campaign, split_campaign(log, campaign, train_episodes).training, [])
    require_training(log, as_logged, untrained.name)
    own = budgeting.for_campaign(log.stated.get(campaign, Stated({})))
    split, valuer = completed(as_logged, dict.fromkeys(as_logged.training, log))
    episodes = split.training
    notes = check_events(log, campaign, episodes[0], [untrained], budgeting)
    terms = own.terms(cost := mean_cost(episodes))
    bidder = fitted(untrained, Training(episodes, terms, log.cut.slots, seed))
    last_date = str(episodes[-1].name) if log.has_times else None
    stated = {term: getattr(own, term) for term in STATED if getattr(own, term) != getattr(budgeting, term)}
    busiest = max(episode.busiest_slot for episode in episodes)
    history = History(
        fingerprints(as_logged.training), cost, latest_lambda(episodes, terms), last_date, stated, busiest
    )
    return _Trained(bidder, history, valuer, notes, count_estimated(episodes))


def fitted(untrained: Bidder, training: Training) -> Bidder:
    """A trained copy, so that campaigns share nothing and the caller's object stays as it was."""
    bidder = copy.deepcopy(untrained)
    bidder.fit(training)
    return bidder


def check_seed(seed: object) -> None:
    if not (isinstance(seed, Integral) and int(seed) >= 0):
        raise SettingsError(f"--seed is {seed!r}. Give a whole number from 0.")
