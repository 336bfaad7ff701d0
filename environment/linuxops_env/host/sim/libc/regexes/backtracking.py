"""The matcher of last resort. It can do everything, slowly, and each of its steps is counted."""

import enum
import re
from typing import Any, Final

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.libc.regexes.charsets import Chars
from linuxops_env.host.sim.libc.regexes.translation import python_set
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

Spans = list[tuple[int, int]]
_Slots = tuple[int, ...]

_STEPS_PER_CHARGE: Final = 1024
_MAX_REMEMBERED: Final = 500_000


class _Op(enum.IntEnum):
    TEST = enum.auto()  # a pattern of `re` that cannot backtrack
    RUN = enum.auto()  # as many of a set as there are, then one fewer at a time
    SPLIT = enum.auto()
    JUMP = enum.auto()
    SAVE = enum.auto()
    CLOSE = enum.auto()
    LOOP = enum.auto()  # go round again, unless this round matched nothing
    REFER = enum.auto()
    INNER = enum.auto()  # a look-around or an atomic group, up to its own ACCEPT
    SEARCH_START = enum.auto()
    ACCEPT = enum.auto()


_TEST, _RUN, _SPLIT, _JUMP, _SAVE, _CLOSE, _LOOP, _REFER, _INNER, _SEARCH_START, _ACCEPT = _Op


class Backtracker:
    def __init__(self, tree: Tree, wide: bool, longest: bool) -> None:
        self._wide, self._longest, self._groups = wide, longest, tree.groups
        self._code: list[tuple[_Op, Any, Any]] = []
        self._slots = 2 * tree.groups + 2
        # With no back-reference, a state that failed once will fail again.
        self._remembers = not any(isinstance(node, Reference) for node in walk(tree.root))
        self._emit(tree.root)
        self._add(_ACCEPT)
        first = next(iter(flatten(tree.root)), None)
        first = first.body if isinstance(first, Repeat) and first.least else first
        self._next_start = re.compile(self._spell(first)).search

    def _spell(self, node: Node | None) -> str:
        if isinstance(node, Chars):
            return python_set(node, self._wide)
        return node.value if isinstance(node, Anchor) else ""

    def _add(self, op: _Op, a: object = None, b: object = None) -> int:
        self._code.append((op, a, b))
        return len(self._code) - 1

    def _new_slot(self) -> int:
        self._slots += 1
        return self._slots - 1

    def _emit(self, node: Node) -> None:
        code = self._code
        match node:
            case Chars() | Anchor():
                self._add(_TEST, re.compile(self._spell(node)).match)
            case Sequence(items):
                for item in items:
                    self._emit(item)
            case Choice(branches):
                jumps = []
                for branch in branches[:-1]:
                    split = self._add(_SPLIT)
                    self._emit(branch)
                    jumps.append(self._add(_JUMP))
                    code[split] = (_SPLIT, split + 1, len(code))
                self._emit(branches[-1])
                for jump in jumps:
                    code[jump] = (_JUMP, len(code), None)
            case Repeat():
                self._emit_repeat(node)
            case Group(body, number):
                self._add(_SAVE, slot := self._new_slot())
                self._emit(body)
                self._add(_CLOSE, 2 * number, slot)
            case Atomic(body) | Look(body):
                inner = self._add(_INNER)
                self._emit(body)
                code[inner] = (_INNER, node, self._add(_ACCEPT) + 1)
            case Reference(number, ignore_case):
                self._add(_REFER, 2 * number, ignore_case)
            case Mark.KEEP:
                self._add(_SAVE, 0)
            case Mark.SEARCH_START:
                self._add(_SEARCH_START)

    def _emit_repeat(self, node: Repeat) -> None:
        if isinstance(node.body, Chars) and not node.lazy:
            most = "" if node.most is None else node.most
            self._add(_RUN, re.compile(f"{self._spell(node.body)}{{0,{most}}}").match, node.least)
            return
        for _ in range(node.least):
            self._emit(node.body)
        splits = []
        if node.most is None:
            splits.append(self._add(_SPLIT))
            self._add(_SAVE, slot := self._new_slot())
            self._emit(node.body)
            self._add(_LOOP, splits[0], slot)
        for _ in range((node.most or 0) - node.least):
            splits.append(self._add(_SPLIT))
            self._emit(node.body)
        for split in splits:
            ways = (len(self._code), split + 1) if node.lazy else (split + 1, len(self._code))
            self._code[split] = (_SPLIT, *ways)

    def find(self, budget: Budget, text: str, pos: int, anchored: bool) -> Spans | None:
        start, unset, seen = pos, (-1,) * (self._slots - 1), set[int]()
        while start <= len(text):
            if not anchored:
                candidate = self._next_start(text, start)
                budget.spend(1 + ((candidate.start() if candidate else len(text)) - start >> 5))
                if candidate is None:
                    break
                start = candidate.start()
            if found := self._run(budget, text, pos, (0, start, start, (start, *unset)), seen):
                end, slots = found
                inner = [(slots[2 * n], slots[2 * n + 1]) for n in range(1, self._groups + 1)]
                return [(min(slots[0], end), end), *inner]
            if anchored:
                break
            start += 1
        return None

    def _run(  # noqa: C901
        self,
        budget: Budget,
        text: str,
        origin: int,
        entry: tuple[int, int, int, _Slots],
        seen: set[int],
    ) -> tuple[int, _Slots] | None:
        """An entry of the stack is an instruction, the range of places to try it at, and slots."""
        code, stack, steps, best = self._code, [entry], 2, None
        longest, remembers, copying = self._longest, self._remembers, 1 + (self._slots >> 4)
        while stack:
            pc, lowest, at, slots = stack.pop()
            if at > lowest:
                stack.append((pc, lowest, at - 1, slots))
            while True:
                steps += 1
                if steps > _STEPS_PER_CHARGE:
                    budget.spend(steps)
                    budget.check_size(len(stack) * (64 + 4 * len(slots)))
                    steps, remembers = 0, remembers and len(seen) < _MAX_REMEMBERED
                op, a, b = code[pc]
                pc += 1
                if op is _TEST:
                    if (found := a(text, at)) is None:
                        break
                    at = found.end()
                elif op is _RUN or op is _SPLIT:
                    if remembers:
                        if (state := at * len(code) + pc) in seen:
                            break
                        seen.add(state)
                    if op is _SPLIT:
                        stack.append((b, at, at, slots))
                        pc = a
                        continue
                    lowest, at = at + b, a(text, at).end()
                    steps += at - lowest + b >> 6
                    if at < lowest:
                        break
                    if at > lowest:
                        stack.append((pc, lowest, at - 1, slots))
                elif op is _SAVE:
                    slots, steps = (*slots[:a], at, *slots[a + 1 :]), steps + copying
                elif op is _CLOSE:
                    slots, steps = (*slots[:a], slots[b], at, *slots[a + 2 :]), steps + copying
                elif op is _JUMP or op is _LOOP:
                    pc = a if op is _JUMP or slots[b] != at else pc
                elif op is _REFER:
                    wanted = text[slots[a] : slots[a + 1]]
                    given, steps = text[at : at + len(wanted)], steps + (len(wanted) >> 7)
                    if slots[a] < 0 or (given.lower() != wanted.lower() if b else given != wanted):
                        break
                    at += len(wanted)
                elif op is _INNER:
                    look = a if isinstance(a, Look) else None
                    begin, inner = at - ((look and look.behind) or 0), None
                    if begin >= 0:
                        inner = self._run(budget, text, origin, (pc, begin, begin, slots), set())
                    if (inner is None) != bool(look and look.negated):
                        break
                    if inner:
                        at, slots = at if look else inner[0], inner[1]
                    pc = b
                elif op is _SEARCH_START:
                    if at != origin:
                        break
                else:
                    if best is None or at > best[0]:
                        best = (at, slots)
                    if not longest or at == len(text):
                        stack.clear()
                    break
        budget.spend(steps)
        return best
