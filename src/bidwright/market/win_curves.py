"""The chance that a bid wins, by bin of value, from prices and from the bounds that wins and losses put on them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bidwright.logs.auction_log import Episode, Floats
from bidwright.market.searching import counts_below, counts_up_to

VALUE_BINS, QUANTILE_LEVELS = 8, 192
LEVELS_PER_DOUBLING, REACH = 8, 16  # the grid goes on evenly, this many times beyond the prices seen
MOST_SAMPLED = 200_000
RECENCY = 0.8  # an episode's weight, as a share of the next one's
POOLED_WEIGHT, BROAD_WEIGHT = 100.0, 2.0  # auctions' worth of belief: that bins are alike, and that any price may come
BROAD_SPREAD = 0.5  # of the logistic curve in log price
ROUNDS = 40
EXACT, AT_MOST, ABOVE = range(3)


class WinCurves(NamedTuple):
    value_edges: Floats
    levels: Floats
    """Bids, rising from 0. They include the prices that come often, which a bid should meet exactly."""
    centre: Floats
    """A usual price."""
    tallies: Floats
    """[EXACT | AT_MOST | ABOVE, bin, level]: what was seen of market prices. A last column is for all higher ones."""

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> Self | None:
        """None where the episodes show no price above 0."""
        if not (samples := [_sample(episode) for episode in episodes]):
            return None
        value, least, most = (np.concatenate(parts) for parts in zip(*samples, strict=True))
        bounds = np.where(np.isfinite(most), most, least)
        if not len(bounds := np.sort(bounds[bounds > 0])):
            return None
        # Bins hold equal shares of all value, so that they are finest where the money goes.
        ordered = np.sort(value)
        edges = ordered[ordered.cumsum().searchsorted(ordered.sum() * np.arange(1, VALUE_BINS) / (VALUE_BINS + 1e-6))]
        curves = cls.around(bounds[np.linspace(0, len(bounds) - 1, QUANTILE_LEVELS, dtype=int)], np.unique(edges))
        for sample in samples:
            curves = curves._tallied(*sample)
        return curves

    @classmethod
    def around(cls, prices: Floats, value_edges: Floats) -> Self:
        """Curves that know nothing but that prices are about these, in rising order."""
        centre = prices[len(prices) // 2]
        lowest, highest = np.log2([max(prices[0], centre / REACH**2) / REACH, min(prices[-1], centre * REACH) * REACH])
        levels = np.unique(np.r_[0, prices, np.exp2(np.arange(lowest + 0.01, highest, 1 / LEVELS_PER_DOUBLING))])
        return cls(value_edges, levels, np.array(centre), np.zeros((3, len(value_edges) + 1, len(levels) + 1)))

    def after(self, episode: Episode) -> Self:
        return self._tallied(*_sample(episode))

    def chances(self) -> Floats:
        """[bin, level]: the chance of a market price at or below each level."""
        broad = np.diff(1 / (1 + (self.centre / self.levels[1:]) ** (1 / BROAD_SPREAD)), prepend=[0, 0], append=1)
        pooled = _shares(self.tallies.sum(axis=1, keepdims=True), BROAD_WEIGHT * broad[None])
        return _shares(self.tallies, POOLED_WEIGHT * pooled).cumsum(axis=1)[:, :-1]

    def cells(self, value: Floats, price: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each auction's bin, and the lowest level that reaches its price."""
        return counts_up_to(self.value_edges, value), counts_below(self.levels, price)

    def _tallied(self, value: Floats, least: Floats, most: Floats) -> Self:
        kind = np.where(least == most, EXACT, np.where(np.isfinite(most), AT_MOST, ABOVE))
        bins, level = self.cells(value, most)
        level[kind == ABOVE] = self.levels.searchsorted(least[kind == ABOVE], "right") - 1
        seen = np.bincount(np.ravel_multi_index((kind, bins, level), self.tallies.shape), minlength=self.tallies.size)
        return self._replace(tallies=RECENCY * self.tallies + seen.reshape(self.tallies.shape))


def _sample(episode: Episode) -> tuple[Floats, Floats, Floats]:
    """Values, and the least and most that rivals can have bid, for auctions of which anything is known."""
    rows = slice(None, None, -(-len(episode) // MOST_SAMPLED))
    least, most = (bound[rows] for bound in episode.price_range or (episode.price, episode.price))
    if episode.floor is not None:  # a price that is the floor hides the rivals' lower one
        least = np.where(least > episode.floor[rows], least, 0.0)
    known = (least > 0) | np.isfinite(most)
    return episode.value[rows][known], least[known], most[known]


def _shares(tallies: Floats, prior: Floats) -> Floats:
    """Each level's share of prices, by Turnbull's self-consistency: a bounded price is spread over where it may be."""
    exact = tallies[EXACT] + prior + 1e-12
    shares: Floats = exact / exact.sum(axis=1, keepdims=True)
    for _ in range(ROUNDS if tallies[AT_MOST:].any() else 0):
        below = shares.cumsum(axis=1)
        from_wins = (tallies[AT_MOST] / below)[:, ::-1].cumsum(axis=1)[:, ::-1]
        per_loss = tallies[ABOVE] / np.maximum(1 - below, 1e-12)
        counts = exact + shares * (from_wins + per_loss.cumsum(axis=1) - per_loss)
        shares = counts / counts.sum(axis=1, keepdims=True)
    return shares
