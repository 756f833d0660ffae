from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from bidwright.errors import SettingsError
from bidwright.market.synthetic import simulate

DAY, HOUR = pl.col("time").dt.date(), pl.col("time").dt.hour()


@pytest.fixture(scope="module")
def log():
    return simulate(days=60, auctions_per_day=30_000)


@pytest.fixture(scope="module")
def buckets(log):
    """Five-minute totals, and their logs less the mean for that time of day and then for that day."""

    def surprise(name):
        off_rhythm = pl.col(name).log() - pl.col(name).log().mean().over(pl.col("time").dt.time())
        return off_rhythm.alias(f"{name}_surprise")

    totals = log.group_by_dynamic("time", every="5m").agg(volume=pl.len(), price=pl.col("price").mean())
    surprises = pl.col("volume_surprise", "price_surprise")
    return totals.with_columns(surprise("volume"), surprise("price")).with_columns(
        surprises - surprises.mean().over(DAY)
    )


def hourly_means(totals):
    return totals.group_by(HOUR).agg(pl.col("volume", "price").mean()).sort("time")


@given(st.integers(1, 4), st.integers(1, 40), st.integers(1, 12), st.integers(0, 2**70))
def test_any_log_is_well_formed(days, auctions_per_day, campaigns, seed):
    log = simulate(days, auctions_per_day, campaigns, seed)
    assert log.schema == pl.Schema(
        {"campaign": pl.String, "time": pl.Datetime("us"), "price": pl.Float64, "value": pl.Float64, "click": pl.UInt8}
    )
    assert_frame_equal(log, log.sort("campaign", "time", maintain_order=True))
    spans = log.group_by("campaign").agg(pl.len(), first=DAY.min(), last=DAY.max(), days=DAY.n_unique())
    whole_span = (days * auctions_per_day, date(2024, 1, 1), date(2024, 1, days), days)
    assert spans.drop("campaign").rows() == [whole_span] * campaigns
    assert ((log["price"] >= 1) & (log["price"] % 1 == 0)).all()
    assert log["value"].is_between(0, 1, closed="right").all()


def test_the_seed_decides_the_log():
    first, again, other = (simulate(2, 100, 2, seed) for seed in (3, 3, 4))
    assert_frame_equal(first, again)
    assert set(first["value"]).isdisjoint(other["value"])


def test_a_campaign_is_its_own_however_many_are_asked_for():
    two, eleven = simulate(2, 100, campaigns=2), simulate(2, 100, campaigns=11)
    assert_frame_equal(two, eleven.head(400))
    assert eleven["value"].is_unique().all()


def test_value_is_the_probability_of_a_click(log):
    halves = log.group_by(pl.col("value") > pl.col("value").median()).agg(
        pl.col("click").sum(), expected=pl.col("value").sum()
    )
    assert len(halves) == 2
    for _, clicks, expected in halves.rows():
        assert abs(clicks - expected) < 4 * expected**0.5


def test_nights_are_quiet_and_cheap(buckets):
    hourly = hourly_means(buckets)
    assert 3.5 < hourly["volume"][13] / hourly["volume"][4] < 7
    assert 1.15 < hourly["price"][11] / hourly["price"][3] < 1.4


@pytest.mark.parametrize(("total", "least_spread"), [(pl.len(), 0.35), (pl.col("price").mean(), 0.07)])
def test_days_drift(total, least_spread):
    days = simulate(days=500, auctions_per_day=1_000).group_by(DAY).agg(level=total.log()).sort("time")
    levels = days["level"].to_numpy()
    assert levels.std() > least_spread
    assert np.corrcoef(levels[1:], levels[:-1])[0, 1] > 0.5


@pytest.mark.parametrize("name", ["volume", "price"])
def test_noise_within_a_day_lingers_and_then_fades(buckets, name):
    noise = buckets[f"{name}_surprise"].to_numpy()
    after_5_minutes, after_6_hours = (np.corrcoef(noise[lag:], noise[:-lag])[0, 1] for lag in (1, 72))
    assert after_5_minutes > 0.2
    assert after_6_hours < 0.1


def test_volume_bursts_about_once_a_day(buckets):
    volume = pl.col("volume")
    neighbours = pl.max_horizontal(volume.shift(1), volume.shift(-1), 20)  # Thin traffic jumps by chance alone.
    assert 0.5 < len(buckets.filter(volume > 2.5 * neighbours)) / 60 < 2


def test_the_rhythms_follow_a_real_campaign(buckets, shared):
    real = pl.read_csv(shared("ipinyou/five-minute-totals.csv"), try_parse_dates=True)
    real = real.filter(campaign=3476, source="row").select(time="start", volume="impressions", price="mean_price")
    for name in ("volume", "price"):
        assert np.corrcoef(hourly_means(real)[name], hourly_means(buckets)[name])[0, 1] > 0.6


def test_single_auctions_are_spread_like_those_of_a_real_campaign(log, shared):
    price, value = pl.col("price").clip(1), pl.col("value")
    real, simulated = (
        auctions.select(
            price.std() / price.mean(),
            log_price_spread=price.log().std(),
            log_value_spread=value.log().std(),
            correlation=pl.corr(price.log(), value.log()),
        ).row(0)
        for auctions in (pl.read_parquet(shared("ipinyou/sequences/1458.parquet")).head(70_000), log)
    )
    assert simulated == pytest.approx(real, rel=0.15)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"days": 0}, "--days is 0; use a whole number of 1 or more"),
        ({"days": 1.5}, "--days is 1.5; use a whole number"),
        ({"auctions_per_day": -5}, "--auctions-per-day is -5; use"),
        ({"campaigns": 0}, "--campaigns is 0; use"),
        ({"seed": -1}, "--seed is -1; use a whole number of 0 or more"),
        ({"campaigns": 10_000}, "--campaigns is 10,000; lower it to 9,999"),
        ({"days": 200_001, "auctions_per_day": 1}, "--days x --campaigns is 200,001; lower it to 200,000"),
        ({"auctions_per_day": 10**30}, "--auctions-per-day .* lower it to 200,000,000"),
        ({"days": np.int64(4), "auctions_per_day": np.int64(2**62)}, "--auctions-per-day .* lower it"),
    ],
)
def test_bad_arguments_name_the_flag_and_the_mend(arguments, message):
    with pytest.raises(SettingsError, match=message):
        simulate(**arguments)
