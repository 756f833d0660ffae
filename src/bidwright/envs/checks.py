"""Checks of what an agent or its trainer passes to an environment."""

import operator
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bidwright.errors import SettingsError

RESET_NEEDED = "No episode is in play. Call reset() before step()."


def whole_number(name: str, given: Any, least: int, most: int) -> int:
    try:
        if least <= (number := operator.index(given)) <= most:
            return number
    except TypeError:
        pass
    raise SettingsError(f"{name} is {given!r}. Give a whole number from {least} to {most:,}.")


def chosen_actions(given: Any, lanes: int, count: int) -> NDArray[np.int64]:
    """One of `count` actions for each lane of a vector environment."""
    actions = np.asarray(given)
    if actions.shape != (lanes,) or actions.dtype.kind not in "iu" or actions.min() < 0 or actions.max() >= count:
        raise SettingsError(f"The actions are {given!r}. Give {lanes} whole numbers from 0 to {count - 1}.")
    return actions


def check_options(options: Mapping[str, Any] | None, known: Collection[str]) -> None:
    for name in options or ():
        if name not in known:
            raise SettingsError(f"reset has no option {name!r}. It takes {' and '.join(known) or 'none'}.")
