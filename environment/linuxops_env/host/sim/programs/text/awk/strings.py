"""The functions on strings, and those that ask about a value."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import count
from typing import Final

from linuxops_env.host.sim.libc.regexes import Match
from linuxops_env.host.sim.programs.text.awk import splitting
from linuxops_env.host.sim.programs.text.awk.arrays import Array
from linuxops_env.host.sim.programs.text.awk.formats import render
from linuxops_env.host.sim.programs.text.awk.outputs import Outputs
from linuxops_env.host.sim.programs.text.awk.patterns import find_all, hasty
from linuxops_env.host.sim.programs.text.awk.state import LONG, State
from linuxops_env.host.sim.programs.text.awk.symbols import FPAT, FS, RLENGTH, RSTART
from linuxops_env.host.sim.programs.text.awk.tree import Fatal
from linuxops_env.host.sim.programs.text.awk.values import Regexp, Scalar, string, type_name

_SUB_SPECIAL: Final = re.compile(r"(\\\\\\&|\\\\\\\\|\\\\&|\\&|&)")
_SUB_MEANINGS: Final[dict[str, tuple[str | int, ...]]] = {
    "\\\\\\&": ("\\&",), "\\\\\\\\": ("\\\\",), "\\\\&": ("\\", 0), "\\&": ("&",), "&": (0,),
}  # fmt: skip
_GENSUB_SPECIAL: Final = re.compile(r"(\\.|&)", re.DOTALL)
_SMALL_KEYS: Final = tuple(str(number) for number in range(1, 257))


def builtin_length(state: State, value: Scalar | Array) -> float:
    if state.strays and isinstance(value, str):
        state.characters(value)
    return float(len(state.text(value) if isinstance(value, float) else value))


def builtin_isarray(state: State, value: Scalar | Array) -> float:
    return float(isinstance(value, Array))


def builtin_typeof(state: State, value: Scalar | Array) -> str:
    if isinstance(value, Array):
        return "array"
    state.numeric(value)
    return type_name(value)


def builtin_substr(state: State, value: Scalar, start: float, length: float = 2.0**53) -> str:
    text = value if isinstance(value, str) else state.text(value)
    if not length >= 1 or start > len(text) + 1:
        return ""
    if state.strays:
        text = state.characters(text)
    first = int(start) - 1 if start >= 1 else 0
    part = text[first : first + int(length) if length < 2.0**53 else None]
    if len(part) > LONG:
        state.weigh(len(part))
    return part


def builtin_index(state: State, text: str, part: str) -> float:
    if len(text) > LONG:
        state.weigh_search(text, part)
    if state.strays:
        text, part = state.characters(text), state.characters(part)
    if state.folds:
        text, part = state.lower(text), state.lower(part)
    return text.find(part) + 1.0


def builtin_tolower(state: State, text: str) -> str:
    return state.lower(state.characters(text) if state.strays else text)


def builtin_toupper(state: State, text: str) -> str:
    if text.isascii():
        return text.upper()
    state.budget.spend(len(text) >> 3)
    text = state.characters(text) if state.strays else text
    return "".join([upper if len(upper := char.upper()) == 1 else char for char in text])


def builtin_sprintf(state: State, layout: str | None = None, *values: Scalar) -> str:
    if layout is None:
        raise Fatal("sprintf: no arguments")
    return render(state, layout, values)


def builtin_fflush(state: Outputs, name: str = "") -> float:
    sink = state.sinks.get((False, name)) or state.sinks.get((True, name))
    if not name:
        state.flush_all()
    elif sink or name == "/dev/stdout":
        state.flush_or_fail(sink or state.stdout)
    elif name != "/dev/stderr":
        state.warn(f"fflush: `{name}' is not an open file, pipe or co-process")
        return -1.0
    return 0.0


def fill(state: State, array: Array, values: Sequence[object], first: int = 1) -> None:
    """Replace an array's elements with a list."""
    keys: Iterable[str] = _SMALL_KEYS
    if first != 1 or len(values) > len(_SMALL_KEYS):
        state.budget.spend(len(values) >> 2)
        state.reserve(150 * len(values))
        keys = map(str, count(first))
    state.work += len(values)
    array.empty()
    array.update(zip(keys, values, strict=False))


def builtin_split(
    state: State, text: str, array: Array, by: Scalar | None = None, between: Array | None = None
) -> float:
    if between is array:
        raise Fatal("split: cannot use the same array for second and fourth args")
    by = state.globals[FS] if by is None else by
    separator, first = state.text(by), 1
    gaps: list[str] | None = None if between is None else []
    if len(separator) > 1 or (separator and isinstance(by, Regexp)):
        fields = splitting.by_regex(state, text, separator, gaps)
    elif separator == " ":
        fields = splitting.by_blanks(state, text, gaps)
        if gaps:
            gaps, first = (gaps, 0) if gaps[0] else (gaps[1:], 1)
    else:
        fields = splitting.by_character(state, text, separator)
        gaps = None if between is None else [separator] * (len(fields) - 1)
    fill(state, array, fields)
    if between is not None:
        fill(state, between, gaps or (), first)
    return float(len(fields))


def builtin_patsplit(
    state: State, text: str, array: Array, pattern: str | None = None, between: Array | None = None
) -> float:
    pattern = state.text(state.globals[FPAT]) if pattern is None else pattern
    if not pattern:
        raise Fatal("patsplit: third argument must be non-null")
    if between is array:
        raise Fatal("patsplit: cannot use the same array for second and fourth args")
    gaps: list[str] = []
    fill(state, array, splitting.by_content(state, text, pattern, gaps))
    if between is not None:
        fill(state, between, gaps, 0)
    return float(len(array))


def builtin_match(state: State, text: str, pattern: str, groups: Array | None = None) -> float:
    regex = state.regex(pattern)
    match = regex.search(state.budget, text)
    start, end = match.span() if match else (-1, -2)
    state.globals[RSTART], state.globals[RLENGTH] = start + 1.0, float(end - start)
    if groups is not None:
        groups.empty()
        for number in range(regex.groups + 1):
            if match and (span := match.span(number))[0] >= 0:
                state.budget.spend(1)
                prefix = state.join("", (str(number), state.subsep))
                groups[str(number)] = state.text(match[number])
                groups[prefix + "start"] = span[0] + 1.0
                groups[prefix + "length"] = float(span[1] - span[0])
    return start + 1.0


def _template(replacement: str, general: bool) -> tuple[str | int, ...]:
    """Texts, and the numbers of groups."""
    parts: list[str | int] = []
    for at, part in enumerate((_GENSUB_SPECIAL if general else _SUB_SPECIAL).split(replacement)):
        if at % 2 == 0:
            parts += [part] if part else []
        elif not general or part == "&":
            parts += _SUB_MEANINGS[part]
        else:
            parts.append(int(part[1]) if part[1] in "0123456789" else part[1])
    return tuple(parts)


_short_template: Final = lru_cache(maxsize=256)(_template)


def _replace(
    state: State, pattern: str, replacement: str, text: str, which: float, general: bool
) -> tuple[str, int]:
    """Replace one match by its number, or all for 0. Also gives how many were replaced."""
    regex = state.regex(pattern)
    if len(replacement) > LONG:
        state.budget.spend(len(replacement) >> 2)
    fixed = len(replacement) <= LONG and "&" not in replacement and "\\" not in replacement
    if fixed and which <= 1 and (direct := hasty(state.budget, regex, pattern, text)):
        changed, replaced = direct.subn(replacement, text, int(which))
        state.work += replaced
        return state.text(changed), replaced
    template = (_template if len(replacement) > LONG else _short_template)(replacement, general)
    parts, at, replaced, size = list[str](), 0, 0, len(text)
    for number, match in enumerate(find_all(state.budget, regex, text, touching=which > 1), 1):
        if number < which:
            continue
        new = _expand(state, template, match, regex.groups)
        if (size := size + len(new)) > LONG:
            state.budget.check_size(size)
        parts += (text[at : match.start()], new)
        at, replaced = match.end(), replaced + 1
        if which:
            break
    return (state.join("", [*parts, text[at:]]), replaced) if replaced else (text, 0)


def _expand(state: State, template: tuple[str | int, ...], match: Match[str], groups: int) -> str:
    if not template:
        return ""
    if len(template) == 1 and isinstance(template[0], str):
        return template[0]
    state.budget.spend(1 + len(template) // 4)
    parts = [
        part if isinstance(part, str) else state.text(match[part] or "") if part <= groups else ""
        for part in template
    ]
    return state.join("", parts)


def substitute(state: State, pattern: str, replacement: str, text: str, everywhere: bool) -> float:
    """sub and gsub. The new text is left in `result`."""
    changed, replaced = _replace(state, pattern, replacement, text, not everywhere, False)
    state.result = string(changed) if replaced else text
    return float(replaced)


def builtin_gensub(state: State, pattern: str, replacement: str, how: Scalar, text: str) -> str:
    which = 0.0
    if not (isinstance(how, str) and how.startswith(("g", "G"))):
        which = state.number(how)
        if not which > 0:
            state.warn(f"gensub: third argument `{state.text(how)}' treated as 1")
        which = which // 1 if 1 <= which < 2.0**53 else 2.0**53 if which > 1 else 1.0
    return _replace(state, pattern, replacement, text, which, True)[0]
