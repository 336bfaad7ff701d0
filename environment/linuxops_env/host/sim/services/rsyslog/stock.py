"""Debian's rsyslog package."""

from linuxops_env.host.sim.kernel.installing import directory, enable_unit, install_files
from linuxops_env.host.sim.kernel.machine import Machine


def install(machine: Machine) -> None:
    install_files(machine, __package__)
    enable_unit(machine, "rsyslog.service")
    directory(machine, "/var/log/journal", 0o2755, "root:systemd-journal")
