"""The words and expressions of rsyslog's configuration language."""

import operator
import re
from collections.abc import Callable
from functools import cache
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.patterns import compile_regex
from linuxops_env.host.sim.services.rsyslog.rules import (
    PROPERTIES,
    Condition,
    Message,
    Property,
    compile_selector,
)

VERSION: Final = "8.2302.0"
MAX_NESTING: Final = 30
STRING: Final = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_BLANKS: Final = re.compile(r"(?:\s++|#[^\n]*+|/\*.*?(?:\*/|\Z))*+", re.DOTALL)
_ORDERINGS: Final[dict[str, Callable[[str, str], bool]]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<>": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_TEXT_TESTS: Final[dict[str, Callable[[str, str], bool]]] = {
    "contains_i": lambda text, part: part.lower() in text.lower(),
    "contains": operator.contains,
    "startswith_i": lambda text, part: text.lower().startswith(part.lower()),
    "startswith": str.startswith,
    "isequal": operator.eq,
    "isempty": lambda text, _: not text,
}


class ConfigSyntaxError(Exception):
    """rsyslog reads no further, though it keeps what it has understood so far."""


def signed(message: str, code: int | None = None) -> str:
    """rsyslog ends each complaint with its version, and where to read about it."""
    advice = f" try https://www.rsyslog.com/e/{code} " if code else ""
    return f"{message} [v{VERSION}{advice}]"


def unquote(literal: str) -> str:
    escapes = {"n": "\n", "t": "\t", "r": "\r"}
    return re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[1]), literal[1:-1])


# The patterns are our own, so they are few.
_compiled: Final = cache(re.compile)


class Scanner:
    """A place in one file. Complaints are added to `errors`."""

    def __init__(self, process: Process, path: str, text: str, errors: list[str]) -> None:
        self.process, self.path, self.errors = process, path, errors
        self._text, self._at = text, 0
        self._word_at = self._next_word()

    def take(self, pattern: str) -> re.Match[str] | None:
        self.process.machine.budget.spend(2)
        match = _compiled(pattern).match(self._text, self._word_at)
        if match:
            self._at = match.end()
            self._word_at = self._next_word()
        return match

    def need(self, pattern: str) -> re.Match[str]:
        return self.take(pattern) or self.refuse()

    def at_end(self) -> bool:
        return self._word_at == len(self._text)

    def refuse(self) -> NoReturn:
        token = self.need(r"\w+|.|\Z")[0]
        self.complain(f"syntax error on token '{token}'")
        raise ConfigSyntaxError

    def complain(self, message: str) -> None:
        self.process.machine.budget.spend(5 + (self._at >> 9))
        place = f"file {self.path}, on or before line {self.line}"
        self.errors.append(signed(f"error during parsing {place}: {message}", 2207))

    @property
    def line(self) -> int:
        return self._text.count("\n", 0, self._at) + 1

    def parameters(self) -> dict[str, str]:
        """The `name="value"` pairs up to a closing bracket."""
        found = {}
        while not self.take(r"\)"):
            name = self.need(r"[\w.-]+")[0].lower()
            self.need("=")
            found[name] = unquote(self.need(rf"{STRING}|\[[^\]]*+\]")[0])
        return found

    def _next_word(self) -> int:
        blanks = _BLANKS.match(self._text, self._at)
        return blanks.end() if blanks else self._at


def selector(scanner: Scanner, text: str) -> Condition:
    return compile_selector(text, lambda message: scanner.errors.append(signed(message)))


def property_filter(scanner: Scanner, name: str, operation: str, value: str) -> Condition:
    """`:msg, !contains, "text"`."""
    get, negated, operation = _property(scanner, name), operation[0] == "!", operation.lstrip("!")
    if operation in ("regex", "ereregex"):
        regex = compile_regex(scanner.process, value, extended=operation == "ereregex")
        return lambda message: regex.search(get(message)) != negated
    test = _TEXT_TESTS.get(operation)
    if test is None:
        scanner.complain(f"error: invalid compare operation '{operation}'")
        return lambda _: False
    return lambda message: test(get(message), value) != negated


def _property(scanner: Scanner, name: str) -> Property:
    if name[0] in "!./" or name[:2] in ("$!", "$.", "$/"):
        scanner.process.unsupported("variables in rsyslog.conf")
    if name.lower() not in PROPERTIES:
        scanner.complain(f"invalid property '{name}'")
    return PROPERTIES.get(name.lower(), lambda _: "")


def expression(scanner: Scanner, depth: int = 0) -> Condition:
    """In rsyslog `and` binds no tighter than `or`: both go from left to right."""
    if depth > MAX_NESTING:
        scanner.process.unsupported("an expression nested this deeply")
    first, rest = _term(scanner, depth), []
    while joiner := scanner.take(r"(and|or)\b"):
        rest.append((joiner[0] == "and", _term(scanner, depth)))
    if not rest:
        return first

    def holds(message: Message) -> bool:
        result = first(message)
        for both, term in rest:
            result = term(message) if result == both else result
        return result

    return holds


def _term(scanner: Scanner, depth: int) -> Condition:
    negated = False
    while scanner.take(r"not\b"):
        negated = not negated
    if scanner.take(r"\("):
        condition = expression(scanner, depth + 1)
        scanner.need(r"\)")
    elif call := scanner.take(r"(\w+)\s*\("):
        condition = _call(scanner, call[1])
    else:
        condition = _comparison(scanner)
    return (lambda message: not condition(message)) if negated else condition


def _call(scanner: Scanner, name: str) -> Condition:
    if name == "prifilt":
        condition = selector(scanner, unquote(scanner.need(STRING)[0]))
    elif name == "re_match":
        subject = scanner.need(r"\$([\w$!.-]+)\s*,")[1]
        condition = property_filter(scanner, subject, "ereregex", unquote(scanner.need(STRING)[0]))
    else:
        scanner.process.unsupported(f"the function {name}() in rsyslog.conf")
    scanner.need(r"\)")
    return condition


def _comparison(scanner: Scanner) -> Condition:
    left = _value(scanner)
    name = scanner.need(r"==|!=|<[>=]?|>=?|(contains|startswith)(_i)?\b")[0]
    if scanner.take(r"\["):
        choices = [_value(scanner)]
        while scanner.take(","):
            choices.append(_value(scanner))
        scanner.need(r"\]")
        combine = all if name in ("!=", "<>") else any
        return lambda message: combine(_holds(name, left(message), get(message)) for get in choices)
    right = _value(scanner)
    return lambda message: _holds(name, left(message), right(message))


def _holds(name: str, left: str, right: str) -> bool:
    if name in _TEXT_TESTS:
        return _TEXT_TESTS[name](left, right)
    width = max(len(left), len(right)) if left.isdigit() and right.isdigit() else 0
    return _ORDERINGS[name](left.zfill(width), right.zfill(width))


def _value(scanner: Scanner) -> Property:
    word = scanner.need(rf"{STRING}|\d+|\$[\w$!./-]+")[0]
    if word[0] == "$":
        return _property(scanner, word[1:])
    text = word if word.isdigit() else unquote(word)
    return lambda _: text
