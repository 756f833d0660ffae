"""Fixed linear bidding."""

import math
from dataclasses import dataclass

from bidwright.market.protocol import Bidder, Orders, Progress


@dataclass
class FLB(Bidder):
    """Bids value / lambda_0 for the whole episode."""

    def decide(self, now: Progress) -> Orders:
        return Orders(self.opening.lambda_0, until=math.inf)
