import numpy as np
import polars as pl
import pytest

from bidwright.errors import SettingsError
from bidwright.market.featured import TRUTH, simulate_features
from bidwright.market.synthetic import simulate


def test_outcomes_follow_the_true_rates_and_prices_follow_the_features():
    log = simulate_features(2, 50_000, click_rate=0.05, truth=True)
    assert log["true_click_rate"].mean() == pytest.approx(0.05, rel=0.001)
    for _, half in log.group_by(pl.col("true_click_rate") > 0.05):
        for event in ("click", "conversion"):
            expected = half[f"true_{event}_rate"].sum()
            assert abs(half[event].sum() - expected) < 4 * expected**0.5
    assert (log["conversion"] <= log["click"]).all()
    assert np.corrcoef(log["price"].log(), log["true_click_rate"].log())[0, 1] > 0.05


def test_it_keeps_the_markets_times_and_hides_the_truth():
    log = simulate_features(2, 300, campaigns=2, seed=4)
    assert log["campaign", "time"].equals(simulate(2, 300, campaigns=2, seed=4)["campaign", "time"])
    assert log.equals(simulate_features(2, 300, campaigns=3, seed=4, truth=True)[:1200].drop(TRUTH))
    assert "value" not in log.columns


@pytest.mark.parametrize("arguments", [{"click_rate": 0}, {"click_rate": float("nan")}, {"days": 0}], ids=str)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(SettingsError):
        simulate_features(**arguments)
