"""How a bidder and the market talk.

A driver (the replay of a log, or anything else that runs auctions) tells the bidder only what it would see live. The
bidder answers with `Orders`: a few bid parameters, and when to ask it again. It never handles single auctions, so it
can be plain Python and the auctions still run at the speed of compiled code.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self, get_args

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from bidwright.errors import BidderError, SettingsError
from bidwright.files.models import Arrays
from bidwright.logs.auction_log import Episode, Event, Floats
from bidwright.market.terms import Terms

TRAINING_PERCENT = 70  # of a log's episodes, by default
_EVENTS = get_args(Event)


@dataclass(frozen=True)
class Training:
    """What a bidder may learn from: earlier episodes of one campaign, oldest first, and the terms it will bid under."""

    episodes: Sequence[Episode]
    terms: Terms
    slots: int
    seed: int = 0


class Opening(Struct, frozen=True):
    """What is known before an episode's first auction."""

    terms: Terms
    slots: int
    lambda_0: float
    """The previous episode's lambda*, unless it is forced."""
    forced: bool = False
    """Whether the bidder must start at lambda_0, even if it has a better guess."""
    size: int | None = None
    """How many auctions will come. Known only where episodes are cut by count."""
    whole_slots: bool = False
    """Whether the clock moves only from slot to slot, as in a log that has a `slot` column and no times."""

    @classmethod
    def of(cls, episode: Episode, terms: Terms, lambda_0: float, forced: bool = False) -> Self:
        return cls(terms, episode.slots, lambda_0, forced, episode.size, episode.whole_slots)


class Answers(NamedTuple):
    """Bids, and all that a first-price auction tells of them."""

    value: Floats
    bid: Floats
    won: NDArray[np.bool_]


class Progress(Struct, frozen=True):
    """What is known within an episode: the clock, the budget, and totals from the episode's start."""

    clock: float
    """Time in slots, from 0."""
    budget: float
    """It may change within the episode, and the bidder is asked again when it does."""
    spent: float = 0.0
    auctions: int = 0
    wins: int = 0
    value_won: float = 0.0
    values: Floats = np.zeros(0)
    """The values offered since the bidder was last asked, won or not. A server gives a sample of them."""
    events_won: float = 0.0
    """Under a cost target: the conversions, clicks or revenue that the wins are expected to bring."""
    answers: Answers | None = None
    """Under first price: the bids that were decided since the bidder was last asked."""

    @property
    def slot(self) -> int:
        return int(self.clock)

    @property
    def budget_left(self) -> float:
        return max(self.budget - self.spent, 0.0)


class Countdown(Struct, frozen=True):
    """Bids looked up in a table of expected values, for a run of auctions with an allowance of its own."""

    expected_value: Floats
    """[n, b]: the value to expect with n auctions and b price steps left. The run has one auction for each row."""
    price_step: float
    allowance: float


class Shading(NamedTuple):
    """What to bid under first price, where the bid that `Orders` gives is what an auction is worth."""

    value_edges: Floats
    """Values are put in bins, and each of these starts a new one."""
    levels: Floats
    """The bids to choose from, rising from 0."""
    worths: Floats
    """[bin, level]: the least worth at which the bid reaches that level. Each row rises from 0."""


class Orders(Struct, frozen=True):
    """How to bid from now on, and when to ask again: at whichever of the three limits comes first."""

    lambda_: float = math.inf
    """Bid value / lambda_. Infinity bids nothing."""
    countdown: Countdown | None = None
    """Where given, sets the bids in place of lambda_, and the bidder is asked again when its run ends."""
    until: float | None = None
    """A time on the clock. By default, the start of the next slot."""
    after_auctions: int | None = None
    """So many more auctions."""
    after_spend: float = math.inf
    """So much more spend."""
    rate: float = 0.0
    """Add this to the bid, for each event of the kind `per` that the auction is expected to bring."""
    per: Event = "impression"
    shading: Shading | None = None


class Bidder(ABC):
    """Steers one campaign's bids. Subclasses must write `decide`; the other methods are there when needed.

    A driver calls `fit` or `restore` once. Then, for each episode, it calls `start`, and `decide` as often as the
    orders say. Before the next episode it calls `finish`.
    """

    has_lambda: ClassVar[bool] = True
    """Whether lambda_0 changes the bids. If not, one replay serves for all lambda errors."""

    needs_training: ClassVar[bool] = False
    """Whether `fit` must have at least one episode."""

    starts_cold: ClassVar[bool] = False
    """Whether it can bid with no earlier episode to take lambda_0 from."""

    holds_targets: ClassVar[bool] = False
    """Whether it steers to a cost target by itself."""

    takes_target_cap: ClassVar[bool] = False
    """Whether its lambda may be raised to hold a cost target. With neither trait, a target is refused."""

    knows_first_price: ClassVar[bool] = False
    """Whether its bids are fit to be paid as they are. If not, they are shaded under first price."""

    opening: Opening

    @property
    def name(self) -> str:
        """What results call this bidder."""
        return type(self).__name__.lower()

    def check(self, terms: Terms) -> None:
        """Refuse terms that this bidder can't honour."""
        if (target := terms.target) and not (self.holds_targets or self.takes_target_cap):
            raise SettingsError(
                f"{self.name} can't hold --target-{target.kind}. Drop the target, or give --bidder one that can: "
                "auto, pid, lp, ocpm or ocpc. A class of your own needs `takes_target_cap = True`."
            )
        if (target and not self.holds_targets) or (terms.auction == "first" and not self.knows_first_price):
            raise SettingsError(f"{self.name} alone can't honour these terms. Use bidwright.equip(bidder, terms).")

    def fit(self, training: Training) -> None:  # noqa: B027
        """Learn from earlier episodes."""

    def start(self, opening: Opening) -> None:
        """Begin an episode."""
        self.opening = opening

    @abstractmethod
    def decide(self, now: Progress) -> Orders:
        """Say how to bid from now on."""

    def overruled(self, lambda_: float) -> None:  # noqa: B027
        """Hear the lambda that is really bid after `decide`, where a cost target caps the bids."""

    def finish(self, episode: Episode, terms: Terms) -> None:  # noqa: B027
        """Learn from an episode that is over. All of it may be known by then."""

    def learned(self) -> Arrays:
        """Everything that `fit` found, for a model file."""
        return {}

    def restore(self, learned: Arrays) -> None:  # noqa: B027
        """Take back what `learned` gave."""


def ask(bidder: Bidder, now: Progress, terms: Terms, episode: object) -> Orders:
    """The bidder's orders, checked. `episode` names the episode in a message."""
    orders = bidder.decide(now)
    if fault := _fault(orders, now, terms):
        raise BidderError(f"In episode {episode}, slot {now.slot}, {bidder.name}.decide {fault}.")
    return orders


def _fault(orders: Orders, now: Progress, terms: Terms) -> str | None:
    """What is wrong with orders that would bid NaN or never let the episode move on."""
    if not isinstance(orders, Orders):
        return f"returned {orders!r}. Return Orders(lambda_=...)"
    if not orders.lambda_ > 0:
        return f"set lambda_ to {orders.lambda_}. It must be above 0"
    if orders.until is not None and not orders.until > now.clock:
        return f"set until to {orders.until}. It must be later than the clock, {now.clock}"
    if orders.after_auctions is not None and not orders.after_auctions >= 1:
        return f"set after_auctions to {orders.after_auctions}. It must be at least 1"
    if not orders.after_spend >= 0:
        return f"set after_spend to {orders.after_spend}. It can't be negative"
    run = orders.countdown
    if run is not None and not (run.expected_value.size and 0 < run.price_step < math.inf and run.allowance >= 0):
        return "gave a bad countdown. It needs a table, a price step above 0 and an allowance that isn't negative"
    if orders.rate:
        target = terms.target
        if not (0 < orders.rate < math.inf and orders.per in _EVENTS):
            return f"set a rate of {orders.rate} per {orders.per!r}. Give one from 0 up, per one of {_EVENTS}"
        if target and orders.per != target.event:
            return f"set a rate per {orders.per}. Under --target-{target.kind}, it must be per {target.event}"
    if (shading := orders.shading) is not None:
        shape = len(shading.value_edges) + 1, len(shading.levels)
        if terms.auction != "first" or shading.worths.shape != shape or not shape[1] or shading.worths[:, 0].any():
            return "gave a bad shading. It is for first price, and needs a row of worths from 0 for each bin of value"
    return None
