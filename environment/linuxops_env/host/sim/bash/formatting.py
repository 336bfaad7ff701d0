"""printf's formats, for the builtin and for the program."""

import math
import re
from collections.abc import Callable
from decimal import Decimal, localcontext
from fractions import Fraction
from typing import Final

from linuxops_env.host.formats.bash import escapes
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process

_DIRECTIVE: Final = re.compile(
    r"%([-+ #0']*)(\*|[0-9]*)(?:\.(\*|-?[0-9]*))?[hlLjzt]*(\([^)]{0,256}\)T|.?)", re.DOTALL
)
_INTEGER: Final = re.compile(r"\s*([-+]?)(0[xX][0-9a-fA-F]+|0[0-7]*|[1-9][0-9]*)")
_REAL: Final = re.compile(
    r"\s*([-+]?(?:0x[0-9a-f]{1,64}(?:\.[0-9a-f]*)?(?:p[-+]?[0-9]{1,2})?"
    r"|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]{1,3})?|inf(?:inity)?|nan))",
    re.IGNORECASE,
)
_RADIX: Final = {"d": "d", "i": "d", "u": "d", "o": "o", "x": "x", "X": "X"}

_CONVERSIONS: Final = frozenset("diuoxXaAeEfFgGcsb")


class FormatError(Exception):
    """The directive, and the letter in it that means nothing, if it has one."""


class _Stop(Exception):
    """`\\c` in the argument of %b."""


class Formatter:
    """`extras` has the conversions that depend on who is asking, by their last letter."""

    def __init__(
        self,
        process: Process,
        complain: Callable[[str, bool], None],
        extras: dict[str, Callable[[str, str], str]],
        *,
        dash: bool = False,
        utf8: bool = True,
    ) -> None:
        self._budget, self._complain, self._extras = process.machine.budget, complain, extras
        self._process, self._dash, self._utf8 = process, dash, utf8
        self._pieces: list[str] = []
        self._pending: list[str] = []
        self._size = self.status = 0

    @property
    def text(self) -> str:
        """So far. It is worth printing even after a FormatError."""
        return "".join(self._pieces)

    def run(self, form: str, arguments: list[str]) -> None:
        self._pending, parts = arguments[::-1], _DIRECTIVE.split(form)
        kind = escapes.DASH_FORMAT if self._dash else escapes.FORMAT
        self._budget.spend(len(parts) + (len(form) >> 4) + form.count("\\"))
        literals = [escapes.unescape(text, kind, self._utf8)[0] for text in parts[::5]]
        try:
            while True:
                before = len(self._pending)
                self._budget.spend(len(parts) >> 1)
                for index, literal in enumerate(literals):
                    self._add(literal)
                    if index < len(literals) - 1:
                        self._convert(*parts[5 * index + 1 : 5 * index + 5])
                if not self._pending or len(self._pending) == before:
                    return
        except _Stop:
            return

    def _add(self, text: str) -> None:
        self._size += len(text)
        self._budget.check_size(self._size)
        self._pieces.append(text)

    def _next(self) -> str:
        return self._pending.pop() if self._pending else ""

    def _convert(
        self, flags: str, width_text: str, precision_text: str | None, letter: str
    ) -> None:
        if letter == "%" and not (flags or width_text or precision_text):
            self._add("%")
            return
        is_known = letter[-1:] in _CONVERSIONS or letter[-1:] in self._extras
        if not is_known or letter == "T":
            raise FormatError(f"%{flags}{width_text}{letter}", letter)
        width = self._integer() if width_text == "*" else int(width_text[-10:] or 0)
        precision = self._precision(precision_text)
        flags += "-" * (width < 0)
        self._budget.spend_bytes(abs(width) + ((precision or 0) if letter not in "sbqQ" else 0))
        sign, stops = "", False
        if letter in _RADIX:
            sign, text = self._whole(flags, precision, letter)
            has_zeros = precision is None
        elif letter in "aAeEfFgG":
            sign, text = self._real(flags, 6 if precision is None else precision, letter)
            has_zeros = text[0].isdigit()
        else:
            (text, stops), has_zeros = self._string(precision, letter), False
        room = abs(width) - len(sign) - len(encode(text)) if width else 0
        if "-" in flags:
            self._add(sign + text + " " * room)
        elif has_zeros and "0" in flags:
            self._add(sign + "0" * room + text)
        else:
            self._add(" " * room + sign + text)
        if stops:
            raise _Stop

    def _precision(self, text: str | None) -> int | None:
        if text is None:
            return None
        precision = self._integer() if text == "*" else int(text.rstrip("-")[-10:] or 0)
        return None if precision < 0 else precision

    def _string(self, precision: int | None, letter: str) -> tuple[str, bool]:
        """Also whether it ends all output."""
        text, stops = self._next(), False
        if letter == "c":
            return decode(encode(text[:1])[:1] or b"\0"), False
        if letter == "Q":
            text, precision = decode(encode(text)[:precision]), None
        if letter == "b":
            kind = escapes.DASH_ECHO if self._dash else escapes.PERCENT_B
            self._budget.spend(text.count("\\"))
            text, stops = escapes.unescape(text, kind, self._utf8)
        elif letter[-1] in self._extras:
            text = self._extras[letter[-1]](text, letter)
        return text if precision is None else decode(encode(text)[:precision]), stops

    def _number(self, form: re.Pattern[str]) -> re.Match[str] | int:
        text = self._next()
        if text[:1] in ("'", '"'):
            character = text[1:2] or "\0"
            is_byte = not self._utf8 or "\udc80" <= character <= "\udcff"
            return encode(character)[0] if is_byte else ord(character)
        found = form.match(text[:400])
        if text and (found is None or found.end() < len(text)):
            self._complain(text, found is not None)
            self.status = 1
        return found or 0

    def _integer(self, *, is_unsigned: bool = False) -> int:
        found = self._number(_INTEGER)
        if isinstance(found, int):
            return found
        digits = found[2].lower()
        value = int(found[1] + digits, 16 if "x" in digits else 8 if digits[0] == "0" else 10)
        if is_unsigned:
            return value % 2**64 if abs(value) < 2**64 else 2**64 - 1
        return max(-(2**63), min(2**63 - 1, value))

    def _whole(self, flags: str, precision: int | None, letter: str) -> tuple[str, str]:
        value = self._integer(is_unsigned=letter not in "di")
        digits = "" if (precision, value) == (0, 0) else format(abs(value), _RADIX[letter])
        digits = digits.zfill(precision or 0)
        if letter in "di":
            return _sign(flags, value < 0), digits
        if "#" in flags and letter == "o":
            return "", digits if digits.startswith("0") else f"0{digits}"
        return f"0{letter}" if "#" in flags and value and letter in "xX" else "", digits

    def _real(self, flags: str, precision: int, letter: str) -> tuple[str, str]:
        found = self._number(_REAL)
        text = str(found) if isinstance(found, int) else found[1].lower()
        text = str(Decimal(float.fromhex(text))) if "x" in text else text
        sign, value = _sign(flags, text.startswith("-")), abs(float(text))
        self._budget.spend(10 + precision)
        if letter in "aA":
            self._process.unsupported("%a")
        if letter in "fF" and value and math.isfinite(value) and not self._dash:
            digits = f"{_long_double(text.lstrip('+-')):.{precision}f}"
            return sign, digits + "." * ("#" in flags and not precision)
        return sign, f"%{'#' * ('#' in flags)}.{precision}{letter}" % value


def _sign(flags: str, is_negative: bool) -> str:
    return "-" if is_negative else "+" if "+" in flags else " " if " " in flags else ""


def _long_double(text: str) -> Decimal:
    """The nearest with 64 bits of precision, which decides how a tie such as 2.675 is rounded."""
    exact = Fraction(text)
    scale = Fraction(2) ** (64 - math.frexp(float(text))[1])
    nearest = round(exact * scale) / scale
    with localcontext(prec=1200):
        return Decimal(nearest.numerator) / nearest.denominator
