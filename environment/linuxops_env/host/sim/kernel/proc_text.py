"""What the files under /proc say."""

from collections.abc import Iterator, Mapping
from typing import Any, Final

from linuxops_env.host.sim.kernel import resources, tunables
from linuxops_env.host.sim.kernel.hardware import (
    KERNEL_RELEASE,
    KERNEL_VERSION,
    PROCESSORS,
    TICKS_PER_SECOND,
    TOTAL_MEMORY,
)
from linuxops_env.host.sim.kernel.limits import LIMITS
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.mounts import mount_point
from linuxops_env.host.sim.kernel.records import ProcessRecord

Tree = Mapping[str, "str | Tree"]

_STATES: Final = {"R": "running", "S": "sleeping", "T": "stopped", "Z": "zombie"}
_NO_PRESSURE: Final = "".join(
    f"{kind} avg10=0.00 avg60=0.00 avg300=0.00 total=0\n" for kind in ("some", "full")
)
_NO_TRANSFERS: Final = "".join(
    f"{name}: 0\n"
    for name in (
        "rchar",
        "wchar",
        "syscr",
        "syscw",
        "read_bytes",
        "write_bytes",
        "cancelled_write_bytes",
    )
)
_CPU_INFO: Final = "".join(
    f"processor\t: {number}\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n"
    "model name\t: Intel Xeon Processor (Cascadelake)\nstepping\t: 6\ncpu MHz\t\t: 2494.140\n"
    f"cache size\t: 16384 KB\nphysical id\t: 0\nsiblings\t: {PROCESSORS}\ncore id\t\t: {number}\n"
    f"cpu cores\t: {PROCESSORS}\nfpu\t\t: yes\n"
    "flags\t\t: fpu tsc msr pae cx8 apic cmov sse sse2 ht syscall nx lm aes avx avx2 hypervisor\n"
    "bogomips\t: 4988.28\naddress sizes\t: 46 bits physical, 48 bits virtual\n\n"
    for number in range(PROCESSORS)
)


class Writable(str):
    """The text of a file that root may write to."""

    __slots__ = ()


def control_group(record: ProcessRecord) -> str:
    if record.unit:
        return f"/system.slice/{record.unit}"
    return "/init.scope" if record.pid == 1 else "/user.slice/user-0.slice/session-1.scope"


def system_files(machine: Machine) -> Tree:
    records, up = list(machine.processes), machine.clock.now - machine.booted
    loads = " ".join(f"{load:.2f}" for load in resources.load_averages(machine))
    busy = sum(resources.cpu_seconds(record, machine.clock.now) for record in records)
    idle = max(0.0, PROCESSORS * up - busy)
    running = 1 + sum(record.state == "R" for record in records)
    machine.budget.spend(3 * (len(machine.network.listeners) + len(machine.network.sockets)))
    return {
        "cmdline": f"BOOT_IMAGE=/boot/vmlinuz-{KERNEL_RELEASE} root=/dev/vda1 ro quiet\n",
        "cpuinfo": _CPU_INFO,
        "filesystems": "nodev\tsysfs\nnodev\ttmpfs\nnodev\tproc\nnodev\tdevtmpfs\n\text4\n",
        "loadavg": f"{loads} {running}/{len(records) + 1} {records[-1].pid if records else 0}\n",
        "locks": "".join(
            f"{number}: FLOCK  ADVISORY  {mode} {record.pid} "
            f"00:{machine.table[ino].dev:02x}:{ino} 0 EOF\n"
            for number, (record, ino, mode) in enumerate(held_locks(machine), 1)
        ),
        "meminfo": _memory_info(machine),
        "mounts": _mounts(machine),
        "pressure": dict.fromkeys(("cpu", "io", "memory"), _NO_PRESSURE),
        "stat": _kernel_counters(machine, busy, idle, running),
        "swaps": "Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority\n",
        "uptime": f"{up:.2f} {idle:.2f}\n",
        "version": f"Linux version {KERNEL_RELEASE} (debian-kernel@lists.debian.org) "
        f"(gcc-12 (Debian 12.2.0-14+deb12u1) 12.2.0) {KERNEL_VERSION}\n",
    }


def setting_files(machine: Machine) -> Tree:
    top: dict[str, Any] = {}
    for name, value in tunables.settings(machine).items():
        *parents, leaf = name.split(".")
        directory = top
        for parent in parents:
            directory = directory.setdefault(parent, {})
        directory[leaf] = (Writable if tunables.is_writable(name) else str)(f"{value}\n")
    return top


def held_locks(machine: Machine) -> Iterator[tuple[ProcessRecord, int, str]]:
    """Each flock(2): the process that took it, the inode, and READ or WRITE.

    A lock may outlive its taker. Inside a pid namespace, as on the twin, it is then not listed.
    """
    for ino, kind, taker in machine.processes.descriptions.locks.values():
        if record := machine.processes.get(taker):
            yield record, ino, "READ" if kind == "R" else "WRITE"


def mount_details(machine: Machine) -> str:
    table, lines = machine.table, []
    for volume in table.volumes.values():
        path = mount_point(table, volume).replace(" ", r"\040")
        parent = table[volume.covers].dev + 20 if path != "/" else 1
        words = volume.options.split(",")
        flags = ",".join(word for word in words if "=" not in word)
        own = ",".join([words[0], *(word for word in words if "=" in word)])
        lines.append(
            f"{volume.dev + 20} {parent} 0:{volume.dev} / {path} {flags} - "
            f"{volume.type} {volume.source} {own}\n"
        )
    return "".join(lines)


def _memory_info(machine: Machine) -> str:
    memory = resources.memory(machine)
    sizes = {
        "MemTotal": TOTAL_MEMORY,
        "MemFree": memory.free,
        "MemAvailable": memory.available,
        "Buffers": memory.buffers,
        "Cached": memory.cached,
        **dict.fromkeys(("SwapCached", "SwapTotal", "SwapFree", "Dirty", "Writeback"), 0),
        "Shmem": memory.shared,
        "SReclaimable": 0,
        "CommitLimit": TOTAL_MEMORY // 2,
    }
    return "".join(f"{name + ':':16}{size:8} kB\n" for name, size in sizes.items())


def _mounts(machine: Machine) -> str:
    lines = []
    for volume in machine.table.volumes.values():
        path = mount_point(machine.table, volume).replace(" ", r"\040")
        lines.append(f"{volume.source} {path} {volume.type} {volume.options} 0 0\n")
    return "".join(lines)


def _kernel_counters(machine: Machine, busy: float, idle: float, running: int) -> str:
    def times(share: int) -> str:
        user, unused = (int(seconds * TICKS_PER_SECOND / share) for seconds in (busy, idle))
        return f"{user} 0 0 {unused} 0 0 0 0 0 0\n"

    each = "".join(f"cpu{number} {times(PROCESSORS)}" for number in range(PROCESSORS))
    return (
        f"cpu  {times(1)}{each}btime {machine.booted:.0f}\n"
        f"procs_running {running}\nprocs_blocked 0\n"
    )


def process_files(machine: Machine, record: ProcessRecord) -> Tree:
    size, now = resources.footprint(record), machine.clock.now
    ticks = int(resources.cpu_seconds(record, now) * TICKS_PER_SECOND)
    started = int(max(0, record.started - machine.booted) * TICKS_PER_SECOND)
    return {
        "cgroup": f"0::{control_group(record)}\n",
        "cmdline": "".join(f"{word}\0" for word in record.argv),
        "comm": f"{record.name}\n",
        "environ": "".join(f"{name}={value}\0" for name, value in record.env.items()),
        "io": _NO_TRANSFERS,
        "oom_score": f"{(1000 + int(10 * size.percent)) * 2 // 3}\n",
        "oom_score_adj": "0\n",
        "limits": _limits(record),
        "stat": f"{record.pid} ({record.name}) {record.state} {record.ppid} {record.group} "
        f"{record.session} 0 -1 4194560 0 0 0 0 {ticks} 0 0 0 {20 + record.nice} {record.nice} 1 0 "
        f"{started} {size.virtual << 10} {size.resident >> 2}{' 0' * 28}\n",
        "statm": f"{size.virtual >> 2} {size.resident >> 2} {size.shared >> 2} 0 0 0 0\n",
        "status": _status(record, size),
    }


def _status(record: ProcessRecord, size: resources.Footprint) -> str:
    fields = {
        "Name": record.name,
        "Umask": f"{record.umask:04o}",
        "State": f"{record.state} ({_STATES[record.state]})",
        "Tgid": record.pid,
        "Ngid": 0,
        "Pid": record.pid,
        "PPid": record.ppid,
        "TracerPid": 0,
        "Uid": "\t".join([str(record.cred.uid)] * 4),
        "Gid": "\t".join([str(record.cred.gid)] * 4),
        "FDSize": 64,
        "Groups": " ".join(map(str, sorted(record.cred.groups))) + " ",
        **dict.fromkeys(("VmPeak", "VmSize"), f"{size.virtual:8} kB"),
        **dict.fromkeys(("VmHWM", "VmRSS"), f"{size.resident:8} kB"),
        "VmSwap": f"{0:8} kB",
        "Threads": 1,
        "NoNewPrivs": int(record.view is not None and record.view.no_new_privileges),
    }
    return "".join(f"{name}:\t{value}\n" for name, value in fields.items())


def _limits(record: ProcessRecord) -> str:
    lines = [f"{'Limit':26}{'Soft Limit':21}{'Hard Limit':21}{'Units':10}\n"]
    for name, (label, *default, unit) in LIMITS.items():
        soft, hard = ("unlimited" if n == -1 else n for n in record.limits.get(name, default))
        lines.append(f"Max {label:22}{soft:<21}{hard:<21}{unit.ljust(10) if unit else ''}\n")
    return "".join(lines)
