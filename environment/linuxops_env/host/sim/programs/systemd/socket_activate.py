"""systemd-socket-activate: listens, and runs a program for each connection as inetd does."""

import errno
from typing import Final

from linuxops_env.host.sim.kernel import connecting
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.network import (
    Listener,
    endpoint,
    parse_port,
    split_endpoint,
)
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resolver import parse_address
from linuxops_env.host.sim.kernel.routines import WAIT, Routine, Wait
from linuxops_env.host.sim.kernel.signals import Exit
from linuxops_env.host.sim.libc.options import Options, Parsed

_OPTIONS: Final = Options("l|listen= a|accept inetd E|setenv=", permute=False)
_BACKLOG: Final = 4096
_INHERITED: Final = ("TERM", "PATH", "USER", "HOME")


class _Activator(Routine):
    def __init__(self, options: Parsed, env: dict[str, str], fds: list[int]) -> None:
        self.argv, self.env, self.fds = options.operands, env, fds
        self.accepts, self.as_inetd = "a" in options, "inetd" in options

    @property
    def program(self) -> str:
        return f"{self.argv[0]} ({' '.join(self.argv)})"

    def resume(self, process: Process) -> int | Wait | Routine:
        for pid in process.table.ended_children(process.pid):
            how = process.reap(pid) or Exit()
            process.eprint(f"Child {pid} died with code {how.signal or how.shell_status}")
        for fd in self.fds:
            while connecting.is_readable(process, fd):
                process.eprint(f"Communication attempt on fd {fd}.")
                if not self.accepts:
                    return _Launch(self, self.fds)
                self._serve(process, connecting.accept(process, fd) or 0)
        return WAIT

    def _serve(self, process: Process, fd: int) -> None:
        socket = connecting.socket_of(process, fd)
        if socket.listener.protocol == "tcp":
            ends = f"{endpoint(*socket.remote)} to {endpoint(*socket.local)}"
            process.eprint(f"Connection from {ends}")
        pid = process.fork(_Launch(self, [3]), {3: fd})
        # Each connection is paced, and cut short, on its own.
        process.table.update(pid, job=pid)
        process.eprint(f"Spawned {self.program} as PID {pid}.")
        process.close(fd)


class _Launch(Routine):
    """Becomes the program, with the sockets where it expects them."""

    def __init__(self, activator: _Activator, fds: list[int]) -> None:
        self.activator, self.fds = activator, fds

    def resume(self, process: Process) -> int | Routine:
        activator, ends = self.activator, [process.description(fd) for fd in self.fds]
        env, places = dict(activator.env), dict.fromkeys(self.fds, None) | dict(enumerate(ends, 3))
        if activator.as_inetd:
            places = dict.fromkeys(self.fds, None) | {0: ends[0], 1: ends[0]}
        else:
            env |= {"LISTEN_FDS": str(len(ends)), "LISTEN_PID": str(process.pid)}
        process.table.set_descriptors(process.pid, places)
        process.change(private=frozenset())
        process.eprint(f"Execing {activator.program}")
        try:
            return process.exec(activator.argv, env=env)
        except OSError as error:
            process.eprint(f"Failed to execp {activator.program}: {error.strerror}")
            return 1


def _listener(text: str) -> Listener:
    if text.startswith("/"):
        return Listener(text, 0, 0, _BACKLOG, "unix")
    host, port_text = ("::", text) if text.isdigit() else split_endpoint(text)
    address, port = parse_address(host), parse_port(port_text)
    if address is None or port is None:
        raise fail(errno.EINVAL)
    return Listener(address, port, 0, _BACKLOG, dual_stack=address == "::")


@command("/usr/bin/systemd-socket-activate")
def socket_activate(process: Process) -> int | Routine:
    options, fds = _OPTIONS.parse(process), []
    if not options.operands:
        process.die("command to execute is missing.")
    if not options.all("l"):
        process.eprint("No sockets to listen on specified or passed in.")
        return 1
    for text in options.all("l"):
        try:
            end = connecting.listen(process.machine, process.files, _listener(text))
        except OSError as error:
            if error.errno != errno.EINVAL:
                process.eprint(f"Failed to listen on {text}: {error.strerror}")
            process.eprint(f"Failed to open '{text}': {error.strerror}")
            return 1
        fds.append(process.adopt(end))
    env = {name: process.env[name] for name in _INHERITED if name in process.env}
    for name, equals, value in (setting.partition("=") for setting in options.all("E")):
        env[name] = value if equals else process.env.get(name, "")
    for fd in fds:
        listener = connecting.socket_of(process, fd).listener
        is_unix = listener.protocol == "unix"
        name = listener.address if is_unix else endpoint(listener.address, listener.port)
        process.eprint(f"Listening on {name} as {fd}.")
    return _Activator(options, env, fds)
