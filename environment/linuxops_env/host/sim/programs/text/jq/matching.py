"""The builtins that take regular expressions."""

import itertools
import math
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.sim.libc.regexes import (
    Dialect,
    Match,
    Regex,
    RegexError,
    UnsupportedRegexError,
    compile_regex,
)
from linuxops_env.host.sim.programs.text.jq.natives import native
from linuxops_env.host.sim.programs.text.jq.printing import wrong, wrong_pair
from linuxops_env.host.sim.programs.text.jq.values import JqError, Meter, Unmodelled, Value, kind

# How Perl's complaints begin, and Oniguruma's words for the same.
_FAILURES: Final = {
    "missing closing paren": "end pattern with unmatched parenthesis",
    "unmatched closing paren": "unmatched close parenthesis",
    "missing terminating ]": "premature end of char-class",
    "quantifier does not follow": "target of repeat operator is not specified",
    "\\ at end": "end pattern at escape",
    "range out of order": "empty range in char class",
    "reference to non-existent": "invalid backref number/name",
    "lookbehind": "invalid pattern in look-behind",
}


def _compiled(meter: Meter, text: Value, pattern: Value, flags: Value) -> Regex:
    if type(text) is not str:
        raise wrong(meter, text, "cannot be matched, as it is not a string")
    flags = "" if flags is None else flags
    for given in (pattern, flags):
        if type(given) is not str:
            raise wrong(meter, given, "is not a string")
    if flags.strip("gixnspl"):
        raise JqError(f"{flags} is not a valid modifier string")
    if "l" in flags:
        raise Unmodelled("the flag `l` of a regular expression")
    try:
        regex = compile_regex(
            pattern,
            Dialect.PERL,
            ignore_case="i" in flags,
            dot_all="p" in flags,
            verbose="x" in flags,
        )
    except UnsupportedRegexError as error:
        raise Unmodelled(str(error)) from None
    except RegexError as error:
        words = (ours for start, ours in _FAILURES.items() if str(error).startswith(start))
        raise JqError(f"Regex failure: {next(words, error)}") from None
    meter.charge_once(f"{flags}/{pattern}", regex.compile_cost)
    return regex


def _search(meter: Meter, regex: Regex, text: str, at: int, flags: Value) -> Match[str] | None:
    while (found := regex.search(meter.budget, text, at)) and not found.group() and flags:
        at = found.end() + 1
        if "n" not in flags:
            break
    return found


def _found(meter: Meter, regex: Regex, text: str, flags: Value) -> Iterator[Match[str]]:
    at = 0
    while found := _search(meter, regex, text, at, flags):
        meter.make((300 + found.end() - found.start()) * (1 + regex.groups), 3 + 2 * regex.groups)
        yield found
        at = found.end() if found.group() else at + 1
        if at >= len(text) or "g" not in (flags or ""):
            return


def _groups(regex: Regex, found: Match[str]) -> list[Value]:
    names = {number: name for name, number in regex.groupindex.items()}
    groups = []
    for number in range(1, regex.groups + 1) if found.group() else ():
        text, offset = found.group(number), float(found.start(number))
        if text:
            group = {"offset": offset, "length": float(len(text)), "string": text}
        else:
            group = {"offset": offset, "string": text, "length": 0.0}
        groups.append({**group, "name": names.get(number)})
    return groups


def _named(regex: Regex, found: Match[str]) -> Value:
    names = regex.groupindex if found.group() else {}
    return {name: found.group(number) for name, number in names.items()}


@native("_pattern/1")
def _pattern(meter: Meter, text: Value, given: Value) -> Value:
    """A pattern and its flags, from the one argument that may hold both."""
    if type(given) is not str and not (type(given) is list and given):
        raise JqError(f"{kind(given)} not a string or array")
    return given if type(given) is list else [given]


@native("test/2")
def _test(meter: Meter, text: Value, pattern: Value, flags: Value) -> bool:
    return _search(meter, _compiled(meter, text, pattern, flags), text, 0, flags) is not None


@native("test/1")
def _test_plainly(meter: Meter, text: Value, given: Value) -> Value:
    return _test(meter, text, *[*_pattern(meter, text, given), None][:2])


@native("_matches/2")
def _matches(meter: Meter, text: Value, pattern: Value, flags: Value) -> Value:
    regex = _compiled(meter, text, pattern, flags)
    return [
        {
            "offset": float(found.start()),
            "length": float(found.end() - found.start()),
            "string": found.group(),
            "captures": _groups(regex, found),
        }
        for found in _found(meter, regex, text, flags)
    ]


@native("_captures/2")
def _captures(meter: Meter, text: Value, pattern: Value, flags: Value) -> Value:
    regex = _compiled(meter, text, pattern, flags)
    return [_named(regex, found) for found in _found(meter, regex, text, flags)]


@native("_scans/1")
def _scans(meter: Meter, text: Value, pattern: Value) -> Value:
    regex = _compiled(meter, text, pattern, None)
    return [
        list(found.groups()) if regex.groups and found.group() else found.group()
        for found in _found(meter, regex, text, "g")
    ]


@native("split/2")
def _split(meter: Meter, text: Value, pattern: Value, flags: Value) -> Value:
    regex = _compiled(meter, text, pattern, flags)
    pieces, at = [], 0
    for found in _found(meter, regex, text, "g" + (flags or "")):
        pieces.append(text[at : found.start()])
        at = found.end()
    return [*pieces, text[at:]]


@native("_cut/2")
def _cut(meter: Meter, text: Value, pattern: Value, flags: Value) -> Value:
    """The text between the matches, and the named groups of each match.

    As in 1.6, each search sees only what the last one left, so an empty match never ends.
    """
    regex = _compiled(meter, text, pattern, flags)
    kept, groups = [], []
    while found := _search(meter, regex, text, 0, flags):
        meter.make(200, 3 + (len(text) >> 12))
        kept.append(text[: found.start()])
        groups.append(_named(regex, found))
        text = text[found.end() :]
        if not text or "g" not in (flags or ""):
            break
    return [[*kept, text], groups]


@native("_weave/1")
def _weave(meter: Meter, kept: list[str], choices: list[list[Value]]) -> Value:
    """Every way to put one of its replacements in each gap. The first gap varies fastest."""
    size = sum(map(len, kept)) + 64
    for before, options in zip(kept, choices, strict=False):
        for option in options:
            if option is not None and type(option) is not str:
                raise wrong_pair(meter, before, option, "cannot be added")
        size += max((len(option or "") for option in options), default=0)
    ways = int(min(math.prod(float(len(options)) for options in choices), 2.0**32))
    meter.make(ways * size, ways * len(kept))
    return [
        "".join(text + (new or "") for text, new in zip(kept, (*way[::-1], ""), strict=True))
        for way in itertools.product(*choices[::-1])
    ]
