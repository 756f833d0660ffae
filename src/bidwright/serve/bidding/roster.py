"""One version of the settings, laid out for answering requests."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.serve.bidding import board
from bidwright.serve.bidding.campaign import LiveCampaign
from bidwright.serve.config import DAY, Config, Exchange
from bidwright.serve.openrtb.ads import Ad
from bidwright.serve.openrtb.matching import Ads, Catalogue

MOST_SAMPLES, FEWEST_SAMPLES, ALL_SAMPLES = 40_000, 2000, 2_000_000  # a day: for one campaign, and for all


class Field(NamedTuple):
    """The campaigns that have some of a set of ads."""

    numbers: NDArray[np.int64]
    campaigns: list[LiveCampaign]
    modelled: list[tuple[int, LiveCampaign]]
    """Each row of predictions that a value model must fill, and a campaign that has that model."""


class Roster:
    def __init__(self, config: Config, catalogue: Catalogue, campaigns: Sequence[LiveCampaign], workers: int) -> None:
        self.config, self.catalogue, self.campaigns = config, catalogue, campaigns
        self.by_id = {campaign.id: campaign for campaign in campaigns}
        self.rates = {**config.rates, config.currency: 1.0}
        self.bidding: Ads = 0
        # Digests, so that the time that a look-up takes says nothing of a secret.
        self._exchanges = {_digest(exchange.key): exchange for exchange in config.exchanges}

        sources: dict[object, int] = {}
        self.board = np.array([campaign.row for campaign in campaigns]).reshape(-1, board.COLUMNS)
        self.predictions = np.ones((len(campaigns) + 1, 5))  # the last column counts impressions
        samples = min(max(ALL_SAMPLES / max(len(campaigns), 1), FEWEST_SAMPLES), MOST_SAMPLES) / workers
        for campaign, row in zip(campaigns, self.board, strict=True):
            campaign.row, valuation = row, campaign.plan.valuation
            row[board.SOURCE] = source = sources.setdefault((valuation, campaign.plan.zone), len(sources) + 1)
            row[board.SAMPLE_GAP] = DAY / samples
            self.predictions[source, :4] = campaign.plan.usual_predictions
            self.note_state(campaign)
        self.sampled = np.empty(len(campaigns), np.int64)
        counts = [len(campaign.plan.settings.creatives) for campaign in campaigns]
        self._owners = np.repeat(np.arange(len(campaigns)), counts)
        self.field = lru_cache(maxsize=1024)(self._field)
        self.ads_in = lru_cache(maxsize=4096)(self._ads_in)

    def exchange(self, secret: str) -> Exchange | None:
        return self._exchanges.get(_digest(secret))

    def note_state(self, campaign: LiveCampaign) -> None:
        ads = self.catalogue.of_campaign.get(campaign.id, 0)
        self.bidding = self.bidding | ads if campaign.is_bidding else self.bidding & ~ads

    def _field(self, ads: Ads) -> Field:
        numbers = np.unique(self._owners[_members(ads)])
        campaigns = [self.campaigns[number] for number in numbers.tolist()]
        modelled = {int(each.row[board.SOURCE]): each for each in campaigns if each.plan.valuation.is_modelled}
        return Field(numbers, campaigns, list(modelled.items()))

    def _ads_in(self, ads: Ads) -> list[Ad]:
        return [self.catalogue.ads[number] for number in _members(ads).tolist()]


def _digest(secret: str) -> bytes:
    """A secret is pasted into a URL as it is, and there a plus sign reads as a space."""
    return hashlib.sha256(secret.replace(" ", "+").encode(errors="replace")).digest()


def _members(ads: Ads) -> NDArray[np.intp]:
    packed = np.frombuffer(ads.to_bytes(ads.bit_length() // 8 + 1, "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little"))
