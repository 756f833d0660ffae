"""What a policy must do. `Bandit` does the rest: checks, names, late rewards, logs and files."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bidwright.bandit.actions import Columns, Effects
from bidwright.bandit.contexts import Features, Numbers
from bidwright.bandit.policies.choice import Dice, draw_from
from bidwright.files.models import Arrays

MIDDLE = 0.5  # of the reward's range: the belief before any data


@dataclass(frozen=True)
class Setup:
    reward_range: tuple[float, float]
    explore: float
    half_life: float | None
    """In rewards learned."""
    seed: int


class Policy(ABC):
    """Works on encoded contexts, on actions' columns, and on rewards scaled to 0..1."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.dice: Dice = np.array(np.random.SeedSequence(setup.seed).generate_state(1, np.uint64), np.uint64)

    @abstractmethod
    def set_actions(self, effects: Effects) -> None:
        """Called at the start, and after each change. Columns never get fewer."""

    @abstractmethod
    def forget(self, column: int) -> None:
        """Drop what was learned of a retired action."""

    @abstractmethod
    def assess(self, features: Features, allowed: Columns) -> tuple[Numbers, Numbers]:
        """Each allowed action's expected reward, and its chance before uniform exploration. Changes nothing."""

    @abstractmethod
    def learn(self, features: Features, column: int, reward: float, awaited: bool) -> None:
        """`awaited` says that the reward is for one of this policy's own choices."""

    @abstractmethod
    def learned(self) -> Arrays: ...

    @abstractmethod
    def restore(self, learned: Arrays) -> None:
        """Called after `set_actions`."""

    def choose(self, features: Features, allowed: Columns) -> tuple[int, float]:
        """A column, and the probability that it had."""
        place, probability = draw_from(self.assess(features, allowed)[1], self.setup.explore, self.dice)
        return allowed.item(place), probability

    def choose_many(self, features: Features, allowed: Columns) -> tuple[Columns, Numbers]:
        choices = np.array([self.choose(Features(*row), allowed) for row in zip(*features, strict=True)]).reshape(-1, 2)
        return choices[:, 0].astype(np.int32), choices[:, 1].copy()

    def assess_many(self, features: Features, allowed: Columns) -> tuple[Numbers, Numbers]:
        both = np.array([self.assess(Features(*row), allowed) for row in zip(*features, strict=True)])
        means, chances = both.reshape(-1, 2, len(allowed)).transpose(1, 0, 2)
        return means, chances

    def learn_many(self, features: Features, columns: Columns, rewards: Numbers, awaited: bool) -> None:
        for codes, numbers, column, reward in zip(*features, columns.tolist(), rewards.tolist(), strict=True):
            self.learn(Features(codes, numbers), column, reward, awaited)


def grown(array: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """The array in the corner of a larger one of zeros, which take no memory until they are used."""
    larger = np.zeros(shape, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger
