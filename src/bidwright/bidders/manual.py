"""Manual bids, which stand until the budget ends. They are the advertiser's own, so first price doesn't shade them."""

import math
from dataclasses import dataclass

from bidwright.errors import SettingsError
from bidwright.market.protocol import Bidder, Orders, Progress
from bidwright.market.terms import LARGEST_TARGET


@dataclass
class CPM(Bidder):
    """The same bid in every auction, in the unit of prices."""

    has_lambda = False
    starts_cold = knows_first_price = True

    bid: float

    def __post_init__(self) -> None:
        self.bid = float(self.bid)
        if not 0 < self.bid <= LARGEST_TARGET:
            raise SettingsError(f"The bid of {self.name} must be a finite number above 0.")

    @property
    def name(self) -> str:
        return f"{super().name}={self.bid:.12g}"

    def decide(self, now: Progress) -> Orders:
        return Orders(rate=self.bid, until=math.inf)


@dataclass
class CPC(CPM):
    """Bids so much money for a click, times the predicted click rate."""

    def decide(self, now: Progress) -> Orders:
        return Orders(rate=self.bid * self.opening.terms.prices_per_money, per="click", until=math.inf)
