"""What the default policy learns, with one set of defaults."""

import numpy as np
import pytest

from bidwright.bandit import Bandit
from bidwright.bandit.policies.auto import rows
from tests.bandit import tasks
from tests.bandit.tasks import play, regret

BASKETS = np.random.default_rng(0)


@pytest.mark.parametrize(("explore", "most"), [(0.01, 0.20), (0, 0.16)])
def test_shop(explore, most):
    assert np.mean([tasks.shop_regret(seed, explore=explore) for seed in range(200)]) <= most


def test_digits():
    assert np.mean([tasks.digits_reward(seed) for seed in range(10)]) >= 0.88


def test_rare_clicks():
    ours, theirs = (
        np.mean([score(seed) for seed in range(4)]) for score in (tasks.rare_clicks_regret, tasks.beta_thompson_regret)
    )
    assert ours <= theirs


@pytest.mark.parametrize(
    ("describe", "most"),
    [
        (lambda state: np.eye(10)[state], 0.25),
        (lambda state: {"state": state}, 0.45),
        (lambda state: {"state": str(state), "basket": BASKETS.lognormal(4, 1)}, 0.5),
    ],
    ids=["one-hot", "as a number", "beside a useless number"],
)
def test_shop_however_the_state_is_described(describe, most):
    assert np.mean([tasks.shop_regret(seed, describe) for seed in range(10)]) < most


def test_a_thousand_states_learn_from_the_feature_that_they_share():
    rng = np.random.default_rng(0)
    segment, states = rng.integers(0, 10, 1000), rng.integers(0, 1000, 30_000)
    rates = rng.random((10, 100))[segment]
    contexts = [{"state": str(state), "segment": str(segment[state])} for state in states]
    chosen = play(Bandit(range(100), seed=0), contexts, rng.random((len(states), 1)) < rates[states])
    assert regret(rates, states[-5000:], chosen[-5000:]) < 0.08  # chance loses 0.49, and each state has had 30 visits


def test_it_learns_a_curve_in_a_number_of_any_scale():
    baskets = np.random.default_rng(0).uniform(0, 2000, 2000)
    middling = (abs(baskets - 1000) < 400).astype(int)
    chosen = play(Bandit(range(2), seed=0), ({"basket": basket} for basket in baskets), np.eye(2)[middling])
    assert np.mean(chosen[1000:] == middling[1000:]) > 0.95


def test_a_number_that_appears_late_is_learned():
    bandit, rng = Bandit(range(2), seed=0), np.random.default_rng(0)
    play(bandit, ({"age": age} for age in rng.uniform(18, 80, 500)), rng.random((500, 2)))
    hours = rng.uniform(0, 24, 3000)
    late = (hours > 12).astype(int)
    chosen = play(bandit, ({"age": rng.uniform(18, 80), "hour": hour} for hour in hours), np.eye(2)[late])
    assert np.mean(chosen[2000:] == late[2000:]) > 0.9


@pytest.mark.parametrize("describe", [lambda likes: {"likes": likes}, lambda likes: {"cats": float(likes == "cats")}])
def test_a_new_action_is_judged_by_its_features(describe):
    rng = np.random.default_rng(0)
    actions = {f"{pet} {n}": {"pet": pet, "price": 10.0 * n} for pet in ("cats", "dogs") for n in range(1, 7)}
    bandit = Bandit(actions, explore=0.5, seed=0)
    for likes in rng.choice(["cats", "dogs"], 3000).tolist():
        decision = bandit.choose(describe(likes))
        chosen = actions[decision.action]
        bandit.learn(decision, rng.random() < 0.35 + 0.5 * (chosen["pet"] == likes) - chosen["price"] / 200)
    bandit.add_actions({"cheap": {"pet": "cats", "price": 10.0}, "dear": {"pet": "cats", "price": 60.0}})
    cats, dogs = bandit.scores(describe("cats")), bandit.scores(describe("dogs"))
    assert cats["cheap"] > dogs["cheap"] + 0.25
    assert cats["cheap"] > cats["dear"] + 0.1


def test_a_batch_spreads_its_tries_before_any_reward_is_in():
    decisions = Bandit(range(10), explore=0, seed=0).choose_batch([{"state": "a"}] * 100)
    assert np.bincount(decisions.action).tolist() == [10] * 10


def test_a_full_table_keeps_the_contexts_that_come_back(monkeypatch):
    monkeypatch.setattr(rows, "MOST_ROWS", 64)
    bandit = Bandit(range(3), seed=0)
    contexts = [{"user": "regular" if step % 4 else str(step)} for step in range(4000)]
    play(bandit, contexts, np.array([[0, context["user"] == "regular", 0.5] for context in contexts]))
    assert bandit.scores({"user": "regular"})[1] == pytest.approx(1, abs=0.01)
    assert len(bandit._policy.learned()["cells.labels"]) == 64


def test_a_number_that_was_constant_is_learned_once_it_varies():
    bandit, rng = Bandit(range(2), seed=0), np.random.default_rng(0)
    play(bandit, np.c_[rng.random(6000), np.zeros(6000)], rng.random((6000, 2)))
    contexts = rng.random((6000, 2)) * [1, 1e4]
    large = (contexts[:, 1] > 5e3).astype(int)
    assert np.mean((play(bandit, contexts, np.eye(2)[large]) == large)[5000:]) > 0.9


def test_actions_that_come_and_go_reuse_their_room():
    bandit = Bandit({"house": {"price": 0}}, seed=0)
    for ad in range(60):
        bandit.add_actions({ad: {"price": 10.0 * ad} | {f"word {place}": f"{ad}" for place in range(20)}})
        bandit.learn(bandit.choose({"basket": ad}, [ad]), 1)
        bandit.retire_action(ad)
    assert bandit._actions.used < 200
    bandit.add_actions(range(600))
    assert bandit._policy.learned()["surface.roots"].nbytes < 2**24
