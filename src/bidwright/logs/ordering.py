"""Bringing each campaign's auctions together and into time order, moving none that are already in place."""

from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.logs.threads import for_each

Integers = NDArray[np.integer[Any]]


def replay_order(
    campaign: Integers | None, position: Integers | None, rows: int
) -> tuple[NDArray[np.int64] | None, list[slice], bool]:
    """The stable order of the rows, or None if they are in it; the span that each campaign then fills; and whether any
    campaign's own rows were out of order.

    `campaign` holds codes from 0 up, each in use. `position` is what orders the auctions of one campaign.
    """
    order, spans = (None, [slice(0, rows)]) if campaign is None else _group(campaign)
    if position is None or (order is not None and ascends(position)):
        return order, spans, False
    was_sorted = False
    for span in spans:
        positions = position[span] if order is None else position[order[span]]
        if not ascends(positions):
            order, was_sorted = np.arange(rows) if order is None else order, True
            order[span] = order[span][_stable_order(positions)]
    return order, spans, was_sorted


def reorder(arrays: dict[str, NDArray[Any]], order: NDArray[np.int64]) -> None:
    """Replace each array by `array[order]`. If campaigns take turns, scattering misses the cache less than `take`."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))

    def move(name: str) -> None:
        moved = np.empty_like(arrays[name])
        moved[places] = arrays[name]
        arrays[name] = moved

    for_each(move, list(arrays), len(order))


def run_bounds(items: Integers) -> list[int]:
    """Where each run of equal items starts, and where the last one stops."""
    return _bounds(items[1:] != items[:-1])


def _bounds(changes: NDArray[np.bool_]) -> list[int]:
    return [0, *(np.flatnonzero(changes) + 1).tolist(), len(changes) + 1]


def _group(campaign: Integers) -> tuple[NDArray[np.int64] | None, list[slice]]:
    changes = campaign[1:] != campaign[:-1]
    if np.count_nonzero(changes) == campaign.max():
        runs = [slice(*bounds) for bounds in pairwise(_bounds(changes))]
        return None, sorted(runs, key=lambda run: campaign[run.start])
    # For codes of 16 bits or fewer, this is a radix sort.
    order = np.argsort(campaign, kind="stable")
    return order, [slice(*bounds) for bounds in pairwise(run_bounds(campaign.take(order)))]


def _stable_order(items: Integers) -> Integers:
    # Polars sorts on all cores, but each call costs as much as NumPy takes for thousands of items.
    if len(items) < 10_000:
        return np.argsort(items, kind="stable")
    return pl.DataFrame({"item": items}).select(pl.arg_sort_by("item", maintain_order=True)).to_series().to_numpy()


def ascends(items: Integers) -> bool:
    return not (items[1:] < items[:-1]).any()
