"""Keeping this process's copy of a session level with its log in the store.

No lock is taken, so a process that is killed holds nobody up. A step counts only once its line
is the log's next; a process that loses that race takes its step back and catches up.
"""

import asyncio
from functools import partial
from typing import Final

from linuxops_env.actions import Bash
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.models import ResetOptions, Step, StepResult, UnknownTaskError
from linuxops_env.server import logbook, metrics
from linuxops_env.server.refusals import StoreDown, UnknownSession, Unreplayable
from linuxops_env.server.runner import Runner, is_quick
from linuxops_env.server.sessions import Session, SessionTable, key_of
from linuxops_env.server.stores.base import Store
from linuxops_env.tasks.catalog import DEFAULT_TASK_ID, Catalog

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
                await self.store.touch([])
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
        return self._table.get(session_id) or self._table.open(Session(session_id, log=[]))

    async def begin(
        self, session: Session, client: str | None, start: tuple[ResetOptions, StepResult] | None
    ) -> None:
        """Write the log of a new session, or over that of one that has been reset."""
        opening = logbook.Opening()
        if start is not None:
            opening = logbook.Opening(options=start[0], digest=logbook.digest(start[1]))
        lines = [logbook.line_of(opening)]
        await self.store.put(session.key, lines, client, ended=False, new=start is None)
        session.log = lines

    async def copy(self, session: Session, twin: Session, client: str | None, name: str) -> None:
        """Write the log of a fork, whose episode id is `name`."""
        assert session.log
        old = logbook.read_opening(session.log[0])
        assert old.options is not None
        options = old.options.model_copy(update={"episode_id": name})
        opening = logbook.Opening(release=old.release, options=options, digest=old.digest)
        lines = [logbook.line_of(opening), *session.log[1:]]
        await self.store.put(twin.key, lines, client, ended=session.ended, new=False)
        twin.log = lines

    async def record(self, session: Session, step: Step, request_id: str) -> bool:
        """False if another process has changed the log since this one caught up."""
        log = session.log
        assert log
        line = logbook.line_of(logbook.entry_for(logbook.read_opening(log[0]), step, request_id))
        if not await self.store.append(session.key, log[0], len(log), line, ended=step.done):
            metrics.CONFLICTS.inc()
            return False
        log.append(line)
        return True

    async def catch_up(self, session: Session) -> None:
        log = session.log or []
        found = await self.store.read(session.key, log[0] if log else "", len(log))
        if found is None:
            self._table.close(session)
            raise UnknownSession
        start, lines = found
        if not lines:
            return
        log = log[:start] + lines
        try:
            await self._replay(session, log, start)
        except BaseException:
            self._runner.install(session, None)
            session.log = []
            raise
        session.log = log

    async def _replay(self, session: Session, log: list[str], start: int) -> None:
        opening = logbook.read_opening(log[0])
        if opening.options is None:
            self._runner.install(session, None)
            return
        try:
            task = self._catalog.get(opening.options.task_id or DEFAULT_TASK_ID)
        except UnknownTaskError:
            raise Unreplayable("this server does not have its task") from None
        if start == 0:
            fresh = LinuxOpsEnv(task.info.task_id, catalog=self._catalog)
            self._runner.install(session, fresh, task, quick=is_quick(task, opening.options))
            reopen = partial(logbook.reopen, fresh, task, opening)
            await self._runner.run(reopen, inline=session.quick)
        env = session.env
        assert env is not None
        # One hop a step, so that a long log takes its turns in the pool as live steps do.
        for entry in map(logbook.read_entry, log[max(start, 1) :]):
            session.quick &= entry.command != Bash.command
            work = partial(logbook.replay, env, task, opening, entry)
            if step := await self._runner.run(work, inline=session.quick):
                session.note(step, entry.request_id)
                metrics.REPLAYED.inc()

    async def sweep(self) -> None:
        """Keep alive the sessions that sockets hold, and drop copies of those that are gone."""
        copies = [session for session in self._table if session.log is not None]
        for at in range(0, len(copies), SWEEP_BATCH):
            batch = {session.key: session for session in copies[at : at + SWEEP_BATCH]}
            if held := [key for key, session in batch.items() if session.holders]:
                await self.store.touch(held)
            for key in await self.store.missing(list(batch)):
                if key not in held and not batch[key].holders:
                    self._table.close(batch[key])
