"""paste."""

import re
from collections import deque
from itertools import cycle, islice
from typing import Final

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import WAIT, YIELD, Routine, Wait
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import quoted_if_needed
from linuxops_env.host.sim.programs.text.inputs import TextFilter, records

_PASTE: Final = Options("d|delimiters= s|serial z|zero-terminated", complete=True)
_ESCAPES: Final = {
    b"0": b"", b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v",
}  # fmt: skip


class _Serial(TextFilter):
    def __init__(self, operands: list[str], delimiters: list[bytes], end: bytes) -> None:
        super().__init__(operands, end)
        self.delimiters, self.end, self.count = delimiters, end, 0

    def feed(self, process: Process, data: bytes) -> None:
        parts = []
        for line in records(process, data, self.end):
            if self.count:
                parts.append(self.delimiters[(self.count - 1) % len(self.delimiters)])
            parts.append(line)
            self.count += 1
        self.send(process, b"".join(parts))

    def end_file(self, process: Process) -> None:
        self.count = 0
        self.send(process, self.end)


class _Column:
    def __init__(self, name: str, fd: int) -> None:
        self.name, self.fd, self.has_ended, self.partial = name, fd, False, b""
        self.lines: deque[bytes] = deque()


class _Parallel(Routine):
    """Each `-` is the same column, and so takes the next line of standard input."""

    def __init__(self, columns: list[_Column], delimiters: list[bytes], end: bytes) -> None:
        self.columns, self.end, self.status = columns, end, 0
        self.gaps = [*islice(cycle(delimiters), len(columns) - 1), end]
        self.row: list[bytes | None] = []

    def resume(self, process: Process) -> int | Wait:
        parts: list[bytes] = []
        while True:
            column = self.columns[len(self.row)]
            if not column.lines and not column.has_ended:
                process.write(b"".join(parts))
                if parts and process.should_yield():
                    return YIELD
                parts = []
                if not self._fill(process, column):
                    return WAIT
                continue
            process.machine.budget.spend(1)
            self.row.append(column.lines.popleft() if column.lines else None)
            if len(self.row) == len(self.columns):
                if all(cell is None for cell in self.row):
                    process.write(b"".join(parts))
                    return self.status
                parts += [
                    (cell or b"") + gap for cell, gap in zip(self.row, self.gaps, strict=True)
                ]
                self.row = []

    def _fill(self, process: Process, column: _Column) -> bool:
        try:
            data = process.read_some(column.fd, 8192 + len(column.partial))
        except OSError as error:
            process.warn(f"{quoted_if_needed(column.name)}: {error.strerror}")
            data, self.status = b"", 1
        if data:
            process.machine.budget.spend_bytes(len(column.partial) + len(data))
            *lines, column.partial = (column.partial + data).split(self.end)
            column.lines += lines
        elif data is not None:
            column.has_ended = True
            column.lines += [column.partial] if column.partial else []
        return data is not None


@command("/usr/bin/paste")
def paste(process: Process) -> Routine:
    given = _PASTE.parse(process)
    text, end = given.get("d") or "" if "d" in given else "\t", b"\0" if "z" in given else b"\n"
    words = re.findall(rb"\\.|.", encode(text), re.DOTALL)
    if words[-1:] == [b"\\"]:
        process.die(f"delimiter list ends with an unescaped backslash: {text}")
    delimiters = [_ESCAPES.get(word[1:], word[-1:]) for word in words] or [b""]
    if "s" in given:
        return _Serial(given.operands, delimiters, end)
    shared, columns = _Column("-", 0), []
    for path in given.operands or ["-"]:
        with process.reporting(quoted_if_needed(path)):
            columns.append(shared if path == "-" else _Column(path, process.open(path)))
    return _Parallel(columns, delimiters, end)
