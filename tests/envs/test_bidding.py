import threading
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import bidwright
from bidwright.envs import BiddingEnv, PolicyBidder
from bidwright.learning.mlp import forward, network_from_arrays
from tests.markets import KINDS, quick, random_episode, random_table

TABLE = random_table(episodes=10)
TERMS = {"budget_fraction": "1/8", "max_bid": 60}


def play(env, policy, **reset):
    (observation, _), observations, rewards, ended = env.reset(**reset), [], [], False
    while not ended:
        observations.append(observation)
        observation, reward, ended, _, info = env.step(policy(observation))
        assert observation in env.observation_space
        rewards.append(reward)
    return np.array(observations), rewards, info


def erratic(continuous):
    """A policy that any change of an observation throws off."""
    if continuous:
        return lambda observation: np.sin(1e4 * observation.sum(keepdims=True))
    return lambda observation: observation.view(np.uint32).sum() % 7


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_backtest_of_the_policy_gets_the_environments_return(kind, continuous):
    rng = np.random.default_rng(0)
    episodes = [replace(random_episode(rng, kind, slots=24), name=number) for number in range(10)]
    log, policy = bidwright.AuctionLog({"a": episodes}, {"log": 3000}), erratic(continuous)
    env = BiddingEnv(log, continuous=continuous, **TERMS)
    rows = bidwright.backtest(log, PolicyBidder(policy, continuous=continuous), **TERMS).rows
    assert [row.episode for row in rows] == [7, 8, 9]
    for row in rows:
        _, rewards, info = play(env, policy, options={"episode": row.episode})
        assert (info["value"], info["wins"], info["ratio"]) == (row.value, row.wins, row.ratio)
        assert (len(rewards), sum(rewards)) == (23, pytest.approx(row.ratio, abs=1e-14))


def test_drlbs_network_plays_the_environment_as_drlb_bids():
    model = bidwright.train(TABLE, quick(bidwright.DRLB()), **TERMS)
    network, env = network_from_arrays(model.bidders["default"].learned()), BiddingEnv(TABLE, **TERMS)
    rows = bidwright.backtest(TABLE, model=model).rows
    infos = [play(env, lambda seen: forward(network, seen).argmax(), options={"episode": n})[2] for n in (7, 8, 9)]
    assert [info["value"] for info in infos] == [row.value for row in rows]


@pytest.mark.parametrize(
    ("continuous", "action", "beta"), [(False, 0, -0.08), (False, 5, 0.03), (True, [0.5], 0.04), (True, [-9], -0.08)]
)
def test_rewards_are_those_of_a_plain_loop(continuous, action, beta):
    env = BiddingEnv(TABLE, budget=900, continuous=continuous)
    _, rewards, info = play(env, lambda _: action, options={"episode": 2, "lambda_0": 1e-4})
    won, left = np.zeros(8), 900
    for slot, price, value in TABLE.filter(episode=2).select("slot", "price", "value").rows():
        if min(value / (1e-4 * (1 + beta) ** slot), left) >= price:
            won[slot], left = won[slot] + value, left - price
    assert np.array(rewards) * info["optimum"] == pytest.approx([won[:2].sum(), *won[2:]])
    assert info["budget_spent"] == pytest.approx(1 - left / 900)


def dearer(rows):
    return TABLE.with_columns(price=pl.when(rows).then(3 * pl.col("price")).otherwise("price"))


def test_held_out_episodes_change_nothing_in_training():
    env, other = BiddingEnv(TABLE), BiddingEnv(dearer(pl.col("episode") >= 7))
    assert {env.reset(seed=seed)[1]["episode_number"] for seed in range(60)} == set(range(7))
    for seed in range(20):
        np.testing.assert_equal(play(env, erratic(False), seed=seed), play(other, erratic(False), seed=seed))


def test_later_auctions_change_no_earlier_observation():
    tables = TABLE, dearer((pl.col("episode") == 8) & (pl.col("slot") >= 4))
    seen, other = (play(BiddingEnv(table), erratic(False), options={"episode": 8})[0] for table in tables)
    assert (seen == other).all(axis=1).tolist() == [True] * 4 + [False] * 3


def test_an_episode_whose_auctions_stop_early_still_has_every_step():
    env = BiddingEnv(TABLE.filter((pl.col("episode") != 1) | (pl.col("slot") == 0)))
    _, rewards, info = play(env, lambda _: 3, options={"episode": 1})
    assert info["ratio"] > 0
    assert rewards == [info["ratio"]] + [0] * 6


def test_starts_spread_around_the_backtests():
    env, multiples = BiddingEnv(TABLE, start_spread=3, train_episodes="all"), []
    for seed in range(100):
        drawn = env.reset(seed=seed)[1]
        multiples.append(drawn["lambda_0"] / env.reset(options={"episode": drawn["episode_number"]})[1]["lambda_0"])
    assert 1 / 3 <= min(multiples) < 0.4 < 2.5 < max(multiples) <= 3


def test_all_campaigns_are_drawn_unless_one_is_named():
    table = random_table(campaigns=("a", "b"))
    for campaign, drawn in ((None, {"a", "b"}), ("b", {"b"})):
        env = BiddingEnv(table, campaign=campaign)
        assert {env.reset(seed=seed)[1]["campaign"] for seed in range(20)} == drawn
    with pytest.raises(bidwright.BidwrightError, match="give campaign="):
        BiddingEnv(table).reset(options={"episode": 0})


def test_a_policy_bidder_is_saved_and_its_agent_is_never_copied(tmp_path):
    class Agent:
        def __init__(self):
            self.uncopyable = threading.Lock()

        def act(self, observation):
            return erratic(False)(observation)

    bidder = PolicyBidder(Agent().act)
    bidwright.train(TABLE, bidder, **TERMS).save(tmp_path / "policy.model")
    loaded = bidwright.load(tmp_path / "policy.model", PolicyBidder(Agent().act))
    assert bidwright.backtest(TABLE, model=loaded).rows == bidwright.backtest(TABLE, bidder, **TERMS).rows


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 5, "budget_fraction": 0.1}, "either"),
        ({"campaign": "x"}, "no campaign 'x'"),
        ({"train_episodes": 11}, "from 1 to 10"),
        ({"start_spread": 0.5}, "start_spread"),
        ({"max_bid": 0.5}, "worth buying"),
        ({"log": TABLE.filter(episode=0)}, "no training episode"),
        ({"episode_size": 100, "slots": 1}, "one slot"),
        ({"log": bidwright.read_log(TABLE), "slots": 9}, "already cut"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(bidwright.BidwrightError, match=message):
        BiddingEnv(**{"log": TABLE} | options)


@pytest.mark.parametrize("options", [{"episode": 10}, {"episode": -1}, {"lambda_0": 0}, {"lambda_0": np.nan}], ids=str)
def test_a_bad_start_is_refused(options):
    with pytest.raises(bidwright.BidwrightError, match=f"{next(iter(options))} is"):
        BiddingEnv(TABLE).reset(options=options)


@pytest.mark.parametrize(
    ("name", "flag", "message"), [("has_values", False, "no values"), ("is_censored", True, "lost")]
)
def test_a_log_that_cant_be_replayed_is_refused(name, flag, message):
    log = bidwright.read_log(TABLE)
    with pytest.raises(bidwright.BidwrightError, match=message):
        BiddingEnv(type("Log", (bidwright.AuctionLog,), {name: property(lambda _: flag)})(log.campaigns, log.files))
