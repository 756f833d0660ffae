"""How a bidder and the market talk.

A driver (the replay of a log, or anything else that runs auctions) tells the bidder only what it would see live. The
bidder answers with `Orders`: a few bid parameters, and when to ask it again. It never handles single auctions, so it
can be plain Python and the auctions still run at the speed of compiled code.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from msgspec import Struct

from bidwright.files.models import Arrays
from bidwright.logs.auction_log import Episode, Floats
from bidwright.market.terms import Terms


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
    """The values offered since the bidder was last asked, won or not."""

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

    opening: Opening

    @property
    def name(self) -> str:
        """What results call this bidder."""
        return type(self).__name__.lower()

    def fit(self, training: Training) -> None:  # noqa: B027
        """Learn from earlier episodes."""

    def start(self, opening: Opening) -> None:
        """Begin an episode."""
        self.opening = opening

    @abstractmethod
    def decide(self, now: Progress) -> Orders:
        """Say how to bid from now on."""

    def finish(self, episode: Episode, terms: Terms) -> None:  # noqa: B027
        """Learn from an episode that is over. All of it may be known by then."""

    def learned(self) -> Arrays:
        """Everything that `fit` found, for a model file."""
        return {}

    def restore(self, learned: Arrays) -> None:  # noqa: B027
        """Take back what `learned` gave."""
