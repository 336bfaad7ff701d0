"""Scalars.

A number is a float. A plain `str` came from input, and is a number if it looks like one. Any other
string that might look like one is a `Text`.
"""

import math
import re
from typing import Final

from linuxops_env.host.sim.kernel.files import encode

Scalar = float | str
_BLANKS: Final = " \t\n\r\f\v"
_NUMBER: Final = re.compile(
    r"[ \t\n\r\f\v]*+(?:([-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)"
    r"|([-+](?i:inf|nan))[ \t\n\r\f\v]*+\Z)",
    re.ASCII,
)
_OTHER_BASE: Final = re.compile(r"0[xX]([0-9a-fA-F]+)|0([0-7]++)(?![0-9.eE])")
_NUMBER_STARTS: Final = frozenset("0123456789+-." + _BLANKS)
# What x86 gives for an invalid operation.
INVALID: Final = -math.nan


class Text(str):
    __slots__ = ()

    def __deepcopy__(self, memo: object) -> "Text":
        return self


class Regexp(Text):
    """The value of @/.../."""

    __slots__ = ()


class Unset(Text):
    """Both the empty string and zero."""

    __slots__ = ()


UNSET: Final = Unset()
# What has not been used at all, and so may still become an array.
UNTYPED: Final = Unset()


def to_text(data: bytes, utf8: bool) -> str:
    return data.decode("utf-8" if utf8 else "ascii", "surrogateescape")


def in_locale(text: str, utf8: bool) -> str:
    """In the C locale, each byte of an argument is a character."""
    return text if utf8 or text.isascii() else to_text(encode(text), utf8)


def string(text: str) -> str:
    """The value of a string that does not count as input."""
    return Text(text) if text[:1] in _NUMBER_STARTS or text.__class__ is not str else text


def leading_number(text: str) -> float:
    if text.isdigit() and text.isascii():
        return float(text)
    match = _NUMBER.match(text)
    return float(match[1] or match[2]) if match else 0.0


def numeric(value: Scalar) -> float | None:
    """The number that a value is in a comparison, or None if it is compared as a string."""
    if value.__class__ is str:
        if value.isdigit() and value.isascii():
            return float(value)
        match = _NUMBER.fullmatch(value.rstrip(_BLANKS)) if value[:1] in _NUMBER_STARTS else None
        return float(match[1] or match[2]) if match else None
    if isinstance(value, float):
        return value
    return 0.0 if value.__class__ is Unset else None


def literal_number(text: str) -> float:
    """As the program's text and strtonum read it, with octal and hexadecimal."""
    match = _OTHER_BASE.match(text)
    if not match:
        return leading_number(text)
    whole = int(match[1], 16) if match[1] else int(match[2], 8)
    return float(whole) if whole.bit_length() < 1024 else math.inf


def not_finite(number: float) -> str:
    return ("-" if math.copysign(1, number) < 0 else "+") + ("inf" if number == number else "nan")


def whole(number: float) -> int:
    """As C's conversion to a long, which gives the least one for what does not fit."""
    return int(number) if -(2.0**63) < number < 2.0**63 else -(2**63)


def type_name(value: Scalar) -> str:
    if isinstance(value, float):
        return "number"
    if isinstance(value, Unset):
        return "untyped" if value is UNTYPED else "unassigned"
    if isinstance(value, Regexp):
        return "regexp"
    return "string" if numeric(value) is None else "strnum"
