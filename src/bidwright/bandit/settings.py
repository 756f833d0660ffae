"""A bandit's settings, and the checks that follow from them."""

import math
import secrets
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, Self

import msgspec
import numpy as np

from bidwright.bandit.contexts import Numbers
from bidwright.bandit.policies.recipes import NeuralRecipe
from bidwright.errors import DataError, SettingsError

DEFAULT_EXPLORE = 0.01
LONGEST_WINDOW = 1e12  # seconds. It stands for any longer one, since JSON has no infinity


class Settings(msgspec.Struct, frozen=True):
    policy: str
    reward_range: tuple[float, float]
    explore: float
    seed: int
    window: float
    half_life: float | None
    recipe: NeuralRecipe | None

    @classmethod
    def checked(
        cls,
        policy: str,
        reward_range: Any,
        explore: Any,
        seed: Any,
        window: Any,
        half_life: Any,
        recipe: NeuralRecipe | None,
    ) -> Self:
        is_pair = np.shape(reward_range) == (2,) and all(isinstance(end, Real) for end in reward_range)
        checks = (
            (
                "reward_range",
                reward_range,
                is_pair and 0 < reward_range[1] - reward_range[0] < math.inf,
                "(lowest, highest)",
            ),
            ("explore", explore, isinstance(explore, Real) and 0 <= float(explore) <= 1, "a share from 0 to 1"),
            ("seed", seed, seed is None or (isinstance(seed, Integral) and int(seed) >= 0), "a whole number from 0"),
            ("window", window, isinstance(window, Real) and float(window) > 0, "seconds above 0"),
            (
                "half_life",
                half_life,
                half_life is None or (isinstance(half_life, Real) and 1 <= float(half_life) < math.inf),
                "a number of rewards from 1",
            ),
        )
        for name, given, is_sound, wanted in checks:
            if not is_sound:
                raise SettingsError(f"{name} is {given!r}. Give {wanted}.")
        return cls(
            str(policy).strip().lower(),
            (float(reward_range[0]), float(reward_range[1])),
            float(explore),
            secrets.randbits(63) if seed is None else int(seed),
            min(float(window), LONGEST_WINDOW),
            half_life and float(half_life),
            recipe,
        )

    def check(self) -> None:
        self.checked(*msgspec.structs.astuple(self))

    @property
    def no_reward(self) -> float:
        """0, or the nearest to it that the range allows."""
        return min(max(0.0, self.reward_range[0]), self.reward_range[1])

    def checked_rewards(self, rewards: Any, source: str = "") -> Numbers:
        amounts = np.asarray(list(rewards) if isinstance(rewards, Iterator) else rewards)
        if amounts.dtype.kind not in "biuf" or amounts.ndim != 1:
            raise DataError(f"Each decision's reward must be a number, which {str(rewards)[:60]} doesn't give.")
        low, high = self.reward_range
        for row in np.flatnonzero(~((low <= amounts) & (amounts <= high)))[:1]:
            place = f"{source}, decision {row}: the" if source else f"In row {row}, the" if len(amounts) > 1 else "The"
            raise DataError(
                f"{place} reward is {amounts[row]}, outside the range {low:g} to {high:g}. "
                "Correct it, or make the bandit with a wider reward_range."
            )
        return amounts.astype(np.float64)
