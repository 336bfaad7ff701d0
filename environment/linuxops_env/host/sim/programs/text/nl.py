"""nl."""

from typing import Final

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.libc.patterns import compile_regex
from linuxops_env.host.sim.programs.files.messages import curly
from linuxops_env.host.sim.programs.text.inputs import TextFilter, integer, records

_NL: Final = Options(
    "b|body-numbering= d|section-delimiter= f|footer-numbering= h|header-numbering= "
    "i|line-increment= l|join-blank-lines= n|number-format= p|no-renumber s|number-separator= "
    "v|starting-line-number= w|number-width=",
    complete=True,
)
_SECTIONS: Final = {"f": "footer", "b": "body", "h": "header"}
_FORMATS: Final = {"ln": b"%-*d", "rn": b"%*d", "rz": b"%0*d"}


class _Number(TextFilter):
    def __init__(self, process: Process, given: Parsed) -> None:
        super().__init__(given.operands)
        values = {"f": "n", "b": "t", "h": "n", "n": "rn", "s": "\t", "d": "\\:"}
        values |= {"v": "1", "i": "1", "l": "1", "w": "6", **dict(given.given)}
        for key, section in _SECTIONS.items():
            if values[key][:1] not in ("a", "t", "n", "p"):
                _NL.usage_error(process, f"invalid {section} numbering style: {curly(values[key])}")
            if values[key][0] == "p":
                compile_regex(process, values[key][1:])
        if values["n"] not in _FORMATS:
            _NL.usage_error(process, f"invalid line numbering format: {curly(values['n'])}")
        self.first = self.row = integer(process, values["v"], "invalid starting line number")
        self.step = integer(process, values["i"], "invalid line number increment")
        self.group = integer(process, values["l"], "invalid line number of blank lines", least=1)
        self.width = integer(
            process, values["w"], "invalid line number field width", least=1, most=2**31 - 1
        )
        mark = encode(values["d"] + ":" * (len(values["d"]) == 1))
        self.marks = {mark * n: values[key] for n, key in enumerate(_SECTIONS, 1) if mark}
        self.style, self.format, self.gap = values["b"], _FORMATS[values["n"]], encode(values["s"])
        self.restarts, self.blanks = "p" not in given, 0

    def feed(self, process: Process, data: bytes) -> None:
        lines, parts = records(process, data), []
        process.machine.budget.spend_bytes(len(lines) * (self.width + len(self.gap)))
        for line in lines:
            if line in self.marks:
                self.style, self.row = self.marks[line], self.first if self.restarts else self.row
                parts.append(b"\n")
            elif self._is_numbered(process, line):
                if not -(2**63) <= self.row < 2**63:
                    self.send(process, b"".join(parts))
                    self.flush(process)
                    process.die("line number overflow")
                parts += (self.format % (self.width, self.row), self.gap, line, b"\n")
                self.row += self.step
            else:
                parts += (b" " * (self.width + len(self.gap)), line, b"\n")
        self.send(process, b"".join(parts))

    def _is_numbered(self, process: Process, line: bytes) -> bool:
        kind = self.style[0]
        if kind == "p":
            process.machine.budget.spend(5)
            return bool(compile_regex(process, self.style[1:]).search(decode(line)))
        if kind == "a":
            self.blanks = 0 if line else (self.blanks + 1) % self.group
            return not self.blanks
        return kind == "t" and bool(line)


@command("/usr/bin/nl")
def nl(process: Process) -> Routine:
    return _Number(process, _NL.parse(process))
