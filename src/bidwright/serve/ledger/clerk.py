"""Runs a worker's transactions in a thread, many jobs to a commit, so that a bid never waits for a disk."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from msgspec import DecodeError, Struct

from bidwright.serve.ledger.store import LedgerError, Result, Store, Transaction

FORMAT_VERSION, HEAD = 1, "head"
TICK = 0.2  # seconds between rounds when nobody asks for one
SILENCE = 2.0
MOST_AT_ONCE, MOST_WAITING = 2000, 50_000

logger = logging.getLogger("bidwright")


class Head(Struct):
    format_version: int
    currency: str
    signing_key: bytes
    changes: int = 0
    """Counts the changes to campaigns, so that other workers notice them."""
    rehearsed_to: float = 0.0


class JobError(LedgerError):
    """The ledger works, but one job failed."""


def _head(transaction: Transaction) -> Head | None:
    try:
        return transaction.get(HEAD, Head)
    except DecodeError as error:
        raise LedgerError("The ledger is damaged, or of a later format. Restore it, or upgrade Bidwright.") from error


def open_ledger(store: Store, currency: str) -> Head:
    def work(transaction: Transaction) -> Head:
        head = _head(transaction) or Head(FORMAT_VERSION, currency, secrets.token_bytes(64))
        transaction.put(HEAD, head)
        if head.format_version != FORMAT_VERSION:
            raise LedgerError(f"The ledger has format {head.format_version}. Upgrade Bidwright.")
        if head.currency != currency:
            raise LedgerError(f"The ledger counts {head.currency}, not {currency}. Set that currency, or use another.")
        return head

    return store.run(work, 0.0)


class Job(NamedTuple):
    keys: Sequence[str]
    """Those that it is known to need."""
    work: Callable[[Transaction], Any]
    """It changes nothing but the transaction, since it may be run again."""
    done: Callable[[Any], None] | None = None
    """Takes the result, in the event loop, before any waiter wakes."""
    failed: Callable[[Exception], None] | None = None
    """Hears that the work or `done` raised an error. The round's other jobs go on."""


class Party(Protocol):
    """Something that has business with the ledger in every round."""

    def round_jobs(self) -> list[Job]: ...

    def ledger_lost(self) -> None: ...


class Clerk:
    def __init__(self, store: Store, head: Head, clock: Callable[[], float]) -> None:
        self._store, self._key, self._clock = store, head.signing_key, clock
        self.parties: list[Party] = []
        self.is_silent = False
        """Whether the last round failed, or the present one seems to hang."""
        self._fault: str | None = None
        self._told: set[tuple[type, Sequence[str]]] = set()
        self._waiting: list[tuple[Job, asyncio.Future[Any] | None]] = []
        self._wanted, self._thread = asyncio.Event(), ThreadPoolExecutor(1, "ledger")

    async def do(self, work: Callable[[Transaction], Result], keys: Sequence[str] = ()) -> Result:
        """The work's result, once it is durable and the round that held it is over."""
        if len(self._waiting) >= MOST_WAITING:
            raise LedgerError("Too much is waiting for the ledger.")
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((Job(keys, work), future))
        self._wanted.set()
        return await future

    def post(self, job: Job) -> None:
        """Do a job in some round soon, or never if the ledger fails."""
        if len(self._waiting) < MOST_WAITING:
            self._waiting.append((job, None))

    def hurry(self) -> None:
        self._wanted.set()

    async def round(self) -> None:
        await self.do(lambda _: None)

    async def run(self) -> None:
        while True:
            timer = asyncio.get_running_loop().call_later(TICK, self._wanted.set)
            await self._wanted.wait()
            timer.cancel()
            batch, self._waiting = self._waiting[:MOST_AT_ONCE], self._waiting[MOST_AT_ONCE:]
            if not self._waiting:
                self._wanted.clear()
            timer = asyncio.get_running_loop().call_later(SILENCE, setattr, self, "is_silent", True)
            await self._play_round(batch)
            timer.cancel()
            self.is_silent = self._fault is not None
            await asyncio.sleep(TICK / 4 if self.is_silent else 0)  # the waiters go first

    async def _play_round(self, batch: list[tuple[Job, asyncio.Future[Any] | None]]) -> None:
        try:
            jobs = [*(job for job, _ in batch), *(job for party in self.parties for job in party.round_jobs())]
            results = await asyncio.get_running_loop().run_in_executor(self._thread, self._commit, jobs, self._clock())
        except Exception as error:  # whatever it was, bidding must stop and the waiters must hear
            if self._fault != str(error):
                logger.error("No bids until the ledger works: %s", error, exc_info=not isinstance(error, LedgerError))
            self._fault = str(error)
            for party in self.parties:
                party.ledger_lost()
            for _, future in batch:
                if future and not future.done():
                    future.set_exception(LedgerError(self._fault))
            return
        if self._fault is not None:
            logger.warning("The ledger works again.")
        self._fault = None
        results = list(map(self._deliver, jobs, results))
        for (_, future), result in zip(batch, results, strict=False):
            if future and not future.done():
                if isinstance(result, Exception):
                    future.set_exception(JobError("The ledger could not do this. The server's log says why."))
                else:
                    future.set_result(result)

    def _deliver(self, job: Job, result: Any) -> Any:
        try:
            if isinstance(result, Exception):
                raise result
            if job.done:
                job.done(result)
        except Exception as error:
            if (kind := (type(error), tuple(job.keys[-1:]))) not in self._told:  # it may come back in every round
                self._told.add(kind)
                logger.exception("Work on the ledger's %s failed. Other work goes on.", list(job.keys))
            if job.failed:
                job.failed(error)
            return error
        return result

    def _commit(self, jobs: Sequence[Job], now: float) -> list[Any]:
        """Each job's result, or the error that it raised."""

        def work(transaction: Transaction) -> list[Any]:
            transaction.prefetch([HEAD, *(key for job in jobs for key in job.keys)])
            if (head := _head(transaction)) is None or head.signing_key != self._key:
                raise LedgerError("The ledger was emptied or replaced, so what was spent is unknown. Restore it.")
            return [job.work(transaction) for job in jobs]

        try:
            return self._store.run(work, now)
        except LedgerError:
            raise
        except Exception as error:  # nothing was written, so halves can be tried until the job at fault is alone
            if len(jobs) > 1:
                return self._commit(jobs[: len(jobs) // 2], now) + self._commit(jobs[len(jobs) // 2 :], now)
            return [error]

    async def close(self, running: asyncio.Task[None]) -> None:
        with suppress(LedgerError):
            await self.round()
        running.cancel()
        self._thread.shutdown()
        self._store.close()
