"""Which episodes of each campaign train, and which test."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np

from bidwright.errors import DataError, SettingsError
from bidwright.evaluation.sources import Whole
from bidwright.logs.auction_log import DEFAULT_CAMPAIGN, AuctionLog, Episode
from bidwright.market.protocol import TRAINING_PERCENT

TrainEpisodes = int | Literal["all"] | None
SMALL_EPISODE = 0.1  # of its campaign's median, under which an export may have cut it off
CUT_ALIKE = "Cut both alike, with --episode-size, --slots and --timezone."


@dataclass(frozen=True)
class Split:
    campaign: str
    training: Sequence[Episode]
    test: Sequence[Episode]

    def advanced(self, count: int, tested: int | None = None) -> "Split":
        """With so many test episodes moved to training, and at most `tested` left."""
        return Split(self.campaign, [*self.training, *self.test[:count]], self.test[count:][:tested])


def check_train_episodes(count: TrainEpisodes) -> None:
    if not (count is None or count == "all" or (isinstance(count, Integral) and count >= 0)):
        raise SettingsError(f"--train-episodes is {count!r}. Give a whole number from 0, or all.")


def split_campaign(log: AuctionLog, campaign: str, train_episodes: TrainEpisodes) -> Split:
    """The campaign's first episodes train, and the rest test."""
    episodes = log.campaigns[campaign]
    if train_episodes is None:
        count = len(episodes) * TRAINING_PERCENT // 100
    elif train_episodes == "all":
        count = len(episodes)
    else:
        count = int(train_episodes)
    if count > len(episodes):
        raise too_few_episodes(log, campaign, f"--train-episodes asks for {count}")
    return Split(campaign, episodes[:count], episodes[count:])


def campaign_to_train_on(training_log: Whole, log: Whole, campaign: str) -> str:
    """Where all of one log trains and all of the other tests, the first one's name for a campaign."""
    if mismatch := training_log.cut.mismatch(log.cut):
        raise DataError(f"{training_log.name} has {mismatch[0]}, and {log.name} has {mismatch[1]}. {CUT_ALIKE}")
    if (twin := same_campaign(campaign, log, training_log.campaigns)) is None:
        raise DataError(
            f"{training_log.name} has no campaign {campaign!r} to train on. Add it there, or take it out of {log.name}."
        )
    return twin


def episodes_since(episodes: Sequence[Episode], seen: Sequence[str]) -> Sequence[Episode]:
    """Those after the last one whose fingerprint was seen. Each fingerprint counts once, as episodes may repeat."""
    unmatched, count = Counter(seen), 0
    for number, mark in enumerate(fingerprints(episodes) if seen else (), start=1):
        if unmatched[mark]:
            unmatched[mark], count = unmatched[mark] - 1, number
    return episodes[count:]


def same_campaign(campaign: str, log: Whole, others: Collection[str]) -> str | None:
    """The campaign's name among others. A log with no `campaign` column can't say, so it matches a lone campaign."""
    if campaign in others:
        return campaign
    first = next(iter(others))
    return first if len(others) == len(log.campaigns) == 1 and DEFAULT_CAMPAIGN in (campaign, first) else None


def place(log: Whole, campaign: str) -> str:
    return log.name if campaign == DEFAULT_CAMPAIGN else f"{log.name}, campaign {campaign!r}"


def require_training(log: AuctionLog, split: Split, needed_by: str) -> None:
    if not split.training:
        need = f"none of them trains, while {needed_by} needs one"
        raise too_few_episodes(log, split.campaign, need)


def too_few_episodes(log: AuctionLog, campaign: str, need: str) -> DataError:
    return DataError(
        f"{place(log, campaign)}: too few episodes. It has {len(log.campaigns[campaign])}, and {need}. "
        "Add episodes, cut shorter ones with --episode-size, or split them otherwise with --train-episodes."
    )


def fingerprints(episodes: Iterable[Episode]) -> list[str]:
    """Marks by which episodes are known again, taken before any value or price is filled in.

    Summing bits is exact on any machine, and faster than a hash.
    """
    return [f"{len(episode)} {episode.price.view('u8').sum():x} {_value_mark(episode):x}" for episode in episodes]


def _value_mark(episode: Episode) -> int:
    if not math.isnan(episode.value[0]):
        return int(episode.value.view("u8").sum())
    return sum(
        int(np.flatnonzero(counts).sum()) for counts in (episode.click, episode.conversion) if counts is not None
    )
