"""Prometheus metrics. Counts are summed in the ledger, so any worker answers for all."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from bidwright.serve.ledger.clerk import Job
from bidwright.serve.ledger.store import Transaction

KEY, EVERY = "counts", 2.0
COUNTS = {
    "requests": "Bid requests, by how they were answered",
    "bids": "Bids placed",
    "notices": "Notices, by what came of them",
    "log": "Lines of the bid log that could not be written",
}
GAUGES = "budget", "spent", "reserved", "lifetime_spent", "auctions", "wins", "clicks", "conversions", "value"
BILLS = "late_bills", "refused_bills"


class Counts:
    def __init__(self) -> None:
        self.tally: Counter[str] = Counter()
        """Since the last time that it was sent. Keys are a name in `COUNTS`, and perhaps `_` and a result."""
        self._send_at = 0.0

    def job(self) -> Job:
        counted = self.tally.copy()
        self.tally.clear()

        def add(transaction: Transaction) -> Counter[str]:
            totals = Counter(transaction.get(KEY, dict[str, int]) or {}) + counted
            transaction.put(KEY, dict(totals))
            return totals

        return Job([KEY], add)

    def round_jobs(self) -> list[Job]:
        if not self.tally or time.monotonic() < self._send_at:
            return []
        self._send_at = time.monotonic() + EVERY
        return [self.job()]

    def ledger_lost(self) -> None:
        """The counts of that round are lost, which costs no money."""


class _Collected(list[Metric]):
    def collect(self) -> list[Metric]:
        return self


def exposition(totals: Mapping[str, int], campaigns: Sequence[Mapping[str, Any]]) -> bytes:
    metrics = _Collected()
    for name, meaning in COUNTS.items():
        metrics.append(counter := CounterMetricFamily(f"bidwright_{name}", meaning, labels=["result"]))
        for key, count in sorted(totals.items()):
            if (parts := key.partition("_"))[0] == name:
                counter.add_metric([parts[2] or "all"], count)
    for name in (*GAUGES, *BILLS):
        metrics.append(
            gauge := GaugeMetricFamily(f"bidwright_campaign_{name}", "As in /campaigns", labels=["campaign"])
        )
        for campaign in campaigns:
            gauge.add_metric([campaign["id"]], campaign[name])
    return generate_latest(metrics)
