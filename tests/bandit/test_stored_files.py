"""Files that a release wrote must open in every later one. Add files for a new format; never replace these."""

from pathlib import Path

import pytest

from bidwright.bandit import Bandit, read_decisions

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize(
    ("policy", "scores"),
    [("auto", [0.9993, 0.0019, 0.003]), ("linucb", [0.9945, 0.0161, 0.0161]), ("neural-softmax", [1.0, 0.0, 0.0])],
)
def test_a_format_1_bandit_knows_what_it_knew(policy, scores):
    bandit = Bandit.load(STORED / f"format-1-{policy}.model", clock=lambda: 200.0)
    assert list(bandit.scores({"bought": "a"}).values()) == pytest.approx(scores, abs=1e-4)
    assert (bandit.actions, bandit.waiting, bandit.learn(30, 1)) == (["pens", "mice", 3], 1, True)


def test_a_format_1_decision_log_reads_whole():
    log = read_decisions(STORED / "format-1.jsonl")
    assert (len(log), log.rewards.sum(), log.actions) == (30, 19, ["pens", "mice", 3])
