import numpy as np
import pytest

from bidwright.bandit import ORIGINAL_RECIPE, Bandit, Shop, read_decisions, simulate
from bidwright.bandit.policies.choice import thompson_chances
from tests.bandit import tasks


@pytest.mark.parametrize("seed", range(4))
def test_thompson_chances_match_sampling(seed):
    rng = np.random.default_rng(seed)
    means, deviations = rng.normal(0, 0.1, 8), rng.lognormal(-2.5, 1, 8)
    sampled = np.bincount(rng.normal(means, deviations, (200_000, 8)).argmax(axis=1), minlength=8) / 200_000
    assert thompson_chances(means, deviations) == pytest.approx(sampled, abs=0.015)


def test_linear_policies_are_ridge_regression():
    rng = np.random.default_rng(0)
    inputs, rewards = rng.normal(size=(30, 20)), rng.random(30)
    bandit = Bandit(["a"], "linucb")
    bandit.warm_start(
        read_decisions({"action": ["a"] * 30, "reward": rewards} | {f"x{i}": inputs[:, i] for i in range(20)})
    )
    design = np.c_[np.ones(30), inputs]
    weights = np.linalg.solve(design.T @ design + 0.1 * np.eye(21), design.T @ (rewards - 0.5))
    assert bandit.assess(inputs)[0][:, 0] == pytest.approx((0.5 + design @ weights).clip(0, 1))


def test_context_free_ignores_the_context():
    bandit = Bandit(range(2), "context-free", explore=1, seed=0)
    tasks.play(bandit, [{"side": "a"}, {"side": "b"}] * 200, np.tile(np.eye(2), (200, 1)))
    assert bandit.scores({"side": "a"}) == bandit.scores({"side": "b"}) == pytest.approx({0: 0.5, 1: 0.5}, abs=0.1)


def test_the_shop_is_the_reference_task():
    shop, (rates, states, rewards) = Shop(5), tasks.shop(5)
    assert all(map(np.array_equal, (shop.click_rates, shop.visits, shop.rewards), (rates, states, rewards)))
    assert simulate("auto", runs=1, seed=5).results[0].regret == pytest.approx(tasks.shop_regret(5))


def test_the_original_recipe_gives_the_known_order():
    order = ["neural-softmax", "neural-epsilon", "neural-greedy", "neural-chance"]
    results = simulate(",".join(reversed(order)), runs=12, recipe=ORIGINAL_RECIPE).results
    assert [result.policy for result in results] == order
    assert results[-1].regret == pytest.approx(4.09, abs=0.25)  # 10 x (the mean best of ten uniforms, less a half)


def test_context_pays_and_auto_leads():
    results = simulate("context-free,thompson,linucb,auto", runs=10).results
    assert (results[0].policy, results[-1].policy) == ("auto", "context-free")
    assert results[2].regret < 0.35
