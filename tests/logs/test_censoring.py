from math import inf

import polars as pl
import pytest

from bidwright.errors import DataError
from bidwright.logs.reading import read_log

NAMES = ("price", "bid", "won", "floor", "click")
RANGES = {
    (5, 9, True, 0, 1): (5, 5),
    (12, 9, False, 0, 0): (12, 12),
    (None, 9, False, 0, None): (9, inf),
    (None, 9, False, 11, 0): (11, inf),
    (None, 9, True, 2, 0): (2, 9),
    (None, 0, False, None, 0): (0, inf),
    (None, None, False, 3, 0): (3, inf),
}


def frame_of(*rows):
    return pl.DataFrame(rows, NAMES, orient="row").with_columns(value=1)


@pytest.mark.parametrize("writer", ["write_csv", "write_parquet", "write_ndjson"])
def test_what_is_known_of_each_price(tmp_path, writer):
    getattr(frame_of(*RANGES), writer)(tmp_path / "log")
    log = read_log(tmp_path / "log", episode_size=9)
    (episode,) = log.campaigns["default"]
    assert log.is_censored
    assert list(zip(*episode.price_range, strict=True)) == list(RANGES.values())
    assert episode.price.tolist() == [least for least, _ in RANGES.values()]
    assert episode.click.tolist() == [1, 0, 0, 0, 0, 0, 0]


def test_bids_are_not_read_where_all_prices_are_known():
    log = read_log(frame_of((0, "auto", "perhaps", 0, 0)), episode_size=9)
    assert not log.is_censored
    assert log.campaigns["default"][0].price_range is None


def test_a_file_with_all_its_prices_joins_one_with_none():
    log = read_log([frame_of((5, 9, True, 0, 0)), frame_of((None, 9, False, 0, 0))], episode_size=1)
    assert [[*least, *most] for least, most in (each.price_range for each in log.campaigns["default"])] == [
        [5, 5],
        [9, inf],
    ]


def test_losses_at_a_price_of_zero_get_a_note():
    (note,) = read_log(frame_of((0, 9, False, 0, 0)), episode_size=9).reading.notes
    assert "count as free" in note


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (frame_of((None, 9, False, 0, 0)).drop("won"), "is empty.* 'bid' and 'won'"),
        (frame_of((None, 9, None, 0, 0)), "neither true nor false"),
        (frame_of((None, None, True, 0, 0)), "though the bid won"),
        (frame_of((None, 1, True, 2, 0)), "below the floor"),
        (frame_of((None, -1, False, 0, 0)), "is negative"),
        (frame_of((None, 9, True, 0, None)), "'click': the cell is empty"),
    ],
)
def test_refusals(frame, message):
    with pytest.raises(DataError, match=message):
        read_log(frame, episode_size=9)
