import bz2
import csv

import numpy as np
import pytest

import bidwright
from bidwright.errors import DataError
from bidwright.logs.reading import read_log
from bidwright.logs.survey import survey_log


def line(bidid, creative="c", logtype=1, advertiser=7, front=(), end=()):
    """A made-up row in iPinYou's format, whose user agent has a stray quote."""
    cells = [bidid, 20130606120000500, logtype, "user", '"Agent', "10.0.0.*", 1, 2, 3, "domain", "url", "null", "slot"]
    cells += [300, 250, 1, 0, 20, creative, 300, 51, "page", advertiser, "10006,10110"]
    return "\t".join(map(str, [*front, *cells, *end])) + "\n"


def column(log, name):
    episodes = [episode for each in log.campaigns.values() for episode in each]
    rows = np.concatenate([episode.log_rows for episode in episodes])
    return np.concatenate([getattr(episode, name) for episode in episodes])[rows.argsort()].tolist()


@pytest.mark.parametrize("gap", ["", "\n"], ids=["grid", "line by line"])
def test_clicks_join_on_bid_and_creative(write, gap):
    impressions = line("a") + gap + line("a", "other") + line("b", advertiser=8)
    write("raw/imp.txt", impressions.encode().replace(b"Agent", b"Ag\xffnt"))
    write("raw/clk.txt", line("a", logtype=2) * 2 + line("z", logtype=2))
    write("raw/conv.txt", line("b", logtype=3))
    log = read_log("raw", timezone="Asia/Shanghai")
    assert (log.format, log.price_unit, list(log.campaigns)) == ("iPinYou", "cpm", ["7", "8"])
    assert (column(log, "click"), column(log, "conversion")) == ([1, 0, 0], [0, 0, 1])
    assert (column(log, "price"), column(log, "floor")) == ([51] * 3, [20] * 3)
    assert column(log, "clock") == pytest.approx([48 + 0.5 / 900] * 3)
    assert log.reading.notes == ["1 of 2 clicks match no impression, and are left out."]
    assert not {"bidid", "ipinyouid", "ip", "bidprice", "payprice", "keypage", "logtype"} & {*log.features.columns}
    assert log.features["useragent"][0].startswith('"Ag')
    assert column(survey_log("raw").read(["8"]), "conversion") == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (line("a", logtype=2), "lists only iPinYou's clicks.* Give the impression files"),
        (line("a"), "no clicks .* Give the click files"),
        (line("a") + line("a", logtype=2), "line 2 .* files of their own"),
        (line("a") + line("b").replace("0606", "1306"), "line 2 .* yyyyMMdd"),
    ],
    ids=["clicks", "impressions", "both", "month 13"],
)
def test_ipinyou_refusals(write, text, message):
    with pytest.raises(DataError, match=message):
        read_log(write("log.txt", text))


@pytest.mark.parametrize("front", [(), (1, 4, 12)], ids=["iPinYou", "make-ipinyou-data"])
def test_test_files_count_their_own_clicks(write, front):
    log = read_log(write("log.txt", line("a", front=front, end=(3, 1))))
    assert (column(log, "click"), column(log, "conversion")) == ([1], [1])
    assert not {"nclick", "nconversation"} & {*log.features.columns}


def auctionnet(period, budget):
    names = "deliveryPeriodIndex,advertiserNumber,budget,CPAConstraint,timeStepIndex,pValue,bid,cost,leastWinningCost"
    return f"{names}\n{period},0.0,{budget},100.0,47.0,0.001,9,8,0.09\n{period},1.0,50.0,70.0,47.0,0.002,9,8,0.09\n"


def test_stated_terms_that_differ_are_refused_only_when_used(write):
    log = read_log([write("0.csv", auctionnet(0.0, 2900.0)), write("1.csv", auctionnet(1.0, 3000.0))])
    assert (log.format, log.cut.slots, column(log, "price")) == ("AuctionNet", 48, [0.09] * 4)
    assert (log.stated["1"].budget, log.stated["1"].target_cpa, log.stated["0"].target_cpa) == (50, 70, 100)
    with pytest.raises(DataError, match="campaign '0' more than one budget, from 2900 to 3000"):
        _ = log.stated["0"].budget


def test_real_impressions_and_clicks(shared):
    paths = [shared(f"ipinyou/raw/{kind}.20131021.txt.bz2") for kind in ("imp", "clk")]
    shown, clicks = ([row.split(b"\t") for row in bz2.decompress(path.read_bytes()).splitlines()] for path in paths)
    clicked = {(row[0], row[18]) for row in clicks}
    log = read_log(paths)
    assert column(log, "click") == [(row[0], row[18]) in clicked for row in shown]
    assert column(log, "price") == [max(int(row[17]), int(row[20])) for row in shown]
    assert [episode.name for episode in log.campaigns["2821"]] == ["2013-10-21"]


@pytest.mark.parametrize("name", ["1458.train", "2259.train", "2259.test"])
def test_real_logs_of_make_ipinyou_data(shared, name):
    path = shared(f"ipinyou/raw/{name}.log.txt")
    rows = [row.split("\t") for row in path.read_text().splitlines() if not row.startswith("click")]
    log = read_log(path, slots=24)
    assert (log.format, list(log.campaigns)) == ("make-ipinyou-data", [name[:4]])
    assert column(log, "click") == [int(row[0]) for row in rows]
    assert list(map(int, column(log, "clock"))) == log.features["hour"].to_list() == [int(row[2]) for row in rows]


def test_real_periods_of_auctionnet(shared):
    paths = [shared(f"auctionnet/period-{period}.csv") for period in (0, 1)]
    rows = [row for path in paths for row in csv.DictReader(path.read_text().splitlines())]
    log = read_log(paths)
    assert column(log, "price") == [float(row["leastWinningCost"]) for row in rows]
    assert column(log, "value") == [float(row["pValue"]) for row in rows]
    assert {name: (each.budget, each.target_cpa) for name, each in log.stated.items()} == {
        row["advertiserNumber"][:-2]: (float(row["budget"]), float(row["CPAConstraint"])) for row in rows
    }


@pytest.mark.parametrize("unit", ["impression", "cpm"])
def test_inspect_puts_the_price_unit_in_its_command_whatever_the_format_says(tmp_path, unit):
    (path := tmp_path / "log.txt").write_text("".join(line(bid, front=(bid % 2, 4, 12)) for bid in range(40)))
    assert f"--price-unit {unit}" in bidwright.inspect(path, price_unit=unit).command
