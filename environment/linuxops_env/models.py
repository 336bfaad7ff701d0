"""The records that cross the environment's boundary, in process and on the wire."""

import math
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_serializer, field_validator

View = Literal["guided", "blind"]
Backend = Literal["sim", "real"]
Family = Literal["repair", "shell", "triage", "scratch"]
Difficulty = Literal["easy", "medium", "hard"]
EndReason = Literal["solved", "submitted", "step_limit", "environment_error"]

MAX_SEED = 2**63 - 1
MAX_STEPS = 10_000
MAX_ARGS_SIZE = 256_000
MAX_ARGS_DEPTH = 16


class EpisodeError(RuntimeError):
    """The call needs a running episode, and there is none or it has ended."""


class UnknownTaskError(ValueError):
    """No task has the given id."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


def _measured_copy(value: object, depth: int = 0) -> tuple[Any, int]:
    """Copy a JSON value and count its characters, refusing whatever JSON cannot carry back."""
    if depth > MAX_ARGS_DEPTH:
        raise ValueError(f"args are nested more than {MAX_ARGS_DEPTH} levels deep")
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:
            raise ValueError("text holds a lone surrogate, which is not valid Unicode") from None
        return value, len(value) + 1
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        items, size = _measured_copy(list(value.values()), depth)
        keys, key_size = _measured_copy(list(value), depth)
        return dict(zip(keys, items, strict=True)), size + key_size
    if isinstance(value, list | tuple):
        pairs = [_measured_copy(item, depth + 1) for item in value]
        return [item for item, _ in pairs], 1 + sum(size for _, size in pairs)
    if isinstance(value, int | float):
        if not (abs(value) < 1e300 and math.isfinite(value)):
            raise ValueError("numbers must be finite and below 1e300")
    elif value is not None:
        raise ValueError(f"args must be JSON values, and a {type(value).__name__} is not one")
    return value, 1


def _flat_copy(args: dict[str, Any]) -> tuple[Any, int] | None:
    """The same, quickly, for the usual arguments: nothing but ASCII text."""
    size = 2
    for key, value in args.items():
        if not (isinstance(value, str) and value.isascii() and key.isascii()):
            return None
        size += len(key) + len(value) + 2
    return args, size


class Action(Record):
    """One move. An unknown command or bad arguments make a failed step, not an invalid action."""

    command: str = Field(max_length=200, strict=True)
    args: dict[str, Any] = Field(default_factory=dict)
    metadata: dict[str, Any] | None = Field(
        default=None, exclude=True, repr=False, description="Accepted for the OpenEnv SDK; ignored."
    )

    @field_validator("args")
    @classmethod
    def _within_limits(cls, args: dict[str, Any]) -> dict[str, Any]:
        copy, size = _flat_copy(args) or _measured_copy(args)
        if size > MAX_ARGS_SIZE:
            raise ValueError(f"args hold {size} characters, and the limit is {MAX_ARGS_SIZE}")
        return dict(copy)

    @field_validator("metadata")
    @classmethod
    def _dropped(cls, _metadata: object) -> None:
        return None


class FileRow(Record):
    """A file that the ticket concerns. One that is missing has empty fields and is critical."""

    path: str
    permissions: str = Field(description="Octal, with no leading zero.")
    owner: str
    group: str
    status: Literal["ok", "insecure", "critical"]


class ServiceRow(Record):
    name: str
    state: Literal["enabled", "disabled"] = Field(description="Whether it starts at boot.")
    active: bool = Field(description="Whether it runs now.")


class Observation(Record):
    """All that the agent sees after a reset or a step."""

    host: str
    incident: str
    task_id: str
    description: str
    message: str = Field(description="The ticket.")
    files: tuple[FileRow, ...] = Field(default=(), description="Empty in the blind view.")
    services: tuple[ServiceRow, ...] = Field(default=(), description="Empty in the blind view.")
    logs: tuple[str, ...] = Field(default=(), description="Clue lines; empty in the blind view.")
    steps_remaining: int
    step_count: int
    done: bool
    stdout: str = ""
    stderr: str = ""
    exit_code: int | None = Field(default=None, description="Null when no command ran.")
    output_truncated: bool = False
    unsupported: tuple[str, ...] = Field(
        default=(), description="What this step asked for that the simulation does not model."
    )
    warnings: tuple[str, ...] = ()
    error: str | None = Field(default=None, description="Why the action failed, if it did.")
    end_reason: EndReason | None = None
    score: float | None = Field(default=None, description="Null until the episode ends.")


class StepResult(Record):
    observation: Observation
    reward: float | None = Field(description="Null after a reset.")
    done: bool


class Step(Record):
    """One entry of an episode's history."""

    action: Action
    observation: Observation
    reward: float
    done: bool


class State(Record):
    episode_id: str
    task_id: str
    step_count: int
    max_steps: int
    done: bool
    observation: Observation


class CheckResult(Record):
    name: str
    kind: Literal["goal", "guard"]
    passed: bool
    reason: str


class Penalty(Record):
    name: str
    kind: Literal["trap", "guard", "steps"]
    amount: float = Field(description="What is taken off the score: a positive number.")
    reason: str


class Part(Record):
    """One part of a rubric. The checks whose names start with its name explain it."""

    name: str
    weight: float
    score: float = Field(description="From 0 to 1, before the weight.")


class FileState(Record):
    type: str = Field(description="file, directory, link or special.")
    permissions: str
    owner: str
    group: str
    acl: str = Field(default="", description="Those whom an ACL lets in besides.")
    size: int


class FileChange(Record):
    path: str
    before: FileState | None = Field(description="Null if it was created.")
    after: FileState | None = Field(description="Null if it was removed.")
    diff: str | None = Field(description="Unified; empty for the same content; null if not made.")
    diff_truncated: bool = False


class ServiceState(Record):
    active: bool
    enabled: bool


class ServiceChange(Record):
    name: str
    before: ServiceState
    after: ServiceState


class HostChanges(Record):
    """How the agent left the host, against how it found it."""

    files: tuple[FileChange, ...] = ()
    files_omitted: int = 0
    services: tuple[ServiceChange, ...] = ()


class Grade(Record):
    """A score with its explanation."""

    score: float | None = Field(
        description="Null in a running blind episode, and after a fault of the environment."
    )
    passed: bool
    progress: float | None = Field(default=None, description="The score before penalties.")
    parts: tuple[Part, ...] = Field(default=(), description="Empty unless a rubric gave the score.")
    checks: tuple[CheckResult, ...] = ()
    penalties: tuple[Penalty, ...] = ()
    task_id: str | None = Field(default=None, description="The true id, once the episode ends.")
    changes: HostChanges | None = Field(default=None, description="Once a host's episode ends.")
    unsupported: tuple[str, ...] = Field(
        default=(),
        description="What the agent's work needed during grading that the simulation does not "
        "model. The verdict may then differ from real Debian's.",
    )


class TaskInfo(Record):
    task_id: str
    family: Family
    difficulty: Difficulty
    description: str
    max_steps: int
    backends: tuple[Backend, ...] = Field(default=("sim", "real"), description="Where it can run.")

    @field_serializer("backends")
    def _as_in_json(self, backends: tuple[Backend, ...]) -> list[Backend]:
        return list(backends)

    def require(self, backend: Backend) -> None:
        """Raises ValueError if the task cannot run there."""
        if backend not in self.backends:
            own = self.backends[0]
            why = "triage tasks have no host, so " * (self.family == "triage")
            raise ValueError(
                f"{why}{self.task_id} runs only on the {own} back end, and not on {backend}; "
                f"ask for it with --backend {own}, or backend={own!r}"
            )


class ResetOptions(Record):
    """What a reset may choose. Null means the default."""

    task_id: str | None = Field(default=None, max_length=200, description="See /tasks.")
    seed: int | None = Field(default=None, ge=0, le=MAX_SEED, strict=True)
    episode_id: str | None = Field(default=None, max_length=255)
    view: View | None = None
    backend: Backend | None = None
    max_steps: int | None = Field(
        default=None, ge=1, le=MAX_STEPS, strict=True, description="In place of the task's own."
    )
