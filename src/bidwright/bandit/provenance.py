"""Knowing whether a bandit has seen a log's rewards, since judging it on those would flatter it."""

import uuid
import zlib

import msgspec
import numpy as np
from numpy.typing import NDArray

from bidwright.bandit.logged import LoggedDecisions
from bidwright.learning.splitmix import scramble

MARKS_PER_LOG = 256  # enough to notice an overlap of a few percent
STRIDES = (1, 2, 4, 8, 16, 32)  # a mark covers 64 decisions in a row
FEWEST_CHANGES = 12  # of action among them, or two unrelated logs might share the run by chance


class Provenance(msgspec.Struct):
    name: str = ""
    """What its own logs call the bandit."""
    marks: list[int] = []
    """A sample of those of the logs that it was trained on."""

    def named(self) -> str:
        self.name = self.name or uuid.uuid4().hex
        return self.name

    def note(self, log: LoggedDecisions) -> None:
        self.marks = sorted({*self.marks, *np.unique(_marks(log))[:MARKS_PER_LOG].tolist()})

    def has_seen(self, log: LoggedDecisions, decisions_made: int) -> bool:
        wrote_it = log.first_ids.get(self.name, decisions_made) < decisions_made
        return wrote_it or bool(np.isin(_marks(log), np.array(self.marks, np.uint64)).any())


def _marks(log: LoggedDecisions) -> NDArray[np.uint64]:
    """A hash of each run of actions and rewards, which survives a log's growing or being cut."""
    names = np.array([zlib.crc32(str(action).encode(errors="replace")) for action in log.actions], np.uint64)
    marks = names[log.chosen] + log.rewards.view(np.uint64)
    changes = (np.diff(log.chosen, prepend=0) != 0).astype(np.int64)
    for stride in STRIDES:
        marks, changes = scramble(marks[:-stride]) + marks[stride:], changes[:-stride] + changes[stride:]  # type: ignore[arg-type]
    varied: NDArray[np.uint64] = marks[changes >= FEWEST_CHANGES]
    return varied
