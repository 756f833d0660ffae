"""Reading a simulated log, with its checks, ordering and cutting, against a bare Polars read of the same columns."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.speed.process import COMMAND, run
from benchmarks.speed.timing import Comparison, seconds
from bidwright import read_log

BARE = "A bare Polars read"


def simulated(path: Path, campaigns: int, rows: int) -> Path:
    size = f"--days=10 --campaigns={campaigns} --auctions-per-day={rows // campaigns // 10}".split()
    run([*COMMAND, "simulate", "--output", str(path), *size])
    return path


def compare(work: str, path: Path, baselines: dict[str, Callable[[Path], object]]) -> Iterator[Comparison]:
    ours = seconds(partial(read_log, path), repeats=5)
    for baseline, read in baselines.items():
        yield Comparison(f"`read_log`, {work}", ours, baseline, seconds(partial(read, path), repeats=5), "s")


def read_and_sort(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path).sort("campaign", maintain_order=True)


def read_with_times(path: Path) -> pl.DataFrame:
    """Twice as fast as having the CSV reader parse them."""
    return pl.read_csv(path).with_columns(pl.col("time").str.to_datetime(cache=False))


def comparisons() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        parquet = {BARE: pl.read_parquet}
        yield from compare("10M rows of Parquet, one campaign", simulated(folder / "one.parquet", 1, 10**7), parquet)
        many = simulated(folder / "many.parquet", 200, 10**7)
        yield from compare("10M rows of Parquet, 200 campaigns", many, parquet)
        pl.read_parquet(many).sort("time").write_parquet(mixed := folder / "mixed.parquet")
        yield from compare("those campaigns interleaved", mixed, parquet | {"The same, and a sort": read_and_sort})
        text = {BARE: read_with_times, "The same, with times left as text": pl.read_csv}
        yield from compare("3M rows of CSV", simulated(folder / "one.csv", 1, 3 * 10**6), text)
        pl.read_parquet(many, n_rows=10**6).write_ndjson(lines := folder / "log.jsonl")
        yield from compare("1M rows of JSON Lines", lines, {BARE: pl.read_ndjson})
