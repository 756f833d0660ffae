"""The value model against scikit-learn's FeatureHasher and LogisticRegression, on a simulated log."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression

from benchmarks.speed.timing import Comparison, seconds
from bidwright.market.featured import TRUTH, simulate_features
from bidwright.value.fitting import fit_value_model

ROWS, REQUESTS = 1_000_000, 20_000
HASHER = FeatureHasher(2**18, input_type="string", alternate_sign=False)


def features_of(log: pl.DataFrame) -> pl.DataFrame:
    return log.drop("campaign", "time", "price", "click", "conversion", *TRUTH, strict=False)


def peer_tokens(features: pl.DataFrame) -> list[list[str]]:
    """Made in Polars, with the real number binned and the list split, as a user who knew the log would."""
    binned = features.drop("interests").with_columns((pl.col("viewability") * 10).floor())
    named = [pl.lit(f"{name}=") + pl.col(name).cast(pl.String).fill_null("") for name in binned.columns]
    return binned.select(pl.concat_list(*named, features["interests"].str.split(","))).to_series().to_list()


def peer_fit(features: pl.DataFrame, clicked: np.ndarray, strength: float = 0.1) -> LogisticRegression:
    return LogisticRegression(C=strength).fit(HASHER.transform(peer_tokens(features)), clicked)


def comparisons() -> Iterator[Comparison]:
    for rows, rate in ((ROWS, 0.005), (ROWS // 4, 0.1)):
        log = simulate_features(1, rows, seed=7, click_rate=rate)
        features, clicked = features_of(log), log["click"].to_numpy()
        ours, theirs = (
            seconds(lambda fit=fit, features=features, clicked=clicked: fit(features, clicked), repeats=1)
            for fit in (fit_value_model, peer_fit)
        )
        work = f"Fitting a value model with five folds and calibration, {rows:,} rows, {rate:.1%} clicked"
        yield Comparison(work, ours, "scikit-learn, hashing and one fit", theirs, "s")

    model, peer = fit_value_model(features, clicked).model, peer_fit(features, clicked)
    ours = seconds(lambda: model.predict(features), repeats=3)
    theirs = seconds(lambda: peer.predict_proba(HASHER.transform(peer_tokens(features))), repeats=1)
    yield Comparison("Valuing a table of 8 features", rows / ours, "scikit-learn", rows / theirs, "rows/s")

    requests, tokens, weights = features[:REQUESTS].to_dicts(), peer_tokens(features[:1000]), peer.coef_[0]
    ours = seconds(lambda: [model.score(request) for request in requests]) / len(requests)
    theirs = seconds(lambda: [expit(HASHER.transform([each]) @ weights + peer.intercept_) for each in tokens], 3)
    yield Comparison("Valuing one request", ours * 1e6, "FeatureHasher and a product", theirs / len(tokens) * 1e6, "us")
