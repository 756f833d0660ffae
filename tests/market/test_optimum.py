import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from bidwright.market.optimum import hindsight_optimum, latest_lambda
from bidwright.market.terms import Terms
from tests.markets import episode_of, random_episode

PRICE, VALUE = [4, 2, 5, 0, 3], [4, 6, 10, 1, 0]  # value / price: 1, 3, 2, infinite, 0


@pytest.mark.parametrize(
    ("terms", "value", "lambda_"),
    [
        (Terms(4.5), 1 + 6 + 5, 2),
        (Terms(7), 1 + 6 + 10, 2),
        (Terms(1000), 21, 1),
        (Terms(0), 1, 3),
        (Terms(4, max_bid=4), 1 + 6 + 2, 1),
    ],
)
def test_the_best_auctions_are_bought_first(terms, value, lambda_):
    assert hindsight_optimum(episode_of(PRICE, VALUE), terms) == (value, lambda_)


def test_there_is_no_lambda_without_an_auction_that_has_both_value_and_price():
    free, worthless = episode_of([0, 0], [1, 2]), episode_of([1, 2], [0, 0])
    assert hindsight_optimum(free, Terms(1)) == (3, None)
    assert hindsight_optimum(worthless, Terms(1)) == (0, None)
    assert latest_lambda([episode_of([1], [5]), episode_of([1], [7]), free, worthless], Terms(1)) == 7


@given(st.integers(0, 2**32), st.floats(0.001, 1.2), st.sampled_from([25.0, math.inf]), st.booleans())
def test_it_agrees_with_a_linear_programme(seed, fraction, max_bid, with_ties):
    episode = random_episode(np.random.default_rng(seed), "slot", auctions=80, whole_prices=with_ties)
    price, value = episode.price, (episode.value * 1000).round() if with_ties else episode.value * 1000
    budget = fraction * price.sum()
    solved = linprog(-value, [price], [budget], bounds=[(0, float(p <= max_bid)) for p in price])
    optimum = hindsight_optimum(episode_of(price, value), Terms(budget, max_bid))
    assert optimum.value == pytest.approx(-solved.fun)
    if (shadow_price := -solved.ineqlin.marginals[0]) > 1e-9 and budget % 1:
        assert optimum.lambda_ == pytest.approx(shadow_price)
