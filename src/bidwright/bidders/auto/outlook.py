"""What past episodes say about the next: its rhythms, the spread of its ratios, and how far each can be trusted."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bidwright.bidders.auto.digest import BIN_CENTRES, BIN_WIDTH, Digest, histogram, weighted_mean
from bidwright.learning.mlp import Array
from bidwright.logs.auction_log import Floats

EPISODES_KEPT = 14
RECENCY = 0.9  # an episode's weight, as a share of the next one's
LEAST_ACTIVITY = 0.05  # the chance of traffic in a period that has always been silent

# Columns of `Outlook.timetable`. "Busy" leaves out the episodes in which a period was silent.
(
    BUSY_TRAFFIC,
    BUSY_TRAFFIC_AFTER,
    BUSY_COST_AFTER,
    COST_AFTER,
    ACTIVITY,
    PRICE,
    VALUE_LEVEL,
    LEVEL,
    LEVEL_AFTER,
    CARRY,
    COST_CARRIED,
    LEVEL_CARRIED,
    LEVEL_BEYOND,
) = range(13)

# Rows of `Outlook.cutoffs`, and the grid of log(share of all cost) that they run over.
WITHIN_PERIOD, WITHIN_EPISODE, ALL_EPISODES, LAST_EPISODE = range(4)
LOWEST_LOG_SHARE, LOG_SHARE_STEP, SHARE_POINTS = -10.0, 1 / 8, 89

# The first and last items of `Outlook.traits`. The rest are read by the network alone.
LAST_LEVEL, LATEST_LEVEL, LEVEL_TRUST, COUNTED, GUESSED = 0, 1, 2, -2, -1


class Outlook(NamedTuple):
    timetable: Array
    """[period, column]"""
    cutoffs: Array
    """[row, share]: the log lambda, about a level, that buys a share of all cost."""
    shares: Array
    """[bin]: the log share of a period's cost that a log lambda, about its level, buys."""
    traits: Array
    periods: Array


def forecast(digests: Sequence[Digest], *, size: int | None, guessed: bool = False) -> Outlook:
    """The outlook after these episodes, oldest first. `size` is the next one's auction count, where that is known."""
    past = Digest(*map(np.array, zip(*digests, strict=True)))
    episodes, periods = past.auctions.shape
    recency = np.power(RECENCY, np.arange(episodes), dtype=np.float64)[::-1, None]
    weights = recency * past.auctions * (past.cost > 0) + 1e-12 * recency

    auctions = np.full_like(past.auctions, size / periods) if size else past.auctions
    traffic, activity, traffic_traits = _traffic(auctions, recency)
    value, price = _Levels.of(past.value_level, weights), _Levels.of(past.price_level, weights)
    level, cost_weights = value.usual - price.usual, recency * past.cost
    mean_price = np.exp(price.usual)
    mean_price *= cost_weights.sum() / (recency * past.auctions * mean_price).sum()
    cost = traffic * activity * mean_price

    swings, days = value.swings - price.swings, value.days - price.days
    within_period = np.average(past.remainders, axis=0, weights=cost_weights.sum(axis=1))
    within_episode, all_episodes = (
        np.convolve(within_period, histogram(offsets.ravel(), cost_weights.ravel()), "same")
        for offsets in (swings, swings + days[:, None])
    )
    cutoffs = np.array([_cutoffs(each) for each in (within_period, within_episode, all_episodes, past.ratios[-1])])

    # Spend grows about exponentially with the level, so the better periods count for more than their share.
    steepness = min(math.log(5) / max(cutoffs[WITHIN_EPISODE, 52] - cutoffs[WITHIN_EPISODE, 65], 1e-3), 6)
    lift = np.exp(np.clip(steepness * (level - level.mean()), -30, 30))
    carry = _carry(value.swings, weights)
    later = np.triu(np.ones((periods, periods)), 1)
    carried = later * np.exp(np.minimum(-np.subtract.outer(*[np.log(carry).cumsum()] * 2), 0))

    def level_over(parts: Floats) -> Floats:
        """For each period, the level of the given parts of the later ones, or its own where there are none."""
        parts = parts + 1e-6 * np.eye(periods)
        return np.asarray(level.mean() + np.log(parts @ (cost * lift) / (parts @ cost)) / steepness)

    last_stretch = slice(-max(periods // 6, 1), None)
    noise = float(past.level_noise.mean())
    traits = [
        days[-1],
        days[-1] + weighted_mean(swings[-1, last_stretch], weights[-1, last_stretch]),
        math.log((noise**2 + 1e-3) / (value.swing_size**2 + value.day_size**2 + 0.01)),
        value.days[-1],
        *map(_log_size, (noise, value.day_size, price.day_size, value.swing_size, price.swing_size)),
        _log_size(_root_mean_square(np.diff(days))),
        *(_log_size(_change(swings, weights, lag)) for lag in (1, periods // 12, periods // 3)),
        weighted_mean(swings**3, weights) / (weighted_mean(swings**2, weights) + 0.01) ** 1.5,
        *traffic_traits,
        2 / episodes - 0.5,
        min(math.log(traffic.sum() / 1e4), 2.5) / 2,
        math.log(periods / 48),
        float(size is not None),
        float(guessed),
    ]
    timetable = [
        traffic,
        _after(traffic),
        _after(traffic * mean_price),
        _after(cost),
        activity,
        mean_price,
        value.usual,
        level,
        level_over(later),
        carry,
        carried @ cost,
        level_over(carried),
        level_over(later - carried),
    ]
    shares = np.log(_after(within_period) + within_period / 2 + 1e-7)
    return Outlook(np.column_stack(timetable), cutoffs, shares, np.array(traits), float(periods))


class _Levels(NamedTuple):
    """Levels by episode and period, as the sum of three parts."""

    usual: Floats
    days: Floats
    swings: Floats
    day_size: float
    swing_size: float

    @classmethod
    def of(cls, levels: Floats, weights: Floats) -> "_Levels":
        periods = levels.shape[1]
        day_weights = weights.sum(axis=1)
        day_means = (levels * weights).sum(axis=1) / day_weights
        shapes = levels - day_means[:, None]
        window = _smoothing_window(periods)
        smooth = (shapes * weights) @ window / (weights @ window)
        rhythm = _believed(smooth, weights @ window, alone=0.5) + _believed(shapes - smooth, weights, alone=0)
        mean = weighted_mean(day_means, day_weights)
        swings, days = shapes - rhythm, day_means - mean
        return cls(mean + rhythm, days, swings, _root_mean_square(days), _root_mean_square(swings, weights))


@lru_cache(maxsize=4)
def _smoothing_window(periods: int) -> Floats:
    distances: Floats = np.subtract.outer(np.arange(periods), np.arange(periods)) * 32 / periods
    return np.exp(-0.5 * distances**2)


def _believed(shapes: Floats, weights: Floats, alone: float) -> Floats:
    """The episodes' mean shape, as far as they agree on it: a few of them always show some by chance."""
    total, squares = weights.sum(axis=0), (weights**2).sum(axis=0)
    mean: Floats = (shapes * weights).sum(axis=0) / total
    scatter = (weights * (shapes - mean) ** 2).sum(axis=0) / total
    by_chance = scatter * squares / np.maximum(total**2 - squares, 0.05 * total**2)
    # Where only one episode had traffic, nothing confirms its shape.
    by_chance = np.where(squares > 0.95 * total**2, (1 - alone) * mean**2, by_chance)
    return mean * max(1 - float(total @ by_chance / (total @ mean**2 + 1e-12)), 0)


def _traffic(auctions: Floats, recency: Floats) -> tuple[Floats, Floats, list[float]]:
    """Each period's traffic when it is busy, its chance of being so, and how steady the traffic has been."""
    busy = (auctions > 0) * recency
    rate = (auctions * busy).sum() / busy.sum()
    traffic = ((auctions * busy).sum(axis=0) + 0.01 * rate) / (busy.sum(axis=0) + 0.01)
    activity = np.maximum(busy.sum(axis=0) / recency.sum(), LEAST_ACTIVITY)
    expected = (auctions > 0) * traffic
    days = np.log(auctions.sum(axis=1) / expected.sum(axis=1))
    swings = np.log((auctions + 1) / (traffic * np.exp(days[:, None]) + 1))
    silent = 1 - expected.sum(axis=1) / traffic.sum()
    sizes = _root_mean_square(days), _root_mean_square(swings, expected), silent.mean(), silent.std()
    return traffic, activity, [days[-1], 3 * silent[-1], *map(_log_size, sizes)]


def _carry(swings: Floats, weights: Floats) -> Floats:
    """How much of a swing outlasts the start of each period. It is low where values always jump at that time."""
    both = np.minimum(weights[:, 1:], weights[:, :-1])
    if not both.size:
        return np.ones(1)
    jumps = (np.diff(swings) ** 2 * both).sum(axis=0) / both.sum(axis=0)
    unusual = np.maximum(jumps - 3 * np.median(jumps), 0)
    carry: Floats = np.r_[1, np.exp(-np.minimum(2 * unusual / (_root_mean_square(swings, weights) ** 2 + 0.02), 9))]
    return carry


def _cutoffs(shares: Floats) -> Floats:
    wanted = np.exp(LOWEST_LOG_SHARE + LOG_SHARE_STEP * np.arange(SHARE_POINTS))
    wanted /= (1 + wanted**8) ** (1 / 8)  # nears 1 smoothly, since no lambda buys more than everything
    bought = np.r_[0, shares[::-1].cumsum() / shares.sum()] + 1e-12 * np.arange(len(shares) + 1)
    edges = np.append(BIN_CENTRES[-1] + BIN_WIDTH, BIN_CENTRES[::-1]) - BIN_WIDTH / 2
    return np.asarray(np.interp(wanted, bought, edges))


def _after(amounts: Floats) -> Floats:
    return np.append(amounts[:0:-1].cumsum()[::-1], 0)


def _change(swings: Floats, weights: Floats, lag: int) -> float:
    lag = max(lag, 1)
    return _root_mean_square(swings[:, lag:] - swings[:, :-lag], np.minimum(weights[:, lag:], weights[:, :-lag]))


def _root_mean_square(numbers: Floats, weights: Floats | None = None) -> float:
    if not numbers.size:
        return 0.0
    return math.sqrt(weighted_mean(numbers**2, np.ones(numbers.shape) if weights is None else weights))


def _log_size(size: float) -> float:
    return math.log(size + 0.03) / 1.5 + 1.2
