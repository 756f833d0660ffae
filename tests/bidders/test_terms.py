"""What must hold for every bidder under cost targets, first price and manual bids."""

import copy
import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bidwright
from bidwright.bidders.catalogue import choose_bidders
from bidwright.errors import SettingsError
from bidwright.market.optimum import hindsight_optimum
from bidwright.market.protocol import Opening, Training
from bidwright.market.replay import replay
from bidwright.market.terms import Terms
from tests.markets import KINDS, Scripted, plain_replay, quick, random_episode, random_table, with_floors_and_rates

TARGETED = [(name, auction, 3000) for name in ("auto", "pid", "lp", "ocpm") for auction in ("second", "first")]
UNTARGETED = [(name, "first", None) for name in ("auto", "flb", "bslb", "rlb", "pid", "lp", "cpm=15", "cpc=4000")]
every_case = pytest.mark.parametrize("case", [*TARGETED, *UNTARGETED, ("cpc=4000", "second", None)], ids=str)


def new_episode(rng, kind):
    return with_floors_and_rates(random_episode(rng, kind), rng)


@cache
def trained(name, auction, target, kind, cold):
    terms, rng = Terms(800, auction=auction, target_cpa=target), np.random.default_rng(0)
    bidder = bidwright.equip(choose_bidders(name)[0], terms)
    bidder.fit(Training([new_episode(rng, kind) for _ in range(0 if cold and bidder.starts_cold else 3)], terms, 8))
    return bidder


@st.composite
def situations(draw):
    kind, rng = draw(st.sampled_from(KINDS)), np.random.default_rng(draw(st.integers(0, 2**32)))
    limits = draw(st.sampled_from([0, 20, 500, 2000, 1e12])), draw(st.sampled_from([math.inf, 25]))
    return kind, draw(st.booleans()), limits, new_episode(rng, kind), rng


def play(case, situation, episode=None):
    kind, cold, limits, drawn, _ = situation
    terms, bidder = Terms(*limits, case[1], case[2]), copy.deepcopy(trained(*case, kind, cold))
    watched = Scripted(bidder.decide, bidder.start)
    watched.check = bidder.check
    return replay(watched, episode or drawn, Opening.of(drawn, terms, 2e-4), trace=True), watched.asked, terms


@every_case
@settings(max_examples=12)
@given(situation=situations())
def test_the_kernel_equals_a_plain_loop_within_the_budget_and_the_bound(case, situation):
    outcome, asked, terms = play(case, situation)
    episode = situation[3]
    assert (outcome.bids.tolist(), outcome.won.tolist(), outcome.cost, outcome.value) == plain_replay(
        episode, terms, asked
    )
    assert outcome.cost <= terms.budget
    assert outcome.value <= hindsight_optimum(episode, terms.without_target()).value * (1 + 1e-12)


@every_case
@settings(max_examples=12)
@given(situation=situations(), kept=st.integers(1, 299))
def test_lost_prices_and_later_auctions_change_no_bid(case, situation, kept):
    episode, rng = situation[3:]
    outcome = play(case, situation)[0]
    later = np.arange(300) >= kept
    price = episode.price * np.where(outcome.won & ~later, 1, rng.uniform(1, 9, 300))
    if case[1] == "first":  # where even a win doesn't show the price
        price = np.where(outcome.won & ~later, episode.floor, price)
    changed = replace(episode, price=price, value=np.where(later, episode.value[::-1], episode.value))
    assert play(case, situation, changed)[0].bids[:kept].tolist() == outcome.bids[:kept].tolist()


@pytest.mark.parametrize("case", [*TARGETED, *UNTARGETED, ("drlb", "first", None)], ids=str)
def test_a_saved_model_keeps_its_terms_and_bids_as_it_did(case, tmp_path):
    table, bidder = random_table(), quick(choose_bidders(case[0])[0])
    options = {"budget": 900, "auction": case[1], "target_cpa": case[2]}
    bidwright.train(table, bidder, **options).save(tmp_path / "model")
    direct = bidwright.backtest(table, bidder, **options)
    assert bidwright.backtest(table, model=tmp_path / "model").rows == direct.rows
    assert sum(row.wins for row in direct.rows) > 0


@pytest.mark.parametrize("auction", ["second", "first"])
def test_a_cold_start_waits_for_a_budget_before_it_judges_prices(auction):
    (episode,) = bidwright.read_log(bidwright.simulate(1, 20_000)).campaigns["sim-0001"]
    budget, values = episode.total_cost / 16, []
    for first_budget, changes in ((budget, None), (0, {4: budget})):
        terms = Terms(first_budget, auction=auction)
        bidder = bidwright.equip(bidwright.Auto(), terms)
        values.append(replay(bidder, episode, Opening.of(episode, terms, 1), budget_changes=changes).value)
    assert values[1] > 0.9 * values[0]


@pytest.mark.parametrize("name", ["flb", "bslb", "rlb", "drlb", "cpm=3", "cpc=3"])
def test_a_bidder_that_cannot_hold_a_target_says_so(name):
    with pytest.raises(SettingsError, match=f"{name} can't hold --target-cpc"):
        bidwright.backtest(random_table(), name, budget=900, target_cpc=5)


@pytest.mark.parametrize("terms", [Terms(9, auction="first"), Terms(9, target_cpa=1)])
def test_a_replay_refuses_a_bidder_that_would_ignore_its_terms(terms):
    episode = random_episode(np.random.default_rng(0), "time")
    with pytest.raises(SettingsError, match="equip"):
        replay(bidwright.Auto(), episode, Opening.of(episode, terms, 1))
