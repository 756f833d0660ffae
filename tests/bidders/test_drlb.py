import math
from dataclasses import replace

import numpy as np
import pytest

import bidwright
from bidwright import DRLB, DRLBSettings
from bidwright.bidders.drlb.environment import build_environment
from bidwright.bidders.drlb.policy import LastSlot, Typical, state
from bidwright.bidders.drlb.reward_net import RewardNet
from bidwright.bidders.drlb.training import greedy_score, play_round
from bidwright.errors import SettingsError
from bidwright.learning.mlp import forward
from bidwright.market.optimum import hindsight_optimum
from bidwright.market.protocol import Opening, Training
from bidwright.market.replay import replay
from bidwright.market.terms import Terms
from tests.markets import Scripted, quick, random_episode, random_table

ERRORS = (-0.6, -0.3, -0.1, 0.1, 0.3, 0.6, 1.2, 2.0)


def test_the_state_has_the_papers_seven_numbers():
    last, typical = LastSlot(cost=20, value=3, wins=4, auctions=40), Typical(price=10, win_rate=0.05, value=1)
    numbers = state(2, 8, 100.0, np.float64(60), last, typical)
    assert (numbers[:3] + 1) / 2 == pytest.approx([2 / 8, 0.6, 6 / 8])
    # A quarter of what was left went in one of the seven slots left; half the usual price; twice the win rate.
    assert np.exp(numbers[3:]) - 0.02 == pytest.approx([0.25 * 7, 0.5, 2, 3])


def test_an_idle_slot_with_no_budget_has_a_finite_state():
    assert np.isfinite(state(1, 8, 0.0, np.float64(0), LastSlot(0, 0, 0, 0), Typical(1, 1, 1))).all()


def test_lambda_starts_at_lambda_0_and_moves_by_the_seven_actions():
    episode, bidder = random_episode(np.random.default_rng(0), "count"), quick(DRLB())
    bidder.fit(Training([episode], Terms(500), 8))
    watched = Scripted(bidder.decide, bidder.start)
    replay(watched, episode, Opening(Terms(500), 8, 2e-4))
    lambdas = np.array([orders.lambda_ for _, orders in watched.asked])
    assert (lambdas[0], len(lambdas)) == (2e-4, 8)
    assert set((100 * (lambdas[1:] / lambdas[:-1] - 1)).round(9)) <= {-8, -3, -1, 0, 1, 3, 8}


def test_the_training_environment_scores_a_policy_as_the_exact_replay_does():
    episode = random_episode(np.random.default_rng(0), "count", auctions=200_000)
    episode = replace(episode, price=episode.price + 1)  # on curves, nothing is won once the budget is gone
    training, bidder = Training([episode], Terms(episode.price.sum() / 8), 8), quick(DRLB())
    bidder.fit(training)
    optimum, environment = hindsight_optimum(episode, training.terms), build_environment(training)[0]
    for draw in (0.4, 0.5, 0.7):
        opening = Opening(training.terms, 8, optimum.lambda_ * math.exp(1.3 * (2 * draw - 1)))
        on_curves = greedy_score(bidder._network, environment, np.array([[0], [draw]], np.float32))
        assert on_curves == pytest.approx(replay(bidder, episode, opening).value / optimum.value, abs=0.005)


def test_reward_net_learns_the_best_return_and_not_the_mean():
    reward_net = RewardNet(DRLBSettings(hidden=(16,), learning_rate=0.01), np.random.default_rng(0))
    states, actions = np.full((100, 4, 7), 0.3, np.float32), np.tile([2, 2, 5, 5], (100, 1))
    for _ in range(4):
        reward_net.learn(states, actions, np.array([0.9, 0.1, 0.6, 0.5]))
    assert 1 + forward(reward_net.network, states[0, 0])[np.array([2, 5])] == pytest.approx([0.9, 0.6], abs=0.01)


def test_each_ablation_and_each_seed_changes_what_is_learned():
    def weights(seed=0, **changes):
        bidder = DRLB(replace(quick(DRLB()).settings, epsilon_decay=0.1, **changes))
        model = bidwright.train(random_table(), bidder, budget=900, seed=seed)
        return model.bidders["default"].learned()["weights_0"].tobytes()

    assert len({weights(), weights(seed=1), weights(reward_net=False), weights(adaptive_epsilon=False)}) == 4


def test_campaigns_of_any_size_share_one_compiled_loop():
    bidwright.train(random_table(), quick(DRLB()), budget=900)
    compiled = play_round._cache_size()
    bidwright.train(random_table(episodes=9, auctions=77), quick(DRLB()), budget=5)
    assert play_round._cache_size() == compiled


@pytest.mark.parametrize(
    "setting",
    [{"steps": 0}, {"learning_rate": -1}, {"discount": 2}, {"batch_size": 3e2}, {"hidden": 16}, {"hidden": (0,)}],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(SettingsError, match=next(iter(setting))):
        DRLBSettings(**setting)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_default_training_recovers_from_a_wrong_start(shared, seed):
    log = bidwright.read_log(shared("ipinyou/2997.test.theta.txt"), episode_size=15607)
    assert bidwright.backtest(log, "drlb", budget_fraction="1/16", lambda_error=ERRORS, seed=seed).score("drlb") >= 0.96


def test_it_beats_a_fixed_lambda_on_the_synthetic_market():
    bidders = ["flb", DRLB(DRLBSettings(steps=15_000, epsilon_decay=1e-4))]
    results = bidwright.backtest(bidwright.simulate(10, 10_000), bidders, budget_fraction="1/16", lambda_error=ERRORS)
    assert results.score("drlb") > results.score("flb") + 0.15
