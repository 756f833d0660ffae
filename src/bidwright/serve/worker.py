"""One worker process: its parts, put together, and the watch that it keeps on its files."""

import asyncio
import math
import multiprocessing
import signal
import time
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from bidwright.errors import BidwrightError, OutputError
from bidwright.serve.bid_log import BidLog
from bidwright.serve.bidding.desk import Desk
from bidwright.serve.bidding.plan import Plan, make_plans, model_loader
from bidwright.serve.bidding.responder import Responder
from bidwright.serve.bidding.warm_up import warm_up
from bidwright.serve.config import Config, read_config
from bidwright.serve.demo import demo_config
from bidwright.serve.inbox import Inbox
from bidwright.serve.ledger.clerk import HEAD, TICK, Clerk, Head, Job, JobError, logger, open_ledger
from bidwright.serve.ledger.sqlite import SQLiteStore
from bidwright.serve.ledger.store import LedgerError, Store, Transaction
from bidwright.serve.metrics import Counts
from bidwright.serve.openrtb.matching import Catalogue
from bidwright.serve.openrtb.tickets import Notary
from bidwright.serve.selection.selectors import Blueprint, Selectors, blueprints

Mode = Literal["live", "shadow", "rehearsal"]


class Launch(Struct, frozen=True):
    """How the server was started."""

    config: str | None
    """None for the demo."""
    token: str
    state: str
    redis: str | None = None
    mode: Mode = "live"
    workers: int = 1
    failure_note: str | None = None
    """A file for a worker to make if it can't start."""

    @property
    def realm(self) -> str:
        """Play money is kept apart from real money, in the ledger and in the logs."""
        return "-".join(["demo"] * (self.config is None) + [self.mode] * (self.mode != "live"))

    @property
    def folder(self) -> Path:
        return Path(self.state, self.realm)

    def open_store(self) -> Store:
        if self.redis is None:
            return SQLiteStore(self.folder / "ledger.sqlite", is_play=self.mode == "rehearsal")
        from bidwright.serve.ledger.redis import RedisStore

        return RedisStore(self.redis, f"bidwright:{self.realm or 'live'}:")


class Setup(NamedTuple):
    """The settings, with all that they name loaded and checked."""

    config: Config
    catalogue: Catalogue
    plans: list[Plan]
    bandits: dict[str, Blueprint]


def read_setup(launch: Launch, watched: dict[Path, object]) -> Setup:
    """Each file is noted in `watched` before it is read, so that no later change is missed."""
    folder = Path(launch.config or ".").parent
    if launch.config:
        watched[Path(launch.config)] = _stamp(Path(launch.config))
    config = read_config(launch.config) if launch.config else demo_config(launch.token)
    models = {each.model for each in config.campaigns} | {each.model for each in config.bandits}
    watched.update({folder / name: _stamp(folder / name) for name in models if name})
    plans = make_plans(config, model_loader(folder), launch.mode == "rehearsal")
    return Setup(config, Catalogue(config.campaigns), plans, blueprints(config, folder))


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


class FastClock:
    """A rehearsal's, which the exchange moves. Workers share it through the ledger."""

    def __init__(self, now: float) -> None:
        self.now = now

    def __call__(self) -> float:
        return self.now

    def move_to(self, moment: float) -> None:
        self.now = max(self.now, moment)

    def round_jobs(self) -> list[Job]:
        def share(transaction: Transaction) -> float:
            head = transaction.get(HEAD, Head)
            assert head
            head.rehearsed_to = max(head.rehearsed_to, now)
            transaction.put(HEAD, head)
            return head.rehearsed_to

        now = self.now
        return [Job([], share, self.move_to)]

    def ledger_lost(self) -> None:
        """The time is shared again in the next round."""


class Worker:
    def __init__(self, launch: Launch) -> None:
        self.launch, self._watched = launch, dict[Path, object]()
        self._setup = read_setup(launch, self._watched)
        store = launch.open_store()
        head = open_ledger(store, self._setup.config.currency)
        self.fast_clock = FastClock(head.rehearsed_to) if launch.mode == "rehearsal" else None
        clock = self.fast_clock or time.time
        self.clerk, self.counts, self._currency = Clerk(store, head, clock), Counts(), head.currency
        has_peers = launch.workers > 1 or launch.redis is not None
        self.desk = Desk(self.clerk, clock, launch.mode == "shadow", launch.workers, has_peers)
        logs = launch.folder / "logs"
        try:
            self._log = BidLog(logs / "bids", self.counts.tally)
        except OSError as error:
            raise OutputError(f"Can't write logs in {logs}: {error.strerror}. Check --state.") from error
        self.selectors = Selectors(self.clerk, clock, logs)
        parts = self.desk, Notary(head.signing_key), self._log, self.selectors, self.counts.tally, bool(self.fast_clock)
        self.responder, self.inbox = Responder(*parts), Inbox(*parts)
        self.clerk.parties += [self.desk, self.selectors, self.counts, *filter(None, [self.fast_clock])]

    async def start(self) -> None:
        _warn_of(self._setup)
        warm_up(self._setup.plans, self._setup.bandits)
        self.desk.configure(*self._setup[:3])
        self._rounds = asyncio.create_task(self.clerk.run())
        await self.selectors.configure(self._setup.bandits)
        await self.desk.catch_up(math.inf)
        self._watch = asyncio.create_task(self._keep_watch())

    async def stop(self) -> None:
        self._watch.cancel()
        self._log.flush()
        for campaign in self.desk.roster.campaigns:
            campaign.purse.empty()
        self.desk.pending.update(each for each in self.desk.roster.campaigns if each.purse or each.has_news)
        self.clerk.post(self.counts.job())
        await self.clerk.close(self._rounds)

    async def _keep_watch(self) -> None:
        parent, ticks = multiprocessing.parent_process(), 0
        while True:
            await asyncio.sleep(TICK)
            self._log.flush()
            if self.launch.workers > 1 and parent and not parent.is_alive():  # an orphan would hold the port
                signal.raise_signal(signal.SIGTERM)
            ticks += 1
            if not ticks % 3 and any(_stamp(path) != stamp for path, stamp in self._watched.items()):
                await self._reload()

    async def _reload(self) -> None:
        self._watched = {}
        try:
            await asyncio.sleep(TICK)  # an editor may be half-way through saving
            setup = await asyncio.to_thread(read_setup, self.launch, self._watched)
            if setup.config.currency != self._currency:
                raise BidwrightError(f"The ledger counts {self._currency}, so the currency can't change.")
            await asyncio.to_thread(warm_up, setup.plans, setup.bandits)
            await self.selectors.configure(setup.bandits)  # first, since the ledger may still refuse it
            self.desk.configure(*setup[:3])
        except Exception as error:  # a bad edit must not stop a running server, nor its watch
            if isinstance(error, LedgerError) and not isinstance(error, JobError):
                self._watched = dict.fromkeys(self._watched, "try again")
                return
            logger.error(
                "The changed settings were not taken: %s", error, exc_info=not isinstance(error, BidwrightError)
            )
        else:
            logger.info("The changed settings were taken.")
            _warn_of(setup)


def _warn_of(setup: Setup) -> None:
    if absent := sorted({name for plan in setup.plans for name in plan.valuation.absent_features}):
        logger.warning("Bid requests don't give the features %s, so value models take an average.", absent)
    for campaign in setup.config.campaigns:
        if (countries := campaign.targeting.countries) and all(len(country) == 2 for country in countries):
            message = "Campaign %r targets %s, but most exchanges send three letters, such as DEU or USA."
            logger.warning(message, campaign.id, list(countries))
