"""dpkg's and apt's state and settings, the alternatives and the libraries."""

import hashlib
import re
import time
from typing import Final

from linuxops_env.host.sim.kernel.installing import directory, link, put
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.registry import executable_for, program_name
from linuxops_env.host.sim.programs.packages import catalog, database
from linuxops_env.host.sim.programs.packages.alternatives import GROUPS, LINKS, Group
from linuxops_env.host.sim.programs.packages.database import DPKG

_DIRECTORIES: Final = """
/etc/apt/auth.conf.d /etc/apt/keyrings /etc/apt/preferences.d /etc/apt/sources.list.d
/etc/apt/trusted.gpg.d /etc/dpkg/dpkg.cfg.d /var/lib/apt/periodic /var/lib/dpkg/updates /var/log/apt
"""
_LOCKS: Final = (
    f"{DPKG}/lock",
    f"{DPKG}/lock-frontend",
    "/var/lib/apt/lists/lock",
    "/var/cache/apt/archives/lock",
)
_LOGGED: Final = ("cron", "logrotate", "rsyslog", "openssh-server", "nginx")


def install(machine: Machine) -> None:
    for path in _DIRECTORIES.split():
        directory(machine, path)
    for path in ("/var/lib/apt/lists/partial", "/var/cache/apt/archives/partial"):
        directory(machine, path, 0o700, "_apt:root")
    for path in _LOCKS:
        put(machine, path, b"", 0o640)
    put(machine, f"{DPKG}/arch", f"{database.ARCHITECTURE}\n")
    for entry in filter(None, catalog.read("alternatives").split("\f")):
        group = Group.parse(*entry.split("\n", 1))
        put(machine, f"{GROUPS}/{group.name}", group.text().encode())
        for name, target in ((group.name, group.best), *group.following(group.best)):
            if not target.startswith("/usr/share/man/"):
                link(machine, f"{LINKS}/{name}", target)
    put(machine, database.MARKS, database.marks_text({*catalog.read("automatic").split()}).encode())
    _record(machine)
    directory(machine, catalog.LIBRARY_DIRECTORY)
    for name in sorted({name for needed in catalog.libraries().values() for name in needed}):
        machine.files.write(f"{catalog.LIBRARY_DIRECTORY}/{name}", executable_for(""))


def _checksum(content: bytes | bytearray) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def _record(machine: Machine) -> None:
    """The stock files are our own texts, so the database gets their checksums and not Debian's."""

    def conffile(line: re.Match[str]) -> str:
        inode = machine.files.find(line[1])
        return f"\n {line[1]} {_checksum(inode.data)}" if inode else ""

    status = re.sub(r"\n (/\S+) -(?=\n)", conffile, catalog.read("status"))
    put(machine, database.STATUS, re.sub(r"Conffiles:\n(?! )", "", status).encode())
    sums = (
        f"{_checksum(inode.data)}  {path[1:]}\n"
        for top in ("/usr/lib", "/usr/share")
        for path, inode in machine.files.tree(top)
        if inode.is_file and program_name(inode) is None
    )
    put(machine, database.CHECKSUMS, "".join(sums).encode())
    stamp, lines = time.strftime("%F %T", time.gmtime(machine.clock.now)), []
    for name in _LOGGED:
        version = (
            status.partition(f"Package: {name}\n")[2].partition("\nVersion: ")[2].split("\n", 1)[0]
        )
        lines.append(f"{stamp} status installed {name}:{database.ARCHITECTURE} {version}\n")
    put(machine, "/var/log/dpkg.log", "".join(lines))
