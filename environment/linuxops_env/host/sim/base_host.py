"""Builds and boots the healthy host that every episode starts from."""

import zlib
from typing import Final

from linuxops_env.host.sim import image
from linuxops_env.host.sim.kernel.installing import link
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.registry import (
    debian_links,
    debian_programs,
    executable_for,
    programs,
)
from linuxops_env.host.sim.kernel.turns import new_cluster
from linuxops_env.host.sim.systemd.boot import boot

UPTIME_SECONDS: Final = 2 * 3600 + 6 * 60


def base_machine() -> Machine:
    machine = Machine(new_cluster())
    with image.installing(machine):
        links = debian_links()
        for name, program in programs().items():
            if name not in links:
                _install(machine, program.path, name, program.mode, program.group)
        # Running one of these says that it is not modelled, where "not found" would mislead.
        for name, path in debian_programs().items():
            if name in links:
                link(machine, path, links[name].target)
            elif name not in programs():
                _install(machine, path, name, 0o755, "root")
    boot(machine)
    machine.cluster.scheduler.run_until(machine.clock.now + UPTIME_SECONDS)
    return machine


def _install(machine: Machine, path: str, name: str, mode: int, group: str) -> None:
    image.put(machine, path, executable_for(name), mode, f"root:{group}")
    size = 14_000 + zlib.crc32(name.encode()) % 140_000
    machine.files.resize(machine.files.stat(path), size, allocate=True)
