import numpy as np
import pytest
from scipy.stats import lognorm

from bidwright.market.win_curves import WinCurves
from tests.markets import episode_of


@pytest.mark.parametrize("seen", ["prices", "second price", "first price", "floors"])
def test_the_curve_is_found_from_whatever_the_auction_shows(seen):
    rng = np.random.default_rng(0)
    price, bid, known = rng.lognormal(3, 0.7, 60_000), rng.lognormal(2.8, 0.8, 60_000), {}
    won = bid >= price
    if seen == "floors":
        known = {"floor": bid * (rng.random(60_000) < 0.5)}
        price = np.maximum(price, known["floor"])
    elif seen != "prices":
        least, most = (price, price) if seen == "second price" else (0, bid)
        known = {"price_range": (np.where(won, least, bid), np.where(won, most, np.inf))}
    curves = WinCurves.of([episode_of(price, np.ones(60_000), **known)])
    usual = (curves.levels > 5) & (curves.levels < 60)
    assert curves.chances()[-1, usual] == pytest.approx(lognorm.cdf(curves.levels[usual], 0.7, 0, np.exp(3)), abs=0.03)


def test_there_is_no_curve_without_a_price():
    assert WinCurves.of([]) is WinCurves.of([episode_of([0, 0], [1, 2])]) is None
