from dataclasses import replace

import numpy as np
import pytest

import bidwright
from bidwright import LP, Opening, Progress, Terms, Training
from bidwright.errors import SettingsError
from bidwright.market.optimum import hindsight_optimum
from tests.markets import episode_of, random_episode, random_table

EPISODE = random_episode(np.random.default_rng(0), "count", auctions=40_000)


def fitted(episode, budget):
    bidder = LP()
    bidder.fit(Training([episode], Terms(budget), 8))
    bidder.start(Opening(Terms(budget), 8, 1.0))
    return bidder


@pytest.mark.parametrize(("slot", "spent"), [(0, 0), (3, 10_000), (6, 95_000)])
def test_lambda_solves_the_knapsack_of_the_rest_of_the_day(slot, spent):
    rest = episode_of(EPISODE.price[5000 * slot :], EPISODE.value[5000 * slot :])
    exact = hindsight_optimum(rest, Terms(100_000 - spent)).lambda_
    assert fitted(EPISODE, 100_000).decide(Progress(slot, 100_000, spent)).lambda_ == pytest.approx(exact, rel=0.02)


def test_a_slot_that_was_always_silent_does_not_get_all_that_is_left():
    stops_early = replace(EPISODE, slot_starts=np.minimum(2 * EPISODE.slot_starts, 40_000))
    orders = fitted(stops_early, 100_000).decide(Progress(5, 100_000, 97_000))
    assert np.mean(EPISODE.value / orders.lambda_ >= EPISODE.price) < 0.3


def test_a_forced_start_is_obeyed():
    bidder = fitted(EPISODE, 100_000)
    bidder.start(Opening(Terms(100_000), 8, 7.0, forced=True))
    assert bidder.decide(Progress(0, 100_000)).lambda_ == 7


def test_too_many_slots_are_refused():
    with pytest.raises(SettingsError, match="up to 2,880 slots"):
        bidwright.backtest(random_table(), "lp", budget=9, slots=50_000)
