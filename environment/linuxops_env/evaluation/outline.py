"""What is kept in memory of a stored episode: its figures, and where the whole of it lies."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from sys import intern
from typing import Final, NamedTuple, Self

from linuxops_env.evaluation import causes
from linuxops_env.evaluation.records import Episode, Key, Status
from linuxops_env.models import Difficulty, Family
from linuxops_env.tasks import versions

_LONGEST: Final = 200


class StoredAt(NamedTuple):
    path: Path
    offset: int


class Replies(NamedTuple):
    """`cut_off` and `filtered` are None where no reply says how it ended."""

    cut_off: int | None
    filtered: int | None
    # How many named each model and provider. A name that was not given is empty.
    named: tuple[tuple[str, str, int], ...]

    @classmethod
    def of(cls, episode: Episode) -> Self:
        replies = episode.replies
        names = Counter((shorten(r.model or ""), shorten(r.provider or "")) for r in replies)
        named = tuple((model, provider, count) for (model, provider), count in names.items())
        if all(reply.finish_reason is None for reply in replies):
            return cls(None, None, named)
        return cls(sum(r.is_cut_off for r in replies), sum(r.is_filtered for r in replies), named)


class Mixed(NamedTuple):
    """What tells the causes of a mixed task, and what became of them."""

    recorded: causes.Causes | None
    goals: Mapping[str, bool]

    @classmethod
    def of(cls, episode: Episode) -> Self:
        checks = episode.grade.checks if episode.grade else ()
        goals = {intern(check.name): check.passed for check in checks if check.kind == "goal"}
        return cls(episode.causes, goals)


@dataclass(frozen=True, slots=True)
class Outline:
    place: StoredAt
    key: Key
    family: Family
    difficulty: Difficulty
    status: Status
    score: float | None
    passed: bool
    total_reward: float
    steps: int
    ending: str
    seconds: float
    prompt_tokens: int | None
    completion_tokens: int | None
    traps: tuple[str, ...]
    unsupported: tuple[str, ...]
    unsupported_in_grading: tuple[str, ...]
    replies: Replies
    with_tools: bool
    tools_refused: str | None
    mixed: Mixed | None

    @classmethod
    def of(cls, episode: Episode, place: StoredAt) -> Self:
        return cls(
            place=place,
            key=episode.key,
            family=episode.family,
            difficulty=episode.difficulty,
            status=episode.status,
            score=episode.score,
            passed=episode.passed,
            total_reward=episode.total_reward,
            steps=len(episode.steps),
            ending=episode.ending,
            seconds=episode.seconds,
            prompt_tokens=episode.tokens("prompt_tokens"),
            completion_tokens=episode.tokens("completion_tokens"),
            traps=_shared(episode.traps),
            unsupported=_shared(episode.unsupported),
            unsupported_in_grading=_shared(episode.unsupported_in_grading),
            replies=Replies.of(episode),
            with_tools=episode.with_tools,
            tools_refused=episode.tools_refused and shorten(episode.tools_refused),
            mixed=Mixed.of(episode) if episode.task_id.startswith(causes.MIXED) else None,
        )

    @property
    def causes(self) -> dict[str, causes.Verdict] | None:
        """Empty for a false alarm. None if the task is not mixed, or they cannot be told."""
        if self.mixed is None or self.mixed.recorded is None:
            return None
        return causes.verdicts(self.mixed.recorded, self.mixed.goals)

    def is_redrawn(self, one: int, other: int) -> bool:
        """Whether its task and seed make different hosts in these two versions of the suites."""
        return versions.is_redrawn(self.key.task_id, self.family, one, other)


def shorten(text: str, longest: int = _LONGEST) -> str:
    """On one line. An endpoint's words can quote a whole reply."""
    line = " ".join(text.split())
    return intern(line if len(line) <= longest else f"{line[: longest - 3]}...")


def _shared(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(intern, names))
