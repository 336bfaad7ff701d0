"""A user's shell task: a prompt and bash scripts, checked field by field."""

import difflib
import posixpath
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Final, TypeVar

from pydantic import AfterValidator, Field, ValidationError, field_validator

from linuxops_env.host.protocol import Completed, HostRunner
from linuxops_env.models import Difficulty, Record
from linuxops_env.tasks.base import Task, TaskRandom
from linuxops_env.tasks.shell import syntax
from linuxops_env.tasks.shell.assignment import MAX_STEPS, WORKSPACE, Assignment, shell_task

FORMAT_VERSION: Final = 1
_ID: Final = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")
_QUOTED_OUTPUT: Final = 500
_QUOTED_LINE: Final = 100

# Given a script and a line of it, the line of the file that it came from.
Locator = Callable[[str, int], int | None]


class TaskDefinitionError(ValueError):
    """A user's task is at fault. The message names where it came from, and the field."""


def _usable(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text.replace("\r\n", "\n")


Text = Annotated[str, Field(strict=True, max_length=200_000), AfterValidator(_usable)]


class TaskFields(Record):
    """What every version of the file has."""

    version: int = FORMAT_VERSION
    id: Annotated[Text, Field(max_length=100)]
    prompt: Text
    setup: Text
    solution: Text | None = None
    alternatives: dict[str, Text] = Field(default_factory=dict)
    cheats: dict[str, Text] = Field(default_factory=dict)
    description: Text | None = None
    difficulty: Difficulty = "medium"
    max_steps: int = Field(default=MAX_STEPS, ge=1, le=10_000)
    directory: Text = WORKSPACE

    @field_validator("id")
    @classmethod
    def _plain_id(cls, task_id: str) -> str:
        if not _ID.fullmatch(task_id.strip()):
            raise ValueError("must be letters, digits, '_', '-' and '.', with '/' between parts")
        return task_id.strip()

    @field_validator("directory")
    @classmethod
    def _absolute(cls, directory: str) -> str:
        directory = posixpath.normpath(directory.strip())
        if not directory.startswith("/") or not directory.strip("/"):
            raise ValueError("must be an absolute path below /")
        return directory

    @field_validator("alternatives", "cheats", mode="before")
    @classmethod
    def _named(cls, scripts: object) -> object:
        if isinstance(scripts, str):
            scripts = [scripts]
        if isinstance(scripts, list | tuple):
            return {str(number): script for number, script in enumerate(scripts, 1)}
        if not isinstance(scripts, Mapping):
            raise ValueError("must be a list of scripts, or a mapping from names to scripts")
        return scripts

    @property
    def summary(self) -> str:
        return textwrap.shorten(self.description or self.prompt, 200, placeholder="...")

    def scripts(self) -> dict[str, str]:
        """By the name of the field."""
        found = {"setup": self.setup, "solution": self.solution}
        found |= {f"alternatives.{name}": script for name, script in self.alternatives.items()}
        found |= {f"cheats.{name}": script for name, script in self.cheats.items()}
        return {name: script for name, script in found.items() if script is not None}


class Definition(TaskFields):
    verify: Text

    @field_validator("version")
    @classmethod
    def _known_version(cls, version: int) -> int:
        if version != FORMAT_VERSION:
            raise ValueError(
                f"this release reads version 1 (a shell task) and 2 (a repair task), not {version}"
            )
        return version

    def scripts(self) -> dict[str, str]:
        return {"setup": self.setup, "verify": self.verify} | super().scripts()


_Fields = TypeVar("_Fields", bound=TaskFields)


def validated(model: type[_Fields], fields: object, source: str, locate: Locator | None) -> _Fields:
    """`source` says where the fields came from, for messages."""
    if not isinstance(fields, Mapping):
        found = "nothing" if fields is None else f"a {type(fields).__name__}"
        raise TaskDefinitionError(
            f"{source}: expected one task, with id, prompt, setup and verify, but found {found}"
        )
    given = {name: value for name, value in fields.items() if value is not None}
    try:
        definition = model.model_validate(given)
    except ValidationError as error:
        raise TaskDefinitionError(f"{source}: {_explain(error, [*model.model_fields])}") from None
    # A cheat too: one that cannot run fails, and so would seem to have been caught.
    for field, script in definition.scripts().items():
        if slip := syntax.syntax_error(script):
            in_file = locate(script, slip.line) if locate else None
            where = source if in_file is None else f"{source}: line {in_file}"
            quoted = script.split("\n")[slip.line - 1].strip()[:_QUOTED_LINE]
            raise TaskDefinitionError(
                f"{where}: field {field!r}: {slip.problem}, "
                f"in line {slip.line} of the script: {quoted}"
            )
    return definition


def define_task(fields: object, source: str, locate: Locator | None = None) -> Task:
    definition = validated(Definition, fields, source, locate)
    return shell_task(
        definition.id,
        definition.difficulty,
        definition.summary,
        lambda rng: _job(definition, source, rng),
        max_steps=definition.max_steps,
        directory=definition.directory,
    )


def _explain(error: ValidationError, fields: Sequence[str]) -> str:
    problems = []
    for problem in error.errors():
        name = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing":
            message = "is missing"
        elif problem["type"] == "extra_forbidden":
            message = not_a_field(name, fields)
        if name == "version":
            return f"field 'version': {message}"
        problems.append(f"field {name!r}: {message}")
    return "; ".join(problems)


def not_a_field(name: str, fields: Sequence[str]) -> str:
    close = difflib.get_close_matches(name.lower(), fields, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"the fields are {', '.join(fields)}"
    return f"is not a field; {hint}"


def _job(definition: Definition, source: str, rng: TaskRandom) -> Assignment:
    directory, seed = definition.directory, str(rng.instance)

    def refusal(field: str, needs: Sequence[str]) -> TaskDefinitionError:
        why = f"needs what is not modelled: {', '.join(needs)}"
        return TaskDefinitionError(f"{source}: field {field!r}: {why}")

    def prepare(host: HostRunner) -> None:
        done = host.script(definition.setup, cwd=directory, env={"SEED": seed})
        if done.unsupported:
            raise refusal("setup", done.unsupported)
        if done.exit_code:
            raise TaskDefinitionError(f"{source}: field 'setup': with seed {seed}, {failure(done)}")

    def verify(host: HostRunner) -> str | None:
        done = host.verify(definition.verify, cwd=directory, initial_of=directory)
        return failure(done) if done.exit_code else None

    return Assignment(
        definition.prompt,
        prepare,
        verify,
        definition.solution,
        definition.alternatives,
        definition.cheats,
        partial(refusal, "verify"),
    )


def failure(done: Completed) -> str:
    said = (done.stdout + done.stderr).strip()[-_QUOTED_OUTPUT:]
    return f"the script exited with status {done.exit_code}{f': {said}' if said else ''}"
