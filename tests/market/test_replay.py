import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidwright.errors import BidderError, SettingsError
from bidwright.market.protocol import Countdown, Opening, Orders
from bidwright.market.replay import replay
from bidwright.market.terms import Terms
from tests.markets import KINDS, Scripted, episode_of, plain_replay, random_episode


def play(episode, orders, budget=100.0, max_bid=math.inf, trace=True):
    bidder = Scripted(orders if callable(orders) else lambda now: orders)
    return replay(bidder, episode, Opening(Terms(budget, max_bid), episode.slots, 1.0), trace=trace), bidder.asked


def test_a_bid_equal_to_the_price_wins_and_each_auction_meets_its_own_price():
    clicks = np.array([1, 1, 0, 1], np.uint8)
    outcome, _ = play(episode_of([4, 5, 1, 9], [2, 2, 3, 4], click=clicks), Orders(0.5))
    assert outcome.bids.tolist() == [4, 4, 6, 8]
    assert outcome.won.tolist() == [True, False, True, False]
    assert (outcome.wins, outcome.clicks, outcome.cost, outcome.value) == (2, 1, 5, 5)


def test_a_bidder_that_cannot_afford_one_auction_plays_the_next():
    outcome, _ = play(episode_of([6, 5, 4, 1, 0], [9] * 5), Orders(1.0), budget=10)
    assert outcome.bids.tolist() == [9, 4, 4, 0, 0]
    assert outcome.won.tolist() == [True, False, True, False, True]


def test_the_maximum_bid_caps_every_bid():
    outcome, _ = play(episode_of([3, 4], [9, 9]), Orders(1.0), max_bid=3)
    assert (outcome.bids.tolist(), outcome.wins) == ([3, 3], 1)


def test_rounding_never_takes_spend_past_the_budget():
    first, budget = 0.03, 0.3
    assert first + (budget - first) > budget
    outcome, _ = play(episode_of([first, budget - first], [1, 1]), Orders(1.0), budget=budget)
    assert (outcome.wins, outcome.cost) == (2, budget)


def test_a_bidder_is_asked_at_every_slot_even_an_empty_one():
    _, asked = play(episode_of([1, 1, 1], [1, 1, 1], [0, 0, 2, 2, 3]), Orders(1.0))
    assert [(now.clock, now.auctions) for now, _ in asked] == [(0, 0), (1, 0), (2, 2), (3, 2)]


@pytest.mark.parametrize(
    ("orders", "expected"),
    [
        (lambda now: Orders(1.0, until=now.clock + 0.5), [(0, 0), (0.5, 2), (1, 3), (1.5, 4)]),
        (Orders(1.0, after_auctions=2), [(0, 0), (0.2, 2), (1, 3)]),
        (Orders(1.0, after_auctions=2.5), [(0, 0), (0.2, 2), (1, 3)]),
        (Orders(1.0, after_spend=3, until=math.inf), [(0, 0), (0.7, 3)]),
    ],
)
def test_orders_say_when_to_ask_again(orders, expected):
    episode = episode_of([1, 1, 1, 1, 1], [1] * 5, [0, 3, 5], clock=np.array([0.1, 0.2, 0.7, 1.3, 1.9]))
    _, asked = play(episode, orders)
    assert [(now.clock, now.auctions) for now, _ in asked] == expected


def test_the_clock_does_not_tell_whether_a_slot_has_more_to_come():
    orders = Orders(1.0, after_auctions=2)
    _, ends_here = play(episode_of([1] * 4, [1] * 4, [0, 2, 4]), orders)
    _, goes_on = play(episode_of([1] * 4, [1] * 4, [0, 3, 4]), orders)
    assert ends_here[1][0].clock == goes_on[1][0].clock == 0


@pytest.mark.parametrize(("new_budget", "won"), [(8, [1, 1, 0, 1, 1, 1]), (1, [1, 1, 0, 0, 1, 0])])
def test_a_budget_change_takes_effect_at_once_and_no_sooner(new_budget, won):
    bidder = Scripted(lambda now: Orders(0.1, until=math.inf))
    episode = episode_of([2, 2, 2, 2, 0, 2], [1] * 6, [0, 3, 6])
    outcome = replay(bidder, episode, Opening(Terms(4), 2, 1.0), trace=True, budget_changes={1: new_budget})
    assert [(now.clock, now.budget) for now, _ in bidder.asked] == [(0, 4), (1, new_budget)]
    assert (outcome.won.tolist(), outcome.cost) == (won, max(new_budget, 4))


@given(st.integers(0, 2**32), st.sampled_from(KINDS), st.floats(0, 1.2))
def test_any_mix_of_limits_equals_a_plain_loop(seed, kind, fraction):
    rng = np.random.default_rng(seed)
    episode = random_episode(rng, kind, auctions=int(rng.integers(1, 700)))
    terms = Terms(fraction * episode.price.sum(), rng.choice([30.0, math.inf]))

    def decide(now):
        draws = np.random.default_rng([seed, now.auctions, int(now.clock * 1e6)])
        return Orders(
            draws.lognormal(-9, 1),
            until=draws.choice([None, now.clock + draws.random() * 3 + 1e-9, math.inf]),
            after_auctions=draws.choice([None, int(draws.integers(1, 200))]),
            after_spend=draws.choice([math.inf, draws.random() * 300]),
        )

    traced, asked = play(episode, decide, terms.budget, terms.max_bid)
    fast, _ = play(episode, decide, terms.budget, terms.max_bid, trace=False)
    bids, won, spent, value = plain_replay(episode, terms, asked)
    assert (traced.bids.tolist(), traced.won.tolist()) == (bids, won)
    for outcome in (traced, fast):
        assert (outcome.wins, outcome.cost, outcome.value) == (sum(won), spent, value)
        assert outcome.clicks == episode.click[won].sum()


@pytest.mark.parametrize(
    ("orders", "fault"),
    [
        (Orders(math.nan), "lambda_ to nan"),
        (Orders(0.0), "lambda_ to 0"),
        (Orders(1.0, until=0.0), "until to 0"),
        (Orders(1.0, after_auctions=0), "after_auctions to 0"),
        (Orders(1.0, after_spend=math.nan), "after_spend to nan"),
        (Orders(countdown=Countdown(np.zeros((0, 3)), 1.0, 1.0)), "bad countdown"),
        (0.5, "Return Orders"),
    ],
)
def test_bad_orders_name_the_bidder_and_the_fault(orders, fault):
    with pytest.raises(BidderError, match=f"slot 0, scripted.decide .*{fault}"):
        play(episode_of([1], [1]), orders)


@pytest.mark.parametrize(("budget", "max_bid"), [(-1, 1), (math.nan, 1), (math.inf, 1), (1, 0), (1, math.nan)])
def test_impossible_terms_are_refused(budget, max_bid):
    with pytest.raises(SettingsError):
        Terms(budget, max_bid)
