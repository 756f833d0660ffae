"""Times in the usual spellings, as microseconds since 1970."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.files.numbers import all_within
from bidwright.files.table import Column, to_array

MICROS_PER_SECOND = 1_000_000

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_MONTH_NUMBERS = {
    spelling: number
    for number, month in enumerate(_MONTHS, start=1)
    for spelling in (month, month[:3], month[:4], str(number), f"{number:02}")
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(?:\.(\d+))?(Z|[-+][\d:]+)?")
_MONTH_NAME = f"(?:{'|'.join(month[:3] for month in _MONTHS)})[a-z]*"
SPELLED_TIME = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
    rf"(?P<first>\d{{4}}|\d\d?|{_MONTH_NAME})(?P<mark>[-/.\s])\s*"
    rf"(?P<second>\d\d?|{_MONTH_NAME})[-/.,\s]\s*(?P<third>\d{{4}}|\d\d?)"
    r"(?:(?:T|,?\s+)(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<seconds>[0-5]\d|60)(?:[.,](?P<fraction>\d+))?)?"
    r"\s*(?P<half>[ap]m)?\s*"
    r"(?P<zone>(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<zone_hours>[01]\d):?(?P<zone_minutes>[0-5]\d)?)?))?$"
).replace(r"\d", "[0-9]")
_NOT_A_TIME = "is not a date and time. Write it like 2024-01-31 14:30:00, with a four-digit year."

# Narrow enough that an epoch's size tells its unit, and that digits such as 20240131143000 fall outside.
_EPOCH_YEARS = (1990, 2100)
_CALENDAR_YEARS = (1900, 2200)
_FIRST_IN_DIGITS, _LAST_IN_DIGITS = (year * 10**13 for year in _CALENDAR_YEARS)
_TICKS_PER_SECOND = {"ns": 10**9, "us": 10**6, "ms": 10**3}


@dataclass(frozen=True, eq=False)
class Times:
    micros: NDArray[np.int64]
    are_instants: bool
    """True for times with an offset and for Unix epochs, which count in UTC. False for wall-clock times."""


def parse_times(column: Column) -> Times:
    """Read a column of dates and times, of text, or of Unix epochs."""
    column.refuse_empty()
    if column.dtype.is_numeric():
        return _from_epochs(column, column.cells)
    if column.is_text():
        return _from_text(column)
    if not isinstance(column.dtype, pl.Datetime | pl.Date):
        column.refuse_type("dates with times")
    # A message shows the stored number, since a date that is out of range may have no spelling.
    return _from_datetimes(column.holding(column.cells.to_physical()), column.cells)


def _from_datetimes(column: Column, datetimes: pl.Series) -> Times:
    if datetimes.dtype == pl.Date:
        datetimes = datetimes.cast(pl.Datetime("ms"))
    dtype = datetimes.dtype
    assert isinstance(dtype, pl.Datetime)
    per_second = _TICKS_PER_SECOND[dtype.time_unit]
    ticks = datetimes.to_physical()
    _refuse_outside(column, ticks, per_second, _CALENDAR_YEARS, "is outside the years 1900 to 2199. Correct it.")
    return Times(_as_micros(ticks, per_second), are_instants=dtype.time_zone is not None)


def _refuse_outside(column: Column, ticks: pl.Series, per_second: int, years: tuple[int, int], problem: str) -> None:
    low, high = (_new_year(year) * per_second for year in years)
    if not all_within(ticks, low, high):
        column.refuse_any(~ticks.is_between(low, high).fill_null(False), problem)


def _new_year(year: int) -> int:
    return int(datetime(year, 1, 1, tzinfo=UTC).timestamp())


def _as_micros(ticks: pl.Series, per_second: int) -> NDArray[np.int64]:
    if ticks.dtype.is_float():
        return to_array((ticks * (MICROS_PER_SECOND / per_second)).round(), np.int64)
    micros = to_array(ticks, np.int64)
    if per_second > MICROS_PER_SECOND:
        micros //= per_second // MICROS_PER_SECOND
    elif per_second < MICROS_PER_SECOND:
        micros *= MICROS_PER_SECOND // per_second
    return micros


def _from_epochs(column: Column, epochs: pl.Series) -> Times:
    if epochs.dtype.is_integer() and _FIRST_IN_DIGITS <= epochs[0] < _LAST_IN_DIGITS:
        return _from_digits(column, epochs)
    earliest = _new_year(_EPOCH_YEARS[0])
    per_second = next((unit for unit in _TICKS_PER_SECOND.values() if epochs[0] >= earliest * unit), 1)
    epochs = epochs.cast(pl.Int64 if epochs.dtype.is_integer() else pl.Float64, strict=False)
    problem = (
        "is not a Unix time from 1990 to 2099, in one unit throughout (s, ms, us or ns). If it is a spreadsheet's "
        "serial number or a date without punctuation, write it like 2024-01-31 14:30:00."
    )
    _refuse_outside(column, epochs, per_second, _EPOCH_YEARS, problem)
    if all_within(epochs, 1990_01_01_00, 2099_12_31_23) and _spell_dates_and_hours(epochs):
        column.refuse_any(
            epochs.is_not_null(),
            "is ambiguous: it may be a Unix time, or a date and an hour. Write it like 2024-01-31 14:00:00.",
        )
    return Times(_as_micros(epochs, per_second), are_instants=True)


def _from_digits(column: Column, digits: pl.Series) -> Times:
    """Wall-clock times as iPinYou writes them. No Unix time in range has 17 digits."""
    times = digits.cast(pl.String).str.to_datetime("%Y%m%d%H%M%S%3f", time_unit="ms", strict=False, cache=False)
    is_bad = times.is_null() | ~digits.is_between(_FIRST_IN_DIGITS, _LAST_IN_DIGITS)
    column.refuse_any(is_bad, "is not a time written yyyyMMddHHmmssSSS, as the first is. Correct it.")
    return _from_datetimes(column, times)


def _spell_dates_and_hours(numbers: pl.Series) -> bool:
    month, day, hour = numbers // 10_000 % 100, numbers // 100 % 100, numbers % 100
    return bool((month.is_between(1, 12) & day.is_between(1, 31) & (hour < 24)).all())


def _from_text(column: Column) -> Times:
    if iso := _ISO.fullmatch(column.cells[0]):
        _, fraction, offset = iso.groups("")
        patterns = [f"%.f{'%#z' * bool(offset)}"]
        if offset in ("", "Z") and len(fraction) in (0, 3, 6):
            # Polars is seven times faster where every time has the same width.
            patterns.insert(0, f".%{len(fraction)}f" * bool(fraction) + offset)
        for ending in patterns:
            text, pattern = pl.first().cast(pl.String), f"%Y-%m-%d{iso[1]}%H:%M:%S{ending}"
            parse = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
            cells = column.cells.to_frame().lazy().select(parse).collect().to_series()
            if not cells.has_nulls():
                return replace(_from_datetimes(column, cells), are_instants=bool(offset))
    column = column.as_text()
    column.refuse_empty()
    if column.cells.head(1).cast(pl.Float64, strict=False).has_nulls():
        return _from_any_spelling(column)
    whole = column.cells.cast(pl.Int64, strict=False)
    return _from_epochs(column, column.cells.cast(pl.Float64, strict=False) if whole.has_nulls() else whole)


def _from_any_spelling(column: Column) -> Times:
    parts = column.cells.str.extract_groups(SPELLED_TIME).struct.unnest()
    column.refuse_any(parts["first"].is_null(), _NOT_A_TIME)

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = (
        pl.when(half.is_null() & (number("hour") < 24))
        .then(number("hour"))
        .when(number("hour").is_between(1, 12))
        .then(number("hour") % 12 + 12 * (half == "pm"))
    )
    offset = (number("zone_hours") * 60 + number("zone_minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = (hour * 60 + number("minute") - offset) * 60 + number("seconds")
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False).fill_null(0)
    date = _date(day_is_first=_day_is_first(column, parts))
    micros = parts.select(date.dt.epoch("us") + seconds * MICROS_PER_SECOND + fraction).to_series()
    column.refuse_any(micros.is_null(), _NOT_A_TIME)
    has_offset = parts["zone"].fill_null("") != ""
    column.refuse_any(
        has_offset != has_offset[0],
        f"has {'no' if has_offset[0] else 'an'} offset from UTC, unlike the first time. Give all times one, or none.",
    )
    return _from_datetimes(column, micros.cast(pl.Datetime("us", "UTC" if has_offset[0] else None)))


def _day_is_first(column: Column, parts: pl.DataFrame) -> bool:
    """Whether 01/02/2024 is in February. A number over 12 settles it, and so do dots: those put the day first."""
    first, second = (parts[name].cast(pl.Int64, strict=False) for name in ("first", "second"))
    is_open = (parts["first"].str.len_chars() < 4) & (first != second)
    day_first = is_open & (second <= 12) & ((first > 12) | (parts["mark"] == "."))
    month_first = is_open & (second > 12)
    if day_first.any() and month_first.any():
        column.refuse_any(
            min(day_first, month_first, key=lambda dates: dates.sum()),
            "has its day and month in another order than the rest of its column. Write dates like 2024-01-31.",
        )
    if not (day_first.any() or month_first.any()):
        column.refuse_any(is_open, "is ambiguous: the day or the month may come first. Write dates like 2024-01-31.")
    return not month_first.any()


def _date(*, day_is_first: bool) -> pl.Expr:
    """Null where the three parts make no date."""
    first, second, third = pl.col("first"), pl.col("second"), pl.col("third")
    year_leads = first.str.contains(r"^\d{4}$")
    month_leads = ~year_leads & (first.str.contains(r"^\D") | (second.str.contains(r"^\d") & (not day_is_first)))
    year = pl.when(year_leads).then(first).when(third.str.len_chars() == 4).then(third)
    month = pl.when(month_leads).then(first).otherwise(second)
    day = pl.when(year_leads).then(third).when(month_leads).then(second).otherwise(first)
    month_number = month.str.to_lowercase().replace_strict(_MONTH_NUMBERS, default=None)
    return pl.concat_str(year, month_number, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
