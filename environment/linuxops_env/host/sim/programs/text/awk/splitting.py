"""Cutting text into fields. Given a list for them, each also collects what lay between."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.budget import Runaway
from linuxops_env.host.sim.programs.text.awk.patterns import find_all, hasty
from linuxops_env.host.sim.programs.text.awk.state import LONG, State
from linuxops_env.host.sim.programs.text.awk.tree import Fatal

MAX_FIELDS: Final = 1_500_000
_BLANKS: Final = re.compile(r"([ \t\n]+)")
_WORD: Final = re.compile(r"[^ \t\n]+")
_OTHER_SPACE: Final = re.compile(r"[^\S \t\n]")
_WIDTH: Final = re.compile(r"(?:\+?0*(\d{1,9}):)?(?:\+?0*([1-9]\d{0,8})|\*)", re.ASCII)


def is_plain(text: str) -> bool:
    """Whether Python's idea of white space is the same as awk's for this text."""
    if len(text) > LONG and text.isascii():
        return not any(char in text for char in "\r\v\f\x1c\x1d\x1e\x1f")
    return text.isprintable() or not _OTHER_SPACE.search(text)


def make_room(state: State, count: int) -> None:
    if count > MAX_FIELDS:
        raise Runaway(f"awk made more than {MAX_FIELDS} fields of one text")
    state.budget.spend(count >> 4)
    state.reserve(60 * count)


def by_blanks(state: State, text: str, gaps: list[str] | None = None) -> list[str]:
    """The first gap is what comes before the first field."""
    if len(text) > LONG:
        state.budget.spend(len(text) >> 6)
        make_room(state, sum(map(text.count, " \t\n")))
    state.work += len(text) >> 2
    if gaps is not None:
        found = _BLANKS.findall(text)
        gaps += found if text[:1] in " \t\n" else ["", *found]
    return _WORD.findall(text)


def by_character(state: State, text: str, separator: str, most: int = -1) -> list[str]:
    """With no separator, each character is a field."""
    if len(text) > LONG:
        state.weigh(len(text))
        make_room(state, text.count(separator) if most < 0 else most)
    fields = text.split(separator, most) if separator and text else list(text)
    state.work += len(fields) >> 1
    return fields


def by_regex(state: State, text: str, pattern: str, gaps: list[str] | None = None) -> list[str]:
    regex = state.regex(pattern)
    if text and gaps is None and (direct := hasty(state.budget, regex, pattern, text)):
        pieces = direct.split(text)
        state.work += 3 + len(pieces)
        return pieces[:: regex.groups + 1]
    fields, at = [], 0
    for match in find_all(state.budget, regex, text):
        start, end = match.span()
        if start < end:
            fields.append(text[at:start])
            at = end
            if gaps is not None:
                gaps.append(match[0])
            if len(fields) > MAX_FIELDS:
                make_room(state, len(fields))
    return [*fields, text[at:]] if text else []


def by_content(state: State, text: str, pattern: str, gaps: list[str] | None = None) -> list[str]:
    """FPAT. The first gap is what comes before the first field."""
    fields, at = [], 0
    for match in find_all(state.budget, state.regex(pattern), text) if text else ():
        fields.append(match[0])
        if gaps is not None:
            gaps.append(text[at : match.start()])
        at = match.end()
        if len(fields) > MAX_FIELDS:
            make_room(state, len(fields))
    if gaps is not None and text:
        gaps.append(text[at:])
    return fields


def parse_widths(state: State, text: str) -> tuple[tuple[int, int], ...]:
    """For each field, the characters to skip and to take."""
    state.budget.spend(len(text))
    widths, words = [], by_blanks(state, text)
    for number, word in enumerate(words, 1):
        match = _WIDTH.fullmatch(word)
        if not match:
            raise Fatal(f"invalid FIELDWIDTHS value, for field {number}, near `{word}'")
        if not match[2] and number < len(words):
            raise Fatal("`*' must be the last designator in FIELDWIDTHS")
        widths.append((int(match[1] or 0), int(match[2] or 2**31)))
    return tuple(widths)


def by_widths(state: State, text: str, widths: tuple[tuple[int, int], ...]) -> list[str]:
    fields, at = [], 0
    for skip, width in widths:
        if at >= len(text):
            break
        fields.append(text[at + skip : at + skip + width])
        at += skip + width
    state.budget.spend(len(fields) >> 2)
    return fields
