"""The store of one host: a SQLite file."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

from bidwright.serve.ledger.store import LedgerError, Result, Transaction

FORGOTTEN_AT_ONCE = 200  # beyond one for each write, so that forgetting keeps up and never stalls a transaction
SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, record BLOB NOT NULL, forget_at REAL);
CREATE INDEX IF NOT EXISTS by_forget_at ON records (forget_at) WHERE forget_at IS NOT NULL;
"""


class SQLiteStore:
    def __init__(self, path: Path, is_play: bool = False) -> None:
        """A commit of play money outlasts a crash of the server, but doesn't wait for the disk."""
        self._path = path
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)  # it holds the signing key
            self._db = sqlite3.connect(path, timeout=5, isolation_level=None, check_same_thread=False)
            self._db.executescript(f"{SCHEMA}PRAGMA synchronous = {'NORMAL' if is_play else 'FULL'};")
            self._inode = path.stat().st_ino
        except (OSError, sqlite3.Error) as error:
            raise LedgerError(f"Can't open the ledger {path}: {error}. Check --state and its permissions.") from error

    def run(self, work: Callable[[Transaction], Result], now: float) -> Result:
        try:
            if self._path.stat().st_ino != self._inode:  # SQLite would go on writing to a file that nobody can open
                raise OSError("it was replaced. If that was meant, restart the server")
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                result = work(transaction := Transaction(self._fetch))
                if writes := transaction.writes():
                    self._db.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", [w for w in writes if w[1]])
                    self._db.executemany("DELETE FROM records WHERE key = ?", [w[:1] for w in writes if not w[1]])
                    self._db.execute(
                        "DELETE FROM records WHERE rowid IN (SELECT rowid FROM records WHERE forget_at < ? LIMIT ?)",
                        (now, len(writes) + FORGOTTEN_AT_ONCE),
                    )
        except (OSError, sqlite3.Error) as error:
            raise LedgerError(f"Can't use the ledger {self._path}: {error}.") from error
        return result

    def _fetch(self, keys: Sequence[str]) -> list[bytes | None]:
        query = "SELECT key, record FROM records WHERE key IN (SELECT value FROM json_each(?))"
        return list(map(dict(self._db.execute(query, (json.dumps(keys),))).get, keys))

    def close(self) -> None:
        self._db.close()
