"""All that an episode has shown its client, and the lines of JSON in which that is stored.

The first line is the reset, and each further one a step. Reading them needs no task and no
simulation. A change that an older release would misread needs a new FORMAT, a way to open this
one, and a new sample in tests/server/stored.
"""

import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Final, Self

from pydantic import Field

from linuxops_env._version import __version__
from linuxops_env.models import Action, Grade, Observation, Record, ResetOptions, State, Step
from linuxops_env.server.refusals import Unreplayable
from linuxops_env.tasks import versions

FORMAT: Final = 2


class LostStep(Record):
    """A step that release 0.1.0 stored without its result, and that no longer replays."""

    action: Action
    observation: Observation = Field(description="Its `error` says why it holds no result.")
    reward: None = None
    done: bool


@dataclass(slots=True)
class Logbook:
    options: ResetOptions
    first: Observation
    # At a glance, as of the last step. None while a session that is not stored is running.
    grade: Grade | None = None
    release: str = __version__
    hosts_version: int = field(default_factory=versions.current)
    format: int = FORMAT
    steps: list[Step] = field(default_factory=list)
    # The index of the step that each request id took.
    answered: dict[str, int] = field(default_factory=dict)
    size: int = 0
    # Only in format 1: why the episode cannot go on, and the steps from there.
    problem: str | None = None
    lost: Sequence[LostStep] = ()

    @property
    def last(self) -> Observation:
        return self.steps[-1].observation if self.steps else self.first

    @property
    def is_over(self) -> bool:
        """One that no longer replays may have gone on past its last known step."""
        return self.last.done and self.problem is None

    def history(self) -> list[Step | LostStep]:
        return [*self.steps, *self.lost]

    def state(self) -> State:
        seen = self.lost[-1].observation if self.lost else self.last
        return State(
            episode_id=self.options.episode_id or "",
            task_id=seen.task_id,
            step_count=seen.step_count,
            max_steps=self.first.steps_remaining,
            done=seen.done,
            observation=seen,
        )

    def add(self, step: Step, request_id: str | None, grade: Grade | None) -> None:
        if request_id is not None:
            self.answered[request_id] = len(self.steps)
        seen = step.observation
        self.size += len(str(step.action.args)) + len(seen.stdout) + len(seen.stderr)
        self.steps.append(step)
        self.grade = grade

    def fork(self) -> Self:
        options = self.options.model_copy(update={"episode_id": secrets.token_hex(16)})
        return replace(self, options=options, steps=[*self.steps], answered={**self.answered})

    def lines(self) -> Iterator[str]:
        yield opening_line(
            release=self.release,
            hosts_version=self.hosts_version,
            options=self.options.model_dump(exclude_none=True),
            seen=self.first.model_dump(),
            grade=None if self.steps else self.grade,
        )
        request_ids, before = {index: name for name, index in self.answered.items()}, self.first
        for index, step in enumerate(self.steps):
            grade = self.grade if index == len(self.steps) - 1 else None
            yield _step_line(before, step, request_ids.get(index), grade)
            before = step.observation

    def line_for(self, step: Step, request_id: str, grade: Grade) -> str:
        """The line that would follow. Tokens in the action of a history's step are masked."""
        return _step_line(self.last, step, request_id, None if grade == self.grade else grade)

    def read(self, lines: Sequence[str]) -> None:
        """Take in further steps."""
        for line in lines:
            with damage_noticed():
                entry = json.loads(line)
                seen = Observation.model_validate(dict(self.last) | entry["seen"], extra="ignore")
                action = stored_action(entry["command"], entry["args"])
                step = Step(action=action, observation=seen, reward=entry["reward"], done=seen.done)
                self.add(step, entry.get("request_id"), _grade_in(entry) or self.grade)


def opening_line(**fields: object) -> str:
    """With no fields, that of a session that has not been reset."""
    # `run` tells this episode from an earlier one of the same task in the same session.
    return _line({"format": FORMAT, "release": __version__, "run": secrets.token_hex(8)} | fields)


def format_of(opening: str) -> object:
    with damage_noticed():
        return json.loads(opening)["format"]


def read_logbook(lines: Sequence[str]) -> Logbook | None:
    """None for a session that has not been reset."""
    if (found := format_of(lines[0])) != FORMAT:
        raise Unreplayable(f"it is stored in format {found}, and this release reads 1 and {FORMAT}")
    with damage_noticed():
        opening = json.loads(lines[0])
        if "options" not in opening:
            return None
        options = ResetOptions.model_validate(opening["options"], extra="ignore")
        first = Observation.model_validate(opening["seen"], extra="ignore")
        hosts_version = int(opening.get("hosts_version", versions.UNRECORDED))
        book = Logbook(options, first, _grade_in(opening), opening["release"], hosts_version)
    book.read(lines[1:])
    return book


def stored_action(command: str, args: dict[str, Any]) -> Action:
    """A mask can be longer than what it hides, so the limit on size is not applied again."""
    return Action.model_construct(command=command, args=args)


@contextmanager
def damage_noticed() -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError):
        raise Unreplayable("a line of its log is damaged") from None


def _step_line(before: Observation, step: Step, request_id: str | None, grade: Grade | None) -> str:
    """The ticket and the guided view's tables seldom change, and are stored only when they do."""
    changed = {name for name, value in step.observation if value != getattr(before, name)}
    seen = step.observation.model_dump(include=changed)
    action = {"request_id": request_id, "command": step.action.command, "args": step.action.args}
    return _line(action | {"seen": seen, "reward": step.reward, "grade": grade})


def _line(fields: dict[str, Any]) -> str:
    """In ASCII, since a name on the host need not be UTF-8."""
    given = {name: value for name, value in fields.items() if value is not None}
    return json.dumps(given, separators=(",", ":"), default=Grade.model_dump)


def _grade_in(line: dict[str, Any]) -> Grade | None:
    return Grade.model_validate(line["grade"], extra="ignore") if "grade" in line else None
