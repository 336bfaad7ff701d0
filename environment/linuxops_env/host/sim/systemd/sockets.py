"""Socket units: init listens, and starts a service when somebody connects."""

import errno
import stat
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Final

from linuxops_env.host.formats.unit_syntax import Name
from linuxops_env.host.sim.kernel import connecting
from linuxops_env.host.sim.kernel.descriptors import Description
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.journal_entries import ERROR, WARNING
from linuxops_env.host.sim.kernel.network import Listener, endpoint
from linuxops_env.host.sim.systemd.lifecycle import Lifecycle, Trigger
from linuxops_env.host.sim.systemd.state import State
from linuxops_env.host.sim.systemd.unit import Unit
from linuxops_env.host.sim.systemd.values import listen_address

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.machine import Machine
    from linuxops_env.host.sim.systemd.manager import UnitManager

_FIRST_FD: Final = 40
_MOST_BACKLOG: Final = 4096


def _keep(machine: "Machine", state: State, end: Description) -> None:
    taken = machine.processes.live[1].fds
    fd = next(fd for fd in range(_FIRST_FD, _FIRST_FD + len(taken) + 1) if fd not in taken)
    machine.processes.set_descriptors(1, {fd: end})
    state.fds += (fd,)


def _ends(machine: "Machine", state: State) -> list[Description]:
    return [machine.processes.live[1].fds[fd] for fd in state.fds]


def close_descriptors(machine: "Machine", state: State) -> None:
    if state.fds:
        machine.processes.set_descriptors(1, dict.fromkeys(state.fds))
        state.fds = ()


def sockets_for(manager: "UnitManager", service: Unit) -> list[tuple[str, Description]]:
    """What a service is handed, each with its name."""
    if own := _ends(manager.machine, manager.state(service.name)):
        return [("connection", own[0])]
    names = [*manager.naming(service.name, "Triggers"), *service.lists.get("Sockets", ())]
    return [
        (manager.loaded[name].values.get("FileDescriptorName", name), end)
        for name in dict.fromkeys(names)
        if name.endswith(".socket")
        for end in _ends(manager.machine, manager.state(name))
    ]


def connections(manager: "UnitManager", socket: str) -> list[str]:
    """The services that serve the connections of a socket with Accept=yes."""
    states = ((name, manager.state(name)) for name in manager.loaded)
    return [name for name, state in states if state.trigger == socket and state.fds]


class SyslogSocket(Lifecycle):
    """Its messages go through the journal, which says when one finds no reader."""

    def start(self) -> None:
        if self.has_unit_to_trigger():
            self.enter("running")


class Socket(Trigger):
    def start(self) -> None:
        for name in self.unit.related("Triggers"):
            if self.manager.load(name).load != "loaded":
                self.say(f"Socket service {name} not loaded, refusing.", ERROR)
                return
            if not self.manager.state(name).is_down:
                self.say(f"Socket service {name} already active, refusing.", ERROR)
                return
        self.state.result = "success"
        for setting in self.unit.lists["Listen"]:
            address, port = listen_address(setting.partition("=")[2]) or ("", 0)
            try:
                self._listen(address, port)
            except OSError as error:
                shown = endpoint(address, port) if port else address
                self.say(f"Failed to create listening socket ({shown}): {error.strerror}", ERROR)
                self.say(f"Failed to listen on sockets: {error.strerror}", WARNING)
                self.end("resources")
                return
        if "SocketUser" in self.unit.values or "SocketGroup" in self.unit.values:
            # systemd forks to change the owner, so the start is not over at once.
            self.manager.say(self.unit.name, f"Starting {self.unit.title}...")
        self.enter("listening")

    def _listen(self, address: str, port: int) -> None:
        machine, values, files = self.machine, self.unit.values, self.machine.files
        both = address == "::" and values.get("BindIPv6Only") != "ipv6-only"
        backlog = min(int(values.get("Backlog", _MOST_BACKLOG)), _MOST_BACKLOG)
        listener = Listener(address, port, 0, backlog, "tcp" if port else "unix", dual_stack=both)
        if not port:
            files.makedirs(
                address.rpartition("/")[0] or "/", int(values.get("DirectoryMode", "755"), 8)
            )
            if (stale := files.find(address, follow=False)) and not stale.is_dir:
                files.unlink(address)
        watcher = self.manager.stirring(self.unit.name)
        _keep(machine, self.state, connecting.listen(machine, files, listener, watcher))
        if not port:
            files.chmod(address, int(values.get("SocketMode", "666"), 8))
            files.chown(address, *self._owner())

    def _owner(self) -> tuple[int, int]:
        accounts, values = self.machine.accounts, self.unit.values
        uid = accounts.uid(values.get("SocketUser", "0"))
        user = None if uid is None else accounts.user_by_id.get(uid)
        gid = accounts.gid(values["SocketGroup"]) if "SocketGroup" in values else user and user.gid
        if user is None or gid is None:
            raise fail(errno.ESRCH)
        return user.uid, gid

    def end(self, result: str) -> None:
        files = self.machine.files
        close_descriptors(self.machine, self.state)
        for setting in self.unit.lists.get("Listen", ()) if self.unit.flag("RemoveOnStop") else ():
            with suppress(OSError):
                if stat.S_ISSOCK(files.lstat(path := setting.partition("=")[2]).mode):
                    files.unlink(path)
        super().end(result)

    def stirred(self) -> None:
        sockets = self.machine.network.sockets
        for end in _ends(self.machine, self.state):
            while self.state.sub == "listening" and sockets[end.ino].queue:
                if not self.within_trigger_limit(200 if self.unit.flag("Accept") else 20):
                    return
                if self.unit.flag("Accept"):
                    self._accept(end)
                else:
                    self.trigger(self.unit.related("Triggers")[0])

    def _accept(self, listening: Description) -> None:
        end = connecting.take_queued(self.machine, listening)
        count = len(connections(self.manager, self.unit.name))
        if end is None:
            return
        if count >= int(self.unit.values.get("MaxConnections", 64)):
            self.say(f"Too many incoming connections ({count}), dropping connection.", WARNING)
        else:
            self._serve(end)
        self.machine.processes.descriptions.release((end,))

    def _serve(self, end: Description) -> None:
        manager, socket = self.manager, self.machine.network.sockets[end.ino]
        is_tcp = socket.listener.protocol == "tcp"
        ends = [f"{address}:{port}" for address, port in (socket.local, socket.remote)]
        instance = "-".join([str(self.state.accepted), *(ends if is_tcp else ["unknown"])])
        name = f"{Name.of(self.unit.name).prefix}@{instance}.service"
        self.state.accepted += 1
        if problem := manager.jobs.try_request(manager.load(name).name, "start"):
            self.say(f"Failed to queue service startup job: {problem}", WARNING)
            self.end("resources")
            return
        service, state = manager.loaded[name], manager.edit(name)
        state.trigger = self.unit.name
        _keep(self.machine, state, end)
        if is_tcp:
            peer, own = endpoint(*socket.remote), service.values.get("Description")
            values = {**service.values, "Description": f"{own} ({peer})" if own else peer}
            manager.loaded[name] = replace(service, values=values)
            state.trigger_env = {
                "REMOTE_ADDR": socket.remote[0],
                "REMOTE_PORT": str(socket.remote[1]),
            }

    def triggered_changed(self, name: str) -> None:
        state = self.manager.state(name)
        if not self.state.is_up or name in self.manager.jobs.pending:
            return
        if state.hit_start_limit:
            self.end("service-start-limit-hit")
        elif state.is_down or state.sub == "auto-restart":
            self.enter("listening")
            # A moment later, so that a service that never accepts still lets the clock move.
            self.machine.schedule(
                self.machine.clock.now + 0.01, self.manager.stirring(self.unit.name)
            )
        elif state.sub == "running":
            self.enter("running")
