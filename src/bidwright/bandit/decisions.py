"""What a bandit answers with."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from bidwright.bandit.actions import Action
from bidwright.bandit.contexts import Numbers
from bidwright.errors import DataError


class Decision(msgspec.Struct, frozen=True, gc=False):
    action: Action
    probability: float
    """The true chance that this action had."""
    id: int
    """Counts this bandit's decisions from 0. It is all that `learn` needs."""


@dataclass(frozen=True, eq=False)
class Decisions:
    """A batch, as arrays. An index or iterating gives single decisions, and a slice or a mask gives a batch."""

    action: NDArray[Any]
    probability: Numbers
    id: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, rows: Any) -> Any:
        if not isinstance(rows, Integral):
            return Decisions(self.action[rows], self.probability[rows], self.id[rows])
        return Decision(self.action.item(int(rows)), self.probability.item(int(rows)), self.id.item(int(rows)))

    def __iter__(self) -> Iterator[Decision]:
        return map(Decision, self.action.tolist(), self.probability.tolist(), self.id.tolist())


def decision_ids(decisions: Decisions | Iterable[Decision | int], issued: int) -> NDArray[np.int64]:
    """The ids of decisions, checked against how many have been issued."""
    if isinstance(decisions, Decisions):
        ids = decisions.id
    elif isinstance(decisions, np.ndarray):
        ids = decisions
    else:
        ids = np.array([item.id if isinstance(item, Decision) else item for item in decisions] or np.zeros(0, int))
    if ids.dtype.kind not in "iu" or ids.ndim != 1:
        raise DataError(f"{str(decisions)[:60]} holds what is no decision. Give what `choose` gave, or its id.")
    for unknown in ids[(ids < 0) | (ids >= issued)][:1]:
        raise DataError(f"This bandit made no decision {unknown}. Give the reward to the one that did.")
    return ids.astype(np.int64, copy=False)
