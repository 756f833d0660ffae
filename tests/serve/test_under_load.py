"""The money rules on real processes: many connections, faulty notices, and kill -9."""

import http.client
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import bidwright
from bidwright.bandit import read_decisions
from tests.serve.processes import wait_until
from tests.serve.service import KEY, campaign, write_config

DOWN = OSError, http.client.HTTPException
SHOP = {"id": "shop", "actions": ["mice", "pens"]}


@pytest.fixture(params=["two workers", "two hosts"])
def start_pair(request, start_server, start_redis, tmp_path):
    def start(config, *options):
        if request.param == "two workers":
            return [start_server(config, "--workers", 2, "--state", tmp_path, *options).ready()] * 2
        shared = "--redis", start_redis().url, *options
        hosts = [start_server(config, "--state", tmp_path / name, *shared) for name in "ab"]
        return [host.ready() for host in hosts]

    return start


def test_a_budget_is_filled_and_never_passed_under_faulty_notices(start_pair, tmp_path):
    budget = 1500  # as a sum of prices per thousand
    config = write_config(tmp_path / "serve.toml", campaign(budget=budget / 1000), exchange={"expiry": 2})
    servers, paid, most_seen = start_pair(config), [], []

    def be_an_exchange(seed):
        dice, deadline = random.Random(seed), time.monotonic() + 60
        while time.monotonic() < deadline and sum(paid) < 0.99 * budget:
            if (bid := dice.choice(servers).bid()) is None:
                time.sleep(0.02)
                continue
            notices, price = ["lurl"] * (dice.random() < 0.8), round(dice.uniform(0, 10), 2)
            if price <= bid["price"]:
                paid.append(price)
                notices = ["burl"] + ["nurl"] * (dice.random() < 0.8)
            notices += [name for name in notices if dice.random() < 0.2]
            for name in dice.sample(notices, len(notices)):
                assert dice.choice(servers).notify(bid[name], price).status == 204
            if dice.random() < 0.03:
                most_seen.append(sum(dice.choice(servers).money()))

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(be_an_exchange, range(8)))
    assert 0.97 * budget < sum(paid) <= budget
    assert max(most_seen) <= budget + 1e-6
    assert [server.money()[0] for server in servers] == pytest.approx([sum(paid)] * 2)


def test_auto_fills_a_rehearsed_day_with_default_settings(start_pair, tmp_path):
    log = bidwright.simulate(days=4, auctions_per_day=2400, seed=1)
    bidwright.train(log, budget=16, price_unit="cpm", max_bid=300, train_episodes=3).save(tmp_path / "bidder.model")
    config = write_config(tmp_path / "serve.toml", campaign(budget=16, bidder=None, model="bidder.model"))
    servers, day = start_pair(config, "--rehearsal"), bidwright.read_log(log).campaigns["sim-0001"][3]
    dice, paid = random.Random(0), []

    def offer(auction):
        moment = {"x-bidwright-time": repr(1_704_326_400 + 900 * day.clock.item(auction))}
        body = {
            "id": "r",
            "imp": [{"id": "1", "ext": {"bidwright": {"value": day.value.item(auction), "campaign": ""}}}],
        }
        if (reply := dice.choice(servers).offer(body, KEY, headers=moment)).status == 200:
            bid, price = reply.json()["seatbid"][0]["bid"][0], day.price.item(auction)
            notices = (
                ["nurl", "burl", "burl"][dice.random() < 0.2 :]
                if bid["price"] >= price
                else ["lurl"] * (dice.random() < 0.5)
            )
            paid.append(price * (bid["price"] >= price))
            for name in dice.sample(notices, len(notices)):
                dice.choice(servers).notify(bid[name], price)

    with ThreadPoolExecutor(4) as threads:
        for first in range(0, len(day), 4):
            list(threads.map(offer, range(first, min(first + 4, len(day)))))
    assert 0.97 * 16 < sum(paid) / 1000 <= 16
    assert servers[0].state()["spent"] == pytest.approx(sum(paid) / 1000)


class Load:
    """Wins every bid at 1, and rewards every choice. Each bill and reward is sent until it is acknowledged."""

    def __init__(self, server):
        self.server, self.stop = server, threading.Event()
        self.bills, self.rewarded, self.counted = [], [], []
        self._threads = ThreadPoolExecutor(4)
        self._work = [
            self._threads.submit(self._run, step) for step in (self._bill, self._bill, self._bill, self._reward)
        ]

    def _run(self, step):
        for _ in range(1_000_000):
            if self.stop.is_set():
                return
            try:
                step()
            except DOWN:
                time.sleep(0.02)

    def _insist(self, send):
        replies = []

        def acknowledged():
            with suppress(*DOWN):
                replies.append(send())
                return replies[-1].status != 503

        wait_until(acknowledged)
        return replies[-1]

    def _bill(self):
        if bid := self.server.bid():
            assert self._insist(lambda: self.server.notify(bid["burl"], 1)).status == 204
            self.bills.append(bid["burl"])

    def _reward(self):
        if (reply := self.server.operate("POST", "/choose")).status == 200:
            body = {"id": reply.json()["id"], "reward": 1}
            assert self._insist(lambda: self.server.operate("POST", "/reward", body)).status == 200
            self.rewarded.append(body)

    def await_progress(self):
        bills, rewards = len(self.bills), len(self.rewarded)
        wait_until(
            lambda: (
                any(w.done() for w in self._work) or (len(self.bills) > bills + 20 and len(self.rewarded) > rewards + 3)
            )
        )

    def check(self):
        self.stop.set()
        for work in self._work:
            work.result()
        self._insist(lambda: self.server.send("GET", "/healthz"))  # this thread's connection was to a killed server
        assert len({body["id"] for body in self.rewarded}) == len(self.rewarded)
        assert not any(self.server.operate("POST", "/reward", body).json()["counted"] for body in self.rewarded)
        assert {self.server.notify(url, 1).status for url in self.bills[::7]} == {204}
        state = self.server.state()
        assert round(1000 * state["lifetime_spent"], 6) == len(self.bills)


def test_no_acknowledged_bill_or_reward_is_lost_or_doubled_in_20_kills(start_server, tmp_path):
    config = write_config(tmp_path / "serve.toml", campaign(budget=1e6), bandits=[SHOP | {"policy": "linucb"}])
    server = start_server(config, "--state", tmp_path).ready()
    load = Load(server)
    try:
        for _ in range(20):
            load.await_progress()
            server.kill()
            server.start()
        load.await_progress()
    finally:
        load.stop.set()
    load.check()


def test_nor_in_a_restart_of_redis_and_an_emptied_redis_stops_the_bids(start_server, start_redis, tmp_path):
    config, redis = write_config(tmp_path / "serve.toml", campaign(budget=1e6), bandits=[SHOP]), start_redis()
    server = start_server(config, "--state", tmp_path, "--redis", redis.url).ready()
    load = Load(server)
    try:
        for victim in (redis, server, redis):
            load.await_progress()
            victim.kill()
            victim.start()
        load.await_progress()
    finally:
        load.stop.set()
    load.check()

    pytest.importorskip("redis").Redis.from_url(redis.url).flushall()
    wait_until(lambda: server.send("GET", "/healthz").json()["ledger"] == "down")
    assert server.bid() is None


def test_a_shop_on_two_workers_outlives_either_and_they_dont_outlive_their_parent(start_server, tmp_path):
    config = write_config(tmp_path / "serve.toml", campaign(budget=1e6), bandits=[SHOP])
    server = start_server(config, "--state", tmp_path, "--workers", 2).ready()
    load, first = Load(server), server.workers()
    try:
        for worker in first:
            load.await_progress()
            os.kill(worker, signal.SIGKILL)
        load.await_progress()
    finally:
        load.stop.set()
    load.check()
    folder = tmp_path / "logs" / "decisions" / "shop"
    logged = sum(file.read_text().count('"event":"reward"') for file in folder.iterdir())
    assert len(first) == 2
    assert len(load.rewarded) - 2 <= logged <= len(load.rewarded)  # a kill may come between a commit and its line
    assert read_decisions(folder).rewards.any()

    server.process.kill()
    wait_until(lambda: not server.is_listening())


def test_a_worker_that_cant_start_fails_the_command(serve, start_server, tmp_path, capfd):
    service = serve(mode="live", bandits=[SHOP])
    config = write_config(tmp_path / "other.toml", campaign(), bandits=[SHOP | {"window": 5}])
    assert start_server(config, "--state", service.launch.state, "--workers", 2).process.wait() == 1
    assert "has learned under other settings" in capfd.readouterr().err


def test_a_redis_that_could_forget_a_bill_is_refused(start_server, start_redis, tmp_path, capfd):
    server = start_server("--demo", "--state", tmp_path, "--redis", start_redis(fsync="everysec").url)
    assert server.process.wait() == 1
    assert "Set `appendfsync always`" in capfd.readouterr().err
