"""Running code as data, so that a fork of the cluster copies every process that is waiting."""

import copy
from typing import TYPE_CHECKING, Self

from linuxops_env.host.sim.kernel.signals import Exit
from linuxops_env.host.sim.kernel.waiting import WAIT, YIELD, Ended, StepOver, Wait

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.process import Process

# All that a program needs in order to wait comes from here.
__all__ = [
    "WAIT", "YIELD", "AfterChild", "Ended", "ProgramExit", "Routine", "Sleep", "StartOver",
    "StepOver", "Wait",
]  # fmt: skip


class ProgramExit(BaseException):
    """Ends the running program."""

    def __init__(self, status: int) -> None:
        self.status = status


class StartOver(BaseException):
    """Unwinds a plain function that needs all its input and has done nothing yet, so can wait."""


class Routine:
    """What is left for a process to do. A program's function returns one in order to wait.

    It keeps no `Process`, machine, inode, generator or closure from one turn to the next.
    """

    def resume(self, process: "Process") -> "int | Wait | Routine":
        """Take a turn. Gives the exit status, or what to wait for, or another routine to run."""
        raise NotImplementedError

    def copy(self) -> Self:
        """Called before the first turn after a fork. Override it to share what never changes."""
        return copy.deepcopy(self)


class Sleep(Routine):
    def __init__(self, until: float) -> None:
        self.until = until

    def resume(self, process: "Process") -> int | Wait:
        return Wait(self.until) if process.now < self.until else 0


class AfterChild(Routine):
    """Waits for a child, and ends with its status as a shell would give it."""

    def __init__(self, child: int) -> None:
        self.child = child

    def resume(self, process: "Process") -> "int | Wait | Routine":
        how = process.reap(self.child)
        return WAIT if how is None else self.finish(process, how)

    def finish(self, process: "Process", how: Exit) -> "int | Routine":
        return how.shell_status
