"""The list- verbs of systemctl."""

import json
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.formats.spans import format_moment, format_relative
from linuxops_env.host.formats.unit_syntax import KINDS, Name
from linuxops_env.host.sim.programs.systemd.enablement import file_state, preset_of
from linuxops_env.host.sim.programs.systemd.invocation import Invocation, glyph, print_table
from linuxops_env.host.sim.programs.systemd.relations import listening, related

_LEGEND: Final = """
LOAD   = Reflects whether the unit definition was properly loaded.
ACTIVE = The high-level unit activation state, i.e. generalization of SUB.
SUB    = The low-level unit activation state, values depend on unit type."""
_SEE_FILES: Final = "To show all installed unit files use 'systemctl list-unit-files'."
_PULLS_IN: Final = ("Requires", "Requisite", "Wants", "BindsTo", "ConsistsOf")
_MAX_LEVELS: Final = 20


def _chosen(call: Invocation, names: list[str]) -> list[str]:
    kinds = call.listed("t")
    if any(kind not in KINDS for kind in kinds):
        unknown = next(kind for kind in kinds if kind not in KINDS)
        call.fail(
            f"Unknown unit type or load state '{unknown}'.\n"
            "Use -t help to see a list of allowed values."
        )
    found = (n for n in names if call.matches(n) and (not kinds or Name.of(n).kind in kinds))
    return sorted(found, key=lambda name: (Name.of(name).kind, name.lower()))


def _wanted_states(call: Invocation) -> set[str]:
    return {*call.listed("state"), *(["failed"] if "failed" in call.options else [])}


def _has_legend(call: Invocation) -> bool:
    return not (
        "no-legend" in call.options
        or "q" in call.options
        or call.options.get("legend") in ("no", "false")
    )


def _print_json(call: Invocation, rows: list[dict[str, object]]) -> bool:
    if call.options.get("o") == "json":
        call.process.print(json.dumps(rows, separators=(",", ":"), ensure_ascii=False))
    elif call.options.get("o") == "json-pretty":
        call.process.print(json.dumps(rows, indent="\t", separators=(",", " : ")))
    return (call.options.get("o") or "").startswith("json")


def list_units(call: Invocation) -> None:
    units, wanted, rows = call.units, _wanted_states(call), []
    disk = units.disk
    for name in _chosen(call, call.known()):
        state, job = units.state(name), units.jobs.kind_for(name) or ""
        everything = "a" in call.options or state.sub != "dead" or job
        if wanted == {"failed"} and state.sub != "failed":
            continue
        unit = units.loaded.get(name) or disk.load(name)
        if wanted & {unit.load, state.active, state.sub} if wanted else everything:
            mark = "●" if unit.load != "loaded" or state.sub == "failed" else " "
            rows.append([mark, name, unit.load, state.active, state.sub, job, unit.description])
    heading = [" ", "UNIT", "LOAD", "ACTIVE", "SUB", "JOB", "DESCRIPTION"]
    shown = [0, 1, 2, 3, 4, *([5] if any(row[5] for row in rows) else []), 6]
    if _print_json(call, [{heading[i].lower(): row[i] for i in shown[1:]} for row in rows]):
        return
    shown = shown["plain" in call.options :]
    table = [heading] * _has_legend(call) + rows
    print_table(call.process, [[row[index] for index in shown] for row in table])
    if _has_legend(call):
        more = " Pass --all to see loaded but inactive units, too." * ("a" not in call.options)
        ending = "" if wanted else f"{more}\n{_SEE_FILES}"
        call.process.write(f"{_LEGEND}\n" if rows else "")
        call.process.print(f"{len(rows)} loaded units listed.{ending}")


def list_unit_files(call: Invocation) -> int:
    disk, wanted, rows = call.units.disk, _wanted_states(call), []
    for name in _chosen(call, disk.names()):
        state = file_state(call.process.machine, disk, name) or "bad"
        if not wanted or state in wanted:
            rows.append(
                [name, state, "-" if state in ("static", "alias", "transient") else preset_of(name)]
            )
    fields = ("unit_file", "state", "preset")
    if not _print_json(call, [dict(zip(fields, row, strict=True)) for row in rows]):
        print_table(call.process, [["UNIT FILE", "STATE", "PRESET"]] * _has_legend(call) + rows)
        call.process.write(f"\n{len(rows)} unit files listed.\n" * _has_legend(call))
    return int(not rows)


def list_timers(call: Invocation) -> None:
    units, now = call.units, call.process.now
    names = [name for name in _chosen(call, call.known()) if name.endswith(".timer")]
    timers = sorted(
        (units.state(name).next_elapse or float("inf"), name)
        for name in names
        if "a" in call.options or units.state(name).sub != "dead"
    )
    rows, records = [], list[dict[str, object]]()
    for _, name in timers:
        state, service = (
            units.state(name),
            " ".join((units.loaded.get(name) or units.disk.load(name)).related("Triggers")),
        )
        times = (state.next_elapse, state.last_trigger)
        cells = [(format_moment(t), format_relative(t, now)) if t else ("-", "-") for t in times]
        rows.append([*cells[0], *cells[1], name, service])
        due, last = (int(when * 1e6) if when else None for when in times)
        records.append({"next": due, "left": due, "last": last, "passed": last})
        records[-1] |= {"unit": name, "activates": service}
    if _print_json(call, records):
        return
    heading = ["NEXT", "LEFT", "LAST", "PASSED", "UNIT", "ACTIVATES"]
    print_table(call.process, [heading] * _has_legend(call) + rows)
    if _has_legend(call):
        call.process.print(f"\n{len(rows)} timers listed.")
        if "a" not in call.options:
            call.process.print("Pass --all to see loaded but inactive timers, too.")


def list_sockets(call: Invocation) -> None:
    units, disk, rows = call.units, call.units.disk, []
    for name in _chosen(call, [name for name in call.known() if name.endswith(".socket")]):
        if "a" in call.options or units.state(name).sub != "dead":
            unit = units.loaded.get(name) or disk.load(name)
            service = " ".join(unit.related("Triggers")) or "-"
            rows += [[address, kind, name, service] for address, kind in listening(unit)]
    table = [["LISTEN", "TYPE", "UNIT", "ACTIVATES"]] * _has_legend(call) + sorted(rows)
    typed = "show-types" in call.options
    print_table(call.process, [row if typed else [row[0], *row[2:]] for row in table])
    if _has_legend(call):
        call.process.print(f"\n{len(rows)} sockets listed.")
        if "a" not in call.options:
            call.process.print("Pass --all to see loaded but inactive sockets, too.")


def list_jobs(call: Invocation) -> None:
    rows = [
        [str(job.id), name, job.kind, "running" if job.running else "waiting"]
        for name, job in call.units.jobs.pending.items()
    ]
    if rows:
        print_table(call.process, [["JOB", "UNIT", "TYPE", "STATE"]] * _has_legend(call) + rows)
    if _has_legend(call):
        call.process.print(f"\n{len(rows)} jobs listed." if rows else "No jobs running.")


def list_dependencies(call: Invocation) -> None:
    with call.units.acting():
        for index, name in enumerate(call.names() or ["default.target"]):
            call.process.write("\n" if index else "")
            call.process.print(name)
            for line in _tree(call, (call.units.load(name).name,), ""):
                call.process.print(line)


def _tree(call: Invocation, path: tuple[str, ...], indent: str) -> Iterator[str]:
    units, name = call.units, path[-1]
    relations = {
        None: _PULLS_IN,
        "reverse": ("RequiredBy", "RequisiteOf", "WantedBy", "PartOf", "BoundBy"),
        "after": ("After",),
        "before": ("Before",),
    }[call.options.last_of("reverse", "after", "before")]
    found = {other for each in relations for other in related(units, units.load(name), each)}
    children = sorted(found, key=lambda other: (other.endswith(".target"), other.lower(), other))
    for child in children:
        last, plain = child == children[-1], "plain" in call.options
        mark = glyph(units.state(child).active)
        yield f"  {child}" if plain else f"{mark} {indent}{'└─' if last else '├─'}{child}"
        opens = "a" in call.options or child.endswith(".target")
        if opens and child not in path and len(path) < _MAX_LEVELS:
            yield from _tree(call, (*path, child), indent + ("  " if last else "│ "))
