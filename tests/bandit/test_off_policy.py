import copy
import json

import numpy as np
import polars as pl
import pytest

from bidwright.bandit import Bandit, evaluate, read_decisions, train
from bidwright.errors import DataError, OutputError, SettingsError
from tests.bandit.test_bandit import Clock

RATES = np.array([[0.8, 0.2, 0.5], [0.1, 0.7, 0.4]])


def table(seed=0, rows=6000, rates=RATES, logging=(0.6, 0.3, 0.1)):
    rng = np.random.default_rng(seed)
    states, actions = rng.integers(len(rates), size=rows), rng.choice(3, rows, p=logging)
    rewards = (rng.random(rows) < rates[states, actions]).astype(int)
    return pl.DataFrame(
        {
            "state": [f"s{state}" for state in states],
            "action": actions,
            "reward": rewards,
            "probability": np.array(logging)[actions],
        }
    )


def covers(evaluation, truth):
    return all(low <= truth <= high for _, low, high in evaluation.estimates.values())


def test_open_bandit_pipelines_answers(shared):
    evaluation = evaluate(read_decisions(shared("open-bandit/bts-men.csv.gz")))
    assert evaluation.estimates["ips"].value == pytest.approx(0.00300862632726, abs=5e-15)
    assert evaluation.estimates["snips"].value == pytest.approx(0.00318942316228, abs=5e-15)
    assert round(evaluation.effective_sample_size, 1) == 655.7
    assert covers(evaluation, 0.0046)


def test_uniform_and_a_trained_model_get_their_true_values():
    log = read_decisions(table())
    uniform, learned = evaluate(log), evaluate(log, train(read_decisions(table(seed=1))))
    assert covers(uniform, RATES.mean())
    assert covers(learned, 0.99 * 0.75 + 0.01 * RATES.mean())
    assert not [*uniform.warnings, *learned.warnings, *learned.notes]
    assert all(high - low < 0.08 for _, low, high in learned.estimates.values())


def test_doubly_robust_survives_wrong_probabilities():
    evaluation = evaluate(read_decisions(table().with_columns(probability=0.2)))
    assert evaluation.estimates["dr"].value == pytest.approx(RATES.mean(), abs=0.02)
    assert "weights average 1.67" in evaluation.warnings[0]


def test_a_model_is_not_flattered_by_its_own_training_log():
    noise = table(rates=np.full((3000, 3), 0.5), logging=(1 / 3,) * 3)
    model = train(read_decisions(noise[:5000]))
    for overlapping in (noise[:5000], noise[1000:]):
        evaluation = evaluate(read_decisions(overlapping), model)
        assert covers(evaluation, 0.5)
        assert "learned from this log" in evaluation.notes[0]
    assert not evaluate(read_decisions(noise[5000:]), model).notes


def test_intervals_cover_the_truth_through_the_cross_fitted_model():
    covered = [covers(evaluate(read_decisions(table(seed, rows=400))), RATES.mean()) for seed in range(200)]
    assert np.mean(covered) >= 0.9  # all three intervals at once


@pytest.mark.parametrize(
    ("log", "actions", "warning"),
    [
        (table(rows=60), None, "worth only"),
        (table(rates=RATES / 1000), None, "so rare"),
        (table(), 6, "50% of this policy's choices"),
        (table().with_columns(probability=1.0), None, "67% of this policy's choices"),
    ],
)
def test_it_says_when_a_log_cannot_support_an_answer(log, actions, warning):
    evaluation = evaluate(read_decisions(log), actions=actions)
    assert warning in evaluation.warnings[0]
    assert json.loads(evaluation.to_json())["supported"] is False


def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path):
    clean = table(rows=300).with_columns(basket=pl.int_range(300) + 0.25, time=pl.lit("2024-01-01"))
    text = clean.rename({"action": "Ad shown", "reward": "CLICK"}).write_csv(separator=";", decimal_comma=True)
    (tmp_path / "log.csv").write_text(f"Checkout ads\n\n{text}\n;;;;;\n")
    read, expected = read_decisions(tmp_path / "log.csv", action="ad shown"), read_decisions(clean)
    assert read.contexts.equals(expected.contexts)
    assert read.feature_names == ["state", "basket"]
    assert evaluate(read) == evaluate(expected)


def test_numbers_can_be_declared_categories_and_outcomes_are_not_context():
    log = table(rows=9).with_columns(zone=3, shop_id=7, revenue=1.5)
    assert read_decisions(log).contexts.schema == {"state": pl.String, "zone": pl.Float64, "shop_id": pl.String}
    assert read_decisions(log, context=["zone"], categories=["ZONE"]).contexts.schema == {"zone": pl.String}
    with pytest.raises(SettingsError, match="'reward' was not known before"):
        read_decisions(log, context=["reward"])


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("probability", "0", "0 is not a probability"),
        ("probability", "1.2", "1.2 is not a probability"),
        ("reward", "NaN", "nan is not a reward"),
        ("reward", "", "the cell is empty"),
        ("basket", "$5", r"'\$5' is not a number"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, column, cell, message):
    log = table(rows=30).with_columns(basket=2).cast(pl.String)
    log[4, column] = cell or None
    log.write_csv(tmp_path / "log.csv")
    with pytest.raises(DataError, match=f"log.csv, line 6 .*column '{column}': {message}"):
        read_decisions(tmp_path / "log.csv")


def test_training_needs_no_probabilities_but_evaluation_does():
    log = read_decisions(table().drop("probability"))
    assert train(log).top({"state": "s1"}, 1) == [1]
    with pytest.raises(DataError, match="no column 'probability'"):
        evaluate(log)


def run_shop(bandit, clock, steps, allowed=None):
    rng = np.random.default_rng(steps)
    for state in rng.integers(2, size=steps).tolist():
        clock.now += 1
        decision = bandit.choose({"state": str(state), "basket": np.float32(5)}, allowed)
        if rng.random() < RATES[state, decision.action]:
            bandit.learn(decision, 1)


def test_a_bandits_own_log_is_evaluated_as_it_is(tmp_path):
    clock, path = Clock(), tmp_path / "decisions.jsonl"
    bandit = Bandit(range(3), explore=0.5, window=500, seed=0, log=path, clock=clock)
    run_shop(bandit, clock, 3000, allowed=[0, 2])
    bandit.retire_action(1)
    run_shop(bandit, clock, 2000)

    log = read_decisions(path)
    assert 4500 <= len(log) < 4510
    assert "rewards may still come" in log.notes[0]
    assert covers(evaluate(log), RATES[:, [0, 2]].mean())
    own = evaluate(log, bandit)
    assert covers(own, 0.5 * 0.6 + 0.5 * RATES[:, [0, 2]].mean())
    assert "learned from this log" in own.notes[1]
    assert train(log).actions == [0, 2]


def test_a_log_survives_a_crash_in_mid_line_and_a_restart(tmp_path):
    clock, path = Clock(), tmp_path / "decisions.jsonl"
    Bandit(["a"], window=1, log=path, clock=clock).choose_batch(np.ones((2, 3), bool))
    with path.open("a") as file:
        file.write('{"event":"choi')
    clock.now = 5
    restarted = Bandit(["a"], log=path, clock=clock)
    restarted.learn(restarted.choose(np.zeros(3)), 1)
    assert read_decisions(path).rewards.tolist() == [0, 0, 1]

    path.write_text(path.read_text().replace('"id":0', '"id":', 1))
    with pytest.raises(DataError, match="line 3"):
        read_decisions(path)


def test_a_log_never_goes_into_another_kind_of_file(tmp_path):
    (tmp_path / "orders.csv").write_text("order\n1\n")
    with pytest.raises(OutputError, match="not a decision log"):
        Bandit(["a"], log=tmp_path / "orders.csv")


def test_a_rotated_log_stands_alone_and_is_new_to_yesterdays_model(tmp_path):
    clock, path = Clock(), tmp_path / "decisions.jsonl"
    actions = {action: {"size": float(action)} for action in range(3)}
    bandit = Bandit(actions, reward_range=(0, 10), explore=1, window=1, seed=0, log=path, clock=clock)
    run_shop(bandit, clock, 300)
    yesterday = copy.deepcopy(bandit)
    path.rename(tmp_path / "old.jsonl")
    run_shop(bandit, clock, 200)

    today = read_decisions(path)
    assert (yesterday.has_seen(today), yesterday.has_seen(read_decisions(tmp_path / "old.jsonl"))) == (False, True)
    assert (train(today).action_features, train(today).settings.reward_range) == (actions, (0, 10))


@pytest.mark.parametrize("zones", ["Zone Id\n1.0\n2.0", "zone id\n1\n2", "zone id\n1\nnorth"])
def test_a_zone_is_the_same_however_it_is_written(tmp_path, zones):
    name, first, second = zones.split("\n")
    (tmp_path / "log.csv").write_text(f"{name},action,reward\n" + f"{first},a,1\n{second},a,0\n" * 50)
    bandit = train(read_decisions(tmp_path / "log.csv"))
    assert bandit.scores({name: 1}) == bandit.scores({name: "1"}) == {"a": pytest.approx(1, abs=0.05)}
    assert bandit.assess(pl.DataFrame({name: [1]}))[0][0, 0] == bandit.scores({name: 1})["a"]
