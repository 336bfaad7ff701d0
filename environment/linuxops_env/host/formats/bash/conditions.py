"""Parsing what is inside `[[ ]]`."""

from typing import Final, NoReturn

from linuxops_env.host.formats.bash.scanner import Quoting
from linuxops_env.host.formats.bash.syntax import ConditionError, ParseError, Test, Word
from linuxops_env.host.formats.bash.tokens import Tokens
from linuxops_env.host.formats.bash.words import make_word, with_tildes

UNARY: Final = frozenset(f"-{letter}" for letter in "abcdefghknoprstuvwxzGLNORS")
NUMERIC: Final = frozenset({"-eq", "-ne", "-lt", "-le", "-gt", "-ge"})
BINARY: Final = NUMERIC | {"=", "==", "!=", "<", ">", "-nt", "-ot", "-ef"}


def parse_condition(tokens: Tokens) -> Test:
    """After `[[`, and through `]]`."""
    test = _joined(tokens, "||")
    if not tokens.take("]]"):
        _refuse(tokens, "syntax error in conditional expression")
    return test


def _refuse(tokens: Tokens, message: str) -> NoReturn:
    if not tokens.peek():
        raise ParseError("unexpected EOF while looking for `]]'", tokens.line)
    raise ConditionError(message, tokens.line)


def _joined(tokens: Tokens, operator: str) -> Test:
    tests = [_joined(tokens, "&&") if operator == "||" else _term(tokens)]
    while tokens.skip_newlines() == operator:
        tokens.take(operator)
        tests.append(_joined(tokens, "&&") if operator == "||" else _term(tokens))
    return tests[0] if len(tests) == 1 else Test(operator, (), tuple(tests))


def _term(tokens: Tokens) -> Test:
    token = tokens.skip_newlines()
    if token in ("!", "("):
        tokens.take(token)
        with tokens.nested():
            inner = _term(tokens) if token == "!" else _joined(tokens, "||")
        if token == "(" and not tokens.take(")"):
            _refuse(tokens, "expected `)'")
        return Test(token, (), (inner,))
    left = _operand(tokens, "unexpected token `{}' in conditional command")
    if token in UNARY:
        complaint = "unexpected argument `{}' to conditional unary operator"
        return Test(token, (_operand(tokens, complaint),))
    operator = tokens.peek()
    if operator in ("]]", "&&", "||", ")"):
        return Test("-n", (left,))
    if operator not in BINARY and operator != "=~":
        _refuse(tokens, "conditional binary operator expected")
    tokens.take(operator)
    complaint = "unexpected argument `{}' to conditional binary operator"
    if operator == "=~" and tokens.peek() != "]]":
        start = tokens.at
        parts = with_tildes(tokens.parts(Quoting.NONE, " \t\n&;<>)", "()"), after_colons=False)
        if parts:
            return Test(operator, (left, make_word(tokens.text[start : tokens.at], parts)))
    return Test(operator, (left, _operand(tokens, complaint)))


def _operand(tokens: Tokens, complaint: str) -> Word:
    token = tokens.peek()
    word = None if token == "]]" else tokens.word(extglob=True)
    return word or _refuse(tokens, complaint.format("newline" if token == "\n" else token))
