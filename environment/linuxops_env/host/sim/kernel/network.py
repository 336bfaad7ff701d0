"""Who listens where, and who is connected to whom. Loopback is the host's only interface."""

import errno
import stat
from collections.abc import Sequence
from typing import TYPE_CHECKING, Final, NamedTuple

from linuxops_env.host.formats.acl import WRITE
from linuxops_env.host.formats.parse_cache import file_cache
from linuxops_env.host.sim.kernel import tunables
from linuxops_env.host.sim.kernel.clock import Event
from linuxops_env.host.sim.kernel.descriptors import Description, Descriptions
from linuxops_env.host.sim.kernel.files import Files, decode
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.paths import permits
from linuxops_env.host.sim.kernel.pipes import Pipe

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.machine import Machine

ANY_ADDRESSES: Final = ("0.0.0.0", "::")
MAX_LISTENERS: Final = 1024
MAX_SOCKETS: Final = 4096
MAX_SERVICES_BYTES: Final = 2**16


class Listener(NamedTuple):
    """`heirs` are the children that inherited the socket. It closes when its last holder ends.

    The protocol is "tcp" or "unix". A Unix socket's address is its path, and its port its inode.
    One that is a descriptor has that descriptor's inode as `socket`, and no `pid` or `heirs`.
    """

    address: str
    port: int
    pid: int
    backlog: int = 128
    protocol: str = "tcp"
    fd: int = 3
    heirs: tuple[int, ...] = ()
    dual_stack: bool = False
    shares_port: bool = False
    socket: int = 0
    uid: int = 0

    @property
    def holders(self) -> tuple[int, ...]:
        return (self.pid, *self.heirs)

    def accepts(self, address: str) -> bool:
        if (":" in address) != (":" in self.address):
            return self.dual_stack
        return self.address == address or self.address in ANY_ADDRESSES


class Connection(NamedTuple):
    """`machine` is the server's, and `address` the one that the client dialled.

    `number` counts the cluster's connections.
    """

    machine: "Machine"
    listener: Listener
    address: str
    number: int

    @property
    def port(self) -> int:
        """0 for a Unix socket."""
        return self.listener.port if self.listener.protocol == "tcp" else 0

    @property
    def client(self) -> str:
        if self.listener.protocol == "unix":
            return "unix:"
        return "::1" if ":" in self.address else "127.0.0.1"

    @property
    def client_port(self) -> int:
        return _ephemeral_port(self.number)


class Socket(NamedTuple):
    """What a descriptor leads to: one end of a connection, or a listener if it has no `peer`.

    What it has received is in the pipe that has its inode. `peer` is a machine's index and an
    inode, and `number` the connection's. `queue` has the connections not yet accepted.
    """

    listener: Listener
    local: tuple[str, int]
    remote: tuple[str, int] = ("", 0)
    peer: tuple[int, int] | None = None
    number: int = 0
    is_servers: bool = False
    uid: int = 0
    can_send: bool = True
    queue: tuple[Description, ...] = ()
    watcher: Event | None = None


def _ephemeral_port(number: int) -> int:
    return 32768 + 2 * ((4219 + 7 * number) % 14116)


def is_local(address: str) -> bool:
    return address.startswith("127.") or address == "::1" or address in ANY_ADDRESSES


def endpoint(address: str, port: int | str) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def parse_port(text: str) -> int | None:
    valid = text.isascii() and text.isdigit() and len(text) <= 5 and 0 < int(text) < 65536
    return int(text) if valid else None


def split_endpoint(text: str) -> tuple[str, str]:
    """`host`, `host:port` or `[address]:port`, as host and port. The port may be empty."""
    if text.startswith("["):
        host, _, rest = text[1:].partition("]")
        return host, rest.removeprefix(":")
    host, _, port = text.partition(":")
    return (text, "") if ":" in port else (host, port)


@file_cache(8)
def _services(content: bytes) -> dict[int, str]:
    rows = (line.partition("#")[0].split() for line in reversed(decode(content).split("\n")))
    return {
        port: row[0]
        for row in rows
        if len(row) > 1 and (port := parse_port(row[1].removesuffix("/tcp")))
    }


def service_names(files: Files) -> dict[int, str]:
    """The TCP ports that /etc/services names."""
    try:
        return _services(files.read("/etc/services", 0, MAX_SERVICES_BYTES))
    except OSError:
        return {}


def service_name(files: Files, port: int) -> str:
    return service_names(files).get(port) or str(port)


class Network:
    """A cluster's: what each machine listens on, and which machine an address leads to."""

    def __init__(self, machines: Sequence["Machine"], parent: "Network | None" = None) -> None:
        self._machines = machines
        self.listeners: dict[int, tuple[Listener, ...]] = parent.listeners.copy() if parent else {}
        self.sockets: dict[int, dict[int, Socket]] = (
            {index: own.copy() for index, own in parent.sockets.items()} if parent else {}
        )
        self.connections: int = parent.connections if parent else 0

    def machine(self, index: int) -> "Machine":
        return self._machines[index]

    def next_port(self) -> int:
        self.connections += 1
        return _ephemeral_port(self.connections) + 1

    def route(self, source: int, address: str) -> "Machine":
        if not is_local(address):
            raise fail(errno.ENETUNREACH)
        return self._machines[source]

    def accept(self, server: int, listener: Listener, address: str) -> Connection:
        self.connections += 1
        return Connection(self._machines[server], listener, address, self.connections)


class Sockets:
    """One machine's calls on the network."""

    def __init__(self, network: Network, machine_index: int) -> None:
        self._network, self._index = network, machine_index
        # By inode.
        self.sockets = network.sockets.setdefault(machine_index, {})

    @property
    def listeners(self) -> tuple[Listener, ...]:
        return self._network.listeners.get(self._index, ())

    @listeners.setter
    def listeners(self, listeners: tuple[Listener, ...]) -> None:
        self._network.listeners[self._index] = listeners

    def _setting(self, name: str) -> int:
        return tunables.number(self._network.machine(self._index), f"net.{name}")

    def check_bind(self, listener: Listener, uid: int = 0) -> None:
        """Raise what bind(2) would."""
        anywhere = ":" not in listener.address and self._setting("ipv4.ip_nonlocal_bind")
        if not (anywhere or is_local(listener.address)):
            raise fail(errno.EADDRNOTAVAIL)
        if (
            uid
            and listener.port < self._setting("ipv4.ip_unprivileged_port_start")
            and not self._has_bind_capability()
        ):
            raise fail(errno.EACCES)
        if len(self.listeners) >= MAX_LISTENERS:
            raise fail(errno.EMFILE)
        for other in self.listeners:
            if listener.shares_port and other.shares_port and other.uid == uid:
                continue
            if (other.port, other.protocol) == (listener.port, listener.protocol) and (
                other.accepts(listener.address) or listener.accepts(other.address)
            ):
                raise fail(errno.EADDRINUSE)

    def _has_bind_capability(self) -> bool:
        table = self._network.machine(self._index).processes
        caller = table.get(table.current)
        return caller is not None and caller.view is not None and caller.view.binds_low_ports

    def check_room(self) -> None:
        if len(self.sockets) >= MAX_SOCKETS:
            raise fail(errno.ENOBUFS)

    def free_port(self) -> int:
        taken = {listener.port for listener in self.listeners}
        while (port := self._network.next_port()) in taken:
            pass
        return port

    def holders(self, listener: Listener) -> tuple[int, ...]:
        if not listener.socket:
            return listener.holders
        records = self._network.machine(self._index).processes
        ino = listener.socket
        return tuple(r.pid for r in records if any(each.ino == ino for each in r.fds.values()))

    def listen(self, listener: Listener, uid: int = 0) -> None:
        self.check_bind(listener, uid)
        backlog = min(listener.backlog, self._setting("core.somaxconn"))
        self.listeners += (listener._replace(backlog=backlog, uid=uid),)

    def check_bind_unix(self, files: Files, path: str) -> None:
        if files.find(path, follow=False):
            raise fail(errno.EADDRINUSE)
        directory = files.stat(files.absolute(path).rpartition("/")[0] + "/.")
        if not files.allows(directory, WRITE):
            raise fail(errno.EACCES)

    def listen_unix(self, files: Files, listener: Listener) -> None:
        """Create the socket's file too. It outlasts the listener, as on Linux."""
        if len(self.listeners) >= MAX_LISTENERS:
            raise fail(errno.EMFILE)
        try:
            inode = files.mknod(listener.address, stat.S_IFSOCK | 0o777)
        except FileExistsError:
            raise fail(errno.EADDRINUSE) from None
        self.listeners += (listener._replace(port=inode.ino, protocol="unix"),)

    def close(self, listener: Listener) -> None:
        self.listeners = tuple(other for other in self.listeners if other != listener)

    def inherit(self, parent: int, child: int) -> None:
        self.listeners = tuple(
            listener._replace(heirs=(*listener.heirs, child))
            if listener.pid == parent
            else listener
            for listener in self.listeners
        )

    def release(self, pid: int) -> None:
        for each in self.listeners:
            if pid == each.pid or pid in each.heirs:
                return self._pass_on(pid)
        return None

    def _pass_on(self, pid: int) -> None:
        """Leave a process's listeners to their other holders."""
        kept = []
        for listener in self.listeners:
            if listener.pid != pid and pid not in listener.heirs:
                kept.append(listener)
            elif left := [holder for holder in listener.holders if holder != pid]:
                kept.append(listener._replace(pid=left[0], heirs=tuple(left[1:])))
        self.listeners = tuple(kept)

    def connect(self, address: str, port: int) -> Connection:
        """Raises what connect(2) would."""
        server = self._network.route(self._index, address)
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        for listener in server.network.listeners:
            if (listener.port, listener.protocol) == (port, "tcp") and listener.accepts(address):
                return self._network.accept(server.index, listener, address)
        raise fail(errno.ECONNREFUSED)

    def connect_unix(self, files: Files, path: str) -> Connection:
        inode = files.stat(path)
        if not permits(files.cred, inode, WRITE):
            raise fail(errno.EACCES, path)
        for listener in self.listeners if stat.S_ISSOCK(inode.mode) else ():
            if (listener.port, listener.protocol) == (inode.ino, "unix"):
                return self._network.accept(self._index, listener, listener.address)
        raise fail(errno.ECONNREFUSED, path)

    # Connected sockets, by inode

    def _peer(self, ino: int) -> tuple[Descriptions, Pipe | None]:
        """Where what is sent arrives, unless that end has closed."""
        index, peer = self.sockets[ino].peer or (self._index, 0)
        descriptions = self._network.machine(index).processes.descriptions
        return descriptions, descriptions.pipes.get(peer)

    def send(self, ino: int, data: bytes) -> None:
        socket = self.sockets.get(ino)
        if socket is None or socket.peer is None or not socket.can_send:
            raise fail(errno.EPIPE)
        descriptions, pipe = self._peer(ino)
        if pipe is not None:
            descriptions.put(pipe, data)
        elif socket.listener.protocol == "unix":
            raise fail(errno.EPIPE)
        else:
            # TCP learns that the peer has gone only from the answer to this.
            self.sockets[ino] = socket._replace(can_send=False)

    def is_full(self, ino: int) -> bool:
        pipe = self._peer(ino)[1]
        return pipe is not None and pipe.is_overfull

    def pipe_filled(self, ino: int) -> int:
        """The pipe that the socket has overfilled, if it is this machine's; else 0."""
        index, peer = self.sockets[ino].peer or (self._index, 0)
        return peer if index == self._index and self.is_full(ino) else 0

    def shut(self, ino: int) -> None:
        self.sockets[ino] = self.sockets[ino]._replace(can_send=False)
        descriptions, pipe = self._peer(ino)
        if pipe is not None:
            pipe.writers = 0
            descriptions.stir(pipe)

    def hang_up(self, ino: int) -> None:
        """Its last descriptor has closed."""
        if ino not in self.sockets:
            return
        self.shut(ino)
        socket = self.sockets.pop(ino)
        if socket.peer is None:
            self.close(socket.listener)
            self._network.machine(self._index).processes.descriptions.release(socket.queue)
