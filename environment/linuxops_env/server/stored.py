"""Keeping this process's copy of a session level with its log in the store.

No lock is taken, so a process that is killed holds nobody up. A step counts only once its line
is the log's next; a process that loses that race takes its step back and catches up.
"""

import asyncio
from typing import Final

from linuxops_env.models import Grade, Step
from linuxops_env.server import metrics
from linuxops_env.server.format_1 import open_format_1
from linuxops_env.server.logbook import FORMAT, Logbook, format_of, opening_line, read_logbook
from linuxops_env.server.refusals import StoreDown, UnknownSession
from linuxops_env.server.runner import Runner
from linuxops_env.server.sessions import Session, SessionTable, key_of
from linuxops_env.server.stores.base import Store, StoredLog
from linuxops_env.tasks.catalog import Catalog

SWEEP_BATCH: Final = 500
# Less than the image's health check waits.
PROBE_SECONDS: Final = 3


class StoredSessions:
    """Call the methods that take a session only during that session's turn."""

    def __init__(self, store: Store, table: SessionTable, runner: Runner, catalog: Catalog) -> None:
        self.store, self._table, self._runner, self._catalog = store, table, runner, catalog
        self._probe: asyncio.Task[bool] | None = None

    async def is_usable(self) -> bool:
        """Anyone may ask, at any rate, so those who ask at once share one call to the store."""

        async def probe() -> bool:
            try:
                # To a log that is not there: it changes nothing, and is refused as a step would be.
                await self.store.append("", "", 0, 0, [], ended=False)
            except StoreDown:
                return False
            return True

        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(probe())
        done, _ = await asyncio.wait([self._probe], timeout=PROBE_SECONDS)
        return any(task.result() for task in done)

    async def adopt(self, session_id: str) -> Session:
        """An empty copy of a session that another process made."""
        if await self.store.missing([key_of(session_id)]):
            raise UnknownSession
        return self._table.get(session_id) or self._table.open(Session(session_id, stored=True))

    async def write(self, session: Session, book: Logbook | None, client: str | None) -> None:
        """Write the log of a new session, which has no logbook, or else over the present one."""
        lines = [*book.lines()] if book else [opening_line()]
        ended = book is not None and book.last.done
        await self.store.put(session.key, lines, client, ended=ended, new=book is None)
        session.head, session.length = lines[0], len(lines)

    async def record(self, session: Session, step: Step, request_id: str, grade: Grade) -> bool:
        """False if another process has changed the log since this one caught up.

        The first step that is added to a log of format 1 rewrites it in the present format.
        """
        book = session.book
        assert book is not None
        is_old = book.format != FORMAT
        lines = [*(book.lines() if is_old else ()), book.line_for(step, request_id, grade)]
        start = 0 if is_old else session.length
        log = (session.key, session.head, session.length)
        if not await self.store.append(*log, start, lines, ended=step.done):
            metrics.CONFLICTS.inc()
            return False
        book.format, session.length = FORMAT, start + len(lines)
        session.head = lines[0] if is_old else session.head
        return True

    async def catch_up(self, session: Session) -> None:
        """Reads the logbook. Only one of format 1 needs a replay for that."""
        book = session.book
        # A replay that failed may work now, so it is tried again.
        found = await self._read(session, whole=book is None or book.problem is not None)
        if not found.lines:
            return
        try:
            if found.start and book and book.format == FORMAT:
                book.read(found.lines)
            else:
                found = await self._read(session, whole=True) if found.start else found
                self._runner.install(session, None)
                session.book, session.head = await self._open(session, found), found.lines[0]
        except BaseException:
            self._runner.install(session, None)
            session.book = None
            raise
        session.length = found.start + len(found.lines)

    async def _read(self, session: Session, *, whole: bool) -> StoredLog:
        found = await self.store.read(session.key, "" if whole else session.head, session.length)
        if found is None:
            self._table.close(session)
            raise UnknownSession
        return found

    async def _open(self, session: Session, found: StoredLog) -> Logbook | None:
        if format_of(found.lines[0]) == 1:
            return await open_format_1(
                session, found.lines, found.ended, self._catalog, self._runner
            )
        return await self._runner.run(
            lambda: read_logbook(found.lines), inline=len(found.lines) == 1
        )

    async def sweep(self) -> None:
        """Keep alive the sessions that sockets hold, and drop copies of those that are gone."""
        copies = [session for session in self._table if session.stored]
        for at in range(0, len(copies), SWEEP_BATCH):
            batch = {session.key: session for session in copies[at : at + SWEEP_BATCH]}
            if held := [key for key, session in batch.items() if session.holders]:
                await self.store.touch(held)
            for key in await self.store.missing(list(batch)):
                if key not in held and not batch[key].holders:
                    self._table.close(batch[key])
