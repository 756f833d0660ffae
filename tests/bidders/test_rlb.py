import json

import numpy as np
import polars as pl
import pytest

import bidwright
from bidwright.bidders.rlb import RLB, expected_values
from bidwright.market.optimum import hindsight_optimum
from bidwright.market.protocol import Opening, Training
from bidwright.market.replay import replay
from bidwright.market.terms import Terms
from tests.markets import episode_of


def test_the_table_follows_its_definition():
    chances, mean_value = np.random.default_rng(0).dirichlet(np.ones(12)), 0.3
    table = np.zeros((40, 300))
    for n in range(1, 40):
        for b in range(300):
            before = table[n - 1]
            gains = (chances[d] * max(0, mean_value + before[b - d] - before[b]) for d in range(min(b, 11) + 1))
            table[n, b] = before[b] + sum(gains)
    np.testing.assert_allclose(expected_values(chances, mean_value, 40, 300), table, rtol=1e-12)


def test_fitting_counts_each_price_up_to_the_maximum_bid_plus_one():
    bidder = RLB()
    bidder.fit(Training([episode_of([1, 1, 2, 9], [1, 2, 3, 6])], Terms(10, max_bid=3), slots=1))
    assert bidder.learned()["price_chances"].tolist() == [1 / 8, 3 / 8, 2 / 8, 1 / 8]
    assert bidder.learned()["mean_value"] == 3


@pytest.mark.parametrize(
    ("budget", "wins", "clicks", "cost", "ratio"),
    [(1969, 39_680, 78, 304_375, 0.958), (3938, 57_267, 119, 609_392, 0.976), (7877, 77_791, 176, 1_220_832, 0.978)],
)
def test_the_authors_totals(shared, budget, wins, clicks, cost, ratio):
    info = json.loads(shared("ipinyou/2997.info.json").read_text())
    (episodes,) = bidwright.read_log(shared("ipinyou/2997.test.theta.txt"), episode_size=1000).campaigns.values()
    bidder = RLB.from_counts(info["price_counter_train"], info["clk_train"] / info["imp_train"])
    terms = Terms(budget, max_bid=300)
    outcomes = [replay(bidder, episode, Opening(terms, episode.slots, 1.0, size=1000)) for episode in episodes]
    totals = np.sum([(each.wins, each.clicks, each.cost, each.value) for each in outcomes], axis=0)
    assert totals[:3].tolist() == [wins, clicks, cost]
    assert round(totals[3] / sum(hindsight_optimum(episode, terms).value for episode in episodes), 3) == ratio


@pytest.mark.parametrize("price_scale", [1, 0.00137, 1e6])
@pytest.mark.parametrize("episode_size", [None, 6000])
@pytest.mark.parametrize("fraction", [1 / 16, 1 / 2])
def test_long_episodes_and_any_price_unit_come_near_the_optimum(price_scale, episode_size, fraction):
    rng, rows = np.random.default_rng(0), 24_000
    log = pl.DataFrame(
        {
            "time": (np.arange(rows) * 14_400).astype("datetime64[ms]"),
            "price": rng.integers(1, 150, rows) * price_scale,
            "value": rng.uniform(0.5, 1.5, rows),
        }
    )
    for row in bidwright.backtest(log, "rlb", budget_fraction=fraction, episode_size=episode_size).rows:
        assert row.ratio > 0.98
        assert row.cost > 0.98 * row.budget
