"""join and comm."""

import itertools
import re
from collections.abc import Callable
from typing import Final

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import curly, usage_error
from linuxops_env.host.sim.programs.text.inputs import (
    number,
    read_or_die,
    records,
)

_ORDER: Final = "check-order nocheck-order z|zero-terminated "
_JOIN: Final = Options(_ORDER + "a= v= e= i|ignore-case j= o= t= 1= 2= header", complete=True)
_COMM: Final = Options(_ORDER + "1 2 3 output-delimiter= total", complete=True)


def _two_files(process: Process, given: Parsed) -> tuple[list[list[bytes]], bytes]:
    paths, end = given.operands, b"\0" if "z" in given else b"\n"
    if len(paths) < 2:
        usage_error(process, "missing operand" + (f" after {curly(paths[0])}" if paths else ""))
    if len(paths) > 2:
        usage_error(process, f"extra operand {curly(paths[2])}")
    return [records(process, read_or_die(process, path), end, work=5) for path in paths], end


class _Cursors:
    """Steps through two sorted files. Disorder counts only once some line has had no partner."""

    def __init__(self, process: Process, given: Parsed, keys: list[list[bytes]]) -> None:
        self._process, self._keys = process, keys
        self._checking = given.last_of("check-order", "nocheck-order")
        self.at = [0, 0]
        self.unpaired = False
        self._disordered: set[int] = set()

    def key(self, side: int) -> bytes | None:
        return self._keys[side][self.at[side]] if self.at[side] < len(self._keys[side]) else None

    def lesser_side(self) -> int | None:
        """Which file's line comes first, or None if they are equal."""
        left, right = self.key(0), self.key(1)
        if left == right:
            return None
        return 0 if right is None or (left is not None and left < right) else 1

    def advance(self, side: int, complaint: Callable[[int, int], str]) -> None:
        previous = self._keys[side][self.at[side]]
        self.at[side] += 1
        current, strict = self.key(side), self._checking == "check-order"
        checks = strict or (self.unpaired and self._checking is None)
        if checks and current is not None and current < previous and side not in self._disordered:
            self._disordered.add(side)
            (self._process.die if strict else self._process.warn)(complaint(side, self.at[side]))

    def finish(self) -> None:
        if self._disordered:
            self._process.die("input is not in sorted order")


@command("/usr/bin/comm")
def comm(process: Process) -> None:
    given = _COMM.parse(process)
    files, end = _two_files(process, given)
    cursors, counts = _Cursors(process, given, files), [0, 0, 0]
    tab = encode(given.get("output-delimiter") or "\t")
    shown = [str(column) not in given for column in (1, 2, 3)]
    while cursors.at != [len(lines) for lines in files]:
        side = cursors.lesser_side()
        column = 2 if side is None else side
        counts[column] += 1
        cursors.unpaired |= side is not None
        if shown[column]:
            process.write(tab * sum(shown[:column]) + (cursors.key(side or 0) or b"") + end)
        for moving in (0, 1) if side is None else (side,):
            cursors.advance(moving, lambda which, _: f"file {which + 1} is not in sorted order")
    if "total" in given:
        process.write(tab.join([*(b"%d" % count for count in counts), b"total"]) + end)
    cursors.finish()


class _JoinFormat:
    def __init__(self, process: Process, given: Parsed, rows: list[list[list[bytes]]]) -> None:
        self._filler = encode(given.get("e") or "")
        self.fields = [
            number(
                process, given.get(side) or given.get("j") or "1", "invalid field number", least=1
            )
            - 1
            for side in "12"
        ]
        specs = " ".join(given.all("o")).replace(",", " ").split()
        self._widths = [len(side[0]) if side else 0 for side in rows] if specs == ["auto"] else None
        self._columns: list[tuple[int, int]] = []
        for spec in specs if specs != ["auto"] else ():
            if not re.fullmatch(r"0|[12]\.[1-9][0-9]{0,8}", spec):
                process.die(f"invalid field specifier: {curly(spec)}")
            self._columns.append((int(spec[0]) - 1, int(spec[2:] or 0) - 1))

    def line(self, *pair: list[bytes] | None) -> list[bytes]:
        def field(side: int, index: int) -> bytes:
            if side < 0:
                side = 1 if pair[0] is None else 0
                index = self.fields[side]
            return b"".join((pair[side] or [])[index : index + 1]) or self._filler

        widths = self._widths or [len(row or ()) for row in pair]
        others = ((s, i) for s in (0, 1) for i in range(widths[s]) if i != self.fields[s])
        return [field(*column) for column in self._columns or [(-1, 0), *others]]


@command("/usr/bin/join")
def join(process: Process) -> None:
    given = _JOIN.parse(process)
    files, end = _two_files(process, given)
    tab = None if "t" not in given else encode((given.get("t") or "\n").replace("\\0", "\0"))
    if tab is not None and len(tab) > 1:
        process.die(f"multi-character tab {curly(decode(tab))}")
    for side in (*given.all("a"), *given.all("v")):
        if side not in ("1", "2"):
            process.die(f"invalid field number: {curly(side)}")
    rows = [[_split(line, tab) for line in lines] for lines in files]
    layout = _JoinFormat(process, given, rows)
    keys = [
        [b"".join(row[f : f + 1]) for row in side]
        for side, f in zip(rows, layout.fields, strict=True)
    ]
    keys = [[key.upper() for key in side] for side in keys] if "i" in given else keys
    cursors = _Cursors(process, given, keys)

    def emit(left: list[bytes] | None, right: list[bytes] | None) -> None:
        fields = layout.line(left, right)
        process.machine.budget.spend(4 + len(fields))
        process.write((tab or b" ").join(fields) + end)

    def take(side: int) -> list[bytes]:
        row = rows[side][cursors.at[side]]
        cursors.advance(
            side,
            lambda s, at: f"{given.operands[s]}:{at + 1}: is not sorted: {decode(files[s][at])}",
        )
        return row

    if "header" in given and any(rows):
        emit(*(side[0] if side else None for side in rows))
        cursors.at = [min(1, len(side)) for side in rows]
    while cursors.at != [len(side) for side in rows]:
        lesser = cursors.lesser_side()
        if lesser is not None:
            both_left = None not in (cursors.key(0), cursors.key(1))
            row = take(lesser)
            cursors.unpaired |= both_left
            if str(lesser + 1) in (*given.all("a"), *given.all("v")):
                emit(*((None, row) if lesser else (row, None)))
            continue
        key = cursors.key(0)
        runs: list[list[list[bytes]]] = [[], []]
        for which in (0, 1):
            while cursors.key(which) == key:
                runs[which].append(take(which))
        for left, right in itertools.product(*runs) if "v" not in given else ():
            emit(left, right)
    cursors.finish()


def _split(line: bytes, tab: bytes | None) -> list[bytes]:
    line = line if tab else line.lstrip(b" \t")
    return [] if not line else line.split(tab) if tab else re.split(rb"[ \t]+", line)
