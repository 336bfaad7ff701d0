"""expand and unexpand."""

import bisect
import re
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import curly
from linuxops_env.host.sim.programs.text.inputs import TextFilter

_EXPAND: Final = Options("i|initial t|tabs=", complete=True)
_UNEXPAND: Final = Options("a|all first-only t|tabs= T=", complete=True)


class _Stops(NamedTuple):
    """Listed columns, and after them one at each `repeat` counted from `origin`."""

    listed: tuple[int, ...]
    repeat: int
    origin: int

    def after(self, column: int) -> int | None:
        index = bisect.bisect_right(self.listed, column)
        if index < len(self.listed):
            return self.listed[index]
        return column + self.repeat - (column - self.origin) % self.repeat if self.repeat else None


def _stops(process: Process, texts: list[str]) -> _Stops:
    listed: list[int] = []
    repeat, mark = 0, ""
    for word in re.findall(r"[^, \t]+", ",".join(texts)):
        if bad := re.search(r"[^0-9/+]", word):
            process.die(f"tab size contains invalid character(s): {curly(word[bad.start() :])}")
        if late := re.search(r"(?<=[0-9])[/+]", word):
            rest = curly(word[late.start() :])
            process.die(f"'{late[0]}' specifier not at start of number: {rest}")
        digits = word.lstrip("/+")
        if len(digits) > 19:
            process.die(f"tab stop is too large {curly(digits)}")
        if repeat:
            process.die(f"'{mark}' specifier only allowed with the last value")
        mark = word[: len(word) - len(digits)][-1:] or mark
        if digits and mark:
            repeat = int(digits)
        elif digits:
            if not int(digits):
                process.die("tab size cannot be 0")
            if listed and int(digits) <= listed[-1]:
                process.die("tab sizes must be ascending")
            listed.append(int(digits))
    if len(listed) <= 1 and not repeat:
        return _Stops((), listed[0] if listed else 8, 0)
    return _Stops(tuple(listed), repeat, listed[-1] if listed and mark == "+" else 0)


class _Tabs(TextFilter):
    """A file's unfinished last line goes on in the next file, so the column is kept."""

    def __init__(self, operands: list[str], stops: _Stops, whole_lines: bool) -> None:
        super().__init__(operands)
        self.stops, self.whole_lines = stops, whole_lines
        self.column, self.converts = 0, True

    def advance(self, text: bytes) -> None:
        """Move over text that has no blanks to convert."""
        if text == b"\n":
            self.column, self.converts = 0, True
            return
        self.column = max(0, self.column - 1) if text == b"\b" else self.column + len(text)
        self.converts = self.converts and (self.whole_lines or not text.strip(b" "))


class _Expand(_Tabs):
    def feed(self, process: Process, data: bytes) -> None:
        budget, parts = process.machine.budget, []
        for piece in re.findall(b"[\t\b\n]|[^\t\b\n]+", data):
            budget.spend(1)
            if piece == b"\t" and self.converts:
                width = (self.stops.after(self.column) or self.column + 1) - self.column
                budget.check_size(width)
                budget.spend(width >> 4)
                piece = b" " * width
            self.advance(piece)
            parts.append(piece)
        self.send(process, b"".join(parts))


class _Unexpand(_Tabs):
    def feed(self, process: Process, data: bytes) -> None:
        process.machine.budget.spend(len(data) >> 1)
        parts = []
        for piece in re.findall(b"[ \t]+|[\b\n]|[^ \t\b\n]+", data):
            if piece[0] in b" \t" and self.converts:
                parts.append(self._blanks(piece))
            else:
                self.advance(piece)
                parts.append(piece)
        self.send(process, b"".join(parts))

    def _blanks(self, run: bytes) -> bytes:
        """A lone space just before a stop stays, unless it starts the line or more follow."""
        tabs, spaces, lone, is_leading = 0, 0, False, not self.column
        for index, byte in enumerate(run):
            stop = self.stops.after(self.column)
            if stop is None:
                self.converts = False
                return (b" " if lone else b"\t" * tabs) + b" " * spaces + run[index:]
            self.column = stop if byte == 9 else self.column + 1
            lone = self.column == stop and byte == 32 and not index and not is_leading
            tabs, spaces = (tabs + 1, 0) if self.column == stop else (tabs, spaces + 1)
        return (b" " if lone else b"\t" * tabs) + b" " * spaces


def _modern_form(args: list[str], option: str) -> list[str]:
    return [
        option + arg[1:] if re.match("-[0-9]", arg) and before != "-t" else arg
        for before, arg in zip(["", *args], args, strict=False)
    ]


@command("/usr/bin/expand")
def expand(process: Process) -> Routine:
    given = _EXPAND.parse(process, _modern_form(process.args, "-t"))
    return _Expand(given.operands, _stops(process, given.all("t")), "i" not in given)


@command("/usr/bin/unexpand")
def unexpand(process: Process) -> Routine:
    # Unlike -t, the old form does not imply -a.
    given = _UNEXPAND.parse(process, _modern_form(process.args, "-T"))
    whole_lines = ("a" in given or "t" in given) and "first-only" not in given
    return _Unexpand(given.operands, _stops(process, given.all("t") + given.all("T")), whole_lines)
