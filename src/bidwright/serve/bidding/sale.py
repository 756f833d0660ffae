"""One impression on sale, and which of our campaigns bids on it, and how much."""

import math
import random

from msgspec import Struct, field

from bidwright.serve.bid_log import Offer
from bidwright.serve.bidding import board
from bidwright.serve.bidding.campaign import LiveCampaign
from bidwright.serve.bidding.roster import Roster
from bidwright.serve.bidding.valuation import Predictions
from bidwright.serve.ledger.visits import Sample
from bidwright.serve.openrtb.lots import MICROS, Lot
from bidwright.serve.openrtb.request import Given

OTHERS_LOGGED = 4
ROUNDING = 1e-6  # of a billionth, so that a float's last bit doesn't move a price


class Bid(Struct, gc=False):
    campaign: LiveCampaign
    lot: Lot
    price: int
    """In millionths of a CPM, in the response's currency."""
    amount: int
    predictions: Predictions


class Sale(Struct, gc=False):
    roster: Roster
    lots: list[Lot]
    offer: Offer
    given: Given | None
    told: Predictions | None
    """Those that came with the request, which stand for every campaign."""
    rate: float
    turn: int
    samples: dict[LiveCampaign, Sample] = field(default_factory=dict)
    outran_orders: bool = False
    rivals: int = 0

    def best_bid(self, counts: bool) -> Bid | None:
        """The bid with the highest eCPM. If the auction `counts`, campaigns take it as offered, and may sample it."""
        roster, told, best, highest = self.roster, self.told, None, 0.0
        if told:
            roster.predictions[board.GIVEN, :4] = told
        for lot in self.lots:
            if not (ads := lot.ads & roster.bidding):
                continue
            numbers, _, modelled = roster.field(ads)
            self.rivals += len(numbers)
            for source, campaign in () if told else modelled:
                self.describe_for(campaign, lot)
                roster.predictions[source, :4] = campaign.plan.valuation.predict(self.offer, self.given)
            number, ecpm, sampled, is_due = board.rank(
                roster.board,
                roster.predictions,
                numbers,
                roster.sampled,
                lot.floor,
                self.offer.time,
                self.turn,
                bool(told),
                counts,
            )
            self.outran_orders |= is_due
            if sampled:
                self._sample(lot, sampled)
            if ecpm > highest:
                best, highest = (roster.campaigns[number], lot), ecpm
        return self._priced(*best, highest) if best else None

    def describe_for(self, campaign: LiveCampaign, lot: Lot) -> None:
        offer = self.offer
        offer.floor, offer.weekday, offer.hour = lot.floor / MICROS, campaign.weekday, campaign.hour

    def bystanders(self, winner: LiveCampaign | None) -> list[tuple[LiveCampaign, Lot, Predictions]]:
        """Campaigns that matched and place no bid, for their logs. Of many, a few are drawn."""
        found = []
        for lot in self.lots:
            campaigns = self.roster.field(ads).campaigns if (ads := lot.ads & self.roster.bidding) else []
            if len(campaigns) > OTHERS_LOGGED + 1:
                campaigns = random.sample(campaigns, OTHERS_LOGGED)
            found += [(each, lot, self._predictions(each)) for each in campaigns if each is not winner]
        return [each for each in found if not math.isnan(each[2][0])]

    def _priced(self, campaign: LiveCampaign, lot: Lot, ecpm: float) -> Bid | None:
        predictions, rate = self._predictions(campaign), self.rate
        if lot.is_fixed:
            ecpm = lot.floor
        elif lot.pays_bid and (pacer := campaign.pacer) and pacer.orders and (shading := pacer.orders.shading):
            unit, worth = campaign.plan.nanos_per_price, campaign.row.item(board.WORTH)
            ecpm = min(unit * board.shade(worth / unit, predictions[0], lot.floor / unit, *shading), ecpm)
        price = max(int(ecpm / rate + ROUNDING), math.ceil(lot.floor / rate - ROUNDING))
        return Bid(campaign, lot, price, math.ceil(price * rate - ROUNDING), predictions) if price else None

    def _sample(self, lot: Lot, count: int) -> None:
        """To a second-price campaign, being outranked by one of our own is a loss like any other."""
        for number in self.roster.sampled[:count].tolist():
            campaign = self.roster.campaigns[number]
            lost_at = 0.0 if lot.pays_bid else float(min(campaign.row[board.WORTH], campaign.row[board.CAP]))
            predictions = self._predictions(campaign)
            self.samples[campaign] = Sample(b"", self.offer.time, predictions, lost_at, lot.floor, lot.pays_bid)

    def _predictions(self, campaign: LiveCampaign) -> Predictions:
        if self.told or not campaign.plan.valuation.is_modelled:
            return self.told or campaign.plan.usual_predictions
        value, clicks, conversions, revenue, _ = self.roster.predictions[int(campaign.row.item(board.SOURCE))].tolist()
        return value, clicks, conversions, revenue
