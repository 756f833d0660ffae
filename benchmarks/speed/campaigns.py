"""Many campaigns: how a backtest grows with the log, what more processes bring, and how often training compiles."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import jax
import polars as pl
import psutil

import bidwright
from benchmarks.speed.process import COMMAND
from benchmarks.speed.timing import Comparison

DAYS, CAMPAIGNS_IN_TEN_MILLION, AUCTIONS_PER_DAY = 10, 20, 50_000
DISK_NEEDED = 10 * 2**30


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


def write_logs(folder: Path, tens_of_millions: int) -> dict[str, Path]:
    """The same rows in two orders. None is a copy of another, which would compress and read too well."""
    pieces = [folder / f"piece-{seed}.parquet" for seed in range(tens_of_millions)]
    for seed, piece in enumerate(pieces):
        table = bidwright.simulate(DAYS, AUCTIONS_PER_DAY, CAMPAIGNS_IN_TEN_MILLION, seed=seed)
        table.with_columns(pl.col("campaign") + f"-{seed}").write_parquet(piece)
    logs = {order: folder / f"{order}.parquet" for order in ("campaign", "time")}
    scan, day = pl.scan_parquet(pieces), pl.col("time").dt.date()
    scan.sink_parquet(logs["campaign"])
    days = [folder / f"day-{number}.parquet" for number in range(DAYS)]
    for date, path in zip(table.select(day.unique().sort()).to_series(), days, strict=True):
        scan.filter(day == date).sort("time").sink_parquet(path)
    pl.scan_parquet(days).sink_parquet(logs["time"])
    return logs


def growth(folder: Path) -> Iterator[Comparison]:
    if shutil.disk_usage(folder).free < DISK_NEEDED:
        raise SystemExit(f"{folder} needs {DISK_NEEDED / 2**30:.0f} GiB free, for a log of 100 million rows.")
    small = {order: min(backtest(log)[0] for _ in range(3)) for order, log in write_logs(folder, 1).items()}
    for order, log in write_logs(folder, 10).items():
        times, peaks = zip(*(backtest(log) for _ in range(3)), strict=True)
        work = f"`backtest`, 100 million Parquet rows of 200 campaigns, in order of {order}"
        yield Comparison(work, min(times), "12 times 10 million rows of 20", 12 * small[order], "s")
        yield Comparison("Its peak memory, all processes together", max(peaks), "The limit", 4096, "MiB")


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
