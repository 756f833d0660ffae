import copy

import numpy as np
import pytest

from bidwright.bandit import Bandit

RATES = {"laptop": {"mice": 0.3, "pens": 0.05}, "novel": {"mice": 0.05, "pens": 0.3}}


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.mark.parametrize("batch", [1, 10])
def test_reporting_only_clicks_teaches_true_rates_long_before_a_window_ends(batch):
    clock, rng, best = Clock(), np.random.default_rng(0), []
    bandit = Bandit(["mice", "pens"], seed=0, window=3600, clock=clock)
    for _ in range(2000 // batch):
        clock.now += batch
        contexts = [{"bought": str(bought)} for bought in rng.choice(list(RATES), batch)]
        decisions = [bandit.choose(contexts[0])] if batch == 1 else bandit.choose_batch(contexts)
        for context, decision in zip(contexts, decisions, strict=True):
            best.append(RATES[context["bought"]][decision.action] == 0.3)
            if rng.random() < RATES[context["bought"]][decision.action]:
                bandit.learn(decision, 1)
    assert np.mean(best[1000:]) > 0.95
    assert bandit.scores({"bought": "novel"})["pens"] == pytest.approx(0.3, abs=0.05)


def test_a_decision_that_was_given_up_on_takes_its_reward_once_and_no_second_zero():
    clock = Clock()
    bandit = Bandit(["mice"], policy="linucb", seed=0, window=100, clock=lambda: clock.now)
    slow, silent = bandit.choose(), bandit.choose()
    for _ in range(10):
        bandit.learn(bandit.choose(), 1)
    hopeful = bandit.scores()["mice"]
    clock.now = 50
    assert (bandit.expire(), bandit.waiting) == (0, 2)
    sober, bandit = bandit.scores()["mice"], copy.deepcopy(bandit)
    assert sober < hopeful - 0.1
    assert [bandit.learn(slow, 1), bandit.learn(slow, 1)] == [True, False]
    rewarded, clock.now = bandit.scores()["mice"], 100
    assert (bandit.expire(), bandit.learn(silent, 1), bandit.scores()["mice"]) == (1, False, rewarded)
    assert rewarded > sober
