"""A simulated log with features in place of values, whose true rates are known."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.errors import SettingsError
from bidwright.market.synthetic import Floats, simulate

TRUTH = ("true_click_rate", "true_conversion_rate")

CATEGORIES = {
    # name: (how many levels, the spread of their effects on the log rate, and on the log price)
    "device": (4, 0.35, 0.15),
    "region": (35, 0.2, 0.1),
    "domain": (3000, 0.5, 0.25),
    "slot_width": (6, 0.3, 0.15),
    "browser": (8, 0.0, 0.05),
    "network": (20_000, 0.0, 0.0),
}
DEVICES = ("phone", "desktop", "tablet", "tv")
SLOT_WIDTHS = (300, 728, 320, 160, 336, 970)
TAGS, TAGS_PER_USER, TAG_SPREAD = 40, 3, 0.2
INTERACTION_SPREAD, HIDDEN_SPREAD = 0.1, 0.1
"""Of device with slot width, and of what no column shows. An additive model can learn neither."""
PRICE_SLOPE = 0.2
"""Of log price on log rate: rivals know some of what makes a click."""
CONVERSIONS_PER_CLICK, CONVERSION_SPREAD = 0.1, 0.3


def simulate_features(
    days: int = 14,
    auctions_per_day: int = 50_000,
    campaigns: int = 1,
    seed: int = 0,
    *,
    click_rate: float = 0.005,
    truth: bool = False,
) -> pl.DataFrame:
    """`simulate`'s campaigns and times, with `price`, `click`, `conversion` and features, but no `value`.

    `truth` adds the columns of TRUTH. Drop them before a model sees the log.
    """
    if not 0 < click_rate <= 0.5:
        raise SettingsError(f"The click rate is {click_rate}. Use one above 0, and up to 0.5.")
    markets = simulate(days, auctions_per_day, campaigns, seed).iter_slices(days * auctions_per_day)
    # The second number parts these draws from those of `simulate`.
    generators = np.random.default_rng([seed, 1]).spawn(campaigns)
    log = pl.concat(_campaign(rng, market, click_rate) for rng, market in zip(generators, markets, strict=True))
    return log if truth else log.drop(TRUTH)


def _campaign(rng: np.random.Generator, market: pl.DataFrame, click_rate: float) -> pl.DataFrame:
    size = len(market)
    log_rate, log_price, codes = rng.normal(0, HIDDEN_SPREAD, size), np.zeros(size), {}
    for name, (levels, rate_spread, price_spread) in CATEGORIES.items():
        codes[name] = _popular_levels(rng, levels, size)
        log_rate += rng.normal(0, rate_spread, levels)[codes[name]]
        log_price += rng.normal(0, price_spread, levels)[codes[name]]
    log_rate += rng.normal(0, INTERACTION_SPREAD, (len(DEVICES), len(SLOT_WIDTHS)))[
        codes["device"], codes["slot_width"]
    ]

    viewability, measured = rng.beta(3, 2, size).round(3), rng.random(size) < 0.9
    log_rate += np.log(0.3 + viewability)
    # Each place in a user's list has tags of its own, so that none repeats.
    tags = [place + TAGS_PER_USER * _popular_levels(rng, TAGS // TAGS_PER_USER, size) for place in range(TAGS_PER_USER)]
    tag_effects = rng.normal(0, TAG_SPREAD, TAGS)
    log_rate += sum(tag_effects[tag] for tag in tags)

    click_rates = _with_mean(log_rate, click_rate).clip(max=1)
    device_effects = rng.normal(0, CONVERSION_SPREAD, len(DEVICES))
    per_click = _with_mean(device_effects[codes["device"]], CONVERSIONS_PER_CLICK).clip(max=1)
    draw = rng.random(size)
    return market.select(
        "campaign",
        "time",
        price=np.ceil(market["price"].to_numpy() * _with_mean(log_price + PRICE_SLOPE * log_rate, 1)),
        click=(draw < click_rates).astype(np.uint8),
        conversion=(draw < click_rates * per_click).astype(np.uint8),
        device=pl.Series(DEVICES).gather(codes["device"]),
        region=codes["region"] + 1,
        domain=pl.format("site{}.example", pl.Series(codes["domain"])),
        slot_width=np.take(SLOT_WIDTHS, codes["slot_width"]),
        browser=pl.format("browser-{}", pl.Series(codes["browser"])),
        network=pl.format("net-{}", pl.Series(codes["network"])),
        viewability=pl.Series(np.where(measured, viewability, np.nan), nan_to_null=True),
        interests=pl.concat_str([pl.Series(10_000 + tag) for tag in tags], separator=","),
        **dict(zip(TRUTH, (click_rates, click_rates * per_click), strict=True)),
    )


def _popular_levels(rng: np.random.Generator, levels: int, size: int) -> NDArray[np.int64]:
    """Zipf's law: a few levels are common, and most are rare."""
    popularity = 1 / np.arange(1, levels + 1)
    return rng.choice(levels, size, p=popularity / popularity.sum())


def _with_mean(logs: Floats, mean: float) -> Floats:
    amounts = np.exp(logs)
    return amounts * (mean / float(amounts.mean()))
