import re
import shutil
from itertools import permutations
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.serve.service import campaign, write_config


def click_url(bid):
    return re.search('href="(.*?)"', bid["adm"])[1]


def test_a_bill_settles_its_bid_once_in_any_order_of_notices(serve_on_either):
    service, orders = serve_on_either(), sorted(set(permutations(["nurl", "burl", "burl", "lurl"])))
    for count, order in enumerate(orders):
        bid = service.bid()
        assert service.money() == (2 * count, 5)
        assert [service.notify(bid[url], 2).status for url in order] == [204] * 4
    assert (service.money(), service.state()["wins"]) == ((2 * len(orders), 0), len(orders))


def test_a_bid_is_released_by_a_loss_or_its_expiry_or_a_longer_exp(serve_on_either):
    service = serve_on_either()
    lost, _, _ = service.bid(), service.bid(), service.bid({"exp": 600})
    for _ in range(2):
        service.notify(lost["lurl"])
    for seconds, reserved in ((119, 10), (15, 5), (465, 5), (200, 0)):
        service.skip(seconds)
        assert service.money() == (0, reserved)


def test_a_win_is_held_for_the_billing_window_and_then_counts_as_spent(serve_on_either):
    service = serve_on_either()
    billed, unbilled = service.bid(), service.bid()
    for bid in (billed, unbilled):
        service.notify(bid["nurl"], 1)
    service.skip(3599)
    service.notify(billed["burl"], 1)
    assert service.money() == (1, 5)
    service.skip(62)
    assert [service.notify(bid["burl"], 1).status for bid in (billed, unbilled)] == [204, 410]
    assert (service.money(), service.state()["refused_bills"], service.state()["late_bills"]) == ((6, 0), 1, 0)


def test_a_late_bill_is_booked_on_the_day_of_its_bid(serve):
    service = serve(campaign(timezone="Asia/Tokyo", budget=0.005))
    service.skip(3 * 3600 - 1)
    bid = service.bid()
    assert service.bid() is None
    service.skip(1)
    assert service.bid()["price"] == 5
    service.skip(600)
    assert service.notify(bid["burl"], 3).status == 204
    state = service.state()
    assert (state["date"], state["spent"], state["lifetime_spent"]) == ("2024-01-02", 0, 0.003)
    assert state["earlier_days"] == {"2024-01-01": {"spent": 0.003, "reserved": 0, "wins": 1}}


def test_room_is_kept_for_late_bills(serve):
    service = serve(campaign(budget=0.012))
    bid = service.bid()
    service.skip(140)
    service.notify(bid["burl"], 5)
    assert (service.state()["late_bills"], service.bid()["price"]) == (1, pytest.approx(2, abs=0.01))


def test_spent_and_reserved_never_pass_the_budget(serve_on_either):
    service = serve_on_either(campaign(budget=0.012))
    bids = [service.bid() for _ in range(4)]
    assert [bid and bid["price"] for bid in bids] == [5, 5, 2, None]
    service.notify(bids[0]["burl"], 4)
    service.notify(bids[1]["lurl"])
    assert [bid and bid["price"] for bid in (service.bid(), service.bid({"bidfloor": 1.5}), service.bid())] == [
        5,
        None,
        1,
    ]


def test_prices_that_are_empty_audited_or_impossible(serve):
    service = serve()
    bid = service.bid()
    assert {service.notify(bid["burl"], price).status for price in (5.000001, -1, "nan", "inf", "abc")} == {400}
    assert (service.notify(bid["burl"], "AUDIT").status, service.money()) == (204, (0, 5))
    service.notify(bid["burl"], "")
    service.notify(service.bid()["burl"], "${AUCTION_PRICE}")
    assert service.money() == (10, 0)


def test_an_exchange_may_bill_by_its_win_notice(serve):
    service = serve(exchange={"bill_on": "nurl"})
    bid = service.bid()
    service.notify(bid["nurl"], 2)
    assert service.money() == (2, 0)
    service.notify(bid["burl"], 3)
    assert service.money() == (2, 0)


def test_test_traffic_spends_and_teaches_nothing(serve):
    service = serve()
    before, bid = service.state(), service.bid(test=1)
    assert [service.notify(url, 1).status for url in (bid["nurl"], bid["burl"], click_url(bid))] == [204, 204, 302]
    assert service.state() == before
    assert not list((service.logs / "bids").iterdir())


def test_forged_notices_change_nothing(serve):
    service = serve()
    bid, other = service.bid(), service.bid()
    address, token = bid["burl"].partition("?")[0].rsplit("/", 1)
    forgeries = [token[:at] + ("A" if token[at] != "A" else "B") + token[at + 1 :] for at in range(len(token))]
    forgeries += ["", "é", token[:-1], f"{token}=", token[:16] + other["burl"].partition("?")[0].rsplit("/", 1)[1][16:]]
    forgeries.append(click_url(bid).rsplit("/", 1)[1])  # which any browser sees
    assert {service.notify(f"{address}/{forgery}?price=1").status for forgery in forgeries} == {403}
    assert service.money() == (0, 10)


def test_clicks_and_conversions_count_once_within_their_window(serve_on_either):
    service = serve_on_either(campaign(attribution_window=10 * 86_400))
    bid, unseen = service.bid(), service.bid()
    landings = [service.notify(click_url(bid)).headers["location"] for _ in range(2)]
    assert landings[0] == landings[1]
    (conversion,) = parse_qs(urlsplit(landings[0]).query)["back"]
    assert [service.notify(conversion).status for _ in range(2)] == [204, 204]
    assert (service.state()["clicks"], service.state()["conversions"]) == (1, 1)
    service.skip(10 * 86_400 + 1)
    assert service.notify(click_url(unseen)).status == 302
    assert 'bidwright_notices_total{result="too_late"} 1.0' in service.operate("GET", "/metrics").body.decode()


def test_a_lifetime_budget_is_spread_over_the_flight_and_kept_across_many_days(serve):
    flight = {"start": "2024-01-02", "end": "2024-01-09", "hours": [12]}
    service, spent = serve(campaign(budget=None, lifetime_budget=0.04, **flight)), []
    for day in range(10):
        while day != 3 and (bid := service.bid()):
            service.notify(bid["burl"], bid["price"])
        spent.append(service.money()[0])
        service.skip(3600)
        assert service.bid() is None
        service.skip(23 * 3600)
    assert spent == [0, 5, 5, 0, 6, 6, 6, 6, 6, 0]
    assert service.state()["lifetime_spent"] == 0.04


def test_patches_take_effect_at_once_outlast_a_restart_and_yield_to_an_edit(serve_on_either, tmp_path):
    service = serve_on_either()
    service.notify(service.bid()["burl"], 5)
    for patch, price in (
        ({"paused": True}, None),
        ({"paused": False}, 5),
        ({"budget": 0.001}, None),
        ({"budget": 0.012}, 2),
    ):
        assert service.operate("PATCH", "/campaigns/shoes", patch).json().items() >= patch.items()
        assert (service.bid() or {}).get("price") == price
    for bad in ({"budget": -1}, {"budget": None}, {"target_cpa": 3}, {"bugdet": 1}, b"{"):
        assert service.operate("PATCH", "/campaigns/shoes", bad).status == 400
    assert service.operate("PATCH", "/campaigns/hats", {}).status == 404
    service.stop()
    service.start()
    assert (service.state()["budget"], service.money()) == (0.012, (5, 7))

    (tmp_path / "serve.toml").write_text("not TOML")
    service.wait(1)
    assert service.state()["budget"] == 0.012
    write_config(tmp_path / "serve.toml", campaign(budget=7, bidder="cpm=6"))
    for _ in range(100):
        if service.wait(0.1) or service.state()["budget"] == 7:
            break
    assert service.bid()["price"] == 6


def test_no_bid_and_no_acknowledgement_without_the_ledger(serve, tmp_path):
    service = serve(mode="live")
    bid, folder = service.bid(), tmp_path / "state"
    shutil.move(folder, tmp_path / "away")
    assert service.notify(bid["burl"], 1).status == 503
    assert service.bid() is None
    shutil.move(tmp_path / "away", folder)
    assert service.notify(bid["burl"], 1).status == 204
    assert (service.money()[0], service.bid()["price"]) == (1, 5)


def test_a_live_server_has_no_fast_clock(serve):
    service = serve(mode="live")
    service.bid()
    service.now = 3e9
    service.skip(1)
    assert service.money() == (0, 5)


def test_shadow_logs_its_bids_and_places_none(serve):
    service = serve(mode="shadow")
    assert (service.bid(), service.money()) == (None, (0, 0))
    service.wait(0.3)
    (file,) = (service.logs / "bids").iterdir()
    assert '"bid":5.0,"won":null' in file.read_text()
