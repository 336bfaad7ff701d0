"""Perl's operators on scalars, and the names that warnings give them."""

import math
import operator
import re
from collections.abc import Callable
from itertools import zip_longest
from typing import Any, Final

from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.values import (
    LARGEST,
    SMALLEST,
    Die,
    Number,
    Value,
    as_unicode,
    fitted,
    from_bytes,
    looks_numeric,
    to_bytes,
    truth,
    whole,
)

Operator = Callable[[Interpreter, Value, Value], Value]
_COUNTABLE: Final = re.compile(r"[a-zA-Z]++[0-9]*+")


def _exact(number: Number) -> Number:
    """Perl works in integers where it can, which shows past 15 digits."""
    return (
        int(number) if type(number) is float and abs(number) < 2**53 and not number % 1 else number
    )


def _arithmetic(method: Callable[[Any, Any], Any]) -> Operator:
    def run(perl: Interpreter, left: Value, right: Value) -> Value:
        result = method(
            left if type(left) is int else _exact(perl.number(left)),
            right if type(right) is int else _exact(perl.number(right)),
        )
        return result if result is None or SMALLEST <= result <= LARGEST else fitted(result)

    return run


def _divide(left: Number, right: Number) -> Number:
    if not right:
        raise Die("Illegal division by zero")
    return left // right if type(left) is type(right) is int and not left % right else left / right


def _modulus(left: Number, right: Number) -> Number:
    if not whole(right):
        raise Die("Illegal modulus zero")
    return (int(left) if math.isfinite(left) else math.nan) % whole(right)


def power(left: Number, right: Number) -> Number:
    if type(left) is type(right) is int and 0 <= right * int(left).bit_length() <= 64:
        # Perl leaves the powers of two as floats.
        return left**right if abs(left) & abs(left) - 1 else _exact_power(left, right)
    try:
        return math.pow(left, right)
    except OverflowError:
        return -math.inf if left < 0 and right % 2 == 1 else math.inf
    except ValueError:
        return math.nan if left else math.inf


def _exact_power(left: int, right: int) -> Number:
    return _exact(math.pow(left, right))


def _order(left: Number, right: Number) -> int | None:
    return None if left != left or right != right else (left > right) - (left < right)


def _textual(method: Callable[[str, str], Value]) -> Operator:
    return lambda perl, left, right: method(
        as_unicode(perl.text(left)), as_unicode(perl.text(right))
    )


def _bitwise(method: Callable[[int, int], int]) -> Operator:
    def run(perl: Interpreter, left: Value, right: Value) -> Value:
        if type(left) is str and type(right) is str:
            perl.budget.spend(len(left) + len(right) >> 3)
            pair = to_bytes(left), to_bytes(right)
            both = zip(*pair, strict=False) if method is operator.and_ else zip_longest(*pair)
            return from_bytes(bytes(method(a or 0, b or 0) for a, b in both))
        return method(whole(perl.number(left)) & LARGEST, whole(perl.number(right)) & LARGEST)

    return run


def invert(perl: Interpreter, value: Value) -> Value:
    if type(value) is not str:
        return ~whole(perl.number(value)) & LARGEST
    perl.make(len(value), len(value) >> 4)
    return from_bytes(bytes(byte ^ 255 for byte in to_bytes(value)))


def _shift(number: Number, places: Number) -> int:
    bits, count = whole(number) & LARGEST, max(-64, min(64, whole(places)))
    return bits << count & LARGEST if count >= 0 else bits >> -count


def _append(perl: Interpreter, left: Value, right: Value) -> str:
    first, second = left if type(left) is str else perl.text(left), perl.text(right)
    perl.make(len(first) + len(second))
    return first + second


def repeat(perl: Interpreter, items: Value, times: Value) -> Value:
    """A string, or a list."""
    items = items if type(items) is list else perl.text(items)
    count = max(0, whole(perl.number(times))) if items else 0
    perl.make(len(items) * count * (32 if type(items) is list else 1))
    return items * count


def negate(perl: Interpreter, value: Value) -> Value:
    if type(value) is str and value and not looks_numeric(value):
        if value[0].isalpha() or value[0] == "_":
            return _append(perl, "-", value)
        if value[0] in "+-":
            return _append(perl, "-" if value[0] == "+" else "+", value[1:])
    return fitted(-perl.number(value))


def _next_word(text: str) -> str:
    characters = list(text)
    for at in reversed(range(len(text))):
        wrapped = {"z": "a", "Z": "A", "9": "0"}.get(text[at])
        characters[at] = wrapped or chr(ord(text[at]) + 1)
        if not wrapped:
            return "".join(characters)
    return characters[0].replace("0", "1") + "".join(characters)


def increment(perl: Interpreter, value: Value) -> Value:
    if type(value) is str and _COUNTABLE.fullmatch(value):
        perl.make(len(value), len(value) >> 3)
        return _next_word(value)
    return fitted(perl.number(value) + 1)


def span(perl: Interpreter, first: Value, last: Value) -> range | list[Value]:
    if type(first) is str and (not looks_numeric(first) or (first[0] == "0" and first[1:])):
        words, last = [], perl.text(last)
        while len(first) <= len(last):
            perl.make(64 + len(first), 2 + len(first) // 4)
            words.append(first)
            if first == last or not (first.isascii() and first.isalnum()):
                break
            first = _next_word(first)
        return words
    low, high = perl.number(first), perl.number(last)
    if not (abs(low) < 2**62 and abs(high) < 2**62):
        raise Die("Range iterator outside integer range")
    return range(whole(low), whole(high) + 1)


_COMPARISONS: Final = dict(
    zip(("<", ">", "<=", ">=", "==", "!="), ("lt", "gt", "le", "ge", "eq", "ne"), strict=True)
)
OPERATORS: Final[dict[str, Operator]] = {
    "+": _arithmetic(operator.add),
    "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul),
    "/": _arithmetic(_divide),
    "%": _arithmetic(_modulus),
    "**": _arithmetic(power),
    "<=>": _arithmetic(_order),
    "<<": _arithmetic(_shift),
    ">>": _arithmetic(lambda number, places: _shift(number, -places)),
    "&": _bitwise(operator.and_),
    "|": _bitwise(operator.or_),
    "^": _bitwise(operator.xor),
    ".": _append,
    "x": repeat,
    "xor": lambda perl, left, right: truth(left) != truth(right),
    "cmp": _textual(lambda left, right: (left > right) - (left < right)),
    **{mark: _arithmetic(getattr(operator, name)) for mark, name in _COMPARISONS.items()},
    **{name: _textual(getattr(operator, name)) for name in _COMPARISONS.values()},
}
NUMERIC_NAMES: Final = {
    "+": "addition (+)",
    "-": "subtraction (-)",
    "*": "multiplication (*)",
    "/": "division (/)",
    "%": "modulus (%)",
    "**": "exponentiation (**)",
    "<=>": "numeric comparison (<=>)",
    **{mark: f"numeric {name} ({mark})" for mark, name in _COMPARISONS.items()},
}
CONCATENATION: Final = "concatenation (.) or string"
TEXTUAL_NAMES: Final = {
    ".": CONCATENATION,
    "x": "repeat (x)",
    "cmp": "string comparison (cmp)",
    **{name: f"string {name}" for name in _COMPARISONS.values()},
}
