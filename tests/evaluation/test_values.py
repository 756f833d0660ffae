"""Backtests and models on logs that have features in place of values."""

import os

import polars as pl
import pytest

import bidwright
from bidwright.errors import DataError, ModelError
from bidwright.value.valuer import fit_valuer

TABLE = bidwright.simulate_features(days=5, auctions_per_day=2000, click_rate=0.1).drop("conversion")
DAY = pl.col("time").dt.day()
OPTIONS = {"budget_fraction": 0.1}


class Recording(bidwright.Bidder):
    trained_on = []  # noqa: RUF012

    def fit(self, training):
        self.trained_on[:] = training.episodes

    def decide(self, now):
        return bidwright.Orders(self.opening.lambda_0)


def test_a_backtest_equals_one_on_the_values_that_training_episodes_give():
    log = bidwright.read_log(TABLE)
    episodes = log.campaigns["sim-0001"]
    _, training, test = fit_valuer(log, episodes[:3], episodes[3:])
    values = pl.concat(pl.Series(episode.value) for episode in [*training, *test])
    results = bidwright.backtest(TABLE, "lp,bslb", **OPTIONS)
    assert results.rows == bidwright.backtest(TABLE.with_columns(value=values), "lp,bslb", **OPTIONS).rows
    assert "--score clicks" in results.notes[0]


def test_the_clicks_of_test_episodes_change_no_value():
    flipped = TABLE.with_columns(click=pl.when(DAY > 3).then(1 - pl.col("click")).otherwise("click"))
    rows = (bidwright.backtest(table, "bslb", **OPTIONS).rows for table in (TABLE, flipped))
    assert all(one.value == other.value and one.clicks != other.clicks for one, other in zip(*rows, strict=True))


def test_rolling_fits_anew_for_each_episode_and_may_start_from_another_log():
    one_by_one = [
        bidwright.backtest(TABLE.filter(count + 1 >= DAY), "lp", train_episodes=count, **OPTIONS).rows[0]
        for count in (3, 4)
    ]
    assert bidwright.backtest(TABLE, "lp", rolling=True, train_episodes=3, **OPTIONS).rows == one_by_one
    earlier, later = TABLE.filter(DAY <= 3), TABLE.filter(DAY > 3)
    assert bidwright.backtest(later, "lp", train=earlier, rolling=True, **OPTIONS).rows == one_by_one
    assert (
        bidwright.backtest(later, "lp", train=earlier, **OPTIONS).rows
        == bidwright.backtest(TABLE, "lp", **OPTIONS).rows
    )


def test_a_saved_model_applies_its_value_model_and_knows_its_episodes_again(tmp_path):
    bidwright.train(TABLE, "auto", train_episodes=4, **OPTIONS).save(tmp_path / "model")
    model = bidwright.load(tmp_path / "model")
    assert list(model.valuers) == ["sim-0001"]
    direct = bidwright.backtest(TABLE, "auto", train_episodes=4, **OPTIONS).rows
    assert bidwright.backtest(TABLE, model=model).rows == direct
    assert bidwright.backtest(TABLE.filter(DAY == 5), model=model, train_episodes=0).rows == direct
    assert not bidwright.train(TABLE.with_columns(value=1), "flb", **OPTIONS).valuers


def test_a_model_remembers_its_columns_and_features_where_the_log_has_them(tmp_path):
    own = TABLE.rename({"price": "paid"}).with_columns(value=1)
    reading = {"columns": {"Price": "Paid"}, "features": ["device", "viewability"]}
    bidwright.train(own, "auto", **reading, **OPTIONS).save(tmp_path / "model")
    direct = bidwright.backtest(own, "auto", **reading, **OPTIONS).rows
    assert bidwright.backtest(own, model=tmp_path / "model").rows == direct
    assert bidwright.backtest(TABLE, model=tmp_path / "model").rows == direct
    bare = own.select("time", "campaign", "paid", "value")
    assert "its own values are used" in bidwright.backtest(bare, model=tmp_path / "model").notes[0]


def test_a_model_that_remembers_columns_reads_a_pipe():
    own = pl.DataFrame({"paid": [3, 1, 2] * 20, "value": [1, 2, 3] * 20})
    model = bidwright.train(own, "flb", budget=5, episode_size=6, columns={"price": "paid"})
    reader, writer = os.pipe()
    with os.fdopen(reader):
        with os.fdopen(writer, "w") as pipe:
            pipe.write(own.write_csv())
        assert bidwright.backtest(f"/dev/fd/{reader}", model=model).rows == bidwright.backtest(own, model=model).rows


def test_values_of_two_kinds_are_not_mixed():
    valued = TABLE.with_columns(value=1)
    with pytest.raises(ModelError, match="trained on a log's own values"):
        bidwright.backtest(TABLE, model=bidwright.train(valued, "flb", **OPTIONS))
    with pytest.raises(DataError, match="Only one of"):
        bidwright.backtest(TABLE, "flb", train=valued, **OPTIONS)
    with pytest.raises(DataError, match="the value model needs one"):
        bidwright.backtest(TABLE, budget=9, train_episodes=0)


def test_a_lost_auction_does_not_count_as_an_ad_that_nobody_clicked():
    won = pl.int_range(pl.len()) % 4 == 0
    price, click = pl.when(won).then("price"), pl.when(won).then("click")
    bidwright.backtest(
        TABLE.with_columns(won=won, bid=won * pl.col("price"), price=price, click=click), Recording(), **OPTIONS
    )
    for episode in Recording.trained_on:
        assert episode.value.mean() == pytest.approx(TABLE["click"].mean(), rel=0.25)
    assert len(Recording.trained_on) == 3
