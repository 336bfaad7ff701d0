"""look, col and colrm."""

import bisect
import re
from typing import Final

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.filters import BufferedFilter, Filter
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.text.inputs import (
    display_width,
    read_or_die,
    records,
    terminated,
)

_LOOK: Final = Options("d|alphanum f|ignore-case t|terminate=")
_COL: Final = Options("b|no-backspaces h|tabs x|spaces")
_COLRM: Final = Options("", complete=True)
_MOTIONS: Final = re.compile("[\x0b\x0e\x0f\x1b]")


@command("/usr/bin/look")
def look(process: Process) -> int:
    given = _LOOK.parse(process)
    if len(given.operands) not in (1, 2):
        _LOOK.usage_error(process, "bad usage")
    text, path = [*given.operands, "/usr/share/dict/words"][:2]
    if end := (given.get("t") or "")[:1]:
        text = "".join(text.partition(end)[:2])

    def folded(line: bytes) -> bytes:
        line = re.sub(rb"[^A-Za-z0-9 \t]", b"", line) if "d" in given else line
        return line.lower() if "f" in given else line

    wanted, lines = folded(encode(text)), records(process, read_or_die(process, path), work=2)
    first = last = bisect.bisect_left(lines, wanted, key=folded)
    while last < len(lines) and folded(lines[last]).startswith(wanted):
        last += 1
    process.write(terminated(lines[first:last]))
    return int(first == last)


class _Overstrike(Filter):
    """Keeps the last character that was written to each column."""

    keeps_backspaces = makes_tabs = False

    def feed(self, process: Process, data: bytes) -> None:
        process.machine.budget.spend(len(data))
        text = decode(data)
        if _MOTIONS.search(text) or (self.keeps_backspaces and re.search("[\b\r]", text)):
            process.unsupported("escapes and reverse line feeds, or overstrikes without -b")
        process.write(
            "".join(self._line(line) + "\n" for line in text.removesuffix("\n").split("\n"))
        )

    def _line(self, line: str) -> str:
        cells, column = dict[int, str](), 0
        for char in line:
            if char.isprintable() and char != " ":
                cells[column] = char
            steps = {"\b": -min(1, column), "\r": -column, "\t": 8 - column % 8}
            column += steps.get(char, display_width(char) * char.isprintable())
        parts, column = [], 0
        for at, char in sorted(cells.items()):
            if self.makes_tabs and at - column > 1 and at // 8 > column // 8:
                parts.append("\t" * (at // 8 - column // 8))
                column = at // 8 * 8
            parts.append(" " * (at - column) + char)
            column = at + display_width(char)
        return "".join(parts)


@command("/usr/bin/col")
def col(process: Process) -> Routine:
    given, routine = _COL.parse(process), _Overstrike([])
    if given.operands:
        _COL.usage_error(process, "bad usage")
    routine.keeps_backspaces, routine.makes_tabs = "b" not in given, "x" not in given
    return routine


class _RemoveColumns(BufferedFilter):
    first = last = 0

    def feed(self, process: Process, data: bytes) -> None:
        process.machine.budget.spend(len(data) >> 1)
        parts, column = [], 0
        for char in decode(data):
            before = column
            column += {"\t": 8 - column % 8, "\b": -min(1, column)}.get(char) or display_width(char)
            if char == "\n" or not self.first or column < self.first or 0 < self.last <= before:
                parts.append(char)
            else:
                # What a tab or a wide character covers outside the range becomes spaces.
                beyond = max(0, column - self.last) if self.last else 0
                parts.append(" " * (max(0, self.first - 1 - before) + beyond))
            column *= char != "\n"
        self.send(process, "".join(parts))


@command("/usr/bin/colrm")
def colrm(process: Process) -> Routine:
    words, routine = _COLRM.parse(process).operands, _RemoveColumns([])
    for ordinal, word in zip(("first", "second"), words, strict=False):
        if not re.fullmatch("[0-9]{1,18}", word):
            process.die(f"{ordinal} argument: '{word}'")
    routine.first, routine.last = map(int, [*words, "0", "0"][:2])
    return routine
