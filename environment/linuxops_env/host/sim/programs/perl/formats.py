"""sprintf, pack and unpack."""

import math
import re
import struct
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.table import builtin, first
from linuxops_env.host.sim.programs.perl.values import (
    LARGEST,
    Unmodelled,
    Value,
    character,
    from_bytes,
    number_text,
    to_bytes,
    whole,
)

_DIRECTIVE: Final = re.compile(
    r"%(?:([1-9]\d{0,8})\$)?([-+ 0#]*+)(v?)(\*|\d{0,12})(?:\.(\*|\d{0,12}))?(?:hh?|ll?|[qLV])?"
    r"([csdiuoxXbBeEfFgG%])",
    re.ASCII,
)
_PACKED: Final = {
    **dict(zip("CcSsLlQq", ("B", "b", "<H", "<h", "<I", "<i", "<Q", "<q"), strict=True)),
    "n": ">H",
    "N": ">I",
    "v": "<H",
    "V": "<I",
}


def _integer(number: int, letter: str, flags: str, precision: int | None) -> tuple[str, str]:
    """What goes before any zeros of padding, and the digits."""
    if letter in "di":
        number = number if number < 2**63 else -1
        sign = "-" if number < 0 else "+" if "+" in flags else " " * (" " in flags)
        return sign, str(abs(number)).zfill(precision or 0)
    digits = format(number & LARGEST, {"u": "d", "B": "b"}.get(letter, letter))
    prefix = {"o": "0", "u": ""}.get(letter, f"0{letter}") if "#" in flags and number else ""
    return prefix, digits.zfill(precision or 0)


def _converted(
    perl: Interpreter, value: Value, letter: str, flags: str, precision: int | None
) -> tuple[str, str]:
    if letter == "s":
        return "", perl.text(value)[:precision]
    number = perl.number(value)
    if not math.isfinite(number):
        return "", number_text(number)
    if letter == "c":
        return "", character(whole(number))
    if letter not in "eEfFgG":
        return _integer(whole(number), letter, flags, precision)
    sign = "+" if "+" in flags else " " * (" " in flags)
    text = f"%{sign}{'#' * ('#' in flags)}.{6 if precision is None else precision}{letter}" % number
    return (text[0], text[1:]) if text[0] in "+- " else ("", text)


@builtin("sprintf", "@")
def formatted(perl: Interpreter, values: list[Value]) -> str:
    rest = iter(values)

    def amount(text: str) -> int:
        return whole(perl.number(next(rest, 0))) if text == "*" else int(text or 0)

    def convert(found: re.Match[str]) -> str:
        place, flags, vector, width_text, precision_text, letter = found.groups()
        if letter == "%":
            return "%"
        width = amount(width_text)
        precision = None if precision_text is None else amount(precision_text)
        precision = None if precision is None or precision < 0 else precision
        perl.make(abs(width) + (precision or 0) * (letter != "s"), 3)
        value = (values[int(place) :] or [None])[0] if place else next(rest, None)
        if vector:
            return perl.joined(".", to_bytes(perl.text(value)))
        prefix, body = _converted(perl, value, letter, flags, precision)
        perl.make(len(body))
        if "-" in flags or width < 0:
            return (prefix + body).ljust(abs(width))
        if "0" in flags and (precision is None or letter in "seEfFgG"):
            return prefix + body.rjust(width - len(prefix), "0")
        return (prefix + body).rjust(width)

    text = _DIRECTIVE.sub(convert, perl.text(next(rest, "")))
    perl.budget.check_size(len(text))
    return text


def template_fields(template: str) -> list[tuple[str, str]]:
    fields = re.findall(r"(\S)(\*|[0-9]{0,9})", template)
    for letter, _ in fields:
        if letter not in _PACKED and letter not in "aAZHBx":
            raise Unmodelled(f"`{letter}` in a template of pack or unpack")
    return fields


def _fields(perl: Interpreter, template: Value) -> Iterator[tuple[str, int | None]]:
    """Each letter and its count, which is None for `*`."""
    perl.make_list(len(perl.text(template)))
    for letter, digits in template_fields(perl.text(template)):
        count = None if digits == "*" else int(digits or 1)
        perl.make(count or 0, 2)
        yield letter, count


@builtin("pack", "$@")
def _pack(perl: Interpreter, template: Value, values: list[Value]) -> str:
    parts, rest = [], values[::-1]
    for letter, count in _fields(perl, template):
        if letter in _PACKED:
            code = _PACKED[letter].replace(_PACKED[letter][-1], _PACKED[letter][-1].upper())
            perl.make_list(4 * (count or len(rest)))
            for _ in range(len(rest) if count is None else count):
                number = whole(perl.number(rest.pop() if rest else 0))
                parts.append(struct.pack(code, number % 256 ** struct.calcsize(code)))
            continue
        data = to_bytes(perl.text(rest.pop())) if rest and letter != "x" else b""
        perl.make(len(data), len(data) >> 3 if letter in "HB" else 0)
        if letter == "H":
            digits = "".join(f"{byte + 9 * (byte > 64) & 15:x}" for byte in data[:count])
            data = bytes.fromhex(digits + "0" * (len(digits) % 2))
        elif letter == "B":
            bits = "".join(str(byte & 1) for byte in data[:count])
            data = bytes(int(bits[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(bits), 8))
        else:
            size = len(data) + (letter == "Z") if count is None else count
            data = data[: size - (letter == "Z")].ljust(size, b" " if letter == "A" else b"\0")
        parts.append(data)
    return from_bytes(b"".join(parts))


@builtin("unpack", "$_", first)
def _unpack(perl: Interpreter, template: Value, text: Value) -> list[Value]:
    data, at = to_bytes(perl.text(text)), 0
    values: list[Value] = []
    for letter, count in _fields(perl, template):
        unit = struct.calcsize(_PACKED[letter]) if letter in _PACKED else 1
        per_byte = {"H": 2, "B": 8}.get(letter, 1)
        piece = data[at:] if count is None else data[at : at - (-count * unit // per_byte)]
        at += len(piece)
        perl.make(len(piece) * (32 if letter in _PACKED else per_byte), len(piece) >> 4)
        if letter in _PACKED:
            whole_part = piece[: len(piece) // unit * unit]
            values += [number for (number,) in struct.iter_unpack(_PACKED[letter], whole_part)]
        elif letter in "HB":
            digits = piece.hex() if letter == "H" else "".join(f"{byte:08b}" for byte in piece)
            values.append(digits[:count])
        elif letter != "x":
            piece = piece.rstrip(b" \t\n\r\0") if letter == "A" else piece
            values.append(from_bytes(piece.partition(b"\0")[0] if letter == "Z" else piece))
    return values
