"""column, fold and tac."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import Failures, quoted
from linuxops_env.host.sim.programs.text.inputs import (
    Inputs,
    TextFilter,
    display_width,
    integer,
    number,
    read_all,
    records,
    terminated,
)

_COLUMN: Final = Options(
    "t|table s|separator= o|output-separator= N|table-columns= R|table-right= H|table-hide= "
    "d|table-noheadings l|table-columns-limit= L|keep-empty-lines x|fillrows "
    "c|output-width|columns="
)
_FOLD: Final = Options("b|bytes s|spaces w|width=", complete=True)
_TAC: Final = Options("b|before s|separator=")
_TAB: Final = 8


def _chosen_columns(process: Process, text: str | None, names: list[str]) -> set[int]:
    chosen = set()
    for word in text.split(",") if text else ():
        if word not in names and not re.fullmatch("[1-9][0-9]{0,8}", word):
            process.unsupported(f"the column {word!r}")
        chosen.add(names.index(word) if word in names else int(word) - 1)
    return chosen


def _table(process: Process, given: Parsed, lines: list[str]) -> list[str]:
    separators, names = given.get("s"), (given.get("N") or "").split(",") * ("N" in given)
    splitter = re.compile(f"[{re.escape(separators)}]" if separators else "[ \t]+")
    limit = min(
        2**30, number(process, given.get("l") or "1G", "invalid columns limit argument", least=1)
    )
    rows = [
        splitter.split(line if separators else line.strip(" \t"), limit - 1)
        if limit > 1
        else [line]
        for line in lines
    ]
    rows = [names, *rows] if names and rows and "d" not in given else rows
    count = max(map(len, rows), default=0)
    process.machine.budget.spend(count * len(rows))
    right, hidden = (_chosen_columns(process, given.get(key), names) for key in "RH")
    shown = [index for index in range(count) if index not in hidden]
    cells = [
        [[*row, *[""] * (count - len(row))][index] for index in shown]
        if hidden
        else row + [""] * (count - len(row))
        for row in rows
    ]
    widths = [max(map(display_width, column)) for column in zip(*cells, strict=True)]
    gap = given.get("o") or "" if "o" in given else "  "
    process.machine.budget.spend_bytes((sum(widths) + len(gap) * count) * len(rows))

    def padded(cell: str, index: int, width: int) -> str:
        padding = " " * (width - display_width(cell))
        return padding + cell if index in right else cell if index == shown[-1] else cell + padding

    return [gap.join(map(padded, row, shown, widths)) for row in cells]


def _grid(lines: list[str], width: int, by_rows: bool) -> list[str]:
    longest = max(map(display_width, lines), default=0)
    if longest >= width or not lines:
        return lines
    cell = (longest + _TAB) // _TAB * _TAB
    across = max(1, width // cell)
    down = -(-len(lines) // across)
    rows = (
        lines[r * across : (r + 1) * across] if by_rows else lines[r::down] for r in range(down)
    )
    return [
        "".join(item + "\t" * -((display_width(item) - cell) // _TAB) for item in row[:-1])
        + row[-1]
        for row in rows
    ]


@command("/usr/bin/column")
def column(process: Process) -> int:
    given = _COLUMN.parse(process)
    inputs = Inputs(process, given.operands)
    lines = [decode(line) for _, data in inputs for line in records(process, data, work=3)]
    lines = [line for line in lines if line.strip() or "L" in given]
    if "t" not in given and any(key in given for key in "NRH"):
        process.die("option --table required for all --table-*")
    width = number(process, given.get("c") or process.env.get("COLUMNS") or "80", "invalid columns")
    rows = _table(process, given, lines) if "t" in given else _grid(lines, width, "x" in given)
    process.write("".join(f"{row}\n" for row in rows))
    return inputs.status


def _fitting(line: bytes, width: int, by_bytes: bool) -> int:
    """How many bytes of a line go on one row, which is at least one."""
    if by_bytes or not re.search(b"[\t\b\r]", line[: width + 1]):
        return width
    column = 0
    for index, byte in enumerate(line):
        steps = {9: _TAB - column % _TAB, 8: -min(1, column), 13: -column}
        column += steps.get(byte, 1)
        if column > width:
            return max(1, index)
    return len(line)


class _Fold(TextFilter):
    """The last row of an unfinished line is held, since more may belong on it."""

    piece_bytes = 16384

    def __init__(self, given: Parsed, width: int) -> None:
        super().__init__(given.operands, None)
        self.width, self.by_bytes, self.at_spaces = width, "b" in given, "s" in given
        self.held = b""

    def feed(self, process: Process, data: bytes) -> None:
        process.machine.budget.spend_bytes(len(self.held) + len(data))
        data, width, rows = self.held + data, self.width, []
        is_plain = self.by_bytes or not re.search(b"[\t\b\r]", data)
        process.machine.budget.spend((data.count(b"\n") >> 2) + (len(data) >> 7))
        for line in data.split(b"\n"):
            if is_plain and len(line) <= width:
                rows.append(line)
            elif is_plain and not self.at_spaces:
                process.machine.budget.spend(1 + len(line) // width // 8)
                rows += [line[at : at + width] for at in range(0, len(line), width)]
            else:
                rows += self._rows(process, line)
        self.held = rows.pop()
        self.send(process, terminated(rows))

    def _rows(self, process: Process, line: bytes) -> list[bytes]:
        rows, start, width = [], 0, self.width
        while True:
            process.machine.budget.spend(1 + (min(width, len(line)) >> 4))
            # Backspaces and returns can make a row longer than its width; 8 times is ample.
            rest = line[start : start + 8 * width + 1]
            size = _fitting(rest, width, self.by_bytes)
            if self.at_spaces and size < len(rest):
                size = max(rest.rfind(b" ", 0, size), rest.rfind(b"\t", 0, size)) + 1 or size
            rows.append(rest[:size])
            start += size
            if start >= len(line):
                return rows

    def end_file(self, process: Process) -> None:
        self.send(process, self.held)
        self.held = b""


@command("/usr/bin/fold")
def fold(process: Process) -> Routine:
    given = _FOLD.parse(process, [re.sub("^-(?=[0-9])", "-w", arg) for arg in process.args])
    text = given.get("w") or "80"
    return _Fold(given, integer(process, text, "invalid number of columns", least=1))


@command("/usr/bin/tac")
def tac(process: Process) -> int:
    given, failures = _TAC.parse(process), Failures(process)
    separator = encode(given.get("s") or "\0") if "s" in given else b"\n"
    for path in given.operands or ["-"]:
        try:
            data = read_all(process, path)
        except OSError as error:
            failures.add(f"failed to open {quoted(path)} for reading", error)
            continue
        process.machine.budget.spend(data.count(separator) >> 2)
        pieces = data.split(separator)
        if "b" in given:
            process.write(separator.join([b"", *pieces[:0:-1]]) + pieces[0])
        else:
            process.write(pieces[-1] + separator.join([*pieces[-2::-1], b""]))
    return failures.status
