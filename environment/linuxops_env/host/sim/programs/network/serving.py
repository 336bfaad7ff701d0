"""A daemon's side of the connections on which a client writes raw bytes."""

from dataclasses import dataclass, field

from linuxops_env.host.sim.kernel.connecting import Acceptor, connection_of, send
from linuxops_env.host.sim.kernel.descriptors import Description
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.network import Connection
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.routines import ProgramExit, Routine, Wait


@dataclass
class Conversation:
    """`heard` is what the client has sent and the daemon has not yet dealt with."""

    fd: int
    deadline: float = float("inf")
    heard: bytearray = field(default_factory=bytearray)
    turns: int = 0
    has_ended: bool = False
    is_late: bool = False

    def say(self, process: Process, data: bytes) -> None:
        send(process, self.fd, data)


@dataclass(frozen=True)
class Talker(Acceptor):
    """It has a routine only for as long as it has connections."""

    def converse(self, process: Process, connection: Connection, talk: Conversation) -> bool:
        """Called at the start, when more is heard, and at the deadline. False hangs up."""
        return False

    def on_connection(self, machine: Machine, process: ProcessRecord, end: Description) -> None:
        table, pid = machine.processes, process.pid
        taken = {0, 1, 2, *process.fds}
        taken.update(each.fd for each in machine.network.listeners if pid in each.holders)
        machine.budget.spend(len(taken) >> 2)
        fd = next(fd for fd in range(len(taken) + 1) if fd not in taken)
        table.set_descriptors(pid, {fd: end})
        table.update(pid, private=process.private | {fd})
        if pid not in table.routines:
            table.give(pid, _Serving())
        serving = table.own_routine(pid)
        if isinstance(serving, _Serving):
            serving.talks.append(Conversation(fd))
        table.wake(pid)


class _Serving(Routine):
    def __init__(self) -> None:
        self.talks: list[Conversation] = []

    def resume(self, process: Process) -> Wait:
        # More may arrive while one is being answered, and a wake in mid-turn is lost.
        while sum(self._attend(process, talk) for talk in list(self.talks)):
            pass
        if not self.talks:
            process.stay()
        return Wait(min(talk.deadline for talk in self.talks))

    def _attend(self, process: Process, talk: Conversation) -> bool:
        """Whether there was anything to do."""
        process.machine.budget.spend(2)
        data, daemon = process.read_some(talk.fd), process.record.behaviour
        talk.has_ended, talk.is_late = data == b"", process.now >= talk.deadline
        if data is None and talk.turns and not talk.is_late:
            return False
        process.machine.budget.check_size(len(talk.heard) + len(data or b""))
        talk.heard += data or b""
        connection = connection_of(process.machine, process.description(talk.fd))
        try:
            stays = isinstance(daemon, Talker) and daemon.converse(process, connection, talk)
        except ProgramExit:
            # What is not modelled has been noted, and costs only this connection.
            stays = False
        talk.turns += 1
        if not stays or talk.has_ended or process.now >= talk.deadline:
            self.talks.remove(talk)
            process.close(talk.fd)
        return True
