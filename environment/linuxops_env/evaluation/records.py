"""What a run stores: its settings, and one record for each episode."""

from datetime import datetime
from typing import Any, Final, Literal, NamedTuple

from pydantic import Field

from linuxops_env._version import __version__
from linuxops_env.agents import finishes
from linuxops_env.agents.completions import Message
from linuxops_env.agents.llm import GaveUp
from linuxops_env.models import (
    Backend,
    Difficulty,
    Family,
    Grade,
    Observation,
    Record,
    Step,
    TaskInfo,
    View,
)
from linuxops_env.tasks import versions

FORMAT_VERSION: Final = 1

Status = Literal["scored", "endpoint_error", "environment_error", "agent_error"]


class Key(NamedTuple):
    """Names one episode of a run. Repeats count from 0."""

    task_id: str
    seed: int
    repeat: int


class PlannedEpisode(NamedTuple):
    info: TaskInfo
    seed: int
    repeat: int

    @property
    def key(self) -> Key:
        return Key(self.info.task_id, self.seed, self.repeat)


class Run(Record):
    """run.json. It holds no key and no salt."""

    version: int = FORMAT_VERSION
    release: str = __version__
    suite: str | None = None
    suite_version: int | None = None
    hosts_version: int = Field(
        default_factory=versions.current,
        description="The version of the suites that made its hosts, also if it played no suite.",
    )
    salted: bool = False
    agent: str = Field(description="solver, oracle, random, llm, mcp, or a user's MODULE:NAME.")
    model: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    context_tokens: int | None = None
    system_prompt: str | None = Field(default=None, description="Null for our own.")
    max_steps: int | None = Field(default=None, description="Null for each task's own.")
    bash_only: bool = False
    text_only: bool = False
    backend: Backend = "sim"
    view: View | None = None
    # These may change when a run is resumed.
    base_url: str | None = None
    repeats: int = 1
    planned: int = 0
    tasks: tuple[str, ...] = Field(default=(), description="As `--tasks` named them.")

    @property
    def has_own_agent(self) -> bool:
        return ":" in self.agent


class ModelReply(Record):
    """What came with one assistant message."""

    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    reasoning: str | None = None
    finish_reason: str | None = None
    model: str | None = Field(default=None, description="As the reply names it.")
    provider: str | None = None

    @property
    def is_cut_off(self) -> bool:
        return finishes.is_cut_off(self.finish_reason)

    @property
    def is_filtered(self) -> bool:
        return finishes.is_filtered(self.finish_reason)


class Episode(Record):
    """One line of episodes.jsonl or errors.jsonl. `task_id` is the true id."""

    version: int = FORMAT_VERSION
    task_id: str
    seed: int
    repeat: int
    family: Family
    difficulty: Difficulty
    status: Status
    score: float | None = Field(default=None, ge=0, le=1, description="Null after an error.")
    passed: bool = False
    error: str | None = None
    gave_up: GaveUp | None = Field(default=None, description="Why the loop submitted by itself.")
    started_at: datetime
    seconds: float = 0.0
    grade: Grade | None = None
    causes: dict[str, str] | None = Field(
        default=None, description="Of a mixed task: each kind of fault, and the goal it breaks."
    )
    first: Observation | None = None
    steps: tuple[Step, ...] = ()
    messages: tuple[Message, ...] = Field(default=(), description="Empty if nothing was said.")
    with_tools: bool = True
    tools_refused: str | None = Field(default=None, description="Why it was played in text.")
    offered: tuple[str, ...] = Field(default=(), description="Empty if all commands were.")
    replies: tuple[ModelReply, ...] = ()

    @property
    def key(self) -> Key:
        return Key(self.task_id, self.seed, self.repeat)

    @property
    def total_reward(self) -> float:
        return round(sum(step.reward for step in self.steps), 6)

    @property
    def traps(self) -> list[str]:
        return [p.name for p in (self.grade.penalties if self.grade else ()) if p.kind == "trap"]

    @property
    def unsupported(self) -> list[str]:
        return [name for step in self.steps for name in step.observation.unsupported]

    @property
    def unsupported_in_grading(self) -> tuple[str, ...]:
        """The score stands, but may be lower than on real Debian."""
        return self.grade.unsupported if self.grade else ()

    @property
    def ending(self) -> str:
        if self.status != "scored":
            return self.status
        return self.gave_up or str(self.steps[-1].observation.end_reason)

    def tokens(self, kind: Literal["prompt_tokens", "completion_tokens"]) -> int | None:
        """None where the endpoint did not count them."""
        counts = [n for reply in self.replies if (n := getattr(reply, kind)) is not None]
        return sum(counts) if counts else None


class EncodedEpisode(NamedTuple):
    """An episode as a worker hands it over: encoded there, so that the writer has little to do."""

    text: bytes
    status: Status
    passed: bool
    error: str | None
    tools_refused: str | None

    @classmethod
    def of(cls, episode: Episode) -> "EncodedEpisode":
        text = episode.model_dump_json()
        # Some readers take these for line ends.
        for separator in "\x85\u2028\u2029":
            text = text.replace(separator, f"\\u{ord(separator):04x}")
        about = (episode.status, episode.passed, episode.error, episode.tools_refused)
        return cls(f"{text}\n".encode(), *about)
