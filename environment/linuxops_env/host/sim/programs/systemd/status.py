"""systemctl status and cat, and the verbs that answer with one word."""

from collections.abc import Iterator

from linuxops_env.host.formats import unit_keys
from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.spans import format_moment, format_relative, format_span
from linuxops_env.host.sim.kernel.resources import cpu_seconds
from linuxops_env.host.sim.kernel.signals import Exit
from linuxops_env.host.sim.programs.systemd.enablement import file_state, preset_of
from linuxops_env.host.sim.programs.systemd.invocation import Invocation, glyph
from linuxops_env.host.sim.programs.systemd.relations import listening, related
from linuxops_env.host.sim.systemd.sockets import connections
from linuxops_env.host.sim.systemd.state import STATUSES, State, signal_name
from linuxops_env.host.sim.systemd.transaction import load_problem
from linuxops_env.host.sim.systemd.unit import Unit
from linuxops_env.host.sim.systemd.unit_files import TRANSIENT, slice_of

_Row = tuple[str, str]


def _states(call: Invocation) -> list[str]:
    disk = call.units.disk
    states = [call.units.state(disk.canonical(name)).active for name in call.names()]
    for state in states:
        call.answer(state)
    return states


def is_active(call: Invocation) -> int:
    return 0 if {"active", "reloading"} & {*_states(call)} else 3


def is_failed(call: Invocation) -> int:
    return int("failed" not in _states(call))


def _failed(call: Invocation) -> list[str]:
    return [name for name in call.units.loaded if call.units.state(name).sub == "failed"]


def is_system_running(call: Invocation) -> int:
    call.answer("degraded" if _failed(call) else "running")
    return int(bool(_failed(call)))


def cat(call: Invocation) -> int:
    process, disk, status, shown = call.process, call.units.disk, 0, []
    for name in map(disk.canonical, call.names()):
        path = disk.fragment(name)
        if path is None:
            process.eprint(f"No files found for {name}.")
            status = 1
            continue
        if name in call.units.loaded and disk.is_outdated(call.units.loaded[name]):
            process.eprint(
                f"# Warning: {name} changed on disk, the version systemd has loaded is outdated.\n"
                "# This output shows the current version of the unit's original fragment and "
                "drop-in files.\n# If fragments or drop-ins were added or removed, they are not "
                "properly reflected in this output.\n"
                "# Run 'systemctl daemon-reload' to reload units."
            )
        if disk.is_masked(path):
            shown.append(f"# Unit {name} is masked.\n")
            continue
        for file in (path, *disk.drop_ins(name)):
            text = process.files.read_text(file)
            shown.append(f"# {file}\n{text.removesuffix(chr(10))}\n" if text else f"# {file}\n")
    process.write("\n".join(shown))
    return status


def status(call: Invocation) -> int:
    process, code = call.process, 0
    if not call.args:
        return _system_status(call)
    owners = [process.machine.processes.get(parse_id(arg) or 0) for arg in call.args]
    call.args = [
        (own and (own.unit or "init.scope" * (own.pid == 1))) or arg
        for own, arg in zip(owners, call.args, strict=True)
    ]
    with call.units.acting():
        for index, name in enumerate(call.names()):
            unit = call.units.load(name)
            state = call.units.state(unit.name)
            if unit.load == "not-found" and state.sub == "dead":
                process.eprint(f"Unit {name} could not be found.")
                code = code or 4
                continue
            call.warn_if_outdated(unit)
            process.write("\n" if index else "")
            _print_status(call, unit, state)
            code = code or (0 if state.is_up else 3)
    return code


def _system_status(call: Invocation) -> int:
    machine, failed = call.process.machine, _failed(call)
    rows = [
        ("State", "degraded" if failed else "running"),
        ("Units", f"{len(call.units.loaded)} loaded (incl. loaded aliases)"),
        ("Jobs", f"{len(call.units.jobs.pending)} queued"),
        ("Failed", f"{len(failed)} units"),
        ("Since", _moment(machine.booted, machine.clock.now)),
        ("CGroup", "/"),
    ]
    call.process.print(f"● {machine.hostname}")
    for label, text in rows:
        call.process.print(f"{label:>9}: {text}")
    return 0


def _moment(when: float, now: float) -> str:
    return f"{format_moment(when)}; {format_relative(when, now)}"


def _print_status(call: Invocation, unit: Unit, state: State) -> None:
    process = call.process
    process.print(f"{glyph(state.active)} {unit.title}")
    rows = (
        *_configuration(call, unit),
        *_activity(call, unit, state),
        *_processes(call, unit, state),
    )
    for label, text in rows:
        process.print(f"{label:>11}: " + text.replace("\n", "\n" + " " * 13))
    count = parse_id(call.options.get("n") or "10") or 0
    if lines := process.machine.journal.status_lines(
        unit.name, count, process.cred, state.log_start
    ):
        process.print("\n" + "\n".join(lines))


def _configuration(call: Invocation, unit: Unit) -> Iterator[_Row]:
    enabled = file_state(call.process.machine, call.units.disk, unit.name)
    if unit.load != "loaded":
        yield "Loaded", f"{unit.load} (Reason: {load_problem(unit)})"
    elif enabled is None:
        yield "Loaded", f"loaded ({unit.path})" if unit.path else "loaded"
    else:
        preset = (
            ""
            if enabled in ("static", "alias", "transient")
            else f"; preset: {preset_of(unit.name)}"
        )
        yield "Loaded", f"loaded ({unit.path}; {enabled}{preset})"
    if unit.path.startswith(TRANSIENT):
        yield "Transient", "yes"
    directories: dict[str, list[str]] = {}
    for directory, _, name in (path.rpartition("/") for path in unit.drop_ins):
        directories.setdefault(directory, []).append(name)
    if directories:
        yield "Drop-In", "\n".join(f"{d}\n└─{', '.join(n)}" for d, n in directories.items())


def _activity(call: Invocation, unit: Unit, state: State) -> Iterator[_Row]:
    units, now = call.units, call.process.now
    since = state.left_inactive if state.active == "activating" else state.left_active
    since = (
        state.became_active if state.is_up else state.became_inactive if state.is_down else since
    )
    text = state.active if state.sub == state.active else f"{state.active} ({state.sub})"
    text += "" if state.result == "success" else f" (Result: {state.result})"
    yield "Active", text + (f" since {_moment(since, now)}" if since else "")
    if state.is_down and state.left_active:
        yield (
            "Duration",
            format_span(max(0.001, state.left_active - state.became_active), decimals=3),
        )
    if unit.kind == "timer":
        yield "Trigger", _moment(state.next_elapse, now) if state.next_elapse else "n/a"
    for label, names in (
        ("TriggeredBy", related(units, unit, "TriggeredBy")),
        ("Triggers", related(units, unit, "Triggers")),
    ):
        if names:
            yield label, "\n".join(f"{_mark(call, label, name)} {name}" for name in names)
    if state.unmet:
        label = "Assert" if state.unmet[0].startswith("Assert") else "Condition"
        what = "assertion" if label == "Assert" else "condition"
        unmet = _branches([f" {setting} was not met" for setting in state.unmet])
        yield label, f"start {what} failed at {_moment(state.checked, now)}\n{unmet}"
    if documents := unit.lists.get("Documentation"):
        yield "Docs", "\n".join(documents)
    if addresses := listening(unit):
        yield "Listen", "\n".join(f"{address} ({kind})" for address, kind in addresses)
    if unit.flag("Accept"):
        yield "Accepted", f"{state.accepted}; Connected: {len(connections(units, unit.name))};"


def _mark(call: Invocation, label: str, name: str) -> str:
    return glyph(call.units.state(name).active) if label == "TriggeredBy" else "●"


def _branches(lines: list[str]) -> str:
    return "\n".join([*(f"├─{line}" for line in lines[:-1]), f"└─{lines[-1]}"])


def _ending(how: Exit) -> str:
    if how.signal:
        return f"(code=killed, signal={signal_name(how.signal)})"
    name = (
        f"/{STATUSES[how.status]}"
        if how.status in STATUSES and how.status not in range(2, 8)
        else ""
    )
    return f"(code=exited, status={how.status}{name})"


def _processes(call: Invocation, unit: Unit, state: State) -> Iterator[_Row]:
    table = call.process.machine.processes
    for key in unit_keys.COMMANDS:
        for index, command in enumerate(unit.commands.get(key, ())):
            if (run := state.runs.get((key, index))) and run.exit is not None:
                yield "Process", f"{run.pid} {key}={' '.join(command.argv)} {_ending(run.exit)}"
    if main := table.get(state.main_pid):
        yield "Main PID", f"{main.pid} ({main.name})"
    elif state.main and state.main.exit is not None:
        yield "Main PID", f"{state.main.pid} {_ending(state.main.exit)}"
    if control := table.get(state.control_pid):
        yield "Cntrl PID", f"{control.pid} ({control.name})"
    if state.status_text:
        yield "Status", f'"{state.status_text}"'
    members = [record for record in table if record.unit == unit.name]
    if members or state.runs:
        used = sum(cpu_seconds(record, call.process.now) for record in members)
        yield "CPU", format_span(used + 0.002 * max(1, len(state.runs)), decimals=3)
    if members:
        lines = [f"{r.pid} {' '.join(map(quoted, r.argv))}" for r in members]
        yield "CGroup", f"{control_group(unit)}\n{_branches(lines)}"
    elif unit.kind == "socket" and state.is_up:
        yield "CGroup", control_group(unit)


def control_group(unit: Unit) -> str:
    slices = dict.fromkeys(["system.slice", slice_of(unit)])
    return f"/{'/'.join(slices)}/{unit.name}"


def quoted(word: str) -> str:
    if not any(character in word for character in " \t\n\"\\`$*?['()<>|&;!"):
        return word
    return '"' + "".join(f"\\{c}" if c in '"\\`$' else c for c in word).replace("\n", "\\n") + '"'
