"""Telling a script's own mistakes from gaps in the sandbox, and reporting them as CPython does."""

import builtins
import re
import traceback
from typing import Final

from linuxops_env.host.sim.programs.python.rewrite import GUEST_PREFIX
from linuxops_env.host.sim.programs.python.standard_library import in_standard_library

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


def public(message: str) -> str:
    return message.replace(f"{GUEST_PREFIX}os__", "os.").replace(GUEST_PREFIX, "")


def is_gap(kind: str, message: str, source: str) -> bool:
    """Whether CPython might not have raised this. `source` is all of the script's own code."""
    message = message[:300]
    if message and message in source:
        return False
    if kind == "AttributeError" and (found := _NO_ATTRIBUTE.search(message)):
        owner, name = public(found[1]), found[2]
        if message.startswith("module"):
            return in_standard_library(owner)
        if owner in _PLAIN_TYPES:
            return hasattr(_PLAIN_TYPES[owner], name)
        return name.startswith("__") or (owner != "Namespace" and f"class {owner}" not in source)
    if kind == "NameError":
        name = message.partition("'")[2].partition("'")[0]
        return hasattr(builtins, name) and name != "_"
    if kind == "ImportError":
        return in_standard_library(public(message.partition(" from '")[2].partition("'")[0]))
    if kind == "TypeError" and (found := _BAD_CALL.search(message)):
        return f"def {found[1]}(" not in source
    if kind == "LookupError":
        return message.startswith("unknown encoding")
    if kind == "NotImplementedError":
        return kind not in source or _ADMISSION.search(message) is not None
    suspect = kind in ("error", "PatternError", "RuntimeError", "TypeError")
    return suspect and _ADMISSION.search(message) is not None


def syntax_report(error: SyntaxError, filename: str) -> str:
    error.filename = filename
    return "".join(traceback.format_exception_only(error))


def traceback_report(frames: list[str], ending: str) -> str:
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
