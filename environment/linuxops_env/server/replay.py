"""Rebuilding a running episode from its logbook, which every result must match."""

import logging
from functools import partial

from linuxops_env._version import __version__
from linuxops_env.actions import Bash
from linuxops_env.linux_env import LinuxOpsEnv, was_undone
from linuxops_env.models import (
    Action,
    Grade,
    Observation,
    ResetOptions,
    Step,
    StepResult,
    UnknownTaskError,
)
from linuxops_env.server import metrics
from linuxops_env.server.logbook import Logbook
from linuxops_env.server.refusals import Unreplayable
from linuxops_env.server.runner import Runner, is_quick
from linuxops_env.server.sessions import Session
from linuxops_env.tasks import versions
from linuxops_env.tasks.base import Task
from linuxops_env.tasks.catalog import DEFAULT_TASK_ID, Catalog

logger = logging.getLogger(__name__)


def task_of(options: ResetOptions, catalog: Catalog) -> Task:
    try:
        return catalog.get(options.task_id or DEFAULT_TASK_ID)
    except UnknownTaskError:
        raise Unreplayable("this server does not have its task") from None


def task_to_replay(options: ResetOptions, hosts_version: int, catalog: Catalog) -> Task:
    """The task, if it still makes the host that the episode was played on."""
    task = task_of(options, catalog)
    if versions.is_redrawn(task.info.task_id, task.info.family, hosts_version, versions.current()):
        raise Unreplayable(f"its host is from {versions.other_version(hosts_version)}")
    return task


def is_by_chance(seen: Observation) -> bool:
    """Whether the step's outcome did not follow from its action."""
    return was_undone(seen) or seen.end_reason == "environment_error"


def facts(result: StepResult | Step, ticket: str | None = None) -> list[object]:
    """What a client has acted on, so that a replay that comes out otherwise is noticed."""
    seen = result.observation
    streams = [seen.stdout, seen.stderr, seen.exit_code]
    return [ticket or seen.message, *streams, result.reward, result.done]


def differs(what: str, release: str) -> Unreplayable:
    return Unreplayable(
        f"{what} comes out differently here (stored by release {release}; this is "
        f"{__version__}), so the task or the simulation has changed"
    )


def grade_to_store(env: LinuxOpsEnv) -> Grade:
    """A task whose running grade fails can still be played."""
    try:
        return env.glance()
    except Exception:
        logger.exception("a running episode could not be graded")
        return Grade(score=None, passed=False)


def _reset(env: LinuxOpsEnv, options: ResetOptions) -> StepResult:
    try:
        return env.reset(**dict(options))
    except Exception as error:
        raise Unreplayable("its task no longer starts; the server's log has the cause") from error


async def reset_again(
    session: Session, task: Task, options: ResetOptions, catalog: Catalog, runner: Runner
) -> tuple[LinuxOpsEnv, StepResult]:
    """Puts a new episode in the session, in place of any that it had."""
    env = LinuxOpsEnv(task.info.task_id, catalog=catalog)
    runner.install(session, env, quick=is_quick(task, options))
    return env, await runner.run(partial(_reset, env, options), inline=session.quick)


def step_again(env: LinuxOpsEnv, action: Action, by_chance: Observation | None) -> Step:
    seen = (env.step_as_seen(action, by_chance) if by_chance else env.step(action)).observation
    metrics.REPLAYED.inc()
    return env.history(seen.step_count - 1)[0]


async def rebuild(session: Session, book: Logbook, catalog: Catalog, runner: Runner) -> LinuxOpsEnv:
    """The session's episode, having been through every step of its logbook."""
    if book.problem is not None:
        raise Unreplayable(book.problem)
    env = session.env
    try:
        if env is None:
            task = task_to_replay(book.options, book.hosts_version, catalog)
            env, first = await reset_again(session, task, book.options, catalog, runner)
            if first.observation.message != book.first.message:
                raise differs("its ticket", book.release)
        # One hop a step, so that a long log takes its turns in the pool as live steps do.
        for step in book.steps[env.state().step_count :]:
            seen = step.observation
            session.quick &= step.action.command != Bash.command
            work = partial(step_again, env, step.action, seen if is_by_chance(seen) else None)
            if facts(await runner.run(work, inline=session.quick)) != facts(step):
                raise differs(f"step {seen.step_count}", book.release)
    except BaseException:
        runner.install(session, None)
        raise
    return env
