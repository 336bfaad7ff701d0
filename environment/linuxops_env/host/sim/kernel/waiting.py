"""What the scheduler and a running program say to each other, so neither imports the other."""

import math
from typing import Final, NamedTuple, Protocol, Self

from linuxops_env.host.sim.kernel.budget import Runaway


class Ended(BaseException):
    """Unwinds a turn that has nothing left to do: its process was killed, or is now a daemon."""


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


class Resumable(Protocol):
    """A `Routine`, of which the process table needs only this."""

    def copy(self) -> Self: ...
