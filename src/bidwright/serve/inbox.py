"""Notices from exchanges and browsers: checked, booked, and only then acknowledged."""

import math
from collections import Counter
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from bidwright.serve.bid_log import BidLog, Offer
from bidwright.serve.bidding import board
from bidwright.serve.bidding.desk import Desk
from bidwright.serve.ledger.clerk import Job
from bidwright.serve.ledger.notices import CLOCK_SLACK, Kind, Notice, Ticket, Verdict, book_notice
from bidwright.serve.ledger.store import LedgerError, Transaction
from bidwright.serve.openrtb.lots import MICROS
from bidwright.serve.openrtb.response import PRICE_MACRO
from bidwright.serve.openrtb.tickets import SIGNATURE, Notary
from bidwright.serve.selection.events import Choice, Event, Reward
from bidwright.serve.selection.selector import Selector
from bidwright.serve.selection.selectors import CLICK_WINDOW, Selectors

CONVERSION_URL = "{conversion_url}"
_decode_choice = msgspec.msgpack.Decoder(Choice).decode


class Receipt(NamedTuple):
    status: int
    location: str | None = None


class Inbox:
    def __init__(
        self, desk: Desk, notary: Notary, log: BidLog, selectors: Selectors, tally: Counter[str], rehearsal: bool
    ) -> None:
        self._desk, self._notary, self._log, self._selectors = desk, notary, log, selectors
        self._tally, self._rehearsal = tally, rehearsal

    async def receive(self, kind: Kind, token: str, price: str, address: str) -> Receipt:
        if (opened := self._notary.open(kind, token)) is None:
            return self._refuse("forged", 403)
        bid_id, ticket = opened
        landing = self._landing(bid_id, ticket, token, address) if kind == "click" else None
        accepted = Receipt(302, landing) if landing else Receipt(204)
        if not ticket.amount or price.upper() == "AUDIT":
            return accepted
        cost = None
        if kind in ("win", "bill") and price not in ("", PRICE_MACRO):
            try:
                exact = float(price) * MICROS * ticket.rate
            except ValueError:
                exact = math.nan
            if not 0 <= exact <= ticket.amount * (1 + 1e-12):
                return self._refuse("bad_price", 400)
            cost = min(math.ceil(exact - 1e-6), ticket.amount)

        kind = "bill" if kind == "win" and ticket.win_is_bill else kind
        try:
            verdict = await self._book(Notice(kind, bid_id, ticket, cost, self._desk.clock()))
        except LedgerError:
            self._tally["notices_unbooked"] += 1
            return accepted if landing else Receipt(503)  # a person must reach the page all the same
        if verdict == "too late" and kind != "loss":
            refusal = self._refuse("too_late", 410)
            return accepted if landing else refusal
        self._tally[f"notices_{verdict}"] += 1
        return accepted

    async def _book(self, notice: Notice) -> Verdict:
        desk, ticket = self._desk, notice.ticket
        campaign = desk.roster.by_id.get(ticket.campaign)
        selector = self._selectors.of_creatives(ticket.campaign) if ticket.choice else None
        work = partial(_book_with_choice, notice=notice, selector=selector)
        is_short = campaign and campaign.row[board.CAP] < campaign.plan.max_bid * campaign.plan.nanos_per_price
        if campaign:
            desk.pending.add(campaign)
        # A loss that is forgotten only keeps money reserved until the expiry, so it needn't wait for the disk.
        if notice.kind == "loss" and not (self._rehearsal and is_short):
            desk.clerk.post(Job(notice.keys, work))
            return "counted"
        verdict, cost = await desk.clerk.do(work, notice.keys)
        if verdict != "too late" and notice.kind != "loss":  # a repeat too, in case a crash kept the first from the log
            self._write(notice, cost)
        return verdict

    def _write(self, notice: Notice, cost: int | None) -> None:
        ticket = notice.ticket
        line = Offer(time=ticket.time, bid_id=notice.bid_id.hex(), campaign=ticket.campaign, creative=ticket.creative)
        line.predict(*ticket.predictions)
        line.bid, line.won = ticket.amount / MICROS, True
        line.click, line.conversion = int(notice.kind == "click"), int(notice.kind == "conversion")
        if notice.kind == "bill":
            line.cost = (ticket.amount if cost is None else cost) / MICROS
            line.price = None if cost is None or ticket.pays_bid else line.cost
        self._log.add(line)
        self._log.flush()

    def _landing(self, bid_id: bytes, ticket: Ticket, token: str, address: str) -> str | None:
        campaign = self._desk.roster.by_id.get(ticket.campaign)
        creatives = campaign.plan.settings.creatives if campaign else ()
        landing = next((creative.landing for creative in creatives if creative.id == ticket.creative), "")
        conversion = f"{address}/conversion/{self._notary.token('conversion', bid_id, token[SIGNATURE:])}"
        return quote(landing.replace(CONVERSION_URL, quote(conversion, safe="")), safe="%/:=&?~#+!$,;'@()*[]") or None

    def _refuse(self, reason: str, status: int) -> Receipt:
        self._tally[f"notices_{reason}"] += 1
        return Receipt(status)


def _book_with_choice(
    transaction: Transaction, notice: Notice, selector: Selector | None
) -> tuple[Verdict, int | None]:
    """A creative's choice becomes a bandit's decision only once its bid has won, and a click is its reward."""
    verdict, cost = book_notice(transaction, notice)
    is_recent = notice.now - notice.ticket.time < CLICK_WINDOW
    if selector and verdict == "counted" and notice.kind in ("win", "bill", "click") and is_recent:
        key = f"choice/{notice.bid_id.hex()}"
        if (decision := transaction.get(key, int)) is None:
            event = Event(notice.now, selector.writer, _decode_choice(notice.ticket.choice))
            if (added := selector.stream.add(transaction, event)) is None:
                return verdict, cost
            transaction.put(key, decision := added[1], notice.ticket.time + CLICK_WINDOW + CLOCK_SLACK)
        if notice.kind == "click":
            selector.stream.add(transaction, Event(notice.now, selector.writer, Reward(decision, 1.0)))
    return verdict, cost
