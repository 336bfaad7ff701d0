"""The simulated back end: a machine and the agent's shell, behind the Host protocol."""

import stat
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Final, Self

from linuxops_env.host.formats.accounts import Accounts
from linuxops_env.host.output import shorten
from linuxops_env.host.protocol import (
    ROOT_ENV,
    Change,
    Completed,
    Disk,
    FileInfo,
    Host,
    Moment,
    OverloadedError,
    Placement,
    Role,
    Running,
    UnitInfo,
)
from linuxops_env.host.sim import inspection
from linuxops_env.host.sim.base_host import base_machine
from linuxops_env.host.sim.bash.background import Console, ShellLauncher
from linuxops_env.host.sim.bash.sessions import Foreground, Trusted
from linuxops_env.host.sim.bash.terminal import Terminal
from linuxops_env.host.sim.bash.watchdog import BACKSTOP_SECONDS, TimedOut, second_try
from linuxops_env.host.sim.image import rename_host
from linuxops_env.host.sim.kernel.budget import STEP_WORK, Runaway
from linuxops_env.host.sim.kernel.execute import report_failed_start
from linuxops_env.host.sim.kernel.files import Files, encode
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.mounts import mount_point, mounted
from linuxops_env.host.sim.kernel.process import Output, Process
from linuxops_env.host.sim.kernel.processes import ProcessRecord
from linuxops_env.host.sim.systemd.boot import reboot, shut_down
from linuxops_env.host.sim.systemd.unit_files import Enablement
from linuxops_env.host.sim.verification import mount_copy

RUNAWAY_STATUS: Final = 137
# The time that an agent takes between two commands.
STEP_SECONDS: Final = 1.0
# A busy machine must not fail a task's own scripts; their counted budgets still hold.
TRUSTED_SECONDS: Final = 30.0
MAX_DESCRIBED: Final = 32
# While time elapses, jobs may do this much work a second on average, and save up this much.
JOBS_WORK_RATE: Final = 150
JOBS_SAVED_WORK: Final = 2 * STEP_WORK


class SimHost:
    """See `Host` for what each method promises."""

    def __init__(self, machine: Machine, terminal: Terminal, shell_pid: int) -> None:
        self._take(machine, terminal)
        self._described: dict[int, tuple[Inode, Accounts, FileInfo]] = {}
        self._unsupported: list[str] = []
        self._jobs_work: float = JOBS_SAVED_WORK
        self._shell_pid, self._initial, self._start_directory = shell_pid, machine, "/root"

    def _take(self, machine: Machine, terminal: Terminal) -> None:
        self.machine, self._terminal = machine, terminal
        machine.launcher = self._launcher = ShellLauncher()
        self._about_to_change()

    def _about_to_change(self) -> None:
        """The grader and the guided view ask the same things, so answers last until a change."""
        self._stats: dict[str, FileInfo | None] = {}
        self._accounts: Accounts | None = None
        self._unit_answers: dict[str, UnitInfo] = {}
        self._units: tuple[set[str | None], Enablement] | None = None
        self.machine.budget.refill()

    def _describe(self, inode: Inode) -> FileInfo:
        self._accounts = self._accounts or self.machine.accounts
        # An inode that a fork shares is never edited again, so its description holds for good.
        is_frozen = not self.machine.table.may_edit(inode)
        known = self._described.get(inode.ino)
        if known is not None and known[0] is inode and known[1] is self._accounts:
            return known[2]
        info = inspection.describe(inode, self._accounts)
        if is_frozen and len(self._described) < MAX_DESCRIBED:
            self._described[inode.ino] = inode, self._accounts, info
        return info

    @classmethod
    def open(
        cls, role: Role | None = None, entropy: bytes = b"", *, off: bool = False
    ) -> "SimHost":
        host = _prepared(_switch_off if off else role).fork()
        host.machine.table.entropy += entropy
        return host

    def fork(self) -> Self:
        twin = type(self)(self.machine.fork(), self._terminal.fork(), self._shell_pid)
        twin._initial, twin._start_directory = self._initial, self._start_directory
        return twin

    def close(self) -> None:
        self._terminal.close()
        self._launcher.close()

    # Acting

    def bash(self, script: str) -> Completed:
        return self._perform(["bash"], lambda shell: self._terminal.run(shell, script))

    def run(self, argv: Sequence[str]) -> Completed:
        return self._perform(argv, lambda process: process.session.execute(process))

    def start_in(self, directory: str) -> None:
        self._start_directory = directory

    def elapse(self, seconds: float) -> None:
        def work(process: Process) -> None:
            clock, budget = process.machine.clock, process.machine.budget
            deadline = clock.now + seconds
            allowed = self._jobs_work + seconds * JOBS_WORK_RATE
            while clock.fire_next(process.machine, deadline):
                # Each job gets room of its own, so that no job can starve another.
                if budget.left < STEP_WORK // 2:
                    allowed -= STEP_WORK - budget.left
                    budget.refill()
                if allowed < 0:
                    raise Runaway("the jobs never let the host rest")
            self._jobs_work = min(JOBS_SAVED_WORK, allowed - (STEP_WORK - budget.left))
            clock.now = max(clock.now, deadline)

        self._see_through("sleep", work)

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        self.reboot()
        booted = self.machine.fork()
        try:
            yield
        finally:
            self.close()
            self._take(booted, Terminal())

    def reboot(self) -> None:
        self._see_through("reboot", lambda process: self._reboot())

    def _see_through(self, name: str, work: Callable[[Process], None]) -> None:
        done = self._perform([name], work, seconds=TRUSTED_SECONDS)
        if done.exit_code == RUNAWAY_STATUS:
            raise OverloadedError(done.stderr.rpartition("killed: ")[2].strip())

    def script(self, script: str, *, cwd: str = "/", env: Mapping[str, str] = {}) -> Completed:
        def work(process: Process) -> int:
            return process.run(["bash", "-c", script], cwd=cwd, env={**ROOT_ENV, **env})

        return self._perform(["bash"], work, seconds=TRUSTED_SECONDS)

    def verify(self, script: str, *, cwd: str, initial_of: str) -> Completed:
        def work(process: Process) -> int:
            initial = mount_copy(self._initial, process.machine, initial_of)
            env = {**ROOT_ENV, "HOME": initial + ".home", "PATH": "/usr/bin", "INITIAL": initial}
            return process.run(["bash", "-c", script], cwd=cwd, env=env)

        copy = self.fork()
        copy.machine.clock.cancel_all()
        try:
            return copy._perform(["bash"], work, session=Trusted, seconds=TRUSTED_SECONDS)
        finally:
            self._unsupported += copy._unsupported
            copy.close()
            copy.machine.discard()

    def _perform(
        self,
        argv: Sequence[str],
        work: Callable[[Process], int | None],
        *,
        session: type[Foreground] = Foreground,
        seconds: float | None = None,
    ) -> Completed:
        machine, output = self.machine, Output()
        backstop = time.monotonic() + (seconds or BACKSTOP_SECONDS)
        before, terminal = machine.fork(), self._terminal.fork()
        machine.unsupported = []
        self._about_to_change()
        self._launcher.begin_step(output, backstop)
        if machine.processes.get(self._shell_pid) is None:
            self._shell_pid = _log_in(machine)
        machine.processes.current = self._shell_pid
        foreground = session(self._shell_pid, lambda: machine.clock.now, backstop)
        files = Files(machine.table, cwd=self._start_directory)
        process = Process(machine, foreground, argv, files, ROOT_ENV, None, output)
        notice = b""
        try:
            try:
                status = work(process) or 0
            except OSError as error:
                status = report_failed_start(process, error, "bash")
            machine.clock.advance(machine, STEP_SECONDS)
            if machine.units.going_down:
                self._reboot()
        except Runaway as runaway:
            status, notice = RUNAWAY_STATUS, f"bash: killed: {runaway}\n".encode()
            machine.clock.now += STEP_SECONDS
        except TimedOut:
            self.close()
            self._take(before, terminal)
            if seconds is None and (longer := second_try.get()() * BACKSTOP_SECONDS):
                return self._perform(argv, work, session=session, seconds=longer)
            message = "bash: killed: the step ran out of time, and was undone\n"
            return Completed(RUNAWAY_STATUS, "", message, timed_out=True)
        finally:
            self._launcher.begin_step(Output(), backstop)
        before.discard()
        self._unsupported += machine.unsupported
        machine.budget.refill()
        stdout, stdout_cut = shorten(output.stream(1))
        stderr, stderr_cut = shorten(output.stream(2) + notice)
        return Completed(status, stdout, stderr, stdout_cut or stderr_cut, (*machine.unsupported,))

    def switch_off(self) -> None:
        self._perform(["poweroff"], lambda _: shut_down(self.machine), seconds=TRUSTED_SECONDS)

    def _reboot(self) -> None:
        self._terminal.close()
        self._terminal = Terminal()
        self.machine.budget.refill()
        reboot(self.machine)
        if not self.machine.files.is_dir(self._start_directory):
            self._start_directory = "/root"

    # Inspecting

    def stat(self, path: str, *, follow: bool = True) -> FileInfo | None:
        if follow and path in self._stats:
            return self._stats[path]
        self.machine.budget.refill()
        inode = self.machine.files.find(path, follow=follow)
        info = self._describe(inode) if inode else None
        if follow:
            self._stats[path] = info
        return info

    def read(self, path: str) -> bytes | None:
        return inspection.content(self.machine, path)

    def names(self, path: str) -> Sequence[str]:
        return inspection.names(self.machine, path)

    def read_initial(self, path: str) -> bytes | None:
        return inspection.content(self._initial, path)

    def unit(self, name: str) -> UnitInfo:
        if name in self._unit_answers:
            return self._unit_answers[name]
        if self._units is None:
            self.machine.budget.refill()
            running = {process.unit for process in self.machine.processes}
            self._units = running, Enablement(self.machine.files)
        # Active means that it has a process, which is what the twin can see too.
        whole = name if "." in name else f"{name}.service"
        info = self._unit_answers[name] = UnitInfo(whole in self._units[0], whole in self._units[1])
        return info

    def world_writable(self) -> Mapping[str, FileInfo]:
        table = self.machine.table
        return {
            path: self._describe(inode)
            for inode in map(table.__getitem__, sorted(table.world_writable))
            if not (inode.is_dir and inode.mode & stat.S_ISVTX)
            for path in table.paths(inode)
        }

    def checkpoint(self) -> None:
        self._initial = self.machine.fork()
        self.machine.clock.now += STEP_SECONDS

    def changes(self) -> Sequence[Change]:
        return inspection.changes(self._initial, self.machine)

    def at_checkpoint(self) -> Disk:
        return inspection.StoppedDisk(self._initial)

    @contextmanager
    def watching(self, paths: Sequence[str], contents: Sequence[str]) -> Iterator[list[Moment]]:
        moments: list[Moment] = []
        inspection.start_watch(self.machine, paths, contents, moments)
        try:
            yield moments
        finally:
            watch, self.machine.table.watch = self.machine.table.watch, None
            if watch is not None:
                watch.settle()

    def now(self) -> float:
        return self.machine.clock.now

    def processes(self) -> Sequence[Running]:
        return inspection.running(self.machine, self._shell_pid)

    def mounts(self) -> Sequence[str]:
        table = self.machine.table
        return [mount_point(table, volume) for volume in mounted(table)]

    def journal_start(self) -> float | None:
        return self.machine.journal.stored_since()

    def unsupported(self) -> Sequence[str]:
        return (*self._unsupported,)

    # Setting up

    def write(
        self, path: str, content: str | bytes, *, mode: int = 0o644, owner: str = "root:root"
    ) -> None:
        self._about_to_change()
        self.machine.files.makedirs(path.rpartition("/")[0] or "/")
        self.machine.files.write(path, encode(content))
        self.set_access(path, mode=mode, owner=owner)

    def mkdir(self, path: str, *, mode: int = 0o755, owner: str = "root:root") -> None:
        self.machine.files.makedirs(path)
        self.set_access(path, mode=mode, owner=owner)

    def set_access(self, path: str, *, mode: int | None = None, owner: str | None = None) -> None:
        self._about_to_change()
        if owner is not None:
            user, _, group = owner.partition(":")
            accounts = self.machine.accounts
            uid, gid = accounts.uid(user), accounts.gid(group) if group else None
            if uid is None or (group and gid is None):
                raise ValueError(f"the host has no account {owner!r} to own {path}")
            self.machine.files.chown(path, uid, gid)
        if mode is not None:
            self.machine.files.chmod(path, mode)

    def place(self, placements: Sequence[Placement]) -> None:
        self._about_to_change()
        files, accounts = self.machine.files, self.machine.accounts
        for path, content, target, mode, owner, _ in placements:
            is_directory = content is None and target is None
            files.makedirs(path if is_directory else path.rpartition("/")[0] or "/")
            if target is not None:
                files.symlink(target, path)
                continue
            if content is not None:
                files.write(path, content)
            user, _, group = owner.partition(":")
            files.chown(path, accounts.uid(user), accounts.gid(group))
            files.chmod(path, mode)
        for placement in placements:
            when = self.machine.clock.now - placement.age
            files.utime(placement.path, when, when, follow=False)

    def rename_host(self, name: str) -> None:
        self._about_to_change()
        rename_host(self.machine, name)


def _log_in(machine: Machine) -> int:
    shell = ProcessRecord(("bash",), cwd="/root", env=ROOT_ENV, output=Console())
    return machine.processes.add(shell).pid


def _switch_off(host: Host) -> None:
    if isinstance(host, SimHost):
        host.switch_off()


@lru_cache(maxsize=256)
def _prepared(role: Role | None) -> SimHost:
    if role is None:
        machine = base_machine()
        host = SimHost(machine, Terminal(), _log_in(machine))
    else:
        host = _prepared(None).fork()
        role(host)
    host.machine.table.seal()
    return host
