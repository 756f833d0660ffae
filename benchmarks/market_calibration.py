"""Prints the same statistics of iPinYou's logs and of the simulated market, as a Markdown table."""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from bidwright.market.synthetic import BUCKETS_PER_DAY, simulate

IPINYOU = Path(__file__).resolve().parents[2] / "shared" / "data" / "ipinyou"
TRAINING_SHARE = 0.7  # The later rows are test episodes elsewhere, so nothing is fitted to them.
MIN_BUCKET_AUCTIONS = 20  # Fewer are the stragglers of a pause, and their mean price is noise.
MIN_DAYS = 3
BURST_RATIO = 2

# Spreads depend on a log's length and density, so these are about those of a real campaign.
SIMULATED_DAYS, SIMULATED_AUCTIONS_PER_DAY, SIMULATED_CAMPAIGNS = 5, 270_000, 40


def real_totals():
    """One table of five-minute totals a campaign."""
    return (
        pl.read_csv(IPINYOU / "five-minute-totals.csv", try_parse_dates=True)
        # A `prev` row opens a run of buckets, where a campaign that resumes can buy hundreds of times its usual volume.
        .filter(pl.len().over("campaign", "start") == (pl.col("source") == "row").sum().over("campaign", "start"))
        # On three days, the training and the test split each hold a part of the same buckets.
        .group_by("campaign", "start")
        .agg(auctions=pl.col("impressions").sum(), cost=pl.col("cost").sum())
        .partition_by("campaign")
    )


def real_auctions():
    logs = map(pl.read_parquet, sorted((IPINYOU / "sequences").glob("*.parquet")))
    return [log.head(round(TRAINING_SHARE * len(log))) for log in logs]


def five_minute_totals(log):
    return log.group_by(start=pl.col("time").dt.truncate("5m")).agg(auctions=pl.len(), cost=pl.col("price").sum())


def rhythm_terms(hours):
    angles = 2 * np.pi * np.outer(hours, [1, 2]) / 24
    return np.hstack([np.cos(angles), np.sin(angles)])


def decompose(bucket, series):
    """Splits a series by least squares into (the rhythm in each bucket of a day, day levels, residuals)."""
    day, bucket_of_day = np.divmod(bucket, BUCKETS_PER_DAY)
    terms = rhythm_terms((np.arange(BUCKETS_PER_DAY) + 0.5) * 24 / BUCKETS_PER_DAY)
    design = np.hstack([terms[bucket_of_day], day[:, None] == np.unique(day)])
    fit = np.linalg.lstsq(design, series)[0]
    rhythm_weights, day_levels = np.split(fit, [terms.shape[1]])
    return terms @ rhythm_weights, day_levels, series - design @ fit


def rank_correlation(first, second):
    return np.corrcoef(first.argsort().argsort(), second.argsort().argsort())[0, 1]


def autocorrelation(bucket, residuals, lag):
    """Over the pairs of buckets that are both present, so that a gap joins nothing."""
    _, earlier, later = np.intersect1d(bucket + lag, bucket, return_indices=True)
    return rank_correlation(residuals[earlier], residuals[later])


def movement_statistics(name, bucket, rhythm, day_levels, residuals):
    return {
        f"{name}: daily peak / trough": np.exp(np.ptp(rhythm)),
        f"{name}: peak hour": rhythm.argmax() * 24 / BUCKETS_PER_DAY,
        f"{name}: trough hour": rhythm.argmin() * 24 / BUCKETS_PER_DAY,
        f"{name}: spread of day levels": day_levels.std(ddof=1),
        f"{name}: change from day to day": np.sqrt(np.mean(np.diff(day_levels) ** 2)),
        f"{name}: residual spread": residuals.std(),
        f"{name}: residual autocorrelation, 5 min": autocorrelation(bucket, residuals, 1),
        f"{name}: residual autocorrelation, 1 h": autocorrelation(bucket, residuals, 12),
    }


def bucket_statistics(totals):
    """Describes a campaign's five-minute totals, on the days that are at least half there. Empty if too few are."""
    day = pl.col("start").dt.date()
    totals = totals.filter(pl.col("auctions") >= MIN_BUCKET_AUCTIONS)
    totals = totals.filter(pl.len().over(day) >= BUCKETS_PER_DAY / 2).sort("start")
    if (days := totals.select(day).n_unique()) < MIN_DAYS:
        return {}
    bucket = totals["start"].dt.epoch("s").to_numpy() // 300
    *volume, volume_residuals = decompose(bucket, totals["auctions"].log().to_numpy())
    *price, price_residuals = decompose(bucket, (totals["cost"] / totals["auctions"]).log().to_numpy())
    in_burst = volume_residuals > np.log(BURST_RATIO)
    bursts = np.count_nonzero(~np.isin(bucket[in_burst] - 1, bucket[in_burst]))
    return {
        **movement_statistics("Volume", bucket, *volume, volume_residuals),
        "Volume: bursts a day": bursts * BUCKETS_PER_DAY / len(bucket),
        "Volume: burst size, times the expected": np.exp(volume_residuals[in_burst].mean()) if bursts else np.nan,
        "Volume: share of buckets in a pause": 1 - len(bucket) / (days * BUCKETS_PER_DAY),
        **movement_statistics("Mean price", bucket, *price, price_residuals),
        "Correlation of volume and price residuals": rank_correlation(volume_residuals, price_residuals),
    }


def auction_statistics(log):
    price, value = log["price"].to_numpy(), log["value"].to_numpy()
    log_price, log_value = np.log(np.maximum(price, 1)), np.log(value)
    return {
        "Price: mean": price.mean(),
        "Price: standard deviation / mean": price.std() / price.mean(),
        "Price: spread": log_price.std(),
        "Price: 99th percentile": np.quantile(price, 0.99),
        "Value: mean, per thousand": 1000 * value.mean(),
        "Value: standard deviation / mean": value.std() / value.mean(),
        "Value: spread": log_value.std(),
        "Correlation of log price and log value": np.corrcoef(log_price, log_value)[0, 1],
    }


def print_rows(real, simulated):
    """Each argument holds a mapping of statistics for each campaign."""
    for name in real[0]:
        real_figures, simulated_figures = ([campaign[name] for campaign in side] for side in (real, simulated))
        low, median, high = np.nanquantile(real_figures, [0, 0.5, 1])
        figures = [median, low, high, np.nanmedian(simulated_figures)]
        cells = [f"{figure:.{0 if figure >= 50 else 1 if figure >= 2 else 2}f}" for figure in figures]
        print("| {} | {} | {} to {} | {} |".format(name, *cells))


def main():
    if not IPINYOU.is_dir():
        sys.exit("../shared/data/ipinyou is absent; public data is not part of the project.")
    real_buckets = [statistics for statistics in map(bucket_statistics, real_totals()) if statistics]
    real_singles = [auction_statistics(log) for log in real_auctions()]
    simulated_buckets, simulated_singles = [], []
    for seed in range(SIMULATED_CAMPAIGNS):
        log = simulate(SIMULATED_DAYS, SIMULATED_AUCTIONS_PER_DAY, seed=seed)
        simulated_buckets.append(bucket_statistics(five_minute_totals(log)))
        simulated_singles.append(auction_statistics(log))

    print("| Statistic | iPinYou, median | iPinYou, range | Simulated, median |\n|---|---|---|---|")
    print_rows(real_buckets, simulated_buckets)
    print_rows(real_singles, simulated_singles)
    print(
        f"\nCampaigns: {len(real_buckets)} real ones with five-minute totals, {len(real_singles)} with single "
        f"auctions, and {SIMULATED_CAMPAIGNS} simulated."
    )


if __name__ == "__main__":
    main()
