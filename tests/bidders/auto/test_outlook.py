import math

import numpy as np
import pytest

from bidwright.bidders.auto import outlook as o
from bidwright.bidders.auto.digest import digest_episode, value_level
from bidwright.bidders.auto.plans import usual_plan
from bidwright.market.optimum import hindsight_optimum
from bidwright.market.terms import Terms
from tests.markets import episode_of

PERIODS, PER_PERIOD = 24, 800


def day(rng, value_levels=0.0, price_levels=0.0):
    value, price = (
        np.exp(np.repeat(np.broadcast_to(levels, PERIODS), PER_PERIOD) + rng.normal(0, 0.5, PERIODS * PER_PERIOD))
        for levels in (value_levels, price_levels)
    )
    return episode_of(price, value, np.arange(PERIODS + 1) * PER_PERIOD)


def outlook_of(episodes, max_bid=math.inf):
    return o.forecast([digest_episode(episode, PERIODS, max_bid) for episode in episodes], size=None)


def test_a_value_level_is_a_high_quantile_that_ignores_a_giant():
    assert value_level(np.r_[1e9, np.arange(1.0, 100)]) == (math.log(86), 100)
    assert value_level(np.ones(3))[1] == value_level(np.zeros(50))[1] == 0


@pytest.mark.parametrize("max_bid", [math.inf, 1])
@pytest.mark.parametrize("fraction", [1 / 32, 1 / 4])
def test_the_plan_for_a_steady_market_is_its_best_lambda(fraction, max_bid):
    episodes = [day(np.random.default_rng(seed)) for seed in range(3)]
    outlook, terms = outlook_of(episodes, max_bid), Terms(episodes[0].total_cost * fraction, max_bid)
    now = outlook.timetable[0]
    plan = usual_plan(np, outlook, now, now[o.BUSY_TRAFFIC] * now[o.PRICE], terms.budget)
    assert plan.level + plan.cutoff == pytest.approx(math.log(hindsight_optimum(episodes[0], terms).lambda_), abs=0.04)


def test_a_rhythm_is_believed_only_if_it_repeats_and_regular_jumps_are_found():
    rng, rhythm = np.random.default_rng(1), np.linspace(0.5, -0.5, PERIODS)
    outlook = outlook_of([day(rng, np.repeat(rng.normal(0, 0.5, 4), 6), rhythm) for _ in range(10)])
    assert np.log(outlook.timetable[:, o.PRICE]) == pytest.approx(rhythm + 0.5**2 / 2, abs=0.04)
    assert outlook.timetable[:, o.VALUE_LEVEL].std() < 0.08
    assert np.flatnonzero(outlook.timetable[:, o.CARRY] < 0.5).tolist() == [6, 12, 18]
