"""Matching an agent's patterns in linear time. Python's `re` backtracks and cannot be stopped."""

import fnmatch
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Final

import re2

from linuxops_env.host.sim.kernel.process import Process

_TOKEN: Final = re.compile(r"\[\^?\]?(?:\[:\w+:\]|[^\]])*+\]|\\.|.", re.DOTALL)
_GLOB_TOKEN: Final = re.compile(r"\[[!^]?\]?(?:\[:\w+:\]|[^\]])*+\]|\\.|.", re.DOTALL)
_OPERATORS: Final = "(){}|+?"
_ESCAPES: Final = {r"\<": r"\b", r"\>": r"\b", r"\`": r"\A", r"\'": r"\z"}
MAX_PATTERN_LENGTH: Final = 4096


class Regex:
    def __init__(self, source: str, ignore_case: bool) -> None:
        options = re2.Options()
        options.log_errors, options.dot_nl, options.longest_match = False, True, True
        options.case_sensitive = not ignore_case
        self._compiled = re2.compile(_valid(source), options)

    def search(self, text: str) -> bool:
        return self._compiled.search(_valid(text)) is not None

    def fullmatch(self, text: str) -> bool:
        return self._compiled.fullmatch(_valid(text)) is not None

    def groups(self, text: str) -> tuple[str | None, ...] | None:
        """The first match and its groups, or None."""
        match = self._compiled.search(_valid(text))
        return None if match is None else (match.group(0), *match.groups())

    def spans(self, text: str) -> list[tuple[int, int]]:
        return [match.span() for match in self._compiled.finditer(_valid(text))]


_regex = lru_cache(maxsize=256)(Regex)


def _valid(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


def _bracket(token: str) -> str:
    """In POSIX brackets a backslash is an ordinary character."""
    return token.replace("\\", "\\\\")


def _from_posix(pattern: str, extended: bool) -> str:
    parts: list[str] = []
    tokens = _TOKEN.findall(pattern)
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        at_start = not parts or parts[-1] in ("(", "|")
        if len(token) > 2:
            token = _bracket(token)
        elif len(token) == 2 and token[1] in _OPERATORS:
            token = token if extended else token[1]
        elif len(token) == 2:
            keeps = token[1] in "wWsSbB123456789"
            token = _ESCAPES.get(token, token if keeps else re2.escape(token[1]))
        elif (token == "*" and (at_start or parts == ["^"])) or (
            not extended
            and (
                token in _OPERATORS
                or (token == "^" and not at_start)
                or (token == "$" and following not in ("", r"\)", r"\|"))
            )
        ):
            token = "\\" + token
        parts.append(token)
    return "".join(parts).replace("{,", "{0,")


def compile_regex(
    process: Process,
    pattern: str,
    *,
    extended: bool = False,
    ignore_case: bool = False,
    perl: bool = False,
) -> Regex:
    """A POSIX regular expression, or a Perl-style one. Ends the program if it cannot be had."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        process.unsupported(f"a pattern of more than {MAX_PATTERN_LENGTH} characters")
    if re.search(r"(?<!\\)\\[1-9]", pattern) or (perl and re.search(r"\(\?<?[=!]", pattern)):
        process.unsupported("a back-reference or look-around in a pattern")
    process.machine.budget.spend(10 + len(pattern))
    try:
        return _regex(pattern if perl else _from_posix(pattern, extended), ignore_case)
    except re2.error:
        process.die(f"invalid regular expression: {pattern}", 2)


@lru_cache(maxsize=512)
def compile_glob(pattern: str, ignore_case: bool = False) -> Callable[[str], object]:
    """fnmatch(3) with no flags: `*` matches `/` and a leading dot too. Truthy on a match."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        return pattern.__eq__
    if not re.search(r"\\|\[[:^]", pattern):
        # fnmatch's translation uses atomic groups, so it does not backtrack.
        return re.compile(fnmatch.translate(pattern), re.I if ignore_case else 0).match
    parts = []
    for token in _GLOB_TOKEN.findall(pattern):
        if len(token) > 2:
            parts.append(_bracket("[^" + token[2:] if token[1] == "!" else token))
        else:
            parts.append({"*": ".*", "?": "."}.get(token) or re2.escape(_valid(token[-1])))
    try:
        return _regex("".join(parts), ignore_case).fullmatch
    except re2.error:
        return pattern.__eq__


def glob_match(pattern: str, text: str, *, ignore_case: bool = False) -> bool:
    return bool(compile_glob(pattern, ignore_case)(text))
