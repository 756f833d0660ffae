"""State that earlier releases wrote must keep opening. Never rewrite these files: add a folder for a new format.

Format 1 is from `play_format_1` below.
"""

import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest

import bidwright
from bidwright.bandit import read_decisions
from bidwright.bidders.wrapper import innermost
from tests.serve.service import CREATIVE, campaign
from tests.serve.test_money import click_url
from tests.serve.test_pacing import play
from tests.serve.test_selection import SHOP, choose, reward

STORED = Path(__file__).with_name("stored") / "format-1"
CREATIVES = [CREATIVE, CREATIVE | {"id": "other"}]
SHOES = campaign(budget=2, bidder=None, max_bid=300, creatives=CREATIVES, choose_creatives=True)
SETTINGS = {"bandits": [SHOP | {"window": 3600}]}
VALUED = {"ext": {"bidwright": {"value": 1e-3}}}


def play_format_1(service):
    """Half a day and a morning. Gives what the server said at the end, with a bid that has won and has no bill."""
    rng = np.random.default_rng(0)
    play(service, rng.lognormal(3, 0.5, 180).round(2).tolist(), rng.lognormal(-6, 0.5, 180).tolist(), 360)
    service.operate("PATCH", "/campaigns/shoes", {"budget": 3})
    for _ in range(20):
        decision = choose(service, context={"bought": "laptop"})
        reward(service, id=decision["id"], reward=decision["action"] == "mice")
    billed, won = service.bid(VALUED), service.bid(VALUED)
    for url in (billed["burl"], click_url(billed), won["nurl"]):
        service.notify(url, 1)
    said = {"now": service.now, "billed": billed["burl"], "won": won["burl"], "waiting": choose(service)["id"]}
    return said | {"state": service.state(), "price": service.bid(VALUED, test=1)["price"]}


def test_a_ledger_of_format_1_opens_whole(serve, tmp_path, caplog):
    said = msgspec.json.decode((STORED / "said.json").read_bytes())
    shutil.copytree(STORED, tmp_path / "state" / "rehearsal")
    service = serve(SHOES, **SETTINGS)
    service.now = said["now"]
    assert service.state().items() >= said["state"].items()
    assert service.bid(VALUED, test=1)["price"] == pytest.approx(said["price"], rel=0.5)  # by the installed network
    shoes = service.worker.desk.roster.by_id["shoes"]
    assert shoes.pacer.heard > 10
    assert len(innermost(shoes.memory.bidder).learned()["auctions"]) == 1

    spent = service.money()[0]
    assert [service.notify(said[name], 1).status for name in ("billed", "won")] == [204, 204]
    assert service.money() == (pytest.approx(spent + 1), 0)
    assert [reward(service, id=number, reward=1)["counted"] for number in (0, said["waiting"])] == [False, True]
    decision = choose(service, context={"bought": "laptop"})
    assert (decision["id"], decision["probability"] > 0.5) == (21, decision["action"] == "mice")
    assert not caplog.records


def test_logs_of_format_1_open_whole():
    state = msgspec.json.decode((STORED / "said.json").read_bytes())["state"]
    first, second = bidwright.read_log(STORED / "logs" / "bids").campaigns["shoes"]
    assert (len(first) + len(second), len(second), second.click.sum()) == (182, state["auctions"], 1)
    assert np.isfinite(second.price_range[1]).sum() == state["wins"]
    assert len(read_decisions(STORED / "logs" / "decisions" / "shop").rewards) == 20
