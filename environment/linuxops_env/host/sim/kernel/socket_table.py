"""Every socket of a machine, as ss, netstat, lsof and /proc/net show them."""

from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.descriptors import shown_inode
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.network import Listener, Socket

_FIRST_LISTENER: Final = 14_000
_FIRST_OF_THE_SYSTEM: Final = 13_000
_JOURNALD: Final = "systemd-journal"
# The system's own, which are there to be seen: the path, the state, and who holds it as what.
_OF_THE_SYSTEM: Final = (
    ("/run/systemd/notify", "ESTAB", {"systemd": 14}),
    ("/run/systemd/private", "LISTEN", {"systemd": 17}),
    ("/run/systemd/userdb/io.systemd.DynamicUser", "LISTEN", {"systemd": 18}),
    ("/run/systemd/io.system.ManagedOOM", "LISTEN", {"systemd": 19}),
    ("/run/systemd/journal/syslog", "UNCONN", {"systemd": 26, "rsyslogd": 3}),
    ("/run/systemd/journal/dev-log", "ESTAB", {"systemd": 28, _JOURNALD: 3}),
    ("/run/systemd/journal/socket", "ESTAB", {"systemd": 29, _JOURNALD: 4}),
    ("/run/systemd/journal/stdout", "LISTEN", {"systemd": 30, _JOURNALD: 5}),
    ("/run/systemd/journal/io.systemd.journal", "LISTEN", {_JOURNALD: 7}),
    ("/run/dbus/system_bus_socket", "LISTEN", {"systemd": 36, "dbus-daemon": 3}),
)
# By ss's name for a state: that of netstat and lsof, and the kernel's number.
STATES: Final = {
    "ESTAB": ("ESTABLISHED", 1),
    "FIN-WAIT-2": ("FIN_WAIT2", 5),
    "UNCONN": ("CLOSE", 7),
    "CLOSE-WAIT": ("CLOSE_WAIT", 8),
    "LISTEN": ("LISTEN", 10),
}


class Entry(NamedTuple):
    """`holders` has a pid and a descriptor for each use, oldest first.

    A Unix socket's `local` is its path, if it has one, and its file's inode. `queued` counts bytes
    received, or a listener's connections that wait.
    """

    protocol: str
    state: str
    local: tuple[str, int]
    remote: tuple[str, int]
    inode: int
    holders: tuple[tuple[int, int], ...]
    uid: int = 0
    queued: int = 0
    backlog: int = 0
    peer_inode: int = 0
    dual_stack: bool = False
    is_datagram: bool = False

    @property
    def is_ipv6(self) -> bool:
        return self.protocol == "tcp" and ":" in self.local[0]


def socket_table(machine: Machine) -> list[Entry]:
    """Unix sockets, then IPv4, then IPv6; listeners before connections."""
    network, live = machine.network, machine.processes.live
    uses: dict[int, list[tuple[int, int]]] = {}
    for record in live.values() if network.sockets else ():
        machine.budget.spend(1 + (len(record.fds) >> 3))
        for fd, description in record.fds.items():
            if description.ino in network.sockets and fd >= 0:
                uses.setdefault(description.ino, []).append((record.pid, fd))
    machine.budget.spend(30 + 8 * (len(network.listeners) + len(network.sockets)))
    entries = _of_the_system(machine)
    entries += [_listening(machine, each, uses.get(each.socket, [])) for each in network.listeners]
    for ino, socket in network.sockets.items():
        if socket.peer and (entry := _connected(machine, ino, socket, uses.get(ino, []))):
            entries.append(entry)
    return sorted(entries, key=lambda entry: (entry.protocol != "unix", entry.is_ipv6))


def _free(machine: Machine, pid: int, fd: int) -> tuple[int, int]:
    """A daemon's socket is not in its table of descriptors, so its number may be in use."""
    fds = machine.processes.live[pid].fds
    return pid, fd + max(fds) if fd in fds else fd


def _of_the_system(machine: Machine) -> list[Entry]:
    pids = {r.name: r.pid for r in machine.processes if r.ppid == 1 and r.unit} | {"systemd": 1}
    entries = []
    for inode, (path, state, fds) in enumerate(_OF_THE_SYSTEM, _FIRST_OF_THE_SYSTEM):
        holders = tuple(
            _free(machine, pids[name], fd)
            for name, fd in fds.items()
            if pids.get(name) in machine.processes.live
        )
        if holders:
            entry = Entry("unix", state, (path, 0), ("", 0), inode, holders)
            listens = state == "LISTEN"
            entries.append(entry._replace(backlog=4096 * listens, is_datagram=not listens))
    return entries


def _listening(machine: Machine, listener: Listener, uses: list[tuple[int, int]]) -> Entry:
    if listener.socket:
        inode = shown_inode(listener.socket)
        queued = len(machine.network.sockets[listener.socket].queue)
    else:
        inode, queued = _FIRST_LISTENER + 2 * listener.port + (":" in listener.address), 0
        alive = [pid for pid in listener.holders if pid in machine.processes.live]
        uses = [_free(machine, pid, listener.fd) for pid in alive]
    nowhere = "" if listener.protocol == "unix" else "::" if ":" in listener.address else "0.0.0.0"
    return Entry(
        listener.protocol, "LISTEN", (listener.address, listener.port), (nowhere, 0), inode,
        tuple(uses), listener.uid, queued, listener.backlog, dual_stack=listener.dual_stack,
    )  # fmt: skip


def _connected(
    machine: Machine, ino: int, socket: Socket, uses: list[tuple[int, int]]
) -> Entry | None:
    pipe, listener = machine.processes.descriptions.pipes[ino], socket.listener
    local, remote, state = socket.local, socket.remote, "ESTAB"
    if listener.protocol == "unix":
        local = (listener.address, listener.port) if socket.is_servers else local
    elif pipe.has_ended and not socket.can_send:
        return None
    else:
        state = "CLOSE-WAIT" if pipe.has_ended else state if socket.can_send else "FIN-WAIT-2"
        if socket.is_servers and listener.dual_stack and ":" not in local[0]:
            local, remote = (f"::ffff:{local[0]}", local[1]), (f"::ffff:{remote[0]}", remote[1])
    queued = len(pipe.buffer) + (state == "CLOSE-WAIT")
    return Entry(
        listener.protocol, state, local, remote, shown_inode(ino) if uses else 0, tuple(uses),
        socket.uid, queued, peer_inode=shown_inode(socket.peer[1]) if socket.peer else 0,
    )  # fmt: skip


def traffic(machine: Machine) -> tuple[int, int]:
    """Loopback's packets and bytes, reckoned from the number of connections."""
    count = machine.cluster.network.connections
    return 10 * count, 1400 * count
