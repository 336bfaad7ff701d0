"""The s command."""

import re
from functools import partial
from typing import Final

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.libc.regexes import Match, Regex
from linuxops_env.host.sim.programs.text.sed.script import Substitution

_PART: Final = re.compile(r"\\(.)|&|[^\\&]++|\\", re.DOTALL)
# A result that cannot be longer than this is made first and paid for after.
_SMALL_RESULT: Final = 2**20
_NO_GROUPS: Final = ("",) * 9


def parse_replacement(text: str, posix: bool) -> Substitution:
    parts: list[str | int | tuple[str]] = []
    for found in _PART.finditer(text):
        if found[0] == "&" or (found[1] and found[1] in "0123456789"):
            parts.append(int(found[1] or 0))
        elif found[1] and found[1] in "LUluE" and not posix:
            parts.append((found[1],))
        else:
            parts.append(found[1] or found[0])
    texts = [part for part in parts if isinstance(part, str)]
    template = None
    if not any(isinstance(part, tuple) for part in parts):
        template = "".join(
            part.replace("{", "{{").replace("}", "}}") if isinstance(part, str) else f"{{{part}}}"
            for part in parts
        )
    plain = "".join(texts) if len(texts) == len(parts) else None
    work = len(parts) if template is None else 1 + len(parts) // 8
    return Substitution(None, parts, template, plain, growth=len(text) + 1, work=work)


def _recased(text: str, how: str) -> str:
    """No character becomes two, as ß would in Python."""
    change = str.upper if how in "Uu" else str.lower
    if text.isascii():
        return change(text)
    return "".join(new if len(new := change(char)) == 1 else char for char in text)


def _expand(edit: Substitution, found: Match[str]) -> str:
    groups = (found[0], *found.groups(""), *_NO_GROUPS)
    if edit.template is not None:
        return edit.template.format(*groups)
    texts, lasting, once = [], "E", ""
    for part in edit.parts:
        if isinstance(part, tuple):
            lasting, once = (lasting, part[0]) if part[0] in "lu" else (part[0], "")
        elif text := part if isinstance(part, str) else groups[part]:
            text = text if lasting == "E" else _recased(text, lasting)
            texts.append(_recased(text[0], once) + text[1:] if once else text)
            once = ""
    return "".join(texts)


def substitute(budget: Budget, edit: Substitution, regex: Regex, text: str) -> str | None:
    """The new text, or None if nothing was replaced."""
    if regex.required not in text:
        return None
    length = len(text)
    if edit.nth == 1 and length * edit.growth <= _SMALL_RESULT and not regex.can_be_empty:
        if regex.is_literal and edit.plain is not None:
            result = text.replace(regex.required, edit.plain, -1 if edit.every else 1)
            budget.spend(1 + (length + len(result) >> 7))
            return result
        # The longest match of a pattern that opens with `.*` leaves no second one.
        pattern, reach = regex.direct_from_start
        if length <= reach and text.isascii():
            if edit.plain is not None and "\\" not in edit.plain:
                result, count = pattern.subn(edit.plain, text, not edit.every)
            else:
                result, count = pattern.subn(partial(_expand, edit), text, not edit.every)
            budget.spend(regex.cost(length + len(result) >> 1) + count * edit.work)
            return result if count else None
    parts: list[str] = []
    copied, last_end, seen, size = 0, -1, 0, length
    for found in regex.finditer(budget, text):
        start, end = found.span()
        if end == last_end:
            continue
        last_end, seen = end, seen + 1
        if seen >= edit.nth:
            budget.check_size(size + (end - start) * len(edit.parts))
            new = _expand(edit, found) if edit.plain is None else edit.plain
            budget.spend(1 + edit.work + (len(new) >> (8 if new.isascii() else 3)))
            parts += (text[copied:start], new)
            copied, size = end, size + len(new)
            if not edit.every:
                break
    if not parts:
        return None
    budget.spend_bytes(size)
    return "".join([*parts, text[copied:]])
