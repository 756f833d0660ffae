"""Taking a log in whichever form the caller has it."""

from dataclasses import asdict
from typing import Any, TypedDict

from bidwright.errors import SettingsError
from bidwright.logs.auction_log import AuctionLog, Cut
from bidwright.logs.reading import LogSource, read_log

LogOrSource = AuctionLog | LogSource


class ReadOptions(TypedDict, total=False):
    """The options of `read_log`."""

    episode_size: int | None
    slots: int | None
    timezone: str | None
    campaign_per_file: bool


def open_log(source: LogOrSource, options: ReadOptions, like: Cut | None = None) -> AuctionLog:
    """Read a log unless that is done. `like` stands in for the options that aren't given."""
    given: dict[str, Any] = {name: option for name, option in options.items() if option is not None}
    if not isinstance(source, AuctionLog):
        return read_log(source, **(asdict(like) if like else {}) | given)
    for name, wanted in given.items():
        if getattr(source.cut, name, False) != wanted:
            raise SettingsError(f"{source.name} is already cut into episodes. Pass {name} to read_log instead.")
    return source
