"""The simulated back end: a machine and the agent's shell, behind the Host protocol."""

import errno
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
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
from linuxops_env.host.sim.image import rename_host
from linuxops_env.host.sim.kernel.budget import STEP_WORK, Runaway
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.mounts import mount_point, mounted
from linuxops_env.host.sim.kernel.placing import place
from linuxops_env.host.sim.systemd.boot import reboot, shut_down
from linuxops_env.host.sim.systemd.manager import systemd_of
from linuxops_env.host.sim.systemd.unit_files import Enablement
from linuxops_env.host.sim.terminal import Console, Step, Terminal, run_command
from linuxops_env.host.sim.verification import make_room, mount_copy

RUNAWAY_STATUS: Final = 137
# The time that an agent takes between two commands.
STEP_SECONDS: Final = 1.0
MAX_DESCRIBED: Final = 32
# While time elapses, jobs may do this much work a second on average, and save up this much.
JOBS_WORK_RATE: Final = 150
JOBS_SAVED_WORK: Final = STEP_WORK


class SimHost:
    """See `Host` for what each method promises."""

    def __init__(self, machine: Machine, terminal: Terminal) -> None:
        self.machine, self._terminal = machine, terminal
        self._described: dict[int, tuple[Inode, Accounts, FileInfo]] = {}
        self._unsupported: list[str] = []
        self._jobs_work = JOBS_SAVED_WORK
        self._initial, self._start_directory = machine, "/root"
        self._about_to_change()

    def _about_to_change(self) -> None:
        """The grader and the guided view ask the same things, so answers last until a change."""
        self._stats: dict[str, FileInfo | None] = {}
        self._accounts: Accounts | None = None
        self._unit_answers: dict[str, UnitInfo] = {}
        self._units: tuple[set[str | None], Enablement] | None = None
        self._verified: dict[tuple[str, str, str | None], Completed] = {}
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
        copy = type(self)(self.machine.fork(), self._terminal)
        copy._initial, copy._start_directory = self._initial, self._start_directory
        return copy

    def close(self) -> None:
        """It holds nothing but memory."""

    # Acting

    def bash(self, script: str) -> Completed:
        def work() -> int:
            step = Step(self.machine, self._terminal, self._start_directory)
            try:
                return step.run(script)
            finally:
                self._terminal = step.terminal

        return self._perform(work, self._terminal.console)

    def run(self, argv: Sequence[str]) -> Completed:
        return self._run(argv, self._start_directory, ROOT_ENV)

    def script(self, script: str, *, cwd: str = "/", env: Mapping[str, str] = {}) -> Completed:
        return self._run(["bash", "-c", script], cwd, {**ROOT_ENV, **env})

    def _run(self, argv: Sequence[str], cwd: str, env: Mapping[str, str]) -> Completed:
        """With output of its own, into which the agent's jobs cannot write."""
        machine, console = self.machine, Console.open(self.machine)
        try:
            return self._perform(lambda: run_command(machine, console, argv, cwd, env), console)
        finally:
            console.close(machine)

    def start_in(self, directory: str) -> None:
        self._start_directory = directory

    def elapse(self, seconds: float) -> None:
        machine = self.machine
        with self._seeing_through():
            machine.budget.refill(self._jobs_work + int(seconds * JOBS_WORK_RATE))
            try:
                machine.cluster.scheduler.run_until(machine.clock.now + seconds)
            except Runaway as runaway:
                is_spent = machine.budget.total <= 0
                raise Runaway("the jobs never let the host rest" if is_spent else runaway) from None
            self._jobs_work = max(STEP_WORK // 8, min(JOBS_SAVED_WORK, machine.budget.total))

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        self.reboot()
        booted, terminal = self.machine.fork(), self._terminal
        try:
            yield
        finally:
            self.machine, self._terminal = booted, terminal
            self._about_to_change()

    def reboot(self) -> None:
        with self._seeing_through():
            self._reboot()

    def switch_off(self) -> None:
        with self._seeing_through():
            shut_down(self.machine)

    def verify(self, script: str, *, cwd: str, initial_of: str | None = None) -> Completed:
        if (key := (script, cwd, initial_of)) not in self._verified:
            self._verified[key] = self._verify(*key)
        self._unsupported += self._verified[key].unsupported
        return self._verified[key]

    def _verify(self, script: str, cwd: str, initial_of: str | None) -> Completed:
        copy = self.fork()
        machine = copy.machine
        machine.trusts_programs = True
        # The host holds still while it is looked at, but for what answers on its ports.
        machine.clock.cancel_all(machine.index)
        network = machine.network
        listening = {pid for each in network.listeners for pid in network.holders(each)}
        serving = {each.job for each in machine.processes if each.pid in listening}
        for each in machine.processes:
            if each.job not in serving:
                machine.processes.drop_routine(each.pid)
        try:
            top = make_room(machine)
            env = {**ROOT_ENV, "HOME": top + ".home", "PATH": "/usr/bin"}
            if initial_of is not None:
                mount_copy(self._initial, initial_of, machine, top)
                env["INITIAL"] = top
            return copy._run(["bash", "-c", script], cwd, env)
        except Runaway as runaway:
            return Completed(RUNAWAY_STATUS, "", f"bash: killed: {runaway}\n")
        finally:
            machine.cluster.discard()

    @contextmanager
    def _seeing_through(self) -> Iterator[None]:
        self._begin()
        try:
            yield
            self._rest()
        except Runaway as runaway:
            raise OverloadedError(str(runaway)) from None
        finally:
            self._end()

    def _perform(self, work: Callable[[], int], console: Console) -> Completed:
        machine, notice = self.machine, b""
        self._begin()
        console.listen(machine)
        try:
            status = work()
        except Runaway as runaway:
            status, notice = RUNAWAY_STATUS, f"bash: killed: {runaway}\n".encode()
        # What the command left running gets what is left of the budget, and no more.
        with suppress(Runaway):
            machine.cluster.scheduler.run_until(machine.clock.now)
        out, errors = console.take(machine)
        with suppress(Runaway):
            self._rest()
        (stdout, stdout_cut), (stderr, stderr_cut) = shorten(out), shorten(errors + notice)
        return Completed(status, stdout, stderr, stdout_cut or stderr_cut, self._end())

    def _begin(self) -> None:
        self._about_to_change()
        self.machine.cluster.unsupported = []

    def _rest(self) -> None:
        """The time between two commands, in which a reboot that was asked for happens."""
        machine = self.machine
        until = machine.clock.now + STEP_SECONDS
        try:
            machine.cluster.scheduler.run_until(until)
        finally:
            machine.clock.now = max(machine.clock.now, until)
            if systemd_of(machine).going_down:
                self._reboot()

    def _end(self) -> tuple[str, ...]:
        self.machine.budget.refill()
        self._unsupported += self.machine.cluster.unsupported
        return (*self.machine.cluster.unsupported,)

    def _reboot(self) -> None:
        shell, self._terminal = self._terminal.pid, Terminal(self._terminal.console)
        self.machine.budget.refill()
        reboot(self.machine)
        self.machine.processes.reap(shell)
        self._terminal.console.take(self.machine)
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
        self._about_to_change()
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
        return inspection.running(self.machine, self._terminal.pid)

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
                raise OSError(errno.EINVAL, f"there is no account {owner}", path)
            self.machine.files.chown(path, uid, gid)
        if mode is not None:
            self.machine.files.chmod(path, mode)

    def place(self, placements: Sequence[Placement]) -> None:
        self._about_to_change()
        place(self.machine, placements)

    def rename_host(self, name: str) -> None:
        self._about_to_change()
        rename_host(self.machine, name)


def _switch_off(host: Host) -> None:
    if isinstance(host, SimHost):
        host.switch_off()


@lru_cache(maxsize=256)
def _prepared(role: Role | None) -> SimHost:
    if role is None:
        machine = base_machine()
        host = SimHost(machine, Terminal(Console.open(machine)))
    else:
        host = _prepared(None).fork()
        role(host)
    host.machine.table.seal()
    return host
