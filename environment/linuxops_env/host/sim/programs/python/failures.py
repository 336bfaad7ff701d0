"""Telling a script's own mistakes from gaps in the sandbox, and reporting them as CPython does."""

import builtins
import re
import traceback
from collections.abc import Mapping
from functools import cache
from typing import Any, Final

from linuxops_env.host.sim.kernel.signals import SIGINT
from linuxops_env.host.sim.programs.python.guest_files import GUEST_PREFIX, guest_sources
from linuxops_env.host.sim.programs.python.script import Unsupported
from linuxops_env.host.sim.programs.python.standard_library import in_standard_library
from linuxops_env.host.sim.programs.python.translation import Place, translate

_PLAIN_TYPES: Final = {
    kind.__name__: kind
    for kind in (bool, bytes, dict, float, frozenset, int, list, set, str, tuple, type(None))
}
_ADMISSION: Final = re.compile(
    r"[Mm]onty|not (yet )?(supported|implemented)(?! between)|cannot suspend|cannot create '"
    r"|backtracking"
)
_NO_ATTRIBUTE: Final = re.compile(r"'([\w.]+)'(?: object)? has no attribute '(\w+)'")
_BAD_CALL: Final = re.compile(
    r"(\w+)\(\) (?:got an unexpected keyword|takes no |takes exactly one)"
)
_REPEATS_SHOWN: Final = 3
# What starts the message of an exception that carries one of the runtime's own.
_CARRIED: Final = "\0"

# The script's own modules, by Monty's name for them: their path and their source.
_Sources = Mapping[str, tuple[str, str]]


def _public(message: str) -> str:
    return re.sub(rf"{GUEST_PREFIX}(\w+)", lambda found: found[1].replace("__", "."), message)


def gap(kind: str, message: str, sources: _Sources) -> str | None:
    """What the sandbox lacks, if that is why this was raised."""
    own_code = "\n".join(source for _, source in sources.values())
    return _public(message) if _is_gap(kind.rpartition(".")[2], message, own_code) else None


@cache
def _our_classes() -> frozenset[str]:
    """They may lack an operator that CPython's have."""
    return frozenset(re.findall(r"(?m)^class (\w+)", "\n".join(guest_sources().values())))


def _is_gap(kind: str, message: str, source: str) -> bool:
    """Whether CPython might not have raised this. `source` is all of the script's own code."""
    message = message[:300]
    if message and message in source:
        return False
    if kind == "AttributeError" and (found := _NO_ATTRIBUTE.search(message)):
        owner, name = _public(found[1]), found[2]
        if message.startswith("module"):
            return in_standard_library(owner)
        if owner in _PLAIN_TYPES:
            return hasattr(_PLAIN_TYPES[owner], name)
        return name.startswith("__") or (owner != "Namespace" and f"class {owner}" not in source)
    if kind == "NameError":
        name = message.partition("'")[2].partition("'")[0]
        return hasattr(builtins, name) and name != "_"
    if kind == "ImportError":
        return in_standard_library(_public(message.partition(" from '")[2].partition("'")[0]))
    if kind == "TypeError" and (found := _BAD_CALL.search(message)):
        return f"def {found[1]}(" not in source
    if kind == "TypeError" and (named := set(re.findall(r"'(\w+)'", message)) & _our_classes()):
        return any(f"class {name}" not in source for name in named)
    if kind == "LookupError":
        return message.startswith("unknown encoding")
    if kind == "NotImplementedError":
        return kind not in source or _ADMISSION.search(message) is not None
    suspect = kind in ("error", "PatternError", "RuntimeError", "TypeError")
    return suspect and _ADMISSION.search(message) is not None


def syntax_report(error: SyntaxError, filename: str) -> str:
    error.filename = filename
    return "".join(traceback.format_exception_only(error))


def report(error: Any, sources: _Sources) -> tuple[int, str]:
    """The status, and what to print, for Monty's account of an exception that nothing caught."""
    ending, message = error.display("type-msg"), error.display("msg")
    if message.startswith(f"{_CARRIED}exit "):
        status, _, words = message.removeprefix(f"{_CARRIED}exit ").partition(" ")
        return int(status), words
    if message.startswith(_CARRIED):
        ending = message.removeprefix(_CARRIED)
    elif ending.startswith("KeyError: ") and not message.isdigit():
        ending = f"KeyError: {message!r}"
    else:
        ending = ending.replace("re.PatternError", "re.error", 1).removesuffix(": ")
        if lacking := gap(ending.partition(":")[0], message, sources):
            raise Unsupported(lacking)
    frames = [_frame(f, *sources[f.filename]) for f in error.traceback() if f.filename in sources]
    return -SIGINT if ending == "KeyboardInterrupt" else 1, _traceback(frames, ending)


def _frame(frame: Any, path: str, source: str) -> str:
    translation = translate(source)
    place = translation.places.get((frame.line, frame.column - 1, frame.end_column - 1))
    number = place.line if place else translation.lines.get(frame.line) or 1
    text = f'  File "{path}", line {number}, in {frame.function_name or "<module>"}\n'
    if path.startswith("<"):
        return text
    line = "".join(source.split("\n", number)[number - 1 : number]).rstrip()
    return f"{text}    {line.lstrip()}\n" + (_carets(line, place) if place else "")


def _carets(line: str, place: Place) -> str:
    indent, end = len(line) - len(line.lstrip()), min(place.end, len(line))
    marks = "^" * (end - place.start)
    if place.operator is not None:
        start, stop = place.operator
        gap = line[start:stop]
        if "[" not in gap or line[end - 1] != "]" or stop != end:
            start += len(gap) - len(gap.lstrip(" )"))
            stop = start + len(gap.strip(" ()"))
        marks = "~" * (start - place.start) + "^" * (stop - start) + "~" * (end - stop)
    elif len(marks) == len(line) - indent:
        return ""
    return f"{' ' * (4 + place.start - indent)}{marks}\n"


def _traceback(frames: list[str], ending: str) -> str:
    lines, repeats = ["Traceback (most recent call last):\n"], 0
    for frame, following in zip(frames, [*frames[1:], ""], strict=False):
        repeats += 1
        if repeats <= _REPEATS_SHOWN:
            lines.append(frame)
        if frame != following:
            if repeats > _REPEATS_SHOWN:
                lines.append(f"  [Previous line repeated {repeats - _REPEATS_SHOWN} more times]\n")
            repeats = 0
    return "".join([*lines, ending, "\n"])
