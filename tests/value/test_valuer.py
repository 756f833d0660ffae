from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from bidwright import FLB, Opening, Terms, read_log, replay
from bidwright.errors import DataError, ModelError
from bidwright.files.models import read_model, write_model
from bidwright.logs.auction_log import AuctionLog, Episode
from bidwright.market.featured import TRUTH, simulate_features
from bidwright.market.optimum import hindsight_optimum
from bidwright.value.valuer import LEAST_CONVERSIONS, Valuer, ValuerDescription, fit_valuer

SIZE, DAYS = 4000, 5
RNG = np.random.default_rng(0)
FEATURES = pl.DataFrame({"device": RNG.choice(["phone", "tv"], SIZE * DAYS)})
ON_PHONE = FEATURES["device"].to_numpy() == "phone"
DRAWS = RNG.random(SIZE * DAYS)
CLICK = (np.where(ON_PHONE, 0.3, 0.1) > DRAWS).astype(np.uint8)
CONVERSION = (np.where(ON_PHONE, 0.02, 0.06) > DRAWS).astype(np.uint8)
FEW = CONVERSION * (CONVERSION.cumsum() < LEAST_CONVERSIONS)
IN_ORDER = [range(day * SIZE, (day + 1) * SIZE) for day in range(DAYS)]


def log_with(features):
    return AuctionLog({}, {"log.csv": SIZE * DAYS}, features=features)


def fit(days=IN_ORDER, **outcomes):
    blank = Episode(0, np.ones(SIZE), np.full(SIZE, np.nan), np.array([0, SIZE]))
    episodes = [
        replace(blank, name=day, log_rows=rows, **{event: counts[rows] for event, counts in outcomes.items()})
        for day, rows in enumerate(days)
    ]
    return fit_valuer(log_with(FEATURES), episodes[:-1], episodes[-1:])


@pytest.mark.parametrize("days", [IN_ORDER, RNG.permutation(SIZE * DAYS).reshape(DAYS, -1)], ids=["sorted", "shuffled"])
def test_each_auction_gets_the_rates_of_its_own_row(days):
    valuer, training, later = fit(days, click=CLICK, conversion=CONVERSION)
    assert valuer.event == "conversion"
    for episode in training + later:
        on_phone = ON_PHONE[episode.log_rows]
        np.testing.assert_allclose(episode.expected("click"), np.where(on_phone, 0.3, 0.1), rtol=0.12)
        np.testing.assert_allclose(episode.value, np.where(on_phone, 0.02, 0.06), rtol=0.25)
        np.testing.assert_array_equal(episode.expected("conversion"), episode.value)


@pytest.mark.parametrize(
    ("outcomes", "event", "other", "reason"),
    [
        ({"click": CLICK}, "click", "conversion", "no 'conversion' column"),
        ({"click": CLICK, "conversion": FEW}, "click", "conversion", "needs 100, and its training episodes held 99"),
        ({"conversion": FEW}, "conversion", "click", "no 'click' column"),
        ({"click": 0 * CLICK, "conversion": FEW}, "conversion", "click", "held 0"),
    ],
)
def test_what_cannot_be_predicted_says_why(outcomes, event, other, reason):
    valuer, _, (episode,) = fit(**outcomes)
    assert list(valuer.models) == [valuer.event] == [event]
    np.testing.assert_array_equal(episode.expected(event), episode.value)
    for unknown, message in ((other, reason), ("revenue", "not revenue")):
        with pytest.raises(DataError, match=message):
            episode.expected(unknown)


def test_later_outcomes_and_repeated_clicks_change_no_value():
    altered = np.concatenate([3 * CLICK[:-SIZE], 1 - CLICK[-SIZE:]])
    (_, training, later), (_, training_again, later_again) = fit(click=CLICK), fit(click=altered)
    for episode, again in zip(training + later, training_again + later_again, strict=True):
        np.testing.assert_array_equal(episode.value, again.value)


def test_training_needs_an_episode_and_an_event():
    with pytest.raises(DataError, match="0 to 3, hold no click"):
        fit(click=CLICK * (np.arange(len(CLICK)) >= len(CLICK) - SIZE))
    with pytest.raises(DataError, match="no training episode"):
        fit(IN_ORDER[:1], click=CLICK)


def test_on_a_log_as_read_lambda_carries_over_and_a_replay_wins_near_the_truth():
    frame = simulate_features(1, 200_000, click_rate=0.1, truth=True).drop("conversion")
    log = read_log(frame.drop(TRUTH), episode_size=25_000)
    *earlier, last = log.campaigns["sim-0001"]
    valuer, training, (later,) = fit_valuer(log, earlier, [last])
    terms, true = Terms(later.total_cost / 16), frame["true_click_rate"].to_numpy()[later.log_rows]
    out_of_fold, final = (hindsight_optimum(each, terms) for each in (training[0], *valuer.apply(log, earlier[:1])))
    assert out_of_fold.lambda_ == pytest.approx(final.lambda_, rel=0.03)
    outcome = replay(FLB(), later, Opening.of(later, terms, hindsight_optimum(later, terms).lambda_), trace=True)
    assert true[outcome.won].sum() >= 0.95 * hindsight_optimum(replace(later, value=true), terms).value
    requests = frame[later.log_rows.start :].head(100).iter_rows(named=True)
    np.testing.assert_allclose([valuer.models["click"].score(each) for each in requests], later.value[:100])


def test_a_saved_valuer_gives_the_same_values_and_misses_its_columns(tmp_path):
    valuer, _, later = fit(click=CLICK, conversion=CONVERSION)
    write_model(tmp_path / "model", "value", valuer.describe(), valuer.learned())
    restored = Valuer.restore(*read_model(tmp_path / "model", "value", ValuerDescription))
    np.testing.assert_equal(restored.apply(log_with(FEATURES), later)[0].predictions, later[0].predictions)
    with pytest.raises(ModelError, match=r"reads 'device', which log\.csv lacks"):
        restored.apply(log_with(FEATURES.rename({"device": "screen"})), later)
    with pytest.raises(ModelError, match="read without features"):
        restored.apply(log_with(None), later)
