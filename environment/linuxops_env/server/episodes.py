"""The engine behind the event loop: every transport acts on episodes through this class."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Final, TypeVar

from linuxops_env.actions import Bash, CommandSet, Submit
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.masking import as_recorded
from linuxops_env.models import Action, ResetOptions, Step, StepResult, UnknownTaskError
from linuxops_env.server import metrics
from linuxops_env.server.refusals import (
    Busy,
    Invalid,
    NoRealRoom,
    NotRunning,
    Reused,
    StoreDown,
    TooLarge,
    UnknownSession,
)
from linuxops_env.server.runner import Runner, is_quick
from linuxops_env.server.sessions import Session, SessionTable
from linuxops_env.server.settings import Settings
from linuxops_env.server.stored import StoredSessions
from linuxops_env.server.stores import store_for
from linuxops_env.shell.terminal import close_unused_interpreters
from linuxops_env.tasks.base import Task
from linuxops_env.tasks.catalog import DEFAULT_TASK_ID, Catalog

T = TypeVar("T")
SWEEP_SECONDS: Final = 10
UNUSED_SHELL_SECONDS: Final = 5
CONTENTION_SECONDS: Final = 30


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
        store = store_for(settings)
        self._stored = (
            StoredSessions(store, self.sessions, self._runner, catalog) if store else None
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if self._stored:
            await self._stored.store.open()
        if "real" in self.settings.backends:
            await self._runner.run(_remove_leftover_guests, inline=False)
        await self._runner.warm_up()
        sweeper = asyncio.create_task(self._sweep())
        try:
            yield
        finally:
            sweeper.cancel()
            self.sessions.close_all()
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
        stored = None if private else self._stored
        session = self.sessions.open(Session(log=[] if stored else None), client)
        if stored:
            try:
                async with self._turn(session):
                    await stored.begin(session, client, None)
            except BaseException:
                self.sessions.close(session)
                raise
        return session

    async def start(
        self, options: ResetOptions, client: str | None, *, private: bool = False
    ) -> tuple[Session, StepResult]:
        """Reset in a new session. A failure leaves none behind."""
        self._task_for(options, stored=bool(self._stored) and not private)
        self._check_real_room(options, None)
        session = await self.open(client, private=private)
        try:
            return session, await self.reset(session, options, client)
        except BaseException:
            await self._abandon(session)
            raise

    async def reset(
        self, session: Session, options: ResetOptions, client: str | None
    ) -> StepResult:
        task = self._task_for(options, stored=session.log is not None)
        env, quick = LinuxOpsEnv(task.info.task_id, catalog=self.catalog), is_quick(task, options)
        async with self._turn(session):
            self._check_real_room(options, session)
            was_real, charged = session in self._real, session.client
            self.sessions.charge(session, client)
            self._recount(session, was_real or options.backend == "real")
            try:
                result = await self._runner.run(lambda: _reset(env, options), inline=quick)
                if stored := self._keeper_of(session):
                    chosen = {"task_id": task.info.task_id, "episode_id": env.state().episode_id}
                    await stored.begin(session, client, (options.model_copy(update=chosen), result))
            except BaseException:
                self._runner.discard(env, inline=quick)
                self._recount(session, was_real)
                if charged is None:
                    self.sessions.charge(session, None)
                raise
            self._runner.install(session, env, task, quick=quick)
            self._recount(session, options.backend == "real")
        metrics.STARTED.labels(task.info.family, options.backend or "sim").inc()
        return result

    async def step(
        self, session: Session, action: Action, request_id: str | None = None
    ) -> StepResult:
        """A `request_id` that this episode has answered gets the same answer, and takes no step."""
        async with self._turn(session):
            if stored := self._keeper_of(session):
                # With an id, a line that the store took but failed to confirm is recognised.
                step = await self._step_stored(
                    stored, session, action, request_id or secrets.token_hex(8)
                )
            elif request_id in session.answered:
                step = _answered(session.answered[request_id], action)
            else:
                step = await self._attempt(session, action)
                self._commit(session, step, request_id)
        return StepResult(observation=step.observation, reward=step.reward, done=step.done)

    async def read(self, session: Session, query: Callable[[LinuxOpsEnv], T]) -> T:
        async with self._turn(session):
            await self._catch_up(session)
            env = _env_of(session)
            return await self._runner.run(lambda: query(env), inline=session.quick)

    async def commands(self, session: Session) -> CommandSet | None:
        async with self._turn(session):
            await self._catch_up(session)
            return session.commands

    async def fork(self, session: Session, client: str | None) -> tuple[Session, StepResult]:
        async with self._turn(session):
            await self._catch_up(session)
            env = _env_of(session)
            twin = await self.open(client, private=session.log is None)
            twin.commands, twin.quick, twin.ended = session.commands, session.quick, session.ended
            twin.steps, twin.history_size = session.steps, session.history_size
            twin.answered = dict(session.answered)
            try:
                async with self._turn(twin):
                    twin.env = await self._runner.run(env.fork, inline=session.quick)
                    state = twin.env.state()
                    if stored := self._keeper_of(twin):
                        await stored.copy(session, twin, client, state.episode_id)
            except BaseException:
                await self._abandon(twin)
                raise
        if twin.ended:
            self.sessions.charge(twin, None)
        return twin, StepResult(observation=state.observation, reward=None, done=state.done)

    async def close(self, session: Session) -> None:
        """Waits for the calls that came before it."""
        async with session.lock:
            if stored := self._keeper_of(session):
                if await stored.store.missing([session.key]):
                    self.sessions.close(session)
                    raise UnknownSession
                await stored.store.delete(session.key)
            was_real = session in self._real
            self.sessions.close(session)
        if was_real:
            await self._runner.settle()

    async def _step_stored(
        self, stored: StoredSessions, session: Session, action: Action, request_id: str
    ) -> Step:
        deadline = time.monotonic() + CONTENTION_SECONDS
        while True:
            await stored.catch_up(session)
            if request_id in session.answered:
                return _answered(session.answered[request_id], action)
            if time.monotonic() > deadline:
                raise Busy("other processes kept stepping this session first")
            env = _env_of(session)
            copy = partial(env.fork, env.state().episode_id)
            spare = await self._runner.run(copy, inline=session.quick)
            recorded = False
            try:
                step = await self._attempt(session, action)
                recorded = await stored.record(session, step, request_id)
            finally:
                if not recorded:
                    session.env, spare = spare, env
                self._runner.discard(spare, inline=session.quick)
            if recorded:
                self._commit(session, step, request_id)
                return step

    async def _attempt(self, session: Session, action: Action) -> Step:
        env, limit = _env_of(session), self.settings.max_history_bytes
        if session.history_size > limit and action.command != Submit.command:
            raise TooLarge(
                f"this episode's actions and output have passed {limit} bytes "
                "(LINUXOPS_MAX_HISTORY_BYTES); submit or reset"
            )
        session.quick &= action.command != Bash.command
        started = time.perf_counter()
        await self._runner.run(lambda: env.step(action), inline=session.quick)
        metrics.STEP_SECONDS.observe(time.perf_counter() - started)
        return env.history(session.steps)[0]

    def _commit(self, session: Session, step: Step, request_id: str | None) -> None:
        session.note(step, request_id)
        metrics.count_step(step)
        if step.done:
            self.sessions.charge(session, None)
            self._recount(session, False)

    def _keeper_of(self, session: Session) -> StoredSessions | None:
        return None if session.log is None else self._stored

    async def _catch_up(self, session: Session) -> None:
        if stored := self._keeper_of(session):
            await stored.catch_up(session)

    async def _abandon(self, session: Session) -> None:
        self.sessions.close(session)
        if stored := self._keeper_of(session):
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
            return self.catalog.get(DEFAULT_TASK_ID if options.task_id is None else options.task_id)
        except UnknownTaskError as error:
            raise Invalid(str(error)) from None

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
        self._recount(session, False)

    async def _sweep(self) -> None:
        """Frees expired sessions and unused interpreters, when no request comes to do it."""
        while True:
            await asyncio.sleep(max(0.05, min(SWEEP_SECONDS, self.settings.idle_seconds / 3)))
            self.sessions.expire()
            close_unused_interpreters(UNUSED_SHELL_SECONDS)
            metrics.SESSIONS.set(len(self.sessions))
            if self._stored:
                with suppress(StoreDown):
                    await self._stored.sweep()


def _env_of(session: Session) -> LinuxOpsEnv:
    if session.env is None:
        raise NotRunning("there is no episode yet; reset first")
    return session.env


def _reset(env: LinuxOpsEnv, options: ResetOptions) -> StepResult:
    try:
        return env.reset(**dict(options))
    except ValueError as error:
        raise Invalid(str(error)) from None


def _answered(step: Step, action: Action) -> Step:
    again = as_recorded(action, step.observation)
    if (again.command, again.args) != (step.action.command, step.action.args):
        raise Reused(step.observation.step_count)
    return step


def _remove_leftover_guests() -> None:
    """A guest ends with the process that made it, but a killed one leaves its control groups."""
    from linuxops_env.host.real import cgroups

    # Where the twin cannot run there are none, and a reset says what is lacking.
    with suppress(ValueError, OSError):
        cgroups.sweep(cgroups.find_parents())
