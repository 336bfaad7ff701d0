"""systemd-socket-activate: listens, and runs a program for each connection as inetd does."""

from dataclasses import dataclass
from typing import Final

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.network import (
    Connection,
    Listener,
    endpoint,
    parse_port,
    split_endpoint,
)
from linuxops_env.host.sim.kernel.process import Output, Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resolver import parse_address
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.network.http import Request, Response, Server

_OPTIONS: Final = Options("l|listen= a|accept inetd E|setenv=", permute=False)
_BACKLOG: Final = 4096
_INHERITED: Final = ("TERM", "PATH", "USER", "HOME")


@dataclass(frozen=True)
class Activator(Server):
    argv: tuple[str, ...]
    env: tuple[tuple[str, str], ...]
    on_standard_streams: bool

    def respond(
        self, client: Process, record: ProcessRecord, connection: Connection, request: Request
    ) -> Response | bytes:
        if not self.on_standard_streams:
            client.unsupported("handing a socket to a program other than by --accept --inetd")
        machine, program = client.machine, f"{self.argv[0]} ({' '.join(self.argv)})"

        def say(data: str | bytes) -> None:
            machine.processes.write(record, 2, encode(data))

        pid, output = machine.processes.next_pid(), Output()
        peer = endpoint(connection.client, connection.client_port)
        say(f"Communication attempt on fd {connection.listener.fd}.\n")
        say(f"Connection from {peer} to {endpoint(connection.address, connection.port)}\n")
        say(f"Spawned {program} as PID {pid}.\nExecing {program}\n")
        try:
            status = client.run(
                self.argv,
                cred=record.cred,
                env=dict(self.env),
                cwd=record.cwd,
                umask=record.umask,
                stdin=request.head + request.body,
                output=output,
            )
        except OSError as error:
            say(f"Failed to execp {program}: {error.strerror}\n")
            status = 1
        say(output.stream(2) + encode(f"Child {pid} died with code {status}\n"))
        return output.stream(1)


def _listener(text: str, pid: int, fd: int) -> Listener | None:
    if text.startswith("/"):
        return Listener(text, 0, pid, _BACKLOG, "unix", fd)
    host, port_text = ("::", text) if text.isdigit() else split_endpoint(text)
    address, port = parse_address(host), parse_port(port_text)
    if address is None or port is None:
        return None
    return Listener(address, port, pid, _BACKLOG, fd=fd, dual_stack=address == "::")


@command("/usr/bin/systemd-socket-activate")
def socket_activate(process: Process) -> int:
    options, network = _OPTIONS.parse(process), process.machine.network
    if not options.operands:
        process.die("command to execute is missing.")
    if not options.all("l"):
        process.eprint("No sockets to listen on specified or passed in.")
        return 1
    wanted = [(text, _listener(text, 0, fd)) for fd, text in enumerate(options.all("l"), 3)]
    for text, listener in wanted:
        if listener is None:
            process.eprint(f"Failed to open '{text}': Invalid argument")
            return 1
        try:
            if listener.port:
                network.check_bind(listener, process.cred.uid)
            else:
                network.check_bind_unix(process.files, text)
        except OSError as error:
            process.eprint(f"Failed to listen on {text}: {error.strerror}")
            process.eprint(f"Failed to open '{text}': {error.strerror}")
            return 1
    env = {name: process.env[name] for name in _INHERITED if name in process.env}
    for name, equals, value in (setting.partition("=") for setting in options.all("E")):
        env[name] = value if equals else process.env.get(name, "")
    as_inetd = "a" in options and "inetd" in options
    pid = process.become_daemon(Activator(tuple(options.operands), tuple(env.items()), as_inetd))
    for listener in (each._replace(pid=pid) for _, each in wanted if each):
        if listener.port:
            network.listen(listener, process.cred.uid)
        else:
            network.listen_unix(process.files, listener)
        name = endpoint(listener.address, listener.port) if listener.port else listener.address
        process.eprint(f"Listening on {name} as {listener.fd}.")
    return process.stay()
