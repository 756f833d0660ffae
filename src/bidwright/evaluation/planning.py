"""From a backtest's options to one campaign's trials."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median

from bidwright.errors import DataError, ModelError, SettingsError
from bidwright.evaluation.completing import completed
from bidwright.evaluation.events import check_events
from bidwright.evaluation.model import History, Model
from bidwright.evaluation.sources import Whole
from bidwright.evaluation.splits import (
    SMALL_EPISODE,
    Split,
    TrainEpisodes,
    episodes_since,
    fingerprints,
    place,
    require_training,
    split_campaign,
    too_few_episodes,
)
from bidwright.evaluation.trial import Trial
from bidwright.logs.auction_log import AuctionLog, Stated
from bidwright.market.budgeting import Budgeting, mean_cost
from bidwright.market.protocol import Bidder
from bidwright.value.valuer import Valuer

MOST_ROLLING_EPISODES = 2000  # each one trains on all before it


@dataclass(frozen=True)
class Plan:
    """What all campaigns of a backtest share."""

    train_episodes: TrainEpisodes
    rolling: bool
    budgeting: Budgeting
    lambda_errors: Sequence[float | None]
    bidders: Sequence[Bidder]


@dataclass(frozen=True)
class Saved:
    """What a model holds for one campaign."""

    bidder: Bidder
    history: History
    valuer: Valuer | None
    budgeting: Budgeting

    @classmethod
    def of(cls, model: Model, log: Whole, campaign: str) -> "Saved | ModelError":
        """The error is for the campaign's own job to raise, so that the others go on."""
        if (campaign := model.campaign_for(log, campaign)) in model.failures:
            return ModelError(f"The model has no bidder for it, as its training failed. {model.failures[campaign]}")
        return cls(model.bidders[campaign], model.histories[campaign], model.valuers.get(campaign), model.budgeting)


@dataclass
class Planner:
    plan: Plan
    log: AuctionLog
    campaign: str
    number: int
    training_log: AuctionLog | None
    training_campaign: str
    saved: Saved | None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._history = self.saved.history if self.saved else History([], None, None)
        self._check_values()
        self.split = self._split()
        """As the log has it, before any value or price is filled in."""
        self.count = len(self.split.test) if self.plan.rolling else 1
        """Of trials."""

    def trials(self) -> Iterator[Trial]:
        plan, saved, history = self.plan, self.saved, self._history
        for bidder in plan.bidders:
            has_start = bidder.starts_cold or None not in plan.lambda_errors or history.last_lambda
            if bidder.needs_training or not has_start:
                require_training(self.log, self.split, bidder.name)
        if not (self.log.has_values or saved):
            require_training(self.log, self.split, "the value model")
        if plan.budgeting.fraction and history.mean_cost is None:
            require_training(self.log, self.split, "--budget-fraction")
        budgeting = plan.budgeting.for_campaign(self.log.stated.get(self.campaign, Stated(history.stated)))
        seen = len(self.split.training) - len(episodes_since(self.split.training, history.fingerprints))

        for number, split in enumerate(self._completed_splits()):
            if not number:
                bidders = [*plan.bidders, *([saved.bidder] if saved else [])]
                self.notes += check_events(self.log, self.campaign, split.test[0], bidders, plan.budgeting)
            terms = budgeting.terms(mean_cost(split.training) if split.training else history.mean_cost)
            own = saved and saved.budgeting.for_campaign(Stated(history.stated)).terms(history.mean_cost)
            if saved and not split.training and terms != own:
                self._note("the first lambda_0 is from the model's own budget, and may not suit this one")
            trained = saved.bidder if saved else None
            yield Trial(
                split, terms, budgeting, plan.lambda_errors, trained, history, self.number * self.count + number, seen
            )

    def _completed_splits(self) -> Iterator[Split]:
        """Each split has a value model of its own. Estimated prices rest on no later episode, so they can be shared."""
        homes = dict.fromkeys(self.split.training, self.training_log or self.log)
        homes |= dict.fromkeys(self.split.test, self.log)
        if self.log.has_values:
            yield from self._rolled(completed(self.split, homes)[0])
            return
        for split in self._rolled(self.split):
            yield completed(split, homes, self.saved.valuer if self.saved else None)[0]

    def _rolled(self, split: Split) -> Iterator[Split]:
        return (split.advanced(count, 1 if self.plan.rolling else None) for count in range(self.count))

    def _check_values(self) -> None:
        """Values from two sources need not be on one scale."""
        log, other = self.log, self.training_log or self.log
        if other.has_values != log.has_values:
            raise DataError(
                f"Only one of {log.name} and {other.name} has values. Add them to the other, or give --features to "
                "learn them for both."
            )
        if not log.has_values:
            if self.saved and not self.saved.valuer:
                raise ModelError(
                    f"The model was trained on a log's own values, and {log.name} was read without any. Give it the "
                    "same kind of value, or train a model on its features."
                )
            self.notes.append(
                f"{log.name}: the values are the value model's own predictions, so R / R* judges the bidding and not "
                "that model." + " --score clicks ranks by what really happened." * log.has_clicks
            )
        elif self.saved and self.saved.valuer:
            self.notes.append(
                f"{log.name} was read without the value model's features, so its own values are used. They must be "
                "on the scale of that model's predictions."
            )

    def _split(self) -> Split:
        log, campaign, asked, history = self.log, self.campaign, self.plan.train_episodes, self._history
        if self.training_log is not None:
            split = Split(campaign, self.training_log.campaigns[self.training_campaign], log.campaigns[campaign])
        else:
            split = split_campaign(log, campaign, 1 if self.plan.rolling and asked is None else asked)
        if not split.test:
            raise too_few_episodes(log, campaign, "none is left to test on")

        # Where the model has seen more of this log than the split sets aside, the split moves, unless it was asked for.
        unseen = len(episodes_since(log.campaigns[campaign], history.fingerprints))
        if self.training_log is None and asked is None and unseen < len(split.test):
            if not unseen:
                raise DataError(
                    f"{place(log, campaign)}: the model trained on the last episode, so none is left for a fair test. "
                    "Backtest on later episodes, or give --train-episodes to score it on some that it has seen."
                )
            split = split.advanced(len(split.test) - unseen)
        self._note_pitfalls(split, unseen)

        if self.plan.rolling and len(split.test) > MOST_ROLLING_EPISODES:
            raise SettingsError(
                f"{place(log, campaign)}: --rolling tests up to {MOST_ROLLING_EPISODES:,} episodes, "
                f"not {len(split.test):,}. Raise --train-episodes."
            )
        return split

    def _note_pitfalls(self, split: Split, unseen: int) -> None:
        last_date = self._history.last_date or ""
        if self.training_log is not None:
            unseen = min(unseen, len(episodes_since(split.test, fingerprints(split.training))))
            last_date = max(last_date, str(split.training[-1].name) * self.training_log.has_times)
        if unseen < len(split.test):
            self._note(f"{len(split.test) - unseen} test episodes were trained on, so scores may flatter")
        elif self.log.has_times and str(split.test[0].name) <= last_date:
            self._note(f"training ran to {last_date}, which is not before the test, so scores may flatter")

        usual = median(map(len, [*split.training, *split.test]))
        for role, episodes in (("training", split.training), ("test", split.test)):
            if episodes and len(episodes[-1]) < SMALL_EPISODE * usual:
                size = f"{len(episodes[-1]):,} auctions where {usual:,.0f} are usual"
                self._note(f"the last {role} episode has {size}. If it is cut off, leave it out")

    def _note(self, text: str) -> None:
        self.notes.append(f"{place(self.log, self.campaign)}: {text}.")
