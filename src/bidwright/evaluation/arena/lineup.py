"""Who takes part in the arena, and under which rules."""

import copy
import math
from collections import Counter
from typing import Any, Literal, get_args

import numpy as np
from msgspec import Struct

from bidwright.bidders.catalogue import DEFAULT_BIDDER, MANUAL, choose_bidders
from bidwright.bidders.equipping import equip
from bidwright.bidders.rlb import RLB
from bidwright.errors import SettingsError
from bidwright.market.budgeting import Budgeting
from bidwright.market.protocol import Bidder
from bidwright.market.terms import LARGEST_TARGET, Terms

Buy = Literal["budget", "cpm", "cpc", "ocpm", "ocpc"]
MOST_ADVERTISERS, MOST_SLOTS = 10_000, 100
USUAL_CLICK_RATE, USUAL_CONVERSION_RATE = 0.02, 0.05


class Advertiser(Struct, frozen=True, forbid_unknown_fields=True):
    """Money is in one currency. `max_bid`, and a `cpm` buyer's `bid`, are per thousand impressions."""

    name: str
    budget: float
    """For each day."""
    buy: Buy = "budget"
    bidder: Any = None
    """A name or a `Bidder`. By default `auto` for a budget, and otherwise the bidder that is named like `buy`."""
    bid: float | None = None
    target_cpa: float | None = None
    target_cpc: float | None = None
    target_roas: float | None = None
    max_bid: float | None = None
    click_rate: float = USUAL_CLICK_RATE
    conversion_rate: float = USUAL_CONVERSION_RATE
    revenue: float | None = None
    """What a conversion earns. Without it, value is counted in conversions."""

    def __post_init__(self) -> None:
        try:
            self._check()
            self.new_bidder()
        except SettingsError as error:
            raise SettingsError(f"Advertiser {self.name!r}: {error}") from None

    @property
    def budgeting(self) -> Budgeting:
        return Budgeting(
            self.budget,
            max_bid=self.max_bid,
            price_unit="cpm",
            target_cpa=self.target_cpa,
            target_cpc=self.target_cpc,
            target_roas=self.target_roas,
        )

    @property
    def terms(self) -> Terms:
        return self.budgeting.terms(None)

    @property
    def pays_clicks(self) -> bool:
        return self.buy in ("cpc", "ocpc")

    def new_bidder(self) -> Bidder:
        if self.buy in MANUAL:
            return MANUAL[self.buy](self.bid or 0)
        bidder, *others = choose_bidders(self.bidder or (DEFAULT_BIDDER if self.buy == "budget" else self.buy))
        if others or isinstance(bidder, (RLB, *MANUAL.values())):
            raise SettingsError("give one bidder that steers a lambda or a target. For a manual bid, set `buy`.")
        return equip(copy.deepcopy(bidder), self.terms)

    def _check(self) -> None:
        if self.buy not in get_args(Buy):
            raise SettingsError(f"buy is {self.buy!r}. Give one of {', '.join(get_args(Buy))}.")
        if not (self.name.strip() and 0 < self.click_rate <= 1 and 0 < self.conversion_rate <= 1):
            raise SettingsError("give a name, and a click_rate and conversion_rate above 0 and at most 1.")
        if (self.bid is not None) != (self.buy in MANUAL) or (self.buy in MANUAL and self.bidder):
            raise SettingsError("cpm and cpc buyers need a `bid` and take no `bidder`, and the others take no `bid`.")
        if (self.terms.target is not None) != (self.buy in ("ocpm", "ocpc")):
            raise SettingsError("ocpm and ocpc buyers need a cost target, and the others take none.")
        if not 0 < (1 if self.revenue is None else self.revenue) <= LARGEST_TARGET:
            raise SettingsError(f"revenue is {self.revenue}. Give a finite number above 0.")
        if self.target_roas and self.revenue is None:
            raise SettingsError("target_roas needs `revenue`, what a conversion earns.")


class Lineup(Struct, frozen=True, forbid_unknown_fields=True):
    advertisers: list[Advertiser]
    exposure: tuple[float, ...] = (1.0, 0.8, 0.6)
    """For each ad slot from the top, the chance that its ad is seen. Only then is anything charged."""
    reserve: float = 1.0
    """The least eCPM that wins."""

    def __post_init__(self) -> None:
        _check_size(len(self.advertisers))
        name, count = Counter(each.name.strip() for each in self.advertisers).most_common(1)[0]
        if count > 1:
            raise SettingsError(f"{count} advertisers are called {name!r}. Give each a name of its own.")
        falls = list(self.exposure) == sorted(self.exposure, reverse=True)
        if not (1 <= len(self.exposure) <= MOST_SLOTS and falls and all(0 < rate <= 1 for rate in self.exposure)):
            raise SettingsError(
                f"exposure is {list(self.exposure)}. Give a rate for each of up to {MOST_SLOTS} slots, above 0, "
                "at most 1, and none higher than the one before."
            )
        if not 0 <= self.reserve < math.inf:
            raise SettingsError(f"reserve is {self.reserve}. Give a finite eCPM from 0 up.")


def mixed_field(count: int, auctions_per_day: int, seed: int) -> Lineup:
    """Made-up advertisers that take turns at the ways to buy, with money for a market eCPM of about 10."""
    _check_size(count)
    rng, advertisers = np.random.default_rng([seed, 0]), []
    for number in range(count):
        buy = get_args(Buy)[number % len(get_args(Buy))]
        clicks, conversions, size, keenness = rng.lognormal(0, [0.2, 0.3, 0.4, 0.15]).tolist()
        cpc = 0.25 * keenness / clicks
        terms: dict[str, Any] = {
            "budget": min(0.024 / count, 0.002) * auctions_per_day * size,
            "click_rate": USUAL_CLICK_RATE * clicks,
            "conversion_rate": USUAL_CONVERSION_RATE * conversions,
            "bid": {"cpm": 10 * keenness, "cpc": cpc}.get(buy),
            "target_cpa": cpc / 2 / USUAL_CONVERSION_RATE / conversions if buy in ("ocpm", "ocpc") else None,
        }
        rounded: dict[str, Any] = {key: amount and float(f"{amount:.3g}") for key, amount in terms.items()}
        advertisers.append(Advertiser(f"sim-{number + 1:02}", buy=buy, **rounded))
    return Lineup(advertisers)


def _check_size(count: int) -> None:
    if not 1 <= count <= MOST_ADVERTISERS:
        raise SettingsError(f"There are {count:,} advertisers. Give from 1 to {MOST_ADVERTISERS:,}.")
