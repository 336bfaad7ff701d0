"""Arithmetic as C does it, bits, and random numbers."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Final

from linuxops_env.host.sim.programs.text.awk.state import State
from linuxops_env.host.sim.programs.text.awk.tree import Fatal
from linuxops_env.host.sim.programs.text.awk.values import INVALID, Scalar, literal_number, whole

if TYPE_CHECKING:
    from linuxops_env.host.sim.programs.text.awk.interpreter import Interpreter

_MASK: Final = 2**64 - 1


def divide(left: float, right: float, assigning: str = "") -> float:
    if not right:
        raise Fatal("division by zero attempted" + " in `/='" * bool(assigning))
    return left / right


def remainder(left: float, right: float, assigning: str = "") -> float:
    if not right:
        raise Fatal(f"division by zero attempted in `%{assigning}'")
    return INVALID if math.isinf(left) else math.fmod(left, right)


def power(base: float, exponent: float, assigning: str = "") -> float:
    """gawk multiplies out a whole exponent, which rounds otherwise than pow does."""
    if exponent.is_integer() and abs(exponent) < 2**11:
        result, count = 1.0, int(abs(exponent))
        while count > 1:
            result, base, count = result * base if count & 1 else result, base * base, count >> 1
        result = result * base if count else result
        return (
            result if exponent >= 0 else 1 / result if result else math.copysign(math.inf, result)
        )
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return -math.inf if base < 0 and exponent % 2 else math.inf
    except ValueError:
        return INVALID if base else math.inf


def builtin_int(state: State, number: float) -> float:
    return float(int(number)) if math.isfinite(number) else number


def builtin_sqrt(state: State, number: float) -> float:
    if number < 0:
        state.warn(f"sqrt: received negative argument {number:g}")
        return INVALID
    return math.sqrt(number)


def builtin_log(state: State, number: float) -> float:
    if number < 0:
        state.warn(f"log: received negative argument {number:g}")
        return INVALID
    return math.log(number) if number else -math.inf


def builtin_exp(state: State, number: float) -> float:
    try:
        result = math.exp(number)
    except OverflowError:
        result = math.inf
    if result in (0, math.inf) and math.isfinite(number):
        state.warn(f"exp: argument {number:g} is out of range")
    return result


def builtin_sin(state: State, number: float) -> float:
    return INVALID if math.isinf(number) else math.sin(number)


def builtin_cos(state: State, number: float) -> float:
    return INVALID if math.isinf(number) else math.cos(number)


def builtin_atan2(state: State, y: float, x: float) -> float:
    return math.atan2(y, x)


def builtin_strtonum(state: State, value: Scalar) -> float:
    number = state.numeric(value)
    if isinstance(value, float) or (number is not None and not value.startswith("0")):
        return number or 0.0
    state.budget.spend(len(value) >> 6)
    return literal_number(value)


def _bits(number: float) -> int:
    return int(number) if number < 2.0**64 else 0


def _from_bits(bits: int) -> float:
    """Of more bits than a float holds, gawk keeps the 53 from the lowest that is set."""
    bits &= _MASK
    zeros = (bits & -bits).bit_length() - 1 if bits else 0
    return float((bits >> zeros & 2**53 - 1) << zeros)


def _bitwise(name: str, combine: Callable[[int, int], int]) -> Callable[..., float]:
    def builtin(state: State, *numbers: float) -> float:
        if len(numbers) < 2:
            raise Fatal(f"{name}: called with less than two arguments")
        for position, number in reversed(list(enumerate(numbers, 1))):
            if number < 0:
                raise Fatal(f"{name}: argument {position} negative value {number:g} is not allowed")
        return _from_bits(reduce(combine, map(_bits, numbers)))

    return builtin


def _shifting(name: str, shift: Callable[[int, int], int]) -> Callable[..., float]:
    def builtin(state: State, number: float, count: float) -> float:
        if number < 0 or count < 0:
            raise Fatal(f"{name}({number:f}, {count:f}): negative values are not allowed")
        return _from_bits(shift(_bits(number), _bits(count) & 63))

    return builtin


builtin_and: Final = _bitwise("and", operator.and_)
builtin_or: Final = _bitwise("or", operator.or_)
builtin_xor: Final = _bitwise("xor", operator.xor)
builtin_lshift: Final = _shifting("lshift", operator.lshift)
builtin_rshift: Final = _shifting("rshift", operator.rshift)


def builtin_compl(state: State, number: float) -> float:
    if number < 0:
        raise Fatal(f"compl({number:f}): negative value is not allowed")
    return _from_bits(~_bits(number))


class Dice:
    """BSD's additive generator of degree 63, behind a shuffle table, as in gawk."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.words: list[int] = []
        self.table: list[int] = []
        self.at = self.last = 0

    def start(self) -> None:
        self.words = [(self.seed + 2**31) % 2**32 - 2**31]
        for _ in range(62):
            self.words.append((self.words[-1] or 123459876) * 16807 % 0x7FFFFFFF)
        self.table = [self._step() for _ in range(512)]
        self.last = self._step()
        for _ in range(630):
            self.draw()

    def _step(self) -> int:
        rear, self.at = self.at, (self.at + 1) % 63
        self.words[self.at] = (self.words[self.at] + self.words[rear]) & 0xFFFFFFFF
        return self.words[self.at] >> 1

    def draw(self) -> int:
        place = self.last & 511
        self.last, self.table[place] = self.table[place], self._step()
        return self.last


def builtin_rand(state: "Interpreter") -> float:
    dice = state.dice = state.dice or Dice(1)
    if not dice.words:
        state.budget.spend(500)
        dice.start()
    return (0.5 + (dice.draw() / 2**31 + dice.draw()) / 2**31 - 0.5) % 1


def builtin_srand(state: "Interpreter", seed: float | None = None) -> float:
    before = state.dice.seed if state.dice else 1
    state.dice = Dice(whole(state.process.now if seed is None else seed))
    return float(before)
