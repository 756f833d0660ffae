"""The best first-price bid, in hindsight, that never falls as value rises: a dynamic programme over bid levels."""

import numpy as np
from numpy.typing import NDArray

from bidwright.compiling import compiler
from bidwright.logs.auction_log import Episode, Floats
from bidwright.market.lagrange import Buyer, allowances
from bidwright.market.searching import counts_below
from bidwright.market.terms import Terms

# Up to these sizes the answer is exact. Beyond them, bids come from a grid of quantiles, and near values share a bid.
MOST_LEVELS, MOST_AUCTIONS, GROUPS_BEYOND = 512, 20_000, 2048


def monotone_buyer(episode: Episode, terms: Terms) -> Buyer:
    levels = np.append(0.0, _quantiles(episode.price[(episode.price > 0) & (episode.price <= terms.max_bid)]))
    tops = _quantiles(episode.value, MOST_AUCTIONS if len(episode) <= MOST_AUCTIONS else GROUPS_BEYOND)
    events, event_cost = allowances(episode, terms)
    starts, cell_levels, totals = _cells(episode.price, episode.value, events, levels, tops)
    totals[:, 1] *= event_cost
    return lambda bonus, charge: _best_bids(starts, cell_levels, totals, levels, bonus, charge)


def _quantiles(numbers: Floats, most: int = MOST_LEVELS) -> Floats:
    """All the distinct numbers, or so many evenly spread, with the largest."""
    ordered = np.sort(numbers)
    distinct = ordered[np.diff(ordered, append=np.inf) > 0]
    return distinct if len(distinct) <= most else np.unique(ordered[np.linspace(0, len(ordered) - 1, most, dtype=int)])


def _cells(
    price: Floats, value: Floats, events: Floats, levels: Floats, tops: Floats
) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats]:
    """For each group of values and each level of price in it: the value, events and auctions."""
    width = len(levels) + 1  # the last is for prices above the maximum bid
    cell = counts_below(tops, value) * width + counts_below(levels, price)
    if len(cell) < len(tops) * width:
        used, cell = np.unique(cell, return_inverse=True)
    else:
        used = np.arange(len(tops) * width)
    totals = np.array([np.bincount(cell, weights, len(used)) for weights in (value, events, None)], float).T.copy()
    return used.searchsorted(np.arange(len(tops) + 1) * width), used % width, totals


@compiler()
def _best_bids(
    starts: NDArray[np.int64],
    cell_levels: NDArray[np.int64],
    totals: Floats,
    levels: Floats,
    bonus: float,
    charge: float,
) -> tuple[float, float, float]:
    # For each level, the best totals over the groups so far, among bids that go no higher than it.
    value, allowed, cost = np.zeros(len(levels)), np.zeros(len(levels)), np.zeros(len(levels))
    for group in range(len(starts) - 1):
        cell, stop = starts[group], starts[group + 1]
        value_won = allowed_won = wins = 0.0
        best, best_gain = 0, -np.inf
        for level in range(max(cell_levels[cell] - 1, 0) if cell < stop else len(levels), len(levels)):
            if cell < stop and cell_levels[cell] == level:
                value_won, allowed_won = value_won + totals[cell, 0], allowed_won + totals[cell, 1]
                wins, cell = wins + totals[cell, 2], cell + 1
            here = value[level] + value_won, allowed[level] + allowed_won, cost[level] + wins * levels[level]
            gain = here[0] + bonus * here[1] - charge * here[2]
            if gain > best_gain:
                best, best_gain = level, gain
                value[level], allowed[level], cost[level] = here
            else:
                value[level], allowed[level], cost[level] = value[best], allowed[best], cost[best]
    return value[-1], allowed[-1], cost[-1]
