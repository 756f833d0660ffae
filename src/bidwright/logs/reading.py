"""Reading files and data frames as one auction log."""

from collections.abc import Sequence
from datetime import UTC, tzinfo
from numbers import Integral
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bidwright.errors import SettingsError
from bidwright.files.sources import TableSource, name_sources
from bidwright.logs.auction_log import AuctionLog
from bidwright.logs.episodes import cut_episodes
from bidwright.logs.joining import read_joined
from bidwright.logs.limits import MAX_EPISODE_SIZE, MAX_SLOTS

LogSource = TableSource | Sequence[TableSource]
"""A path; a Polars, pandas or Arrow table; a dict of arrays; or a list of those."""


def read_log(
    source: LogSource,
    *,
    episode_size: int | None = None,
    slots: int | None = None,
    timezone: str = "UTC",
    campaign_per_file: bool = False,
) -> AuctionLog:
    """Read and check a log, put each campaign's auctions in time order, and cut them into episodes.

    Args:
        source: CSV, TSV or Parquet files, or tables. Several are one log, in the order given.
        episode_size: Cut into episodes of this many auctions, not by `time` or by `episode` and `slot`.
        slots: The slots in an episode. By default 96, or as many as the `slot` column needs.
        timezone: Whose calendar days are the episodes, where times have an offset or are Unix times.
        campaign_per_file: Make each file a campaign, named after it.

    Raises:
        DataError: A table can't be read. The message names the place and the mend.
        SettingsError: An option is out of range, or doesn't fit the log.
    """
    episode_size = _count("--episode-size", episode_size, MAX_EPISODE_SIZE)
    slots = _count("--slots", slots, MAX_SLOTS)
    zone = _zone(timezone)
    auctions, files = read_joined(
        name_sources(source), needs_positions=episode_size is None, campaign_per_file=campaign_per_file
    )
    return AuctionLog(cut_episodes(auctions, AuctionLog({}, files).name, episode_size, slots, zone), files, str(zone))


def _count(option: str, count: object, most: int) -> int | None:
    if count is None:
        return None
    if isinstance(count, bool) or not isinstance(count, Integral) or not 1 <= int(count) <= most:
        raise SettingsError(f"{option} is {count!r}. Give a whole number from 1 to {most:,}.")
    return int(count)


def _zone(name: str) -> tzinfo:
    # The default must work on a system that has no database of time zones.
    if name in ("UTC", "utc"):
        return UTC
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, OSError, TypeError, ValueError) as error:
        raise SettingsError(
            f"--timezone {name!r} is not a known time zone. Give an IANA name, such as UTC or Europe/Berlin."
        ) from error
