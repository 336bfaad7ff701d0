"""`a{b,c}` and `{1..9}`. As in bash, they are found in a word's text, before any expansion."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Final

from linuxops_env.host.sim.kernel.budget import Runaway

MAX_NESTING: Final = 40
_NUMBER: Final = r"[-+]?[0-9]{1,18}"
_RANGE: Final = re.compile(
    rf"(?:({_NUMBER})\.\.({_NUMBER})|([A-Za-z])\.\.([A-Za-z]))(?:\.\.({_NUMBER}))?"
)
_MARKS: Final = re.compile("[{},]")


def expand_braces(raw: str, mask: str, spend: Callable[[int], None], depth: int = 0) -> list[str]:
    """`mask` is the text with all that is quoted blanked out."""
    if depth > MAX_NESTING:
        raise Runaway(f"braces are nested more than {MAX_NESTING} deep")
    words, done, start = [""], 0, mask.find("{")
    while start >= 0:
        cuts = _cuts(mask, start, spend)
        middles: list[str] | None = None
        if len(cuts) > 2:
            middles = []
            for left, right in pairwise(cuts):
                span = slice(left + 1, right)
                middles += expand_braces(raw[span], mask[span], spend, depth + 1)
        elif cuts:
            is_last = cuts[1] + 1 == len(raw)
            middles = _range(mask[start + 1 : cuts[1]], spend, is_last)
        if middles is not None:
            size = max(map(len, words)) + start - done + max(map(len, middles))
            spend(len(words) * len(middles) * (2 + (size >> 4)))
            words = [word + raw[done:start] + middle for word in words for middle in middles]
            done = cuts[-1] + 1
        start = mask.find("{", max(done, start + 1))
    spend(len(words) * ((len(raw) - done) >> 4))
    return [word + raw[done:] for word in words] if done < len(raw) else words


def _cuts(mask: str, start: int, spend: Callable[[int], None]) -> list[int]:
    """Where a brace opens, has its commas and closes. Nothing if it does not close."""
    cuts, depth = [start], 0
    for mark in _MARKS.finditer(mask, start + 1):
        spend(1)
        if mark[0] != "{" and not depth:
            cuts.append(mark.start())
        depth += (mark[0] == "{") - (mark[0] == "}")
        if depth < 0:
            return cuts
    return []


def _range(text: str, spend: Callable[[int], None], ends_word: bool) -> list[str] | None:
    found = _RANGE.fullmatch(text)
    if found is None:
        return None
    first, last = (ord(found[3]), ord(found[4])) if found[3] else (int(found[1]), int(found[2]))
    step = (abs(int(found[5] or 1)) or 1) * (1 if last >= first else -1)
    numbers = range(first, last + (1 if step > 0 else -1), step)
    spend(len(numbers))
    if found[3]:
        # Between Z and a are two that mean something, unless nothing follows them.
        harmless = {"\\": "''", "`": "\\`"} if ends_word else {}
        return [harmless.get(chr(number), chr(number)) for number in numbers]
    is_padded = any(re.match("-?0.", end) for end in found.group(1, 2))
    width = max(len(found[1]), len(found[2])) if is_padded else 0
    return [str(number).zfill(width) for number in numbers]
