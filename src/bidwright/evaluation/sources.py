"""Taking a log in whichever form the caller has it."""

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
    if unknown := options.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    given: dict[str, Any] = {name: option for name, option in options.items() if option is not None}
    if not isinstance(source, AuctionLog):
        if like:
            given = {"episode_size": like.episode_size, "timezone": like.timezone} | given
        log = read_log(source, **given)
        # A `slot` column has its own count, and padding that to another would squeeze the day into its first slots.
        if like and "slots" not in given and log.cut.slots != like.slots and not log.whole_slots:
            return read_log(source, **given, slots=like.slots)
        return log
    for name, wanted in given.items():
        if getattr(source.cut, name, False) != wanted:
            raise SettingsError(f"{source.name} is already cut into episodes. Pass {name} to read_log instead.")
    return source
