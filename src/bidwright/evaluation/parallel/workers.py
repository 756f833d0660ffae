"""Where tasks run: on this machine's cores, or on a Dask cluster. Either is reached through an executor."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from numbers import Integral
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

import cloudpickle  # type: ignore[import-untyped]
import loky  # type: ignore[import-untyped]

from bidwright.errors import BidwrightError, DataError, SettingsError

Result = TypeVar("Result")
Task = Callable[[], Result]

HEAD_START = 0.5  # seconds of working alone, within which a small job is over
CONNECT_SECONDS = 3
IDLE_SECONDS = 5  # after which a helper leaves, should this process be killed
HELPER_ENVIRONMENT = {
    "TTY_INTERACTIVE": "0",  # no progress bars, since it shares the terminal
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # or loky takes the room for a part for a leak, and restarts it with a warning
}


class WorkerLostError(BidwrightError):
    """A task killed each worker that it was given to."""


@dataclass(frozen=True)
class Cores:
    """This process, joined by others for as long as tasks are left. They need no `__main__` guard, and don't fork."""

    jobs: int | None

    @property
    def count(self) -> int:
        return self.jobs or int(loky.cpu_count())  # which heeds a container's limit

    def run(self, tasks: Sequence[Task[Result]]) -> Iterator[tuple[int, Result | WorkerLostError]]:
        """Each task's position and result, in the order that they finish."""
        shared, helpers = _Shared(tasks), range(1, min(len(tasks), self.count))
        with ThreadPoolExecutor(len(helpers) or 1) as threads:
            try:
                for number in helpers:  # one after another, so that a short job doesn't start dozens
                    threads.submit(shared.help, HEAD_START * math.sqrt(number))
                for _ in tasks:
                    yield shared.next_result()
            finally:
                shared.over.set_result(None)


class _Shared(Generic[Result]):
    """Tasks that go to whichever process is free."""

    def __init__(self, tasks: Sequence[Task[Result]]) -> None:
        self._tasks, self._waiting = tasks, deque(range(len(tasks)))
        self._answers: SimpleQueue[tuple[int, Future[Result] | None]] = SimpleQueue()
        self.over: Future[Any] = Future()

    def next_result(self) -> tuple[int, Result]:
        """What a helper could not do is done here, where any real fault shows with its own traceback."""
        if self._answers.empty() and (position := self._take()) is not None:
            return position, self._tasks[position]()
        position, answer = self._answers.get()
        return position, answer.result() if answer else self._tasks[position]()

    def help(self, delay: float) -> None:
        """Keep another process busy."""
        if wait([self.over], delay).done or not self._waiting:
            return
        position = None
        try:
            with loky.ProcessPoolExecutor(1, timeout=IDLE_SECONDS, env=HELPER_ENVIRONMENT) as process:
                try:
                    self._finished(process.submit(_start_up))
                    while (position := self._take()) is not None:
                        self._answers.put((position, self._finished(process.submit(self._tasks[position]))))
                finally:
                    process.shutdown(kill_workers=True)
        except BaseException as error:
            if position is not None:
                self._answers.put((position, None))
            if not (self.over.done() or isinstance(error, BidwrightError)):
                logging.getLogger("bidwright").warning("Going on with one process fewer: %s", error)

    def _take(self) -> int | None:
        with suppress(IndexError):
            return self._waiting.popleft()
        return None

    def _finished(self, future: "Future[Result]") -> "Future[Result]":
        wait([future, self.over], return_when=FIRST_COMPLETED)
        future.result(timeout=0)
        return future


def _start_up() -> None:
    """No task waits for a new process's imports."""
    import_module("bidwright.evaluation.backtesting")


@dataclass(frozen=True)
class Cluster:
    """The workers of a Dask scheduler, which gives a lost worker's tasks to the others."""

    client: Any
    address: str

    @property
    def count(self) -> int:
        return sum(self.client.nthreads().values()) or 1

    def run(self, tasks: Sequence[Task[Result]]) -> Iterator[tuple[int, Result | WorkerLostError]]:
        """Each task's position and result, in the order that they finish."""
        from distributed import KilledWorker

        executor = self.client.get_executor(pure=False)
        positions = {
            executor.submit(_run_packed, cloudpickle.dumps(task)): position for position, task in enumerate(tasks)
        }
        for future in as_completed(positions):
            try:
                yield positions[future], cloudpickle.loads(future.result())
            except KilledWorker:
                yield positions[future], WorkerLostError("each worker that took it died. Give the workers more memory.")
            except CancelledError as error:
                raise SettingsError(f"The scheduler at {self.address} dropped the work. Check its log.") from error
            except BidwrightError as error:
                raise DataError(f"A worker of {self.address} can't read its part of the log. {error}") from error
            except Exception as error:
                raise SettingsError(
                    f"The cluster at {self.address} can't run the work: {error!r}. Its scheduler and workers need this "
                    "release of Bidwright, and the modules of any bidder of your own."
                ) from error


def _run_packed(task: bytes) -> Any:
    """Dask's own packing may leave arrays unaligned or writable, and the kernels are compiled for neither."""
    return cloudpickle.dumps(cloudpickle.loads(task)())


Workers = Cores | Cluster


@contextmanager
def open_workers(jobs: int | None, cluster: str | None) -> Iterator[Workers]:
    if jobs is not None and not (isinstance(jobs, Integral) and jobs >= 1):
        raise SettingsError(f"--jobs is {jobs!r}. Give a whole number from 1.")
    if cluster is None:
        yield Cores(jobs)
        return
    if jobs is not None:
        raise SettingsError("--jobs is for this machine's cores, and a --cluster uses its own. Give one of them.")
    with _connect(cluster) as client:
        if not client.nthreads():
            logging.getLogger("bidwright").warning("The cluster at %s has no workers yet. Waiting for one.", cluster)
        yield Cluster(client, cluster)


def _connect(address: str) -> Any:
    mend = "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
    if not (isinstance(address, str) and address.strip()):
        raise SettingsError(f"--cluster is {address!r}. {mend}")
    try:
        from distributed import Client
        from distributed.comm.addressing import get_address_host
    except ImportError as error:
        raise SettingsError('--cluster needs Dask. In the Bidwright clone, run: pip install ".[cluster]"') from error
    try:
        get_address_host(address)  # given a malformed address, a Client hangs as it closes
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise SettingsError(f"No Dask scheduler answers at {address} ({error}). {mend}") from error
