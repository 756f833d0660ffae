"""The ASGI application. Bid requests and notices are handled here, bare, since a framework would double their cost."""

import asyncio
import gc
import re
import sys
from functools import lru_cache
from pathlib import Path
from typing import cast
from urllib.parse import parse_qsl

from starlette.types import Receive, Scope, Send

from bidwright.errors import BidwrightError
from bidwright.serve.bidding.roster import Roster
from bidwright.serve.config import Exchange
from bidwright.serve.exchange.client import TIME_HEADER
from bidwright.serve.ledger.notices import Kind
from bidwright.serve.ledger.store import LedgerError
from bidwright.serve.openrtb.request import MALFORMED, decode_request
from bidwright.serve.openrtb.tickets import KINDS
from bidwright.serve.web.bodies import Refused, read_body
from bidwright.serve.web.operator import operator_routes
from bidwright.serve.worker import Launch, Worker

LAST_TIME = 4e9  # in 2096
_JSON, _NO_LENGTH = (b"content-type", b"application/json"), (b"content-length", b"0")
_NO_BID = {"type": "http.response.start", "status": 204, "headers": ()}
_NO_BODY = {"type": "http.response.body"}


class App:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._worker: Worker

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._lifespan(receive, send)
        path, worker, headers = scope["path"], self._worker, dict(scope["headers"])
        try:
            if path == "/openrtb":
                exchange = self._sender(scope)
                request = decode_request(await read_body(receive, headers))
                if worker.fast_clock:
                    self._move_clock(headers)
                body = await worker.responder.respond(request, exchange, self._address(scope, headers))
                worker.counts.tally["requests_bid" if body else "requests_no_bid"] += 1
                # The other waiting requests go first. Each send empties the processor's caches, so sends are grouped.
                await asyncio.sleep(0)
                if body is None:
                    await send(_NO_BID)
                    return await send(_NO_BODY)
                length = b"content-length", b"%d" % len(body)
                await send({"type": "http.response.start", "status": 200, "headers": (_JSON, length)})
                return await send({"type": "http.response.body", "body": body})
            kind, _, token = path[1:].partition("/")
            if kind not in KINDS:
                return await self._operator(scope, receive, send)
            if scope["method"] not in ("GET", "POST"):
                raise Refused(405)
            if worker.fast_clock:
                self._move_clock(headers)
            price = _query(scope["query_string"]).get("price", "").strip()
            status, location = await worker.inbox.receive(cast(Kind, kind), token, price, self._address(scope, headers))
        except Refused as refusal:
            status, location = refusal.status, None
        except MALFORMED:
            status, location = 400, None
        except LedgerError:
            status, location = 204, None
        if path == "/openrtb":
            worker.counts.tally[f"requests_{status}"] += 1
        extra = [(b"cache-control", b"no-store"), *([(b"location", location.encode())] if location else [])]
        await send({"type": "http.response.start", "status": status, "headers": extra + [_NO_LENGTH] * (status != 204)})
        return await send(_NO_BODY)

    def _sender(self, scope: Scope) -> Exchange:
        if (exchange := _exchange_for(self._worker.desk.roster, scope["query_string"])) is None:
            raise Refused(401)
        if scope["method"] != "POST":
            raise Refused(405)
        return exchange

    def _address(self, scope: Scope, headers: dict[bytes, bytes]) -> str:
        return _address(self._worker.desk.roster.config.url, scope["scheme"], headers.get(b"host", b""))

    def _move_clock(self, headers: dict[bytes, bytes]) -> None:
        assert self._worker.fast_clock
        try:
            moment = float(headers.get(TIME_HEADER.encode(), 0))
        except ValueError:
            raise Refused(400) from None
        if not 0 <= moment < LAST_TIME:
            raise Refused(400)
        self._worker.fast_clock.move_to(moment)

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        try:
            self._worker = Worker(self._launch)
            await self._worker.start()
        except Exception as error:
            if self._launch.failure_note:
                Path(self._launch.failure_note).touch()
            if not isinstance(error, BidwrightError):
                raise
            return await send({"type": "lifespan.startup.failed", "message": f"Error: {error}"})
        self._operator = operator_routes(self._worker)
        # Either would hold up requests: a full collection of all that start-up made, or the ledger's thread.
        gc.freeze()
        sys.setswitchinterval(0.0005)
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await self._worker.stop()
        return await send({"type": "lifespan.shutdown.complete"})


def _query(query: bytes) -> dict[str, str]:
    return dict(parse_qsl(query.decode("latin-1")))


@lru_cache(maxsize=64)
def _exchange_for(roster: Roster, query: bytes) -> Exchange | None:
    return roster.exchange(_query(query).get("key", ""))


@lru_cache(maxsize=64)
def _address(configured: str, scheme: str, host: bytes) -> str:
    if configured:
        return configured.rstrip("/")
    if not re.fullmatch(rb"[\w.:\[\]-]{1,260}", host):
        raise Refused(400)
    return f"{scheme}://{host.decode()}"
