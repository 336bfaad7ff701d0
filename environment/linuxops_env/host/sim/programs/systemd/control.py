"""The verbs of systemctl that start, stop and signal units."""

from typing import Final

from linuxops_env.host.formats import unit_keys
from linuxops_env.host.sim.kernel.process import PATIENTLY, Process
from linuxops_env.host.sim.kernel.routines import Routine, Wait
from linuxops_env.host.sim.kernel.signals import SIGTERM, parse_signal
from linuxops_env.host.sim.programs.systemd.invocation import Invocation, is_pattern
from linuxops_env.host.sim.systemd.jobs import Outcome
from linuxops_env.host.sim.systemd.manager import systemd_of
from linuxops_env.host.sim.systemd.spawning import remove_tree
from linuxops_env.host.sim.systemd.state import signal_name
from linuxops_env.host.sim.systemd.transaction import Refused, load_problem

_CAUSES: Final = {
    "resources": "of unavailable resources or another system error",
    "protocol": "the service did not take the steps required by its unit configuration",
    "timeout": "a timeout was exceeded",
    "exit-code": "the control process exited with error code",
    "signal": "a fatal signal was delivered to the control process",
    "start-limit-hit": "start of the service was attempted too often",
}
_OTHER_RESULTS: Final = {
    "canceled": "Job for {} canceled.",
    "dependency": "A dependency job for {} failed. See 'journalctl -xe' for details.",
    "invalid": "{} is not active, cannot reload.",
    "assert": "Assertion failed on job for {}.",
    "unsupported": "Operation on or unit type of {} not supported by this simulated host.",
}


def change_state(call: Invocation) -> int | Routine:
    if "wait" in call.options and call.verb not in ("start", "restart"):
        call.fail("--wait may only be used with the 'start' or 'restart' commands.")
    if call.verb == "start" and any(map(is_pattern, call.args)) and "a" not in call.options:
        call.note(
            "Warning: systemctl start called with a glob pattern.\n"
            "Hint: unit globs expand to loaded units, so start will usually have no effect.\n"
            "      Passing --all will also load units which are pulled in by other units.\n"
            "      See systemctl(1) for more details."
        )
    return run_jobs(call, call.verb, call.names())


def run_jobs(call: Invocation, verb: str, names: list[str]) -> int | Routine:
    process, status = call.process, 0
    jobs: dict[str, int] = {}
    with call.units.acting():
        for name in names:
            try:
                jobs |= _request(call, verb, name)
            except Refused as refusal:
                process.eprint(f"Failed to {verb} {name}: {refusal}")
                if refusal.hint:
                    process.eprint(f"See system logs and 'systemctl status {name}' for details.")
                status = status or refusal.status
    if "no-block" in call.options or not jobs:
        return status
    waiting = _AwaitUnits if "wait" in call.options else AwaitJobs
    return waiting(jobs, quiet="q" in call.options, status=status, stops=verb == "stop")


class AwaitJobs(Routine):
    """Waits for each unit's job, and says why if it fails."""

    def __init__(
        self, jobs: dict[str, int], *, quiet: bool = False, status: int = 0, stops: bool = False
    ) -> None:
        self.jobs, self.quiet, self.status, self.stops = jobs, quiet, status, stops
        self.names, self.has_waited = list(jobs), False

    def resume(self, process: Process) -> int | Wait | Routine:
        # Even if the jobs are done: what they started settles before the caller goes on.
        if not self.has_waited:
            self.has_waited = True
            return PATIENTLY
        for name, job in list(self.jobs.items()):
            outcome = systemd_of(process.machine).jobs.outcome(job)
            if outcome is None:
                continue
            del self.jobs[name]
            if outcome.result != "done":
                self.status = self.status or 1
                if not self.quiet:
                    _explain(process, name, outcome)
            if self.stops and not self.quiet:
                _warn_of_triggers(process, name)
        return PATIENTLY if self.jobs else self.finish(process)

    def finish(self, process: Process) -> int | Routine:
        return self.status


class _AwaitUnits(AwaitJobs):
    """--wait: goes on until the units have stopped again."""

    def resume(self, process: Process) -> int | Wait | Routine:
        outcome, units = super().resume(process), systemd_of(process.machine)
        if outcome != 0:
            return outcome
        states = [units.state(name) for name in self.names]
        if not all(state.is_down for state in states):
            return PATIENTLY
        return int(any(state.sub == "failed" for state in states))


def _request(call: Invocation, verb: str, name: str) -> dict[str, int]:
    units = call.units
    if call.process.cred.uid:
        raise Refused("Access denied", 4, hint=True)
    unit = units.load(name)
    state, kind = units.state(unit.name), verb.rpartition("-")[2]
    if verb == "stop" and unit.load == "not-found" and state.is_down:
        raise Refused(f"Unit {name} not loaded.", 5)
    if verb.startswith("try-") and unit.load not in ("loaded", "masked"):
        raise Refused(load_problem(unit), 5 if unit.load == "not-found" else 1)
    if verb.startswith("try-") and state.is_down:
        return {}
    if "reload-or" in verb and state.is_up and unit.commands.get("ExecReload"):
        kind = "reload"
    refusals = {"start": ("Start",), "stop": ("Stop",), "restart": ("Start", "Stop")}
    if any(unit.flag(f"RefuseManual{what}") for what in refusals.get(kind, ())):
        why = "may be requested by dependency only (it is configured to refuse manual start/stop)"
        raise Refused(f"Operation refused, unit {unit.name} {why}.", 4, hint=True)
    job = units.jobs.request(unit.name, kind)
    call.warn_if_outdated(unit)
    return {unit.name: job}


def _explain(process: Process, name: str, outcome: Outcome) -> None:
    result, cause = outcome
    if result in _OTHER_RESULTS:
        process.eprint(_OTHER_RESULTS[result].format(name))
    elif not name.endswith(".service"):
        process.eprint('Job failed. See "journalctl -xe" for details.')
    else:
        because = f" because {_CAUSES[cause]}" if cause in _CAUSES else ""
        process.eprint(f"Job for {name} failed{because}.")
        process.eprint(f'See "systemctl status {name}" and "journalctl -xeu {name}" for details.')
        if cause == "start-limit-hit":
            process.eprint(f'To force a start use "systemctl reset-failed {name}"')
            process.eprint(f'followed by "systemctl start {name}" again.')


def _warn_of_triggers(process: Process, name: str) -> None:
    units = systemd_of(process.machine)
    if active := [t for t in units.naming(name, "Triggers") if units.state(t).is_up]:
        process.eprint(f"Warning: Stopping {name}, but it can still be activated by:")
        process.eprint("\n".join(f"  {trigger}" for trigger in active))


def kill(call: Invocation) -> int:
    written, whom = call.options.get("s"), call.options.get("kill-whom") or "all"
    signal = SIGTERM if written is None else parse_signal(written)
    if signal is None:
        call.fail(f'Failed to parse signal string "{written}".')
    processes = call.process.machine.processes
    with call.units.acting():
        for name in call.names():
            failure = f"Failed to kill unit {name}"
            call.require_root(failure)
            unit = call.units.load(name)
            state = call.units.state(unit.name)
            if unit.load == "not-found" and state.is_down:
                call.fail(f"{failure}: Unit {name} not loaded.")
            own = {"main": state.main_pid, "control": state.control_pid}
            if own.get(whom) == 0:
                call.fail(f"{failure}: No {whom} process to kill")
            for record in processes:
                if record.unit == unit.name and own.get(whom, record.pid) == record.pid:
                    role = "main " if record.pid == state.main_pid else ""
                    sent = f"Sent signal SIG{signal_name(signal)} to {role}process {record.pid}"
                    call.units.say(
                        unit.name, f"{unit.name}: {sent} ({record.name}) on client request."
                    )
                    processes.signal(record.pid, signal)
    return 0


def clean(call: Invocation) -> None:
    what = call.listed("what") or ["cache", "runtime"]
    for name in call.names():
        failure = f"Failed to clean unit {name}"
        call.require_root(failure)
        with call.units.acting():
            unit = call.units.load(name)
        if unit.load != "loaded":
            call.fail(f"{failure}: {load_problem(unit)}")
        if unit.kind != "service":
            call.process.unsupported(f"cleaning a {unit.kind}")
        paths = [
            f"{top}/{private}{entry}"
            for key, top in unit_keys.DIRECTORIES.items()
            if "all" in what or key.removesuffix("Directory").lower() in what
            for entry in unit.lists.get(key, ())
            for private in ("", "private/")
        ]
        if call.units.state(unit.name).sub != "dead":
            call.fail(f"{failure}: Unit is not inactive or has pending job.")
        if not paths:
            call.fail(f"{failure}: No matching resources found.")
        for path in paths:
            remove_tree(call.process.machine.files, path)


def reset_failed(call: Invocation) -> int:
    units, status = call.units, 0
    with units.acting():
        if not call.args:
            call.require_root("Failed to reset failed state of units")
        for written in call.names() if call.args else list(units.loaded):
            failure, name = (
                f"Failed to reset failed state of unit {written}",
                units.disk.canonical(written),
            )
            call.require_root(failure)
            if name not in units.loaded:
                call.process.eprint(f"{failure}: Unit {written} not loaded.")
                status = 1
                continue
            life = units.lifecycle(name)
            life.state.result, life.state.restarts, life.state.recent_starts = "success", 0, (0, 0)
            life.state.hit_start_limit = False
            if life.state.sub == "failed":
                life.enter("dead")
    return status


def daemon_reload(call: Invocation) -> None:
    call.require_root("Reload daemon failed")
    call.units.reload()
