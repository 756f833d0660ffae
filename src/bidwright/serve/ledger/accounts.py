"""A campaign's money, in whole billionths of a currency unit.

The ledger has no record of a bid until a notice comes, since most bids never get one. It knows only how much is
reserved until when. A worker reserves a slice of the budget before it bids from it, and a bid's signed ticket says
which slice it came from.
"""

import math

from msgspec import Struct, field, structs

from bidwright.market.budgeting import TARGETS
from bidwright.serve.ledger.store import Transaction

NANOS = 10**9
DAYS_OPEN = 4  # longer than any billing window, in any time zone
SLICES = 16  # a worker gets at most this part of what is free, so that there is some left for the others
PRIOR_OUTCOMES, OUTCOME_MEMORY = 20.0, 10 * 86_400.0
CLICK, CONVERSION, REVENUE = range(3)
Change = tuple[float | bool | None, float | bool | None]
"""Of a limit that was patched: the file's setting at the time, and the new one."""


class Limits(Struct, frozen=True):
    """What `PATCH /campaigns/ID` may change, in currency units."""

    budget: float | None = None
    lifetime_budget: float | None = None
    target_cpa: float | None = None
    target_cpc: float | None = None
    target_roas: float | None = None
    paused: bool = False


class Day(Struct):
    spent: int = 0
    reserved: dict[int, int] = field(default_factory=dict)
    """For unanswered bids and workers' slices, by the time in milliseconds at which it is released."""
    held: dict[int, int] = field(default_factory=dict)
    """For bids that won and have no bill, by the time at which it counts as spent."""
    auctions: int = 0
    wins: int = 0
    value: float = 0.0
    events: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    """The clicks, conversions and revenue to expect from the wins."""
    clicks: int = 0
    conversions: int = 0
    late_bills: int = 0
    refused_bills: int = 0
    entries: int = 0
    """In the day's journal of pacing."""
    sampled_wins: list[tuple[bytes, float | None]] = field(default_factory=list)
    """Bids and their market prices, on their way to that journal."""
    steered_by: str = ""

    @property
    def owed(self) -> int:
        return self.spent + sum(self.held.values())

    @property
    def committed(self) -> int:
        return self.owed + sum(self.reserved.values())

    def release(self, release_at: int, amount: int) -> bool:
        """Take an amount out of the reservations. False if its time had come already."""
        if release_at not in self.reserved:
            return False
        self.reserved[release_at] -= amount
        return True


class Outcomes(Struct):
    """Real clicks or conversions against predicted ones. They come late, so a prediction counts as it ripens."""

    delay: float
    """The mean, in seconds."""
    unripe: float = 0.0
    ripe: float = 0.0
    actual: float = 0.0

    @property
    def calibration(self) -> float:
        return (self.actual + PRIOR_OUTCOMES) / (self.ripe + PRIOR_OUTCOMES)

    def age(self, seconds: float) -> None:
        ripened, memory = -self.unripe * math.expm1(-seconds / self.delay), math.exp(-seconds / OUTCOME_MEMORY)
        self.unripe, self.ripe, self.actual = (
            self.unripe - ripened,
            (self.ripe + ripened) * memory,
            self.actual * memory,
        )

    def count(self, delay: float) -> None:
        self.actual += 1
        self.delay += (max(delay, 1.0) - self.delay) / (self.actual + 2)


class Account(Struct):
    now: float = 0.0
    """The latest time that any worker has given, so that nothing is released twice."""
    days: dict[str, Day] = field(default_factory=dict)
    spent_earlier: int = 0
    """On days that are closed."""
    late_spend: float = 0.0
    """That of about the last billing window, which is as much as may still be on its way."""
    late_window: float = 1.0
    outcomes: tuple[Outcomes, Outcomes] = field(default_factory=lambda: (Outcomes(60.0), Outcomes(6 * 3600.0)))
    changes: dict[str, Change] = field(default_factory=dict)

    def limits(self, in_file: Limits) -> Limits:
        if not self.changes:
            return in_file
        return structs.replace(in_file, **{name: new for name, (_, new) in self.standing_changes(in_file).items()})

    def standing_changes(self, in_file: Limits) -> dict[str, Change]:
        """A patch stands until that setting is edited in the file. The cost targets are one setting."""
        edited = {name for name, (old, _) in self.changes.items() if getattr(in_file, name) != old}
        if edited.intersection(TARGETS):
            edited.update(TARGETS)
        return {name: change for name, change in self.changes.items() if name not in edited}

    @property
    def lifetime_spent(self) -> int:
        return self.spent_earlier + sum(day.spent for day in self.days.values())

    def budget(self, date: str, limits: Limits, days_left: int) -> int:
        """The day's. With no daily budget, what is left of the lifetime's is spread over the flight."""
        daily = math.inf if limits.budget is None else nanos(limits.budget)
        if limits.lifetime_budget is None:
            return nanos(limits.budget or 0)  # a patch and an edit may each have removed one
        others = self.spent_earlier + sum(day.committed for name, day in self.days.items() if name != date)
        left = max(nanos(limits.lifetime_budget) - others, 0)
        return int(min(daily, left if limits.budget is not None else left // days_left))

    def free(self, day: Day, budget: int) -> int:
        return max(budget - day.committed - int(self.late_spend), 0)

    def reserve(self, day: Day, budget: int, release_at: int, need: int, want: int) -> int:
        free = self.free(day, budget)
        amount = min(free, max(need, min(want, free // SLICES)))
        if amount:
            day.reserved[release_at] = day.reserved.get(release_at, 0) + amount
        return amount

    def advance(self, now: float) -> None:
        if (seconds := now - self.now) <= 0:
            return
        self.now, millis = now, now * 1000
        self.late_spend *= math.exp(-seconds / self.late_window)
        for outcomes in self.outcomes:
            outcomes.age(seconds)
        for day in self.days.values():
            day.reserved = {at: amount for at, amount in day.reserved.items() if at > millis and amount}
            if day.held and min(day.held) <= millis:
                day.spent += sum(amount for at, amount in day.held.items() if at <= millis)
                day.held = {at: amount for at, amount in day.held.items() if at > millis}


def nanos(money: float) -> int:
    return round(money * NANOS)


def account_key(campaign: str) -> str:
    return f"account/{campaign}"


def open_account(transaction: Transaction, campaign: str, now: float) -> Account:
    """The account as of now. It is written back with the transaction."""
    account = transaction.get(account_key(campaign), Account) or Account(now)
    account.advance(now)
    transaction.put(account_key(campaign), account)
    return account


def open_day(transaction: Transaction, account: Account, campaign: str, date: str) -> Day:
    """The account's day. Old ones move to records of their own, which are kept for good."""
    if date not in account.days:
        for old in sorted(account.days)[: 1 - DAYS_OPEN]:
            if (day := account.days[old]).committed == day.spent:
                account.spent_earlier += account.days.pop(old).spent
                transaction.put(f"day/{campaign}/{old}", day)
        # A clock that was set back must not get a closed day's budget again.
        account.days[date] = closed = transaction.get(f"day/{campaign}/{date}", Day) or Day()
        account.spent_earlier -= closed.spent
    return account.days[date]
