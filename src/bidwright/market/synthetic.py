"""A simulated auction log whose traffic and prices move like those of iPinYou's campaigns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.errors import SettingsError

Floats = NDArray[np.float64]

FIRST_DAY = np.datetime64("2024-01-01", "us")
BUCKET = np.timedelta64(5, "m").astype("timedelta64[us]")
BUCKETS_PER_DAY = int(np.timedelta64(1, "D") / BUCKET)

MAX_CAMPAIGNS = 9_999  # Four digits, so that names sort in the order of their numbers.
MAX_CAMPAIGN_DAYS = 200_000
MAX_AUCTIONS = 200_000_000  # About 8 GB.


@dataclass(frozen=True)
class Dynamics:
    """How the log of a quantity moves from one five-minute bucket to the next. Spreads are standard deviations."""

    rhythm: tuple[tuple[float, float], ...]
    """(Amplitude, hour of the first peak) of the cosine with one cycle a day, then of that with two."""
    drift: float
    """The spread of a day's level."""
    drift_memory: float
    """The correlation of one day's level with the next day's."""
    swell: float
    """The spread of the slow noise within a day."""
    swell_memory: float
    """Its correlation from one bucket to the next."""
    jitter: float
    """The spread of the noise that is new in each bucket."""


@dataclass(frozen=True)
class Calibration:
    """The market's constants, fitted to iPinYou's logs. benchmarks/market_calibration.py measures the fit."""

    volume: Dynamics = Dynamics(
        rhythm=((0.68, 16), (0.3, 11)), drift=0.5, drift_memory=0.87, swell=0.29, swell_memory=0.955, jitter=0.11
    )
    price: Dynamics = Dynamics(
        rhythm=((0.1, 14), (0.04, 9.3)), drift=0.09, drift_memory=0.8, swell=0.08, swell_memory=0.968, jitter=0.045
    )
    bursts_per_day: float = 1.3
    """A burst multiplies the volume of one bucket."""
    burst_size: float = 3.5
    mean_price: float = 83
    """Per thousand impressions."""
    price_shape: float = 1.5
    """Of the gamma distribution. It fits the spread of both prices and log prices, as a log-normal can't."""
    mean_value: float = 6.3e-4
    value_spread: float = 0.87
    """Of log value."""
    price_value_correlation: float = 0.116
    """Between their logs."""
    campaign_spread: float = 0.19
    """Of a campaign's log mean price, and of its log mean value."""


IPINYOU = Calibration()


def simulate(days: int = 14, auctions_per_day: int = 50_000, campaigns: int = 1, seed: int = 0) -> pl.DataFrame:
    """A simulated log with `campaign`, `time`, `price`, `value` and `click`, sorted by campaign and time.

    A campaign has exactly days x auctions_per_day rows, shared unevenly among its days. `value` is the true
    probability of `click`. A campaign's rows don't depend on how many campaigns are asked for.
    """
    _check_arguments(days, auctions_per_day, campaigns, seed)
    return pl.concat(
        pl.concat(_campaign_days(rng, days, auctions_per_day)).select(pl.lit(f"sim-{number:04}").alias("campaign"), "*")
        for number, rng in enumerate(np.random.default_rng(seed).spawn(campaigns), start=1)
    )


def _check_arguments(days: int, auctions_per_day: int, campaigns: int, seed: int) -> None:
    for flag, number, least in (
        ("--days", days, 1),
        ("--auctions-per-day", auctions_per_day, 1),
        ("--campaigns", campaigns, 1),
        ("--seed", seed, 0),
    ):
        if not isinstance(number, int | np.integer) or number < least:
            raise SettingsError(f"{flag} is {number!r}; use a whole number of {least} or more.")
    campaign_days = int(days) * int(campaigns)
    for flags, size, limit in (
        (["--campaigns"], campaigns, MAX_CAMPAIGNS),
        (["--days", "--campaigns"], campaign_days, MAX_CAMPAIGN_DAYS),
        (["--days", "--auctions-per-day", "--campaigns"], campaign_days * int(auctions_per_day), MAX_AUCTIONS),
    ):
        if size > limit:
            raise SettingsError(f"{' x '.join(flags)} is {size:,}; lower it to {limit:,} or less.")


def _campaign_days(rng: np.random.Generator, days: int, auctions_per_day: int) -> Iterator[pl.DataFrame]:
    """Yields a day at a time, which keeps the temporary arrays small."""
    price_scale, value_scale = rng.lognormal(sigma=IPINYOU.campaign_spread, size=2)
    price_levels = levels(rng, IPINYOU.price, days)
    volume_levels = levels(rng, IPINYOU.volume, days)
    volume_levels[rng.random(volume_levels.shape) < IPINYOU.bursts_per_day / BUCKETS_PER_DAY] *= IPINYOU.burst_size
    mean_prices = price_scale * IPINYOU.mean_price * price_levels / np.average(price_levels, weights=volume_levels)
    bucket_starts = FIRST_DAY + BUCKET * np.arange(volume_levels.size).reshape(volume_levels.shape)

    # One auction is set aside for each day, so that none is empty.
    day_sizes = 1 + _share_out(rng, days * (auctions_per_day - 1), volume_levels.sum(axis=1))
    for day, size in enumerate(day_sizes):
        counts = _share_out(rng, size, volume_levels[day])
        time = np.repeat(bucket_starts[day], counts) + rng.integers(BUCKET.astype(np.int64), size=size)
        price, value = _prices_and_values(rng, np.repeat(mean_prices[day], counts), value_scale * IPINYOU.mean_value)
        click = (rng.random(size) < value).astype(np.uint8)
        # A bucket's auctions are interchangeable, so only the times need sorting. NumPy sorts integers fastest.
        time.view(np.int64).sort()
        yield pl.DataFrame({"time": time, "price": price, "value": value, "click": click})


def levels(rng: np.random.Generator, dynamics: Dynamics, days: int) -> Floats:
    """A quantity's relative level in each [day, bucket]."""
    shape = (days, BUCKETS_PER_DAY)
    hours = (np.arange(BUCKETS_PER_DAY) + 0.5) * 24 / BUCKETS_PER_DAY
    rhythm = sum(
        amplitude * np.cos(2 * np.pi * cycles * (hours - peak_hour) / 24)
        for cycles, (amplitude, peak_hour) in enumerate(dynamics.rhythm, start=1)
    )
    drift = dynamics.drift * _autoregression(rng, dynamics.drift_memory, days)
    swell = dynamics.swell * _autoregression(rng, dynamics.swell_memory, days * BUCKETS_PER_DAY)
    jitter = rng.normal(scale=dynamics.jitter, size=shape)
    return np.exp(rhythm + drift[:, None] + swell.reshape(shape) + jitter)


def _autoregression(rng: np.random.Generator, memory: float, length: int) -> Floats:
    """A stationary AR(1) series of unit variance, written as a moving average so that it needs no loop."""
    weights = memory ** np.arange(np.log(1e-3) / np.log(memory))
    shocks = rng.standard_normal(length + len(weights) - 1)
    return np.convolve(shocks, weights / np.linalg.norm(weights), mode="valid")


def _share_out(rng: np.random.Generator, total: int, weights: Floats) -> NDArray[np.int64]:
    return rng.multinomial(total, weights / weights.sum())


def _prices_and_values(rng: np.random.Generator, mean_prices: Floats, mean_value: float) -> tuple[Floats, Floats]:
    shape, spread, correlation = IPINYOU.price_shape, IPINYOU.value_spread, IPINYOU.price_value_correlation
    relative_price = rng.gamma(shape, 1 / shape, len(mean_prices))
    # The log of this gamma has a spread of nearly 1, so the exponent is the slope that gives the correlation.
    shared_part = relative_price ** (correlation * spread)
    own_spread = spread * np.sqrt(1 - correlation**2)
    own_part = np.exp(rng.normal(-(own_spread**2) / 2, own_spread, len(mean_prices)))
    return np.ceil(mean_prices * relative_price), np.minimum(mean_value * shared_part * own_part, 1)
