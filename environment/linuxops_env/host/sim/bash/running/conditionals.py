"""`[[ ]]`, and the builtins `test` and `[`."""

import re
from typing import Final

from linuxops_env.host.formats.bash import syntax
from linuxops_env.host.formats.bash.conditions import BINARY, UNARY
from linuxops_env.host.formats.bash.syntax import Test, Word
from linuxops_env.host.sim.bash.builtins.registry import builtin
from linuxops_env.host.sim.bash.errors import BuiltinError, CalculationError
from linuxops_env.host.sim.bash.options import SET_OPTIONS
from linuxops_env.host.sim.bash.running.tracing import trace
from linuxops_env.host.sim.bash.shell import Shell, starts
from linuxops_env.host.sim.bash.testing import ABOUT_THE_SHELL, COMPARISONS, Tester, parse_integer
from linuxops_env.host.sim.bash.variables import Array
from linuxops_env.host.sim.bash.words import expansion, values
from linuxops_env.host.sim.bash.words.fields import QUOTED, Piece, as_pattern, joined
from linuxops_env.host.sim.bash.words.patterns import MAX_CACHED_TEXT, compile_pattern
from linuxops_env.host.sim.libc import regexes

_ESCAPES_AND_BRACKETS: Final = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|[^]])*+\]", re.DOTALL)
# grep forgives these, and regcomp(3) does not.
_STRAY_REPEAT: Final = re.compile(r"(?:^|[(|])[*+?{]|\{(?![0-9,]{1,20}\})")

_ELEMENT: Final = re.compile(r"[A-Za-z_]\w*\[.+\]", re.ASCII | re.DOTALL)


class _BashTester(Tester):
    unary_operators = UNARY

    def __init__(self, shell: Shell) -> None:
        self.process, self._shell = shell.process, shell

    def unary(self, test: str, operand: str) -> bool:
        shell = self._shell
        if test not in ABOUT_THE_SHELL:
            return super().unary(test, operand)
        if test == "-o":
            return operand in SET_OPTIONS and operand in shell.options
        if test == "-R":
            variable = shell.variables.visible.get(operand)
            return variable is not None and "n" in variable.flags and variable.value is not None
        if (position := parse_integer(operand)) is not None:
            return 0 <= position <= len(shell.arguments)
        found = values.REFERENCE.fullmatch(operand)
        if found is None:
            return False
        held = values.content(shell, values.follow(shell, found[1])[0])
        if found[2] in ("@", "*") and not (isinstance(held, Array) and held.is_associative):
            return bool(held.items) if isinstance(held, Array) else held is not None
        return values.value_at(shell, values.locate(shell, found[1], found[2])) is not None


class _DashTester(Tester):
    unary_operators = UNARY - ABOUT_THE_SHELL - {"-a", "-N"}
    binary_operators = BINARY - {"=="}
    first = ""

    def holds(self, args: list[str]) -> bool:
        self.first = args[0] if args else ""
        if len(args) == 2 and args[1] in self.binary_operators and args[0][:1] not in ("-", "!"):
            raise BuiltinError(f"{args[1]}: argument expected", 2)
        return super().holds(args)

    def binary(self, left: str, test: str, right: str) -> bool:
        if test in ("-nt", "-ot") and not all(map(self.process.files.find, (left, right))):
            return False
        return super().binary(left, test, right)

    def refusal(self, word: str, problem: str) -> BuiltinError:
        if "integer" in problem:
            return BuiltinError(f"Illegal number: {word}", 2)
        return BuiltinError(f"{self.first}: unexpected operator", 2)


@builtin("test")
def _test(shell: Shell, args: list[str]) -> int:
    return int(not (_DashTester(shell.process) if shell.dash else _BashTester(shell)).holds(args))


@builtin("[")
def _bracket(shell: Shell, args: list[str]) -> int:
    if not args or args[-1] != "]":
        raise BuiltinError("missing ]" if shell.dash else "missing `]'", 2)
    return _test(shell, args[:-1])


@starts(syntax.Conditional)
def _conditional(shell: Shell, node: syntax.Conditional, tested: bool) -> None:
    shell.line, shell.tested = node.line, tested
    if not shell.running_traps:
        shell.command = node
    if node.waits:
        shell.allow_waiting()
    shell.finish(_status(shell, node.test, ""), tested)


def _status(shell: Shell, test: Test, negation: str) -> int:
    operator, status = test.operator, 0
    shell.spend(3)
    if operator == "!":
        return int(not _status(shell, test.tests[0], "" if negation else "! "))
    if test.tests:
        for each in test.tests:
            if bool(status := _status(shell, each, "")) != (operator == "||"):
                break
        return status
    if operator in COMPARISONS:
        return _compare(shell, operator, test.words, negation)
    if operator == "-v" and _ELEMENT.fullmatch(test.words[0].raw):
        # Its subscript is expanded when it is looked up, and only then.
        left = test.words[0].raw
    else:
        left = expansion.expand_string(shell, test.words[0])
    pieces = expansion.pieces_of(shell, test.words[1]) if test.words[1:] else []
    is_match = operator in ("=", "==", "!=")
    if "xtrace" in shell.options:
        right = _traced_pattern(pieces) if is_match else joined(shell, pieces)
        _trace_test(shell, negation, operator, [left, right][: len(test.words)])
    if not test.words[1:]:
        return int(not _BashTester(shell).unary(operator, left))
    if operator == "=~":
        return _search(shell, left, pieces)
    if not is_match:
        return int(not _BashTester(shell).binary(left, operator, joined(shell, pieces)))
    return int(_matches(shell, left, pieces) == (operator == "!="))


def _traced_pattern(pieces: list[Piece]) -> str:
    return "".join("\\".join(["", *text]) if kind == QUOTED else text for text, kind in pieces)


def _trace_test(shell: Shell, negation: str, operator: str, operands: list[str]) -> None:
    words = [operand or "''" for operand in operands]
    words.insert(-1, operator)
    trace(shell, f"[[ {negation}{' '.join(words)} ]]")


def _matches(shell: Shell, text: str, pieces: list[Piece]) -> bool:
    folds = "nocasematch" in shell.options
    if not folds and all(kind == QUOTED or piece.isalnum() for piece, kind in pieces):
        return text == joined(shell, pieces)
    source = as_pattern(shell, pieces)
    pattern = compile_pattern(shell.characters(source), shell, True, folds)
    return pattern.matches(shell.characters(text), shell.spend)


def _compare(shell: Shell, operator: str, words: tuple[Word, ...], negation: str) -> int:
    left, right = (expansion.arithmetic_text(shell, word) for word in words)
    if "xtrace" in shell.options:
        _trace_test(shell, negation, operator, [left, right])
    try:
        numbers = values.calculate(shell, left), values.calculate(shell, right)
    except CalculationError as error:
        shell.complain(f"[[: {error.message}")
        return 1
    return int(not COMPARISONS[operator](*numbers))


def _regex_source(pieces: list[Piece]) -> str:
    """What is quoted is literal, except in brackets, where a backslash would be a member."""
    source = ""
    for text, kind in pieces:
        if kind == QUOTED:
            outside = _ESCAPES_AND_BRACKETS.sub("", source[-1000:])
            text = text if "[" in outside else re.sub(r"[.\[\\()*+?{|^$]", r"\\\g<0>", text)
        source += text
    return source


def _search(shell: Shell, text: str, pieces: list[Piece]) -> int:
    source, folds = _regex_source(pieces), "nocasematch" in shell.options
    shell.spend(10 + len(source) + 10 * len(pieces))
    if len(source) < MAX_CACHED_TEXT:
        shell.spend_once(source, 100 + 10 * len(source))
    else:
        shell.spend(10 * len(source))
    try:
        regex = regexes.compile_regex(
            source, regexes.Dialect.EXTENDED, ignore_case=folds, utf8=shell.is_utf8
        )
        if _STRAY_REPEAT.search(_ESCAPES_AND_BRACKETS.sub("x", source)):
            return 2
        found = regex.search(shell.process.machine.budget, text)
    except regexes.UnsupportedRegexError as error:
        shell.unsupported(str(error))
    except regexes.RegexError:
        return 2
    groups = [found.group(0), *(each or "" for each in found.groups())] if found else []
    shell.keep(sum(map(len, groups)))
    shell.variables.store("BASH_REMATCH", Array(False, groups), "a", 0)
    return int(found is None)
