"""The files of a healthy Debian 12 host. Each module installs one subject."""

from collections.abc import Iterator
from contextlib import contextmanager

from linuxops_env.host.sim.image import (
    accounts,
    base,
    history,
    packages,
    servers,
    settings,
    systemd,
)
from linuxops_env.host.sim.kernel.clock import BOOT_TIME
from linuxops_env.host.sim.kernel.installing import put
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.services.cron import stock as cron
from linuxops_env.host.sim.services.logrotate import stock as logrotate
from linuxops_env.host.sim.services.rsyslog import stock as rsyslog

__all__ = ["installing", "put", "rename_host"]

INSTALL_TIME = BOOT_TIME - 97 * 86400 - 5 * 3600
# The package database comes last, since it holds the checksums of the others' files.
_SUBJECTS = (
    base,
    accounts,
    systemd,
    cron,
    rsyslog,
    logrotate,
    servers,
    settings,
    history,
    packages,
)
_NAMES_THE_HOST = (
    "/etc/hostname",
    "/etc/hosts",
    *(f"/var/log/{name}" for name in ("syslog", "auth.log", "cron.log")),
)


@contextmanager
def installing(machine: Machine) -> Iterator[None]:
    """Lay down the image. What is added inside the block gets the same old timestamps."""
    machine.clock.now = INSTALL_TIME
    for subject in _SUBJECTS:
        subject.install(machine)
    yield
    machine.clock.now = BOOT_TIME


def rename_host(machine: Machine, name: str) -> None:
    """As if the host had always had this name."""
    old, new = machine.hostname.encode(), name.encode()
    for path in _NAMES_THE_HOST:
        inode = machine.files.stat(path)
        modified = inode.mtime
        machine.files.write(path, bytes(inode.data).replace(old, new))
        machine.files.utime(path, None, modified)
    machine.hostname = machine.journal.first_hostname = name
