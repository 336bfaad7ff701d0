"""Opening a log of format 1, which holds actions and only a digest of each result.

The results come from a replay. Where that no longer matches, the episode opens with the steps
that did match and the actions of the rest, and cannot go on.
"""

import hashlib
import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from linuxops_env.actions import Bash
from linuxops_env.models import (
    CheckResult,
    Grade,
    Observation,
    Record,
    ResetOptions,
    Step,
    StepResult,
)
from linuxops_env.server import regrading, replay
from linuxops_env.server.logbook import Logbook, LostStep, damage_noticed, stored_action
from linuxops_env.server.refusals import Unreplayable
from linuxops_env.server.runner import Runner
from linuxops_env.server.sessions import Session
from linuxops_env.tasks import versions
from linuxops_env.tasks.base import Task
from linuxops_env.tasks.catalog import Catalog


class _Opening(Record):
    format: int
    release: str
    run: str = ""
    options: ResetOptions | None = None
    digest: str = ""


class _Entry(Record):
    """`seen` is there only for a step whose outcome did not follow from its action."""

    request_id: str
    command: str
    args: dict[str, Any]
    digest: str
    seen: Observation | None = None
    release: str | None = None


async def open_format_1(
    session: Session, lines: Sequence[str], ended: bool, catalog: Catalog, runner: Runner
) -> Logbook | None:
    """None for a session that has not been reset. Leaves the replayed episode in the session."""
    with damage_noticed():
        opening = _Opening.model_validate_json(lines[0])
        entries = [_Entry.model_validate_json(line) for line in lines[1:]]
    if opening.options is None:
        return None
    book = Logbook(opening.options, _unknown_start(len(entries)), format=1)
    try:
        await _replay(session, book, opening, entries, catalog, runner)
    except Unreplayable as error:
        runner.install(session, None)
        _give_up(book, entries[len(book.steps) :], error, ended)
    return book


async def _replay(
    session: Session,
    book: Logbook,
    opening: _Opening,
    entries: Sequence[_Entry],
    catalog: Catalog,
    runner: Runner,
) -> None:
    task = replay.task_to_replay(book.options, versions.UNRECORDED, catalog)
    env, first = await replay.reset_again(session, task, book.options, catalog, runner)
    book.first, release = first.observation, opening.release
    if not (regrading.is_trusted(task, release) or _matches(first, opening.digest, task, release)):
        book.first = _emptied(book.first, message="")
        raise replay.differs("its ticket", release)
    for count, entry in enumerate(entries, 1):
        release = entry.release or opening.release
        if book.last.done:
            if regrading.is_regraded(task, release):
                break
            raise replay.differs(f"step {count}", release)
        session.quick &= entry.command != Bash.command
        work = partial(replay.step_again, env, stored_action(entry.command, entry.args), entry.seen)
        step = await runner.run(work, inline=session.quick)
        is_our_fault = entry.seen is None and replay.is_by_chance(step.observation)
        may_differ = regrading.step_may_differ(task, release, entry.command, done=step.done)
        if not _matches(step, entry.digest, task, release) and (is_our_fault or not may_differ):
            raise replay.differs(f"step {count}", release)
        book.add(step, entry.request_id, None)
    book.grade = await runner.run(partial(replay.grade_to_store, env), inline=session.quick)


def _matches(result: StepResult | Step, stored: str, task: Task, release: str) -> bool:
    former = regrading.former_tickets(task, release, result.observation.message)
    texts = (json.dumps(replay.facts(result, ticket)) for ticket in (None, *former))
    return any(hashlib.sha256(text.encode()).hexdigest()[:16] == stored for text in texts)


def _unknown_start(steps: int) -> Observation:
    """Without the task, nobody can say whether its id may be shown."""
    texts = dict.fromkeys(("host", "incident", "task_id", "description", "message"), "")
    return Observation.model_validate(
        texts | {"steps_remaining": steps, "step_count": 0, "done": False}
    )


def _emptied(first: Observation, **fields: object) -> Observation:
    return first.model_copy(update={"files": (), "services": (), "logs": ()} | fields)


def _give_up(book: Logbook, rest: Sequence[_Entry], error: Unreplayable, ended: bool) -> None:
    why = f"this episode was stored without its results, and cannot go on: {error.cause}"
    book.problem, total = error.cause, len(book.steps) + len(rest)
    if not book.first.message:
        book.first = _emptied(book.first, error=why)
    lost = []
    for count, entry in enumerate(rest, len(book.steps) + 1):
        left, done = max(0, book.first.steps_remaining - count), ended and count == total
        seen = _emptied(book.first, step_count=count, steps_remaining=left, done=done, error=why)
        action = stored_action(entry.command, entry.args)
        lost.append(LostStep(action=action, observation=seen, done=done))
    book.lost = lost
    check = CheckResult(name="the episode replays", kind="guard", passed=False, reason=why)
    book.grade = Grade(score=None, passed=False, checks=(check,))
