"""Re-solving the knapsack as the episode goes, on the training episodes' mean response."""

import math
from dataclasses import dataclass

import numpy as np

from bidwright.files.models import Arrays
from bidwright.market.curves import COST, GRID_POINTS, GRID_STEP, recent_curves
from bidwright.market.protocol import Bidder, Orders, Progress, Training
from bidwright.market.traffic import sums_to_come, with_even_share


@dataclass
class LP(Bidder):
    """At each slot, takes the lambda that would spend what is left on the rest of a mean training episode."""

    needs_training = takes_target_cap = True

    def fit(self, training: Training) -> None:
        if (found := recent_curves(training)) is None:
            self.restore({"cost_to_come": np.zeros((0, GRID_POINTS)), "lowest": np.array(0.0)})
        else:
            cost = with_even_share(found.curves.totals[..., COST].mean(axis=0))
            self.restore({"cost_to_come": sums_to_come(cost), "lowest": np.array(found.curves.lowest)})

    def learned(self) -> Arrays:
        return {"cost_to_come": self._cost_to_come, "lowest": np.array(self._lowest)}

    def restore(self, learned: Arrays) -> None:
        self._cost_to_come, self._lowest = learned["cost_to_come"], float(learned["lowest"])
        self._falling_grid = self._lowest + GRID_STEP * np.arange(GRID_POINTS)[::-1]

    def decide(self, now: Progress) -> Orders:
        if not len(self._cost_to_come) or (self.opening.forced and not now.auctions):
            return Orders(self.opening.lambda_0)
        cost = self._cost_to_come[now.slot, ::-1]
        if now.budget_left > cost[-1] > 0:
            # The highest lambda that buys everything. A lower one wins no more, and against rivals it raises the price.
            return Orders(math.exp(self._falling_grid[cost.searchsorted(cost[-1])]))
        return Orders(math.exp(np.interp(now.budget_left, cost, self._falling_grid)))
