"""From one request to all the jobs that it implies, through the units' dependencies."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Final

from linuxops_env.host.formats.unit_syntax import Name
from linuxops_env.host.sim.kernel.journal_entries import ERROR
from linuxops_env.host.sim.systemd.unit import Unit

if TYPE_CHECKING:
    from linuxops_env.host.sim.systemd.manager import UnitManager

_LOAD_PROBLEMS: Final = {
    "not-found": "not found.",
    "masked": "is masked.",
    "bad-setting": "has a bad unit file setting.",
    "error": "failed to load properly, please adjust/correct and reload service manager: "
    "Bad message",
}
MAX_DEPTH: Final = 60
JOB_WORK: Final = 15
_QUICK_ROUNDS: Final = 12


class Refused(Exception):
    """`status` is systemctl's, and `hint` whether it goes on to point to the logs."""

    def __init__(self, message: str, status: int = 1, *, hint: bool = False) -> None:
        super().__init__(message)
        self.status, self.hint = status, hint


def load_problem(unit: Unit) -> str:
    return f"Unit {unit.name} {_LOAD_PROBLEMS[unit.load]}"


def is_after(later: Unit, earlier: Unit) -> bool:
    if later.has("After", earlier.name) or earlier.has("Before", later.name):
        return True
    # A target waits for what it pulls in, unless told the opposite.
    return (
        later.kind == "target"
        and (later.has("Wants", earlier.name) or later.has("Requires", earlier.name))
        and later.flag("DefaultDependencies", True)
        and earlier.flag("DefaultDependencies", True)
        and not later.has("Before", earlier.name)
        and not earlier.has("After", later.name)
    )


def waits(jobs: Sequence[tuple[Unit, str]]) -> dict[str, list[str]]:
    """For each unit with a job, the units whose jobs must end first."""
    by_name = {unit.name: (unit, kind) for unit, kind in jobs}
    found: dict[str, list[str]] = {name: [] for name in by_name}
    for unit, kind in jobs:
        for name in sorted(by_name.keys() & unit.names):
            first, second = _who_waits(unit, kind, *by_name[name])
            if first:
                found[unit.name].append(name)
            if second:
                found[name].append(unit.name)
    return found


def _clears_quickly(graph: Mapping[str, list[str]]) -> bool:
    """Whether a few rounds of jobs would leave none waiting, which rules out a cycle."""
    left = dict(graph)
    for _ in range(_QUICK_ROUNDS):
        for name in [*left]:
            if left.keys().isdisjoint(left[name]):
                del left[name]
        if not left:
            return True
    return False


# Most pairs are of stock units, which hosts share.
@lru_cache(maxsize=1024)
def _who_waits(unit: Unit, kind: str, other: Unit, other_kind: str) -> tuple[bool, bool]:
    return _must_wait(unit, kind, other, other_kind), _must_wait(other, other_kind, unit, kind)


def _must_wait(unit: Unit, kind: str, other: Unit, other_kind: str) -> bool:
    """Stops run in the reverse of the order of starts, and before them."""
    stops = ("stop", "restart")
    return (kind not in stops and is_after(unit, other)) or (
        other_kind in stops and is_after(other, unit)
    )


class Transaction:
    """`jobs` gives each unit its kind of job: start, stop, restart, reload or verify."""

    def __init__(self, manager: "UnitManager", name: str, kind: str) -> None:
        self._manager = manager
        self.jobs: dict[str, str] = {}
        self._essential: set[str] = set()
        self._add(name, kind, essential=True, depth=0)
        self.jobs = {
            unit: job
            for unit, job in self.jobs.items()
            if unit == name or self._has_effect(unit, job)
        }
        self._break_cycles()

    def _add(self, name: str, kind: str, *, essential: bool, depth: int) -> None:
        manager, present = self._manager, self.jobs.get(name)
        manager.machine.budget.spend(JOB_WORK)
        unit = manager.load(name)
        self._check(unit, kind, depth)
        if present and (present == "stop") != (kind == "stop"):
            if essential and name in self._essential:
                raise Refused(f"Transaction contains conflicting jobs for {name}.", hint=True)
            if not essential:
                return
        elif present in (kind, "restart") or (present and kind == "verify"):
            if essential:
                self._essential.add(name)
            return
        self.jobs[name] = kind
        if essential:
            self._essential.add(name)
        for other, other_kind, needed in self._implied(unit, kind):
            try:
                self._add(other, other_kind, essential=essential and needed, depth=depth + 1)
            except Refused:
                # This job stays, so a unit that is only wanted starts without what it requires.
                if needed:
                    raise

    def _check(self, unit: Unit, kind: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            self._manager.machine.note_unsupported("systemd: so long a chain of dependencies")
            raise Refused("Too many levels of dependencies.")
        if "@" in unit.name and Name.of(unit.name).instance == "":
            raise Refused(f"Unit name {unit.name} is missing the instance name.", hint=True)
        if kind != "stop" and unit.load != "loaded":
            broken = unit.load in ("bad-setting", "error")
            raise Refused(load_problem(unit), 5 if unit.load == "not-found" else 1, hint=broken)
        if kind == "reload" and not unit.commands.get("ExecReload"):
            raise Refused(f"Job type reload is not applicable for unit {unit.name}.", 3)

    def _implied(self, unit: Unit, kind: str) -> list[tuple[str, str, bool]]:
        manager = self._manager
        implied: list[tuple[str, str, bool]] = []
        if kind in ("start", "restart"):
            implied += unit.pulled_in
            implied += [(name, "stop", False) for name in manager.naming(unit.name, "Conflicts")]
        if kind in ("stop", "restart"):
            dependants = manager.naming(unit.name, "Requires", "Requisite", "BindsTo", "PartOf")
            implied += [
                (name, kind, kind == "stop")
                for name in dependants
                if kind == "stop" or not manager.state(name).is_down
            ]
        return implied

    def _has_effect(self, name: str, kind: str) -> bool:
        state = self._manager.state(name)
        done = state.is_down if kind == "stop" else state.is_up and kind in ("start", "verify")
        return not done or self._manager.jobs.kind_for(name) is not None

    def _break_cycles(self) -> None:
        manager = self._manager
        while True:
            manager.machine.budget.spend(JOB_WORK * len(self.jobs))
            graph = waits([(manager.load(name), kind) for name, kind in self.jobs.items()])
            if _clears_quickly(graph):
                return
            try:
                TopologicalSorter(graph).prepare()
            except CycleError as error:
                self._drop_one(error.args[1])
            else:
                return

    def _drop_one(self, cycle: list[str]) -> None:
        first, say = cycle[0], self._manager.say
        say(first, f"{first}: Found ordering cycle on {cycle[1]}/{self.jobs[cycle[1]]}", ERROR)
        spare = next((name for name in cycle if name not in self._essential), None)
        if spare is None:
            raise Refused("Transaction order is cyclic. See system logs for details.", hint=True)
        start = f"starting with {first}/{self.jobs[first]}"
        deleted = f"Job {spare}/{self.jobs.pop(spare)} deleted to break ordering cycle"
        say(first, f"{first}: {deleted} {start}", ERROR)
