"""A compiled pattern, which picks an engine for each text and charges for the search."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, AnyStr, Final, NamedTuple, Self

import re2

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.libc.regexes import analysis
from linuxops_env.host.sim.libc.regexes.backtracking import Backtracker, Spans
from linuxops_env.host.sim.libc.regexes.matches import Found
from linuxops_env.host.sim.libc.regexes.translation import (
    KEPT,
    InexpressibleError,
    compile_re2,
    for_python,
)
from linuxops_env.host.sim.libc.regexes.tree import (
    TOO_BIG,
    Anchor,
    Mark,
    RegexError,
    Tree,
    flatten,
    sequence,
)

Match = re.Match[AnyStr] | Found[AnyStr]
_Finder = Callable[[int, bool], Spans | None]

_MAX_SIZE: Final = 400_000
_MAX_SIZE_FOR_PYTHON: Final = 600
# Past this RE2 may give up its tables, and move every state, with its groups, for every byte.
_MAX_BREADTH_FOR_TABLES: Final = 200
_UNANCHORED: Final = re2._re2.RE2.Anchor.UNANCHORED
_ANCHORED: Final = re2._re2.RE2.Anchor.ANCHOR_START


def as_characters(data: bytes, utf8: bool) -> str:
    """The lossless text in which one character is one position for a pattern of that locale."""
    return data.decode("utf-8" if utf8 else "ascii", "surrogateescape")


class Direct(NamedTuple):
    """Python's own pattern, for callers in a hurry.

    It is right and safe on an ASCII `str` of at most `reach` characters. The caller charges
    `regex.cost(len(text))`.
    """

    pattern: re.Pattern[str]
    reach: int


_NO_DIRECT: Final = Direct(re.compile("(?!)"), -1)


class _Offsets:
    """Turns offsets in a text into offsets in its UTF-8 and back, moving from the last one."""

    def __init__(self, text: str, errors: str) -> None:
        self.text, self.data, self._errors = text, text.encode("utf-8", errors), errors
        self._char = self._byte = 0

    def to_byte(self, char: int) -> int:
        if char >= 0:
            low, high = sorted((self._char, char))
            length = len(self.text[low:high].encode("utf-8", self._errors))
            self._char, self._byte = char, self._byte + (length if char == high else -length)
        return self._byte if char >= 0 else char

    def to_char(self, byte: int) -> int:
        """An offset inside a character gives the end of that character."""
        if byte < 0:
            return byte
        while self._byte > byte:
            self.to_byte(self._char - max(1, self._byte - byte >> 2))
        while self._byte < byte and self._char < len(self.text):
            self.to_byte(min(len(self.text), self._char + max(1, byte - self._byte >> 2)))
        return self._char


class Regex:
    """Immutable, so a fork shares it. `groups` and `groupindex` are as in `re`.

    Outside UTF-8 a match can end inside a character, so give bytes or `as_characters` there.
    """

    def __init__(self, tree: Tree, *, longest: bool, utf8: bool, length: int = 0) -> None:
        self._tree, self._longest, self.utf8 = tree, longest, utf8
        self.groups, self.groupindex, self.warnings = tree.groups, tree.names, tree.warnings
        self._size = analysis.size(tree.root)
        if self._size > _MAX_SIZE:
            raise RegexError(TOO_BIG)
        # For whoever compiles patterns in a loop to charge, whether or not a cache had this one.
        self.compile_cost = 10 + length + 3 * self._size
        self.required, self.is_literal = analysis.required_text(tree.root)
        breadth = analysis.breadth(tree.root)
        self._per_kib = 4 if self.is_literal else 14 + breadth // 2
        self._crowding = max(0, breadth - _MAX_BREADTH_FOR_TABLES) * (10 + self.groups)
        self._keeps = Mark.KEEP in flatten(tree.root)
        self._engines: dict[tuple[object, ...], Any] = {}

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def cost(self, length: int) -> int:
        """The units for one search through that many characters."""
        return 1 + (length * self._per_kib >> 10) + self._risk(length)

    def _risk(self, length: int) -> int:
        """A share of the worst that `re` may do, where that is not linear."""
        return length * length >> 13 if length <= self._safe_length < analysis.ANY_LENGTH else 0

    def _lines_cost(self, count: int, length: int) -> int:
        return self.cost(length) + (count >> 2) + count * self._risk(length // max(1, count))

    @cached_property
    def direct(self) -> Direct:
        pattern = None if self._keeps or self._reach < 0 else self._python(False)
        return Direct(pattern, self._reach) if pattern else _NO_DIRECT

    @cached_property
    def direct_from_start(self) -> Direct:
        """Like `direct`, with a longer reach, for the first match of a search from the start."""
        if not analysis.begins_with_anything(self._tree.root):
            return self.direct
        tree = self._tree._replace(root=sequence([Anchor.START, self._tree.root]))
        return Regex(tree, longest=self._longest, utf8=self.utf8).direct

    @cached_property
    def can_be_empty(self) -> bool:
        return not analysis.shortest(self._tree.root)

    def search(self, budget: Budget, text: AnyStr, pos: int = 0) -> Match[AnyStr] | None:
        pattern, reach = self.direct if pos else self.direct_from_start
        if isinstance(text, str) and pos <= len(text) <= reach and text.isascii():
            found = pattern.search(text, pos)
            budget.spend(self.cost((found.end() if found else len(text)) - pos))
            return found
        spans = self._finder(budget, text)(pos, False)
        return Found(text, spans, self.groupindex) if spans else None

    def test(self, budget: Budget, text: str) -> bool:
        """Whether there is a match, in a text that is `as_characters`."""
        if len(text) <= self._safe_length and (pattern := self._python(not text.isascii())):
            budget.spend(self.cost(len(text)))
            return pattern.search(text) is not None
        return self._text_finder(budget, text, -1)(0, False) is not None

    def match(self, budget: Budget, text: AnyStr, pos: int = 0) -> Match[AnyStr] | None:
        """A match that begins at `pos`."""
        spans = self._finder(budget, text)(pos, True)
        return Found(text, spans, self.groupindex) if spans else None

    def fullmatch(self, budget: Budget, text: AnyStr) -> Match[AnyStr] | None:
        """For the dialects in which the longest match wins."""
        found = self.match(budget, text)
        return found if found and found.end() == len(text) else None

    def finditer(self, budget: Budget, text: AnyStr, pos: int = 0) -> Iterator[Match[AnyStr]]:
        """After an empty match the search moves on by a character.

        An empty match can follow another match at once, as in Perl. sed and awk skip those.
        """
        find = self._finder(budget, text)
        while spans := find(pos, False):
            yield Found(text, spans, self.groupindex)
            start, pos = spans[0]
            if start == pos:
                wide = self.utf8 and isinstance(text, bytes) and not text[pos : pos + 1].isascii()
                char = as_characters(text[pos : pos + 4], True)[0] if wide else " "  # type: ignore[arg-type]
                pos += len(char.encode("utf-8", "surrogateescape"))

    def test_lines(self, budget: Budget, lines: Sequence[str]) -> list[Any]:
        """For each line, something that is true if it has a match. Lines are `as_characters`."""
        length, required = sum(map(len, lines)), self.required
        budget.spend(1 + (len(lines) >> 3) + (length >> 9))
        if self.is_literal:
            return [required in line for line in lines]
        if not required:
            return self._test_each(budget, lines, length)
        candidates = [line for line in lines if required in line]
        results = self._test_each(budget, candidates, sum(map(len, candidates)))
        if len(candidates) == len(lines):
            return results
        take = iter(results).__next__
        return [required in line and take() for line in lines]

    def texts_in_lines(self, budget: Budget, lines: Sequence[str]) -> list[list[str]]:
        """For each line, the text of every match, empty ones too."""
        length = sum(map(len, lines))
        usable = max(map(len, lines), default=0) <= self._reach and not self.can_be_empty
        if not usable or not (pattern := self._python(not all(map(str.isascii, lines)))):
            return [
                [found.group() for found in self.finditer(budget, line)] if hit else []
                for line, hit in zip(lines, self.test_lines(budget, lines), strict=True)
            ]
        budget.spend(self._lines_cost(len(lines), length))
        if not pattern.groups:
            texts = list(map(pattern.findall, lines))
        else:
            start, find = KEPT if self._keeps else 0, pattern.finditer
            texts = [[line[m.start(start) : m.end()] for m in find(line)] for line in lines]
        budget.spend(sum(map(len, texts)) >> (1 if pattern.groups else 2))
        return texts

    def _test_each(self, budget: Budget, lines: Sequence[str], length: int) -> list[Any]:
        if not lines:
            return []
        wide = not all(map(str.isascii, lines))
        if max(map(len, lines)) <= self._safe_length and (pattern := self._python(wide)):
            budget.spend(self._lines_cost(len(lines), length))
            return list(map(pattern.search, lines))
        if not any(line[-1:] == "\n" for line in lines) and (linear := self._re2(wide, True)):
            work = self.cost(length) + (length * self._crowding >> 10)
            budget.spend(work + len(lines) * (2 + self.groups) // 2)
            encoded, run = (line.encode("utf-8", "surrogatepass") for line in lines), linear.Match
            return [run(_UNANCHORED, data, 0, len(data))[0][0] >= 0 for data in encoded]
        return [self.test(budget, line) for line in lines]

    # The engines, each made when a text first needs it. `wide` is for texts beyond ASCII.

    @cached_property
    def _safe_length(self) -> int:
        small = self._size <= _MAX_SIZE_FOR_PYTHON
        return analysis.backtracking_reach(self._tree.root) if small else -1

    @cached_property
    def _reach(self) -> int:
        """The longest text in which `re` is safe, and also finds the right span."""
        if self._safe_length < 0 or not self._longest:
            return self._safe_length
        return self._safe_length if analysis.first_is_longest(self._tree.root) else -1

    @cached_property
    def _rescans(self) -> bool:
        return analysis.may_rescan(self._tree.root)

    def _python(self, wide: bool) -> re.Pattern[str] | None:
        if (key := ("python", wide)) not in self._engines:
            try:
                self._engines[key] = re.compile(for_python(self._tree, wide))
            except (InexpressibleError, re.error):
                self._engines[key] = None
        pattern: re.Pattern[str] | None = self._engines[key]
        return pattern

    def _re2(self, wide: bool, open_ended: bool) -> Any:
        if (key := ("re2", wide, open_ended)) not in self._engines:
            self._engines[key] = compile_re2(
                self._tree.root,
                wide=wide,
                open_ended=open_ended,
                longest=self._longest,
                memory=(2**21 if wide else 2**19) + 128 * self._size,
            )
        return self._engines[key]

    def _backtracker(self, wide: bool) -> Backtracker:
        if (key := ("backtracker", wide)) not in self._engines:
            self._engines[key] = Backtracker(self._tree, wide, self._longest)
        backtracker: Backtracker = self._engines[key]
        return backtracker

    def _finder(self, budget: Budget, text: str | bytes) -> _Finder:
        """A function from a position, and whether the match must begin there, to the spans."""
        if isinstance(text, str) and (self.utf8 or text.isascii()):
            return self._text_finder(budget, text, self._reach)
        budget.spend(1 + (len(text) >> 9))
        data = text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text
        characters = as_characters(data, self.utf8)
        find = self._text_finder(budget, characters, self._reach)
        if len(characters) == len(text):
            return find
        offsets = _Offsets(text if isinstance(text, str) else characters, "surrogateescape")
        if isinstance(text, str):
            return _converting(budget, find, len(text), offsets.to_byte, offsets.to_char)
        return _converting(budget, find, len(text), offsets.to_char, offsets.to_byte)

    def _text_finder(self, budget: Budget, text: str, reach: int) -> _Finder:
        wide, length = not text.isascii(), len(text)
        if length <= reach and (pattern := self._python(wide)):
            return self._python_finder(budget, text, pattern)
        if linear := self._re2(wide, not text.endswith("\n")):
            budget.spend(2 + (length >> (9 if wide else 12)))
            offsets = _Offsets(text, "surrogatepass")
            find = self._re2_finder(budget, offsets.data, linear)
            if wide:
                return _converting(budget, find, length, offsets.to_byte, offsets.to_char)
            return find
        backtracker = self._backtracker(wide)
        return lambda pos, anchored: backtracker.find(budget, text, pos, anchored)

    def _python_finder(self, budget: Budget, text: str, pattern: re.Pattern[str]) -> _Finder:
        def find(pos: int, anchored: bool) -> Spans | None:
            if pos > len(text):
                return None
            found = (pattern.match if anchored else pattern.search)(text, pos)
            budget.spend(1 + self.cost((found.end() if found else len(text)) - pos))
            if found is None:
                return None
            spans = list(found.regs)
            if self._keeps:
                spans[0] = (spans.pop(pattern.groupindex[KEPT])[0], found.end())
            return spans

        return find

    def _re2_finder(self, budget: Budget, data: bytes, linear: Any) -> _Finder:
        def find(pos: int, anchored: bool) -> Spans | None:
            if pos > len(data):
                return None
            # A search cannot be stopped, so one that might take more than a step is not begun.
            if (worst := (len(data) - pos) * self._crowding >> 10) > budget.step_work:
                budget.spend(worst)
            spans: Spans = linear.Match(
                _ANCHORED if anchored else _UNANCHORED, data, pos, len(data)
            )
            start, end = spans[0]
            passed = (len(data) if end < 0 else end) - pos
            work = 2 + self.cost(passed) + (passed * self._crowding >> 10)
            if self.groups:
                work += 3 * self.cost(end - start) + (self.groups >> 2)
            budget.spend(work + (len(data) - pos >> 9 if self._rescans else 0))
            return None if end < 0 else spans

        return find


def _converting(
    budget: Budget,
    find: _Finder,
    length: int,
    inward: Callable[[int], int],
    outward: Callable[[int], int],
) -> _Finder:
    def converted(pos: int, anchored: bool) -> Spans | None:
        spans = None if pos > length else find(inward(pos), anchored)
        if spans is None:
            return None
        budget.spend(len(spans) * (6 + (spans[0][1] - spans[0][0] >> 8)))
        return [(outward(start), outward(end)) for start, end in spans]

    return converted
