"""A running script, as data. It has a worker only for the length of a turn."""

from dataclasses import dataclass, field
from typing import Any, Literal

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import Routine, Wait


class Unsupported(Exception):
    """The script is valid Python, and needs something that the sandbox cannot do."""


@dataclass
class Script(Routine):
    """`snapshot` is Monty's state, stopped at the system call in `request`."""

    source: str
    filename: str
    argv: list[str]
    unbuffered: bool
    stage: Literal["start", "main", "finish", "abandon"] = "start"
    snapshot: bytes = b""
    request: tuple[str, tuple[Any, ...]] = ("flush", ())
    # sys.path.
    path: list[str] = field(default_factory=list)
    # The script's own modules, by Monty's name for them: their path and their source.
    sources: dict[str, tuple[str, str]] = field(default_factory=dict)
    # Writes that failed, of which the script has not been told: descriptor, errno and message.
    unwritten: list[tuple[int, int | None, str | None]] = field(default_factory=list)
    # What has come so far on each descriptor that it is reading to the end.
    collected: dict[int, bytearray] = field(default_factory=dict)
    children: set[int] = field(default_factory=set)
    alarm: float | None = None
    # How it is to end: a negative status is a signal, and `halt` a kind of limit and a reason.
    status: int = 0
    halt: tuple[str, str] = ("", "")

    def resume(self, process: Process) -> int | Wait | Routine:
        # Every command's module is imported at start, and Monty only when a script runs.
        from linuxops_env.host.sim.programs.python.sandbox import Turn

        return Turn(process, self).take()
