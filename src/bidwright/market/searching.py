"""Binary search with no branch that depends on the data, several times as fast as NumPy's on numbers in no order."""

import numpy as np
from numpy.typing import NDArray

from bidwright.compiling import compiler, helper
from bidwright.logs.auction_log import Floats, frozen

SEARCHED_AT_ONCE = 64  # so that the processor overlaps their loads


@helper
def count_up_to(ascending: Floats, limit: float) -> int:
    """How many items are at most the limit."""
    first, span = np.uint64(0), np.uint64(len(ascending))
    while span > 1:
        half = span >> np.uint64(1)
        first += half * np.uint64(ascending[first + half] <= limit)
        span -= half
    return np.int64(first) + (span > 0 and ascending[first] <= limit)  # type: ignore[return-value]


def counts_up_to(ascending: Floats, limits: Floats) -> NDArray[np.int64]:
    return _counts_up_to(frozen(ascending), frozen(limits))


def counts_below(ascending: Floats, limits: Floats) -> NDArray[np.int64]:
    return counts_up_to(np.nextafter(ascending, np.inf), limits)


@compiler()
def _counts_up_to(ascending: Floats, limits: Floats) -> NDArray[np.int64]:
    counts = np.zeros(len(limits), np.int64)
    for start in range(0, len(limits) if len(ascending) else 0, SEARCHED_AT_ONCE):
        rows, span = range(np.uint64(start), np.uint64(min(start + SEARCHED_AT_ONCE, len(limits)))), len(ascending)
        while span:
            # The last step, of 1, settles the one item that is left.
            step, span = (span >> 1, span - (span >> 1)) if span > 1 else (0, 0)
            for i in rows:
                counts[i] += max(step, 1) * (ascending[np.uint64(counts[i] + step)] <= limits[i])
    return counts
