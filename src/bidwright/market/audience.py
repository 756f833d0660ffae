"""Simulated traffic for many advertisers at once, in which each auction is worth something else to each."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.compiling import compiler, helper
from bidwright.learning import splitmix
from bidwright.logs.auction_log import DEFAULT_SLOTS, Floats, frozen
from bidwright.market.synthetic import BUCKETS_PER_DAY, IPINYOU, levels

TASTES = 2**15
QUALITY_SPREAD, CLICK_SPREAD, CONVERSION_SPREAD = 0.4, 0.6, 0.5  # of the logs: for all ads alike, and for each ad
EXPOSURE, CLICK, CONVERSION = range(3)

SOURCES = Path(__file__), splitmix.SOURCE
"""What a function that compiles these must watch."""

compiled = compiler(*SOURCES)


class Audience(NamedTuple):
    """One day's auctions. A rate is looked up when it is needed, since a table of all would outgrow the caches."""

    clock: Floats
    quality: Floats
    """How readily each auction's user clicks on any ad."""
    taste: NDArray[np.uint32]
    """Where in the two tables of tastes each auction's run of advertisers starts."""
    click_tastes: Floats
    conversion_tastes: Floats
    click_rates: Floats
    """Each advertiser's mean."""
    conversion_rates: Floats
    salt: np.uint64


class Crowd:
    """The days of one market. Any of them can be made again, so none needs to be kept."""

    def __init__(
        self, click_rates: Sequence[float], conversion_rates: Sequence[float], days: int, auctions: int, seed: int
    ) -> None:
        rng = np.random.default_rng(seed)
        self._rates = np.array(click_rates, np.float64), np.array(conversion_rates, np.float64)
        self._tastes = [
            _factors(rng, spread, TASTES + len(click_rates)) for spread in (CLICK_SPREAD, CONVERSION_SPREAD)
        ]
        self._volume, self._auctions, self._seed = levels(rng, IPINYOU.volume, days), auctions, seed

    def day(self, number: int) -> Audience:
        rng, volume, count = np.random.default_rng([self._seed, 1 + number]), self._volume[number], self._auctions
        shares = np.r_[0, volume.cumsum() / volume.sum()]
        clock = np.interp((np.arange(count) + 0.5) / count, shares, np.linspace(0, DEFAULT_SLOTS, BUCKETS_PER_DAY + 1))
        quality = _factors(rng, QUALITY_SPREAD, count)
        taste, salt = rng.integers(TASTES, size=count, dtype=np.uint32), rng.integers(2**63, dtype=np.uint64)
        return Audience(frozen(clock), quality, taste, self._tastes[0], self._tastes[1], *self._rates, salt)


def _factors(rng: np.random.Generator, spread: float, count: int) -> Floats:
    """Log-normal, with a mean of 1."""
    return np.exp(spread * rng.standard_normal(count) - spread**2 / 2)


@helper
def rates(audience: Audience, auction: int, advertiser: int) -> tuple[float, float]:
    """The chance of a click, and of a conversion after one."""
    return user_rates(audience, audience.quality[auction], audience.taste[auction], advertiser)


@helper
def user_rates(audience: Audience, quality: float, first_taste: int, advertiser: int) -> tuple[float, float]:
    """The same, for a loop over advertisers, which vectorises only if the user is looked up before it."""
    one = np.uint64(advertiser)
    taste = np.uint64(first_taste) + one
    click = audience.click_rates[one] * quality * audience.click_tastes[taste]
    return min(click, 1.0), min(audience.conversion_rates[one] * audience.conversion_tastes[taste], 1.0)


@helper
def luck(audience: Audience, auction: int, advertiser: int, kind: int) -> float:
    """A uniform draw that depends on nothing that anyone bids."""
    number = (np.uint64(auction) << np.uint64(20)) + np.uint64(advertiser * 4 + kind)
    return splitmix.uniform(audience.salt + number * splitmix.STRIDE)


@helper
def response(audience: Audience, auction: int, advertiser: int) -> tuple[bool, bool]:
    """Whether the user clicks, and converts, if shown the ad."""
    pctr, pcvr = rates(audience, auction, advertiser)
    clicks = luck(audience, auction, advertiser, CLICK) < pctr
    return clicks, clicks and luck(audience, auction, advertiser, CONVERSION) < pcvr


@compiled
def fill_values(audience: Audience, advertiser: int, revenue: float, start: int, values: Floats) -> None:
    for i in range(len(values)):
        pctr, pcvr = rates(audience, np.uint64(start + i), advertiser)  # type: ignore[arg-type]
        values[i] = pctr * pcvr * revenue


@compiled
def rate_columns(audience: Audience, advertiser: int) -> tuple[Floats, Floats]:
    pctr, pcvr = np.empty(len(audience.clock)), np.empty(len(audience.clock))
    for i in range(len(pctr)):
        pctr[i], pcvr[i] = rates(audience, i, advertiser)
    return pctr, pcvr


@compiled
def response_columns(audience: Audience, advertiser: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    click, conversion = np.empty(len(audience.clock), np.uint8), np.empty(len(audience.clock), np.uint8)
    for i in range(len(click)):
        click[i], conversion[i] = response(audience, i, advertiser)
    return click, conversion
