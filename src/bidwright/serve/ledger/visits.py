"""A worker's visit to a campaign's account: it reports traffic, swaps slices of budget, and keeps up with pacing.

Every worker has its own copy of each bidder. What a bidder is told goes into a journal in the ledger first, and all
copies hear the same entries in the same order. So they agree, and a worker that starts afresh resumes where they are.
"""

import math
from typing import NamedTuple

from msgspec import Struct

from bidwright.serve.ledger.accounts import CLICK, CONVERSION, Day, Limits, open_account, open_day
from bidwright.serve.ledger.store import Transaction

JOURNAL_KEPT = 8 * 86_400.0
SAMPLES_PER_ENTRY, OLDEST_SAMPLE = 64, 60.0
SHORTEST_SLICE, LONGEST_SLICE = 0.25, 10.0  # seconds that a slice may be bid from, about a twelfth of the expiry


class Sample(Struct, array_like=True):
    """One of the auctions that a campaign was offered. Money is in billionths."""

    bid_id: bytes
    """Empty if the campaign placed no bid."""
    time: float
    predictions: tuple[float, float, float, float]
    bid: float
    floor: float
    pays_bid: bool


class Question(Struct, array_like=True):
    """The day's totals at a moment when the bidder had to be asked."""

    time: float
    budget: int
    spent: int
    auctions: int
    wins: int
    value: float
    events: list[float]


class Entry(Struct, array_like=True):
    samples: list[Sample]
    wins: list[tuple[bytes, float | None]]
    question: Question | None


class Due(NamedTuple):
    """When a bidder's orders run out."""

    time: float = math.inf
    auctions: float = math.inf
    spent: float = math.inf
    budget: int | None = None
    """The budget that they were made for."""


class Visit(NamedTuple):
    campaign: str
    date: str
    now: float
    limits: Limits
    days_left: int
    steered_by: str
    heard: int
    """How many entries of the day's journal."""
    due: Due
    auctions: int
    samples: list[Sample]
    returns: list[tuple[str, int, int]]
    """The date, release time and amount of each slice that is left over."""
    requests: dict[float, tuple[int, int]]
    """By expiry: the amount that waiting bids need, and the amount that would last a while."""
    allowance: float
    """How much of the budget may be spent or reserved by now."""


class Slice(Struct):
    left: int
    usable_until: float
    release_at: int


class Reply(NamedTuple):
    limits: Limits
    free: int
    owed: int
    is_overdrawn: bool
    auctions: int
    slices: dict[float, Slice]
    entries: list[Entry]
    took_samples: bool
    calibrations: tuple[float, float]
    time: float
    """The account's, which never goes back."""


def pay_visit(transaction: Transaction, visit: Visit) -> Reply:
    account = open_account(transaction, visit.campaign, visit.now)
    for date, release_at, amount in visit.returns:
        if date in account.days:
            account.days[date].release(release_at, amount)
    day, limits = open_day(transaction, account, visit.campaign, visit.date), account.limits(visit.limits)
    account.changes = account.standing_changes(visit.limits)
    budget = account.budget(visit.date, limits, visit.days_left)
    day.auctions += visit.auctions
    if visit.auctions:
        day.steered_by = visit.steered_by

    slices, usable = {}, int(min(budget, visit.allowance))
    for expiry, (need, want) in visit.requests.items() if not limits.paused else ():
        life = min(max(expiry / 12, SHORTEST_SLICE), LONGEST_SLICE)
        until = math.ceil(account.now / life + 0.25) * life
        release_at = math.ceil((until + expiry) * 1000)
        slices[expiry] = Slice(account.reserve(day, usable, release_at, need, want), until, release_at)

    due, question = visit.due, None
    # Yesterday's last bids move a lifetime budget a little all the time, which is no reason to decide again.
    changed = due.budget is not None and abs(budget - due.budget) > budget / 1000
    ran_out = visit.now >= due.time or day.auctions >= due.auctions or day.owed >= due.spent
    entries = read_journal(transaction, visit.campaign, visit.date, range(visit.heard, day.entries))
    if (changed or ran_out) and not any(entry.question for entry in entries):
        question = _question(day, visit.now, budget)
    samples = visit.samples
    writes = bool(
        question or len(samples) >= SAMPLES_PER_ENTRY or (samples and visit.now - samples[0].time > OLDEST_SAMPLE)
    )
    if writes:
        entries.append(Entry(samples, day.sampled_wins, question))
        transaction.put(_entry_key(visit.campaign, visit.date, day.entries), entries[-1], visit.now + JOURNAL_KEPT)
        day.entries, day.sampled_wins = day.entries + 1, []
    calibrations = account.outcomes[CLICK].calibration, account.outcomes[CONVERSION].calibration
    free, is_overdrawn = account.free(day, usable), day.committed > budget
    return Reply(limits, free, day.owed, is_overdrawn, day.auctions, slices, entries, writes, calibrations, account.now)


def whole_journal(transaction: Transaction, campaign: str, date: str, day: Day, end: float) -> list[Entry]:
    """A finished day's, with its last totals."""
    last = Entry([], day.sampled_wins, _question(day, end, 0))
    return [*read_journal(transaction, campaign, date, range(day.entries)), last]


def read_journal(transaction: Transaction, campaign: str, date: str, numbers: range) -> list[Entry]:
    transaction.prefetch(keys := [_entry_key(campaign, date, number) for number in numbers])
    return [transaction.get(key, Entry) or Entry([], [], None) for key in keys]


def _question(day: Day, now: float, budget: int) -> Question:
    return Question(now, budget, day.owed, day.auctions, day.wins, day.value, list(day.events))


def _entry_key(campaign: str, date: str, number: int) -> str:
    return f"pacing/{campaign}/{date}/{number}"
