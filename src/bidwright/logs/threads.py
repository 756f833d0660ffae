"""Working on several columns at once. Polars and NumPy let go of the interpreter while they do."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")

_FEWEST_ROWS = 100_000
# Each thread holds a column twice, and Polars has threads of its own for the decoding.
_THREADS = 3


def for_each(work: Callable[[Item], None], items: Iterable[Item], rows: int) -> None:
    """If several items fail, the first of them raises."""
    if rows < _FEWEST_ROWS:
        for item in items:
            work(item)
        return
    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(work, items))
