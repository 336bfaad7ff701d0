"""printf's formats."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Final, NamedTuple

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.programs.text.awk.tree import Fatal
from linuxops_env.host.sim.programs.text.awk.values import Scalar, not_finite, to_text, whole

if TYPE_CHECKING:
    from linuxops_env.host.sim.programs.text.awk.state import State

_DIRECTIVE: Final = re.compile(
    r"%(?:([1-9]\d{0,8})\$)?([-+ #0']*+)(\*(?:\d{1,9}\$)?|\d*+)(-?)(?:\.(\*(?:\d{1,9}\$)?|-?\d*+))?"
    r"[hlLjzt]{0,1}([diouxXeEfFgGaAcs%])?",
    re.ASCII,
)
_SHORT: Final = 200


class _Directive(NamedTuple):
    before: str
    letter: str
    flags: str
    width: str
    precision: str | None
    position: int
    offset: int
    # Python's own format, where that is small and does the same for a string or a finite number.
    direct: str


def _parse(layout: str) -> tuple[tuple[_Directive, ...], str]:
    directives, literal, at = [], [], 0
    for match in _DIRECTIVE.finditer(layout):
        position, flags, width, minus, precision, letter = match.groups()
        literal.append(layout[at : match.start()])
        at = match.end()
        if letter in (None, "%"):
            literal.append(letter or match[0])
            continue
        flags = flags.replace("'", "") + minus
        precision = None if precision and precision[0] == "-" else precision
        digits = width + (precision or "")
        plain = len(width) < 3 and len(precision or "") < 3 and "*" not in digits
        same = letter in "seEfFgG" or (letter in "di" and precision is None)
        dot = "" if precision is None else f".{precision}"
        direct = f"%{''.join(sorted(set(flags)))}{width}{dot}{letter}" if plain and same else ""
        directives.append(
            _Directive(
                "".join(literal), letter, flags, width, precision, int(position or 0), at, direct
            )
        )
        literal = []
    if len({not directive.position for directive in directives}) > 1:
        raise Fatal("must use `count$' on all formats or none")
    return tuple(directives), "".join(literal) + layout[at:]


_parse_short: Final = lru_cache(maxsize=512)(_parse)


def render(state: "State", layout: str, values: Sequence[Scalar]) -> str:
    if len(layout) > _SHORT:
        state.budget.spend(3 * layout.count("%") + (len(layout) >> 7))
    directives, tail = (_parse if len(layout) > _SHORT else _parse_short)(layout)
    state.work += 4 + 6 * len(directives)
    parts, used, size = list[str](), 0, 0
    for directive in directives:
        before, letter, flags, _, _, position, offset, direct = directive
        try:
            if not direct:
                flags, width, precision, used = _sizes(state, directive, values, used)
            value = values[position - 1 if position else used]
        except IndexError:
            mark = " " * (len(encode(layout[:offset])) - 1)
            raise Fatal(
                f"not enough arguments to satisfy format string\n\t`{layout}'\n"
                f"\t{mark}^ ran out for this one"
            ) from None
        used += 1
        if not direct:
            text = _convert(state, letter, flags, width, precision, value)
        elif letter == "s":
            text = direct % state.text(value)
        elif -1e18 < (number := state.number(value)) < 1e18:
            text = direct % number
        else:
            text = _convert(state, letter, *_sizes(state, directive, values, used)[:3], number)
        parts += (before, text)
        if (size := size + len(text)) > _SHORT:
            state.budget.check_size(size)
    parts.append(tail)
    return state.join("", parts)


def _sizes(
    state: "State", directive: _Directive, values: Sequence[Scalar], used: int
) -> tuple[str, int, int | None, int]:
    """The flags, width and precision, and how many values are used up after any stars."""
    sizes = []
    for size in (directive.width, directive.precision or ""):
        if size == "*":
            sizes.append(whole(state.number(values[used])))
            used += 1
        elif size.startswith("*"):
            sizes.append(whole(state.number(values[int(size[1:-1]) - 1])))
        else:
            sizes.append(int(size.lstrip("0")[:18] or 0))
    width, precision = sizes
    state.work += 15
    state.weigh(abs(width) + max(0, precision) * (directive.letter != "s"))
    given = None if directive.precision is None or precision < 0 else precision
    return directive.flags + "-" * (width < 0), abs(width), given, used


def _convert(
    state: "State", letter: str, flags: str, width: int, precision: int | None, value: Scalar
) -> str:
    if letter == "s":
        text = state.text(value)[:precision]
    elif letter == "c":
        text = _character(state, value)
    elif not math.isfinite(number := state.number(value)):
        text = not_finite(number).upper() if letter.isupper() else not_finite(number)
        width = 0
    else:
        state.work += 40 * (abs(number) > 1e18) + min(precision or 0, 1000)
        sign, text = _number(letter, flags, precision, number)
        zeros = "0" in flags and "-" not in flags and (precision is None or letter not in "diouxX")
        text = sign + text.rjust(width - len(sign) if zeros else 0, "0")
    return text.ljust(width) if "-" in flags else text.rjust(width)


def _character(state: "State", value: Scalar) -> str:
    number = state.numeric(value)
    if number is None:
        return state.text(value)[:1] or "\0"
    code = whole(number)
    if state.utf8 and 0 <= code < 0x110000 and not 0xD800 <= code < 0xE000:
        return chr(code)
    return to_text(bytes([code & 255]), False)


def _number(letter: str, flags: str, precision: int | None, number: float) -> tuple[str, str]:
    """What goes before any zeros of padding, and the digits."""
    positive = "+" if "+" in flags else " " if " " in flags else ""
    if letter in "di" or (letter in "ouxX" and -(2.0**63) <= number < 2.0**64):
        signed, count = letter in "di", int(number)
        digits = format(abs(count) if signed else count % 2**64, letter if letter in "oxX" else "d")
        digits = "" if precision == count == 0 else digits.zfill(precision or 0)
        if signed:
            return "-" if count < 0 else positive, digits
        if "#" in flags and letter == "o" and not digits.startswith("0"):
            return "", "0" + digits
        return f"0{letter}" if "#" in flags and letter in "xX" and count else "", digits
    sign = "-" if math.copysign(1, number) < 0 else positive
    if letter in "aA":
        mantissa, _, exponent = abs(number).hex()[2:].partition("p")
        if precision is not None and precision < 13 and number:
            scaled = f"{round(float.fromhex(mantissa) * 16**precision):x}"
            mantissa = f"{scaled[0]}.{scaled[1:]}"
        mantissa = mantissa.rstrip("0").ljust(2 + (precision or 0), "0").rstrip(".")
        text = f"{mantissa}p{exponent}"
        return (f"{sign}0x", text) if letter == "a" else (f"{sign}0X", text.upper())
    letter = "g" if letter in "ouxX" else letter
    layout = f"{'#' * ('#' in flags)}.{6 if precision is None else precision}{letter}"
    return sign, format(abs(number), layout)
