"""The system calls that guest code makes. They are all that a script can reach."""

import errno
import posixpath
import zlib
from collections.abc import Callable
from typing import Any, Final

from linuxops_env.host.sim.kernel.budget import MAX_BUFFER_BYTES
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.process import Output, Process
from linuxops_env.host.sim.kernel.streams import STDIN_PATHS, STREAM_PATHS
from linuxops_env.host.sim.programs.python.library import Library

# subprocess.PIPE, STDOUT and DEVNULL.
PIPE: Final = -1
SAME_AS_STDOUT: Final = -2
DISCARD: Final = -3
_FILE_CALLS: Final = (
    "access", "chmod", "link", "listdir", "readlink", "realpath", "rename", "rmdir", "symlink",
    "unlink",
)  # fmt: skip
_GZIP_FRAMING: Final = 31


class System:
    def __init__(self, process: Process) -> None:
        self._process = process
        files = process.files
        # A copy, because chdir and umask end with the script.
        self._files = files = files.like(files.cred, files.cwd, files.umask)
        self._open: dict[int, int] = {}
        self._last_fd = 2
        self.calls: dict[str, Callable[..., Any]] = {
            **{name: getattr(files, name) for name in _FILE_CALLS},
            **Library(process).calls,
            "chown": files.chown,
            "utime": files.utime,
            "mkdir": lambda path, mode: files.mkdir(path, mode).ino,
            "getcwd": lambda: files.cwd,
            "flush": lambda: None,
            "ids": lambda: (files.cred.uid, files.cred.gid, process.pid),
            "chdir": self._chdir,
            "umask": self._umask,
            "stat": self._stat,
            "open": self._open_file,
            "close": self._close,
            "spawn": self._spawn,
            "gzip": self._gzip,
            "gunzip": self._gunzip,
        }

    def write(self, fd: int, data: bytes, replace: bool = False) -> None:
        if fd in (1, 2):
            return self._process.write(data, fd)
        if fd not in self._open:
            raise fail(errno.EBADF)
        table = self._files.table
        if replace:
            self._files.resize(table[self._open[fd]], 0)
        inode = table[self._open[fd]]
        return self._files.write_at(inode, inode.size, data)

    def close_all(self) -> None:
        for fd in list(self._open):
            self._close(fd)

    def _chdir(self, path: str) -> None:
        self._files.cwd = self._directory(path)

    def _directory(self, path: str) -> str:
        self._files.stat(path and posixpath.join(path, "."))
        return self._files.realpath(path)

    def _umask(self, mask: int) -> int:
        before, self._files.umask = self._files.umask, mask & 0o777
        return before

    def _stat(self, path: str, follow: bool) -> tuple[float, ...]:
        i = self._files.stat(path, follow=follow)
        times = (float(i.atime), float(i.mtime), float(i.ctime))
        return (i.mode, i.ino, i.dev, i.nlink, i.uid, i.gid, i.size, *times, i.blocks * 8)

    def _open_file(self, path: str, mode: str) -> tuple[int, bytes]:
        """A descriptor to write to, and all that there is to read."""
        if "r" in mode and "+" not in mode:
            special = path in STDIN_PATHS[1:] or path.startswith("/dev/fd/")
            return 0, (self._process.read_operand if special else self._files.read)(path)
        if path in STREAM_PATHS:
            return STREAM_PATHS[path], b""
        data = self._files.read(path) if "r" in mode else b""
        inode = self._files.open(path, exclusive="x" in mode)
        if "w" in mode:
            self._files.resize(inode, 0)
        elif "a" in mode and "+" in mode:
            data = self._files.read(path)
        self._files.table.hold(inode.ino)
        self._last_fd += 1
        self._open[self._last_fd] = inode.ino
        return self._last_fd, data

    def _close(self, fd: int) -> None:
        if fd in self._open:
            self._files.table.release(self._open.pop(fd))

    def _spawn(
        self,
        argv: list[str],
        env: dict[str, str],
        cwd: str,
        stdin: bytes | None,
        targets: tuple[int, int],
    ) -> tuple[int, bytes, bytes]:
        """Run a program to its end. `targets` says where its output and its errors go."""
        if not argv or not all(isinstance(word, str) for word in (*argv, *env, *env.values())):
            raise TypeError("expected str, bytes or os.PathLike object")
        if not isinstance(stdin, bytes | None):
            raise TypeError("a bytes-like object is required, not 'str'")
        output, piped = Output(), Output()
        try:
            directory = self._directory(cwd)
        except OSError as error:
            raise fail(error.errno or errno.ENOENT, cwd) from None
        status = self._process.run(
            argv, env=env, cwd=directory, umask=self._files.umask, stdin=stdin, output=output
        )
        for fd, data in output.chunks:
            stream = 1 if targets[fd - 1] == SAME_AS_STDOUT else fd
            if targets[stream - 1] == PIPE:
                piped.write(stream, data)
            elif targets[stream - 1] != DISCARD:
                self.write(targets[stream - 1], data)
        return status, piped.stream(1), piped.stream(2)

    def _gzip(self, data: bytes, level: int) -> bytes:
        self._process.machine.budget.spend(len(data) >> 3)
        return zlib.compress(data, min(max(level, 0), 9), _GZIP_FRAMING)

    def _gunzip(self, data: bytes) -> bytes | None:
        """None if the data is damaged."""
        budget, members, size = self._process.machine.budget, [], 0
        while data:
            stream = zlib.decompressobj(_GZIP_FRAMING)
            try:
                members.append(stream.decompress(data, MAX_BUFFER_BYTES + 1))
            except zlib.error:
                return None
            size += len(members[-1])
            budget.spend_bytes(size)
            budget.spend(5 + (len(data) >> 8))
            if not stream.eof:
                return None
            data = stream.unused_data.lstrip(b"\0")
        return b"".join(members)
