"""A store of records with transactions. The rules are written against this, once, for SQLite and for Redis."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import Any, Protocol, TypeVar, cast

import msgspec

from bidwright.errors import BidwrightError

Result = TypeVar("Result")
Record = TypeVar("Record")
Write = tuple[str, bytes | None, float | None]
"""A key, its record or None to delete it, and the time from which the store may forget it."""


class LedgerError(BidwrightError):
    """The ledger can't be reached, or can't be trusted."""


class Transaction:
    """Records as objects. Each is decoded once, may be changed in place, and is written if it was `put`."""

    def __init__(self, fetch: Callable[[Sequence[str]], Sequence[bytes | None]]) -> None:
        self._fetch = fetch
        self._fetched: dict[str, bytes | None] = {}
        self._records: dict[str, Any] = {}
        self._changed: dict[str, float | None] = {}

    def prefetch(self, keys: Iterable[str]) -> None:
        """Fetch in one round trip what will be needed."""
        if wanted := [key for key in set(keys) if key not in self._fetched]:
            self._fetched.update(zip(wanted, self._fetch(wanted), strict=True))

    def get(self, key: str, shape: type[Record]) -> Record | None:
        if key not in self._records:
            self.prefetch([key])
            stored = self._fetched[key]
            self._records[key] = None if stored is None else _decoder(cast(Hashable, shape)).decode(stored)
        record: Record | None = self._records[key]
        return record

    def put(self, key: str, record: object, forget_at: float | None = None) -> None:
        self._records[key], self._changed[key] = record, forget_at

    def delete(self, key: str) -> None:
        self.put(key, None)

    def writes(self) -> list[Write]:
        writes: list[Write] = []
        for key, forget_at in self._changed.items():
            encoded = None if (record := self._records[key]) is None else msgspec.msgpack.encode(record)
            if encoded is None or encoded != self._fetched.get(key):
                writes.append((key, encoded, forget_at))
        return writes


@cache
def _decoder(shape: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(shape)


class Store(Protocol):
    def run(self, work: Callable[[Transaction], Result], now: float) -> Result:
        """Do the work as if alone, and make its writes durable, all or none. The work may be run more than once.

        Raises:
            LedgerError: The writes may or may not have been made.
        """

    def close(self) -> None: ...
