"""The variables of a run, the conversions between values, and the count of work and memory.

An operation's fixed price pays for short strings. Whatever takes a long one weighs it.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, Final

from linuxops_env.host.sim.kernel.budget import Budget, Runaway
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.regexes import Regex, RegexError
from linuxops_env.host.sim.programs.text.awk.arrays import Array, Link
from linuxops_env.host.sim.programs.text.awk.formats import render
from linuxops_env.host.sim.programs.text.awk.lexer import check_regex_escapes
from linuxops_env.host.sim.programs.text.awk.patterns import compile_pattern, complaint
from linuxops_env.host.sim.programs.text.awk.symbols import CONVFMT, FILENAME, FNR, NR
from linuxops_env.host.sim.programs.text.awk.tree import Fatal, Unsupported
from linuxops_env.host.sim.programs.text.awk.units import Frame, Program, current_place
from linuxops_env.host.sim.programs.text.awk.values import (
    UNSET,
    UNTYPED,
    Scalar,
    leading_number,
    not_finite,
    numeric,
)

LONG: Final = 256
STRAY: Final = re.compile("[\udc80-\udcff]")
MAX_MEMORY: Final = 200 * 2**20
_CENSUS_GAP: Final = 32 * 2**20
# The most that a unit of work can add to what is held, long strings apart.
_BYTES_PER_UNIT: Final = 250
_MAX_ARRAY_DEPTH: Final = 30
_MAX_REGEXES: Final = 100


class State:
    # These two are there only during a turn.
    process: Process
    budget: Budget
    # What a function returned, getline read or sub made.
    result: Scalar = UNSET
    folds = False
    # Whether the BEGIN rules are over, and whether all rules are.
    begun = finishing = False
    # Whether any input has not been valid UTF-8.
    strays = False
    subsep = "\x1c"
    # The time zone whose loading has been paid for.
    zone_setting: str | None = None

    def __init__(self, program: Program, utf8: bool) -> None:
        self.program, self.utf8 = program, utf8
        self.globals: list[Any] = list(program.initial)
        self.frames: list[Frame] = []
        self.warned = set(program.warned)
        self.regexes: dict[str, Regex] = {}
        # Tenths of a unit that the budget has not been told of.
        self.work = 0
        # How many bytes may be made before all that is held must be counted.
        self.room = MAX_MEMORY

    # Work and memory

    def settle(self) -> None:
        units, self.work = divmod(self.work, 10)
        self.budget.spend(units)
        self.reserve(units * _BYTES_PER_UNIT)

    def weigh(self, length: int) -> None:
        """Pay for one pass over a long string, and for a copy that might be kept."""
        self.budget.spend_bytes(length)
        self.reserve(length)

    def reserve(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            held = self._size([self.globals, *self.frames]) + self.buffered() + size
            if held > MAX_MEMORY:
                raise Runaway(f"awk held more than {MAX_MEMORY >> 20} MiB")
            self.room = max(_CENSUS_GAP, MAX_MEMORY - held)

    def buffered(self) -> int:
        """The bytes that are held outside variables."""
        raise NotImplementedError

    def _size(self, holders: list[Any]) -> int:
        total, seen = 0, set()
        while holders:
            holder = holders.pop()
            if id(holder) in seen:
                continue
            seen.add(id(holder))
            self.budget.spend(1 + len(holder) // 6)
            values: Iterable[object] = holder
            if isinstance(holder, Array):
                total += 200 + 100 * len(holder) + 150 * holder.tabled + sum(map(len, holder))
                values = holder.values()
            total += 60 + 40 * len(holder)
            for value in values:
                if isinstance(value, str):
                    total += len(value) if value.isascii() else 4 * len(value)
                elif isinstance(value, Array | list):
                    holders.append(value)
        return total

    # Messages

    def located(self, place: str, message: str) -> str:
        name, count = self.globals[FILENAME], self.globals[FNR]
        if not place and self.begun and not self.finishing:
            after_begin, after_record = self.program.last_places
            place = (after_record if self.globals[NR] else "") or after_begin
        position = f"(FILENAME={name} FNR={count:.0f}) " if count > 0 else ""
        return f"{place}: {position}{message}" if place else position + message

    def report(self, message: str) -> None:
        raise NotImplementedError

    def warn(self, message: str) -> None:
        self.budget.spend(10)
        self.report(self.located(current_place(), f"warning: {message}"))

    # Conversions

    def number(self, value: Scalar) -> float:
        if isinstance(value, float):
            return value
        self.work += 3
        if len(value) > LONG:
            self.budget.spend(len(value) >> 7)
        return leading_number(value)

    def text(self, value: Scalar, format: int = CONVFMT) -> str:
        if isinstance(value, str):
            if len(value) > LONG:
                self.weigh(len(value))
            return value
        self.work += 2
        if value.is_integer():
            if not -1e18 < value < 1e18:
                self.work += 40
            return str(int(value))
        if not math.isfinite(value):
            return not_finite(value)
        self.work += 4
        layout = self.globals[format]
        if layout == "%.6g" or not isinstance(layout, str):
            return f"{value:.6g}"
        # A `%s` in the format would otherwise come back here for ever.
        self.globals[format] = "%.6g"
        try:
            return render(self, layout, (value,))
        finally:
            self.globals[format] = layout

    def truth(self, value: Scalar) -> bool:
        if isinstance(value, float):
            return value != 0
        number = self.numeric(value)
        return value != "" if number is None else number != 0

    def numeric(self, value: Scalar) -> float | None:
        if value.__class__ is str:
            self.work += 2
            if len(value) > LONG:
                self.budget.spend(len(value) >> 7)
        return numeric(value)

    def compare(self, one: Scalar, other: Scalar) -> float:
        """Below, at or above zero; or not a number, if either is not."""
        self.work += 1
        left = one if one.__class__ is float else self.numeric(one)
        if left is not None:
            right = other if other.__class__ is float else self.numeric(other)
            if right is not None:
                return 0 if left == right else left - right
        first, second = self.text(one), self.text(other)
        if self.folds:
            first, second = self.lower(first), self.lower(second)
        return (first > second) - (first < second)

    def characters(self, text: str) -> str:
        """As gawk's functions on characters see a text that is not valid."""
        self.budget.spend(len(text) >> 6)
        if text.isascii() or not STRAY.search(text):
            return text
        if "strays" not in self.warned:
            self.warned.add("strays")
            self.warn(
                "Invalid multibyte data detected."
                " There may be a mismatch between your data and your locale"
            )
        return STRAY.sub("\ufffd", text)

    def lower(self, text: str) -> str:
        """It keeps the length, as the C library does."""
        self.budget.spend(len(text) >> (9 if text.isascii() else 6))
        return text.replace("\u0130", "i").replace("\u03a3", "\u03c3").lower()

    def join(self, between: str, parts: Sequence[str]) -> str:
        length = len(between) * len(parts)
        for part in parts:
            length += len(part)
        if length > LONG:
            # Adding to a string in a loop is usual, and a copy that stays in the cache is quick.
            self.budget.check_size(length)
            self.budget.spend(length >> (14 if length < 2**19 else 11))
            self.reserve(length)
        return between.join(parts)

    # Regular expressions

    def regex(self, pattern: str) -> Regex:
        if regex := self.regexes.get(pattern):
            return regex
        self.budget.spend(len(pattern))
        if "\\" in pattern:
            check_regex_escapes(pattern, self.warned, self.warn)
        try:
            regex = compile_pattern(pattern, self.utf8, self.folds)
        except RegexError as error:
            raise Fatal(f"invalid regexp: {complaint(error, pattern)}") from None
        self.budget.spend(regex.compile_cost)
        if len(self.regexes) >= _MAX_REGEXES:
            # Patterns that keep changing are compiled anew, which is slow.
            self.budget.spend(100)
            del self.regexes[next(reversed(self.regexes))]
        self.regexes[pattern] = regex
        return regex

    def contains(self, text: str, part: str) -> bool:
        if len(text) > LONG:
            self.weigh_search(text, part)
        return part in text

    def weigh_search(self, text: str, part: str) -> None:
        self.budget.spend(len(text) * (3 + min(len(part), 100) // 16) >> 10)

    def matches(self, text: str, pattern: str) -> bool:
        regex = self.regexes.get(pattern) or self.regex(pattern)
        if len(text) <= LONG and regex.required not in text:
            return False
        return regex.search(self.budget, text) is not None

    # Variables that may be arrays. The holder is the globals, a frame or an array.

    def peek(self, holder: Any, key: int | str, name: str) -> Any:
        value = holder[key]
        if value.__class__ is not Link:
            return value
        given = value.holder[value.key]
        return given if given.__class__ is Array else UNTYPED

    def _label(self, holder: Any, key: int | str, name: str) -> str:
        return name or f'{holder.name}["{str(key)[:200]}"]'

    def scalar(self, holder: Any, key: int | str, name: str) -> Scalar:
        value: Scalar | Array = self.peek(holder, key, name)
        if isinstance(value, Array):
            local = name and holder is not self.globals and name != value.name
            label = f"{name} (from {value.name})" if local else value.name
            raise Fatal(f"attempt to use array `{label}' in a scalar context")
        if value is UNTYPED and name:
            value = holder[key] = UNSET
        return value

    def store(self, holder: Any, key: int | str, name: str, value: Scalar) -> None:
        self.scalar(holder, key, name)
        holder[key] = UNSET if value is UNTYPED else value

    def array(self, holder: Any, key: int | str, name: str, problem: str = "") -> Array:
        value = holder[key]
        if isinstance(value, Array):
            return value
        if value.__class__ is Link:
            array = self.array(value.holder, value.key, value.name, problem)
        elif value is UNTYPED:
            array = Array(self._label(holder, key, name), 0 if name else holder.depth + 1)
            if array.depth > _MAX_ARRAY_DEPTH:
                raise Unsupported("arrays that nest so deeply")
            self.work += 15
        else:
            kind = "scalar parameter" if name and holder is not self.globals else "scalar"
            label = self._label(holder, key, name)
            raise Fatal(problem or f"attempt to use {kind} `{label}' as an array")
        holder[key] = array
        return array

    def argument(self, holder: Any, key: int | str, name: str) -> object:
        value = holder[key]
        return Link(holder, key, name) if value is UNTYPED else value

    def update_table(self, array: Array) -> None:
        if len(array) > array.tabled:
            keys = array.untabled()
            self.budget.spend(2 * len(keys) + sum(map(len, keys)) // 6)
            self.reserve(150 * len(keys))
            array.enter(keys)

    def delete(self, array: Array, key: str) -> None:
        if key not in array:
            return
        if self.program.shows_order:
            self.update_table(array)
            self.budget.spend(2 + len(key) // 8 + array.remove(key) // 16)
        else:
            del array[key]
