"""The store of several hosts: Valkey or Redis, with optimistic transactions."""

import math
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from bidwright.serve.ledger.store import LedgerError, Result, Transaction

try:
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry
except ImportError as error:
    raise LedgerError('--redis needs an extra. In the Bidwright clone, run: pip install ".[redis]"') from error

NEEDED = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
PATIENCE, TURN_MILLIS = 5.0, 300


class RedisStore:
    def __init__(self, url: str, prefix: str) -> None:
        try:
            # A command that is sent again might move money twice.
            options: dict[str, Any] = {"socket_timeout": 3, "socket_connect_timeout": 1, "retry": Retry(NoBackoff(), 0)}
            self._redis = redis.Redis.from_url(url, **options)
        except ValueError as error:
            raise LedgerError("--redis needs a URL such as redis://127.0.0.1:6379/0.") from error
        self._prefix, self._turn, self._name = prefix, f"{prefix}turn", secrets.token_bytes(8)
        self._checked = False

    def run(self, work: Callable[[Transaction], Result], now: float) -> Result:
        try:
            if not self._checked:
                self._check_settings()
            deadline = time.monotonic() + PATIENCE
            while time.monotonic() < deadline:
                with suppress(_OutOfTurn):
                    if (done := self._attempt(work, now)) is not None:
                        return done[0]
                    # Others wait for whoever lost a race, or a long transaction might lose for ever.
                    self._redis.set(self._turn, self._name, px=TURN_MILLIS, nx=True)
                time.sleep(0.0005)
            raise LedgerError("Redis is too busy: no transaction got through.")
        except redis.RedisError as error:
            self._checked = False  # it may come back with other settings
            raise LedgerError(f"Can't use Redis: {error}") from error

    def _attempt(self, work: Callable[[Transaction], Result], now: float) -> tuple[Result] | None:
        """None if another worker changed a record meanwhile. The client's own WATCH takes a lost reply for that too."""
        connection: Any = self._redis.connection_pool.get_connection()
        turn = None

        def send(*commands: Sequence[Any]) -> list[Any]:
            connection.send_packed_command(connection.pack_commands(commands))
            return [connection.read_response() for _ in commands]

        def fetch(keys: Sequence[str]) -> list[bytes | None]:
            nonlocal turn
            names = [self._prefix + key for key in keys]
            turn, *records = send(("WATCH", *names), ("MGET", self._turn, *names))[1]
            if turn not in (None, self._name):
                raise _OutOfTurn
            return list(records)

        try:
            send(("UNWATCH",))
            result = work(transaction := Transaction(fetch))
            commands: list[Sequence[Any]] = [("DEL", self._turn)] if turn else []
            for key, record, forget_at in transaction.writes():
                life = () if forget_at is None else ("EX", max(math.ceil(forget_at - now), 1))
                commands.append(("SET", self._prefix + key, record, *life) if record else ("DEL", self._prefix + key))
            replies = send(("MULTI",), *commands, ("EXEC",))[-1]
            if failures := [reply for reply in replies or () if isinstance(reply, redis.RedisError)]:
                raise failures[0]
            return None if replies is None else (result,)
        except redis.RedisError:
            connection.disconnect()  # replies may be left unread
            raise
        finally:
            self._redis.connection_pool.release(connection)

    def _check_settings(self) -> None:
        for name, needed in NEEDED.items():
            if (found := self._redis.config_get(name).get(name)) != needed:
                raise LedgerError(f"Redis has `{name} {found}`, and could forget a bill. Set `{name} {needed}`.")
        self._checked = True

    def close(self) -> None:
        self._redis.close()


class _OutOfTurn(Exception):
    pass
