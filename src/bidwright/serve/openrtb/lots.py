"""The ways to buy an impression: the open auction and each deal, with their floors in the ledger's money."""

from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct

from bidwright.serve.bid_log import Offer
from bidwright.serve.config import Exchange
from bidwright.serve.openrtb.matching import LONGEST_TEXT, Ads, Catalogue
from bidwright.serve.openrtb.request import Device, Geo, Impression, Request, listed, names

MICROS = 10**6  # billionths for one impression, at a CPM of 1
DEFAULT_CURRENCY = "USD"
FIRST_PRICE, SECOND_PRICE, FIXED_PRICE = 1, 2, 3
_NO_DEVICE, _NO_GEO = Device(), Geo()


class Lot(Struct, gc=False):
    ads: Ads
    floor: float
    """In billionths."""
    pays_bid: bool
    is_fixed: bool = False
    deal: str | None = None


class Stock(Protocol):
    catalogue: Catalogue
    rates: dict[str, float]
    bidding: Ads


def response_currency(request: Request, own: str, rates: Mapping[str, float]) -> str | None:
    allowed = request.cur
    if allowed == [own] or (not allowed and own == DEFAULT_CURRENCY):
        return own
    allowed_names = [name.upper() for name in names(allowed)] or [DEFAULT_CURRENCY]
    return own if own in allowed_names else next((name for name in allowed_names if name in rates), None)


def lots_for(
    request: Request, impression: Impression, exchange: Exchange, stock: Stock, admitted: Ads, rehearsed: str | None
) -> list[Lot]:
    """No campaign is in two: one with deals bids on nothing else, and on the first of them that is offered."""
    catalogue, pmp, lots = stock.catalogue, impression.pmp, []
    if rehearsed is not None:
        ads = open_ads = catalogue.of_campaign.get(rehearsed, 0) if rehearsed else stock.bidding
    elif impression.banner is None:
        return []
    else:
        ads = admitted & stock.bidding & catalogue.for_impression(impression, impression.banner)
        open_ads = 0 if pmp and pmp.private_auction else ads & catalogue.open_market
    if open_ads and (floor := _floor(impression.bidfloor, impression.bidfloorcur, stock.rates)) is not None:
        lots.append(Lot(open_ads, floor, _pays_bid(request.at)))
    for deal in listed(pmp.deals) if pmp else ():
        dealt = ads & catalogue.for_deal(deal, exchange)
        if dealt and (floor := _floor(deal.bidfloor, deal.bidfloorcur, stock.rates)) is not None:
            lots.append(Lot(dealt, floor, _pays_bid(deal.at or request.at), deal.at == FIXED_PRICE, str(deal.id)))
            ads &= ~catalogue.whole_campaigns(dealt)
    return lots


def _pays_bid(auction_type: int | None) -> bool:
    """An exchange's own type is taken as first price, under which a mistake costs least."""
    return bool(auction_type) and auction_type != SECOND_PRICE


def _floor(floor: float | None, currency: str | None, rates: Mapping[str, float]) -> float | None:
    if not floor:
        return 0.0
    rate = rates.get(currency.upper() if currency else DEFAULT_CURRENCY)
    return None if rate is None else round(floor * rate * MICROS, 3)


def describe(request: Request, impression: Impression, exchange: Exchange, domain: str) -> Offer:
    """The features of an auction."""
    device, banner = request.device or _NO_DEVICE, impression.banner
    geo = device.geo or _NO_GEO
    size = (banner if banner.w or not banner.format else listed(banner.format)[0]) if banner else None
    texts = impression.tagid, banner and banner.pos, geo.country, geo.region, geo.city, device.os, device.devicetype
    return Offer(
        exchange.id,
        domain or None,
        _pixels(size.w) if size else None,
        _pixels(size.h) if size else None,
        *[text if text is None else _text(text) for text in texts],  # type: ignore[arg-type]
    )


def _text(cell: object) -> str | None:
    return str(cell)[:LONGEST_TEXT] if isinstance(cell, (str, int)) else None


def _pixels(count: int | None) -> int | None:
    return int(count) if count and 0 < count < 100_000 else None
