"""Programs that work through their input as it arrives, such as cat and grep."""

from collections.abc import Sequence
from typing import Final

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import WAIT, YIELD, ProgramExit, Routine, Wait
from linuxops_env.host.sim.libc.buffering import BufferedOutput

# A file is read in larger pieces than a pipe can hold, since each piece costs a turn.
PIECE_BYTES: Final = 256 * 1024


class Filter(Routine):
    """Reads each operand in turn, `-` being standard input, and hands it to `feed` in pieces.

    With a `separator`, each piece is whole records, though a file's last may lack its separator.
    `name` is the operand being read, `fd` its descriptor, and `status` what the program ends with.
    """

    # The most to ask for in the next read.
    piece_bytes = PIECE_BYTES
    keeps_open = False

    def __init__(self, operands: Sequence[str], separator: bytes | None = b"\n") -> None:
        self.pending = list(operands or ["-"])[::-1]
        self.separator, self.name, self.status = separator, "", 0
        self.fd: int | None = None
        self._partial: list[bytes] = []
        self._skipping = False

    def start_file(self, process: Process) -> None:
        """The operand is open, and nothing of it has been read."""

    def feed(self, process: Process, data: bytes) -> None:
        raise NotImplementedError

    def end_file(self, process: Process) -> None:
        """Also called for a file that was skipped, or that opened and could not be read."""

    def cannot_open(self, process: Process, error: OSError) -> None:
        process.warn(f"{self.name}: {error.strerror}")
        self.status = 1

    def cannot_read(self, process: Process, error: OSError) -> None:
        """A directory opens, and then cannot be read."""
        self.cannot_open(process, error)

    def finish(self, process: Process) -> int:
        return self.status

    def skip_file(self, process: Process, unused: bytes = b"") -> None:
        """Read no more of this operand. Whoever reads a shared file next begins at `unused`."""
        if self.fd is not None and process.is_seekable(self.fd):
            process.unread(self.fd, b"".join([unused, *self._partial]))
        self._partial, self._skipping = [], True

    def stop(self, process: Process, unused: bytes = b"") -> None:
        """Read no more of any operand."""
        self.pending = []
        self.skip_file(process, unused)

    def resume(self, process: Process) -> int | Wait | Routine:
        while self.fd is not None or self.pending:
            if self.fd is None:
                self._open(process)
                continue
            try:
                data = b"" if self._skipping else process.read_some(self.fd, self.piece_bytes)
            except OSError as error:
                self.cannot_read(process, error)
                data = b""
            if data is None:
                return WAIT
            if not data:
                self._close(process, self.fd)
                continue
            self._take(process, data)
            if not self._skipping and process.should_yield():
                return YIELD
        return self.finish(process)

    def _open(self, process: Process) -> None:
        self.name, self._skipping = self.pending.pop(), False
        try:
            self.fd = 0 if self.name == "-" else process.open(self.name)
        except OSError as error:
            self.cannot_open(process, error)
        else:
            self.start_file(process)

    def _take(self, process: Process, data: bytes) -> None:
        if self.separator is not None:
            end = data.rfind(self.separator) + 1
            if not end:
                self._partial.append(data)
                process.machine.budget.check_size(sum(map(len, self._partial)))
                return
            whole = b"".join([*self._partial, data[:end]])
            data, self._partial = whole, [data[end:]] if end < len(data) else []
        self.feed(process, data)

    def _close(self, process: Process, fd: int) -> None:
        if self._partial:
            last, self._partial = b"".join(self._partial), []
            self.feed(process, last)
        self.end_file(process)
        self.fd = None
        if self.name != "-" and not self.keeps_open:
            process.close(fd)


class BufferedFilter(Filter):
    """A filter that prints through stdio: what it `send`s is held until a block fills or it ends.

    GNU's programs flush before they complain, so call `flush` before a message.
    """

    target = 1
    _output: BufferedOutput | None = None

    def send(self, process: Process, data: bytes | str) -> None:
        if self._output is None:
            self._output = BufferedOutput(process, self.target)
        self._output.write(process, encode(data) if isinstance(data, str) else data)

    def flush(self, process: Process) -> None:
        if self._output is not None:
            self._output.flush(process)

    def resume(self, process: Process) -> int | Wait | Routine:
        try:
            outcome = super().resume(process)
        except ProgramExit:
            self.flush(process)
            raise
        if not isinstance(outcome, Wait):
            self.flush(process)
        return outcome
