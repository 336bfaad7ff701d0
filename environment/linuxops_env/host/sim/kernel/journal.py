"""The system journal. Entries live in memory, and last as long as the file that stands for them."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import TYPE_CHECKING, Final, NamedTuple

from linuxops_env.host.formats.acl import READ, Credentials
from linuxops_env.host.sim.kernel import journal_files
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.hardware import KERNEL_RELEASE, KERNEL_VERSION
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.journal_entries import (
    DAEMON,
    INFO,
    KERN,
    NOTICE,
    Boot,
    Entry,
    short_line,
    short_time,
    spread,
)
from linuxops_env.host.sim.kernel.journal_files import PERSISTENT, VOLATILE, Settings
from linuxops_env.host.sim.kernel.paths import ROOT, permits
from linuxops_env.host.sim.kernel.records import Behaviour, ProcessRecord

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.machine import Machine

__all__ = ["DAEMON", "INFO", "Entry", "Journal", "JournalSink", "SyslogDaemon"]

LINE_MAX: Final = 48 * 1024
# Together these bound the memory of one host's journal. An entry counts for its text and overhead.
ENTRY_OVERHEAD: Final = 400
MAX_SEGMENT_BYTES: Final = 2 * 2**20
MAX_SEGMENTS: Final = 12
MAX_UNREAD: Final = 100
LOG_WORK: Final = 8
FIRST_LOGIN_UID: Final = 1000
_EMPTY_FILE_BYTES: Final = 2**17
_LEVEL_PREFIX: Final = re.compile("<([0-7])>")

# Newest first, so that forks share all of their common past.
_Chain = tuple[Entry, "_Chain"] | None


class _Segment(NamedTuple):
    """The entries of one file. `ino` is None if no file could be made."""

    ino: int | None
    volatile: bool
    newest: _Chain = None
    first: Entry | None = None
    size: int = 0


class _Unfinished(NamedTuple):
    sink: "JournalSink"
    process: ProcessRecord
    data: bytes


@dataclass(frozen=True)
class SyslogDaemon(Behaviour):
    """A daemon to which the journal forwards, once it has called `Journal.forward_to`."""

    def receive(self, machine: "Machine", pid: int, entry: Entry) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class JournalSink:
    """Makes an entry of each line that a process prints. A line may start with `<PRIORITY>`."""

    identifier: str
    priority: int = INFO
    facility: int = DAEMON
    level_prefix: bool = True

    def write(self, machine: "Machine", process: ProcessRecord, data: bytes) -> None:
        machine.journal.log_output(self, process, data)


def boot_messages() -> list[tuple[int, str]]:
    """What the kernel says at each start, with priorities."""
    release = KERNEL_RELEASE
    return [
        (NOTICE, f"Linux version {release} (debian-kernel@lists.debian.org) {KERNEL_VERSION}"),
        (INFO, f"Command line: BOOT_IMAGE=/boot/vmlinuz-{release} root=/dev/vda1 ro quiet"),
        (INFO, "Hypervisor detected: KVM"),
        (INFO, "EXT4-fs (vda1): mounted filesystem with ordered data mode. Quota mode: none."),
    ]


class Journal:
    """Every attribute is immutable, so a fork is a shallow copy."""

    def __init__(self, machine: "Machine") -> None:
        self._machine = machine
        self.first_hostname = machine.hostname
        self.settings = Settings()
        self.boot = Boot("0" * 32, machine.clock.now)
        self._closed: tuple[_Segment, ...] = ()
        self._active = _Segment(None, volatile=True)
        self._number = self._micros = 0
        self._unfinished: _Unfinished | None = None
        self._syslog_pid: int | None = None
        self._unread: tuple[Entry, ...] = ()
        self._flushed = False

    def fork(self, machine: "Machine") -> "Journal":
        copy = Journal.__new__(Journal)
        copy.__dict__ = {**self.__dict__, "_machine": machine}
        return copy

    @property
    def boot_id(self) -> str:
        return self.boot.id

    @property
    def is_volatile(self) -> bool:
        return self._active.volatile

    # Writing

    def log(
        self,
        identifier: str,
        message: str,
        *,
        pid: int | None = None,
        unit: str | None = None,
        priority: int = INFO,
        facility: int = DAEMON,
        uid: int = 0,
        transport: str = "syslog",
        program: str = "",
        tags_pid: bool = True,
        job: int = 0,
    ) -> None:
        """Numbers are syslog's: priority 0 to 7; facility 4 for auth, 9 cron, 10 authpriv."""
        machine, now = self._machine, self._machine.clock.now
        if self._unfinished is not None:
            self.finish_line()
        machine.budget.spend(LOG_WORK + (len(message) >> 7))
        self._number += 1
        start = int(now * 1e6)
        if start > self._micros or self._micros - start >= 10**6:
            self._micros = start + spread(self._number, 400_000 if now % 1 == 0 else 1000)
        last_of_second = max(self._micros, start // 10**6 * 10**6 + 999_999)
        self._micros = min(self._micros + 30 + spread(self._number, 900), last_of_second)
        hostname = None if machine.hostname == self.first_hostname else machine.hostname
        entry = tuple.__new__(Entry, (
            now, identifier[:256], pid, unit, priority, facility, message[:LINE_MAX], self._micros,
            self._number, self.boot, uid, "journal" if pid == 1 else transport, hostname, program,
            tags_pid, job,
        ))  # fmt: skip
        if self.settings.storage != "none" and priority <= self.settings.store_level:
            self._store(entry)
        self._forward(entry)

    def log_output(self, sink: JournalSink, process: ProcessRecord, data: bytes) -> None:
        """A line with no end yet waits for the rest, until anything else is logged or read."""
        held = self._unfinished
        if held is not None and held.process.pid == process.pid:
            data, self._unfinished = held.data + data, None
        data = data.replace(b"\0", b"\n")
        self._machine.budget.spend(data.count(b"\n") + (len(data) >> 8))
        *lines, rest = data.split(b"\n")
        for line in lines:
            self._log_line(sink, process, line)
        if rest:
            self.finish_line()
            self._unfinished = _Unfinished(sink, process, rest)
        if len(rest) >= LINE_MAX:
            self.finish_line()

    def finish_line(self) -> None:
        if self._unfinished is not None:
            held, self._unfinished = self._unfinished, None
            self._log_line(*held)

    def _log_line(self, sink: JournalSink, process: ProcessRecord, line: bytes) -> None:
        text, priority = decode(line).rstrip(" \t\r"), sink.priority
        if sink.level_prefix and (prefix := _LEVEL_PREFIX.match(text)):
            text, priority = text[3:], int(prefix[1])
        for start in range(0, len(text), LINE_MAX):
            self.log(
                sink.identifier,
                text[start : start + LINE_MAX],
                pid=process.pid,
                unit=process.unit,
                priority=priority,
                facility=sink.facility,
                uid=process.cred.uid,
                transport="stdout",
                program=process.name,
            )

    def _store(self, entry: Entry) -> None:
        active = self._active
        if active.size > MAX_SEGMENT_BYTES or not self._exists(active):
            self.rotate()
            active = self._active
        size = active.size + ENTRY_OVERHEAD + len(entry.message)
        newest = (entry, active.newest)
        fields = active.ino, active.volatile, newest, active.first or entry, size
        self._active = tuple.__new__(_Segment, fields)

    # Forwarding

    def forward_to(self, pid: int) -> None:
        """The first syslog daemon of a boot also gets what was logged before it started."""
        waiting = [*self._this_boot(ROOT)][::-1] if self._syslog_pid is None else self._unread
        self._syslog_pid, self._unread = pid, ()
        for entry in waiting:
            self._forward(entry)

    def _forward(self, entry: Entry) -> None:
        if self._syslog_pid is None:
            return
        settings, record = self.settings, self._machine.processes.live.get(self._syslog_pid)
        # rsyslog reads the kernel's messages for itself, and knows its own.
        direct = entry.transport == "kernel" or entry.pid == self._syslog_pid
        wanted = direct or (settings.forwards and entry.priority <= settings.syslog_level)
        if wanted and record is not None and isinstance(record.behaviour, SyslogDaemon):
            record.behaviour.receive(self._machine, record.pid, entry)
        elif wanted:
            # The socket keeps it for the next daemon.
            self._unread = (*self._unread[-MAX_UNREAD:], entry)
            self._machine.init.syslog_wanted()

    # Boots and files

    def begin_boot(self) -> None:
        """Call at the start of every boot. What was kept only in /run is lost."""
        machine = self._machine
        self.finish_line()
        self.boot = Boot(self._identifier(f"boot {self._number}"), machine.booted)
        self.settings, self._syslog_pid = journal_files.read_settings(machine.files), None
        self._closed = tuple(segment for segment in self._closed if not segment.volatile)
        if self._active.volatile:
            self._discard(self._active)
            self._active = _Segment(None, volatile=True)
        self._flushed = self._may_persist()
        self._switch(volatile=not self._flushed)
        for priority, message in boot_messages():
            self.log("kernel", message, priority=priority, facility=KERN, transport="kernel")

    def reconfigure(self) -> None:
        """What a start of journald does. A boot that began in /run stays there until `flush`."""
        self.settings = journal_files.read_settings(self._machine.files)
        self._switch(volatile=not (self._flushed and self._may_persist()))
        self._enforce_limits()

    def flush(self) -> None:
        """Move the entries in /run to /var, if the settings allow."""
        if not self._active.volatile or not self._may_persist():
            return
        moved = [s for s in (*self._closed, self._active) if s.volatile and self._exists(s)]
        self._closed = tuple(segment for segment in self._closed if not segment.volatile)
        self._active, self._flushed = _Segment(None, volatile=True), True
        self._switch(volatile=False)
        for segment in moved:
            self._discard(segment)
            self._machine.budget.spend(segment.size >> 7)
            for entry in reversed(list(_walk(segment.newest))):
                self._store(entry)

    def rotate(self) -> None:
        """Archive the present file and start another."""
        self._close_active()
        self._open(volatile=not (self._flushed and self._may_persist()))
        self._enforce_limits()

    def add_history(self, entries: Sequence[Entry]) -> None:
        """Archive an earlier boot's entries, oldest first, while the image is laid down."""
        newest: _Chain = None
        for entry in entries:
            newest = (entry, newest)
        ino = journal_files.create_active(self._machine.files, PERSISTENT)
        self._active = _Segment(ino, False, newest, entries[0], len(entries) * ENTRY_OVERHEAD)
        self._close_active()
        self._active, self._number = _Segment(None, volatile=True), entries[-1].number

    def _may_persist(self) -> bool:
        storage = self.settings.storage
        return storage == "persistent" or (
            storage == "auto" and self._machine.files.is_dir(PERSISTENT)
        )

    def _switch(self, *, volatile: bool) -> None:
        if self._active.ino is None or self._active.volatile != volatile:
            self._close_active()
            self._open(volatile=volatile)

    def _open(self, *, volatile: bool) -> None:
        ino = None if volatile else journal_files.create_active(self._machine.files, PERSISTENT)
        if ino is None:
            volatile, ino = True, journal_files.create_active(self._machine.files, VOLATILE)
        self._active = _Segment(ino, volatile)

    def _close_active(self) -> None:
        active, inode = self._active, self._inode(self._active)
        self._active = _Segment(None, active.volatile)
        if active.first is None:
            self._discard(active)
            return
        self._closed += (active,)
        if inode is not None:
            first = f"{active.first.number:016x}-{active.first.micros:016x}"
            name = f"system@{self.sequence_id()}-{first}.journal"
            journal_files.archive(self._machine.files, inode, name, _EMPTY_FILE_BYTES + active.size)

    def _enforce_limits(self) -> None:
        files, settings = self._machine.files, self.settings
        directory = f"{PERSISTENT}/{journal_files.machine_id(self._machine.files)}"
        room = settings.max_use - journal_files.FILE_SIZE
        for path, _ in journal_files.excess_archives(
            files, directory, size=max(0, room), count=settings.max_files
        ):
            with suppress(OSError):
                files.unlink(path)
        kept = tuple(filter(self._exists, self._closed))
        for segment in kept[: 1 - MAX_SEGMENTS]:
            self._discard(segment)
        self._closed = kept[1 - MAX_SEGMENTS :]

    def _discard(self, segment: _Segment) -> None:
        if inode := self._inode(segment):
            with suppress(OSError):
                self._machine.files.unlink(next(self._machine.table.paths(inode)))

    def _inode(self, segment: _Segment) -> Inode | None:
        inode = self._machine.table.get(segment.ino or 0)
        return inode if inode is not None and inode.links else None

    def _exists(self, segment: _Segment) -> bool:
        """A file that was deleted or emptied takes its entries with it."""
        if segment.ino is None:
            return True
        inode = self._machine.table.get(segment.ino)
        return inode is not None and inode.size > 0 and bool(inode.links)

    def sequence_id(self) -> str:
        return self._identifier("sequence")

    def _identifier(self, purpose: str) -> str:
        seed = f"{journal_files.machine_id(self._machine.files)} {purpose}"
        return hashlib.sha256(seed.encode()).hexdigest()[:32]

    # Reading

    def stored_since(self) -> float | None:
        """The time of the oldest entry on disk."""
        kept = (s for s in (*self._closed, self._active) if not s.volatile and self._exists(s))
        return min((s.first.micros / 1e6 for s in kept if s.first), default=None)

    def hostname_of(self, entry: Entry) -> str:
        return entry.hostname or self.first_hostname

    def reads_everything(self, cred: Credentials) -> bool:
        """Debian lets adm in through an ACL, and systemd-journal as the files' group."""
        groups = map(self._machine.accounts.gid, ("adm", "systemd-journal"))
        return cred.uid == 0 or any(gid is not None and cred.in_group(gid) for gid in groups)

    def newest_first(self, cred: Credentials = ROOT) -> Iterator[Entry]:
        """The entries that someone may read. An ordinary user has a file of their own in /var."""
        self.finish_line()
        budget, privileged = self._machine.budget, self.reads_everything(cred)
        for segment in filter(self._exists, (self._active, *reversed(self._closed))):
            inode = self._inode(segment)
            whole = privileged or (inode is not None and permits(cred, inode, READ))
            if whole or (cred.uid >= FIRST_LOGIN_UID and not segment.volatile):
                for entry in _walk(segment.newest):
                    budget.spend(1)
                    if whole or entry.uid == cred.uid:
                        yield entry

    @property
    def last_number(self) -> int:
        return self._number

    def status_lines(self, unit: str, count: int, cred: Credentials, after: int) -> list[str]:
        """A unit's last entries of this boot past a number, as `systemctl status` shows them."""
        recent = takewhile(lambda entry: entry.number > after, self._this_boot(cred))
        entries = islice((entry for entry in recent if entry.unit == unit), count)
        return [short_line(e, short_time(e.micros), self.hostname_of(e)) for e in entries][::-1]

    def _this_boot(self, cred: Credentials) -> Iterator[Entry]:
        return takewhile(lambda entry: entry.boot == self.boot, self.newest_first(cred))


def _walk(chain: _Chain) -> Iterator[Entry]:
    while chain is not None:
        entry, chain = chain
        yield entry
