"""The reward of an action in a context, as a sum of normal terms, and its Bayesian update.

    reward = shared part + the cell's own term + noise

The shared part adds up the action's effects: overall, in each of the context's categories, and along its numbers. Its
terms are kept independent of each other, which makes an update cheap. A cell is this very context with this action, and
its term is exact, so a context that keeps coming back is learned without bias.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.bandit.actions import COMMON_COLUMN, Columns, Effects
from bidwright.bandit.contexts import Codes, Numbers
from bidwright.bandit.policies.auto import surface as gp
from bidwright.bandit.policies.auto.rows import Rows, claim, find
from bidwright.bandit.policies.auto.surface import Surface
from bidwright.bandit.policies.base import MIDDLE
from bidwright.bandit.policies.choice import Dice, best_gets_all
from bidwright.compiling import helper
from bidwright.learning.splitmix import scramble

CONFIDENCE = 1.8  # deviations added to an action's mean
HEADROOM = 0.92  # the most of the way to the top reward that they may reach, so a near-perfect action ends the search
NEW_CONTEXT_HEADROOM = 0.55  # less for doubt that is local to a context never seen before, which may never come again

# Planes of `shared`. Data and prior are kept apart, so that the prior's variance can be learned as the data grows.
PRECISION, EVIDENCE = range(2)
# Planes of `cells`. SHARED is the shared part at the last reward. The common column counts all actions' rewards.
COUNT, TOTAL, SHARED, AWAITED = range(4)
# Items of `scales`.
NOISE, NOISE_WEIGHT, CELL_VARIANCE, RECORDED, REWARDS, FADED_NOISE = range(6)
# Groups of `shared`'s rows: all contexts; all the categories together; then each name of a category.
OVERALL, TOGETHER, FIRST_NAME = range(3)
# Rows of `work`. The first three are by column, and the others by place among the allowed.
MEAN, VARIANCE, SURFACE_VARIANCE, EXPECTED, TERMS_VARIANCE, SCORE = range(6)
# Planes of `records`: what the surface was told, so that it can be told again on new scales.
TARGET, TARGET_NOISE = range(2)


class Model(NamedTuple):
    effects: Effects
    shared: Rows
    cells: Rows
    surface: Surface
    priors: Numbers
    """[group, kind of column]: the variance of such terms."""
    scales: Numbers
    record_numbers: Numbers
    record_columns: Columns
    records: Numbers
    dice: Dice
    work: Numbers
    keys: NDArray[np.int64]
    """[group]: the present context's key in each, or 0."""


@helper
def read_context(model: Model, codes: Codes, numbers: Numbers) -> tuple[int, int]:
    """Fill `keys`. Gives how many groups that covers, and the key of the context's cells."""
    together, categories, cell = np.uint64(1), 0, np.uint64(0)
    for name in range(len(codes)):
        if codes[name]:
            together, categories = scramble(together + np.uint64(codes[name])), categories + 1
    for place in range(len(numbers)):
        if numbers[place]:
            cell += scramble(np.float64(numbers[place]).view(np.uint64) + np.uint64(place))
    # A term that only ever appears with one cell would be that cell's term again.
    model.keys[OVERALL], model.keys[TOGETHER] = 1, np.int64(together) if categories > 1 and cell else 0
    is_shared = categories > 1 or cell != 0 or model.effects.columns.shape[1] > 2  # the last: actions have features
    for name in range(len(codes)):
        model.keys[FIRST_NAME + name] = codes[name] if is_shared else 0
    return FIRST_NAME + len(codes), np.int64(scramble(together + cell))  # type: ignore[return-value]


@helper
def _term(model: Model, row: int, group: int, column: int) -> tuple[float, float]:
    """A shared term's mean and variance."""
    prior = model.priors[group, model.effects.kinds[column]]
    variance = prior / (1 + prior * model.shared.numbers[row, PRECISION, column])
    return variance * model.shared.numbers[row, EVIDENCE, column], variance


@helper
def _unexplained(model: Model, count: float) -> float:
    """The weight that a cell with so many rewards still gives to the shared part."""
    return model.scales[NOISE] / (model.scales[NOISE] + count * model.scales[CELL_VARIANCE])  # type: ignore[no-any-return]


@helper
def _upper_bound(model: Model, cell: int, action: int, mean: float, variance: float, surface_variance: float) -> float:
    # Rewards that are on their way count as seen, so that a batch doesn't try one action over and over.
    rest = _unexplained(model, model.cells.numbers[cell, COUNT, action] + model.cells.numbers[cell, AWAITED, action])
    local = rest * (model.scales[CELL_VARIANCE] + rest * surface_variance)
    if not model.cells.numbers[cell, COUNT, COMMON_COLUMN]:
        local = min(local, (NEW_CONTEXT_HEADROOM * (1 - mean) / CONFIDENCE) ** 2)
    return mean + min(CONFIDENCE * math.sqrt(local + rest**2 * variance), HEADROOM * (1 - mean))


@helper
def assess(model: Model, groups: int, cell: int, numbers: Numbers, allowed: Columns) -> None:
    """Fill `work` with each allowed action's expected reward and chance."""
    work, effects, surface = model.work, model.effects, model.surface
    curved = surface.settings[gp.SIZE] > 0
    most_surface_variance = gp.locate(surface, numbers) * surface.settings[gp.AMPLITUDE] ** 2 if curved else 0.0
    for column in range(work.shape[1]):
        work[MEAN, column], work[VARIANCE, column], work[SURFACE_VARIANCE, column] = 0, 0, -1
        if curved and column != COMMON_COLUMN:
            work[MEAN, column] = gp.mean_at(surface, column)
    for group in range(groups):
        if model.keys[group]:
            row = find(model.shared, model.keys[group])
            for column in range(work.shape[1]):
                mean, variance = _term(model, row, group, column)
                work[MEAN, column] += mean
                work[VARIANCE, column] += variance

    for place, action in enumerate(allowed):
        mean, variance, bound = MIDDLE, 0.0, 0.0
        for effect in range(effects.counts[action]):
            column, weight = effects.columns[action, effect], effects.weights[action, effect]
            mean += weight * work[MEAN, column]
            variance += weight**2 * work[VARIANCE, column]
            bound += weight**2 * most_surface_variance * (effect > 0)
        count = model.cells.numbers[cell, COUNT, action]
        rest = _unexplained(model, count)
        mean = rest * mean + (1 - rest) * model.cells.numbers[cell, TOTAL, action] / max(count, 1e-300)
        work[EXPECTED, place], work[TERMS_VARIANCE, place] = mean, variance
        work[SCORE, place] = _upper_bound(model, cell, action, mean, variance, bound)
    if curved:
        _tighten(model, cell, allowed)
    best_gets_all(work[SCORE], len(allowed))


@helper
def _tighten(model: Model, cell: int, allowed: Columns) -> None:
    """The surface's variance is costly, so scores start from its bound, and only those that might win get the truth."""
    work, effects, first, best = model.work, model.effects, 0, -np.inf
    for place in range(len(allowed)):
        first = place if work[SCORE, place] > work[SCORE, first] else first
    for turn in range(len(allowed)):
        place = (first + turn) % len(allowed)
        if work[SCORE, place] < best:
            continue
        action, variance = allowed[place], 0.0
        for effect in range(1, effects.counts[action]):
            column = effects.columns[action, effect]
            if work[SURFACE_VARIANCE, column] < 0:
                work[SURFACE_VARIANCE, column] = gp.variance_at(model.surface, column)
            variance += effects.weights[action, effect] ** 2 * work[SURFACE_VARIANCE, column]
        work[SCORE, place] = _upper_bound(
            model, cell, action, work[EXPECTED, place], work[TERMS_VARIANCE, place], variance
        )
        best = max(best, work[SCORE, place])


@helper
def update(model: Model, codes: Codes, numbers: Numbers, action: int, reward: float, awaited: bool) -> None:
    groups, cell_key = read_context(model, codes, numbers)
    work, effects, surface, scales = model.work, model.effects, model.surface, model.scales
    curved = len(surface.centre) > 0
    if curved:
        gp.extend(surface, gp.locate(surface, numbers))
    for group in range(groups):  # from here on, `keys` holds rows
        model.keys[group] = claim(model.shared, model.keys[group], group) if model.keys[group] else 0

    shared, shared_variance = MIDDLE, 0.0
    for effect in range(effects.counts[action]):
        column, weight = effects.columns[action, effect], effects.weights[action, effect]
        mean = variance = 0.0
        if curved and effect:
            mean = work[MEAN, column] = gp.mean_at(surface, column)
            variance = work[SURFACE_VARIANCE, column] = gp.variance_at(surface, column)
        for group in range(groups):
            if model.keys[group]:
                term = _term(model, model.keys[group], group, column)
                mean, variance = mean + term[0], variance + term[1]
        shared, shared_variance = shared + weight * mean, shared_variance + weight**2 * variance

    cell = model.cells.numbers[claim(model.cells, cell_key, 0)]
    rest = _unexplained(model, cell[COUNT, action])
    error = reward - rest * shared - (1 - rest) * cell[TOTAL, action] / max(cell[COUNT, action], 1e-300)
    error_variance = scales[NOISE] + rest * (scales[CELL_VARIANCE] + rest * shared_variance)
    scales[REWARDS] += reward
    cell[COUNT, action] += 1
    cell[COUNT, COMMON_COLUMN] += 1
    cell[TOTAL, action] += reward
    cell[SHARED, action] = shared + error * rest * shared_variance / error_variance
    cell[AWAITED, action] = max(cell[AWAITED, action] - awaited, 0.0)

    # An error tells of the noise as far as the noise, and not our own doubt, makes up its variance.
    share = scales[NOISE] / error_variance
    scales[NOISE_WEIGHT] += share**2
    scales[NOISE] += share**2 * (error**2 * share - scales[NOISE]) / scales[NOISE_WEIGHT]

    # The reward is also a noisy sight of each shared term, with all the others' doubt as part of the noise.
    for effect in range(effects.counts[action]):
        column, loading = effects.columns[action, effect], rest * effects.weights[action, effect]
        for group in range(groups):
            row = model.keys[group]
            if row:
                mean, variance = _term(model, row, group, column)
                others = error_variance - loading**2 * variance
                model.shared.numbers[row, PRECISION, column] += loading**2 / others
                model.shared.numbers[row, EVIDENCE, column] += loading * (error + loading * mean) / others
        if curved and effect and abs(loading) > 0.02:
            target = work[MEAN, column] + error / loading
            noise = error_variance / loading**2 - work[SURFACE_VARIANCE, column]
            gp.observe(surface, column, target, noise)
            _record(model, numbers, column, target, noise)


@helper
def _record(model: Model, numbers: Numbers, column: int, target: float, noise: float) -> None:
    place = int(model.scales[RECORDED]) % len(model.records)
    model.scales[RECORDED] += 1
    model.record_columns[place] = column
    model.records[place, TARGET], model.records[place, TARGET_NOISE] = target, noise
    for i in range(model.record_numbers.shape[1]):
        model.record_numbers[place, i] = numbers[i] if i < len(numbers) else 0.0
