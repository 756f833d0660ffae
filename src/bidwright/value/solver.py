"""Logistic regression by coordinate descent, with a ridge penalty that each term learns for itself.

A term's weights are taken to be normal, and their variance is set to what best explains the rows (MacKay, "Bayesian
Interpolation", 1992). So a feature that tells nothing fades out, and no penalty is left to search for.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bidwright.compiling import compiler
from bidwright.logs.auction_log import Floats

SWEEPS = 10
USUAL_VARIANCE, USUAL_COUNT = 0.05, 0.2
"""Where a term's variance starts, and for how many well-measured weights that guess counts."""
LARGEST_STEP = 1.0
TRIAL_SWEEP = 3
"""After it, terms that are probably noise are dropped, since in a wide log their errors would pile up."""

# Under fastmath, a helper that is compiled apart rounds in one way at first, and in another once it is cached.
_inlined = njit(inline="always")


@compiler(fastmath=True)
def solve(
    level_starts: NDArray[np.int64],
    row_starts: NDArray[np.int64],
    rows: NDArray[np.uint32],
    positive: NDArray[np.bool_],
    used: NDArray[np.bool_],
) -> tuple[Floats, float]:
    """Each level's weight, and the intercept less the log-odds of the used rows' mean rate."""
    levels, terms = len(row_starts) - 1, len(level_starts) - 1
    weights, curvatures, positives = np.zeros(levels), np.zeros(levels), np.zeros(levels)
    total_positives = total_used = 0
    for row in range(len(used)):
        total_positives += positive[row] & used[row]
        total_used += used[row]
    if total_positives == 0 or total_positives == total_used:
        return weights, 0.0
    # Odds are kept in place of log-odds, which spares an exp for each entry. A row with odds of 0 drops out.
    odds = np.zeros(len(used))
    for row in range(len(used)):
        odds[row] = used[row] * total_positives / (total_used - total_positives)
    for level in range(levels):
        for row in rows[row_starts[level] : row_starts[level + 1]]:
            positives[level] += positive[row] & used[row]

    intercept, variances, evidence = 0.0, np.full(terms, USUAL_VARIANCE), np.zeros(terms)
    for sweep in range(SWEEPS):
        for term in range(terms):
            first, stop, variance = level_starts[term], level_starts[term + 1], variances[term]
            if variance == 0:
                continue
            for level in range(first, stop):
                own = rows[row_starts[level] : row_starts[level + 1]]
                expected = curvature = 0.0
                for entry in range(len(own)):
                    against = 1 / (1 + odds[own[entry]])
                    expected += 1 - against
                    curvature += against * (1 - against)
                step = (positives[level] - expected - weights[level] / variance) / (curvature + 1 / variance)
                step = min(max(step, -LARGEST_STEP), LARGEST_STEP)
                weights[level] += step
                curvatures[level] = curvature
                _move(odds, own, step)
            one_level_a_row = row_starts[stop] - row_starts[first] == len(used)
            centre, variances[term] = _prior(weights[first:stop], curvatures[first:stop], variance, one_level_a_row)
            for level in range(first, stop):
                weights[level] -= centre
            intercept += centre
            if sweep == TRIAL_SWEEP:
                evidence[term] = _evidence(weights[first:stop], curvatures[first:stop], variance, one_level_a_row)
        if sweep == TRIAL_SWEEP:
            bar = _bar(evidence)
            for term in range(terms):
                if evidence[term] < bar:
                    variances[term] = 0
                    for level in range(level_starts[term], level_starts[term + 1]):
                        _move(odds, rows[row_starts[level] : row_starts[level + 1]], -weights[level])
                        weights[level] = 0
        intercept += _match_total(odds, total_positives)
    return weights, intercept


@_inlined
def _prior(weights: Floats, curvatures: Floats, variance: float, centred: bool) -> tuple[float, float]:
    """The mean and variance of a term's weights. Where each row has one level, the mean can move to the intercept."""
    centre = squares = measured = 0.0
    for level in range(len(weights) * centred):  # `mean` would be compiled apart
        centre += weights[level] / len(weights)
    for level in range(len(weights)):
        squares += (weights[level] - centre) ** 2
        measured += curvatures[level] * variance / (1 + curvatures[level] * variance)
    return centre, (squares + USUAL_COUNT * USUAL_VARIANCE) / (measured + USUAL_COUNT)


@_inlined
def _evidence(weights: Floats, curvatures: Floats, variance: float, centred: bool) -> float:
    """The log of how much likelier the rows are with a term than without it, by Laplace's approximation."""
    twice, total, shrunk_total = 0.0, 1e-9, 1e-9
    for level in range(len(weights)):
        gain = 1 + curvatures[level] * variance
        twice += weights[level] ** 2 * gain / variance - math.log(gain)
        total += curvatures[level]
        shrunk_total += curvatures[level] / gain
    # The intercept pays for a centred term's mean in either case.
    return (twice + centred * math.log(total / shrunk_total)) / 2


@_inlined
def _bar(evidence: Floats) -> float:
    """The evidence at which a term is as likely real as not, with the share of real terms found by EM."""
    real = 0.5
    for _ in range(30):
        expected = 1.0
        for each in evidence:
            expected += real / (real + (1 - real) * math.exp(-max(each, -50)))
        real = expected / (len(evidence) + 2)
    return math.log((1 - real) / real)


@_inlined
def _move(odds: Floats, rows: NDArray[np.uint32], step: float) -> None:
    factor = math.exp(step)
    for entry in range(len(rows)):
        odds[rows[entry]] *= factor


@_inlined
def _match_total(odds: Floats, positives: int) -> float:
    """Take a Newton step on the intercept."""
    expected = curvature = 0.0
    for row in range(len(odds)):
        against = 1 / (1 + odds[row])
        expected += 1 - against
        curvature += against * (1 - against)
    step = min(max((positives - expected) / (curvature + 1e-9), -LARGEST_STEP), LARGEST_STEP)
    factor = math.exp(step)
    for row in range(len(odds)):
        odds[row] *= factor
    return step
