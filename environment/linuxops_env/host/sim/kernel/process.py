"""What a running program can see and do."""

import errno
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Final, NamedTuple, NoReturn

from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.sim.kernel.descriptors import Description
from linuxops_env.host.sim.kernel.execute import START, Loaded, Replaced, load
from linuxops_env.host.sim.kernel.files import Files, decode
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.limits import soft_limit
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.records import Behaviour, ProcessRecord
from linuxops_env.host.sim.kernel.routines import WAIT, Ended, ProgramExit, Routine, Wait
from linuxops_env.host.sim.kernel.signals import Exit
from linuxops_env.host.sim.kernel.streams import Streams

UNSUPPORTED_STATUS: Final = 2
FORK_WORK: Final = 15
PATIENTLY: Final = Wait(polls=True, patient=True)

# For each of a child's descriptors to change: one of ours, an open file, or None to close it.
Redirections = Mapping[int, int | Description | None]


class Output:
    """Collects a child's standard output (1) and error (2), in the order written."""

    __slots__ = ("chunks", "is_open", "size")

    def __init__(self) -> None:
        self.chunks: list[tuple[int, bytes]] = []
        self.size, self.is_open = 0, True

    def write(self, fd: int, data: bytes) -> None:
        self.size += len(data)
        self.chunks.append((fd, data))

    def stream(self, fd: int) -> bytes:
        return b"".join([data for written_to, data in self.chunks if written_to == fd])


@dataclass(frozen=True)
class _Collected:
    output: Output
    fd: int

    def write(self, machine: Machine, process: ProcessRecord, data: bytes) -> None:
        # What the child left running may outlive the turn, and then forks share this.
        if self.output.is_open:
            machine.budget.check_size(self.output.size + len(data))
            self.output.write(self.fd, data)


class Captured(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


class Process(Streams):
    """A process, for one turn. `cred` is effective, and `caller` is who started a set-id program.

    A routine waits by returning a `Wait`. A plain function may call `run`, `sleep` and the like,
    which run the rest of the host meanwhile, but a fork cannot copy it in the middle of that.
    """

    __slots__ = ("args", "caller", "env", "name", "path")

    def __init__(self, machine: Machine, record: ProcessRecord) -> None:
        Streams.__init__(self, machine, record)
        self.path, *self.args = record.argv
        self.name, self.env = record.program, record.env
        self.caller = record.caller or record.cred

    @property
    def cred(self) -> Credentials:
        return self.files.cred

    @property
    def cwd(self) -> str:
        return self.files.cwd

    @property
    def now(self) -> float:
        return self.machine.clock.now

    def change(self, **changes: object) -> None:
        """Change fields of our own record, such as `cwd`, `nice` or `ignored`."""
        record = self.table.update(self.record.pid, **changes)
        files = self.files
        files.cred, files.cwd, files.umask = record.cred, record.cwd, record.umask
        self.caller = record.caller or record.cred

    def take_signals(self) -> tuple[int, ...]:
        """Those of the record's `caught` that have come since it last asked."""
        if pending := self.record.pending:
            self.table.update(self.pid, pending=())
        return pending

    # Messages

    def print(self, line: str = "") -> None:
        self.write(line + "\n")

    def eprint(self, line: str) -> None:
        self.write(line + "\n", 2)

    def warn(self, message: str) -> None:
        self.eprint(f"{self.name}: {message}")

    def die(self, message: str, status: int = 1) -> NoReturn:
        self.warn(message)
        raise ProgramExit(status)

    def unsupported(self, what: str) -> NoReturn:
        """Refuse something that real Debian would do and we do not model."""
        self.machine.note_unsupported(f"{self.name}: {what}")
        self.die(f"{what}: not supported by this simulated host", UNSUPPORTED_STATUS)

    @contextmanager
    def reporting(self, what: str, status: int = 1) -> Iterator[None]:
        """End the program with `name: what: reason` if a file operation fails."""
        try:
            yield
        except OSError as error:
            self.die(f"{what}: {error.strerror}", status)

    # Other processes

    def spawn(
        self,
        argv: Sequence[str],
        *,
        cred: Credentials | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        umask: int | None = None,
        fds: Redirections | None = None,
        path: str | None = None,
        shell: str = "/bin/sh",
    ) -> int:
        """Start a program or script, found as execvp finds it, and give its pid.

        It inherits whatever is not given. Raises OSError if it cannot be started. For `path` and
        `shell`, see `load`.
        """
        env, files = self.env if env is None else env, self.files
        if cred or cwd or self.caller is not files.cred:
            files = files.like(cred or self.caller, cwd or files.cwd)
        given = [each for each in fds.values() if isinstance(each, Description)] if fds else ()
        self.table.descriptions.hold(given)
        try:
            loaded = load(self.machine, files, argv, env, path, shell)
            umask = self.files.umask if umask is None else umask
            return self._make_child(START, loaded, files, umask, env, fds)
        finally:
            self.table.descriptions.release(given)

    def fork(self, routine: Routine, fds: Redirections | None = None) -> int:
        """Start a copy of this process that carries on with a routine, and give its pid."""
        record = self.record
        self.machine.budget.spend(FORK_WORK)
        same = Loaded(record.program, record.argv, record.name, None)
        return self._make_child(routine, same, self.files, self.files.umask, record.env, fds)

    def _make_child(
        self,
        routine: Routine,
        loaded: Loaded,
        files: Files,
        umask: int,
        env: Mapping[str, str],
        changes: Redirections | None,
    ) -> int:
        parent, table = self.record, self.table
        if parent.limits and files.cred.uid:
            owned = sum(other.cred.uid == files.cred.uid for other in table)
            if owned >= soft_limit(parent.limits, "nproc") >= 0:
                raise fail(errno.EAGAIN)
        fds = {fd: each for fd, each in parent.fds.items() if fd >= 0 and fd not in parent.private}
        for fd, source in changes.items() if changes else ():
            if source is None:
                fds.pop(fd, None)
            else:
                fds[fd] = self.description(source) if isinstance(source, int) else source
        pid = table.next_pid()
        table.enter(
            ProcessRecord(
                loaded.argv, loaded.name, loaded.cred or files.cred, files.cwd, umask, env,
                self.pid, parent.unit, fds, pid, self.machine.clock.now, parent.session,
                parent.group, parent.job, parent.nice, parent.limits, parent.ignored,
                loaded.program, loaded.cred and files.cred, parent.view, parent.scheduling,
            )
        )  # fmt: skip
        table.give(pid, routine)
        table.wake(pid)
        return pid

    def exec(
        self,
        argv: Sequence[str],
        *,
        cred: Credentials | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        path: str | None = None,
        shell: str = "/bin/sh",
    ) -> Routine:
        """Become another program, under the same pid. Return what this gives. Raises OSError."""
        env, record = self.env if env is None else env, self.record
        files = self.files.like(cred or self.caller, cwd or self.cwd)
        loaded = load(self.machine, files, argv, env, path, shell)
        closing = [fd for fd in record.fds if fd < 0 or fd in record.private]
        self.table.update(
            self.pid, argv=loaded.argv, name=loaded.name, program=loaded.program, env=env,
            cred=loaded.cred or files.cred, caller=loaded.cred and files.cred, cwd=files.cwd,
            caught=frozenset(), pending=(), private=frozenset(), memory=0,
        )  # fmt: skip
        if closing:
            self.table.set_descriptors(self.pid, dict.fromkeys(closing))
        return Replaced()

    def reap(self, pid: int) -> Exit | None:
        """How a child ended, or None if the routine must WAIT for that."""
        return self.table.reap(pid)

    def give_way_to(self, pid: int) -> Exit | None:
        """Like `reap`, after the child has run as far as it can with no time passing."""
        self.machine.cluster.scheduler.run_child(self, pid)
        return self.table.reap(pid)

    # Waiting in the middle of a turn

    def wait_for(self, pid: int) -> Exit:
        live = self.table.live
        self.machine.cluster.scheduler.wait_in_turn(self, lambda: pid not in live, WAIT, pid)
        return self.table.reap(pid) or Exit()

    def wait_until(self, finished: Callable[[], bool], wait: Wait = PATIENTLY) -> None:
        self.machine.cluster.scheduler.wait_in_turn(self, finished, wait)

    def sleep(self, seconds: float) -> None:
        until = self.now + seconds
        self.wait_until(lambda: self.now >= until, Wait(until))

    def run(
        self,
        argv: Sequence[str],
        *,
        cred: Credentials | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        umask: int | None = None,
        stdin: bytes | None = None,
        output: Output | None = None,
    ) -> int:
        """`spawn` and `wait_for`. Gives the status as a shell would."""
        descriptions = self.table.descriptions
        fds: dict[int, Description] = {}
        if output is not None:
            output.is_open = True
            fds = {fd: descriptions.open_sink(_Collected(output, fd), "pipe") for fd in (1, 2)}
        if stdin is not None:
            self.machine.budget.spend_bytes(len(stdin))
            fds[0] = descriptions.pipe_of(stdin, self.cred.uid)
        try:
            pid = self.spawn(argv, cred=cred, env=env, cwd=cwd, umask=umask, fds=fds)
            return self.wait_for(pid).shell_status
        finally:
            if output is not None:
                output.is_open = False

    def capture(self, argv: Sequence[str], *, stdin: bytes = b"") -> Captured:
        output = Output()
        status = self.run(argv, stdin=stdin, output=output)
        return Captured(status, output.stream(1), output.stream(2))

    # Daemons

    def become_daemon(self, behaviour: Behaviour, *, argv: Sequence[str] | None = None) -> int:
        """Turn this process into a daemon, and give its pid. Open files and ports, then `stay`."""
        argv = tuple(argv or self.record.argv)
        self.change(argv=argv, name=self.name[:15], behaviour=behaviour, ignored=frozenset())
        return self.pid

    def stay(self) -> NoReturn:
        """Leave the rest to the daemon's behaviour: the process lives on until a signal ends it."""
        self.table.drop_routine(self.pid)
        raise Ended

    def fork_daemon(self, behaviour: Behaviour, *, argv: Sequence[str] | None = None) -> int:
        """Leave a daemon behind, in the same unit, and give its pid. This program goes on."""
        record = self.record
        daemon = ProcessRecord(
            tuple(argv or record.argv), self.name, self.cred, env=self.env, unit=record.unit,
            nice=record.nice, limits=record.limits, view=record.view, behaviour=behaviour,
            scheduling=record.scheduling,
        )  # fmt: skip
        return self.table.add(daemon).pid


def text_lines(data: bytes) -> list[str]:
    """Split on newlines only, as Unix tools do, with no empty line after the last."""
    lines = decode(data).split("\n")
    return lines[:-1] if lines[-1] == "" else lines
