"""Basic and extended patterns, as glibc and gawk read them."""

import re
from typing import Final

from linuxops_env.host.sim.libc.regexes.charsets import (
    POSIX_CLASSES,
    STRAY_BYTES,
    Chars,
    char_set,
    literal,
)
from linuxops_env.host.sim.libc.regexes.tree import (
    MAX_DEPTH,
    TOO_BIG,
    Anchor,
    Dialect,
    Flags,
    Group,
    Node,
    Reference,
    RegexError,
    Repeat,
    Sequence,
    Tree,
    choice,
    sequence,
)

CONFUSING_BRACKET: Final = "character class syntax is [[:space:]], not [:space:]"
_MAX_COUNT: Final = 32767
_NOTHING_TO_REPEAT: Final = "Invalid preceding regular expression"
_UNMATCHED_BRACKET: Final = "Unmatched [, [^, [:, [., or [="
_BAD_COUNT: Final = "Invalid content of \\{\\}"
_BAD_RANGE: Final = "Invalid range end"
_BAD_COLLATION: Final = "Invalid collation character"
_COUNTS: Final = re.compile(r"([0-9]*+)(,?)([0-9]*+)")
_BOUNDS: Final = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_ANCHORS: Final = {
    "<": Anchor.WORD_START,
    ">": Anchor.WORD_END,
    "b": Anchor.BOUNDARY,
    "B": Anchor.INSIDE,
    "`": Anchor.START,
    "'": Anchor.END,
}
_AWK_CONTROLS: Final = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_AWK_NUMBER: Final = re.compile(r"([0-7]{1,3})|x([0-9a-fA-F]{1,2})")


class PosixParser:
    """`first_group` is the number of groups in the patterns that this one is joined to."""

    def __init__(self, text: str, dialect: Dialect, flags: Flags, first_group: int = 0) -> None:
        self._text, self._at, self._flags, self._dialect = text, 0, flags, dialect
        self._basic = dialect in (Dialect.BASIC, Dialect.GREP)
        self._awk = dialect is Dialect.AWK
        # What stands before ( ) { } | + and ? when they are operators.
        self._prefix = "\\" if self._basic else ""
        self._first_group = self._groups = first_group
        self._closed: set[int] = set()
        self._warnings: list[str] = []

    def parse(self) -> Tree:
        return Tree(self._choice(0), self._groups, {}, tuple(self._warnings))

    def _sees(self, operator: str) -> bool:
        return self._text.startswith(self._prefix + operator, self._at)

    def _takes(self, operator: str) -> bool:
        if seen := self._sees(operator):
            self._at += len(self._prefix) + 1
        return seen

    def _choice(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise RegexError(TOO_BIG)
        before, branches = self._closed.copy(), [self._branch(depth)]
        while self._takes("|"):
            # A branch cannot refer to a group of another.
            closed, self._closed = self._closed, before.copy()
            branches.append(self._branch(depth))
            self._closed |= closed
        return choice(branches)

    def _branch(self, depth: int) -> Node:
        items: list[Node] = []
        while self._at < len(self._text) and not (self._sees("|") or (depth and self._sees(")"))):
            char = self._text[self._at]
            if char not in "*+?{\\" or not self._repeat(items):
                items.append(self._atom(depth, first=not items))
        return sequence(items)

    def _repeat(self, items: list[Node]) -> bool:
        """Apply the operator that comes next, if there is one, to the last item."""
        sign = "*" if self._text[self._at] == "*" else next(filter(self._sees, "+?{"), "")
        if not sign:
            return False
        if bare := not items or isinstance(items[-1], Anchor):
            if self._dialect is Dialect.EXTENDED or (self._dialect, sign) == (Dialect.BASIC, "{"):
                raise RegexError(_NOTHING_TO_REPEAT)
            if self._dialect is not Dialect.EGREP:
                return False
        if self._dialect is Dialect.BASIC and sign in "*{" and isinstance(items[-1], Repeat):
            raise RegexError(_NOTHING_TO_REPEAT)
        after = self._at + 1 + (self._basic and sign != "*")
        if sign != "{":
            self._at, bounds = after, _BOUNDS[sign]
        elif (counts := self._counts(after, bare)) is None:
            return False
        else:
            bounds = counts
        if bare and all(isinstance(item, Anchor) for item in items):
            self._warnings.append(f"{'{...}' if sign == '{' else sign} at start of expression")
        if items:
            items[-1] = Repeat(items[-1], *bounds)
        return True

    def _counts(self, start: int, bare: bool) -> tuple[int, int | None] | None:
        found, closer = _COUNTS.match(self._text, start), self._prefix + "}"
        assert found
        if not self._text.startswith(closer, found.end()):
            if self._dialect in (Dialect.EGREP, Dialect.AWK):
                return None
            raise RegexError(_BAD_COUNT if closer in self._text[start:] else "Unmatched \\{")
        low, comma, high = found.groups()
        least = int(low[:9] or 0)
        most = int(high[:9]) if high else None if comma else least
        if not found[0] or (most is not None and most < least):
            if bare:
                return None
            raise RegexError(_BAD_COUNT)
        if max(least, most or 0) > _MAX_COUNT:
            raise RegexError(TOO_BIG)
        self._at = found.end() + len(closer)
        return least, most

    def _atom(self, depth: int, first: bool) -> Node:
        flags, char = self._flags, self._text[self._at]
        if char not in "\\()[.^$":
            self._at += 1
            return literal(char, flags.ignore_case)
        if self._takes("("):
            self._groups = number = self._groups + 1
            body = self._choice(depth + 1)
            if not self._takes(")"):
                raise RegexError("Unmatched ( or \\(")
            if number - self._first_group <= 9:
                self._closed.add(number)
            return Group(body, number)
        if self._sees(")") and self._dialect not in (Dialect.EGREP, Dialect.AWK):
            raise RegexError("Unmatched ) or \\)")
        self._at += 1
        if char == "\\":
            return self._escape()
        if char == "[":
            return self._bracket()
        if char == ".":
            return self._set([] if flags.dot_all else [(10, 10)], [], negated=True)
        if char == "^" and (first or not self._basic):
            return Anchor.LINE_START if flags.multiline else Anchor.START
        last = self._at == len(self._text) or self._sees(")") or self._sees("|")
        if char == "$" and (last or not self._basic):
            return Anchor.LINE_END if flags.multiline else Anchor.END
        return literal(char)

    def _set(self, ranges: list[tuple[int, int]], classes: list[str], negated: bool) -> Chars:
        fold, utf8 = self._flags.ignore_case, self._flags.utf8
        if negated and utf8 and not self._awk:
            ranges.append(STRAY_BYTES)
        return char_set(ranges, classes, negated=negated, ignore_case=fold, unicode=utf8)

    def _escape(self) -> Node:
        if self._at == len(self._text):
            raise RegexError("Trailing backslash")
        char = self._text[self._at]
        if self._awk and char not in "wWsSyB<>`'":
            return literal(self._awk_escape(), self._flags.ignore_case)
        self._at += 1
        if char in "wWsS":
            return self._set([], ["word" if char in "wW" else "space"], char.isupper())
        if char in "123456789":
            if (number := int(char) + self._first_group) not in self._closed:
                raise RegexError("Invalid back reference")
            return Reference(number, self._flags.ignore_case)
        anchor = _ANCHORS.get("b" if self._awk and char == "y" else char)
        return anchor or literal(char, self._flags.ignore_case)

    def _awk_escape(self) -> str:
        if found := _AWK_NUMBER.match(self._text, self._at):
            self._at, byte = (
                found.end(),
                (int(found[1], 8) if found[1] else int(found[2], 16)) % 256,
            )
            return chr(byte if byte < 128 else 0xDC00 + byte)
        char = self._text[self._at]
        self._at += 1
        return _AWK_CONTROLS.get(char, char)

    def _bracket(self) -> Chars:
        text, ranges, classes = self._text, [], []
        negated = text.startswith("^", self._at)
        self._at = start = self._at + negated
        if start == len(text):
            raise RegexError("Invalid regular expression")
        while self._at == start or not text.startswith("]", self._at):
            begins = self._at
            kind, low = self._element()
            if text[begins] == "-" and begins > start and not text.startswith("]", self._at):
                raise RegexError(_BAD_RANGE if self._at < len(text) else _UNMATCHED_BRACKET)
            high = low
            if (
                kind in "."
                and text.startswith("-", self._at)
                and not text.startswith("-]", self._at)
            ):
                self._at += 1
                kind, high = self._element()
                if kind not in "." or high < low:
                    raise RegexError(_BAD_RANGE)
                if self._flags.utf8 and not self._awk and not high.isascii():
                    if not STRAY_BYTES[0] <= ord(high) <= STRAY_BYTES[1]:
                        raise RegexError(_BAD_COLLATION)
                    # glibc takes a lone byte there for the character of that number.
                    low, high = chr(ord(low) % 256), chr(ord(high) % 256)
            if kind == ":":
                classes.append(low)
            else:
                ranges.append((ord(low), ord(high)))
        inside = text[start : self._at]
        self._at += 1
        if inside[0] == ":" == inside[-1] and inside.strip(":") and not {"-", "["} & set(inside):
            self._warnings.append(CONFUSING_BRACKET)
        if negated and not self._flags.dot_all:
            ranges.append((10, 10))
        return self._set(ranges, classes, negated)

    def _element(self) -> tuple[str, str]:
        """The sign inside `[: :]`, `[. .]` or `[= =]` and the name, or no sign and a character."""
        text, at = self._text, self._at
        if at >= len(text) - 1:
            raise RegexError(_UNMATCHED_BRACKET)
        if text[at] != "[" or (kind := text[at + 1]) not in ":.=":
            self._at += 1
            return "", self._awk_escape() if self._awk and text[at] == "\\" else text[at]
        if (end := text.find(kind + "]", at + 2, at + 36)) < 0 or end + 2 == len(text):
            raise RegexError(_UNMATCHED_BRACKET)
        name, self._at = text[at + 2 : end], end + 2
        if kind == ":" and name not in POSIX_CLASSES:
            raise RegexError("Invalid character class name")
        if kind != ":" and len(name) != 1:
            raise RegexError(_BAD_COLLATION)
        return kind, name


def parse_fixed(text: str, flags: Flags) -> Node:
    return Sequence([literal(char, flags.ignore_case) for char in text])
