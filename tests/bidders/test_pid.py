import math

import numpy as np
import pytest

import bidwright
from bidwright import PID, Opening, Progress, Terms, Training
from tests.markets import episode_of


def test_log_lambda_moves_by_the_three_terms():
    bidder = PID()
    bidder.restore({"plan_left": np.array([1, 0.8, 0.5, 0.1]), "gains": np.array([2, 4, 0.1]), "usual_lambda": 0.0})
    bidder.start(Opening(Terms(100), 4, lambda_0=3))
    lambdas = [bidder.decide(Progress(slot, 100, spent)).lambda_ for slot, spent in enumerate([0, 60, 60])]
    first, second = math.log(0.8 / 0.4), math.log(0.5 / 0.4)
    moves = [0, 2 * first + first + 0.4 * first, 2 * second + (first + second) + 0.4 * (second - first)]
    assert lambdas == pytest.approx(3 * np.exp(moves))


def days(*lambdas):
    return [episode_of([10] * 4, [10 * lambda_] * 4, [0, 3, 4]) for lambda_ in lambdas]


@pytest.mark.parametrize(
    ("past", "forced", "start"), [((1, 4, 2, 4, 1), False, 2), ((1, 1, 4, 4), False, 9), ((1, 4, 2, 4, 1), True, 9)]
)
def test_it_starts_from_whichever_guess_has_been_better_unless_forced(past, forced, start):
    bidder = PID()
    bidder.fit(Training(days(*past), Terms(15), 2))
    bidder.start(Opening(Terms(15), 2, 9.0, forced))
    assert bidder.decide(Progress(0, 15)).lambda_ == pytest.approx(start)
    assert bidder.learned()["plan_left"] == pytest.approx([1, 0.9 * 0.25 + 0.1 * 0.5])


def test_it_recovers_from_a_wrong_start_better_than_bslb():
    log = bidwright.simulate(10, 10_000, campaigns=3)
    results = bidwright.backtest(log, "pid,bslb", budget_fraction="1/16", lambda_error=[-0.6, 2])
    assert results.score("pid") > results.score("bslb") + 0.02
