"""One connection to the server that is rehearsed. It goes nowhere else, whatever URLs the bids hold."""

import http.client
import time
from typing import NamedTuple
from urllib.parse import urlsplit

from bidwright.errors import BidwrightError, SettingsError
from bidwright.serve.config import is_web_address

TIME_HEADER = "x-bidwright-time"
PATIENCE = 60.0  # seconds for which a server may be down, as in a restart


class Reply(NamedTuple):
    status: int
    body: bytes
    location: str


class Client:
    def __init__(self, url: str) -> None:
        if not is_web_address(url):
            raise SettingsError(f"--url is {url!r}. Give the server's address, such as http://127.0.0.1:8080.")
        parts = urlsplit(url)
        kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        try:
            self._connection = kind(parts.hostname or "", parts.port, timeout=PATIENCE)
        except ValueError as error:
            raise SettingsError(f"--url is {url!r}: {error}.") from error
        self._url, self._root = url, parts.path.rstrip("/").removesuffix("/openrtb")

    def send(self, path: str, moment: float = 0.0, body: bytes | None = None, patience: float = PATIENCE) -> Reply:
        """Try until the server answers with something else than 503, as exchanges do with their notices."""
        deadline = time.monotonic() + patience
        while True:
            try:
                self._connection.request(
                    "POST" if body else "GET", self._root + path, body, {TIME_HEADER: repr(moment)}
                )
                response = self._connection.getresponse()
                reply = Reply(response.status, response.read(), response.getheader("location", ""))
                if reply.status != 503:
                    return reply
                fault = "its ledger is down"
            except (OSError, http.client.HTTPException) as error:
                self._connection.close()
                fault = str(error)
            if time.monotonic() >= deadline:
                raise BidwrightError(
                    f"{self._url} doesn't answer ({fault}). Start `bidwright serve --rehearsal` there."
                )
            time.sleep(0.05)

    def close(self) -> None:
        self._connection.close()
