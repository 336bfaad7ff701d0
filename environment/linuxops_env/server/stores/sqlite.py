"""Logs in a SQLite file, for the processes of one machine."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Final, TypeVar

from linuxops_env.server.refusals import Crowded, Full, StoreDown, UnknownSession
from linuxops_env.server.stores.base import LAYOUT, Room, StoredLog, other_layout

T = TypeVar("T")
BUSY_SECONDS: Final = 10
APPLICATION_ID: Final = int.from_bytes(b"lops")
_SCHEMA: Final = (
    "CREATE TABLE sessions (key TEXT PRIMARY KEY, client TEXT, ended INTEGER NOT NULL,"
    " length INTEGER NOT NULL, deadline REAL NOT NULL) WITHOUT ROWID",
    "CREATE INDEX by_deadline ON sessions (ended, deadline)",
    "CREATE INDEX by_client ON sessions (client, ended) WHERE client IS NOT NULL",
    "CREATE TABLE lines (key TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,"
    " position INTEGER NOT NULL, line TEXT NOT NULL, PRIMARY KEY (key, position))",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {LAYOUT}",
)
_HEAD: Final = (
    "SELECT line, length, deadline, ended FROM sessions JOIN lines USING (key)"
    " WHERE key = ? AND position = 0 AND deadline > ?"
)


class SqliteStore:
    """See `Store`. One thread makes every call, since a write may wait for another process's."""

    def __init__(self, path: Path, room: Room) -> None:
        self._path, self._room = path, room
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="linuxops-store")

    async def open(self) -> None:
        try:
            await asyncio.wrap_future(self._thread.submit(self._connect))
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise ValueError(f"LINUXOPS_STORE: cannot use {self._path}: {cause}") from None

    def _connect(self) -> None:
        if not self._path.exists():
            self._path.touch(0o600)
        self._db = db = sqlite3.connect(
            self._path.absolute(), timeout=BUSY_SECONDS, isolation_level=None
        )
        try:
            with db:
                db.execute("BEGIN IMMEDIATE")
                if not self._value("SELECT count(*) FROM sqlite_master"):
                    for statement in _SCHEMA:
                        db.execute(statement)
            if self._value("PRAGMA application_id") != APPLICATION_ID:
                raise ValueError(f"LINUXOPS_STORE: {self._path} is another program's database")
            if (layout := self._value("PRAGMA user_version")) != LAYOUT:
                raise other_layout(str(self._path), layout)
            # A commit is then in the kernel's hands, and outlives the process without an fsync.
            db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON"
            )
        except BaseException:
            db.close()
            raise

    async def close(self) -> None:
        await self._call(self._db.close)
        self._thread.shutdown()

    async def put(
        self, key: str, lines: Sequence[str], client: str | None, *, ended: bool, new: bool
    ) -> None:
        def work() -> None:
            db, room = self._db, self._room
            db.execute(
                "DELETE FROM sessions WHERE ended IN (0, 1) AND deadline <= ?", [time.time()]
            )
            if not db.execute("DELETE FROM sessions WHERE key = ?", [key]).rowcount and not new:
                raise UnknownSession
            running = "SELECT count(*) FROM sessions WHERE client = ? AND ended = 0"
            if client and not ended and self._value(running, client) >= room.per_client:
                raise Crowded(room.per_client)
            if new and self._value("SELECT count(*) FROM sessions") >= room.sessions:
                oldest = "SELECT key FROM sessions WHERE ended = 1 ORDER BY deadline LIMIT 1"
                if not db.execute(f"DELETE FROM sessions WHERE key = ({oldest})").rowcount:
                    raise Full(room.sessions)
            row = (key, client, ended, len(lines), self._deadline())
            db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?)", row)
            self._insert(key, lines, 0)

        await self._write(work)

    async def read(self, key: str, first: str, known: int) -> StoredLog | None:
        def work() -> StoredLog | None:
            with self._db as db:
                db.execute("BEGIN")
                head = db.execute(_HEAD, [key, time.time()]).fetchone()
                if head is None:
                    return None
                start = known if head[0] == first and head[1] >= known else 0
                query = "SELECT line FROM lines WHERE key = ? AND position >= ? ORDER BY position"
                lines = [line for (line,) in db.execute(query, [key, start])]
            # Most reads come soon after a write, and need not queue for the write lock.
            if self._deadline() - head[2] > self._room.idle_seconds / 1000:
                self._touch([key])
            return StoredLog(start, lines, bool(head[3]))

        return await self._call(work)

    async def append(
        self, key: str, first: str, known: int, start: int, lines: Sequence[str], *, ended: bool
    ) -> bool:
        def work() -> bool:
            head = self._db.execute(_HEAD, [key, time.time()]).fetchone()
            if head is None or head[:2] != (first, known):
                return False
            if start == 0:
                self._db.execute("DELETE FROM lines WHERE key = ?", [key])
            self._insert(key, lines, start)
            self._db.execute(
                "UPDATE sessions SET length = ?, ended = ?, deadline = ? WHERE key = ?",
                [start + len(lines), ended, self._deadline(), key],
            )
            return True

        return await self._write(work)

    async def delete(self, key: str) -> None:
        await self._write(lambda: self._db.execute("DELETE FROM sessions WHERE key = ?", [key]))

    async def touch(self, keys: Sequence[str]) -> None:
        await self._write(lambda: self._touch(keys))

    async def missing(self, keys: Sequence[str]) -> list[str]:
        query = "SELECT count(*) FROM sessions WHERE key = ? AND deadline > ?"
        return await self._call(lambda: [k for k in keys if not self._value(query, k, time.time())])

    def _insert(self, key: str, lines: Sequence[str], start: int) -> None:
        rows = [(key, *each) for each in enumerate(lines, start)]
        self._db.executemany("INSERT INTO lines VALUES (?, ?, ?)", rows)

    def _touch(self, keys: Sequence[str]) -> None:
        self._db.executemany(
            "UPDATE sessions SET deadline = ? WHERE key = ? AND deadline > ?",
            [(self._deadline(), key, time.time()) for key in keys],
        )

    def _deadline(self) -> float:
        return time.time() + self._room.idle_seconds

    def _value(self, query: str, *parameters: object) -> int:
        return int(self._db.execute(query, parameters).fetchall()[0][0])

    async def _write(self, work: Callable[[], T]) -> T:
        def transaction() -> T:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                return work()

        return await self._call(transaction)

    async def _call(self, work: Callable[[], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        except sqlite3.DatabaseError as error:
            raise StoreDown from error
