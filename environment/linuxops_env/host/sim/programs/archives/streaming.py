"""gzip and zcat as stages of a pipeline."""

import errno
import zlib
from collections.abc import Mapping
from contextlib import suppress

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import YIELD, Routine, Wait
from linuxops_env.host.sim.libc.filters import PIECE_BYTES, Filter
from linuxops_env.host.sim.programs.archives.codecs import GZIP, deflate_more


class Deflater(Filter):
    def __init__(self, level: int) -> None:
        super().__init__([], None)
        self.level, self.compressor = level, zlib.compressobj(level, wbits=31)

    def feed(self, process: Process, data: bytes) -> None:
        process.write(deflate_more(process.machine.budget, self.compressor, data, self.level))

    def finish(self, process: Process) -> int:
        process.write(self.compressor.flush())
        return self.status


class Inflater(Filter):
    """With `passes`, what is not compressed goes through as it is."""

    piece_bytes = 2**15

    def __init__(
        self, operands: list[str], problems: Mapping[str, tuple[str, int]], passes: bool
    ) -> None:
        super().__init__(operands, None)
        self.problems, self.passes = problems, passes
        self.held, self.members, self.is_plain, self.is_behind = b"", 0, False, False
        self.member: zlib._Decompress | None = None

    def resume(self, process: Process) -> int | Wait | Routine:
        # A little input can make a great deal of output, which is finished before more is read.
        while self.is_behind:
            self.feed(process, b"")
            if process.should_yield():
                return YIELD
        return super().resume(process)

    def _report(self, process: Process, kind: str, detail: str = "") -> None:
        message, status = self.problems[kind]
        name = "stdin" if self.name == "-" else self.name
        process.eprint(message.format(me="gzip", name=name, detail=detail))
        self.status = 1 if 1 in (status, self.status) else status
        self.held, self.member, self.members, self.is_behind = b"", None, 1, False
        (self.stop if kind in ("truncated", "corrupt") else self.skip_file)(process)

    def cannot_open(self, process: Process, error: OSError) -> None:
        self._report(
            process, "directory" if error.errno == errno.EISDIR else "open", error.strerror or ""
        )

    def start_file(self, process: Process) -> None:
        self.held, self.members, self.is_plain = b"", 0, False

    def feed(self, process: Process, data: bytes) -> None:
        self.held += data
        while self._advance(process):
            self.is_behind = process.should_yield()
            if self.is_behind:
                return
        self.is_behind = False

    def _advance(self, process: Process) -> bool:
        """Whether more can be done without more input."""
        process.machine.budget.spend(10)
        if self.member is None and not self._begin_member(process):
            return False
        assert self.member is not None
        before = self.member.copy()
        try:
            content = self.member.decompress(self.held, PIECE_BYTES)
        except zlib.error as error:
            self._salvage(process, before, str(error))
            return False
        process.machine.budget.spend((len(content) + len(self.held)) >> 8)
        process.write(content)
        self.held = self.member.unconsumed_tail
        if self.member.eof:
            self.held, self.member = self.member.unused_data, None
        return bool(self.held) or len(content) == PIECE_BYTES

    def _salvage(self, process: Process, member: "zlib._Decompress", problem: str) -> None:
        """A wrong checksum is found only after all the content has been shown."""
        if "check" in problem:
            process.machine.budget.spend(len(self.held))
            parts = []
            with suppress(zlib.error):
                for at in range(len(self.held)):
                    parts.append(member.decompress(self.held[at : at + 1]))
            process.write(b"".join(parts))
        self._report(process, "checksum" if "check" in problem else "corrupt")

    def _begin_member(self, process: Process) -> bool:
        if self.members and not self.passes:
            self.held = self.held.lstrip(b"\0")
        if not self.is_plain and self.held.startswith(GZIP.magic):
            self.member, self.members = zlib.decompressobj(31), self.members + 1
            return True
        if self.is_plain or len(self.held) >= len(GZIP.magic):
            if self.passes:
                process.write(self.held)
                self.held, self.is_plain = b"", True
            else:
                self._report(process, "trailing" if self.members else "format")
        return False

    def end_file(self, process: Process) -> None:
        if self.member is None and self.passes:
            process.write(self.held)
        elif self.member is not None or self.held or not self.members:
            self._report(process, "truncated")
