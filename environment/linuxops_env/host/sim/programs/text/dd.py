"""dd. Zeros are never held in memory, so it can fill a disk of any size."""

import math
import stat
from typing import Final

from linuxops_env.host.sim.kernel.budget import Runaway
from linuxops_env.host.sim.kernel.devices import DEV_FULL, DEV_NULL, DEV_ZERO
from linuxops_env.host.sim.kernel.files import MAX_FILE_SIZE
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import WAIT, YIELD, Routine, Wait
from linuxops_env.host.sim.libc.filters import PIECE_BYTES
from linuxops_env.host.sim.programs.files.messages import (
    curly,
    quoted,
    quoted_if_needed,
    usage_error,
)
from linuxops_env.host.sim.programs.text.inputs import parse_count

_SHARED_FLAGS: Final = "append direct dsync sync nonblock noatime nocache noctty binary text"
_WORDS: Final = {
    "conv": (
        "conversion",
        "notrunc ucase lcase swab sync fsync fdatasync noerror excl nocreat sparse",
    ),
    "iflag": ("input flag", f"{_SHARED_FLAGS} fullblock count_bytes skip_bytes"),
    "oflag": ("output flag", f"{_SHARED_FLAGS} seek_bytes"),
    "status": ("status level", "none noxfer progress"),
}
_UNMODELLED: Final = ("ascii", "ebcdic", "ibm", "block", "unblock", "directory", "nofollow")
_NUMBERS: Final = ("bs", "ibs", "obs", "cbs", "count", "skip", "seek", "iseek", "oseek")
# Copying takes no virtual time, so the closing line reports a nominal disk.
_BYTES_PER_SECOND: Final = 1e9
_SETUP_SECONDS: Final = 1e-4


class _Request:
    def __init__(self, process: Process) -> None:
        self.operands: dict[str, str] = {}
        self.words: dict[str, list[str]] = {key: [] for key in _WORDS}
        for arg in process.args:
            self._take(process, arg)
        self.conv = self.words["conv"]
        self.ibs, self.obs = (
            self._number(process, k if "bs" not in self.operands else "bs", 512)
            for k in ("ibs", "obs")
        )
        self.skip, self.seek = (
            self._bytes(process, "skip", self.ibs),
            self._bytes(process, "seek", self.obs),
        )
        self.limit = self._bytes(process, "count", self.ibs) if "count" in self.operands else None
        in_bytes = (
            self.limit is not None and self.limit != self._number(process, "count") * self.ibs
        )
        self.counts_reads = "fullblock" not in self.words["iflag"] and not in_bytes

    def _take(self, process: Process, arg: str) -> None:
        key, equals, value = arg.partition("=")
        if arg in ("--help", "--version"):
            process.unsupported(f"option {arg}")
        if not equals or key not in ("if", "of", *_NUMBERS, *_WORDS):
            usage_error(process, f"unrecognized operand {curly(arg)}")
        self.operands[{"iseek": "skip", "oseek": "seek"}.get(key, key)] = value
        for word in value.split(",") if key in _WORDS else ():
            if word in _UNMODELLED:
                process.unsupported(f"{key}={word}")
            if word not in _WORDS[key][1].split():
                usage_error(process, f"invalid {_WORDS[key][0]}: {curly(word)}")
            self.words[key].append(word)

    def _number(self, process: Process, key: str, default: int = 0) -> int:
        text, value = self.operands.get(key, str(default)), 1
        for factor in text.split("x", 8):
            plain = factor[:-1] if factor[-1:] in "cwB" and factor[:-1].isdigit() else factor
            parsed = parse_count(plain)
            if parsed is None or (default and not parsed):
                process.die(f"invalid number: {curly(text)}")
            value *= parsed * (2 if factor.endswith("w") else 1)
        return value

    def _bytes(self, process: Process, key: str, block: int) -> int:
        flags = self.words["oflag" if key == "seek" else "iflag"]
        in_bytes = f"{key}_bytes" in flags or self.operands.get(key, "").endswith("B")
        return self._number(process, key) * (1 if in_bytes else block)


class _Copy(Routine):
    """`taken` counts a short read of a pipe as a whole block, as `count=` does."""

    def __init__(self, process: Process, request: _Request) -> None:
        self.request, self.source, self.target = request, 0, 1
        self.names = (
            request.operands.get("if", "standard input"),
            request.operands.get("of", "standard output"),
        )
        self.read = self.written = self.taken = self.short_reads = self.short_bytes = 0
        self.to_skip, self.odd_byte, self.has_failed = request.skip, b"", False
        if "if" in request.operands:
            with process.reporting(f"failed to open {quoted(self.names[0])}"):
                self.source = process.open(self.names[0])
        if "of" in request.operands:
            with process.reporting(f"failed to open {quoted(self.names[1])}"):
                self.target = self._open_output(process, self.names[1])
        if request.seek and process.is_seekable(self.target):
            process.seek(self.target, process.tell(self.target) + request.seek)
        origin = process.inode_of(self.source)
        self.is_piped = stat.S_ISFIFO(origin.mode)
        if self.to_skip and not self.is_piped:
            if origin.is_file:
                if self.to_skip > origin.size - process.tell(self.source):
                    self._cannot_skip(process)
                process.seek(self.source, process.tell(self.source) + request.skip)
            self.to_skip = 0

    def _open_output(self, process: Process, path: str) -> int:
        files, request = process.files, self.request
        if "nocreat" in request.conv:
            files.stat(path)
        inode = files.open(path, exclusive="excl" in request.conv)
        if not inode.is_file:
            return process.open(path, "w")
        if "notrunc" not in request.conv:
            files.resize(inode, request.seek)
        appends = "append" in request.words["oflag"]
        return process.adopt(
            process.table.descriptions.open_file(inode, files.absolute(path), "w", appends)
        )

    def _cannot_skip(self, process: Process) -> None:
        self.to_skip = 0
        if "none" not in self.request.words["status"]:
            process.warn(f"{quoted_if_needed(self.names[0])}: cannot skip to specified offset")

    def resume(self, process: Process) -> int | Wait:
        limit = self.request.limit
        while not self.has_failed and (limit is None or self.taken < limit or self.to_skip):
            process.machine.budget.spend(2)
            left = MAX_FILE_SIZE if limit is None else limit - self.taken
            if self._pass_zeros(process, left):
                continue
            data = self._read(process, left)
            if data is None:
                return WAIT
            if not data:
                break
            if self.to_skip:
                self.to_skip -= len(data)
            else:
                self._write(process, self._converted(process, data))
            if process.should_yield():
                return YIELD
        if self.to_skip:
            self._cannot_skip(process)
        padding = -(self.read - self.short_bytes) % self.request.ibs * ("sync" in self.request.conv)
        process.machine.budget.spend_bytes(padding)
        if not self.has_failed:
            self._write(process, self.odd_byte + bytes(padding))
        self._report(process)
        return int(self.has_failed)

    def _pass_zeros(self, process: Process, left: int) -> bool:
        """Copy a run of zeros to the end of a file, or to nowhere, without making them."""
        origin, output = process.inode_of(self.source), process.inode_of(self.target)
        if origin.is_file and process.tell(self.source) >= len(origin.data):
            left = min(left, origin.size - process.tell(self.source))
        elif origin.rdev not in (DEV_ZERO, DEV_FULL):
            return False
        appends = process.description(self.target).appends
        start = output.size if appends else process.tell(self.target)
        if left <= 0 or not (
            output.rdev == DEV_NULL or (output.is_file and start >= len(output.data))
        ):
            return False
        if self.request.limit is None and not (origin.is_file or output.is_file):
            raise Runaway(f"dd would read {self.names[0]} for ever")
        done = left
        try:
            if output.is_file and start + left > output.size:
                process.files.resize(output, max(start, output.size))
                end, allocate = min(start + left, MAX_FILE_SIZE), "sparse" not in self.request.conv
                process.files.resize(process.inode_of(self.target), end, allocate=allocate)
        except OSError as error:
            done = max(0, process.inode_of(self.target).size - start)
            self._fail(process, f"error writing {quoted(self.names[1])}", error)
        self.read, self.taken, self.written = (
            self.read + left,
            self.taken + left,
            self.written + done,
        )
        for fd, position in ((self.source, process.tell(self.source)), (self.target, start)):
            if process.is_seekable(fd):
                process.seek(fd, position + done)
        return True

    def _read(self, process: Process, left: int) -> bytes | None:
        size = self.request.ibs
        piece = max(1, PIECE_BYTES // size) * size if self.is_piped else PIECE_BYTES
        try:
            return process.read_some(self.source, min(self.to_skip or left, piece))
        except OSError as error:
            self._fail(process, f"error reading {quoted(self.names[0])}", error)
            return b""

    def _converted(self, process: Process, data: bytes) -> bytes:
        request, conv = self.request, self.request.conv
        self.read, self.taken = self.read + len(data), self.taken + len(data)
        if self.is_piped and request.counts_reads and (short := len(data) % request.ibs):
            self.short_reads, self.short_bytes = self.short_reads + 1, self.short_bytes + short
            self.taken += request.ibs - short
            if "sync" in conv:
                process.machine.budget.spend_bytes(request.ibs)
                data += bytes(request.ibs - short)
        data = data.upper() if "ucase" in conv else data.lower() if "lcase" in conv else data
        if "swab" in conv:
            data = self.odd_byte + data
            even = len(data) & ~1
            swapped, self.odd_byte = bytearray(even), data[even:]
            swapped[::2], swapped[1::2] = data[1:even:2], data[:even:2]
            data = bytes(swapped)
        return data

    def _write(self, process: Process, data: bytes) -> None:
        before = process.inode_of(self.target).size
        try:
            process.write(data, self.target)
            self.written += len(data)
        except OSError as error:
            self.written += max(0, min(len(data), process.inode_of(self.target).size - before))
            self._fail(process, f"error writing {quoted(self.names[1])}", error)

    def _fail(self, process: Process, problem: str, error: OSError) -> None:
        if "bs" not in self.request.operands:
            problem = problem.replace("error writing", "writing to", 1)
        process.warn(f"{problem}: {error.strerror}")
        self.has_failed = True

    def _report(self, process: Process) -> None:
        request, size = self.request, self.written
        if "none" in request.words["status"]:
            return
        read = (
            min(self.read, (size // request.ibs + 1) * request.ibs)
            if self.has_failed
            else self.read
        )
        whole, rest = divmod(max(0, read - self.short_bytes), request.ibs)
        taken = f"{whole}+{self.short_reads + bool(rest)}"
        given = f"{size // request.obs}+{int(size % request.obs > 0 and not self.has_failed)}"
        if "bs" in request.operands and not (
            self.has_failed or {"sync", "swab", "ucase", "lcase"} & set(request.conv)
        ):
            given = taken
        process.eprint(f"{taken} records in\n{given} records out")
        if "noxfer" not in request.words["status"]:
            scaled = ", ".join(_scaled(size, base) for base in (1000, 1024) if size >= base)
            seconds = _SETUP_SECONDS + size / _BYTES_PER_SECOND
            process.eprint(
                f"{size} byte{'s' * (size != 1)}{scaled and f' ({scaled})'} copied, "
                f"{seconds:g} s, {_scaled(size / seconds, 1000)}/s"
            )


def _scaled(size: float, base: int) -> str:
    power = min(6, max(1, int(math.log(max(size, 1) + 0.5, base))))
    value, prefix = size / base**power, "kMGTPE"[power - 1]
    unit = f"{prefix}B" if base == 1000 else f"{prefix.upper()}iB"
    return f"{value:.1f} {unit}" if value < 9.95 else f"{math.floor(value + 0.5)} {unit}"


@command("/usr/bin/dd")
def dd(process: Process) -> Routine:
    return _Copy(process, _Request(process))
