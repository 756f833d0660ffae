"""What each notice does to the ledger. They may come twice, in any order, or never."""

from typing import Literal, NamedTuple

from msgspec import Struct

from bidwright.serve.ledger.accounts import CLICK, CONVERSION, Account, Day, account_key, open_account, open_day
from bidwright.serve.ledger.store import Transaction

Kind = Literal["win", "bill", "loss", "click", "conversion"]
Verdict = Literal["counted", "repeated", "too late"]
CLOCK_SLACK = 3600.0  # a record outlives its use by this much, in case hosts' clocks differ


class Ticket(Struct, array_like=True):
    """All that is known of a bid. It travels in the bid's URLs. Times with `_at` are in milliseconds."""

    campaign: str
    date: str
    time: float
    amount: int
    """The most that the bid can cost. 0 for a test, which spends and teaches nothing."""
    rate: float
    """The worth of the bid's currency in the ledger's."""
    release_at: int
    closes_at: int
    """The end of the billing window."""
    attribution_window: float
    win_is_bill: bool
    pays_bid: bool
    sampled: bool
    calibrates: bool
    predictions: tuple[float, float, float, float]
    """Value, clicks, conversions and revenue."""
    creative: str
    choice: bytes
    """How a bandit chose the creative, if one did."""


class Notice(NamedTuple):
    kind: Kind
    bid_id: bytes
    ticket: Ticket
    cost: int | None
    """None where the notice has no price."""
    now: float

    @property
    def key(self) -> str:
        return f"{self.kind if self.kind in ('click', 'conversion') else 'bid'}/{self.bid_id.hex()}"

    @property
    def keys(self) -> tuple[str, str]:
        return self.key, account_key(self.ticket.campaign)


class Answer(Struct, array_like=True):
    """The record of a bid that has had a notice."""

    state: Literal["lost", "won", "billed"]
    late: bool = False
    cost: int | None = None
    """As the first bill gave it."""


def book_notice(transaction: Transaction, notice: Notice) -> tuple[Verdict, int | None]:
    """Gives the verdict, and the bid's cost if a bill has told it."""
    ticket = notice.ticket
    account = open_account(transaction, ticket.campaign, notice.now)
    if notice.kind in ("click", "conversion"):
        return _count_outcome(transaction, account, notice), None
    before = transaction.get(notice.key, Answer)
    if before and (notice.kind == "loss" or before.state == "billed" or (before.state, notice.kind) == ("won", "win")):
        return "repeated", before.cost
    if account.now * 1000 >= ticket.closes_at:
        if notice.kind == "bill" and account.days:
            account.days[ticket.date if ticket.date in account.days else max(account.days)].refused_bills += 1
        return "too late", None

    day = open_day(transaction, account, ticket.campaign, ticket.date)
    if notice.kind == "loss":
        if day.release(ticket.release_at, ticket.amount):
            transaction.put(notice.key, Answer("lost"), ticket.release_at / 1000 + CLOCK_SLACK)
        return "counted", None

    if before and before.state == "won":
        day.held[ticket.closes_at] -= ticket.amount
        late = before.late
    else:
        late = before is not None or not day.release(ticket.release_at, ticket.amount)
        _count_win(account, day, notice, late)
    if notice.kind == "win":
        day.held[ticket.closes_at] = day.held.get(ticket.closes_at, 0) + ticket.amount
        answer = Answer("won", late)
    else:
        day.spent += ticket.amount if notice.cost is None else notice.cost
        day.late_bills += late
        answer = Answer("billed", late, notice.cost)
    if ticket.sampled:
        known = notice.cost is not None and not ticket.pays_bid
        day.sampled_wins.append((notice.bid_id, notice.cost if known else None))
    transaction.put(notice.key, answer, ticket.closes_at / 1000 + CLOCK_SLACK)
    return "counted", answer.cost


def _count_win(account: Account, day: Day, notice: Notice, late: bool) -> None:
    ticket = notice.ticket
    value, *events = ticket.predictions
    day.wins += 1
    day.value += value
    for kind, expected in enumerate(events):
        outcomes = account.outcomes[min(kind, CONVERSION)]
        day.events[kind] += expected * (outcomes.calibration if ticket.calibrates else 1)
    for kind in (CLICK, CONVERSION):
        account.outcomes[kind].unripe += events[kind] * ticket.calibrates
    if late:
        account.late_spend += ticket.amount if notice.cost is None else notice.cost
        account.late_window = ticket.closes_at / 1000 - ticket.time


def _count_outcome(transaction: Transaction, account: Account, notice: Notice) -> Verdict:
    ticket, is_click = notice.ticket, notice.kind == "click"
    if transaction.get(notice.key, bool):
        return "repeated"
    if account.now - ticket.time > ticket.attribution_window:
        return "too late"
    transaction.put(notice.key, True, ticket.time + ticket.attribution_window + CLOCK_SLACK)
    if ticket.calibrates:
        account.outcomes[CLICK if is_click else CONVERSION].count(account.now - ticket.time)
    closed = f"day/{ticket.campaign}/{ticket.date}"
    if (day := account.days.get(ticket.date)) is None:
        transaction.put(closed, day := transaction.get(closed, Day) or Day())
    day.clicks += is_click
    day.conversions += not is_click
    return "counted"
