"""cat and tee."""

from typing import Final

from linuxops_env.host.sim.kernel.devices import DEV_RANDOM
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import Failures, quoted_if_needed
from linuxops_env.host.sim.programs.shells import run_bundled
from linuxops_env.host.sim.programs.text.inputs import Inputs, is_stream

_TEE: Final = Options("a|append i|ignore-interrupts p output-error=?", complete=True)
RANDOM_STREAM_BYTES: Final = 2**20
BROKEN_PIPE_STATUS: Final = 141


@command("/usr/bin/cat", bundled=True, binary=True)
def cat(process: Process) -> int:
    paths = process.args
    if any(path.startswith("-") and path != "-" for path in paths):
        return run_bundled(process)
    source = process.files.find(paths[0]) if paths and not is_stream(paths[0]) else None
    if source is not None and source.rdev in DEV_RANDOM:
        # Pipes here do not stream, so `cat /dev/urandom | tr -dc a-z | head` gets a fixed supply.
        process.write(process.files.read(paths[0], 0, RANDOM_STREAM_BYTES))
        return BROKEN_PIPE_STATUS
    inputs = Inputs(process, paths)
    for _, data in inputs:
        process.write(data)
    return inputs.status


@command("/usr/bin/tee", binary=True)
def tee(process: Process) -> int:
    given, failures, data = _TEE.parse(process), Failures(process), process.read_stdin()
    for path in given.operands:
        try:
            process.write_operand(path, data, append="a" in given)
        except OSError as error:
            failures.add(quoted_if_needed(path), error)
    process.write(data)
    return failures.status
