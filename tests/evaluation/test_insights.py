import pickle

import numpy as np
import pytest

import bidwright
from tests.markets import random_table


class Steady(bidwright.Bidder):
    def decide(self, now):
        return bidwright.Orders(lambda_=2e-4)


@pytest.mark.parametrize("terms", [{}, {"auction": "first"}, {"target_cpa": 2000}, {"max_bid": 20}])
def test_insights_change_no_result_and_a_days_spend_ends_at_its_rows(terms):
    plain, studied = (
        bidwright.backtest(random_table(), "pid", budget=900, insights=wanted, **terms) for wanted in (False, True)
    )
    (insight,) = studied.insights
    assert studied.rows == plain.rows == insight.by_budget[1]
    assert [day.spent[-1] * 900 for day in insight.days] == pytest.approx([row.cost for row in plain.rows])


def test_lambda_is_read_off_the_bids_that_nothing_capped():
    (insight,) = bidwright.backtest(random_table(), Steady(), budget=200, max_bid=40, insights=True).insights
    lambdas = np.concatenate([day.lambdas for day in insight.days])
    assert len(known := lambdas[np.isfinite(lambdas)]) > 4
    assert known == pytest.approx(2e-4)


def test_the_optimum_spends_as_a_sorted_knapsack_does():
    (insight,) = bidwright.backtest(random_table(), "flb", budget=900, insights=True).insights
    slot, price, value = random_table().filter(episode=4).select("slot", "price", "value").to_numpy().T
    order = np.argsort(price / value)
    paid = np.diff(np.minimum(price[order].cumsum(), 900), prepend=0)
    assert insight.days[-1].best_spent[1:] == pytest.approx(np.bincount(slot[order].astype(int), paid).cumsum() / 900)


def test_an_insight_stays_small_however_long_the_log():
    table = random_table(episodes=40, slots=500, auctions=1000)
    (insight,) = bidwright.backtest(table, "cpm=20", budget=900, insights=True).insights
    assert len(pickle.dumps(insight)) < 50_000
