import math
from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from bidwright.market.optimum import hindsight_optimum, monotone_optimum
from bidwright.market.terms import Terms
from tests.markets import episode_of, random_episode, with_floors_and_rates


@given(
    st.integers(0, 2**32), st.floats(0.01, 1.2), st.floats(0.05, 2), st.sampled_from([25.0, math.inf]), st.booleans()
)
def test_the_optimum_under_a_target_agrees_with_a_linear_programme(seed, fraction, tightness, max_bid, own_rates):
    rng = np.random.default_rng(seed)
    episode = random_episode(rng, "slot", auctions=80, whole_prices=seed % 2)
    episode = with_floors_and_rates(episode, rng) if own_rates else episode
    price, events = episode.price, episode.expected("conversion")
    terms = Terms(fraction * price.sum(), max_bid, target_cpa=tightness * price.sum() / events.sum())
    limits = [price, price - terms.target_cpa * events], [terms.budget, 0]
    solved = linprog(-1000 * episode.value, *limits, bounds=[(0, float(p <= max_bid)) for p in price])
    assert 1000 * hindsight_optimum(episode, terms).value == pytest.approx(-solved.fun, rel=1e-6, abs=1e-9)


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.floats(0.5, 40), st.sampled_from([3.0, math.inf]), st.sampled_from([None, 0.6, 1.5]))
def test_the_best_rising_bid_is_the_best_mix_of_all_rising_bids(seed, budget, max_bid, target):
    rng = np.random.default_rng(seed)
    price, value, events = rng.integers(0, 5, 12), rng.integers(0, 5, 12), rng.uniform(0, 4, 12)
    bids = np.array(list(combinations_with_replacement([b for b in range(5) if b <= max_bid], 5)))[:, value]
    won = bids >= price
    cost = (won * bids).sum(axis=1)
    limits = [cost, cost - target * (won @ events) if target else 0 * cost, np.ones(len(bids))], [budget, 0, 1]
    episode = episode_of(price, value, predictions={"conversion": events})
    best = monotone_optimum(episode, Terms(budget, max_bid, "first", target))
    assert best.value == pytest.approx(-linprog(-(won @ value), *limits).fun, abs=1e-7)


def test_a_long_episode_gets_nearly_the_textbook_answer():
    # Against prices uniform on 0..1, an even value and a budget of 1/16 an auction, the best bid is 1/4.
    rng = np.random.default_rng(0)
    episode = episode_of(rng.random(200_000), np.ones(200_000))
    best = monotone_optimum(episode, Terms(200_000 / 16, auction="first"))
    assert (best.value, best.lambda_) == (pytest.approx(50_000, rel=0.01), pytest.approx(2, rel=0.15))


@pytest.mark.parametrize(
    ("cost", "penalty", "cpa", "roas"), [(50, 1, 5, 0.2), (200, 0.25, 20, 0.05), (0, 1, None, None)]
)
def test_the_penalty_is_auctionnets(cost, penalty, cpa, roas):
    by_cpa, by_roas = Terms(1, target_cpa=10).target, Terms(1, target_roas=0.1).target
    assert (by_cpa.penalty(cost, 10), by_roas.penalty(cost, 10)) == (penalty, penalty)
    assert (by_cpa.achieved(cost, 10), by_roas.achieved(cost, 10)) == (cpa, roas)
