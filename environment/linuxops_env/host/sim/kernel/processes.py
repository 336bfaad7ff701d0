"""The process table: who exists, what each has left to do, and how signals reach them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Final

from linuxops_env.host.sim.kernel.budget import Runaway
from linuxops_env.host.sim.kernel.confined import ConfinedFiles
from linuxops_env.host.sim.kernel.descriptors import Description, Descriptions
from linuxops_env.host.sim.kernel.records import OpenFile, ProcessRecord
from linuxops_env.host.sim.kernel.signals import (
    SIGCHLD,
    SIGCONT,
    SIGKILL,
    SIGPIPE,
    SIGSTOP,
    STOP_SIGNALS,
    Exit,
)
from linuxops_env.host.sim.kernel.waiting import Resumable, Wait

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.machine import Machine

MAX_PROCESSES: Final = 512
# On a real host the kernel's threads and early boot use up the numbers in between.
FIRST_PID_AFTER_INIT: Final = 301
_SHELLS: Final = ("bash", "dash", "sh")
_POSITIONS: Final = {name: index for index, name in enumerate(ProcessRecord._fields)}


def _changed(record: ProcessRecord, **changes: Any) -> ProcessRecord:
    fields = list(record)
    for name, value in changes.items():
        fields[_POSITIONS[name]] = value
    return tuple.__new__(ProcessRecord, fields)


class ProcessTable:
    """A process with no routine is a daemon, or is spinning: only events and signals move it."""

    def __init__(self, machine: "Machine") -> None:
        self._machine = machine
        self.descriptions = Descriptions(machine.table, self.wake, self._cut_off, self._hang_up)
        self.live: dict[int, ProcessRecord] = {}
        self.routines: dict[int, Resumable] = {}
        self.waits: dict[int, Wait] = {}
        # The routines that no fork shares, and so can be resumed without a copy.
        self._owned: set[int] = set()
        # For each child that has ended: its last record, and how it ended.
        self._unreaped: dict[int, tuple[ProcessRecord, Exit]] = {}
        self._last_pid = 0
        # Rises on every change, so that /proc knows when it is stale.
        self.version = 0
        # Who is running now, for /proc/self.
        self.current = 1

    def fork(self, machine: "Machine") -> "ProcessTable":
        copy = ProcessTable(machine)
        copy.descriptions.take_over(self.descriptions)
        copy.live, copy.routines = self.live.copy(), self.routines.copy()
        copy.waits, copy._unreaped = self.waits.copy(), self._unreaped.copy()
        copy._last_pid, copy.version = self._last_pid, self.version
        self._owned = set()
        return copy

    def __iter__(self) -> Iterator[ProcessRecord]:
        return iter(list(self.live.values()))

    def get(self, pid: int) -> ProcessRecord | None:
        return self.live.get(pid)

    # Coming and changing

    def next_pid(self) -> int:
        """Pids are never reused, so a stale event cannot hit a stranger."""
        self._last_pid = FIRST_PID_AFTER_INIT if self._last_pid == 1 else self._last_pid + 1
        return self._last_pid

    def add(self, record: ProcessRecord) -> ProcessRecord:
        """Enter a process without running anything, and give it a pid and a start time."""
        pid, parent = self.next_pid(), self.live.get(record.ppid) if record.ppid > 1 else None
        record = _changed(
            record,
            pid=pid,
            started=self._machine.clock.now,
            name=(record.name or record.argv[0].rpartition("/")[2])[:15],
            session=parent.session if parent else pid,
            group=parent.group if parent else pid,
            job=pid,
            nice=record.nice or (parent.nice if parent else 0),
            limits=record.limits or (parent.limits if parent else {}),
            view=record.view or (parent.view if parent else None),
        )
        self.enter(record)
        return record

    def enter(self, record: ProcessRecord) -> None:
        """Enter a record that is complete."""
        self.descriptions.hold(record.fds.values())
        self._machine.budget.owe(len(record.fds) >> 3 << 2)
        # The host's own shell always gets in, so that a full table can be cleared.
        if len(self.live) >= MAX_PROCESSES and record.ppid:
            self.descriptions.release(record.fds.values())
            raise Runaway(f"the host has more than {MAX_PROCESSES} processes")
        self.live[record.pid] = record
        self.version += 1

    def update(self, pid: int, **changes: Any) -> ProcessRecord:
        # Several times as fast as `_replace`, and every command needs it.
        fields = list(self.live[pid])
        for name, value in changes.items():
            fields[_POSITIONS[name]] = value
        record = self.live[pid] = tuple.__new__(ProcessRecord, fields)
        self.version += 1
        return record

    def give(self, pid: int, routine: Resumable) -> None:
        """Make this what a process has left to do."""
        self.routines[pid] = routine
        self._owned.add(pid)

    def own_routine(self, pid: int) -> Resumable:
        """A process's routine, safe to change."""
        if pid not in self._owned:
            self.give(pid, self.routines[pid].copy())
        return self.routines[pid]

    def drop_routine(self, pid: int) -> None:
        self.routines.pop(pid, None)
        self.waits.pop(pid, None)
        self._owned.discard(pid)

    def wake(self, pid: int) -> None:
        if pid in self.routines:
            self._machine.cluster.scheduler.enqueue(self._machine.index, pid)

    # Descriptors

    def set_descriptors(self, pid: int, changes: Mapping[int, Description | None]) -> None:
        """Point some descriptors elsewhere. None closes one."""
        fds, replaced = dict(self.live[pid].fds), []
        self._machine.budget.owe(len(fds) >> 4)
        for fd, description in changes.items():
            if fd in fds:
                replaced.append(fds.pop(fd))
            if description is not None:
                fds[fd] = description
                self.descriptions.hold((description,))
        self.update(pid, fds=fds)
        self.descriptions.release(replaced)

    def open_file(self, pid: int, path: str, access: str, fd: int | None = None) -> None:
        """Hold an existing file open for a daemon. The caller has checked the permissions."""
        files, view = self._machine.files, self.live[pid].view
        files = files if view is None else ConfinedFiles(view, files.table, files.cred)
        fd = max([2, *self.live[pid].fds]) + 1 if fd is None else fd
        opened = self.descriptions.open_file(files.stat(path), files.realpath(path), access, True)
        self.set_descriptors(pid, {fd: opened})

    def close_file(self, pid: int, file: OpenFile) -> None:
        if pid in self.live:
            self.set_descriptors(pid, {file.fd: None})

    def close_files(self, pid: int) -> None:
        """All but the standard streams."""
        held = self.live[pid].open_files
        self.set_descriptors(pid, {file.fd: None for file in held if file.fd > 2})

    def write(self, record: ProcessRecord, fd: int, data: bytes) -> None:
        """For a daemon, which carries on whatever becomes of its output."""
        description, machine = self.live.get(record.pid, record).fds.get(fd), self._machine
        with suppress(OSError):
            if description is None or description.access == "r":
                return
            if description.sink is not None:
                description.sink.write(machine, record, data)
            elif description.kind == "pipe":
                pipe = self.descriptions.pipes.get(description.ino)
                if pipe is not None and not pipe.is_overfull:
                    self.descriptions.put(pipe, data)
            elif description.number in self.descriptions.offsets:
                offsets, inode = self.descriptions.offsets, machine.table[description.ino]
                offset = inode.size if description.appends else offsets[description.number]
                machine.files.write_at(inode, offset, data)
                offsets[description.number] = offset + len(data)

    # Signals and ends

    def signal(self, pid: int, signal: int) -> None:
        """Deliver a signal that the sender is allowed to send. Init takes only those it handles."""
        record = self.live.get(pid)
        if record is None or pid == 1 or not signal:
            return
        if signal == SIGKILL:
            self.exit(pid, Exit(signal=signal))
        elif signal == SIGCONT and record.stopped:
            self.update(pid, stopped=False, pending=())
            self.wake(pid)
            for held_back in (*record.pending, SIGCONT):
                self.signal(pid, held_back)
        elif signal in record.ignored and signal != SIGSTOP:
            return
        elif signal == SIGSTOP or (signal in STOP_SIGNALS and signal not in record.caught):
            self.update(pid, stopped=True)
        elif record.stopped or signal in record.caught:
            if signal not in record.pending:
                self.update(pid, pending=(*record.pending, signal))
            self.descriptions.stalled.discard(pid)
            self.wake(pid)
        else:
            record.behaviour.on_signal(self._machine, record, signal)

    def _cut_off(self, pid: int) -> None:
        self.signal(pid, SIGPIPE)
        self.wake(pid)

    def _hang_up(self, ino: int) -> None:
        self._machine.network.hang_up(ino)

    def kill_job(self, job: int) -> None:
        # Parents first, so that none is woken to carry on.
        for record in self:
            if record.job == job:
                self.exit(record.pid, Exit(signal=SIGKILL))

    def exit(self, pid: int, how: Exit) -> None:
        record = self.live.pop(pid, None)
        if record is None:
            return
        machine = self._machine
        self.version += 1
        self.drop_routine(pid)
        self.descriptions.stalled.discard(pid)
        for child in [each.pid for each in self.live.values() if each.ppid == pid]:
            self.update(child, ppid=1)
        if self._unreaped:
            self._unreaped = {k: v for k, v in self._unreaped.items() if v[0].ppid != pid}
        self.descriptions.release(record.fds.values())
        machine.network.release(pid)
        record.behaviour.on_exit(machine, record)
        if record.ppid in self.routines or not record.ppid:
            self._unreaped[pid] = (record, how)
            self.wake(record.ppid)
        if parent := self.live.get(record.ppid):
            parent.behaviour.on_child_exit(machine, parent, how)
            if SIGCHLD in parent.caught:
                self.signal(parent.pid, SIGCHLD)
        if record.unit is not None:
            machine.init.process_exited(record, how)

    def reap(self, pid: int) -> Exit | None:
        """How a child ended, once. None if it has not. The host reaps those whose parent is 0."""
        ended = self._unreaped.pop(pid, None)
        return ended and ended[1]

    def ended_children(self, parent: int) -> list[int]:
        return [pid for pid, (record, _) in self._unreaped.items() if record.ppid == parent]

    def zombies(self) -> list[ProcessRecord]:
        """Those that have ended and whose parents have not noticed. A shell always notices."""
        return [
            record._replace(argv=(f"[{record.name}] <defunct>",), fds={}, cpu=0.0, is_zombie=True)
            for record, _ in self._unreaped.values()
            if record.ppid and self.live[record.ppid].program not in _SHELLS
        ]
