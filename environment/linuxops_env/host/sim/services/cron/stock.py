"""Debian's cron package."""

from linuxops_env.host.sim.kernel.installing import directory, enable_unit, install_files
from linuxops_env.host.sim.kernel.machine import Machine


def install(machine: Machine) -> None:
    install_files(machine, __package__)
    enable_unit(machine, "cron.service")
    directory(machine, "/var/spool/cron/crontabs", 0o1730, "root:crontab")
