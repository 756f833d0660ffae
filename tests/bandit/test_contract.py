"""What must hold for every policy."""

import copy

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bidwright.bandit import Bandit
from bidwright.bandit.policies.catalogue import NEURAL, POLICIES
from bidwright.errors import DataError
from tests.bandit.tasks import play

pytestmark = pytest.mark.parametrize("policy", POLICIES)
ADS = ["mice", "pens", "books"]


def customers(seed, count):
    rng = np.random.default_rng(seed)
    return [{"bought": f"item {rng.integers(25)}", "basket": rng.lognormal()} for _ in range(count)]


def trained(policy, steps=40, **options):
    bandit = Bandit(ADS, policy, seed=0, **options)
    for step, context in enumerate(customers(0, steps)):
        decision = bandit.choose(context)
        bandit.learn(decision, 0.7 * (decision.action == "pens") + 0.1 * (step % 3))
    return bandit


def test_choices_come_as_often_as_their_probability_says(policy):
    bandit, context = trained(policy, steps=6, explore=0.2), {"bought": "new", "basket": 1.0}
    counts, expected = dict.fromkeys(ADS, 0), dict.fromkeys(ADS, 0.0)
    for _ in range(2000):
        chances, decision = bandit.probabilities(context), bandit.choose(context)
        assert decision.probability == pytest.approx(chances[decision.action], rel=1e-12)
        assert sum(chances.values()) == pytest.approx(1)
        assert min(chances.values()) >= 0.2 / 3 - 1e-12
        counts[decision.action] += 1
        expected = {ad: expected[ad] + chances[ad] for ad in ADS}
    assert counts == pytest.approx(expected, abs=4 * 2000**0.5 / 2)


@settings(max_examples=10)
@given(allowed=st.lists(st.sampled_from(ADS), min_size=1))
def test_only_allowed_actions_are_chosen(policy, allowed):
    bandit = trained(policy, steps=5, explore=0.5)
    assert set(bandit.choose_batch(customers(1, 60), allowed).action) <= set(allowed)
    assert set(bandit.probabilities({}, allowed)) == set(allowed)
    assert bandit.choose({}, allowed[:1]).probability == 1


def test_it_learns_the_best_action_in_the_rewards_own_unit(policy):
    bandit = Bandit(range(3), policy, reward_range=(-1, 5), explore=0.3, seed=0)
    play(bandit, [{"state": "a"}] * 800, np.tile([0.5, 4.0, 2.0], (800, 1)))
    assert bandit.top({"state": "a"}, 2) == [1, 2]
    assert list(bandit.scores({"state": "a"}).values()) == pytest.approx([0.5, 4, 2], abs=0.2)


def test_a_saved_bandit_resumes_exactly(policy, tmp_path):
    bandit = trained(policy, steps=150, half_life=None if policy in NEURAL else 100)
    single, batch = bandit.choose({"bought": "pen"}), bandit.choose_batch(customers(2, 5))
    bandit.learn(batch[3], 1)
    bandit.save(tmp_path / "model")

    def go_on(bandit):
        assert (bandit.learn(single.id, 1), bandit.learn_batch(batch, [0, 1, 0, 0, 1])) == (True, 4)
        bandit.add_actions(range(20))
        decisions = []
        for context in customers(3, 60):
            decisions.append(bandit.choose(context))
            bandit.learn(decisions[-1], decisions[-1].id % 2)
        return decisions, bandit.scores(context)

    assert go_on(Bandit.load(tmp_path / "model")) == go_on(copy.deepcopy(bandit)) == go_on(bandit)


def test_batches_equal_single_calls(policy):
    contexts, rewards = customers(1, 50), np.random.default_rng(0).random(50)
    one, many = trained(policy), trained(policy)
    singles, batch = [one.choose(context) for context in contexts], many.choose_batch(pl.DataFrame(contexts))
    assert list(batch) == singles
    assert all([one.learn(decision, reward) for decision, reward in zip(singles, rewards, strict=True)])  # noqa: C419
    assert many.learn_batch(batch, rewards) == 50
    assert many.scores(contexts[0]) == one.scores(contexts[0])


def test_a_retired_action_is_never_chosen_and_leaves_nothing_to_its_successor(policy):
    bandit, context = trained(policy, steps=300, explore=0.5), {"bought": "item 1", "basket": 1.0}
    late, before = bandit.choose(context, ["pens"]), bandit.scores(context)["pens"]
    bandit.retire_action("pens")
    bandit.add_actions(["cups"])
    fresh = bandit.scores(context)
    assert bandit.learn(late, 1)
    assert bandit.scores(context) == fresh
    assert fresh["cups"] < before - 0.15
    assert set(bandit.choose_batch([context] * 200).action) == {"mice", "books", "cups"}


def test_faults_leave_the_model_as_it_was(policy, tmp_path):
    bandit = trained(policy)
    decision, batch = bandit.choose({"bought": "pen"}), bandit.choose_batch(customers(1, 2))
    bandit.save(tmp_path / "before")
    faults = [
        ("reward is nan", lambda: bandit.learn(decision, float("nan"))),
        ("reward is 1.5, outside the range 0 to 1", lambda: bandit.learn(decision, 1.5)),
        ("must be a number", lambda: bandit.learn(decision, "1")),
        ("must be a number", lambda: bandit.learn(decision, None)),
        ("must be a number", lambda: bandit.learn(decision, np.ones(1))),
        ("must be a number", lambda: bandit.learn_batch(batch[:1], 1)),
        ("'basket' has been a number", lambda: bandit.choose({"basket": "large"})),
        ("row 1, the reward is -1", lambda: bandit.learn_batch(batch, [1, -1])),
        ("2 decisions and 1 rewards", lambda: bandit.learn_batch(batch, [1])),
        ("no decision 999", lambda: bandit.learn_batch([decision.id, 999], [1, 1])),
        ("what is no decision", lambda: bandit.learn("pens", 1)),
        ("'cups' is not an action", lambda: bandit.choose({"new": "x"}, ["pens", "cups"])),
        ("No action is allowed", lambda: bandit.choose({}, [])),
        ("Give a list", lambda: bandit.choose({}, "pens")),
        ("'basket': nan", lambda: bandit.choose({"new": "x", "basket": float("nan")})),
        ("'tags': it is a list", lambda: bandit.choose({"tags": ["a"]})),
        (
            "Context 1, feature 'new': inf",
            lambda: bandit.choose_batch(pl.DataFrame({"new": [1, np.inf]}, strict=False)),
        ),
        ("'tags': it is a list", lambda: bandit.choose_batch([{"new": "x"}, {"tags": ["a"]}])),
        ("named features", lambda: bandit.choose(np.ones(3))),
        ("'pens' is there twice", lambda: bandit.add_actions(["cups", "pens"])),
        ("'cups' is not an action", lambda: bandit.retire_action("cups")),
    ]
    for message, fault in faults:
        with pytest.raises(DataError, match=message):
            fault()
    bandit.save(tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()


def test_huge_numbers_keep_probabilities_sound(policy):
    bandit, rng = Bandit(range(3), policy, seed=0), np.random.default_rng(0)
    play(bandit, rng.uniform(1, 2, (300, 2)) * [1e9, 1e25], rng.random((300, 3)))
    rewards, chances, _ = bandit.assess(np.array([[1.0, 1.0], [1e9, 1e25]]))
    assert np.isfinite(rewards).all()
    assert chances.sum(axis=1) == pytest.approx(1)
