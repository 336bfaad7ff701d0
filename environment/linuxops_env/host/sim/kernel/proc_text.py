"""What the files under /proc say."""

import hashlib
import uuid
from collections.abc import Mapping
from typing import Final

from linuxops_env.host.sim.kernel import resources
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

_STATES: Final = {"R": "running", "S": "sleeping", "T": "stopped"}
_TUNABLES: Final[Tree] = {
    "fs": {
        "file-max": "9223372036854775807\n",
        "inotify": {"max_user_instances": "128\n", "max_user_watches": "29505\n"},
        "nr_open": "1048576\n",
        "protected_hardlinks": "1\n",
    },
    "net": {
        "core": {"somaxconn": "4096\n"},
        "ipv4": {
            "ip_forward": "0\n",
            "ip_local_port_range": "32768\t60999\n",
            "ip_unprivileged_port_start": "1024\n",
            "tcp_fin_timeout": "60\n",
            "tcp_keepalive_time": "7200\n",
            "tcp_syncookies": "1\n",
        },
        "ipv6": {"bindv6only": "0\n", "conf": {"all": {"disable_ipv6": "0\n"}}},
    },
    "vm": {
        "dirty_ratio": "20\n",
        "max_map_count": "65530\n",
        "overcommit_memory": "0\n",
        "swappiness": "60\n",
    },
}
_CPU_INFO: Final = "".join(
    f"processor\t: {number}\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n"
    "model name\t: Intel Xeon Processor (Cascadelake)\nstepping\t: 6\ncpu MHz\t\t: 2494.140\n"
    f"cache size\t: 16384 KB\nphysical id\t: 0\nsiblings\t: {PROCESSORS}\ncore id\t\t: {number}\n"
    f"cpu cores\t: {PROCESSORS}\nfpu\t\t: yes\n"
    "flags\t\t: fpu tsc msr pae cx8 apic cmov sse sse2 ht syscall nx lm aes avx avx2 hypervisor\n"
    "bogomips\t: 4988.28\naddress sizes\t: 46 bits physical, 48 bits virtual\n\n"
    for number in range(PROCESSORS)
)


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
    boot = hashlib.sha256(f"{machine.hostname}{machine.booted}".encode(errors="replace")).digest()
    return {
        "cmdline": f"BOOT_IMAGE=/boot/vmlinuz-{KERNEL_RELEASE} root=/dev/vda1 ro quiet\n",
        "cpuinfo": _CPU_INFO,
        "filesystems": "nodev\tsysfs\nnodev\ttmpfs\nnodev\tproc\nnodev\tdevtmpfs\n\text4\n",
        "loadavg": f"{loads} {running}/{len(records) + 1} {records[-1].pid if records else 0}\n",
        "meminfo": _memory_info(machine),
        "mounts": _mounts(machine),
        "stat": _kernel_counters(machine, busy, idle, running),
        "swaps": "Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority\n",
        "sys": {
            **_TUNABLES,
            "kernel": {
                "hostname": f"{machine.hostname}\n",
                "osrelease": f"{KERNEL_RELEASE}\n",
                "ostype": "Linux\n",
                "pid_max": "4194304\n",
                "random": {"boot_id": f"{uuid.UUID(bytes=boot[:16], version=4)}\n"},
                "randomize_va_space": "2\n",
                "threads-max": "30942\n",
                "version": f"{KERNEL_VERSION}\n",
            },
        },
        "uptime": f"{up:.2f} {idle:.2f}\n",
        "version": f"Linux version {KERNEL_RELEASE} (debian-kernel@lists.debian.org) "
        f"(gcc-12 (Debian 12.2.0-14+deb12u1) 12.2.0) {KERNEL_VERSION}\n",
    }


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
    }
    return "".join(f"{name}:\t{value}\n" for name, value in fields.items())


def _limits(record: ProcessRecord) -> str:
    lines = [f"{'Limit':26}{'Soft Limit':21}{'Hard Limit':21}{'Units':10}\n"]
    for name, (label, *default, unit) in LIMITS.items():
        soft, hard = ("unlimited" if n == -1 else n for n in record.limits.get(name, default))
        lines.append(f"Max {label:22}{soft:<21}{hard:<21}{unit.ljust(10) if unit else ''}\n")
    return "".join(lines)
