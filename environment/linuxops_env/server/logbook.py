"""The stored form of an episode, and the way back from it.

A log is lines of JSON: an `Opening`, then an `Entry` for each step. A change to either that an
older release would misread needs a new FORMAT, and a new sample in tests/server/stored.
"""

import hashlib
import json
import secrets
from typing import Any, Final

from pydantic import Field, ValidationError

from linuxops_env._version import __version__
from linuxops_env.linux_env import LinuxOpsEnv, was_undone
from linuxops_env.models import Action, Observation, Record, ResetOptions, Step, StepResult
from linuxops_env.server import migration
from linuxops_env.server.refusals import Busy, Unreplayable
from linuxops_env.tasks.base import Task

FORMAT: Final = 1


class Opening(Record):
    format: int = FORMAT
    release: str = __version__
    # Tells this run from an earlier one of the same task in the same session.
    run: str = Field(default_factory=lambda: secrets.token_hex(8))
    options: ResetOptions | None = Field(default=None, description="Null before the first reset.")
    digest: str = ""


class Entry(Record):
    """`seen` is kept only for a step whose outcome did not follow from its action."""

    request_id: str
    command: str
    args: dict[str, Any]
    digest: str
    seen: Observation | None = None
    release: str | None = Field(default=None, description="Null for the release of the opening.")


def digest(result: StepResult | Step, ticket: str | None = None) -> str:
    """Of what a client has acted on, so that a replay that comes out otherwise is noticed."""
    seen = result.observation
    facts = [
        ticket or seen.message,
        seen.stdout,
        seen.stderr,
        seen.exit_code,
        result.reward,
        result.done,
    ]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def line_of(record: Opening | Entry) -> str:
    return record.model_dump_json(exclude_none=True)


def entry_for(opening: Opening, step: Step, request_id: str) -> Entry:
    """`step` is from the episode's history, where tokens in the action are already masked."""
    seen = step.observation
    return Entry(
        request_id=request_id,
        command=step.action.command,
        args=step.action.args,
        digest=digest(step),
        seen=seen if _is_by_chance(seen) else None,
        release=None if opening.release == __version__ else __version__,
    )


def read_opening(line: str) -> Opening:
    try:
        found = json.loads(line)["format"]
        if found != FORMAT:
            raise Unreplayable(f"it is stored in format {found}, and this release reads {FORMAT}")
        return Opening.model_validate_json(line)
    except (ValueError, KeyError, TypeError):
        raise Unreplayable("the first line of its log is damaged") from None


def read_entry(line: str) -> Entry:
    try:
        return Entry.model_validate_json(line)
    except ValidationError:
        raise Unreplayable("a line of its log is damaged") from None


def reopen(env: LinuxOpsEnv, task: Task, opening: Opening) -> None:
    assert opening.options is not None
    first, release = env.reset(**dict(opening.options)), opening.release
    if not (migration.is_trusted(task, release) or _matches(first, opening.digest, task, release)):
        raise _differs("its ticket", release)


def replay(env: LinuxOpsEnv, task: Task, opening: Opening, entry: Entry) -> Step | None:
    """None for a step that comes after the end by today's rules, and so cannot be taken.

    After an exception the episode is not the stored one, and must be thrown away.
    """
    release = entry.release or opening.release
    if migration.is_regraded(task, release) and env.state().done:
        return None
    # A mask can be longer than what it hides, so the limit on size is not applied again.
    action = Action.model_construct(command=entry.command, args=entry.args)
    result = env.step(action) if entry.seen is None else env.step_as_seen(action, entry.seen)
    count = result.observation.step_count
    if not _matches(result, entry.digest, task, release):
        by_chance = entry.seen is None and _is_by_chance(result.observation)
        if by_chance and was_undone(result.observation):
            raise Busy(f"step {count} ran out of time while this process rebuilt the episode")
        if by_chance or not migration.step_may_differ(
            task, release, entry.command, done=result.done
        ):
            raise _differs(f"step {count}", release)
    return env.history(count - 1)[0]


def _matches(result: StepResult, stored: str, task: Task, release: str) -> bool:
    former = migration.former_tickets(task, release, result.observation.message)
    return any(digest(result, ticket) == stored for ticket in (None, *former))


def _is_by_chance(seen: Observation) -> bool:
    return was_undone(seen) or seen.end_reason == "environment_error"


def _differs(what: str, release: str) -> Unreplayable:
    return Unreplayable(
        f"{what} comes out differently here (stored by release {release}; this is "
        f"{__version__}), so the task or the simulation has changed"
    )
