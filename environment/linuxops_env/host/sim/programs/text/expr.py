"""expr."""

import operator
import re
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.patterns import compile_regex
from linuxops_env.host.sim.programs.files.messages import curly, usage_error

_COMPARISONS: Final = {
    "<": operator.lt, "<=": operator.le, "=": operator.eq, "==": operator.eq, "!=": operator.ne,
    ">=": operator.ge, ">": operator.gt,
}  # fmt: skip
# From the loosest binding to the tightest.
_LEVELS: Final = (("|",), ("&",), tuple(_COMPARISONS), ("+", "-"), ("*", "/", "%"), (":",))
_FUNCTIONS: Final = {"length": 1, "match": 2, "index": 2, "substr": 3}
MAX_DIGITS: Final = 2000
MAX_NESTING: Final = 50


def _integer(text: str) -> int | None:
    return int(text) if re.fullmatch(f"-?[0-9]{{1,{MAX_DIGITS}}}", text) else None


def _is_null(value: str) -> bool:
    return not value or _integer(value) == 0


class _Expression:
    """Evaluates as it parses. `live` is false on the side that `|` or `&` does not need."""

    def __init__(self, process: Process, words: list[str]) -> None:
        self._process, self._words, self._at = process, words, 0

    def value(self) -> str:
        result = self._binary(0, True)
        if self._at < len(self._words):
            self._refuse(f"syntax error: unexpected argument {curly(self._words[self._at])}")
        return result

    def _refuse(self, message: str) -> NoReturn:
        self._process.die(message, 2)

    def _take(self) -> str:
        if self._at == len(self._words):
            self._refuse(f"syntax error: missing argument after {curly(self._words[-1])}")
        self._at += 1
        return self._words[self._at - 1]

    def _binary(self, level: int, live: bool) -> str:
        if level == len(_LEVELS):
            return self._operand(live)
        left = self._binary(level + 1, live)
        while self._at < len(self._words) and self._words[self._at] in _LEVELS[level]:
            sign = self._take()
            needed = {"|": _is_null(left), "&": not _is_null(left)}.get(sign, True)
            right = self._binary(level + 1, live and needed)
            left = self._apply(sign, left, right) if live else left
        return left

    def _operand(self, live: bool) -> str:
        word = self._take()
        if word == "+":
            return self._take()
        if word in _FUNCTIONS:
            return self._call(word, *(self._operand(live) for _ in range(_FUNCTIONS[word])))
        if word == ")":
            self._refuse("syntax error: unexpected ')'")
        if word == "(":
            word = self._binary(0, live)
            if self._at == len(self._words):
                self._refuse(f"syntax error: expecting ')' after {curly(self._words[-1])}")
            if (closing := self._take()) != ")":
                self._refuse(f"syntax error: expecting ')' instead of {curly(closing)}")
        return word

    def _call(self, name: str, text: str, *rest: str) -> str:
        if name == "match":
            return self._apply(":", text, rest[0])
        if name == "index":
            return str(min((text.index(c) + 1 for c in set(rest[0]) & set(text)), default=0))
        if name == "length":
            return str(len(text))
        start, length = (_integer(word) or 0 for word in rest)
        return text[start - 1 : start - 1 + length] if start > 0 and length > 0 else ""

    def _apply(self, sign: str, left: str, right: str) -> str:
        if sign == "|":
            return next((side for side in (left, right) if not _is_null(side)), "0")
        if sign == "&":
            return "0" if _is_null(left) or _is_null(right) else left
        if sign == ":":
            found = compile_regex(self._process, "^" + right.removeprefix("^")).groups(left)
            if "\\(" in right.replace("\\\\", ""):
                return (found and found[1:] and found[1]) or ""
            return str(len((found and found[0]) or ""))
        a, b = _integer(left), _integer(right)
        if sign in _COMPARISONS:
            compare = _COMPARISONS[sign]
            return str(int(compare(left, right) if a is None or b is None else compare(a, b)))
        if a is None or b is None:
            self._refuse("non-integer argument")
        if sign in "+-*":
            return str(a + b if sign == "+" else a - b if sign == "-" else a * b)
        if not b:
            self._refuse("division by zero")
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        return str(quotient if sign == "/" else a - quotient * b)


@command("/usr/bin/expr")
def expr(process: Process) -> int:
    words = process.args[process.args[:1] == ["--"] :]
    if not words:
        usage_error(process, "missing operand", 2)
    nesting = sum(word == "(" or word in _FUNCTIONS for word in words)
    if nesting > MAX_NESTING:
        process.unsupported("these arguments")
    process.machine.budget.spend(8 * len(words) + (sum(map(len, words)) >> 3))
    value = _Expression(process, words).value()
    process.print(value)
    return int(_is_null(value))
