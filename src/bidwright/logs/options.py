"""The options of reading a log, checked before any file is opened."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, tzinfo
from numbers import Integral
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bidwright.errors import SettingsError
from bidwright.files.table import column_name
from bidwright.logs.auction_log import DEFAULT_SLOTS
from bidwright.logs.limits import MAX_EPISODE_SIZE, MAX_SLOTS
from bidwright.logs.names import KINDS

Features = Collection[str] | Literal["auto"] | None


@dataclass
class Options:
    """See `read_log`."""

    episode_size: int | None = None
    slots: int | None = None
    timezone: str = "UTC"
    campaign_per_file: bool = False
    columns: Mapping[str, str | None] | None = None
    features: Features = None
    default_slots: int = DEFAULT_SLOTS

    def __post_init__(self) -> None:
        if self.episode_size is not None:
            self.episode_size = check_count("--episode-size", self.episode_size, MAX_EPISODE_SIZE)
        if self.slots is not None:
            self.slots = check_count("--slots", self.slots, MAX_SLOTS)
        self.default_slots = check_count("default_slots", self.default_slots, MAX_SLOTS)
        self.zone = time_zone(self.timezone)
        self.mapped = _mapped(self.columns or {})
        self.named_features = _named_features(self.features)


def check_count(option: str, count: object, most: int) -> int:
    """As a plain int, since a NumPy number would not go into a model file."""
    if isinstance(count, bool) or not isinstance(count, Integral) or not 1 <= int(count) <= most:
        raise SettingsError(f"{option} is {count!r}. Give a whole number from 1 to {most:,}.")
    return int(count)


def time_zone(name: str) -> tzinfo:
    # The default must work on a system that has no database of time zones.
    if name in ("UTC", "utc"):
        return UTC
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, OSError, TypeError, ValueError) as error:
        raise SettingsError(
            f"--timezone {name!r} is not a known time zone. Give an IANA name, such as UTC or Europe/Berlin."
        ) from error


def _mapped(columns: Mapping[str, str | None]) -> dict[str, str]:
    """Each role's column, or "" for none."""
    if not isinstance(columns, Mapping):
        raise SettingsError(f"columns is {columns!r}. Give a dict, such as {{'price': 'win_price'}}.")
    mapped = {column_name(role): column_name(name or "") for role, name in columns.items()}
    for role, name in mapped.items():
        if role not in KINDS:
            raise SettingsError(
                f"--column {role}={name}: a log has no column {role!r}. Before the '=', give one of "
                f"{', '.join(KINDS)}; after it, the name in your file."
            )
        if name and list(mapped.values()).count(name) > 1:
            raise SettingsError(f"--column gives {name!r} two meanings. Give it one.")
    return mapped


def _named_features(features: Features) -> list[str] | None:
    if features is None or (isinstance(features, str) and features == "auto"):
        return None
    if isinstance(features, str) or not isinstance(features, Collection) or not len(features):
        raise SettingsError(f"--features is {features!r}. Give 'auto', or a list of column names.")
    return list(dict.fromkeys(map(column_name, features)))
