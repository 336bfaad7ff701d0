"""logger, systemd-cat and dmesg."""

import time

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel.journal import JournalSink
from linuxops_env.host.sim.kernel.journal_entries import FACILITIES, INFO, USER, short_time
from linuxops_env.host.sim.kernel.journal_files import parse_priority
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.filters import Filter
from linuxops_env.host.sim.libc.options import Options, Parsed

_LOGGER = Options("t|tag= p|priority= i id=? s|stderr f|file= e|skip-empty no-act")
_SYSTEMD_CAT = Options("t|identifier= p|priority=", permute=False)
_DMESG = Options("T|ctime t|notime l|level= k|kernel P|nopager")
_OLD_NAMES = {"warn": "warning", "error": "err", "panic": "emerg"}
MAX_MESSAGE = 1024


def _priority(process: Process, text: str) -> int:
    priority = parse_priority(_OLD_NAMES.get(text.lower(), text.lower()))
    if priority is None:
        process.die(f"unknown priority name: {text}")
    return priority


class _Logger(Filter):
    def __init__(self, process: Process, options: Parsed) -> None:
        super().__init__([options.get("f") or "-"])
        source, _, level = (options.get("p") or "notice").rpartition(".")
        if source and source.lower() not in FACILITIES:
            process.die(f"unknown facility name: {source}")
        # Only the kernel may use facility 0.
        self.facility = FACILITIES.index(source.lower() or "user") or USER
        self.priority, self.options = _priority(process, level), options
        self.tag = options.get("t") or process.machine.accounts.user_name(process.cred.uid)
        self.pid = parse_id(options.get("id") or "") or process.pid

    def cannot_open(self, process: Process, error: OSError) -> None:
        process.die(f"file {self.name}: {error.strerror}")

    def feed(self, process: Process, data: bytes) -> None:
        for line in text_lines(data):
            self.send(process, line)

    def send(self, process: Process, line: str) -> None:
        options, tags_pid = self.options, bool(self.options.last_of("i", "id"))
        for at in range(0, len(line) or int("e" not in options), MAX_MESSAGE):
            message = line[at : at + MAX_MESSAGE]
            process.machine.budget.spend(2)
            if "s" in options:
                stamp = short_time(int(process.now * 1e6), " ")
                sender = self.tag + f"[{self.pid}]" * tags_pid
                process.eprint(f"<{self.facility * 8 + self.priority}>{stamp} {sender}: {message}")
            if "no-act" not in options:
                process.machine.journal.log(
                    self.tag, message.rstrip(), pid=self.pid, unit=process.record.unit,
                    priority=self.priority, facility=self.facility, uid=process.cred.uid,
                    program="logger", tags_pid=tags_pid,
                )  # fmt: skip


@command("/usr/bin/logger")
def logger(process: Process) -> Routine | None:
    options = _LOGGER.parse(process)
    sender = _Logger(process, options)
    if not options.operands:
        return sender
    sender.send(process, " ".join(options.operands))
    return None


@command("/usr/bin/systemd-cat")
def systemd_cat(process: Process) -> Routine:
    options = _SYSTEMD_CAT.parse(process)
    priority = _priority(process, options.get("p") or str(INFO))
    journal = process.table.descriptions.open_sink(
        JournalSink(options.get("t") or "", priority, USER)
    )
    process.table.set_descriptors(process.pid, {1: journal, 2: journal})
    with process.reporting("Failed to execute process"):
        return process.exec(options.operands or ["/bin/cat"])


@command("/usr/bin/dmesg")
def dmesg(process: Process) -> None:
    options, journal = _DMESG.parse(process), process.machine.journal
    if process.cred.uid:
        process.die("read kernel buffer failed: Operation not permitted")
    levels = [_priority(process, name) for value in options.all("l") for name in value.split(",")]
    for entry in reversed(list(journal.newest_first())):
        if (
            entry.transport == "kernel"
            and entry.boot == journal.boot
            and entry.priority in (levels or range(8))
        ):
            stamp = f"[{entry.micros / 1e6 - entry.boot.started:12.6f}] "
            stamp = f"[{time.asctime(time.gmtime(entry.time))}] " if "T" in options else stamp
            process.print(stamp * ("t" not in options) + entry.message)
