"""The files of one run of sed: its inputs in turn, and everything that it writes to."""

from typing import NamedTuple

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.buffering import BufferedOutput
from linuxops_env.host.sim.programs.text.sed.script import BAD_INPUT, SedError, Syntax
from linuxops_env.host.sim.programs.text.sed.streams import Reader, Replacement, Sink, follow_links


class Mode(NamedTuple):
    """The options that matter at run time. `suffix` is None unless files are edited in place."""

    quiet: bool
    separate: bool
    unbuffered: bool
    follows_links: bool
    suffix: str | None
    line_length: int
    strict: bool


class StarvedError(Exception):
    """The input has nothing yet. The command that wanted it is run again later."""


class Session:
    def __init__(self, process: Process, operands: list[str], syntax: Syntax, mode: Mode) -> None:
        self._pending, self._syntax, self._mode = operands[::-1], syntax, mode
        self._stdout = Sink("stdout", BufferedOutput(process, eager=mode.unbuffered), syntax.end)
        self.output, self.status = self._stdout, 0
        self.reader = Reader(0, "-", syntax)
        self.reader.at_end = True
        self.written: dict[str, Sink] = {}
        self._side_inputs: dict[str, Reader | None] = {}
        self._replacement: Replacement | None = None
        # Set on opening a file that is a stream of its own, for the interpreter to clear.
        self.is_fresh = False

    def open_written(self, process: Process, path: str) -> None:
        if path == "/dev/stdout":
            sink = Sink("stdout", self._stdout.buffer, self._syntax.end)
            sink.parts = self._stdout.parts
        else:
            try:
                fd = 2 if path == "/dev/stderr" else process.open(path, "w")
            except OSError as error:
                raise SedError(f"couldn't open file {path}: {error.strerror}") from None
            buffer = BufferedOutput(process, fd, eager=fd == 2 or self._mode.unbuffered)
            sink = Sink(path, buffer, self._syntax.end)
        self.written[path] = sink

    def has_line(self, process: Process, *, within_stream: bool) -> bool:
        """Read until there is a line. With -s or -i, a stream is one file."""
        while (reader := self.reader).at == len(reader.lines):
            if not reader.at_end:
                self.send(process)
                if not reader.fill(process):
                    raise StarvedError
            elif not self._pending or (within_stream and self._mode.separate):
                return False
            else:
                self._close_input(process)
                self._open(process, self._pending.pop())
        return True

    def _open(self, process: Process, name: str) -> None:
        mode, fd = self._mode, 0
        if name != "-" or mode.suffix is not None:
            path = follow_links(process, name) if mode.follows_links else name
            try:
                fd = process.open("./-" if name == "-" else name)
            except OSError as error:
                process.warn(f"can't read {name}: {error.strerror}")
                self.status = BAD_INPUT
                return
            name = path
        self.reader, self.is_fresh = Reader(fd, name, self._syntax), mode.separate
        if mode.suffix is not None:
            self._replacement = Replacement.begin(process, name, self._syntax.end)
            self.output = self._replacement.sink

    def _close_input(self, process: Process) -> None:
        self.reader.close(process)
        self.reader.fd = 0
        if self._replacement:
            self._replacement.commit(process, self._mode.suffix or "")
            self._replacement, self.output = None, self._stdout

    def side_line(self, process: Process, path: str) -> str | None:
        """The next line for R, with its end if it has one."""
        if path not in self._side_inputs:
            try:
                fd = 0 if path == "/dev/stdin" else process.open(path)
                self._side_inputs[path] = Reader(fd, path, self._syntax)
            except OSError:
                self._side_inputs[path] = None
        reader = self._side_inputs[path]
        while reader and reader.at == len(reader.lines) and not reader.at_end:
            if not reader.fill(process):
                raise StarvedError
        if not reader or reader.at == len(reader.lines):
            return None
        reader.at += 1
        return reader.lines[reader.at - 1] + ("" if reader.unended else self._syntax.end)

    def rewind_side_inputs(self, process: Process) -> None:
        for reader in filter(None, self._side_inputs.values()):
            reader.close(process)
        self._side_inputs = {}

    def send(self, process: Process, flush: bool = False) -> None:
        for sink in (*self.written.values(), self.output, self._stdout):
            sink.send(process, flush)

    def finish(self, process: Process) -> None:
        reader = self.reader
        shared = reader.fd == 0 and (reader.at < len(reader.lines) or not reader.at_end)
        if shared and (self._mode.unbuffered or process.is_seekable(0)):
            reader.give_back(process)
        self._close_input(process)
        self.send(process, flush=True)

    def abandon(self, process: Process) -> None:
        if self._replacement:
            self._replacement.abandon(process)
            self._replacement, self.output = None, self._stdout
