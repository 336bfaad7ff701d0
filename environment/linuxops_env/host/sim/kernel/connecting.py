"""A connection as a descriptor, for a program that speaks in bytes."""

from linuxops_env.host.sim.kernel.descriptors import Description
from linuxops_env.host.sim.kernel.process import Process


def connect(process: Process, address: str, port: int) -> Description:
    """Raises what connect(2) would."""
    process.machine.network.connect(address, port)
    return process.table.descriptions.new_pipe()[0]._replace(kind="null", access="u", number=0)
