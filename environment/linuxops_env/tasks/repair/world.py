"""A host under repair, with its grader and the tables of the guided view."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Final, Literal, Self

from linuxops_env.actions import Command, Submit
from linuxops_env.grader import Check, Examiner, Grader, ServiceTrap, Stage, printable
from linuxops_env.host.protocol import FileInfo, Host, HostInspector, UnitInfo
from linuxops_env.models import FileRow, Grade, ServiceRow
from linuxops_env.tasks.base import Guidance, Outcome
from linuxops_env.tasks.changes import host_changes
from linuxops_env.tasks.hosts import perform

# A report searches all that the agent wrote for secrets.
GLANCE_BYTES: Final = 2**16


@dataclass(frozen=True)
class Rubric:
    """What is graded, and what the guided view lists. `services` maps shown names to units.

    `examiner` is called at reset, once the host's checkpoint is made.
    """

    checks: Sequence[Check] = ()
    traps: Sequence[ServiceTrap] = ()
    files: Sequence[str] = ()
    secrets: frozenset[str] = frozenset()
    services: Mapping[str, str] = field(default_factory=dict)
    logs: tuple[str, ...] = ()
    examiner: Callable[[Host], Examiner] | None = None
    ends_when_solved: bool = True
    false_alarm: bool = False


class RepairWorld:
    def __init__(self, host: Host, rubric: Rubric, seen: Mapping[str, str | None] = {}) -> None:
        """`seen` has what the set-up has just found of some checks, which spares their probes."""
        host.checkpoint()
        self._host, self._rubric = host, rubric
        self._grader = Grader(
            host,
            rubric.checks,
            rubric.traps,
            rubric.examiner(host) if rubric.examiner else None,
            ends_when_solved=rubric.ends_when_solved,
            false_alarm=rubric.false_alarm,
        )
        self._claims_no_fault = False
        # Probing a host is dear, so this is kept until the next command runs on it.
        self._standing: Grade | None = self._grader.grade(host, "step", seen=seen)
        self._units_at_reset = {name: host.unit(unit) for name, unit in rubric.services.items()}

    def act(self, command: Command) -> Outcome:
        if isinstance(command, Submit):
            self._claims_no_fault = command.verdict == "no_fault"
            return Outcome(finished=True)
        self._standing = None
        outcome = perform(self._host, command)
        if self._rubric.checks:
            self._grader.watch(self._host)
        return outcome

    def grade(self, stage: Stage) -> Grade:
        host = self._host
        if stage == "glance":
            stage = "report" if _bytes_added(host) <= GLANCE_BYTES else "step"
        if stage == "step":
            self._standing = self._standing or self._grader.grade(host, stage)
            return self._standing
        if stage == "report":
            return self._grader.grade(host, stage)
        # First, because the final grading may reboot the host.
        units = {name: host.unit(unit) for name, unit in self._rubric.services.items()}
        changes = host_changes(host, {n: (self._units_at_reset[n], u) for n, u in units.items()})
        grade = self._grader.grade(host, stage, claims_no_fault=self._claims_no_fault)
        return grade.model_copy(update={"changes": changes})

    def guidance(self, grade: Grade) -> Guidance:
        host, rubric = self._host, self._rubric
        failing = {check.name for check in grade.checks if not check.passed}
        flagged = {check.path for check in rubric.checks if check.name in failing}
        return Guidance(
            tuple(
                _file_row(path, _access(info), path in rubric.secrets, path in flagged)
                for path, info in zip(rubric.files, map(host.stat, rubric.files), strict=True)
            ),
            tuple(_service_row(name, host.unit(unit)) for name, unit in rubric.services.items()),
            rubric.logs,
            solved=bool(grade.checks) and not failing and rubric.ends_when_solved,
        )

    def fork(self) -> Self:
        clone = copy.copy(self)
        clone._host, clone._grader = self._host.fork(), copy.copy(self._grader)
        return clone

    def close(self) -> None:
        self._host.close()


def _bytes_added(host: HostInspector) -> int:
    sizes = ((was.size if was else 0, now.size) for _, was, now in host.changes() if now)
    return sum(max(256, now - was) for was, now in sizes)


def _access(info: FileInfo | None) -> tuple[int, str, str] | None:
    return None if info is None else (info.mode, info.owner, info.group)


@lru_cache(maxsize=4096)
def _file_row(
    path: str, access: tuple[int, str, str] | None, secret: bool, flagged: bool
) -> FileRow:
    if access is None:
        return FileRow(path=path, permissions="", owner="", group="", status="critical")
    mode, owner, group = access
    status: Literal["ok", "insecure", "critical"] = "insecure" if flagged else "ok"
    if mode & (0o006 if secret else 0o002):
        status = "critical"
    return FileRow(
        path=path,
        permissions=f"{mode:o}",
        owner=printable(owner),
        group=printable(group),
        status=status,
    )


@lru_cache(maxsize=256)
def _service_row(name: str, unit: UnitInfo) -> ServiceRow:
    return ServiceRow(
        name=name, state="enabled" if unit.enabled else "disabled", active=unit.active
    )
