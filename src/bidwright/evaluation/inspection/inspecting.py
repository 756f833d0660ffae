"""Reading a log, and saying what was found."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, Unpack

import msgspec
from msgspec import Struct

from bidwright.errors import DataError
from bidwright.evaluation.inspection.calibration import Calibration, calibrations
from bidwright.evaluation.inspection.costs import Prices, Purchase, known_prices, purchases
from bidwright.evaluation.inspection.gaps import Gap, find_gaps
from bidwright.evaluation.inspection.next_step import next_step, suggested_episode_size
from bidwright.evaluation.sources import LogOrSource, ReadOptions, open_log
from bidwright.logs.auction_log import AuctionLog, Cut, Episode
from bidwright.logs.limits import MAX_EPISODE_SIZE
from bidwright.logs.names import EACH_WORTH_ONE
from bidwright.logs.roles import NoValuesError
from bidwright.market.budgeting import Budgeting, PriceUnit, mean_cost

SUSPECT_ZEROS = 0.01
WON_ONLY = (
    "A log of won auctions shows nothing of the market above the bids that won them. If this is one, higher bids "
    "would meet auctions that it doesn't hold, so the larger budgets here and in a backtest say least about real life."
)
NO_VALUES = (
    "The log has no values, nor clicks and features to learn them from, so --column value=1 counts impressions. If a "
    "column predicts clicks or worth, name it instead, as in --column pctr=NAME or --column value=NAME."
)


class Campaign(Struct, frozen=True):
    name: str
    episodes: dict[int | str, int]
    """Each one's auctions."""
    mean_cost: float
    """Of buying every auction of an episode, in money."""
    clicks: int | None
    conversions: int | None
    stated: dict[str, float | str]
    """The `budget` and `target_cpa` that the files state, or why they state no single one."""


class Inspection(Struct, frozen=True):
    """Prices are in `price_unit`. Costs and budgets are in money."""

    files: dict[str, int]
    """Each one's auctions."""
    format: str
    columns: dict[str, str]
    """The source's name for each of the log's columns."""
    features: list[str] | None
    """What values would be learned from, in a log that has none."""
    ignored: list[str]
    cut_by: Literal["day", "slot column", "count"]
    cut: Cut
    price_unit: PriceUnit
    campaigns: list[Campaign]
    gaps: list[Gap]
    prices: Prices | None
    """None where no price is known."""
    calibration: list[Calibration]
    budgets: list[Purchase]
    notes: list[str]
    command: str | None
    """For a POSIX shell. None where no backtest can run, or the log is not in files."""

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()


def inspect(log: LogOrSource, *, price_unit: PriceUnit | None = None, **reading: Unpack[ReadOptions]) -> Inspection:
    """Say what a log holds and how it was read, what budgets could buy in it, and what to run next.

    Args:
        log: What `read_log` gave, or what it takes. In the second case its options may follow as keywords.
        price_unit: "cpm" if prices are per thousand impressions. By default, what the log's format says.
    """
    lacks_values = False
    with _without_warnings():
        try:
            opened, options = _open(log, reading)
        except NoValuesError:
            lacks_values = True
            reading["columns"] = {**(reading.get("columns") or {}), "value": EACH_WORTH_ONE}
            opened, options = _open(log, reading)
    unit = price_unit or opened.price_unit or "impression"
    prices_per_money = Budgeting(fraction=1, price_unit=unit).terms(None).prices_per_money  # which checks the unit
    episodes = [episode for own in opened.campaigns.values() for episode in own]
    costs = [mean_cost(own) or 0.0 for own in opened.campaigns.values()]
    campaigns = [
        _campaign(opened, name, cost / prices_per_money) for name, cost in zip(opened.campaigns, costs, strict=True)
    ]
    prices = known_prices(episodes)
    command, advice = next_step(opened, log, options, unit)
    return Inspection(
        files=dict(opened.files),
        format=opened.format,
        columns=dict(opened.reading.columns),
        features=None if opened.features is None else opened.features.columns,
        ignored=list(opened.reading.ignored),
        cut_by="count" if opened.cut.episode_size else "day" if opened.has_times else "slot column",
        cut=opened.cut,
        price_unit=unit,
        campaigns=campaigns,
        gaps=[gap for name, own in opened.campaigns.items() for gap in find_gaps(name, own)],
        prices=prices,
        calibration=list(calibrations(episodes)) if opened.has_values else [],
        budgets=purchases(opened, costs, prices_per_money),
        notes=[*_notes(opened, episodes, prices, was_cut=options is not reading), *[NO_VALUES] * lacks_values, *advice],
        command=command,
    )


def _open(source: LogOrSource, options: ReadOptions) -> tuple[AuctionLog, ReadOptions]:
    """The log and the options that read it, with an episode size added where it has nothing else to be cut by."""
    try:
        return open_log(source, options), options
    except DataError:
        if options.get("episode_size"):
            raise
        whole = open_log(source, {**options, "episode_size": MAX_EPISODE_SIZE})
        if whole.reading.columns.keys() & {"time", "slot"}:
            raise
    options = {**options, "episode_size": suggested_episode_size(whole)}
    del whole
    return open_log(source, options), options


@contextmanager
def _without_warnings() -> Iterator[None]:
    """The reader's warnings become notes, once, however often the log is read."""
    logger, nothing = logging.getLogger("bidwright"), logging.Filter("no such logger")
    logger.addFilter(nothing)
    try:
        yield
    finally:
        logger.removeFilter(nothing)


def _campaign(log: AuctionLog, name: str, cost: float) -> Campaign:
    episodes = log.campaigns[name]
    clicks, conversions = (
        None if getattr(episodes[0], event) is None else int(sum(getattr(each, event).sum() for each in episodes))
        for event in ("click", "conversion")
    )
    stated = dict(log.stated[name].terms) if name in log.stated else {}
    return Campaign(name, {each.name: len(each) for each in episodes}, cost, clicks, conversions, stated)


def _notes(log: AuctionLog, episodes: Sequence[Episode], prices: Prices | None, was_cut: bool) -> Iterator[str]:
    yield from log.reading.notes
    if was_cut:
        yield (
            "The log has no time column, nor episode with slot. If it has times under another name, give "
            f"--column time=NAME. Here it is cut with --episode-size {log.cut.episode_size}, which takes the rows to "
            "be in time order. A day's number of auctions is the best size, if you know it."
        )
    if log.reading.was_sorted:
        yield "The rows were out of time order, and were sorted."
    if log.has_times and not any(each.time_of(len(each) - 1) for each in episodes):
        yield "Every time is a midnight, so each day is one slot and pacing can't be tested. Export the time of day."
    if not log.has_values:
        yield "The log has no values. A backtest learns them from the features, on its training episodes alone."
    if log.is_censored:
        auctions, known = sum(map(len, episodes)), prices.known if prices else 0
        yield (
            f"{auctions - known:,} of the {auctions:,} prices are unknown but for a bound. Here each counts as the "
            "least that it may be, so costs are too low. A backtest estimates them, and reports a range."
        )
    if prices and prices.zero > SUSPECT_ZEROS * prices.known:
        yield f"{prices.zero / prices.known:.0%} of prices are 0, so any bid wins. Check that 0 isn't for unknown."
    yield WON_ONLY
