"""The fractional knapsack: the best use of a budget under second price."""

import numpy as np

from bidwright.compiling import compiler
from bidwright.logs.auction_log import Floats


@compiler()
def knapsack(price: Floats, value: Floats, budget: float, max_bid: float) -> tuple[float, float]:
    """Buy auctions in falling order of value / price, and a part of the last. Gives the value, and that last ratio."""
    ratio, cost, count = np.empty(len(price)), np.empty(len(price)), np.int64(0)
    for i in range(len(price)):
        worth = value[i] / price[i]
        ratio[count], cost[count] = worth, price[i]
        count += (worth > 0) & (worth < np.inf) & (price[i] <= max_bid)
    lambda_, share = _marginal_ratio(ratio, cost, int(count), budget)

    # Summed in the log's order, as the replay sums, so that winning everything scores exactly 1.
    total, falls_short = 0.0, False
    for i in range(len(price)):
        worth = value[i] / price[i]
        falls_short |= (worth == lambda_) & (value[i] / lambda_ < price[i])
        taken = ((worth > lambda_) | (worth == np.inf)) * 1.0 + ((worth == lambda_) & (worth < np.inf)) * share
        total += value[i] * taken * (price[i] <= max_bid)
    # A bid at lambda* must win the marginal auction, though value / (value / price) may round to below the price.
    return total, lambda_ * (1 - 4e-16) if falls_short else lambda_


@compiler(fastmath={"reassoc"})
def _marginal_ratio(ratio: Floats, cost: Floats, count: int, budget: float) -> tuple[float, float]:
    """The ratio at which the budget ends, and the share of the auctions at that ratio that it pays for.

    A weighted quickselect, in linear time where a sort would take ten times as long. It overwrites its arrays.
    """
    marginal, draw = np.inf, 1
    while count:
        draw = draw * 48271 % 2147483647  # scattered pivots, so that a sorted log is no slower
        pivot = ratio[int(draw / 2147483647 * count)]
        cost_above = cost_at = 0.0
        for i in range(np.uint64(count)):
            cost_above += cost[i] * (ratio[i] > pivot)
            cost_at += cost[i] * (ratio[i] == pivot)

        ends_above = cost_above >= budget and cost_above > 0
        if not ends_above:
            if cost_above + cost_at >= budget:
                return pivot, (budget - cost_above) / cost_at
            marginal, budget = pivot, budget - cost_above - cost_at
        low, high = (pivot, np.inf) if ends_above else (0.0, pivot)
        kept = np.uint64(0)
        # Every item is written and only some are kept, since a branch here can't be predicted.
        for i in range(np.uint64(count)):
            candidate = ratio[i]
            ratio[kept], cost[kept] = candidate, cost[i]
            kept += np.uint64((candidate > low) & (candidate < high))
        count = int(kept)
    return marginal, 1.0
