"""The control groups that cap a guest's memory, processes and CPU, in v2 and v1 trees."""

import errno
import itertools
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Final

from linuxops_env.host.real.connection import SupervisorConnection
from linuxops_env.host.real.delegation import Parents
from linuxops_env.host.real.errors import GuestError, UnavailableError

# Above the disk's size, since the disk is a tmpfs and counts as memory.
MEMORY_BYTES: Final = 1024 * 2**20
MAX_PROCESSES: Final = 512
PREFIX: Final = "linuxops-"
# One core: this many microseconds of CPU in each period, which by default is as long.
_CPU_QUOTA: Final = 100_000
_LIMITS: Final = {
    "memory": {"memory.max": MEMORY_BYTES, "memory.swap.max": 0},
    "pids": {"pids.max": MAX_PROCESSES},
    "cpu": {"cpu.max": _CPU_QUOTA},
}
_V1_LIMITS: Final = _LIMITS | {
    "memory": dict.fromkeys(("memory.limit_in_bytes", "memory.memsw.limit_in_bytes"), MEMORY_BYTES),
    "cpu": {"cpu.cfs_quota_us": _CPU_QUOTA},
}
# A kernel may be built without these.
_OPTIONAL: Final = ("memory.swap.max", "memory.memsw.limit_in_bytes", "cpu.max", "cpu.cfs_quota_us")
# So that whatever tree a guest makes can be walked and removed.
_TREE_LIMITS: Final = {"cgroup.max.depth": 12, "cgroup.max.descendants": 1000}
_serial = itertools.count()


@contextmanager
def opened(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _started(pid: int) -> str:
    """Tells a process from a later one with the same pid. Empty if it is gone."""
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ""
    return "" if state == "Z" else fields[18]


def _remove(group: Path) -> None:
    with suppress(OSError):
        (group / "cgroup.kill").write_text("1")
    _prune(group)
    # After a supervisor was killed there are groups that only the guest's root may remove.
    with suppress(OSError, GuestError, UnavailableError), opened(group / "guest") as guest:
        with closing(SupervisorConnection(Path("/"), [guest])) as supervisor:
            supervisor.call("remove_groups", guest)
        _prune(group)


def _prune(group: Path) -> None:
    """Waits up to a second for its processes to end."""
    for _ in range(200):
        for directory, _, _ in os.walk(group, topdown=False):
            with suppress(OSError):
                os.rmdir(directory)
        if not group.exists():
            return
        time.sleep(0.005)


def sweep(parents: Parents) -> None:
    """Remove the groups of processes that were killed before they could."""
    for parent in (parents.unified, *parents.legacy.values()):
        for group in parent.glob(f"{PREFIX}*-*-*"):
            pid, started, _ = group.name.removeprefix(PREFIX).split("-", 2)
            if pid.isdecimal() and _started(int(pid)) != started:
                _remove(group)


class Cgroups:
    """One guest's groups. Its systemd manages `guest`, which lies below the limits.

    `guest` is the top of the guest's cgroup namespace, so it sees neither the limits nor a way out.
    """

    def __init__(self, parents: Parents) -> None:
        name = f"{PREFIX}{os.getpid()}-{_started(os.getpid())}-{next(_serial)}"
        self._outer = parents.unified / name
        self._legacy = {controller: path / name for controller, path in parents.legacy.items()}
        self.guest = self._outer / "guest"
        try:
            self._create(parents.controllers())
        except OSError as error:
            self.remove()
            raise UnavailableError(f"could not make a control group: {error}") from error

    def _create(self, controllers: list[str]) -> None:
        self._outer.mkdir(0o700)
        self.guest.mkdir(0o700)
        for group in self._legacy.values():
            group.mkdir(0o700, exist_ok=True)
            group.chmod(0o755)
        for name, value in _TREE_LIMITS.items():
            _limit(self._outer / name, value)
        for controller in controllers:
            limits = (_V1_LIMITS if controller in self._legacy else _LIMITS)[controller]
            for name, value in limits.items():
                _limit(self._legacy.get(controller, self._outer) / name, value)

    def shared(self) -> dict[Path, int]:
        """What the guest's root group gets, by mode. All of it stays the caller's.

        runc must pass through the outer group. No other user can, whatever the guest does within.
        """
        files = (*self.entrances(), self.guest / "cgroup.subtree_control")
        return {self._outer: 0o710, self.guest: 0o775} | dict.fromkeys(files, 0o664)

    def entrances(self) -> list[Path]:
        """The files that a process writes to, to join: first in the v2 tree, then in the others."""
        return [group / "cgroup.procs" for group in (self.guest, *self._legacy.values())]

    def remove(self) -> None:
        for group in (self._outer, *self._legacy.values()):
            _remove(group)


def _limit(file: Path, value: int) -> None:
    if file.name in _OPTIONAL and not file.exists():
        return
    try:
        file.write_text(str(value))
    except OSError as error:
        # v1 refuses a quota above the parent's, which then is the tighter cap.
        if (file.name, error.errno) != ("cpu.cfs_quota_us", errno.EINVAL):
            raise
