import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from bidwright.errors import DataError
from bidwright.value import fitting
from bidwright.value.calibration import intercept_for, platt_slope
from bidwright.value.fitting import fit_value_model, fold_bounds
from tests.value.scoring import log_loss, share_of_true_value

ROWS = 40_000


def clicks(rates, seed=0):
    return np.random.default_rng(seed).random(len(rates)) < rates


def test_it_is_calibrated_within_5_percent_in_each_fifth_of_later_rows(simulated):
    (model, _), features, log = simulated
    predicted, true = model.predict(features), log["true_click_rate"].to_numpy()
    fifths = predicted.argsort().reshape(5, -1)
    np.testing.assert_allclose(predicted[fifths].sum(axis=1), true[fifths].sum(axis=1), rtol=0.05)


def test_bidding_on_it_wins_95_percent_of_what_the_true_rates_win(simulated):
    (model, _), features, log = simulated
    true, price = log["true_click_rate"].to_numpy(), log["price"].to_numpy()
    assert share_of_true_value(model.predict(features), true, price) >= 0.95
    assert share_of_true_value(np.full(len(true), true.mean()), true, price) < 0.85


def test_out_of_fold_values_are_on_the_scale_of_later_ones(simulated):
    (model, out_of_fold), features, _ = simulated
    quantiles = [0.05, 0.5, 0.95]
    np.testing.assert_allclose(*(np.quantile(each, quantiles) for each in (out_of_fold, model.predict(features))), 0.03)


def test_out_of_fold_values_know_nothing_of_their_own_fold():
    site = np.random.default_rng(1).integers(20, size=ROWS)
    site[:500] = 99  # seen only in the first fold, and always clicked
    clicked = clicks(np.where(site == 99, 1, np.where(site < 10, 0.02, 0.1)))
    model, out_of_fold = fit_value_model(pl.DataFrame({"site": [f"s{each}" for each in site]}), clicked)
    assert out_of_fold[:500].max() < 0.1
    assert model.terms[0].cell_weigher()("s99") > 1


def test_most_columns_of_noise_are_dropped():
    frame = pl.DataFrame(np.random.default_rng(1).integers(10, size=(ROWS, 40)))
    model, _ = fit_value_model(frame, clicks(np.where(frame["column_7"] < 5, 0.01, 0.03)))
    assert "column_7" in model.feature_names
    assert len(model.feature_names) <= 10


def test_a_column_of_a_type_that_no_request_can_match_is_refused():
    with pytest.raises(DataError, match="'nested' is of type Struct"):
        fit_value_model(pl.DataFrame({"nested": [{"a": 1}, {"a": 2}]}), [0, 1])


def test_common_levels_get_their_observed_rates_though_negatives_are_sampled():
    kind = np.random.default_rng(1).integers(3, size=1_000_000)
    clicked = clicks(np.array([0.0005, 0.002, 0.006])[kind])
    model, out_of_fold = fit_value_model(pl.DataFrame({"kind": kind}), clicked)
    observed = [clicked[kind == level].mean() for level in range(3)]
    np.testing.assert_allclose([model.score({"kind": level}) for level in range(3)], observed, rtol=0.04)
    assert out_of_fold.sum() == pytest.approx(clicked.sum(), rel=1e-4)


def test_each_kind_of_column_is_read_as_it_should_be():
    rng = np.random.default_rng(2)
    code, real, wide = rng.integers(30, size=ROWS), rng.random(ROWS), rng.integers(10**9, size=ROWS)
    tags, gap = rng.integers(200, size=(ROWS, 3)), rng.random(ROWS) < 0.3
    tagged = (tags < 20).any(axis=1)
    frame = pl.DataFrame(
        {
            "code": code,
            "real": np.where(gap, np.nan, real),
            "wide": wide,
            "tags": [",".join(map(str, row)) for row in tags],
            "id": [f"bid-{row}" for row in range(ROWS)],
            "counter": np.arange(ROWS),
            "constant": np.ones(ROWS),
        }
    )
    log_odds = -4.0 + code % 2 + np.where(gap, 2, real > 0.5) + (wide > 5 * 10**8) + tagged
    model, _ = fit_value_model(frame, clicks(expit(log_odds)))
    assert model.feature_names == ["code", "real", "wide", "tags"]
    low = {"code": 4, "real": 0.1, "wide": 7, "tags": "50,60,70"}
    for change in ({"code": 5}, {"real": 0.9}, {"real": None}, {"wide": 10**12}, {"tags": "50,3,unseen"}):
        assert model.score(low | change) > 1.7 * model.score(low), change
    assert model.score(low | {"code": 4}) < model.score(low | {"code": "unseen"}) < model.score(low | {"code": 5})


def test_a_model_keeps_only_its_strongest_weights_and_stays_calibrated(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_WEIGHTS", 50)
    site = np.random.default_rng(3).integers(500, size=ROWS)
    frame, clicked = pl.DataFrame({"site": [f"s{each}" for each in site]}), clicks(np.where(site < 25, 0.4, 0.02))
    model, _ = fit_value_model(frame, clicked)
    assert len(model.learned()["weights"]) == 50
    assert model.predict(frame).mean() == pytest.approx(clicked.mean(), rel=0.01)
    assert model.score({"site": "s1"}) > 0.25


@pytest.mark.parametrize("rows", [2, 7, 1000])
@pytest.mark.parametrize("columns", [[], ["null"], ["text", "real"]], ids=str)
def test_one_click_or_no_useful_column_gives_the_mean_rate(rows, columns):
    frame = pl.DataFrame({"null": [None] * rows, "text": ["a"] * rows, "real": np.cos(np.arange(rows))})
    frame = frame[columns] if columns else pl.DataFrame(height=rows)
    model, out_of_fold = fit_value_model(frame, [3] + [0] * (rows - 1))
    np.testing.assert_allclose([*out_of_fold, *model.predict(frame), model.score({})], 1 / rows, rtol=0.2)


def test_a_feature_that_gives_the_label_away_keeps_every_number_finite():
    clicked = clicks(np.full(5000, 0.02))
    model, out_of_fold = fit_value_model(pl.DataFrame({"tell": clicked, "again": clicked}), clicked)
    assert log_loss(clicked, out_of_fold) < 0.01
    assert 0 < model.score({"tell": False}) < model.score({"tell": True}) < 1


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        ([0, 0, 0], "0 have the event"),
        ([1, 1, 2], "3 have the event"),
        ([0, 1], "one a row"),
        ([0, 1, np.nan], "missing"),
    ],
)
def test_unusable_outcomes_are_refused(outcomes, message):
    with pytest.raises(DataError, match=message):
        fit_value_model(pl.DataFrame({"a": [1, 2, 3]}), outcomes)


def test_folds_are_whole_episodes_unless_one_would_hold_half_the_rows():
    assert fold_bounds(100, [18, 5, 20, 14, 28, 15]) == [0, 18, 43, 57, 85, 100]
    assert fold_bounds(100, [30, 30, 40]) == [0, 30, 60, 100]
    assert fold_bounds(100, [5, 90, 5]) == fold_bounds(100, []) == [0, 20, 40, 60, 80, 100]


def test_calibration_agrees_with_scipys_optimum():
    log_odds = np.random.default_rng(4).normal(size=ROWS)
    clicked = clicks(expit(0.6 * log_odds - 1))
    best = minimize(lambda line: log_loss(clicked, expit(line[0] * log_odds + line[1])), [1, 0]).x
    slope = platt_slope(log_odds, clicked)
    np.testing.assert_allclose([slope, intercept_for(slope * log_odds, clicked.mean())], best, atol=0.005)


def test_it_beats_a_constant_on_ipinyou(shared):
    train, test = (
        pl.read_csv(shared(f"ipinyou/features/2997.{part}.csv.gz"), infer_schema_length=None)
        for part in ("train", "test")
    )
    model, _ = fit_value_model(train.drop("click", "price", "pctr"), train["click"])
    clicked = test["click"].to_numpy()
    assert log_loss(clicked, model.predict(test)) < log_loss(clicked, train["click"].mean())
