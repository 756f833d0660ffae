from pathlib import Path

import numpy as np
import polars as pl
import pytest

from bidwright.errors import DataError, SettingsError
from bidwright.logs.reading import read_log

ONE_AUCTION = {"time": ["2024-01-31 14:30:00"], "price": [5], "value": [0.5]}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_file(name, text="price,value\n1,2\n"):
        Path(name).write_bytes(text.encode())
        return name

    return write_file


@pytest.mark.parametrize(
    "text",
    [
        "0 70 0.25\n1 6 1e-3\n",
        "0\t70\t0.25\r\n1\t6\t0.001",
        "\ufeff0 70 0.25\n1 6 1e-3\n",
        "\n  0   70 0,25 \r\r1\t6  0,001\r",
    ],
)
def test_a_headerless_file_is_click_price_value(write, text):
    episode = read_log(write("log.txt", text), episode_size=2).campaigns["default"][0]
    assert (episode.click.tolist(), episode.price.tolist(), episode.value.tolist()) == ([0, 1], [70, 6], [0.25, 0.001])


def test_unknown_names_are_not_taken_for_a_title(write):
    with pytest.raises(DataError, match="no column 'price'"):
        read_log(write("log.txt", "a b c\n0 70 0.25\n"), episode_size=2)


def test_rows_are_counted_through_the_sources(write):
    first = write("a.csv", "Export\nvalue,price,time,campaign\n\n1,3,2024-01-31 15:00,7\n1,4,2024-01-31 14:30,7\n")
    frame = ONE_AUCTION | {"campaign": [7]}
    log = read_log([first, frame, pl.DataFrame(frame)])
    assert list(log.files.items()) == [("a.csv", 2), ("<table 2>", 1), ("<table 3>", 1)]
    ((episode,),) = log.campaigns.values()
    assert (list(episode.log_rows), episode.price.tolist()) == ([1, 2, 3, 0], [4, 5, 5, 3])


def test_campaign_per_file(write):
    files = [write("10.test.csv"), write("2.csv")]
    assert list(read_log(files, episode_size=1, campaign_per_file=True).campaigns) == ["2", "10"]
    assert list(read_log(files, episode_size=1).campaigns) == ["default"]
    with pytest.raises(SettingsError, match="would both be campaign '2'"):
        read_log([*files, write("2.more.csv")], episode_size=1, campaign_per_file=True)
    with pytest.raises(SettingsError, match="has a 'campaign' column"):
        read_log(write("c.csv", "campaign,price,value\na,1,2\n"), episode_size=1, campaign_per_file=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"click": [0]}, "<table 2> has the columns price, value, click, time, but <table 1> has price, value, time"),
        ({"time": [1706711400]}, "times of <table 2> are Unix times"),
    ],
)
def test_sources_must_be_alike(change, message):
    with pytest.raises(DataError, match=message):
        read_log([ONE_AUCTION, ONE_AUCTION | change])


@pytest.mark.parametrize(
    ("option", "values"),
    [
        ("episode_size", [0, -1, 1.5, True, "9", 10**30]),
        ("slots", [0, 86_401]),
        ("timezone", ["Mars/Olympus", "", "Europe", "+02:00", None]),
    ],
)
def test_bad_options_are_refused_before_any_reading(option, values):
    for value in values:
        with pytest.raises(SettingsError, match="--" + option.replace("_", "-")):
            read_log("absent.csv", **{option: value})


def test_ipinyou_test_log(shared):
    path = shared("ipinyou/2997.test.theta.txt")
    episodes = read_log(path, episode_size=1000).campaigns["default"]
    assert (len(episodes), len(episodes[-1])) == (157, 63)
    read = [np.concatenate([getattr(each, name) for each in episodes]) for name in ("click", "price", "value")]
    assert np.array_equal(read, np.loadtxt(path).T)


def test_auctionnet_advertisers(shared):
    log = read_log(shared("auctionnet/six-advertisers.parquet"))
    assert list(log.campaigns) == ["1", "10", "19", "28", "37", "46"]
    for episodes in log.campaigns.values():
        assert [(episode.name, episode.slots) for episode in episodes] == [(day, 48) for day in range(14)]
