"""The output modes of journalctl."""

import json
from collections.abc import Callable
from typing import Final

from linuxops_env.host.formats.spans import format_moment
from linuxops_env.host.sim.kernel.journal_entries import Entry, iso_time, short_line, short_time
from linuxops_env.host.sim.kernel.journal_files import machine_id
from linuxops_env.host.sim.kernel.machine import Machine


def _since_boot(entry: Entry) -> int:
    return max(0, entry.micros - int(entry.boot.started * 1e6))


def _fraction(entry: Entry) -> str:
    return f".{entry.micros % 10**6:06}"


_STAMPS: Final[dict[str, Callable[[Entry], str]]] = {
    "short": lambda entry: short_time(entry.micros),
    "short-precise": lambda entry: short_time(entry.micros) + _fraction(entry),
    "short-iso": lambda entry: f"{iso_time(entry.micros)}+0000",
    "short-iso-precise": lambda entry: f"{iso_time(entry.micros)}{_fraction(entry)}+0000",
    "short-full": lambda entry: format_moment(entry.time),
    "with-unit": lambda entry: format_moment(entry.time),
    "short-unix": lambda entry: f"{entry.micros // 10**6}{_fraction(entry)}",
    "short-monotonic": lambda entry: f"[{_since_boot(entry) / 1e6:12.6f}]",
}
MODES: Final = (*_STAMPS, "cat", "json", "json-pretty", "verbose", "export")


def fields(machine: Machine, entry: Entry) -> dict[str, str]:
    journal, kernel = machine.journal, entry.transport == "kernel"
    position = f"i={entry.number:x};b={entry.boot.id};m={_since_boot(entry):x};t={entry.micros:x}"
    found = {
        "__CURSOR": f"s={journal.sequence_id()};{position}",
        "__REALTIME_TIMESTAMP": entry.micros,
        "__MONOTONIC_TIMESTAMP": _since_boot(entry),
        "_BOOT_ID": entry.boot.id,
        "_MACHINE_ID": machine_id(machine.files),
        "_HOSTNAME": journal.hostname_of(entry),
        "_TRANSPORT": entry.transport,
        "_UID": None if kernel else entry.uid,
        "_PID": entry.pid,
        "_COMM": None if kernel else entry.program or entry.identifier,
        "_SYSTEMD_UNIT": "init.scope" if entry.pid == 1 else entry.unit,
        "UNIT": entry.unit if entry.pid == 1 else None,
        "PRIORITY": entry.priority,
        "SYSLOG_FACILITY": entry.facility,
        "SYSLOG_IDENTIFIER": entry.identifier or None,
        "MESSAGE": entry.message,
    }
    return {name: str(value) for name, value in found.items() if value is not None}


def render(machine: Machine, entry: Entry, mode: str, only: list[str], *, hostname: bool) -> str:
    """`only` names the fields to show, in the modes that show fields."""
    if mode in _STAMPS:
        unit = "init.scope" if entry.pid == 1 else entry.unit or ""
        host = machine.journal.hostname_of(entry) if hostname else ""
        return short_line(entry, _STAMPS[mode](entry), host, sender=unit * (mode == "with-unit"))
    if mode == "cat" and not only:
        return entry.message
    machine.budget.spend(20)
    found = fields(machine, entry)
    if mode == "cat":
        return "\n".join(found[name] for name in only if name in found)
    shown = {
        k: v for k, v in found.items() if not only or k in only or k.startswith(("__", "_BOOT"))
    }
    if mode == "json":
        return json.dumps(shown, separators=(",", ":"), ensure_ascii=False)
    if mode == "json-pretty":
        return json.dumps(shown, indent="\t", separators=(",", " : "), ensure_ascii=False)
    if mode == "export":
        return "".join(f"{name}={value}\n" for name, value in shown.items())
    heading = format_moment(entry.time).replace(" UTC", f"{_fraction(entry)} UTC")
    lines = [f"    {name}={value}" for name, value in shown.items() if not name.startswith("__")]
    return "\n".join([f"{heading} [{found['__CURSOR']}]", *lines])
