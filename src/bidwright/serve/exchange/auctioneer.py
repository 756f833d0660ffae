"""Offers one auction to the server, settles it against the log's price, and sends the notices."""

import heapq
import random
import re
from collections import defaultdict
from urllib.parse import quote, unquote

import msgspec

from bidwright.errors import BidwrightError
from bidwright.serve.exchange.client import Client
from bidwright.serve.exchange.schedule import Auction
from bidwright.serve.openrtb.response import PRICE_MACRO

LONGEST_DELAY = 20.0  # seconds on the fast clock, for a notice that comes out of order
_CLICK, _CONVERSION = (re.compile(rf"/{kind}/[\w-]{{60,}}") for kind in ("click", "conversion"))


class Totals(msgspec.Struct):
    """By the exchange's own books. Cost is in money."""

    auctions: int = 0
    bids: int = 0
    wins: int = 0
    clicks: int = 0
    conversions: int = 0
    cost: float = 0.0
    value: float = 0.0


class _Bid(msgspec.Struct):
    price: float
    nurl: str
    burl: str
    lurl: str
    adm: str


class _Seat(msgspec.Struct):
    bid: list[_Bid]


class _Response(msgspec.Struct):
    seatbid: list[_Seat]


_decode = msgspec.json.Decoder(_Response).decode


class Auctioneer:
    def __init__(self, client: Client, key: str, currency: str, pays_bid: bool, faults: float, seed: int) -> None:
        self.client, self._path, self._currency = client, f"/openrtb?key={quote(key, safe='')}", currency
        self._pays_bid, self._faults, self._dice = pays_bid, faults, random.Random(seed)
        self.totals: dict[tuple[str, str], Totals] = defaultdict(Totals)
        self._delayed: list[tuple[float, str]] = []

    def run(self, auction: Auction) -> None:
        self.send_delayed(auction.time)
        totals = self.totals[auction.campaign, auction.date]
        totals.auctions += 1
        if (bid := self._ask(auction, f"{auction.date}-{totals.auctions}")) is None:
            return
        totals.bids += 1
        if bid.price < auction.price * (1 - 1e-12):
            self._notify(auction.time, [_path_of(bid.lurl, "")], may_lose=True)
            return
        price = bid.price if self._pays_bid else min(auction.price, bid.price)
        totals.wins += 1
        totals.cost += price / 1000
        totals.value += auction.given.value or 0
        totals.clicks += auction.click
        totals.conversions += auction.conversion
        self._notify(auction.time, [_path_of(url, repr(price)) for url in (bid.nurl, bid.burl)])
        if (auction.click or auction.conversion) and (click := _CLICK.search(bid.adm)):
            landing = self.client.send(click[0], auction.time).location
            if auction.conversion and (conversion := _CONVERSION.search(unquote(landing))):
                self.client.send(conversion[0], auction.time)

    def send_delayed(self, until: float) -> None:
        while self._delayed and self._delayed[0][0] <= until:
            moment, path = heapq.heappop(self._delayed)
            self.client.send(path, moment)

    def _ask(self, auction: Auction, name: str) -> _Bid | None:
        floor = {"bidfloor": auction.floor, "bidfloorcur": self._currency}
        impression = {"id": "1", "banner": {"w": 300, "h": 250}, **floor, "ext": {"bidwright": auction.given}}
        request = {"id": name, "at": 1 if self._pays_bid else 2, "cur": [self._currency], "imp": [impression]}
        status, body, _ = self.client.send(self._path, auction.time, msgspec.json.encode(request))
        if status not in (200, 204):
            mend = "Give --key the secret of one of its exchanges." if status == 401 else "Check --url."
            raise BidwrightError(f"The server answered a bid request with {status}. {mend}")
        return _decode(body).seatbid[0].bid[0] if status == 200 else None

    def _notify(self, moment: float, paths: list[str], may_lose: bool = False) -> None:
        """Faults drop, repeat and delay notices. Of a win's two, one always comes: else no bidder could know of it."""
        dice, faults = self._dice, self._faults
        if dice.random() < faults:
            paths = [] if may_lose else [dice.choice(paths)]
        for path in [*paths, *(path for path in paths if dice.random() < faults)]:
            if dice.random() < faults:
                heapq.heappush(self._delayed, (moment + dice.uniform(0, LONGEST_DELAY), path))
            else:
                self.client.send(path, moment)


def _path_of(url: str, price: str) -> str:
    return "/" + "/".join(url.split("/")[-2:]).replace(PRICE_MACRO, quote(price))
