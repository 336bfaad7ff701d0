"""Perl's values. An array, hash, box or sub that is held in a scalar is a reference to it.

A string has one character to a byte, with 128 to 255 as the surrogates that `decode` would give,
so Python's changes of case leave them alone as Perl's do. In text that was decoded, and
past 255, characters stand for themselves.
"""

import math
import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from linuxops_env.host.sim.libc.footprint import Holder

if TYPE_CHECKING:
    from linuxops_env.host.sim.programs.perl.code import Unit

Value = Any
Number = int | float
LARGEST: Final = 2**64 - 1
SMALLEST: Final = -(2**63)
NUMBER: Final = re.compile(
    r"\s*+([-+]?(?:(\d++)(?![.eE])|(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|(?i:inf(?:inity)?|nan)))",
    re.ASCII,
)
_TO_LATIN: Final = {0xDC00 + code: code for code in range(128, 256)}
_FROM_LATIN: Final = {code: 0xDC00 + code for code in range(128, 256)}
_UNICODE: Final = re.compile("[^\0-\x7f\udc80-\udcff]")
_WIDE: Final = re.compile("[^\0-\xff\udc80-\udcff]")


class Die(Exception):
    """A message that does not end with a newline has yet to be told where it happened."""

    def __init__(self, value: Value) -> None:
        self.value = value


class Unmodelled(Exception):
    """Something that real Perl does and we do not."""


class Thing(Holder):
    """What a reference can lead to. Every subclass lists all its state in `__slots__`."""

    __slots__ = ("address",)
    address: int
    kind = ""

    def held(self) -> Iterable[object]:
        return [getattr(self, name, None) for name in self.__slots__]


class Box(Thing):
    """A scalar. `pos` has //g's string, its offset, and whether it matched nothing."""

    __slots__ = ("pos", "value")
    pos: tuple[Value, int, bool] | None
    kind = "SCALAR"

    def __init__(self, value: Value = None) -> None:
        self.value = value

    def held(self) -> Iterable[object]:
        return (self.value,)


class Array(Thing):
    __slots__ = ("cursor", "items")
    kind = "ARRAY"

    def __init__(self, values: Iterable[Value] = ()) -> None:
        self.items, self.cursor = list(map(Box, values)), 0


class Hash(Thing):
    """`unvisited` holds the keys that `each` has yet to give, the next one last."""

    __slots__ = ("items", "unvisited")
    kind = "HASH"

    def __init__(self) -> None:
        self.items: dict[str, Box] = {}
        self.unvisited: list[str] | None = None


class Sub(Thing):
    __slots__ = ("captured", "unit")
    kind = "CODE"

    def __init__(self, unit: "Unit", captured: list[Value]) -> None:
        self.unit, self.captured = unit, captured


class Dual(NamedTuple):
    """A value with a text and a number of its own, as `$!` has. Objects give their `package`."""

    text: str
    number: Number
    package: str = ""


def from_bytes(data: bytes) -> str:
    return data.decode("ascii", "surrogateescape")


def from_system(text: str) -> str:
    """From a path, an argument or a variable as the kernel has it."""
    return text if text.isascii() else from_bytes(text.encode("utf-8", "surrogateescape"))


def decoded(text: str) -> str:
    """From the bytes of UTF-8 to characters."""
    return text if text.isascii() else to_bytes(text).decode("utf-8", "surrogateescape")


def is_unicode(text: str) -> bool:
    return not text.isascii() and _UNICODE.search(text) is not None


def is_wide(text: str) -> bool:
    return not text.isascii() and _WIDE.search(text) is not None


def as_unicode(text: str) -> str:
    return text if text.isascii() else text.translate(_TO_LATIN)


def from_unicode(text: str) -> str:
    return text if text.isascii() else text.translate(_FROM_LATIN)


def to_bytes(text: str) -> bytes:
    if is_unicode(text):
        return as_unicode(text).encode("utf-8", "surrogatepass")
    return text.encode("latin-1", "surrogateescape")


def to_system(text: str) -> str:
    return as_unicode(text) if is_unicode(text) else decoded(text)


def character(code: int) -> str:
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise Unmodelled("characters outside Unicode")
    return "\ufffd" if code < 0 else from_unicode(chr(code))


def error_value(code: int) -> Dual:
    return Dual(os.strerror(code) if 0 < code < 134 else "", code)


def truth(value: Value) -> bool:
    if type(value) is Dual:
        return value.text not in ("", "0")
    return bool(value) and value != "0"


def number_text(number: float) -> str:
    if math.isfinite(number):
        return f"{number:.15g}" if number else "0"
    return "NaN" if number != number else "Inf" if number > 0 else "-Inf"


def fitted(number: Number) -> Number:
    """An integer that 64 bits cannot hold becomes a float."""
    if SMALLEST <= number <= LARGEST or type(number) is float:
        return number
    return float(number) if abs(number) < 2**1023 else math.inf if number > 0 else -math.inf


def parse_number(text: str) -> Number:
    found = NUMBER.match(text)
    if not found:
        return 0
    return fitted(int(found[1])) if found[2] and len(found[2]) < 21 else float(found[1])


def looks_numeric(text: str) -> bool:
    found = NUMBER.match(text)
    return found is not None and not text[found.end() :].strip(" \t\n\r\f\v")


def whole(number: Number) -> int:
    if type(number) is int:
        return number
    return 0 if number != number else int(max(SMALLEST, min(number, LARGEST)))
