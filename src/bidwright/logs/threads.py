"""Working on several columns at once. Polars and NumPy let go of the interpreter while they do."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")

_FEWEST_ROWS = 100_000
# Each thread holds a column twice.
_MOST_THREADS = 4


def for_each(work: Callable[[Item], None], items: Iterable[Item], rows: int) -> None:
    """If several items fail, the first of them raises."""
    if rows < _FEWEST_ROWS:
        for item in items:
            work(item)
        return
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        list(pool.map(work, items))
