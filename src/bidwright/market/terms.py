"""What an advertiser agrees to for one episode."""

import math

from msgspec import Struct

from bidwright.errors import SettingsError


class Terms(Struct, frozen=True):
    """The limits that every bid obeys, whatever the bidder asks for. Money is in the unit of the log's prices."""

    budget: float
    max_bid: float = math.inf

    def __post_init__(self) -> None:
        if not 0 <= self.budget < math.inf:
            raise SettingsError(f"The budget is {self.budget}. Give a finite amount that isn't negative.")
        if not self.max_bid > 0:
            raise SettingsError(f"The maximum bid is {self.max_bid}. Give an amount above 0.")
