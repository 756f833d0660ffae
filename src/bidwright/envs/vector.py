"""What the vector environments share: seeds, resets, and Gymnasium's next-step autoreset."""

from abc import ABC, abstractmethod
from collections.abc import Sequence, Sized
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from bidwright.envs.checks import RESET_NEEDED, whole_number
from bidwright.errors import SettingsError

MOST_LANES = 100_000

Info = dict[str, Any]
Flags = NDArray[np.bool_]
Rewards = NDArray[np.float64]


class Lanes(VectorEnv[Any, Any, Any], ABC):
    """Episodes side by side. Each lane has its own generator, and so repeats a single environment with its seed."""

    ends_by_truncation = False

    def __init__(self, num_envs: int, observation_space: Space[Any], action_space: Space[Any]) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}
        self.num_envs = whole_number("num_envs", num_envs, 1, MOST_LANES)
        self.single_observation_space, self.single_action_space = observation_space, action_space
        self.observation_space = batch_space(observation_space, self.num_envs)
        self.action_space = batch_space(action_space, self.num_envs)
        self._generators: dict[int, np.random.Generator] = {}
        self._ended = np.zeros(self.num_envs, np.bool_)

    @abstractmethod
    def _begin(self, lane: int, rng: np.random.Generator, options: Info) -> Info:
        """Start a lane's next episode."""

    @abstractmethod
    def _advance(self, actions: Any, idle: Flags) -> tuple[Rewards, Flags]:
        """Step all but the idle lanes, which earn 0. Gives the rewards, and which episodes that step ended."""

    @abstractmethod
    def _observe(self) -> NDArray[Any]: ...

    @abstractmethod
    def _summary(self, lane: int) -> Info:
        """The info of an episode's last step."""

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[NDArray[Any], Info]:
        """Lane i gets `seed` + i, or the ith of a list. `options["reset_mask"]` limits the reset to some lanes."""
        count, options = self.num_envs, dict(options or {})
        if seed is None:
            seed = [None] * count
        elif not isinstance(seed, Sized):
            super().reset(seed=seed)
            seed = range(seed, seed + count)
        mask = np.asarray(options.pop("reset_mask", np.ones(count, np.bool_)))
        if len(seed) != count or mask.shape != (count,) or mask.dtype != np.bool_:
            raise SettingsError(f"There are {count} environments. Give as many seeds, or booleans in reset_mask.")
        if not (mask.all() or self._generators):
            raise ResetNeeded("The first reset must be of every environment. Leave reset_mask out.")
        generators, infos = dict(self._generators), Info()
        for lane in np.flatnonzero(mask).tolist():
            if seed[lane] is not None or lane not in generators:
                generators[lane] = seeding.np_random(seed[lane])[0]
            self._add_info(infos, self._begin(lane, generators[lane], options), lane)
        self._generators, self._ended = generators, self._ended & ~mask
        return self._observe(), infos

    def step(self, actions: Any) -> tuple[NDArray[Any], Rewards, Flags, Flags, Info]:
        if not self._generators:
            raise ResetNeeded(RESET_NEEDED)
        restarting, infos = self._ended, Info()
        rewards, self._ended = self._advance(actions, restarting)
        for lane in (restarting | self._ended).nonzero()[0].tolist():
            info = self._begin(lane, self._generators[lane], {}) if restarting[lane] else self._summary(lane)
            self._add_info(infos, info, lane)
        ended, never = self._ended.copy(), np.zeros(self.num_envs, np.bool_)
        terminated, truncated = (never, ended) if self.ends_by_truncation else (ended, never)
        return self._observe(), rewards, terminated, truncated, infos
