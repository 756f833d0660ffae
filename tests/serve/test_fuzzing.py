"""Seeded mutations of good calls. BIDWRIGHT_FUZZ_ROUNDS makes the search longer."""

import copy
import json
import logging
import os
import random
from urllib.parse import quote

import bidwright
from bidwright.bandit import read_decisions
from tests.serve.service import CREATIVE, campaign
from tests.serve.test_money import click_url

ROUNDS = int(os.environ.get("BIDWRIGHT_FUZZ_ROUNDS", 600))
NUMBERS = 0, 1, 2, 3, -1, 0.5, -0.0, 1e-320, 1e-9, 300.5, 1e9, 1e15, 1e39, 1e308, 2**63, -(2**63), 2**64, 10**400
TEXTS = (
    "",
    " ",
    "1",
    "true",
    "nan",
    "1e999",
    "300x250",
    "EUR",
    "d",
    "mice",
    "\0",
    "é😀",
    "\ud800",
    "//[",
    "x" * 5000,
    "٣",
)
ODD = *NUMBERS, *TEXTS, None, True, False, [], {}, [None], [[]], [1, 2.5], ["a", "a"], {"id": 0}, {"": ""}
DEAL = {"id": "d", "bidfloor": 1, "bidfloorcur": "USD", "at": 3, "wseat": ["s"], "wadomain": ["shop.example"]}
IMPRESSION = {
    "id": "1",
    "banner": {"w": 300, "h": 250, "format": [{"w": 300, "h": 250}], "battr": [1], "btype": [4], "pos": 1},
    **{"bidfloor": 0.1, "bidfloorcur": "USD", "secure": 1, "exp": 300, "tagid": "t"},
    "pmp": {"private_auction": 0, "deals": [DEAL]},
    "ext": {"bidwright": {"value": 0.01, "clicks": 0.01, "conversions": 0.001, "revenue": 1, "features": {"a": 1}}},
}
REQUEST = {
    **{"id": "r", "imp": [IMPRESSION], "at": 1, "test": 0, "cur": ["USD"]},
    **{"bcat": ["IAB1"], "badv": ["a.example"], "wseat": ["s"], "bseat": ["t"]},
    "site": {"domain": "news.example", "page": "https://news.example/a", "bundle": None},
    "device": {"os": "iOS", "devicetype": 4, "geo": {"country": "USA", "region": "NY", "city": "Troy"}},
}
CALLS = (
    *(("PATCH", f"/campaigns/{name}", {limit: 50}) for name in ("shoes", "auto") for limit in ("budget", "target_cpc")),
    ("PATCH", "/campaigns/auto", {"paused": False, "lifetime_budget": 900, "target_roas": 2, "budget": 50}),
    *(("POST", "/choose", {"bandit": name, "context": {"a": "b", "n": 1}, "allowed": ["mice"]}) for name in "ab"),
    *(("POST", "/choose", {"bandit": name, "context": [0.5, 1.0]}) for name in "ab"),
    *(("POST", "/reward", {"bandit": name, "id": 1, "reward": 1}) for name in "ab"),
    ("POST", "/reward", {"bandit": "a", "decision": {"id": 2}, "reward": 0.5}),
)


def places(tree):
    for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ():
        yield tree, key
        yield from places(branch)


def mutated(good, dice):
    body = copy.deepcopy(good)
    for _ in range(dice.randrange(4)):
        if spots := list(places(body)):
            tree, key = dice.choice(spots)
            if dice.random() < 0.15:
                del tree[key]
            else:
                tree[key] = copy.deepcopy(dice.choice([*ODD, [tree[key]], str(tree[key])]))
    text = json.dumps(body).encode()
    at = dice.randrange(len(text))
    return text if dice.random() < 0.95 else text[:at] + dice.randbytes(1) + text[at + 1 :]


def test_no_call_crashes_a_worker_or_stops_a_campaign(serve, caplog):
    creatives = [CREATIVE, CREATIVE | {"id": "other"}]
    rates = {"click_rate": 0.01, "conversion_rate": 0.1, "revenue": 30}
    service = serve(
        campaign(bidder="cpm=0.5", targeting={"excluded_domains": ["a.example"]}),
        campaign(id="auto", bidder=None, max_bid=9, creatives=creatives, choose_creatives=True, **rates),
        campaign(id="deals", bidder="cpm=0.4", targeting={"deals": ["d"], "countries": ["USA"]}),
        exchange={"seat": "s", "sends_values": True},
        rates={"EUR": 1.1},
        bandits=[{"id": "a", "actions": ["mice", "pens"]}, {"id": "b", "actions": ["mice", 2], "policy": "linucb"}],
    )
    dice, bids = random.Random(ROUNDS), 0
    for _ in range(ROUNDS):
        service.now += 200
        reply = service.offer(body := mutated(REQUEST, dice))
        assert reply.status in (200, 204, 400), body
        for bid in reply.json()["seatbid"][0]["bid"] if reply.status == 200 else ():
            bids += 1
            for url in dice.choices([bid["nurl"], bid["burl"], bid["lurl"], click_url(bid)], k=2):
                price = dice.choice([bid["price"], dice.choice(NUMBERS + TEXTS)])
                assert service.notify(url, quote(str(price), errors="surrogatepass")).status in (204, 302, 400), price
        method, path, good = dice.choice(CALLS)
        assert service.operate(method, path, body := mutated(good, dice)).status in (200, 400, 404), body
        assert not [record for record in caplog.records if record.levelno >= logging.ERROR], body
    assert bids > ROUNDS / 4
    assert service.operate("GET", "/metrics").status == 200
    service.wait(0.3)
    assert len(bidwright.read_log(service.logs / "bids").campaigns) == 3
    assert all(len(read_decisions(service.logs / "decisions" / name).rewards) for name in "ab")
