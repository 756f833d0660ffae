"""The replay, the optimum and RLB's table against plain NumPy, on one core and on simulated days."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

import bidwright
from benchmarks.speed.timing import Comparison, seconds
from bidwright.bidders.rlb import expected_values
from bidwright.logs.auction_log import Episode, Floats
from bidwright.market.optimum import hindsight_optimum
from bidwright.market.protocol import Opening
from bidwright.market.replay import replay
from bidwright.market.terms import Terms

RATE = "M auctions/s"


def numpy_replay(episode: Episode, opening: Opening, smoothed: bool) -> float:
    """Mask and cumsum: for the whole episode (FLB), or for each slot (BSLB). It stops at the first unaffordable win."""
    budget_left, value_won = opening.terms.budget, 0.0
    bounds = episode.slot_starts.tolist() if smoothed else [0, len(episode)]
    for slot, (start, stop) in enumerate(pairwise(bounds)):
        price, value = episode.price[start:stop], episode.value[start:stop]
        pace = budget_left / opening.terms.budget / (1 - slot / episode.slots)
        won = value * (pace / opening.lambda_0) >= price
        won &= np.cumsum(price * won) <= budget_left
        budget_left -= price[won].sum()
        value_won += value[won].sum()
    return value_won


def numpy_optimum(episode: Episode, budget: float) -> float:
    order = np.argsort(-episode.value / episode.price)
    return float(np.interp(budget, episode.price[order].cumsum(), episode.value[order].cumsum()))


def numpy_rlb_table(chances: Floats, mean_value: float, rows: int, columns: int) -> Floats:
    table = np.zeros((rows, columns))
    for before, row in pairwise(table):
        row[:] = before
        for price, chance in enumerate(chances):
            row[price:] += chance * np.maximum(mean_value + before[: columns - price] - before[price:], 0)
    return table


def one_day(auctions: int, fraction: int) -> Iterator[Comparison]:
    ((episode,),) = bidwright.read_log(bidwright.simulate(1, auctions, seed=7)).campaigns.values()
    terms = Terms(episode.price.sum() / fraction)
    optimum = hindsight_optimum(episode, terms)
    opening, size = Opening(terms, episode.slots, optimum.lambda_), f"{auctions:,} auctions, budget 1/{fraction}"

    def rates(ours, theirs):
        return (auctions / 1e6 / seconds(work) for work in (ours, theirs))

    for bidder, smoothed in ((bidwright.FLB(), False), (bidwright.BSLB(), True)):
        assert math.isclose(
            replay(bidder, episode, opening).value, numpy_replay(episode, opening, smoothed), rel_tol=0.01
        )
        ours, theirs = rates(
            lambda bidder=bidder: replay(bidder, episode, opening),
            lambda smoothed=smoothed: numpy_replay(episode, opening, smoothed),
        )
        yield Comparison(f"Replay of {bidder.name}, {size}", ours, "NumPy mask and cumsum", theirs, RATE)
    if fraction == 16:
        assert math.isclose(optimum.value, numpy_optimum(episode, terms.budget))
        ours, theirs = rates(lambda: hindsight_optimum(episode, terms), lambda: numpy_optimum(episode, terms.budget))
        yield Comparison(f"Optimum, {size}", ours, "NumPy sort", theirs, RATE)


def auto_day(auctions: int) -> Iterator[Comparison]:
    ((*past, episode),) = bidwright.read_log(
        bidwright.simulate(8, auctions, seed=7), episode_size=auctions
    ).campaigns.values()
    terms, bidder = Terms(episode.total_cost / 16), bidwright.Auto()
    fitting = seconds(lambda: bidder.fit(bidwright.Training(past, terms, episode.slots)))
    opening = Opening.of(episode, terms, hindsight_optimum(episode, terms).lambda_)
    ours, theirs = (
        auctions / 1e6 / seconds(work)
        for work in (lambda: replay(bidder, episode, opening), lambda: numpy_replay(episode, opening, smoothed=True))
    )
    work = f"Replay of auto, {auctions // episode.slots:,} auctions a slot (fitted in {fitting:.3f} s)"
    yield Comparison(work, ours, "NumPy mask and cumsum, of BSLB", theirs, RATE)


def comparisons() -> Iterator[Comparison]:
    for auctions, fraction in ((15_000, 16), (500_000, 16), (500_000, 2), (10_000_000, 16)):
        yield from one_day(auctions, fraction)
    for auctions in (14_976, 480_000):
        yield from auto_day(auctions)

    counts = np.bincount(bidwright.simulate(1)["price"].to_numpy().astype(int), minlength=301)[:301] + 1
    problem = counts / counts.sum(), 0.004, 1000, 1970
    assert np.allclose(expected_values(*problem), numpy_rlb_table(*problem))
    ours, theirs = seconds(lambda: expected_values(*problem)), seconds(lambda: numpy_rlb_table(*problem), repeats=1)
    yield Comparison("RLB's table, 1,000 auctions, budget 1969", ours, "NumPy, by rows", theirs, "s")
