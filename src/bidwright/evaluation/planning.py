"""From a backtest's options to its trials. All campaigns are checked first, so that a mistake costs no waiting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from statistics import median

from bidwright.bidders.manual import CPC
from bidwright.errors import DataError, SettingsError
from bidwright.evaluation.model import History, Model
from bidwright.evaluation.splits import (
    Split,
    TrainEpisodes,
    episodes_since,
    fingerprints,
    place,
    require_training,
    split_across_logs,
    split_campaign,
    too_few_episodes,
)
from bidwright.evaluation.trial import Trial
from bidwright.logs.auction_log import AuctionLog, Event
from bidwright.market.budgeting import Budgeting, mean_cost
from bidwright.market.protocol import Bidder

MOST_ROLLING_EPISODES = 2000  # each one trains on all before it
STUB = 0.1  # of the usual number of auctions


@dataclass
class Planner:
    log: AuctionLog
    training_log: AuctionLog | None
    train_episodes: TrainEpisodes
    rolling: bool
    budgeting: Budgeting
    lambda_errors: Sequence[float | None]
    bidders: Sequence[Bidder]
    model: Model | None
    notes: list[str] = field(default_factory=list)

    def trials(self) -> Iterator[Trial]:
        for number, campaign in enumerate(self.log.campaigns):
            twin = self.model.campaign_for(self.log, campaign) if self.model else ""
            history = self.model.histories[twin] if self.model else History([], None, None)
            self._check_events(campaign)
            for split in self._splits(campaign, history):
                for bidder in self.bidders:
                    has_start = bidder.starts_cold or None not in self.lambda_errors or history.last_lambda
                    if bidder.needs_training or not has_start:
                        require_training(self.log, split, bidder.name)
                if self.budgeting.fraction and history.mean_cost is None:
                    require_training(self.log, split, "--budget-fraction")
                terms = self.budgeting.terms(mean_cost(split.training) if split.training else history.mean_cost)
                if self.model and not split.training and terms != self.model.budgeting.terms(history.mean_cost):
                    self._note(campaign, "the first lambda_0 is from the model's own budget, and may not suit this one")
                saved = self.model.bidders[twin] if self.model else None
                yield Trial(split, terms, self.budgeting, self.lambda_errors, saved, history, number)

    def _check_events(self, campaign: str) -> None:
        """A cost target and a bid for clicks rest on predictions, for which the log's values may have to stand."""
        bidders = [*self.bidders, *islice(self.model.bidders.values() if self.model else (), 1)]
        needed: set[Event] = {"click" for bidder in bidders if isinstance(bidder, CPC)}
        if target := self.budgeting.terms(None).target:
            needed.add(target.event)
        episodes = self.log.campaigns[campaign]
        for event in sorted(needed):
            episodes[0].expected(event)
            if event in episodes[0].predictions:
                continue
            column = {"click": "pctr", "conversion": "pcvr"}.get(event, "revenue")
            if event != "revenue" and (largest := max(episode.value.max() for episode in episodes)) > 1:
                raise DataError(
                    f"{place(self.log, campaign)}: there is no {column!r} column, and values of up to {largest:g} "
                    f"can't be the chance of a {event}. Add that column."
                )
            note = f"{self.log.name}: there is no {column!r} column, so each value is taken as the expected {event}."
            if note not in self.notes:
                self.notes.append(note)

    def _splits(self, campaign: str, history: History) -> list[Split]:
        log = self.log
        if self.training_log is not None:
            split = split_across_logs(self.training_log, log, campaign)
        else:
            first = 1 if self.rolling and self.train_episodes is None else self.train_episodes
            split = split_campaign(log, campaign, first)
        if not split.test:
            raise too_few_episodes(log, campaign, "none is left to test on")

        # Where the model has seen more of this log than the split sets aside, the split moves, unless it was asked for.
        unseen = len(episodes_since(log.campaigns[campaign], history.fingerprints))
        if self.training_log is None and self.train_episodes is None and unseen < len(split.test):
            if not unseen:
                raise DataError(
                    f"{place(log, campaign)}: the model trained on the last episode, so none is left for a fair test. "
                    "Backtest on later episodes, or give --train-episodes to score it on some that it has seen."
                )
            split = split.advanced(len(split.test) - unseen)
        self._note_pitfalls(split, history, unseen)

        if not self.rolling:
            return [split]
        if len(split.test) > MOST_ROLLING_EPISODES:
            raise SettingsError(
                f"{place(log, campaign)}: --rolling tests up to {MOST_ROLLING_EPISODES:,} episodes, "
                f"not {len(split.test):,}. Raise --train-episodes."
            )
        return [split.advanced(count, tested=1) for count in range(len(split.test))]

    def _note_pitfalls(self, split: Split, history: History, unseen: int) -> None:
        last_date = history.last_date or ""
        if self.training_log is not None:
            unseen = min(unseen, len(episodes_since(split.test, fingerprints(split.training))))
            last_date = max(last_date, str(split.training[-1].name) * self.training_log.has_times)
        if unseen < len(split.test):
            self._note(
                split.campaign, f"{len(split.test) - unseen} test episodes were trained on, so scores may flatter"
            )
        elif self.log.has_times and str(split.test[0].name) <= last_date:
            self._note(
                split.campaign, f"training ran to {last_date}, which is not before the test, so scores may flatter"
            )

        usual = median(map(len, [*split.training, *split.test]))
        for role, episodes in (("training", split.training), ("test", split.test)):
            if episodes and len(episodes[-1]) < STUB * usual:
                size = f"{len(episodes[-1]):,} auctions where {usual:,.0f} are usual"
                self._note(split.campaign, f"the last {role} episode has {size}. If it is cut off, leave it out")

    def _note(self, campaign: str, text: str) -> None:
        self.notes.append(f"{place(self.log, campaign)}: {text}.")
