import json
import subprocess
import sys

import polars as pl
import pytest

import bidwright
from tests.markets import random_table

KEYS = "bidder campaign episode lambda_error budget auctions wins clicks cost value optimum ratio"


def test_json_is_all_that_is_printed(run):
    status, output, _ = run("backtest log.csv --bidder flb,bslb --budget-fraction 1/16 --lambda-error=-0.6,0.3 --json")
    expected = bidwright.backtest("log.csv", "flb,bslb", budget_fraction=1 / 16, lambda_error=[-0.6, 0.3])
    assert (status, output) == (0, expected.to_json() + "\n")
    assert " ".join(json.loads(output)["results"][0]) == KEYS


def test_the_table_shows_score_spend_wins_and_clicks(run):
    (row,) = bidwright.backtest("log.csv", "bslb", budget=900, train_episodes=4).rows
    _, output, _ = run("backtest log.csv --bidder bslb --budget 900 --train-episodes 4")
    cells = next(line for line in output.splitlines() if "bslb" in line).split()
    assert [cells[1], cells[3], *cells[5:]] == [f"{row.ratio:.4f}", f"{row.cost:.2f}", str(row.wins), str(row.clicks)]


def test_campaign_names_stay_text_and_no_number_is_cut(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    random_table(campaigns=["[bold]a[/x]", "b\x1b[2J"]).write_parquet("names.parquet")
    _, output, _ = run("backtest names.parquet --bidder flb,bslb --budget 900 --lambda-error=0,1")
    assert "[bold]a[/x]" in output
    assert "\x1b" not in output
    assert "…" not in output


@pytest.mark.parametrize("log", ["market.csv", "market.tsv", "market.parquet"])
def test_simulate_then_train_then_backtest(run, log):
    assert run(f"simulate --output {log} --days 4 --auctions-per-day 500 --campaigns 2")[0] == 0
    assert run(f"train {log} --bidder rlb --budget-fraction 1/8 --output model")[0] == 0
    direct = bidwright.backtest(bidwright.simulate(4, 500, 2), "rlb", budget_fraction="1/8")
    assert run(f"backtest {log} --model model --json")[1] == direct.to_json() + "\n"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("episode,slot,value\n0,0,1\n", ["price"]),
        ("episode,slot,price,value\n0,0,1,1\n1,0,-2,1\n", ["line 3", "price", "-2"]),
        ("episode,slot,price,value\n0,0,1,NaN\n1,0,2,1\n", ["line 2", "value", "nan"]),
        ("", ["empty"]),
        ("episode,slot,price,value\n0,0,1,1\n", ["too few episodes"]),
    ],
)
@pytest.mark.parametrize("command", ["backtest --trace out", "train --output out"])
def test_a_bad_log_gets_one_message_and_leaves_no_output(run, tmp_path, command, content, words):
    (tmp_path / "bad.csv").write_text(content)
    status, output, errors = run(f"{command} bad.csv --bidder flb --budget 5")
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert all(word in errors.lower() for word in ["bad.csv", *words])
    assert sorted(file.name for file in tmp_path.iterdir()) == ["bad.csv", "log.csv"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("backtest log.csv --model log.csv", "log.csv is damaged or is not a model"),
        ("backtest log.csv --budget 5 --lambda-error big", "--lambda-error"),
        ("backtest log.csv --budget 5 --train-episodes most", "--train-episodes"),
        ("train log.csv --budget 5 --output log.csv", "also an input"),
        ("train log.csv --budget 5 --bidder flb,rlb --output model", "one bidder"),
        ("train . --budget 5 --output log.csv", "also an input"),
        ("backtest '*.csv' --budget 5 --csv log.csv", "also an input"),
        ("backtest absent.csv --train . --budget 5 --report log.csv", "also an input"),
        ("backtest absent.csv --budget 5 --report absent/report.html", "Can't write"),
        ("backtest log.csv --budget 5 --report out --csv ./out", "name one file"),
        ("backtest log.csv --budget 5 --column price", "price=win_price"),
        ("backtest log.csv", "--budget-fraction 1/16"),
        ("simulate --output market.xlsx", ".parquet"),
    ],
)
def test_a_bad_option_is_named(run, line, words):
    status, _, errors = run(line)
    assert status != 0
    assert words in errors


def test_columns_and_features_are_named_once_for_a_model(run):
    table = bidwright.simulate_features(days=4, auctions_per_day=1000, click_rate=0.1)
    table.rename({"price": "paid", "time": "when"}).write_csv("own.csv")
    reading = "--column price=paid --column time=when --features device,viewability --budget 900"
    direct = bidwright.backtest(table, budget=900, features=["device", "viewability"]).to_json() + "\n"
    assert run(f"backtest own.csv {reading} --json")[1] == direct
    assert run(f"train own.csv {reading} --output model")[0] == 0
    assert run("backtest own.csv --model model --json")[1] == direct


def test_a_failed_campaign_is_named_and_the_others_are_printed_and_written(run, tmp_path):
    random_table(campaigns="ab")[:1200].write_csv("two.csv")
    status, output, errors = run("backtest two.csv --bidder flb --budget 900 --json --csv rows.csv --report page.html")
    assert (status, {row["campaign"] for row in json.loads(output)["results"]}) == (1, {"a"})
    assert "Error: two.csv, campaign 'b': too few episodes" in errors
    assert pl.read_csv("rows.csv")["campaign"].to_list() == ["a", "a"]
    assert "flb" in (tmp_path / "page.html").read_text()

    status, _, errors = run("train two.csv --bidder flb --budget 900 --output model")
    assert (status, list(bidwright.load("model").bidders)) == (1, ["a"])
    assert "campaign 'b'" in errors


def imported_by(line):
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bidwright", *line.split()],
        capture_output=True,
        text=True,
        check=True,
    )
    return {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}


def test_a_command_imports_only_what_it_uses(run):
    assert not imported_by("--help") & {"numpy", "polars", "numba", "jax"}
    bidwright.train("log.csv", bidwright.DRLB(bidwright.DRLBSettings(steps=7, hidden=(2,))), budget=9).save("model")
    modules = imported_by("backtest log.csv --model model --bidder flb,bslb,rlb")
    assert "polars" in modules
    assert not modules & {"jax", "pandas", "pyarrow"}


def test_every_public_name_can_be_imported():
    assert all(getattr(bidwright, name).__name__ == name for name in bidwright.__all__)
