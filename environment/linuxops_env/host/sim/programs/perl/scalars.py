"""Builtins on strings and numbers, and the modules that only compute."""

import base64
import binascii
import hashlib
import math
import re
from collections.abc import Callable
from functools import partial
from typing import Final

from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.operators import power
from linuxops_env.host.sim.programs.perl.table import builtin
from linuxops_env.host.sim.programs.perl.values import (
    Box,
    Die,
    Number,
    Value,
    as_unicode,
    character,
    fitted,
    from_bytes,
    is_unicode,
    is_wide,
    looks_numeric,
    number_text,
    to_bytes,
    whole,
)

_CASES: Final[dict[str, Callable[[str], str]]] = {
    "lc": str.lower,
    "fc": str.lower,
    "uc": str.upper,
    "lcfirst": lambda text: text[:1].lower() + text[1:],
    "ucfirst": lambda text: text[:1].upper() + text[1:],
}
_DIGITS: Final = {16: "[0-9a-fA-F_]*", 8: "[0-7_]*", 2: "[01_]*"}


def _recased(change: Callable[[str], str], perl: Interpreter, value: Value) -> str:
    text = perl.text(value)
    perl.make(len(text), len(text) >> 9)
    return change(as_unicode(text)) if is_unicode(text) else change(text)


for _name, _change in _CASES.items():
    builtin(_name, "_")(partial(_recased, _change))


@builtin("quotemeta", "_")
def _quotemeta(perl: Interpreter, value: Value) -> str:
    text = perl.text(value)
    perl.make(2 * len(text), len(text) >> 2)
    return re.sub(r"\W", r"\\\g<0>", text)


@builtin("length", "_")
def _length(perl: Interpreter, value: Value) -> Value:
    return None if value is None else len(value if type(value) is str else perl.text(value))


def _range(perl: Interpreter, text: str, offset: Value, length: Value) -> tuple[int, int] | None:
    size, start = len(text), whole(perl.number(offset))
    start += size if start < 0 else 0
    count = size - start if length is None else whole(perl.number(length))
    end = size + count if count < 0 else start + count
    if start > size or (start < 0 and end < 0):
        return None
    return max(0, start), max(0, start, min(end, size))


@builtin("substr", "$$;$")
def _substr(perl: Interpreter, value: Value, offset: Value, length: Value = None) -> Value:
    text = value if type(value) is str else perl.text(value)
    found = _range(perl, text, offset, length)
    perl.make(found[1] - found[0] if found else 0)
    return text[found[0] : found[1]] if found else None


@builtin("substr with replacement", "B$$$")
def _splice(perl: Interpreter, box: Box, offset: Value, length: Value, new: Value) -> str:
    text = perl.text(box.value)
    found = _range(perl, text, offset, length)
    if found is None:
        raise Die("substr outside of string")
    box.value = perl.joined("", (text[: found[0]], new, text[found[1] :]))
    return text[found[0] : found[1]]


@builtin("index", "$$;$")
def _index(perl: Interpreter, value: Value, part: Value, start: Value = 0) -> int:
    text = perl.text(value)
    return text.find(perl.text(part), max(0, min(len(text), whole(perl.number(start)))))


@builtin("rindex", "$$;$")
def _rindex(perl: Interpreter, value: Value, part: Value, start: Value = 2**40) -> int:
    text, wanted = perl.text(value), perl.text(part)
    perl.budget.spend(len(text) * len(wanted) >> 12)
    return text.rfind(wanted, 0, max(0, min(len(text), whole(perl.number(start)))) + len(wanted))


@builtin("chomp", "L")
def _chomp(perl: Interpreter, boxes: list[Box]) -> int:
    separator, removed = perl.globals["$/"].value, 0
    for box in boxes:
        if type(box.value) is str and type(separator) is str:
            old = box.value
            perl.make(len(old))
            box.value = old.removesuffix(separator) if separator else old.rstrip("\n")
            removed += len(old) - len(box.value)
    return removed


@builtin("chop", "L")
def _chop(perl: Interpreter, boxes: list[Box]) -> str:
    text = ""
    for box in boxes:
        text = perl.text(box.value)
        box.value = text[:-1]
    return text[-1:]


@builtin("join", "$@")
def _join(perl: Interpreter, separator: Value, values: list[Value]) -> str:
    return perl.joined(perl.text(separator), values)


@builtin("chr", "_")
def _chr(perl: Interpreter, value: Value) -> str:
    return character(whole(perl.number(value)))


@builtin("ord", "_")
def _ord(perl: Interpreter, value: Value) -> int:
    return ord(as_unicode(perl.text(value)[:1]) or "\0")


def _in_base(text: str, base: int) -> Number:
    found = re.match(_DIGITS[base], text[:2000])
    return fitted(int("0" + (found[0] if found else "").replace("_", ""), base))


@builtin("hex", "_")
def _hex(perl: Interpreter, value: Value) -> Number:
    return _in_base(re.sub("^0?[xX]", "", perl.text(value)), 16)


@builtin("oct", "_")
def _oct(perl: Interpreter, value: Value) -> Number:
    text = perl.text(value).lstrip().removeprefix("0")
    base = {"x": 16, "b": 2, "o": 8}.get(text[:1].lower())
    return _in_base(text[1:], base) if base else _in_base(text, 8)


@builtin("ref", "_")
def _ref(perl: Interpreter, value: Value) -> str:
    return perl.kind_of(value)


@builtin("Scalar::Util::looks_like_number", "$")
def _looks_like_number(perl: Interpreter, value: Value) -> bool:
    return type(value) in (int, float) or looks_numeric(perl.text(value))


def _rounding(method: Callable[[Number], int]) -> Callable[[Number], Number]:
    return lambda number: method(number) if abs(number) < 1e15 or type(number) is int else number


def _maths(name: str, method: Callable[..., Number], perl: Interpreter, *values: Value) -> Number:
    numbers = [perl.number(value) for value in values]
    try:
        return method(*numbers)
    except OverflowError:
        return math.inf
    except ValueError:
        if name in ("log", "sqrt"):
            raise Die(f"Can't take {name} of {number_text(numbers[0])}") from None
        return math.nan


_OF_ONE: Final[dict[str, Callable[..., Number]]] = {
    "abs": abs,
    "int": _rounding(math.trunc),
    **{name: getattr(math, name) for name in ("sqrt", "log", "exp", "sin", "cos")},
    "POSIX::floor": _rounding(math.floor),
    "POSIX::ceil": _rounding(math.ceil),
    "POSIX::round": _rounding(lambda x: int(math.copysign(int(abs(x) + 0.5), x))),
    "POSIX::log10": math.log10,
}
for _name, _method in _OF_ONE.items():
    builtin(_name, "_")(partial(_maths, _name, _method))
_OF_TWO: Final[dict[str, Callable[..., Number]]] = {
    "atan2": math.atan2,
    "POSIX::fmod": math.fmod,
    "POSIX::pow": power,
}
for _name, _method in _OF_TWO.items():
    builtin(_name, "$$")(partial(_maths, _name, _method))


def _octets(perl: Interpreter, values: list[Value]) -> bytes:
    text = perl.joined("", values)
    if is_wide(text):
        raise Die("Wide character in subroutine entry")
    perl.make(2 * len(text), 2 + (len(text) >> 7))
    return to_bytes(text)


@builtin("MIME::Base64::encode_base64", "$;$")
def _encode_base64(perl: Interpreter, value: Value, ending: Value = "\n") -> str:
    lines = base64.encodebytes(_octets(perl, [value])).decode().split()
    return perl.joined(perl.text(ending), [*lines, ""])


@builtin("MIME::Base64::decode_base64", "$")
def _decode_base64(perl: Interpreter, value: Value) -> str:
    digits = re.sub(rb"[^A-Za-z0-9+/]+", b"", _octets(perl, [value]).partition(b"=")[0])
    return from_bytes(binascii.a2b_base64(digits[: len(digits) - (len(digits) % 4 == 1)] + b"=="))


def _digest(algorithm: str, perl: Interpreter, values: list[Value]) -> str:
    return hashlib.new(algorithm, _octets(perl, values)).hexdigest()


for _name in ("MD5::md5", "SHA::sha1", "SHA::sha256", "SHA::sha512"):
    builtin(f"Digest::{_name}_hex", "@")(partial(_digest, _name[5:]))
