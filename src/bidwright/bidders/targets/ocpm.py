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

    k starts at 1, or lower if the past says that the budget can't afford that. It is steered to end the episode on the
    target, and held lower where the budget would not last.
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
        highest = LARGEST_STEP * self._keeper.usual_multiple
        self._multiple, self._affordable = 1.0, highest if highest < 1 else HIGHEST_MULTIPLE
        self._spent, self._traffic_left = 0.0, 1.0  # when the affordable multiple last moved

    def decide(self, now: Progress) -> Orders:
        keeper, step = self._keeper, PACING_STEP * now.budget
        self._pace(now, step)
        self._multiple = multiple = min(keeper.multiple(now), self._affordable)
        after_spend = min(keeper.next_look(now, multiple), step)
        return keeper.note(Orders(rate=multiple * keeper.target.cost, per=keeper.target.event, after_spend=after_spend))

    def _pace(self, now: Progress, step: float) -> None:
        """Move the affordable multiple, once a step of the budget has been spent or has fallen due."""
        left, spend = self._keeper.traffic_left(now), now.spent - self._spent
        due = (now.budget_left + spend) * (1 - left / self._traffic_left)
        if self.opening.whole_slots and left == self._traffic_left:
            # The clock stands still within a slot, so only a spend beyond the whole slot's tells anything.
            due = now.budget_left / (self.opening.slots - now.slot)
            has_news = spend >= max(step, due)
        else:
            has_news = max(spend, due) >= step
        if has_news and step > 0:
            padding = step / 9  # keeps the ratio finite where nothing was spent
            change = min(max(((due + padding) / (spend + padding)) ** PACING_GAIN, 1 / LARGEST_STEP), LARGEST_STEP)
            self._affordable = max(min(self._affordable, LARGEST_STEP * self._multiple) * change, LOWEST_PACE)
            self._spent, self._traffic_left = now.spent, left


@dataclass
class OCPC(OCPM):
    """The same bid. In the arena it is charged for clicks, not impressions."""
