"""Bounds the memory that an interpreter holds, which the budget alone does not.

A program that waits gets a new budget in each step, and copying a large value costs little time.
"""

from collections.abc import Iterable
from typing import Any, Final

from linuxops_env.host.sim.kernel.budget import Budget, Runaway

MAX_HELD_BYTES: Final = 128 * 2**20
# An interpreter counts what it allocates, and takes a census each time that it has counted this.
CENSUS_BYTES: Final = 64 * 2**20


class Holder:
    """An object of an interpreter's own that the census looks into."""

    __slots__ = ()

    def held(self) -> Iterable[object]:
        raise NotImplementedError


def out_of_memory() -> Runaway:
    return Runaway(f"a command held more than {MAX_HELD_BYTES >> 20} MiB")


def take_census(budget: Budget, roots: Iterable[object]) -> None:
    """End the step if too much can be reached from the roots."""
    seen: set[int] = set()
    pending: list[Any] = list(roots)
    total = visits = 0
    while pending:
        item = pending.pop()
        visits += 1
        kind = type(item)
        if kind is float or kind is int:
            total += 24
        elif kind is str and len(item) < 64:
            total += 24 + len(item)
        elif item is not None and id(item) not in seen:
            seen.add(id(item))
            if kind is str:
                total += len(item) if item.isascii() else 2 * len(item)
            elif kind is list or kind is tuple:
                # With its entry in `seen`.
                total += 160 + 8 * len(item)
                pending += item
            elif kind is dict:
                total += 200 + 40 * len(item) + sum(map(len, item))
                pending += item.values()
            elif isinstance(item, Holder):
                total += 96
                pending += item.held()
        if total > MAX_HELD_BYTES:
            raise out_of_memory()
        if visits == 4096:
            budget.spend(visits // 4)
            visits = 0
