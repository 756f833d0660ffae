import json
import re
from pathlib import Path

import pytest

from bidwright.bandit import Bandit, evaluate, read_decisions
from tests.bandit.test_off_policy import table


def test_simulate_prints_json_and_writes_a_page_that_needs_no_network(run):
    status, output, _ = run(
        "bandit simulate --policy linucb,auto --runs 2 --steps 200 --states 3 --actions 4 --json --report page.html"
    )
    results, page = json.loads(output)["results"], Path("page.html").read_text()
    assert (status, {result["policy"] for result in results}) == (0, {"auto", "linucb"})
    assert all(f"{result['regret']:.3f}" in page for result in results)
    assert re.findall(r'(?:src|href)="([a-z]+):', page) == ["data"] * 3


def test_train_then_evaluate(run):
    for seed, name in enumerate(["past.csv", "next.csv"]):
        table(seed, rows=900).rename({"action": "banner"}).write_csv(name)
    assert "Categories: 'state'" in run("bandit train past.csv --action-column banner --output model")[1]
    _, output, _ = run("bandit evaluate next.csv --action-column banner --model model --json")
    assert output == evaluate(read_decisions("next.csv", action="banner"), Bandit.load("model")).to_json() + "\n"
    assert {name: list(estimate) for name, estimate in json.loads(output)["estimates"].items()} == {
        name: ["value", "low", "high"] for name in ("ips", "snips", "dr")
    }


def test_a_weak_log_is_called_weak(run):
    table(rows=30).write_csv("few.csv")
    assert "can't support a firm answer" in run("bandit evaluate few.csv --policy uniform")[1]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("bandit evaluate log.csv", "either --policy uniform"),
        ("bandit evaluate log.csv --policy uniform", "no column 'action'"),
        ("bandit train log.csv --output log.csv", "also an input"),
        ("bandit simulate --policy magic", "no policy 'magic'"),
        ("bandit simulate --policy auto --recipe original", "for the neural policies"),
        ("bandit simulate --steps 0", "--steps"),
    ],
)
def test_a_bad_option_is_named(run, line, words):
    status, _, errors = run(line)
    assert status != 0
    assert words in errors
