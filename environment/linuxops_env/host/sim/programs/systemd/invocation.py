"""One run of systemctl: its options, and what all of its verbs share."""

import re
from collections.abc import Callable, Sequence
from typing import Final, NoReturn

from linuxops_env.host.formats.unit_syntax import KINDS, is_unit_name
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import ProgramExit, Routine
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.libc.patterns import glob_match
from linuxops_env.host.sim.systemd import stock
from linuxops_env.host.sim.systemd.manager import UnitManager, systemd_of
from linuxops_env.host.sim.systemd.unit import Unit

_GLYPHS: Final = {"inactive": "○", "failed": "×", "reloading": "↻"}


def is_pattern(name: str) -> bool:
    return any(character in name for character in "*?[")


def unit_name(process: Process, written: str, kind: str = "service") -> str:
    """Complete and escape a name, as every systemd tool does."""
    if not written:
        process.eprint("Failed to mangle name: Invalid argument")
        process.eprint("Failed to expand names: Invalid argument")
        raise ProgramExit(1)
    if is_pattern(written) or is_unit_name(written):
        return written
    escaped = re.sub(r"[^\w:.@\\/-]", lambda m: f"\\x{ord(m[0]) & 255:02x}", written, flags=re.A)
    if written.startswith("/"):
        return (escaped.strip("/").replace("/", "-")[:200] or "-") + ".mount"
    name = escaped.replace("/", "-")[:200]
    if name != written:
        advice = "maybe you should use systemd-escape?"
        process.eprint(f'Invalid unit name "{written}" escaped as "{name}" ({advice}).')
    return name if name.rpartition(".")[2] in KINDS and "." in name else f"{name}.{kind}"


def glyph(active: str) -> str:
    return _GLYPHS.get(active, "●")


def print_table(process: Process, rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        process.print(" ".join([*map(str.ljust, row[:-1], widths), row[-1]]))


class Invocation:
    def __init__(self, process: Process, options: Parsed, verb: str, args: list[str]) -> None:
        self.process, self.options, self.verb, self.args = process, options, verb, args

    @property
    def units(self) -> UnitManager:
        """Ask again after any wait: the manager may have been replaced in between."""
        return systemd_of(self.process.machine)

    def listed(self, option: str) -> list[str]:
        return [item for value in self.options.all(option) for item in value.split(",") if item]

    def note(self, message: str) -> None:
        if "q" not in self.options:
            self.process.eprint(message)

    def answer(self, line: str) -> None:
        if "q" not in self.options:
            self.process.print(line)

    def fail(self, message: str, status: int = 1) -> NoReturn:
        self.process.eprint(message)
        raise ProgramExit(status)

    def require_root(self, failure: str) -> None:
        if self.process.cred.uid:
            self.fail(f"{failure}: Access denied")

    def names(self) -> list[str]:
        """The operands as unit names. A pattern stands for the loaded units that it matches."""
        found: list[str] = []
        for name in (unit_name(self.process, arg) for arg in self.args):
            loaded = sorted(self.known()) if is_pattern(name) else []
            shown = (n for n in loaded if "a" in self.options or self.units.state(n).sub != "dead")
            found += [n for n in shown if glob_match(name, n)] if is_pattern(name) else [name]
        return found

    def known(self) -> list[str]:
        """The units that a real host would have loaded."""
        scenery = sorted(stock.SCENERY) if "a" in self.options or "state" in self.options else []
        return list(dict.fromkeys([*self.units.loaded, *self.units.passive, *scenery]))

    def matches(self, name: str) -> bool:
        """For the listing verbs, whose operands only filter."""
        return not self.args or any(glob_match(pattern, name) for pattern in self.args)

    def warn_if_outdated(self, unit: Unit) -> None:
        if self.units.disk.is_outdated(unit):
            self.process.eprint(
                f"Warning: The unit file, source configuration file or drop-ins of {unit.name} "
                "changed on disk. Run 'systemctl daemon-reload' to reload units."
            )


Verb = Callable[[Invocation], int | Routine | None]
