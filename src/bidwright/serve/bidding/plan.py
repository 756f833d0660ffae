"""A campaign's settings, joined with its model: who steers it, and what its auctions are worth."""

import hashlib
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from pathlib import Path

from msgspec import structs

from bidwright.bidders.catalogue import DEFAULT_BIDDER, choose_bidders
from bidwright.bidders.equipping import equip
from bidwright.bidders.manual import CPC, CPM
from bidwright.bidders.rlb import RLB
from bidwright.bidders.wrapper import innermost
from bidwright.errors import BidwrightError, SettingsError
from bidwright.evaluation.model import Model, load
from bidwright.logs.auction_log import DEFAULT_SLOTS, Stated
from bidwright.logs.options import time_zone
from bidwright.market.budgeting import IMPRESSIONS_PER_PRICE, TARGETS
from bidwright.market.optimum import LAMBDA_WITHOUT_HISTORY
from bidwright.market.protocol import Bidder
from bidwright.market.terms import Auction, Terms
from bidwright.serve.bidding.valuation import Predictions, Valuation
from bidwright.serve.config import Campaign, Config
from bidwright.serve.ledger.accounts import NANOS, Limits

Models = Callable[[str], tuple[Model, str]]
"""From a file's name in the settings to its model and a digest of its content."""


@dataclass(frozen=True)
class Plan:
    settings: Campaign
    bidder: Bidder
    """As it was trained. Each day has a copy."""
    identity: str
    """Changes with the bidder or its model, after which what the old one learned live is dropped."""
    lambda_0: float
    slots: int
    zone: tzinfo
    prices_per_money: int
    max_bid: float
    """In the bidder's unit of prices."""
    valuation: Valuation
    is_told_values: bool
    busiest_slot: float
    """The most auctions in a slot of its model's log, or 0."""

    @cached_property
    def usual_predictions(self) -> Predictions:
        return self.valuation.predict(None)

    @cached_property
    def nanos_per_price(self) -> float:
        return NANOS / self.prices_per_money

    def terms(self, limits: Limits, budget: float, auction: Auction = "first") -> Terms:
        """Bidders open for first price, since any request may be that. Their shading is used only where one is."""
        targets = limits.target_cpa, limits.target_cpc, limits.target_roas
        return Terms(budget / self.nanos_per_price, self.max_bid, auction, *targets, self.prices_per_money)

    def check(self, limits: Limits) -> None:
        self.settings.check(limits)
        self.bidder.check(terms := self.terms(limits, 0))
        event = terms.target.event if terms.target else "click" if isinstance(self.bidder, CPC) else None
        if event and not self.valuation.predicts(event) and not self.is_told_values:
            setting = {"click": "click_rate", "conversion": "conversion_rate"}.get(event, "revenue")
            raise SettingsError(f"It bids by the {event} to expect, and can't predict that. Give it `{setting}`.")


def model_loader(folder: Path) -> Models:
    loaded: dict[str, tuple[Model, str]] = {}

    def open_model(name: str) -> tuple[Model, str]:
        if name not in loaded:
            loaded[name] = load(folder / name), hashlib.sha256((folder / name).read_bytes()).hexdigest()
        return loaded[name]

    return open_model


def make_plans(config: Config, models: Models, rehearsal: bool) -> list[Plan]:
    is_told_values = rehearsal or any(exchange.sends_values for exchange in config.exchanges)
    plans = []
    for campaign in config.campaigns:
        try:
            plans.append(plan := _plan(campaign, models, is_told_values))
            plan.check(plan.settings.limits)
        except BidwrightError as error:
            # Bidders' messages name the options of a backtest.
            fault = re.sub(r"--(bidder|target-\w+)", lambda option: f"`{option[1].replace('-', '_')}`", str(error))
            raise SettingsError(f"Campaign {campaign.id!r}: {fault}") from error
    return plans


def _plan(settings: Campaign, models: Models, is_told_values: bool) -> Plan:
    max_bid, busiest = settings.max_bid, 0.0
    if settings.model:
        model, digest = models(settings.model)
        name = _campaign_in(model, settings)
        bidder, identity, valuer = model.bidders[name], f"{digest}/{name}", model.valuers.get(name)
        lambda_0, slots, zone = model.histories[name].last_lambda, model.cut.slots, model.cut.timezone
        busiest = model.histories[name].busiest_slot
        trained_under = model.budgeting.for_campaign(Stated(model.histories[name].stated))
        per_money = IMPRESSIONS_PER_PRICE[trained_under.price_unit]
        max_bid = max_bid or (trained_under.max_bid and trained_under.max_bid * 1000 / per_money)
        if not any(getattr(settings, target) for target in TARGETS):
            settings = structs.replace(settings, **{target: getattr(trained_under, target) for target in TARGETS})
    else:
        bidder, *others = choose_bidders(settings.bidder or DEFAULT_BIDDER)
        if others or not bidder.starts_cold:
            raise SettingsError(f"{settings.bidder!r} can't start cold. Give one bidder that can, or train a `model`.")
        identity, valuer, lambda_0, slots, zone, per_money = bidder.name, None, None, DEFAULT_SLOTS, "UTC", 1000

    if isinstance(innermost(bidder), RLB):
        raise SettingsError("rlb counts auctions down one by one, which workers can't share. Train another bidder.")
    if max_bid is None and not isinstance(bidder, CPM):
        raise SettingsError("It needs `max_bid`, the most to pay for a thousand impressions.")
    valuation = Valuation.of(settings, valuer)
    if valuation.is_unknown and not is_told_values:
        raise SettingsError(
            "Its model learned from a log's own values, and live requests have none. Train on a log with features, "
            "or give `click_rate`, or an exchange that `sends_values`."
        )
    # It is made ready for a target even without one, since that may be patched in.
    holds_targets = bidder.holds_targets or bidder.takes_target_cap
    bidder = equip(bidder, Terms(0, auction="first", target_cpa=1.0 if holds_targets else None))
    most = math.inf if max_bid is None else max_bid * per_money / 1000
    lambda_0, place = lambda_0 or LAMBDA_WITHOUT_HISTORY, _zone(settings.timezone or zone)
    return Plan(settings, bidder, identity, lambda_0, slots, place, per_money, most, valuation, is_told_values, busiest)


def _zone(name: str) -> tzinfo:
    try:
        return time_zone(name)
    except SettingsError:
        raise SettingsError(f"timezone {name!r} is not known. Give an IANA name, such as Europe/Berlin.") from None


def _campaign_in(model: Model, settings: Campaign) -> str:
    if model.cut.episode_size:
        raise SettingsError("Its model was trained on episodes cut by count, and budgets last a day. Train on days.")
    name = settings.model_campaign or (
        next(iter(model.bidders)) if len({*model.bidders, *model.failures}) == 1 else settings.id
    )
    if name not in model.bidders:
        raise SettingsError(f"Its model has no campaign {name!r}. Name one that it has in `model_campaign`.")
    return name
