"""cron: runs the jobs in the crontabs as virtual time passes."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Final

from linuxops_env.host.formats.accounts import User, parse_id
from linuxops_env.host.formats.acl import EXECUTE
from linuxops_env.host.formats.crontabs import CronJob
from linuxops_env.host.sim.kernel.confined import files_of
from linuxops_env.host.sim.kernel.execute import start
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.journal_entries import AUTHPRIV, CRON, ERROR, INFO, NOTICE
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import Behaviour, ProcessRecord
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.signals import SIGHUP, Exit
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.accounts import login
from linuxops_env.host.sim.services.cron.tables import Tables

_OPTIONS = Options("f n L=")
_PID_FILE: Final = "/var/run/crond.pid"
_REBOOT_FLAG: Final = "/run/crond.reboot"
_WORKING_DIRECTORY: Final = "/var/spool/cron"
# cron wakes one second into each minute.
_DELAY: Final = 1
_LONGEST_REST: Final = 86400
# The bits of -L.
_LOG_START, _LOG_END, _LOG_FAILURE = 1, 2, 4


def _log(
    machine: Machine,
    sender: ProcessRecord,
    message: str,
    priority: int = INFO,
    facility: int = CRON,
) -> None:
    name = "cron" if isinstance(sender.behaviour, Cron) else "CRON"
    machine.journal.log(
        name,
        message,
        pid=sender.pid,
        unit=sender.unit,
        priority=priority,
        facility=facility,
        program="cron",
    )


@dataclass(frozen=True)
class Cron(Behaviour):
    log_level: int
    tables: Tables = field(default_factory=Tables)

    def on_signal(self, machine: Machine, process: ProcessRecord, signal: int) -> None:
        if signal != SIGHUP:
            super().on_signal(machine, process, signal)

    def jobs(self, machine: Machine, process: ProcessRecord) -> list[CronJob]:
        """The jobs, after reading whichever crontabs have changed."""
        tables = self.tables.refreshed(
            machine, lambda message, priority: _log(machine, process, message, priority)
        )
        if tables is not self.tables:
            machine.processes.update(process.pid, behaviour=replace(self, tables=tables))
        return tables.jobs


@dataclass(frozen=True)
class _Tick:
    """Real cron wakes every minute. This skips those in which nothing is due or can change."""

    pid: int
    minute: float

    def fire(self, machine: Machine) -> None:
        record, clock = machine.processes.get(self.pid), machine.clock
        if record is None or not isinstance(record.behaviour, Cron):
            return
        wake = clock.now // 60 * 60 + 60
        try:
            jobs = record.behaviour.jobs(machine, record)
            machine.budget.spend(3 * len(jobs))
            for job in jobs:
                if job.schedule and job.schedule.matches(self.minute):
                    machine.schedule(clock.now, _Start(self.pid, job))
            quiet = min(clock.quiet_until(), clock.now + _LONGEST_REST)
            if quiet > wake + _DELAY:
                times = [job.schedule.next_after(clock.now, quiet) for job in jobs if job.schedule]
                wake = min([math.ceil((quiet - _DELAY) / 60) * 60, *filter(None, times)])
        finally:
            machine.schedule(wake + _DELAY, _Tick(self.pid, wake))


@dataclass(frozen=True)
class _Start:
    pid: int
    job: CronJob

    def fire(self, machine: Machine) -> None:
        cron, user = (
            machine.processes.get(self.pid),
            machine.accounts.user_by_name.get(self.job.user or ""),
        )
        if cron is None or user is None or not isinstance(cron.behaviour, Cron):
            return
        session = _Session(self.job, cron.behaviour.log_level)
        argv = ("/usr/sbin/CRON", *cron.argv[1:])
        parent = machine.processes.add(
            ProcessRecord(
                argv, "cron", ppid=cron.pid, unit=cron.unit, limits=cron.limits, behaviour=session
            )
        )
        login.note_edited_stack(machine, "cron", "account", "session")
        if problem := login.account_problem(machine, user):
            reason = login.problem_for_log(machine, user, problem)
            _log(machine, parent, f"pam_unix(cron:account): {reason}", NOTICE, AUTHPRIV)
            changing = problem.startswith(login.CHANGE_REQUIRED)
            stale = "Authentication token is no longer valid; new one required"
            _log(machine, parent, stale if changing else "Authentication failure", ERROR)
            machine.processes.exit(parent.pid, Exit(1))
        else:
            session.open(machine, parent, user)


@dataclass(frozen=True)
class _Session(Behaviour):
    """The child of cron that waits for one job, and would mail what it prints."""

    job: CronJob
    log_level: int
    has_output: bool = False

    def open(self, machine: Machine, process: ProcessRecord, user: User) -> None:
        opened = f"session opened for user {user.name}(uid={user.uid}) by (uid=0)"
        _log(machine, process, f"pam_unix(cron:session): {opened}", facility=AUTHPRIV)
        env = {**login.system_environment(machine), **self.job.environment(user.name, user.home)}
        cred = machine.accounts.credentials(user)
        files = files_of(machine.table, process).like(cred)
        at_home = files.is_dir(env["HOME"]) and files.access(env["HOME"], EXECUTE)
        limits = login.session_limits(machine, "cron", user)
        descriptions = machine.processes.descriptions
        mail = descriptions.open_sink(_Mail(process.pid), "pipe")
        stdin = descriptions.pipe_of(encode(self.job.stdin), user.uid)
        shell = machine.processes.add(
            ProcessRecord(
                (env["SHELL"], "-c", self.job.command),
                cred=cred,
                cwd=files.realpath(env["HOME"]) if at_home else _WORKING_DIRECTORY,
                env=env,
                ppid=process.pid,
                unit=process.unit,
                fds={0: stdin, 1: mail, 2: mail},
                limits=process.limits if limits is None else limits,
            )
        )
        if self.log_level & _LOG_START:
            _log(machine, shell, f"({user.name}) CMD ({_legible(self.job.command)})")
        try:
            start(machine, shell.pid)
        except OSError:
            machine.processes.exit(shell.pid, Exit(1))

    def on_child_exit(self, machine: Machine, process: ProcessRecord, how: Exit) -> None:
        if any(other.ppid == process.pid for other in machine.processes):
            return
        user = self.job.user
        if self.log_level & _LOG_FAILURE and how != Exit():
            ending = f"failed with exit status {how.status}"
            ending = f"terminated by signal {how.signal}" if how.signal else ending
            _log(machine, process, f"(CRON) error (grandchild #{process.pid + 1} {ending})")
        if self.has_output and dict(self.job.settings).get("MAILTO") != "":
            _log(machine, process, "(CRON) info (No MTA installed, discarding output)")
        if self.log_level & _LOG_END:
            _log(machine, process, f"({user}) END ({_legible(self.job.command)})")
        closed = f"pam_unix(cron:session): session closed for user {user}"
        _log(machine, process, closed, facility=AUTHPRIV)
        machine.processes.exit(process.pid, Exit())


@dataclass(frozen=True)
class _Mail:
    pid: int

    def write(self, machine: Machine, process: ProcessRecord, data: bytes) -> None:
        record = machine.processes.get(self.pid)
        if record and isinstance(session := record.behaviour, _Session) and not session.has_output:
            machine.processes.update(self.pid, behaviour=replace(session, has_output=True))


def _legible(text: str) -> str:
    """The carriage return of a file from Windows shows as ^M."""
    return "".join(f"^{chr(ord(c) + 64)}" if c < " " else c for c in text)


def _lock(process: Process) -> None:
    try:
        process.files.open(_PID_FILE, mode=0o644)
    except OSError as error:
        process.die(f"can't open or create {_PID_FILE}: {error.strerror}")
    for other in process.machine.processes:
        if isinstance(other.behaviour, Cron):
            reason = "Resource temporarily unavailable"
            process.die(f"can't lock {_PID_FILE}, otherpid may be {other.pid}: {reason}")


@command("/usr/sbin/cron")
def cron(process: Process) -> None:
    options, machine = _OPTIONS.parse(process), process.machine
    _lock(process)
    daemon = Cron(parse_id(options.get("L") or "1") or 0)
    pid = process.become_daemon(daemon) if "f" in options else process.fork_daemon(daemon)
    record = machine.processes.update(pid, cwd=_WORKING_DIRECTORY)
    with suppress(OSError):
        process.files.write(_PID_FILE, f"{pid}\n")
    _log(machine, record, "(CRON) INFO (pidfile fd = 3)")
    jobs = daemon.jobs(machine, record)
    if process.files.find(_REBOOT_FLAG):
        _log(machine, record, "(CRON) INFO (Skipping @reboot jobs -- not system startup)")
    else:
        with suppress(OSError):
            process.files.open(_REBOOT_FLAG, mode=0)
        _log(machine, record, "(CRON) INFO (Running @reboot jobs)")
        for job in jobs:
            if job.schedule is None:
                machine.schedule(process.now, _Start(pid, job))
    minute = process.now // 60 * 60 + 60
    machine.schedule(minute + _DELAY, _Tick(pid, minute))
    if "f" in options:
        process.stay()
