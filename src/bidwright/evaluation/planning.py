"""From a backtest's options to its trials. All is checked before anything trains, so a mistake costs no waiting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bidwright.errors import DataError, SettingsError
from bidwright.evaluation.budgeting import Budgeting, mean_cost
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
from bidwright.logs.auction_log import AuctionLog
from bidwright.market.protocol import Bidder

MOST_ROLLING_EPISODES = 2000  # each one trains on all before it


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
        for campaign in self.log.campaigns:
            twin = self.model.campaign_for(self.log, campaign) if self.model else ""
            history = self.model.histories[twin] if self.model else History([], None, None)
            for split in self._splits(campaign, history):
                for bidder in self.bidders:
                    has_start = bidder.starts_cold or None not in self.lambda_errors or history.last_lambda
                    if bidder.needs_training or not has_start:
                        require_training(self.log, split, bidder.name)
                terms = self.budgeting.terms(mean_cost(split.training) if split.training else history.mean_cost)
                saved = self.model.bidders[twin] if self.model else None
                yield Trial(split, terms, self.budgeting, self.lambda_errors, saved, history)

    def _splits(self, campaign: str, history: History) -> list[Split]:
        log, seen = self.log, set(history.fingerprints)
        if self.training_log is not None:
            split = split_across_logs(self.training_log, log, campaign)
            seen.update(fingerprints(split.training))
        else:
            split = split_campaign(
                log, campaign, 1 if self.rolling and self.train_episodes is None else self.train_episodes
            )
        if not split.test:
            raise too_few_episodes(log, campaign, "none is left to test on", "Train on fewer")

        if seen and self.training_log is None and self.train_episodes is None:
            if not (unseen := episodes_since(split.test, seen)):
                raise DataError(
                    f"{place(log, campaign)}: the model trained on the last episode, so none is left for a fair test. "
                    "Backtest on later episodes, or give --train-episodes to score it on some that it has seen."
                )
            split = split.advanced(len(split.test) - len(unseen))
        elif seen and (repeats := len(seen.intersection(fingerprints(split.test)))):
            self.notes.append(
                f"{place(log, campaign)}: {repeats} test episodes were trained on, so scores may flatter."
            )

        if not self.rolling:
            return [split]
        if len(split.test) > MOST_ROLLING_EPISODES:
            raise SettingsError(
                f"{place(log, campaign)}: --rolling tests up to {MOST_ROLLING_EPISODES:,} episodes, "
                f"not {len(split.test):,}. Raise --train-episodes."
            )
        return [split.advanced(count, tested=1) for count in range(len(split.test))]
