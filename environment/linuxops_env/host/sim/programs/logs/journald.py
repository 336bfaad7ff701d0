"""systemd-journald. The journal is part of the machine, and this only rereads its settings."""

from dataclasses import dataclass
from typing import Final

from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import Behaviour, ProcessRecord
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.systemd.manager import systemd_of

_FLUSH: Final = 10
_ROTATE: Final = 12


@dataclass(frozen=True)
class _Journald(Behaviour):
    def on_signal(self, machine: Machine, process: ProcessRecord, signal: int) -> None:
        if signal == _FLUSH:
            machine.journal.flush()
        elif signal == _ROTATE:
            machine.journal.rotate()
        else:
            super().on_signal(machine, process, signal)


@command("/usr/lib/systemd/systemd-journald")
def journald(process: Process) -> None:
    machine, pid = process.machine, process.become_daemon(_Journald())
    machine.journal.reconfigure()
    machine.journal.log(process.name, "Journal started", pid=pid, unit="systemd-journald.service")
    systemd_of(machine).notify_ready(pid)
    process.stay()
