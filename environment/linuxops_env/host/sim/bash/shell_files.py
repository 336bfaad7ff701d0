"""The host's files as the interpreter sees them, for redirects, globs and its own utilities."""

import errno
import posixpath
import re
import shlex
import stat
from collections.abc import Callable
from typing import Final

from linuxops_env.host.formats.acl import EXECUTE, READ, WRITE
from linuxops_env.host.sim.bash.bridge import Status
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import BLOCK, Inode, fail
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import program_name

# Carry a process's standard streams in and out as bytes. No listing shows them.
STDIN: Final = "/dev/.stdin"
STREAMS: Final = {"/dev/.stdout": 1, "/dev/.stderr": 2}
RUN_PROGRAM: Final = "__program"
CALL_WORK: Final = 18
_TYPES: Final = {stat.S_IFDIR: 1, stat.S_IFLNK: 2, stat.S_IFIFO: 3}
# The interpreter's utilities replace a file through a randomly named one beside it.
_SCRATCH_NAME: Final = re.compile(r"/\.bashkit-[\w-]+\.tmp$")


class ShellFiles:
    def __init__(self, interrupt: Callable[[BaseException], None]) -> None:
        self.interrupt = interrupt
        self.process: Process | None = None
        # A process may start in a directory that it cannot reach, or that is gone.
        self.anywhere = False
        # The planned text of the script that the interpreter is about to read.
        self.substitute: tuple[str, bytes] | None = None

    @property
    def _shell(self) -> Process:
        if self.process is None:
            raise fail(errno.EINTR)
        self.process.machine.budget.spend(CALL_WORK)
        return self.process

    def read(self, path: str) -> bytes:
        shell = self._shell
        if path == STDIN:
            return shell.stdin or b""
        if self.substitute is not None and self.substitute[0] == posixpath.normpath(path):
            content, self.substitute = self.substitute[1], None
            return content
        if path.startswith(("/dev/tcp/", "/dev/udp/")):
            raise _no_sockets(shell)
        inode = shell.files.stat(path)
        if name := program_name(inode):
            return f'{RUN_PROGRAM} /dev/stdin {shlex.quote(name)} "$@"\n'.encode()
        # A journal file stands for its entries, and `grep -r /var/log` need not scan its zeros.
        return shell.files.read(path, 0, BLOCK if path.endswith(".journal") else None)

    def write(self, path: str, data: bytes) -> None:
        if path in STREAMS:
            self._shell.write(data, STREAMS[path])
        elif path.startswith(("/dev/tcp/", "/dev/udp/")):
            raise _no_sockets(self._shell)
        else:
            self._shell.files.write(path, data)

    def append(self, path: str, data: bytes) -> None:
        if path in STREAMS:
            self._shell.write(data, STREAMS[path])
        else:
            self._shell.files.append(path, data)

    def mkdir(self, path: str, recursive: bool) -> None:
        files = self._shell.files
        (files.makedirs if recursive else files.mkdir)(path)

    def remove(self, path: str, recursive: bool) -> None:
        files = self._shell.files
        doomed = list(files.tree(path)) if recursive else [(path, files.lstat(path))]
        for entry, inode in reversed(doomed):
            (files.rmdir if inode.is_dir else files.unlink)(entry)

    def stat(self, path: str) -> Status:
        if self.anywhere:
            return Status(1, 0, 0o777, 0.0)
        if path == STDIN or path in STREAMS:
            return Status(0, 0, 0o666, 0.0)
        files = self._shell.files
        return _status(files, files.lstat(path))

    def read_dir(self, path: str) -> list[tuple[str, Status]]:
        files = self._shell.files
        return [(name, _status(files, inode)) for name, inode in files.scandir(path)]

    def exists(self, path: str) -> bool:
        return self._shell.files.find(path, follow=False) is not None

    def rename(self, source: str, target: str) -> None:
        files = self._shell.files
        replaced = files.find(target) if _SCRATCH_NAME.search(source) else None
        if replaced is not None:
            # As GNU sed -i does: keep the owner where allowed, and the mode.
            if files.cred.uid == 0:
                files.chown(source, replaced.uid, replaced.gid)
            elif files.cred.in_group(replaced.gid):
                files.chown(source, None, replaced.gid)
            files.chmod(source, replaced.permissions)
            if replaced.acl is not None:
                files.set_acl(source, replaced.acl)
        files.rename(source, target)

    def copy(self, source: str, target: str) -> None:
        files = self._shell.files
        files.copy_content(source, files.open(target, mode=files.stat(source).mode & 0o777))

    def symlink(self, target: str, path: str) -> None:
        self._shell.files.symlink(target, path)

    def read_link(self, path: str) -> str:
        return self._shell.files.readlink(path)

    def chmod(self, path: str, mode: int) -> None:
        # The mode came from `stat`, which shows access and not the true bits; `rename` sets those.
        if not _SCRATCH_NAME.search(path):
            self._shell.files.chmod(path, mode)


def _no_sockets(shell: Process) -> OSError:
    shell.machine.note_unsupported("bash: /dev/tcp and /dev/udp")
    return fail(errno.ENOTSUP)


def _status(files: Files, inode: Inode) -> Status:
    """The interpreter knows no owners, so the mode shows what this user may do."""
    allows = files.allows
    access = READ * allows(inode, READ) | WRITE * allows(inode, WRITE)
    access |= EXECUTE * allows(inode, EXECUTE)
    mode = inode.mode & 0o7000 | access * 0o111
    return Status(_TYPES.get(stat.S_IFMT(inode.mode), 0), inode.size, mode, inode.mtime)
