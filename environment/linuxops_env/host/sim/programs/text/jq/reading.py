"""jq's inputs: the files in turn, read as one stream when the program asks for more."""

import codecs
import copy
from typing import Final, Self

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.programs.text.jq.decoding import NOTHING, Decoder
from linuxops_env.host.sim.programs.text.jq.machine import Pause
from linuxops_env.host.sim.programs.text.jq.options import Options
from linuxops_env.host.sim.programs.text.jq.values import Meter, Value

_PIECE_BYTES: Final = 256 * 1024
# Real jq reads a line at a time, up to this length, and counts the line once it has its end.
_LINE_BYTES: Final = 4095


class Reader:
    def __init__(self, options: Options) -> None:
        switches = options.switches
        self.pending = (options.files or ["-"])[::-1]
        self.raw, self.slurping = "raw-input" in switches, "slurp" in switches
        # With -R, it only holds the text.
        self.decoder = Decoder(streaming="stream" in switches, sequence="seq" in switches)
        self.slurped: list[Value] | None = []
        self.name: str | None = None
        self.fd: int | None = None
        self.partial, self.lines, self.failures = b"", 0, 0

    def copy(self) -> Self:
        other = copy.copy(self)
        other.pending, other.decoder = self.pending[:], self.decoder.copy()
        other.slurped = copy.copy(self.slurped)
        return other

    def line_number(self, meter: Meter) -> int:
        text, at = self.decoder.text, self.decoder.at
        meter.budget.spend(len(text) - at >> 11)
        ended = text[at - 1 : at] == "\n" or not 0 <= text.find("\n", at) < at + _LINE_BYTES
        return max(0, self.lines - text.count("\n", at) + (not ended))

    def next(self, process: Process, meter: Meter) -> Value:
        """Gives NOTHING at the end. Raises BadJson, or Pause."""
        if not self.slurping:
            return self._next(process, meter)
        if self.slurped is None:
            return NOTHING
        while (value := self._next(process, meter)) is not NOTHING:
            self.slurped.append(value)
        values, self.slurped = self.slurped, None
        return "".join(values) if self.raw else values

    def _next(self, process: Process, meter: Meter) -> Value:
        while True:
            value = self._line(meter) if self.raw else self.decoder.next(meter)
            if value is not NOTHING or self.decoder.ended:
                return value
            self._fill(process, meter)

    def _line(self, meter: Meter) -> Value:
        decoder = self.decoder
        text, start = decoder.text, decoder.at
        end = -1 if self.slurping else text.find("\n", start)
        if end < 0 and (not decoder.ended or start == len(text)):
            return NOTHING
        end = len(text) if end < 0 else end
        decoder.at = min(end + 1, len(text))
        meter.make(64 + end - start, 1)
        return text[start:end]

    def _fill(self, process: Process, meter: Meter) -> None:
        if self.fd is None:
            self._open(process)
            return
        try:
            data = process.read_some(self.fd, _PIECE_BYTES)
        except OSError as error:
            if self.pending:
                process.eprint(f"Input error: {error.strerror}")
            self.failures, data = self.failures + 1, b""
        if data is None:
            raise Pause
        if not data:
            if self.name != "<stdin>":
                process.close(self.fd)
            self.fd = None
        whole = self.partial + data
        # Hold back an unfinished line, unless it is long, and then only an unfinished character.
        end = whole.rfind(b"\n") + 1
        end = end if data and len(whole) - end < _LINE_BYTES else len(whole)
        text, used = codecs.utf_8_decode(whole[:end], "replace", not data)
        self.partial = whole[used:]
        self.lines += text.count("\n")
        decoder = self.decoder
        if not self.raw and not decoder.text and (decoder.line, decoder.column) == (1, 0):
            text = text.removeprefix("\ufeff")
        decoder.feed(meter, text)

    def _open(self, process: Process) -> None:
        if not self.pending:
            self.decoder.ended = True
            return
        path = self.pending.pop()
        self.name, self.lines = "<stdin>" if path == "-" else path, 0
        try:
            self.fd = 0 if path == "-" else process.open(path)
        except OSError as error:
            process.eprint(f"jq: error: Could not open file {path}: {error.strerror}")
            self.failures += 1
