"""From a bid request to its response."""

import asyncio
import itertools
import math
import random
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import msgspec

from bidwright.errors import DataError
from bidwright.serve.bid_log import BidLog, Offer
from bidwright.serve.bidding import board
from bidwright.serve.bidding.campaign import LiveCampaign
from bidwright.serve.bidding.desk import Desk
from bidwright.serve.bidding.roster import Field, Roster
from bidwright.serve.bidding.valuation import Predictions, given_predictions
from bidwright.serve.config import DAY, Exchange
from bidwright.serve.ledger.notices import Ticket
from bidwright.serve.ledger.store import LedgerError
from bidwright.serve.ledger.visits import Sample
from bidwright.serve.openrtb.ads import Ad
from bidwright.serve.openrtb.lots import MICROS, Lot, describe, lots_for, response_currency
from bidwright.serve.openrtb.matching import domain_of
from bidwright.serve.openrtb.request import Given, Impression, Request, given_with, listed
from bidwright.serve.openrtb.response import bid_json, response_json
from bidwright.serve.openrtb.tickets import Notary
from bidwright.serve.selection.selectors import Selectors

FUNDING_TIME, FUNDING_TRIES = 1.0, 4  # how long a bid may wait for a slice of budget
OTHERS_LOGGED = 4  # campaigns that matched an auction and didn't bid on it
WINDOW_STEPS = 60
ROUNDING = 1e-6  # of a billionth, so that a float's last bit doesn't move a price


class _Call(NamedTuple):
    """What the impressions of one request share."""

    request: Request
    roster: Roster
    exchange: Exchange
    rate: float
    address: str
    counts: bool


class _Bid(NamedTuple):
    campaign: LiveCampaign
    lot: Lot
    price: int
    """In millionths of a CPM, in the response's currency."""
    amount: int
    predictions: Predictions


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
        call = _Call(request, roster, exchange, roster.rates[currency], address, not (request.test or desk.shadow))
        admitted, bids = roster.catalogue.for_request(request, exchange, domain), []
        impressions = listed(request.imp)
        is_trusted = self._rehearsal or exchange.sends_values
        givens = list(map(given_with, impressions)) if is_trusted else itertools.repeat(None)
        for impression, given in zip(impressions, givens, strict=False):
            rehearsed = given.campaign if given and self._rehearsal else None
            if lots := lots_for(request, impression, exchange, roster, admitted, rehearsed):
                offer = describe(request, impression, exchange, domain)
                if bid := await self._auction(call, impression, given, lots, offer):
                    bids.append(bid)
        return response_json(request, currency, exchange.seat, bids) if bids else None

    async def _auction(
        self, call: _Call, impression: Impression, given: Given | None, lots: list[Lot], offer: Offer
    ) -> str | None:
        desk, roster, expiry = self._desk, call.roster, _expiry(call.exchange, impression)
        offer.time = now = desk.clock()
        offer.won = None if desk.shadow else False
        samples: dict[LiveCampaign, Sample] = {}
        told = given_predictions(given)
        bid = self._best_bid(call, lots, offer, given, told, samples if call.counts else None)
        others = [] if call.request.test else self._others(roster, lots, bid, told)

        release_at: int | None = 0
        for tries_left in range(FUNDING_TRIES, -1, -1) if call.counts else ():
            if bid is None:
                break
            purse = bid.campaign.purse
            if (release_at := purse.take(bid.amount, expiry, now)) is not None:
                if purse.is_low(expiry) and bid.campaign.free and bid.campaign not in desk.pending:
                    desk.pending.add(bid.campaign)
                    desk.clerk.hurry()
                break
            if not (tries_left and await self._fund(bid, expiry, now)):
                bid = None
                break
            now = desk.clock()
            bid = self._best_bid(call, lots, offer, given, told, None)

        text = None
        if bid and release_at is not None:
            closes_at = _window_end(now, max(call.exchange.billing_window, expiry))
            text = self._place(call, impression, bid, offer, samples.get(bid.campaign), given, release_at, closes_at)
        for campaign, sample in samples.items():
            campaign.samples.append(sample)
        offer.bid, offer.creative = 0.0, None
        for campaign, floor, predictions in others:
            if not (bid and bid.campaign is campaign):
                self._write(offer, self._notary.new_id(), campaign, floor, predictions)
        return text

    async def _fund(self, bid: _Bid, expiry: float, now: float) -> bool:
        """Get a slice for the bid, or lower its campaign's cap to what there is. False if the ledger is no help."""
        desk, campaign = self._desk, bid.campaign
        if (
            not campaign.free
            and (left := campaign.purse.left(expiry, now)) < campaign.row[board.CAP]
            and not self._rehearsal
        ):
            campaign.row[board.CAP] = left
            return True
        campaign.purse.ask_for(bid.amount, expiry)
        desk.pending.add(campaign)
        try:
            async with asyncio.timeout(FUNDING_TIME):
                await desk.clerk.round()
        except (LedgerError, TimeoutError):
            return False
        return True

    def _best_bid(
        self,
        call: _Call,
        lots: list[Lot],
        offer: Offer,
        given: Given | None,
        told: Predictions | None,
        samples: dict[LiveCampaign, Sample] | None,
    ) -> _Bid | None:
        """Rank the campaigns. With `samples`, the auction counts as offered to them, and is sampled into that."""
        roster, turn, best, highest = call.roster, next(self._turns), None, 0.0
        is_told, counts = told is not None, samples is not None
        if told:
            roster.predictions[board.GIVEN, :4] = told
        for lot in lots:
            if not (ads := lot.ads & roster.bidding):
                continue
            field = roster.field(ads)
            if field.modelled and not told:
                _score(roster, field, offer, lot, given)
            tables = roster.board, roster.predictions, field.numbers, roster.sampled
            number, ecpm, sampled, is_due = board.rank(*tables, lot.floor, offer.time, turn, is_told, counts)
            if is_due:
                self._desk.clerk.hurry()
            for each in roster.sampled[:sampled].tolist() if sampled else ():
                campaign = roster.campaigns[each]
                lost_at = 0.0 if lot.pays_bid else float(min(campaign.row[board.WORTH], campaign.row[board.CAP]))
                assert samples is not None
                samples[campaign] = Sample(
                    b"", offer.time, told or _predictions(roster, campaign), lost_at, lot.floor, lot.pays_bid
                )
            if ecpm > highest:
                best, highest = (roster.campaigns[number], lot), ecpm
        if best is None:
            return None

        campaign, lot = best
        predictions, most = told or _predictions(roster, campaign), highest
        orders = campaign.pacer.orders if campaign.pacer else None
        if lot.is_fixed:
            most = lot.floor
        elif lot.pays_bid and orders and orders.shading:
            unit = campaign.plan.nanos_per_price
            shaded = board.shade(
                campaign.row.item(board.WORTH) / unit, predictions[0], lot.floor / unit, *orders.shading
            )
            most = min(shaded * unit, highest)
        price = max(int(most / call.rate + ROUNDING), math.ceil(lot.floor / call.rate - ROUNDING))
        return _Bid(campaign, lot, price, math.ceil(price * call.rate - ROUNDING), predictions) if price else None

    def _others(
        self, roster: Roster, lots: list[Lot], bid: _Bid | None, told: Predictions | None
    ) -> list[tuple[LiveCampaign, float, Predictions]]:
        """The campaigns whose logs get this auction even if they place no bid. Of many, a few take turns."""
        others = []
        for lot in lots:
            campaigns = roster.field(ads).campaigns if (ads := lot.ads & roster.bidding) else []
            if len(campaigns) > OTHERS_LOGGED + 1:
                first = random.randrange(len(campaigns) - OTHERS_LOGGED + 1)
                campaigns = campaigns[first : first + OTHERS_LOGGED]
            for campaign in campaigns:
                predictions = (
                    bid.predictions if bid and bid.campaign is campaign else told or _predictions(roster, campaign)
                )
                if not math.isnan(predictions[0]):
                    others.append((campaign, lot.floor, predictions))
        return others

    def _place(
        self,
        call: _Call,
        impression: Impression,
        bid: _Bid,
        offer: Offer,
        sample: Sample | None,
        given: Given | None,
        release_at: int,
        closes_at: int,
    ) -> str | None:
        campaign, settings, bid_id = bid.campaign, bid.campaign.plan.settings, self._notary.new_id()
        ad, choice = self._choose_ad(call.roster, bid, offer)
        if not call.request.test:
            offer.bid, offer.creative = bid.amount / MICROS, ad.creative.id
            self._write(offer, bid_id, campaign, bid.lot.floor, bid.predictions)
        if self._desk.shadow:
            return None
        if sample and not bid.lot.is_fixed:
            sample.bid_id, sample.bid = bid_id, bid.amount
        calibrates = not settings.trust_predictions and (given is None or given.has_outcomes)
        ticket = Ticket(
            *(campaign.id, campaign.today.date, offer.time, bid.amount if call.counts else 0, call.rate),
            *(release_at, closes_at, settings.attribution_window, call.exchange.bill_on == "nurl", bid.lot.pays_bid),
            *(sample is not None, calibrates, bid.predictions, ad.creative.id, choice),
        )
        self._tally["bids"] += 1
        return bid_json(
            bid_id, impression, bid.price, ad, bid.lot.deal, call.address, *self._notary.seal(bid_id, ticket)
        )

    def _choose_ad(self, roster: Roster, bid: _Bid, offer: Offer) -> tuple[Ad, bytes]:
        ads = roster.ads_in(bid.lot.ads & roster.catalogue.of_campaign[bid.campaign.id])
        if bid.campaign.plan.settings.choose_creatives and (selector := self._selectors.of_creatives(bid.campaign.id)):
            context = {name: each for name in ("country", "os", "device_type") if (each := getattr(offer, name))}
            by_id = {ad.creative.id: ad for ad in ads}
            with suppress(DataError):  # while the bandit hasn't heard of a new creative
                choice = selector.pick(context, list(by_id))
                return by_id[str(choice.action)], msgspec.msgpack.encode(choice)
        return random.choice(ads) if len(ads) > 1 else ads[0], b""

    def _write(
        self, offer: Offer, bid_id: bytes, campaign: LiveCampaign, floor: float, predictions: Predictions
    ) -> None:
        offer.bid_id, offer.campaign, offer.floor = bid_id.hex(), campaign.id, floor / MICROS
        offer.weekday, offer.hour = campaign.weekday, campaign.hour
        offer.predict(*predictions)
        self._log.add(offer)


def _score(roster: Roster, field: Field, offer: Offer, lot: Lot, given: Given | None) -> None:
    for source, campaign in field.modelled:
        offer.floor, offer.weekday, offer.hour = lot.floor / MICROS, campaign.weekday, campaign.hour
        roster.predictions[source, :4] = campaign.plan.valuation.predict(offer, given)


def _predictions(roster: Roster, campaign: LiveCampaign) -> Predictions:
    value, clicks, conversions, revenue, _ = roster.predictions[int(campaign.row.item(board.SOURCE))].tolist()
    return value, clicks, conversions, revenue


def _expiry(exchange: Exchange, impression: Impression) -> float:
    """A longer `exp` is rounded up, so that few kinds of slice are needed."""
    if not impression.exp or impression.exp <= exchange.expiry:
        return exchange.expiry
    return min(exchange.expiry * 1.25 ** math.ceil(math.log(impression.exp / exchange.expiry, 1.25)), DAY)


def _window_end(now: float, window: float) -> int:
    """Rounded up, so that the ledger holds wins in few groups."""
    step = window / WINDOW_STEPS
    return math.ceil((math.ceil(now / step) * step + window) * 1000)
