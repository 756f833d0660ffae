"""Optimised CPM and CPC: the advertiser names a target cost, and the platform bids for it."""

from dataclasses import dataclass

from bidwright.bidders.targets.keeper import HIGHEST_MULTIPLE, Keeper
from bidwright.errors import SettingsError
from bidwright.files.models import Arrays
from bidwright.logs.auction_log import Episode
from bidwright.market.protocol import Bidder, Opening, Orders, Progress, Training
from bidwright.market.terms import Terms

PACING_STEP = 0.02  # of the budget
PACING_GAIN, LARGEST_STEP, LOWEST_PACE = 0.4, 2.0, 1e-12


@dataclass
class OCPM(Bidder):
    """Bids k x target cost x predicted click rate x predicted conversion rate.

    k starts at 1. It is steered to end the episode on the target, and held lower where the budget would not last.
    """

    has_lambda = False
    starts_cold = holds_targets = True

    def __post_init__(self) -> None:
        self._keeper = Keeper()

    def check(self, terms: Terms) -> None:
        super().check(terms)
        if not terms.target:
            raise SettingsError(
                f"{self.name} bids for a cost target. Give --target-cpa, --target-cpc or --target-roas."
            )

    def fit(self, training: Training) -> None:
        self._keeper = Keeper()
        self._keeper.study(training.episodes, training.terms)

    def finish(self, episode: Episode, terms: Terms) -> None:
        self._keeper.study([episode], terms)

    def learned(self) -> Arrays:
        return self._keeper.learned()

    def restore(self, learned: Arrays) -> None:
        self._keeper.restore(learned)

    def start(self, opening: Opening) -> None:
        super().start(opening)
        self._keeper.start(opening)
        self._multiple, self._paced = 1.0, HIGHEST_MULTIPLE
        self._spent, self._traffic_left = 0.0, 1.0

    def decide(self, now: Progress) -> Orders:
        keeper, step = self._keeper, PACING_STEP * now.budget
        left, spend = keeper.traffic_left(now), now.spent - self._spent
        due = (now.budget_left + spend) * (1 - left / self._traffic_left)
        # A clock of whole slots stands still within one, so spend is judged against a whole slot's until it moves.
        still = self.opening.whole_slots and left == self._traffic_left
        due = max(due, still * now.budget_left / (self.opening.slots - now.slot))
        if max(spend, 0 if still else due) >= step > 0 and not (still and spend < due):
            change = min(max(((due + step / 9) / (spend + step / 9)) ** PACING_GAIN, 1 / LARGEST_STEP), LARGEST_STEP)
            self._paced = max(min(self._paced, LARGEST_STEP * self._multiple) * change, LOWEST_PACE)
            self._spent, self._traffic_left = now.spent, left
        self._multiple = multiple = min(keeper.multiple(now), self._paced)
        after_spend = min(keeper.next_look(now, multiple), step)
        return keeper.note(Orders(rate=multiple * keeper.target.cost, per=keeper.target.event, after_spend=after_spend))


@dataclass
class OCPC(OCPM):
    """The same bid. In the arena it is charged for clicks, not impressions."""
