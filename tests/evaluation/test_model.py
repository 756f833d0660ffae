import numpy as np
import polars as pl
import pytest

import bidwright
from bidwright.errors import DataError, ModelError, SettingsError
from tests.markets import random_table

TABLE = random_table(episodes=10)


def test_a_model_is_never_tested_on_its_training_episodes_by_default():
    model = bidwright.train(TABLE, "rlb", budget=900, train_episodes=9)
    assert [row.episode for row in bidwright.backtest(TABLE, model=model).rows] == [9]
    asked_for = bidwright.backtest(TABLE, model=model, train_episodes=7)
    assert [row.episode for row in asked_for.rows] == [7, 8, 9]
    assert "2 test episodes were trained on" in asked_for.notes[0]
    with pytest.raises(DataError, match="none is left for a fair test"):
        bidwright.backtest(TABLE, model=bidwright.train(TABLE, "rlb", budget=900, train_episodes="all"))


def test_a_model_carries_its_budget_and_lambda_to_a_log_of_new_days(tmp_path):
    bidwright.train(TABLE[:1400], "bslb", budget_fraction=0.1, train_episodes="all").save(tmp_path / "model")
    later = bidwright.backtest(TABLE[1400:], model=tmp_path / "model", train_episodes=0)
    assert later == bidwright.backtest(TABLE, "bslb", budget_fraction=0.1)


def test_a_models_options_stand_until_others_are_given():
    table = TABLE.drop("episode", "slot")
    model = bidwright.train(table, "flb", budget=900, max_bid=20, episode_size=100, slots=5)
    for given in ({}, {"budget": 50}, {"max_bid": 70}):
        options = {"budget": 900, "max_bid": 20, "episode_size": 100, "slots": 5} | given
        assert bidwright.backtest(table, model=model, **given) == bidwright.backtest(table, "flb", **options)


def test_a_model_can_be_compared_with_fresh_bidders():
    results = bidwright.backtest(TABLE, "flb", model=bidwright.train(TABLE, "rlb", budget=900))
    assert results == bidwright.backtest(TABLE, "rlb,flb", budget=900)


def test_a_model_refuses_a_log_that_it_does_not_fit():
    model = bidwright.train(random_table(campaigns="ab"), "flb", budget=900)
    with pytest.raises(ModelError, match="no campaign 'c'"):
        bidwright.backtest(random_table(campaigns="ac"), model=model)
    for slots in (4, 12):
        with pytest.raises(ModelError, match=f"trained on episodes of 8 slots.*has episodes of {slots} slots"):
            bidwright.backtest(random_table(slots=slots, campaigns="a"), model=model)
    with pytest.raises(ModelError, match="has episodes of 50 auctions"):
        bidwright.backtest(random_table(campaigns="a"), model=model, episode_size=50)


def test_a_model_with_no_campaign_name_does_not_bid_for_several():
    with pytest.raises(ModelError, match="no campaign 'a'"):
        bidwright.backtest(random_table(campaigns="ab"), model=bidwright.train(TABLE, "flb", budget=900))


def test_training_episodes_are_known_again_under_other_numbers_and_repeats_count_once():
    renumbered = TABLE[1000:].with_columns(pl.col("episode") + 50)
    model = bidwright.train(TABLE, "flb", budget=900, train_episodes=9)
    assert [row.episode for row in bidwright.backtest(renumbered, model=model).rows] == [59]
    repeating = pl.concat(TABLE[:200].with_columns(episode=day) for day in range(10))
    assert len(bidwright.backtest(repeating, model=bidwright.train(repeating, "flb", budget=900)).rows) == 3


def test_a_start_from_another_budget_is_noted():
    model, later = bidwright.train(TABLE[:1400], "flb", budget=900, train_episodes="all"), TABLE[1400:]
    assert "own budget" in bidwright.backtest(later, model=model, budget=5000, train_episodes=0).notes[0]


def test_drlb_keeps_its_label_and_settings(tmp_path):
    bidder = bidwright.DRLB(bidwright.DRLBSettings(steps=140, hidden=(16,)), label="brief")
    bidwright.train(TABLE, bidder, budget=900).save(tmp_path / "model")
    assert bidwright.load(tmp_path / "model").bidders["default"] == bidder


class MeanRatio(bidwright.Bidder):
    def fit(self, training):
        self.lambda_ = np.mean([episode.value.sum() / episode.price.sum() for episode in training.episodes])

    def learned(self):
        return {"lambda": np.array(self.lambda_)}

    def restore(self, learned):
        self.lambda_ = learned["lambda"].item()

    def decide(self, now):
        return bidwright.Orders(self.lambda_)


def test_a_users_bidder_is_saved_as_data_and_needs_its_class_to_open(tmp_path):
    bidwright.train(TABLE, MeanRatio(), budget=900).save(tmp_path / "model")
    with pytest.raises(ModelError, match="isn't built in"):
        bidwright.load(tmp_path / "model")
    with pytest.raises(ModelError, match="not 'flb'"):
        bidwright.load(tmp_path / "model", bidwright.FLB())
    model = bidwright.load(tmp_path / "model", MeanRatio())
    assert bidwright.backtest(TABLE, model=model) == bidwright.backtest(TABLE, MeanRatio(), budget=900)


def test_a_model_catches_up_on_the_episodes_between_its_training_and_the_test():
    model = bidwright.train(TABLE, "auto", budget=900, train_episodes=2)
    assert bidwright.backtest(TABLE, model=model) == bidwright.backtest(TABLE, "auto", budget=900)


def test_a_model_cannot_roll():
    with pytest.raises(SettingsError, match="can't test a --model"):
        bidwright.backtest(TABLE, model=bidwright.train(TABLE, "flb", budget=900), rolling=True)


def test_saving_warns_of_training_that_it_cannot_keep(tmp_path, caplog):
    class Forgetful(bidwright.Bidder):
        def fit(self, training):
            self.lambda_ = 2.0

        def decide(self, now):
            return bidwright.Orders(self.lambda_)

    bidwright.train(TABLE, "flb", budget=900).save(tmp_path / "model")
    assert not caplog.text
    bidwright.train(TABLE, Forgetful(), budget=900).save(tmp_path / "model")
    assert "keeps nothing that its `fit` found" in caplog.text
