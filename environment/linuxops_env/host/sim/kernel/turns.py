"""One turn of one process."""

from typing import Final, cast

from linuxops_env.host.sim.kernel.machine import Cluster
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import WAIT, Ended, ProgramExit, Routine, StartOver, Wait
from linuxops_env.host.sim.kernel.signals import Exit

CRASH_STATUS: Final = 134
_EXITS: Final = tuple(map(Exit, range(256)))


class _Draining(Routine):
    """A program that has ended, but would still be blocked in its last write."""

    def __init__(self, status: int) -> None:
        self.status = status

    def resume(self, process: Process) -> int:
        return self.status


class _Turn(Process):
    __slots__ = ()

    def take_turn(self) -> Exit | Wait | None:
        return _take_turn(self)


def new_cluster() -> Cluster:
    """One with no machine yet, whose processes run routines."""
    return Cluster(_Turn)


def _take_turn(process: Process) -> Exit | Wait | None:
    """How the process ends, or what it waits for. None if it has no more turns to take."""
    table, pid = process.machine.processes, process.pid
    try:
        outcome = _resume(process)
    except Ended:
        return None
    finally:
        if (watch := process.machine.table.watch) is not None:
            watch.settle()
    if process.overfilled and pid in table.live:
        is_stalled = table.descriptions.stall(pid, process.overfilled)
        if is_stalled and isinstance(outcome, int):
            table.give(pid, _Draining(outcome))
        if is_stalled:
            return WAIT
    return _EXITS[outcome & 0xFF] if isinstance(outcome, int) else outcome


def _resume(process: Process) -> int | Wait:
    table = process.machine.processes
    try:
        outcome = cast(Routine, table.own_routine(process.pid)).resume(process)
        while isinstance(outcome, Routine):
            if process.pid not in table.live:
                raise Ended
            table.give(process.pid, outcome)
            outcome = outcome.resume(process)
    except ProgramExit as ending:
        return ending.status
    except StartOver:
        return WAIT
    except OSError as error:
        reason = f"{error.filename}: {error.strerror}" if error.filename else f"{error.strerror}"
        process.warn(reason)
        return 1
    except Exception:
        if process.pid not in table.live:
            raise Ended from None
        process.machine.note_crash(process.name)
        process.warn("the simulation of this program failed on these arguments or this input")
        return CRASH_STATUS
    return outcome
