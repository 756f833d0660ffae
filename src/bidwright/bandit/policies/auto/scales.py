"""Learning how much each kind of term varies, which is what spares the user any tuning."""

from pathlib import Path

import numpy as np

from bidwright.bandit.actions import COMMON_COLUMN, COMMON_KIND, KINDS, OWN_KIND
from bidwright.bandit.contexts import MOST_CATEGORIES, Numbers
from bidwright.bandit.policies.auto import model as m
from bidwright.bandit.policies.auto.model import Model
from bidwright.bandit.policies.auto.rows import GROUP, USED
from bidwright.compiling import compiler, helper

# Variances before any data, for rewards from 0 to 1.
FIRST_NOISE, FIRST_CELL, FIRST_PREFERENCE, FIRST_TERM, FIRST_MEAN = 0.03, 0.06, 0.04, 0.003, 0.004
DOUBT = 1.0  # a variance is taken this many standard errors above its estimate, since too little would stop exploring


def first_priors() -> Numbers:
    priors = np.full((m.FIRST_NAME + MOST_CATEGORIES, KINDS), FIRST_TERM)
    priors[m.FIRST_NAME :, OWN_KIND] = FIRST_PREFERENCE
    priors[m.OVERALL, COMMON_KIND] = FIRST_MEAN
    return priors


def first_scales() -> Numbers:
    return np.array([FIRST_NOISE, 1.0, FIRST_CELL, 0.0, 0.0, 1.0])


@compiler(Path(__file__).parents[1])
def refit_variances(model: Model, first: Numbers) -> None:
    """A step of Fisher scoring on the marginal likelihood of each group's variance, and of the cells'."""
    sums = np.zeros((*model.priors.shape, 2))
    for row in range(1, model.shared.counters[USED]):
        group = model.shared.labels[row, GROUP]
        for column, kind in enumerate(model.effects.kinds):
            precision = model.shared.numbers[row, m.PRECISION, column]
            if precision > 1e-9:
                estimate = model.shared.numbers[row, m.EVIDENCE, column] / precision
                _tally(sums[group, kind], estimate, 1 / precision, model.priors[group, kind])
    for group in range(len(sums)):
        for kind in range(KINDS):
            if sums[group, kind, 1] and (group, kind) != (m.OVERALL, COMMON_KIND):
                model.priors[group, kind] = _scored(sums[group, kind], model.priors[group, kind], first[group, kind])

    cell_sums = np.zeros(2)
    for cells in model.cells.numbers[1 : model.cells.counters[USED]]:
        for action in range(COMMON_COLUMN + 1, cells.shape[1]):
            count = cells[m.COUNT, action]
            if count > 1e-9:
                estimate = cells[m.TOTAL, action] / count - cells[m.SHARED, action]
                _tally(cell_sums, estimate, model.scales[m.NOISE] / count, model.scales[m.CELL_VARIANCE])
    model.scales[m.CELL_VARIANCE] = _scored(cell_sums, model.scales[m.CELL_VARIANCE], FIRST_CELL)


@helper
def _tally(sums: Numbers, estimate: float, noise: float, variance: float) -> None:
    weight = 1 / (variance + noise) ** 2
    sums[0] += weight * (estimate**2 - noise)
    sums[1] += weight


@helper
def _scored(sums: Numbers, variance: float, first: float) -> float:
    """The first belief counts as a few terms seen exactly. Steps are bounded, since the terms share their data."""
    belief = 4 / max(first, variance) ** 2
    weight = sums[1] + belief
    estimate = max(sums[0] + belief * first, 0.0) / weight + DOUBT * np.sqrt(2 / weight) * (sums[1] / weight)
    return float(min(max(estimate, variance / 2, 1e-12), 2 * variance))
