"""Regular expressions, for every program. No search does work that the budget does not see.

A pattern is parsed into a tree. Python's `re` runs it where the tree and the text's length bound
the backtracking; RE2 where it can, in linear time; and otherwise our own matcher, step by step.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Final

from linuxops_env.host.sim.libc.regexes.perl_syntax import PerlParser
from linuxops_env.host.sim.libc.regexes.posix_syntax import PosixParser, parse_fixed
from linuxops_env.host.sim.libc.regexes.regex import Direct, Match, Regex, as_characters
from linuxops_env.host.sim.libc.regexes.tree import (
    TOO_BIG,
    Anchor,
    Dialect,
    Flags,
    Node,
    RegexError,
    Tree,
    UnsupportedRegexError,
    check_depth,
    choice,
    sequence,
)

__all__ = [
    "Anchor",
    "Dialect",
    "Direct",
    "Flags",
    "Match",
    "Regex",
    "RegexError",
    "UnsupportedRegexError",
    "as_characters",
    "compile_any",
    "compile_regex",
]

_MAX_LENGTH: Final = 300_000
_MAX_SHORT_LENGTH: Final = 1000


def _compile(
    patterns: tuple[str, ...], dialect: Dialect, flags: Flags, between: tuple[Anchor, Anchor] | None
) -> Regex:
    tree, roots, warnings = Tree(sequence([]), 0, {}), list[Node](), list[str]()
    for pattern in patterns:
        text = pattern
        if not text.isascii():
            text = as_characters(text.encode("utf-8", "surrogateescape"), flags.utf8)
        if dialect is Dialect.FIXED:
            tree = Tree(parse_fixed(text, flags), 0, {})
        elif dialect is Dialect.PERL:
            tree = PerlParser(text, flags).parse()
        else:
            tree = PosixParser(text, dialect, flags, tree.groups).parse()
        roots.append(tree.root)
        warnings += tree.warnings
    root = sequence([between[0], choice(roots), between[1]]) if between else choice(roots)
    check_depth(root)
    tree = tree._replace(root=root, warnings=tuple(warnings))
    return Regex(
        tree, longest=dialect is not Dialect.PERL, utf8=flags.utf8, length=sum(map(len, patterns))
    )


_compile_short = lru_cache(maxsize=256)(_compile)
_compile_long = lru_cache(maxsize=4)(_compile)


def compile_any(
    patterns: Sequence[str],
    dialect: Dialect,
    flags: Flags,
    between: tuple[Anchor, Anchor] | None = None,
) -> Regex:
    """Matches what any of the patterns does, between two anchors. PERL takes only one."""
    length = sum(map(len, patterns)) + len(patterns)
    if length > _MAX_LENGTH:
        raise UnsupportedRegexError(f"{TOO_BIG.lower()} (over {_MAX_LENGTH} characters)")
    cached = _compile_short if length <= _MAX_SHORT_LENGTH else _compile_long
    return cached(tuple(patterns), dialect, flags, between)


def compile_regex(
    pattern: str,
    dialect: Dialect,
    *,
    ignore_case: bool = False,
    multiline: bool = False,
    dot_all: bool | None = None,
    verbose: bool = False,
    utf8: bool = True,
) -> Regex:
    """Raises RegexError. Unless `dot_all` says, a dot matches a newline except in PERL."""
    dot_all = dialect is not Dialect.PERL if dot_all is None else dot_all
    return compile_any((pattern,), dialect, Flags(ignore_case, multiline, dot_all, verbose, utf8))
