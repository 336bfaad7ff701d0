"""The pieces of a sed script: numbers, labels, delimited patterns and escapes."""

import re
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.libc.regexes import as_characters
from linuxops_env.host.sim.programs.text.sed.script import BAD_USAGE, SedError, Source, Syntax

_BLANKS: Final = re.compile(r"[ \t]*+")
_DIGITS: Final = re.compile(r"[0-9]*+")
_LABEL: Final = re.compile(r"[ \t]*+([^\s;}#]*+)", re.ASCII)
_LINE: Final = re.compile(r"[ \t]*+([^\n]*+)\n?")
_BRACKET: Final = re.compile(r"\^?+\]?+(?:\[([.:=])(?:(?!\1\])[^\n])*+(?:\1\])?|[^\]\n])*+")
_ESCAPE: Final = re.compile(
    r"\\(?:d([0-9]{1,3})|o([0-7]{1,3})|x([0-9a-fA-F]{1,2})|c(\\\\|.?)|(.))", re.DOTALL
)
_CONTROLS: Final = dict(zip("afnrtv\n", "\a\f\n\r\t\v\n", strict=True))


class Scanner:
    """Reads a byte at a time, since that is how errors are placed. The end reads as ""."""

    def __init__(self, source: Source, number: int, syntax: Syntax) -> None:
        self.text, self.at = as_characters(source.text, False), 0
        self._path, self._number, self._syntax = source.path, number, syntax

    def place(self, at: int | None = None) -> str:
        """An expression that has been read to its end is at character 0."""
        if self._path is None:
            return f"-e expression #{self._number}, char {self.at if at is None else 0}"
        line = self.text.count("\n", 0, self.at if at is None else at) + 1
        return f"file {self._path} line {line}"

    def fail(self, message: str) -> NoReturn:
        raise SedError(f"{self.place()}: {message}", BAD_USAGE)

    def scan(self, token: re.Pattern[str]) -> re.Match[str]:
        found = token.match(self.text, self.at)
        assert found
        self.at = found.end()
        return found

    def next(self) -> str:
        char = self.text[self.at : self.at + 1]
        self.at += len(char)
        return char

    def next_nonblank(self) -> str:
        self.scan(_BLANKS)
        return self.next()

    def back(self, char: str) -> None:
        self.at -= len(char)

    def takes(self, chars: str) -> str:
        """The next character after blanks, if it is one of these."""
        if (char := self.next_nonblank()) not in chars:
            self.back(char)
            return ""
        return char

    def number(self, default: int = 0) -> int:
        self.scan(_BLANKS)
        return int(self.scan(_DIGITS)[0][:30] or default)

    def label(self) -> str:
        return self.scan(_LABEL)[1]

    def rest_of_line(self) -> str:
        return as_characters(encode(self.scan(_LINE)[1]), True)

    def end_of_command(self) -> None:
        if (char := self.next_nonblank()) in "}#":
            self.back(char)
        elif char not in "\n;":
            self.fail("extra characters after command")

    def delimiter(self) -> str:
        if not (char := self.next()).isascii() and self._syntax.utf8:
            self.fail("delimiter character is not a single-byte character")
        return char

    def delimited(self, delimiter: str, complaint: str, *, regex: bool) -> str:
        parts = []
        while (char := self.next()) not in ("", "\n", delimiter):
            if char == "\\":
                char = self.next()
                if char != "\n" and (char != delimiter or (char == "&" and not regex)):
                    parts.append("\\")
            elif char == "[" and regex:
                parts += ("[", self.scan(_BRACKET)[0])
                if (char := self.next()) != "]":
                    break
            parts.append(char)
        if not char or char != delimiter:
            self.back(char)
            self.fail(complaint)
        return "".join(parts)

    def unescaped(self, text: str, *, protect: str = "", keep_others: bool = True) -> str:
        """With \\n, \\x41 and their like replaced. Those that give `protect` stay escaped."""

        def replace(found: re.Match[str]) -> str:
            decimal, octal, hexadecimal, control, other = found.groups()
            if other:
                return _CONTROLS.get(
                    other, found[0] if keep_others and other not in "dox" else other
                )
            if control == "\\":
                self.fail("recursive escaping after \\c not allowed")
            if control == "":
                return "\\"
            if control:
                code = ord(control[0].upper()[0]) ^ 64
            else:
                code = int(decimal or octal or hexadecimal, 10 if decimal else 8 if octal else 16)
            char = as_characters(bytes([code % 256]), False)
            return "\\" + char if char in protect else char

        return as_characters(encode(_ESCAPE.sub(replace, text)), self._syntax.utf8)
