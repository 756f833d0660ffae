"""Small markets for tests, and plain answers to check the fast ones against."""

from dataclasses import replace

import numpy as np
import polars as pl

from bidwright.bidders.drlb import DRLB
from bidwright.logs.auction_log import Episode
from bidwright.market.protocol import Bidder

KINDS = ("count", "slot", "time")


def episode_of(price, value, slot_starts=None, **others):
    starts = np.array([0, len(price)] if slot_starts is None else slot_starts)
    return Episode(0, np.array(price, float), np.array(value, float), starts, **others)


def random_episode(rng, kind, auctions=300, slots=8, whole_prices=False):
    """Has empty slots, zero prices and zero values."""
    price = rng.lognormal(3, 0.8, auctions) * (rng.random(auctions) > 0.03)
    value = rng.lognormal(-6, 1, auctions) * (rng.random(auctions) > 0.03)
    if kind == "count":
        clock = np.arange(auctions) * slots / auctions
    else:
        clock = np.sort(rng.choice(slots, auctions, p=rng.dirichlet(np.full(slots, 0.5))) + rng.random(auctions))
    return episode_of(
        price.round() if whole_prices else price,
        value,
        np.searchsorted(clock, np.arange(slots + 1)),
        click=(rng.random(auctions) < 0.2).astype(np.uint8),
        clock=clock if kind == "time" else None,
        size=auctions if kind == "count" else None,
    )


def with_floors_and_rates(episode, rng):
    """The same auctions, with a floor on some, and conversions that are not in step with value."""
    floor = rng.choice([0, 5.0, 30.0], len(episode), p=[0.6, 0.3, 0.1])
    conversions = np.sqrt(episode.value) * rng.lognormal(-3, 0.7, len(episode))
    return replace(
        episode, price=np.maximum(episode.price, floor), floor=floor, predictions={"conversion": conversions}
    )


def random_table(seed=0, episodes=5, slots=8, auctions=200, campaigns=()):
    rng = np.random.default_rng(seed)
    rows = episodes * auctions
    table = pl.DataFrame(
        {
            "episode": np.arange(rows) // auctions,
            "slot": np.arange(rows) % auctions * slots // auctions,
            "price": rng.integers(1, 100, rows),
            "value": rng.lognormal(-6, 1, rows),
            "click": rng.integers(0, 2, rows),
        }
    )
    parts = [
        random_table(seed + number, episodes, slots, auctions).with_columns(campaign=pl.lit(name))
        for number, name in enumerate(campaigns)
    ]
    return pl.concat(parts) if parts else table


def quick(bidder):
    """The same bidder, with training cut short."""
    return DRLB(replace(bidder.settings, steps=140, hidden=(16,))) if isinstance(bidder, DRLB) else bidder


class Scripted(Bidder):
    """Answers with a function of what it sees, and keeps each question with its answer."""

    def __init__(self, decide, start=lambda opening: None):
        self._decide, self._start, self.asked = decide, start, []

    def start(self, opening):
        self._start(opening)

    def decide(self, now):
        self.asked.append((now, self._decide(now)))
        return self.asked[-1][1]


def clock_of(episode):
    if episode.clock is not None:
        return episode.clock
    if episode.size is not None:
        return np.arange(len(episode)) * episode.slots / episode.size
    return np.repeat(np.arange(episode.slots), np.diff(episode.slot_starts))


def plain_replay(episode, terms, asked):
    """The replay rules, one auction at a time, on the orders that a bidder gave. Gives bids, wins and totals.

    On the way it checks that the bidder was asked just when its orders ran out, and was told the truth.
    """
    questions, clock = iter(asked), clock_of(episode)
    bids, won, spent, value_won, budget = [], [], 0.0, 0.0, terms.budget
    due, until, asked_at, events_won = True, 0.0, 0, 0.0
    for i, (price, value) in enumerate(zip(episode.price.tolist(), episode.value.tolist(), strict=True)):
        while due or clock[i] >= until:
            now, orders = next(questions)
            assert (now.auctions, now.wins, now.spent, now.value_won) == (i, sum(won), spent, value_won)
            assert now.values.tolist() == episode.value[asked_at:i].tolist()
            assert now.clock <= clock[i]
            assert now.events_won == events_won
            if terms.auction == "first" and i:
                assert (now.answers.bid.tolist(), now.answers.won.tolist()) == (bids[asked_at:], won[asked_at:])
            due, asked_at, until = False, i, now.slot + 1 if orders.until is None else orders.until
        played = i - now.auctions
        if run := orders.countdown:
            after = run.expected_value[-1 - played]
            left = min(int(max(run.allowance - (spent - now.spent), 0) / run.price_step), len(after) - 1)
            worth_it = np.flatnonzero(value + after[left::-1] - after[left] >= 0)
            offer = run.price_step * worth_it.max()
        else:
            offer = value / orders.lambda_ + orders.rate * episode.expected(orders.per)[i]
        if orders.shading:
            edges, levels, worths = orders.shading
            floor = 0 if episode.floor is None else episode.floor[i]
            offer = max(levels[worths[(edges <= value).sum()] <= offer].max(), floor) if offer >= floor else 0
        bids.append(min(offer, terms.max_bid, max(budget - spent, 0)))
        won.append(bids[-1] >= price)
        if won[-1]:
            paid = bids[-1] if terms.auction == "first" else price
            spent, value_won = min(spent + paid, max(budget, spent)), value_won + value
            events_won += episode.expected(terms.target.event)[i] if terms.target else 0
        due = played + 1 in (orders.after_auctions, run and len(run.expected_value))
        due |= won[-1] and spent >= now.spent + orders.after_spend
    return bids, won, spent, value_won
