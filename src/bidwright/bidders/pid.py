"""PID pacing, after Yang et al., "Bid Optimization by Multivariable Control in Display Advertising", KDD 2019."""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from bidwright.files.models import Arrays
from bidwright.learning.mlp import Array
from bidwright.logs.auction_log import Floats
from bidwright.market.curves import COST, VALUE, SolvedCurves, recent_curves
from bidwright.market.protocol import Bidder, Opening, Orders, Progress, Training
from bidwright.market.traffic import expected_traffic, sums_to_come

PROPORTIONAL, INTEGRAL, DERIVATIVE = (0.25, 0.5, 1, 2, 4, 8), (0, 1, 4, 16), (0, 0.02, 0.08)
REHEARSALS, START_ERRORS = 7, (-0.3, 0.3)
PLAIN_GAINS, PLAIN_HEAD_START = np.array([1.0, 0, 0]), 0.003  # a smaller lead on a few episodes is mostly luck
LARGEST_ERROR, LARGEST_MOVE = 4.0, 20.0


class Control(NamedTuple):
    """The error is log(share of the plan left / share of the budget left), and time runs from 0 to 1."""

    error: Array = 0.0
    integral: Array = 0.0
    move: Array = 0.0
    """From the starting log lambda."""

    def step(self, gains: Array, plan_left: float, budget_left: Array, slots: int) -> "Control":
        error = np.minimum(np.log(plan_left / (budget_left + 1e-12)), LARGEST_ERROR)
        integral = self.integral + error / slots
        move = gains[0] * error + gains[1] * integral + gains[2] * (error - self.error) * slots
        return Control(error, integral, np.minimum(np.maximum(move, -LARGEST_MOVE), LARGEST_MOVE))


@dataclass
class PID(Bidder):
    """Steers log lambda so that spend follows expected traffic, with the gains that do best on training episodes."""

    needs_training = takes_target_cap = True

    def fit(self, training: Training) -> None:
        traffic = expected_traffic(training.episodes)
        self._plan_left: Floats = sums_to_come(traffic) / traffic.sum()
        self._gains, self._usual_lambda = PLAIN_GAINS, 0.0
        if (found := recent_curves(training, REHEARSALS)) is not None:
            self._gains = _best_gains(found, self._plan_left, training.terms.budget)
            if not _follows_yesterday(found.log_lambdas):
                self._usual_lambda = math.exp(np.median(found.log_lambdas))

    def learned(self) -> Arrays:
        return {"plan_left": self._plan_left, "gains": self._gains, "usual_lambda": np.array(self._usual_lambda)}

    def restore(self, learned: Arrays) -> None:
        self._plan_left, self._gains = learned["plan_left"], learned["gains"]
        self._usual_lambda = float(learned["usual_lambda"])  # 0 where each episode starts from the previous one's

    def start(self, opening: Opening) -> None:
        super().start(opening)
        self._control = Control()
        self._start = opening.lambda_0 if opening.forced else self._usual_lambda or opening.lambda_0

    def decide(self, now: Progress) -> Orders:
        if now.slot and now.budget:
            left = now.budget_left / now.budget
            self._control = self._control.step(self._gains, self._plan_left[now.slot], left, self.opening.slots)
        return Orders(self._start * math.exp(self._control.move))


def _follows_yesterday(log_lambdas: Floats) -> bool:
    """Whether the previous episode's lambda* has been a better start than the median one."""
    from_median = np.abs(log_lambdas - np.median(log_lambdas)).sum()
    return bool(np.abs(np.diff(log_lambdas)).sum() <= from_median)


def _best_gains(found: SolvedCurves, plan_left: Floats, budget: float) -> Floats:
    """Rehearse all gains at once on the curves, from either side of the median lambda*."""
    gains = np.array(list(product(PROPORTIONAL, INTEGRAL, DERIVATIVE))).T
    usual = float(np.median(found.log_lambdas))
    episode, start = np.array(list(product(range(len(found.optima)), usual + np.array(START_ERRORS)))).T[..., None]
    episode = episode.astype(np.intp)
    control, left, value = Control(), np.ones((len(episode), gains.shape[1])), 0.0
    for slot, planned in enumerate(plan_left):
        control = control.step(gains, planned, left, len(plan_left))
        totals = found.curves.within_budget(episode, slot, start + control.move, left * budget)
        left, value = np.maximum(left - totals[..., COST] / budget, 0), value + totals[..., VALUE]
    scores = (value / found.optima[episode]).mean(axis=0) + PLAIN_HEAD_START * (gains.T == PLAIN_GAINS).all(axis=1)
    return gains[:, scores.argmax()]
