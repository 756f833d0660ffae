"""Training one bidder on each campaign of a log."""

import copy
from numbers import Integral
from typing import Unpack

from bidwright.bidders.catalogue import DEFAULT_BIDDER, BidderChoice, choose_bidders
from bidwright.bidders.equipping import equip
from bidwright.errors import SettingsError
from bidwright.evaluation.model import History, Model
from bidwright.evaluation.sources import LogOrSource, ReadOptions, open_log
from bidwright.evaluation.splits import TrainEpisodes, fingerprints, require_training, split_campaign
from bidwright.market.budgeting import Budgeting, PriceUnit, mean_cost, parse_fraction
from bidwright.market.optimum import latest_lambda
from bidwright.market.protocol import Bidder, Training
from bidwright.market.terms import Auction
from bidwright.progress import progress_bar


def train(
    log: LogOrSource,
    bidder: BidderChoice = DEFAULT_BIDDER,
    *,
    budget: float | None = None,
    budget_fraction: float | str | None = None,
    max_bid: float | None = None,
    price_unit: PriceUnit = "impression",
    auction: Auction = "second",
    target_cpa: float | None = None,
    target_cpc: float | None = None,
    target_roas: float | None = None,
    train_episodes: TrainEpisodes = None,
    seed: int = 0,
    **reading: Unpack[ReadOptions],
) -> Model:
    """Train a bidder for each campaign. The arguments are those of `backtest`.

    As there, the first 70% of episodes train by default, which leaves the rest for a fair test.
    Pass `train_episodes="all"` for a model that will bid on new days.
    """
    untrained, *others = choose_bidders(bidder)
    if others:
        raise SettingsError("A model holds one bidder. Give --bidder one name, and train once for each.")
    targets = target_cpa, target_cpc, target_roas
    budgeting = Budgeting(budget, parse_fraction(budget_fraction), max_bid, price_unit, auction, *targets)
    untrained = equip(untrained, budgeting.terms(None))
    check_seed(seed)
    log = open_log(log, reading)
    splits = [split_campaign(log, campaign, train_episodes) for campaign in log.campaigns]
    for split in splits:
        require_training(log, split, untrained.name)

    bidders, histories = {}, {}
    with progress_bar("Campaigns", len(splits)) as advance:
        for split in splits:
            cost = mean_cost(split.training)
            terms = budgeting.terms(cost)
            bidders[split.campaign] = fitted(untrained, Training(split.training, terms, log.cut.slots, seed))
            last_date = str(split.training[-1].name) if log.has_times else None
            histories[split.campaign] = History(
                fingerprints(split.training), cost, latest_lambda(split.training, terms), last_date
            )
            advance()
    return Model(bidders, histories, log.cut, budgeting)


def fitted(untrained: Bidder, training: Training) -> Bidder:
    """A trained copy, so that campaigns share nothing and the caller's object stays as it was."""
    bidder = copy.deepcopy(untrained)
    bidder.fit(training)
    return bidder


def check_seed(seed: object) -> None:
    if not (isinstance(seed, Integral) and int(seed) >= 0):
        raise SettingsError(f"--seed is {seed!r}. Give a whole number from 0.")
