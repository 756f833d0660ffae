"""A worker run in this process, on a clock that the test moves."""

import asyncio
import json
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec

from bidwright.serve.web.app import App
from bidwright.serve.worker import Launch

TOKEN, KEY = "the-token", "the-secret"
NOON = 1_704_110_400.0  # on 1 January 2024, in UTC
CREATIVE = {"id": "box", "width": 300, "height": 250, "image": "https://cdn.example/a.png"}
CREATIVE["landing"] = "https://shop.example/?back={conversion_url}"


def campaign(**settings):
    usual = {"id": "shoes", "budget": 100, "bidder": "cpm=5", "creatives": [CREATIVE]}
    return {name: setting for name, setting in (usual | settings).items() if setting is not None}


def write_config(path, *campaigns, exchange=(), **settings):
    """TOML's inline tables are JSON's objects, but for the equals sign."""
    settings = {"exchanges": [{"id": "adx", "secret": KEY, **dict(exchange)}], "campaigns": campaigns, **settings}
    lines = (f"{name} = {json.dumps(setting, separators=(', ', ' = '))}\n" for name, setting in settings.items())
    path.write_text("".join(lines))
    return path


def request(imp=(), **fields):
    return {"id": "r1", "imp": [{"id": "1", "banner": {"w": 300, "h": 250}, **dict(imp)}], **fields}


class Reply(NamedTuple):
    status: int
    body: bytes
    headers: dict

    def json(self):
        return json.loads(self.body)


class Talk:
    """What tests say to a server, over whatever `send` is."""

    def offer(self, body=None, key=KEY, **options):
        return self.send("POST", f"/openrtb?key={key}", request() if body is None else body, **options)

    def bid(self, imp=(), **fields):
        reply = self.offer(request(imp, **fields))
        assert reply.status in (200, 204)
        return reply.json()["seatbid"][0]["bid"][0] if reply.status == 200 else None

    def notify(self, url, price=""):
        parts = urlsplit(url.replace("${AUCTION_PRICE}", str(price)))
        return self.send("GET", f"{parts.path}?{parts.query}")

    def operate(self, method, path, body=None):
        return self.send(method, path, body, headers={"authorization": f"Bearer {TOKEN}"})

    def state(self, name="shoes"):
        return next(each for each in self.operate("GET", "/campaigns").json()["campaigns"] if each["id"] == name)

    def money(self, name="shoes"):
        """Spent and reserved, as the sums of prices per thousand."""
        state = self.state(name)
        return round(1000 * state["spent"], 6), round(1000 * state["reserved"], 6)


class Service(Talk):
    def __init__(self, folder, config, mode="rehearsal", redis=None):
        self.folder, self.now = folder, NOON
        self.launch = Launch(config and str(config), TOKEN, str(folder / "state"), redis, mode)
        self.logs = self.launch.folder / "logs"
        self.start()

    def start(self):
        self._runner, self._app = asyncio.Runner(), App(self.launch)
        self._to_app, self._from_app = asyncio.Queue(), asyncio.Queue()
        self._life = self._runner.get_loop().create_task(
            self._app({"type": "lifespan"}, self._to_app.get, self._from_app.put)
        )
        answer = self._signal()
        assert answer["type"] == "lifespan.startup.complete", answer
        self.offer(request(imp={"banner": None}))  # which sets the clock

    def stop(self):
        self._signal()
        self._runner.close()

    def _signal(self):
        async def answer():
            await asyncio.wait(
                [getter := asyncio.create_task(self._from_app.get()), self._life], return_when="FIRST_COMPLETED"
            )
            return await getter if not self._life.done() else self._life.result() or await getter

        self._to_app.put_nowait({})
        return self._runner.run(answer())

    @property
    def worker(self):
        return self._app._worker

    def run(self, coroutine):
        return self._runner.run(coroutine)

    def wait(self, seconds):
        """Real time, in which the worker does its rounds."""
        self.run(asyncio.sleep(seconds))

    def skip(self, seconds):
        self.now += seconds
        self.offer(request(imp={"banner": None}))

    def send(self, method, target, body=None, headers=()):
        path, _, query = target.partition("?")
        headers = {"host": "bids.example", "x-bidwright-time": repr(self.now), **dict(headers)}
        scope = {"type": "http", "method": method, "scheme": "http", "path": path, "query_string": query.encode()}
        scope["headers"] = [(name.encode(), text.encode()) for name, text in headers.items()]
        content, sent = body if isinstance(body, bytes) else b"" if body is None else msgspec.json.encode(body), []

        async def receive():
            return {"type": "http.request", "body": content}

        async def send(message):
            sent.append(message)

        self._runner.get_loop().run_until_complete(self._app(scope, receive, send))
        return Reply(
            sent[0]["status"], sent[1].get("body", b""), {a.decode(): b.decode() for a, b in sent[0]["headers"]}
        )
