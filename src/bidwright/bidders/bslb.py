"""Budget-smoothed linear bidding."""

import math
from dataclasses import dataclass

from bidwright.market.protocol import Bidder, Orders, Progress


@dataclass
class BSLB(Bidder):
    """Bids value / (lambda_0 x D), where D is the share of slots left over the share of budget left."""

    def decide(self, now: Progress) -> Orders:
        if not (budget_left := now.budget_left):
            return Orders(math.inf)
        opening = self.opening
        slots_share = (opening.slots - now.slot) / opening.slots
        return Orders(opening.lambda_0 * (slots_share / (budget_left / now.budget)))
