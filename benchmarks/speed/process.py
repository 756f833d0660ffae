"""Whole commands, start-up included, against a process that does only what can't be avoided."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from benchmarks.speed.timing import Comparison, seconds

# A child's peak memory starts from its parent's, so a small process in between does the measuring.
MEASURE = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
MEASURE += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
PARSE_TIMES = ".with_columns(polars.col('time').str.to_datetime(cache=False))"
COMMAND = [sys.executable, "-m", "bidwright"]


def run(arguments: list[str]) -> None:
    subprocess.run(arguments, stdout=subprocess.DEVNULL, check=True)


def peak_mebibytes(arguments: list[str]) -> float:
    peak = int(subprocess.check_output([sys.executable, "-c", MEASURE, *arguments]))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def compare(work: str, ours: list[str], baseline: str, code: str, memory: bool = False) -> Iterator[Comparison]:
    both = [*COMMAND, *ours], [sys.executable, "-c", code]
    times = [seconds(lambda arguments=arguments: run(arguments), repeats=3) for arguments in both]
    yield Comparison(work, times[0], baseline, times[1], "s")
    if memory:
        yield Comparison("Its peak memory", peak_mebibytes(both[0]), baseline, peak_mebibytes(both[1]), "MiB")


def comparisons() -> Iterator[Comparison]:
    yield from compare("`--help`", ["--help"], "Importing Typer's help", "import typer.rich_utils")
    with tempfile.TemporaryDirectory() as folder:
        for name, days, campaigns, auctions, bidders in (
            ("parquet", 10, 1, 1_000_000, "flb,bslb"),
            ("parquet", 10, 1, 1_000_000, "auto"),
            ("csv", 10, 1, 1_000_000, "auto"),
            ("parquet", 10, 1000, 1000, "flb,bslb"),
            ("parquet", 10, 1000, 1000, "auto"),
            ("parquet", 10, 1, 1000, "auto"),
        ):
            log = f"{folder}{os.sep}log.{name}"
            size = f"--days={days} --campaigns={campaigns} --auctions-per-day={auctions}".split()
            run([*COMMAND, "simulate", "--output", log, *size])
            rows = days * campaigns * auctions
            yield from compare(
                f"`backtest --bidder {bidders}`, {rows:,} rows of {name}, campaigns: {campaigns:,}",
                ["backtest", log, "--bidder", bidders, "--budget-fraction", "1/16"],
                "Only reading it with Polars",
                f"import polars; polars.read_{name}({log!r}){PARSE_TIMES * (name == 'csv')}",
                memory=auctions > 1000,
            )
