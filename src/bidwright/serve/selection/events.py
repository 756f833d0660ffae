"""A bandit in the ledger: a snapshot, and the choices and rewards since."""

from typing import Any, NamedTuple

from msgspec import Struct

from bidwright.bandit.actions import Action
from bidwright.serve.ledger.store import Transaction


class Choice(Struct, array_like=True, tag=0):
    context: dict[str, Any] | list[float] | None
    allowed: list[Action] | None
    action: Action
    probability: float
    version: int
    """Of the set of actions that it was made from."""


class Reward(Struct, array_like=True, tag=1):
    id: int
    reward: float


class Event(Struct, array_like=True):
    time: float
    writer: bytes
    """The worker that logs it."""
    what: Choice | Reward


class Head(Struct):
    name: str
    """What decision logs call the bandit."""
    origin: str
    """The settings or the model that it began from."""
    offer: str
    """The actions that the settings last listed."""
    version: int = 0
    first_id: int = 0
    next_id: int = 0
    events: int = 0
    snapshot_at: int = 0
    oldest_event: int = 0


class Snapshot(Struct):
    model: bytes
    id_offset: int
    """A served id less the bandit's own. Ids go on counting when a new model takes over."""
    time: float


class News(NamedTuple):
    head: Head
    snapshot: Snapshot | None
    events: list[Event]


class Stream:
    def __init__(self, bandit: str) -> None:
        self.key, self.snapshot_key = f"bandit/{bandit}", f"snapshot/{bandit}"

    def head(self, transaction: Transaction) -> Head:
        head = transaction.get(self.key, Head)
        assert head, "a bandit is founded before it is used"
        return head

    def add(self, transaction: Transaction, event: Event) -> tuple[int, int] | None:
        """The event's number and its decision's id. None for a reward of no decision, or an outdated choice."""
        head, what = self.head(transaction), event.what
        if isinstance(what, Choice):
            if what.version != head.version:
                return None
            decision, head.next_id = head.next_id, head.next_id + 1
        elif not 0 <= (decision := what.id) < head.next_id:
            return None
        transaction.put(self._event_key(head.events), event)
        head.events += 1
        transaction.put(self.key, head)
        return head.events - 1, decision

    def news(self, transaction: Transaction, version: int, heard: int) -> News:
        head, snapshot = self.head(transaction), None
        if version != head.version or heard < head.oldest_event:
            snapshot, heard = transaction.get(self.snapshot_key, Snapshot), head.snapshot_at
        transaction.prefetch(keys := [self._event_key(number) for number in range(heard, head.events)])
        return News(head, snapshot, [event for key in keys if (event := transaction.get(key, Event))])

    def save(self, transaction: Transaction, head: Head, snapshot: Snapshot, heard: int) -> None:
        """Events since the snapshot before this one stay, for workers that are a little behind."""
        for number in range(head.oldest_event, head.snapshot_at):
            transaction.delete(self._event_key(number))
        head.oldest_event, head.snapshot_at = head.snapshot_at, heard
        transaction.put(self.snapshot_key, snapshot)
        transaction.put(self.key, head)

    def _event_key(self, number: int) -> str:
        return f"event/{self.key}/{number}"
