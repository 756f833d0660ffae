"""The backtest to run next on a log, and what stands in its way."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bidwright.evaluation.sources import ReadOptions, paths_of
from bidwright.files.finding import as_text, would_find
from bidwright.logs.auction_log import AuctionLog, Episode
from bidwright.market.budgeting import PriceUnit, mean_cost
from bidwright.market.protocol import TRAINING_PERCENT

EPISODES_WANTED, MOST_EPISODES = 10, 100_000
BY_FRACTION = "--bidder auto,pid,bslb --budget-fraction 1/16"
AS_STATED = "--bidder auto,pid,lp"  # which can all hold a cost target
REPORT = "backtest-report.html"


class NextStep(NamedTuple):
    command: str | None
    advice: list[str]


def suggested_episode_size(log: AuctionLog) -> int:
    rows = [sum(map(len, episodes)) for episodes in log.campaigns.values()]
    return max(-(-int(median(rows)) // EPISODES_WANTED), -(-sum(rows) // MOST_EPISODES))


def next_step(log: AuctionLog, source: object, options: ReadOptions, price_unit: PriceUnit) -> NextStep:
    campaigns, advice, size = list(log.campaigns.values()), [], None
    if 2 * sum(len(episodes) < 2 for episodes in campaigns) > len(campaigns):
        size = suggested_episode_size(log)
        options = {**options, "episode_size": size}
        advice.append(
            f"{'The log has' if len(campaigns) == 1 else 'Most campaigns have'} one episode, and a backtest needs one "
            f"to train on and one to test. --episode-size {size} cuts shorter ones, which tests the bids but not the "
            "pacing of a whole day. For that, export more days."
        )

    training = [_training_rows(episodes, size) for episodes in campaigns]
    lacks = {"too few auctions to train on some and test on others": training.count(0)}
    if not log.has_values:
        lacks[f"no click or conversion to learn values from in the first {TRAINING_PERCENT}% of episodes"] = sum(
            rows > 0 and not _has_events(episodes, rows) for episodes, rows in zip(campaigns, training, strict=True)
        )
    if sum(lacks.values()) == len(campaigns):
        causes = ", or ".join(cause for cause, count in lacks.items() if count)
        return NextStep(None, [f"No backtest can run on this log: it has {causes}. Export more of it."])
    advice += [
        f"A backtest will report {count:,} of the campaigns as failed, for having {cause}."
        for cause, count in lacks.items()
        if count
    ]
    if (reading := _reading(source, options)) is None:
        return NextStep(None, advice)
    if "cpm" in (price_unit, log.price_unit):
        reading += f" --price-unit {price_unit}"
    terms = AS_STATED if not log.cut.episode_size and not size and _stated_budgets_bind(log) else BY_FRACTION
    report = "_" * any(would_find(name, Path(REPORT)) for name in paths_of(source)) + REPORT
    return NextStep(f"bidwright backtest {reading} {terms} --report {report}", advice)


def _stated_budgets_bind(log: AuctionLog) -> bool:
    """In a sample of the traffic they would buy everything, and every bidder would seem perfect."""
    terms = {name: stated.terms for name, stated in log.stated.items()}
    if not terms or any("budget" not in own or str in map(type, own.values()) for own in terms.values()):
        return False
    return median(float(own["budget"]) - (mean_cost(log.campaigns[name]) or 0) for name, own in terms.items()) < 0


def _training_rows(episodes: Sequence[Episode], size: int | None) -> int:
    sizes = list(map(len, episodes))
    if size:
        return -(-sum(sizes) // size) * TRAINING_PERCENT // 100 * size
    return sum(sizes[: len(sizes) * TRAINING_PERCENT // 100])


def _has_events(episodes: Sequence[Episode], rows: int) -> bool:
    for episode in episodes:
        if any(events is not None and events[:rows].any() for events in (episode.click, episode.conversion)):
            return True
        rows = max(rows - len(episode), 0)
    return False


def _reading(source: object, options: ReadOptions) -> str | None:
    sources = source if isinstance(source, list | tuple) else [source]
    names = paths_of(sources)
    if len(names) < len(sources) or names != list(map(as_text, names)):
        return None
    words = [f"./{name}" if name.startswith("-") else name for name in names]
    for name in ("episode_size", "slots", "timezone"):
        if (option := options.get(name)) is not None:
            words += [f"--{name.replace('_', '-')}", str(option)]
    if options.get("campaign_per_file"):
        words.append("--campaign-per-file")
    for role, column in (options.get("columns") or {}).items():
        words += ["--column", f"{role}={column or ''}"]
    if features := options.get("features"):
        words += ["--features", features if isinstance(features, str) else ",".join(features)]
    return shlex.join(words)
