"""bc's numbers: decimals with a fixed count of places. Every result is cut, not rounded."""

import decimal
import math
from typing import Final, NamedTuple

# Below the limit of Python's conversion between integers and text.
MAX_DIGITS: Final = 4000
MAX_LIBRARY_SCALE: Final = 200
_MAX_BITS: Final = MAX_DIGITS * 10 // 3
_DIGITS: Final = "0123456789ABCDEF"


class BcError(Exception):
    """A runtime error, after which bc goes on with the next line."""


class TooLargeError(Exception):
    """More digits than we handle."""


def _cut(numerator: int, denominator: int) -> int:
    quotient = abs(numerator) // abs(denominator)
    return quotient if (numerator < 0) == (denominator < 0) else -quotient


class Number(NamedTuple):
    """The value is `units / 10**scale`."""

    units: int
    scale: int = 0

    def at(self, scale: int) -> "Number":
        if scale > MAX_DIGITS:
            raise TooLargeError
        if scale >= self.scale:
            result = Number(self.units * 10 ** (scale - self.scale), scale)
        else:
            result = Number(_cut(self.units, 10 ** (self.scale - scale)), scale)
        if result.units.bit_length() > _MAX_BITS:
            raise TooLargeError
        return result

    @property
    def whole(self) -> int:
        return self.at(0).units

    def negated(self) -> "Number":
        return Number(-self.units, self.scale)


def read_number(text: str, base: int) -> Number:
    whole, _, fraction = text.partition(".")
    if len(text) > MAX_DIGITS:
        raise TooLargeError
    units, highest = 0, 35 if len(text) == 1 else base - 1
    for digit in whole + fraction:
        units = units * base + min(int(digit, 36), highest)
    places = len(fraction)
    return Number(units * 10**places // base**places, places).at(places)


def show_number(number: Number, base: int) -> str:
    one = 10**number.scale
    whole, fraction = divmod(abs(number.units), one)
    text, reach = "", 1
    while whole:
        whole, digit = divmod(whole, base)
        text = _DIGITS[digit] + text
    text += "." * bool(number.scale)
    while reach < one:
        digit, fraction = divmod(fraction * base, one)
        text, reach = text + _DIGITS[digit], reach * base
    return "-" * (number.units < 0) + text if number.units else "0"


def add(a: Number, b: Number) -> Number:
    scale = max(a.scale, b.scale)
    return Number(a.at(scale).units + b.at(scale).units, scale).at(scale)


def _divide(a: Number, b: Number, scale: int) -> Number:
    if not b.units:
        raise BcError("Divide by zero")
    return Number(_cut(a.units * 10 ** (scale + b.scale), b.units * 10**a.scale), scale).at(scale)


def _power(a: Number, exponent: int, scale: int) -> Number:
    if abs(exponent) * max(a.units.bit_length() - 1, 4 * a.scale) > 8 * _MAX_BITS:
        raise TooLargeError
    exact = Number(a.units ** abs(exponent), a.scale * abs(exponent))
    if exponent < 0:
        return _divide(Number(1), exact, scale)
    return exact.at(min(exact.scale, max(scale, a.scale)))


def calculate(operator: str, a: Number, b: Number, scale: int) -> Number:
    match operator:
        case "+" | "-":
            return add(a, b if operator == "+" else b.negated())
        case "*":
            exact = Number(a.units * b.units, a.scale + b.scale)
            return exact.at(min(exact.scale, max(scale, a.scale, b.scale)))
        case "/":
            return _divide(a, b, scale)
        case "%":
            if not b.units:
                raise BcError("Modulo by zero")
            return add(a, Number(-_divide(a, b, scale).units * b.units, scale + b.scale))
        case "^":
            return _power(a, b.whole, scale)
    sign = add(a, b.negated()).units
    relation = "<" if sign < 0 else ">" if sign else "="
    return Number(int(relation != "=" if operator == "!=" else relation in operator))


def square_root(a: Number, scale: int) -> Number:
    if a.units < 0:
        raise BcError("Square root of a negative number")
    if a.units == 10**a.scale:
        return Number(1)
    scale = max(scale, a.scale)
    return Number(math.isqrt(a.units * 10 ** (2 * scale - a.scale)), scale)


def _series(x: decimal.Decimal, name: str) -> decimal.Decimal:
    """The sine, the cosine or, for a small argument, the arctangent."""
    power = 0 if name == "c" else 1
    term = total = x if power else decimal.Decimal(1)
    while True:
        power += 2
        term *= -x * x / (1 if name == "a" else power * (power - 1))
        total, before = total + term / (power if name == "a" else 1), total
        if total == before:
            return total


def library_function(name: str, a: Number, scale: int) -> Number:
    """One of those that `-l` defines: s, c, a, l or e."""
    if scale > MAX_LIBRARY_SCALE or (name in "sce" and abs(a.whole) > MAX_LIBRARY_SCALE):
        raise TooLargeError
    if name == "l" and a.units <= 0:
        return Number(1 - 10**scale).at(scale)
    spare = 20 + (abs(a.whole) if name in "sce" else 0)
    with decimal.localcontext(decimal.Context(prec=scale + spare)):
        x = decimal.Decimal(a.units).scaleb(-a.scale)
        if name == "a":
            for _ in range(3):
                x /= 1 + (1 + x * x).sqrt()
        value = x.ln() if name == "l" else x.exp() if name == "e" else _series(x, name)
        return Number(int((value * (8 if name == "a" else 1)).scaleb(scale)), scale)
