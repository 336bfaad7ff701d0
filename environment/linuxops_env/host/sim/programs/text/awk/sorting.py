"""The order of `for (key in array)`, asort and asorti."""

import math
from collections.abc import Callable
from typing import Any, Final

from linuxops_env.host.sim.programs.text.awk.arrays import Array
from linuxops_env.host.sim.programs.text.awk.interpreter import Interpreter
from linuxops_env.host.sim.programs.text.awk.strings import fill
from linuxops_env.host.sim.programs.text.awk.symbols import PROCINFO
from linuxops_env.host.sim.programs.text.awk.tree import Fatal, Unsupported
from linuxops_env.host.sim.programs.text.awk.values import UNTYPED, Scalar, string

_Key = tuple[Any, ...]
# Subarrays come after all scalars.
_LAST: Final = (3,)


def _as_text(state: Interpreter, value: Scalar) -> str:
    return state.lower(state.text(value)) if state.folds else state.text(value)


def _as_number(state: Interpreter, value: Scalar) -> tuple[int, float]:
    number = state.number(value)
    return (1, 0.0) if math.isnan(number) else (0, number)


def _by_type(state: Interpreter, value: Scalar) -> _Key:
    if value is UNTYPED or state.numeric(value) is None:
        return 2, _as_text(state, value)
    return _as_number(state, value)


def _by_number(state: Interpreter, value: Scalar) -> _Key:
    return *_as_number(state, value), _as_text(state, value)


def _by_text(state: Interpreter, value: Scalar) -> _Key:
    return 0, _as_text(state, value)


_ORDERS: Final[dict[str, Callable[[Interpreter, Scalar], _Key]]] = {
    "@ind_str": _by_text, "@ind_num": _by_number, "@val_type": _by_type, "@val_str": _by_text,
    "@val_num": _by_number,
}  # fmt: skip


def _natural(state: Interpreter, array: Array) -> list[str]:
    state.update_table(array)
    state.budget.spend(1 + len(array) // 3)
    state.reserve(8 * len(array))
    return array.table.listed() if array.table else []


def _ordered(state: Interpreter, array: Array, order: str) -> list[str]:
    if order == "@unsorted" or not array:
        return _natural(state, array)
    name, _, direction = order.rpartition("_")
    if name in _ORDERS and direction in ("asc", "desc"):
        rank, by_index = _ORDERS[name], name.startswith("@ind")
        state.budget.spend(len(array) * (4 + len(array).bit_length()) // 5)

        def key_of(key: str) -> tuple[_Key, str]:
            value = key if by_index else array[key]
            place = _LAST if isinstance(value, Array) else rank(state, value)
            return place, "" if key in numbers else state.text(key)

        # The keys break ties, except that among values gawk does not look at those it holds as
        # integers.
        keys = list(array) if by_index else _natural(state, array)
        numbers = set(array.table.numbers() if array.table and not by_index else ())
        return sorted(keys, key=key_of, reverse=direction == "desc")
    if order not in state.program.functions:
        raise Fatal(f"sort comparison function `{order}' is not defined")

    def compare(one: str, other: str) -> float:
        state.work += 15
        first, second = string(state.text(one)), string(state.text(other))
        arguments = first, array.get(one, ""), second, array.get(other, "")
        return state.number(state.call_back(order, *arguments))

    return _merge_sort(_natural(state, array), compare)


def _merge_sort(keys: list[str], compare: Callable[[str, str], float]) -> list[str]:
    """As glibc's qsort, so that a function that is not a true order gives the same result."""
    if len(keys) < 2:
        return keys
    half = len(keys) // 2
    left, right = _merge_sort(keys[:half], compare)[::-1], _merge_sort(keys[half:], compare)[::-1]
    merged = []
    while left and right:
        merged.append((right if compare(left[-1], right[-1]) > 0 else left).pop())
    return merged + left[::-1] + right[::-1]


def loop_keys(state: Interpreter, array: Array) -> list[str]:
    """The last first."""
    facts = state.globals[PROCINFO]
    order = facts.get("sorted_in") if isinstance(facts, Array) else None
    return _ordered(state, array, order if order and isinstance(order, str) else "@unsorted")[::-1]


def builtin_asort(
    state: Interpreter, source: Array, target: Array | None = None, order: str = ""
) -> float:
    values = [source[key] for key in _ordered(state, source, order or "@val_type_asc")]
    if target is not None and target is not source and Array in map(type, values):
        raise Unsupported("asort of subarrays into another array")
    fill(state, source if target is None else target, values)
    return float(len(values))


def builtin_asorti(
    state: Interpreter, source: Array, target: Array | None = None, order: str = ""
) -> float:
    keys = [string(key) for key in _ordered(state, source, order or "@ind_str_asc")]
    fill(state, source if target is None else target, keys)
    return float(len(keys))
