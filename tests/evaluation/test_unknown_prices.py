"""Logs of bids, made by hiding from a simulated market what a known bidder would not have seen."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import bidwright
from bidwright.evaluation.parallel import parts
from bidwright.market.estimation import with_estimated_prices

DAY, VALUE = pl.col("time").dt.day(), pl.col("value")
AUCTIONS = ("second", "first")


@cache
def market():
    return bidwright.simulate(days=4, auctions_per_day=8000).drop("click")


def with_bids(table):
    """A cautious bidder, which wins about a fifth of the auctions."""
    bid = VALUE * (0.5 * pl.col("price").median() / VALUE.mean())
    return table.with_columns(bid=bid, won=bid >= pl.col("price"))


def as_logged(table, auction):
    return with_bids(table).with_columns(price=pl.when(pl.col("won") & (auction == "second")).then("price"))


def episodes_of(table):
    return bidwright.read_log(table).campaigns["sim-0001"]


@pytest.mark.parametrize("auction", AUCTIONS)
def test_estimates_keep_to_what_the_log_shows(auction):
    floor = pl.Series(np.random.default_rng(0).choice([0.0, 30.0], len(market())))
    table = as_logged(market().with_columns(floor=floor, price=pl.max_horizontal("price", floor)), auction)
    table = table.with_columns(bid=pl.col("bid") * (pl.col("won") | (pl.int_range(pl.len()) % 5 > 0)))
    episodes = with_estimated_prices(logged := episodes_of(table))
    table = table.with_columns(estimate=np.concatenate([episode.price for episode in episodes]))
    estimate, bid, price = pl.col("estimate"), pl.col("bid"), pl.col("price")
    rules = estimate.is_finite(), estimate >= pl.col("floor"), (estimate <= bid) == pl.col("won"), estimate == price
    assert table.select(pl.all_horizontal(rule.fill_null(True) for rule in rules).all()).item()
    assert np.array_equal(episodes[0].price_range, logged[0].price_range)


def test_an_estimate_repeats_and_rests_on_no_later_episode():
    logged = episodes_of(as_logged(market(), "second"))
    whole, first_two = with_estimated_prices(logged), with_estimated_prices(logged[:2])
    assert np.array_equal(whole[1].price, first_two[1].price)
    assert np.array_equal(whole[1].price, with_estimated_prices(whole)[1].price)
    assert not np.array_equal(whole[1].price, with_estimated_prices(logged[1:])[0].price)


@pytest.mark.parametrize("auction", AUCTIONS)
def test_estimated_prices_are_spread_like_the_true_ones(auction):
    estimated = with_estimated_prices(episodes_of(as_logged(market(), auction)))[-1].price
    true, shares = episodes_of(market())[-1].price, [0.1, 0.25, 0.5]
    assert np.quantile(estimated, shares) == pytest.approx(np.quantile(true, shares), rel=0.15)


def test_a_log_in_which_no_bid_was_placed_still_gets_prices():
    nothing = market().with_columns(bid=0, won=False, price=pl.lit(None, pl.Float64))
    assert all((episode.price > 0).all() for episode in with_estimated_prices(episodes_of(nothing)))


@pytest.mark.parametrize("auction", AUCTIONS)
@pytest.mark.parametrize(("times_old_spend", "tolerance"), [(1.5, 0.03), (4, 0.1)])
def test_the_truth_is_in_the_range_and_near_the_estimate(auction, times_old_spend, tolerance):
    bids, logged = with_bids(market()), as_logged(market(), auction)
    budget = times_old_spend * bids.filter("won")["price" if auction == "second" else "bid"].sum() / 4
    options = {"train": logged.filter(DAY < 4), "budget": budget, "auction": auction}

    def last_day(table):
        return bidwright.backtest(table.filter(DAY == 4), **options).rows[0]

    truth, estimate = last_day(market()).value, last_day(logged)
    assert estimate.value_low < min(truth, estimate.value) <= max(truth, estimate.value) < estimate.value_high
    assert estimate.value == pytest.approx(truth, rel=tolerance)
    assert 0 < estimate.estimated_share < 1
    for naive in (bids.with_columns(pl.col("price") * pl.col("won")), bids.filter("won")):
        assert abs(last_day(naive.drop("bid", "won")).value - truth) > 3 * abs(estimate.value - truth)


@pytest.mark.parametrize(("auction", "share"), [("second", (2 + 4 + 8) / 15), ("first", (4 + 8) / 15)])
def test_the_range_and_the_share_by_hand(auction, share):
    log = {
        "price": [3, None, None, None, None],
        "bid": [5, 6, 11, 0, 10],
        "won": [True, True, True, False, False],
        "value": [1, 2, 4, 8, 16],
    }
    results = bidwright.backtest(
        {name: cells * 200 for name, cells in log.items()}, "cpm=10", episode_size=500, budget=1e6, auction=auction,
        price_unit="cpm",
    )  # fmt: skip
    (row,) = results.rows
    # A bid of 10 surely wins the first two, may win the next two, and can't win where 10 lost.
    assert (row.value_low, row.value_high) == (300, 1500)
    assert row.value * (1 - row.estimated_share) == pytest.approx(1500 * (1 - share))
    assert "800 of 1,000 prices (80.0%) are unknown" in results.notes[0]
    assert results.summary()["value_low", "value_high"].row(0) == (300, 1500)
    assert results.summary()["estimated_share"].to_list() == [pytest.approx(row.estimated_share)]


def test_a_campaign_with_all_its_prices_has_no_range_however_the_log_is_read(tmp_path, monkeypatch):
    known = with_bids(market()).with_columns(campaign=pl.lit("known"))
    pl.concat([known, as_logged(market(), "second")]).write_parquet(log := tmp_path / "bids.parquet")
    whole = bidwright.backtest(log, "bslb", budget_fraction=0.1)
    row = whole.rows[0]
    assert (row.campaign, row.value_low, row.value_high, row.estimated_share) == ("known", row.value, row.value, 0)
    monkeypatch.setattr(parts, "ROWS_IN_MEMORY", 1000)
    assert bidwright.backtest(log, "bslb", budget_fraction=0.1) == whole


def test_a_model_and_a_rolling_test_see_the_same_estimates():
    logged, options = as_logged(market(), "second"), {"budget_fraction": 0.1, "train_episodes": 3}
    direct = bidwright.backtest(logged, **options).rows
    assert bidwright.backtest(logged, model=bidwright.train(logged, **options)).rows == direct
    assert bidwright.backtest(logged, rolling=True, budget_fraction=0.1).rows[-1:] == direct
