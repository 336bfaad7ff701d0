"""cut."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import curly, usage_error
from linuxops_env.host.sim.programs.text.inputs import (
    TextFilter,
    records,
    terminated,
)

_CUT: Final = Options(
    "b|bytes= c|characters= f|fields= d|delimiter= n complement s|only-delimited "
    "output-delimiter= z|zero-terminated",
    complete=True,
)
_UNBOUNDED: Final = 2**62


def _ranges(process: Process, text: str, by_field: bool, complement: bool) -> list[slice]:
    spans: list[list[int]] = []
    for item in re.split("[, \t]", text):
        match = re.fullmatch(r"(\d{0,18})(-?)(\d{0,18})", item, re.ASCII)
        if match is None:
            kind = "field value" if by_field else "byte/character position"
            usage_error(process, f"invalid {kind} {curly(item.lstrip('0123456789-') or item)}")
        if item == "-":
            usage_error(process, "invalid range with no endpoint: -")
        first = int(match[1] or len(match[2]))
        if not first:
            subject = "fields" if by_field else "byte/character positions"
            usage_error(process, f"{subject} are numbered from 1")
        last = int(match[3] or _UNBOUNDED) if match[2] else first
        if last < first:
            usage_error(process, "invalid decreasing range")
        spans.append([first - 1, last])
    merged: list[list[int]] = []
    for start, stop in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1][1] = max(stop, merged[-1][1])
        else:
            merged.append([start, stop])
    edges = [edge for span in merged for edge in span]
    edges = [0, *edges, _UNBOUNDED] if complement else edges
    return [slice(*pair) for pair in zip(edges[::2], edges[1::2], strict=True) if pair[0] < pair[1]]


class _Cut(TextFilter):
    """With no `delimiter`, the ranges are of bytes."""

    def __init__(self, given: Parsed, ranges: list[slice], delimiter: bytes, joiner: bytes) -> None:
        self.end = b"\0" if "z" in given else b"\n"
        # Where the delimiter is the end of a line, each file is one row of fields.
        super().__init__(given.operands, self.end)
        self.ranges, self.delimiter, self.joiner = ranges, delimiter, joiner
        self.keeps_undelimited, self.row = "s" not in given, bytearray()

    def feed(self, process: Process, data: bytes) -> None:
        if self.delimiter == self.end:
            process.machine.budget.check_size(len(self.row) + len(data))
            self.row += data
        else:
            self._show(process, records(process, data, self.end, work=0), data)

    def end_file(self, process: Process) -> None:
        if row := bytes(self.row):
            self._show(process, [row.removesuffix(self.end)], row)
            self.row.clear()

    def _show(self, process: Process, lines: list[bytes], data: bytes) -> None:
        ranges, delimiter, join = self.ranges, self.delimiter, self.joiner.join
        budget, most = process.machine.budget, ranges[-1].stop if ranges else 1
        gaps = min(data.count(delimiter), most * len(lines)) if delimiter else 0
        budget.spend((len(lines) * (len(ranges) + (len(ranges) > 1)) >> 1) + (gaps >> 5))
        budget.spend_bytes(len(self.joiner) * (gaps + len(ranges) * len(lines)))
        if delimiter and not self.keeps_undelimited:
            lines = [line for line in lines if delimiter in line]
        if len(ranges) != 1:
            kept = [self._pick(line, most) for line in lines]
        elif delimiter:
            span = ranges[0]
            kept = [
                join(fields[span]) if len(fields := line.split(delimiter, most)) > 1 else line
                for line in lines
            ]
        else:
            span = ranges[0]
            kept = [line[span] for line in lines]
        self.send(process, terminated(kept, self.end))

    def _pick(self, line: bytes, most: int) -> bytes:
        if not self.delimiter:
            return self.joiner.join([piece for span in self.ranges if (piece := line[span])])
        fields = line.split(self.delimiter, most)
        if len(fields) == 1:
            return line
        return self.joiner.join([field for span in self.ranges for field in fields[span]])


@command("/usr/bin/cut")
def cut(process: Process) -> Routine:
    given = _CUT.parse(process)
    lists = [(key, value) for key, value in given.given if key in ("b", "c", "f")]
    if not lists:
        usage_error(process, "you must specify a list of bytes, characters, or fields")
    if len(lists) > 1:
        usage_error(process, "only one list may be specified")
    by_field = lists[0][0] == "f"
    delimiter = encode(given.get("d") or ("\0" if "d" in given else "\t"))
    if len(delimiter) > 1:
        usage_error(process, "the delimiter must be a single character")
    if "d" in given and not by_field:
        usage_error(process, "an input delimiter may be specified only when operating on fields")
    if "s" in given and not by_field:
        usage_error(
            process, "suppressing non-delimited lines makes sense\n\tonly when operating on fields"
        )
    ranges = _ranges(process, lists[0][1], by_field, "complement" in given)
    joiner = delimiter if by_field else b""
    if "output-delimiter" in given:
        joiner = encode(given.get("output-delimiter") or "\0")
    return _Cut(given, ranges, delimiter if by_field else b"", joiner)
