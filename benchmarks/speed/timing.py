"""Timing, and the rows that report it."""

import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple


class Comparison(NamedTuple):
    work: str
    ours: float
    baseline: str
    theirs: float
    unit: str

    def __str__(self) -> str:
        """A Markdown row. A ratio above 1 favours Bidwright."""
        ratio = self.ours / self.theirs if self.unit.endswith("/s") else self.theirs / self.ours
        ours, theirs = (f"{_figure(figure)} {self.unit}" for figure in (self.ours, self.theirs))
        return f"| {self.work} | {ours} | {self.baseline} | {theirs} | {_figure(ratio)}x |"


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def seconds(work: Callable[[], object], repeats: int = 9) -> float:
    """The median time, after one run to compile and to fill caches."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)
