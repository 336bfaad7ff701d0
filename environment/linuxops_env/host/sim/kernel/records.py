"""What the kernel knows of one process. Records are immutable, so that forks share them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final, NamedTuple

from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.sim.kernel.descriptors import NULL, Description
from linuxops_env.host.sim.kernel.paths import ROOT
from linuxops_env.host.sim.kernel.signals import HARMLESS_SIGNALS, Exit
from linuxops_env.host.sim.kernel.views import View

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.machine import Machine

DEFAULT_PATH: Final = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class OpenFile(NamedTuple):
    """A descriptor that leads to a file. See `Description`."""

    fd: int
    ino: int
    path: str
    access: str
    number: int


@dataclass(frozen=True)
class Behaviour:
    """How a process answers events. A daemon subclasses it, and holds its loaded config."""

    def on_signal(self, machine: "Machine", process: "ProcessRecord", signal: int) -> None:
        """Never called for SIGKILL, nor for a signal that is ignored or caught."""
        if signal not in HARMLESS_SIGNALS:
            machine.processes.exit(process.pid, Exit(signal=signal))

    def on_exit(self, machine: "Machine", process: "ProcessRecord") -> None:
        """Called after the process has left the table, however it ended."""

    def on_child_exit(self, machine: "Machine", process: "ProcessRecord", how: Exit) -> None:
        """Called after a child of the process has left the table."""


NO_DAEMON: Final = Behaviour()


IO_CLASSES: Final = ("none", "realtime", "best-effort", "idle")


class Scheduling(NamedTuple):
    """What ionice, chrt and taskset set. `processors` is a mask, or 0 for all of them."""

    io_class: str = "none"
    io_level: int = 0
    policy: str = "OTHER"
    processors: int = 0


class ProcessRecord(NamedTuple):
    """`argv` is what ps shows, and `name` what pgrep matches; it defaults to argv[0]'s base name.

    `program` is the registered program that it runs. `cred` is effective, and `caller` is who
    started it if it is set-id. `fds` is its descriptor table, in which a negative number is one
    that the shell has set aside, and `private` has those that close when it runs another program.

    `session` and `group` are the kernel's. `job` is ours: the processes of one step, one `&` or
    one start of a service, which share the processor and are killed together.

    `cpu` is the percentage of a core that it keeps busy, and `memory` its resident KiB, if not the
    usual for its program. `limits` has the soft and hard limits that are not the default, by their
    names in prlimit(1), such as "nofile"; -1 is unlimited. `view` is None unless it is confined.
    """

    argv: tuple[str, ...]
    name: str = ""
    cred: Credentials = ROOT
    cwd: str = "/"
    umask: int = 0o022
    env: Mapping[str, str] = {}
    ppid: int = 1
    unit: str | None = None
    fds: Mapping[int, Description] = {0: NULL, 1: NULL, 2: NULL}
    pid: int = 0
    started: float = 0.0
    session: int = 0
    group: int = 0
    job: int = 0
    nice: int = 0
    limits: Mapping[str, tuple[int, int]] = {}
    ignored: frozenset[int] = frozenset()
    program: str = ""
    caller: Credentials | None = None
    view: View | None = None
    scheduling: Scheduling = Scheduling()
    private: frozenset[int] = frozenset()
    caught: frozenset[int] = frozenset()
    pending: tuple[int, ...] = ()
    behaviour: Behaviour = NO_DAEMON
    cpu: float = 0.0
    memory: int = 0
    running: bool = False
    stopped: bool = False
    is_zombie: bool = False

    @property
    def command_line(self) -> str:
        return " ".join(self.argv)

    @property
    def state(self) -> str:
        if self.is_zombie:
            return "Z"
        return "T" if self.stopped else "R" if self.running or self.cpu >= 50 else "S"

    @property
    def open_files(self) -> list[OpenFile]:
        return [
            OpenFile(fd, each.ino, each.path, each.access, each.number)
            for fd, each in self.fds.items()
            if each.kind == "file" and fd >= 0
        ]
