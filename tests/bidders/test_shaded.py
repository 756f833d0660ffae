import math

import numpy as np
import polars as pl
import pytest

import bidwright
from bidwright.bidders.shaded.shader import Shader
from bidwright.market.bids import shaded_bid
from bidwright.market.protocol import Answers
from bidwright.market.win_curves import WinCurves
from tests.markets import episode_of


def shader_for(price, value=None, max_bid=math.inf):
    return Shader(WinCurves.of([episode_of(price, np.ones(len(price)) if value is None else value)]), max_bid)


def bid(shader, worth, value=1.0, floor=0.0):
    return shaded_bid(worth, value, floor, *shader.shading)


def test_against_uniform_prices_the_bid_is_half_the_worth():
    shader = shader_for(np.linspace(0, 100, 50_000))
    assert [bid(shader, worth) for worth in (40, 100, 160)] == pytest.approx([20, 50, 80], abs=2)
    assert bid(shader, 1e9) <= 100


def test_a_common_price_is_met_exactly_and_floors_and_the_maximum_are_kept():
    shader = shader_for(np.tile([7.3, 50.0], 5000), max_bid=40)
    assert (bid(shader, 20), bid(shader, 20, floor=12), bid(shader, 20, floor=21)) == (7.3, 12, 0)
    assert bid(shader, 1e9) <= 40


def test_each_bin_of_value_has_its_own_curve():
    shader = shader_for(np.tile([10.0, 30.0], 5000), np.tile([1.0, 2.0], 5000))
    assert (bid(shader, 100, value=1), bid(shader, 100, value=2)) == (10, 30)


def test_wins_and_losses_alone_move_the_curve():
    rng = np.random.default_rng(0)
    shader = shader_for(rng.lognormal(3, 0.5, 20_000))
    worths, today = rng.uniform(20, 150, 400), shader_for(rng.lognormal(3.7, 0.5, 20_000))
    before = bid(shader, 100)
    for step in range(1, 20):
        bids = np.array([bid(shader, worth) for worth in worths])
        shader.learn(Answers(np.ones(400), bids, bids >= rng.lognormal(3.7, 0.5, 400)), step / 100)
    assert before < 0.8 * bid(today, 100)
    assert bid(shader, 100) == pytest.approx(bid(today, 100), rel=0.12)


class Unshaded(bidwright.Auto):
    knows_first_price = True


def test_shading_beats_bidding_the_worth_and_nears_the_best_rising_bid():
    log, rng = bidwright.simulate(days=6, auctions_per_day=20_000), np.random.default_rng(0)
    log = log.with_columns(price=rng.lognormal(3, 1.2, len(log)).round())
    results = bidwright.backtest(log, ["auto", Unshaded()], budget_fraction="1/16", auction="first")
    shaded, unshaded = results.summary()["monotone_ratio"]
    assert results.summary()["bidder"][0] == "auto"
    assert shaded > max(0.96, unshaded + 0.02)
    assert all(row.value <= row.monotone_optimum <= row.optimum for row in results.rows)


@pytest.mark.parametrize("unit", [1e-5, 1, 1e4])
def test_with_no_past_it_finds_prices_of_any_scale_without_overpaying(unit, tmp_path):
    log = bidwright.simulate(days=1, auctions_per_day=30_000).with_columns(pl.col("price") * unit)
    terms = {"budget": log["price"].sum() / 16, "auction": "first", "train_episodes": 0}
    assert bidwright.backtest(log, **terms, trace=tmp_path / "trace").rows[0].monotone_ratio > 0.85
    assert pl.read_parquet(tmp_path / "trace")["bid"].max() < 20 * log["price"].mean()
