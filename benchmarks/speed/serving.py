"""One worker under wrk on loopback, against a FastAPI handler on the same Uvicorn. It needs Debian's `wrk`."""

import json
import random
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

COUNTRIES, SYSTEMS = ["USA", "CAN", "GBR", "DEU", "FRA", "JPN"], ["iOS", "Android", "Windows", "macOS"]
BODIES = 20_000
SHOP = {"id": "shop", "actions": list(range(10)), "window": 5}
CONNECTIONS, SECONDS, RUNS = 32, 3, 3
AUTO = {"budget": 1e8, "bidder": None, "max_bid": 8, "click_rate": 0.002}
ECHO = "FastAPI echoing a bid"


def bid_request(rng: random.Random, at: int) -> dict:
    """Requests differ in all that the server may cache, with a few common domains and many rare ones."""
    domain, country = f"site{int(50_000 ** rng.random())}.example", rng.choice(COUNTRIES)
    device = {"os": rng.choice(SYSTEMS), "devicetype": rng.choice([2, 4, 5]), "geo": {"country": country}}
    return request(
        {"bidfloor": round(rng.uniform(0, 0.05), 3), "tagid": f"slot-{rng.randrange(500)}", "secure": 1},
        id=rng.randbytes(16).hex(),
        site={"id": "102", "domain": domain, "cat": ["IAB3-1"], "page": f"https://{domain}/a/story.html"},
        device={"ua": "Mozilla/5.0 " * 9, "ip": "192.0.2.7", **device},
        user={"id": rng.randbytes(16).hex()},
        cur=["USD"],
        tmax=120,
        at=at,
    )


def choice(rng: random.Random) -> dict:
    return {"context": {"bought": f"item-{rng.randrange(100)}", "basket": round(rng.lognormvariate(4, 1), 2)}}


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
    script, bodies, rng = folder / "post.lua", folder / "bodies.jsonl", random.Random(0)
    bodies.write_text("\n".join(json.dumps(choice(rng) if choose else bid_request(rng, at)) for _ in range(BODIES)))
    lines = [
        'wrk.method, wrk.headers["Content-Type"] = "POST", "application/json"',
        f'wrk.headers["Authorization"] = "Bearer {TOKEN}"' if choose else "",
        "local posts, sent = {}, 0",
        f"function init() for b in io.lines([[{bodies}]]) do posts[#posts + 1] = wrk.format(nil, nil, nil, b) end end",
        "function request() sent = sent + 1; return posts[sent % #posts + 1] end",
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
    rng = random.Random(0)
    targets = ({"countries": rng.sample(COUNTRIES, 4), "os": rng.sample(SYSTEMS, 3)} for _ in range(1000))
    with serving(folder, *(campaign(id=f"c{n}", targeting=each, **AUTO) for n, each in enumerate(targets))) as server:
        yield Comparison("1,000 campaigns, of which half match", rates(server)[0], "One campaign", one, "requests/s")
