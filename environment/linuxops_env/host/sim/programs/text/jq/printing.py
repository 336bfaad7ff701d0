"""Values as JSON text, and as error messages quote them."""

import sys
from contextlib import suppress
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import Final, NamedTuple

from linuxops_env.host.sim.programs.text.jq.values import JqError, Meter, Value, kind

MAX_DEPTH: Final = 256
# For null, false, true, numbers, strings, arrays and objects.
COLOURS: Final[tuple[str, ...]] = ("1;30", "0;39", "0;39", "0;39", "0;32", "1;39", "1;39")
_RESET: Final = "\x1b[0m"
_FIELD: Final = "\x1b[34;1m"
_COLOUR_PLACES: Final = {type(None): 0, bool: 1, float: 3, str: 4, list: 5, dict: 6}


class Style(NamedTuple):
    indent: str = ""
    sort_keys: bool = False
    ascii: bool = False
    colours: tuple[str, ...] = ()


COMPACT: Final = Style()


def number_text(number: float) -> str:
    """The shortest digits that read back the same, with an exponent past 15 added zeros."""
    if -1e15 < number < 1e15:
        return repr(number).removesuffix(".0")
    if number != number:
        return "null"
    text = repr(max(-sys.float_info.max, min(number, sys.float_info.max)))
    mantissa, _, exponent = text.partition("e")
    if not exponent:
        return text.removesuffix(".0")
    zeros = int(exponent) - len(mantissa.partition(".")[2])
    return text if zeros > 15 else mantissa.replace(".", "") + "0" * zeros


class _Enough(Exception):
    pass


class _Printer:
    __slots__ = ("limit", "meter", "parts", "size", "style")

    def __init__(self, meter: Meter, style: Style, limit: int = 0) -> None:
        self.meter, self.style, self.limit, self.size = meter, style, limit, 0
        self.parts: list[str] = []

    def string(self, text: str) -> str:
        self.size += len(text)
        if len(text) > 256:
            self.meter.budget.check_size(self.size if text.isprintable() else self.size * 3)
            self.meter.budget.spend(len(text) >> 7)
        quoted = (encode_basestring_ascii if self.style.ascii else encode_basestring)(text)
        return quoted.replace("\x7f", "\\u007f")

    def add(self, value: Value, depth: int) -> None:
        parts, style, sort = self.parts, self.style, type(value)
        if self.limit and len(parts) > self.limit:
            raise _Enough
        colour = reset = ""
        if style.colours:
            colour = f"\x1b[{style.colours[_COLOUR_PLACES[sort] + (value is True)]}m"
            reset = _RESET
            parts.append(colour)
        if depth > MAX_DEPTH:
            parts.append("<stripped: exceeds max depth>")
        elif sort is str:
            parts.append(self.string(value))
        elif sort is float:
            parts.append(number_text(value))
        elif sort is not list and sort is not dict:
            parts.append("null" if value is None else "true" if value else "false")
        elif not value:
            parts.append("[]" if sort is list else "{}")
        else:
            margin = "\n" + style.indent * depth if style.indent else ""
            inner = margin + style.indent
            if not self.limit:
                self.size += len(value) * (len(inner) + 32)
                self.meter.budget.check_size(self.size)
                self.meter.budget.spend(1 + len(value))
            before, comma = ("[" if sort is list else "{") + inner, colour + "," + inner
            colon = f"{reset}{colour}{': ' if margin else ':'}{reset}"
            for item in sorted(value) if sort is dict and style.sort_keys else value:
                if sort is dict:
                    parts.append(f"{before}{reset}{reset and _FIELD}{self.string(item)}{colon}")
                    self.add(value[item], depth + 1)
                else:
                    parts.append(before)
                    self.add(item, depth + 1)
                before = comma
            parts.append(f"{colour}{margin}{colour}{']' if sort is list else '}'}")
        if reset:
            parts.append(reset)


def dump(meter: Meter, value: Value, style: Style = COMPACT) -> str:
    printer = _Printer(meter, style)
    printer.add(value, 0)
    meter.make(printer.size)
    return "".join(printer.parts)


def text_of(meter: Meter, value: Value) -> str:
    if type(value) is str:
        return value
    return number_text(value) if type(value) is float else dump(meter, value)


def excerpt(meter: Meter, value: Value, width: int = 14) -> str:
    printer = _Printer(meter, COMPACT, width)
    meter.budget.spend(8)
    with suppress(_Enough):
        printer.add(value, 0)
    data = "".join(printer.parts)[: width + 1].encode()
    return (data if len(data) <= width else data[: width - 3] + b"...").decode(errors="replace")


def described(meter: Meter, value: Value) -> str:
    return f"{kind(value)} ({excerpt(meter, value)})"


def wrong(meter: Meter, value: Value, complaint: str) -> JqError:
    return JqError(f"{described(meter, value)} {complaint}")


def wrong_pair(meter: Meter, left: Value, right: Value, complaint: str) -> JqError:
    return JqError(f"{described(meter, left)} and {described(meter, right)} {complaint}")
