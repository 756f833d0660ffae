from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.optimize import linprog
from scipy.stats import poisson

import bidwright
from bidwright.errors import DataError
from bidwright.evaluation.inspection.batches import batches, sample
from tests.markets import random_table


def minutes(*spans):
    """An auction a minute, from and to so many hours after the start of 2024."""
    times = [datetime(2024, 1, 1) + timedelta(minutes=m) for start, end in spans for m in range(start * 60, end * 60)]
    return pl.DataFrame({"time": times, "price": 1.0, "value": 0.1})


def test_gaps_of_each_kind_are_found():
    found = bidwright.inspect(minutes((6, 24), (24, 30), (33, 48), (96, 120), (120, 121)))
    assert [(gap.kind, gap.episode, gap.count, gap.start * 24, gap.end * 24) for gap in found.gaps] == [
        ("missing", "2024-01-03", 2, 0, 24),
        ("starts late", "2024-01-01", 1, 0, 6),
        ("silent", "2024-01-02", 1, 6, 9),
        ("stops early", "2024-01-06", 1, 1, 24),
        ("small", "2024-01-06", 1, 0, 24),
    ]


def test_thin_traffic_is_not_a_gap():
    assert bidwright.inspect(minutes((0, 24 * 30)).sample(1500, seed=0)).gaps == []


def test_budgets_buy_what_a_linear_programme_does_and_are_in_money():
    table = random_table(episodes=2, campaigns=["a", "b"])
    purchase = next(each for each in bidwright.inspect(table, price_unit="cpm").budgets if each.fraction == "1/8")
    best = 0
    for (campaign, _), day in table.group_by("campaign", "episode"):
        budget = table.filter(campaign=campaign)["price"].sum() / 2 / 8
        best -= linprog(-day["value"].to_numpy(), [day["price"]], [budget], bounds=(0, 1)).fun / 2
    assert (purchase.budget, purchase.value) == pytest.approx((table["price"].sum() / 2 / 8 / 1000, best))


def test_calibration_finds_predictions_that_are_twice_too_high():
    rng, table = np.random.default_rng(0), random_table(auctions=20_000).drop("value")
    pctr = rng.uniform(0, 0.1, len(table))
    table = table.with_columns(pctr=pctr, click=rng.random(len(table)) < pctr / 2)
    (clicks,) = bidwright.inspect(table).calibration
    overall = clicks.overall
    assert (overall.actual, overall.predicted) == (table["click"].sum(), pytest.approx(pctr.sum()))
    tails = poisson.sf(overall.actual - 1, overall.low), poisson.cdf(overall.actual, overall.high)
    assert tails == pytest.approx((0.025, 0.025))
    assert [each.actual / each.predicted for each in clicks.bins] == pytest.approx([0.5] * 5, abs=0.06)
    assert sum(each.auctions for each in clicks.bins) == len(table)


def test_values_that_cant_be_chances_are_not_calibrated():
    assert bidwright.inspect(random_table().with_columns(value=2.0)).calibration == []


def test_lost_auctions_count_in_neither_prices_nor_calibration():
    won, table = pl.col("price") <= 30, random_table()
    found = bidwright.inspect(table.with_columns(bid=30, won=won, price=pl.when(won).then("price")))
    known = table.filter(won)["price"]
    assert (found.prices.known, found.prices.mean) == (len(known), pytest.approx(known.mean()))
    assert found.calibration[0].overall.auctions == len(known)
    assert any("unknown" in note for note in found.notes)


def test_a_bad_cell_is_still_refused_where_times_are_missing_too():
    with pytest.raises(DataError, match="-2"):
        bidwright.inspect({"price": [1, -2], "value": [1, 1]})


def test_batches_keep_every_item_in_order_and_a_sample_is_fair():
    items = np.arange(1_500_000)
    arrays = np.split(items, [5, 5, 70_000, 70_010, 1_499_999])
    assert np.array_equal(np.concatenate(list(batches(arrays))), items)
    assert np.median(sample(arrays)) == pytest.approx(750_000, rel=0.01)
