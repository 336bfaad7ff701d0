"""The last steps of expansion: splitting at IFS, and matching files."""

import re
from functools import lru_cache
from typing import Final

from linuxops_env.host.formats.bash.escapes import tidy
from linuxops_env.host.sim.bash.errors import ShellError
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.specials import DEFAULT_IFS
from linuxops_env.host.sim.bash.words.globbing import matching_paths
from linuxops_env.host.sim.bash.words.patterns import escape, has_wildcard

# What may still happen to a piece of a word: nothing; it may match files; it may be split too.
# BREAK is not text, but the gap between two elements of "$@".
QUOTED, BARE, SPLIT, BREAK = range(4)
Piece = tuple[str, int]
_MAY_BE_WILD: Final = re.compile(r"[*?\[(]")
_NOT_BLANK: Final = re.compile(r"[^ \t\n]+")

_LONG_IFS: Final = 32


def separators(shell: Shell) -> str:
    ifs = shell.variables.text("IFS")
    if ifs is None or ifs == DEFAULT_IFS:
        return DEFAULT_IFS
    if len(ifs) > _LONG_IFS:
        shell.spend(len(ifs))
        ifs = "".join(dict.fromkeys(ifs))
        shell.spend(200 + 4 * len(ifs))
    elif len(ifs) > 1:
        shell.spend_once(ifs, 100)
    return ifs


@lru_cache(maxsize=64)
def delimiter(ifs: str) -> re.Pattern[str]:
    """Its one group is the part that is not white space, which ends even an empty field."""
    blanks = "".join(char for char in ifs if char in " \t\n\r\v\f")
    others = re.escape("".join(char for char in ifs if char not in blanks))
    blank, other = f"[{blanks}]" if blanks else "(?!)", f"[{others}]" if others else "(?!)"
    return re.compile(f"(?={blank}|{other})(?:{blank})*+({other})?(?:{blank})*+")


def joined(shell: Shell, pieces: list[Piece]) -> str:
    if len(pieces) == 1:
        return pieces[0][0]
    texts = [text for text, _ in pieces]
    shell.build(sum(map(len, texts)))
    return tidy("".join(texts))


def as_pattern(shell: Shell, pieces: list[Piece]) -> str:
    texts = [escape(text) if kind == QUOTED else text for text, kind in pieces]
    if shell.dash:
        # Only `!` negates there.
        return "".join(texts).replace("[^", "[\\^")
    return "".join(texts)


def add_fields(shell: Shell, pieces: list[Piece], fields: list[str]) -> None:
    if len(pieces) == 1 and pieces[0][1] == QUOTED:
        fields.append(pieces[0][0])
        return
    ifs = separators(shell)
    if len(pieces) == 1 and pieces[0][1] == SPLIT and ifs == DEFAULT_IFS:
        text = pieces[0][0]
        if not _MAY_BE_WILD.search(text):
            shell.spend((len(text) >> 6) + text.count(" ") + text.count("\n") + text.count("\t"))
            fields += _NOT_BLANK.findall(text)
            return
    for field in _split(shell, pieces, ifs):
        may_be_wild = any(kind != QUOTED and _MAY_BE_WILD.search(text) for text, kind in field)
        if may_be_wild and "noglob" not in shell.options:
            fields += _matches(shell, field)
        else:
            fields.append(joined(shell, field))


def _split(shell: Shell, pieces: list[Piece], ifs: str) -> list[list[Piece]]:
    fields: list[list[Piece]] = []
    field: list[Piece] = []
    # Whether white space has just ended a field, so that a delimiter next to it ends no other.
    after_blank = False
    shell.spend(len(pieces) + (len(ifs) >> 4))
    for text, kind in pieces:
        if kind == BREAK:
            fields += [field] if field else []
            field, after_blank = [], False
        elif kind != SPLIT or not ifs:
            field += [(text, kind)] if text or kind == QUOTED else []
        else:
            shell.spend((len(text) >> 6) * (1 + (len(ifs) >> 4)))
            shell.spend(2 * sum(map(text.count, set(ifs))))
            parts = delimiter(ifs).split(text)
            for index in range(0, len(parts), 2):
                field += [(parts[index], kind)] if parts[index] else []
                if index + 1 == len(parts):
                    break
                is_hard = parts[index + 1] is not None
                if field or (is_hard and not after_blank):
                    fields.append(field or [("", QUOTED)])
                    after_blank = not is_hard
                else:
                    after_blank &= not is_hard
                field = []
    return [*fields, field] if field else fields


def _matches(shell: Shell, field: list[Piece]) -> list[str]:
    pattern, text = as_pattern(shell, field), joined(shell, field)
    shell.spend(len(pattern) * (1 + (pattern.count("[") >> 2)) >> 3)
    if not has_wildcard(pattern):
        return [text]
    paths = matching_paths(shell, pattern)
    if not paths and "failglob" in shell.options:
        raise ShellError(f"no match: {text}")
    return paths if paths or "nullglob" in shell.options else [text]
