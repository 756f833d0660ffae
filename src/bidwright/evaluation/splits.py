"""Which episodes of each campaign train, and which test."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from bidwright.errors import DataError, SettingsError
from bidwright.logs.auction_log import DEFAULT_CAMPAIGN, AuctionLog, Episode

TrainEpisodes = int | Literal["all"] | None
TRAINING_PERCENT = 70


@dataclass(frozen=True)
class Split:
    campaign: str
    training: Sequence[Episode]
    test: Sequence[Episode]

    def advanced(self, count: int, tested: int | None = None) -> "Split":
        """With so many test episodes moved to training, and at most `tested` left."""
        return Split(self.campaign, [*self.training, *self.test[:count]], self.test[count:][:tested])


def split_campaign(log: AuctionLog, campaign: str, train_episodes: TrainEpisodes) -> Split:
    """The campaign's first episodes train, and the rest test."""
    episodes = log.campaigns[campaign]
    if train_episodes is None:
        count = len(episodes) * TRAINING_PERCENT // 100
    elif train_episodes == "all":
        count = len(episodes)
    elif isinstance(train_episodes, Integral) and train_episodes >= 0:
        count = int(train_episodes)
    else:
        raise SettingsError(f"--train-episodes is {train_episodes!r}. Give a whole number from 0, or all.")
    if count > len(episodes):
        raise too_few_episodes(log, campaign, f"--train-episodes asks for {count}", "Lower it")
    return Split(campaign, episodes[:count], episodes[count:])


def split_across_logs(training_log: AuctionLog, log: AuctionLog, campaign: str) -> Split:
    """All of one log trains, and all of the other tests."""
    if training_log.cut.slots != log.cut.slots:
        raise DataError(
            f"{training_log.name} has {training_log.cut.slots} slots an episode and {log.name} has {log.cut.slots}. "
            "Give --slots the larger number."
        )
    if (twin := same_campaign(campaign, training_log.campaigns)) is None:
        raise DataError(
            f"{training_log.name} has no campaign {campaign!r} to train on. Add it there, or take it out of {log.name}."
        )
    return Split(campaign, training_log.campaigns[twin], log.campaigns[campaign])


def episodes_since(episodes: Sequence[Episode], seen: Collection[str]) -> Sequence[Episode]:
    """Those after the last one whose fingerprint has been seen."""
    marks = enumerate(fingerprints(episodes), start=1)
    return episodes[max((number for number, mark in marks if mark in seen), default=0) :]


def same_campaign(campaign: str, others: Collection[str]) -> str | None:
    """The campaign's name among others. A log with no `campaign` column can't say, so it matches a lone campaign."""
    if campaign in others:
        return campaign
    first = next(iter(others))
    return first if len(others) == 1 and DEFAULT_CAMPAIGN in (campaign, first) else None


def place(log: AuctionLog, campaign: str) -> str:
    return log.name if campaign == DEFAULT_CAMPAIGN else f"{log.name}, campaign {campaign!r}"


def require_training(log: AuctionLog, split: Split, needed_by: str) -> None:
    if not split.training:
        need = f"none of them trains, while {needed_by} needs one"
        raise too_few_episodes(log, split.campaign, need, "Set --train-episodes to 1 or more")


def too_few_episodes(log: AuctionLog, campaign: str, need: str, mend: str) -> DataError:
    return DataError(
        f"{place(log, campaign)}: too few episodes. It has {len(log.campaigns[campaign])}, and {need}. "
        f"{mend}, add episodes, or cut shorter ones with --episode-size."
    )


def fingerprints(episodes: Iterable[Episode]) -> list[str]:
    """Marks by which episodes are known again. Summing bits is exact on any machine, and faster than a hash."""
    return [
        f"{episode.name} {len(episode)} {episode.price.view('u8').sum():x} {episode.value.view('u8').sum():x}"
        for episode in episodes
    ]
