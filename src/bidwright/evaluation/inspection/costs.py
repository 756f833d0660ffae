"""What a log's auctions cost, and the most that a range of budgets could buy."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from bidwright.evaluation.inspection.batches import batches, sample
from bidwright.logs.auction_log import AuctionLog, Episode, Floats, frozen
from bidwright.logs.threads import for_each
from bidwright.market.knapsack import knapsack

DENOMINATORS = 64, 32, 16, 8, 4, 2, 1


class Prices(Struct, frozen=True):
    """Of the prices that are known, floors included. Above a million, the percentiles are those of a sample."""

    known: int
    unknown: int
    zero: int
    least: float
    tenth_percentile: float
    median: float
    ninetieth_percentile: float
    most: float
    mean: float


class Purchase(Struct, frozen=True):
    """The hindsight optimum in a mean episode, summed over campaigns: an upper bound on any bidder."""

    fraction: str
    budget: float
    value: float
    """In a log with no values, impressions."""


def known_prices(episodes: Sequence[Episode]) -> Prices | None:
    prices = [
        episode.price if episode.price_range is None else episode.price[episode.price == episode.price_range[1]]
        for episode in episodes
    ]
    if not (known := sum(map(len, prices))):
        return None
    least, most, total, zero = np.array(
        [(each.min(), each.max(), each.sum(), np.count_nonzero(each == 0)) for each in batches(prices)]
    ).T
    tenth, median, ninetieth = np.quantile(sample(prices), [0.1, 0.5, 0.9], method="lower").tolist()
    counts = known, sum(map(len, episodes)) - known, int(zero.sum())
    return Prices(*counts, float(least.min()), tenth, median, ninetieth, float(most.max()), float(total.sum() / known))


def purchases(log: AuctionLog, mean_costs: Sequence[float], prices_per_money: float) -> list[Purchase]:
    """Each campaign's budget is a fraction of its own mean cost. An unknown price counts as the least it may be."""
    longest = max(len(episode) for episodes in log.campaigns.values() for episode in episodes)
    ones: Floats | None = None if log.has_values else frozen(np.ones(longest))
    lots = [
        (episode.price, episode.value if ones is None else ones[: len(episode)], cost, len(episodes))
        for episodes, cost in zip(log.campaigns.values(), mean_costs, strict=True)
        for episode in episodes
    ]
    values = {}

    def buy(parts: int) -> None:
        values[parts] = sum(knapsack(price, value, cost / parts, math.inf)[0] / n for price, value, cost, n in lots)

    # Threads pay only where one call is long.
    for_each(buy, DENOMINATORS, sum(len(lot[0]) for lot in lots if len(lot[0]) >= 5000))
    cost = sum(mean_costs) / prices_per_money
    return [Purchase(f"1/{parts}".removesuffix("/1"), cost / parts, values[parts]) for parts in DENOMINATORS]
