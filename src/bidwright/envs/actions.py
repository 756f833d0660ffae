"""What an agent does: each action is a beta, which multiplies lambda by 1 + beta."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from bidwright.bidders.drlb.policy import BETAS
from bidwright.envs.checks import chosen_actions, whole_number
from bidwright.errors import SettingsError

LARGEST_BETA = float(BETAS.max())


class SevenActions:
    """DRLB's."""

    def space(self) -> Space[Any]:
        return Discrete(len(BETAS))

    def beta(self, action: Any) -> float:
        return float(BETAS[whole_number("The action", action, 0, len(BETAS) - 1)])

    def betas(self, actions: Any, lanes: int) -> list[float]:
        betas: list[float] = BETAS[chosen_actions(actions, lanes, len(BETAS))].tolist()
        return betas


class ContinuousAction:
    """-1 to 1 spans DRLB's betas. An action beyond that is clipped, as a Gaussian policy's often must be."""

    def space(self) -> Space[Any]:
        return Box(-1, 1, (1,), np.float32)

    def beta(self, action: Any) -> float:
        return self.betas(action, 1)[0]

    def betas(self, actions: Any, lanes: int) -> list[float]:
        array = np.asarray(actions)
        numbers = array.ravel().tolist() if array.dtype.kind in "fiu" else []
        betas = [LARGEST_BETA * (-1 if x < -1 else 1 if x > 1 else x) for x in numbers if x == x]
        if not len(betas) == len(numbers) == lanes:
            raise SettingsError(f"The action is {actions!r}. Give one number from -1 to 1 for each environment.")
        return betas


def action_rule(continuous: bool) -> SevenActions | ContinuousAction:
    return ContinuousAction() if continuous else SevenActions()
