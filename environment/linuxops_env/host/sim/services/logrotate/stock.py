"""Debian's logrotate package."""

from linuxops_env.host.sim.kernel.installing import enable_unit, install_files
from linuxops_env.host.sim.kernel.machine import Machine


def install(machine: Machine) -> None:
    install_files(machine, __package__)
    enable_unit(machine, "logrotate.timer")
