"""Tokens, read one at a time, since only the parser knows whether a slash starts a regex."""

import re
from collections.abc import Callable
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.programs.text.awk.tree import Invalid, Source, Tree
from linuxops_env.host.sim.programs.text.awk.values import literal_number, to_text

# The least and most arguments.
BUILTINS: Final = {
    "and": (0, 255), "asort": (1, 3), "asorti": (1, 3), "atan2": (2, 2), "bindtextdomain": (1, 2),
    "close": (1, 2), "compl": (1, 1), "cos": (1, 1), "dcgettext": (1, 3), "dcngettext": (3, 5),
    "exp": (1, 1), "fflush": (0, 1), "gensub": (3, 4), "gsub": (2, 3), "index": (2, 2),
    "int": (1, 1), "isarray": (1, 1), "length": (0, 1), "log": (1, 1), "lshift": (2, 2),
    "match": (2, 3), "mkbool": (1, 1), "mktime": (1, 2), "or": (0, 255), "patsplit": (2, 4),
    "rand": (0, 0), "rshift": (2, 2), "sin": (1, 1), "split": (2, 4), "sprintf": (0, 9999),
    "sqrt": (1, 1), "srand": (0, 1), "strftime": (0, 3), "strtonum": (1, 1), "sub": (2, 3),
    "substr": (2, 3), "system": (1, 1), "systime": (0, 0), "tolower": (1, 1), "toupper": (1, 1),
    "typeof": (1, 2), "xor": (0, 255),
}  # fmt: skip
KEYWORDS: Final = frozenset((
    "BEGIN", "BEGINFILE", "END", "ENDFILE", "break", "case", "continue", "default", "delete", "do",
    "else", "exit", "for", "func", "function", "getline", "if", "in", "next", "nextfile", "print",
    "printf", "return", "switch", "while",
))  # fmt: skip
_TOKEN: Final = re.compile(
    r"""(?:[ \t\r]|\\\r?\n)*+(?P<comment>\#[^\n]*)?(?:
    (?P<name>[A-Za-z_]\w*(?:::[A-Za-z_]\w*)?)
    |(?P<number>0[xX][0-9a-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    |(?P<string>"(?:[^"\\\n]|\\.)*+")
    |(?P<sign>\*\*=?|\+\+|--|&&|\|\||\|&|>>|!~|[-+*/%^<>=!]=?|[\n{}()\[\];,?:~$|@])
    |(?P<other>.|\Z))""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_REGEX_PART: Final = re.compile(r"\\.|\[:[a-z]+:\]|\[\^?\]?|[]/\n]|\Z", re.DOTALL)
_ESCAPE: Final = re.compile(rb"\\([0-7]{1,3}|x[0-9a-fA-F]{1,2}|.)", re.DOTALL)
_CONTROLS: Final = dict(zip(b'abfnrtv"\\', b'\a\b\f\n\r\t\v"\\', strict=True))
_REGEX_ESCAPE: Final = re.compile(r"\\(.)", re.DOTALL)
_REGEX_OPERATORS: Final = "{}()|*+?.^$\\[]/-<>`'BywWsSabfnrtvx0123456789\n"
Warn = Callable[[str], None]


def unescape(text: str, utf8: bool, warned: set[str], warn: Warn) -> str:
    """The value of a string constant or of an assignment on the command line."""

    def replace(match: re.Match[bytes]) -> bytes:
        code = match[1]
        if code[0] in b"01234567":
            return bytes([int(code, 8) & 255])
        if len(code) > 1:
            return bytes([int(code[1:], 16)])
        if code[0] in _CONTROLS:
            return bytes([_CONTROLS[code[0]]])
        if code == b"\n":
            return b""
        letter = to_text(code, utf8)
        if letter == "x":
            warn("no hex digits in `\\x' escape sequence")
        elif letter not in warned:
            warned.add(letter)
            warn(f"escape sequence `\\{letter}' treated as plain `{letter}'")
        return code

    return to_text(_ESCAPE.sub(replace, encode(text)), utf8)


def check_regex_escapes(pattern: str, warned: set[str], warn: Warn) -> None:
    for letter in _REGEX_ESCAPE.findall(pattern):
        if letter not in _REGEX_OPERATORS and letter.isascii() and f"/{letter}" not in warned:
            warned.add(f"/{letter}")
            warn(f"regexp escape sequence `\\{letter}' is not a known regexp operator")


class Lexer:
    """`kind` is name, call, builtin, number, string or end, or else the keyword or sign itself."""

    def __init__(self, source: Source, tree: Tree, utf8: bool) -> None:
        self.name, self.tree, self.utf8 = source.name, tree, utf8
        self.inline = source.name == "cmd. line"
        self.source = source.text.removesuffix("\n") + "\n" if self.inline else source.text
        self._given = len(source.text)
        self.kind = self.text = ""
        self.number = 0.0
        self.start = self.end = 0
        self.line = 1
        self.where = f"{self.name}:1"
        self._comment: int | None = None

    def advance(self) -> None:
        match = _TOKEN.match(self.source, self.end)
        assert match and match.lastgroup
        group = match.lastgroup
        start, text = match.start(group), match[group]
        if lines := self.source.count("\n", self.start, min(start, len(self.source) - 1)):
            self.line += lines
            self.where = f"{self.name}:{self.line}"
        self._comment = match.start("comment") if match["comment"] else None
        self.kind, self.text, self.start, self.end = group, text, start, match.end()
        if group == "sign":
            self.kind = text.replace("**", "^")
        elif group == "name":
            self._classify(text)
        elif group == "number":
            self.number = literal_number(text)
        elif group == "string":
            self.text = unescape(text[1:-1], self.utf8, self.tree.warned, self.warn)
        elif text == '"':
            self.fail("unterminated string")
        elif text == "\\":
            self.fail("backslash not last character on line")
        elif text == "&" or text == ".":
            self.fail()
        elif text:
            self.fail(f"invalid char '{to_text(encode(text)[:1], False)}' in expression")
        else:
            self.kind = "end"

    def _classify(self, name: str) -> None:
        self.text = name.removeprefix("awk::")
        if name in KEYWORDS:
            self.kind = name
        elif name in BUILTINS:
            self.kind = "builtin"
        elif self.source.startswith("(", self.end):
            self.kind = "call"

    def read_regex(self) -> str:
        """The current token, which begins with a slash, is the start of a regex."""
        self.start += 1
        bracket = False
        for part in _REGEX_PART.finditer(self.source, self.start):
            if part[0] in ("", "\n"):
                self.fail("unterminated regexp")
            if part[0] == "/" and not bracket:
                break
            if part[0][0] == "[" and not part[0].endswith(":]"):
                bracket = not (bracket and part[0][-1] == "]")
            elif part[0] == "]":
                bracket = False
        self.end = part.end()
        pattern = self.source[self.start : part.start()].replace("\\\n", "")
        check_regex_escapes(pattern, self.tree.warned, self.warn)
        return pattern

    def accept(self, kind: str) -> bool:
        if self.kind != kind:
            return False
        self.advance()
        return True

    def expect(self, kind: str) -> str:
        text = self.text
        if not self.accept(kind):
            self.fail()
        return text

    def skip_newlines(self) -> None:
        while self.kind == "\n":
            self.advance()

    def warn(self, message: str) -> None:
        self.tree.messages.append(f"{self.where}: warning: {message}")

    def error(self, message: str) -> None:
        self.tree.messages.append(f"{self.where}: error: {message}")
        self.tree.failed = True

    def fail(self, message: str = "syntax error") -> NoReturn:
        """Show the line, with a mark under the current token."""
        at, where = min(self.start, len(self.source) - 1), self.where
        begin = self.source.rfind("\n", 0, at) + 1
        shown = self.source[begin:].partition("\n")[0]
        if message == "syntax error" and self.kind == "end" and not self.inline:
            shown = "(END OF FILE)"
            at = begin if self.source.endswith("\n") else at
            message = (
                "source files / command-line arguments must contain complete functions or rules"
            )
        elif message == "syntax error" and self.kind in ("\n", "end"):
            if self._comment is not None:
                at = self._comment
            else:
                message = "unexpected newline or end of string"
            if self.kind == "\n" and self.end <= self._given:
                where = f"{self.name}:{self.line + 1}"
        indent = re.sub(rb"[^\t]", b" ", encode(self.source[begin:at])).decode()
        raise Invalid(*self.tree.messages, f"{where}: {shown}", f"{where}: {indent}^ {message}")
