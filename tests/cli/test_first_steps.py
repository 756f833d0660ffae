import json
import os
import shlex
import sys
from pathlib import Path

import polars as pl
import pytest

import bidwright
from bidwright.cli.first_steps import DEMO_TITLE
from bidwright.report.pages import check_replaceable
from tests.markets import random_table

WON = pl.col("price") <= 30
AWKWARD = {
    "as it is": (lambda log: log, "", "Episodes: 5"),
    "no times": (lambda log: log.drop("episode", "slot"), "", "--episode-size 100"),
    "one day": (lambda log: log.filter(episode=0), "", "--episode-size 20"),
    "own names": (
        lambda log: log.rename({"price": "what we $paid"}),
        "--column 'price=what we $paid' --price-unit cpm --slots 16",
        "price (from what we $paid)",
    ),
    "no values": (lambda log: log.with_columns(site=pl.col("value") > 0.003).drop("value"), "", "Features: site"),
    "prices alone": (lambda log: log.select("price"), "", "Impressions, at most"),
    "clicks alone": (lambda log: log.drop("value"), "", "Calibration can't be checked"),
    "lost bids": (lambda log: log.with_columns(bid=30, won=WON, price=pl.when(WON).then("price")), "", "Known prices"),
    "stated budgets": (lambda log: as_auctionnet(log, 900), "", "auto,pid,lp --report"),
    "ample budgets": (lambda log: as_auctionnet(log, 1e6), "", "the stated budget buys every auction"),
}


def as_auctionnet(log, budget):
    names = {"episode": "deliveryPeriodIndex", "slot": "timeStepIndex", "value": "pValue", "price": "leastWinningCost"}
    return log.rename(names).with_columns(advertiserNumber=0, budget=budget, CPAConstraint=2000)


def test_the_demo_scores_every_bidder_on_data_that_it_calls_simulated(run):
    status, output, _ = run("demo")
    assert status == 0
    words = "simulated", " auto ", " flb ", " bslb ", " rlb ", " drlb ", " pid ", " lp ", "bidwright-demo.html"
    assert all(word in output for word in words)
    page = Path("bidwright-demo.html")
    assert page.read_text(encoding="utf-8").count("<img") == 4
    check_replaceable(page, DEMO_TITLE)


def test_the_demo_replaces_no_file_but_its_own_report(run):
    bidwright.write_report(bidwright.backtest("log.csv", "flb", budget=9), "mine.html")
    for file in map(Path, ("log.csv", "mine.html")):
        before = file.read_bytes()
        status, output, errors = run(f"demo --report {file}")
        assert (status, output, file.read_bytes()) == (1, "", before)
        assert "--report" in errors


@pytest.mark.parametrize("case", AWKWARD)
def test_the_command_that_inspect_prints_works_when_pasted(run, case):
    change, options, words = AWKWARD[case]
    change(random_table()).write_csv(name := "-it's my $log.csv")
    status, output, _ = run(f"inspect {options} -- {shlex.quote(name)}")
    assert status == 0
    assert words in output
    assert "shows nothing of the market above the bids that won them" in output
    assert run(output.splitlines()[-1].strip().removeprefix("bidwright "))[0] == 0
    assert Path("backtest-report.html").exists()


@pytest.mark.parametrize(
    ("content", "words"),
    [("price,value\n1,1\n", "too few auctions"), ("price,click,site\n1,0,a\n2,0,b\n3,1,a\n", "no click")],
)
def test_no_command_is_offered_where_none_would_work(run, content, words):
    Path("thin.csv").write_text(content)
    status, output, _ = run("inspect thin.csv")
    assert status == 0
    assert words in output.splitlines()[-1]


def test_json_is_all_that_inspect_prints(run):
    _, output, errors = run("inspect log.csv --json")
    assert (output, errors) == (bidwright.inspect("log.csv").to_json() + "\n", "")
    assert json.loads(output)["campaigns"][0]["episodes"] == dict.fromkeys("01234", 200)


def test_many_campaigns_take_one_screen_and_their_names_stay_text(run):
    random_table(auctions=8, campaigns=[f"[bold]{number}\x1b[2J" for number in range(200)]).write_parquet(
        "many.parquet"
    )
    _, output, _ = run("inspect many.parquet")
    assert "and 190 more" in output
    assert "[bold]0" in output
    assert "\x1b" not in output


def test_the_report_that_inspect_suggests_stays_out_of_the_folder_that_is_read(run):
    command = run("inspect .")[1].splitlines()[-1].strip().removeprefix("bidwright ")
    assert run(command)[0] == run("inspect .")[0] == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_names_that_are_not_unicode_are_read_and_written(run, kind):
    (folder := Path(os.fsdecode(b"caf\xe9"))).mkdir()
    log = folder / f"{folder}.{kind}"
    assert run(f"simulate --days 3 --auctions-per-day 50 --output {log}")[0] == 0
    assert json.loads(run(f"inspect {log} --json")[1])["files"] == {f"caf\\xe9/caf\\xe9.{kind}": 150}
    assert run(f"train {log} --budget 99 --bidder flb --column campaign= --campaign-per-file --output {log}.m")[0] == 0
    outputs = f"--trace {folder}/bids --csv {folder}/rows"
    assert run(f"backtest {log} --budget 99 --bidder flb {outputs}")[0] == 0
    assert pl.read_parquet((folder / "bids").read_bytes())["file"][0].startswith("caf")
