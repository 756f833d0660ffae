import logging
import shutil

import numpy as np
import pytest

import bidwright
from tests.evaluation.test_stored_models import STORED
from tests.serve.service import NOON, campaign, write_config
from tests.serve.test_faults import edit
from tests.serve.test_money import click_url

AUTO = campaign(budget=20, bidder=None, max_bid=300)


def play(service, prices, values, seconds, on_win=lambda bid: None, at=2):
    bids = []
    for price, value in zip(prices, values, strict=True):
        service.now += seconds
        bids.append(bid := service.bid({"ext": {"bidwright": {"value": value}}}, at=at))
        if bid:
            service.notify(bid["burl" if bid["price"] >= price else "lurl"], price)
        if bid and bid["price"] >= price:
            on_win(bid)
    return [bid["price"] if bid else 0 for bid in bids]


def test_pacing_resumes_after_kill_9_on_a_day_that_follows_another(start_server, tmp_path):
    config, rng = write_config(tmp_path / "serve.toml", AUTO), np.random.default_rng(0)
    service = start_server(config, "--rehearsal", "--state", tmp_path).ready()
    service.now = NOON
    play(service, rng.lognormal(3, 0.5, 1500).tolist(), rng.lognormal(-6, 0.5, 1500).tolist(), 45)

    def probe():
        return service.bid({"ext": {"bidwright": {"value": 1e-4}}}, test=1)["price"]

    before, money = probe(), service.money()
    service.kill()
    service.start()
    assert (service.ready().money(), probe()) == (money, before)
    assert before < 300


@pytest.mark.parametrize("bidder", ["auto", "bslb", "drlb", "flb", "lp", "pid"])
def test_each_model_takes_over_without_a_restart_and_learns_at_midnight(serve, bidder, tmp_path, caplog):
    service, rng = serve(exchange={"sends_values": True}), np.random.default_rng(0)
    shutil.copy(STORED / f"format-1-{bidder}.model", tmp_path / "bidder.model")
    name = next(iter(bidwright.load(tmp_path / "bidder.model").bidders))
    edit(service, campaign(bidder=None, model="bidder.model", model_campaign=name, budget=1e4, max_bid=3e5))
    for at in (1, 2):
        play(service, rng.lognormal(9, 1, 150).tolist(), rng.lognormal(-6, 1, 150).tolist(), 280, at=at)
        assert (service.state()["bidder"], service.state()["spent"] > 0) == (bidder, True)
        service.skip(86_400 - 150 * 280)
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


@pytest.mark.parametrize("at", [1, 2])
def test_a_cold_start_on_a_busy_exchange_leaves_the_budget_for_the_day(serve, at):
    """2,000 requests a second, with bills a second late. The first 625 bids could take the whole budget."""
    service, prices = (
        serve(campaign(budget=5, bidder=None, max_bid=8)),
        np.random.default_rng(0).lognormal(0.7, 0.6, 2000),
    )
    for _ in range(3):
        bids = [(service.bid(at=at), price) for price in prices.tolist()]
        service.now += 1
        for bid, price in bids:
            if bid and bid["price"] >= price:
                service.notify(bid["burl"], price if at == 2 else bid["price"])
    assert 0 < service.state()["spent"] < 0.1 * 5
    service.skip(3600)
    service.operate("PATCH", "/campaigns/shoes", {})
    assert service.bid(at=at)


@pytest.mark.parametrize("bidder", ["auto", "bslb"])
def test_a_model_of_far_thinner_traffic_leaves_the_budget_for_the_day(serve, bidder, tmp_path):
    log = bidwright.simulate(days=3, auctions_per_day=2000)
    bidwright.train(log, bidder, budget=60, price_unit="cpm", train_episodes="all").save(tmp_path / "bidder.model")
    service = serve(campaign(budget=60, bidder=None, model="bidder.model", max_bid=300))
    play(service, log["price"][:4000].to_list(), log["value"][:4000].to_list(), 0.001)
    assert service.state()["spent"] < 0.6 * 60
    assert "pace" in service.state()["why_not"]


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
