"""Resource limits, as setrlimit(2) has them. -1 is unlimited."""

from collections.abc import Mapping
from typing import Final

# By name in prlimit(1): the kernel's label, the soft and hard limit, and the unit.
LIMITS: Final = {
    "cpu": ("cpu time", -1, -1, "seconds"),
    "fsize": ("file size", -1, -1, "bytes"),
    "data": ("data size", -1, -1, "bytes"),
    "stack": ("stack size", 8388608, -1, "bytes"),
    "core": ("core file size", 0, -1, "bytes"),
    "rss": ("resident set", -1, -1, "bytes"),
    "nproc": ("processes", 15471, 15471, "processes"),
    "nofile": ("open files", 1024, 524288, "files"),
    "memlock": ("locked memory", 8388608, 8388608, "bytes"),
    "as": ("address space", -1, -1, "bytes"),
    "locks": ("file locks", -1, -1, "locks"),
    "sigpending": ("pending signals", 15471, 15471, "signals"),
    "msgqueue": ("msgqueue size", 819200, 819200, "bytes"),
    "nice": ("nice priority", 0, 0, ""),
    "rtprio": ("realtime priority", 0, 0, ""),
    "rttime": ("realtime timeout", -1, -1, "us"),
}


def limit_of(limits: Mapping[str, tuple[int, int]], name: str) -> tuple[int, int]:
    """The soft and the hard one."""
    return limits.get(name) or LIMITS[name][1:3]


def soft_limit(limits: Mapping[str, tuple[int, int]], name: str) -> int:
    return limit_of(limits, name)[0]
