"""The settings of Debian's base packages, whose texts are in files/."""

import struct
from typing import Final

from linuxops_env.host.sim.kernel.installing import directory, install_files, link, put
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.programs import accounts

_DIRECTORIES: Final = """
/etc/bash_completion.d /etc/binfmt.d /etc/ca-certificates/update.d /etc/dbus-1/session.d
/etc/dbus-1/system.d /etc/kernel/postinst.d /etc/modules-load.d /etc/security/namespace.d
/etc/systemd/network /etc/systemd/user /etc/xdg /usr/local/games /usr/local/include
/usr/local/share/man /usr/share/doc /usr/share/man /var/cache/debconf /var/lib/git /var/lib/misc
/var/lib/sudo/lectured /var/lib/systemd/coredump /var/lib/systemd/linger
"""
_PRIVATE_DIRECTORIES: Final = "/root/.ssh /var/cache/private /var/lib/private /var/log/private"
_UTC: Final = "/usr/share/zoneinfo/Etc/UTC"
_TEXTS: Final = ("accounts", "network", "numbers", "packages", "shells", "systemd", "tools")


def install(machine: Machine) -> None:
    for path in _DIRECTORIES.split():
        directory(machine, path)
    for path in _PRIVATE_DIRECTORIES.split():
        directory(machine, path, 0o700)
    for name in _TEXTS:
        install_files(machine, __package__, f"files/{name}.txt")
    install_files(machine, accounts.__name__, "pam.txt")
    put(machine, "/etc/update-motd.d/10-uname", "#!/bin/sh\nuname -snrvm\n", 0o755)
    put(machine, "/var/log/faillog", b"")
    put(machine, _UTC, b"TZif" + struct.pack(">16x6l6x4s", 0, 0, 0, 0, 1, 4, b"UTC"))
    link(machine, "/etc/localtime", _UTC)
    link(machine, "/var/lib/dbus/machine-id", "/etc/machine-id")
    link(machine, "/var/spool/mail", "../mail")
    link(machine, "/usr/local/man", "share/man")
    link(machine, "/usr/sbin/ip", "/bin/ip")
