"""One simulated host: its parts, and how to copy them all."""

import random
from typing import Protocol

from linuxops_env.host.formats.accounts import Accounts
from linuxops_env.host.sim.kernel.accounts import read_accounts
from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.clock import Clock
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import InodeTable
from linuxops_env.host.sim.kernel.journal import Journal
from linuxops_env.host.sim.kernel.network import Network
from linuxops_env.host.sim.kernel.processes import Exit, ProcessTable
from linuxops_env.host.sim.systemd.manager import UnitManager

MAX_UNSUPPORTED_NOTES = 10


class Launcher(Protocol):
    """Runs programs. The shell layer provides it, since programs are written there."""

    def start(self, machine: "Machine", pid: int, stdin: bytes = b"") -> None:
        """Run the argv of a process that was just added, until it ends or first waits.

        No time passes. Its end, now or later, goes through `ProcessTable.exit`.
        """


class Machine:
    """Every part holds only immutable records, or copies on write, so that `fork` is cheap."""

    def __init__(self, launcher: Launcher, parent: "Machine | None" = None) -> None:
        self.launcher = launcher
        self.budget = Budget()
        # What the present step asked for and the simulation does not model.
        self.unsupported: list[str] = []
        if parent is None:
            self.hostname = "host01"
            self.clock = Clock()
            self.booted = self.clock.now
            self.table = InodeTable(self.clock, self.budget)
            self.processes = ProcessTable(self)
            self.journal = Journal(self)
            self.network = Network()
            self.units = UnitManager(self)
        else:
            self.hostname, self.booted = parent.hostname, parent.booted
            self.clock = parent.clock.fork()
            self.table = parent.table.fork(self.clock, self.budget)
            self.processes = parent.processes.fork(self)
            self.journal = parent.journal.fork(self)
            self.network = parent.network.fork()
            self.units = parent.units.fork(self)
        self.files = Files(self.table)

    def fork(self) -> "Machine":
        return Machine(self.launcher, self)

    def discard(self) -> None:
        """Free a fork that nothing will use again, without waiting for the cycle collector."""
        del self.units.jobs, self.units, self.journal, self.processes, self.files, self.table

    @property
    def accounts(self) -> Accounts:
        return read_accounts(self.files)

    def random(self) -> random.Random:
        """A fresh generator, the same in every replay."""
        return random.Random(self.table.draw_entropy())

    def note_unsupported(self, what: str) -> None:
        what = what[:200]
        if what not in self.unsupported and len(self.unsupported) < MAX_UNSUPPORTED_NOTES:
            self.unsupported.append(what)

    def wait(self, pid: int, timeout: float) -> Exit | None:
        """Let time pass until a process ends. None means that it outlived the timeout."""
        deadline = self.clock.now + timeout
        while self.processes.get(pid) is not None:
            if not self.clock.fire_next(self, deadline):
                self.clock.advance(self, max(0.0, deadline - self.clock.now))
                return None
        return self.processes.exit_of(pid) or Exit()
