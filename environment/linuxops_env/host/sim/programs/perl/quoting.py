"""Parses variables, and the strings and patterns that they are put into."""

import re
from typing import Final, NoReturn, Self

from linuxops_env.host.sim.programs.perl.scanner import (
    TOPIC,
    Block,
    CompileError,
    Node,
    Scanner,
    unescaped,
)
from linuxops_env.host.sim.programs.perl.values import Unmodelled, character

_LETTERS: Final = dict(zip("ntrfaeb", "\n\t\r\f\a\x1b\b", strict=True))
_ESCAPE: Final = (
    r"\\(?:x\{ *([0-9a-fA-F]{1,8}) *\}|x([0-9a-fA-F]{0,2})|N\{U\+([0-9a-fA-F]{1,8})\}"
    r"|([0-7]{1,3})|c(.)|((?s:.)))"
)
_CASES: Final = {"U": "uc", "L": "lc", "F": "lc", "Q": "quotemeta", "u": "ucfirst", "l": "lcfirst"}
_NAME: Final = r"(?:::)?[A-Za-z_]\w*(?:::\w+)*|\d+|\^[A-Z]"
_PUNCTUATION: Final = r"""[&`'+!@/\\,;.<>()|?"$\]-]"""
_FLAGS: Final = {"m": "imsxgcoan", "qr": "imsxoan", "s": "imsxgcoaner", "tr": "cdsr"}


def _escaped(found: re.Match[str]) -> str:
    braced, short, named, octal, control, other = found.groups()
    if other == "N" or other == "o":
        raise Unmodelled(f"\\{other} in a string")
    if other is not None:
        return _LETTERS.get(other, other)
    if control:
        return chr(ord(control.upper()[0]) & 127 ^ 64)
    return character(int(octal, 8) if octal else int(braced or short or named or "0", 16))


def _characters(text: str) -> str:
    """One side of tr///, with its ranges written out."""
    parts = [
        (_escaped(found) if found[0][0] == "\\" else found[0], found[0] == "-")
        for found in re.finditer(f"{_ESCAPE}|(?s:.)", text)
    ]
    result, at = "", 0
    while at < len(parts):
        if at + 2 < len(parts) and parts[at + 1][1]:
            low, high = (ord(parts[at + n][0]) for n in (0, 2))
            low, high = (code - 0xDC00 if code >> 8 == 0xDC else code for code in (low, high))
            if not low <= high < 256:
                raise Unmodelled("this range in tr///")
            result, at = result + "".join(map(character, range(low, high + 1))), at + 3
        else:
            result, at = result + parts[at][0], at + 1
    return result


class QuoteParser(Scanner):
    def expression(self, least: int = 0) -> Node:
        raise NotImplementedError

    def statements(self) -> Block:
        raise NotImplementedError

    def block(self) -> Block:
        self.expect("{")
        body = self.statements()
        self.expect("}")
        return body

    def enclosed(self, closer: str) -> Node:
        inside = ("list", []) if self.skip() == closer else self.expression()
        self.expect(closer)
        return inside

    def inner(self, text: str) -> Self:
        return type(self)(text, self.context, self.line - text.count("\n"))

    # Variables

    def variable(self, mode: str = "code") -> Node:
        """At a sigil. `mode` is code, string or pattern."""
        sigil = self.source[self.at]
        if self.take(r"\$#(?=[\w{$])", tight=True):
            return ("last_index", self._named()("@"))
        self.at += 1
        of = self._named(punctuation=sigil == "$")
        opener = self._subscript_opener(mode) if sigil != "&" else ""
        if not opener or (sigil == "%" and not self.touches(r"[{[]")):
            return of(sigil)
        key = self.subscript()
        kinds = {"$": ("element", "entry"), "@": ("slice", "entries"), "%": ("", "pairs")}
        if not (kind := kinds[sigil][opener == "{"]):
            raise Unmodelled("index/value slices")
        return (kind, of("@" if opener == "[" else "%"), key)

    def _named(self, *, punctuation: bool = False) -> "_Name":
        found = self.take(rf"({_NAME})|\{{\s*({_NAME})\s*\}}", tight=True)
        if found:
            return _Name((found[1] or found[2]).removeprefix("main::").removeprefix("::"), None)
        if self.touches(r"\{"):
            body = self.block()
            return _Name("", body[0][1] if len(body) == 1 else ("do", body))
        if self.take(r"\$(?=[\w{$])", tight=True):
            self.deeper()
            inner = self._named()("$")
            self.context.depth -= 1
            return _Name("", inner)
        found = self.take(_PUNCTUATION if punctuation else r"[-+]", tight=True)
        return _Name(found[0], None) if found else self.fail()

    def _subscript_opener(self, mode: str) -> str:
        if mode == "code":
            found = self.sees(r"[{[]")
        elif mode == "string":
            found = self.touches(r"\{|\[(?=[-$\w])")
        else:
            found = self.touches(r"\{(?!\d+,?\d*\}|,\d)|\[(?=-?\d{1,2}\]|\$#?\w+\])")
        return found[0] if found else ""

    def subscript(self) -> Node:
        if self.accept("["):
            return self.enclosed("]")
        if bare := self.take(r"\{\s*(-?[A-Za-z_]\w*)\s*\}"):
            return ("const", bare[1])
        self.expect("{")
        return self.enclosed("}")

    def subscripted(self, node: Node) -> Node:
        """At a bracket that looks into what the node refers to."""
        if self.skip() == "[":
            return ("element", ("deref", "@", node), self.subscript())
        return ("entry", ("deref", "%", node), self.subscript())

    # Strings

    def _embedded(self, mode: str) -> Node:
        if found := self.take(r"([$@])\{(\w+)\}", tight=True):
            node: Node = ("var", found[1] + found[2])
            return node if found[1] == "$" else ("func", "join", [("var", '$"'), node])
        is_list, node = self.touches("@"), self.variable(mode)
        if is_list:
            return ("func", "join", [("var", '$"'), node])
        while self.take(r"->(?=[{[])", tight=True) or (
            node[0] in ("element", "entry") and self._subscript_opener(mode)
        ):
            node = self.subscripted(node)
        return node

    def interpolated(self, mode: str) -> Node:
        """All of this parser's text, as a string, a pattern or a replacement."""
        # Each open \U, \L or \Q has its parts so far. A \u or \l waits for the next part.
        levels: list[tuple[str, list[Node]]] = [("", [])]
        once = ""
        while self.at < len(self.source):
            if found := self.take(r"\\([ULFQEul])", tight=True):
                letter = found[1]
                if letter in "ul":
                    once = _CASES[letter]
                    continue
                if letter == "E" or (letter != "Q" and levels[-1][0] in ("uc", "lc")):
                    _close_level(levels)
                if letter != "E":
                    levels.append((_CASES[letter], []))
                continue
            part = self._part(mode)
            if once and levels[-1][0] in ("uc", "lc") and not levels[-1][1]:
                levels[-1] = (f"{levels[-1][0]} {once}", [])
            elif once:
                part = ("func", once, [part])
            levels[-1][1].append(part)
            once = ""
        while len(levels) > 1:
            _close_level(levels)
        return _concatenated(levels[0][1])

    def _part(self, mode: str) -> Node:
        special = r"[&.]" if mode == "pattern" else _PUNCTUATION
        if self.touches(rf"\$(?:[\w{{]|#[\w{{$]|::\w|\^[A-Z]|\$[\w{{]|{special})|@[A-Za-z_{{$]"):
            return self._embedded("pattern" if mode == "pattern" else "string")
        if mode == "replacement" and (found := self.take(r"\\([1-9])(?!\d)", tight=True)):
            return ("var", f"${found[1]}")
        if mode != "pattern" and (found := self.take(_ESCAPE, tight=True)):
            return ("const", _escaped(found))
        found = self.take(r"(?s)[^\\$@]+|\\.|.", tight=True)
        return ("const", found[0] if found else "")

    def quoted(self, operator: str) -> Node:
        """At the delimiter of q, qq, qw or qx."""
        opener, text = self.delimited()
        if operator == "qw":
            return ("list", [("const", word) for word in text.split()])
        if operator == "q" or (operator == "qx" and opener == "'"):
            node: Node = ("const", unescaped(text, opener, "\\"))
        else:
            node = self.inner(text).interpolated("string")
        return ("func", "readpipe", [node]) if operator == "qx" else node

    def here_document(self, found: re.Match[str]) -> Node:
        """Cuts the body out of the source, leaving its newlines for the count of lines."""
        indented, name = found[1], found[3] if found[2] else found[4]
        start = self.source.find("\n", self.at) + 1 or len(self.source)
        start += len(re.findall(r"\A(?:#<<\n)*", self.source[start:])[0])
        margin = "[ \t]*" if indented else ""
        closing = re.compile(rf"(?m)^({margin}){re.escape(name)}$")
        end = closing.search(self.source, start)
        if not end:
            complaint = f'Can\'t find string terminator "{name}" anywhere before EOF'
            raise CompileError(f"{complaint} at {{script}} line {self.line}.\n")
        text = re.sub(f"(?m)^{end[1]}", "", self.source[start : end.start()])
        filler = "#<<\n" * (text.count("\n") + 1)
        self.source = self.source[:start] + filler + self.source[end.end() + 1 :]
        return ("const", text) if found[2] == "'" else self.inner(text).interpolated("string")

    # Patterns

    def _pattern(self, opener: str, text: str) -> Node:
        if opener == "'":
            return ("const", text)
        text = text if opener in "([{<" else unescaped(text, opener)
        return self.inner(text).interpolated("pattern")

    def _flags(self, operator: str) -> str:
        found = self.take("[a-z]*", tight=True)
        flags = found[0] if found else ""
        unknown = [flag for flag in flags if flag not in _FLAGS[operator] + "dlup"]
        if unknown and operator != "tr":
            self._bad_modifiers(unknown)
        if flags.strip(_FLAGS[operator]) or "n" in flags or flags.count("e") > 1:
            raise Unmodelled(f"the modifiers /{flags}")
        return flags

    def _bad_modifiers(self, unknown: list[str]) -> NoReturn:
        """Usually a path in a substitution. Its last slash then divides by nothing."""
        place = f"at {{script}} line {self.line}, at end of line"
        lines = [f'Unknown regexp modifier "/{flag}" {place}\n' for flag in unknown]
        if self.source[self.at :].partition("\n")[0].endswith("/"):
            lines.append(f"syntax error at {{script}} line {self.line}, at EOF\n")
        raise CompileError("".join(lines) + "{aborted}")

    def pattern_operator(self, operator: str) -> Node:
        """At the first delimiter of m, qr, s or tr."""
        what = {"s": "Substitution", "tr": "Transliteration"}.get(operator, "Search")
        opener, text = self.delimited(f"{what} pattern not terminated")
        if what == "Search":
            kind = "match" if operator == "m" else "qr"
            return (kind, TOPIC, self._pattern(opener, text), self._flags(operator))
        if opener in "([{<":
            self.skip()
        else:
            self.at -= 1
        second, new = self.delimited(f"{what} replacement not terminated")
        flags = self._flags(operator)
        if operator == "tr":
            return ("translate", TOPIC, _characters(text), _characters(new), flags)
        replacement: Node
        if "e" in flags:
            parser = self.inner(unescaped(new, second))
            replacement = ("do", parser.statements())
            if parser.skip():
                parser.fail()
        elif second == "'":
            replacement = ("const", unescaped(new, second, "\\"))
        else:
            replacement = self.inner(new).interpolated("replacement")
        return ("substitute", TOPIC, self._pattern(opener, text), flags, replacement)


class _Name:
    """What follows a sigil: a name, or an expression that gives a reference."""

    def __init__(self, name: str, reference: Node | None) -> None:
        self.name, self.reference = name, reference

    def __call__(self, sigil: str) -> Node:
        return ("deref", sigil, self.reference) if self.reference else ("var", sigil + self.name)


def _concatenated(parts: list[Node]) -> Node:
    if all(part[0] == "const" for part in parts):
        return ("const", "".join(part[1] for part in parts))
    return ("concat", parts)


def _close_level(levels: list[tuple[str, list[Node]]]) -> None:
    if len(levels) > 1:
        functions, parts = levels.pop()
        node = _concatenated(parts)
        for function in functions.split():
            node = ("func", function, [node])
        levels[-1][1].append(node)
