"""The shape that every shell task shares, and the world that runs it."""

import copy
import errno
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Final, Self

from linuxops_env.actions import Bash, Command, Submit, command_set
from linuxops_env.grader import Stage, printable, scored
from linuxops_env.host.protocol import Host, HostSource
from linuxops_env.models import CheckResult, Difficulty, Grade, TaskInfo
from linuxops_env.reward import at_the_end
from linuxops_env.tasks.base import (
    Guidance,
    Outcome,
    Scenario,
    Solution,
    Solutions,
    Task,
    TaskRandom,
    scripted,
)
from linuxops_env.tasks.changes import host_changes
from linuxops_env.tasks.hosts import perform

WORKSPACE: Final = "/workspace"
MAX_STEPS: Final = 20
_COMMANDS: Final = command_set(Bash, Submit)
_NOT_JUDGED_YET: Final = Grade(score=None, passed=False)

# Says what is wrong with the agent's work, or gives None.
Verifier = Callable[[Host], str | None]


@dataclass(frozen=True)
class Assignment:
    """One instance of a shell task. The solutions are bash scripts, each run as one step.

    `refusal` is the error for a verifier that needs what the simulation does not model.
    """

    prompt: str
    prepare: Callable[[Host], None]
    verify: Verifier
    oracle: str | None
    alternatives: Mapping[str, str] = field(default_factory=dict)
    cheats: Mapping[str, str] = field(default_factory=dict)
    refusal: Callable[[Sequence[str]], Exception] = ValueError

    def solutions(self) -> Solutions:
        def played(scripts: Mapping[str, str]) -> dict[str, Solution]:
            return {name: scripted(Bash(script=script)) for name, script in scripts.items()}

        oracle = None if self.oracle is None else scripted(Bash(script=self.oracle))
        return Solutions(oracle, played(self.alternatives), played(self.cheats))


class ShellWorld:
    def __init__(self, given: Assignment, open_host: Callable[[], Host]) -> None:
        self._given, self._open_host, self._host = given, open_host, open_host()

    def act(self, command: Command) -> Outcome:
        if isinstance(command, Submit):
            return Outcome(finished=True)
        return perform(self._host, command)

    def grade(self, stage: Stage) -> Grade:
        if stage != "final":
            return _NOT_JUDGED_YET
        changes = host_changes(self._host, {})
        problem, needs = self._verify(self._host)
        if needs:
            self._require_sound_task()
        passed, reason = problem is None, printable(problem or "holds")
        check = CheckResult(name="verifier", kind="goal", passed=passed, reason=reason)
        grade = scored([check], [], float(passed))
        return grade.model_copy(update={"changes": changes, "unsupported": needs})

    def _verify(self, host: Host) -> tuple[str | None, tuple[str, ...]]:
        """What is wrong, and what the verifier met that is not modelled."""
        earlier = len(host.unsupported())
        return self._given.verify(host), (*dict.fromkeys(host.unsupported()[earlier:]),)

    def _require_sound_task(self) -> None:
        """A verifier may run the agent's work, which must never be a way to go unscored.

        So it is the task's fault only if the task's own solution, or doing nothing, meets it too.
        """
        with closing(self._open_host()) as host:
            host.bash(self._given.oracle or "")
            if needs := self._verify(host)[1]:
                raise self._given.refusal(needs)

    def guidance(self, grade: Grade) -> Guidance:
        return Guidance()

    def fork(self) -> Self:
        clone = copy.copy(self)
        clone._host = self._host.fork()
        return clone

    def close(self) -> None:
        self._host.close()


def _make_directory(host: Host, directory: str, task_id: str) -> None:
    try:
        found = host.stat(directory)
        if found is None:
            host.mkdir(directory)
        elif not found.is_directory:
            raise NotADirectoryError(errno.ENOTDIR, "Not a directory")
    except OSError as error:
        raise ValueError(
            f"the task {task_id}: field 'directory': cannot make {directory}: {error.strerror}"
        ) from None


def shell_task(
    task_id: str,
    difficulty: Difficulty,
    description: str,
    generate: Callable[[TaskRandom], Assignment],
    *,
    max_steps: int = MAX_STEPS,
    directory: str = WORKSPACE,
) -> Task:
    def build(rng: TaskRandom) -> Scenario:
        given, entropy = generate(rng), rng.randbytes(8)

        def prepared(hosts: HostSource) -> Host:
            host = hosts.open(entropy=entropy)
            try:
                _make_directory(host, directory, task_id)
                given.prepare(host)
            except BaseException:
                host.close()
                raise
            host.start_in(directory)
            host.checkpoint()
            return host

        return Scenario(
            host="host01",
            incident="shell_task",
            ticket=f"{given.prompt.strip()}\n\nYour shell starts in {directory}.",
            start=lambda hosts: ShellWorld(given, partial(prepared, hosts)),
            reward=at_the_end,
            solutions=given.solutions,
        )

    info = TaskInfo(
        task_id=task_id,
        family="shell",
        difficulty=difficulty,
        description=description,
        max_steps=max_steps,
    )
    return Task(info, _COMMANDS, build)
