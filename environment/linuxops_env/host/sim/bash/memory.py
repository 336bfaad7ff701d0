"""What a shell does when a value does not fit under its limit on address space."""

from typing import TYPE_CHECKING, Final

from linuxops_env.host.sim.kernel.limits import soft_limit
from linuxops_env.host.sim.kernel.routines import ProgramExit

if TYPE_CHECKING:
    from linuxops_env.host.sim.bash.shell import Shell

# Smaller values are weighed only once they add up to this.
LARGE_BYTES: Final = 128 * 1024
# The VmSize of a bash that has just started, on the twin.
_OWN_BYTES: Final = 4356 * 1024


def allocate(shell: "Shell", size: int, copies: int = 2) -> None:
    """End the shell unless this fits beside its variables. bash copies a value to store it."""
    process = shell.process
    if (limit := soft_limit(process.record.limits, "as")) < 0:
        return
    count, held = shell.variables.size()
    shell.spend((count + len(shell.arguments)) >> 3)
    if _OWN_BYTES + held + sum(map(len, shell.arguments)) + copies * size <= limit:
        return
    if shell.dash:
        # The real one crashes, or says that it is out of space, by where it happens to be.
        process.unsupported("running out of memory")
    name = shell.call.source if shell.call else shell.name
    process.eprint(f"{name}: xrealloc: cannot allocate {(size | 127) + 1} bytes")
    # No trap runs.
    raise ProgramExit(2)
