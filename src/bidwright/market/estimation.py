"""Prices for the auctions of which a log knows only bounds, as after a lost bid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bidwright.logs.auction_log import Episode, Floats
from bidwright.market.win_curves import WinCurves

EPISODES_CONSULTED = 8  # the win curves give earlier ones little weight


def with_estimated_prices(episodes: Sequence[Episode]) -> list[Episode]:
    """One campaign's episodes, oldest first, with each unknown price drawn from the win curve within its bounds.

    A draw rests on its own episode and earlier ones, and is the same each time. `price_range` stays as it was.
    """
    return [
        _estimated(episode, episodes[max(count - EPISODES_CONSULTED, 0) : count])
        for count, episode in enumerate(episodes, start=1)
    ]


def at_bounds(episode: Episode) -> tuple[Episode, Episode]:
    """The episode with each unknown price at the least that it may be, and at the most, which may be infinite."""
    assert episode.price_range is not None
    least, most = episode.price_range
    lowest = least.copy()
    np.nextafter(least, np.inf, out=lowest, where=np.isinf(most))  # a bid that lost was beaten
    return replace(episode, price=lowest), replace(episode, price=most)


def _estimated(episode: Episode, recent: Sequence[Episode]) -> Episode:
    if episode.price_range is None:
        return episode
    least, most = episode.price_range
    if not len(unknown := np.flatnonzero(least < most)):
        return episode
    # Where no bid and no price was ever above 0, any scale is as good as another.
    curves = WinCurves.of(recent) or WinCurves.around(np.ones(1), np.zeros(0))
    above = least[unknown]
    if episode.floor is not None:  # rivals may have bid under the floor, which is then the price
        above = np.where(above > episode.floor[unknown], above, 0.0)
    luck = np.random.default_rng([len(episode), least.view("u8").sum()]).random(len(unknown))
    price = at_bounds(episode)[0].price.copy()
    drawn = _draw(curves, episode.value[unknown], above, most[unknown], luck)
    price[unknown] = drawn.clip(price[unknown], most[unknown])
    return replace(episode, price=price)


def _draw(curves: WinCurves, value: Floats, above: Floats, at_most: Floats, luck: Floats) -> Floats:
    """The price at the quantile `luck` of those between the bounds."""
    levels = np.append(curves.levels, 2 * curves.levels[-1])
    bins, drawn = curves.value_edges.searchsorted(value, "right"), np.empty(len(value))
    for number, chances in enumerate(curves.chances()):
        own, chances = np.flatnonzero(bins == number), np.append(chances, 1.0)
        low, high = (np.interp(bound[own], levels, chances) for bound in (above, at_most))
        low[above[own] == 0] = 0  # a price of 0 has a chance of its own
        drawn[own] = np.interp(low + luck[own] * (high - low), chances, levels)
    return drawn
