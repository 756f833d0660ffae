"""Ordering checked auctions and cutting them into each campaign's episodes."""

import re
from collections.abc import Sequence
from datetime import UTC, tzinfo
from decimal import Decimal
from itertools import islice

import numpy as np

from bidwright.errors import DataError, SettingsError
from bidwright.files.labels import Labels, join_labels
from bidwright.logs.auction_log import DEFAULT_CAMPAIGN, DEFAULT_SLOTS, Episode
from bidwright.logs.columns import Auctions
from bidwright.logs.cutting import ByCount, ByDay, BySlotColumn, Cutter, Span
from bidwright.logs.limits import MAX_EPISODES, MAX_SLOTS_IN_LOG
from bidwright.logs.ordering import replay_order

_NUMBER = re.compile(r"[-+]?[0-9]{1,30}(\.[0-9]{1,30})?")


def cut_episodes(
    auctions: Auctions, log_name: str, episode_size: int | None, slots: int | None, zone: tzinfo
) -> dict[str, list[Episode]]:
    """Each campaign's episodes. This reorders `auctions` in place, one column at a time, to spare memory."""
    episode_names = None
    if auctions.slot is not None:
        slots = slots if episode_size else _slots_for_column(int(auctions.slot.max()), slots, log_name)
        episode_names = _position_by_slot(auctions, slots)
    slots = slots or DEFAULT_SLOTS

    campaign = auctions.campaign
    order, campaign_rows = replay_order(campaign.codes if campaign else None, auctions.position, len(auctions.price))
    for field in ("price", "value", "click", "position", "floor", "conversion"):
        if order is not None and getattr(auctions, field) is not None:
            setattr(auctions, field, getattr(auctions, field).take(order))
    for event, each in auctions.predictions.items():
        if order is not None and isinstance(each, np.ndarray):
            auctions.predictions[event] = each.take(order)

    cutter: Cutter
    if episode_size is not None:
        cutter = ByCount(episode_size, slots)
    else:
        assert auctions.position is not None
        if episode_names:
            cutter = BySlotColumn(auctions.position, episode_names, slots)
        else:
            # Wall-clock times were counted as if in UTC, where each day has its 24 hours.
            cutter = ByDay(auctions.position, zone if auctions.times_are_instants else UTC, slots)

    def episode(span: Span) -> Episode:
        rows = slice(span.start, span.stop)
        slot_starts, clock = cutter.timetable(span)
        value = auctions.value[rows]
        return Episode(
            name=span.name,
            price=auctions.price[rows],
            value=value,
            slot_starts=slot_starts,
            click=None if auctions.click is None else auctions.click[rows],
            clock=clock,
            size=episode_size,
            log_rows=range(span.start, span.stop) if order is None else order[rows],
            floor=None if auctions.floor is None else auctions.floor[rows],
            conversion=None if auctions.conversion is None else auctions.conversion[rows],
            predictions={
                event: value if each is None else each if isinstance(each, str) else each[rows]
                for event, each in auctions.predictions.items()
            },
        )

    names = campaign.names if campaign else [DEFAULT_CAMPAIGN]
    spans = _spans_within_limits(cutter, campaign_rows, log_name)
    return {name: [episode(span) for span in each] for name, each in zip(names, spans, strict=True)}


def _slots_for_column(last_slot: int, slots: int | None, log_name: str) -> int:
    if slots is not None and slots <= last_slot:
        raise SettingsError(
            f"--slots {slots} is too few: the 'slot' column of {log_name} goes up to {last_slot}. "
            f"Leave the option out, or give at least {last_slot + 1}."
        )
    return slots or last_slot + 1


def _position_by_slot(auctions: Auctions, slots: int | None) -> Sequence[int | str]:
    """Set each auction's position to its slot, counted on through all episodes, and give those episodes' names."""
    assert auctions.episode is not None
    assert auctions.slot is not None
    episodes = _numbered(auctions.episode)
    stride = max(slots or 0, int(auctions.slot.max()) + 1)
    auctions.position = position = episodes.codes.astype(np.min_scalar_type((len(episodes.names) + 1) * stride))
    position *= stride
    np.add(position, auctions.slot, out=position, casting="unsafe")
    return episodes.names


def _numbered(episodes: Labels[str]) -> Labels[int] | Labels[str]:
    """Episodes that are all numbers go in the order of numbers, and are named by ints if all are whole."""
    if not all(_NUMBER.fullmatch(name) for name in episodes.names):
        return episodes
    if all(Decimal(name) == int(Decimal(name)) for name in episodes.names):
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
