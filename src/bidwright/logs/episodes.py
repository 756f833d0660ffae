"""Ordering checked auctions and cutting them into each campaign's episodes."""

import re
from datetime import UTC, tzinfo
from decimal import Decimal
from itertools import islice

import numpy as np

from bidwright.errors import DataError, SettingsError
from bidwright.files.labels import Labels, join_labels
from bidwright.logs.auction_log import DEFAULT_CAMPAIGN, DEFAULT_SLOTS, Episode
from bidwright.logs.columns import Auctions
from bidwright.logs.cutting import ByCount, ByDay, BySlotColumn, Cut, Cutter
from bidwright.logs.limits import MAX_EPISODES, MAX_SLOTS_IN_LOG
from bidwright.logs.ordering import Integers, replay_order

_NUMBER = re.compile(r"[-+]?[0-9]{1,30}(\.[0-9]{1,30})?")


def cut_episodes(
    auctions: Auctions, log_name: str, episode_size: int | None, slots: int | None, zone: tzinfo
) -> dict[str, list[Episode]]:
    """Each campaign's episodes. This reorders `auctions` in place, one column at a time, to spare memory."""
    position: Integers | None = auctions.micros
    auctions.micros = None
    episode_names = None
    if auctions.episode is not None and auctions.slot is not None:
        slots_used = int(auctions.slot.max()) + 1
        if episode_size is None:
            slots = slots or slots_used
            if slots < slots_used:
                raise SettingsError(
                    f"--slots {slots} is too few: the 'slot' column of {log_name} goes up to {slots_used - 1}. "
                    f"Leave the option out, or give at least {slots_used}."
                )
        stride = max(slots or 0, slots_used)
        episodes = _numbered(auctions.episode)
        episode_names = episodes.names
        position = episodes.codes.astype(np.min_scalar_type((len(episode_names) + 1) * stride))
        position *= stride
        np.add(position, auctions.slot, out=position, casting="unsafe")
    slots = slots or DEFAULT_SLOTS

    campaign = auctions.campaign
    order, spans = replay_order(campaign.codes if campaign else None, position, len(auctions.price))
    if order is not None:
        auctions.price = auctions.price[order]
        auctions.value = auctions.value[order]
        auctions.click = None if auctions.click is None else auctions.click[order]
        position = None if position is None or episode_size else position[order]

    cutter: Cutter
    if episode_size is not None:
        cutter = ByCount(episode_size, slots)
    else:
        assert position is not None
        if episode_names:
            cutter = BySlotColumn(position, episode_names, slots)
        else:
            # Wall-clock times were counted as if in UTC, where each day has its 24 hours.
            cutter = ByDay(position, zone if auctions.times_are_instants else UTC, slots)

    def episode(cut: Cut) -> Episode:
        rows = slice(cut.start, cut.stop)
        slot_starts, clock = cutter.timetable(cut)
        click = None if auctions.click is None else auctions.click[rows]
        log_rows = range(cut.start, cut.stop) if order is None else order[rows]
        return Episode(
            cut.name, auctions.price[rows], auctions.value[rows], slot_starts, click, clock, episode_size, log_rows
        )

    names = campaign.names if campaign else [DEFAULT_CAMPAIGN]
    cuts = _cuts_within_limits(cutter, spans, log_name)
    return {name: [episode(cut) for cut in each] for name, each in zip(names, cuts, strict=True)}


def _numbered(episodes: Labels[str]) -> Labels[int] | Labels[str]:
    """Episodes that are all numbers go in the order of numbers, and are named by ints if all are whole."""
    if not all(_NUMBER.fullmatch(name) for name in episodes.names):
        return episodes
    if all(Decimal(name) == int(Decimal(name)) for name in episodes.names):
        return join_labels([episodes.renamed(lambda name: int(Decimal(name)))], order=int)
    return join_labels([episodes], order=lambda name: (Decimal(name), name))


def _cuts_within_limits(cutter: Cutter, campaigns: list[slice], log_name: str) -> list[list[Cut]]:
    """Count the episodes before any takes memory for its slots."""
    room = most = min(MAX_EPISODES, MAX_SLOTS_IN_LOG // cutter.slots)
    cuts = []
    for campaign in campaigns:
        cuts.append(list(islice(cutter.episodes(campaign), room + 1)))
        room -= len(cuts[-1])
        if room < 0:
            raise DataError(
                f"{log_name} makes more than {most:,} episodes of {cutter.slots:,} slots, which is the limit. Use a "
                "larger --episode-size or fewer --slots, or look for stray values of 'campaign', 'episode' and 'slot'."
            )
    return cuts
