"""dd. Zeros are never held in memory, so it can fill a disk of any size."""

import math
from typing import Final

from linuxops_env.host.sim.kernel.budget import Runaway
from linuxops_env.host.sim.kernel.devices import DEV_FULL, DEV_NULL, DEV_ZERO
from linuxops_env.host.sim.kernel.files import MAX_FILE_SIZE
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.streams import STREAM_PATHS
from linuxops_env.host.sim.programs.files.messages import curly, quoted, usage_error
from linuxops_env.host.sim.programs.text.inputs import is_endless, is_stream, parse_count, read_part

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


class _Copy:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.operands: dict[str, str] = {}
        self.words: dict[str, list[str]] = {key: [] for key in _WORDS}
        for arg in process.args:
            self._take(arg)
        self.conv = self.words["conv"]
        self.ibs, self.obs = (
            self._number(k if "bs" not in self.operands else "bs", 512) for k in ("ibs", "obs")
        )
        self.skip, self.seek = self._bytes("skip", self.ibs), self._bytes("seek", self.obs)
        self.limit = self._bytes("count", self.ibs) if "count" in self.operands else None
        self.read = self.written = 0

    def _take(self, arg: str) -> None:
        process, (key, equals, value) = self.process, arg.partition("=")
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

    def _number(self, key: str, default: int = 0) -> int:
        text, value = self.operands.get(key, str(default)), 1
        for factor in text.split("x", 8):
            plain = factor[:-1] if factor[-1:] in "cwB" and factor[:-1].isdigit() else factor
            parsed = parse_count(plain)
            if parsed is None or (default and not parsed):
                self.process.die(f"invalid number: {curly(text)}")
            value *= parsed * (2 if factor.endswith("w") else 1)
        return value

    def _bytes(self, key: str, block: int) -> int:
        flags = self.words["oflag" if key == "seek" else "iflag"]
        in_bytes = f"{key}_bytes" in flags or self.operands.get(key, "").endswith("B")
        return self._number(key) * (1 if in_bytes else block)

    def run(self) -> int:
        process, source, target = (
            self.process,
            self.operands.get("if", "-"),
            self.operands.get("of"),
        )
        source = "./-" if "if" in self.operands and source == "-" else source
        with process.reporting(f"failed to open {quoted(source)}"):
            origin = None if is_stream(source) else process.files.stat(source)
            if origin is not None and not origin.is_dir:
                process.files.read(source, 0, 0)
        output = None if target is None or target in STREAM_PATHS else self._open(target)
        problem = f"error reading {quoted(source)}"
        try:
            data, zeros = self._input(source, origin, output)
            problem = f"error writing {quoted(target or 'standard output')}"
            self._output(output, data, zeros)
        except OSError as error:
            process.warn(f"{problem}: {error.strerror}")
            self.read = min(self.read, (self.written // self.ibs + 1) * self.ibs)
            return 1
        finally:
            self._report()
        return 0

    def _open(self, path: str) -> Inode:
        files = self.process.files
        with self.process.reporting(f"failed to open {quoted(path)}"):
            if "nocreat" in self.conv:
                files.stat(path)
            inode = files.open(path, exclusive="excl" in self.conv)
            if "notrunc" not in self.conv:
                files.resize(inode, self.seek)
        return files.table[inode.ino]

    def _input(self, source: str, origin: Inode | None, output: Inode | None) -> tuple[bytes, int]:
        """The data to write, and how many zeros follow it."""
        process, limit, zeros = self.process, self.limit, 0
        if origin is not None and origin.rdev in (DEV_ZERO, DEV_FULL):
            if limit is None and (output is None or output.rdev == DEV_NULL):
                raise Runaway(f"dd would read {source} for ever")
            data, zeros = b"", MAX_FILE_SIZE if limit is None else limit
        elif origin is not None and origin.is_file:
            origin = process.files.table[origin.ino]
            size = max(0, origin.size - self.skip)
            size = size if limit is None else min(size, limit)
            data = read_part(
                process, source, self.skip, min(size, max(0, len(origin.data) - self.skip))
            )
            zeros = size - len(data)
        else:
            if limit is None and output is not None and is_endless(process, source):
                volume = process.files.table.volumes[output.dev]
                limit = (volume.blocks - volume.used_blocks + 1) * 4096 if output.is_file else None
            data = read_part(process, source, self.skip, limit)
        self.read = len(data) + zeros
        zeros += -self.read % self.ibs if "sync" in self.conv else 0
        data = (
            data.upper() if "ucase" in self.conv else data.lower() if "lcase" in self.conv else data
        )
        if "swab" in self.conv:
            swapped, even = bytearray(data), len(data) & ~1
            swapped[0:even:2], swapped[1:even:2] = data[1:even:2], data[0:even:2]
            data = bytes(swapped)
        return data, zeros

    def _output(self, output: Inode | None, data: bytes, zeros: int) -> None:
        process, files = self.process, self.process.files
        if output is None:
            process.machine.budget.spend_bytes(zeros)
            process.write(data + bytes(zeros), STREAM_PATHS.get(self.operands.get("of", ""), 1))
        elif not output.is_file:
            files.write_at(output, 0, data or bytes(min(zeros, 1)))
        else:
            self._write_file(output, data, zeros)
        self.written = len(data) + zeros

    def _write_file(self, output: Inode, data: bytes, zeros: int) -> None:
        files = self.process.files
        start = output.size if "append" in self.words["oflag"] else self.seek
        end = start + len(data) + zeros
        overwritten = min(zeros, max(0, len(output.data) - start - len(data)))
        files.table.budget.spend_bytes(overwritten)
        try:
            if end > start > output.size:
                files.resize(output, start)
            files.write_at(files.table[output.ino], start, data + bytes(overwritten))
            if zeros and end > files.table[output.ino].size:
                allocate = "sparse" not in self.conv
                files.resize(files.table[output.ino], min(end, MAX_FILE_SIZE), allocate=allocate)
        finally:
            self.written = max(0, min(end, files.table[output.ino].size) - start)

    def _report(self) -> None:
        if "none" in self.words["status"]:
            return
        for size, block, way in ((self.read, self.ibs, "in"), (self.written, self.obs, "out")):
            failed = way == "out" and self.written < self.read
            self.process.eprint(
                f"{size // block}+{int(size % block > 0 and not failed)} records {way}"
            )
        if "noxfer" not in self.words["status"]:
            size = self.written
            scaled = ", ".join(_scaled(size, base) for base in (1000, 1024) if size >= base)
            seconds = _SETUP_SECONDS + size / _BYTES_PER_SECOND
            self.process.eprint(
                f"{size} byte{'s' * (size != 1)}{scaled and f' ({scaled})'} copied, "
                f"{seconds:g} s, {_scaled(size / seconds, 1000)}/s"
            )


def _scaled(size: float, base: int) -> str:
    power = min(6, max(1, int(math.log(max(size, 1) + 0.5, base))))
    value, prefix = size / base**power, "kMGTPE"[power - 1]
    unit = f"{prefix}B" if base == 1000 else f"{prefix.upper()}iB"
    return f"{value:.1f} {unit}" if value < 9.95 else f"{math.floor(value + 0.5)} {unit}"


@command("/usr/bin/dd")
def dd(process: Process) -> int:
    return _Copy(process).run()
