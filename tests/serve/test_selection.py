import random

import pytest

from bidwright.bandit import Bandit, read_decisions
from bidwright.serve.selection import selector
from tests.serve.service import CREATIVE, campaign, write_config
from tests.serve.test_money import click_url

SHOP = {"id": "shop", "actions": ["mice", "pens"], "window": 60}


def choose(service, **body):
    return service.operate("POST", "/choose", body).json()


def reward(service, **body):
    return service.operate("POST", "/reward", body).json()


def restart(service, **settings):
    service.stop()
    if settings:
        write_config(service.folder / "serve.toml", campaign(), **settings)
    service.start()


def test_rewards_may_come_late_twice_or_never(serve):
    service = serve(bandits=[SHOP])
    first, second, third = (choose(service, context={"bought": "laptop"}) for _ in range(3))
    assert [each["id"] for each in (first, second, third)] == [0, 1, 2]
    service.skip(59)
    assert [reward(service, id=0, reward=1)["counted"] for _ in range(2)] == [True, False]
    restart(service)
    assert [reward(service, decision=each, reward=True)["counted"] for each in (first, second)] == [False, True]
    service.skip(2)
    assert reward(service, decision=2, reward=1) == {"counted": False}
    assert choose(service, allowed=["pens"]) == {"action": "pens", "probability": 1, "id": 3}

    logged = read_decisions(service.logs / "decisions" / "shop")
    assert logged.rewards.tolist() == [1, 1, 0]
    assert [logged.actions[place] for place in logged.chosen] == [each["action"] for each in (first, second, third)]


def test_it_learns_and_keeps_that_through_snapshots_and_new_actions(serve, monkeypatch):
    monkeypatch.setattr(selector, "SNAPSHOT_EVERY", 40)
    service, best = serve(bandits=[SHOP]), {"laptop": "mice", "novel": "pens"}
    for bought in [*best] * 60:
        decision = choose(service, context={"bought": bought})
        reward(service, id=decision["id"], reward=decision["action"] == best[bought])
    restart(service, bandits=[SHOP | {"actions": ["pens", "mice", "hats"]}])
    for bought, action in best.items():
        decision = choose(service, context={"bought": bought}, allowed=["mice", "pens"])
        assert (decision["probability"] > 0.9) == (decision["action"] == action)
        assert decision["probability"] != pytest.approx(0.5, abs=0.3)
    assert choose(service, allowed=["hats"])["id"] == 122


def test_a_new_model_takes_over_and_old_ids_stay_old(serve, tmp_path):
    service = serve(bandits=[SHOP])
    old = choose(service)
    trained = Bandit(["hats"])
    for _ in range(5):
        trained.choose()
    trained.save(tmp_path / "ads.model")
    restart(service, bandits=[{"id": "shop", "model": "ads.model"}])
    assert choose(service) == {"action": "hats", "probability": 1, "id": 1}
    assert [reward(service, id=number, reward=1)["counted"] for number in (old["id"], 1)] == [False, True]


def test_bad_calls_name_their_fault(serve):
    service = serve(bandits=[SHOP])
    choose(service, context={"basket": 3})
    assert "no decision 1" in reward(service, id=1, reward=1)["error"]
    assert "outside the range" in reward(service, id=0, reward=2)["error"]
    assert "reward" in reward(service, id=0)["error"]
    assert "hats" in choose(service, allowed=["hats"])["error"]
    assert "basket" in choose(service, context={"basket": "large"})["error"]
    assert "['shop']" in choose(service, bandit="other")["error"]
    assert (reward(service, id=0, reward=1), choose(service)["id"]) == ({"counted": True}, 1)


def test_a_bandit_picks_the_creative_that_gets_clicks(serve):
    creatives = [CREATIVE | {"id": name} for name in ("dull", "bright")]
    service, shown = serve(campaign(creatives=creatives, choose_creatives=True)), []
    dice = random.Random(0)
    for _ in range(300):
        service.bid()  # one that is lost is no decision
        shown.append((bid := service.bid())["crid"])
        service.notify(bid["burl"], 1)
        if bid["crid"] == "bright" and dice.random() < 0.7:
            service.notify(click_url(bid))
        service.skip(300)
        service.wait(0)
    assert shown[-150:].count("bright") >= 115
    service.wait(0.3)
    logged = read_decisions(service.logs / "creatives" / "shoes")
    assert [logged.actions[place] for place in logged.chosen] == shown[: len(logged.chosen)]
