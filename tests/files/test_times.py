from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from bidwright.errors import DataError
from bidwright.files.times import parse_times

MOMENT = datetime(2024, 1, 31, 14, 30, tzinfo=UTC)
SECONDS = int(MOMENT.timestamp())
WALL_CLOCK = [
    "2024-01-31T14:30:00",
    "2024-01-31 14:30:00.000",
    " 2024/1/31 14:30 ",
    "31/01/2024 14:30:00",
    "1/31/2024 2:30 PM",
    "31.01.2024, 14:30:00,0",
    "31-Jan-2024 14:30",
    "January 31, 2024 2:30pm",
    MOMENT.replace(tzinfo=None),
]
INSTANTS = [
    "2024-01-31T14:30:00Z",
    "2024-01-31 20:00:00+05:30",
    "2024-01-31 09:30 -05",
    "2024-01-31 14:30:00 UTC",
    "Wed, 31 Jan 2024 11:00:00 -0330",
    MOMENT.astimezone(ZoneInfo("Asia/Tokyo")),
    *(kind(SECONDS * 1000**power) for power in range(4) for kind in (int, str)),
    float(SECONDS),
    f"{SECONDS}.0",
]


@pytest.mark.parametrize("cell", WALL_CLOCK + INSTANTS, ids=repr)
def test_spellings(column, cell):
    times = parse_times(column([cell]))
    assert times.micros.tolist() == [SECONDS * 10**6]
    assert times.are_instants == (cell in INSTANTS)


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["01/02/2024", "13/02/2024"], "2024-02-01"),
        (["01/02/2024", "01/13/2024"], "2024-01-02"),
        (["01.02.2024"], "2024-02-01"),
        (["02/02/2024"], "2024-02-02"),
        (["2024-01-02 12:05:00.25 AM"], "2024-01-02 00:05:00.25"),
        (["2024-01-02 12:05 PM"], "2024-01-02 12:05"),
        (["2024-01-02T03:04:05", "2024-01-02 03:04"], "2024-01-02 03:04:05"),
        ([date(2024, 1, 2)], "2024-01-02"),
    ],
)
def test_the_column_settles_the_reading(column, cells, first):
    assert parse_times(column(cells)).micros.astype("datetime64[us]")[0] == datetime.fromisoformat(first)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024"], "row 1 .* is ambiguous"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "row 2 .* another order"),
        (["2024-01-31 14:30:00", "2024-01-31 14:30:00Z"], "row 1 .* has an offset"),
        (["2024-01-31 14:30:00Z", "2024-01-31 14:30:00"], "row 1 .* has no offset"),
        (["2024-01-31 14:30:00", "2024-02-30 14:30:00"], "row 1 .* not a date"),
        (["2024-01-31 14:30:00", " "], "row 1 .* is empty"),
        (["2024-01-31 25:00"], "not a date"),
        (["2024-01-31 14:30 EST"], "not a date"),
        (["31/01/24 14:30"], "four-digit year"),
        (["14:30:00"], "not a date"),
        (["0001-01-01 00:00:00"], "outside the years"),
        (pl.Series([2**62]).cast(pl.Datetime("ms")), "outside the years"),
        ([45322.6], "serial number"),
        ([20240131143000], "without punctuation"),
        ([2024013114, 2024013115], "a date and an hour"),
        ([SECONDS, SECONDS * 1000], "row 1 .* one unit"),
        ([float(SECONDS), float("nan")], "row 1 .* not a Unix time"),
        ([str(SECONDS), "soon"], "row 1 .* 'soon'"),
        ([time(14, 30)], "holds Time"),
    ],
)
def test_refusals(column, cells, message):
    with pytest.raises(DataError, match=message):
        parse_times(column(cells))


@pytest.mark.parametrize("zone", ["", "Z", "+01:00"])
@pytest.mark.parametrize("fractions", [["", ""], [".250", ".007"], [".250001", ".000007"], ["", ".5"], [".250", ""]])
def test_iso_times_of_one_width_or_of_several(column, fractions, zone):
    cells = [f"2024-01-31T14:30:59{fraction}{zone}" for fraction in fractions]
    times = parse_times(column(cells))
    expected = [round(datetime.fromisoformat(cell if zone else cell + "Z").timestamp() * 1e6) for cell in cells]
    assert (times.micros.tolist(), times.are_instants) == (expected, bool(zone))
