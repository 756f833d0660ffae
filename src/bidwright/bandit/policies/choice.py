"""From scores to chances, and from chances to a choice. A choice is always drawn from the chances that are reported."""

import math

import numpy as np
from numpy.typing import NDArray

from bidwright.bandit.contexts import Numbers
from bidwright.compiling import compiler, helper
from bidwright.learning import splitmix
from bidwright.learning.mlp import Array

Dice = NDArray[np.uint64]
"""The state of a SplitMix64 generator."""

compiled = compiler(splitmix.SOURCE)


@helper
def best_gets_all(scores: Numbers, count: int) -> None:
    """Turn the first scores into chances, in place. Ties share evenly."""
    best, ties = -np.inf, 0
    for i in range(count):
        best = max(best, scores[i])
    for i in range(count):
        ties += scores[i] >= best
    for i in range(count):
        scores[i] = (scores[i] >= best) / ties


@helper
def explored(chance: Array, count: int, explore: float) -> Array:
    return np.minimum((1 - explore) * chance + explore / count, 1.0)


@helper
def draw(chances: Numbers, count: int, explore: float, dice: Dice) -> tuple[int, float]:
    """The place chosen and its probability, with the share `explore` of choices made uniformly."""
    dice[0] += splitmix.STRIDE
    luck = splitmix.uniform(dice[0])
    place, probability = 0, 0.0
    for i in range(count):
        chance = explored(chances[i], count, explore)
        if chance > 0 and luck >= 0:
            place, probability, luck = i, chance, luck - chance
    return place, probability


@compiled
def draw_from(chances: Numbers, explore: float, dice: Dice) -> tuple[int, float]:
    return draw(chances, len(chances), explore, dice)


@compiled
def greedy_chances(scores: Numbers) -> Numbers:
    chances = scores.copy()
    best_gets_all(chances, len(chances))
    return chances


def softmax_chances(scores: Numbers, temperature: float) -> Numbers:
    weights: Numbers = np.exp((scores - scores.max()) / temperature)
    return weights / float(weights.sum())


@compiled
def thompson_chances(means: Numbers, deviations: Numbers) -> Numbers:
    """Each normal's chance of being the highest. Integrating, not sampling, makes the probability of a choice known."""
    deviations = np.maximum(deviations, 1e-9)
    low, high, steps = (means - 4 * deviations).max(), (means + 4 * deviations).max(), 48
    chances, below, shares = np.zeros(len(means)), np.zeros(len(means)), np.zeros(len(means))
    all_below = 0.0
    for step in range(steps + 1):
        level, all_now = low + (high - low) * step / steps, 1.0
        for i in range(len(means)):
            now = max(math.erfc((means[i] - level) / deviations[i] / math.sqrt(2)) / 2, 1e-12)
            shares[i] = math.log(now / below[i]) if step else 0.0
            below[i], all_now = now, all_now * now
        # The chance that the highest falls in this step is shared by how much of the step each one passes.
        total = shares.sum()
        if total > 0:
            for i in range(len(means)):
                chances[i] += (all_now - all_below) * shares[i] / total
        all_below = all_now
    chances /= chances.sum()
    return chances
