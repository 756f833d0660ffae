"""Reading several tables as one run of auctions."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bidwright.errors import DataError, SettingsError
from bidwright.files.labels import Labels, join_labels, natural_order, tidy
from bidwright.files.sources import TableSource, open_table
from bidwright.files.table import Table
from bidwright.logs.columns import HEADERLESS, KINDS, Auctions, columns_used, read_auctions


def read_joined(
    sources: Mapping[str, TableSource], *, needs_positions: bool, campaign_per_file: bool
) -> tuple[Auctions, dict[str, int]]:
    """The auctions of all sources in order, and the number that each gave."""
    campaigns = _campaigns_of_files(list(sources)) if campaign_per_file else {}
    parts: dict[str, Auctions] = {}
    for table, used in _open_alike(sources):
        if needs_positions and "time" not in used and "slot" not in used:
            raise table.missing(
                "column 'time', nor 'episode' with 'slot', to cut it into episodes by",
                "Add them, or give --episode-size N to cut it into episodes of N auctions.",
            )
        if campaigns and "campaign" in used:
            raise SettingsError(f"{table.name} has a 'campaign' column. Leave out --campaign-per-file, or the column.")
        parts[table.name] = part = read_auctions(table, used)
        if campaigns:
            part.campaign = Labels([campaigns[table.name]], np.zeros(len(part.price), np.uint8))
    _refuse_mixed_times(parts)
    rows = {name: len(part.price) for name, part in parts.items()}
    return _join(list(parts.values())), rows


def _open_alike(sources: Mapping[str, TableSource]) -> Iterator[tuple[Table, list[str]]]:
    """Each table with the columns to use, which must be the first table's."""
    first_name, first_used = next(iter(sources)), None
    for name, source in sources.items():
        table = open_table(source, name, KINDS, HEADERLESS)
        used = columns_used(table)
        first_used = first_used or used
        if used != first_used:
            raise DataError(
                f"{name} has the columns {', '.join(used)}, but {first_name} has {', '.join(first_used)}. "
                "Give all files of a log the same ones."
            )
        yield table, used


def _campaigns_of_files(files: Sequence[str]) -> dict[str, str]:
    file_of: dict[str, str] = {}
    for file in files:
        campaign = tidy(PurePath(file).name.lstrip(".").partition(".")[0])
        if campaign in file_of:
            raise SettingsError(
                f"With --campaign-per-file, {file_of[campaign]} and {file} would both be campaign {campaign!r}. "
                "Rename one, so that they differ before the first dot."
            )
        file_of[campaign] = file
    return {file: campaign for campaign, file in file_of.items()}


def _refuse_mixed_times(parts: Mapping[str, Auctions]) -> None:
    example = {part.times_are_instants: name for name, part in parts.items()}
    if len(example) > 1:
        raise DataError(
            f"The times of {example[True]} are Unix times or have an offset from UTC, but those of {example[False]} "
            "have none, so they can't be put in order. Write the times of all files alike."
        )


def _join(parts: list[Auctions]) -> Auctions:
    joined = parts[0]
    if len(parts) > 1:
        if any(part.conversion is None for part in parts):
            joined.conversion = None
        for event in dict.fromkeys(event for part in parts for event in part.predictions):
            each = [part.predictions.get(event) for part in parts]
            if sentence := next((one for one in each if isinstance(one, str)), None):
                joined.predictions[event] = sentence
            elif any(one is not None for one in each):
                arrays = [part.value if one is None else one for part, one in zip(parts, each, strict=True)]
                joined.predictions[event] = np.concatenate(arrays)
    for field in ("price", "value", "click", "slot", "position", "floor", "conversion"):
        if len(parts) > 1 and getattr(joined, field) is not None:
            setattr(joined, field, np.concatenate([_take(part, field) for part in parts]))
    for field in ("campaign", "episode"):
        if getattr(joined, field) is not None:
            setattr(joined, field, join_labels((getattr(part, field) for part in parts), natural_order))
    return joined


def _take(part: Auctions, field: str) -> NDArray[Any]:
    """Take a column away from its part, so that its memory is freed as soon as it has been copied."""
    column: NDArray[Any] = vars(part).pop(field)
    return column
