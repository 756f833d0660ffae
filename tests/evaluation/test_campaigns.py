"""Many campaigns: in this process, in several, and on a Dask cluster."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
import pytest

import bidwright
from bidwright.errors import BidderError, DataError, SettingsError
from bidwright.evaluation.parallel import parts, workers
from bidwright.files import parquet
from bidwright.logs.survey import Survey
from tests.markets import quick, random_table

TABLE = random_table(campaigns="abcdef").sample(fraction=1, shuffle=True, seed=0)
ONE_SHORT = TABLE.filter((pl.col("campaign") != "c") | (pl.col("episode") == 0))
OPTIONS = {"budget_fraction": 0.1}


def bidder_that(act):
    """BSLB with a side effect in training. Its class can't be imported, as one from a notebook can't."""

    class Acting(bidwright.BSLB):
        def fit(self, training):
            assert not training.episodes[0].price.flags.writeable
            act(training)

    return Acting()


def meeting_at(folder):
    """Holds up the first process that trains until a second one does."""

    def meet(training):
        (folder / f"{os.getpid()}.pid").touch()
        deadline = time.monotonic() + 60
        while len(list(folder.glob("*.pid"))) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return meet


def test_one_campaigns_failure_keeps_the_others(tmp_path, caplog):
    results = bidwright.backtest(ONE_SHORT, "flb", **OPTIONS)
    assert results.rows == [row for row in bidwright.backtest(TABLE, "flb", **OPTIONS).rows if row.campaign != "c"]
    assert list(results.failures) == ["c"]
    assert "campaign 'c': too few episodes" in results.failures["c"]
    assert "1 of 6 campaigns failed" in caplog.text

    bidwright.train(ONE_SHORT, "flb", **OPTIONS).save(tmp_path / "model")
    again = bidwright.backtest(TABLE, model=tmp_path / "model")
    assert again.rows == results.rows
    assert "its training failed" in again.failures["c"]


def test_a_bug_in_a_bidder_is_placed_and_if_all_campaigns_meet_it_is_raised():
    longer = pl.concat([TABLE, TABLE.filter(campaign="e", episode=0)])
    fragile = bidder_that(lambda training: 1 / (len(training.episodes[0]) - 400))
    (failure,) = bidwright.backtest(longer, fragile, **OPTIONS).failures.values()
    assert all(words in failure for words in ("campaign 'e'", "ZeroDivisionError", "test_campaigns.py"))
    with pytest.raises(ZeroDivisionError):
        bidwright.backtest(TABLE, bidder_that(lambda training: 1 / 0), **OPTIONS)


def test_ctrl_c_in_compiled_code_is_no_campaigns_failure():
    def interrupt(training):
        raise SystemError from KeyboardInterrupt()

    with pytest.raises(KeyboardInterrupt):
        bidwright.backtest(TABLE, bidder_that(interrupt), **OPTIONS)


def test_a_large_parquet_log_is_read_in_parts_with_the_same_results(tmp_path, monkeypatch):
    ONE_SHORT.write_parquet(log := tmp_path / "log.parquet")
    options = {"bidder": "bslb,lp", "jobs": 1, **OPTIONS}
    whole = bidwright.backtest(log, trace=tmp_path / "whole", **options)
    across = bidwright.backtest(log, train=log, **options)
    reads, read = [], Survey.read
    monkeypatch.setattr(parts, "ROWS_IN_MEMORY", 2000)
    monkeypatch.setattr(Survey, "read", lambda *given: reads.append("".join(given[1])) or read(*given))
    assert bidwright.backtest(log, trace=tmp_path / "parts", **options) == whole
    assert reads == ["ab", "cd", "ef"]
    assert pl.read_parquet(tmp_path / "parts").equals(pl.read_parquet(tmp_path / "whole"))
    assert bidwright.backtest(log, train=log, **options) == across


@pytest.mark.parametrize("disk_is_full", [False, True])
def test_a_log_of_mixed_campaigns_is_dealt_out_once_and_leaves_nothing(tmp_path, monkeypatch, caplog, disk_is_full):
    TABLE.write_parquet(log := tmp_path / "log.parquet")
    options = {"bidder": "bslb", "jobs": 1, **OPTIONS}
    whole = bidwright.backtest(log, trace=tmp_path / "whole", **options)
    passes, where = [], parquet.ParquetTable.where
    monkeypatch.setattr(parquet.ParquetTable, "where", lambda *given: passes.append(given) or where(*given))
    monkeypatch.setattr(parquet, "_DISK_LEFT_FREE", 2**60 * disk_is_full)
    monkeypatch.setattr(parts, "ROWS_IN_MEMORY", 100)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert bidwright.backtest(log, trace=tmp_path / "parts", **options) == whole
    assert pl.read_parquet(tmp_path / "parts").equals(pl.read_parquet(tmp_path / "whole"))
    assert (len(passes), "TMPDIR" in caplog.text) == (6 * disk_is_full, disk_is_full)
    assert not list(scratch.iterdir())


TERMINATED = """
import os, signal, tempfile
from bidwright.cli.app import main
from bidwright.evaluation.parallel import parts
def terminate(part):
    print(len(os.listdir(tempfile.gettempdir())), flush=True)
    signal.raise_signal(signal.SIGTERM)
parts.ROWS_IN_MEMORY, parts.Part.read = 100, terminate
main("backtest log.parquet --budget 1 --jobs 1".split())
"""


def test_a_terminated_command_leaves_no_copies(tmp_path):
    TABLE.write_parquet(tmp_path / "log.parquet")
    (scratch := tmp_path / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch)}
    run = subprocess.run([sys.executable, "-c", TERMINATED], cwd=tmp_path, env=environment, capture_output=True)
    assert (run.stdout, run.returncode, list(scratch.iterdir())) == (b"1\n", 130, [])


def test_a_second_process_gives_the_same_results(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "HEAD_START", 0)
    table = bidwright.simulate_features(days=3, auctions_per_day=1000, campaigns=3, click_rate=0.1)
    shared = bidwright.backtest(table, bidder_that(meeting_at(tmp_path)), jobs=2, trace=tmp_path / "shared", **OPTIONS)
    assert shared == bidwright.backtest(table, bidder_that(id), jobs=1, trace=tmp_path / "alone", **OPTIONS)
    assert not shared.failures
    assert pl.read_parquet(tmp_path / "shared").equals(pl.read_parquet(tmp_path / "alone"))


SCRIPT = """
import os, pathlib, time
import jax, bidwright
jax.numpy.ones(2).sum()
print("started")
main = os.getpid()

class Mine(bidwright.BSLB):
    def fit(self, training):
        self.scale = lambda x: 2 * x
        if os.getpid() != main:
            pathlib.Path("helped").touch()
            os._exit(1)
        for _ in range(3000):
            pathlib.Path("helped").exists() or time.sleep(0.02)

model = bidwright.train(bidwright.simulate(3, 100, 4), Mine(), budget=9, jobs=2)
print([bidder.scale(1) for bidder in model.bidders.values()])
"""


def test_a_script_needs_no_main_guard_and_outlives_a_helper(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == "started\n[2, 2, 2, 2]\n"
    assert "one process fewer" in done.stderr
    assert "fork" not in done.stderr


def test_campaigns_of_all_sizes_compile_drlbs_training_once():
    import jax

    sizes = {str(number): (3 + number, 100 + 30 * number) for number in range(6)}
    table = pl.concat(random_table(0, days, 5, size, campaigns=[name]) for name, (days, size) in sizes.items())
    compiled = []

    def count(event, seconds, **details):
        compiled.append(event.endswith("backend_compile_duration"))

    jax.monitoring.register_event_duration_secs_listener(count)
    try:
        bidwright.train(table.filter(campaign="0"), quick(bidwright.DRLB()), jobs=1, **OPTIONS)
        first = sum(compiled)
        assert len(bidwright.train(table, quick(bidwright.DRLB()), jobs=1, **OPTIONS).bidders) == 6
    finally:
        jax.monitoring.unregister_event_duration_listener(count)
    assert sum(compiled) == first > 0


@pytest.fixture(scope="module")
def cluster():
    """A scheduler and two worker processes, on loopback."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **options) as running:
        yield running.scheduler_address


def test_a_cluster_reads_its_own_parts_and_gives_the_same_results(cluster, tmp_path, monkeypatch):
    ONE_SHORT.write_csv(log := tmp_path / "log.csv")
    here = bidwright.backtest(log, [bidder_that(id), "auto"], trace=tmp_path / "here", **OPTIONS)
    monkeypatch.setattr(Survey, "read", None)
    bidders = [bidder_that(meeting_at(tmp_path)), "auto"]
    assert bidwright.backtest(log, bidders, cluster=cluster, trace=tmp_path / "there", **OPTIONS) == here
    assert pl.read_parquet(tmp_path / "there").equals(pl.read_parquet(tmp_path / "here"))

    for name, address in (("here", None), ("there", cluster)):
        bidwright.train(ONE_SHORT, cluster=address, **OPTIONS).save(tmp_path / name)
    assert (tmp_path / "there").read_bytes() == (tmp_path / "here").read_bytes()


def test_errors_come_back_from_a_cluster(cluster, tmp_path):
    with pytest.raises(BidderError, match="ZeroDivisionError"):
        bidwright.backtest(TABLE, bidder_that(lambda training: 1 / 0), cluster=cluster, **OPTIONS)
    TABLE.with_columns(pl.col("price") - 2 * (pl.col("campaign") == "f")).write_parquet(tmp_path / "log.parquet")
    with pytest.raises(DataError, match="price"):
        bidwright.backtest(tmp_path / "log.parquet", "flb", cluster=cluster, **OPTIONS)


def test_a_worker_killed_in_mid_run_loses_nothing(cluster, tmp_path):
    TABLE.write_parquet(log := tmp_path / "log.parquet")
    victim = tmp_path / "victim"

    def die_once(training):
        try:
            Path.mkdir(victim)
        except FileExistsError:
            return
        os.kill(os.getpid(), 9)

    results = bidwright.backtest(log, bidder_that(die_once), cluster=cluster, **OPTIONS)
    assert victim.exists()
    assert results == bidwright.backtest(log, bidder_that(id), **OPTIONS)


def test_an_address_with_no_scheduler_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(SettingsError, match=f"No Dask scheduler answers at {address}"):
            bidwright.backtest(TABLE, cluster=address, **OPTIONS)
    with pytest.raises(SettingsError, match="No Dask scheduler answers"):
        bidwright.backtest(TABLE, cluster="127.0.0.1:port", **OPTIONS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"jobs": 0}, "--jobs is 0"),
        ({"jobs": 2, "cluster": "tcp://127.0.0.1:1"}, "Give one of them"),
        ({"cluster": ""}, "--cluster is ''"),
        ({"cluster": "tcp://127.0.0.1:1"}, r'pip install "\.\[cluster\]"'),
        ({"train_episodes": -1}, "--train-episodes is -1"),
    ],
)
@pytest.mark.parametrize("run", [bidwright.backtest, bidwright.train])
def test_a_mistake_in_the_options_is_found_before_the_log_is_opened(run, options, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(SettingsError, match=message):
        run("absent.csv", budget=9, **options)
