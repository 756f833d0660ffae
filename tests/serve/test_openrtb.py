import gzip
import json
from html.parser import HTMLParser

import pytest

from tests.serve.service import CREATIVE, KEY, TOKEN, campaign, request

WIDE = CREATIVE | {"id": "wide", "width": 728, "height": 90}
SHARED_REQUESTS = {
    "exchange-requests/brandscreen-mobile.json": (200, "wide", None),
    "exchange-requests/brandscreen-pc-multi.json": (400, None, None),
    "exchange-requests/brandscreen-pc-single.json": (200, "box", None),
    "exchange-requests/spotxchange-video.json": (204, None, None),
    "spec-requests/expandable-creative.json": (200, "box", None),
    "spec-requests/mobile.json": (200, "wide", None),
    "spec-requests/pmp-with-direct-deal.json": (200, "box", "XY-Agency2-0001"),
    "spec-requests/simple-banner.json": (200, "box", None),
    "spec-requests/video.json": (204, None, None),
}


def test_every_published_request_gets_its_answer(serve, shared):
    paths = {f"{path.parent.name}/{path.name}": path for path in shared("openrtb").glob("*-requests/*")}
    assert paths.keys() == SHARED_REQUESTS.keys()
    deals = campaign(id="deals", bidder="cpm=3", targeting={"deals": ["AB-Agency1-0001", "XY-Agency2-0001"]})
    service = serve(campaign(creatives=[CREATIVE, WIDE]), deals, exchange={"seat": "Agency2"}, mode="live")
    for name, (status, creative, deal) in SHARED_REQUESTS.items():
        reply = service.offer(paths[name].read_bytes())
        assert reply.status == status, name
        if status != 200:
            assert reply.body == b""
            continue
        asked, response = json.loads(paths[name].read_bytes()), reply.json()
        (seat,), (imp,) = response["seatbid"], asked["imp"]
        (bid,) = seat["bid"]
        assert (response["id"], response["cur"], seat["seat"], bid["impid"]) == (
            asked["id"],
            "USD",
            "Agency2",
            imp["id"],
        )
        assert (bid["crid"], bid.get("dealid"), bid["price"]) == (creative, deal, 3 if deal else 5)
        assert (bid["w"], bid["h"], bid["adomain"]) == (imp["banner"]["w"], imp["banner"]["h"], ["shop.example"])
        assert all(bid[url].endswith("=${AUCTION_PRICE}") for url in ("nurl", "burl", "lurl"))


def test_the_demo_bids_on_ordinary_requests_from_the_first(serve):
    service = serve(demo=True, mode="live")
    for at, (w, h) in [(2, (300, 250)), (1, (728, 90)), (1, (320, 50))] * 30:
        reply = service.offer(request({"banner": {"w": w, "h": h}, "bidfloor": 0.5, "secure": 1}, at=at), TOKEN)
        assert 0.5 <= reply.json()["seatbid"][0]["bid"][0]["price"] <= 8


def test_each_limit_of_a_request_is_obeyed(serve):
    creative = CREATIVE | {"categories": ["IAB7-39"], "attributes": [3], "image": "http://cdn.example/a.png"}
    service = serve(campaign(creatives=[creative]), exchange={"seat": "s1"}, rates={"EUR": 2.0})
    box = {"w": 300, "h": 250}
    admitted = [
        ({"banner": {"format": [{"w": 1, "h": 1}, box]}}, {}),
        ({"banner": {"w": "300", "h": 250.0, "battr": 4, "btype": [3, 4]}, "secure": False}, {}),
        ({"bidfloor": "5", "id": 7, "tagid": {"odd": []}}, {"id": 5, "cur": "usd", "bcat": "IAB7-3", "at": 501}),
        ({"bidfloor": 2.5, "bidfloorcur": "EUR"}, {"wseat": "s0, s1", "badv": ["op.example"], "site": None}),
        ({"pmp": {"private_auction": 0, "deals": [{"id": "d"}]}}, {"bseat": ["s2"], "unknown": {"a": [1]}}),
    ]
    refused = [
        ({"banner": {"w": 300, "h": 600}}, {}),
        ({"banner": box | {"battr": [3]}}, {}),
        ({"banner": box | {"btype": 2}}, {}),
        ({"secure": True}, {}),
        ({"bidfloor": 5.000001}, {}),
        ({"bidfloor": 2.51, "bidfloorcur": "EUR"}, {}),
        ({"bidfloor": 1, "bidfloorcur": "JPY"}, {}),
        ({"pmp": {"private_auction": True, "deals": [{"id": "d"}]}}, {}),
        *(({}, {"bcat": blocked}) for blocked in (["IAB7"], "iab7-39")),
        *(({}, {"badv": [blocked]}) for blocked in ("shop.example", "https://www.Shop.example/", "example")),
        ({}, {"cur": ["JPY"]}),
        ({}, {"wseat": ["s2"]}),
        ({}, {"bseat": "s1"}),
    ]
    assert [case for case in admitted if not service.bid(case[0], **case[1])] == []
    assert [case for case in refused if service.bid(case[0], **case[1])] == []


def test_types_that_are_bent_further_are_ordinary_and_their_limits_still_hold(serve):
    service, box = (
        serve(campaign(creatives=[CREATIVE | {"attributes": [3]}]), exchange={"sends_values": True}),
        {"w": 300, "h": 250},
    )
    admitted = [
        *(({"bidfloor": floor}, {}) for floor in ("", -1, "-1", None, " 4.5")),
        *(({"banner": size}, {}) for size in ({"w": "300x250"}, {"w": "", "h": ""}, {"w": 299.9, "h": "250px"}, [])),
        ({"banner": {"format": [None, "300x250"], "battr": "1,2", "btype": [None, "script"]}}, {}),
        ({"id": 1.5, "exp": "", "secure": "true", "pmp": [], "bidfloorcur": [], "ext": []}, {}),
        ({"exp": -1, "ext": "none"}, {"at": "", "test": "false", "cur": [None, "USD"], "bcat": {}, "badv": [1.5]}),
        ({}, {"site": "news.example", "app": [], "device": {"os": 9.3, "geo": "USA"}, "at": "first"}),
        ({}, {"site": {"domain": ["a"], "page": False}, "device": {"geo": {"country": {"a": 1}}}}),
    ]
    refused = [
        ({"banner": {"w": "300x600"}}, {}),
        ({"banner": {"w": "wide", "h": "high"}}, {}),
        ({"banner": box | {"battr": "1, 3"}}, {}),
        ({"banner": ""}, {}),
        ({"bidfloor": "5.1"}, {"at": ""}),
        ({"pmp": {"private_auction": "true", "deals": [None]}}, {}),
        ({}, {"badv": [None, "shop.example"]}),
    ]
    assert [case for case in admitted if not service.bid(case[0], **case[1])] == []
    assert [case for case in refused if service.bid(case[0], **case[1])] == []
    before = service.money()
    assert (bool(service.bid(test="True", at="")), service.money()) == (True, before)
    for unreadable in (request({"bidfloor": "4,5"}), request(test="perhaps"), request(bcat={"IAB7": 1})):
        assert service.offer(unreadable).status == 400


def test_deals_have_their_own_floors_currencies_and_types(serve):
    service = serve(campaign(targeting={"deals": ["d"]}), rates={"EUR": 2.0})

    def price(**deal):
        bid = service.bid({"bidfloor": 99, "bidfloorcur": "EUR", "pmp": {"deals": [{"id": "d", **deal}]}})
        return bid and bid["price"]

    assert service.bid() is None
    assert (price(bidfloor=4), price(bidfloor=4, bidfloorcur="EUR"), price(bidfloor=3.3, at=3)) == (5, None, 3.3)
    assert (price(wadomain=["shop.example"]), price(wadomain=["other.example"]), price(wseat=["x"])) == (5, None, None)


def test_a_bid_in_another_currency_rounds_down_and_is_billed_at_its_rate(serve):
    service = serve(rates={"EUR": 3.0})
    response = service.offer(request(cur=["JPY", "EUR"])).json()
    bid = response["seatbid"][0]["bid"][0]
    assert (response["cur"], bid["price"]) == ("EUR", 1.666666)
    assert [service.notify(bid["burl"], price).status for price in (1.666667, 1)] == [400, 204]
    assert service.money() == (3, 0)


def test_targeting(serve):
    targeting = {"domains": ["news.example", "com.app"], "excluded_domains": ["ugly.news.example"], "os": ["iOS"]}
    service = serve(campaign(targeting=targeting | {"countries": ["USA"], "device_types": [4], "exchanges": ["adx"]}))
    device = {"os": "ios", "devicetype": 4, "geo": {"country": "usa"}}
    sites = "www.news.example", "http://a.news.example/x", "ugly.news.example", "fakenews.example", None
    assert [bool(service.bid(site={"domain": site}, device=device)) for site in sites] == [1, 1, 0, 0, 0]
    assert service.bid(app={"bundle": "com.app"}, device=device)
    for change in ({"os": "android"}, {"devicetype": 2}, {"geo": None}):
        assert service.bid(app={"bundle": "com.app"}, device=device | change) is None


def test_campaigns_compete_by_ecpm_for_each_impression(serve):
    clicks = campaign(id="clicks", bidder="cpc=3", click_rate=0.002, budget=0.006)
    service = serve(campaign(), clicks, campaign(id="low", bidder="cpm=1"))
    imps = [{"id": name, "banner": {"w": 300, "h": 250}} for name in "ab"]
    bids = service.offer({"id": "r", "imp": imps}).json()["seatbid"][0]["bid"]
    assert [(bid["impid"], bid["cid"], bid["price"]) for bid in bids] == [("a", "clicks", 6), ("b", "shoes", 5)]


def test_text_from_outside_stays_text(serve):
    odd, tags = '"><script>\\', []
    service = serve(campaign(id=odd, creatives=[CREATIVE | {"id": odd, "image": f"https://cdn.example/{odd}"}]))
    response = service.offer(request({"id": odd}, id=odd)).json()
    bid = response["seatbid"][0]["bid"][0]
    assert {response["id"], bid["impid"], bid["cid"], bid["crid"]} == {odd}
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.feed(bid["adm"])
    assert tags == ["a", "img"]
    assert 'campaign="\\"><script>\\\\"' in service.operate("GET", "/metrics").body.decode()
    assert service.offer(headers={"host": 'x"y'}).status == 400


GZIP = {"content-encoding": "gzip"}
BAD_REQUESTS = {
    "not JSON": (b"{", {}, 400),
    "empty": (b"", {}, 400),
    "not UTF-8": (b'{"id":"\xff","imp":[{"id":"1"}]}', {}, 400),
    "no id": ({"imp": [{"id": "1"}]}, {}, 400),
    "no impression": ({"id": "r", "imp": []}, {}, 400),
    "no impression id": ({"id": "r", "imp": [{}]}, {}, 400),
    "too many impressions": ({"id": "r", "imp": [{"id": "1"}] * 101}, {}, 400),
    "NaN": (b'{"id":"r","imp":[{"id":"1","bidfloor":NaN}]}', {}, 400),
    "NaN as text": (request({"bidfloor": "nan"}), {}, 400),
    "infinite": (b'{"id":"r","imp":[{"id":"1","bidfloor":1e999}]}', {}, 400),
    "deep": (b'{"id":"r","imp":[{"id":"1"}],"ext":' + b"[" * 100_000 + b"]" * 100_000 + b"}", {}, 400),
    "large": (request(ext="x" * 300_000), {}, 413),
    "inflates": (gzip.compress(b" " * 10_000_000, mtime=0), GZIP, 413),
    "not gzip": (b"{}", GZIP, 400),
    "brotli": (b"{}", {"content-encoding": "br"}, 415),
}


def test_bad_requests_are_refused_and_change_nothing(serve):
    service = serve()
    before = service.state()
    for name, (body, headers, status) in BAD_REQUESTS.items():
        assert service.offer(body, headers=headers)[:2] == (status, b""), name
    assert [service.offer(key=key).status for key in ("", "wrong", TOKEN)] == [401] * 3
    assert service.state() == before
    assert service.offer(gzip.compress(json.dumps(request()).encode()), headers=GZIP).status == 200


@pytest.mark.parametrize("header", ["", "Bearer", f"Bearer {KEY}", f"Basic {TOKEN}", "Bearer é"])
def test_the_operators_routes_need_the_token(serve, header):
    service = serve()
    for route in ("GET /campaigns", "PATCH /campaigns/shoes", "GET /metrics", "POST /choose", "POST /reward"):
        assert service.send(*route.split(), {"paused": True}, {"authorization": header}).status == 401
    assert service.send("GET", "/healthz").status == 200
    assert not service.state()["paused"]
