"""Regular expressions as awk uses them."""

import re
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.libc.regexes import (
    Dialect,
    Match,
    Regex,
    RegexError,
    UnsupportedRegexError,
    compile_regex,
)
from linuxops_env.host.sim.programs.text.awk.tree import Unsupported

_SHORT: Final = 1000
# In UTF-8, a byte beyond ASCII cannot end a range.
_RANGE_TO_BYTE: Final = re.compile(r"-\\(?:x[89a-fA-F][0-9a-fA-F]|[23][0-7]{2})[^\[\]]{0,40}\]")
_BYTE: Final = re.compile(r"\\(?:x[0-9a-fA-F]{1,2}|[0-7]{1,3}|[abfnrtv])")
_WORD_EDGE: Final = re.compile(r"\\[yB<>]")


def compile_pattern(pattern: str, utf8: bool, folds: bool = False) -> Regex:
    if utf8 and "\\" in pattern and _RANGE_TO_BYTE.search(pattern) and "[" in pattern:
        raise RegexError("Invalid collation character")
    try:
        return compile_regex(pattern, Dialect.AWK, ignore_case=folds, utf8=utf8)
    except UnsupportedRegexError as error:
        raise Unsupported(str(error)) from None


def complaint(error: RegexError, pattern: str) -> str:
    """gawk cuts the pattern to the length that it has once its escapes are bytes."""
    return f"{error}: /{pattern[: len(_BYTE.sub('.', pattern))]}/"


def find_all(
    budget: Budget, regex: Regex, text: str, pos: int = 0, *, touching: bool = False
) -> Iterator[Match[str]]:
    """Each match. An empty one that touches the match before counts only if that is asked for."""
    pattern, reach = regex.direct
    if len(text) <= reach and text.isascii():
        budget.spend(regex.cost(len(text) - pos))
        matches: Iterator[Match[str]] = pattern.finditer(text, pos)
    else:
        matches = regex.finditer(budget, text, pos)
    last = -1
    for match in matches:
        budget.spend(1)
        if touching or match.end() != last:
            last = match.end()
            yield match


def hasty(budget: Budget, regex: Regex, pattern: str, text: str) -> re.Pattern[str] | None:
    """Python's own pattern, paid for, if it suits a short text and no match can be empty."""
    direct, reach = regex.direct
    if len(text) > min(reach, _SHORT) or not text.isascii():
        return None
    if not regex.required and (direct.match("") or _WORD_EDGE.search(pattern)):
        return None
    budget.spend(regex.cost(len(text)))
    return direct


def quoted(text: str) -> str:
    return "".join("\\" * (char in "\\^$.[]|()*+?{}") + char for char in text)
