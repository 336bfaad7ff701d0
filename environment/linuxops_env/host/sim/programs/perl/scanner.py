"""The lowest level of the parser: a place in the text, and the errors that can be told there."""

import re
from dataclasses import dataclass, field
from typing import Any, Final, NoReturn

from linuxops_env.host.sim.programs.perl.values import Unmodelled

# A tuple that begins with its kind. A block is a list of statements, each `(line, node)`.
Node = tuple[Any, ...]
Block = list[tuple[int, Node]]
TOPIC: Final[Node] = ("var", "$_")
NOTHING: Final[Node] = ("list", [])
MAX_NESTING: Final = 40
WORD: Final = re.compile(r"[A-Za-z_]\w*(?:::\w+)*", re.ASCII)
_SPACE: Final = re.compile(r"(?:[ \t\r\n\f]+|#[^\n]*|(?<![^\n])=[a-z](?s:.*?)(?:\n=cut.*|\Z))*+")
_CLOSERS: Final = {"(": ")", "[": "]", "{": "}", "<": ">"}


class CompileError(Exception):
    """Perl's own message, with `{script}` for the program's name."""


@dataclass
class Context:
    """What the parsers of a program and of its strings share."""

    subs: set[str] = field(default_factory=set)
    constants: set[str] = field(default_factory=set)
    # The builtins and imports in force, each under its name in the table of functions.
    imported: dict[str, str] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)
    has_say: bool = False
    depth: int = 0


class Scanner:
    def __init__(self, source: str, context: Context, first_line: int = 1) -> None:
        self.source, self.context, self.at = source, context, 0
        self._line, self._counted = first_line, 0

    @property
    def line(self) -> int:
        if self.at > self._counted:
            self._line += self.source.count("\n", self._counted, min(self.at, len(self.source) - 1))
            self._counted = self.at
        return self._line

    def skip(self) -> str:
        """Pass over space and comments, and give the next character."""
        space = _SPACE.match(self.source, self.at)
        self.at = space.end() if space else self.at
        return self.source[self.at : self.at + 1]

    def sees(self, pattern: str) -> re.Match[str] | None:
        self.skip()
        return self.touches(pattern)

    def touches(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern, re.ASCII).match(self.source, self.at)

    def take(self, pattern: str, *, tight: bool = False) -> re.Match[str] | None:
        found = self.touches(pattern) if tight else self.sees(pattern)
        self.at = found.end() if found else self.at
        return found

    def accept(self, text: str) -> bool:
        self.skip()
        found = self.source.startswith(text, self.at)
        self.at += len(text) * found
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            self.fail(unclosed=text in "}]")

    def fail(self, *, unclosed: bool = False) -> NoReturn:
        """Only at the end is it sure that the fault is the program's and not ours."""
        if self.skip():
            near = self.source[self.at : self.at + 20].partition("\n")[0]
            raise Unmodelled(f'a syntax error, or the syntax near "{near}"')
        place = f"at {{script}} line {self.line}"
        missing = f"Missing right curly or square bracket {place}, at end of line\n" * unclosed
        raise CompileError(f"{missing}syntax error {place}, at EOF\n{{aborted}}")

    def deeper(self) -> None:
        self.context.depth += 1
        if self.context.depth > MAX_NESTING:
            raise Unmodelled("a program nested so deeply")

    def delimited(self, complaint: str = "") -> tuple[str, str]:
        """The delimiter here, and the text up to its partner, with its backslashes."""
        line, opener = self.line, self.source[self.at : self.at + 1] or '"'
        closer, depth = _CLOSERS.get(opener, opener), 1
        marks = re.compile(rf"\\.|{re.escape(closer)}|{re.escape(opener)}", re.DOTALL)
        for mark in marks.finditer(self.source, self.at + 1):
            depth += -1 if mark[0] == closer else mark[0] == opener
            if not depth:
                text, self.at = self.source[self.at + 1 : mark.start()], mark.end()
                return opener, text
        shown = "'\"'" if closer == '"' else f'"{closer}"'
        complaint = complaint or f"Can't find string terminator {shown} anywhere before EOF"
        raise CompileError(f"{complaint} at {{script}} line {line}.\n")


def unescaped(text: str, opener: str, also: str = "") -> str:
    """Without the backslashes that only protect the delimiters."""
    marks = opener + _CLOSERS.get(opener, "") + also
    return re.sub(r"(?s)\\(.)", lambda found: found[1] if found[1] in marks else found[0], text)
