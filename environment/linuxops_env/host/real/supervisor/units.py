"""The state of the guest's units, from the kernel and the disk and never from its systemctl."""

import os
import time
from contextlib import suppress
from typing import Final

from linuxops_env.host.real.supervisor.tree import Tree

_CONFIG: Final = "/etc/systemd/system"
_DIRECTORIES: Final = (_CONFIG, "/usr/local/lib/systemd/system", "/usr/lib/systemd/system")
# As long as the simulation's clock moves after a step, in which systemd may restart a unit.
RESTART_SECONDS: Final = 1.0


def _started(pid: int) -> str | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            state, *fields = file.read().rpartition(b")")[2].decode().split()
    except OSError:
        return None
    return None if state == "Z" else fields[18]


class Units:
    """A service is active while it has a process, or one that it was seen with is still alive.

    The second clause is there because root can move a process out of its unit's control group.
    """

    def __init__(self, disk: Tree, cgroup_fd: int) -> None:
        self._disk, self._slice = disk, f"/proc/self/fd/{cgroup_fd}/system.slice"
        self._seen: dict[str, set[tuple[int, str | None]]] = {}

    def remember_all(self) -> None:
        with suppress(OSError):
            for name in os.listdir(self._slice):
                self._has_processes(name)

    def info(self, name: str) -> tuple[bool, bool]:
        name = name if "." in name else f"{name}.service"
        deadline = time.monotonic() + (RESTART_SECONDS if self._seen.get(name) else 0)
        while not (active := self._has_processes(name)) and time.monotonic() < deadline:
            time.sleep(0.02)
        return active, self._enabled(name)

    def _has_processes(self, name: str) -> bool:
        pids: set[int] = set()
        for directory, _, _ in os.walk(f"{self._slice}/{name}"):
            with suppress(OSError), open(f"{directory}/cgroup.procs", "rb") as file:
                pids.update(map(int, file.read().split()))
        alive = {(pid, since) for pid, since in self._seen.get(name, ()) if _started(pid) == since}
        self._seen[name] = alive | {(pid, since) for pid in pids if (since := _started(pid))}
        return bool(self._seen[name])

    def _enabled(self, name: str) -> bool:
        disk = self._disk
        paths = [f"{directory}/{name}" for directory in _DIRECTORIES]
        path = next((path for path in paths if disk.status(path, follow=False)), None)
        # A masked unit is a link to /dev/null, or an empty file.
        if path is None or not disk.read(path):
            return False
        wanted_by = (
            entry for entry in disk.names(_CONFIG) if entry.endswith((".wants", ".requires"))
        )
        return any(disk.link_target(f"{_CONFIG}/{entry}/{name}") for entry in wanted_by)
