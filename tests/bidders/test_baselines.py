import pytest

import bidwright
from bidwright.market.protocol import Opening
from bidwright.market.replay import replay
from bidwright.market.terms import Terms
from tests.markets import episode_of


def bids_of(bidder):
    episode = episode_of([30, 1, 1], [20, 5, 5], [0, 1, 2, 2, 3])
    return replay(bidder, episode, Opening(Terms(100), 4, lambda_0=0.5), trace=True).bids.tolist()


def test_flb_never_changes_lambda():
    assert bids_of(bidwright.FLB()) == [40, 10, 10]


def test_bslb_scales_by_the_share_of_budget_left_over_the_share_of_slots_left():
    assert bids_of(bidwright.BSLB()) == pytest.approx([40, 10 * 0.70 / 0.75, 10 * 0.69 / 0.25])


@pytest.mark.parametrize(
    ("file", "size", "train_episodes", "budget", "optimum", "flb", "bslb"),
    [
        ("ipinyou/2997.test.theta.txt", 15607, 7, 55089.79, 25.3450, 0.9953, 0.9988),
        ("ipinyou/sequences/3358.parquet", 10000, 7, 58614.89, 4.8067, 0.8685, 0.9872),
        ("ipinyou/days/3476.parquet", None, 7, 134916.96, 4.9008, 0.7314, 0.7179),
        ("ipinyou/days/2259.parquet", None, 4, 121819.92, 1.0062, 0.7408, 0.9430),
        ("auctionnet/six-advertisers.parquet", None, 7, 107.73, 1.9353, 0.6200, 0.8058),
    ],
)
def test_known_answers(shared, file, size, train_episodes, budget, optimum, flb, bslb):
    results = bidwright.backtest(
        shared(file), "flb,bslb", budget_fraction="1/16", episode_size=size, train_episodes=train_episodes
    )
    table = results.to_polars()
    assert (round(table["budget"].mean(), 2), round(table["optimum"].mean(), 4)) == (budget, optimum)
    assert (round(results.score("flb"), 4), round(results.score("bslb"), 4)) == (flb, bslb)
