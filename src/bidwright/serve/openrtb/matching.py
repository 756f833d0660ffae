"""Which ads a request admits. A set of ads is the bits of one integer, so a thousand campaigns cost about as one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from bidwright.serve.config import Campaign, Exchange, Targeting
from bidwright.serve.openrtb.ads import Ad, host_of, with_parents
from bidwright.serve.openrtb.request import Banner, Deal, Impression, Request, listed, names

Ads = int
LONGEST_TEXT = 253  # of a request's text that is kept or cached


class Catalogue:
    def __init__(self, campaigns: Sequence[Campaign]) -> None:
        self._owners = [campaign for campaign in campaigns for _ in campaign.creatives]
        self.ads = [Ad(campaign.id, creative) for campaign in campaigns for creative in campaign.creatives]
        self.of_campaign = self._index(lambda campaign, _: [campaign.id])
        self._sizes = self._index(lambda _, ad: [(ad.creative.width, ad.creative.height)])
        self._attributes = self._index(lambda _, ad: ad.creative.attributes)
        self._types = self._index(lambda _, ad: ad.types)
        self._secure = self._index(lambda _, ad: [ad.is_secure]).get(True, 0)
        self._advertisers = self._index(lambda _, ad: with_parents(ad.domain))
        # To block IAB7 is to block IAB7-39.
        self._categories = self._index(
            lambda _, ad: [name.upper() for each in ad.creative.categories for name in (each, each.partition("-")[0])]
        )
        self._exchanges, self._deals = self._targeted("exchanges", str), self._targeted("deals", str)
        self._domains, self._excluded = self._targeted("domains", host_of), self._targeted("excluded_domains", host_of)
        self._countries, self._systems = self._targeted("countries", str.lower), self._targeted("os", str.lower)
        self._device_types = self._targeted("device_types", str)
        self.open_market = self._deals.get(None, 0)
        self._is_targeted = any(campaign.targeting != Targeting() for campaign in campaigns)
        self._on_domain = lru_cache(maxsize=4096)(self._admitted_on)

    def for_request(self, request: Request, exchange: Exchange, domain: str) -> Ads:
        if request.wseat and exchange.seat not in names(request.wseat):
            return 0
        if request.bseat and exchange.seat in names(request.bseat):
            return 0
        ads = -1
        if self._is_targeted:
            device = request.device
            ads = self._on_domain(domain) & _admitted(self._exchanges, exchange.id)
            ads &= _admitted(self._countries, device and device.geo and device.geo.country, str.lower)
            ads &= _admitted(self._systems, device and device.os, str.lower)
            ads &= _admitted(self._device_types, device and device.devicetype)
        if request.bcat:
            ads &= ~_any_of(self._categories, map(str.upper, names(request.bcat)))
        if request.badv:
            ads &= ~_any_of(self._advertisers, map(host_of, names(request.badv)))
        return ads

    def for_impression(self, impression: Impression, banner: Banner) -> Ads:
        ads = self._sizes.get((banner.w, banner.h), 0)
        if banner.format:
            ads |= _any_of(self._sizes, [(size.w, size.h) for size in listed(banner.format)])
        elif not (banner.w or banner.h):  # a size is only recommended
            ads = _any_of(self._sizes, self._sizes)
        if banner.battr:
            ads &= ~_any_of(self._attributes, listed(banner.battr))
        if banner.btype:
            ads &= ~_any_of(self._types, listed(banner.btype))
        return ads & self._secure if impression.secure else ads

    def for_deal(self, deal: Deal, exchange: Exchange) -> Ads:
        if deal.id is None or (deal.wseat and exchange.seat not in names(deal.wseat)):
            return 0
        ads = self._deals.get(str(deal.id), 0)
        return ads & _any_of(self._advertisers, map(host_of, names(deal.wadomain))) if deal.wadomain else ads

    def whole_campaigns(self, ads: Ads) -> Ads:
        """All ads of the campaigns that have any of these."""
        whole = 0
        while rest := ads & ~whole:
            whole |= self.of_campaign[self._owners[rest.bit_length() - 1].id]
        return whole

    def _admitted_on(self, domain: str) -> Ads:
        parents = with_parents(domain) if domain else []
        return _any_of(self._domains, [None, *parents]) & ~_any_of(self._excluded, parents)

    def _index(self, keys: Callable[[Campaign, Ad], Iterable[Hashable]]) -> dict[Any, Ads]:
        index: dict[Any, Ads] = defaultdict(int)
        for number, (campaign, ad) in enumerate(zip(self._owners, self.ads, strict=True)):
            for key in keys(campaign, ad):
                index[key] |= 1 << number
        return dict(index)

    def _targeted(self, name: str, spell: Callable[[Any], str]) -> dict[Any, Ads]:
        """The key None has the ads whose campaigns list nothing."""
        return self._index(lambda campaign, _: [spell(each) for each in getattr(campaign.targeting, name)] or [None])


def domain_of(request: Request) -> str:
    """The site's domain, or the app's bundle."""
    place = request.app or request.site
    if place is None:
        return ""
    return _cached_host(str(place.bundle or place.domain or place.page or "")[:LONGEST_TEXT])


_cached_host = lru_cache(maxsize=4096)(host_of)


def _admitted(index: dict[Any, Ads], found: object, spell: Callable[[str], str] = str) -> Ads:
    return index.get(None, 0) | (index.get(spell(str(found)), 0) if found else 0)


def _any_of(index: dict[Any, Ads], keys: Iterable[Hashable]) -> Ads:
    ads = 0
    for key in keys:
        ads |= index.get(key, 0)
    return ads
