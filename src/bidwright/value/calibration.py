"""Putting log-odds on the scale of the observed rate, with all features or with some absent."""

import math

import numpy as np
from numpy.typing import NDArray

from bidwright.logs.auction_log import Floats
from bidwright.value.model import sigmoid

SLOPE_SPREAD = 0.15
"""Of the prior around 1, which keeps a few clicks from setting the slope."""
MOST_STEPS, TOLERANCE = 50, 1e-4


def platt_slope(log_odds: Floats, positive: NDArray[np.bool_]) -> float:
    """What to multiply out-of-fold log-odds by. Sampling the negatives moves only the intercept, not this."""
    slope, intercept = 1.0, intercept_for(log_odds, float(positive.mean()))
    inputs, prior = np.stack([log_odds, np.ones(len(log_odds))]), np.array([SLOPE_SPREAD**-2, 1e-9])
    for _ in range(MOST_STEPS):
        rates = sigmoid(slope * log_odds + intercept)
        gradient = inputs @ (positive - rates) - prior * (slope - 1, 0)
        step = np.linalg.solve((inputs * (rates * (1 - rates))) @ inputs.T + np.diag(prior), gradient)
        slope, intercept = (slope, intercept) + step / max(1, 2 * np.abs(step).max())
        if np.abs(step).max() < TOLERANCE:
            break
    return max(float(slope), 0.0)


def intercept_for(log_odds: Floats, mean_rate: float) -> float:
    """What to add to the log-odds for their probabilities to have this mean."""
    intercept = math.log(mean_rate / (1 - mean_rate))
    for _ in range(MOST_STEPS):
        rates = sigmoid(log_odds + intercept)
        # Newton's step on the log of the total, which for rare events lands at once.
        total = float(rates.sum())
        step = math.log(mean_rate * len(rates) / total) * total / float(rates @ (1 - rates))
        intercept += min(max(step, -2), 2)
        if abs(step) < TOLERANCE:
            break
    return intercept


def stand_ins(weights: Floats, rates: Floats) -> NDArray[np.float32]:
    """`ValueModel.stand_ins`, from what each [term, row] adds to the log-odds and the rows' probabilities.

    A mean weight would bias the rate down, as the sigmoid is convex there. For rare events, a constant c keeps the mean
    rate in place of weights w if exp(-c) is the mean of exp(-w), weighted by rate. The diagonal holds that c for each
    term, and the rest what each pair needs besides, because features such as region and city move together.
    """
    shares = rates * (1 - rates)
    shares /= shares.sum()
    convexity = max(1 - 2 * float(shares @ rates), 0.01)
    factors = np.exp(-convexity * weights.clip(-100, 100))
    alone = -np.log(factors @ shares) / convexity
    pairs = (-np.log((factors * shares) @ factors.T) / convexity - alone - alone[:, None]) / 2
    np.fill_diagonal(pairs, alone)
    return np.asarray(pairs, np.float32)
