"""One episode's win curves, corrected by its wins and losses, and the bids that they call for."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bidwright.compiling import compiler
from bidwright.logs.auction_log import Floats
from bidwright.market import searching
from bidwright.market.protocol import Answers, Shading
from bidwright.market.searching import count_up_to
from bidwright.market.win_curves import WinCurves

SURE_ENOUGH = 0.995  # no bid goes higher than it needs for this chance, however much money there is
FEWEST_NEW, NEW_SHARE = 30, 0.1  # answers since the last correction, and as a share of those remembered
MEMORY = 0.06  # the share of an episode over which an answer's weight falls to 1 / e
# How far a day's log odds are expected to differ from the curves: in level, and in steepness.
SPREADS, GUESSED_SPREADS = (0.7, 0.2), (2.0, 0.3)

compiled = compiler(Path(searching.__file__))


class Shader:
    def __init__(self, curves: WinCurves, max_bid: float, guessed: bool = False) -> None:
        biddable = curves.levels <= max_bid
        chances = curves.chances()[:, biddable].clip(1e-6, 1 - 1e-6)
        self._log_odds = np.ascontiguousarray(np.log(chances / (1 - chances)))
        self._spreads = GUESSED_SPREADS if guessed else SPREADS
        self._tallies = np.zeros((2, *chances.shape))  # bids, and wins
        self._correction = np.zeros(2)
        self._new, self._time = 0, 0.0
        levels = curves.levels[biddable]
        self.shading = Shading(curves.value_edges, levels, _least_worths(self._log_odds, self._correction, levels))

    def learn(self, answers: Answers, time: float) -> None:
        """`time` is the share of the episode that is gone."""
        edges, levels, _ = self.shading
        self._new += _tally(*answers, edges, levels, self._tallies)
        if self._new >= FEWEST_NEW and self._new >= NEW_SHARE * self._tallies[0].sum():
            _correct(self._log_odds, self._tallies, self._spreads, self._correction)
            self.shading = Shading(edges, levels, _least_worths(self._log_odds, self._correction, levels))
            self._tallies *= math.exp((self._time - time) / MEMORY)
            self._new, self._time = 0, time


@compiled
def _tally(value: Floats, bid: Floats, won: NDArray[np.bool_], edges: Floats, levels: Floats, tallies: Floats) -> int:
    count = 0
    for i in range(len(bid)):
        if bid[i] > 0:
            row, level = count_up_to(edges, value[i]), count_up_to(levels, bid[i]) - 1
            tallies[0, row, level] += 1
            tallies[1, row, level] += won[i]
            count += 1
    return count


@compiled
def _correct(log_odds: Floats, tallies: Floats, spreads: tuple[float, float], correction: Floats) -> None:
    """Logistic regression of wins on the curves' log odds z: today's are z + shift + z x stretch. Newton's method."""
    for _ in range(3):
        shift, stretch = correction[0], correction[1]
        level, mixed, steep = spreads[0] ** -2, 0.0, spreads[1] ** -2
        level_pull, steep_pull = -shift * level, -stretch * steep
        for row, column in np.ndindex(log_odds.shape):
            count, z = tallies[0, row, column], log_odds[row, column]
            if count > 0:
                chance = 1 / (1 + math.exp(-z - shift - z * stretch))
                surprise, weight = tallies[1, row, column] - count * chance, count * chance * (1 - chance)
                level_pull, steep_pull = level_pull + surprise, steep_pull + surprise * z
                level, mixed, steep = level + weight, mixed + weight * z, steep + weight * z * z
        determinant = level * steep - mixed * mixed
        shift_step = (steep * level_pull - mixed * steep_pull) / determinant
        stretch_step = (level * steep_pull - mixed * level_pull) / determinant
        damping = max(1.0, abs(shift_step), 4 * abs(stretch_step))
        correction[0] = min(max(shift + shift_step / damping, -12.0), 12.0)
        correction[1] = min(max(stretch + stretch_step / damping, -0.7), 3.0)


@compiled
def _least_worths(log_odds: Floats, correction: Floats, levels: Floats) -> Floats:
    """The worth from which each level has the most expected surplus, (worth - bid) x chance.

    Those are the slopes of the lower convex hull of (chance, bid x chance). A level off the hull is never the best, and
    takes the next one's worth, so that a search passes over it.
    """
    worths = np.full(log_odds.shape, np.inf)
    chance, hull = np.empty(len(levels)), np.zeros(len(levels), np.int64)
    for row, least in enumerate(worths):
        size, least[0] = 1, 0.0
        for level in range(len(levels)):
            chance[level] = 1 / (1 + math.exp(-log_odds[row, level] * (1 + correction[1]) - correction[0]))
            while level and chance[level] > chance[hull[size - 1]]:
                last = hull[size - 1]
                slope = levels[level] + (levels[level] - levels[last]) * chance[last] / (chance[level] - chance[last])
                if slope > least[last] or size == 1:
                    hull[size], size = level, size + 1
                    least[last + 1 : level + 1] = slope
                    break
                size -= 1
            if chance[level] >= SURE_ENOUGH:
                break
    return worths
