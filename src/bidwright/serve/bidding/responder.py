"""From a bid request to its response."""

import asyncio
import itertools
import math
import random
from collections import Counter
from contextlib import suppress

import msgspec

from bidwright.errors import DataError
from bidwright.serve.bid_log import BidLog
from bidwright.serve.bidding import board
from bidwright.serve.bidding.campaign import LiveCampaign
from bidwright.serve.bidding.desk import Desk
from bidwright.serve.bidding.sale import Bid, Sale
from bidwright.serve.bidding.valuation import Predictions, given_predictions
from bidwright.serve.config import DAY, Exchange
from bidwright.serve.ledger.notices import Ticket
from bidwright.serve.ledger.store import LedgerError
from bidwright.serve.openrtb.ads import Ad
from bidwright.serve.openrtb.lots import MICROS, Lot, describe, lots_for, response_currency
from bidwright.serve.openrtb.matching import domain_of
from bidwright.serve.openrtb.request import Impression, Request, given_with, listed
from bidwright.serve.openrtb.response import bid_json, response_json
from bidwright.serve.openrtb.tickets import Notary
from bidwright.serve.selection.selectors import Selectors

FUNDING_TIME, FUNDING_TRIES = 1.0, 8  # how long a bid may wait for slices of budget, and for how many
WINDOW_STEPS = 60


class Responder:
    def __init__(
        self, desk: Desk, notary: Notary, log: BidLog, selectors: Selectors, tally: Counter[str], rehearsal: bool
    ) -> None:
        self._desk, self._notary, self._log, self._selectors = desk, notary, log, selectors
        self._tally, self._rehearsal, self._turns = tally, rehearsal, itertools.count(random.randrange(10**6))

    async def respond(self, request: Request, exchange: Exchange, address: str) -> bytes | None:
        """`address` is the server's own, for the bids' URLs."""
        desk = self._desk
        if (now := desk.clock()) >= desk.next_turn:
            desk.turn(now)
        if self._rehearsal:  # its clock waits for the server, so every decision comes when the backtest's does
            await desk.catch_up()
        roster, domain = desk.roster, domain_of(request)
        currency = response_currency(request, roster.config.currency, roster.rates)
        if currency is None or desk.clerk.is_silent:
            return None
        admitted, bids = roster.catalogue.for_request(request, exchange, domain), []
        impressions, is_real = listed(request.imp), not (request.test or desk.shadow)
        givens = list(map(given_with, impressions)) if self._rehearsal or exchange.sends_values else None
        for number, impression in enumerate(impressions):
            given = givens[number] if givens else None
            rehearsed = given.campaign if given and self._rehearsal else None
            if not (lots := lots_for(request, impression, exchange, roster, admitted, rehearsed)):
                continue
            offer = describe(request, impression, exchange, domain)
            offer.time, offer.won = now, None if desk.shadow else False
            sale = Sale(roster, lots, offer, given, given_predictions(given), roster.rates[currency], next(self._turns))
            bid, expiry, release_at = sale.best_bid(counts=is_real), _expiry(exchange, impression), 0
            if bid and is_real and not (release_at := self._reserve(bid, expiry, now)):
                bid, release_at = await self._find_money(sale, bid, expiry)
                if desk.roster is not roster:  # the settings changed meanwhile
                    break
                now = desk.clock()

            if bid:
                bid_id, (ad, choice) = self._notary.new_id(), self._choose_ad(sale, bid)
                # After a clock is set back, the ledger would take a window by that clock as over.
                closes_at = _window_end(max(now, bid.campaign.ledger_time), max(exchange.billing_window, expiry))
                ticket = _ticket(sale, bid, exchange, release_at, closes_at, ad, choice)
                sealed, signed = self._notary.seal(bid_id, ticket)
                bids.append(bid_json(bid_id, impression, bid.price, ad, bid.lot.deal, address, sealed, signed))
                if not request.test:
                    self._record_bid(sale, bid, bid_id, ad)
            if not request.test and (sale.rivals > bool(bid) or sale.samples or sale.outran_orders):
                self._record_rest(sale, bid)
        return response_json(request, currency, exchange.seat, bids) if bids and not desk.shadow else None

    def _reserve(self, bid: Bid, expiry: float, now: float) -> int:
        """When the ledger will release the bid, or 0 if this worker's slice doesn't cover it."""
        campaign, desk = bid.campaign, self._desk
        release_at, is_low = campaign.purse.take(bid.amount, expiry, now)
        if is_low and campaign.free and campaign not in desk.pending:
            desk.pending.add(campaign)
            desk.clerk.hurry()
        return release_at

    async def _find_money(self, sale: Sale, bid: Bid | None, expiry: float) -> tuple[Bid | None, int]:
        """Get a slice for the best bid. Where there isn't enough, its cap falls, and the campaigns are ranked again."""
        desk = self._desk
        with suppress(LedgerError, TimeoutError):
            async with asyncio.timeout(FUNDING_TIME):
                for _ in range(FUNDING_TRIES):
                    if bid is None:
                        break
                    campaign, left = bid.campaign, bid.campaign.purse.left(expiry, desk.clock())
                    if campaign.free or left >= campaign.row[board.CAP] or self._rehearsal:
                        campaign.purse.ask_for(bid.amount, expiry)
                        desk.pending.add(campaign)
                        await desk.clerk.round()
                        if desk.roster is not sale.roster:
                            break
                    else:
                        campaign.row[board.CAP] = left
                    if (bid := sale.best_bid(counts=False)) and (
                        release_at := self._reserve(bid, expiry, desk.clock())
                    ):
                        return bid, release_at
        return None, 0

    def _choose_ad(self, sale: Sale, bid: Bid) -> tuple[Ad, bytes]:
        campaign = bid.campaign
        ads = sale.roster.ads_in(bid.lot.ads & sale.roster.catalogue.of_campaign[campaign.id])
        if campaign.plan.settings.choose_creatives and (selector := self._selectors.of_creatives(campaign.id)):
            context = {name: each for name in ("country", "os", "device_type") if (each := getattr(sale.offer, name))}
            by_id = {ad.creative.id: ad for ad in ads}
            with suppress(DataError):  # while the bandit hasn't heard of a new creative
                choice = selector.pick(context, list(by_id))
                return by_id[str(choice.action)], msgspec.msgpack.encode(choice)
        return random.choice(ads) if len(ads) > 1 else ads[0], b""

    def _record_bid(self, sale: Sale, bid: Bid, bid_id: bytes, ad: Ad) -> None:
        self._tally["bids"] += 1
        sale.offer.bid, sale.offer.creative = bid.amount / MICROS, ad.creative.id
        self._write(sale, bid_id, bid.campaign, bid.lot, bid.predictions)
        if (sample := sale.samples.get(bid.campaign)) and not bid.lot.is_fixed:
            sample.bid_id, sample.bid = bid_id, bid.amount

    def _record_rest(self, sale: Sale, bid: Bid | None) -> None:
        if sale.outran_orders:
            self._desk.clerk.hurry()
        for campaign, sample in sale.samples.items():
            campaign.samples.append(sample)
        sale.offer.bid, sale.offer.creative = 0.0, None
        for bystander in sale.bystanders(bid.campaign if bid else None):
            self._write(sale, self._notary.new_id(), *bystander)

    def _write(self, sale: Sale, bid_id: bytes, campaign: LiveCampaign, lot: Lot, predictions: Predictions) -> None:
        sale.describe_for(campaign, lot)
        offer = sale.offer
        offer.bid_id, offer.campaign = bid_id.hex(), campaign.id
        offer.predict(*predictions)
        self._log.add(offer)


def _ticket(sale: Sale, bid: Bid, exchange: Exchange, release_at: int, closes_at: int, ad: Ad, choice: bytes) -> Ticket:
    campaign, settings = bid.campaign, bid.campaign.plan.settings
    return Ticket(
        campaign.id,
        campaign.today.date,
        sale.offer.time,
        bid.amount if release_at else 0,
        sale.rate,
        release_at,
        closes_at,
        settings.attribution_window,
        exchange.bill_on == "nurl",
        bid.lot.pays_bid,
        campaign in sale.samples,
        not settings.trust_predictions and (sale.given is None or sale.given.has_outcomes),
        bid.predictions,
        ad.creative.id,
        choice,
    )


def _expiry(exchange: Exchange, impression: Impression) -> float:
    """A longer `exp` is rounded up, so that few kinds of slice are needed."""
    if not impression.exp or impression.exp <= exchange.expiry:
        return exchange.expiry
    return min(exchange.expiry * 1.25 ** math.ceil(math.log(impression.exp / exchange.expiry, 1.25)), DAY)


def _window_end(now: float, window: float) -> int:
    """Rounded up, so that the ledger holds wins in few groups."""
    step = window / WINDOW_STEPS
    return math.ceil((math.ceil(now / step) * step + window) * 1000)
