"""uniq."""

import itertools
import re
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import (
    choose,
    curly,
    quoted,
    quoted_if_needed,
)
from linuxops_env.host.sim.programs.text.inputs import (
    TextFilter,
    is_stream,
    number,
    records,
    terminated,
)

_UNIQ: Final = Options(
    "c|count d|repeated D all-repeated=? group=? f|skip-fields= i|ignore-case s|skip-chars= "
    "u|unique z|zero-terminated w|check-chars=",
    complete=True,
)
_METHODS: Final = {
    "group": ("prepend", "append", "separate", "both"),
    "all-repeated": ("none", "prepend", "separate"),
}


class _Unique(TextFilter):
    """Lines are printed as soon as it is known that they will be, as the real one does."""

    def __init__(self, process: Process, given: Parsed, source: str) -> None:
        self.end = b"\0" if "z" in given else b"\n"
        super().__init__([source], self.end)
        fields = number(process, given.get("f") or "0", "invalid number of fields to skip")
        skip = number(process, given.get("s") or "0", "invalid number of bytes to skip")
        width = number(process, given.get("w") or "1E", "invalid number of bytes to compare")
        self.leading = re.compile(rb"(?:[ \t\n]*+[^ \t\n]*+){0,%d}+" % min(fields, 2**20))
        self.span, self.folds = slice(skip, skip + width), "i" in given
        self.is_keyed = any(option in given for option in "fswi")
        option = given.last_of("group", "D", "all-repeated") or ""
        self.method = ""
        if option:
            method = given.get(option) or ("separate" if option == "group" else "none")
            self.method = choose(process, f"--{option}", method, _METHODS.get(option, ["none"]))
        self.least = 2 if "d" in given or option in ("D", "all-repeated") else 1
        self.only_unique, self.counts = "u" in given, "c" in given
        self.target, self.has_shown = 1, False
        # The run of equal lines that the last piece ended in.
        self.key: bytes | None = None
        self.line, self.count = b"", 0

    def cannot_read(self, process: Process, error: OSError) -> None:
        process.die(f"error reading {quoted(self.name)}")

    def _key(self, line: bytes) -> bytes:
        line = self.leading.sub(b"", line, 1)[self.span]
        return line.lower() if self.folds else line

    def feed(self, process: Process, data: bytes) -> None:
        lines = records(process, data, self.end, work=1 + self.is_keyed)
        shown: list[bytes] = []
        for key, group in itertools.groupby(lines, self._key if self.is_keyed else None):
            run = list(group)
            if key != self.key:
                self._end_run(shown)
                self.key, self.line, self.count = key, run[0], 0
            if self.method:
                self._show_members(run, shown)
            elif not (self.count or self.counts or self.only_unique or self.least > 1):
                shown.append(run[0])
            self.count += len(run)
        self.send(process, terminated(shown, self.end))

    def _show_members(self, run: list[bytes], shown: list[bytes]) -> None:
        if self.count < self.least <= self.count + len(run):
            if self.method in ("prepend", "both") or (self.has_shown and self.method != "none"):
                shown.append(b"")
            self.has_shown = True
        if self.least == 1:
            shown += run
        else:
            # Each repeated line waits for the next, since -u leaves out the last.
            *earlier, self.line = [self.line, *run] if self.count else run
            shown += earlier

    def _end_run(self, shown: list[bytes]) -> None:
        if self.count < self.least or (self.only_unique and self.count > 1):
            return
        if self.counts:
            shown.append(b"%7d %s" % (self.count, self.line))
        elif self.only_unique or self.least > 1:
            shown.append(self.line)

    def finish(self, process: Process) -> int:
        shown = [b""] if self.has_shown and self.method in ("append", "both") else []
        self._end_run(shown)
        self.send(process, terminated(shown, self.end))
        return self.status


@command("/usr/bin/uniq")
def uniq(process: Process) -> Routine:
    given = _UNIQ.parse(process)
    source, target, *extra = [*given.operands, "-", "-"][: max(2, len(given.operands))]
    if extra:
        _UNIQ.usage_error(process, f"extra operand {curly(extra[0])}")
    if "group" in given and given.last_of("c", "d", "D", "all-repeated", "u"):
        _UNIQ.usage_error(process, "--group is mutually exclusive with -c/-d/-D/-u")
    if given.last_of("D", "all-repeated") and "c" in given:
        _UNIQ.usage_error(process, "printing all duplicated lines and repeat counts is meaningless")
    routine = _Unique(process, given, source)
    if target != "-":
        if not is_stream(source):
            with process.reporting(quoted_if_needed(source)):
                process.files.stat(source)
        with process.reporting(quoted_if_needed(target)):
            routine.target = process.open(target, "w")
    return routine
