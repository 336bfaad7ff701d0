"""systemctl show: a unit's properties, in the order in which systemd gives them."""

from collections.abc import Iterator
from typing import Final

from linuxops_env.host.formats import unit_keys
from linuxops_env.host.formats.calendar import parse_calendar
from linuxops_env.host.formats.spans import format_moment, format_span, parse_span
from linuxops_env.host.formats.unit_syntax import Name, parse_boolean
from linuxops_env.host.sim.kernel.journal_entries import FACILITIES, PRIORITIES
from linuxops_env.host.sim.kernel.limits import limit_of
from linuxops_env.host.sim.kernel.resources import cpu_seconds
from linuxops_env.host.sim.kernel.signals import Exit, parse_signal
from linuxops_env.host.sim.programs.systemd.enablement import file_state, preset_of
from linuxops_env.host.sim.programs.systemd.invocation import Invocation
from linuxops_env.host.sim.programs.systemd.property_names import (
    CAPABILITIES,
    defaults,
    is_complete,
)
from linuxops_env.host.sim.programs.systemd.relations import (
    INVERSES,
    listening,
    mounts_needed,
    related,
)
from linuxops_env.host.sim.programs.systemd.settings import environment
from linuxops_env.host.sim.programs.systemd.status import control_group, quoted
from linuxops_env.host.sim.systemd import sandbox
from linuxops_env.host.sim.systemd.sockets import connections
from linuxops_env.host.sim.systemd.spawning import limits_of
from linuxops_env.host.sim.systemd.state import State, signal_name
from linuxops_env.host.sim.systemd.transaction import load_problem
from linuxops_env.host.sim.systemd.unit import Unit
from linuxops_env.host.sim.systemd.unit_files import TRANSIENT, slice_of
from linuxops_env.host.sim.systemd.values import parse_bytes

# A list is printed with a line for each item, and so not at all if it is empty.
_Properties = dict[str, object]
_LOAD_ERRORS: Final = {"not-found": "NoSuchUnit", "masked": "UnitMasked"}
_NUMBERED: Final = {
    "IOSchedulingClass": ("none", "realtime", "best-effort", "idle"),
    "CPUSchedulingPolicy": ("other", "fifo", "rr", "batch", "", "idle"),
    "SyslogLevel": PRIORITIES,
    "LogLevelMax": PRIORITIES,
    "SyslogFacility": FACILITIES,
}
# systemd works out a form of its own for these, which we do not.
_RESTATED: Final = (
    "SystemCallFilter",
    "RestrictAddressFamilies",
    "IPAddressAllow",
    "IPAddressDeny",
)
_MEMORY_BYTES: Final = 4 * 2**30


def show(call: Invocation) -> None:
    process, wanted = call.process, {*call.listed("p"), *call.listed("P")}
    if not call.args:
        found = _manager(call)
        if missing := wanted - found.keys():
            process.unsupported(f"the property {min(missing)} of the manager")
        _print(call, found, wanted)
        return
    with call.units.acting():
        for index, name in enumerate(call.names()):
            unit = call.units.load(name)
            found = _properties(call, unit, wanted)
            missing = {key for key in wanted if key in _RESTATED and key in unit.values}
            if missing := missing if is_complete(unit.kind) else wanted - found.keys():
                process.unsupported(f"the property {min(missing)} of a {unit.kind}")
            process.write("\n" if index else "")
            _print(call, found, wanted)


def _print(call: Invocation, found: _Properties, wanted: set[str]) -> None:
    bare, lines = "P" in call.options or "value" in call.options, []
    for key, value in found.items():
        for item in value if isinstance(value, list) else [value]:
            text = ("yes" if item else "no") if isinstance(item, bool) else str(item)
            if key in wanted if wanted else text or "a" in call.options:
                lines.append(f"{text}\n" if bare else f"{key}={text}\n")
    call.process.write("".join(lines))


def _properties(call: Invocation, unit: Unit, wanted: set[str]) -> _Properties:
    state = call.units.state(unit.name)
    own = {"service": _service, "timer": _timer, "socket": _socket, "path": _path}.get(unit.kind)
    live = {**(own(call, unit, state) if own else {}), **_unit(call, unit, state, wanted)}
    call.process.machine.budget.spend(200 if wanted else 1000)
    return {
        key: live[key] if key in live else _configured(unit, key, default)
        for key, default in defaults(unit.kind).items()
        if not wanted or key in wanted
    }


def _configured(unit: Unit, key: str, default: str) -> object:
    """A property that only restates a setting."""
    if key in unit.lists:
        return " ".join(unit.lists[key])
    value = unit.values.get(key.replace("USec", "Sec"))
    if value is None:
        return default
    if default in ("yes", "no") and (flag := parse_boolean(value)) is not None:
        return flag
    if key.endswith("USec"):
        return format_span(parse_span(value) or 0)
    if key in unit_keys.MEMORY_LIMITS and value != "infinity":
        return int(_MEMORY_BYTES * float(value[:-1]) / 100) if "%" in value else parse_bytes(value)
    if key.endswith("Signal"):
        return parse_signal(value) or default
    if value in _NUMBERED.get(key, ()):
        return _NUMBERED[key].index(value)
    if key in ("AmbientCapabilities", "CapabilityBoundingSet"):
        named = value.lower().removeprefix("~").split()
        return " ".join(c for c in CAPABILITIES.split() if (c in named) != value.startswith("~"))
    return value.zfill(4) if default.startswith("0") and len(default) == 4 else value


def _manager(call: Invocation) -> _Properties:
    units = call.units
    failed = sum(units.state(name).sub == "failed" for name in units.loaded)
    return {
        "Version": "252.39-1~deb12u2",
        "Architecture": "x86-64",
        "UserspaceTimestamp": _moment(call.process.machine.booted),
        "LogLevel": "info",
        "NFailedUnits": failed,
        "NJobs": len(units.jobs.pending),
        "Environment": " ".join(environment(call)),
        "DefaultStandardOutput": "journal",
        "DefaultStandardError": "inherit",
        "SystemState": "degraded" if failed else "running",
        **dict.fromkeys(("DefaultTimeoutStartUSec", "DefaultTimeoutStopUSec"), "1min 30s"),
        "DefaultRestartUSec": "100ms",
        "DefaultStartLimitIntervalUSec": "10s",
        "DefaultStartLimitBurst": 5,
        **{f"Default{key}": value for key, value in _limits(Unit("")).items()},
        "DefaultTasksMax": defaults("service")["TasksMax"],
    }


def _limits(unit: Unit) -> _Properties:
    limits = limits_of(unit)
    return {
        key + suffix: "infinity" if amount < 0 else amount
        for key in unit_keys.LIMITS
        for suffix, amount in zip(
            ("", "Soft"), limit_of(limits, key[5:].lower())[::-1], strict=True
        )
    }


def _timestamps(call: Invocation, **times: float | None) -> _Properties:
    found, booted = _Properties(), call.process.machine.booted
    for name, when in times.items():
        found[f"{name}Timestamp"] = _moment(when)
        # No start comes at the very moment of the boot.
        found[f"{name}TimestampMonotonic"] = int((when - booted + 1) * 1e6) if when else 0
    return found


def _moment(when: float | None) -> str:
    return format_moment(when) if when else ""


def _service(call: Invocation, unit: Unit, state: State) -> _Properties:
    values, main, table = unit.values, state.main, call.process.machine.processes
    how, running = (main and main.exit) or Exit(), table.get(state.main_pid)
    assignments = dict(entry.split("=", 1) for entry in unit.lists.get("Environment", ()))
    streams = {
        key: values[key].partition(":")[0].replace("syslog", "journal")
        for key in ("StandardInput", "StandardOutput", "StandardError")
        if key in values
    }
    found: _Properties = {
        "Type": unit.type if unit.load == "loaded" else "",
        "NotifyAccess": unit.notify_access,
        "StatusText": state.status_text,
        "TimeoutStartUSec": format_span(unit.timeout("Start")),
        **dict.fromkeys(("TimeoutStopUSec", "TimeoutAbortUSec"), format_span(unit.timeout("Stop"))),
        "MainPID": state.main_pid,
        "ControlPID": state.control_pid,
        "Result": state.result,
        "ReloadResult": "exit-code" if state.reload_failed else "success",
        "NRestarts": state.restarts,
        **_timestamps(call, ExecMainStart=main and main.started, ExecMainExit=main and main.ended),
        "ExecMainPID": main.pid if main else 0,
        "ExecMainCode": (2 if how.signal else 1) if main and main.exit else 0,
        "ExecMainStatus": how.signal or how.status,
        **{key: list(_commands(unit, state, key)) for key in unit_keys.COMMANDS},
        "Environment": " ".join(quoted(f"{name}={value}") for name, value in assignments.items()),
        "WorkingDirectory": values.get("WorkingDirectory", "").replace("-/", "!/", 1),
        **{key: sandbox.protection(unit, key) for key in ("ProtectHome", "ProtectSystem")},
        "PrivateTmp": sandbox.has_private_tmp(unit),
        **streams,
        **_execution(unit, state),
    }
    if unit.flag("DynamicUser"):
        user = values.get("User", Name.of(unit.name).prefix)
        found |= {"User": user, "Group": values.get("Group", user)}
        found |= dict.fromkeys(("NoNewPrivileges", "RemoveIPC", "RestrictSUIDSGID"), True)
    if "CPUQuota" in values:
        found["CPUQuotaPerSecUSec"] = format_span(float(values["CPUQuota"][:-1]) / 100)
    if running is not None:
        found["CPUUsageNSec"] = int((cpu_seconds(running, call.process.now) + 0.002) * 1e9)
    if running is not None and ("User" in values or unit.flag("DynamicUser")):
        found |= {"UID": running.cred.uid, "GID": running.cred.gid}
    return found


def _execution(unit: Unit, state: State) -> _Properties:
    everything = " ".join(CAPABILITIES.split())
    return {
        "Slice": slice_of(unit),
        "ControlGroup": "" if state.is_down else control_group(unit),
        "EnvironmentFiles": [
            f"{path.removeprefix('-')} (ignore_errors={'yes' if path[0] == '-' else 'no'})"
            for path in unit.lists.get("EnvironmentFile", ())
        ],
        "CapabilityBoundingSet": _configured(unit, "CapabilityBoundingSet", everything),
        **_limits(unit),
    }


def _socket(call: Invocation, unit: Unit, state: State) -> _Properties:
    return {
        "Listen": [f"{address} ({kind})" for address, kind in listening(unit)],
        "Result": state.result,
        "NConnections": len(connections(call.units, unit.name)),
        "NAccepted": state.accepted,
        "FileDescriptorName": unit.values.get("FileDescriptorName", unit.name),
        **_execution(unit, state),
    }


def _path(call: Invocation, unit: Unit, state: State) -> _Properties:
    settings = (setting.partition("=") for setting in unit.lists.get("Paths", ()))
    return {
        "Unit": " ".join(unit.related("Triggers")),
        "Paths": [f"{path} ({key})" for key, _, path in settings],
        "Result": state.result,
    }


def _commands(unit: Unit, state: State, key: str) -> Iterator[str]:
    for index, command in enumerate(unit.commands.get(key, ())):
        run = state.runs.get((key, index))
        ending = "code=(null) ; status=0/0"
        if run and (how := run.exit):
            killed = f"code=killed ; status={how.signal}/{signal_name(how.signal)}"
            ending = killed if how.signal else f"code=exited ; status={how.status}"
        yield (
            f"{{ path={command.path} ; argv[]={' '.join(command.argv)} ; "
            f"ignore_errors={'yes' if command.may_fail else 'no'} ; "
            f"start_time=[{_moment(run and run.started) or 'n/a'}] ; "
            f"stop_time=[{_moment(run and run.ended) or 'n/a'}] ; "
            f"pid={run.pid if run else 0} ; {ending} }}"
        )


def _timer(call: Invocation, unit: Unit, state: State) -> _Properties:
    due, booted = _moment(state.next_elapse), call.process.machine.booted
    after = format_span(max(0, (state.next_elapse or booted) - booted))
    calendars = unit.lists.get("OnCalendar", ())
    spans = [
        f"{key.replace('Sec', 'USec')}={format_span(parse_span(value) or 0)}"
        for key in unit_keys.TIMER_BASES[:-1]
        for value in unit.lists.get(key, ())
    ]
    return {
        "Unit": " ".join(unit.related("Triggers")),
        "TimersMonotonic": [f"{{ {setting} ; next_elapse={after} }}" for setting in spans],
        "TimersCalendar": [
            f"{{ OnCalendar={parse_calendar(value)} ; next_elapse={due or '(null)'} }}"
            for value in calendars
        ],
        "NextElapseUSecRealtime": due if calendars else "",
        "NextElapseUSecMonotonic": "infinity" if not due else after if spans else "0",
        "LastTriggerUSec": _moment(state.last_trigger),
        "LastTriggerUSecMonotonic": format_span(max(0, state.last_trigger - booted)),
        "Result": state.result,
    }


def _unit(call: Invocation, unit: Unit, state: State, wanted: set[str]) -> _Properties:
    units, disk, job = call.units, call.units.disk, call.units.jobs.pending.get(unit.name)
    error = f"org.freedesktop.systemd1.{_LOAD_ERRORS.get(unit.load, 'BadUnitSetting')}"
    relations = [
        k for k in (*unit_keys.DEPENDENCIES, *INVERSES, "Triggers") if not wanted or k in wanted
    ]
    failed_check = state.unmet[0] if state.unmet else ""
    return {
        "Id": unit.name,
        "Names": " ".join((unit.name, *unit.aliases)),
        **{key: " ".join(related(units, unit, key)) for key in relations},
        "Documentation": " ".join(map(quoted, unit.lists.get("Documentation", ()))),
        "Description": unit.description,
        "LoadState": unit.load,
        "ActiveState": state.active,
        "SubState": state.sub,
        "FragmentPath": unit.path,
        "DropInPaths": " ".join(unit.drop_ins),
        "UnitFileState": file_state(call.process.machine, disk, unit.name) or "",
        "UnitFilePreset": preset_of(unit.name) if unit.path else "",
        **_timestamps(
            call, StateChange=state.changed, InactiveExit=state.left_inactive,
            ActiveEnter=state.became_active, ActiveExit=state.left_active,
            InactiveEnter=state.became_inactive, Condition=state.checked, Assert=state.checked,
        ),
        "CanStart": unit.load == "loaded" and not unit.flag("RefuseManualStart"),
        "CanStop": not unit.flag("RefuseManualStop"),
        "CanReload": bool(unit.commands.get("ExecReload")),
        "CanIsolate": unit.flag("AllowIsolate"),
        "RequiresMountsFor": " ".join(mounts_needed(unit)),
        "CanFreeze": unit.kind in ("service", "slice", "scope"),
        "Job": job.id if job else "",
        "NeedDaemonReload": disk.is_outdated(unit),
        "ConditionResult": bool(state.checked) and not failed_check.startswith("Condition"),
        "AssertResult": bool(state.checked) and not failed_check,
        "LoadError": [] if unit.load == "loaded" else f'{error} "{load_problem(unit)}"',
        "Transient": unit.path.startswith(TRANSIENT),
        "InvocationID": state.invocation,
    }  # fmt: skip
