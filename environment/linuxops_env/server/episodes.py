"""The engine behind the event loop: every transport acts on episodes through this class."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from typing import Final, TypeVar

from linuxops_env.actions import Bash, CommandSet
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.models import (
    Action,
    Grade,
    ResetOptions,
    State,
    Step,
    StepResult,
)
from linuxops_env.server import allocator, metrics
from linuxops_env.server.budget import MemoryBudget
from linuxops_env.server.logbook import FORMAT, Logbook, LostStep
from linuxops_env.server.refusals import (
    Invalid,
    NoRealRoom,
    NotRunning,
    StoreDown,
    UnknownSession,
    Unreplayable,
)
from linuxops_env.server.replay import grade_to_store, task_of
from linuxops_env.server.runner import Runner, is_quick
from linuxops_env.server.sessions import Session, SessionTable
from linuxops_env.server.settings import Settings
from linuxops_env.server.stepping import Stepper
from linuxops_env.server.stored import StoredSessions
from linuxops_env.server.stores import store_for
from linuxops_env.tasks.base import Task
from linuxops_env.tasks.catalog import DEFAULT_TASK_ID, Catalog

T = TypeVar("T")
SWEEP_SECONDS: Final = 10


class Episodes:
    """Calls on one session run one at a time, in the order in which they came.

    `client` is whom a session counts against, or None for a client without limits. A `private`
    session ends with its socket, so it is never stored.
    """

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self.settings, self.catalog = settings, catalog
        self.sessions = SessionTable(
            settings.max_sessions,
            settings.idle_seconds,
            self._free,
            per_client=settings.max_sessions_per_client,
        )
        self._runner, self._real = Runner(settings.threads), set[Session]()
        self._budget = MemoryBudget(settings, self.sessions, self._runner)
        store = store_for(settings)
        self._stored = (
            StoredSessions(store, self.sessions, self._runner, catalog) if store else None
        )
        self._stepper = Stepper(settings, catalog, self._runner, self._stored, self._end)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        allocator.tune()
        if self._stored:
            await self._stored.store.open()
        if "real" in self.settings.backends:
            await self._runner.run(_remove_leftover_guests, inline=False)
        await self._runner.warm_up()
        sweeper = asyncio.create_task(self._sweep())
        try:
            async with self._budget.running():
                yield
        finally:
            sweeper.cancel()
            await self._runner.settle()
            if self._stored:
                await self._stored.store.close()

    async def is_healthy(self) -> bool:
        return self._stored is None or await self._stored.is_usable()

    async def find(self, session_id: str) -> Session:
        if self._stored is None:
            return self.sessions.find(session_id)
        return self.sessions.get(session_id) or await self._stored.adopt(session_id)

    async def open(self, client: str | None, *, private: bool = False) -> Session:
        """A session with no episode yet."""
        await self._budget.admit()
        return await self._open(client, private=private)

    async def start(
        self, options: ResetOptions, client: str | None, *, private: bool = False
    ) -> tuple[Session, StepResult]:
        """Reset in a new session. A failure leaves none behind."""
        task = self._task_for(options, stored=bool(self._stored) and not private)
        self._check_real_room(options, None)
        session = await self.open(client, private=private)
        try:
            return session, await self._reset(session, task, options, client)
        except BaseException:
            await self._abandon(session)
            raise

    async def reset(
        self, session: Session, options: ResetOptions, client: str | None
    ) -> StepResult:
        """An episode that takes another's place needs no room of its own."""
        task = self._task_for(options, stored=session.stored)
        if not session.begun:
            await self._budget.admit()
        return await self._reset(session, task, options, client)

    async def step(
        self, session: Session, action: Action, request_id: str | None = None
    ) -> StepResult:
        """A `request_id` that this episode has answered gets the same answer, and takes no step."""
        async with self._turn(session), self._working_on(session, action):
            step = await self._stepper.step(session, action, request_id)
        return StepResult(observation=step.observation, reward=step.reward, done=step.done)

    async def state(self, session: Session) -> State:
        return await self._read(session, Logbook.state)

    async def history(self, session: Session) -> list[Step | LostStep]:
        return await self._read(session, Logbook.history)

    async def grade(self, session: Session) -> Grade:
        """A running episode is asked itself, unless it no longer replays."""
        if grade := await self._read(session, _settled_grade):
            return grade
        async with self._turn(session), self._working_on(session):
            book = await self._stepper.book_of(session)
            if grade := _settled_grade(book):
                return grade
            try:
                env = await self._stepper.env_of(session, book)
            except Unreplayable:
                if book.grade is None:
                    raise
                return book.grade
            return await self._runner.run(env.grade, inline=session.quick)

    async def commands(self, session: Session) -> CommandSet | None:
        with suppress(NotRunning, Unreplayable):
            options = await self._read(session, lambda book: book.options)
            return task_of(options, self.catalog).commands
        return None

    async def fork(self, session: Session, client: str | None) -> tuple[Session, StepResult]:
        await self._budget.admit()
        async with self._turn(session), self._working_on(session):
            book = await self._stepper.book_of(session)
            is_over = book.is_over
            env = None if is_over else await self._stepper.env_of(session, book)
            child, copy = await self._open(client, private=not session.stored), book.fork()
            copy.format = FORMAT
            try:
                async with self._turn(child):
                    if env is not None:
                        forked = await self._runner.run(env.fork, inline=session.quick)
                        self._runner.install(child, forked, quick=session.quick)
                    if stored := self._store_of(child):
                        await stored.write(child, copy, client)
                    child.book, child.begun, child.ended = copy, True, is_over
                    # They share their files, so either may be the one that keeps them.
                    child.grown = session.grown
            except BaseException:
                await self._abandon(child)
                raise
        if is_over:
            self.sessions.charge(child, None)
        return child, StepResult(observation=copy.last, reward=None, done=is_over)

    async def close(self, session: Session) -> None:
        """Waits for the calls that came before it."""
        async with session.lock:
            if stored := self._store_of(session):
                if await stored.store.missing([session.key]):
                    self.sessions.close(session)
                    raise UnknownSession
                await stored.store.delete(session.key)
            was_real = session in self._real
            self.sessions.close(session)
        if was_real:
            await self._runner.settle()

    async def _open(self, client: str | None, *, private: bool) -> Session:
        stored = None if private else self._stored
        session = self.sessions.open(Session(stored=stored is not None), client)
        if stored:
            try:
                async with self._turn(session):
                    await stored.write(session, None, client)
            except BaseException:
                self.sessions.close(session)
                raise
        return session

    async def _reset(
        self, session: Session, task: Task, options: ResetOptions, client: str | None
    ) -> StepResult:
        env, quick = LinuxOpsEnv(task.info.task_id, catalog=self.catalog), is_quick(task, options)
        is_real, stored = options.backend == "real", self._store_of(session)
        async with self._turn(session), self._budget.working(session, light=quick or is_real):
            self._check_real_room(options, session)
            was_real, charged = session in self._real, session.client
            self.sessions.charge(session, client)
            self._recount(session, was_real or is_real)
            try:
                begin = partial(_begin, env, task, options, graded=session.stored)
                book = await self._runner.run(begin, inline=quick)
                if stored:
                    await stored.write(session, book, client)
            except BaseException:
                self._runner.discard(env, inline=quick)
                self._recount(session, was_real)
                if charged is None:
                    self.sessions.charge(session, None)
                raise
            if session.env is not None:
                self._budget.release(session)
            self._runner.install(session, env, quick=quick)
            session.book, session.begun, session.ended = book, True, False
            self._recount(session, is_real)
        metrics.STARTED.labels(task.info.family, options.backend or "sim").inc()
        return StepResult(observation=book.first, reward=None, done=False)

    def _end(self, session: Session) -> None:
        """The logbook has all that can still be asked."""
        session.ended = True
        self.sessions.charge(session, None)
        self._free(session)

    async def _read(self, session: Session, query: Callable[[Logbook], T]) -> T:
        async with self._turn(session):
            if session.book is not None and not session.stored:
                return query(session.book)
            is_read = session.book is not None and session.book.problem is None
            async with self._budget.working(session, light=is_read):
                return query(await self._stepper.book_of(session))

    def _working_on(
        self, session: Session, action: Action | None = None
    ) -> AbstractAsyncContextManager[None]:
        is_script = action is not None and action.command == Bash.command
        # Another process may have added scripts to a stored log. A guest has a limit of its own.
        light = (session.quick and not is_script and not session.stored) or session in self._real
        may_survey = not light and (session.book is None or self._is_repair(session.book))
        return self._budget.working(session, light=light, may_survey=may_survey)

    def _is_repair(self, book: Logbook) -> bool:
        with suppress(Unreplayable):
            return task_of(book.options, self.catalog).info.family == "repair"
        return False

    def _store_of(self, session: Session) -> StoredSessions | None:
        return self._stored if session.stored else None

    async def _abandon(self, session: Session) -> None:
        self.sessions.close(session)
        if stored := self._store_of(session):
            with suppress(StoreDown):
                await stored.store.delete(session.key)

    def _task_for(self, options: ResetOptions, *, stored: bool) -> Task:
        backend, offered = options.backend or "sim", self.settings.backends
        if backend not in offered:
            raise Invalid(f"this server does not offer the {backend} back end (LINUXOPS_BACKENDS)")
        if backend == "real" and stored:
            raise Invalid(
                "a real episode cannot be rebuilt from a log, so a server with a store "
                "(LINUXOPS_STORE) offers it only to a socket's own session on /ws"
            )
        try:
            task = self.catalog.get(DEFAULT_TASK_ID if options.task_id is None else options.task_id)
            task.info.require(backend)
        except ValueError as error:
            raise Invalid(str(error)) from None
        return task

    def _check_real_room(self, options: ResetOptions, session: Session | None) -> None:
        if options.backend == "real" and session not in self._real:
            self.sessions.expire()
            if len(self._real) >= self.settings.max_real_sessions:
                raise NoRealRoom(self.settings.max_real_sessions)

    def _recount(self, session: Session, is_real: bool) -> None:
        (self._real.add if is_real else self._real.discard)(session)
        metrics.REAL_SESSIONS.set(len(self._real))
        metrics.SESSIONS.set(len(self.sessions))

    @asynccontextmanager
    async def _turn(self, session: Session) -> AsyncIterator[None]:
        self.sessions.hold(session)
        try:
            async with session.lock:
                if session.closed:
                    raise UnknownSession
                yield
        finally:
            self.sessions.release(session)

    def _free(self, session: Session) -> None:
        self._runner.install(session, None)
        self._budget.release(session)
        self._recount(session, False)
        if session.closed:
            session.book = None

    async def _sweep(self) -> None:
        """Frees expired sessions, when no request comes to do it."""
        while True:
            await asyncio.sleep(max(0.05, min(SWEEP_SECONDS, self.settings.idle_seconds / 3)))
            self.sessions.expire()
            metrics.SESSIONS.set(len(self.sessions))
            if self._stored:
                with suppress(StoreDown):
                    await self._stored.sweep()


def _begin(env: LinuxOpsEnv, task: Task, options: ResetOptions, *, graded: bool) -> Logbook:
    try:
        first = env.reset(**dict(options)).observation
    except ValueError as error:
        raise Invalid(str(error)) from None
    chosen = {"task_id": task.info.task_id, "episode_id": env.state().episode_id}
    return Logbook(
        options.model_copy(update=chosen), first, grade_to_store(env) if graded else None
    )


def _settled_grade(book: Logbook) -> Grade | None:
    """Without a score it is blind or lost, and a replay would add nothing."""
    is_settled = book.last.done or (book.grade is not None and book.grade.score is None)
    return book.grade if is_settled else None


def _remove_leftover_guests() -> None:
    """A guest ends with the process that made it, but a killed one leaves its control groups."""
    from linuxops_env.host.real import cgroups, delegation

    # Where the twin cannot run there are none, and a reset says what is lacking.
    with suppress(ValueError, OSError):
        cgroups.sweep(delegation.find_parents())
