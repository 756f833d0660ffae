"""Many campaigns: how a backtest grows with the log, what more processes bring, and how often training compiles."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import jax
import polars as pl
import psutil

import bidwright
from benchmarks.speed.process import COMMAND
from benchmarks.speed.timing import Comparison

DAYS, CAMPAIGNS_IN_TEN_MILLION, AUCTIONS_PER_DAY = 10, 20, 50_000
DISK_NEEDED = 4 * 2**30


def backtest(log: Path, *options: str) -> tuple[float, float]:
    """The command's seconds, and the peak MiB of all its processes together."""
    start, peak = time.perf_counter(), 0
    arguments = [*COMMAND, "backtest", str(log), "--budget-fraction", "1/16", *options]
    with psutil.Popen(arguments, stdout=subprocess.DEVNULL) as command:
        while command.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in [command, *command.children(recursive=True)]))
            time.sleep(0.05)
    assert command.returncode == 0
    return time.perf_counter() - start, peak / 2**20


def write_copies(table: pl.DataFrame, copies: int, path: Path, by_time: bool) -> None:
    """Each copy has campaigns of its own. In time order they are mixed, so that no row group can be skipped."""

    def copied(rows: pl.DataFrame) -> list[pl.LazyFrame]:
        return [rows.lazy().with_columns(pl.col("campaign") + f"-{copy}") for copy in range(copies)]

    if not by_time:
        pl.concat(copied(table.sort("campaign", "time"))).sink_parquet(path)
        return
    pieces = table.sort("time").with_columns(piece=pl.col("time").dt.truncate(timedelta(hours=1)))
    hours = pieces.partition_by("piece", include_key=False)
    pl.concat(pl.concat(copied(hour)).sort("time") for hour in hours).sink_parquet(path)


def growth(folder: Path) -> Iterator[Comparison]:
    if shutil.disk_usage(folder).free < DISK_NEEDED:
        raise SystemExit(f"{folder} needs {DISK_NEEDED / 2**30:.0f} GiB free, for a log of 100 million rows.")
    table, log = bidwright.simulate(DAYS, AUCTIONS_PER_DAY, CAMPAIGNS_IN_TEN_MILLION), folder / "log.parquet"
    for by_time in (False, True):
        write_copies(table, 1, log, by_time)
        backtest(log)  # to compile
        small = backtest(log)
        write_copies(table, 10, log, by_time)
        large = backtest(log)
        work = f"`backtest`, 100 million Parquet rows of 200 campaigns, in order of {'time' if by_time else 'campaign'}"
        yield Comparison(work, large[0], "12 times 10 million rows of 20", 12 * small[0], "s")
        yield Comparison("Its peak memory, all processes together", large[1], "The limit", 4096, "MiB")


def processes(folder: Path) -> Iterator[Comparison]:
    log = folder / "log.parquet"
    for campaigns in (1000, 5):
        bidwright.simulate(DAYS, 1000, campaigns).write_parquet(log)
        both = backtest(log)[0], backtest(log, "--jobs", "1")[0]
        yield Comparison(f"`backtest`, {campaigns:,} campaigns of 10,000 rows", both[0], "`--jobs 1`", both[1], "s")


def compilations(campaigns: int) -> int:
    """In one process. Training is cut short, which changes nothing that is compiled."""
    events = []

    def count(event: str, seconds: float, **details: object) -> None:
        events.append(event)

    log, bidder = bidwright.simulate(DAYS, 1000, campaigns), bidwright.DRLB(bidwright.DRLBSettings(steps=190))
    jax.clear_caches()
    jax.monitoring.register_event_duration_secs_listener(count)
    bidwright.train(log, bidder, budget_fraction="1/16", jobs=1)
    jax.monitoring.unregister_event_duration_listener(count)
    return sum(event.endswith("backend_compile_duration") for event in events)


def comparisons() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        yield from processes(Path(folder))
        yield from growth(Path(folder))
    yield Comparison("Compiling to train DRLB on 200 campaigns", compilations(200), "On one", compilations(1), "times")


if __name__ == "__main__":
    for comparison in comparisons():
        print(comparison, flush=True)
