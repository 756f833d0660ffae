from itertools import product

import numpy as np
import pytest

from bidwright.learning.exploration import adaptive_epsilon, annealed_epsilon, epsilon_greedy, is_unimodal


def test_epsilon_decays_to_its_floor():
    assert annealed_epsilon(np.array([0, 20_000, 45_000, 99_000]), 2e-5) == pytest.approx([0.95, 0.55, 0.05, 0.05])


def test_unimodal_means_rising_to_some_peak_and_then_falling():
    shapes = list(product(range(3), repeat=5))
    expected = [
        any(
            list(q[: peak + 1]) == sorted(q[: peak + 1]) and list(q[peak:]) == sorted(q[peak:])[::-1]
            for peak in range(5)
        )
        for q in shapes
    ]
    assert is_unimodal(np.array(shapes)).tolist() == expected


def test_adaptive_epsilon_only_ever_raises_it():
    q = np.array([[1, 3, 2], [3, 1, 2]])
    assert adaptive_epsilon(q, 0.1).tolist() == [0.1, 0.5]
    assert adaptive_epsilon(q, 0.8).tolist() == [0.8, 0.8]


@pytest.mark.parametrize(("epsilon", "counts"), [(0, [0, 0, 1000, 0]), (0.4, [100, 100, 700, 100]), (1, [250] * 4)])
def test_epsilon_greedy_shares_its_exploration_evenly(epsilon, counts):
    actions = epsilon_greedy(np.tile([0, 1, 5, 2], (1000, 1)), epsilon, (np.arange(1000) + 0.5) / 1000)
    assert np.bincount(actions, minlength=4).tolist() == counts
