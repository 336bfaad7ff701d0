"""kill(2), and who may look at whom."""

import errno
from typing import Final

from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import NO_DAEMON, ProcessRecord
from linuxops_env.host.sim.kernel.routines import Ended
from linuxops_env.host.sim.kernel.signals import STOP_SIGNALS

SIGNAL_WORK: Final = 10


def owns(process: Process, record: ProcessRecord) -> bool:
    """Whether the caller may signal a process, and look at its files and environment."""
    return process.cred.uid in (0, record.cred.uid, (record.caller or record.cred).uid)


def everyone(process: Process) -> list[ProcessRecord]:
    """The process table in the order of pids, at a cost to the step's budget."""
    records = [r._replace(running=True) if r.pid == process.pid else r for r in process.table]
    if zombies := process.table.zombies():
        records = sorted(records + zombies, key=lambda record: record.pid)
    process.machine.budget.spend(3 * len(records))
    return records


def send(process: Process, pid: int, signal: int) -> None:
    """0 is the caller's process group, -1 everyone else, and -N the group N."""
    table, own = process.table, process.pid
    if pid > 0:
        targets = (
            [record] if (record := table.get(pid)) else [r for r in table.zombies() if r.pid == pid]
        )
    elif pid == -1:
        targets = [r for r in everyone(process) if r.pid not in (1, own) and owns(process, r)]
    else:
        group = -pid or process.record.group
        targets = [record for record in everyone(process) if record.group == group]
    allowed = [record for record in targets if owns(process, record)]
    if not allowed:
        raise fail(errno.EPERM if targets else errno.ESRCH)
    for record in allowed:
        process.machine.budget.spend(SIGNAL_WORK)
        if signal in STOP_SIGNALS and record.behaviour is not NO_DAEMON:
            process.unsupported(f"suspending {record.name}")
        table.signal(record.pid, signal)
    if own not in table.live:
        raise Ended
