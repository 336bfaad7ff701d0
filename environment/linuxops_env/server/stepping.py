"""Taking one step of a session: on its episode, in its store, and in its logbook."""

import secrets
import time
from collections.abc import Callable
from typing import Final

from linuxops_env.actions import Bash, Submit
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.masking import as_recorded
from linuxops_env.models import Action, Grade, Step
from linuxops_env.server import metrics
from linuxops_env.server.logbook import Logbook
from linuxops_env.server.refusals import Busy, NotRunning, Reused, TooLarge
from linuxops_env.server.replay import grade_to_store, rebuild
from linuxops_env.server.runner import Runner
from linuxops_env.server.sessions import Session
from linuxops_env.server.settings import Settings
from linuxops_env.server.stored import StoredSessions
from linuxops_env.tasks.catalog import Catalog

CONTENTION_SECONDS: Final = 30


class Stepper:
    """Call its methods only during the session's turn, and within the memory budget."""

    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        runner: Runner,
        stored: StoredSessions | None,
        on_end: Callable[[Session], None],
    ) -> None:
        self._settings, self._catalog, self._runner = settings, catalog, runner
        self._stored, self._on_end = stored, on_end

    async def step(self, session: Session, action: Action, request_id: str | None) -> Step:
        if session.stored:
            # With an id, a line that the store took but failed to confirm is recognised.
            request_id = request_id or secrets.token_hex(8)
        book = await self.book_of(session)
        deadline = time.monotonic() + CONTENTION_SECONDS
        while request_id not in book.answered:
            if time.monotonic() > deadline:
                raise Busy("other processes kept stepping this session first")
            if step := await self._attempt(session, book, action, request_id):
                return step
            book = await self.book_of(session)
        return _answered(book.steps[book.answered[request_id]], action)

    async def book_of(self, session: Session) -> Logbook:
        if self._stored and session.stored:
            await self._stored.catch_up(session)
        if session.book is None:
            raise NotRunning("there is no episode yet; reset first")
        session.begun, session.ended = True, session.book.last.done
        if session.ended and session.env is not None:
            self._on_end(session)
        return session.book

    async def env_of(self, session: Session, book: Logbook) -> LinuxOpsEnv:
        if session.env is not None and not session.stored:
            return session.env
        return await rebuild(session, book, self._catalog, self._runner)

    async def _attempt(
        self, session: Session, book: Logbook, action: Action, request_id: str | None
    ) -> Step | None:
        """None if another process took a step first."""
        if book.is_over:
            raise NotRunning("the episode has ended; reset to start another")
        limit = self._settings.max_history_bytes
        if book.size > limit and action.command != Submit.command:
            raise TooLarge(
                f"this episode's actions and output have passed {limit} bytes "
                "(LINUXOPS_MAX_HISTORY_BYTES); submit or reset"
            )
        env = await self.env_of(session, book)
        if self._stored is None or not session.stored:
            step, grade = await self._take(session, env, action)
        else:
            spare, recorded = await self._runner.run(env.fork, inline=session.quick), False
            try:
                step, grade = await self._take(session, env, action)
                assert request_id is not None and grade is not None
                recorded = await self._stored.record(session, step, request_id, grade)
            finally:
                if not recorded:
                    session.env, spare = spare, env
                self._runner.discard(spare, inline=session.quick)
            if not recorded:
                return None
        book.add(step, request_id, grade)
        metrics.count_step(step)
        if step.done:
            self._on_end(session)
        return step

    async def _take(
        self, session: Session, env: LinuxOpsEnv, action: Action
    ) -> tuple[Step, Grade | None]:
        """With its grade, if there may be no episode to ask later."""

        def work() -> tuple[Step, Grade | None]:
            result = env.step(action)
            step = env.history(result.observation.step_count - 1)[0]
            return step, grade_to_store(env) if result.done or session.stored else None

        session.quick &= action.command != Bash.command
        started = time.perf_counter()
        taken = await self._runner.run(work, inline=session.quick)
        metrics.STEP_SECONDS.observe(time.perf_counter() - started)
        return taken


def _answered(step: Step, action: Action) -> Step:
    again = as_recorded(action, step.observation)
    if (again.command, again.args) != (step.action.command, step.action.args):
        raise Reused(step.observation.step_count)
    return step
