import numpy as np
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
    with pytest.raises(ModelError, match="trained on 8 slots"):
        bidwright.backtest(bidwright.read_log(random_table(slots=4, campaigns="a")), model=model)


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
