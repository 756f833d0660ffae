"""Budgets, targets and price units that a log's format states."""

from dataclasses import replace

import polars as pl
import pytest

import bidwright
from bidwright.errors import DataError, SettingsError
from bidwright.evaluation.parallel import parts
from tests.markets import random_table

PLAIN = random_table(campaigns="12")
TERMS = {"1": {"budget": 500, "target_cpa": 4000}, "2": {"budget": 900, "target_cpa": 2000}}
PERIODS = PLAIN.select(
    deliveryPeriodIndex="episode",
    advertiserNumber="campaign",
    timeStepIndex="slot",
    pValue="value",
    leastWinningCost="price",
    budget=pl.col("campaign").replace_strict({"1": 500, "2": 900}),
    CPAConstraint=pl.col("campaign").replace_strict({"1": 4000, "2": 2000}),
)


def terms_of(results):
    return {(row.campaign, row.budget, row.target) for row in results.rows}


def test_each_campaign_bids_under_its_stated_terms():
    results = bidwright.backtest(PERIODS, "pid")
    alone = [bidwright.backtest(PLAIN.drop("click").filter(campaign=name), "pid", **TERMS[name]) for name in TERMS]
    assert results.rows == [row for each in alone for row in each.rows]
    assert "has the budget and CPA target that" in results.notes[0]
    assert results.target_kind == "cpa"


@pytest.mark.parametrize(
    ("options", "terms", "note"),
    [
        ({"budget": 70}, [(70, None), (70, None)], "budget and CPA target, which the options override"),
        ({"budget": 70, "stated_target": True}, [(70, 4000), (70, 2000)], "budget, which the options override"),
        ({"target_cpa": 30}, [(500, 30), (900, 30)], "CPA target, which the options override"),
        ({"stated_target": False}, [(500, None), (900, None)], "CPA target, which the options override"),
    ],
)
def test_a_stated_term_gives_way_only_with_a_note(options, terms, note):
    results = bidwright.backtest(PERIODS, "lp", **options)
    assert terms_of(results) == {(name, *own) for name, own in zip("12", terms, strict=True)}
    assert note in " ".join(results.notes)


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (PERIODS, {"bidder": "flb"}, "--no-stated-target drops. flb can't hold"),
        (PERIODS, {"stated_target": True, "target_cpc": 3}, "Give one of them"),
        (PLAIN, {"budget": 9, "stated_target": True}, "states no CPA target"),
    ],
    ids=["bidder", "two targets", "none stated"],
)
def test_a_stated_target_that_cannot_hold_is_refused(log, options, message):
    with pytest.raises(SettingsError, match=message):
        bidwright.backtest(log, **options)


def test_a_model_follows_the_logs_terms_or_else_remembers_its_own(tmp_path):
    bidwright.train(PERIODS, "pid").save(model := tmp_path / "model")
    assert bidwright.backtest(PERIODS, model=model).rows == bidwright.backtest(PERIODS, "pid").rows
    assert terms_of(bidwright.backtest(PLAIN, model=model)) == {("1", 500, 4000), ("2", 900, 2000)}
    assert terms_of(bidwright.backtest(PERIODS.with_columns(budget=7), model=model)) == {("1", 7, 4000), ("2", 7, 2000)}
    assert terms_of(bidwright.backtest(PERIODS, model=model, budget=7, stated_target=False)) == {
        ("1", 7, None),
        ("2", 7, None),
    }


def test_a_log_that_is_read_in_parts_states_the_same_terms(tmp_path, monkeypatch):
    PERIODS.write_parquet(log := tmp_path / "periods.parquet")
    whole = bidwright.backtest(log, "pid")
    monkeypatch.setattr(parts, "ROWS_IN_MEMORY", 1000)
    assert bidwright.backtest(log, "pid") == whole


def test_a_campaign_whose_periods_disagree_fails_alone():
    wavering = PERIODS.with_columns(pl.col("budget") + pl.col("deliveryPeriodIndex") * (pl.col("budget") == 900))
    results = bidwright.backtest(wavering, "lp")
    assert terms_of(results) == {("1", 500, 4000)}
    assert "more than one budget" in results.failures["2"]


def test_a_format_with_cpm_prices_is_taken_at_its_word():
    log = replace(bidwright.read_log(PLAIN), price_unit="cpm")
    results = bidwright.backtest(log, "flb", budget=0.5)
    assert results.rows == bidwright.backtest(PLAIN, "flb", budget=0.5, price_unit="cpm").rows
    assert "per thousand" in results.notes[0]
    assert bidwright.backtest(log, "flb", budget=500, price_unit="impression") == bidwright.backtest(
        PLAIN, "flb", budget=500
    )
    assert bidwright.train(log, "flb", budget_fraction=0.1).budgeting.price_unit == "cpm"
    assert "--price-unit cpm" in bidwright.backtest(log, model=bidwright.train(PLAIN, "flb", budget=500)).notes[0]


def test_training_checks_the_events_of_a_target_as_a_backtest_does():
    assert "taken as the expected click" in bidwright.train(PLAIN, "lp", budget=900, target_cpc=50).notes[0]
    with pytest.raises(DataError, match="can't be the chance of a click"):
        bidwright.train(PLAIN.with_columns(value=5), "lp", budget=900, target_cpc=50)


def test_a_value_of_one_buys_impressions_and_predicts_no_event():
    prices, ones = PLAIN.drop("value"), {"columns": {"value": "1"}, "budget": 900}
    expected = bidwright.backtest(PLAIN.with_columns(value=1), "bslb", budget=900).rows
    assert bidwright.backtest(prices, model=bidwright.train(prices, "bslb", **ones)).rows == expected
    with pytest.raises(DataError, match="no click can be expected"):
        bidwright.backtest(prices, target_cpc=50, **ones)


def test_a_model_under_another_price_unit_gets_a_note():
    model = bidwright.train(PLAIN, "flb", budget=900)
    assert "not converted" in bidwright.backtest(PLAIN, model=model, price_unit="cpm").notes[0]
    assert not bidwright.backtest(PLAIN, model=model, price_unit="impression").notes
