"""RLB: Cai et al., "Real-Time Bidding by Reinforcement Learning in Display Advertising", WSDM 2017."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from bidwright.compiling import compiler
from bidwright.files.models import Arrays, require
from bidwright.logs.auction_log import Floats
from bidwright.market.protocol import Bidder, Countdown, Opening, Orders, Progress, Training
from bidwright.market.traffic import expected_traffic, still_to_come

SEGMENT = 1000  # auctions planned at once
MOST_PRICE_STEPS = 1024
STEPS_PER_MEAN_PRICE = 64  # about as fine as the whole-number prices that RLB was designed on
MOST_CELLS = 2**25  # a table of 256 MiB, in which 1,000 auctions can have 33,000 price steps
MOST_SEGMENT_STEPS = 8192  # where the episode is cut into segments anyway, shorter ones do nearly as well


@dataclass
class RLB(Bidder):
    """Bids what an auction is worth against the value that the same money would bring later."""

    has_lambda = False
    needs_training = True

    @classmethod
    def from_counts(cls, price_counts: Floats, mean_value: float) -> Self:
        """An RLB for episodes cut by count, given how often each price from 0 to the maximum bid was seen."""
        bidder = cls()
        counts = np.asarray(price_counts, np.float64)
        bidder._adopt(_smoothed(counts, counts.sum()), 1.0, mean_value, traffic=np.zeros(0))
        return bidder

    def fit(self, training: Training) -> None:
        episodes = training.episodes
        auctions = sum(map(len, episodes))
        step, steps = _price_grid(training)
        counts = np.zeros(steps + 1)
        for episode in episodes:
            biddable = episode.price[episode.price <= min(training.terms.max_bid, step * steps)]
            counts += np.bincount(np.rint(biddable / step).astype(np.intp), minlength=steps + 1)
        mean_value = sum(episode.value.sum() for episode in episodes) / auctions
        self._adopt(_smoothed(counts, auctions), step, mean_value, expected_traffic(episodes))

    def learned(self) -> Arrays:
        return {
            "price_chances": self._price_chances,
            "price_step": np.array(self._price_step),
            "mean_value": np.array(self._mean_value),
            "traffic": self._traffic,
        }

    def restore(self, learned: Arrays) -> None:
        require(prices=learned["price_chances"].ndim == 1, traffic=learned["traffic"].sum() > 0)
        self._adopt(
            learned["price_chances"], learned["price_step"].item(), learned["mean_value"].item(), learned["traffic"]
        )

    def start(self, opening: Opening) -> None:
        super().start(opening)
        # An episode that fits one table is played exactly as published. Others are played in segments, whose shares
        # may grow as money is left over.
        auctions = opening.size or self._traffic.sum()
        rows = min(opening.size or SEGMENT, SEGMENT)
        steps = opening.terms.budget / self._price_step
        if opening.size is None or opening.size > SEGMENT or rows * steps >= MOST_CELLS:
            steps = min(2 * steps * min(rows / auctions, 1), MOST_SEGMENT_STEPS)
        shape = rows, math.ceil(steps) + 1
        if self._table.shape != shape:
            self._table: Floats = expected_values(self._price_chances, self._mean_value, *shape)

    def decide(self, now: Progress) -> Orders:
        size = self.opening.size
        auctions_left = size - now.auctions if size else max(round(still_to_come(self._traffic, now.clock)), 1)
        rows, columns = self._table.shape
        segment, room = min(auctions_left, rows), (columns - 1) * self._price_step
        if now.budget_left * (segment / auctions_left) > room:
            segment = max(int(auctions_left * room / now.budget_left), 1)
        countdown = Countdown(self._table[:segment], self._price_step, now.budget_left * (segment / auctions_left))
        # On the clock, the count of auctions left is only a forecast, so each slot plans afresh.
        return Orders(countdown=countdown, until=math.inf if size else None)

    def _adopt(self, price_chances: Floats, price_step: float, mean_value: float, traffic: Floats) -> None:
        self._price_chances, self._price_step = price_chances, float(price_step)
        self._mean_value, self._traffic = float(mean_value), traffic
        self._table = np.zeros((0, 0))


def _smoothed(counts: Floats, auctions: float) -> Floats:
    """Counts + 1 for each price. Auctions above the last price weigh in too, as chances of not winning."""
    return (counts + 1) / (auctions + len(counts))


def _price_grid(training: Training) -> tuple[float, int]:
    """The size and number of price steps: whole units where prices are small integers, else a part of the mean."""
    prices, max_bid = [episode.price for episode in training.episodes], training.terms.max_bid
    highest = min(max(price.max() for price in prices), max_bid)
    if highest <= MOST_PRICE_STEPS and all(np.array_equal(price, np.rint(price)) for price in prices):
        return 1.0, int(max_bid if max_bid <= MOST_PRICE_STEPS else highest)
    mean = sum(np.minimum(price, highest).sum() for price in prices) / sum(map(len, prices))
    step = mean / STEPS_PER_MEAN_PRICE
    return step, min(math.ceil(highest / step), MOST_PRICE_STEPS)


@compiler()
def expected_values(price_chances: Floats, mean_value: float, rows: int, columns: int) -> Floats:
    """V[n, b], the value to expect with n auctions and b price steps left, by dynamic programming."""
    table = np.zeros((rows, columns))
    for n in range(1, rows):
        before, row = table[n - 1], table[n]
        for first in range(0, columns, 256):  # budgets side by side, for vector registers, in blocks that stay in cache
            last = min(first + 256, columns)
            for b in range(first, last):
                row[b] = before[b]
            for price in range(min(len(price_chances), last)):
                chance, worth_buying = price_chances[price], 0
                for b in range(np.uint64(max(first, price)), np.uint64(last)):
                    gain = mean_value + before[b - np.uint64(price)] - before[b]
                    row[b] += chance * max(gain, 0.0)
                    worth_buying += gain > 0
                if not worth_buying:  # V grows with the budget, so no higher price is worth it either
                    break
    return table
