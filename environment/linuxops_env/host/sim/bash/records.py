"""What a shell keeps about its functions, calls and jobs, and about an expansion that waits."""

from collections.abc import Mapping
from typing import NamedTuple

from linuxops_env.host.formats.bash.syntax import Node
from linuxops_env.host.sim.bash.variables import Variables
from linuxops_env.host.sim.kernel.signals import Exit


class Function(NamedTuple):
    body: Node
    source: str
    line: int
    size: int
    flags: str = ""


class Call(NamedTuple):
    """A function or a sourced file that is running: its file, and the line that it was run from."""

    name: str
    source: str
    line: int
    outer: "Call | None"
    # Kept only for BASH_ARGV, with extdebug.
    arguments: tuple[str, ...] | None = None


class Job(NamedTuple):
    """`exits` has None for each process that is still running."""

    number: int
    parent: int
    command: Node
    exits: Mapping[int, Exit | None]


class Progress:
    """How far the words of one command have been expanded, in case a substitution has to wait.

    Expansion is ordinary recursion, which a fork could not copy. So it starts again from the same
    variables, and takes the results that it already has in place of running anything twice.
    """

    def __init__(self, variables: Variables, status: int) -> None:
        self.variables, self.status = variables, status
        self.results: tuple[tuple[str, int], ...] = ()
        self.used, self.is_repeating = 0, False
        # The pid that is awaited, and the descriptor that its output comes on.
        self.awaited: tuple[int, int] | None = None
