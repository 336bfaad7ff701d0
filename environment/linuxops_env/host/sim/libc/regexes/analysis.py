"""What can be known of a pattern before it runs: which engine is right for it, and at what cost."""

import math
from itertools import pairwise
from typing import Final, NamedTuple

from linuxops_env.host.sim.libc.regexes.charsets import Chars, mask
from linuxops_env.host.sim.libc.regexes.tree import (
    Anchor,
    Atomic,
    Choice,
    Group,
    Look,
    Node,
    Reference,
    Repeat,
    Sequence,
    children,
    flatten,
    walk,
    width,
)

ANY_LENGTH: Final = 2**31
_LENGTHS: Final = (ANY_LENGTH, 2000, 400, 250, 160, 100, 50, 24)
# The steps of `re`, each a few nanoseconds, that the worst text may take for each character.
_STEPS_PER_CHARACTER: Final = 256
_STEPS_PER_CALL: Final = 4000
_MAX_UNROLLED: Final = 8
_EVERYTHING: Final = 2**129 - 1
_NEWLINE: Final = 1 << 10
_ENDS: Final = {Anchor.END: 0, Anchor.END_OR_LAST_NEWLINE: _NEWLINE, Anchor.LINE_END: _NEWLINE}


class _Rest(NamedTuple):
    """The part of a pattern that is still to be matched."""

    # The characters that it can begin with, and the steps in which it turns any other down.
    first: int
    refusal: float
    # The most steps that it takes, apart from those that lengthen the match. `scan` is for runs
    # that each go on where the last one ended, and so cannot add up to more than the text.
    steps: float
    scan: float = 0
    never_fails: bool = False

    @property
    def waste(self) -> float:
        return self.steps + self.scan


_DONE: Final = _Rest(_EVERYTHING, 0, 0, never_fails=True)
_UNBOUNDED: Final = _Rest(_EVERYTHING, math.inf, math.inf)


def _either(options: list[_Rest]) -> _Rest:
    first, overlap = 0, False
    for option in options:
        first, overlap = first | option.first, overlap or bool(first & option.first)
    refusal, steps = sum(option.refusal for option in options), [o.steps for o in options]
    scans, never_fails = [o.scan for o in options], any(o.never_fails for o in options)
    if overlap:
        return _Rest(first, refusal, sum(steps), sum(scans), never_fails)
    return _Rest(first, refusal, max(steps) + refusal, max(scans), never_fails)


def _before(node: Node, rest: _Rest, run: int) -> _Rest:
    """`node` followed by `rest`, for a backtracking matcher that meets runs of that length."""
    if isinstance(node, Chars):
        return _Rest(mask(node), 1, rest.steps + 1, rest.scan)
    if isinstance(node, Sequence | Group | Atomic):
        for child in reversed(children(node)):
            rest = _before(child, rest, run)
        return rest._replace(never_fails=False) if isinstance(node, Atomic) else rest
    if isinstance(node, Choice):
        return _either([_before(branch, rest, run) for branch in node.branches])
    if isinstance(node, Repeat):
        return _before_repeat(node, rest, run)
    if isinstance(node, Reference):
        return _Rest(_EVERYTHING, run + rest.waste, run + rest.waste)
    steps, first = 1.0, rest.first
    if isinstance(node, Look):
        steps += _before(node.body, _Rest(_EVERYTHING, 1, 1), run).waste
    elif isinstance(node, Anchor):
        first &= _ENDS.get(node, _EVERYTHING)
    return _Rest(first, rest.refusal + steps, rest.steps + steps, rest.scan)


def _before_repeat(node: Repeat, rest: _Rest, run: int) -> _Rest:
    most = max(run, node.least) if node.most is None else node.most
    if not isinstance(node.body, Chars):
        if node.most is None or most > _MAX_UNROLLED:
            return _UNBOUNDED
        after = rest
        for count in range(most, 0, -1):
            rest = _before(node.body, rest, run)
            rest = rest if count <= node.least else _either([rest, after])
        return rest
    own, steps, scan = mask(node.body), node.least + 1 + rest.steps, rest.scan
    if not rest.never_fails and own & rest.first and most > node.least:
        steps, scan = node.least + (most - node.least + 1) * (1 + rest.waste), 0
    elif not rest.never_fails and node.most is None:
        scan = max(scan, most * (1 + rest.refusal / 4))
    elif not rest.never_fails:
        steps += most * (1 + rest.refusal / 4)
    if node.least:
        return _Rest(own, 1, steps, scan)
    return _Rest(own | rest.first, 1 + rest.refusal, steps, scan, rest.never_fails)


def backtracking_reach(root: Node) -> int:
    """The longest text in which Python's `re` is sure to find every match quickly, or -1."""
    anchored = flatten(root)[:1] == [Anchor.START]
    for length in _LENGTHS:
        # Over all the places where a run can begin, half the text is left on average.
        waste = _before(root, _DONE, length // 2).waste
        if waste == math.inf:
            break
        if waste * (1 if anchored else length) <= _STEPS_PER_CHARACTER * length + _STEPS_PER_CALL:
            return length
    return -1


def shortest(node: Node) -> int:
    """No match has fewer characters."""
    if isinstance(node, Chars | Look):
        return isinstance(node, Chars)
    lengths = list(map(shortest, children(node)))
    if isinstance(node, Repeat):
        return lengths[0] * node.least
    return min(lengths) if isinstance(node, Choice) else sum(lengths)


def _words(node: Choice) -> list[str] | None:
    """The branches in one case, if they are all plain words."""
    words = []
    for branch in node.branches:
        word = ""
        for item in flatten(branch):
            if not isinstance(item, Chars) or item.negated or item.classes:
                return None
            letters = {chr(low).lower() if low == high else "" for low, high in item.ranges}
            if len(letters) != 1 or "" in letters:
                return None
            word += letters.pop()
        words.append(word)
    return words


def _has_one_end(node: Node, rest: _Rest) -> bool:
    """Whether, from any start, at most one end of `node` lets `rest` go on."""
    if width(node) is not None:
        return True
    if isinstance(node, Repeat) and isinstance(node.body, Chars):
        return not mask(node.body) & rest.first
    if isinstance(node, Repeat):
        again = _before(node.body, _DONE, 1)
        if node.least != node.most and again.first & rest.first:
            return False
        return _has_one_end(node.body, rest._replace(first=rest.first | again.first))
    if isinstance(node, Choice):
        if words := _words(node):
            return not any(b.startswith(a) for a, b in pairwise(sorted(words)))
        firsts = [_before(branch, rest, 1).first for branch in node.branches]
        apart = sum(firsts).bit_count() == sum(first.bit_count() for first in firsts)
        return apart and all(_has_one_end(branch, rest) for branch in node.branches)
    return isinstance(node, Sequence | Group) and not _open_ended(flatten(node), rest)


def _open_ended(items: list[Node], rest: _Rest) -> list[Node]:
    """The items from the first that can end in more than one place."""
    start = len(items)
    for index in reversed(range(len(items))):
        start = start if _has_one_end(items[index], rest) else index
        rest = _before(items[index], rest, 1)
    return items[start:]


def first_is_longest(root: Node) -> bool:
    """Whether the first match that backtracking finds is the longest, as POSIX wants."""
    items = flatten(root)
    if items[-1:] == [Anchor.END]:
        return True
    # Two ways through a row of repeated sets cannot cross, so the greediest ends last.
    return all(
        width(item) is not None or (isinstance(item, Repeat) and isinstance(item.body, Chars))
        for item in _open_ended(items, _DONE)
    )


def begins_with_anything(root: Node) -> bool:
    """Whether it opens with `.*`, so that in an ASCII text no later start is worth trying."""
    match flatten(root):
        case [Repeat(Chars() as chars, 0, None), *_] if mask(chars) | 1 << 128 == _EVERYTHING:
            return not any(isinstance(node, Reference) for node in walk(root))
    return False


def may_rescan(root: Node) -> bool:
    """Whether an automaton can read far past each match, as `a|a.*b` does in a row of a's."""
    return any(
        isinstance(inner, Repeat) and inner.most is None
        for item in flatten(root)
        for child in children(item)
        for inner in walk(child)
    )


def size(node: Node) -> int:
    """Its nodes, with counted repeats written out."""
    if type(node) is Chars:
        return 1
    total = 1 + sum(map(size, children(node)))
    if isinstance(node, Repeat):
        return min(ANY_LENGTH, total * max(1, node.least, node.most or 0))
    return total


def breadth(node: Node) -> int:
    """About how many states an automaton can be in at once. Words share their beginnings."""
    if isinstance(node, Choice) and (words := _words(node)):
        return min(len(words), 16) + max(map(len, words))
    total = sum(map(breadth, children(node))) or 1
    if isinstance(node, Repeat):
        return min(ANY_LENGTH, total * max(1, node.least, node.most or 0))
    return total


def required_text(root: Node) -> tuple[str, bool]:
    """The longest text that every match holds, and whether the pattern is nothing more."""
    runs: list[list[str]] = [[]]
    for item in flatten(root):
        if isinstance(item, Chars) and (char := item.only):
            runs[-1].append(char)
        else:
            runs.append([])
    return max(map("".join, runs), key=len), len(runs) == 1
