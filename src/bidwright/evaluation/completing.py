"""Filling in what a log leaves unknown: values from the value model, and prices from the win curve."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from bidwright.errors import DataError
from bidwright.evaluation.splits import Split
from bidwright.logs.auction_log import AuctionLog, Episode
from bidwright.logs.features import join_features
from bidwright.market.estimation import with_estimated_prices
from bidwright.value.valuer import Valuer, fit_valuer

Homes = Mapping[Episode, AuctionLog]
"""The log that each episode came from."""


def completed(split: Split, homes: Homes, valuer: Valuer | None = None) -> tuple[Split, Valuer | None]:
    """The split, fit to bid on, and the value model if one was needed. Unless it is given, training episodes fit it."""
    episodes, count = [*split.training, *split.test], len(split.training)
    if homes[episodes[0]].has_values:
        valuer = None
    elif valuer is not None:
        episodes = _applied(valuer, episodes, homes)
    else:
        valuer, training = _fitted(split.training, homes)
        episodes = [*training, *_applied(valuer, split.test, homes)]
    episodes = with_estimated_prices(episodes)
    return Split(split.campaign, episodes[:count], episodes[count:]), valuer


def _applied(valuer: Valuer, episodes: Sequence[Episode], homes: Homes) -> list[Episode]:
    return [valued for log, run in groupby(episodes, homes.__getitem__) for valued in valuer.apply(log, list(run))]


def _fitted(training: Sequence[Episode], homes: Homes) -> tuple[Valuer, list[Episode]]:
    """Only auctions that showed an ad are learned from, and those get out-of-fold values."""
    if len({homes[episode] for episode in training}) == 1 and not homes[training[0]].is_censored:
        return fit_valuer(homes[training[0]], training, [])[:2]

    shown = {episode: rows for episode in training if len(rows := np.flatnonzero(episode.was_shown()))}
    if not shown:
        raise DataError(f"{homes[training[0]].name} has no win in its training episodes to learn values from.")
    frames = [homes[episode].features_of(episode)[rows] for episode, rows in shown.items()]
    names = [name for name in frames[0].columns if all(name in frame.columns for frame in frames)]
    categories = {cells.name for frame in frames for cells in frame if not cells.dtype.is_float()}
    log = replace(homes[training[0]], features=join_features(frames, names, categories), feature_rows=None)
    firsts = np.cumsum([0, *map(len, frames)]).tolist()
    valuer, folded, _ = fit_valuer(log, list(map(_only_rows, shown, shown.values(), firsts)), [])

    out_of_fold, valued = dict(zip(shown, folded, strict=True)), []
    for episode, whole in zip(training, _applied(valuer, training, homes), strict=True):
        rates = {event: whole.expected(event).copy() for event in valuer.models}
        for event, rate in rates.items() if episode in shown else ():
            rate[shown[episode]] = out_of_fold[episode].expected(event)
        valued.append(replace(whole, value=rates[valuer.event], predictions={**whole.predictions, **rates}))
    return valuer, valued


def _only_rows(episode: Episode, rows: np.ndarray, first_row: int) -> Episode:
    """As much of an episode as the value model reads."""
    click, conversion = (None if counts is None else counts[rows] for counts in (episode.click, episode.conversion))
    price, value, log_rows = episode.price[rows], episode.value[rows], range(first_row, first_row + len(rows))
    return Episode(
        episode.name, price, value, np.array([0, len(rows)]), click, log_rows=log_rows, conversion=conversion
    )


class Estimated(NamedTuple):
    prices: int
    auctions: int


def count_estimated(episodes: Sequence[Episode]) -> Estimated:
    unknown = sum(int(np.count_nonzero(np.less(*each.price_range))) for each in episodes if each.price_range)
    return Estimated(unknown, sum(map(len, episodes)))


def estimation_notes(log_name: str, campaigns: Sequence[Estimated]) -> list[str]:
    unknown, auctions = map(sum, zip(*campaigns, strict=True))
    if not unknown:
        return []
    return [
        f"{log_name}: {unknown:,} of {auctions:,} prices ({unknown / auctions:.1%}) are unknown, and were estimated "
        "from what the bids won and lost. Bids far above the logged ones rest on guesswork."
    ]
