"""A tree, spelt for Python's `re` or for RE2."""

import re
from typing import Any, Final

import re2

from linuxops_env.host.sim.libc.regexes.charsets import (
    LAST_ASCII,
    LAST_CHARACTER,
    Chars,
    char_set,
    complement,
    mask,
    members,
)
from linuxops_env.host.sim.libc.regexes.tree import (
    Anchor,
    Atomic,
    Choice,
    Group,
    Look,
    Mark,
    Node,
    Reference,
    Repeat,
    Sequence,
    Tree,
    flatten,
    walk,
)

# The group that stands for \K. No name of a user's has such a letter.
KEPT: Final = "ķ"
_MAX_UNROLLED: Final = 8
# `re` takes milliseconds to compile a set such as all the letters of Unicode.
_MAX_RANGES: Final = 100
_WORD: Final = sum(1 << code for code in range(128) if chr(code).isalnum()) | 1 << 95 | 1 << 128
_WORD_SETS: Final = {char_set((), ["word"]): r"\w", char_set((), ["alnum"]): r"[^\W_]"}
_RE2_ANCHORS: Final = {
    Anchor.START: r"\A",
    Anchor.END: r"\z",
    Anchor.LINE_START: "(?m:^)",
    Anchor.LINE_END: "(?m:$)",
    Anchor.ASCII_BOUNDARY: r"\b",
    Anchor.ASCII_INSIDE: r"\B",
}


class InexpressibleError(Exception):
    """The engine has no way to say this."""


def _quantifier(node: Repeat) -> str:
    return f"{{{node.least},{'' if node.most is None else node.most}}}" + "?" * node.lazy


def python_set(chars: Chars, wide: bool) -> str:
    if wide and chars in _WORD_SETS:
        return _WORD_SETS[chars]
    ranges = members(chars, wide)
    others = complement(ranges, 0, LAST_CHARACTER if wide else LAST_ASCII)
    if not ranges or not others:
        return "(?s:.)" if ranges else r"[^\s\S]"
    # `re` compiles a set in time that grows with the number of its members.
    negated = sum(high - low + 1 for low, high in others) < sum(h - low + 1 for low, h in ranges)
    inside = "".join(
        re.escape(chr(low)) + (f"-{re.escape(chr(high))}" if high > low else "")
        for low, high in (others if negated else ranges)
    )
    return f"[{'^' * negated}{inside}]"


def _is_worth_unrolling(node: Repeat) -> bool:
    groups = sum(isinstance(inner, Group) for inner in walk(node))
    return 0 < node.least == node.most and node.least <= _MAX_UNROLLED and groups == 1


def for_python(tree: Tree, wide: bool) -> str:
    names = {number: name for name, number in tree.names.items()}
    kept = Mark.KEEP in flatten(tree.root)

    def spell(node: Node) -> str:
        match node:
            case Chars():
                if wide and node not in _WORD_SETS and len(members(node, True)) > _MAX_RANGES:
                    raise InexpressibleError
                char = node.only
                return re.escape(char) if char and char.isascii() else python_set(node, wide)
            case Anchor():
                return node.value
            case Sequence(items):
                return "".join(map(spell, items))
            case Choice(branches):
                return f"(?:{'|'.join(map(spell, branches))})"
            # `re` skips quickly to a set that opens a pattern, and is slow to repeat a group.
            case Repeat(Chars() as body, least, most, lazy) if least and not wide:
                rest = Repeat(body, least - 1, most and most - 1, lazy)
                return spell(body) * 2 + _quantifier(rest)
            case Repeat(Group(inner) as body, least, most) if _is_worth_unrolling(node):
                return spell(inner) * (least - 1) + spell(body)
            case Repeat(body):
                return f"(?:{spell(body)}){_quantifier(node)}"
            case Group(body, number):
                return (
                    f"(?P<{names[number]}>{spell(body)})" if number in names else f"({spell(body)})"
                )
            case Atomic(body):
                return f"(?>{spell(body)})"
            case Look(body, negated, behind):
                return f"(?{'<' * (behind is not None)}{'!' if negated else '='}{spell(body)})"
            case Reference(number, ignore_case) if not kept and number < 100:
                return f"(?{'i' * ignore_case}:\\{number})"
            case Mark.KEEP if kept:
                return f"(?P<{KEPT}>)"
        raise InexpressibleError

    return spell(tree.root)


def _is_word(node: Node, edge: int) -> bool:
    """Whether its first (0) or last (-1) character is always one of a word, in an ASCII text."""
    if isinstance(node, Chars):
        return not mask(node) & ~_WORD
    if isinstance(node, Choice):
        return all(_is_word(branch, edge) for branch in node.branches)
    if isinstance(node, Sequence):
        return bool(node.items) and _is_word(node.items[edge], edge)
    repeated = isinstance(node, Repeat) and node.least > 0
    return (
        isinstance(node, Repeat | Group)
        and (repeated or isinstance(node, Group))
        and (_is_word(node.body, edge))
    )


def _re2_item(items: list[Node], index: int, wide: bool, open_ended: bool) -> str:
    item = items[index]
    if not wide and isinstance(item, Anchor):
        starts = item in (Anchor.WORD_START, Anchor.NO_WORD_BEFORE)
        if starts and index + 1 < len(items) and _is_word(items[index + 1], 0):
            return r"\b"
        ends = item in (Anchor.WORD_END, Anchor.NO_WORD_AFTER)
        if ends and index and _is_word(items[index - 1], -1):
            return r"\b"
    return _re2_source(item, wide, open_ended)


def _re2_source(node: Node, wide: bool, open_ended: bool) -> str:
    match node:
        case Chars():
            ranges = members(node, wide)
            inside = "".join(rf"\x{{{low:x}}}-\x{{{high:x}}}" for low, high in ranges)
            return f"[{inside}]" if ranges else r"[^\s\S]"
        case Anchor() if node in _RE2_ANCHORS:
            return _RE2_ANCHORS[node]
        case Anchor.BOUNDARY | Anchor.INSIDE if not wide:
            return r"\b" if node is Anchor.BOUNDARY else r"\B"
        case Anchor.END_OR_LAST_NEWLINE if open_ended:
            return r"\z"
        case Anchor.INNER_LINE_START if open_ended:
            return "(?m:^)"
        case Sequence(items):
            return "".join(_re2_item(items, index, wide, open_ended) for index in range(len(items)))
        case Choice(branches):
            return f"(?:{'|'.join(_re2_source(branch, wide, open_ended) for branch in branches)})"
        case Repeat(body):
            return f"(?:{_re2_source(body, wide, open_ended)}){_quantifier(node)}"
        case Group(body):
            return f"({_re2_source(body, wide, open_ended)})"
    raise InexpressibleError


def compile_re2(root: Node, *, wide: bool, open_ended: bool, longest: bool, memory: int) -> Any:
    """RE2's own object, or None. `open_ended` promises a text that does not end in a newline."""
    options = re2.Options()
    options.log_errors, options.longest_match, options.max_mem = False, longest, memory
    if not wide:
        options.encoding = re2.Options.Encoding.LATIN1
    try:
        source = _re2_source(root, wide, open_ended)
    except InexpressibleError:
        return None
    # The module's wrapper triples the cost of a call, and keeps a cache of its own.
    compiled = re2._re2.RE2(source.encode(), options)
    return compiled if compiled.ok() else None
