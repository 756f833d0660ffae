"""What an agent sees: DRLB's state, compiled, since NumPy's many small calls would take longer than the auctions."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space
from numba.extending import register_jitable
from numpy.typing import NDArray

from bidwright.bidders.drlb import policy
from bidwright.bidders.drlb.policy import UNSCALED, LastSlot, Typical, state, totals_between, typical_slot
from bidwright.compiling import compiler
from bidwright.logs.auction_log import Floats
from bidwright.market.curves import recent_curves
from bidwright.market.protocol import Progress, Training

Observation = NDArray[np.float32]
Facts = tuple[float, ...]
"""All that one observation is made from, in the order that `observe` reads."""

register_jitable(error_model="numpy")(state)


def observation_space() -> Space[Any]:
    """Three shares, then four clipped logarithms."""
    bound = np.array([1] * 3 + [np.ceil(-np.log(policy.NEAR_ZERO))] * 4, np.float32)
    return Box(-bound, bound)


def scale_of(training: Training) -> Typical:
    found = (curves := recent_curves(training)) and typical_slot(curves)
    return Typical(*map(float, found[0])) if found else UNSCALED


def facts(before: Progress, now: Progress, typical: Typical) -> Facts:
    return now.clock, now.budget, now.budget_left, *totals_between(before, now), *typical


@compiler(Path(policy.__file__))
def observe(rows: Floats, slots: int) -> Observation:
    """An observation for each row of facts."""
    of = rows.T
    last, typical = LastSlot(of[3], of[4], of[5], of[6]), Typical(of[7], of[8], of[9])
    observations: Observation = state(np.floor(of[0]), slots, of[1], of[2], last, typical, np).astype(np.float32)
    return observations


def observe_one(row: Facts, slots: int) -> Observation:
    observation: Observation = observe(np.array((row,)), slots)[0]
    return observation
