"""rsyslogd: writes what the journal forwards to the files that its configuration names."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Final, NoReturn

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.sim.kernel.confined import files_of
from linuxops_env.host.sim.kernel.files import Files, encode
from linuxops_env.host.sim.kernel.journal import SyslogDaemon
from linuxops_env.host.sim.kernel.journal_entries import ERROR, INFO, SYSLOG, WARNING, Entry
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.kernel.signals import SIGHUP, SIGTERM, Exit
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.services.rsyslog.config import Config, Reader
from linuxops_env.host.sim.services.rsyslog.rules import Creation, Message, WriteFile, route
from linuxops_env.host.sim.services.rsyslog.syntax import VERSION, signed
from linuxops_env.host.sim.systemd.manager import systemd_of

_OPTIONS = Options("n f= i= N= v")
_FIRST_FD: Final = 6
_MAX_OPEN_FILES: Final = 100
_SEE_EARLIER: Final = "There should be messages before this one giving the reason for suspension."


@dataclass(frozen=True)
class Rsyslog(SyslogDaemon):
    """`held` maps each path that has been written to the inode that was opened for it."""

    config: Config
    pid_file: str | None
    held: tuple[tuple[str, int], ...] = ()

    def receive(self, machine: Machine, pid: int, entry: Entry) -> None:
        own = entry.pid == pid
        if own:
            entry = entry._replace(tags_pid=False)
        elif ("imklog" if entry.transport == "kernel" else "imuxsock") not in self.config.modules:
            return
        machine.budget.spend(self.config.size >> 1)
        message = Message(entry, machine.hostname)
        writes: list[WriteFile] = []
        route(self.config.statements, message, writes)
        for write in writes:
            # A complaint that cannot be written is not complained about in turn.
            for priority, complaint in _write(machine, pid, write, message):
                if not own:
                    _say(machine, pid, complaint, priority)

    def on_signal(self, machine: Machine, process: ProcessRecord, signal: int) -> None:
        if signal == SIGHUP:
            _close_files(machine, process.pid, self)
            _announce(machine, process.pid, "rsyslogd was HUPed")
        elif signal == SIGTERM:
            _announce(machine, process.pid, f"exiting on signal {signal}.")
            if self.pid_file:
                with suppress(OSError):
                    machine.files.unlink(self.pid_file)
            machine.processes.exit(process.pid, Exit())
        else:
            super().on_signal(machine, process, signal)


def _say(machine: Machine, pid: int, message: str, priority: int = INFO) -> None:
    record = machine.processes.get(pid)
    unit = record.unit if record else None
    machine.journal.log("rsyslogd", message, pid=pid, unit=unit, priority=priority, facility=SYSLOG)


def origin(pid: int) -> str:
    return (
        f'[origin software="rsyslogd" swVersion="{VERSION}" x-pid="{pid}" '
        'x-info="https://www.rsyslog.com"]'
    )


def _announce(machine: Machine, pid: int, event: str) -> None:
    _say(machine, pid, f"{origin(pid)} {event}")


def _close_files(machine: Machine, pid: int, daemon: Rsyslog) -> None:
    machine.processes.close_files(pid)
    machine.processes.update(pid, behaviour=replace(daemon, held=()))


def _write(machine: Machine, pid: int, write: WriteFile, message: Message) -> list[tuple[int, str]]:
    """Append one line, and give what rsyslog has to say if that fails."""
    record, path = machine.processes.get(pid), write.path(message)
    if record is None or not isinstance(record.behaviour, Rsyslog):
        return []
    ino = dict(record.behaviour.held).get(path)
    try:
        ino = ino or _open(machine, record, record.behaviour, path, write.creation)
    except OSError as error:
        action = f"action 'action-{write.number}-builtin:omfile'"
        suspended = f"{action} suspended (module 'builtin:omfile'), retry 0. {_SEE_EARLIER}"
        return [
            (ERROR, signed(f"file '{path}': open error: {error.strerror}", 2433)),
            (WARNING, signed(suspended, 2007)),
        ]
    inode = machine.table[ino]
    try:
        machine.files.write_at(inode, inode.size, encode(write.line(message)))
    except OSError as error:
        held = (machine.processes.get(pid) or record).open_files
        fd = next(file.fd for file in held if file.ino == ino)
        advice = "see https://www.rsyslog.com/solving-rsyslog-write-errors/ for help"
        failed = f"file '{path}'[{fd}] write error - {advice} OS error: {error.strerror}"
        lost = (
            f"action 'action-{write.number}-builtin:omfile' (module 'builtin:omfile') message lost,"
            " could not be processed. Check for additional error messages before this one."
        )
        return [(ERROR, signed(failed, 2027)), (ERROR, signed(lost, 2027))]
    return []


def _open(
    machine: Machine, record: ProcessRecord, daemon: Rsyslog, path: str, creation: Creation
) -> int:
    files = files_of(machine.table, record)
    if len(daemon.held) >= _MAX_OPEN_FILES:
        _close_files(machine, record.pid, daemon)
        daemon = replace(daemon, held=())
    if files.find(path) is None:
        if creation.makes_directories:
            _make_parents(files, files.absolute(path), creation)
        files.open(path, mode=creation.mode)
        files.chown(path, creation.uid, creation.gid)
    ino = files.open(path).ino
    machine.processes.open_file(record.pid, path, "w", _FIRST_FD + len(daemon.held))
    machine.processes.update(
        record.pid, behaviour=replace(daemon, held=(*daemon.held, (path, ino)))
    )
    return ino


def _make_parents(files: Files, path: str, creation: Creation) -> None:
    parts = path.split("/")
    for count in range(2, len(parts)):
        directory = "/".join(parts[:count])
        if files.find(directory) is None:
            files.mkdir(directory, creation.directory_mode)
            files.chown(directory, creation.directory_uid, creation.directory_gid)


def _give_up(process: Process, code: int) -> NoReturn:
    advice = (
        f"see rsyslog.h or try https://www.rsyslog.com/e/{code} to learn what that number means"
    )
    process.die(f"run failed with error -{code} ({advice})")


def _load(process: Process, path: str, *, validating: bool) -> tuple[Config, list[str]]:
    reader = Reader(process)
    try:
        config = reader.read(path)
    except OSError as error:
        process.warn(signed(f"could not open config file '{path}': {error.strerror}", 2104))
        _give_up(process, 2104)
    if reader.unmodelled and not validating:
        process.unsupported(reader.unmodelled[0])
    if validating or not reader.actions:
        for complaint in reader.errors:
            process.warn(complaint)
    if validating and reader.errors:
        raise ProgramExit(1)
    if not reader.actions:
        outcome = "Inputs would run, but no output whatsoever were created."
        process.warn(signed(f"there are no active actions configured. {outcome}", 2103))
        _give_up(process, 2103)
    return config, reader.errors


def _check_not_running(process: Process, pid_file: str) -> None:
    inode = process.files.find(pid_file)
    other = parse_id(inode.data[:10].decode(errors="replace").strip()) if inode else None
    if other and process.machine.processes.get(other):
        process.warn(f"pidfile '{pid_file}' and pid {other} already exist.")
        process.eprint("If you want to run multiple instances of rsyslog, you need to specify")
        process.eprint("different pid files for them (-i option).")
        _give_up(process, 3000)
    try:
        process.files.open(pid_file)
    except OSError as error:
        process.warn(f"error writing pid file (creation stage)\n: {error.strerror}")
        _give_up(process, 3000)


@command("/usr/sbin/rsyslogd")
def rsyslogd(process: Process) -> None:
    options, machine = _OPTIONS.parse(process), process.machine
    path, level = options.get("f") or "/etc/rsyslog.conf", options.get("N")
    if "v" in options:
        process.print(f"rsyslogd  {VERSION} (aka 2023.02) compiled with:")
        process.print("\tPLATFORM:\t\t\t\tx86_64-pc-linux-gnu")
        return
    if level not in (None, "0"):
        process.warn(
            f"version {VERSION}, config validation run (level {level}), master config {path}"
        )
        _load(process, path, validating=True)
        process.warn("End of config validation run. Bye.")
        return
    config, complaints = _load(process, path, validating=False)
    pid_file = None if options.get("i") == "NONE" else options.get("i") or "/run/rsyslogd.pid"
    if pid_file:
        _check_not_running(process, pid_file)
    daemon = Rsyslog(config, pid_file)
    pid = process.become_daemon(daemon) if "n" in options else process.fork_daemon(daemon)
    if pid_file:
        process.files.write(pid_file, str(pid))
    if config.uid is not None or config.gid is not None:
        user = machine.accounts.user_by_id.get(config.uid or 0)
        cred = machine.accounts.credentials(user) if user else Credentials(config.uid or 0, 0)
        gid = cred.gid if config.gid is None else config.gid
        machine.processes.update(pid, cred=cred._replace(gid=gid))
    machine.journal.forward_to(pid)
    for complaint in complaints:
        _say(machine, pid, complaint, ERROR)
    if "imuxsock" in config.modules:
        socket = "'/run/systemd/journal/syslog' (fd 3)"
        _say(machine, pid, signed(f"imuxsock: Acquired UNIX socket {socket} from systemd. "))
    _announce(machine, pid, "start")
    if "n" in options:
        systemd_of(machine).notify_ready(pid)
        process.stay()
