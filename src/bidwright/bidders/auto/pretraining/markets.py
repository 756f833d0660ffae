"""A wide family of simulated campaigns: calm and wild, dense and thin, with rhythms, jumps, bursts and pauses.

Values and prices are mixtures of log-normals. So an episode can be drawn auction by auction, to be digested as a real
one would be, and its response to any lambda is also known in closed form, to be differentiated.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import ndtr

from bidwright.bidders.auto.digest import LEVEL_QUANTILE, MOST_PERIODS, Digest, digest_episode, guess_digest
from bidwright.bidders.auto.outlook import EPISODES_KEPT, Outlook, forecast
from bidwright.learning.mlp import Array
from bidwright.logs.auction_log import Episode, Floats


class Mixture(NamedTuple):
    """Kinds of auction. Log values are about the value level, in units of the spread; mean price is 1."""

    share: Array
    value_mean: Array
    value_sd: Array
    price_mean: Array
    price_sd: Array
    level_noise: Array


class Day(NamedTuple):
    """An episode, period by period."""

    auctions: Array
    value_level: Array
    price_level: Array
    spread: Array


class Example(NamedTuple):
    outlook: Outlook
    day: Day
    mixture: Mixture
    whole_slots: Array


def campaign_examples(rng: Generator) -> Iterator[Example]:
    """A campaign's episodes, each with the outlook from those before it. Arrays are padded to the most periods."""
    clock = rng.choice(["count", "time", "slot"], p=[0.25, 0.35, 0.4])
    slots = int(rng.choice([1, 4, 12, 24, 48, 96], p=[0.02, 0.02, 0.04, 0.14, 0.65, 0.13]))
    periods = slots if clock == "slot" else MOST_PERIODS
    narrow = rng.random() < (0.65 if clock == "slot" else 0.2)
    shape = int(rng.integers(4, EPISODES_KEPT + 3)), periods
    mixture, days = _mixture(rng, narrow), _days(rng, shape, clock, narrow)

    digests: list[Digest] = []
    for day in map(Day._make, zip(*days, strict=True)):
        size = int(day.auctions.sum()) if clock == "count" else None
        if digests:
            yield _padded(Example(forecast(digests[-EPISODES_KEPT:], size=size), day, mixture, clock == "slot"))
        elif rng.random() < 0.5:
            yield _padded(Example(forecast([_guess(rng, day)], size=size, guessed=True), day, mixture, clock == "slot"))
        if digest := digest_episode(draw_episode(rng, day, mixture), periods, math.inf):
            digests.append(digest)


def draw_episode(rng: Generator, day: Day, mixture: Mixture) -> Episode:
    counts = day.auctions.astype(np.int64)
    kind = mixture.share.cumsum()[:-1].searchsorted(rng.random(counts.sum()))
    level, price_level, spread = (np.repeat(column, counts) for column in day[1:])
    value = level + spread * (mixture.value_mean[kind] + mixture.value_sd[kind] * rng.standard_normal(len(kind)))
    price = price_level + mixture.price_mean[kind] + mixture.price_sd[kind] * rng.standard_normal(len(kind))
    return Episode(0, np.exp(price), np.exp(value), np.r_[0, counts.cumsum()])


def _mixture(rng: Generator, narrow: bool) -> Mixture:
    """Narrow markets have close prices and a thin upper tail of values; wide ones have cheap niches and rare giants."""
    if narrow:
        share = rng.dirichlet([10, 8, 3, 1])
        value_sd = _between(rng, 0.25, 0.6) * np.array([0.45, 0.7, 1.3, 2.5]) * rng.uniform(0.8, 1.25, 4)
        value_mean = value_sd[0] * np.array([0, -2, -4.5, -8]) * rng.uniform(0.4, 1.3)
        price_sd = np.full(4, _between(rng, 0.08, 0.35))
        price_mean = value_mean * rng.uniform(0, 0.1)
    else:
        share = rng.dirichlet([6, 5, 1.5, 0.3])
        value_sd = _between(rng, 0.3, 1.5) * rng.uniform(0.7, 1.3, 4)
        value_mean = value_sd[0] * rng.normal([0, 0, 0, 1], 0.6)
        price_sd = _between(rng, 0.35, 0.9) * rng.uniform([0.7, 0.7, 0.05, 0.7], 1.2)
        price_mean = rng.normal([0, 0, -1.3, 0], [0.3, 0.3, 0.8, 0.3]) + value_mean * rng.uniform(0, 0.3)
    grid = np.linspace(-12, 12, 2000)
    below = ndtr((grid[:, None] - value_mean) / value_sd) @ share
    low, level, high = np.interp(LEVEL_QUANTILE + np.array([-0.02, 0, 0.02]), below, grid)
    noise = math.sqrt(LEVEL_QUANTILE * (1 - LEVEL_QUANTILE)) * (high - low) / 0.04
    price_mean = price_mean - math.log(share @ np.exp(price_mean + price_sd**2 / 2))
    return Mixture(share, value_mean - level, value_sd, price_mean, price_sd, noise)


def _days(rng: Generator, shape: tuple[int, int], clock: str, narrow: bool) -> Day:
    days, periods = shape
    daily = clock != "count"
    temper = rng.choice([0.1, 0.5, 1], p=[0.2, 0.35, 0.45] if daily else [0.3, 0.35, 0.35])
    value_level = temper * _wander(rng, shape, rhythm=0.3 * daily, day=0.25 * daily, swell=0.35, jitter=0.15, jumps=0.6)
    price_level = temper * _wander(rng, shape, rhythm=0.3 * daily, day=0.15 * daily, swell=0.2, jitter=0.08, jumps=0.25)
    spread = temper * _wander(rng, shape, rhythm=0, day=0.1, swell=0.08, jitter=0.05, jumps=0.15)
    if rng.random() < (0.1 if daily else 0.35):  # regimes, which a calm market may have too
        regime = (rng.random(days * periods) < rng.uniform(0.1, 0.5) / periods).cumsum().reshape(shape)
        for levels, size in ((value_level, 0.4), (price_level, 0.12), (spread, 0.12)):
            levels += rng.normal(0, size, regime.max() + 1)[regime]
    if narrow and daily:
        price_level *= rng.random()
        price_level += _wander(rng, shape, rhythm=0.4, day=0.08, swell=0.3, jitter=0.05, jumps=0)
        price_level += _autoregressive(rng, periods, 0.7) * rng.uniform(0, 0.2)
        price_level += np.linspace(0.5, -0.5, periods) * rng.normal(0.5, 0.6)  # rivals run out of money
        spread += _wander(rng, shape, rhythm=0, day=0.4, swell=0, jitter=0.25, jumps=0)
    parts = int(rng.choice([2, 3, 4, 6, 8, 12], p=[0.05, 0.1, 0.2, 0.35, 0.2, 0.1]))
    if daily and rng.random() < (0.7 if narrow else 0.1):
        steps = _day_parts(rng, shape, parts, rng.uniform(0.2, 0.7))
        value_level = value_level * rng.uniform(0, 0.7) + steps
        fading = np.exp(-rng.uniform(0, 2) * (np.arange(periods) * parts / periods % 1))  # rivals adapt
        price_level += (steps * rng.uniform(0, 0.3) + _day_parts(rng, shape, parts, rng.uniform(0, 0.25))) * fading
    if rng.random() < 0.06:  # a new value model, or a new currency
        (value_level if rng.random() < 0.7 else price_level)[rng.integers(1, days) :] += rng.normal(0, 1.5)

    mean = _between(rng, 4000, 80_000) if rng.random() < 0.85 else _between(rng, 500, 4000)
    if not daily:
        return Day(np.full(shape, mean // periods), value_level, price_level, np.exp(spread))
    volume = _wander(rng, shape, rhythm=0, day=0.4, swell=0.35, jitter=0.4, jumps=0.7)
    volume *= rng.choice([0.1, 0.5, 1, 2.5], p=[0.3, 0.32, 0.3, 0.08])
    volume += _rhythm(rng, periods) * rng.uniform(0, 0.9) + _autoregressive(rng, periods, 0.6) * rng.uniform(0, 0.2)
    volume += _day_parts(rng, shape, int(rng.choice([parts, 12])), rng.uniform(0, 0.25))
    bursts = rng.random(shape) < rng.choice([0, 0, 0.3, 2]) / periods * np.r_[10, np.ones(periods - 1)]
    bursts[:, 0] |= rng.random() < 0.06  # rivals' budgets, and traffic, may restart with a rush at midnight
    volume = np.exp(volume) * np.where(bursts, 1 + rng.lognormal(rng.uniform(0, 2), 1, shape), 1)
    volume *= _open_hours(rng, shape, often_paused=rng.random() < (0.55 if clock == "time" else 0.1))
    auctions = rng.poisson(volume * mean / volume.sum(axis=1).mean()).astype(np.float64)
    auctions[auctions.sum(axis=1) == 0, 0] = 1
    return Day(auctions, value_level, price_level, np.exp(spread))


def _wander(
    rng: Generator, shape: tuple[int, int], *, rhythm: float, day: float, swell: float, jitter: float, jumps: float
) -> Floats:
    """A sum of five kinds of movement. Each has a size drawn up to the one given, and may be all but absent."""
    days, periods = shape
    sizes = np.array([rhythm, day, swell, jitter, jumps]) * rng.random(5) * rng.choice([0.1, 1.15], 5, p=[0.2, 0.8])
    leaps = (rng.random(days * periods) < rng.uniform(0, 0.5) / periods) * rng.normal(size=days * periods)
    movements = (
        _rhythm(rng, periods),
        _autoregressive(rng, days, rng.uniform(0, 0.9))[:, None],
        _autoregressive(rng, days * periods, math.exp(-1 / (periods * _between(rng, 0.04, 2)))).reshape(shape),
        rng.normal(size=shape),
        lfilter([1], [1, -math.exp(-rng.choice([0, 0.3]) / periods)], leaps).reshape(shape),
    )
    return np.zeros(shape) + sum(size * movement for size, movement in zip(sizes, movements, strict=True))


def _rhythm(rng: Generator, periods: int) -> Floats:
    turns = 2 * np.pi * (np.outer([1, 2, 3, 5], np.arange(periods) / periods) + rng.random((4, 1)))
    rhythm: Floats = np.array([1.2, 0.7, 0.3, 0.15]) * rng.uniform(0.5, 1.3, 4) @ np.cos(turns)
    return rhythm


def _autoregressive(rng: Generator, length: int, memory: float) -> Floats:
    shocks = rng.normal(size=length) * np.r_[1, np.full(length - 1, math.sqrt(1 - memory**2))]
    series: Floats = lfilter([1], [1, -memory], shocks)
    return series


def _day_parts(rng: Generator, shape: tuple[int, int], parts: int, size: float) -> Floats:
    """Levels that change at the same times each day. Half of the campaigns draw them under a ceiling."""
    days, periods = shape
    levels = rng.normal(size=(days, parts))
    if rng.random() < 0.5:
        ceiled = np.log(rng.uniform(rng.uniform(0.05, 0.3), 1, (days, parts)))
        levels = (ceiled + 0.65) / 0.5 * 0.9 + levels * 0.35
    by_period: Floats = size * levels[:, np.arange(periods) * parts // periods]
    return by_period


def _open_hours(rng: Generator, shape: tuple[int, int], often_paused: bool) -> Floats:
    """1 where traffic flows. It may stop at about the same time most days, and any day may have an outage."""
    days, periods = shape
    time, hours = np.arange(periods) / periods, np.ones(shape)
    stop_chance, outage_chance = (rng.uniform(0.3, 1), rng.uniform(0, 0.4)) if often_paused else (0, 0.015)
    stops = rng.uniform(0.6, 1) + rng.uniform(0.03, 0.15) * _autoregressive(rng, days, 0.5)
    for number, (day, stop) in enumerate(zip(hours, stops, strict=True)):
        if rng.random() < stop_chance:
            day[time >= max(stop, 0.1)] = 0
        if rng.random() < outage_chance + 0.2 * (number == 0):  # a log seldom starts at midnight
            start, end = np.sort(rng.random(2))
            start, end = [(0, 0.85 * end), (max(end, 0.1), 1), (start, end)][rng.choice(3, p=[0.45, 0.3, 0.25])]
            outage = (time >= start) & (time < end)
            day[outage & (day[~outage].sum() > 0)] = 0
    return hours


def _guess(rng: Generator, day: Day) -> Digest:
    """As rough as what the first few auctions of a campaign tell."""
    first = np.flatnonzero(day.auctions)[0]
    auctions = max(day.auctions[first], 3) * rng.lognormal(0, 0.2)
    price, level = math.exp(day.price_level[first] + rng.normal(0, 0.4)), day.value_level[first] + rng.normal(0, 0.2)
    return guess_digest(len(day.auctions), auctions, price, level)


def _between(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _padded(example: Example) -> Example:
    def pad(array: Floats) -> Floats:
        return array[np.minimum(np.arange(MOST_PERIODS), len(array) - 1)]

    day = Day(*map(pad, example.day))
    day.auctions[len(example.day.auctions) :] = 0
    return example._replace(outlook=example.outlook._replace(timetable=pad(example.outlook.timetable)), day=day)
