"""A bounded table with a row of numbers for each key. When it is full, the least used rows make room."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.bandit.policies.base import grown
from bidwright.compiling import compiler, helper
from bidwright.files.models import Arrays

MOST_ROWS, MOST_ENTRIES = 2**18, 2**22
WAYS = 16  # of each bucket of the index, which is at most a quarter full, so that none overflows
KEY, GROUP, USES = range(3)
USED, CURSOR = range(2)


class Rows(NamedTuple):
    """Row 0 stays all zeros, and stands for every key that is absent."""

    numbers: NDArray[np.float64]
    """[row, plane, column]"""
    labels: NDArray[np.int64]
    """[row, KEY | GROUP | USES]"""
    buckets: NDArray[np.int32]
    counters: NDArray[np.int64]


def new_rows(planes: int, columns: int, saved: Arrays | None = None) -> Rows:
    """An empty table, or one with the saved rows. Wider rows are fewer, and then the most used ones stay."""
    most = min(MOST_ROWS, MOST_ENTRIES // columns)
    if saved is None:
        saved = {"numbers": np.zeros((1, planes, 0)), "labels": np.zeros((1, 3), np.int64), "cursor": np.array(0)}
    kept = np.r_[0, 1 + np.sort(np.argsort(-saved["labels"][1:, USES], kind="stable")[: most - 1])]
    rows = Rows(
        grown(saved["numbers"][kept], (most, planes, columns)),
        grown(saved["labels"][kept], (most, 3)),
        np.zeros((1 << (most // 4).bit_length(), WAYS), np.int32),
        np.array([len(kept), saved["cursor"] % most], np.int64),
    )
    _index_all(rows)
    return rows


def saved_rows(rows: Rows) -> Arrays:
    used = rows.counters[USED]
    return {"numbers": rows.numbers[:used], "labels": rows.labels[:used], "cursor": np.array(rows.counters[CURSOR])}


@helper
def find(rows: Rows, key: int) -> int:
    bucket = (key >> 8) & (len(rows.buckets) - 1)
    for way in range(WAYS):
        row: int = rows.buckets[bucket, way]
        if not row or rows.labels[row, KEY] == key:
            return row
    return 0


@helper
def claim(rows: Rows, key: int, group: int) -> int:
    """The key's row, made if need be."""
    row = find(rows, key)
    if not row:
        if rows.counters[USED] < len(rows.labels):
            row = rows.counters[USED]
            rows.counters[USED] += 1
        else:
            row = _evict(rows)
        rows.labels[row, KEY], rows.labels[row, GROUP] = key, group
        _index(rows, row)
    rows.labels[row, USES] += 1
    return row


@helper
def _evict(rows: Rows) -> int:
    """A clock hand that halves each row's uses as it passes, and stops at the first with none left."""
    while True:
        row: int = rows.counters[CURSOR] % (len(rows.labels) - 1) + 1
        rows.counters[CURSOR] = row
        rows.labels[row, USES] //= 2
        if not rows.labels[row, USES]:
            break
    bucket, kept = (rows.labels[row, KEY] >> 8) & (len(rows.buckets) - 1), 0
    for way in range(WAYS):
        other, rows.buckets[bucket, way] = rows.buckets[bucket, way], 0
        if other != row:
            rows.buckets[bucket, kept], kept = other, kept + 1
    for plane in range(rows.numbers.shape[1]):
        for column in range(rows.numbers.shape[2]):
            rows.numbers[row, plane, column] = 0
    return row


@helper
def _index(rows: Rows, row: int) -> None:
    bucket, way = (rows.labels[row, KEY] >> 8) & (len(rows.buckets) - 1), 0
    while way < WAYS - 1 and rows.buckets[bucket, way]:
        way += 1
    rows.buckets[bucket, way] = row


@compiler()
def _index_all(rows: Rows) -> None:
    for row in range(1, rows.counters[USED]):
        _index(rows, row)
