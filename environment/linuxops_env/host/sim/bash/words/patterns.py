"""Matching the shell's patterns, in linear time unless they use extglob."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Final, NamedTuple

from linuxops_env.host.sim.bash.shell import Shell

MAX_NESTING: Final = 20
MAX_CACHED_TEXT: Final = 200
_ANY_MEMBER: Final = r"\[:\w*:\]|\[[=.].[=.]\]|\\.|[^]\\]"
_BRACKET: Final = re.compile(rf"\[([!^]?+)((?>\]|{_ANY_MEMBER})(?:{_ANY_MEMBER})*+)\]", re.DOTALL)
_MEMBER: Final = re.compile(r"\[:(\w*):\]|\[[=.](.)[=.]\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_CLASSES: Final = {
    "alnum": r"[^\W_]", "alpha": r"[^\W\d_]", "ascii": r"[\0-\x7f]", "blank": r"[ \t]",
    "cntrl": r"[\0-\x1f\x7f]", "digit": "[0-9]", "graph": r"[^\0- \x7f\udc80-\udcff]",
    "lower": "[a-zß-öø-ÿα-ωа-џ]", "print": r"[^\0-\x1f\x7f\udc80-\udcff]",
    "punct": r"[!-/:-@\[-`{-~]", "space": r"[ \t-\r]", "upper": "[A-ZÀ-ÖØ-ÞΑ-ΩЀ-Я]", "word": r"\w",
    "xdigit": "[0-9A-Fa-f]",
}  # fmt: skip
_SPECIAL: Final = re.compile(r"[][*?\\()|!^+@:-]")
_WILD: Final = re.compile(r"\\.|([*?]|\[(?=[^/]+?\])|[+@!]\()", re.DOTALL)

Spend = Callable[[int], None]


class _One(NamedTuple):
    """One character: a literal one, or any that the regular expression matches."""

    literal: str
    regex: str


class _Group(NamedTuple):
    kind: str
    choices: tuple[tuple["_Item", ...], ...]


# None is a star.
_Item = _One | _Group | None


def escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def unescape(pattern: str) -> str:
    return re.sub(r"\\(.)", r"\1", pattern, flags=re.DOTALL) if "\\" in pattern else pattern


def has_wildcard(pattern: str) -> bool:
    return any(_WILD.findall(pattern))


def _bracket(negated: str, members: str) -> str:
    choices = []
    for member in _MEMBER.finditer(members):
        name, equivalent, low, high = member.groups()
        if name is not None:
            choices.append(f"(?-i:{_CLASSES.get(name, '(?!)')})")
        elif high is None:
            choices.append(re.escape(equivalent or low))
        elif low <= high:
            choices.append(f"[{re.escape(low)}-{re.escape(high)}]")
    either = "|".join(choices) or "(?!)"
    return f"(?!{either})." if negated else f"(?>{either})"


@lru_cache(maxsize=256)
def _literal(char: str) -> _One:
    return _One(char, re.escape(char))


def _parse(pattern: str, at: int, extglob: bool, depth: int) -> tuple[tuple[_Item, ...], int]:
    items: list[_Item] = []
    last_bracket = pattern.rfind("]")
    # In a group, plain parentheses pair up, and a bar between them is plain too.
    unclosed = 0
    while at < len(pattern) and not (depth and not unclosed and pattern[at] in "|)"):
        char, at = pattern[at], at + 1
        unclosed += (char == "(") - (char == ")")
        if extglob and char in "?*+@!" and pattern.startswith("(", at) and depth < MAX_NESTING:
            choices, end = [], at
            while pattern[end : end + 1] in ("(", "|"):
                choice, end = _parse(pattern, end + 1, extglob, depth + 1)
                choices.append(choice)
            if end < len(pattern):
                items.append(_Group(char, tuple(choices)))
                at = end + 1
                continue
            # Unclosed, so the rest is ordinary.
            if depth:
                return (), end
            extglob = False
        if char == "*":
            items += [] if items[-1:] == [None] else [None]
        elif char == "?":
            items.append(_One("", "."))
        elif char == "[" and at < last_bracket and (found := _BRACKET.match(pattern, at - 1)):
            items.append(_One("", _bracket(found[1], found[2])))
            at = found.end()
        else:
            if char == "\\" and at < len(pattern):
                char, at = pattern[at], at + 1
            items.append(_literal(char))
    return tuple(items), at


class _Run:
    """Characters between two stars, which match a fixed length."""

    def __init__(self, items: Sequence[_One], flags: int) -> None:
        self.length, self._flags = len(items), flags
        literal = "".join(item.literal for item in items)
        self._literal = literal if len(literal) == len(items) and flags == re.DOTALL else None
        self._source = "".join(item.regex for item in items)

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        return re.compile(self._source, self._flags)

    @cached_property
    def _last(self) -> re.Pattern[str]:
        return re.compile(f".*{self._source}", self._flags)

    def is_at(self, text: str, at: int) -> bool:
        if self._literal is not None:
            return text.startswith(self._literal, at)
        return self._regex.match(text, at) is not None

    def first_end(self, text: str, at: int) -> int:
        """Where its first occurrence ends, or -1."""
        if self._literal is not None:
            start = text.find(self._literal, at)
            return start if start < 0 else start + self.length
        return found.end() if (found := self._regex.search(text, at)) else -1

    def last_end(self, text: str, at: int) -> int:
        if self._literal is not None:
            start = text.rfind(self._literal, at)
            return start if start < 0 else start + self.length
        return found.end() if (found := self._last.match(text, at)) else -1


class Pattern:
    """Positions are -1 where there is no match."""

    def __init__(self, items: tuple[_Item, ...], ignore_case: bool) -> None:
        self._items, self._ignore_case = items, ignore_case
        self._flags = re.DOTALL | (re.IGNORECASE if ignore_case else 0)
        wild = sum(not (type(item) is _One and item.literal) for item in items)
        self._weight = 1 + (wild >> 1) + (len(items) >> 4 if wild or ignore_case else 0)
        self._runs: list[_Run] | None = None
        if not any(type(item) is _Group for item in items):
            runs: list[list[_One]] = [[]]
            for item in items:
                if isinstance(item, _One):
                    runs[-1].append(item)
                else:
                    runs.append([])
            self._runs = [_Run(run, self._flags) for run in runs]

    @property
    def starts_with_dot(self) -> bool:
        """Whether it names a hidden file on purpose."""
        return _starts_with_dot(self._items)

    @cached_property
    def _reversed(self) -> "Pattern":
        return Pattern(_backwards(self._items), self._ignore_case)

    def matches(self, text: str, spend: Spend) -> bool:
        return self.end(text, 0, True, spend) == len(text)

    def end(self, text: str, at: int, longest: bool, spend: Spend) -> int:
        """Of the match that starts at a position."""
        if self._runs is None:
            return (max if longest else min)(self._ends(self._items, text, {at}, spend), default=-1)
        first, *rest = self._runs
        spend(1 + ((len(text) - at) * self._weight >> 7 if rest else 0))
        if not first.is_at(text, at):
            return -1
        at += first.length
        for run in rest[:-1] if longest else rest:
            if (at := run.first_end(text, at)) < 0:
                return -1
        return rest[-1].last_end(text, at) if rest and longest else at

    def suffix_start(self, text: str, longest: bool, spend: Spend) -> int:
        length = self._reversed.end(text[::-1], 0, longest, spend)
        return length if length < 0 else len(text) - length

    def search(self, text: str, at: int, spend: Spend) -> tuple[int, int] | None:
        """The leftmost match from a position, at its longest."""
        if self._runs is None:
            ends = (
                (start, self.end(text, start, True, spend)) for start in range(at, len(text) + 1)
            )
            return next((span for span in ends if span[1] >= 0), None)
        end = self._runs[0].first_end(text, at)
        spend((len(text) - at if end < 0 else end - at) * self._weight >> 7)
        start = end - self._runs[0].length
        # With a star, no later start can succeed where this one fails.
        end = end if end < 0 else self.end(text, start, True, spend)
        return None if end < 0 else (start, end)

    def _ends(self, items: Sequence[_Item], text: str, starts: set[int], spend: Spend) -> set[int]:
        for item in items:
            spend(1 + (len(starts) >> 1))
            if not starts:
                break
            if item is None:
                spend(len(text) >> 4)
                starts = set(range(min(starts), len(text) + 1))
            elif isinstance(item, _One):
                match = re.compile(item.regex, self._flags).match
                starts = {at + 1 for at in starts if match(text, at)}
            else:
                starts = self._group_ends(item, text, starts, spend)
        return starts

    def _group_ends(self, group: _Group, text: str, starts: set[int], spend: Spend) -> set[int]:
        def once(origins: set[int]) -> set[int]:
            return {at for c in group.choices for at in self._ends(c, text, origins, spend)}

        if group.kind == "!":
            spend(len(starts) * len(text) >> 3)
            return {end for at in starts for end in set(range(at, len(text) + 1)) - once({at})}
        reached = latest = once(starts)
        while latest and group.kind in "*+":
            latest = once(latest) - reached
            reached |= latest
        return reached | starts if group.kind in "?*" else reached


def _backwards(items: Sequence[_Item]) -> tuple[_Item, ...]:
    return tuple(
        _Group(item.kind, tuple(map(_backwards, item.choices))) if type(item) is _Group else item
        for item in reversed(items)
    )


def _starts_with_dot(items: Sequence[_Item]) -> bool:
    for item in items:
        if not isinstance(item, _Group):
            return item is not None and item.literal == "."
        if item.kind != "!" and any(map(_starts_with_dot, item.choices)):
            return True
        if item.kind not in "?*":
            break
    return False


def _compile(pattern: str, extglob: bool, ignore_case: bool) -> Pattern:
    return Pattern(_parse(pattern, 0, extglob, 0)[0], ignore_case)


_compile_short = lru_cache(maxsize=1024)(_compile)


def compile_pattern(
    pattern: str, shell: Shell, extglob: bool, ignore_case: bool = False
) -> Pattern:
    shell.spend(1 + (len(pattern) >> 1) + (len(pattern) * pattern.count("[") >> 6))
    is_short = len(pattern) < MAX_CACHED_TEXT
    if ignore_case or "?" in pattern or "[" in pattern:
        # These need a regular expression, and a set with characters past Latin-1 is slow to make.
        sets = pattern.count("[:") if pattern.isascii() else 10 * pattern.count("[")
        work = 50 + 5 * len(pattern) + 100 * sets
        if is_short:
            shell.spend_once(pattern, work)
        else:
            shell.spend(work)
    return (_compile_short if is_short else _compile)(pattern, extglob, ignore_case)
