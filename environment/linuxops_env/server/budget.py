"""Keeping the process within its memory, whatever its episodes grow to.

New episodes may fill three quarters of the budget. When open ones need more than is left, others
are set aside, and rebuilt from their logbooks when next called. So no step fails for want of
memory that a neighbour took.
"""

import asyncio
import logging
import math
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Final

from linuxops_env.host.sim.kernel.inodes import MAX_STORED_BYTES
from linuxops_env.server import allocator, metrics
from linuxops_env.server.memory import MemoryGauge, MemoryUse
from linuxops_env.server.refusals import NoMemory
from linuxops_env.server.runner import Runner
from linuxops_env.server.sessions import Session, SessionTable
from linuxops_env.server.settings import Settings
from linuxops_env.server.shelf import Shelf

logger = logging.getLogger(__name__)
# Kept free for each call that may run a script: the disk, its former self, and buffers.
STEP_BYTES: Final = 256 * 2**20
# Grading a repair searches the agent's files for secrets, in this many forms at once.
SURVEY_COPIES: Final = 10
SMALL_EPISODE_BYTES: Final = 2**16
WORTH_COLLECTING_BYTES: Final = 2**24
TEND_SECONDS: Final = 1.0
TRIM_SECONDS: Final = 15
# A stored episode that this process has not seen for so long may have moved to another.
STALE_SECONDS: Final = 60
CACHE_SECONDS: Final = 60
DISK_RETRY_SECONDS: Final = 10
HUNG_SECONDS: Final = 90


def _weight(session: Session) -> int:
    return max(SMALL_EPISODE_BYTES, session.grown, session.book.size if session.book else 0)


def _is_stale(session: Session) -> bool:
    return session.stored and time.monotonic() - session.last_used > STALE_SECONDS


def _shortfall(reading: MemoryUse, extra: float = 0) -> float:
    """What must be freed before one more call can run by itself."""
    return max(min(STEP_BYTES, reading.budget / 4), extra) - reading.spare


class MemoryBudget:
    """A session's episode and logbook may be taken away at any time outside `working`."""

    def __init__(self, settings: Settings, table: SessionTable, runner: Runner) -> None:
        self._settings, self._table, self._runner = settings, table, runner
        self._memory, self._shelf = MemoryGauge(settings), Shelf()
        self._door, self._one_left = asyncio.Lock(), asyncio.Event()
        self._working: set[Session] = set()
        # When each call that may run a script began, and what is kept free for it.
        self._heavy: dict[Session, tuple[float, float]] = {}
        # What the running episodes that are set aside will take when they come back.
        self._owed: dict[Session, float] = {}
        self._freed_count = self._freed_bytes = 0
        self._next_collection = self._next_emptying = self._disk_failed = -math.inf

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._memory, self._shelf = MemoryGauge(self._settings), Shelf()
        if self._memory.last.budget <= 0:
            logger.warning("the idle server is past its memory budget, and can open no episode")
        tending = asyncio.create_task(self._tend())
        try:
            yield
        finally:
            tending.cancel()
            self._table.close_all()
            self._shelf.close()

    async def admit(self) -> None:
        """Raises NoMemory unless there is room for a new episode."""
        if self._has_room():
            return
        async with self._door:
            self._table.expire()
            for session in self._idle():
                if session.ended or _is_stale(session):
                    await self._set_aside(session)
            # However many are turned away, collecting takes only a part of the time.
            if self._is_worth_collecting() or time.monotonic() > self._next_collection:
                await self._collect()
            if not self._has_room():
                raise NoMemory

    @asynccontextmanager
    async def working(
        self, session: Session, *, light: bool, may_survey: bool = False
    ) -> AsyncIterator[None]:
        """A call that is not `light` may run a script here. Those wait for each other's memory."""
        light = light and not session.shelved
        size = min(MAX_STORED_BYTES, max(session.grown, self._owed.get(session, 0)))
        extra = SURVEY_COPIES * size if may_survey else 0
        if not light or _shortfall(self._memory.recent()) > 0:
            async with self._door:
                await self._wait_for_room(session, extra)
        before = self._memory.last.used
        self._working.add(session)
        if not light:
            self._heavy[session] = time.monotonic(), max(STEP_BYTES, extra)
        try:
            if session.shelved:
                session.book = await self._shelf.get(session.key)
            self._unshelve(session)
            yield
        finally:
            self._working.remove(session)
            session.last_used = time.monotonic()
            if session.env is not None or session.ended:
                self._owed.pop(session, None)
            if not light:
                # Calls that overlap are charged for each other, which only changes who goes first.
                session.grown += max(0, self._memory.read().used - before)
                del self._heavy[session]
                self._one_left.set()

    def release(self, session: Session) -> None:
        """Call it when the session's episode has gone, to be replaced or not."""
        self._count_as_freed(session)
        self._owed.pop(session, None)
        self._unshelve(session)

    def _count_as_freed(self, session: Session) -> None:
        self._freed_count += 1
        self._freed_bytes += _weight(session)
        session.grown = 0

    def _unshelve(self, session: Session) -> None:
        if session.shelved:
            session.shelved = False
            self._shelf.drop(session.key)

    def _has_room(self) -> bool:
        reading = self._memory.read()
        owed = sum(size for session, size in self._owed.items() if not _is_stale(session))
        return reading.budget > 0 and reading.spare - owed >= reading.budget / 4

    async def _wait_for_room(self, session: Session, extra: float) -> None:
        while (kept := self._kept_free()) and self._memory.read().spare < kept + max(
            STEP_BYTES, extra
        ):
            self._one_left.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(TEND_SECONDS):
                    await self._one_left.wait()
        if _shortfall(self._memory.recent(), extra) <= 0:
            return
        await self._collect()
        await self._make_room(session, extra)
        is_arriving = session.stored and session.book is None and session not in self._owed
        if self._memory.last.spare < 0 and (is_arriving or self._disk_is_failing()):
            raise NoMemory

    def _kept_free(self) -> float:
        """A call that hangs must not hold up the others for ever."""
        since = time.monotonic() - HUNG_SECONDS
        return sum(size for began, size in self._heavy.values() if began > since)

    async def _make_room(self, caller: Session, extra: float) -> None:
        """Ended episodes go first, and then the largest."""
        queue = [session for session in self._idle() if session is not caller]
        queue.sort(key=lambda session: (session.ended, _weight(session)))
        while queue and (wanted := _shortfall(before := self._memory.last, extra)) > 0:
            batch, weighed = dict[Session, int](), 0
            # A little more than is needed, since each round costs a collection.
            while queue and weighed < wanted + before.budget / 16:
                session = queue.pop()
                batch[session] = _weight(session)
                weighed += batch[session]
                await self._set_aside(session)
            await self._collect()
            freed = max(0, before.used - self._memory.last.used)
            for session, weight in batch.items():
                if session.env is None and not (session.ended or session.closed):
                    self._owed[session] = max(self._owed.get(session, 0), freed * weight / weighed)

    def _idle(self) -> list[Session]:
        return [session for session in self._table if self._can_go(session)]

    def _can_go(self, session: Session) -> bool:
        """A real host does not replay."""
        if session.book is None or session in self._working:
            return False
        return session.ended or session.book.options.backend != "real"

    async def _set_aside(self, session: Session) -> None:
        """Call it with the door shut. If the disk takes no logbook, the host still goes."""
        book = session.book
        if book is None or not self._can_go(session):
            return
        self._count_as_freed(session)
        self._runner.install(session, None)
        metrics.SET_ASIDE.inc()
        if session.stored:
            session.book = None
        elif not self._disk_is_failing():
            session.book, session.shelved = None, True
            try:
                await self._shelf.put(session.key, book)
            except sqlite3.Error as error:
                logger.warning("an episode could not be set aside", extra={"cause": str(error)})
                session.book, session.shelved = book, False
                self._disk_failed = time.monotonic()

    def _disk_is_failing(self) -> bool:
        return time.monotonic() - self._disk_failed < DISK_RETRY_SECONDS

    def _is_worth_collecting(self) -> bool:
        """A collection costs by the number of sessions, so many small ones share its cost."""
        is_many = self._freed_count > len(self._table) / 4
        return is_many or self._freed_bytes >= min(
            WORTH_COLLECTING_BYTES, self._memory.last.budget / 50
        )

    async def _collect(self) -> None:
        self._freed_count = self._freed_bytes = 0
        await self._runner.settle()
        started = time.monotonic()
        if not self._has_room() and (started > self._next_emptying or not self._table):
            self._next_emptying = started + CACHE_SECONDS
            allocator.empty_caches()
        allocator.collect()
        self._next_collection = started + 30 * (time.monotonic() - started)
        self._memory.read()

    async def _tend(self) -> None:
        next_trim = 0.0
        while True:
            await asyncio.sleep(TEND_SECONDS)
            if self._is_worth_collecting() and time.monotonic() > self._next_collection:
                await self._collect()
            elif time.monotonic() > next_trim:
                next_trim = time.monotonic() + TRIM_SECONDS
                await asyncio.to_thread(allocator.trim)
