"""Fitting a value model, and valuing its own training rows without their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from bidwright.errors import DataError
from bidwright.logs.auction_log import Floats
from bidwright.value.calibration import intercept_for, platt_slope, stand_ins
from bidwright.value.design import Design, design_of
from bidwright.value.model import ValueModel, sigmoid
from bidwright.value.solver import solve
from bidwright.value.terms import Term, plain, total_weight

FOLDS = 5
NEGATIVES_PER_POSITIVE, LEAST_NEGATIVES = 50, 50_000
"""Of the rows without the event, a sample of this size is fitted. That adds about 2% to the weights' variance."""
LEAST_WEIGHT, LEAST_EFFECT, MOST_WEIGHTS = 0.002, 0.02, 20_000
"""A model drops smaller weights, terms that move the log-odds by less, and the weakest weights over this number."""
PROBE_CELLS = 1_000_000
"""Rows times terms, of the sample that sets the final intercept and the stand-ins for absent features."""
MOST_STRETCH = 1.1
SEED = 0x5EED_B1D5
"""Not a small number: on a log simulated from the same seed, the sample would follow a feature."""


class Fitted(NamedTuple):
    model: ValueModel
    out_of_fold: Floats
    """Each training row's probability, by weights that were fitted without its fold."""


def fit_value_model(frame: pl.DataFrame, outcomes: ArrayLike, episode_sizes: Sequence[int] = ()) -> Fitted:
    """Fit to every column of `frame`, whose rows are in time order. An outcome above 0 counts as one event.

    The model is the mean of the folds' models, so it shares its calibration with the out-of-fold values.
    """
    positive = _positives(outcomes, frame)
    if not frame.width:  # a slice of it would lose its length
        frame = pl.DataFrame({"constant": np.zeros(len(frame))})
    folds = list(pairwise(fold_bounds(len(positive), episode_sizes)))
    rng = np.random.default_rng(SEED)
    sample = _sample(rng, positive)
    design = design_of(frame[sample])
    fits = [solve(*design[1:], positive[sample], (sample < start) | (sample >= stop)) for start, stop in folds]
    mean_weights = np.mean([weights for weights, _ in fits], axis=0)
    kept = _worth_keeping(design, mean_weights, len(sample))

    log_odds = np.concatenate(
        [
            intercept + total_weight(_weighted_terms(design, weights, kept), frame[start:stop])
            for (start, stop), (weights, intercept) in zip(folds, fits, strict=True)
        ]
    )
    slope = platt_slope(log_odds[sample], positive[sample])
    log_odds *= slope
    log_odds += intercept_for(log_odds, float(positive.mean()))

    terms = list(_weighted_terms(design, slope * mean_weights, kept & (slope > 0)))
    probe = np.sort(rng.choice(len(frame), min(len(frame), PROBE_CELLS // (len(terms) + 1)), replace=False))
    return Fitted(_on_the_scale_of(terms, frame[probe], log_odds[probe]), sigmoid(log_odds))


def fold_bounds(rows: int, episode_sizes: Sequence[int]) -> list[int]:
    """Blocks of time, since neighbours share users and moods. They are whole episodes if none then holds over half."""
    even = np.arange(FOLDS + 1) * rows // FOLDS
    ends = np.cumsum([0, *episode_sizes])
    if len(episode_sizes) and ends[-1] != rows:
        raise DataError(f"The episode sizes add up to {ends[-1]:,}, and there are {rows:,} rows. Make them agree.")
    whole = ends[np.abs(ends - even[:, None]).argmin(axis=1)]
    return [int(bound) for bound in np.unique(whole if 0 < np.diff(whole).max() < rows / 2 else even)]


def _positives(outcomes: ArrayLike, frame: pl.DataFrame) -> NDArray[np.bool_]:
    counts = np.asarray(outcomes)
    if counts.ndim != 1 or len(counts) != len(frame):
        raise DataError(f"There are {len(frame):,} rows, and the outcomes have shape {counts.shape}. Give one a row.")
    if counts.dtype.kind not in "biuf" or not (counts >= 0).all():
        raise DataError("An outcome is missing, negative or not a number. Give 0 or a count for each row.")
    positive: NDArray[np.bool_] = counts > 0
    if positive.all() or not positive.any():
        raise DataError(
            f"Of {len(positive):,} training rows, {positive.sum():,} have the event. A value model needs rows with it "
            "and rows without it, so train on a log that has both."
        )
    return positive


def _sample(rng: np.random.Generator, positive: NDArray[np.bool_]) -> NDArray[np.int64]:
    positives = int(positive.sum())
    share = max(NEGATIVES_PER_POSITIVE * positives, LEAST_NEGATIVES) / (len(positive) - positives)
    return np.flatnonzero(positive | (rng.random(len(positive), np.float32) < share))


def _worth_keeping(design: Design, weights: Floats, rows: int) -> NDArray[np.bool_]:
    effects = np.diff(design.row_starts) / rows * weights**2 * (np.abs(weights) >= LEAST_WEIGHT)
    for start, stop in pairwise(design.level_starts):
        effects[start:stop] *= effects[start:stop].sum() >= LEAST_EFFECT**2
    effects[np.argsort(-effects, kind="stable")[MOST_WEIGHTS:]] = 0
    return np.asarray(effects > 0)


def _weighted_terms(design: Design, weights: Floats, kept: NDArray[np.bool_]) -> Iterator[Term]:
    for term, (start, stop) in zip(design.terms, pairwise(design.level_starts), strict=True):
        if (own := kept[start:stop]).any():
            yield replace(term, keys=term.keys[own], weights=weights[start:stop][own].astype(np.float32))


def _on_the_scale_of(terms: list[Term], probe: pl.DataFrame, out_of_fold: Floats) -> ValueModel:
    """The model that keeps the calibration of the out-of-fold log-odds of these rows."""
    weights = np.array([term.weigh_column(plain(probe[term.feature])) for term in terms]).reshape(-1, len(probe))
    log_odds = weights.sum(axis=0)
    # A slope is a covariance with the truth over a variance. Averaging the folds keeps the first and lowers the second.
    stretch = float(np.clip(out_of_fold.var() / (log_odds.var() + 1e-12), 1, MOST_STRETCH))
    terms = [replace(term, weights=term.weights * np.float32(stretch)) for term in terms]
    intercept = intercept_for(stretch * log_odds, float(sigmoid(out_of_fold).mean()))
    return ValueModel(intercept, terms, stand_ins(stretch * weights, sigmoid(stretch * log_odds + intercept)))
