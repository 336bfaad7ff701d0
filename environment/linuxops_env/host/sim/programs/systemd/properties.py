"""systemctl show: a unit's properties, in the order in which systemd gives them."""

from collections.abc import Iterator
from typing import Final

from linuxops_env.host.formats.calendar import parse_calendar
from linuxops_env.host.formats.spans import format_moment, format_span, parse_span
from linuxops_env.host.sim.kernel.signals import Exit
from linuxops_env.host.sim.programs.systemd.enablement import file_state
from linuxops_env.host.sim.programs.systemd.invocation import Invocation
from linuxops_env.host.sim.programs.systemd.status import control_group, quoted
from linuxops_env.host.sim.systemd import keys
from linuxops_env.host.sim.systemd.state import State, signal_name
from linuxops_env.host.sim.systemd.transaction import load_problem
from linuxops_env.host.sim.systemd.unit import Unit
from linuxops_env.host.sim.systemd.unit_files import TRANSIENT, slice_of

# None is a property that the unit has, but that is not printed while it is unset.
_Properties = Iterator[tuple[str, object]]
_INVERSES: Final = {
    "RequiredBy": "Requires",
    "RequisiteOf": "Requisite",
    "WantedBy": "Wants",
    "BoundBy": "BindsTo",
    "ConsistsOf": "PartOf",
    "ConflictedBy": "Conflicts",
    "TriggeredBy": "Triggers",
}
_LOAD_ERRORS: Final = {"not-found": "NoSuchUnit", "masked": "UnitMasked"}


def show(call: Invocation) -> None:
    process, wanted = call.process, [*call.listed("p"), *call.listed("P")]
    bare = "P" in call.options or "value" in call.options
    if not call.args:
        process.unsupported("show without a unit")
    with call.units.acting():
        for index, name in enumerate(call.names()):
            unit = call.units.load(name)
            state = call.units.state(unit.name)
            own = {"service": _service, "timer": _timer}.get(unit.kind)
            found = [*(own(call, unit, state) if own else ()), *_unit(call, unit, state)]
            if missing := {*wanted} - {key for key, _ in found}:
                process.unsupported(f"the property {min(missing)} of a {unit.kind}")
            process.write("\n" if index else "")
            for key, value in found:
                text = ("yes" if value else "no") if isinstance(value, bool) else str(value)
                if value is not None and (key in wanted if wanted else text or "a" in call.options):
                    process.print(text if bare else f"{key}={text}")


def _moment(when: float | None) -> str:
    return format_moment(when) if when else ""


def _service(call: Invocation, unit: Unit, state: State) -> _Properties:
    values, main = unit.values, state.main
    how = (main and main.exit) or Exit()
    yield from {
        "Type": unit.type if unit.load == "loaded" else "",
        "Restart": values.get("Restart", "no"),
        "PIDFile": values.get("PIDFile", ""),
        "RestartUSec": format_span(unit.span("RestartSec", 0.1)),
        "TimeoutStartUSec": format_span(unit.timeout("Start")),
        "TimeoutStopUSec": format_span(unit.timeout("Stop")),
        "RemainAfterExit": unit.flag("RemainAfterExit"),
        "MainPID": state.main_pid,
        "ControlPID": state.control_pid,
        "Result": state.result,
        "ReloadResult": "exit-code" if state.reload_failed else "success",
        "NRestarts": state.restarts,
        "ExecMainStartTimestamp": _moment(main and main.started),
        "ExecMainExitTimestamp": _moment(main and main.ended),
        "ExecMainPID": main.pid if main else 0,
        "ExecMainCode": (2 if how.signal else 1) if main and main.exit else 0,
        "ExecMainStatus": how.signal or how.status,
    }.items()
    for key in keys.COMMANDS:
        yield key, None
        yield from ((key, text) for text in _commands(unit, state, key))
    yield "Slice", slice_of(unit)
    yield "ControlGroup", "" if state.is_down else control_group(unit)
    assignments = dict(entry.split("=", 1) for entry in unit.lists.get("Environment", ()))
    yield "Environment", " ".join(quoted(f"{name}={value}") for name, value in assignments.items())
    yield "EnvironmentFiles", None
    for path in unit.lists.get("EnvironmentFile", ()):
        optional = "yes" if path.startswith("-") else "no"
        yield "EnvironmentFiles", f"{path.removeprefix('-')} (ignore_errors={optional})"
    files = values.get("LimitNOFILE", "1024:524288").split(":")
    yield from {
        "UMask": values.get("UMask", "22").zfill(4),
        "LimitNOFILE": files[-1],
        "LimitNOFILESoft": files[0],
        "WorkingDirectory": values.get("WorkingDirectory", "").replace("-/", "!/", 1),
        "Nice": values.get("Nice", "0"),
        "StandardInput": values.get("StandardInput", "null").partition(":")[0],
        "StandardOutput": values.get("StandardOutput", "journal").partition(":")[0],
        "StandardError": values.get("StandardError", "inherit").partition(":")[0],
        "SyslogIdentifier": values.get("SyslogIdentifier", ""),
        "User": values.get("User", ""),
        "Group": values.get("Group", ""),
        "SupplementaryGroups": " ".join(unit.lists.get("SupplementaryGroups", ())),
        **{key: values.get(key, "no") for key in ("PrivateTmp", "ProtectHome", "ProtectSystem")},
        **{key: " ".join(unit.lists.get(key, ())) for key in keys.DIRECTORIES},
        "KillMode": values.get("KillMode", "control-group"),
    }.items()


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
    due = _moment(state.next_elapse)
    yield "Unit", " ".join(unit.related("Triggers"))
    yield from dict.fromkeys(("TimersMonotonic", "TimersCalendar")).items()
    for key in keys.TIMER_BASES:
        for value in unit.lists.get(key, ()):
            if key == "OnCalendar":
                setting = f"{key}={parse_calendar(value)}"
                yield "TimersCalendar", f"{{ {setting} ; next_elapse={due or '(null)'} }}"
            else:
                setting = f"{key.replace('Sec', 'USec')}={format_span(parse_span(value) or 0)}"
                booted = call.process.machine.booted
                after = format_span(max(0, (state.next_elapse or booted) - booted))
                yield "TimersMonotonic", f"{{ {setting} ; next_elapse={after} }}"
    yield from {
        "NextElapseUSecRealtime": due if unit.lists.get("OnCalendar") else "",
        "LastTriggerUSec": _moment(state.last_trigger),
        "Result": state.result,
        "AccuracyUSec": format_span(unit.span("AccuracySec", 60)),
        "RandomizedDelayUSec": format_span(unit.span("RandomizedDelaySec", 0)),
        "Persistent": unit.flag("Persistent"),
    }.items()


def _unit(call: Invocation, unit: Unit, state: State) -> _Properties:
    units, disk = call.units, call.units.disk

    def both(relation: str, opposite: str) -> str:
        return " ".join(
            dict.fromkeys([*unit.related(relation), *units.naming(unit.name, opposite)])
        )

    error = f"org.freedesktop.systemd1.{_LOAD_ERRORS.get(unit.load, 'BadUnitSetting')}"
    yield from {
        "Id": unit.name,
        "Names": " ".join((unit.name, *unit.aliases)),
        **{key: " ".join(unit.related(key)) for key in keys.DEPENDENCIES[:5]},
        **{key: " ".join(units.naming(unit.name, own)) for key, own in _INVERSES.items()},
        "Conflicts": " ".join(unit.related("Conflicts")),
        "Before": both("Before", "After"),
        "After": both("After", "Before"),
        **{key: " ".join(unit.related(key)) for key in ("OnSuccess", "OnFailure", "Triggers")},
        "Documentation": " ".join(map(quoted, unit.lists.get("Documentation", ()))),
        "Description": unit.description,
        "LoadState": unit.load,
        "ActiveState": state.active,
        "SubState": state.sub,
        "FragmentPath": unit.path,
        "DropInPaths": " ".join(unit.drop_ins),
        "UnitFileState": file_state(call.process.machine, disk, unit.name) or "",
        "UnitFilePreset": "enabled" if unit.path else "",
        "StateChangeTimestamp": _moment(state.changed),
        "InactiveExitTimestamp": _moment(state.left_inactive),
        "ActiveEnterTimestamp": _moment(state.became_active),
        "ActiveExitTimestamp": _moment(state.left_active),
        "InactiveEnterTimestamp": _moment(state.became_inactive),
        "CanReload": bool(unit.commands.get("ExecReload")),
        "NeedDaemonReload": disk.is_outdated(unit),
        "ConditionResult": bool(state.checked) and not state.unmet,
        "LoadError": None if unit.load == "loaded" else f'{error} "{load_problem(unit)}"',
        "Transient": unit.path.startswith(TRANSIENT),
        "StartLimitIntervalUSec": format_span(unit.span("StartLimitIntervalSec", 10)),
        "StartLimitBurst": unit.values.get("StartLimitBurst", "5"),
        "InvocationID": state.invocation,
    }.items()
