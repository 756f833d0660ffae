"""Taking a log in whichever form the caller has it."""

import os
from collections.abc import Mapping
from typing import Any, TypedDict

from bidwright.errors import SettingsError
from bidwright.files.table import column_name
from bidwright.logs.auction_log import AuctionLog, Cut
from bidwright.logs.options import Features
from bidwright.logs.reading import LogSource, read_log
from bidwright.logs.survey import Survey, survey_log

LogOrSource = AuctionLog | LogSource
Whole = AuctionLog | Survey
"""A log in memory, or one that is still in its files."""


class ReadOptions(TypedDict, total=False):
    """The options of `read_log`."""

    episode_size: int | None
    slots: int | None
    timezone: str | None
    campaign_per_file: bool
    columns: Mapping[str, str | None] | None
    features: Features


def paths_of(source: object) -> list[str]:
    """The files, folders and patterns among a log's sources."""
    if isinstance(source, AuctionLog):
        return list(source.files)
    sources = source if isinstance(source, list | tuple) else [source]
    return [os.fspath(each) for each in sources if isinstance(each, str | os.PathLike)]


def named_columns(options: ReadOptions) -> dict[str, str | None]:
    """The user's name for each column, in the spelling that a model keeps."""
    return {column_name(role): name and column_name(name) for role, name in (options.get("columns") or {}).items()}


def open_log(source: LogOrSource, options: ReadOptions, like: Cut | None = None) -> AuctionLog:
    """Read a log unless that is done. `like` stands in for the options that aren't given."""
    if not isinstance(source, AuctionLog):
        return read_log(source, **_given(options, like))
    for name, wanted in _given(options, None).items():
        if getattr(source.cut, name, False) != wanted and wanted != {}:
            raise SettingsError(f"{source.name} is already cut into episodes. Pass {name} to read_log instead.")
    return source


def open_survey(source: LogSource, options: ReadOptions, like: Cut | None = None) -> Survey:
    """As `open_log`, for a log that will be read in parts."""
    return survey_log(source, **_given(options, like))


def _given(options: ReadOptions, like: Cut | None) -> dict[str, Any]:
    if unknown := options.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    usual = {"episode_size": like.episode_size, "timezone": like.timezone, "default_slots": like.slots} if like else {}
    return usual | {name: option for name, option in options.items() if option is not None}
