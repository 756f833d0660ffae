"""A log's episodes as days of timed auctions."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.logs.auction_log import AuctionLog, Episode, Floats
from bidwright.serve.openrtb.request import Given

ROWS_AT_ONCE = 4096


class Auction(NamedTuple):
    """Prices are per thousand impressions."""

    time: float
    campaign: str
    date: str
    price: float
    floor: float
    given: Given
    click: bool
    conversion: bool


def schedule(
    log: AuctionLog,
    episodes: Mapping[str, Sequence[Episode]],
    served_as: Mapping[str, str],
    first_day: date,
    zone: tzinfo,
    cpm_per_price: float,
) -> Iterator[Auction]:
    """All campaigns' auctions in time order. Dated episodes keep their distance; others follow one another."""
    start = first_date(log, episodes)

    def auctions_of(campaign: str) -> Iterator[Auction]:
        for number, episode in enumerate(episodes[campaign]):
            day = first_day + (date.fromisoformat(str(episode.name)) - start if start else timedelta(number))
            yield from _auctions(log, episode, campaign, served_as[campaign], day, zone, cpm_per_price)

    return heapq.merge(*map(auctions_of, episodes), key=attrgetter("time"))


def first_date(log: AuctionLog, episodes: Mapping[str, Sequence[Episode]]) -> date | None:
    return min(date.fromisoformat(str(own[0].name)) for own in episodes.values()) if log.has_times else None


def _auctions(
    log: AuctionLog, episode: Episode, campaign: str, served_as: str, day: date, zone: tzinfo, cpm_per_price: float
) -> Iterator[Auction]:
    begin, end = (datetime.combine(day + timedelta(days), time(), zone).timestamp() for days in (0, 1))
    none = np.zeros(len(episode))
    facts: list[NDArray[Any]] = [
        begin + _clock(episode) * ((end - begin) / episode.slots),
        episode.price * cpm_per_price,
    ]
    facts += [none if each is None else each for each in (episode.floor, episode.click, episode.conversion)]
    facts[2] = facts[2] * cpm_per_price
    events = (episode.predictions.get(event, episode.value) for event in ("click", "conversion", "revenue"))
    table = np.column_stack([*facts, episode.value, *(none if isinstance(each, str) else each for each in events)])
    features = None if log.has_values else log.features_of(episode).iter_rows(named=True)
    has_outcomes, name = log.has_clicks and log.has_conversions, day.isoformat()
    for start in range(0, len(table), ROWS_AT_ONCE):
        for moment, price, floor, click, conversion, *predictions in table[start : start + ROWS_AT_ONCE].tolist():
            given = Given(features=next(features)) if features else Given(*predictions)
            given.campaign, given.has_outcomes = served_as, has_outcomes
            yield Auction(moment, campaign, name, price, floor, given, click > 0, conversion > 0)


def _clock(episode: Episode) -> Floats:
    """Where the log has no times, a slot's auctions are spread evenly over it."""
    if episode.clock is not None:
        return episode.clock
    return np.asarray(np.interp(np.arange(len(episode)) + 0.5, episode.slot_starts, np.arange(episode.slots + 1)))
