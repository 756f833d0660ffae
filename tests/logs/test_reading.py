import numpy as np
import polars as pl
import pytest

from bidwright.errors import DataError, SettingsError
from bidwright.logs.reading import read_log

ONE_AUCTION = {"time": ["2024-01-31 14:30:00"], "price": [5], "value": [0.5]}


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


def test_default_slots_yield_to_the_option_and_to_a_slot_column():
    assert read_log(ONE_AUCTION, default_slots=24).cut.slots == 24
    assert read_log(ONE_AUCTION, default_slots=24, slots=5).cut.slots == 5
    assert read_log(ONE_AUCTION | {"episode": [0], "slot": [2]}, default_slots=24).cut.slots == 3


def test_a_log_says_how_it_was_read(write):
    log = read_log(write("a.csv", "Timestamp,PayPrice,pctr,note\n2024-01-02,1,0.5,x\n2024-01-01,2,0.5,y\n"))
    assert log.reading.columns == {"price": "payprice", "pctr": "pctr", "time": "timestamp"}
    assert (log.format, log.price_unit, log.reading.ignored, log.reading.was_sorted) == ("text", None, ["note"], True)
    mixed = {"campaign": [1, 2, 1], "time": ["2024-01-02", "2024-01-01", "2024-01-03"], "price": [1] * 3}
    assert not read_log(mixed | {"value": [1] * 3}).reading.was_sorted


def test_a_folder_with_empty_and_torn_files(write):
    write("log/1.jsonl", '{"price":1,"value":2}\n{"price":3,"value":4}\n{"price":5,"val')
    write("log/2.jsonl", "")
    write("log/3.jsonl", '{"pri')
    write("log/10.csv", "value,price\n7,6\n")
    log = read_log("log", episode_size=9)
    assert list(log.files.values()) == [2, 0, 0, 1]
    assert log.campaigns["default"][0].price.tolist() == [1, 3, 6]
    for source in ("log/[23].jsonl", ["log/1.jsonl", "log/2.jsonl"]):
        with pytest.raises(DataError, match=r"2\.jsonl is empty"):
            read_log(source, episode_size=9)


@pytest.mark.parametrize("key", ["campaign", "campaign_id"])
def test_partition_folders_keep_campaigns_apart(write, key):
    files = [write(f"log/{key}={name}/part-0.csv") for name in ("a%20b", "c")]
    for source in ("log", "log/*/*.csv", files):
        assert list(read_log(source, episode_size=1).campaigns) == ["a b", "c"]
    assert list(read_log(files[0], episode_size=1).campaigns) == ["default"]


def test_a_factor_that_one_file_lacks_is_refused_when_it_is_needed():
    ((episode,),) = read_log([ONE_AUCTION, ONE_AUCTION | {"pctr": [0.1]}]).campaigns.values()
    with pytest.raises(DataError, match="<table 1> has no column 'pctr'"):
        episode.expected("click")
