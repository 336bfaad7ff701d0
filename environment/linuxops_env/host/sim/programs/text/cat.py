"""cat, yes and rev."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import YIELD, Routine, Wait
from linuxops_env.host.sim.libc.filters import BufferedFilter
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import quoted_if_needed
from linuxops_env.host.sim.programs.text.inputs import TextFilter, caret_notation

_CAT: Final = Options(
    "A|show-all b|number-nonblank e E|show-ends n|number s|squeeze-blank t T|show-tabs u "
    "v|show-nonprinting",
    complete=True,
)
_NO_OPTIONS: Final = Options("", complete=True)
_CARETS: Final = {byte: caret_notation(byte) for byte in range(256) if byte not in (9, 10)}
_YES_BYTES: Final = 8192


class _Cat(TextFilter):
    def __init__(self, operands: list[str]) -> None:
        super().__init__(operands, None)

    def start_file(self, process: Process) -> None:
        fd = self.fd or 0
        is_output = (
            process.is_seekable(fd) and process.description(fd).ino == process.description(1).ino
        )
        if is_output and process.tell(fd) < process.inode_of(fd).size:
            process.warn(f"{quoted_if_needed(self.name)}: input file is output file")
            self.status = 1
            self.skip_file(process)

    def feed(self, process: Process, data: bytes) -> None:
        process.write(data)


class _MarkingCat(_Cat):
    """Numbering and squeezing carry on from one file into the next."""

    def __init__(self, given: Parsed) -> None:
        super().__init__(given.operands)
        self.ends, self.tabs, self.carets = (
            any(key in given for key in keys) for keys in ("AeE", "AtT", "Aetv")
        )
        self.numbers = "b" if "b" in given else "n" if "n" in given else ""
        self.squeezes, self.row = "s" in given, 0
        self.mid_line = self.after_blank = self.held_return = False

    def feed(self, process: Process, data: bytes) -> None:
        process.machine.budget.spend(len(data) >> (4 if self.carets else 8))
        if self.numbers or self.squeezes:
            process.machine.budget.spend(data.count(b"\n"))
        if self.carets:
            data = data.decode("latin-1").translate(_CARETS).encode()
        if self.tabs:
            data = data.replace(b"\t", b"^I")
        if self.numbers or self.squeezes:
            data = self._by_line(data)
        if self.ends:
            data = b"\r" * self.held_return + data
            self.held_return = data.endswith(b"\r")
            data = data.removesuffix(b"\r").replace(b"\r\n", b"^M\n").replace(b"\n", b"$\n")
        process.write(data)

    def _by_line(self, data: bytes) -> bytes:
        parts = []
        for line in re.findall(b"[^\n]*\n|[^\n]+", data):
            if not self.mid_line:
                blank, after_blank = line == b"\n", self.after_blank
                self.after_blank = blank
                if blank and after_blank and self.squeezes:
                    continue
                if self.numbers == "n" or (self.numbers and not blank):
                    self.row += 1
                    parts.append(b"%6d\t" % self.row)
            parts.append(line)
            self.mid_line = line[-1] != 10
        return b"".join(parts)

    def finish(self, process: Process) -> int:
        if self.held_return:
            process.write(b"\r")
        return self.status


@command("/usr/bin/cat")
def cat(process: Process) -> Routine:
    given = _CAT.parse(process)
    return _MarkingCat(given) if any(key != "u" for key, _ in given.given) else _Cat(given.operands)


class _Yes(Routine):
    def __init__(self, line: bytes) -> None:
        self.block = line * max(1, _YES_BYTES // len(line))

    def resume(self, process: Process) -> Wait:
        process.machine.budget.spend(4)
        process.write(self.block)
        return YIELD


@command("/usr/bin/yes")
def yes(process: Process) -> Routine:
    return _Yes(encode(" ".join(_NO_OPTIONS.parse(process).operands or ["y"]) + "\n"))


class _Reverse(BufferedFilter):
    def cannot_open(self, process: Process, error: OSError) -> None:
        process.warn(f"cannot open {self.name}: {error.strerror}")
        self.status = 1

    def cannot_read(self, process: Process, error: OSError) -> None:
        self._give_up(process, error.strerror or "")

    def start_file(self, process: Process) -> None:
        self.row = 0

    def feed(self, process: Process, data: bytes) -> None:
        process.machine.budget.spend(data.count(b"\n") >> 1)
        try:
            text, is_valid = data.decode(), True
        except UnicodeDecodeError as error:
            text, is_valid = decode(data[: data.rfind(b"\n", 0, error.start) + 1]), False
        self.send(process, "\n".join([line[::-1] for line in text.split("\n")]))
        self.row += text.count("\n")
        if not is_valid:
            self._give_up(process, "Invalid or incomplete multibyte or wide character")
            self.skip_file(process)

    def _give_up(self, process: Process, reason: str) -> None:
        process.warn(f"{'stdin' if self.name == '-' else self.name}: {self.row}: {reason}")
        self.status = 1


@command("/usr/bin/rev")
def rev(process: Process) -> Routine:
    return _Reverse(_NO_OPTIONS.parse(process).operands)
