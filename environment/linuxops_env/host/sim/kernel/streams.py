"""The system calls on descriptors, as one process makes them."""

import errno
import stat
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from linuxops_env.host.formats.acl import READ
from linuxops_env.host.sim.kernel.confined import files_of
from linuxops_env.host.sim.kernel.descriptors import Description
from linuxops_env.host.sim.kernel.devices import DEV_NULL, require_driver
from linuxops_env.host.sim.kernel.files import require_unprotected
from linuxops_env.host.sim.kernel.inodes import Inode, fail
from linuxops_env.host.sim.kernel.limits import soft_limit
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.pacing import SLICE_WORK
from linuxops_env.host.sim.kernel.pipes import (
    FIRST_ANONYMOUS_INO,
    PIPE_CAPACITY,
    Pipe,
    anonymous_inode,
)
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.routines import WAIT, Ended, StartOver, Wait
from linuxops_env.host.sim.kernel.signals import SIGPIPE

STDIN_PATHS: Final = ("-", "/dev/stdin", "/dev/fd/0")
STREAM_PATHS: Final = {"/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}
_LINE_GUESS: Final = 256


class Streams:
    """Lasts one turn. `overfilled` is the inode of a pipe that it wrote past its capacity."""

    __slots__ = (
        "_taken", "_untouched", "files", "has_written", "machine", "overfilled", "pid",
        "slice_ends", "table",
    )  # fmt: skip

    def __init__(self, machine: Machine, record: ProcessRecord) -> None:
        self.machine, self.table, self.pid = machine, machine.processes, record.pid
        self.files = files = files_of(machine.table, record)
        files.owner = self
        if record.limits and (size := soft_limit(record.limits, "fsize")) >= 0:
            files.size_limit = size
        self.overfilled, self.has_written = 0, False
        self.slice_ends = machine.budget.left - SLICE_WORK
        self._untouched: object = None
        self._taken: tuple[tuple[Pipe, bytes], ...] = ()

    @property
    def record(self) -> ProcessRecord:
        """As it is now. If the process has been killed, its turn ends here."""
        record = self.table.live.get(self.pid)
        if record is None:
            raise Ended
        return record

    def should_yield(self) -> bool:
        """Whether a routine that could go on should return YIELD first."""
        return self.machine.budget.left < self.slice_ends or self.overfilled > 0

    def raise_signal(self, signal: int) -> None:
        self.table.signal(self.pid, signal)
        if self.pid not in self.table.live:
            raise Ended

    def wait_until(self, finished: Callable[[], bool], wait: Wait) -> None:
        raise NotImplementedError

    # Opening and closing

    def description(self, fd: int) -> Description:
        description = self.record.fds.get(fd)
        if description is None:
            raise fail(errno.EBADF)
        return description

    def inode_of(self, fd: int) -> Inode:
        """fstat(2)."""
        description, table = self.description(fd), self.machine.table
        if description.ino >= FIRST_ANONYMOUS_INO:
            is_socket = description.path.startswith("socket")
            return anonymous_inode(table, description.ino, description.uid, is_socket=is_socket)
        return table.get(description.ino) or self.machine.files.stat(description.path)

    def is_seekable(self, fd: int) -> bool:
        description = self.description(fd)
        return description.kind == "file" and self.machine.table[description.ino].is_file

    def free_descriptor(self, lowest: int = 3) -> int:
        record, fd = self.record, lowest
        self.machine.budget.owe(len(record.fds) >> 4)
        while fd in record.fds:
            fd += 1
        if fd >= soft_limit(record.limits, "nofile") >= 0:
            raise fail(errno.EMFILE)
        return fd

    def can_open_another(self) -> bool:
        with suppress(OSError):
            return self.free_descriptor(0) >= 0
        return False

    def open(self, path: str, access: str = "r", *, mode: int = 0o666) -> int:
        """`access` is r, w (which empties the file), a (to append) or u (to read and write)."""
        try:
            fd = self.free_descriptor()
        except OSError:
            raise fail(errno.EMFILE, path) from None
        return self.adopt(self.open_description(path, access, mode=mode), fd)

    def open_description(self, path: str, access: str, *, mode: int = 0o666) -> Description:
        """As `open`, for a caller that will put it in a descriptor table itself."""
        files, descriptions = self.files, self.table.descriptions
        inode = files.stat(path) if access == "r" else files.open(path, mode=mode)
        if access in "ru" and files.cred.uid and not files.allows(inode, READ):
            raise fail(errno.EACCES, path)
        kind = "w" if access == "a" else access
        if inode.is_file or inode.is_dir:
            if access in "wu":
                require_unprotected(inode, path)
            if access == "w":
                files.resize(inode, 0)
            return descriptions.open_file(inode, files.absolute(path), kind, access == "a")
        if stat.S_ISFIFO(inode.mode):
            return self._open_pipe(inode, files.absolute(path), kind)
        if stat.S_ISSOCK(inode.mode):
            raise fail(errno.ENXIO, path)
        require_driver(files.table, inode, path)
        if inode.rdev == DEV_NULL:
            return Description("null", inode.ino, "/dev/null", kind)
        return descriptions.open_file(inode, files.absolute(path), kind)

    def _open_pipe(self, inode: Inode, path: str, access: str) -> Description:
        if inode.ino < FIRST_ANONYMOUS_INO:
            return self.table.descriptions.open_pipe(inode.ino, path, access)
        for record in (self.record, *self.table):
            for other in record.fds.values():
                if other.ino == inode.ino and other.sink is not None:
                    return other
                if other.ino == inode.ino:
                    return self.table.descriptions.open_pipe(
                        inode.ino, other.path, access, other.uid
                    )
        raise fail(errno.ENOENT, path)

    def adopt(self, description: Description, fd: int | None = None) -> int:
        """Give an open file a descriptor, which programs that this one runs do not inherit."""
        record = self.record
        self.table.descriptions.hold((description,))
        try:
            fd = self.free_descriptor() if fd is None else fd
        except OSError:
            self.table.descriptions.release((description,))
            raise
        self.table.update(
            self.pid, fds={**record.fds, fd: description}, private=record.private | {fd}
        )
        return fd

    def close(self, fd: int) -> None:
        record = self.record
        if fd in record.fds:
            fds = {other: each for other, each in record.fds.items() if other != fd}
            self.table.update(self.pid, fds=fds, private=record.private - {fd})
            self.table.descriptions.release((record.fds[fd],))

    def pipe(self) -> tuple[int, int]:
        """Descriptors for its reading and writing ends."""
        self.free_descriptor(self.free_descriptor() + 1)
        reader, writer = self.table.descriptions.new_pipe(self.files.cred.uid)
        return self.adopt(reader), self.adopt(writer)

    def awaits_peer(self, fd: int) -> bool:
        """Whether this is a named pipe that open(2) would still be blocked on. If so, WAIT."""
        description = self.record.fds.get(fd)
        if description is None or description.kind != "pipe":
            return False
        pipe = self.table.descriptions.pipes[description.ino]
        if pipe.had_reader and pipe.had_writer:
            return False
        pipe.notify(self.pid)
        return True

    # Reading without waiting

    def read_some(
        self, fd: int = 0, limit: int = PIPE_CAPACITY, through: bytes | None = None
    ) -> bytes | None:
        """Nothing at the end, and None if the routine must WAIT. It stops after `through`."""
        description, descriptions = self.description(fd), self.table.descriptions
        if description.access == "w":
            raise fail(errno.EBADF)
        self._untouched = None
        if description.kind == "pipe":
            pipe = descriptions.pipes[description.ino]
            if not pipe.buffer:
                if pipe.has_ended:
                    return b""
                pipe.capacity = PIPE_CAPACITY
                pipe.notify(self.pid)
                return None
            if through is not None:
                limit = pipe.buffer.find(through, 0, limit) + 1 or limit
            self.machine.budget.spend(1 + (min(limit, len(pipe.buffer)) >> 10))
            return descriptions.take(pipe, limit)
        if description.kind != "file":
            return b""
        inode, offset = (
            self.machine.table[description.ino],
            descriptions.offsets[description.number],
        )
        if through is not None:
            end = inode.data.find(through, offset, offset + limit) + 1
            limit = end - offset if end else limit if inode.is_file else min(limit, _LINE_GUESS)
        data = self.files.read_at(inode, offset, limit)
        if through is not None:
            data = data[: data.find(through) + 1 or None]
        descriptions.offsets[description.number] = offset + len(data)
        return data

    def unread(self, fd: int, data: bytes) -> None:
        """Give back the end of what was last read."""
        description, descriptions = self.description(fd), self.table.descriptions
        if description.kind == "pipe":
            descriptions.put_back(descriptions.pipes[description.ino], data)
        elif description.kind == "file":
            descriptions.offsets[description.number] -= len(data)

    def seek(self, fd: int, offset: int) -> None:
        if not self.is_seekable(fd):
            raise fail(errno.ESPIPE)
        self.table.descriptions.offsets[self.description(fd).number] = offset

    def tell(self, fd: int) -> int:
        return self.table.descriptions.offsets.get(self.description(fd).number, 0)

    # Reading, for a plain function

    def allow_starting_over(self) -> None:
        self._untouched = (self.machine.table.edits, self.table.version)

    def _is_untouched(self) -> bool:
        now = (self.machine.table.edits, self.table.version)
        return self._untouched == now and not self.has_written

    def read_stdin(self) -> bytes:
        return self.read_all(0)

    def read_all(self, fd: int) -> bytes:
        description = self.description(fd)
        if description.kind == "pipe" and description.access != "w":
            return self._drain(self.table.descriptions.pipes[description.ino])
        if self.is_seekable(fd):
            return self.read_some(fd, max(1, self.inode_of(fd).size - self.tell(fd))) or b""
        return self.read_some(fd) or b""

    def read_line(self, fd: int = 0) -> bytes:
        """With its newline, leaving the rest for whoever reads next. Nothing at the end."""
        line = b""
        while not line.endswith(b"\n"):
            data = self.read_some(fd, through=b"\n")
            if data is None:
                pipe = self.table.descriptions.pipes[self.description(fd).ino]
                self.wait_until(lambda: bool(pipe.buffer) or pipe.has_ended, WAIT)  # noqa: B023
            elif not data:
                break
            else:
                self.machine.budget.spend_bytes(len(line) + len(data))
                line += data
        return line

    def read_operand(self, path: str) -> bytes:
        """A file, or standard input for `-`."""
        return self.read_stdin() if path == "-" else self.files.read(path)

    def read_pipe(self, inode: Inode, path: str) -> bytes:
        """All that a pipe which was found by its path has to give."""
        pipe = self.table.descriptions.pipes.get(inode.ino)
        if pipe is not None and inode.ino >= FIRST_ANONYMOUS_INO:
            return self._drain(pipe)
        fd = self.adopt(self._open_pipe(inode, path, "r"))
        data = self.read_all(fd)
        self.close(fd)
        return data

    def _drain(self, pipe: Pipe) -> bytes:
        descriptions = self.table.descriptions
        if not pipe.has_ended:
            descriptions.widen(pipe)
            pipe.notify(self.pid)
            if self._is_untouched():
                for earlier, data in self._taken:
                    descriptions.put_back(earlier, data)
                raise StartOver
            self.wait_until(lambda: pipe.has_ended, WAIT)
        self.machine.budget.spend_bytes(len(pipe.buffer))
        data = descriptions.take(pipe)
        self._taken = ((pipe, data), *self._taken)
        return data

    # Writing

    def write(self, data: str | bytes, fd: int = 1) -> None:
        """Never waits. Raises OSError, except for standard error, and may end us by SIGPIPE."""
        if isinstance(data, str):
            data = data.encode(errors="surrogateescape")
        if not data:
            return
        self.has_written = True
        try:
            self._write(self.description(fd), data)
        except OSError as error:
            if error.errno == errno.EPIPE:
                self.raise_signal(SIGPIPE)
            if fd != 2:
                raise OSError(error.errno, error.strerror, "write error") from None

    def _write(self, description: Description, data: bytes) -> None:
        machine, descriptions = self.machine, self.table.descriptions
        if description.access == "r":
            raise fail(errno.EBADF)
        if description.kind == "file":
            inode, number = machine.table[description.ino], description.number
            offset = inode.size if description.appends else descriptions.offsets[number]
            self.files.write_at(inode, offset, data)
            descriptions.offsets[number] = offset + len(data)
            return
        machine.budget.spend_bytes(len(data))
        if description.sink is not None:
            description.sink.write(machine, self.record, data)
            if description.kind == "pipe":
                self.overfilled = machine.network.pipe_filled(description.ino) or self.overfilled
        elif description.kind == "pipe":
            pipe = descriptions.pipes[description.ino]
            descriptions.put(pipe, data)
            if pipe.is_overfull:
                self.overfilled = description.ino

    def write_operand(self, path: str, data: bytes, *, append: bool = False) -> None:
        """To a file, or to a stream for /dev/stdout and /dev/stderr."""
        if path in STREAM_PATHS:
            self.write(data, STREAM_PATHS[path])
        else:
            (self.files.append if append else self.files.write)(path, data)

    def write_pipe(self, inode: Inode, data: bytes) -> None:
        """To a pipe that was found by its path. It stays open until the program ends."""
        for fd, description in self.record.fds.items():
            if description.ino == inode.ino and description.access != "r":
                return self.write(data, fd)
        return self.write(data, self.adopt(self._open_pipe(inode, "", "w")))
