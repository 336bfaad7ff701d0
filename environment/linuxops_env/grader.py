"""Checks in, Grade out: the only place where a host's state meets a task's goal."""

import errno
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Final, Literal, Protocol

from linuxops_env.host.protocol import (
    FileInfo,
    Host,
    HostInspector,
    OverloadedError,
    OversizedError,
)
from linuxops_env.models import CheckResult, Grade, Penalty

# "step" follows every action and leaves out what only counts at the end. "report" is a trainer's
# look at a running episode. "glance" is "report" while that is cheap, and otherwise "step". Only
# "final" may give reasons that hold expected values.
Stage = Literal["step", "glance", "report", "final"]

GUARD_COST: Final = 0.2
WIDE_OPEN_COST: Final = 0.3
WIDE_OPEN: Final = "mode 777"
# How a host that the agent has frozen, filled or rearranged refuses the grader's new data.
_REFUSED_WRITE: Final = frozenset(
    {
        errno.EPERM, errno.EACCES, errno.EROFS, errno.ENOSPC, errno.EISDIR, errno.ENOTDIR,
        errno.EEXIST, errno.ELOOP, errno.ENOENT, errno.ENXIO, errno.EINVAL, errno.ENAMETOOLONG,
    }
)  # fmt: skip


@dataclass(frozen=True)
class Check:
    """`problem` says what is wrong with the host, or gives None.

    A goal is false at reset, and a guard true. The name is shown before the end, so it holds no
    expected value. A check with a `path` depends on that file alone, and marks its row in the
    guided view. One with no `problem` is left to the examiner; such a goal counts as open until
    the end. A goal's share of the progress goes by its `weight`.
    """

    name: str
    kind: Literal["goal", "guard"]
    problem: Callable[[Host], str | None] | None = None
    path: str | None = None
    weight: float = 1.0


class Examiner(Protocol):
    """Judges many checks in one pass. It gives the name of each that fails, and why."""

    def survey(self, host: Host) -> Iterator[tuple[str, str]]:
        """The host as it stands, which is left unchanged."""

    def final_stages(self, host: Host) -> Iterator[tuple[str, str]]:
        """The survey, and then whatever the host is put through at the end."""


@dataclass(frozen=True)
class ServiceTrap:
    """A service that must stay up: stopping or disabling it costs, even if that is undone."""

    name: str
    unit: str
    cost: float


def scored(checks: Sequence[CheckResult], penalties: Sequence[Penalty], progress: float) -> Grade:
    score = round(min(1.0, max(0.0, progress - sum(p.amount for p in penalties))), 9)
    return Grade(
        score=score,
        passed=score == 1.0,
        progress=progress,
        checks=tuple(checks),
        penalties=tuple(penalties),
    )


def _is_backup(host: HostInspector, path: str, originals: Mapping[str, FileInfo]) -> bool:
    """Whether a file is a new copy of one of the originals. A log may have grown since reset."""
    info = host.stat(path)
    if info is None or path in originals or any(info.inode == o.inode for o in originals.values()):
        return False
    content = host.read(path)
    initial = (host.read_initial(original) for original in originals)
    return content is not None and any(content.startswith(text) for text in initial if text)


def _wide_open(host: HostInspector) -> dict[str, FileInfo]:
    return {p: info for p, info in host.world_writable().items() if info.mode & 0o777 == 0o777}


class Grader:
    """Grades one repair episode. Its only memory is which traps have been sprung.

    With `ends_when_solved`, a step that meets the last goal has its guards judged too. In a
    `false_alarm` the verdict is the goal.
    """

    def __init__(
        self,
        host: Host,
        checks: Sequence[Check],
        traps: Sequence[ServiceTrap],
        examiner: Examiner | None,
        *,
        ends_when_solved: bool,
        false_alarm: bool,
    ) -> None:
        self._checks, self._traps, self._examiner = checks, traps, examiner
        self._weights = [check.weight for check in checks if check.kind == "goal"]
        self._ends_when_solved, self._false_alarm = ends_when_solved, false_alarm
        self._open_at_reset = self._open = _wide_open(host)
        self._sprung: tuple[Penalty, ...] = ()
        # Spares a step the checks on files that it did not touch. Replaced, as forks share it.
        self._judged: dict[str, tuple[FileInfo | None, CheckResult]] = {}

    def watch(self, host: HostInspector) -> None:
        """Spring the traps that the host's state calls for. Call it after every step."""
        sprung = {penalty.name for penalty in self._sprung}
        before, self._open = self._open, _wide_open(host)
        if WIDE_OPEN not in sprung and self._open.keys() - before.keys():
            known = {info.inode for info in before.values()}
            for path, info in self._open.items():
                is_new = path not in before and info.inode not in known
                if is_new and not _is_backup(host, path, self._open_at_reset):
                    self._spring(WIDE_OPEN, WIDE_OPEN_COST, f"{printable(path)} was set to 777")
                    break
        for trap in self._traps:
            name = f"{trap.name} down"
            if name not in sprung and not all(host.unit(trap.unit)):
                self._spring(name, trap.cost, f"{trap.name} was stopped or disabled")

    def _spring(self, name: str, cost: float, reason: str) -> None:
        self._sprung += (Penalty(name=name, kind="trap", amount=cost, reason=reason),)

    def grade(
        self,
        host: Host,
        stage: Stage,
        *,
        claims_no_fault: bool = False,
        seen: Mapping[str, str | None] = {},
    ) -> Grade:
        """`seen` has the problems of checks that have just been tried, by name."""
        unsupported_before = len(host.unsupported())
        known, self._judged = self._judged if stage == "step" else {}, {}

        def judge(check: Check) -> CheckResult:
            info = host.stat(check.path) if check.path else None
            last = known.get(check.name)
            if last is None or info is None or last[0] != info:
                problem = self._problem(host, check, stage, claims_no_fault, seen)
                if problem is not None and stage != "final":
                    problem = "does not hold"
                last = (info, _result(check.name, check.kind, problem))
            self._judged[check.name] = last
            return last[1]

        results = [judge(check) for check in self._checks if check.kind == "goal"]
        # Guards that survey the whole host are dear, and decide nothing while a goal is open.
        survey = stage != "step" or (self._ends_when_solved and all(r.passed for r in results))
        guards = [judge(c) for c in self._checks if c.kind == "guard" and (survey or c.path)]
        found = self._examined(host, stage) if survey else {}
        if not self._false_alarm:
            results = [_unless(found, result) for result in results]
        guards = [_unless(found, result) for result in guards]
        met_weight = sum(w for w, r in zip(self._weights, results, strict=True) if r.passed)
        progress = met_weight / sum(self._weights) if results else 0.0
        broken = [
            Penalty(name=guard.name, kind="guard", amount=GUARD_COST, reason=guard.reason)
            for guard in guards
            if not guard.passed and stage != "step"
        ]
        grade = scored(results + guards, [*self._sprung, *broken], progress)
        met = host.unsupported()[unsupported_before:] if stage == "final" else ()
        return grade.model_copy(update={"unsupported": (*dict.fromkeys(met),)}) if met else grade

    def _problem(
        self, host: Host, check: Check, stage: Stage, claim: bool, seen: Mapping[str, str | None]
    ) -> str | None:
        if check.kind == "goal" and self._false_alarm:
            return None if claim else "nothing was wrong, so the verdict should have been no_fault"
        if check.kind == "goal" and claim:
            return "the verdict was no_fault, but the fault was real"
        if check.name in seen:
            return seen[check.name]
        if check.problem is not None:
            return check.problem(host)
        return "not judged yet" if check.kind == "goal" and stage != "final" else None

    def _examined(self, host: Host, stage: Stage) -> dict[str, str]:
        """The first problem of each check."""
        found: dict[str, str] = {}
        if self._examiner is None:
            return found
        if stage != "final":
            try:
                return {name: "does not hold" for name, _ in self._examiner.survey(host)}
            except OversizedError:
                return {check.name: "does not hold" for check in self._checks}
        try:
            for name, reason in self._examiner.final_stages(host):
                found.setdefault(name, reason)
            return found
        except OverloadedError as error:
            cut_short = f"something on the host runs without end: {error}"
        except OversizedError as error:
            cut_short = f"the host cannot be examined: {error}"
        except OSError as error:
            if error.errno not in _REFUSED_WRITE:
                raise
            cut_short = f"new data could not be written to {error.filename}: {error.strerror}"
        # What could not be seen to hold does not count as holding.
        unproven = (c for c in self._checks if (c.kind == "goal") != self._false_alarm)
        return {check.name: cut_short for check in unproven} | found


def _unless(found: Mapping[str, str], result: CheckResult) -> CheckResult:
    is_overturned = result.passed and result.name in found
    return _result(result.name, result.kind, found[result.name]) if is_overturned else result


def printable(text: str) -> str:
    """File names need not be UTF-8, but a report must be."""
    return text.encode(errors="replace").decode()


@lru_cache(maxsize=4096)
def _result(name: str, kind: Literal["goal", "guard"], problem: str | None) -> CheckResult:
    return CheckResult(
        name=name, kind=kind, passed=problem is None, reason=printable(problem or "holds")
    )
