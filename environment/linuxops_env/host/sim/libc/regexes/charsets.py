"""Sets of characters. A byte that is no character is the surrogate that `decode` makes of it."""

import string
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import groupby
from typing import Final, NamedTuple

Ranges = tuple[tuple[int, int], ...]

LAST_ASCII: Final = 0x7F
LAST_CHARACTER: Final = 0x10FFFF
STRAY_BYTES: Final = (0xDC80, 0xDCFF)
# The planes after this hold no letters, digits or symbols.
_LAST_CLASSIFIED: Final = 0x323AF
_LAST_CASED: Final = 0x1E943
_MAX_FOLDED_RANGE: Final = 1024
_NO_BREAK: Final = "\x85\xa0\u2007\u202f"
_GRAPHIC: Final = string.ascii_letters + string.digits + string.punctuation


def _is_space(char: str) -> bool:
    return char.isspace() and char not in _NO_BREAK


def _is_printable(char: str) -> bool:
    return unicodedata.category(char) not in ("Cc", "Cs", "Cn", "Zl", "Zp")


# Each class: its members in ASCII, and the test for all others.
_CLASSES: Final[dict[str, tuple[str, Callable[[str], bool] | None]]] = {
    "alpha": (string.ascii_letters, str.isalpha),
    "digit": (string.digits, None),
    "alnum": (string.ascii_letters + string.digits, str.isalnum),
    "upper": (string.ascii_uppercase, str.isupper),
    "lower": (string.ascii_lowercase, str.islower),
    "space": (string.whitespace, _is_space),
    "blank": (" \t", lambda char: _is_space(char) and _is_printable(char)),
    "punct": (string.punctuation, lambda c: _is_printable(c) and not (c.isalnum() or _is_space(c))),
    "print": (_GRAPHIC + " ", _is_printable),
    "graph": (_GRAPHIC, lambda char: _is_printable(char) and not _is_space(char)),
    "cntrl": ("".join(map(chr, [*range(32), 127])), lambda c: c < "\xa0" or c in "\u2028\u2029"),
    "xdigit": (string.hexdigits, None),
    "word": (string.ascii_letters + string.digits + "_", str.isalnum),
    "ascii": ("".join(map(chr, range(128))), None),
}
POSIX_CLASSES: Final = frozenset(_CLASSES) - {"word", "ascii"}
CLASSES: Final = frozenset(_CLASSES)
CATEGORIES: Final = frozenset(
    "L Lu Ll Lt Lm Lo M Mn Mc Me N Nd Nl No P Pc Pd Ps Pe Pi Pf Po S Sm Sc Sk So Z Zs Zl Zp "  # noqa: SIM905
    "C Cc Cf".split()
)
# Python has no table of scripts, but the names of their letters begin alike.
SCRIPTS: Final = {
    name: name.upper()
    for name in ("Latin", "Greek", "Cyrillic", "Arabic", "Hebrew", "Hiragana", "Katakana", "Hangul")
} | {"Han": "CJK UNIFIED", "Thai": "THAI"}


class Chars(NamedTuple):
    """One character of a set. Beyond ASCII, `classes` are looked up only when a text needs it.

    A class that begins with `^` is the complement. `ranges` already hold the classes' ASCII part.
    """

    ranges: Ranges
    classes: tuple[str, ...] = ()
    negated: bool = False

    @property
    def only(self) -> str | None:
        """Its one member, if it has just one."""
        ranges = self.ranges
        if len(ranges) != 1 or ranges[0][0] != ranges[0][1] or self.classes or self.negated:
            return None
        return chr(ranges[0][0])


def merge(ranges: Iterable[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return tuple(merged)


def complement(ranges: Ranges, first: int = 0, last: int = LAST_CHARACTER) -> Ranges:
    lows, highs = [first, *(high + 1 for _, high in ranges)], [*(r[0] - 1 for r in ranges), last]
    return tuple((low, high) for low, high in zip(lows, highs, strict=True) if low <= high)


def _test(name: str) -> Callable[[str], bool] | None:
    if name in CATEGORIES:
        return lambda char: unicodedata.category(char).startswith(name)
    if name in SCRIPTS:
        return lambda char: unicodedata.name(char, "").startswith(SCRIPTS[name])
    return _CLASSES[name][1]


@cache
def _class_ranges(name: str, first: int, last: int) -> Ranges:
    if name[0] == "^":
        return complement(_class_ranges(name[1:], first, last), first, last)
    test = _CLASSES[name][0].__contains__ if name in _CLASSES and not first else _test(name)
    if test is None:
        return ()
    ranges, at = [], first
    for holds, run in groupby(map(test, map(chr, range(first, min(last, _LAST_CLASSIFIED) + 1)))):
        count = len(list(run))
        if holds:
            ranges.append((at, at + count - 1))
        at += count
    return tuple(ranges)


def _other_cases(low: int, high: int) -> Iterable[tuple[int, int]]:
    for first, last, shift in ((65, 90, 32), (97, 122, -32)):
        if low <= last and high >= first:
            yield max(low, first) + shift, min(high, last) + shift
    if high - low <= _MAX_FOLDED_RANGE:
        for char in map(chr, range(max(low, 128), min(high, _LAST_CASED) + 1)):
            for other in (char.lower(), char.upper()):
                if len(other) == 1 and not other.isascii():
                    yield ord(other), ord(other)


def char_set(
    ranges: Iterable[tuple[int, int]] = (),
    classes: Iterable[str] = (),
    *,
    negated: bool = False,
    ignore_case: bool = False,
    unicode: bool = True,
) -> Chars:
    members, wide = list(merge(ranges)), []
    if ignore_case:
        members += [other for low, high in members for other in _other_cases(low, high)]
    for given in dict.fromkeys(classes):
        name = "alpha" if ignore_case and given in ("upper", "lower") else given
        members += _class_ranges(name, 0, LAST_ASCII)
        if (unicode or name.lstrip("^") not in _CLASSES) and _test(name.lstrip("^")):
            wide.append(name)
        elif name[0] == "^":
            members.append((LAST_ASCII + 1, LAST_CHARACTER))
    return Chars(merge(members), tuple(wide), negated)


@lru_cache(maxsize=1024)
def literal(char: str, ignore_case: bool = False) -> Chars:
    return char_set([(ord(char), ord(char))], ignore_case=ignore_case)


@lru_cache(maxsize=512)
def members(chars: Chars, wide: bool) -> Ranges:
    """All that it matches, or only what an ASCII text can hold."""
    if not wide:
        ranges = tuple((low, min(high, LAST_ASCII)) for low, high in chars.ranges if low < 128)
        return complement(ranges, 0, LAST_ASCII) if chars.negated else ranges
    found = [r for name in chars.classes for r in _class_ranges(name, 128, LAST_CHARACTER)]
    ranges = merge([*chars.ranges, *found])
    return complement(ranges) if chars.negated else ranges


@lru_cache(maxsize=512)
def mask(chars: Chars) -> int:
    """A bit for each ASCII member, and bit 128 if it may have others."""
    beyond = chars.negated or chars.classes or (chars.ranges and chars.ranges[-1][1] > LAST_ASCII)
    return (
        sum((2 << high) - (1 << low) for low, high in members(chars, False)) | bool(beyond) << 128
    )
