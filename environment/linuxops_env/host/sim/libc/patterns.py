"""Globs, and the regular expressions that programs take as arguments."""

import fnmatch
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Final, NamedTuple

import re2

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc import regexes

_GLOB_TOKEN: Final = re.compile(r"\[[!^]?\]?(?:\[:\w+:\]|[^\]])*+\]|\\.|.", re.DOTALL)
MAX_PATTERN_LENGTH: Final = 4096


class Regex(NamedTuple):
    """A pattern with the budget that pays for it, so not for a routine to keep."""

    compiled: regexes.Regex
    budget: Budget

    def search(self, text: str) -> bool:
        return self.compiled.search(self.budget, text) is not None

    def fullmatch(self, text: str) -> bool:
        return self.compiled.fullmatch(self.budget, text) is not None

    def groups(self, text: str) -> tuple[str | None, ...] | None:
        """The first match and its groups, or None."""
        match = self.compiled.search(self.budget, text)
        return None if match is None else (match.group(0), *match.groups())

    def spans(self, text: str) -> list[tuple[int, int]]:
        return [match.span() for match in self.compiled.finditer(self.budget, text)]


def is_utf8_locale(env: Mapping[str, str]) -> bool:
    """C.UTF-8 is the only locale installed, and any other name falls back to C."""
    name = env.get("LC_ALL") or env.get("LC_CTYPE") or env.get("LANG") or ""
    return name.lower() in ("c.utf-8", "c.utf8")


def compile_regex(
    process: Process,
    pattern: str,
    *,
    extended: bool = False,
    ignore_case: bool = False,
    perl: bool = False,
) -> Regex:
    """A POSIX regular expression, or a Perl-style one. Ends the program if it cannot be had."""
    posix = regexes.Dialect.EXTENDED if extended else regexes.Dialect.BASIC
    dialect = regexes.Dialect.PERL if perl else posix
    try:
        compiled = regexes.compile_regex(pattern, dialect, ignore_case=ignore_case)
    except regexes.UnsupportedRegexError as error:
        process.unsupported(error.message)
    except regexes.RegexError:
        process.die(f"invalid regular expression: {pattern}", 2)
    process.machine.budget.spend(compiled.compile_cost)
    return Regex(compiled, process.machine.budget)


def _valid(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


def _bracket(token: str) -> str:
    """In POSIX brackets a backslash is an ordinary character."""
    return token.replace("\\", "\\\\")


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
    options = re2.Options()
    options.log_errors, options.dot_nl, options.case_sensitive = False, True, not ignore_case
    try:
        compiled = re2.compile(_valid("".join(parts)), options)
    except re2.error:
        return pattern.__eq__
    return lambda text: compiled.fullmatch(_valid(text))


def glob_match(pattern: str, text: str, *, ignore_case: bool = False) -> bool:
    return bool(compile_glob(pattern, ignore_case)(text))
