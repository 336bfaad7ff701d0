"""What a host's processes use of its processors and memory."""

import math
import zlib
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.hardware import PROCESSORS, TOTAL_MEMORY
from linuxops_env.host.sim.kernel.inodes import BLOCK
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.records import ProcessRecord

_KERNEL_MEMORY: Final = 261_340
_BUFFERS: Final = 41_216
_FILE_CACHE: Final = 512_908
# Virtual and resident KiB of a program at rest.
_USUAL: Final = {
    "systemd": (102_120, 12_064),
    "systemd-journal": (32_968, 11_420),
    "systemd-logind": (16_712, 7_640),
    "dbus-daemon": (7_908, 4_120),
    "rsyslogd": (221_788, 4_436),
    "sshd": (15_444, 9_216),
    "nginx": (10_360, 3_012),
    "cron": (6_616, 2_668),
    "bash": (7_196, 3_840),
    "sleep": (5_468, 912),
    "python3": (17_040, 9_868),
}


class Footprint(NamedTuple):
    """In KiB."""

    virtual: int
    resident: int

    @property
    def shared(self) -> int:
        return min(self.resident * 3 // 16 * 4, 8_192)

    @property
    def percent(self) -> float:
        return 100 * self.resident / TOTAL_MEMORY


class Memory(NamedTuple):
    """In KiB. `cached` includes `shared`, which is what tmpfs holds."""

    free: int
    available: int
    buffers: int
    cached: int
    shared: int

    @property
    def used(self) -> int:
        return TOTAL_MEMORY - self.available


def footprint(record: ProcessRecord) -> Footprint:
    if record.is_zombie:
        return Footprint(0, 0)
    spread = zlib.crc32(record.name.encode(errors="replace")) % 256 * 4
    virtual, resident = _USUAL.get(record.name, (6_800 + spread, 2_900 + spread))
    return Footprint(virtual + record.memory, record.memory or resident)


def cpu_seconds(record: ProcessRecord, now: float) -> float:
    return max(0.0, now - record.started) * record.cpu / 100


def busy_cores(machine: Machine) -> float:
    return min(PROCESSORS, sum(p.cpu for p in machine.processes if not p.stopped) / 100)


def memory(machine: Machine) -> Memory:
    volumes = machine.table.volumes.values()
    shared = sum(max(0, v.used_blocks) for v in volumes if v.type == "tmpfs") * (BLOCK >> 10)
    taken = _KERNEL_MEMORY + shared + sum(footprint(p).resident for p in machine.processes)
    available = max(0, TOTAL_MEMORY - taken)
    buffers = min(_BUFFERS, available // 16)
    cache = min(_FILE_CACHE, available // 2)
    return Memory(available - buffers - cache, available, buffers, cache + shared, shared)


def load_averages(machine: Machine) -> list[float]:
    """Over 1, 5 and 15 minutes: each busy process's share, rising as the kernel's average does."""
    busy = [p for p in machine.processes if p.cpu and not p.stopped]
    return [
        sum(p.cpu / 100 * -math.expm1(min(0, p.started - machine.clock.now) / span) for p in busy)
        for span in (60, 300, 900)
    ]
