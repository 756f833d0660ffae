"""Ordering checked auctions and cutting them into each campaign's episodes."""

import re
from collections.abc import Collection, Sequence
from datetime import UTC
from decimal import Decimal
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bidwright.errors import DataError, SettingsError
from bidwright.files.labels import Labels, join_labels
from bidwright.logs.auction_log import DEFAULT_CAMPAIGN, Episode, frozen
from bidwright.logs.auctions import Auctions
from bidwright.logs.cutting import ByCount, ByDay, BySlotColumn, Cutter, Span
from bidwright.logs.limits import MAX_EPISODES, MAX_SLOTS_IN_LOG
from bidwright.logs.options import Options
from bidwright.logs.ordering import ascends, reorder, replay_order
from bidwright.logs.predictions import take_values

_NUMBER = re.compile(r"[-+]?[0-9]{1,30}(\.[0-9]{1,30})?")


def cut_episodes(auctions: Auctions, log_name: str, options: Options) -> tuple[dict[str, list[Episode]], bool]:
    """Each campaign's episodes, and whether any was out of order. This reorders `auctions` in place to spare memory."""
    arrays, has_slots = auctions.arrays, "slot" in auctions.arrays
    slots = count_slots(auctions.facts.last_slot if has_slots else None, options, log_name)
    episode_names = _time_by_slot(auctions, slots) if has_slots else None
    campaign = auctions.labels.get("campaign")
    order, campaign_rows, was_sorted = replay_order(
        campaign.codes if campaign else None, arrays.get("time"), auctions.rows
    )
    if order is not None:
        reorder(arrays, order)
        arrays.setdefault("row", order)

    cutter: Cutter
    if options.episode_size is not None:
        cutter = ByCount(options.episode_size, slots)
    elif episode_names:
        cutter = BySlotColumn(arrays["time"], episode_names, slots)
    else:
        # Wall-clock times were counted as if in UTC, where each day has its 24 hours.
        cutter = ByDay(arrays["time"], options.zone if auctions.times_are_instants else UTC, slots)

    values, predictions = take_values(auctions, log_name)
    columns: dict[str, NDArray[Any]] = {
        role: frozen(arrays[role]) for role in ("price", "click", "floor", "conversion") if role in arrays
    }
    columns["value"] = frozen(values)
    log_rows = _log_rows(arrays.pop("row", None), auctions.rows)

    def episode(span: Span) -> Episode:
        rows = slice(span.start, span.stop)
        own: dict[str, Any] = {role: array[rows] for role, array in columns.items()}
        own["slot_starts"], own["clock"] = cutter.timetable(span)
        own["predictions"] = {
            event: own["value"] if each is values else each if isinstance(each, str) else each[rows]
            for event, each in predictions.items()
        }
        if "most" in arrays:
            own["price_range"] = own["price"], arrays["most"][rows]
        return Episode(span.name, size=options.episode_size, log_rows=log_rows[rows], **own)

    names = campaign.names if campaign else [DEFAULT_CAMPAIGN]
    spans = _spans_within_limits(cutter, campaign_rows, log_name)
    return {name: [episode(span) for span in each] for name, each in zip(names, spans, strict=True)}, was_sorted


def count_slots(last_slot: int | None, options: Options, log_name: str) -> int:
    """The slots in an episode, given the largest number in the `slot` column if there is one."""
    if last_slot is None or options.episode_size:
        return options.slots or options.default_slots
    if options.slots is not None and options.slots <= last_slot:
        raise SettingsError(
            f"--slots {options.slots} is too few: the 'slot' column of {log_name} goes up to {last_slot}. "
            f"Leave the option out, or give at least {last_slot + 1}."
        )
    return options.slots or last_slot + 1


def _log_rows(rows: NDArray[np.int64] | None, count: int) -> range | NDArray[np.int64]:
    """As a range where that can be, which takes no memory."""
    if rows is None:
        return range(count)
    is_run = rows[-1] - rows[0] == count - 1 and ascends(rows)
    return range(rows[0], rows[-1] + 1) if is_run else rows


def _time_by_slot(auctions: Auctions, slots: int) -> Sequence[int | str]:
    """Set each auction's time to its slot, counted on through all episodes, and give those episodes' names."""
    episodes = _numbered(auctions.labels.pop("episode"), auctions.facts.episodes)
    stride = max(slots, auctions.facts.last_slot + 1)
    auctions.arrays["time"] = position = episodes.codes.astype(np.min_scalar_type((len(episodes.names) + 1) * stride))
    position *= stride
    np.add(position, auctions.arrays.pop("slot"), out=position, casting="unsafe")
    return episodes.names


def _numbered(episodes: Labels[str], in_log: Collection[str]) -> Labels[int] | Labels[str]:
    """Episodes that are all numbers go in the order of numbers, and are named by ints if all are whole."""
    if not all(_NUMBER.fullmatch(name) for name in in_log):
        return episodes
    if all(Decimal(name) == int(Decimal(name)) for name in in_log):
        return join_labels([episodes.renamed(lambda name: int(Decimal(name)))], order=int)
    return join_labels([episodes], order=lambda name: (Decimal(name), name))


def _spans_within_limits(cutter: Cutter, campaigns: list[slice], log_name: str) -> list[list[Span]]:
    """Count the episodes before any takes memory for its slots."""
    room = most = min(MAX_EPISODES, MAX_SLOTS_IN_LOG // cutter.slots)
    spans = []
    for campaign in campaigns:
        spans.append(list(islice(cutter.episodes(campaign), room + 1)))
        room -= len(spans[-1])
        if room < 0:
            raise DataError(
                f"{log_name} makes more than {most:,} episodes of {cutter.slots:,} slots, which is the limit. Use a "
                "larger --episode-size or fewer --slots, or look for stray values of 'campaign', 'episode' and 'slot'."
            )
    return spans
