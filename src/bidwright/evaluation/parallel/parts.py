"""A log in parts of a few campaigns, each of which one process can read and hold."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from bidwright.evaluation.parallel.workers import Cluster, Cores, Workers
from bidwright.evaluation.sources import LogOrSource, ReadOptions, Whole, open_log, open_survey
from bidwright.files.finding import File
from bidwright.files.sources import name_sources
from bidwright.files.table import POLARS_ERRORS, reason
from bidwright.logs.auction_log import AuctionLog, Cut, as_array
from bidwright.logs.survey import Survey

ROWS_IN_MEMORY = 24_000_000  # in all of this machine's processes together
MOST_READERS = 4  # by default. Each part may cost a pass over the files, and Polars reads on all cores anyway
PARTS_FOR_A_WORKER = 16  # of a log in memory, so that all finish at about the same time
MOST_PASSES = 4  # over a file of mixed campaigns. Dealing it out to the parts costs about as much as these


def open_whole(source: LogOrSource, options: ReadOptions, like: Cut | None, workers: Workers) -> Whole:
    """Files are left to the workers if those are elsewhere, or if the files are large and read well in parts."""
    if not isinstance(source, AuctionLog):
        sources = name_sources(source).values()
        files = [each for each in sources if isinstance(each, File)]
        if len(files) == len(sources) and (isinstance(workers, Cluster) or _parquet_rows(files) > ROWS_IN_MEMORY):
            return open_survey(source, options, like)
    return open_log(source, options, like)


def _parquet_rows(files: Sequence[File]) -> int:
    """0 unless all are Parquet: any other file would be read whole for each part."""
    scans = (pl.scan_parquet(file.path, glob=False, hive_partitioning=False) for file in files)
    try:
        if all(file.path.suffix.lower() == ".parquet" for file in files):
            return sum(rows.item() for rows in pl.collect_all(scan.select(pl.len()) for scan in scans))
    except (OSError, TypeError, UnicodeError, *POLARS_ERRORS):
        pass  # the reader says what is wrong
    return 0


def rows_of(log: Whole, campaign: str) -> int:
    return log.campaigns[campaign] if isinstance(log, Survey) else sum(map(len, log.campaigns[campaign]))


def divide(rows: Mapping[str, int], in_files: bool, workers: Workers) -> list[list[str]]:
    """Runs of campaigns with about the same number of rows."""
    if len(rows) == 1:
        return [list(rows)]
    total, count = sum(rows.values()), workers.count
    if in_files:
        held_by_all = ROWS_IN_MEMORY * max(count / MOST_READERS, 1)
        count *= math.ceil(total / held_by_all)
    else:
        count *= PARTS_FOR_A_WORKER
    ends = dict(zip(rows, accumulate(rows.values()), strict=True))
    runs = groupby(rows, lambda name: int((ends[name] - rows[name] / 2) * count / total))
    return [list(names) for _, names in runs]


@dataclass(frozen=True)
class Part:
    whole: Whole
    campaigns: Sequence[str]
    copies: Mapping[str, Path] | None = None

    def read(self) -> AuctionLog:
        """A log with at least these campaigns."""
        return self.whole.read(self.campaigns, self.copies) if isinstance(self.whole, Survey) else self.whole

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process is sent only what it needs."""
        whole = self.whole if isinstance(self.whole, Survey) else self._narrowed(self.whole)
        return Part, (whole, self.campaigns, self.copies)

    def _narrowed(self, log: AuctionLog) -> AuctionLog:
        part = replace(log, campaigns={name: log.campaigns[name] for name in self.campaigns})
        if log.features is None:
            return part
        rows = np.sort(np.concatenate([as_array(each.log_rows) for run in part.campaigns.values() for each in run]))
        kept = rows if log.feature_rows is None else log.feature_rows.searchsorted(rows)
        return replace(part, features=log.features[kept], feature_rows=rows)


@contextmanager
def open_parts(whole: Whole, runs: Sequence[Sequence[str]], workers: Workers) -> Iterator[list[Part]]:
    """A part for each run of campaigns.

    If each part passed over all of a log in time order, the time would grow with the square of its size. So this
    machine's parts get copies of their own rows, which a cluster's workers could not reach.
    """
    with ExitStack() as cleanup:
        parts = [Part(whole, run) for run in runs]
        if isinstance(whole, Survey) and isinstance(workers, Cores) and len(runs) > MOST_PASSES:
            try:
                copies = whole.deal(runs, Path(cleanup.enter_context(TemporaryDirectory(prefix="bidwright-"))))
                parts = [Part(whole, run, own) for run, own in zip(runs, copies, strict=True)]
            except (OSError, TypeError, UnicodeError, *POLARS_ERRORS) as error:
                cleanup.close()
                problem = f"the log can't be copied to TMPDIR ({reason(error)})"
                logging.getLogger("bidwright").warning("Reading the slow way, as %s.", problem)
        yield parts
