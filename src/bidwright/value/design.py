"""The terms that might help, and their sparse matrix. The solver shrinks away those that don't."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.logs.auction_log import Floats
from bidwright.value.cells import TAG_SEPARATOR
from bidwright.value.terms import Term, numbers_in, plain

BIN_COUNTS = (4, 16)
"""Few clicks can tell coarse bins apart, and more clicks the fine ones too."""
MOST_DISTINCT_SHARE = 0.9
"""A column with more distinct cells than this is an id, and will never be seen again."""
GLANCE_ROWS = 1000


class Design(NamedTuple):
    """Term t has the levels from level_starts[t], one a key. Level l is in the rows from row_starts[l]."""

    terms: list[Term]
    level_starts: NDArray[np.int64]
    row_starts: NDArray[np.int64]
    rows: NDArray[np.uint32]


def design_of(frame: pl.DataFrame) -> Design:
    terms, level_sizes, rows_by_level = [], [np.zeros(1, np.int64)], [np.zeros(0, np.uint32)]
    for cells in map(plain, frame):
        for term in candidate_terms(cells):
            keys, places, rows = term.read(cells)
            if len(keys) < 2:
                continue
            # Levels in the upper bits and rows in the lower: one sort of integers, far quicker than an argsort.
            entries = places.astype(np.int64) << 32 | (np.arange(len(places)) if rows is None else rows)
            entries.sort()
            terms.append(replace(term, keys=keys))
            level_sizes.append(np.bincount(places, minlength=len(keys)))
            rows_by_level.append(entries.astype(np.uint32))
    level_starts = np.cumsum([0, *(len(term.keys) for term in terms)])
    return Design(terms, level_starts, np.concatenate(level_sizes).cumsum(), np.concatenate(rows_by_level))


def candidate_terms(cells: pl.Series) -> Iterator[Term]:
    """Many whole numbers may be codes or amounts, and text with commas may be names or lists, so both are tried."""
    present = cells.drop_nulls()
    glance = present.gather_every(len(present) // GLANCE_ROWS + 1)
    numbers = numbers_in(glance)
    numbers = numbers[~np.isnan(numbers)]
    numeric = 2 * len(numbers) > len(glance)
    real = numeric and bool((numbers % 1).any())
    distinct = cells.n_unique()
    if not real and distinct <= MOST_DISTINCT_SHARE * len(cells):
        yield Term(cells.name, "category")
    if real or (numeric and distinct > max(BIN_COUNTS)):
        yield from _binned_terms(cells)
    if any(isinstance(cell, str) and TAG_SEPARATOR in cell for cell in glance):
        yield Term(cells.name, "tags")


def _binned_terms(cells: pl.Series) -> Iterator[Term]:
    numbers = numbers_in(cells)
    numbers = numbers[~np.isnan(numbers)]
    if (numbers[1:] >= numbers[:-1]).all():  # a clock or a counter, whose later values would all share the last bin
        return
    distinct, counts = np.unique(numbers, return_counts=True)
    for bins in BIN_COUNTS:
        yield Term(cells.name, "bins", _edges(distinct, counts, bins))
        if len(distinct) <= bins:
            return


def _edges(distinct: Floats, counts: NDArray[np.int64], bins: int) -> Floats:
    """Near the quantiles, and midway between two numbers, so that rounding moves none of those to another bin."""
    middles: Floats = distinct[:-1] / 2 + distinct[1:] / 2
    if len(distinct) <= bins:
        return middles
    below = counts.cumsum().searchsorted(np.arange(1, bins) * counts.sum() / bins)
    return np.unique(middles.take(below, mode="clip"))
