"""Each feature as a command, on a small input, a usual one and ten times that, and from Python on the usual one."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import bidwright
from benchmarks.speed.process import COMMAND
from bidwright import bandit

HEADER = "Feature", "The usual input", "Small, first run", "Small", "Usual", "Usual, in Python", "Ten times", "Growth"
SMALL, LARGE = 0.01, 10
BUDGET = {"budget_fraction": "1/16"}


def one_campaign(scale: float) -> pl.DataFrame:
    return bidwright.simulate(10, int(100_000 * scale))


def tiny_campaigns(scale: float) -> pl.DataFrame:
    return bidwright.simulate(10, 200, int(200 * scale))


def long_horizon(scale: float) -> pl.DataFrame:
    return bidwright.simulate(max(int(365 * scale), 4), 1000)


def wide(scale: float) -> pl.DataFrame:
    log = one_campaign(scale / 20)
    return log.with_columns((pl.int_range(pl.len()) % (7 + number)).alias(f"x{number}") for number in range(200))


def featured(scale: float) -> pl.DataFrame:
    return bidwright.simulate_features(10, int(50_000 * scale))


def decisions(scale: float, actions: int = 500) -> pl.DataFrame:
    rng, rows = np.random.default_rng(0), int(50_000 * scale)
    context = {"page": rng.integers(30, size=rows).astype(str), "basket": rng.lognormal(3, 1, rows)}
    shown = {"action": rng.integers(actions, size=rows), "reward": rng.random(rows) < 0.05}
    return pl.DataFrame(context | shown).with_columns(probability=1 / actions)


class Feature(NamedTuple):
    name: str
    usual: str
    table: Callable[[float], pl.DataFrame] | None
    arguments: str
    """With {log}, {out} and {size} to fill in."""
    call: Callable[[str, str], object]
    suffix: str = "parquet"


def backtest(name: str, usual: str, table: Callable, suffix: str = "parquet", **options: object) -> Feature:
    flags = "".join(f" --{option.replace('_', '-')} {setting}" for option, setting in (BUDGET | options).items())
    return Feature(
        name,
        usual,
        table,
        "backtest {log}" + flags,
        lambda log, _: bidwright.backtest(log, **BUDGET, **options),
        suffix,
    )


MILLION = "1 million auctions"
FEATURES = (
    backtest("`backtest`", MILLION, one_campaign),
    backtest("From CSV", MILLION, one_campaign, "csv"),
    backtest("From a wide CSV", "50,000 rows of 205 columns", wide, "csv"),
    backtest("Tiny campaigns", "200 of 2,000 auctions", tiny_campaigns),
    backtest("A long horizon", "365 days of 1,000", long_horizon),
    backtest("The five plain baselines", MILLION, one_campaign, bidder="flb,bslb,pid,lp,rlb"),
    backtest("A cost target", MILLION, one_campaign, target_cpc=15_000),
    backtest("First price", MILLION, one_campaign, auction="first"),
    backtest("Learning the values", "500,000 auctions", featured),
    Feature(
        "`--report`",
        MILLION,
        one_campaign,
        "backtest {log} --budget-fraction 1/16 --report {out}.html",
        lambda log, out: bidwright.write_report(bidwright.backtest(log, **BUDGET, insights=True), f"{out}.html"),
    ),
    Feature(
        "`train`",
        MILLION,
        one_campaign,
        "train {log} --budget-fraction 1/16 --output {out}",
        lambda log, out: bidwright.train(log, **BUDGET).save(out),
    ),
    Feature("`inspect`", MILLION, one_campaign, "inspect {log}", lambda log, _: bidwright.inspect(log)),
    Feature(
        "`simulate`",
        MILLION,
        None,
        "simulate --days 10 --auctions-per-day {size} --output {out}.parquet",
        lambda _, out: one_campaign(1).write_parquet(out),
    ),
    Feature("`arena`", "3 days of 100,000", None, "arena --auctions-per-day {size}", lambda *_: bidwright.arena()),
    Feature(
        "`bandit train`",
        "50,000 decisions, 500 actions",
        decisions,
        "bandit train {log} --output {out}",
        lambda log, out: bandit.train(bandit.read_decisions(log)).save(out),
    ),
    Feature(
        "`bandit evaluate`",
        "50,000 decisions, 500 actions",
        decisions,
        "bandit evaluate {log} --policy uniform",
        lambda log, _: bandit.evaluate(bandit.read_decisions(log)),
    ),
)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(feature: Feature, folder: Path) -> str:
    log, out = str(folder / f"log.{feature.suffix}"), str(folder / "out")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}  # empty, as after installing

    def command(scale: float, runs: int) -> list[float]:
        if feature.table:
            getattr(feature.table(scale), f"write_{feature.suffix}")(log)
        words = [word.format(log=log, out=out, size=int(100_000 * scale)) for word in feature.arguments.split()]
        return [
            timed(lambda: subprocess.run([*COMMAND, *words], env=environment, capture_output=True, check=True))
            for _ in range(runs)
        ]

    (first, small), usual = command(SMALL, 2), min(command(1, 2))
    in_python = min(timed(lambda: feature.call(log, out)) for _ in range(2))
    (large,) = command(LARGE, 1)
    times = " | ".join(f"{seconds:.2f} s" for seconds in (first, small, usual, in_python, large))
    return f"| {feature.name} | {feature.usual} | {times} | {large / usual:.1f}x |"


def comparisons() -> Iterator[str]:
    for feature in FEATURES:
        with tempfile.TemporaryDirectory() as folder:
            yield measure(feature, Path(folder))
