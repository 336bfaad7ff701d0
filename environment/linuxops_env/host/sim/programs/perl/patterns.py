"""Matching, substituting, translating and splitting."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Final, NamedTuple

from linuxops_env.host.sim.libc.regexes import (
    Dialect,
    Regex,
    RegexError,
    UnsupportedRegexError,
    compile_regex,
)
from linuxops_env.host.sim.programs.perl.code import Run
from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.scanner import CompileError
from linuxops_env.host.sim.programs.perl.values import (
    Array,
    Box,
    Die,
    Dual,
    Unmodelled,
    Value,
    as_unicode,
    character,
    is_unicode,
    whole,
)

_WORDS: Final = re.compile(r"[^ \t\n\r\f\v]+")
_SPACES: Final = re.compile(r"[ \t\n\r\f\v]+")
_COMPLAINTS: Final = {
    "missing closing paren": "Unmatched (",
    "unmatched closing paren": "Unmatched )",
    "missing terminating ]": "Unmatched [",
    "quantifier does not follow": "Quantifier follows nothing",
}


class Pattern(NamedTuple):
    """`anchored` is for one that began with \\G."""

    regex: Regex
    source: str
    flags: str
    anchored: bool


class Matched(NamedTuple):
    found: Any
    regex: Regex


def _regex(source: str, flags: str, wide: bool) -> Regex:
    return compile_regex(
        as_unicode(source) if wide else source,
        Dialect.PERL,
        ignore_case="i" in flags,
        multiline="m" in flags,
        dot_all="s" in flags,
        verbose="x" in flags,
        utf8=wide,
    )


def compile_pattern(source: str, flags: str, place: str) -> Pattern:
    """With a `place`, a fault is the compiler's, and otherwise the running program's."""
    anchored, source = source.startswith("\\G"), source.removeprefix("\\G")
    wide = is_unicode(source) or bool(re.search(r"\\x\{0*[1-9a-fA-F]\w\w", source))
    try:
        return Pattern(_regex(source, flags, wide), source, flags, anchored)
    except UnsupportedRegexError as error:
        raise Unmodelled(error.message) from None
    except RegexError as error:
        ours = [text for start, text in _COMPLAINTS.items() if error.message.startswith(start)]
        if not ours:
            raise Unmodelled(f"a pattern in which {error.message}") from None
        marks = {"(": "(", "[": "[", ")": ")"}.get(ours[0][-1], "*+?")
        found = [it.end() for it in re.finditer(r"\\.|.", source) if it[0] in marks] or [0]
        at = found[-1] if marks in "([" else next((n for n in found if n >= error.offset), found[0])
        message = (
            f"{ours[0]} in regex; marked by <-- HERE in m/{source[:at]} <-- HERE {source[at:]}/"
        )
        raise (CompileError(message + place) if place else Die(message)) from None


def pattern_from(perl: Interpreter, value: Value, flags: str) -> Pattern:
    source = perl.text(value)
    pattern = compile_pattern(source, flags, "")
    if source not in perl.paid:
        perl.budget.spend(pattern.regex.compile_cost)
        perl.paid = (source, *perl.paid[:63])
    return pattern


def quoted(source: str, flags: str) -> Dual:
    ending = "\n" if "x" in flags and "#" in source.rpartition("\n")[2] else ""
    return Dual(f"(?^{flags}:{source}{ending})", 1, "Regexp")


def _engine(pattern: Pattern, text: str) -> Regex:
    return _regex(pattern.source, pattern.flags, True) if is_unicode(text) else pattern.regex


def _search(perl: Interpreter, pattern: Pattern, text: str, at: int = 0) -> Any:
    regex = _engine(pattern, text)
    found = (regex.match if pattern.anchored else regex.search)(perl.budget, text, at)
    if found:
        perl.match = Matched(found, regex)
    return found


def _every(perl: Interpreter, pattern: Pattern, text: str, at: int = 0) -> Iterator[Any]:
    regex = _engine(pattern, text)
    for found in regex.finditer(perl.budget, text, at):
        if pattern.anchored and found.start() != at:
            return
        at = found.end()
        perl.make(64 + (at - found.start()) * (1 + regex.groups), 1)
        perl.match = Matched(found, regex)
        yield found


def match_once(perl: Interpreter, box: Box, pattern: Pattern) -> bool:
    at = (position(perl, box) or 0) if pattern.anchored else 0
    return _search(perl, pattern, perl.text(box.value), at) is not None


def match_groups(perl: Interpreter, box: Box, pattern: Pattern) -> list[Value]:
    if not match_once(perl, box, pattern):
        return []
    found = perl.match.found
    perl.make((found.end() - found.start()) * pattern.regex.groups)
    return list(found.groups()) or [1]


def position(perl: Interpreter, box: Box) -> int | None:
    pos = getattr(box, "pos", None)
    return int(pos[1]) if pos and pos[0] == box.value else None


def set_position(perl: Interpreter, value: Value, box: Box) -> Box:
    size = len(perl.text(box.value))
    at = whole(perl.number(value))
    at = min(size, max(0, at + size if at < 0 else at))
    box.pos = None if value is None else (box.value, at, False)
    return Box(value)


def match_next(perl: Interpreter, box: Box, pattern: Pattern, keeps: bool) -> bool:
    text, at = perl.text(box.value), position(perl, box)
    found = _search(perl, pattern, text, at or 0)
    if found and at is not None and box.pos and box.pos[2] and found.end() == at:
        found = (
            None if pattern.anchored or at == len(text) else _search(perl, pattern, text, at + 1)
        )
    if found:
        box.pos = box.value, found.end(), found.start() == found.end()
    elif not keeps:
        box.pos = None
    return found is not None


def match_all(perl: Interpreter, box: Box, pattern: Pattern, keeps: bool) -> list[Value]:
    matches = _every(perl, pattern, perl.text(box.value), position(perl, box) or 0)
    values = [text for found in matches for text in found.groups() or (found.group(),)]
    box.pos = (box.value, perl.match.found.end(), False) if keeps and values else None
    return values


def substitution(new: Run, depth: int, flags: str) -> Callable[[Interpreter, Box, Pattern], Value]:
    def replace(perl: Interpreter, pattern: Pattern, text: str, parts: list[str]) -> Value:
        at = 0
        for found in _every(perl, pattern, text) if "g" in flags else [perl.match.found]:
            matched, piece = perl.match, perl.text(new(perl))
            perl.make(len(piece))
            parts += [text[at : found.start()], piece]
            at = found.end()
        parts.append(text[at:])
        return matched

    def run(perl: Interpreter, box: Box, pattern: Pattern) -> Value:
        text = perl.text(box.value)
        if not _search(perl, pattern, text):
            return text if "r" in flags else False
        parts: list[str] = []
        perl.scratch.append(parts)
        try:
            perl.match = perl.nested(depth, lambda: replace(perl, pattern, text, parts))
        finally:
            perl.scratch.pop()
        result = perl.joined("", parts)
        if "r" in flags:
            return result
        box.value = result
        return len(parts) // 2

    return run


def translation(old: str, new: str, flags: str) -> Callable[[Interpreter, Box], Value]:
    if "c" in flags:
        old = "".join(char for char in map(character, range(256)) if char not in old)
    if "d" not in flags:
        new = new or old
        new += new[-1:] * (len(old) - len(new))
    table = {ord(char): new[at : at + 1] for at, char in reversed(list(enumerate(old)))}
    removal = dict.fromkeys(table)

    def squeezed(text: str) -> str:
        kept: list[str] = []
        previous = None
        for char in text:
            changed = table.get(ord(char))
            if changed is None or (changed and changed != previous):
                kept.append(changed or char)
            previous = previous if changed == "" else changed
        return "".join(kept)

    def run(perl: Interpreter, box: Box) -> Value:
        text = perl.text(box.value)
        perl.make(len(text), len(text) >> (3 if "s" in flags else 5))
        if "c" in flags and is_unicode(text):
            raise Unmodelled("tr///c on wide characters")
        result = squeezed(text) if "s" in flags else text.translate(table)
        if "r" in flags:
            return result
        if result != text:
            box.value = result
        return len(text) - len(text.translate(removal))

    return run


def split(perl: Interpreter, pattern: Pattern | None, value: Value, most: Value) -> list[Value]:
    """With no pattern, as awk does."""
    text, limit = perl.text(value), whole(perl.number(most))
    fields: list[Value] = []
    if pattern is None:
        perl.make(len(text) * 8, len(text) >> 4)
        if not limit:
            return _WORDS.findall(text)
        text = text.lstrip(" \t\n\r\f\v")
        if limit == 1 or not text:
            return [text] * bool(text)
        return _SPACES.split(text, max(0, min(limit, 2**30) - 1))
    separator = "" if pattern.regex.groups else pattern.regex.required
    if pattern.regex.is_literal and separator and not is_unicode(text):
        perl.make(len(text) + 56 * text.count(separator), 1 + text.count(separator) // 8)
        fields = [*text.split(separator, limit - 1 if 0 < limit < 2**30 else -1)] if text else []
    elif text:
        outside, at, count = perl.match, 0, 1
        for found in _every(perl, pattern, text):
            if count == limit:
                break
            if found.end() > at and (found.start() < len(text) or limit):
                fields += [text[at : found.start()], *found.groups()]
                at, count = found.end(), count + 1
        fields.append(text[at:])
        perl.match = outside
    while not limit and fields and not fields[-1]:
        fields.pop()
    return fields


def _groups(matched: Matched) -> range:
    return range(matched.regex.groups + 1)


_READERS: Final[dict[str, Callable[[Matched], Value]]] = {
    "$&": lambda it: it.found.group(),
    "$`": lambda it: it.found.string[: it.found.start()],
    "$'": lambda it: it.found.string[it.found.end() :],
    "$+": lambda it: next((text for text in it.found.groups()[::-1] if text is not None), None),
    "@-": lambda it: [None if (at := it.found.start(n)) < 0 else at for n in _groups(it)],
    "@+": lambda it: [None if (at := it.found.end(n)) < 0 else at for n in _groups(it)],
    "%+": lambda it: [
        part
        for name, n in it.regex.groupindex.items()
        if it.found.start(n) >= 0
        for part in (name, it.found.group(n))
    ],
}


def match_variable(name: str) -> Run | None:
    """What gives a copy of `$1`, `%+` or another variable that the last match sets."""
    read = _READERS.get(name)
    if name[0] == "$" and name[1] in "123456789":
        number = int(name[1:9])
        read = lambda it: it.found.group(number) if number <= it.regex.groups else None  # noqa: E731
    if read is None:
        return None

    def run(perl: Interpreter) -> Value:
        value = read(perl.match) if perl.match else None
        if name[0] != "$":
            return perl.hash_of(value or []) if name[0] == "%" else Array(value or ())
        if value and len(value) > 256:
            perl.make(len(value))
        return Box(value)

    return run
