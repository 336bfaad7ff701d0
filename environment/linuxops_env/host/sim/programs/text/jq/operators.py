"""The binary operators."""

import math
from collections.abc import Callable
from typing import Final

from linuxops_env.host.sim.programs.text.jq.paths import MAX_RECURSION
from linuxops_env.host.sim.programs.text.jq.printing import wrong_pair
from linuxops_env.host.sim.programs.text.jq.values import (
    Meter,
    Unmodelled,
    Value,
    compare,
    equal,
    whole,
)

_ITEM_BYTES: Final[dict[type, int]] = {str: 1, list: 8, dict: 32}


def add(meter: Meter, left: Value, right: Value) -> Value:
    sort = type(left)
    if sort is type(right):
        if sort is float:
            return left + right
        if sort in _ITEM_BYTES:
            meter.make((len(left) + len(right)) * _ITEM_BYTES[sort])
            return left | right if sort is dict else left + right
    if left is None or right is None:
        return right if left is None else left
    raise wrong_pair(meter, left, right, "cannot be added")


def subtract(meter: Meter, left: Value, right: Value) -> Value:
    if type(left) is type(right) is float:
        return left - right
    if type(left) is not list or type(right) is not list:
        raise wrong_pair(meter, left, right, "cannot be subtracted")
    words = {item for item in right if type(item) is str}
    others = [item for item in right if type(item) is not str]
    meter.make(8 * len(left), (len(right) + len(left) * (2 + len(others))) // 4)
    return [
        item
        for item in left
        if not (item in words if type(item) is str else any(equal(meter, item, x) for x in others))
    ]


def _merged(meter: Meter, left: Value, right: Value, depth: int) -> Value:
    if depth > MAX_RECURSION:
        raise Unmodelled("merging such deep objects")
    meter.make(200 + 32 * (len(left) + len(right)), 1 + len(right) // 2)
    result = dict(left)
    for key, item in right.items():
        both = type(item) is dict and type(left.get(key)) is dict
        result[key] = _merged(meter, left[key], item, depth + 1) if both else item
    return result


def multiply(meter: Meter, left: Value, right: Value) -> Value:
    sorts = type(left), type(right)
    if sorts == (float, float):
        return left * right
    if sorts == (dict, dict):
        return _merged(meter, left, right, 0)
    if sorts not in ((str, float), (float, str)):
        raise wrong_pair(meter, left, right, "cannot be multiplied")
    text, times = (left, right) if type(left) is str else (right, left)
    count = whole(times - 1) + 1
    if count < 1:
        return None
    meter.make(len(text.encode()) * count)
    return text * count


def split(meter: Meter, text: str, separator: str) -> list[str]:
    count = text.count(separator)
    meter.make(len(text) + 56 * count, 1 + count // 16 + (len(text) >> 8))
    return text.split(separator) if separator and text else list(text)


def divide(meter: Meter, left: Value, right: Value) -> Value:
    if type(left) is type(right) is str:
        return split(meter, left, right)
    if type(left) is not float or type(right) is not float:
        raise wrong_pair(meter, left, right, "cannot be divided")
    if not right:
        raise wrong_pair(meter, left, right, "cannot be divided because the divisor is zero")
    return left / right


def remainder(meter: Meter, left: Value, right: Value) -> Value:
    if type(left) is not float or type(right) is not float:
        raise wrong_pair(meter, left, right, "cannot be divided (remainder)")
    dividend, divisor = (int(x) if abs(x) < 2**63 else -(2**63) for x in (left, right))
    if not divisor:
        complaint = "cannot be divided (remainder) because the divisor is zero"
        raise wrong_pair(meter, left, right, complaint)
    return math.fmod(dividend, divisor) + 0.0


OPERATORS: Final[dict[str, Callable[[Meter, Value, Value], Value]]] = {
    "+": add,
    "-": subtract,
    "*": multiply,
    "/": divide,
    "%": remainder,
    "==": equal,
    "!=": lambda meter, left, right: not equal(meter, left, right),
    "<": lambda meter, left, right: compare(meter, left, right) < 0,
    "<=": lambda meter, left, right: compare(meter, left, right) <= 0,
    ">": lambda meter, left, right: compare(meter, left, right) > 0,
    ">=": lambda meter, left, right: compare(meter, left, right) >= 0,
}
