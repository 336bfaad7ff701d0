"""The queue of jobs: when each may run, how it ends, and what the journal says of it."""

from typing import TYPE_CHECKING, Final, NamedTuple

from linuxops_env.host.sim.kernel.journal_entries import ERROR, INFO, WARNING
from linuxops_env.host.sim.systemd import conditions
from linuxops_env.host.sim.systemd.sockets import close_descriptors
from linuxops_env.host.sim.systemd.transaction import JOB_WORK, Refused, Transaction, waits
from linuxops_env.host.sim.systemd.unit import Unit
from linuxops_env.host.sim.systemd.values import without_effect

if TYPE_CHECKING:
    from linuxops_env.host.sim.systemd.manager import UnitManager

REMEMBERED_RESULTS: Final = 64
_STARTED: Final = {"target": "Reached target", "slice": "Created slice", "socket": "Listening on"}
_STOPPED: Final = {"target": "Stopped target", "slice": "Removed slice", "socket": "Closed"}
_FAILURES: Final = {
    "failed": "Failed to start {}.",
    "dependency": "Dependency failed for {}.",
    "assert": "Assertion failed for {}.",
    "unsupported": "Starting of {} not supported.",
}


class UnitJob(NamedTuple):
    id: int
    kind: str
    running: bool = False


class Outcome(NamedTuple):
    """`result` is the job's, and `cause` the unit's at that moment."""

    result: str
    cause: str


class JobQueue:
    """A unit has at most one job, so they are kept by its name."""

    def __init__(self, manager: "UnitManager") -> None:
        self._manager = manager
        self.pending: dict[str, UnitJob] = {}
        self._outcomes: dict[int, Outcome] = {}
        self._last_id = 0
        # Worked out again whenever a job is added or changes its kind.
        self._waits: dict[str, list[str]] | None = None

    def fork(self, manager: "UnitManager") -> "JobQueue":
        clone = JobQueue(manager)
        clone.pending, clone._outcomes = self.pending.copy(), self._outcomes.copy()
        clone._last_id = self._last_id
        return clone

    def kind_for(self, name: str) -> str | None:
        return self.pending[name].kind if name in self.pending else None

    def outcome(self, job_id: int) -> Outcome | None:
        """None while the job is pending."""
        if any(job.id == job_id for job in self.pending.values()):
            return None
        return self._outcomes.get(job_id, Outcome("done", "success"))

    def request(self, name: str, kind: str) -> int:
        """Queue a job and all that it implies, and give its id. Raises Refused."""
        for other, other_kind in Transaction(self._manager, name, kind).jobs.items():
            self.install(other, other_kind)
        return self.pending[name].id

    def try_request(self, name: str, kind: str) -> str | None:
        """Gives the reason if it is refused."""
        try:
            self.request(name, kind)
        except Refused as refusal:
            return str(refusal)
        return None

    def install(self, name: str, kind: str) -> None:
        present, self._waits = self.pending.get(name), None
        if present is not None and (present.kind == "stop") != (kind == "stop"):
            self._finish(name, "canceled")
        elif present is not None:
            if kind == "restart" != present.kind or present.kind == "verify":
                self.pending[name] = UnitJob(present.id, kind)
            return
        self._last_id += 1
        self.pending[name] = UnitJob(self._last_id, kind)

    def run_one(self) -> bool:
        """Begin a job that waits for no other, if there is one."""
        manager = self._manager
        manager.machine.budget.spend(len(self.pending))
        if self._waits is None:
            manager.machine.budget.spend(JOB_WORK * len(self.pending))
            self._waits = waits([(manager.loaded[n], job.kind) for n, job in self.pending.items()])
        unfinished = self.pending.keys()
        for name, job in self.pending.items():
            if not job.running and unfinished.isdisjoint(self._waits[name]):
                self.pending[name] = UnitJob(job.id, job.kind, running=True)
                self._begin(manager.loaded[name], job)
                return True
        return False

    def _begin(self, unit: Unit, job: UnitJob) -> None:
        manager, name = self._manager, unit.name
        state, announcement = manager.state(name), ""
        if job.kind == "verify":
            self._finish(name, "done" if state.is_up else "skipped", quietly=True)
        elif job.kind == "reload" and not state.is_up:
            manager.say(name, f"{name}: Unit cannot be reloaded because it is inactive.", WARNING)
            self._finish(name, "invalid")
        elif job.kind == "reload":
            manager.lifecycle(name).reload()
            announcement = "Reloading"
        elif job.kind == "start":
            announcement = "Starting" if self._start(unit) else ""
        elif state.is_down:
            self._finish(name, "done", quietly=True)
        else:
            manager.lifecycle(name).stop()
            announcement = "Stopping"
        if announcement and self.pending.get(name) == UnitJob(job.id, job.kind, running=True):
            manager.say(name, f"{announcement} {unit.title}...", job=job.id)

    def _start(self, unit: Unit) -> bool:
        """Whether it was set in motion. One that is already on its way keeps the job."""
        manager, name = self._manager, unit.name
        if manager.state(name).is_up:
            self._finish(name, "done", quietly=True)
        if not manager.state(name).is_down or not self._passes_checks(unit):
            return False
        if not manager.is_modelled(unit):
            manager.machine.note_unsupported(f"systemd: {name}, a unit that we cannot run")
            self._finish(name, "unsupported")
            return False
        for bound in unit.related("BindsTo"):
            if manager.load(bound).load != "loaded":
                manager.say(name, f"{name}: Bound to unit {bound}, but unit isn't active.")
                self._finish(name, "dependency")
                return False
        for key in without_effect(unit.values):
            manager.machine.note_unsupported(f"systemd: {key}= (it has no effect here)")
        life = manager.lifecycle(name)
        if unit.kind != "service" or life.within_start_limit():
            life.start()
        if life.state.is_down and self.kind_for(name) == "start":
            self._finish(name, "failed")
        return True

    def _passes_checks(self, unit: Unit) -> bool:
        manager, name = self._manager, unit.name
        state = manager.edit(name)
        state.checked = manager.machine.clock.now
        state.unmet = conditions.unmet(manager.machine, unit, "Condition")
        if state.unmet:
            why = f"of an unmet condition check ({state.unmet[0]})"
            why = "no trigger condition checks were met" if "=|" in state.unmet[0] else why
            manager.say(name, f"{unit.title} was skipped because {why}.")
            self._finish(name, "done", quietly=True)
            manager.inform_triggers(name)
            return False
        state.unmet = conditions.unmet(manager.machine, unit, "Assert")
        if state.unmet:
            manager.say(name, f"{name}: Starting requested but asserts failed.")
            self._finish(name, "assert")
            manager.inform_triggers(name)
        return not state.unmet

    def unit_changed(self, unit: Unit, before: str) -> None:
        job, state = self.pending.get(unit.name), self._manager.state(unit.name)
        if job is None or not job.running:
            return
        if (
            job.kind == "start"
            and state.is_down
            and before == "deactivating"
            and state.stop_requested
        ):
            # It was asked for while an earlier stop was under way.
            self.pending[unit.name] = job._replace(running=False)
        elif job.kind == "start" and (state.is_up or state.is_down):
            self._finish(unit.name, "failed" if state.sub == "failed" else "done")
        elif job.kind == "reload" and state.sub != "reload":
            self._finish(unit.name, "failed" if state.reload_failed or not state.is_up else "done")
        elif job.kind in ("stop", "restart") and state.is_down:
            self._finish(unit.name, "done")

    def _finish(self, name: str, result: str, *, quietly: bool = False) -> None:
        manager, job = self._manager, self.pending.pop(name)
        if not quietly:
            self._report(manager.loaded[name], job, result)
        if job.kind == "restart" and result == "done":
            self.pending[name], self._waits = UnitJob(job.id, "start"), None
            return
        self._outcomes[job.id] = Outcome(result, manager.state(name).result)
        if len(self._outcomes) > REMEMBERED_RESULTS:
            del self._outcomes[next(iter(self._outcomes))]
        if job.kind in ("start", "verify") and result not in ("done", "canceled"):
            for other in manager.naming(name, "Requires", "Requisite", "BindsTo"):
                if self.kind_for(other) == "start" and not self.pending[other].running:
                    self._finish(other, "dependency")
        if job.kind == "start" and result in ("dependency", "unsupported", "assert"):
            close_descriptors(manager.machine, manager.edit(name))

    def _report(self, unit: Unit, job: UnitJob, result: str) -> None:
        kind = job.kind
        name, title, priority = unit.name, unit.title, INFO if result == "done" else ERROR
        if kind == "reload":
            form = {"done": "Reloaded {}.", "failed": "Reload failed for {}."}.get(result)
        elif kind != "start":
            form = f"{_STOPPED.get(unit.kind, 'Stopped')} {{}}." if result == "done" else None
        elif result != "done":
            is_deaf = (unit.kind, result) == ("socket", "failed")
            form = "Failed to listen on {}." if is_deaf else _FAILURES.get(result)
        elif self._manager.state(name).result == "exec-condition":
            form = "Condition check resulted in {} being skipped."
        elif unit.kind == "service" and unit.type == "oneshot":
            form = "Finished {}."
        else:
            form = f"{_STARTED.get(unit.kind, 'Started')} {{}}."
        if form is not None:
            self._manager.say(
                name, form.format(title), WARNING if result == "dependency" else priority, job.id
            )
        if result == "dependency":
            self._manager.say(name, f"{name}: Job {name}/start failed with result 'dependency'.")
