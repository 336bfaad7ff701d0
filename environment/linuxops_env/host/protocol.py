"""All that tasks and checks may ask of a host, so that they run on any back end."""

import stat
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Final, NamedTuple, Protocol, Self

from linuxops_env.host.formats.acl import Acl

# The environment of the agent's shell.
ROOT_ENV: Final = {
    "HOME": "/root",
    "LANG": "C.UTF-8",
    "LOGNAME": "root",
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "SHELL": "/bin/bash",
    "USER": "root",
}


class Completed(NamedTuple):
    """What a command did, with its output decoded and cut to the limit."""

    exit_code: int
    stdout: str = ""
    stderr: str = ""
    truncated: bool = False
    unsupported: tuple[str, ...] = ()


class FileInfo(NamedTuple):
    """`inode` is stable while the file lives, and `ctime` moves on any change to it.

    An owner or group with no account is shown as a number. `acl` is None unless it says more than
    the mode. `target` is a link's. `special` names what else gives the file power: `immutable`,
    `append-only` or `capabilities`. `is_lazy` means that it still has the `LazyContent` with which
    it was placed, so that two with one `inode` hold the same; only the simulation says so.
    """

    inode: int
    type: int
    mode: int
    owner: str
    group: str
    size: int
    ctime: float
    uid: int = 0
    gid: int = 0
    mtime: float = 0.0
    target: str = ""
    special: str = ""
    acl: Acl | None = None
    default_acl: Acl | None = None
    is_lazy: bool = False

    @property
    def attributes(self) -> tuple[object, ...]:
        """All that both back ends compare, besides the content, to tell whether it has changed."""
        rights = self.mode, self.uid, self.gid, self.acl, self.default_acl
        return self.type, *rights, self.target, self.special

    @property
    def is_file(self) -> bool:
        return self.type == stat.S_IFREG

    @property
    def is_directory(self) -> bool:
        return self.type == stat.S_IFDIR


class Change(NamedTuple):
    """A path that differs from the checkpoint, in content or in any attribute."""

    path: str
    before: FileInfo | None
    after: FileInfo | None


class UnitInfo(NamedTuple):
    active: bool
    enabled: bool


class Running(NamedTuple):
    """A process. `unit` is empty outside any service; `listens` has TCP addresses and ports."""

    pid: int
    uid: int
    unit: str
    argv: tuple[str, ...]
    listens: tuple[tuple[str, int], ...]


class Moment(NamedTuple):
    """How some watched paths stood at one time, links not followed. Missing ones are left out."""

    files: Mapping[str, FileInfo]
    contents: Mapping[str, bytes]


class OverloadedError(Exception):
    """Something on the host runs without end, so its other work cannot be seen through."""


class OversizedError(Exception):
    """The host holds more of something than a grader can look through in reasonable time."""


class LazyContent(NamedTuple):
    """Content that `make`, a pure function, gives from the host's time when it was placed.

    With a `size`, which it must have exactly, the simulation makes it only when it is read.
    """

    make: Callable[[float], bytes]
    size: int | None = None

    def made(self, placed: float) -> bytes:
        content = self.make(placed)
        if self.size not in (None, len(content)):
            raise ValueError(f"content that should have {self.size} bytes has {len(content)}")
        return content


class Placement(NamedTuple):
    """A file, a directory (no `content`) or a link to `target`, modified `age` seconds ago."""

    path: str
    content: bytes | LazyContent | None
    target: str | None
    mode: int
    owner: str
    age: float


class Disk(Protocol):
    def stat(self, path: str, *, follow: bool = True) -> FileInfo | None: ...

    def read(self, path: str) -> bytes | None:
        """A regular file's content, or None if the path leads to no such file."""

    def names(self, path: str) -> Sequence[str]:
        """A directory's entries, in order. None for anything else, a link included."""


class HostRunner(Protocol):
    """Makes things happen on a host: commands, time and reboots."""

    def bash(self, script: str) -> Completed:
        """Run a script in the agent's shell, whose state persists."""

    def run(self, argv: Sequence[str]) -> Completed:
        """Run one program as root, outside the agent's shell."""

    def script(self, script: str, *, cwd: str = "/", env: Mapping[str, str] = ...) -> Completed:
        """Run bash as root in a fresh shell, with these variables besides the usual."""

    def verify(self, script: str, *, cwd: str, initial_of: str | None = None) -> Completed:
        """Run bash out of the agent's reach, with untouched programs, and change nothing.

        With `initial_of`, `$INITIAL` is a read-only copy of that directory at the checkpoint.
        It sees the running host: its services, processes, ports and mounts.
        """

    def start_in(self, directory: str) -> None:
        """Choose where the agent's shell starts."""

    def elapse(self, seconds: float) -> None:
        """Let time pass, so that restarts, timers and cron jobs that fall due happen.

        Raises OverloadedError if one of them runs away.
        """

    def reboot(self) -> None:
        """Shut down in good order, if it is running, and boot."""

    def rehearsal(self) -> AbstractContextManager[None]:
        """Reboot. On leaving, the host is again as it was just after that reboot."""


class HostInspector(Disk, Protocol):
    """Looks at a host. This never changes it, and cannot be forged from inside."""

    def watching(
        self, paths: Sequence[str], contents: Sequence[str]
    ) -> AbstractContextManager[list[Moment]]:
        """On leaving, the list has each state that the paths went through.

        No path may have a link above it. `contents` are those of them that are read too.
        """

    def now(self) -> float:
        """The host's clock."""

    def processes(self) -> Sequence[Running]:
        """All but the agent's own shell."""

    def mounts(self) -> Sequence[str]:
        """The paths on which something is mounted."""

    def journal_start(self) -> float | None:
        """The time of the oldest entry that the journal has on disk."""

    def unsupported(self) -> Sequence[str]:
        """What has been asked of the host and is not modelled. It only ever grows."""

    def unit(self, name: str) -> UnitInfo:
        """A unit that does not exist is neither active nor enabled."""

    def world_writable(self) -> Mapping[str, FileInfo]:
        """Regular files, and directories that are not sticky, that anyone may write; by path."""

    def changes(self) -> Sequence[Change]: ...

    def at_checkpoint(self) -> Disk: ...

    def read_initial(self, path: str) -> bytes | None:
        """As `read`, but at the checkpoint."""


class HostProvisioner(Protocol):
    """Sets a host up from outside, with none of its programs."""

    def write(
        self,
        path: str,
        content: str | bytes,
        *,
        mode: int = 0o644,
        owner: str = "root:root",
    ) -> None:
        """Create or replace a file, and create its missing parents as root."""

    def mkdir(self, path: str, *, mode: int = 0o755, owner: str = "root:root") -> None: ...

    def set_access(self, path: str, *, mode: int | None = None, owner: str | None = None) -> None:
        """`owner` is `user` or `user:group`."""

    def place(self, placements: Sequence[Placement]) -> None:
        """Lay down many paths, parents first. Missing parents are made as root."""

    def rename_host(self, name: str) -> None: ...

    def checkpoint(self) -> None:
        """Mark the present state as the start of the episode."""


class Host(HostRunner, HostInspector, HostProvisioner, Protocol):
    """A Debian 12 host."""

    def fork(self) -> Self:
        """An independent copy, shell state included."""

    def close(self) -> None: ...


# Prepares a host in a way that no seed alters, so that a back end may do it once and keep it.
Role = Callable[[Host], None]


class HostSource(Hashable, Protocol):
    """A back end, as a task sees it. Sources that give the same hosts are equal and hash alike."""

    @property
    def is_simulated(self) -> bool:
        """If so, its hosts can be forked."""

    def open(self, role: Role | None = None, entropy: bytes = b"", *, off: bool = False) -> Host:
        """`entropy` seeds what looks random on a simulated host.

        A host that is `off` can be read, renamed and given files, and then waits for `reboot`.
        """
