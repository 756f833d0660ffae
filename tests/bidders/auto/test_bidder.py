"""What `auto` promises, on simulated markets that are not of the family that it was pre-trained on."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

import bidwright
from bidwright import Auto, Opening, Terms, Training
from bidwright.market.optimum import hindsight_optimum
from tests.markets import Scripted, clock_of


@cache
def market(seed=0):
    (episodes,) = bidwright.read_log(bidwright.simulate(8, 20_000, seed=seed)).campaigns.values()
    return episodes[:7], episodes[7], Terms(np.mean([episode.total_cost for episode in episodes[:7]]) / 16)


def play(past, episode, terms, **options):
    bidder = Auto()
    bidder.fit(Training(past, terms, episode.slots))
    return bidwright.replay(bidder, episode, Opening.of(episode, terms, 1.0), trace=True, **options)


def ratio(past, episode, terms):
    return play(past, episode, terms).value / hindsight_optimum(episode, terms).value


@pytest.mark.parametrize("fraction", ["1/32", "1/8", "1/2"])
def test_it_beats_the_baselines(fraction):
    log = bidwright.simulate(10, 10_000, campaigns=8, seed=1)
    results = bidwright.backtest(log, "auto,flb,bslb,rlb,pid,lp", budget_fraction=fraction)
    assert results.summary()["bidder"][0] == "auto"


@pytest.mark.parametrize("seed", range(5))
def test_it_spends_the_budget_and_makes_it_last(seed):
    past, episode, terms = market(seed)
    outcome = play(past, episode, terms)
    assert outcome.cost >= 0.98 * terms.budget
    assert episode.price[outcome.won & (episode.clock < 0.9 * episode.slots)].sum() < 0.98 * terms.budget


@pytest.mark.parametrize(("known", "least"), [(0, 0.9), (1, 0.96)])
def test_it_works_with_one_training_episode_or_none(known, least):
    assert np.mean([ratio(past[:known], episode, terms) for past, episode, terms in map(market, range(5))]) > least


def test_a_backtest_from_a_cold_start_learns_from_each_episode():
    log = bidwright.simulate(4, 10_000, campaigns=6)
    by_day = bidwright.backtest(log, budget=50_000, train_episodes=0).summary("episode")["ratio"]
    assert 0.9 < by_day[0] < by_day[1:].mean()


@pytest.mark.parametrize("fraction", [1 / 1000, 1 / 100])
@pytest.mark.parametrize("first_slot", [0, 40.9])
def test_a_cold_start_makes_a_small_budget_last_in_heavy_traffic(fraction, first_slot):
    day = bidwright.simulate(1, 500_000, seed=3)
    day = day.filter(pl.col("time").dt.time() >= pl.lit(int(first_slot * 900e9)).cast(pl.Time))
    (episode,) = next(iter(bidwright.read_log(day).campaigns.values()))
    terms = Terms(episode.total_cost * fraction)
    outcome = play([], episode, terms)
    assert episode.price[outcome.won & (episode.clock < first_slot + 4)].sum() < 0.25 * terms.budget
    assert outcome.value > 0.75 * hindsight_optimum(episode, terms).value


def test_a_quiet_first_night_does_not_mislead_a_cold_start():
    day = bidwright.simulate(1, 50_000, seed=3).filter((pl.col("time").dt.hour() >= 8) | (pl.row_index() % 100 == 0))
    assert bidwright.backtest(day, budget=day["price"].sum() / 16, train_episodes=0).score("auto") > 0.8


@pytest.mark.parametrize("factor", [0.6, 3])
def test_it_follows_a_budget_that_changes_at_noon(factor):
    past, episode, terms = market()
    outcome, steady = play(past, episode, terms, budget_changes={48: factor * terms.budget}), play(past, episode, terms)
    morning = episode.slot_starts[48]
    assert outcome.bids[:morning].tolist() == steady.bids[:morning].tolist()
    assert 0.98 <= outcome.cost / (factor * terms.budget) <= 1

    afternoon = replace(episode, price=episode.price[morning:], value=episode.value[morning:])
    left = Terms(factor * terms.budget - episode.price[:morning] @ outcome.won[:morning])
    assert afternoon.value @ outcome.won[morning:] > 0.96 * hindsight_optimum(afternoon, left).value


@pytest.mark.parametrize(("column", "factor"), [("value", 50), ("value", 0.02), ("price", 3), ("price", 0.3)])
def test_it_copes_with_a_day_unlike_any_before(column, factor):
    past, episode, terms = market()
    assert ratio(past, replace(episode, **{column: getattr(episode, column) * factor}), terms) > 0.93


def test_a_burst_within_one_slot_does_not_empty_the_budget():
    past, episode, terms = market()
    repeats = np.where(clock_of(episode).astype(int) == 40, 100, 1)
    price, value, clock = (np.repeat(column, repeats) for column in (episode.price, episode.value, episode.clock))
    value[clock.astype(int) == 40] *= 0.7
    burst = replace(episode, price=price, value=value, clock=clock, click=None)
    burst = replace(burst, slot_starts=clock.searchsorted(np.arange(97)))
    assert price[play(past, burst, terms).won & (clock < 41)].sum() < 0.9 * terms.budget


@pytest.mark.parametrize("known", [0, 7])
def test_a_forced_start_is_obeyed_and_soon_left(known):
    past, episode, terms = market()
    optimum, bidder = hindsight_optimum(episode, terms), Auto()
    bidder.fit(Training(past[:known], terms, episode.slots))
    watched = Scripted(bidder.decide, bidder.start)
    outcome = bidwright.replay(watched, episode, Opening.of(episode, terms, optimum.lambda_ / 10, forced=True))
    assert watched.asked[0][1].lambda_ == optimum.lambda_ / 10
    assert outcome.value / optimum.value > ratio(past[:known], episode, terms) - 0.02


def test_units_of_money_and_value_do_not_matter():
    log = bidwright.simulate(5, 5000)
    rescaled = log.with_columns(pl.col("price") * 2.0**-30, pl.col("value") * 2.0**40)
    plain, other = (bidwright.backtest(each, budget_fraction="1/16").score("auto") for each in (log, rescaled))
    assert other == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize("slots", [1, 24, 1440])
def test_slots_do_not_matter_where_the_log_has_times(slots):
    log = bidwright.simulate(5, 5000)
    usual, other = (bidwright.backtest(log, budget_fraction="1/16", slots=each).score("auto") for each in (96, slots))
    assert other == pytest.approx(usual, abs=2e-3)


def test_auctions_that_are_all_alike_are_ordinary():
    log = pl.DataFrame({"price": [5.0] * 20_000, "value": 1.0})
    assert bidwright.backtest(log, budget_fraction="1/8", episode_size=4000).score("auto") > 0.98
