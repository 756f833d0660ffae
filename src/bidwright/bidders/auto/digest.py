"""An episode boiled down to a few kilobytes that hold for any budget.

An auction's log(value / price) is split into the level of its period, which moves through the day, and a remainder,
whose distribution is about the same all day.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.compiling import compiler
from bidwright.logs.auction_log import Episode, Floats, frozen

MOST_PERIODS = 96
BINS, BIN_WIDTH = 513, 1 / 32  # of log(value / price) about a level
BIN_CENTRES = (np.arange(BINS) - BINS // 2) * BIN_WIDTH

# A high quantile follows the values that a bid can win, and unlike a mean it ignores one giant.
LEVEL_QUANTILE = 0.85
FEWEST_FOR_LEVEL, MOST_FOR_LEVEL = 5, 400
MOST_FOR_SHAPE = 40_000


class Digest(NamedTuple):
    auctions: Floats
    """In each period."""
    cost: Floats
    """Of every auction worth bidding on, in each period."""
    value_level: Floats
    price_level: Floats
    level_noise: Floats
    """The standard error of a value level, times the root of its sample's size."""
    remainders: Floats
    """The share of cost in each bin of log(value / price) about its period's level."""
    ratios: Floats
    """The same about the level of the whole episode."""


def count_periods(slots: int, whole_slots: bool) -> int:
    """`auto` keeps its own timetable, so that slots matter only where they are all that the clock tells."""
    return min(slots, MOST_PERIODS) if whole_slots else MOST_PERIODS


@compiler()
def value_level(values: Floats) -> tuple[float, int]:
    """The log of a high quantile of the values, and how many it rests on: 0 where they tell nothing."""
    if len(values) < FEWEST_FOR_LEVEL:
        return 0.0, 0
    stride = -(-len(values) // MOST_FOR_LEVEL)
    count = -(-len(values) // stride)
    # The values from the quantile up, in rising order. Most of the others are dropped by one comparison.
    top = np.zeros(count - int(LEVEL_QUANTILE * count))
    for i in range(0, len(values), stride):
        if values[i] > top[0]:
            place = 0
            while place + 1 < len(top) and top[place + 1] < values[i]:
                top[place] = top[place + 1]
                place += 1
            top[place] = values[i]
    return (math.log(top[0]), count) if top[0] > 0 else (0.0, 0)


@compiler()
def _value_levels(values: Floats, starts: NDArray[np.int64]) -> Floats:
    found = np.empty((2, len(starts) - 1))
    for period in range(len(starts) - 1):
        found[0, period], found[1, period] = value_level(values[starts[period] : starts[period + 1]])
    return found


def digest_episode(episode: Episode, periods: int, max_bid: float) -> Digest | None:
    """None where no auction has both a value and a price that may be bid."""
    starts = episode.slot_starts
    if periods != episode.slots:
        starts = frozen(np.array([episode.first_auction_from(n * episode.slots / periods) for n in range(periods + 1)]))
    auctions = np.diff(starts).astype(np.float64)
    auctions *= episode.weight
    rows = np.arange(0, len(episode), -(-len(episode) // MOST_FOR_SHAPE))
    price, value = episode.price[rows], episode.value[rows]
    period = np.repeat(np.arange(periods), np.diff(rows.searchsorted(starts)))
    sampled = np.bincount(period, minlength=periods).astype(np.float64)
    if not (useful := (value > 0) & (price > 0) & (price <= max_bid)).any():
        return None
    price, log_value, period = price[useful], np.log(value[useful]), period[useful]

    mean_price = np.bincount(period, price, periods) / np.maximum(sampled, 1)
    day_price = price.sum() / len(rows)
    price_noise = math.sqrt(max(np.square(price / day_price).sum() / len(rows) - 1, 0))
    price_level = _steadied(np.log(np.where(mean_price > 0, mean_price, 1)), sampled * (mean_price > 0), price_noise)

    levels, counts = _value_levels(episode.value, starts)
    if not counts.any():
        levels, counts = np.full(periods, np.quantile(log_value, LEVEL_QUANTILE)), np.ones(periods)
    # A quantile's standard error is sqrt(q (1 - q) / n) over the density there.
    about_level = (log_value - np.where(counts > 0, levels, weighted_mean(levels, counts))[period])[::3]
    places = (len(about_level) - 1) * (LEVEL_QUANTILE + np.array([-0.1, 0.1]))
    below, above = np.interp(places, np.arange(len(about_level)), np.sort(about_level))
    noise = math.sqrt(LEVEL_QUANTILE * (1 - LEVEL_QUANTILE)) * (above - below) / 0.2
    levels = _steadied(levels, counts, noise)

    cost, level, log_ratio = mean_price * auctions, levels - price_level, log_value - np.log(price)
    remainders = histogram(log_ratio - level[period], price)
    ratios = histogram(log_ratio - weighted_mean(level, cost), price)
    return Digest(auctions, cost, levels, price_level, np.array(noise), remainders, ratios)


def guess_digest(periods: int, auctions: float, mean_price: float, level: float) -> Digest:
    """A stand-in for a campaign with no past: even traffic, and ratios spread as widely as is usual."""
    shape = np.exp(-0.5 * (BIN_CENTRES + 1) ** 2)
    shape /= shape.sum()
    even = np.ones(periods)
    traffic = even * auctions
    return Digest(traffic, traffic * mean_price, even * level, even * math.log(mean_price), np.array(1.5), shape, shape)


def weighted_mean(numbers: Floats, weights: Floats) -> float:
    """`np.average`, whose checks take ten times as long as its sums on arrays this small."""
    return float(np.vdot(numbers, weights) / weights.sum())


def histogram(offsets: Floats, weights: Floats) -> Floats:
    """The share of the weights in each bin."""
    bins = np.minimum(np.maximum(offsets / BIN_WIDTH + BINS / 2, 0), BINS - 1).astype(np.intp)
    shares: Floats = np.bincount(bins, weights, BINS) / weights.sum()
    return shares


def _steadied(levels: Floats, counts: Floats, noise: float) -> Floats:
    """Levels drawn towards the episode's mean by as much as sampling explains their spread."""
    mean = weighted_mean(levels, counts)
    spread = weighted_mean((levels - mean) ** 2, counts) - noise**2 * np.count_nonzero(counts) / counts.sum()
    signal = max(spread, 1e-4) * counts
    steadied: Floats = mean + (levels - mean) * signal / (signal + noise**2 + 1e-9)
    return steadied
