"""Playing a log at a running server."""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Any, Unpack

import msgspec

from bidwright.errors import DataError, SettingsError
from bidwright.evaluation.sources import LogOrSource, ReadOptions, open_log
from bidwright.evaluation.splits import TrainEpisodes, check_train_episodes, split_campaign
from bidwright.logs.auction_log import AuctionLog
from bidwright.logs.options import time_zone
from bidwright.market.budgeting import IMPRESSIONS_PER_PRICE, PriceUnit
from bidwright.market.estimation import with_estimated_prices
from bidwright.market.terms import Auction as AuctionType
from bidwright.market.terms import Terms
from bidwright.progress import progress_bar
from bidwright.serve.exchange.auctioneer import Auctioneer, Totals
from bidwright.serve.exchange.client import Client
from bidwright.serve.exchange.schedule import Auction, first_date, schedule

STRIDE = 30.0  # seconds on the fast clock that no connection may get ahead by, or another's notices would be late
MOST_CONNECTIONS = 256


class _Health(msgspec.Struct):
    mode: str
    time: float = 0.0
    currency: str = ""
    campaigns: list[str] = []


def rehearse(
    log: LogOrSource,
    url: str,
    key: str,
    *,
    price_unit: PriceUnit | None = None,
    auction: AuctionType = "second",
    train_episodes: TrainEpisodes = None,
    start: date | None = None,
    connections: int = 1,
    faults: float = 0.0,
    seed: int = 0,
    **reading: Unpack[ReadOptions],
) -> list[dict[str, Any]]:
    """Play a log's test episodes at a server that was started with `--rehearsal`. Gives a row a campaign and day.

    Args:
        log: As for `backtest`, like `price_unit`, `auction` and `train_episodes`.
        url: The server's address.
        key: The secret of one of its exchanges.
        start: The first day's date. By default the log's own or today's, or the day after the server's last rehearsal.
        connections: How many auctions may be open at once.
        faults: The share of notices that go missing; and the same share come twice, and out of order.
        seed: For the faults.
    """
    Terms(0, auction=auction)
    check_train_episodes(train_episodes)
    if not (0 <= faults <= 1 and 1 <= connections <= MOST_CONNECTIONS):
        raise SettingsError(f"Give --faults a share from 0 to 1, and --connections from 1 to {MOST_CONNECTIONS}.")
    health, log = _health_of(url), open_log(log, reading)
    splits = {campaign: split_campaign(log, campaign, train_episodes) for campaign in log.campaigns}
    episodes = {
        campaign: with_estimated_prices([*split.training, *split.test])[len(split.training) :]
        for campaign, split in splits.items()
        if split.test
    }
    if not episodes:
        raise DataError(f"{log.name} has no episode after the training ones. Lower --train-episodes.")

    zone = time_zone(log.timezone)
    free_day = datetime.fromtimestamp(health.time, zone).date() + timedelta(1)
    if start and start < free_day:
        raise SettingsError(f"The server's clock can't go back. Give --start {free_day} or later, or it a new --state.")
    first_day = start or max(first_date(log, episodes) or date.today(), free_day)
    cpm_per_price = 1000 / IMPRESSIONS_PER_PRICE[price_unit or log.price_unit or "impression"]
    auctions = schedule(log, episodes, _served_as(log, health.campaigns), first_day, zone, cpm_per_price)
    with ExitStack() as stack:
        clients = [stack.enter_context(closing(Client(url))) for _ in range(connections)]
        auctioneers = [
            Auctioneer(client, key, health.currency, auction == "first", faults, seed * MOST_CONNECTIONS + number)
            for number, client in enumerate(clients)
        ]
        _play(auctions, auctioneers, sum(len(episode) for own in episodes.values() for episode in own))
    return _rows(auctioneers, log.has_values)


def _health_of(url: str) -> _Health:
    with closing(Client(url)) as client:
        try:
            health = msgspec.json.decode(client.send("/healthz", patience=5).body, type=_Health)
        except msgspec.DecodeError:
            raise SettingsError(f"{url} is not a Bidwright server. Check --url.") from None
    if health.mode != "rehearsal":
        raise SettingsError(f"{url} would book these auctions as real ones. Start a server with --rehearsal.")
    return health


def _served_as(log: AuctionLog, served: Sequence[str]) -> Mapping[str, str]:
    """A log's lone campaign, unless the server has one of its name, is offered to all of the server's."""
    if (unknown := [name for name in log.campaigns if name not in served]) and len(log.campaigns) > 1:
        raise SettingsError(f"The server has no campaign {unknown[0]!r}, which {log.name} has. Add it to its settings.")
    return {name: "" if unknown else name for name in log.campaigns}


def _play(auctions: Iterator[Auction], auctioneers: Sequence[Auctioneer], count: int) -> None:
    def play(auctioneer: Auctioneer, share: Sequence[Auction]) -> None:
        for auction in share:
            auctioneer.run(auction)
        auctioneer.send_delayed(math.inf)

    with ThreadPoolExecutor(len(auctioneers)) as threads, progress_bar("Auctions", count) as advance:
        for _, group in groupby(auctions, lambda auction: auction.time // STRIDE):
            stride = list(group)
            shares = [stride[number :: len(auctioneers)] for number in range(len(auctioneers))]
            list((threads.map if len(auctioneers) > 1 else map)(play, auctioneers, shares))
            for _ in stride:
                advance()


def _rows(auctioneers: Sequence[Auctioneer], has_values: bool) -> list[dict[str, Any]]:
    rows = []
    for campaign, day in sorted({key for auctioneer in auctioneers for key in auctioneer.totals}):
        parts = [auctioneer.totals[campaign, day] for auctioneer in auctioneers]
        totals = {name: sum(getattr(part, name) for part in parts) for name in Totals.__struct_fields__}
        rows.append({"campaign": campaign, "date": day, **totals, **({} if has_values else {"value": None})})
    return rows
