"""What an advertiser agrees to for one episode."""

import math
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from msgspec import Struct, structs

from bidwright.errors import SettingsError
from bidwright.logs.auction_log import Event

Auction = Literal["second", "first"]
TargetKind = Literal["cpa", "cpc", "roas"]
_EVENTS: dict[TargetKind, Event] = {"cpa": "conversion", "cpc": "click", "roas": "revenue"}
SMALLEST_TARGET, LARGEST_TARGET = 1e-15, 1e15


class Target(NamedTuple):
    """Any cost target, in one form: an episode may cost at most so much for each event that it is expected to bring."""

    kind: TargetKind
    amount: float
    """As the user stated it."""
    event: Event
    cost: float
    """For each event, in the unit of prices."""

    def overrun(self, cost: float, events: float) -> float:
        """The cost over what the target allows: 1.05 is 5% too dear."""
        return cost / (self.cost * events) if events else math.inf if cost else 0.0

    def achieved(self, cost: float, events: float) -> float | None:
        """The CPA, CPC or ROAS, to compare with `amount`."""
        if not 0 < (overrun := self.overrun(cost, events)) < math.inf:
            return None
        return self.amount / overrun if self.kind == "roas" else self.amount * overrun

    def penalty(self, cost: float, events: float) -> float:
        """The share of the value that AuctionNet's score counts."""
        return max(self.overrun(cost, events), 1.0) ** -2


class Terms(Struct, frozen=True, dict=True):
    """The market enforces the budget and the maximum bid, which are in the unit of prices. Bidders hold the target."""

    budget: float
    max_bid: float = math.inf
    auction: Auction = "second"
    target_cpa: float | None = None
    target_cpc: float | None = None
    target_roas: float | None = None
    prices_per_money: float = 1.0
    """1,000 where prices are per thousand impressions. Targets and revenue are in money."""

    def __post_init__(self) -> None:
        if not 0 <= self.budget < math.inf:
            raise SettingsError(f"The budget is {self.budget}. Give a finite amount that isn't negative.")
        if not self.max_bid > 0:
            raise SettingsError(f"The maximum bid is {self.max_bid}. Give an amount above 0.")
        if self.auction not in get_args(Auction):
            raise SettingsError(f"--auction is {self.auction!r}. Give second or first.")
        for kind, amount in (given := self._targets()):
            if not SMALLEST_TARGET <= amount <= LARGEST_TARGET:
                raise SettingsError(f"--target-{kind} is {amount:g}. Give a finite number above 0.")
        if len(given) > 1:
            flags = " and ".join(f"--target-{kind}" for kind, _ in given)
            raise SettingsError(f"{flags} would pull the bids different ways. Give one cost target.")

    @cached_property
    def target(self) -> Target | None:
        for kind, amount in self._targets():
            cost = self.prices_per_money / amount if kind == "roas" else self.prices_per_money * amount
            return Target(kind, amount, _EVENTS[kind], cost)
        return None

    def without_target(self) -> "Terms":
        return structs.replace(self, target_cpa=None, target_cpc=None, target_roas=None)

    def _targets(self) -> list[tuple[TargetKind, float]]:
        amounts = self.target_cpa, self.target_cpc, self.target_roas
        return [(kind, amount) for kind, amount in zip(_EVENTS, amounts, strict=True) if amount is not None]
