"""From the options of budget, auction and target that a user gives to one campaign's terms."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from numbers import Real
from typing import Any, Literal

from bidwright.errors import DataError, SettingsError
from bidwright.logs.auction_log import Episode, Stated
from bidwright.market.terms import Auction, Terms

PriceUnit = Literal["impression", "cpm"]
IMPRESSIONS_PER_PRICE: dict[PriceUnit, int] = {"impression": 1, "cpm": 1000}
LARGEST_BUDGET = 1e100
AMOUNTS, TARGETS = ("budget", "fraction"), ("target_cpa", "target_cpc", "target_roas")
NO_BUDGET = "Give either --budget or --budget-fraction, such as --budget-fraction 1/16."


@dataclass(frozen=True)
class Budgeting:
    """A budget, or a fraction of what everything would cost. Prices and bids are in `price_unit`; budgets are not."""

    budget: float | None = None
    fraction: float | None = None
    max_bid: float | None = None
    price_unit: PriceUnit = "impression"
    auction: Auction = "second"
    target_cpa: float | None = None
    target_cpc: float | None = None
    target_roas: float | None = None
    stated_budget: bool = False
    stated_target: bool = False
    """Whether each campaign has the budget, and the CPA target, that its log states. See `for_campaign`."""

    def __post_init__(self) -> None:
        for name in (*AMOUNTS, "max_bid", *TARGETS):  # a NumPy number would not go into a model file
            if (given := getattr(self, name)) is not None:
                if not isinstance(given, Real):
                    raise SettingsError(f"{name} is {given!r}. Give a number.")
                object.__setattr__(self, name, float(given))
        if (self.budget is not None) + (self.fraction is not None) + self.stated_budget != 1:
            raise SettingsError(NO_BUDGET)
        if self.stated_target and any(getattr(self, name) is not None for name in TARGETS):
            raise SettingsError("--stated-target takes the log's cost target, and another is given. Give one of them.")
        for flag, amount in (("--budget", self.budget), ("--budget-fraction", self.fraction)):
            if amount is not None and not 0 < amount <= LARGEST_BUDGET:
                raise SettingsError(f"{flag} is {amount:g}. Give a number above 0 and at most {LARGEST_BUDGET:g}.")
        if self.max_bid is not None and not self.max_bid > 0:
            raise SettingsError(f"--max-bid is {self.max_bid:g}. Give a number above 0.")
        if self.price_unit not in IMPRESSIONS_PER_PRICE:
            raise SettingsError(f"--price-unit is {self.price_unit!r}. Give impression or cpm.")
        self.terms(None)  # which checks the rest

    @classmethod
    def of(cls, before: "Budgeting | None" = None, **options: Any) -> "Budgeting":
        """The options that aren't None, and for the rest those of `before`. A new budget or target replaces the old."""
        given = {name: option for name, option in options.items() if option is not None}
        kept = asdict(before) if before else {}
        for rivals, stated in ((AMOUNTS, "stated_budget"), (TARGETS, "stated_target")):
            if given.keys() & set(rivals) or given.get(stated):
                kept |= dict.fromkeys(rivals) | {stated: False}
        return cls(**(kept | given))

    def for_campaign(self, stated: Stated) -> "Budgeting":
        """With amounts in place of the terms that are left to the log."""
        wanted = {"budget": self.stated_budget, "target_cpa": self.stated_target}
        if not (amounts := {term: getattr(stated, term) for term, is_wanted in wanted.items() if is_wanted}):
            return self
        for term, amount in amounts.items():
            if not amount:
                raise DataError(f"The log states no {term} above 0. Give --{term.replace('_', '-')}.")
        return replace(self, **amounts, stated_budget=False, stated_target=False)

    def typical_terms(self) -> Terms:
        """Terms of the kinds that every campaign has, to equip a bidder for. Their amounts mean nothing."""
        return self.for_campaign(Stated({"budget": 1.0, "target_cpa": 1.0})).terms(None)

    def terms(self, mean_cost: float | None) -> Terms:
        """`mean_cost` is that of buying every auction of a training episode, which a fraction needs."""
        if self.budget is not None:
            budget = self.budget * IMPRESSIONS_PER_PRICE[self.price_unit]
            if self.money(budget) > self.budget:  # rounded up
                budget = math.nextafter(budget, 0)
        else:
            budget = (self.fraction or 0) * (mean_cost or 0)
        targets = self.target_cpa, self.target_cpc, self.target_roas
        return Terms(budget, self.max_bid or math.inf, self.auction, *targets, IMPRESSIONS_PER_PRICE[self.price_unit])

    def money(self, summed_prices: float) -> float:
        return summed_prices / IMPRESSIONS_PER_PRICE[self.price_unit]


def mean_cost(episodes: Sequence[Episode]) -> float | None:
    return sum(episode.total_cost for episode in episodes) / len(episodes) if episodes else None


def parse_fraction(fraction: float | str | None) -> float | None:
    """A number from 1/16, 0.0625 or 6.25%."""
    if not isinstance(fraction, str):
        return fraction
    numerator, slash, denominator = fraction.strip().replace("%", "/100").partition("/")
    try:
        return float(numerator) / (float(denominator) if slash else 1)
    except (ValueError, ZeroDivisionError):
        raise SettingsError(f"--budget-fraction is {fraction!r}. Write it like 1/16, 0.0625 or 6.25%.") from None
