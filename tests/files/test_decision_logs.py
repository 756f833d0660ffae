import gzip
from itertools import count

import polars as pl
import pytest

from bidwright.bandit import Bandit, read_decisions
from bidwright.errors import DataError

CELLS = pl.DataFrame({"age": [30, 41], "action": ["a", "b"], "reward": [1, 0]})


def test_tables_of_several_formats_are_one_log(tmp_path):
    CELLS.write_parquet(tmp_path / "1")
    (tmp_path / "2").write_bytes(gzip.compress(CELLS.write_ndjson().encode()))
    (tmp_path / "3").touch()
    CELLS.clear().write_csv(tmp_path / "4")
    CELLS.select("reward", "age", "action").write_csv(tmp_path / "10")
    log = read_decisions(tmp_path)
    assert (log.rewards.tolist(), log.chosen.tolist()) == ([1, 0] * 3, [0, 1] * 3)
    assert log.contexts["age"].to_list() == [30, 41] * 3

    (tmp_path / "11").write_text("age,action,reward\n1,a,1\n2,b,\n")
    with pytest.raises(DataError, match=r"11, line 3 .* is empty"):
        read_decisions(tmp_path)
    CELLS.drop("age").write_csv(tmp_path / "11")
    with pytest.raises(DataError, match=r"Only one of .* has the column 'age'"):
        read_decisions(tmp_path)


def test_a_rotated_journal_is_one_log(tmp_path):
    path, ticks = tmp_path / "log", count()
    bandit = Bandit(["a", "b"], policy="context-free", window=100, log=path, clock=lambda: next(ticks))
    first = bandit.choose({"visit": 1})
    (tmp_path / "log.1.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    second = bandit.choose({"visit": 2})
    bandit.learn(second.id, 0.25)
    bandit.learn(first.id, 1)
    log = read_decisions(tmp_path)
    assert (log.contexts, log.rewards.tolist()) == ([{"visit": 1}, {"visit": 2}], [1, 0.25])

    CELLS.write_csv(tmp_path / "other")
    with pytest.raises(DataError, match="files of one kind"):
        read_decisions(tmp_path)
