"""nginx's Perl-style patterns, matched in linear time."""

import re
from functools import lru_cache
from typing import Any, Final, NamedTuple

import re2

from linuxops_env.host.formats.nginx_syntax import Directive, UnmodelledError
from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.libc.patterns import MAX_PATTERN_LENGTH

# `/\.(?!well-known)` and its like: the one look-around that ordinary sites have.
_UNLESS: Final = re.compile(r"(\^?(?:[\w/-]|\\\W)*+)\(\?!([^()]++)\)(?:\.\*)?")
_COMPLAINTS: Final = {
    "missing )": "missing closing parenthesis",
    "unexpected )": "unmatched closing parenthesis",
    "missing ]": "missing terminating ] for character class",
    "no argument for repetition": "quantifier does not follow a repeatable item",
}


class Found(NamedTuple):
    groups: tuple[str, ...]
    named: dict[str, str]


def _compile(source: str, ignore_case: bool) -> Any:
    options = re2.Options()
    options.log_errors, options.case_sensitive = False, not ignore_case
    options.encoding, options.max_mem = re2.Options.Encoding.LATIN1, 2**19
    return re2.compile(encode(source), options)


class Pattern:
    def __init__(self, source: str, ignore_case: bool) -> None:
        parts = _UNLESS.fullmatch(source)
        self._main = _compile(parts[1] if parts else source, ignore_case)
        self._unless = _compile(parts[2], ignore_case) if parts else None
        self.names = {decode(encode(name)): at for name, at in self._main.groupindex.items()}
        self.size: int = self._main.programsize

    def search(self, budget: Budget, text: str) -> Found | None:
        data, start = encode(text), 0
        while start <= len(data):
            budget.spend(10 + (len(data) * self.size >> 6))
            if (match := self._main.search(data, start)) is None:
                break
            if self._unless is None or not self._unless.match(data, match.end()):
                groups = tuple(decode(part or b"") for part in (match.group(0), *match.groups()))
                return Found(groups, {name: groups[at] for name, at in self.names.items()})
            start = match.start() + 1
        return None


_pattern = lru_cache(maxsize=256)(Pattern)


def compile_pattern(
    budget: Budget, directive: Directive, source: str, ignore_case: bool = False
) -> Pattern:
    if len(source) > MAX_PATTERN_LENGTH:
        raise UnmodelledError(f"a pattern of more than {MAX_PATTERN_LENGTH} characters")
    try:
        pattern = _pattern(source, ignore_case)
    except re2.error as error:
        for ours, theirs in _COMPLAINTS.items():
            if ours in str(error):
                raise directive.error(f'pcre2_compile() failed: {theirs} in "{source}"') from None
        raise UnmodelledError(f"the pattern {source}") from None
    budget.spend(20 + pattern.size)
    return pattern
