"""How much memory this process may use, and how much it does."""

import math
import sys
import time
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Final, NamedTuple

import psutil

from linuxops_env.server.settings import Settings

# The rest is for what the budget does not see coming: requests, replies and Python's sandboxes.
SHARE: Final = 0.8
SURVEY_SECONDS: Final = 0.5
RECENT_SECONDS: Final = 0.02
MEMBERSHIP: Final = Path("/proc/self/cgroup")
CGROUPS: Final = Path("/sys/fs/cgroup")


class MemoryUse(NamedTuple):
    """Both are counted from what the process used before its first episode."""

    budget: float
    used: int

    @property
    def spare(self) -> float:
        return self.budget - self.used


def _text(file: Path) -> str:
    try:
        return file.read_text().strip()
    except OSError:
        return ""


def _own_groups() -> Iterator[Path]:
    """With their ancestors. A container may see its own group as the root, whatever its name."""
    for line in _text(MEMBERSHIP).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            root, group = CGROUPS / controllers, PurePosixPath(name.lstrip("/"))
            yield from (root / each for each in (group, *group.parents))


def _group_limits(physical: int) -> Iterator[tuple[int, int]]:
    """Each limit, and how much of it is free. Cached files give way, so they count as free."""
    for group in _own_groups():
        for name, usage, prefix in (
            ("max", "current", ""),
            ("high", "current", ""),
            ("limit_in_bytes", "usage_in_bytes", "total_"),
        ):
            limit = _text(group / f"memory.{name}")
            if limit.isdecimal() and int(limit) < physical:
                stat = dict(map(str.split, _text(group / "memory.stat").splitlines()))
                cached = sum(int(stat.get(f"{prefix}{a}_file", 0)) for a in ("active", "inactive"))
                used = int(_text(group / f"memory.{usage}") or 0) - cached
                yield int(limit), int(limit) - used


def _process_limits() -> dict[str, int]:
    """`ulimit -v` and `-d`, by the measure that each bounds. Only Linux enforces them."""
    if sys.platform != "linux":
        return {}
    process, kinds = psutil.Process(), {"vms": psutil.RLIMIT_AS, "data": psutil.RLIMIT_DATA}
    soft = {measure: process.rlimit(kind)[0] for measure, kind in kinds.items()}
    return {measure: limit for measure, limit in soft.items() if limit != psutil.RLIM_INFINITY}


class MemoryGauge:
    """Make it in the process that serves, once that has started."""

    def __init__(self, settings: Settings) -> None:
        self._chosen, self._workers = settings.max_memory_bytes, settings.workers
        self._process = psutil.Process()
        self._at_start = self._process.memory_info()
        self._budgets: dict[str, float] = {}
        self._surveyed = self._read_at = -math.inf
        self.last = self.read()

    def read(self) -> MemoryUse:
        """Against whichever limit leaves the least."""
        now, start = self._process.memory_info(), self._at_start
        self._read_at = time.monotonic()
        if self._read_at - self._surveyed > SURVEY_SECONDS:
            self._surveyed, self._budgets = self._read_at, self._survey(now.rss)
        readings = (
            MemoryUse(budget, getattr(now, measure) - getattr(start, measure))
            for measure, budget in self._budgets.items()
        )
        self.last = min(readings, key=lambda reading: reading.spare)
        return self.last

    def recent(self) -> MemoryUse:
        """For calls that are so short that a reading would slow them."""
        return self.last if time.monotonic() - self._read_at < RECENT_SECONDS else self.read()

    def _survey(self, resident: int) -> dict[str, float]:
        """What other programs hold is not ours to use, and that changes."""
        limits: dict[str, float] = {**_process_limits()}
        if self._chosen is None:
            machine = psutil.virtual_memory()
            pools = [(machine.total, machine.available), *_group_limits(machine.total)]
            limits["rss"] = min(min(size / self._workers, resident + free) for size, free in pools)
        start = self._at_start
        budgets = {name: SHARE * (limit - getattr(start, name)) for name, limit in limits.items()}
        if self._chosen is not None:
            budgets["rss"] = self._chosen / self._workers - start.rss
        return budgets
