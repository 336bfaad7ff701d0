"""A session, once the login has succeeded: sshd's processes, and the client's end.

The two talk over their socket in frames: a kind, a length and the data.
"""

import copy
from collections.abc import Iterator, Mapping
from typing import Final, NamedTuple, Self

from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.sim.kernel import connecting
from linuxops_env.host.sim.kernel.descriptors import NULL
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.kernel.signals import SIGPIPE
from linuxops_env.host.sim.kernel.waiting import WAIT, YIELD, Wait
from linuxops_env.host.sim.services.ssh.daemon import Log
from linuxops_env.host.sim.services.ssh.logins import Login, Plan
from linuxops_env.host.sim.services.ssh.server_config import Settings

FAILED: Final = 255
# The first three are data for those descriptors, where none at all is the end.
_INPUT, _OUTPUT, _ERRORS, _STATUS, _STOP_OUTPUT, _GOODBYE = range(6)
_HEADER: Final = 5
_SOCKET: Final = 4
_ENDING_SIGNALS: Final = frozenset((1, 2, 3, 15))


class _Framed(Routine):
    def __init__(self, fd: int) -> None:
        self.fd, self.heard, self.is_cut_off = fd, b"", False

    def copy(self) -> Self:
        return copy.copy(self)

    def tell(self, process: Process, kind: int, data: bytes = b"") -> None:
        connecting.send(process, self.fd, bytes([kind]) + len(data).to_bytes(4) + data)

    def listen(self, process: Process) -> Iterator[tuple[int, bytes]]:
        data = process.read_some(self.fd)
        self.heard, self.is_cut_off = self.heard + (data or b""), data == b""
        while len(self.heard) >= (end := _HEADER + int.from_bytes(self.heard[1:_HEADER])):
            process.machine.budget.spend(2 + (len(self.heard) >> 14))
            kind, data, self.heard = self.heard[0], self.heard[_HEADER:end], self.heard[end:]
            yield kind, data


class _Visitor(NamedTuple):
    """What the log says of a session when it ends."""

    name: str
    peer: str
    listener: ProcessRecord
    settings: Settings

    def log(self, process: Process) -> Log:
        return Log(process.machine, self.listener, self.settings, process.pid)

    def close_session(self, process: Process) -> None:
        if self.settings.yes("usepam"):
            self.log(process).send(f"pam_unix(sshd:session): session closed for user {self.name}")


class _Monitor(Routine):
    """`sshd: NAME [priv]`, which stays root while its child serves another user."""

    def __init__(self, serving: "_Serving", cred: Credentials) -> None:
        self.serving, self.cred, self.child = serving, cred, 0

    def copy(self) -> Self:
        return copy.copy(self)

    def resume(self, process: Process) -> int | Wait:
        visitor = self.serving.visitor
        if not self.child:
            self.child = process.fork(self.serving.copy())
            process.table.update(self.child, cred=self.cred, argv=(self.serving.title,))
        if process.reap(self.child) is None:
            return WAIT
        visitor.close_session(process)
        return 0


class _Serving(_Framed):
    """`sshd: NAME@notty`. The session lasts until nothing has the command's output open."""

    def __init__(self, visitor: _Visitor, plan: Plan | None, is_alone: bool) -> None:
        super().__init__(_SOCKET)
        self.visitor, self.plan, self.is_alone = visitor, plan, is_alone
        self.title = f"sshd: {visitor.name}" + "@notty" * (plan is not None)
        self.pipes: Mapping[int, int] = {}
        self.child = 0
        self.status: int | None = None

    def resume(self, process: Process) -> int | Wait:
        if self.plan is not None:
            self._start(process, self.plan)
            self.plan = None
        while True:
            if self._takes_input(process):
                for kind, data in self.listen(process):
                    if kind == _GOODBYE:
                        return self._end(process, politely=True)
                    self._obey(process, kind, data)
            if self.is_cut_off or connecting.has_hung_up(process, self.fd):
                if not self._takes_input(process):
                    self._close(process, _INPUT)
                if self.is_cut_off:
                    return self._end(process, politely=False)
            moved = self._pass_on(process, _OUTPUT) | self._pass_on(process, _ERRORS)
            if process.should_yield():
                return YIELD
            if not (
                moved or (self._takes_input(process) and connecting.is_readable(process, self.fd))
            ):
                break
        if self.child and (how := process.reap(self.child)):
            self.child, self.status = 0, FAILED if how.signal else how.shell_status
        if self.status is not None and not self.pipes.keys() - {_INPUT}:
            self.tell(process, _STATUS, bytes([self.status]))
            return self._end(process, politely=True)
        return Wait(
            polls=not (self._takes_input(process) and connecting.has_room(process, self.fd))
        )

    def _start(self, process: Process, plan: Plan) -> None:
        self.tell(process, _OUTPUT, plan.output)
        self.tell(process, _ERRORS, plan.errors)
        if not plan.argv:
            self.status = 1
            return
        (its_input, feed), (output, its_output), (errors, its_errors) = (
            process.pipe() for _ in range(3)
        )
        self.pipes = {_INPUT: feed, _OUTPUT: output, _ERRORS: errors}
        fds = {0: its_input, 1: its_output, 2: its_errors, self.fd: None}
        if plan.limits is not None:
            process.change(limits=plan.limits)
        try:
            self.child = process.spawn(
                plan.argv, path=plan.shell, cred=plan.cred, env=plan.env, cwd=plan.cwd, fds=fds
            )
            process.table.update(self.child, session=self.child, group=self.child)
        except OSError as error:
            self.tell(process, _ERRORS, encode(f"{plan.shell}: {error.strerror}\n"))
            self.status = 1
        for fd in (its_input, its_output, its_errors):
            process.close(fd)

    def _takes_input(self, process: Process) -> bool:
        return _INPUT not in self.pipes or connecting.has_room(process, self.pipes[_INPUT])

    def _obey(self, process: Process, kind: int, data: bytes) -> None:
        if kind == _STOP_OUTPUT:
            self._close(process, _OUTPUT)
        elif _INPUT in self.pipes and not (
            data and connecting.send(process, self.pipes[_INPUT], data)
        ):
            self._close(process, _INPUT)

    def _pass_on(self, process: Process, kind: int) -> bool:
        if kind not in self.pipes or not connecting.has_room(process, self.fd):
            return False
        data = process.read_some(self.pipes[kind])
        if data:
            self.tell(process, kind, data)
        elif data is not None:
            self._close(process, kind)
        return bool(data)

    def _close(self, process: Process, kind: int) -> None:
        if kind in self.pipes:
            process.close(self.pipes[kind])
            self.pipes = {other: fd for other, fd in self.pipes.items() if other != kind}

    def _end(self, process: Process, politely: bool) -> int:
        visitor, log = self.visitor, self.visitor.log(process)
        if politely:
            log(f"Received disconnect from {visitor.peer}:11: disconnected by user")
            log(f"Disconnected from user {visitor.name} {visitor.peer}")
        if self.is_alone:
            visitor.close_session(process)
        return 0


class Session(_Framed):
    """The client's end. `plan` is None if nothing is to run, as with `ssh -N`."""

    def __init__(self, process: Process, login: Login, plan: Plan | None, sends: bool) -> None:
        near, far = connecting.open_ends(process, login.connection)
        super().__init__(process.adopt(near))
        self.sends, self.is_remote = sends, login.machine is not process.machine
        self.shows_output = True
        # What it says when the server goes away, and when the command ends.
        self.lament = self.farewell = ""
        table, listener, pid = login.machine.processes, login.log.listener, login.log.pid
        visitor, cred = (
            _Visitor(login.name, login.peer, listener, login.settings),
            login.files().cred,
        )
        serving = _Serving(visitor, plan, is_alone=not cred.uid)
        title = f"sshd: {login.name} [priv]" if cred.uid else serving.title
        # On one machine it is part of the client's job, which the step waits for and may cut short.
        job = pid if self.is_remote else process.record.job
        table.enter(
            ProcessRecord(
                (title,), "sshd", listener.cred, ppid=listener.pid, unit=listener.unit,
                fds={0: NULL, 1: NULL, 2: NULL, _SOCKET: far}, pid=pid, started=process.now,
                session=pid, group=pid, job=job, nice=listener.nice, limits=listener.limits,
                program="sshd", view=listener.view,
            )
        )  # fmt: skip
        table.give(pid, _Monitor(serving, cred) if cred.uid else serving)
        table.wake(pid)
        if not sends:
            self.tell(process, _INPUT)

    def take_over_signals(self, process: Process) -> None:
        ignored = process.record.ignored
        process.change(caught=_ENDING_SIGNALS - ignored, ignored=ignored | {SIGPIPE})

    def resume(self, process: Process) -> int | Wait:
        if process.take_signals():
            self.tell(process, _GOODBYE)
            return FAILED
        while True:
            for kind, data in self.listen(process):
                if kind == _STATUS:
                    process.write(self.farewell.format(data[0]), 2)
                    return data[0]
                self.show(process, kind, data)
            if self.is_cut_off:
                process.write(self.lament, 2)
                return FAILED
            sent = self._send(process)
            if process.should_yield():
                return YIELD
            if not (sent or connecting.is_readable(process, self.fd)):
                is_held_up = self.sends and not connecting.has_room(process, self.fd)
                return Wait(polls=is_held_up, patient=self.is_remote)

    def show(self, process: Process, fd: int, data: bytes) -> None:
        try:
            process.write(data if self.shows_output or fd != _OUTPUT else b"", fd)
        except OSError:
            self.shows_output = False
            self.tell(process, _STOP_OUTPUT)

    def _send(self, process: Process) -> bool:
        if not (self.sends and connecting.has_room(process, self.fd)):
            return False
        data = process.read_some(0) if 0 in process.record.fds else b""
        if data is not None:
            self.tell(process, _INPUT, data)
            self.sends = bool(data)
        return bool(data)


class _Silent(Session):
    output = b""

    def show(self, process: Process, fd: int, data: bytes) -> None:
        if fd == _OUTPUT:
            self.output = self.output or data
        else:
            process.write(data, fd)


def try_shell(process: Process, login: Login) -> tuple[int, bytes]:
    """For a plain function: the status of a command that does nothing, and its first output."""
    session = _Silent(process, login, login.plan(":", {}), sends=False)
    while isinstance(status := session.resume(process), Wait):
        process.wait_until(lambda: connecting.is_readable(process, session.fd), WAIT)
    process.close(session.fd)
    return status, session.output
