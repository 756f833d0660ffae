"""What must hold for every bidder, on every kind of log."""

import copy
import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bidwright
from bidwright.bidders.catalogue import built_in_bidders
from bidwright.market.optimum import hindsight_optimum
from bidwright.market.protocol import Opening, Training
from bidwright.market.replay import replay
from bidwright.market.terms import Terms
from tests.markets import KINDS, Scripted, plain_replay, quick, random_episode, random_table

# Bidders that need a cost target are in test_terms.py.
pytestmark = pytest.mark.parametrize(
    "name", [name for name, each in built_in_bidders().items() if not each.holds_targets]
)


@cache
def trained(name, kind):
    bidder, rng = quick(built_in_bidders()[name]), np.random.default_rng(0)
    bidder.fit(Training([random_episode(rng, kind, whole_prices=kind == "count") for _ in range(4)], Terms(800), 8))
    return bidder


@st.composite
def situations(draw):
    kind, rng = draw(st.sampled_from(KINDS)), np.random.default_rng(draw(st.integers(0, 2**32)))
    episode = random_episode(rng, kind, whole_prices=draw(st.booleans()))
    terms = Terms(draw(st.sampled_from([0, 20, 500, 2000, 1e12])), draw(st.sampled_from([math.inf, 25])))
    return kind, episode, Opening.of(episode, terms, rng.lognormal(-9, 1.5), draw(st.booleans())), rng


def play(name, kind, episode, opening, trace=True):
    bidder = copy.deepcopy(trained(name, kind))
    watched = Scripted(bidder.decide, bidder.start)
    return replay(watched, episode, opening, trace=trace), watched.asked


@settings(max_examples=25)
@given(situation=situations())
def test_the_kernel_equals_a_plain_loop_within_the_budget_and_the_optimum(name, situation):
    kind, episode, opening, _ = situation
    traced, asked = play(name, kind, episode, opening)
    fast, _ = play(name, kind, episode, opening, trace=False)
    bids, won, spent, value = plain_replay(episode, opening.terms, asked)
    assert (traced.bids.tolist(), traced.won.tolist()) == (bids, won)
    assert (fast.wins, fast.cost, fast.value) == (sum(won), spent, value)
    assert math.fsum(episode.price[won]) <= opening.terms.budget * (1 + 1e-12)
    assert fast.cost <= opening.terms.budget
    assert fast.value <= hindsight_optimum(episode, opening.terms).value * (1 + 1e-12)


@settings(max_examples=25)
@given(situation=situations(), kept=st.integers(1, 299))
def test_later_auctions_change_no_earlier_bid(name, situation, kept):
    kind, episode, opening, rng = situation
    count = int(rng.integers(kept, 301 if kind == "count" else 900))
    other = random_episode(rng, kind, auctions=count)
    if kind == "count":
        clock = np.arange(count) * 8 / 300
    else:
        before = episode.clock if kind == "time" else np.repeat(np.arange(8.0), np.diff(episode.slot_starts))
        clock = np.r_[before[:kept], np.sort(rng.uniform(before[kept - 1], 8, count - kept))]
    changed = replace(
        episode,
        price=np.r_[episode.price[:kept], other.price[kept:]],
        value=np.r_[episode.value[:kept], other.value[kept:]],
        click=other.click,
        slot_starts=np.searchsorted(clock, np.arange(9)),
        clock=clock if kind == "time" else None,
    )
    bids, changed_bids = (play(name, kind, each, opening)[0].bids[:kept] for each in (episode, changed))
    assert bids.tolist() == changed_bids.tolist()


@settings(max_examples=25)
@given(situation=situations())
def test_raising_lost_prices_changes_no_bid(name, situation):
    kind, episode, opening, rng = situation
    outcome, _ = play(name, kind, episode, opening)
    dearer = replace(episode, price=episode.price * np.where(outcome.won, 1, rng.uniform(1, 9, len(episode))))
    assert play(name, kind, dearer, opening)[0].bids.tolist() == outcome.bids.tolist()


def test_a_saved_model_bids_as_it_did_and_a_seed_repeats(name, tmp_path):
    table, bidder, options = random_table(campaigns="ab"), quick(built_in_bidders()[name]), {"budget": 900, "seed": 3}
    for copy_name in ("first", "second"):
        bidwright.train(table, bidder, **options).save(tmp_path / copy_name)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()

    direct = bidwright.backtest(table, bidder, **options, trace=tmp_path / "direct")
    restored = bidwright.backtest(table, model=bidwright.load(tmp_path / "first"), trace=tmp_path / "restored")
    assert restored.rows == direct.rows
    assert (tmp_path / "direct").read_bytes() == (tmp_path / "restored").read_bytes()


@pytest.mark.parametrize("zeroed", ["price", "value"])
def test_a_column_of_zeros_is_ordinary(name, zeroed):
    table = random_table()
    results = bidwright.backtest(
        table.with_columns(table[zeroed] * 0), quick(built_in_bidders()[name]), budget_fraction="1/16"
    )
    assert [row.ratio for row in results.rows] == [1 if zeroed == "price" else None] * 2


@pytest.mark.parametrize("budget", [1e5, 1e30])
def test_a_budget_that_buys_everything_is_ordinary(name, budget):
    results = bidwright.backtest(random_table(), quick(built_in_bidders()[name]), budget=budget)
    assert all(0.95 < row.ratio <= 1 for row in results.rows)


def test_an_episode_of_one_slot_is_ordinary(name):
    results = bidwright.backtest(random_table(slots=1), quick(built_in_bidders()[name]), budget_fraction="1/4")
    assert all(0.5 < row.ratio <= 1 for row in results.rows)
