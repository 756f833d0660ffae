"""One worker under wrk on loopback, against a FastAPI handler on the same Uvicorn. It needs Debian's `wrk`."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil

import bidwright
from benchmarks.speed.timing import Comparison
from tests.serve.processes import Server, free_port
from tests.serve.service import KEY, TOKEN, campaign, request, write_config

REQUEST = request(
    {"bidfloor": 0.03, "tagid": "top", "secure": 1},
    site={"id": "102", "domain": "news.example", "cat": ["IAB3-1"], "page": "https://news.example/a/story.html"},
    device={"ua": "Mozilla/5.0 " * 9, "ip": "192.0.2.7", "os": "iOS", "devicetype": 4, "geo": {"country": "USA"}},
    user={"id": "55816b39711f9b5acf3b90e313ed29e5"},
    cur=["USD"],
    tmax=120,
)
CHOICE = {"context": {"bought": "laptop", "basket": 899.0}}
SHOP = {"id": "shop", "actions": list(range(10)), "window": 5}
CONNECTIONS, SECONDS, RUNS = 32, 3, 3
AUTO = {"budget": 1e8, "bidder": None, "max_bid": 8, "click_rate": 0.002}
ECHO = "FastAPI echoing a bid"


class Echo(Server):
    def __init__(self) -> None:
        port = free_port()
        self._local, self.url = type("Local", (), {})(), f"http://127.0.0.1:{port}"
        command = [sys.executable, "-m", "uvicorn", "benchmarks.speed.echo:app", "--port", port, "--no-access-log"]
        super(Server, self).__init__([*command, "--log-level", "warning"], port)


def load(
    server: Server, folder: Path, at: int = 2, pause: float = 0, seconds: int = SECONDS, choose: bool = False
) -> tuple[float, float]:
    """Requests a second, and the 99th percentile of latency in ms. `pause` is each connection's, in ms."""
    script = folder / "post.lua"
    lines = [
        'wrk.method, wrk.headers["Content-Type"] = "POST", "application/json"',
        f'wrk.headers["Authorization"] = "Bearer {TOKEN}"' if choose else "",
        f"wrk.body = [[{json.dumps(CHOICE if choose else REQUEST | {'at': at})}]]",
        'function done(run, times) print("result", run.requests / run.duration * 1e6, times:percentile(99) / 1e3) end',
        f"function delay() return math.floor({pause} + math.random()) end" if pause else "",
    ]
    script.write_text("\n".join(lines))
    url = server.url + ("/choose" if choose else f"/openrtb?key={KEY}")
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", str(script), url]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    if "Non-2xx" in output:
        raise RuntimeError(output)
    rate, latency = output.partition("result")[2].split()
    return float(rate), float(latency)


@contextmanager
def serving(folder: Path, *campaigns: dict) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(dir=folder) as state:
        server = Server(write_config(folder / "serve.toml", *campaigns, bandits=[SHOP]), "--state", state)
        try:
            yield server.ready()
            answers = dict(
                re.findall(r'requests_total{result="(\w+)"} (\S+)', server.operate("GET", "/metrics").body.decode())
            )
            if float(answers.pop("bid")) < 999 * sum(map(float, answers.values())):
                raise RuntimeError(f"some requests got no bid: {answers}")
        finally:
            server.kill()


def comparisons() -> Iterator[Comparison]:
    echo = Echo()
    try:
        with tempfile.TemporaryDirectory() as name:
            yield from _compare(echo.ready(), Path(name))
    finally:
        echo.kill()


def _compare(echo: Server, folder: Path) -> Iterator[Comparison]:
    def rates(server: Server, at: int = 2) -> tuple[float, float]:
        """Ours and the echo's in turn, since the machine's speed drifts."""
        pairs = [(load(server, folder, at)[0], load(echo, folder)[0]) for _ in range(RUNS)]
        return median(ours for ours, _ in pairs), median(theirs for _, theirs in pairs)

    with serving(folder, campaign(**AUTO)) as server:
        one, theirs = rates(server)
        yield Comparison("Bids of `auto`, one campaign", one, ECHO, theirs, "requests/s")
        rate, latency = load(server, folder, pause=1000 * CONNECTIONS / (one / 2) - 1, seconds=10)
        yield Comparison(f"99th percentile at {rate:,.0f} requests/s", latency, "The limit that is aimed for", 5, "ms")
        process = psutil.Process(server.process.pid)
        before, bids = process.memory_info().rss, 0.0
        while bids < 1e6:
            bids += 10 * load(server, folder, seconds=10)[0]
        after = process.memory_info().rss
        yield Comparison(
            "Memory after a million more bids with no notice", after / 2**20, "Before them", before / 2**20, "MiB"
        )

        choices = load(server, folder, choose=True, seconds=10)[0]
        yield Comparison("`/choose` among 10 ads, each durable and logged", choices, ECHO, theirs, "requests/s")

    log = bidwright.simulate_features(days=4, auctions_per_day=30_000)
    options = {"budget_fraction": "1/2", "price_unit": "cpm", "auction": "first", "train_episodes": "all"}
    bidwright.train(log, **options).save(folder / "bidder.model")
    with serving(folder, campaign(budget=1e8, bidder=None, max_bid=300, model="bidder.model")) as server:
        ours, theirs = rates(server, at=1)
        yield Comparison("The same with a value model and shading", ours, ECHO, theirs, "requests/s")
    with serving(folder, *(campaign(id=f"c{number}", **AUTO) for number in range(1000))) as server:
        yield Comparison("1,000 campaigns that all match", rates(server)[0], "One campaign", one, "requests/s")
