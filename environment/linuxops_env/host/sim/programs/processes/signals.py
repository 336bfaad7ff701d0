"""Signals by name and number, and who may send one to whom."""

import errno
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.bash.background import Waiting
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.processes import STOP_SIGNALS, ProcessRecord
from linuxops_env.host.sim.systemd.state import SIGNALS

NAMES: Final = {
    **dict(enumerate(SIGNALS[1:], 1)),
    34: "RTMIN",
    **{34 + n: f"RTMIN+{n}" for n in range(1, 16)},
    **{64 - n: f"RTMAX-{n}" for n in range(14, 0, -1)},
    64: "RTMAX",
}
# procps and psmisc list only these, and call IO by its System V name.
CLASSIC_NAMES: Final = {n: "POLL" if n == 29 else name for n, name in NAMES.items() if n < 32}
_NUMBERS: Final = {name: n for n, name in NAMES.items()} | {"POLL": 29, "EXIT": 0}
SIGNAL_WORK: Final = 10


def parse_signal(text: str) -> int | None:
    number = parse_id(text)
    if number is not None:
        return number if number <= max(NAMES) else None
    return _NUMBERS.get(text.upper().removeprefix("SIG"))


def take_signal_option(args: list[str]) -> tuple[int | None, list[str]]:
    """Take the first `-9` or `-HUP` out of a command line, before its options are parsed."""
    for index, arg in enumerate(args):
        if arg == "--":
            break
        if arg.startswith("-") and (signal := parse_signal(arg[1:])) is not None:
            return signal, args[:index] + args[index + 1 :]
    return None, args


def list_classic_names(process: Process) -> None:
    names = list(CLASSIC_NAMES.values())
    process.print(" ".join(names[:16]) + "\n" + " ".join(names[16:]))


def owns(process: Process, record: ProcessRecord) -> bool:
    """Whether the caller may signal a process, and look at its files and environment."""
    return process.cred.uid in (0, record.cred.uid)


def everyone(process: Process) -> list[ProcessRecord]:
    """The process table in the order of pids, at a cost to the step's budget."""
    records = list(process.machine.processes)
    process.machine.budget.spend(3 * len(records))
    return records


def send(process: Process, pid: int, signal: int) -> None:
    """kill(2): 0 is the caller's process group, -1 everyone else, and -N the group N."""
    table, own = process.machine.processes, process.pid
    if pid > 0:
        targets = [record] if (record := table.get(pid)) else []
    elif pid == -1:
        targets = [r for r in everyone(process) if r.pid not in (1, own) and owns(process, r)]
    else:
        group = -pid or (caller.session if (caller := table.get(own)) else 0)
        targets = [record for record in everyone(process) if record.session == group]
    allowed = [record for record in targets if owns(process, record)]
    if not allowed:
        raise fail(errno.EPERM if targets else errno.ESRCH)
    for record in allowed:
        process.machine.budget.spend(SIGNAL_WORK)
        if signal in STOP_SIGNALS and not isinstance(record.behaviour, Waiting):
            process.unsupported(f"suspending {record.name}")
        table.signal(record.pid, signal)
