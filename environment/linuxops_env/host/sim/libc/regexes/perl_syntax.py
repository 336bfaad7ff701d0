"""Patterns as Perl, PCRE2 and Oniguruma read them. The messages are PCRE2's."""

import re
from typing import Final, NoReturn

from linuxops_env.host.sim.libc.regexes.charsets import (
    CATEGORIES,
    CLASSES,
    LAST_CHARACTER,
    SCRIPTS,
    Chars,
    Ranges,
    char_set,
    complement,
    literal,
)
from linuxops_env.host.sim.libc.regexes.tree import (
    MAX_DEPTH,
    Anchor,
    Atomic,
    Choice,
    Flags,
    Group,
    Look,
    Mark,
    Node,
    Reference,
    RegexError,
    Repeat,
    Sequence,
    Tree,
    UnsupportedRegexError,
    choice,
    sequence,
    width,
)

_MAX_COUNT: Final = 65535
_NO_SUCH_GROUP: Final = "reference to non-existent subpattern"
_UNCLOSED: Final = "missing closing parenthesis"
_QUANTIFIER: Final = re.compile(r"(?:([*+?])|\{([0-9]++)(,?)([0-9]*+)\})([?+]?)")
_IGNORED: Final = re.compile(r"(?:\s|#[^\n]*+)*+", re.ASCII)
_NAMED: Final = re.compile(r"\?(?:P?<([A-Za-z_]\w*+)>|'([A-Za-z_]\w*+)')", re.ASCII)
_KIND: Final = re.compile(r"\?(<?[=!]|>)")
_OPTIONS: Final = re.compile(r"\?(\^?)([imsxau]*+)(?:-([imsx]*+))?([:)])")
_NAMED_REFERENCE: Final = re.compile(r"\?P=(\w++)\)")
_REFERENCE: Final = re.compile(r"[gk]\{(-?\w++)\}|g(-?[0-9]++)|k<(\w++)>|k'(\w++)'|([1-9][0-9]*+)")
_CODE: Final = re.compile(
    r"x\{([0-9a-fA-F]{1,8})\}|x([0-9a-fA-F]{0,2})|o\{([0-7]{1,8})\}|([0-7]{1,3})|c([ -~])"
)
_PROPERTY: Final = re.compile(r"([pP])(?:\{(\^?)([^}]{0,40})\}|([A-Za-z]))")
_POSIX_CLASS: Final = re.compile(r"\[:(\^?)([a-z]++):\]")
_BOUNDS: Final = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_CONTROLS: Final = dict(zip("aefnrt", "\a\x1b\f\n\r\t", strict=True))
_SHORTHANDS: Final = {"d": "digit", "s": "space", "w": "word", "h": "blank"}
_VERTICAL: Final = ((10, 13), (0x85, 0x85), (0x2028, 0x2029))
_FLAG_NAMES: Final = {
    "i": "ignore_case",
    "m": "multiline",
    "s": "dot_all",
    "x": "verbose",
    "a": "ascii_classes",
}
_POSITIONS: Final[dict[str, Anchor | Mark]] = {
    "A": Anchor.START,
    "z": Anchor.END,
    "Z": Anchor.END_OR_LAST_NEWLINE,
    "b": Anchor.BOUNDARY,
    "B": Anchor.INSIDE,
    "K": Mark.KEEP,
    "G": Mark.SEARCH_START,
}


class PerlParser:
    def __init__(self, text: str, flags: Flags) -> None:
        self._text, self._at, self._flags, self._groups = text, 0, flags, 0
        self._names: dict[str, int] = {}
        self._references: list[tuple[Reference, str]] = []

    def parse(self) -> Tree:
        root = self._choice(0)
        if self._at < len(self._text):
            self._fail("unmatched closing parenthesis")
        for reference, name in self._references:
            reference.number = self._names.get(name, reference.number)
            if not 0 < reference.number <= self._groups:
                self._fail(_NO_SUCH_GROUP)
        return Tree(root, self._groups, self._names)

    def _fail(self, message: str) -> NoReturn:
        raise RegexError(message, self._at)

    def _scan(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if found := token.match(self._text, self._at):
            self._at = found.end()
        return found

    def _takes(self, text: str) -> bool:
        if seen := self._text.startswith(text, self._at):
            self._at += len(text)
        return seen

    def _choice(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            self._fail("parentheses are too deeply nested")
        branches = [self._branch(depth)]
        while self._takes("|"):
            branches.append(self._branch(depth))
        return choice(branches)

    def _branch(self, depth: int) -> Node:
        items: list[Node] = []
        repeatable = False
        while True:
            if self._flags.verbose:
                self._scan(_IGNORED)
            if self._text[self._at : self._at + 1] in "|)":
                return sequence(items)
            if found := self._scan(_QUANTIFIER):
                if not repeatable:
                    self._fail("quantifier does not follow a repeatable item")
                items[-1], repeatable = self._repeat(items[-1], found), False
            elif self._takes("\\Q"):
                items += [literal(char, self._flags.ignore_case) for char in self._quoted()]
                repeatable = bool(items)
            elif self._takes("(?#"):
                if (end := self._text.find(")", self._at)) < 0:
                    self._fail("missing ) after (?# comment")
                self._at = end + 1
            elif not self._takes("\\E"):
                grouped, atom = self._text[self._at] == "(", self._atom(depth)
                items += [] if atom is None else [atom]
                repeatable = atom is not None and (grouped or not isinstance(atom, Anchor | Mark))

    def _quoted(self) -> str:
        start, end = self._at, self._text.find("\\E", self._at)
        self._at = len(self._text) if end < 0 else end + 2
        return self._text[start : None if end < 0 else end]

    def _repeat(self, body: Node, found: re.Match[str]) -> Node:
        sign, low, comma, high, manner = found.groups()
        if sign:
            least, most = _BOUNDS[sign]
        else:
            least = int(low[:9])
            most = int(high[:9]) if high else None if comma else least
        if max(least, most or 0) > _MAX_COUNT:
            self._fail("number too big in {} quantifier")
        if most is not None and most < least:
            self._fail("numbers out of order in {} quantifier")
        repeat = Repeat(body, least, most, lazy=manner == "?")
        return Atomic(repeat) if manner == "+" else repeat

    def _atom(self, depth: int) -> Node | None:
        char, flags = self._text[self._at], self._flags
        if char == "[" and _POSIX_CLASS.match(self._text, self._at):
            self._fail("POSIX named classes are supported only within a class")
        self._at += 1
        match char:
            case "(":
                return self._group(depth + 1)
            case "[":
                return self._bracket()
            case "\\":
                return self._escape()
            case ".":
                return Chars(() if flags.dot_all else ((10, 10),), negated=True)
            case "^":
                return Anchor.INNER_LINE_START if flags.multiline else Anchor.START
            case "$":
                return Anchor.LINE_END if flags.multiline else Anchor.END_OR_LAST_NEWLINE
        return literal(char, flags.ignore_case)

    def _group(self, depth: int) -> Node | None:
        outer, number, kind = self._flags, 0, ""
        if found := self._scan(_OPTIONS):
            changes = dict.fromkeys("imsx" * bool(found[1]), False)
            changes |= dict.fromkeys(found[2], True) | dict.fromkeys(found[3] or "", False)
            named = {_FLAG_NAMES[key]: on for key, on in changes.items() if key != "u"}
            self._flags = outer._replace(**named)
            if found[4] == ")":
                return None
        elif found := self._scan(_KIND):
            kind = found[1]
        elif found := self._scan(_NAMED_REFERENCE):
            return self._reference(found[1])
        elif (found := self._scan(_NAMED)) or not self._text.startswith(("?", "*"), self._at):
            self._groups = number = self._groups + 1
            if found and self._names.setdefault(found[1] or found[2], number) != number:
                self._fail("two named subpatterns have the same name (PCRE2_DUPNAMES not set)")
        else:
            self._refuse_group()
        body, self._flags = self._choice(depth), outer
        if not self._takes(")"):
            self._fail(_UNCLOSED)
        if kind.startswith("<"):
            return self._look_behind(body, negated=kind == "<!")
        if kind:
            return Atomic(body) if kind == ">" else Look(body, negated=kind == "!")
        return Group(body, number) if number else body

    def _refuse_group(self) -> NoReturn:
        opening = self._text[self._at : self._at + 2]
        if re.fullmatch(r"\?[-+0-9R&(|{?CJUnP]|\*[A-Za-z]", opening):
            raise UnsupportedRegexError(f"({opening} in a pattern")
        if opening[0] == "*":
            self._fail("quantifier does not follow a repeatable item")
        if opening in ("?<", "?'"):
            self._fail("subpattern name expected")
        self._fail(_UNCLOSED if opening == "?" else "unrecognized character after (? or (?-")

    def _look_behind(self, body: Node, negated: bool) -> Node:
        looks: list[Node] = []
        for branch in body.branches if isinstance(body, Choice) else [body]:
            if (length := width(branch)) is None:
                self._fail("lookbehind assertion is not fixed length")
            looks.append(Look(branch, negated, length))
        return sequence(looks) if negated else choice(looks)

    def _reference(self, name: str) -> Reference:
        number = int(name[:9]) if re.fullmatch("-?[0-9]+", name) else 0
        number += self._groups + 1 if number < 0 else 0
        reference = Reference(number, self._flags.ignore_case)
        self._references.append((reference, name))
        return reference

    def _escape(self) -> Node:
        char = self._text[self._at : self._at + 1]
        if char in _POSITIONS:
            self._at += 1
            if self._flags.ascii_classes and char in "bB":
                return Anchor.ASCII_BOUNDARY if char == "b" else Anchor.ASCII_INSIDE
            return _POSITIONS[char]
        if self._takes("R"):
            return Atomic(Choice([Sequence([literal("\r"), literal("\n")]), Chars(_VERTICAL)]))
        if not self._text.startswith("N{U", self._at) and self._takes("N"):
            return Chars(((10, 10),), negated=True)
        found = _REFERENCE.match(self._text, self._at)
        if found and (not found[5] or int(found[5][:9]) <= max(9, self._groups)):
            self._at = found.end()
            return self._reference(next(filter(None, found.groups())))
        member = self._escaped_member()
        if isinstance(member, int):
            return literal(chr(member), self._flags.ignore_case)
        return self._set(list(member[0]), member[1], negated=False)

    def _escaped_member(self) -> int | tuple[Ranges, list[str]]:
        """A character, or the ranges and classes of a set."""
        if self._at == len(self._text):
            self._fail("\\ at end of pattern")
        if found := self._scan(_CODE):
            return self._code(found)
        if found := self._scan(_PROPERTY):
            name = found[3] or found[4] or ""
            name = name.lower() if name.lower() in CLASSES else name
            if name not in CLASSES and name not in CATEGORIES and name not in SCRIPTS:
                raise UnsupportedRegexError(f"the property \\{found[0]} in a pattern")
            return (), ["^" * ((found[1] == "P") != bool(found[2])) + name]
        char = self._text[self._at]
        self._at += 1
        if char.lower() in _SHORTHANDS:
            return (), ["^" * char.isupper() + _SHORTHANDS[char.lower()]]
        if char in "vV":
            return _VERTICAL if char == "v" else complement(_VERTICAL), []
        if char in "XCNg":
            raise UnsupportedRegexError(f"\\{char} in a pattern")
        if char in "FLlUu":
            self._fail("PCRE2 does not support \\F, \\L, \\l, \\N{name}, \\U, or \\u")
        if char.isascii() and char.isalpha() and char not in _CONTROLS:
            self._fail("unrecognized character follows \\")
        return ord(_CONTROLS.get(char, char))

    def _code(self, found: re.Match[str]) -> int:
        if found[5]:
            return ord(found[5].upper()) ^ 64
        octal = found[3] or found[4]
        code = int(octal, 8) if octal else int(found[1] or found[2] or "0", 16)
        if code > (LAST_CHARACTER if self._flags.utf8 else 255):
            self._fail("character code point value in \\x{} or \\o{} is too large")
        return code if self._flags.utf8 or code < 128 else 0xDC00 + code

    def _set(self, ranges: list[tuple[int, int]], classes: list[str], negated: bool) -> Chars:
        fold, unicode = self._flags.ignore_case, self._flags.utf8 and not self._flags.ascii_classes
        return char_set(ranges, classes, negated=negated, ignore_case=fold, unicode=unicode)

    def _bracket(self) -> Chars:
        ranges: list[tuple[int, int]] = []
        classes: list[str] = []
        negated, start = self._takes("^"), self._at
        while self._at == start or not self._takes("]"):
            low = high = self._member()
            if not self._text.startswith("-]", self._at) and self._takes("-"):
                high = self._member()
                if not (isinstance(low, int) and isinstance(high, int)):
                    if self._flags.strict_ranges:
                        self._fail("invalid range in character class")
                    ranges.append((45, 45))
                elif high < low:
                    self._fail("range out of order in character class")
                else:
                    ranges.append((low, high))
            for member in (low, high):
                ranges += [(member, member)] if isinstance(member, int) else member[0]
                classes += [] if isinstance(member, int) else member[1]
        return self._set(ranges, classes, negated)

    def _member(self) -> int | tuple[Ranges, list[str]]:
        if self._at == len(self._text):
            self._fail("missing terminating ] for character class")
        if found := self._scan(_POSIX_CLASS):
            if found[2] not in CLASSES:
                self._fail("unknown POSIX class name")
            return (), [found[1] + found[2]]
        if self._takes("\\Q"):
            return tuple((ord(char), ord(char)) for char in self._quoted()), []
        if self._takes("\\b"):
            return 8
        self._at += 1
        char = self._text[self._at - 1]
        return self._escaped_member() if char == "\\" else ord(char)
