"""Doing a job for each campaign of a log, wherever the workers are, so that one's failure costs the others nothing."""

import logging
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from bidwright.errors import BidderError, BidwrightError
from bidwright.evaluation.parallel.parts import MOST_READERS, Part, divide, open_parts, rows_of
from bidwright.evaluation.parallel.workers import Cores, WorkerLostError, Workers
from bidwright.evaluation.sources import Whole
from bidwright.evaluation.splits import place
from bidwright.logs.survey import Survey
from bidwright.progress import progress_bar

Result = TypeVar("Result")


@dataclass(frozen=True)
class _Failure:
    error: Exception

    def message(self, log: Whole, campaign: str) -> str:
        text = str(self.error) if isinstance(self.error, BidwrightError) else _summary(self.error)
        return text if text.startswith(where := place(log, campaign)) else f"{where}: {text}"

    def __reduce__(self) -> tuple[Any, ...]:
        """An error from a user's own code may not survive the trip to another process, so its text goes instead."""
        if isinstance(self.error, BidwrightError):
            return _Failure, (self.error,)
        sent = BidderError(_summary(self.error))
        sent.add_note("".join(traceback.format_exception(self.error)))
        return _Failure, (sent,)


def _summary(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{error!r}, in {frame.name} at {frame.filename}:{frame.lineno}."


def over_campaigns(
    jobs: Mapping[str, Callable[..., Result]],
    workers: Workers,
    log: Whole,
    *others: tuple[Whole, Mapping[str, str]],
) -> tuple[dict[str, Result], dict[str, str]]:
    """Each campaign's result, and why each of the rest failed, in the order of `jobs`. If all fail, the first raises.

    A job is called with an `AuctionLog` that has its campaign, and one for each of `others`, which come with their
    names for the campaigns.
    """
    logs = [(log, {name: name for name in jobs}), *others]
    in_files = any(isinstance(whole, Survey) for whole, _ in logs)
    if in_files and workers == Cores(None):
        workers = Cores(min(workers.count, MOST_READERS))
    rows = {name: sum(rows_of(whole, names[name]) for whole, names in logs) for name in jobs}
    runs = divide(rows, in_files, workers)
    answers: dict[str, Result | _Failure] = {}
    with ExitStack() as stack:
        advance = stack.enter_context(progress_bar("Campaigns", len(runs)))
        parts = [
            stack.enter_context(open_parts(whole, [[names[name] for name in run] for run in runs], workers))
            for whole, names in logs
        ]
        tasks = [partial(_do, [jobs[name] for name in run], own) for run, *own in zip(runs, *parts, strict=True)]
        for position, reply in workers.run(tasks):
            run = runs[position]
            outcomes = [_Failure(reply)] * len(run) if isinstance(reply, WorkerLostError) else reply
            answers |= zip(run, outcomes, strict=True)
            advance()

    results = {name: result for name in jobs if not isinstance(result := answers[name], _Failure)}
    failed = {name: answer for name in jobs if isinstance(answer := answers[name], _Failure)}
    if not results:
        raise next(iter(failed.values())).error
    if failed:
        logging.getLogger("bidwright").warning("%d of %d campaigns failed, and are left out.", len(failed), len(jobs))
    return results, {name: failure.message(log, name) for name, failure in failed.items()}


def _do(jobs: Sequence[Callable[..., Result]], parts: Sequence[Part]) -> list[Result | _Failure]:
    """A fault in the files is no campaign's own, and ends the run as it does when the log is read whole."""
    logs = [part.read() for part in parts]
    answers: list[Result | _Failure] = []
    for job in jobs:
        try:
            answers.append(job(*logs))
        except Exception as error:
            if _is_interruption(error):
                raise KeyboardInterrupt from None
            traceback.clear_frames(error.__traceback__)  # which would keep the part in memory
            answers.append(_Failure(error))
    logs.clear()
    return answers


def _is_interruption(error: BaseException | None) -> bool:
    """Ctrl-C during a call to compiled code comes out of Numba as the cause of a SystemError."""
    return isinstance(error, KeyboardInterrupt) or (
        isinstance(error, SystemError) and _is_interruption(error.__cause__)
    )
