"""Logbooks that are set aside on disk, by a server that has no store to read them from."""

import asyncio
import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from linuxops_env.server.logbook import Logbook, read_logbook


class Shelf:
    """One thread does all the work, in the order in which it was asked for."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="linuxops-shelf")

    @cached_property
    def _db(self) -> sqlite3.Connection:
        # SQLite unlinks the file of a nameless database at once, so nothing outlives the process.
        db = sqlite3.connect("")
        db.executescript(
            "PRAGMA auto_vacuum = FULL; CREATE TABLE lines (key TEXT, line BLOB);"
            "CREATE INDEX by_key ON lines (key)"
        )
        return db

    async def put(self, key: str, book: Logbook) -> None:
        """Raises sqlite3.Error if the disk is full or cannot be written."""

        def work() -> None:
            rows = ((key, zlib.compress(line.encode(), 1)) for line in book.lines())
            with self._db as db:
                db.executemany("INSERT INTO lines VALUES (?, ?)", rows)

        await asyncio.wrap_future(self._thread.submit(work))

    async def get(self, key: str) -> Logbook | None:
        def work() -> Logbook | None:
            rows = self._db.execute("SELECT line FROM lines WHERE key = ? ORDER BY rowid", [key])
            return read_logbook([zlib.decompress(line).decode() for (line,) in rows])

        return await asyncio.wrap_future(self._thread.submit(work))

    def drop(self, key: str) -> None:
        def work() -> None:
            with self._db as db:
                db.execute("DELETE FROM lines WHERE key = ?", [key])

        self._thread.submit(work)

    def close(self) -> None:
        if "_db" in vars(self):
            self._thread.submit(self._db.close)
        self._thread.shutdown()
