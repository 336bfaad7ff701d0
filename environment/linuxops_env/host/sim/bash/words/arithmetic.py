"""Integer expressions, compiled to functions of a `Memory`."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Final, NoReturn, Protocol

from linuxops_env.host.sim.bash.errors import CalculationError

MAX_NESTING: Final = 40
MAX_CACHED_TEXT: Final = 200
_BLANKS: Final = " \t\n\r"
_TOKEN: Final = re.compile(
    r"[ \t\n]*(?:([0-9][0-9A-Za-z_@#]*)|([A-Za-z_][A-Za-z0-9_]*)"
    r"|(<<=|>>=|\*\*|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|[-+*/%&|^<>=!~?:,()]))"
)
_BRACKETS: Final = re.compile(r"""\\.|'[^']*'|"[^"]*"|[][]""", re.DOTALL)
_DIGITS: Final = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ@_"
_LEVELS: Final = {
    token: level
    for level, tokens in enumerate(
        ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %", "**"), 1
    )
    for token in tokens.split()
}
_ASSIGNMENTS: Final = frozenset("= += -= *= /= %= &= |= ^= <<= >>=".split())  # noqa: SIM905

_DASH_REASONS: Final = {
    "division by 0": "division by zero",
    "missing `)'": "expecting ')'",
    "`:' expected for conditional expression": "expecting ':'",
    "syntax error: operand expected": "expecting primary",
}


class Memory(Protocol):
    """A variable's place is whatever `locate` makes of its name and subscript."""

    def locate(self, name: str, subscript: str | None) -> object: ...

    def load(self, place: object) -> int: ...

    def store(self, place: object, value: int) -> None: ...


Expression = Callable[[Memory], int]
_Operation = Callable[[int, int], int]


def wrap(value: int) -> int:
    """To 64 bits."""
    return value if -(2**63) <= value < 2**63 else (value + 2**63) % 2**64 - 2**63


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_OPERATIONS: Final[dict[str, _Operation]] = {
    "|": operator.or_, "^": operator.xor, "&": operator.and_, "+": operator.add,
    "-": operator.sub, "*": operator.mul, "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b), "**": lambda a, b: pow(a, b, 2**64),
    "<<": lambda a, b: a << (b & 63), ">>": lambda a, b: a >> (b & 63),
    "==": lambda a, b: int(a == b), "!=": lambda a, b: int(a != b),
    "<": lambda a, b: int(a < b), "<=": lambda a, b: int(a <= b),
    ">": lambda a, b: int(a > b), ">=": lambda a, b: int(a >= b),
}  # fmt: skip


class _Compiler:
    """`kind` is the present token's: number, name, operator, or nothing at the end."""

    def __init__(self, text: str, dash: bool) -> None:
        self._text, self._dash, self._depth = text, dash, 0
        self._at = self._start = 0
        self._kind = self._token = ""
        self._subscript: str | None = None
        self.deepest = 0

    def _error(self, message: str, start: int) -> CalculationError:
        if self._dash:
            reason = _DASH_REASONS.get(message, "expecting EOF")
            return CalculationError(f'arithmetic expression: {reason}: "{self._text}"')
        shown = self._text.lstrip(_BLANKS)
        return CalculationError(f'{shown}: {message} (error token is "{self._text[start:]}")')

    def _fail(self, message: str) -> NoReturn:
        raise self._error(message, self._start)

    def _next(self) -> None:
        found, after_operand = _TOKEN.match(self._text, self._at), self._kind in ("number", "name")
        if found is None:
            if rest := self._text[self._at :].lstrip(" \t\n"):
                self._start = len(self._text) - len(rest)
                problem = "invalid arithmetic operator" if after_operand else "operand expected"
                self._fail(f"syntax error: {problem}")
            self._kind = self._token = ""
            return
        group, after_name = found.lastindex or 0, self._kind == "name"
        self._kind, self._token = ("number", "name", "operator")[group - 1], found[group]
        self._start, self._at, self._subscript = found.start(group), found.end(), None
        if self._token in ("++", "--") and (self._dash or not after_name):
            following = _TOKEN.match(self._text, self._at)
            if self._dash or following is None or not following[2]:
                self._token, self._at = self._token[0], self._at - 1
        elif self._dash and self._token in ("**", ","):
            self._fail("syntax error: operand expected" if self._token == "**" else "syntax error")
        elif group == 2 and self._text.startswith("[", self._at) and not self._dash:
            self._read_subscript()

    def _read_subscript(self) -> None:
        depth = 0
        for mark in _BRACKETS.finditer(self._text, self._at):
            depth += (mark[0] == "[") - (mark[0] == "]")
            if not depth:
                self._subscript, self._at = self._text[self._at + 1 : mark.start()], mark.end()
                return
        self._fail("bad array subscript")

    def whole(self) -> Expression:
        """bash calculates as it reads, so what comes before an error takes effect."""
        steps: list[Expression] = []
        try:
            self._next()
            if not self._kind:
                return lambda memory: 0
            expression = self._commas(steps)
            if self._kind:
                self._fail("syntax error in expression")
        except CalculationError as error:
            return _in_turn([*steps, partial(_refuse, error.message)])
        return expression

    def _commas(self, steps: list[Expression] | None = None) -> Expression:
        steps = [] if steps is None else steps
        steps.append(self._assignment())
        while self._token == ",":
            self._next()
            steps.append(self._assignment())
        return steps[0] if len(steps) == 1 else _in_turn(steps)

    def _deeper(self, parse: Callable[[], Expression]) -> Expression:
        self._depth += 1
        self.deepest = max(self.deepest, self._depth)
        if self._depth > MAX_NESTING:
            self._fail("expression recursion level exceeded")
        expression = parse()
        self._depth -= 1
        return expression

    def _assignment(self) -> Expression:
        following = _TOKEN.match(self._text, self._at) if self._kind == "name" else None
        if following is None or following[3] not in _ASSIGNMENTS:
            expression = self._choice()
            if self._token in _ASSIGNMENTS:
                self._fail("attempted assignment to non-variable")
            return expression
        name, subscript, symbol = self._token, self._subscript, following[3][:-1]
        self._next()
        self._next()
        operate = self._operation(symbol) if symbol else None
        right, reads_last = self._deeper(self._assignment), self._dash

        def assign(memory: Memory) -> int:
            if operate is None:
                value = right(memory)
                place = memory.locate(name, subscript)
            elif reads_last:
                value, place = right(memory), memory.locate(name, subscript)
                value = wrap(operate(memory.load(place), value))
            else:
                place = memory.locate(name, subscript)
                value = wrap(operate(memory.load(place), right(memory)))
            memory.store(place, value)
            return value

        return assign

    def _choice(self) -> Expression:
        condition = self._binary(1)
        if self._token != "?":
            return condition
        self._next()
        if self._token in (":", ""):
            self._fail("expression expected")
        then = self._deeper(self._commas)
        if self._token != ":":
            self._fail("`:' expected for conditional expression")
        self._next()
        otherwise = self._deeper(self._choice)
        return lambda memory: then(memory) if condition(memory) else otherwise(memory)

    def _operation(self, symbol: str) -> _Operation:
        """Call it at the right operand, which an error names."""
        operate, start = _OPERATIONS[symbol], self._start
        if symbol not in ("/", "%", "**"):
            return operate

        def checked(left: int, right: int) -> int:
            if right < 0 if symbol == "**" else not right:
                raise self._error("exponent less than 0" if right else "division by 0", start)
            return operate(left, right)

        return checked

    def _binary(self, lowest: int) -> Expression:
        left = self._unary()
        while (level := _LEVELS.get(self._token, 0)) >= lowest:
            # A chain is a loop and not a tree, since `1+2+...+1000` would be a deep one.
            symbol, chain = self._token, list[tuple[_Operation, Expression]]()
            while _LEVELS.get(self._token) == level:
                symbol = self._token
                self._next()
                operate = operator.or_ if level <= 2 else self._operation(symbol)
                tighter = level if symbol == "**" else level + 1
                chain.append((operate, self._deeper(partial(self._binary, tighter))))
            left = _logical(left, chain, symbol) if level <= 2 else _chained(left, chain)
        return left

    def _unary(self) -> Expression:
        symbol = self._token
        if symbol in ("++", "--"):
            self._next()
            return self._variable(symbol)
        if symbol not in ("-", "+", "!", "~"):
            return self._primary()
        self._next()
        operand = self._deeper(self._unary)
        if symbol == "!":
            return lambda memory: int(not operand(memory))
        if symbol == "~":
            return lambda memory: ~operand(memory)
        return operand if symbol == "+" else lambda memory: wrap(-operand(memory))

    def _primary(self) -> Expression:
        if self._kind == "name":
            return self._variable("")
        if self._kind == "number":
            value = self._number()
            self._next()
            return lambda memory: value
        if self._token != "(":
            self._fail("syntax error: operand expected")
        self._next()
        inner = self._deeper(self._commas)
        if self._token != ")":
            self._fail("missing `)'")
        self._kind = "number"
        self._next()
        return inner

    def _variable(self, before: str) -> Expression:
        name, subscript = self._token, self._subscript
        self._next()
        change = before or (self._token if self._token in ("++", "--") else "")
        if not change:
            return lambda memory: memory.load(memory.locate(name, subscript))
        if not before:
            self._next()
        step = 1 if change == "++" else -1

        def count(memory: Memory) -> int:
            place = memory.locate(name, subscript)
            value = memory.load(place)
            memory.store(place, wrap(value + step))
            return wrap(value + step) if before else value

        return count

    def _number(self) -> int:
        token = self._token
        base, digits = (16, token[2:]) if token[:2] in ("0x", "0X") else (10, token)
        base = 8 if token[0] == "0" and base == 10 else base
        problem = "value too great for base"
        if "#" in token:
            written, _, digits = token.partition("#")
            base = int(written) if written.isdigit() and len(written) < 9 else 0
            if base and (token[0] == "0" or "#" in digits or self._dash):
                base, problem = 0, "invalid number"
            elif not 2 <= base <= 64:
                base, problem = 0, "invalid arithmetic base"
            elif not digits:
                base, problem = 0, "invalid integer constant"
        value = 0
        for digit in (digits.lower() if base <= 36 else digits) or "0":
            if not 0 <= _DIGITS.find(digit) < base:
                self._text = self._text if self._dash else self._text[: self._at]
                self._fail(problem)
            value = (value * base + _DIGITS.find(digit)) % 2**64
        return wrap(value)


def _refuse(message: str, memory: Memory) -> int:
    raise CalculationError(message)


def _in_turn(steps: list[Expression]) -> Expression:
    return lambda memory: [step(memory) for step in steps][-1]


def _chained(first: Expression, chain: list[tuple[_Operation, Expression]]) -> Expression:
    def calculate(memory: Memory) -> int:
        value = first(memory)
        for operate, operand in chain:
            value = wrap(operate(value, operand(memory)))
        return value

    return calculate


def _logical(
    first: Expression, chain: list[tuple[_Operation, Expression]], symbol: str
) -> Expression:
    operands, decide = [first, *(operand for _, operand in chain)], all if symbol == "&&" else any
    return lambda memory: int(decide(operand(memory) for operand in operands))


def _compile(text: str, dash: bool) -> tuple[Expression, int]:
    compiler = _Compiler(text, dash)
    return compiler.whole(), compiler.deepest


_compile_short = lru_cache(maxsize=2048)(_compile)


def compile_expression(text: str, dash: bool) -> tuple[Expression, int]:
    """The function, which may raise CalculationError, and how deeply it nests."""
    return (_compile_short if len(text) < MAX_CACHED_TEXT else _compile)(text, dash)
