"""Splits a jq program into tokens, which have the names that jq's messages give them."""

import re
from typing import Any, Final, NamedTuple

_WORDS: Final = """
as def module import include if then else elif end and or reduce foreach try catch label break
__loc__
"""
KEYWORDS: Final = frozenset(_WORDS.split())
_TOKEN: Final = re.compile(
    r"""(?P<space>[ \t\r\n]+|\#[^\n]*)
    |(?P<LITERAL>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    |(?P<FIELD>\.[a-zA-Z_]\w*)
    |(?P<FORMAT>@\w+)
    |(?P<IDENT>(?:[a-zA-Z_]\w*::)*[a-zA-Z_]\w*)
    |(?P<long>\?//|//=?|[-+*/%|=!<>]=|\.\.)
    |(?P<short>[][(){}.?=;,:|+*/%$<>-])
    |(?P<QQSTRING_START>")
    |(?P<INVALID_CHARACTER>.)""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_IN_STRING: Final = re.compile(
    r"""(?P<QQSTRING_END>")|(?P<QQSTRING_INTERP_START>\\\()
    |(?P<QQSTRING_TEXT>[^\\"]+|(?:\\[^u(]|\\u[a-zA-Z0-9]{0,4})+)|(?P<INVALID_CHARACTER>.)""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS: Final = {"(": ")", "[": "]", "{": "}", "\\(": ")"}


class Token(NamedTuple):
    kind: str
    text: str
    at: int

    @property
    def name(self) -> str:
        return f"'{self.kind}'" if len(self.kind) == 1 else self.kind


class CompileError(Exception):
    """Messages, each with its place in the program, or -1."""

    def __init__(self, *problems: tuple[str, int]) -> None:
        self.problems = list(problems)
        # Whether jq's parser has found its feet again, and so adds no more hints.
        self.recovered = False

    def report(self, source: str) -> str:
        lines = []
        for message, at in self.problems[:100]:
            if at < 0:
                lines.append(f"jq: error: {message}\n")
                continue
            start = source.rfind("\n", 0, at) + 1
            line, number = source[start:].partition("\n")[0], source.count("\n", 0, at) + 1
            padding = " " * len(source[start:at].encode())
            lines.append(f"jq: error: {message} at <top-level>, line {number}:\n{line}{padding}")
        count = len(self.problems)
        return "\n".join([*lines, f"jq: {count} compile error{'s' * (count > 1)}\n"])


def tokenize(source: str) -> list[Token]:
    tokens: list[Token] = []
    opened = [""]
    at = start = 0
    while at < len(source):
        found: Any = (_IN_STRING if opened[-1] == '"' else _TOKEN).match(source, at)
        kind, text, start, at = found.lastgroup, found[0], at, found.end()
        if kind in ("long", "short") or (kind == "IDENT" and text in KEYWORDS):
            kind = text
        if kind in ("(", "[", "{", "QQSTRING_START", "QQSTRING_INTERP_START"):
            opened.append(text)
        elif kind == "QQSTRING_END":
            opened.pop()
        elif kind in (")", "]", "}"):
            if _CLOSERS.get(opened[-1]) != kind:
                kind = "INVALID_CHARACTER"
            elif opened.pop() == "\\(":
                kind = "QQSTRING_INTERP_END"
        if kind != "space":
            tokens.append(Token(kind, text, start))
    return [*tokens, Token("$end", "", start)]
