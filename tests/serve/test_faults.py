"""One thing goes wrong, and the rest goes on."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from bidwright.bidders.manual import CPM
from bidwright.serve.bidding import memory
from bidwright.serve.ledger.store import LedgerError
from bidwright.serve.selection import selector
from tests.serve.service import NOON, campaign, write_config
from tests.serve.test_selection import SHOP, choose, restart, reward

HATS = campaign(id="hats", bidder="cpm=4")


def damage(service, key):
    with closing(sqlite3.connect(service.launch.folder / "ledger.sqlite")) as ledger, ledger:
        assert ledger.execute("UPDATE records SET record = x'c1' WHERE key = ?", [key]).rowcount


def fail(*_, **__):
    raise OSError("out of order")


def edit(service, *campaigns, **settings):
    write_config(service.folder / "serve.toml", *campaigns, **settings)
    service.run(service.worker._reload())


def test_a_job_that_raises_fails_alone(serve_on_either):
    service = serve_on_either()
    clerk = service.worker.clerk

    def add(transaction):
        transaction.put("sum", total := (transaction.get("sum", int) or 0) + 1)
        return total

    async def together():
        works = add, lambda transaction: add(transaction) / 0, add, lambda transaction: transaction.put("x", 2**99), add
        return await asyncio.gather(*map(clerk.do, works), return_exceptions=True)

    results = service.run(together())
    assert results[::2] == [1, 2, 3]
    assert all(isinstance(each, LedgerError) for each in results[1::2])
    assert service.bid()


def test_a_damaged_account_stops_only_its_campaign(serve, caplog):
    service = serve(campaign(), HATS)
    first = service.bid()
    damage(service, "account/shoes")
    assert service.notify(first["burl"], 1).status == 503
    for _ in range(2):
        assert (bid := service.bid())["cid"] == "hats"
        assert service.notify(bid["burl"], 1).status == 204
        assert "stopped" in service.state()["why_not"]
        restart(service)
    assert service.money("hats") == (2, 0)
    assert "Campaign 'shoes' is stopped" in caplog.text


def test_a_damaged_bandit_leaves_the_bids_alone(serve):
    service = serve(bandits=[SHOP])
    choose(service)
    damage(service, "bandit/shop")
    service.wait(0.3)
    assert service.operate("POST", "/reward", {"id": 0, "reward": 1}).status == 503
    assert service.notify(service.bid()["burl"], 1).status == 204


def test_a_snapshot_that_cant_be_made_loses_nothing(serve, monkeypatch):
    service = serve(bandits=[SHOP])
    with monkeypatch.context() as patch:
        patch.setattr(selector, "SNAPSHOT_EVERY", 3)
        patch.setattr(selector.Selector, "snapshot", fail)
        assert [choose(service)["id"] for _ in range(8)] == list(range(8))
    restart(service)
    assert reward(service, id=7, reward=1) == {"counted": True}


def test_a_day_that_cant_be_learned_from_is_passed_over(serve, monkeypatch, caplog):
    service = serve()
    service.bid(), service.state()
    monkeypatch.setattr(memory, "episode_of", fail)
    service.skip(86_400)
    assert service.bid()
    assert "learns nothing from 2024-01-01" in caplog.text


def test_a_campaign_whose_bidder_fails_says_so_and_comes_back_when_changed(serve, monkeypatch):
    service = serve()
    for change in (
        lambda: service.operate("PATCH", "/campaigns/shoes", {"budget": 9}),
        lambda: edit(service, campaign()),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(CPM, "decide", fail)
            service.skip(900)
            assert (service.bid(), service.state()["why_not"]) == (None, "stopped: out of order")
        change()
        assert service.bid()


def test_a_patch_and_an_edit_that_leave_no_budget_stop_only_that_campaign(serve):
    service = serve(campaign(lifetime_budget=500, end="2024-01-09"), HATS)
    assert service.operate("PATCH", "/campaigns/shoes", {"budget": None}).status == 200
    for edited in (campaign(), campaign(lifetime_budget=500)):  # the second would give all 500 to today
        edit(service, edited, HATS)
        assert service.bid()["cid"] == "hats"
        assert "needs a daily `budget`" in service.state()["why_not"]
    assert service.operate("PATCH", "/campaigns/shoes", {"budget": 3}).json()["bidding"]
    assert service.bid()["cid"] == "shoes"


def test_a_target_in_the_file_replaces_a_patched_one_of_another_kind(serve):
    settings = {"bidder": None, "max_bid": 9, "click_rate": 0.01, "conversion_rate": 0.1}
    service = serve(campaign(**settings))
    service.operate("PATCH", "/campaigns/shoes", {"target_cpa": 3})
    edit(service, campaign(target_cpc=0.2, **settings))
    assert service.bid()
    assert service.state().items() >= {"target_cpa": None, "target_cpc": 0.2}.items()


def test_an_edit_that_the_ledger_refuses_changes_nothing(serve, caplog):
    service = serve(bandits=[SHOP])
    edit(service, campaign(budget=7), bandits=[SHOP | {"window": 5}])
    assert "were not taken" in caplog.text
    assert service.state()["budget"] == 100


def test_bills_are_booked_after_the_clock_is_set_back(serve):
    service = serve(campaign(budget=0.012))
    service.skip(3 * 3600)
    service.notify(service.bid()["burl"], 1)
    service.worker.clerk.parties.remove(service.worker.fast_clock)
    service.now = service.worker.fast_clock.now = NOON
    while bid := service.bid():
        assert service.notify(bid["burl"], bid["price"]).status == 204
    assert service.money() == (12, 0)


@pytest.mark.parametrize(
    ("date", "midnight", "hours"), [("2024-03-31", 1_711_839_600, 23), ("2024-10-27", 1_729_980_000, 25)]
)
def test_a_day_on_which_the_clocks_change_has_one_budget(serve, date, midnight, hours):
    service = serve(campaign(timezone="Europe/Berlin", budget=0.005))
    service.now = midnight
    service.notify(service.bid()["burl"], 5)
    service.skip(hours * 3600 - 1)
    assert (service.bid(), service.state()["date"]) == (None, date)
    service.skip(1)
    assert service.bid()


def test_a_campaign_that_doesnt_bid_says_why(serve):
    reasons = {
        None: {},
        "paused": {"paused": True},
        "outside its dates": {"end": "2023-12-31"},
        "outside its hours": {"hours": [3]},
        "its budget is spent": {"budget": 0},
        "the rest of its budget is reserved": {"budget": 0.006, "bidder": "cpm=6"},
    }
    service = serve(*(campaign(id=str(reason), **settings) for reason, settings in reasons.items()))
    service.bid()
    states = service.operate("GET", "/campaigns").json()["campaigns"]
    assert [(each["why_not"], each["bidding"]) for each in states] == [(reason, not reason) for reason in reasons]
