"""A log's predicted clicks and conversions against the real ones."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from bidwright.evaluation.inspection.batches import batches, sample
from bidwright.logs.auction_log import Episode, Floats

MOST_BINS, EVENTS_PER_BIN = 5, 20

Outcome = Literal["click", "conversion"]
_OUTCOMES: tuple[Outcome, ...] = "click", "conversion"


class Tally(Struct, frozen=True):
    auctions: int
    predicted: float
    actual: int
    low: float
    high: float
    """A 95% interval for the mean of which `actual` is a Poisson draw."""


class Calibration(Struct, frozen=True):
    event: Outcome
    from_value: bool
    """The log has no prediction of this event, so its values stand in."""
    overall: Tally
    bins: list[Tally]
    """By rising prediction, each with about as many predicted events. Empty where there are too few for two."""


def calibrations(episodes: Sequence[Episode]) -> Iterator[Calibration]:
    first = episodes[0]
    for event in _OUTCOMES:
        if getattr(first, event) is None or isinstance(first.predictions.get(event), str):
            continue
        from_value = event not in first.predictions
        if from_value and (first.predictions or not _may_be_chances(episodes)):
            continue
        predicted, actual = zip(*(_observed(episode, event) for episode in episodes), strict=True)
        if (total := sum(float(each.sum()) for each in predicted)) > 0:
            sums = _sums_by_bin(predicted, actual, min(int(total // EVENTS_PER_BIN), MOST_BINS))
            bins = [_tally(*each) for each in sums] if len(sums) > 1 else []
            yield Calibration(event, from_value, _tally(*sums.sum(axis=0)), bins)


def _may_be_chances(episodes: Sequence[Episode]) -> bool:
    return all(each.value.max() <= 1 for each in episodes) and any(each.value.min() < 1 for each in episodes)


def _observed(episode: Episode, event: Outcome) -> tuple[Floats, NDArray[Any]]:
    shown = slice(None) if episode.price_range is None else episode.was_shown()
    return episode.expected(event)[shown], getattr(episode, event)[shown]


def _sums_by_bin(predicted: Sequence[Floats], actual: Sequence[NDArray[Any]], count: int) -> Floats:
    """[bin, (auctions, predicted, actual)], without the bins that ties leave empty."""
    some = np.sort(sample(predicted))
    weight = some.cumsum()
    edges = some[weight.searchsorted(weight[-1] * np.arange(1, count) / count)]
    sums = np.zeros((len(edges) + 1, 3))
    for rates, events in zip(batches(predicted), batches(actual), strict=True):
        bins = np.zeros(len(rates), np.uint8)
        for edge in edges:  # several times as fast as a binary search, whose branches can't be predicted
            bins += rates >= edge
        sums += np.transpose([np.bincount(bins, weights, len(sums)) for weights in (None, rates, events)])
    filled: Floats = sums[sums[:, 0] > 0]
    return filled


def _tally(auctions: float, predicted: float, actual: float) -> Tally:
    """Garwood's exact interval."""
    from scipy.special import gammaincinv  # slow to import

    low, high = gammaincinv(actual, 0.025) if actual else 0, gammaincinv(actual + 1, 0.975)
    return Tally(int(auctions), float(predicted), int(actual), float(low), float(high))
