"""Where a campaign's auctions are missing: whole episodes, the start or end of one, or a stretch within it."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import pairwise
from statistics import median
from typing import Literal

import numpy as np
from msgspec import Struct

from bidwright.evaluation.splits import SMALL_EPISODE
from bidwright.logs.auction_log import Episode

SHORTEST_SILENCE = 1 / 24  # of an episode
LEAST_MISSED = 20  # auctions, at the episode's mean rate. Thin traffic has shorter silences by chance.

Kind = Literal["missing", "starts late", "stops early", "silent", "small"]


class Gap(Struct, frozen=True):
    campaign: str
    kind: Kind
    episode: int | str
    """Of missing episodes, the first."""
    count: int = 1
    """Episodes in a row."""
    start: float = 0.0
    end: float = 1.0
    """As shares of the episode."""


def find_gaps(campaign: str, episodes: Sequence[Episode]) -> list[Gap]:
    usual = median(map(len, episodes))
    small = [Gap(campaign, "small", episode.name) for episode in episodes if len(episode) < SMALL_EPISODE * usual]
    return [*_missing(campaign, episodes), *_silences(campaign, episodes), *small]


def _missing(campaign: str, episodes: Sequence[Episode]) -> Iterator[Gap]:
    for before, after in pairwise(episode.name for episode in episodes):
        if isinstance(before, int) and isinstance(after, int):
            if after > before + 1:
                yield Gap(campaign, "missing", before + 1, after - before - 1)
        elif episodes[0].has_times:
            first = date.fromisoformat(str(before)) + timedelta(days=1)
            if count := (date.fromisoformat(str(after)) - first).days:
                yield Gap(campaign, "missing", first.isoformat(), count)


def _silences(campaign: str, episodes: Sequence[Episode]) -> Iterator[Gap]:
    slots, starts = episodes[0].slots, np.array([episode.slot_starts for episode in episodes])
    is_empty = np.zeros((len(episodes), slots + 2), np.bool_)
    is_empty[:, 1:-1] = starts[:, 1:] == starts[:, :-1]
    # Each run of empty slots has two edges.
    numbers, edges = np.nonzero(is_empty[:, 1:] != is_empty[:, :-1])
    numbers, first, stop = numbers[::2], edges[::2], edges[1::2]
    length = (stop - first) / slots
    is_gap = (length >= SHORTEST_SILENCE) & (length * starts[numbers, -1] >= LEAST_MISSED)
    for number, start, end in zip(*(each[is_gap].tolist() for each in (numbers, first, stop)), strict=True):
        kind: Kind = "starts late" if start == 0 else "stops early" if end == slots else "silent"
        yield Gap(campaign, kind, episodes[number].name, start=start / slots, end=end / slots)
