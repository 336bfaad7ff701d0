"""head and tail, which read only as much of a large file as they need."""

import re
from collections.abc import Callable
from typing import Final

from linuxops_env.host.formats.acl import READ
from linuxops_env.host.sim.kernel.devices import DEVICE_CHUNK
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Wait
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import Failures, quoted
from linuxops_env.host.sim.programs.text.inputs import is_endless, is_stream, number, read_part

_SHARED: Final = "n|lines= c|bytes= q|quiet|silent v|verbose z|zero-terminated "
_HEAD: Final = Options(_SHARED, complete=True)
_TAIL: Final = Options(
    _SHARED + "f follow=? F retry pid= s|sleep-interval= max-unchanged-stats=", complete=True
)


class _Request:
    def __init__(self, process: Process, options: Options) -> None:
        args = process.args
        if old := re.fullmatch(r"([-+]\d+)(c?)([fqv]*)", args[0] if args else ""):
            count = ["-c" if old[2] else "-n", old[1].lstrip("-")]
            args = [*count, *(f"-{flag}" for flag in old[3]), *args[1:]]
        self.given: Parsed = options.parse(process, args)
        self.paths = self.given.operands or ["-"]
        unit = self.given.last_of("n", "c")
        text = (self.given.get(unit) or "") if unit else "10"
        self.by_bytes, self.sign = unit == "c", text[:1] if text[:1] in ("+", "-") else ""
        what = f"invalid number of {'bytes' if self.by_bytes else 'lines'}"
        self.count = min(number(process, text[len(self.sign) :], what), 2**62)
        self.end = b"\0" if "z" in self.given else b"\n"
        headers = self.given.last_of("q", "v")
        self._has_headers = headers == "v" if headers else len(self.paths) > 1
        self._process, self._shown = process, ""

    def header(self, path: str) -> None:
        if self._has_headers:
            name = "standard input" if path == "-" else path
            self._process.print(("\n" if self._shown else "") + f"==> {name} <==")
        self._shown = path

    def show_more(self, path: str, data: bytes) -> None:
        if data and path != self._shown:
            self.header(path)
        if data:
            self._process.write(data)

    def show_all(self, part: Callable[[Process, str, "_Request"], bytes]) -> int:
        failures = Failures(self._process)
        for path in self.paths:
            try:
                data = part(self._process, path, self)
            except IsADirectoryError as error:
                self.header(path)
                failures.add(f"error reading {quoted(path)}", error)
            except OSError as error:
                failures.add(f"cannot open {quoted(path)} for reading", error)
            else:
                self.header(path)
                self._process.write(data)
        return failures.status


def _after_lines(data: bytes, count: int, end: bytes) -> int:
    """The offset that follows the first `count` lines."""
    pieces = data.split(end, count)
    return len(data) - len(pieces[-1]) if len(pieces) > count else len(data)


def _before_lines(data: bytes, count: int, end: bytes) -> int:
    """The offset of the last `count` lines."""
    pieces = data.removesuffix(end).rsplit(end, count)
    return len(data) if not count else len(pieces[0]) + 1 if len(pieces) > count else 0


def _start(process: Process, path: str, request: _Request) -> bytes:
    count, end = request.count, request.end
    if request.sign == "-":
        data = read_part(process, path, 0, None)
        return data[
            : max(0, len(data) - count) if request.by_bytes else _before_lines(data, count, end)
        ]
    if request.by_bytes:
        return read_part(process, path, 0, count)
    length = DEVICE_CHUNK
    while True:
        data = read_part(process, path, 0, None if is_stream(path) else length)
        if is_stream(path) or len(data) < length or data.count(end) >= count:
            return data[: _after_lines(data, count, end)]
        length *= 4


def _end(process: Process, path: str, request: _Request) -> bytes:
    count, end = request.count, request.end
    if request.sign == "+":
        skip = max(0, count - 1)
        data = read_part(process, path, skip if request.by_bytes else 0, None)
        return data if request.by_bytes else data[_after_lines(data, skip, end) :]
    size = 0 if is_stream(path) or is_endless(process, path) else process.files.stat(path).size
    length = count if request.by_bytes else DEVICE_CHUNK
    while True:
        data = read_part(process, path, max(0, size - length), None)
        if request.by_bytes:
            return data[max(0, len(data) - count) :]
        if length >= size or data.count(end) > count:
            return data[_before_lines(data, count, end) :]
        length *= 4


@command("/usr/bin/tail")
def tail(process: Process) -> int:
    request = _Request(process, _TAIL)
    status, given = request.show_all(_end), request.given
    paths = [path for path in request.paths if not is_stream(path)]
    if not paths or not any(key in given for key in ("f", "follow", "F")):
        return status
    by_name = "F" in given or given.get("follow") == "name"
    if not (by_name or "retry" in given):
        paths = [path for path in paths if process.files.access(path, READ)]
    if not paths:
        process.die("no files remaining")
    watched = number(process, given.get("pid") or "0", "invalid PID")
    followers = [_Follower(process, path, by_name or "retry" in given) for path in paths]

    def has_ended() -> bool:
        for follower in followers:
            request.show_more(follower.path, follower.news())
        return bool(watched) and process.machine.processes.get(watched) is None

    process.wait_until(has_ended, Wait(polls=True))
    return status


class _Follower:
    def __init__(self, process: Process, path: str, by_name: bool) -> None:
        self.path, self._process, self._by_name = path, process, by_name
        found = self._find()
        self._ino, self._offset = (found.ino, found.size) if found else (0, 0)
        self._hold(found)

    def _find(self) -> Inode | None:
        files = self._process.files
        return files.find(self.path) if files.access(self.path, READ) else None

    def _hold(self, inode: Inode | None) -> None:
        """In the background the file stays open, so deleting it frees no space."""
        process = self._process
        if inode is not None:
            process.machine.processes.open_file(process.pid, process.files.absolute(self.path), "r")

    def news(self) -> bytes:
        process, name = self._process, quoted(self.path)
        inode = self._find() if self._by_name else process.files.table.get(self._ino)
        if self._by_name and (inode.ino if inode else 0) != self._ino:
            if inode is None:
                process.warn(f"{name} has become inaccessible: No such file or directory")
            else:
                change = "been replaced" if self._ino else "appeared"
                process.warn(f"{name} has {change};  following new file")
            self._ino, self._offset = inode.ino if inode else 0, 0
            self._hold(inode)
        if inode is None or not inode.is_file:
            return b""
        if inode.size < self._offset:
            process.warn(f"{self.path}: file truncated")
            self._offset = 0
        start, self._offset = self._offset, inode.size
        process.machine.budget.spend_bytes(inode.size - start)
        return bytes(inode.data[start:]).ljust(inode.size - start, b"\0")
