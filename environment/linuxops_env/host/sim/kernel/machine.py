"""A cluster of simulated machines, their parts, and how to copy them all."""

import logging
import random
from collections.abc import Mapping
from typing import Final, Protocol

from linuxops_env.host.formats.accounts import Accounts
from linuxops_env.host.sim.kernel.accounts import read_accounts
from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.clock import Clock, Event
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import Inode, InodeTable
from linuxops_env.host.sim.kernel.journal import Journal
from linuxops_env.host.sim.kernel.network import Network, Sockets
from linuxops_env.host.sim.kernel.processes import ProcessTable
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.scheduler import BeginTurn, Scheduler
from linuxops_env.host.sim.kernel.signals import Exit

MAX_UNSUPPORTED_NOTES: Final = 10

logger = logging.getLogger(__name__)


class Init:
    """Process 1, as the kernel knows it. This one does nothing, and booting replaces it."""

    def fork(self, machine: "Machine") -> "Init":
        return self

    def discard(self) -> None:
        """Let go of whatever refers back to it."""

    def process_exited(self, process: ProcessRecord, how: Exit) -> None:
        """Called for each process that belonged to a unit."""

    def syslog_wanted(self) -> None:
        """A message found no syslog daemon."""


class Generated(Protocol):
    """A file system that is made from the machine's state when it is read, as /proc is."""

    def fork(self, machine: "Machine") -> "Generated": ...


class Cluster:
    """The unit of fork and of budget. A host on its own is a cluster of one."""

    def __init__(self, begin_turn: BeginTurn, parent: "Cluster | None" = None) -> None:
        self.begin_turn, self.budget = begin_turn, Budget()
        self.clock: Clock = parent.clock.fork() if parent else Clock()
        self.machines: list[Machine] = []
        self.network: Network = Network(self.machines, parent.network if parent else None)
        self.scheduler: Scheduler = Scheduler(self, parent.scheduler if parent else None)
        # What the present step asked for and the simulation does not model.
        self.unsupported: list[str] = []
        for machine in parent.machines if parent else ():
            Machine(self, machine)

    def fork(self) -> "Cluster":
        """Only between turns, when every process is data."""
        return Cluster(self.begin_turn, self)

    def discard(self) -> None:
        """Free a fork that nothing will use again, without waiting for the cycle collector."""
        for machine in self.machines:
            machine.init.discard()
            vars(machine.processes).clear()
            machine.table.on_enter.clear()
            machine.table.on_write.clear()
            vars(machine).clear()
        vars(self).clear()


class Machine:
    """Every part holds only immutable records, or copies on write, so that a fork is cheap."""

    def __init__(self, cluster: Cluster, parent: "Machine | None" = None) -> None:
        self.cluster, self.clock, self.budget = cluster, cluster.clock, cluster.budget
        self.index = len(cluster.machines)
        cluster.machines.append(self)
        self.network = Sockets(cluster.network, self.index)
        # Set for a verifier: Debian's programs are the originals, whatever became of their files.
        self.trusts_programs = False
        # The kernel's settings that were changed since boot. Replaced, never edited.
        self.tunables: Mapping[str, str] = parent.tunables if parent else {}
        if parent is None:
            self.hostname = "host01"
            self.booted = self.clock.now
            self.table = InodeTable(self.clock, self.budget)
            self.processes = ProcessTable(self)
            self.generated: list[Generated] = []
            self.journal = Journal(self)
            self.init = Init()
        else:
            self.hostname, self.booted = parent.hostname, parent.booted
            self.table = parent.table.fork(self.clock, self.budget)
            self.processes = parent.processes.fork(self)
            self.generated = [each.fork(self) for each in parent.generated]
            self.journal = parent.journal.fork(self)
            self.init = parent.init.fork(self)
        self.files = Files(self.table)

    def fork(self) -> "Machine":
        """This machine, in a fork of its cluster."""
        return self.cluster.fork().machines[self.index]

    @property
    def accounts(self) -> Accounts:
        return read_accounts(self.files)

    def schedule(self, when: float, event: Event) -> None:
        self.clock.schedule(when, self.index, event)

    def random(self) -> random.Random:
        """A fresh generator, the same in every replay."""
        return random.Random(self.table.draw_entropy())

    def note_crash(self, name: str) -> None:
        """For an exception in our code. As on a real host, one crash leaves the rest running."""
        logger.exception("the simulation of %s crashed", name)
        self.note_unsupported(f"{name}: these arguments or this input")

    def settings_in(self, path: str, inode: Inode, most: int) -> bytes:
        """No more than `most` bytes of a file, and loudly so."""
        if len(inode.data) > most:
            self.note_unsupported(f"{path}: settings of over {most >> 10} KiB")
        return bytes(inode.data[:most])

    def note_unsupported(self, what: str) -> None:
        what, notes = what[:200], self.cluster.unsupported
        if what not in notes and len(notes) < MAX_UNSUPPORTED_NOTES:
            notes.append(what)
