"""JSON values and their order. A number is always a float, and no value is ever changed."""

import math
from collections.abc import Callable
from functools import cmp_to_key
from typing import Any, Final

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.libc.footprint import CENSUS_BYTES, out_of_memory

Value = Any
KINDS: Final[dict[type, str]] = {
    type(None): "null",
    bool: "boolean",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_RANKS: Final = {kind: rank for rank, kind in enumerate(KINDS)}


class JqError(Exception):
    """What `try` catches."""

    def __init__(self, value: Value) -> None:
        self.value = value


class Unmodelled(Exception):
    """Something that real jq does and we do not."""


class Meter:
    """Counts time and memory for operations on values."""

    __slots__ = ("allocated", "budget", "paid")
    budget: Budget

    def __init__(self) -> None:
        self.allocated = 0
        self.paid: tuple[str, ...] = ()

    def charge_once(self, pattern: str, work: int) -> None:
        """Charge for compiling a pattern, unless this run has done so lately."""
        if pattern not in self.paid:
            self.budget.spend(work)
            self.paid = (pattern, *self.paid[:31])

    def make(self, size: int, work: int = 0) -> None:
        """Call before building a value of `size` bytes, with any work beyond copying them."""
        self.budget.check_size(size)
        self.budget.spend(work + (size >> 10))
        self.allocated += size
        if self.allocated > 3 * CENSUS_BYTES:
            raise out_of_memory()


def kind(value: Value) -> str:
    return KINDS[type(value)]


def truthy(value: Value) -> bool:
    return value is not None and value is not False


def whole(number: float) -> int:
    """C's conversion to a 32-bit integer, as x86 does it."""
    return int(number) if -(2**31) <= number < 2**31 else -(2**31)


def compare(meter: Meter, left: Value, right: Value) -> int:
    """Negative, zero or positive. NaN is less than any number, itself included."""
    pending: list[Any] = []
    while True:
        sort = type(left)
        if sort is not type(right):
            return _RANKS[sort] - _RANKS[type(right)]
        if sort is list:
            pending += [iter([(len(left), len(right))]), zip(left, right, strict=False)]
            meter.budget.spend(2)
        elif sort is dict:
            meter.budget.spend(2 + len(left) + len(right))
            keys, others = sorted(left), sorted(right)
            if keys != others:
                return -1 if keys < others else 1
            pending.append(zip(map(left.get, keys), map(right.get, keys), strict=True))
        else:
            if sort is str and len(left) > 1024:
                meter.budget.spend(len(left) >> 10)
            if left != right:
                return -1 if left < right or left != left else 1
        while pending and (pair := next(pending[-1], None)) is None:
            pending.pop()
        if not pending or pair is None:
            return 0
        left, right = pair
        meter.budget.spend(1)


def equal(meter: Meter, left: Value, right: Value) -> bool:
    sort = type(left)
    if sort is not type(right):
        return False
    if sort is float or (sort is str and len(left) < 1024):
        return bool(left == right)
    return compare(meter, left, right) == 0


def sorted_places(meter: Meter, keys: list[Value]) -> list[int]:
    """The indices of the keys, in a stable order of the keys."""
    count = len(keys)
    meter.make(40 * count, count * count.bit_length() // 16 + count // 2)
    if all(type(key) is list and len(key) == 1 for key in keys):
        keys = [key[0] for key in keys]
    sorts = set(map(type, keys))
    order: Callable[[int], Any] = keys.__getitem__
    if sorts == {str}:
        meter.budget.spend(sum(map(len, keys)) * count.bit_length() >> 12)
    elif sorts != {float} or any(map(math.isnan, keys)):
        meter.budget.spend(count * count.bit_length() // 2)
        order = cmp_to_key(lambda a, b: compare(meter, keys[a], keys[b]))
    return sorted(range(count), key=order)
