"""The process table. Records are immutable, so that forks share them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Final, NamedTuple, Protocol

from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.sim.kernel.budget import Runaway
from linuxops_env.host.sim.kernel.paths import ROOT
from linuxops_env.host.sim.kernel.procfs import ProcFs

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.clock import Event
    from linuxops_env.host.sim.kernel.machine import Machine

SIGHUP: Final = 1
SIGKILL: Final = 9
SIGTERM: Final = 15
SIGCONT: Final = 18
STOP_SIGNALS: Final = frozenset({19, 20, 21, 22})
# CHLD, CONT, URG and WINCH do nothing by default; the four stop signals do not end a process.
HARMLESS_SIGNALS: Final = frozenset({0, 17, 18, 19, 20, 21, 22, 23, 28})
MAX_PROCESSES: Final = 512
# On a real host the kernel's threads and early boot use up the numbers in between.
FIRST_PID_AFTER_INIT: Final = 301
REMEMBERED_EXITS: Final = 128
DEFAULT_PATH: Final = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Exit(NamedTuple):
    """How a process ended: with a status, or by a signal."""

    status: int = 0
    signal: int = 0

    @property
    def shell_status(self) -> int:
        return 128 + self.signal if self.signal else self.status


class OpenFile(NamedTuple):
    """`path` is the name that it was opened by; `access` is r, w or u, as lsof shows it.

    `lock` is R for a shared flock(2) and W for an exclusive one.
    """

    fd: int
    ino: int
    path: str
    access: str
    lock: str = ""


class Sink(Protocol):
    """Where a background process's output goes. Immutable."""

    def write(self, machine: "Machine", process: "ProcessRecord", fd: int, data: bytes) -> None: ...


@dataclass(frozen=True)
class Behaviour:
    """What a process does while it waits. A daemon subclasses it, and holds its loaded config."""

    def on_signal(self, machine: "Machine", process: "ProcessRecord", signal: int) -> None:
        """Never called for SIGKILL."""
        if signal not in HARMLESS_SIGNALS:
            machine.processes.exit(process.pid, Exit(signal=signal))

    def on_exit(self, machine: "Machine", process: "ProcessRecord") -> None:
        """Called after the process has left the table, however it ended."""

    def on_child_exit(self, machine: "Machine", process: "ProcessRecord", how: Exit) -> None:
        """Called after a child of the process has left the table."""


class ProcessRecord(NamedTuple):
    """`argv` is what ps shows, and `name` what pgrep matches; it defaults to argv[0]'s base name.

    `cpu` is the percentage of a core that it keeps busy, and `memory` its resident KiB, if not the
    usual for its program. `limits` has the soft and hard limits that are not the default, by their
    names in prlimit(1), such as "nofile"; -1 is unlimited. `session` is its process group too.
    """

    argv: tuple[str, ...]
    name: str = ""
    cred: Credentials = ROOT
    cwd: str = "/"
    umask: int = 0o022
    env: Mapping[str, str] = {}
    ppid: int = 1
    unit: str | None = None
    output: Sink | None = None
    open_files: tuple[OpenFile, ...] = ()
    behaviour: Behaviour = Behaviour()
    pid: int = 0
    started: float = 0.0
    session: int = 0
    nice: int = 0
    cpu: float = 0.0
    memory: int = 0
    limits: Mapping[str, tuple[int, int]] = {}
    running: bool = False
    stopped: bool = False
    deferred: tuple["Event", ...] = ()

    @property
    def command_line(self) -> str:
        return " ".join(self.argv)

    @property
    def state(self) -> str:
        return "T" if self.stopped else "R" if self.running or self.cpu >= 50 else "S"


@dataclass(frozen=True)
class ExitAt:
    pid: int
    status: int = 0

    def fire(self, machine: "Machine") -> None:
        if not machine.processes.defer(self.pid, self):
            machine.processes.exit(self.pid, Exit(self.status))


@dataclass(frozen=True)
class _PendingSignal:
    pid: int
    signal: int

    def fire(self, machine: "Machine") -> None:
        machine.processes.signal(self.pid, self.signal)


class ProcessTable:
    def __init__(self, machine: "Machine", procfs: ProcFs | None = None) -> None:
        self._machine, self.procfs = machine, procfs or ProcFs(machine)
        self._live: dict[int, ProcessRecord] = {}
        self._exits: dict[int, Exit] = {}
        self._last_pid = 0
        # Rises on every change, so that /proc knows when it is stale.
        self.version = 0
        # Who is running now, for /proc/self.
        self.current = 1

    def fork(self, machine: "Machine") -> "ProcessTable":
        twin = ProcessTable(machine, self.procfs.fork(machine))
        twin._live, twin._exits = self._live.copy(), self._exits.copy()
        twin._last_pid, twin.version, twin.current = self._last_pid, self.version, self.current
        return twin

    def __iter__(self) -> Iterator[ProcessRecord]:
        return iter(list(self._live.values()))

    def get(self, pid: int) -> ProcessRecord | None:
        return self._live.get(pid)

    def exit_of(self, pid: int) -> Exit | None:
        """How a recently ended process ended."""
        return self._exits.get(pid)

    def next_pid(self) -> int:
        """Pids are never reused, so a stale event cannot hit a stranger."""
        self._last_pid = FIRST_PID_AFTER_INIT if self._last_pid == 1 else self._last_pid + 1
        return self._last_pid

    def add(self, record: ProcessRecord) -> ProcessRecord:
        """Enter a process without running anything, and give it a pid and a start time."""
        if len(self._live) >= MAX_PROCESSES:
            raise Runaway(f"the host has more than {MAX_PROCESSES} processes")
        name = (record.name or record.argv[0].rpartition("/")[2])[:15]
        pid, parent = self.next_pid(), self._live.get(record.ppid) if record.ppid > 1 else None
        record = record._replace(
            pid=pid,
            started=self._machine.clock.now,
            name=name,
            session=parent.session if parent else pid,
            nice=record.nice or (parent.nice if parent else 0),
            limits=record.limits or (parent.limits if parent else {}),
        )
        self._live[record.pid] = record
        self.version += 1
        return record

    def update(self, pid: int, **changes: Any) -> ProcessRecord:
        record = self._live[pid] = self._live[pid]._replace(**changes)
        self.version += 1
        return record

    def open_file(
        self, pid: int, path: str, access: str, fd: int | None = None, lock: str = ""
    ) -> OpenFile:
        """Hold an existing file open for a process. The caller has checked the permissions."""
        files, held = self._machine.files, self._live[pid].open_files
        inode = files.stat(path)
        fd = max([2, *(file.fd for file in held)]) + 1 if fd is None else fd
        opened = OpenFile(fd, inode.ino, files.realpath(path), access, lock)
        files.hold(inode)
        self.update(pid, open_files=(*held, opened))
        return opened

    def close_file(self, pid: int, file: OpenFile) -> None:
        record = self._live.get(pid)
        if record is not None and file in record.open_files:
            self._machine.files.release(file.ino)
            self.update(pid, open_files=tuple(f for f in record.open_files if f != file))

    def close_files(self, pid: int) -> None:
        for file in self._live[pid].open_files:
            self._machine.files.release(file.ino)
        self.update(pid, open_files=())

    def signal(self, pid: int, signal: int) -> None:
        """Deliver a signal that the sender is allowed to send. Init takes only those it handles."""
        record = self._live.get(pid)
        if record is None or pid == 1:
            return
        if signal == SIGKILL:
            self.exit(pid, Exit(signal=signal))
        elif signal in STOP_SIGNALS:
            self.update(pid, stopped=True)
        elif signal == SIGCONT and record.stopped:
            self.update(pid, stopped=False, deferred=())
            for event in record.deferred:
                if isinstance(event, _PendingSignal):
                    event.fire(self._machine)
                else:
                    self._machine.clock.schedule(self._machine.clock.now, event)
        elif signal and not self.defer(pid, _PendingSignal(pid, signal)):
            record.behaviour.on_signal(self._machine, record, signal)

    def defer(self, pid: int, event: "Event") -> bool:
        """If the process is stopped, keep the event until it is continued, and say so."""
        record = self._live.get(pid)
        if record is None or not record.stopped:
            return False
        if event not in record.deferred:
            self.update(pid, deferred=(*record.deferred, event))
        return True

    def exit(self, pid: int, how: Exit) -> None:
        if pid not in self._live:
            return
        self.close_files(pid)
        record = self._live.pop(pid)
        self._exits[pid] = how
        if len(self._exits) > REMEMBERED_EXITS:
            del self._exits[next(iter(self._exits))]
        for child in self:
            if child.ppid == pid:
                self.update(child.pid, ppid=1)
        self._machine.network.release(pid)
        record.behaviour.on_exit(self._machine, record)
        if parent := self._live.get(record.ppid):
            parent.behaviour.on_child_exit(self._machine, parent, how)
        if record.unit is not None:
            self._machine.units.process_exited(record, how)
