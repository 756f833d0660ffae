"""Going over one column of many episodes, with neither a call for each tiny one nor a copy of them all."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

BATCH_ROWS, SAMPLE_ROWS = 1 << 16, 1_000_000


def batches(arrays: Sequence[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    """The same items in the same order, in pieces that fit the processor's cache."""
    first = rows = 0
    for stop, array in enumerate(arrays, start=1):
        if (rows := rows + len(array)) >= BATCH_ROWS or stop == len(arrays):
            joined = array if stop == first + 1 else np.concatenate(arrays[first:stop])
            yield from (joined[start : start + BATCH_ROWS] for start in range(0, rows, BATCH_ROWS))
            first, rows = stop, 0


def sample(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Every item of up to a million, or about a million of more. A stride could fall in step with a pattern."""
    if (share := SAMPLE_ROWS / sum(map(len, arrays))) >= 1:
        return np.concatenate(arrays)
    rng = np.random.default_rng(0)
    return np.concatenate([each[rng.integers(len(each), size=round(share * len(each)))] for each in batches(arrays)])
