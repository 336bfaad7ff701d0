"""Programs that ask about hardware. As on the twin, /sys is empty and no disk has a device."""

import ipaddress
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resolver import resolve
from linuxops_env.host.sim.libc.options import Options

_NEEDS_SYSFS: Final = {
    "lscpu": "failed to determine number of CPUs: /sys/devices/system/cpu/possible",
    "lsblk": "failed to access sysfs directory: /sys/dev/block",
    "lsmem": "cannot open /sys/devices/system/memory",
}
_LISTINGS: Final = {
    "blkid": Options("o|output= s|match-tag="),
    "losetup": Options("a|all l|list"),
    "swapon": Options("s|summary show=? noheadings bytes"),
    "swapoff": Options("a|all"),
}
_IPCS: Final = Options("a|all q|queues m|shmems s|semaphores")
_IPC_TABLES: Final = {
    "q": ("Message Queues", "msqid      owner      perms      used-bytes   messages    "),
    "m": (
        "Shared Memory Segments",
        "shmid      owner      perms      bytes      nattch     status      ",
    ),
    "s": ("Semaphore Arrays", "semid      owner      perms      nsems     "),
}
_DETECT: Final = Options("c|container v|vm q|quiet")


@command(*(f"/usr/bin/{name}" for name in _NEEDS_SYSFS))
def from_sysfs(process: Process) -> None:
    process.die(f"{_NEEDS_SYSFS[process.name]}: No such file or directory")


@command(*(f"/usr/sbin/{name}" for name in _LISTINGS))
def empty_listing(process: Process) -> int:
    if _LISTINGS[process.name].parse(process).operands and process.name != "blkid":
        process.unsupported("using a file or device")
    return 2 if process.name == "blkid" else 0


@command("/usr/bin/ipcs")
def ipcs(process: Process) -> None:
    options = _IPCS.parse(process)
    for key in [key for key in _IPC_TABLES if key in options] or _IPC_TABLES:
        title, columns = _IPC_TABLES[key]
        process.print(f"\n------ {title} --------\nkey        {columns}")
    process.print()


@command("/usr/bin/systemd-detect-virt")
def detect_virtualisation(process: Process) -> int:
    options = _DETECT.parse(process)
    if "q" not in options:
        process.print("none" if "c" in options else "kvm")
    return int("c" in options)


@command("/usr/bin/hostid")
def hostid(process: Process) -> None:
    found = [a for a in resolve(process.files, process.machine.hostname) if ":" not in a]
    a, b, c, d = ipaddress.IPv4Address(found[0] if found else 0).packed
    process.print(bytes((b, a, d, c)).hex())
