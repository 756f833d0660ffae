"""Every bidder on every public log, as the Markdown tables of docs/results.md.

python -m benchmarks.scores [BIDDER,...]
"""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import bidwright
from bidwright import Results

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
BIDDERS = "auto,drlb,rlb,pid,lp,bslb,flb"
FRACTIONS = ("1/32", "1/16", "1/8", "1/2")
NINE_ERRORS = (-0.9, -0.6, -0.3, -0.1, 0.1, 0.3, 0.6, 1.2, 2.0)


class Log(NamedTuple):
    name: str
    files: str
    train_episodes: int
    roll_from: int
    """Training episodes before the first rolling test: at most as many as leave five to test."""
    episode_size: int | None = None
    lambda_errors: tuple[float, ...] | None = None


LOGS = (
    Log("AuctionNet (simulated)", "auctionnet/six-advertisers.parquet", 7, 7),
    Log("iPinYou days 3476 (semi-synthetic)", "ipinyou/days/3476.parquet", 7, 5),
    Log("iPinYou days 2259 (semi-synthetic)", "ipinyou/days/2259.parquet", 4, 2),
    Log("iPinYou sequences, all six", "ipinyou/sequences/*.parquet", 7, 5, 10_000),
    Log("iPinYou 2997", "ipinyou/2997.test.theta.txt", 7, 5, 15_607),
)
FORCED = LOGS[-1]._replace(name="iPinYou 2997, nine forced errors", lambda_errors=NINE_ERRORS)


@cache
def read(log):
    files = sorted(DATA.glob(log.files))
    return bidwright.read_log(files, episode_size=log.episode_size, campaign_per_file=len(files) > 1)


def run(job):
    log, setting, bidder = job
    options = {"budget_fraction": "1/16", "train_episodes": log.train_episodes, "lambda_error": log.lambda_errors}
    if setting == "rolling":
        options |= {"rolling": True, "train_episodes": log.roll_from}
    else:
        options["budget_fraction"] = setting
    return bidwright.backtest(read(log), bidder, **options).rows


def take_a_core(cores):
    """Processes that each have a core of their own don't fight over threads."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[cores.get()]})


def with_history(log, known):
    """auto's mean R / R* on the test episodes when it knows only so many episodes before each."""
    ratios = []
    budgets = {row.campaign: row.budget for row in run((log, "1/16", "flb"))}
    for campaign, episodes in read(log).campaigns.items():
        for number, episode in list(enumerate(episodes))[log.train_episodes :]:
            part = bidwright.AuctionLog({campaign: [*episodes[number - known : number], episode]}, read(log).files)
            ratios.append(bidwright.backtest(part, budget=budgets[campaign], train_episodes=known).score("auto"))
    return sum(ratios) / len(ratios)


def print_table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")


def main(bidders):
    jobs = [*product(LOGS, ("rolling", *FRACTIONS), bidders), *product([FORCED], ["1/16"], bidders)]
    context = multiprocessing.get_context("spawn")
    count, cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count(), context.Queue()
    for core in range(count):
        cores.put(core)
    with ProcessPoolExecutor(count, context, take_a_core, (cores,)) as processes:
        results = {job: Results(rows) for job, rows in zip(jobs, processes.map(run, jobs), strict=True)}

    def score(log, setting, bidder):
        return results[log, setting, bidder].score(bidder)

    def with_interval(log, bidder):
        low, high = results[log, "rolling", bidder].interval(bidder)
        return f"{score(log, 'rolling', bidder):.3f} ({low:.3f}, {high:.3f})"

    def against_best(log, fraction):
        first, *others = bidders
        best = max(others, key=lambda bidder: score(log, fraction, bidder))
        return f"{score(log, fraction, first):.4f} / {score(log, fraction, best):.4f} {best}"

    fixed = [[log.name, *(f"{score(log, '1/16', bidder):.4f}" for bidder in bidders)] for log in (*LOGS, FORCED)]
    print_table("One split, budget 1/16", ["Log", *bidders], fixed)
    rolled = [[bidder, *(with_interval(log, bidder) for log in LOGS)] for bidder in bidders]
    print_table("Rolling, budget 1/16, with 95% intervals", ["Bidder", *(log.name for log in LOGS)], rolled)
    if len(bidders) > 1:
        budgets = [[log.name, *(against_best(log, fraction) for fraction in FRACTIONS)] for log in LOGS]
        print_table(f"{bidders[0]} / the best other bidder, by budget", ["Log", *FRACTIONS], budgets)
    cold = [[log.name, *(f"{with_history(log, known):.3f}" for known in (0, 1))] for log in LOGS]
    print_table("auto with little history, budget 1/16", ["Log", "No episode", "One episode"], cold)


if __name__ == "__main__":
    if not DATA.is_dir():
        sys.exit("The public logs are not in ../shared/data.")
    main((sys.argv[1] if len(sys.argv) > 1 else BIDDERS).split(","))
