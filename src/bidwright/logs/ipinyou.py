"""Joining iPinYou's click and conversion files to its impressions."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.errors import DataError
from bidwright.files.numbers import parse_numbers, whole_numbers
from bidwright.files.table import Column, Kind
from bidwright.logs.auctions import Auctions

KEY_KINDS = {"logtype": Kind.NUMBER, "bidid": Kind.TEXT, "creative": Kind.TEXT}
_EVENT_OF_LOGTYPE = {1: None, 2: "click", 3: "conversion"}

Keys = NDArray[np.uint64]


def event_of(logtype: Column) -> str | None:
    """What a file lists, or None for impressions."""
    problem = "is not 1, 2 or 3 like the first row's. Keep impressions, clicks and conversions in files of their own."
    (logtype,) = parse_numbers([logtype])
    types = whole_numbers(logtype, max(_EVENT_OF_LOGTYPE), problem)
    logtype.refuse_any(pl.Series((types != types[0]) | (types == 0)), problem)
    return _EVENT_OF_LOGTYPE[int(types[0])]


def keys_of(bidid: Column, creative: Column) -> Keys:
    """With 64 bits, one false match takes about 10^19 pairs of an impression and a click."""
    return pl.DataFrame({each.name: each.as_text().cells for each in (bidid, creative)}).hash_rows().to_numpy()


def join_events(parts: Mapping[str, Auctions], events: Mapping[str, Mapping[str, Keys]]) -> list[str]:
    """Mark each impression that an event file lists, once however often it is listed. Gives what is worth a note."""
    notes = []
    keys = {name: part.arrays.pop("key") for name, part in parts.items() if "key" in part.arrays}
    if events and not keys:
        event, files = next(iter(events.items()))
        raise DataError(
            f"{next(iter(files))} lists only iPinYou's {event}s, not its auctions. "
            "Give the impression files (imp.*) together with it."
        )
    for event, files in events.items():
        listed = pl.Series(np.concatenate(list(files.values()))).unique()
        matched = set()
        for name, own in keys.items():
            if event not in parts[name].arrays:
                is_listed = pl.Series(own).is_in(listed.implode()).to_numpy()
                parts[name].arrays[event] = is_listed.astype(np.uint8)
                matched.update(own[is_listed].tolist())
                if event == "click" and not is_listed.any():
                    notes.append(f"No click matches an impression of {name}. Check that its day's clicks are given.")
        if left := len(listed) - len(matched):
            notes.append(f"{left:,} of {len(listed):,} {event}s match no impression, and are left out.")
    return notes
