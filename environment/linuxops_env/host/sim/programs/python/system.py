"""The system calls that guest code makes. They are all that a script can reach.

One that must wait returns a `Wait`, and is made again when the process is woken.
"""

import errno
import math
import posixpath
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Final

from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.sim.kernel import hardware, killing
from linuxops_env.host.sim.kernel.accounts import read_shadow
from linuxops_env.host.sim.kernel.descriptors import NULL, Description
from linuxops_env.host.sim.kernel.inodes import Inode, fail
from linuxops_env.host.sim.kernel.limits import limit_of
from linuxops_env.host.sim.kernel.pacing import SLICE_WORK
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import ProgramExit, Routine, Wait
from linuxops_env.host.sim.kernel.signals import (
    NAMES,
    SIGKILL,
    SIGPIPE,
    SIGSTOP,
    SIGXFSZ,
    describe_signal,
)
from linuxops_env.host.sim.programs.accounts.hashes import crypt
from linuxops_env.host.sim.programs.python.library import Library
from linuxops_env.host.sim.programs.python.network import Network, wait_until
from linuxops_env.host.sim.programs.python.patterns import Patterns
from linuxops_env.host.sim.programs.python.script import Script

# subprocess.PIPE, STDOUT and DEVNULL.
PIPE: Final = -1
SAME_AS_STDOUT: Final = -2
DISCARD: Final = -3
SIGALRM: Final = 14
_FILE_CALLS: Final = (
    "access", "chmod", "link", "listdir", "readlink", "realpath", "rename", "rmdir", "symlink",
    "unlink", "utime",
)  # fmt: skip
_ALL: Final = 2**26


class System:
    def __init__(self, process: Process, script: Script) -> None:
        self._process, self._script, self._files = process, script, process.files
        files, machine = process.files, process.machine
        self.calls: dict[str, Callable[..., Any]] = {
            **{name: getattr(files, name) for name in _FILE_CALLS},
            **{name[5:]: getattr(self, name) for name in _CALLS},
            **Library(process).calls,
            **Network(process).calls,
            **Patterns(machine.budget).calls,
            "chown": lambda path, uid, gid, follow: files.chown(path, uid, gid, follow=follow),
            "mkdir": lambda path, mode: files.mkdir(path, mode).ino,
            "mknod": lambda path, mode: files.mknod(path, mode).ino,
            "stat": lambda path, follow: _status(files.stat(path, follow=follow)),
            "fstat": lambda fd: _status(process.inode_of(fd)),
            "getcwd": lambda: files.cwd,
            "flush": lambda: None,
            "strerror": lambda number: fail(number).strerror,
            "signal_name": lambda number: (NAMES[number], describe_signal(number)),
            "pipe": process.pipe,
            "seekable": process.is_seekable,
            "users": lambda: self._rows(machine.accounts.users),
            "groups": lambda: self._rows(machine.accounts.groups),
            "shadow": lambda: self._rows(tuple(read_shadow(files).values())),
            "crypt": lambda word, setting: crypt(machine, word + "", setting + ""),
            "limit": lambda name: limit_of(process.record.limits, name),
            "kill": lambda pid, signal: killing.send(process, int(pid), _signal(signal)),
            "note": lambda what: machine.note_unsupported(f"{process.name}: {what}"[:200]),
        }

    def write_all(self, writes: list[tuple[int, bytes | None]]) -> None:
        for fd, data in writes:
            try:
                self._process.machine.budget.spend(2)
                self._process.close(fd) if data is None else self._process.write(data, fd)
            except OSError as error:
                self._script.unwritten.append((fd, error.errno, error.strerror))

    def _rows(self, entries: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        self._process.machine.budget.spend(4 * len(entries))
        return [tuple(entry) for entry in entries]

    # Descriptors

    def call_open(self, path: str, mode: str, permissions: int) -> int:
        """`mode` is open()'s, `o` to write over what is there, or `d` to read even a directory."""
        process = self._process
        if mode[0] == "r":
            if self._files.stat(path).is_dir:
                raise fail(errno.EISDIR, path)
        elif mode[0] == "x":
            self._files.open(path, mode=permissions, exclusive=True)
        access = "u" if "+" in mode else {"r": "r", "d": "r", "w": "w"}.get(mode, "a")
        opened = process.open_description(path, access, mode=permissions)
        try:
            fd = process.adopt(opened._replace(appends=mode[0] == "a"))
        except OSError:
            raise fail(errno.EMFILE, path) from None
        if process.is_seekable(fd) and mode == "w+":
            self.call_truncate(fd, 0)
        elif process.is_seekable(fd) and mode[0] == "a":
            self.call_seek(fd, 0, 2)
        return fd

    def call_dup(self, fd: int, target: int | None) -> int:
        process = self._process
        if target is None:
            return process.adopt(process.description(fd))
        if not 0 <= target < limit_of(process.record.limits, "nofile")[0]:
            raise fail(errno.EBADF)
        process.table.set_descriptors(process.pid, {target: process.description(fd)})
        return target

    def call_read(self, fd: int, size: int, deadline: float | None) -> bytes | Wait:
        """A negative size reads to the end."""
        if size < 0:
            return self._collected(fd) if self._collect(fd) else wait_until(self._process, deadline)
        data = self._process.read_some(fd, min(size, _ALL))
        return wait_until(self._process, deadline) if data is None else data

    def _collect(self, fd: int) -> bool:
        """Whether the end has come."""
        so_far, budget = (
            self._script.collected.setdefault(fd, bytearray()),
            self._process.machine.budget,
        )
        while data := self._process.read_some(fd, 2**22):
            budget.check_size(len(so_far) + len(data))
            budget.spend(len(data) >> 8)
            so_far += data
        return data is not None

    def _collected(self, fd: int) -> bytes:
        return bytes(self._script.collected.pop(fd, b""))

    def call_write(self, fd: int, data: bytes) -> int:
        try:
            self._process.write(data + b"", fd)
        except OSError as error:
            raise fail(error.errno or errno.EIO) from None
        return len(data)

    def call_seek(self, fd: int, offset: int, whence: int) -> int:
        process = self._process
        position = int(offset) + (0, process.tell(fd), process.inode_of(fd).size)[whence]
        if not 0 <= position < 2**63:
            raise fail(errno.EINVAL)
        if process.description(fd).kind != "null":
            process.seek(fd, position)
        return position

    def call_truncate(self, fd: int, size: int) -> None:
        if (
            size < 0
            or not self._process.is_seekable(fd)
            or self._process.description(fd).access == "r"
        ):
            raise fail(errno.EINVAL)
        self._files.resize(self._process.inode_of(fd), int(size))

    def call_flock(self, fd: int, kind: str, waits: bool) -> Wait | None:
        if self._process.table.descriptions.lock(
            self._process.description(fd), kind, self._process.pid
        ):
            return None
        if not waits:
            raise fail(errno.EAGAIN)
        return Wait(polls=True, patient=True)

    def call_path_of(self, fd: int) -> str:
        return self._process.description(fd).path

    # This process

    def call_chdir(self, path: str) -> None:
        self._process.change(cwd=self._directory(path))

    def _directory(self, path: str) -> str:
        self._files.stat(path and posixpath.join(path, "."))
        return self._files.realpath(path)

    def call_umask(self, mask: int) -> int:
        before = self._files.umask
        self._process.change(umask=mask & 0o777)
        return before

    def call_ids(self) -> tuple[Any, ...]:
        cred, record = self._process.cred, self._process.record
        return cred.uid, cred.gid, record.pid, record.ppid, sorted(cred.groups)

    def call_set_ids(self, uid: int | None, gid: int | None, groups: list[int] | None) -> None:
        old = self._process.cred
        new = Credentials(
            old.uid if uid is None else int(uid),
            old.gid if gid is None else int(gid),
            old.groups if groups is None else frozenset(map(int, groups)),
        )
        if old.uid and new != old:
            raise fail(errno.EPERM)
        self._process.change(cred=new)

    def call_set_limit(self, name: str, soft: int, hard: int) -> None:
        limits = self._process.record.limits
        wanted, most, before = (
            math.inf if n < 0 else n for n in (soft, hard, limit_of(limits, name)[1])
        )
        if wanted > most:
            raise ValueError("current limit exceeds maximum limit")
        if most > before and self._process.cred.uid:
            raise ValueError("not allowed to raise maximum limit")
        self._process.change(limits={**limits, name: (int(soft), int(hard))})

    def call_set_path(self, path: list[Any]) -> None:
        self._script.path = [each for each in path[:256] if isinstance(each, str)]

    def call_exit(self, status: int) -> None:
        raise ProgramExit(int(status))

    def call_sleep(self, until: float) -> Wait | None:
        process = self._process
        # A daemon's rounds cost far less with no snapshot between them.
        is_fresh = process.machine.budget.left > process.slice_ends - 2 * SLICE_WORK
        if is_fresh and self._script.alarm is None and not process.record.pending:
            process.machine.cluster.scheduler.skip_to(float(until))
        return Wait(float(until)) if process.now < until else None

    def call_handle(self, signal: int, how: str) -> None:
        """`how` is caught, ignored or default."""
        if _signal(signal) in (0, SIGKILL, SIGSTOP):
            raise fail(errno.EINVAL)
        record = self._process.record
        self._process.change(
            caught=record.caught - {signal} | ({signal} if how == "caught" else set()),
            ignored=record.ignored - {signal} | ({signal} if how == "ignored" else set()),
        )

    def call_alarm(self, seconds: int) -> int:
        now = self._process.now
        before, self._script.alarm = self._script.alarm, now + seconds if seconds > 0 else None
        return math.ceil(before - now) if before else 0

    # The host

    def call_uname(self) -> tuple[str | int, ...]:
        release, version = hardware.KERNEL_RELEASE, hardware.KERNEL_VERSION
        name = self._process.machine.hostname
        return "Linux", name, release, version, hardware.ARCHITECTURE, hardware.PROCESSORS

    def call_volume(self, path: str) -> tuple[int, ...]:
        volume = self._files.table.volumes[self._files.stat(path).dev]
        return volume.blocks, volume.free_blocks, volume.inodes, volume.inodes - volume.used_inodes

    def call_syslog(self, name: str, message: str, priority: int, tags_pid: bool) -> None:
        process = self._process
        process.machine.journal.log(
            str(name), str(message), pid=process.pid, unit=process.record.unit,
            priority=priority & 7, facility=min(priority >> 3 & 31, 23) or 1, uid=process.cred.uid,
            tags_pid=bool(tags_pid),
        )  # fmt: skip

    # Children

    def call_spawn(
        self, argv: list[str], env: dict[str, str], cwd: str, targets: list[int], detach: bool
    ) -> tuple[int, list[int | None]]:
        """Its pid, and our end of each standard stream that is a pipe."""
        process = self._process
        _check_words(argv, env)
        try:
            directory = self._directory(cwd)
        except OSError as error:
            raise fail(error.errno or errno.ENOENT, cwd) from None
        fds: dict[int, int | Description] = {}
        ours: dict[int, int] = {}
        theirs: list[int] = []
        ignored = process.record.ignored
        try:
            for fd, target in enumerate(targets[:3]):
                if target == PIPE:
                    ours[fd], far = process.pipe()[:: 1 if fd else -1]
                    theirs.append(far)
                    fds[fd] = far
                elif target != fd:
                    fds[fd] = {DISCARD: NULL, SAME_AS_STDOUT: fds.get(1, 1)}.get(target, target)
            process.change(ignored=ignored - {SIGPIPE, SIGXFSZ})
            pid = process.spawn(argv, env=env, cwd=directory, fds=fds)
        except OSError as error:
            for fd in ours.values():
                process.close(fd)
            raise fail(error.errno or errno.ENOENT, argv[0]) from None
        finally:
            process.change(ignored=ignored)
            for fd in theirs:
                process.close(fd)
        if detach:
            process.table.update(pid, session=pid, group=pid)
        self._script.children.add(pid)
        return pid, [ours.get(fd) for fd in range(3)]

    def call_exec(self, argv: list[str], env: dict[str, str]) -> Routine:
        _check_words(argv, env)
        return self._process.exec(argv, env=env)

    def call_feed(self, fd: int, data: bytes) -> None:
        """Write all of a child's input. We are not held back, since it may wait for us to read."""
        with suppress(BrokenPipeError):
            self.call_write(fd, data)
        self._process.overfilled = 0

    def call_wait(
        self, pid: int, fds: list[int], deadline: float | None
    ) -> tuple[int, list[bytes]] | Wait:
        """Read these to their ends, and give the child's returncode and what was read."""
        process, scheduler = self._process, self._process.machine.cluster.scheduler
        if pid not in self._script.children:
            raise fail(errno.ECHILD)
        # Most children end at once, which saves a snapshot.
        if scheduler.is_next(process.machine, pid):
            scheduler.run_ready()
        still_open = [fd for fd in fds if not self._collect(fd)]
        how = None if still_open else process.reap(pid)
        if how is None:
            return wait_until(process, deadline)
        self._script.children.discard(pid)
        return -how.signal or how.status, [self._collected(fd) for fd in fds]

    def call_pause(self, deadline: float | None) -> Wait | None:
        """Until a signal has been caught, or the time is up."""
        until = math.inf if deadline is None else float(deadline)
        return None if self._process.record.pending or self._process.now >= until else Wait(until)


_CALLS: Final = [name for name in vars(System) if name.startswith("call_")]


def _status(i: Inode) -> tuple[float, ...]:
    times = (float(i.atime), float(i.mtime), float(i.ctime))
    return (i.mode, i.ino, i.dev, i.nlink, i.uid, i.gid, i.size, *times, i.blocks * 8)


def _signal(number: int) -> int:
    if not 0 <= number <= 64:
        raise fail(errno.EINVAL)
    return int(number)


def _check_words(argv: list[str], env: dict[str, str]) -> None:
    if not argv or not all(isinstance(word, str) for word in (*argv, *env, *env.values())):
        raise TypeError("expected str, bytes or os.PathLike object")
