from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bidwright.errors import SettingsError
from bidwright.learning.mdp import (
    MDP,
    evaluate_policy,
    greedy_policy,
    q_from_v,
    q_learning,
    reward_process,
    uniform_policy,
    value_iteration,
)
from tests.learning.textbook import textbook_mdp

TEXTBOOK = textbook_mdp()
OPTIMAL_POLICY = [[0, 1], [0, 1], [1, 0], [1, 0], [0, 0]]
OPTIMAL_Q = [[-1.125, -0.25], [-1.125, -0.5], [3, 0], [10, 3.55], [-np.inf, -np.inf]]


@st.composite
def random_mdps(draw):
    states, actions = draw(st.integers(1, 4)), draw(st.integers(1, 3))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    allowed = rng.random((states, actions)) < 0.6
    allowed[0, 0] = True
    transitions = rng.dirichlet(np.full(states, 0.3), size=(states, actions))
    return MDP(transitions, rng.normal(size=(states, actions)), allowed, draw(st.floats(0, 0.9)))


def deterministic_policies(mdp):
    rows = np.eye(mdp.allowed.shape[1])
    choices = [rows[allowed] if allowed.any() else [np.zeros(len(rows))] for allowed in mdp.allowed]
    return map(np.array, product(*choices))


def test_the_uniform_policy_induces_the_textbook_reward_process():
    transitions, rewards = reward_process(TEXTBOOK, uniform_policy(TEXTBOOK))
    assert_allclose(rewards, [-0.5, -1.5, -1, 5.5, 0])
    assert_allclose(
        transitions,
        [[0.5, 0.5, 0, 0, 0], [0.5, 0, 0.5, 0, 0], [0, 0, 0, 0.5, 0.5], [0, 0.1, 0.2, 0.2, 0.5], [0, 0, 0, 0, 0]],
    )


def test_the_uniform_policy_has_the_textbook_values():
    v = evaluate_policy(TEXTBOOK, uniform_policy(TEXTBOOK))
    assert_allclose(v, [-1.22555411, -1.67666232, 0.51890482, 6.0756193, 0], rtol=0, atol=1e-8)
    assert q_from_v(TEXTBOOK, v)[3, 1] == pytest.approx(2.15123859, abs=1e-8)


def test_value_iteration_finds_the_textbook_optimum():
    v = value_iteration(TEXTBOOK)
    assert_allclose(v, [-0.25, -0.5, 3, 10, 0])
    assert_allclose(q_from_v(TEXTBOOK, v), OPTIMAL_Q)
    assert_array_equal(greedy_policy(TEXTBOOK, q_from_v(TEXTBOOK, v)), OPTIMAL_POLICY)


@pytest.mark.parametrize("seed", range(3))
def test_q_learning_learns_the_textbook_optimum(seed):
    q = q_learning(TEXTBOOK, steps=8_000, seed=seed)
    assert_allclose(q, OPTIMAL_Q, atol=0.5)
    assert_array_equal(greedy_policy(TEXTBOOK, q), OPTIMAL_POLICY)


def test_q_learning_repeats_under_a_seed():
    first, again, other = (q_learning(TEXTBOOK, steps=300, seed=seed) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_q_learning_leaves_loops_and_takes_only_allowed_actions():
    mdp = MDP.from_mapping({"a": {"stay": (-1, "a")}, "b": {"stay": (2, "b"), "leave": (0, "a")}}, discount=0.5)
    assert_allclose(q_learning(mdp, steps=3_000, episode_steps=10), [[-2, -np.inf], [4, -1]], atol=0.01)


def test_the_greedy_policy_ignores_actions_that_are_not_allowed():
    mdp = MDP.from_mapping({"a": {"go": (0, "b")}, "b": {"back": (0, "a"), "stay": (0, "b")}}, discount=0.5)
    assert_array_equal(greedy_policy(mdp, np.array([[0.0, 9.0], [1.0, 1.0]])), [[1, 0], [1, 0]])


@given(random_mdps())
def test_value_iteration_equals_the_best_of_all_deterministic_policies(mdp):
    best = np.max([evaluate_policy(mdp, policy) for policy in deterministic_policies(mdp)], axis=0)
    v = value_iteration(mdp)
    assert_allclose(v, best, atol=1e-9)
    assert_allclose(evaluate_policy(mdp, greedy_policy(mdp, q_from_v(mdp, v))), best, atol=1e-9)


@given(random_mdps())
def test_exact_evaluation_equals_the_discounted_sum_of_expected_rewards(mdp):
    policy = uniform_policy(mdp)
    occupancy, expected = np.eye(len(policy)), 0.0
    for step in range(250):
        taken = occupancy[:, :, None] * policy
        expected += mdp.discount**step * np.tensordot(taken, mdp.rewards)
        occupancy = np.tensordot(taken, mdp.transitions)
    assert_allclose(evaluate_policy(mdp, policy), expected, atol=1e-9)


def test_a_policy_that_ends_needs_no_discount():
    assert_allclose(evaluate_policy(replace(TEXTBOOK, discount=1), np.array(OPTIMAL_POLICY)), [6, 6, 8, 10, 0])


def test_an_endless_loop_without_discount_is_refused():
    mdp = MDP.from_mapping(
        {"end": {}, "a": {"on": (1, {"a": 0.3, "b": 0.7})}, "b": {"on": (1, {"a": 0.1, "b": 0.9})}}, discount=1
    )
    with pytest.raises(SettingsError, match=r"State 'a'.*singular.*discount below 1"):
        evaluate_policy(mdp, uniform_policy(mdp))
    with pytest.raises(SettingsError, match="did not settle in 50 sweeps"):
        value_iteration(mdp, max_sweeps=50)


@pytest.mark.parametrize(
    ("outcome", "complaint"),
    [
        ((0, {"a": 0.5, "b": 0.4}), "sum to 1"),
        ((0, {"a": 1.5, "b": -0.5}), "0 or more"),
        ((0, {"a": np.nan}), "sum to 1"),
        ((np.inf, "a"), "finite"),
        ((0, "c"), "'c' is unknown"),
    ],
)
def test_a_bad_action_is_named(outcome, complaint):
    with pytest.raises(SettingsError, match=f"State 'b', action 'jump'.*{complaint}"):
        MDP.from_mapping({"a": {}, "b": {"rest": (0, "b"), "jump": outcome}}, discount=0.5)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"discount": 1.1}, "discount is 1.1"),
        ({"discount": np.nan}, "discount is nan"),
        ({"rewards": np.zeros((5, 3))}, r"shapes .* \(5, 3\)"),
        ({"allowed": np.ones((5, 2), int)}, "boolean"),
        ({"allowed": np.zeros((5, 2), bool)}, "at least one action"),
        ({"allowed": np.ones((5, 2), bool), "state_names": (), "action_names": ()}, "State 4, action 0"),
    ],
)
def test_bad_arrays_are_refused(change, complaint):
    with pytest.raises(SettingsError, match=complaint):
        replace(TEXTBOOK, **change)


@pytest.mark.parametrize(
    ("policy", "complaint"),
    [
        (np.ones(5), r"shape is \(5,\)"),
        (np.full((5, 2), 0.5), "State 's5', action 0.*isn't allowed"),
        (np.array([[0, 1], [1, 1], [1, 0], [1, 0], [0, 0]]), "State 's2'.*sum to 1"),
    ],
)
def test_a_bad_policy_is_refused(policy, complaint):
    with pytest.raises(SettingsError, match=complaint):
        evaluate_policy(TEXTBOOK, policy)
