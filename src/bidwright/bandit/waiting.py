"""Decisions whose rewards may still come. Each is closed once: by its first reward, or by the end of its window."""

import math
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.bandit.actions import COMMON_COLUMN, Columns
from bidwright.bandit.contexts import Features, stack
from bidwright.files.models import Arrays, require

Ids = NDArray[np.int64]
RETIRED = COMMON_COLUMN  # stands for the column of an action that has been retired since


class Closed(NamedTuple):
    """Decisions that are done with waiting."""

    ids: Ids
    features: Features
    columns: Columns
    deadlines: NDArray[np.float64]


@dataclass(eq=False)
class _Batch:
    first_id: int
    features: Features
    columns: Columns
    deadline: float
    is_open: NDArray[np.bool_]
    open_count: int

    def close(self, rows: Ids) -> Closed:
        self.is_open[rows], self.open_count = False, self.open_count - len(rows)
        return self.part(rows)

    def part(self, rows: Ids) -> Closed:
        return Closed(
            self.first_id + rows, self.features.rows(rows), self.columns[rows], np.full(len(rows), self.deadline)
        )


class Waiting:
    """Single decisions stay tuples and batches stay arrays, since either would be slow as the other."""

    def __init__(self) -> None:
        self.singles: OrderedDict[int, tuple[Features, int, float]] = OrderedDict()
        """By id: the context, the action's column and the deadline."""
        self.next_deadline = -math.inf
        """Nothing is due before this."""
        self._batches: list[_Batch] = []

    def __len__(self) -> int:
        return len(self.singles) + sum(batch.open_count for batch in self._batches)

    def add_batch(self, first_id: int, features: Features, columns: Columns, deadline: float) -> None:
        self._batches.append(_Batch(first_id, features, columns, deadline, np.ones(len(columns), bool), len(columns)))
        self.next_deadline = min(self.next_deadline, deadline)

    def close(self, ids: Ids) -> Iterator[tuple[Ids, Closed]]:
        """Close those of the decisions that are open. Gives them in groups, each with its places in `ids`."""
        distinct, places = np.unique(ids, return_index=True)
        unmatched = np.ones(len(distinct), bool)
        for batch in self._batches_between(distinct):
            span = slice(*distinct.searchsorted([batch.first_id, batch.first_id + len(batch.columns)]))
            unmatched[span], rows = False, distinct[span] - batch.first_id
            if (is_open := batch.is_open[rows]).any():
                yield places[span][is_open], batch.close(rows[is_open])
                if not batch.open_count:
                    self._batches.remove(batch)
        if singles := [place for place in places[unmatched].tolist() if ids[place] in self.singles]:
            yield np.array(singles), self._close_singles(ids[singles].tolist())

    def close_overdue(self, now: float) -> Iterator[Closed]:
        overdue, self.next_deadline = [], math.inf
        for decision_id, (_, _, deadline) in self.singles.items():
            if deadline > now:
                self.next_deadline = deadline
                break
            overdue.append(decision_id)
        if overdue:
            yield self._close_singles(overdue)
        while self._batches and self._batches[0].deadline <= now:
            batch = self._batches.pop(0)
            yield batch.close(np.flatnonzero(batch.is_open))
        if self._batches:
            self.next_deadline = min(self.next_deadline, self._batches[0].deadline)

    def with_deadlines(self, after: float, up_to: float) -> Iterator[Closed]:
        """Open decisions, which stay open."""
        latest = takewhile(lambda item: item[1][2] > after, reversed(self.singles.items()))
        if singles := [(key, *entry) for key, entry in latest if entry[2] <= up_to][::-1]:
            yield _gathered(singles)
        for batch in self._batches:
            if after < batch.deadline <= up_to:
                yield batch.part(np.flatnonzero(batch.is_open))

    def retire(self, column: int) -> None:
        for decision_id, (features, chosen, deadline) in self.singles.items():
            if chosen == column:
                self.singles[decision_id] = features, RETIRED, deadline
        for batch in self._batches:
            batch.columns[batch.columns == column] = RETIRED

    def saved(self) -> Arrays:
        entries = list(self.singles.values())
        arrays = {
            **stack([features for features, _, _ in entries])._asdict(),
            "singles": np.array(
                [(key, column, *map(len, features)) for key, (features, column, _) in self.singles.items()], np.int64
            ),
            "deadlines": np.array([deadline for _, _, deadline in entries]),
            "first_ids": np.array([batch.first_id for batch in self._batches], np.int64),
            "batch_deadlines": np.array([batch.deadline for batch in self._batches]),
        }
        for number, batch in enumerate(self._batches):
            parts = *batch.features, batch.columns, batch.is_open
            arrays |= {f"{number}.{part}": array for part, array in enumerate(parts)}
        return arrays

    def restore(self, arrays: Arrays) -> None:
        rows = zip(
            arrays["singles"].tolist(), arrays["codes"], arrays["numbers"], arrays["deadlines"].tolist(), strict=True
        )
        for (decision_id, column, categories, amounts), codes, numbers, deadline in rows:
            self.singles[decision_id] = Features(codes[:categories], numbers[:amounts]), column, deadline
        for number, (first_id, deadline) in enumerate(
            zip(arrays["first_ids"].tolist(), arrays["batch_deadlines"].tolist(), strict=True)
        ):
            codes, numbers, columns, is_open = (arrays[f"{number}.{part}"] for part in range(4))
            self._batches.append(
                _Batch(first_id, Features(codes, numbers), columns, deadline, is_open, int(is_open.sum()))
            )
        self.next_deadline = -math.inf

    def check(self, columns: int, categories: int, numbers: int) -> None:
        """That what was restored fits a bandit with so many of each."""
        singles = self.singles.values()
        entries = [(stack([each[0] for each in singles]), np.array([each[1] for each in singles]))] if singles else []
        for features, chosen in [*entries, *((batch.features, batch.columns) for batch in self._batches)]:
            (rows, names), (same_rows, amounts) = features.codes.shape, features.numbers.shape
            fits = chosen.shape == (rows,) == (same_rows,) and names <= categories and amounts <= numbers
            require(decisions=fits and ((chosen >= 0) & (chosen < columns)).all())
        require(batches=[batch.is_open.shape == batch.columns.shape for batch in self._batches])

    def _batches_between(self, sorted_ids: Ids) -> list[_Batch]:
        if not len(sorted_ids):
            return []
        first, last = (bisect_right(self._batches, sorted_ids[end], key=attrgetter("first_id")) for end in (0, -1))
        return self._batches[max(first - 1, 0) : last]

    def _close_singles(self, ids: list[int]) -> Closed:
        return _gathered([(key, *self.singles.pop(key)) for key in ids])


def _gathered(singles: list[tuple[int, Features, int, float]]) -> Closed:
    ids, contexts, columns, deadlines = zip(*singles, strict=True)
    return Closed(np.array(ids), stack(contexts), np.array(columns, np.int32), np.array(deadlines))
