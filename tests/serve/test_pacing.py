import numpy as np
import pytest

from tests.serve.service import campaign
from tests.serve.test_money import click_url

AUTO = campaign(budget=20, bidder=None, max_bid=300)


def play(service, prices, values, seconds, on_win=lambda bid: None):
    bids = []
    for price, value in zip(prices, values, strict=True):
        service.now += seconds
        bids.append(bid := service.bid({"ext": {"bidwright": {"value": value}}}))
        if bid:
            service.notify(bid["burl" if bid["price"] >= price else "lurl"], price)
        if bid and bid["price"] >= price:
            on_win(bid)
    return [bid["price"] if bid else 0 for bid in bids]


def test_pacing_resumes_where_it_was_on_a_day_that_follows_another(serve):
    service, rng = serve(AUTO), np.random.default_rng(0)
    play(service, rng.lognormal(3, 0.5, 1500).tolist(), rng.lognormal(-6, 0.5, 1500).tolist(), 45)

    def probe():
        return service.bid({"ext": {"bidwright": {"value": 1e-4}}}, test=1)["price"]

    before = probe()
    service.stop()
    service.start()
    assert probe() == before < 300


@pytest.mark.parametrize(("click_share", "trusts", "factor"), [(0.02, False, 0.25), (0.02, True, 1), (0.1, False, 1)])
def test_real_clicks_correct_a_cost_target(serve, click_share, trusts, factor):
    """Clicks are predicted at 0.1. At a price of 1 there is always slack, so the bid is its highest multiple."""
    service, wins = serve(campaign(bidder="ocpc", target_cpc=1, max_bid=1e6, budget=1e6, trust_predictions=trusts)), []

    def click_some(bid):
        wins.append(bid)
        if len(wins) > 5 and not len(wins) % round(1 / click_share):
            service.notify(click_url(wins[-5]))  # late

    bids = play(service, [1] * 2000, [0.1] * 2000, 15, click_some)
    assert bids[0] == 100
    assert bids[-1] == pytest.approx(20 * 100 * factor, rel=0.15)
