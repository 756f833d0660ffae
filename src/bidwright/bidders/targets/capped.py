"""A budget's bidder, held to a cost target as well."""

import math
from dataclasses import replace

import msgspec

from bidwright.bidders.targets.keeper import Keeper
from bidwright.bidders.wrapper import Wrapper
from bidwright.errors import BidderError
from bidwright.files.models import Arrays
from bidwright.logs.auction_log import Episode
from bidwright.market.protocol import Bidder, Opening, Orders, Progress, Training
from bidwright.market.terms import Terms

NEAR = 1.3  # the target starts to shape the bids when it would let them rise by less than this factor


class Capped(Wrapper):
    """Bids as the inner bidder does, or lower where the target needs that.

    The optimal bid is a sum of two terms, one in value and one in the cost that the target allows.
    Where only the budget binds, it is all value. Where only the target does, it is the whole allowance and some value.
    """

    holds_targets = True

    def __init__(self, inner: Bidder) -> None:
        super().__init__(inner)
        self._keeper = Keeper()

    def check(self, terms: Terms) -> None:
        self.inner.check(terms.without_target())

    def fit(self, training: Training) -> None:
        self.inner.fit(replace(training, terms=training.terms.without_target()))
        self._keeper = Keeper()
        self._keeper.study(training.episodes, training.terms)

    def finish(self, episode: Episode, terms: Terms) -> None:
        self.inner.finish(episode, terms.without_target())
        self._keeper.study([episode], terms)

    def learned(self) -> Arrays:
        return super().learned() | self._keeper.learned()

    def restore(self, learned: Arrays) -> None:
        super().restore(learned)
        self._keeper.restore(learned)

    def start(self, opening: Opening) -> None:
        super().start(opening)
        self.inner.start(msgspec.structs.replace(opening, terms=opening.terms.without_target()))
        self._targeted = opening.terms.target is not None
        if self._targeted:
            self._keeper.start(opening)

    def decide(self, now: Progress) -> Orders:
        paced, keeper = self.inner.decide(now), self._keeper
        if not (self._targeted and self._can_cap(paced)):
            return paced

        # Bids are compared as multiples of the cost that the target allows for an auction.
        most, per_value = keeper.multiple(now), keeper.allowance_per_value(now)
        wanted = by_rate = paced.rate / keeper.target.cost
        if paced.lambda_ < math.inf:
            wanted += 1 / paced.lambda_ / per_value if per_value else math.inf
        if not wanted:
            return keeper.note(paced)
        multiple = min(most, wanted)
        binding = max(1 - math.log(most / multiple, NEAR), 0.0) if keeper.room(now) > 0 else 1.0
        from_allowance = max(binding * min(multiple, 1.0), multiple * (by_rate / wanted))
        from_value = (multiple - from_allowance) * (per_value or 0)
        if per_value:
            self.inner.overruled(1 / multiple / per_value)
        orders = msgspec.structs.replace(
            paced,
            lambda_=1 / from_value if from_value else math.inf,
            rate=from_allowance * keeper.target.cost,
            per=keeper.target.event,
            after_spend=min(paced.after_spend, keeper.next_look(now, multiple)),
        )
        return keeper.note(orders)

    def _can_cap(self, orders: Orders) -> bool:
        """False for faulty orders, which must reach `ask` as they are if it is to name the fault."""
        if not isinstance(orders, Orders):
            return False
        if orders.countdown is not None:
            raise BidderError(
                f"{self.name}.decide gave a countdown, which can't be lowered to hold a cost target. "
                "Bid by lambda_ or rate, or drop takes_target_cap."
            )
        is_sound_rate = not orders.rate or (0 < orders.rate < math.inf and orders.per == self._keeper.target.event)
        return orders.lambda_ > 0 and is_sound_rate
