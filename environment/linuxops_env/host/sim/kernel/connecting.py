"""Sockets as descriptors, for programs that speak in bytes.

Read and write one as any other descriptor. What these functions open has no holder yet: `adopt`
it, or put it in a process's table.
"""

import errno
from dataclasses import dataclass
from typing import TYPE_CHECKING

from linuxops_env.host.sim.kernel.clock import Event
from linuxops_env.host.sim.kernel.descriptors import Description
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.network import Connection, Listener, Socket
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import Behaviour, ProcessRecord

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.machine import Machine


@dataclass(frozen=True)
class Acceptor(Behaviour):
    """A daemon that is handed each connection to its listeners, and need not call `accept`."""

    def on_connection(self, machine: "Machine", process: ProcessRecord, end: Description) -> None:
        """The server's end closes afterwards, unless it is now in some process's table."""


@dataclass(frozen=True)
class _Outlet:
    ino: int

    def write(self, machine: "Machine", process: ProcessRecord, data: bytes) -> None:
        machine.network.send(self.ino, data)


def _new_socket(machine: "Machine", uid: int) -> Description:
    machine.budget.spend(10)
    end = machine.processes.descriptions.open_socket(uid)
    return end._replace(sink=_Outlet(end.ino))


# Clients


def connect(process: Process, address: str, port: int) -> Description:
    """Raises what connect(2) would."""
    return open_stream(process, process.machine.network.connect(address, port))


def connect_unix(process: Process, path: str) -> Description:
    return open_stream(process, process.machine.network.connect_unix(process.files, path))


def open_stream(process: Process, connection: Connection) -> Description:
    """The client's end. The server's is queued for `accept`, or handed to its daemon."""
    server, listener = connection.machine, connection.listener
    near, far = open_ends(process, connection)
    descriptions = server.processes.descriptions
    descriptions.hold((far,))
    if listener.socket:
        listening = server.network.sockets[listener.socket]
        server.network.sockets[listener.socket] = listening._replace(queue=(*listening.queue, far))
        descriptions.stir(descriptions.pipes[listener.socket])
        if listening.watcher is not None:
            server.schedule(server.clock.now, listening.watcher)
        return near
    try:
        record = acceptor_of(connection)
        if record is not None and isinstance(record.behaviour, Acceptor):
            record.behaviour.on_connection(server, record, far)
    finally:
        descriptions.release((far,))
    return near


def open_ends(process: Process, connection: Connection) -> tuple[Description, Description]:
    """The client's end and the server's, of which the server has not been told."""
    client, server, listener = process.machine, connection.machine, connection.listener
    client.network.check_room()
    near, far = _new_socket(client, process.cred.uid), _new_socket(server, listener.uid)
    dialled, caller = (connection.address, connection.port), ("", 0)
    if listener.protocol == "tcp":
        caller = (connection.client, connection.client_port)
    client.network.sockets[near.ino] = Socket(
        listener, caller, dialled, (server.index, far.ino), connection.number, uid=near.uid
    )
    server.network.sockets[far.ino] = Socket(
        listener, dialled, caller, (client.index, near.ino), connection.number, True, far.uid
    )
    return near, far


def acceptor_of(connection: Connection) -> ProcessRecord | None:
    """The daemon's process that takes a connection: the oldest worker that is not stopped."""
    listener, live = connection.listener, connection.machine.processes.live
    holders = [live[pid] for pid in listener.heirs or listener.holders if pid in live]
    return min(holders, key=lambda holder: holder.stopped, default=None)


# Servers


def listen(
    machine: "Machine", files: Files, listener: Listener, watcher: Event | None = None
) -> Description:
    """bind(2) and listen(2), as the owner of `files`. It listens until its last descriptor closes.

    The listener's `pid` is not used, and a TCP port of 0 is any free one. `watcher` fires for each
    connection that is queued.
    """
    network, uid = machine.network, files.cred.uid
    network.check_room()
    if listener.protocol == "tcp" and not listener.port:
        listener = listener._replace(port=network.free_port())
    end, descriptions = _new_socket(machine, uid), machine.processes.descriptions
    listener = listener._replace(pid=0, socket=end.ino, uid=uid)
    try:
        if listener.protocol == "unix":
            network.listen_unix(files, listener)
        else:
            network.listen(listener, uid)
    except OSError:
        descriptions.hold((end,))
        descriptions.release((end,))
        raise
    local = (listener.address, listener.port)
    network.sockets[end.ino] = Socket(network.listeners[-1], local, uid=uid, watcher=watcher)
    return end


def accept(process: Process, fd: int) -> int | None:
    """A descriptor for the next connection, or None if the routine must WAIT."""
    listening, descriptions = process.description(fd), process.table.descriptions
    if socket_of(process, fd).peer is not None:
        raise fail(errno.EINVAL)
    end = take_queued(process.machine, listening)
    if end is None:
        descriptions.pipes[listening.ino].notify(process.pid)
        return None
    try:
        return process.adopt(end)
    finally:
        descriptions.release((end,))


def take_queued(machine: "Machine", listening: Description) -> Description | None:
    """The oldest connection that waits. It is held, so `release` it once it has been handed on."""
    sockets = machine.network.sockets
    socket = sockets[listening.ino]
    if not socket.queue:
        return None
    sockets[listening.ino] = socket._replace(queue=socket.queue[1:])
    return socket.queue[0]


# Either


def socket_of(process: Process, fd: int) -> Socket:
    """Its `local` and `remote` are what getsockname(2) and getpeername(2) give."""
    socket = process.machine.network.sockets.get(process.description(fd).ino)
    if socket is None:
        raise fail(errno.ENOTSOCK)
    return socket


def connection_of(machine: "Machine", end: Description) -> Connection:
    """From the server's end."""
    socket = machine.network.sockets[end.ino]
    return Connection(machine, socket.listener, socket.local[0], socket.number)


def shutdown(process: Process, fd: int) -> None:
    """Send no more: the peer reads to the end, and can still answer."""
    if socket_of(process, fd).peer is None:
        raise fail(errno.ENOTCONN)
    process.machine.network.shut(process.description(fd).ino)


def send(process: Process, fd: int, data: bytes) -> bool:
    """Write to a socket or pipe, with no SIGPIPE, and say whether it still has a reader.

    The process is not held back afterwards, so it can go on reading. It should ask `has_room`.
    """
    description, descriptions = process.description(fd), process.table.descriptions
    process.machine.budget.spend_bytes(len(data))
    process.has_written = True
    try:
        if description.sink is None:
            descriptions.put(descriptions.pipes[description.ino], data)
        else:
            process.machine.network.send(description.ino, data)
    except BrokenPipeError:
        return False
    return True


def has_room(process: Process, fd: int) -> bool:
    """Of a socket or pipe. Nothing announces room, so wait for it with `polls`."""
    description = process.description(fd)
    if description.sink is not None:
        return not process.machine.network.is_full(description.ino)
    pipe = process.table.descriptions.pipes[description.ino]
    return not (pipe.readers and pipe.is_overfull)


def has_hung_up(process: Process, fd: int) -> bool:
    """Whether the peer will send no more, whatever is still to be read."""
    return process.table.descriptions.pipes[process.description(fd).ino].has_ended


def is_readable(process: Process, fd: int) -> bool:
    """poll(2), for any descriptor. If it is not, the process is woken when it may be."""
    description = process.description(fd)
    if description.kind != "pipe":
        return True
    pipe = process.table.descriptions.pipes[description.ino]
    socket = process.machine.network.sockets.get(description.ino)
    if pipe.buffer or pipe.has_ended or (socket is not None and socket.queue):
        return True
    pipe.notify(process.pid)
    return False
