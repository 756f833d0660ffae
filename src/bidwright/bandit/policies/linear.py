"""A ridge regression for each action: LinUCB (Li et al., 2010) and Thompson sampling (Agrawal and Goyal, 2013)."""

import math
from abc import abstractmethod

import numpy as np

from bidwright.bandit.actions import Columns, Effects
from bidwright.bandit.contexts import Features, Numbers
from bidwright.bandit.policies.base import MIDDLE, Policy, Setup, grown
from bidwright.bandit.policies.choice import greedy_chances, thompson_chances
from bidwright.bandit.policies.inputs import Inputs
from bidwright.compiling import compiler
from bidwright.errors import SettingsError
from bidwright.files.models import Arrays, require

RIDGE, FIRST_NOISE = 0.1, 0.03
CONFIDENCE = 1.5  # deviations, at the noise that has been seen
MOST_COLUMNS = 1280  # of up to 256 x 256 numbers each


class _Linear(Policy):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._inputs = Inputs()
        self._weights, self._inverses = np.zeros((0, 0)), np.zeros((0, 0, 0))
        self._noise, self._seen, self._since_fading = FIRST_NOISE, 1.0, 0

    @abstractmethod
    def _chances(self, means: Numbers, deviations: Numbers) -> Numbers: ...

    def set_actions(self, effects: Effects) -> None:
        if len(effects.kinds) > MOST_COLUMNS:
            raise SettingsError("A linear policy takes up to 1,000 actions and features of actions. Use policy auto.")
        self._grow(len(effects.kinds), self._inputs.width)

    def forget(self, column: int) -> None:
        self._weights[column], self._inverses[column] = 0, np.eye(self._inputs.width) / RIDGE

    def assess(self, features: Features, allowed: Columns) -> tuple[Numbers, Numbers]:
        means, leverages = _predict(self._weights, self._inverses, self._inputs.vector(features), allowed)
        return means, self._chances(means, np.sqrt(self._noise * leverages))

    def learn(self, features: Features, column: int, reward: float, awaited: bool) -> None:
        self._inputs.admit(features)
        self._grow(len(self._weights), self._inputs.width)
        squared_error = _update(self._weights[column], self._inverses[column], self._inputs.vector(features), reward)
        self._seen += 1
        self._noise += (squared_error - self._noise) / self._seen
        self._since_fading += 1
        if self.setup.half_life and self._since_fading >= max(self.setup.half_life / 8, 8):
            self._fade(0.5 ** (self._since_fading / self.setup.half_life))

    def learned(self) -> Arrays:
        counters = np.array([self._noise, self._seen, self._since_fading])
        return {"keys": self._inputs.keys, "weights": self._weights, "inverses": self._inverses, "counters": counters}

    def restore(self, learned: Arrays) -> None:
        shape = len(self._weights), Inputs(learned["keys"]).width
        require(weights=learned["weights"].shape == shape and learned["inverses"].shape == (*shape, shape[1]))
        require(counts=learned["counters"] >= 0)
        self._inputs, self._weights, self._inverses = Inputs(learned["keys"]), learned["weights"], learned["inverses"]
        self._noise, self._seen, self._since_fading = learned["counters"].tolist()

    def _fade(self, kept: float) -> None:
        precisions = kept * np.linalg.inv(self._inverses)
        self._inverses = np.ascontiguousarray(
            np.linalg.inv(precisions + (1 - kept) * RIDGE * np.eye(self._inputs.width))
        )
        self._weights = np.einsum("cij,cj->ci", self._inverses, np.einsum("cij,cj->ci", precisions, self._weights))
        self._seen, self._since_fading = max(self._seen * kept, 1), 0

    def _grow(self, columns: int, width: int) -> None:
        if self._weights.shape == (columns, width):
            return
        old_columns, old_width = self._weights.shape
        inverses = np.tile(np.eye(width) / RIDGE, (columns, 1, 1))
        inverses[:old_columns, :old_width, :old_width] = self._inverses
        self._weights, self._inverses = grown(self._weights, (columns, width)), inverses


class LinUCBPolicy(_Linear):
    def _chances(self, means: Numbers, deviations: Numbers) -> Numbers:
        return greedy_chances(means + CONFIDENCE * deviations)


class ThompsonPolicy(_Linear):
    def _chances(self, means: Numbers, deviations: Numbers) -> Numbers:
        return thompson_chances(means, deviations)


@compiler()
def _predict(weights: Numbers, inverses: Numbers, inputs: Numbers, allowed: Columns) -> tuple[Numbers, Numbers]:
    present = np.flatnonzero(inputs)
    means, leverages = np.full(len(allowed), MIDDLE), np.zeros(len(allowed))
    for place, column in enumerate(allowed):
        for i in present:
            means[place] += weights[column, i] * inputs[i]
            for j in present:
                leverages[place] += inputs[i] * inverses[column, i, j] * inputs[j]
        leverages[place] = max(leverages[place], 0.0)
    return means, leverages


@compiler()
def _update(weights: Numbers, inverse: Numbers, inputs: Numbers, reward: float) -> float:
    """Sherman and Morrison's update. Gives the squared error, less the part that our own doubt explains."""
    direction, error, leverage = np.zeros(len(inputs)), reward - MIDDLE, 0.0
    for i in np.flatnonzero(inputs):
        error -= weights[i] * inputs[i]
        for j in range(len(inputs)):
            direction[j] += inverse[i, j] * inputs[i]
    for j in range(len(inputs)):
        leverage += direction[j] * inputs[j]
    root = math.sqrt(1 + max(leverage, 0.0))
    for i in np.flatnonzero(direction):
        weights[i] += direction[i] * error / root**2
        for j in range(len(inputs)):
            inverse[i, j] -= direction[i] / root * (direction[j] / root)
    return (error / root) ** 2
