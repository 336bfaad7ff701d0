"""Programs that the interpreter implements well enough to be left to it.

To replace one, take its name out of this list and define the command.
"""

from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.programs.shells import run_bundled

_NAMES = """
awk echo false gawk printf pwd true
"""

command(*(f"/usr/bin/{name}" for name in _NAMES.split()), bundled=True)(run_bundled)
