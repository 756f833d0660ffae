"""The arena, against the bare NumPy arithmetic of the same auction with no bidders, budgets or pacing."""

from collections.abc import Iterator

import numpy as np

import bidwright
from benchmarks.speed.timing import Comparison, seconds

ADVERTISERS, AUCTIONS, STEPS = 48, 500_000, 48
BASELINE = "NumPy: draw values, bid, rank, charge"


def numpy_day() -> None:
    rng, spent = np.random.default_rng(0), np.zeros(ADVERTISERS)
    for _ in range(STEPS):
        bids = rng.lognormal(size=(AUCTIONS // STEPS, ADVERTISERS)) * np.linspace(1, 2, ADVERTISERS)
        top = np.argsort(-bids, axis=1)[:, :4]
        spent += np.bincount(top[:, :3].ravel(), np.take_along_axis(bids, top[:, 1:], 1).ravel(), ADVERTISERS)


def comparisons() -> Iterator[Comparison]:
    theirs = AUCTIONS / seconds(numpy_day, 3) / 1e6
    all_auto = bidwright.Lineup([bidwright.Advertiser(f"a{number}", 250) for number in range(ADVERTISERS)])
    for name, lineup, days in (
        ("all five ways to buy", ADVERTISERS, 1),
        ("the same, learning for 3 days", ADVERTISERS, 3),
        ("all `auto`", all_auto, 1),
    ):
        spent = seconds(
            lambda lineup=lineup, days=days: bidwright.arena(lineup, days=days, auctions_per_day=AUCTIONS), 5
        )
        yield Comparison(
            f"Arena, 48 x 500,000: {name}", days * AUCTIONS / spent / 1e6, BASELINE, theirs, "M auctions/s"
        )
