"""Running code as data, so that a fork of the cluster copies every process that is waiting."""

import copy
import math
from typing import TYPE_CHECKING, Final, NamedTuple, Self

from linuxops_env.host.sim.kernel.budget import Runaway
from linuxops_env.host.sim.kernel.signals import Exit

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.process import Process


class ProgramExit(BaseException):
    """Ends the running program."""

    def __init__(self, status: int) -> None:
        self.status = status


class Ended(BaseException):
    """Unwinds a turn that has nothing left to do: its process was killed, or is now a daemon."""


class StartOver(BaseException):
    """Unwinds a plain function that needs all its input and has done nothing yet, so can wait."""


class StepOver(Runaway):
    """The step cannot go on, through no fault of whichever process is in its turn."""


class Wait(NamedTuple):
    """When a routine wants its next turn.

    Whatever it says, a process is woken when a child of its ends, when it catches a signal, and
    when a pipe that it found empty has something to say. It may be woken for no reason.
    """

    until: float = math.inf
    # Wake it whenever anything else has happened, for a condition that nothing announces.
    polls: bool = False
    # Other processes will end this wait in their own time, so the agent's step waits with it.
    patient: bool = False


WAIT: Final = Wait()
# Let others run. The next turn comes once the pipes that it wrote to have room.
YIELD: Final = Wait(until=0.0)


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
