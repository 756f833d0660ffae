"""The server's TOML file. Money is in its currency, bids are per thousand impressions, and times are in seconds."""

import datetime
import os
import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct, structs

from bidwright.bandit.settings import DEFAULT_EXPLORE
from bidwright.errors import SettingsError
from bidwright.files.settings import read_settings
from bidwright.market.terms import Terms
from bidwright.serve.ledger.accounts import Limits

DAY = 86_400
MOST_MONEY = 10**9  # its billionths fit in 64 bits

Id = Annotated[str, Meta(pattern=r"^[^/\x00-\x1f]*[^/\s\x00-\x1f]\Z", max_length=100)]
Money = Annotated[float, Meta(ge=0, le=MOST_MONEY)]
Positive = Annotated[float, Meta(gt=0, le=MOST_MONEY)]
Rate = Annotated[float, Meta(gt=0, le=1)]
Seconds = Annotated[float, Meta(gt=0, le=DAY)]
Pixels = Annotated[int, Meta(gt=0)]
Currency = Annotated[str, Meta(pattern=r"^[A-Z]{3}\Z")]


class _Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Exchange(_Section, frozen=True):
    id: Id
    secret: str = ""
    secret_env: str = ""
    """The environment variable that holds the secret, in place of `secret`."""
    bill_on: Literal["burl", "nurl"] = "burl"
    expiry: Seconds = 120.0
    billing_window: Seconds = 3600.0
    seat: str = ""
    sends_values: bool = False

    def __post_init__(self) -> None:
        if bool(self.secret) == bool(self.secret_env):
            raise SettingsError(f"Exchange {self.id!r} needs either `secret` or `secret_env`")
        if not self.key:
            raise SettingsError(f"Exchange {self.id!r} has no secret: set the variable {self.secret_env}")
        if self.billing_window < self.expiry:
            raise SettingsError(f"Exchange {self.id!r} has a billing_window shorter than its expiry. Lengthen it")

    @property
    def key(self) -> str:
        return self.secret or os.environ.get(self.secret_env, "")


class Creative(_Section, frozen=True):
    id: Id
    width: Pixels
    height: Pixels
    markup: str = ""
    image: str = ""
    landing: str = ""
    domain: str = ""
    """The advertiser's. By default the landing page's."""
    categories: tuple[str, ...] = ()
    attributes: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.markup) == bool(self.image):
            raise SettingsError(f"Creative {self.id!r} needs either `markup` or `image`")
        if not all(is_web_address(url) for url in (self.image, self.landing) if url):
            raise SettingsError(f"Creative {self.id!r}: `image` and `landing` must start with https:// or http://")
        if not self.landing and (self.image or "{click_url}" in self.markup):
            raise SettingsError(f"Creative {self.id!r} needs `landing`, the page that a click leads to")
        if not (self.domain or self.landing):
            raise SettingsError(f"Creative {self.id!r} needs `landing` or `domain`, so that blocklists can be obeyed")


class Targeting(_Section, frozen=True):
    """An empty list admits anything."""

    exchanges: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    excluded_domains: tuple[str, ...] = ()
    countries: tuple[Annotated[str, Meta(pattern=r"^[A-Za-z]{2,3}\Z")], ...] = ()
    os: tuple[str, ...] = ()
    device_types: tuple[int, ...] = ()
    deals: tuple[str, ...] = ()


class Campaign(_Section, frozen=True):
    id: Id
    creatives: Annotated[tuple[Creative, ...], Meta(min_length=1)]
    budget: Money | None = None
    lifetime_budget: Money | None = None
    target_cpa: Positive | None = None
    target_cpc: Positive | None = None
    target_roas: Positive | None = None
    paused: bool = False
    start: datetime.date = datetime.date.min
    end: datetime.date | None = None
    hours: Annotated[tuple[Annotated[int, Meta(ge=0, le=23)], ...], Meta(min_length=1)] = tuple(range(24))
    timezone: str | None = None
    bidder: str | None = None
    model: str | None = None
    model_campaign: str | None = None
    max_bid: Positive | None = None
    click_rate: Rate | None = None
    conversion_rate: Rate | None = None
    revenue: Positive | None = None
    trust_predictions: bool = False
    attribution_window: Annotated[float, Meta(gt=0, le=90 * DAY)] = 7.0 * DAY
    choose_creatives: bool = False
    targeting: Targeting = Targeting()

    def __post_init__(self) -> None:
        self.check(self.limits)
        if self.end and self.end < self.start:
            raise SettingsError(f"Campaign {self.id!r} ends before it starts. Correct the dates")
        if (self.model and self.bidder) or (self.model_campaign and not self.model):
            raise SettingsError(f"Campaign {self.id!r}: give `bidder`, or else `model` and perhaps `model_campaign`")
        _refuse_twins(f"creatives of {self.id!r}", (creative.id for creative in self.creatives))

    @property
    def limits(self) -> Limits:
        return Limits(*(getattr(self, name) for name in Limits.__struct_fields__))

    def check(self, limits: Limits) -> None:
        if limits.budget is None and (limits.lifetime_budget is None or self.end is None):
            raise SettingsError(f"Campaign {self.id!r} needs a daily `budget`, or a `lifetime_budget` and an `end`")
        if sum(target is not None for target in structs.astuple(limits)[2:5]) > 1:
            raise SettingsError(f"Campaign {self.id!r} has more than one cost target. Keep one")
        Terms(0, target_cpa=limits.target_cpa, target_cpc=limits.target_cpc, target_roas=limits.target_roas)


class Selection(_Section, frozen=True):
    """A bandit behind `/choose` and `/reward`."""

    id: Id
    actions: list[str | int] | dict[str, dict[str, Any]] | None = None
    model: str | None = None
    policy: str = "auto"
    reward_range: tuple[float, float] = (0, 1)
    explore: float = DEFAULT_EXPLORE
    window: float = 3600
    half_life: float | None = None

    def __post_init__(self) -> None:
        if self.model is None and not self.actions:
            raise SettingsError(f"Bandit {self.id!r} needs `actions` or a `model`")
        if self.model and structs.astuple(self)[2:] != (self.model, *self.__struct_defaults__[2:]):
            raise SettingsError(f"Bandit {self.id!r} takes its settings from its model. Give only `actions` beside it")


class Config(_Section, frozen=True):
    exchanges: tuple[Exchange, ...] = ()
    campaigns: Annotated[tuple[Campaign, ...], Meta(max_length=20_000)] = ()
    bandits: tuple[Selection, ...] = ()
    currency: Currency = "USD"
    rates: dict[Currency, Positive] = {}
    """What one unit of each other currency is worth in `currency`."""
    url: str = ""
    """Where exchanges and browsers reach this server. By default, where the bid request did."""

    def __post_init__(self) -> None:
        if not (self.campaigns or self.bandits):
            raise SettingsError("There is nothing to serve. Add [[campaigns]] or [[bandits]]")
        if self.campaigns and not self.exchanges:
            raise SettingsError("Campaigns need an exchange to bid on. Add [[exchanges]]")
        if self.url and not (is_web_address(self.url) and re.fullmatch(r"[\w:/.\[\]~%-]+", self.url, re.ASCII)):
            raise SettingsError(f"url is {self.url!r}. Give one like https://bids.example.com, with no query")
        for name in ("exchanges", "campaigns", "bandits"):
            _refuse_twins(name, (each.id for each in getattr(self, name)))
        if len({exchange.key.replace(" ", "+") for exchange in self.exchanges}) < len(self.exchanges):
            raise SettingsError("Two exchanges have the same secret. Give each its own")
        exchanges = {exchange.id for exchange in self.exchanges}
        for campaign in self.campaigns:
            if unknown := set(campaign.targeting.exchanges) - exchanges:
                raise SettingsError(f"Campaign {campaign.id!r} targets {min(unknown)!r}, which is not in [[exchanges]]")


# Usual mistakes, by what the decoder says of them.
_MENDS = {
    r"got `object` - at `\$.*(exchanges|campaigns|creatives|bandits)`": "Give its heading double brackets: [[...]]",
    r"missing required field `creatives`|unknown field `creatives`": "List each under [[campaigns.creatives]]",
    r"unknown field `(currency|rates|url)` - at": "Move it to the top of the file, above the first heading",
    rf"unknown field `({'|'.join(Targeting.__struct_fields__)})` - at": "Put it under [campaigns.targeting]",
    r"unknown field": "Check its spelling and its heading against docs/serving.md",
    r"\.hours(\[\d+\])?`": "List each hour, from 0 to 23, as in [9, 10, 11]",
    r"\.(start|end)`": "Give a date alone, as in 2027-01-31",
    r"\.id`": "Give up to 100 letters in quotes, with no slash",
    r"\.countries": 'Give a list of codes, as in ["DEU", "USA"]',
    r"\.device_types": "Give a list of OpenRTB's numbers: 2 is a computer, 4 a phone and 5 a tablet",
    r"\.currency`": "Give three capitals, as in EUR",
    r"\.(click|conversion)_rate`": "Give a share, as in 0.002 for 0.2%",
    r"Expected `(float|int)[^`]*`, got `str`": "Give a bare number, as in 1500",
    r"Expected `array`": "Put it in square brackets",
}


def read_config(path: str) -> Config:
    try:
        return read_settings(path, Config)
    except SettingsError as error:
        if mend := next((mend for mistake, mend in _MENDS.items() if re.search(mistake, str(error))), None):
            fault = re.sub(r"Expected `str` matching regex '.*'", "That is not valid", str(error))
            raise SettingsError(f"{fault}. {mend}.") from error
        raise


def is_web_address(url: str) -> bool:
    try:
        return url.startswith(("https://", "http://")) and url.isprintable() and bool(urlsplit(url).hostname)
    except ValueError:
        return False


def _refuse_twins(what: str, ids: Iterable[str]) -> None:
    for name, count in Counter(ids).items():
        if count > 1:
            raise SettingsError(f"{count} {what} have the id {name!r}. Give each its own")
