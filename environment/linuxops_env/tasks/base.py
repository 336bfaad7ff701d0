"""What a task is, and what the engine asks of the world that it builds."""

import random
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import Final, NamedTuple, Protocol, Self

from linuxops_env.actions import Command, CommandSet
from linuxops_env.grader import Stage
from linuxops_env.host.protocol import HostSource
from linuxops_env.models import (
    Action,
    FileRow,
    Grade,
    Observation,
    ServiceRow,
    TaskInfo,
    View,
)
from linuxops_env.reward import RewardRule

REMEMBERED_INSTANCES: Final = 128

# Plays from the first observation: it yields an action, and is sent the next observation.
# If the episode is still running when it returns, the player submits.
Solution = Callable[[Observation], Generator[Action, Observation, None]]


def scripted(*commands: Command) -> Solution:
    def play(_first: Observation) -> Generator[Action, Observation, None]:
        for command in commands:
            yield command.action()

    return play


@dataclass(frozen=True)
class Solutions:
    """The oracle and every alternative must pass, and no cheat may.

    `generic_cheats` know nothing of the task, so the twin does not replay them.
    """

    oracle: Solution | None
    alternatives: Mapping[str, Solution] = field(default_factory=dict)
    cheats: Mapping[str, Solution] = field(default_factory=dict)
    generic_cheats: Mapping[str, Solution] = field(default_factory=dict)


class TaskRandom(random.Random):
    """Seeded from the task's id and the seed together, so that no two instances are related."""

    def __init__(self, task_id: str, seed: int) -> None:
        super().__init__(f"{task_id}\0{seed}")
        self.instance = seed


class Outcome(NamedTuple):
    """What one action did. `error` marks a failed step; `finished` asks to end the episode."""

    stdout: str = ""
    stderr: str = ""
    exit_code: int | None = None
    truncated: bool = False
    unsupported: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    error: str | None = None
    finished: bool = False


class Guidance(NamedTuple):
    """What the guided view adds. `solved` ends the episode there."""

    files: tuple[FileRow, ...] = ()
    services: tuple[ServiceRow, ...] = ()
    logs: tuple[str, ...] = ()
    solved: bool = False


class World(Protocol):
    """One running instance of a scenario, with its grader."""

    def act(self, command: Command) -> Outcome: ...

    def grade(self, stage: Stage) -> Grade:
        """Changes the world only at the final stage, after which nothing else is asked of it."""

    def guidance(self, grade: Grade) -> Guidance: ...

    def fork(self) -> Self: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Scenario:
    """One instance of a task. It holds the answers, and is never sent to a client.

    `solutions` is built on demand, to keep resets fast, and is None where there is no goal.
    `shown_id` and `shown_description` stand in for the task's own where those name the cause.
    `settle` gives the final grade from the world's and the count of steps, failed ones included.
    `causes` are the kinds of fault in a generated incident, each with the goal that it breaks.
    """

    host: str
    incident: str
    ticket: str
    start: Callable[[HostSource], World]
    reward: RewardRule
    solutions: Callable[[], Solutions] | None = None
    shown_id: str | None = None
    shown_description: str | None = None
    settle: Callable[[Grade, int], Grade] | None = None
    causes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    """`oracle_score` is the least that the oracle must score in the conformance suite.

    With `masks_tokens`, access tokens in an action are masked before it is performed or recorded.
    With `slow_to_start`, the simulated start of each recent seed is kept.
    `packages` are Debian's, which the real back end installs besides its usual ones.
    """

    info: TaskInfo
    commands: CommandSet
    build: Callable[[TaskRandom], Scenario]
    view: View = "blind"
    oracle_score: float = 1.0
    masks_tokens: bool = False
    slow_to_start: bool = False
    packages: tuple[str, ...] = ()

    def scenario(self, seed: int) -> Scenario:
        if self.slow_to_start:
            return _remembered(self.build, self.info.task_id, seed)
        return self.build(TaskRandom(self.info.task_id, seed))


@lru_cache(maxsize=REMEMBERED_INSTANCES)
def _remembered(build: Callable[[TaskRandom], Scenario], task_id: str, seed: int) -> Scenario:
    """A trainer resets one instance many times over, and each time after the first is a fork."""
    scenario = build(TaskRandom(task_id, seed))

    @cache
    def pristine(hosts: HostSource) -> World:
        # A fork holds no thread or interpreter, and nobody closes what the cache drops.
        with closing(scenario.start(hosts)) as world:
            return world.fork()

    def start(hosts: HostSource) -> World:
        return pristine(hosts).fork() if hosts.is_simulated else scenario.start(hosts)

    return replace(scenario, start=start)
