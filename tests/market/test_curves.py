import math

import numpy as np
import pytest

from bidwright.market.curves import GRID_POINTS, GRID_STEP, tabulate
from tests.markets import episode_of, random_episode


@pytest.mark.parametrize("max_bid", [math.inf, 20])
def test_grid_points_hold_what_a_linear_bid_would_win(max_bid):
    episodes = [random_episode(np.random.default_rng(seed), "slot") for seed in range(3)]
    curves = tabulate(episodes, centre=1e-4, max_bid=max_bid)
    for number, episode in enumerate(episodes):
        for point in (0, 150, 192, 230, GRID_POINTS - 1):
            log_lambda = curves.lowest + point * GRID_STEP
            won = np.minimum(episode.value / math.exp(log_lambda), max_bid) >= episode.price
            for slot in range(episode.slots):
                rows = slice(*episode.slot_starts[slot : slot + 2])
                expected = episode.price[rows] @ won[rows], episode.value[rows] @ won[rows], won[rows].sum()
                assert curves.at(number, slot, log_lambda) == pytest.approx(expected, abs=1e-9)


def test_curves_are_interpolated_and_flat_beyond_the_grid():
    curves = tabulate([episode_of([10], [10.1])], centre=1)
    assert curves.at(0, 0, np.array([-99, 0, GRID_STEP / 4, GRID_STEP, 99]))[:, 0] == pytest.approx([10, 10, 7.5, 0, 0])


def test_a_slot_stops_where_the_budget_ends():
    curves = tabulate([episode_of([10, 10], [30, 50])], centre=1)
    totals = curves.within_budget(0, 0, np.zeros(3), np.array([25.0, 5, 0]))
    assert totals.tolist() == [[20, 80, 2], [5, 20, 0.5], [0, 0, 0]]
