"""Making a word of its parts: its tildes, its braces, and whether it has anything to expand."""

import re
from functools import lru_cache
from typing import Final

from linuxops_env.host.formats.bash.syntax import (
    Parameter,
    Part,
    Text,
    Tilde,
    Word,
)

_MAY_GLOB: Final = re.compile(r"[*?(]|\[.", re.DOTALL)
_LOOKS_ASSIGNED: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_]*(?:\[[^]]*\])?\+?=")


def with_tildes(parts: list[Part], *, after_colons: bool) -> list[Part]:
    """Mark `~user` at the start, and as an assignment needs, after each colon."""
    marked: list[Part] = []
    for index, part in enumerate(parts):
        if type(part) is Text and not part.quoted and "~" in part.text:
            starts = ["^"] * (index == 0) + ["(?<=:)"] * after_colons or ["(?!)"]
            end = "[/:]|$" if index == len(parts) - 1 else "[/:]"
            pieces = re.split(f"(?:{'|'.join(starts)})~([^/:]*)(?={end})", part.text)
            marked += [Text(pieces[0], False)] if pieces[0] else []
            for user, text in zip(pieces[1::2], pieces[2::2], strict=True):
                marked += [Tilde(user), Text(text, False)] if text else [Tilde(user)]
        elif after_colons and type(part) is Parameter and part.operator[-1:] in ("-", "+"):
            if part.first and ":~" in part.first.raw:
                inner = with_tildes(list(part.first.parts), after_colons=True)
                part = part._replace(first=make_word(part.first.raw, inner))
            marked.append(part)
        else:
            marked.append(part)
    return marked


def make_word(raw: str, parts: list[Part], mask: str = "") -> Word:
    texts = [part for part in parts if type(part) is Text]
    if len(texts) < len(parts) or mask:
        return Word(raw, tuple(parts), None, mask)
    bare = "".join([("_" if part.quoted else part.text) for part in texts])
    plain = None if _MAY_GLOB.search(bare) else "".join([part.text for part in texts])
    return Word(raw, tuple(parts), plain)


def command_word(raw: str, parts: list[Part], mask: str, dash: bool) -> Word:
    first = parts[0]
    if "~" in raw and type(first) is Text and not first.quoted:
        if not dash and (head := _LOOKS_ASSIGNED.match(first.text)):
            value = [Text(first.text[head.end() :], False), *parts[1:]]
            parts = [Text(head[0], False), *with_tildes(value, after_colons=True)]
        else:
            parts = with_tildes(parts, after_colons=False)
    has_braces = "}" in mask.partition("{")[2] and ("," in mask or ".." in mask)
    return make_word(raw, parts, mask if has_braces else "")


@lru_cache(maxsize=2048)
def simple_word(raw: str, dash: bool) -> Word:
    return command_word(raw, [Text(raw, False)], raw, dash)
