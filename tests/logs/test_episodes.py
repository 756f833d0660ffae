from collections import defaultdict
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidwright.errors import DataError, SettingsError
from bidwright.logs.reading import read_log

START = datetime(2024, 2, 28)
CAMPAIGNS = st.sampled_from([2, 10, 7])


def log_of(columns, **options):
    """Each auction's price, value and click tell its row."""
    rows = np.arange(len(next(iter(columns.values()))))
    return read_log({"price": rows, "value": rows / 2, "click": rows % 2, **columns}, **options)


def slots_of(episode):
    return np.repeat(np.arange(episode.slots), np.diff(episode.slot_starts)).tolist()


def check(log, placed):
    """`placed` holds (campaign, episode, row, slot) for each auction, in the order of the replay."""
    found = []
    for campaign, episodes in log.campaigns.items():
        for episode in episodes:
            rows = np.array(episode.log_rows)
            assert np.array_equal([episode.price, episode.value, episode.click], [rows, rows / 2, rows % 2])
            assert episode.slot_starts[0] == 0
            found += [(int(campaign), episode.name, *each) for each in zip(rows, slots_of(episode), strict=True)]
    assert found == placed


def in_order(auctions):
    return sorted(enumerate(auctions), key=lambda numbered: numbered[1])


def table(names, auctions):
    return dict(zip(names, map(list, zip(*auctions, strict=True)), strict=True))


@given(st.lists(st.tuples(CAMPAIGNS, st.integers(0, 72)), min_size=1), st.integers(1, 100))
def test_days_equal_a_plain_loop(auctions, slots):
    timed = [(campaign, START + timedelta(hours=hours)) for campaign, hours in auctions]
    placed = [(campaign, str(time.date()), row, time.hour * slots // 24) for row, (campaign, time) in in_order(timed)]
    check(log_of(table(["campaign", "time"], timed), slots=slots), placed)


@given(st.lists(st.tuples(CAMPAIGNS, st.integers(-2, 11), st.integers(0, 127)), min_size=1))
def test_slot_columns_equal_a_plain_loop(auctions):
    log = log_of(table(["campaign", "episode", "slot"], auctions))
    check(log, [(campaign, episode, row, slot) for row, (campaign, episode, slot) in in_order(auctions)])
    assert next(iter(log.campaigns.values()))[0].slots == max(slot for *_, slot in auctions) + 1


@given(
    st.lists(st.tuples(CAMPAIGNS, st.integers(0, 3), st.integers(0, 20)), min_size=1),
    st.integers(1, 9),
    st.integers(1, 12),
)
def test_counts_equal_a_plain_loop(auctions, size, slots):
    placed, seen = [], defaultdict(int)
    for row, (campaign, *_) in in_order(auctions):
        placed.append((campaign, seen[campaign] // size, row, seen[campaign] % size * slots // size))
        seen[campaign] += 1
    log = log_of(table(["campaign", "episode", "slot"], auctions), episode_size=size, slots=slots)
    check(log, placed)
    assert {(each.size, each.slots, each.clock) for episodes in log.campaigns.values() for each in episodes} == {
        (size, slots, None)
    }


def test_counts_follow_the_times():
    log = log_of({"time": ["2024-01-03", "2024-01-01", "2024-01-02"]}, episode_size=2)
    assert [list(episode.log_rows) for episode in log.campaigns["default"]] == [[1, 2], [0]]


def test_equal_times_keep_their_order_in_a_long_log():
    seconds = (1_700_000_000 + np.random.default_rng(0).integers(50, size=30_000)).tolist()
    (episode,) = log_of({"time": seconds}).campaigns["default"]
    assert list(episode.log_rows) == sorted(range(len(seconds)), key=seconds.__getitem__)


def test_rows_in_order_are_not_moved():
    log = log_of({"campaign": [10, 10, 2], "time": ["2024-01-02", "2024-01-03", "2024-01-01"]})
    rows = {name: [episode.log_rows for episode in episodes] for name, episodes in log.campaigns.items()}
    assert list(rows.items()) == [("2", [range(2, 3)]), ("10", [range(1), range(1, 2)])]


@pytest.mark.parametrize("slots", [7, 96, 86_399])
def test_slot_boundaries_are_exact_to_the_microsecond(slots):
    first_micros = -(-np.arange(1, slots) * 86_400_000_000 // slots)
    micros = np.column_stack([first_micros - 1, first_micros]).ravel()
    episode = log_of({"time": np.datetime64(START, "us") + micros.astype("timedelta64[us]")}, slots=slots).campaigns[
        "default"
    ][0]
    assert slots_of(episode) == np.floor(episode.clock).tolist() == ((np.arange(len(micros)) + 1) // 2).tolist()


@pytest.mark.parametrize(
    ("zone", "start", "hours"),
    [
        ("Europe/Berlin", datetime(2024, 3, 30, 23, tzinfo=UTC), {"2024-03-31": 23, "2024-04-01": 24}),
        ("Europe/Berlin", datetime(2024, 10, 26, 22, tzinfo=UTC), {"2024-10-27": 25, "2024-10-28": 24}),
        ("America/Sao_Paulo", datetime(2018, 11, 3, 3, tzinfo=UTC), {"2018-11-03": 24, "2018-11-04": 23}),
        ("America/St_Johns", datetime(2005, 10, 29, 2, 30, tzinfo=UTC), {"2005-10-29": 24, "2005-10-30": 25}),
    ],
)
def test_days_on_which_the_clocks_change(zone, start, hours):
    times = [start + timedelta(minutes=30 * half) for half in range(2 * sum(hours.values()))]
    log = log_of({"time": times}, timezone=zone)
    assert log.timezone == zone
    episodes = log.campaigns["default"]
    assert {episode.name: len(episode) / 2 for episode in episodes} == hours
    for episode in episodes:
        assert episode.clock == pytest.approx(np.arange(len(episode)) * 96 / len(episode))


def test_wall_clock_times_stay_as_written():
    episode = log_of({"time": ["2024-03-31 02:30:00"]}, timezone="Europe/Berlin").campaigns["default"][0]
    assert (episode.name, episode.clock.tolist()) == ("2024-03-31", [10])


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["10", "2.0", "02"], [2, 10]),
        ([1.5, 1.25], ["1.25", "1.5"]),
        (["day 10", "day 2"], ["day 2", "day 10"]),
        ([date(2024, 2, 1), date(2024, 1, 31)], ["2024-01-31", "2024-02-01"]),
        (["01/02/2024", "31/01/2024"], ["2024-01-31", "2024-02-01"]),
    ],
)
def test_episode_names(cells, names):
    log = log_of({"episode": cells, "slot": [0] * len(cells), "time": ["not read"] * len(cells)})
    assert [episode.name for episode in log.campaigns["default"]] == names


def test_slots_may_be_more_than_the_column_needs_but_not_fewer():
    columns = {"episode": [0, 0], "slot": [0, 2]}
    assert log_of(columns, slots=5).campaigns["default"][0].slot_starts.tolist() == [0, 1, 1, 2, 2, 2]
    with pytest.raises(SettingsError, match=r"--slots 2 is too few.* up to 2"):
        log_of(columns, slots=2)


def test_too_many_slots_in_all_are_refused():
    with pytest.raises(DataError, match="more than 1,157 episodes of 86,400 slots"):
        log_of({"episode": range(2000), "slot": [86_399] * 2000})


def test_a_day_of_dates_with_no_times_is_spread_evenly_in_the_files_order():
    log = read_log({"time": ["2024-03-01"] * 192 + ["2024-03-02"] * 3, "price": range(195), "value": [1] * 195})
    many, few = log.campaigns["default"]
    assert many.price.tolist() == list(range(192))
    assert (many.clock.tolist(), many.slot_starts.tolist()) == ([n / 2 for n in range(192)], list(range(0, 193, 2)))
    assert few.clock.tolist() == [0, 0, 0]
    assert "spread evenly" in log.reading.notes[0]
