"""cat and tee."""

from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import Failures, quoted_if_needed

_TEE: Final = Options("a|append i|ignore-interrupts p output-error=?", complete=True)


@command("/usr/bin/tee")
def tee(process: Process) -> int:
    given, failures, data = _TEE.parse(process), Failures(process), process.read_stdin()
    for path in given.operands:
        try:
            process.write_operand(path, data, append="a" in given)
        except OSError as error:
            failures.add(quoted_if_needed(path), error)
    process.write(data)
    return failures.status
