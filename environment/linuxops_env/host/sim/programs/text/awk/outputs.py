"""Standard output, and the files and commands that print is redirected to."""

import errno
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Final

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.signals import SIGPIPE
from linuxops_env.host.sim.programs.text.awk.arrays import Array
from linuxops_env.host.sim.programs.text.awk.formats import render
from linuxops_env.host.sim.programs.text.awk.records import Records
from linuxops_env.host.sim.programs.text.awk.state import LONG
from linuxops_env.host.sim.programs.text.awk.symbols import ENVIRON, OFMT
from linuxops_env.host.sim.programs.text.awk.tree import Fatal, Unsupported
from linuxops_env.host.sim.programs.text.awk.units import Program
from linuxops_env.host.sim.programs.text.awk.values import Scalar, to_text

BUFFER: Final = 4096
# Any further files are opened for each write, much as gawk does when descriptors run out.
_MAX_OPEN: Final = 200
_STANDARD: Final = {"/dev/stdout": 1, "/dev/fd/1": 1, "-": 1, "/dev/stderr": 2, "/dev/fd/2": 2}


class Blocked(Exception):
    """Another process must act first. The operation is tried again in the next turn."""


@dataclass(slots=True)
class Sink:
    name: str
    # Below zero when it is not open.
    fd: int
    pid: int = 0
    capacity: int = BUFFER
    size: int = 0
    pieces: list[str] = field(default_factory=list)


def check_name(sign: str, name: str) -> None:
    if not name:
        raise Fatal(f"expression for `{sign}' redirection has null string value")
    if name.startswith(("/inet/", "/inet4/", "/inet6/")):
        raise Unsupported("a network connection")


class Outputs(Records):
    def __init__(self, program: Program, utf8: bool) -> None:
        super().__init__(program, utf8)
        self.stdout = Sink("standard output", 1)
        # By whether it is a command, and by name.
        self.sinks: dict[tuple[bool, str], Sink] = {}

    def print(self, values: tuple[Scalar, ...], sink: Sink) -> None:
        text = values[0]
        if len(values) > 1:
            texts = [each if isinstance(each, str) else self.text(each, OFMT) for each in values]
            text = self.join(self.ofs, texts)
            self.work += 5
        elif not isinstance(text, str):
            text = self.text(text, OFMT)
        if text := text + self.ors:
            sink.pieces.append(text)
            sink.size += len(text)
            if sink.size > sink.capacity:
                self._overflow(sink, "print")

    def printf(self, values: tuple[Scalar, ...], sink: Sink) -> None:
        if text := render(self, self.text(values[0]), values[1:]):
            sink.pieces.append(text)
            sink.size += len(text)
            if sink.size > sink.capacity:
                self._overflow(sink, "printf")

    def _overflow(self, sink: Sink, statement: str) -> None:
        try:
            self.flush(sink, whole_blocks=sink.capacity > 0)
        except OSError as error:
            raise Fatal(f'{statement} to "{sink.name}" failed: {error.strerror}') from None

    def flush(self, sink: Sink, *, whole_blocks: bool = False) -> None:
        if not sink.pieces:
            return
        if sink.size > LONG:
            self.budget.spend_bytes(sink.size)
            self.budget.spend(sink.size >> 10)
        data = encode("".join(sink.pieces))
        sink.pieces, sink.size = [], 0
        if whole_blocks and (kept := len(data) % BUFFER):
            data, sink.pieces, sink.size = data[:-kept], [to_text(data[-kept:], False)], kept
        self._write(sink, data)

    def _write(self, sink: Sink, data: bytes) -> None:
        process = self.process
        self.budget.spend(3)
        if sink.pid:
            # A command that has gone is an error, where a reader of our own output is a signal.
            ignored = process.record.ignored
            process.change(ignored=ignored | {SIGPIPE})
            try:
                process.write(data, sink.fd)
            finally:
                process.change(ignored=ignored)
        elif sink.fd < 0:
            process.files.append(sink.name, data)
        else:
            process.write(data, sink.fd)

    def flush_all(self) -> None:
        self.work += len(self.sinks)
        for sink in (self.stdout, *reversed(self.sinks.values())):
            self.flush_or_fail(sink)

    def flush_or_fail(self, sink: Sink) -> None:
        try:
            self.flush(sink)
        except OSError as error:
            if sink is self.stdout:
                raise Fatal(f"fflush: cannot flush standard output: {error.strerror}") from None
            if error.errno != errno.EPIPE:
                raise Fatal(f"fflush: cannot flush file `{sink.name}': {error.strerror}") from None

    def sink(self, sign: str, name: str) -> Sink:
        sink = self.sinks.get((sign == "|", name))
        if sink is None:
            check_name(sign, name)
            self.reserve(BUFFER)
            sink = self._open_command(name) if sign == "|" else self._open_file(sign, name)
            self.sinks[sign == "|", name] = sink
        return sink

    def _open_file(self, sign: str, name: str) -> Sink:
        if _STANDARD.get(name) == 1:
            return self.stdout
        if name in _STANDARD:
            return Sink(name, 2, capacity=0)
        self.budget.spend(20)
        try:
            fd = self.process.open(name, "w" if sign == ">" else "a")
        except OSError as error:
            raise Fatal(f"cannot redirect to `{name}': {error.strerror}") from None
        if len(self.sinks) >= _MAX_OPEN and self.process.is_seekable(fd):
            self.process.close(fd)
            fd = -1
        return Sink(name, fd)

    def _open_command(self, command: str) -> Sink:
        self.flush_all()
        try:
            fd, pid = self.start_piped(command, 0)
        except OSError as error:
            raise Fatal(f"cannot open pipe `{command}' for output: {error.strerror}") from None
        return Sink(command, fd, pid)

    def start_piped(self, command: str, theirs: int) -> tuple[int, int]:
        """Run a command with a pipe as its descriptor 0 or 1. Gives our end, and its pid."""
        ends = self.process.pipe()
        try:
            return ends[1 - theirs], self.start(command, {theirs: ends[theirs]})
        except OSError:
            self.process.close(ends[1 - theirs])
            raise
        finally:
            self.process.close(ends[theirs])

    def start(self, command: str, fds: dict[int, int]) -> int:
        env = None
        if isinstance(variables := self.globals[ENVIRON], Array):
            self.budget.spend(len(variables))
            env = {k: self.text(v) for k, v in variables.items() if not isinstance(v, Array)}
        return self.process.spawn(["sh", "-c", command], env=env, fds=fds, path="/bin/sh")

    def await_child(self, pid: int) -> float:
        how = self.process.reap(pid)
        if how is None:
            raise Blocked
        return float(256 + how.signal if how.signal else how.status)

    def report(self, message: str) -> None:
        with suppress(OSError):
            self.flush(self.stdout)
        self.process.warn(message)
