import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidwright.bandit import Bandit, NeuralRecipe, read_decisions
from bidwright.errors import BidwrightError, DataError, ModelError
from tests.bandit.tasks import play


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def test_the_documented_call():
    bandit = Bandit(actions=["mice", "pens", "books"], policy="auto", reward_range=(0, 1), explore=0.01, seed=0)
    decision = bandit.choose({"bought": "laptop", "basket": 899.0})
    assert (decision.action in bandit.actions, decision.probability, decision.id) == (True, pytest.approx(1 / 3), 0)
    assert bandit.learn(decision, reward=1)
    assert bandit.top({"bought": "laptop", "basket": 899.0}, 1) == [decision.action]


@given(
    st.lists(
        st.tuples(st.sampled_from(["choose", "batch", "learn", "learn many", "wait"]), st.integers(0, 50)), max_size=40
    )
)
def test_each_decision_is_learned_once_from_its_first_reward_in_time_or_as_zero(script):
    clock, deadlines, rewarded, taught = Clock(), [], set(), []
    bandit = Bandit(["only"], window=30, clock=clock)
    bandit._policy.learn = lambda features, column, reward, awaited: taught.append(reward)
    bandit._policy.learn_many = lambda features, columns, rewards, awaited: taught.extend(rewards)
    for move, number in script:
        if move == "wait":
            clock.now += number
        elif move in ("choose", "batch"):
            made = [bandit.choose()] if move == "choose" else bandit.choose_batch([{}] * (number % 4))
            assert [decision.id for decision in made] == list(range(len(deadlines), len(deadlines) + len(made)))
            deadlines += [clock.now + 30] * len(made)
        elif deadlines:
            ids = [number * step % len(deadlines) for step in ([1] if move == "learn" else [1, 2, 1, 5])]
            due = {key for key in ids if clock.now < deadlines[key]} - rewarded
            counted = bandit.learn(ids[0], 1) if move == "learn" else bandit.learn_batch(ids, [1] * 4)
            assert counted == len(due)
            rewarded |= due
    clock.now += 30
    bandit.expire()
    assert (len(taught), sum(taught), bandit.waiting) == (len(deadlines), len(rewarded), 0)


def test_reporting_only_clicks_teaches_the_click_rates():
    clock, rng = Clock(), np.random.default_rng(0)
    bandit = Bandit(range(2), explore=1, window=10, seed=0, clock=clock)
    for clock.now in range(4000):
        decision = bandit.choose()
        if rng.random() < [0.1, 0.3][decision.action]:
            bandit.learn(decision, 1)
    assert list(bandit.scores().values()) == pytest.approx([0.1, 0.3], abs=0.03)
    assert bandit.waiting <= 10


def test_changing_an_array_after_the_choice_changes_nothing():
    scores = []
    for later in (1.0, -5.0):
        bandit, context = Bandit(range(2), "linucb", seed=0), np.ones(2)
        decision = bandit.choose(context)
        context[:] = later
        bandit.learn(decision, 1)
        scores.append(bandit.scores([1, 1]))
    assert scores[0] == scores[1]


@pytest.mark.parametrize("policy", ["auto", "linucb", "thompson"])
@pytest.mark.parametrize(
    "describe", [lambda side: {"side": str(side)}, lambda side: {"side": side + 0.001 * np.sin(side)}]
)
def test_forgetting_follows_tastes_that_flip(policy, describe):
    sides = np.random.default_rng(0).integers(0, 2, 6000)
    right = np.where(np.arange(6000) < 5000, sides, 1 - sides)

    def accuracy(half_life):
        bandit = Bandit(range(2), policy, explore=0.05, half_life=half_life, seed=0)
        return np.mean((play(bandit, map(describe, sides.tolist()), np.eye(2)[right]) == right)[5600:])

    assert accuracy(200) > 0.9 > 0.5 > accuracy(None)


def test_forgetting_reaches_numbers_that_never_repeat():
    sides = np.random.default_rng(0).normal(size=6000)
    right = np.where(np.arange(6000) < 5000, sides > 0, sides < 0).astype(int)
    forgetful, faithful = (
        play(Bandit(range(2), explore=0.05, half_life=half_life, seed=0), sides[:, None], np.eye(2)[right])
        for half_life in (200, None)
    )
    assert np.mean((forgetful == right)[5600:]) > 0.85 > 0.5 > np.mean((faithful == right)[5600:])


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table, dict])
def test_every_kind_of_table_is_its_rows(convert):
    columns = {"Bought": ["pen", None, "cup"], "basket": [1.5, 2.0, None], "member": [True, False, True]}
    rows, bandit = pl.DataFrame(columns).to_dicts(), Bandit(range(3), explore=1, seed=0)
    play(bandit, rows * 30, np.tile(np.eye(3), (30, 1)))
    assert np.array_equal(bandit.assess(convert(columns))[0], bandit.assess(rows)[0])
    assert bandit.assess(rows)[0].argmax(axis=1).tolist() == [0, 1, 2]


def test_arrays_come_singly_or_stacked_and_keep_their_length():
    contexts, bandit = np.random.default_rng(0).random((40, 3)), Bandit(range(3), seed=0)
    play(bandit, contexts, contexts)
    assert bandit.assess(np.asfortranarray(contexts))[0][7].tolist() == list(bandit.scores(contexts[7]).values())
    with pytest.raises(DataError, match="4 numbers, and earlier ones had 3"):
        bandit.choose(np.ones(4))
    with pytest.raises(DataError, match=r"nan at \[1\]"):
        bandit.choose([1, np.nan, 1])


def test_a_warm_start_begins_where_the_log_left_off():
    rng = np.random.default_rng(0)
    log = pl.DataFrame({"bought": rng.choice(["a", "b"], 2000), "action": rng.integers(0, 2, 2000)})
    decisions = read_decisions(log.with_columns(reward=(pl.col("bought") == "b") == pl.col("action").cast(bool)))
    bandit = Bandit(range(2), explore=0)
    bandit.warm_start(decisions)
    assert [bandit.choose({"bought": bought}).action for bought in "ab"] == [0, 1]
    with pytest.raises(DataError, match="1 is not an action"):
        Bandit([0, 2]).warm_start(decisions)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"actions": []}, "no actions"),
        ({"actions": "abc"}, "Give a list"),
        ({"actions": [1, "1"]}, "is there twice"),
        ({"actions": range(1500), "policy": "linucb"}, "up to 1,000 actions"),
        ({"actions": [1.5]}, "can't name an action"),
        ({"actions": {"a": {"price": float("inf")}}}, "Action 'a', feature 'price'"),
        ({"actions": range(20_000)}, "16,384"),
        ({"policy": "magic"}, "no policy 'magic'"),
        ({"reward_range": (1, 1)}, "reward_range"),
        ({"explore": 1.5}, "explore is 1.5"),
        ({"window": 0}, "window"),
        ({"half_life": float("nan")}, "half_life"),
        ({"recipe": NeuralRecipe()}, "for the neural policies"),
        ({"policy": "neural-greedy", "half_life": 9}, "take no half_life"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(BidwrightError, match=message):
        Bandit(**{"actions": ["a"]} | options)


def test_a_damaged_file_is_named(tmp_path):
    Bandit(["a"]).save(tmp_path / "model")
    (tmp_path / "model").write_bytes((tmp_path / "model").read_bytes()[:-1])
    with pytest.raises(ModelError, match="model is damaged"):
        Bandit.load(tmp_path / "model")
