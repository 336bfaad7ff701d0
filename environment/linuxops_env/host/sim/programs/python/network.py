"""The system calls under `guest/socket.monty`."""

import errno
import html
import ipaddress
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from linuxops_env.host.sim.kernel import connecting, resolver
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.network import Listener, service_names
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import WAIT, Wait
from linuxops_env.host.sim.programs.python.http_server import ERROR_PAGE


def wait_until(process: Process, deadline: float | None) -> Wait:
    """For a call that cannot go on yet. Raises TimeoutError once its time is up."""
    if deadline is None:
        return WAIT
    if process.now >= deadline:
        raise TimeoutError
    return Wait(float(deadline))


class Network:
    def __init__(self, process: Process) -> None:
        self._process = process
        self.calls: dict[str, Callable[..., Any]] = {
            "resolve": lambda name: resolver.resolve_to_dial(process.files, name + ""),
            "hosts": lambda: [tuple(entry) for entry in resolver.host_entries(process.files)],
            "services": lambda: service_names(process.files),
            "connect": self._connect,
            "bind": self._bind,
            "listen": self._listen,
            "accept": self._accept,
            "send": self._send,
            "shutdown": lambda fd: connecting.shutdown(process, fd),
            "endpoints": lambda fd: connecting.socket_of(process, fd)[1:3],
            "http_reasons": lambda: {status.value: status.phrase for status in HTTPStatus},
            "http_error": _error_page,
            "select": self._select,
        }

    def _connect(self, address: str, port: int | None) -> int:
        """No port means a Unix socket."""
        process = self._process
        try:
            if port is None:
                return process.adopt(connecting.connect_unix(process, address))
            return process.adopt(connecting.connect(process, _numeric(address), _port(port)))
        except OSError as error:
            raise fail(error.errno or errno.EIO) from None

    def _bind(self, address: str, port: int | None) -> int | None:
        """Check that it could listen there, and give the port."""
        process, network = self._process, self._process.machine.network
        if port is None:
            network.check_bind_unix(process.files, address)
            return None
        port = _port(port) or network.free_port()
        network.check_bind(Listener(_numeric(address), port, 0), process.cred.uid)
        return port

    def _listen(self, address: str, port: int | None, backlog: int) -> int:
        process = self._process
        listener = Listener(address + "", 0, 0, min(int(backlog), 4096), "unix")
        if port is not None:
            listener = listener._replace(
                address=_numeric(address),
                port=_port(port),
                protocol="tcp",
                dual_stack=address == "::",
            )
        return process.adopt(connecting.listen(process.machine, process.files, listener))

    def _accept(self, fd: int, deadline: float | None) -> int | Wait:
        accepted = connecting.accept(self._process, fd)
        return wait_until(self._process, deadline) if accepted is None else accepted

    def _send(self, fd: int, data: bytes) -> None:
        if not connecting.send(self._process, fd, data + b""):
            raise fail(errno.EPIPE)

    def _select(self, fds: list[int], deadline: float | None) -> list[int] | Wait:
        process = self._process
        process.machine.budget.spend(len(fds))
        ready = [fd for fd in fds if connecting.is_readable(process, fd)]
        if ready or (deadline is not None and process.now >= deadline):
            return ready
        return wait_until(process, deadline)


def _error_page(status: int, message: str) -> bytes:
    explanation = {each.value: each.description for each in HTTPStatus}.get(status, "???")
    return ERROR_PAGE.format(status, html.escape(message, quote=False), explanation).encode()


def _numeric(address: str) -> str:
    return str(ipaddress.ip_address(address))


def _port(port: int) -> int:
    if not isinstance(port, int):
        raise TypeError(f"{type(port).__name__!r} object cannot be interpreted as an integer")
    if not 0 <= port <= 65535:
        raise OverflowError("port must be 0-65535.")
    return port
