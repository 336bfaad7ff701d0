"""Reading words: quotes, and all that starts with a dollar sign."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from functools import cache
from typing import Final, NamedTuple, NoReturn

from linuxops_env.host.formats.bash.escapes import ANSI_C, unescape
from linuxops_env.host.formats.bash.syntax import (
    Arithmetic,
    BadSubstitution,
    Node,
    Parameter,
    ParseError,
    Part,
    ProcessSubstitution,
    Quoted,
    Substitution,
    Text,
    TooDeepError,
    Word,
)
from linuxops_env.host.formats.bash.words import command_word, make_word, simple_word, with_tildes

MAX_NESTING: Final = 40
# Parsing cannot stop for the budget, so one command may have only so many words and constructs.
MAX_WORK: Final = 400_000
WORD_ENDS: Final = " \t\n|&;()<>"
NAME: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_SIMPLE_WORD: Final = re.compile(r"""[^ \t\n|&;()<>\\'"`$]++(?![(\\'"`$]|[<>]\()""")
_SHORT_PARAMETER: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]")
_PARAMETER: Final = r"[A-Za-z_][A-Za-z0-9_]*|[0-9]+|[@*#?$!-]"
_HEAD: Final = re.compile(rf"(#(?=(?:{_PARAMETER})[}}\[])|!(?=[\w@*#?]))?({_PARAMETER})")
_OPERATOR: Final = re.compile(r":?[-=+?]|##?|%%?|/[/#%]?|\^\^?|,,?|~~?|@\w*(?=\})|:|\*(?=\})")
_POSIX_OPERATOR: Final = re.compile(r":?[-=+?]|##?|%%?")
_ANSI_STRING: Final = re.compile(r"((?:[^'\\]|\\.)*+)'", re.DOTALL)
_BACKQUOTED: Final = re.compile(r"((?:[^`\\]|\\.)*+)`", re.DOTALL)


class Dialect(NamedTuple):
    dash: bool = False
    extglob: bool = False
    utf8: bool = True


class Quoting(Enum):
    """Where the text stands. The value is the characters that a backslash escapes there."""

    NONE = ""
    DOUBLE = '$`"\\'
    DOCUMENT = "$`\\"
    # The word of `"${name:-word}"`, where single quotes are text but still hide a brace.
    DEFAULT = '$`"\\}'
    ARITHMETIC = '$`\\"'
    # Double quotes inside that word, where a backslash escapes anything.
    INNER = "any"


@cache
def _ordinary(special: str, has_quotes: bool) -> re.Pattern[str]:
    special += "\\`$'\"" if has_quotes else "\\`$"
    return re.compile(f"[^{re.escape(special)}]+")


class Scanner:
    def __init__(self, text: str, at: int, line: int, dialect: Dialect) -> None:
        self.text, self.at, self.dialect = text, at, dialect
        self._line, self._counted = line, at
        self._depth, self._closing_quote = 0, -1
        self.in_document = False
        # How many substitutions it has read, and how many words and constructs.
        self.substitutions = self.work = 0
        self._most_work = 1000 + 8 * (len(text) - at)

    def substituted_commands(self) -> Node:
        """The commands up to a closing parenthesis, which is read too."""
        raise NotImplementedError

    @property
    def line(self) -> int:
        if self.at >= self._counted:
            self._line += self.text.count("\n", self._counted, self.at)
        else:
            self._line -= self.text.count("\n", self.at, self._counted)
        self._counted = self.at
        return self._line

    def count_work(self) -> None:
        self.work += 1
        if self.work > MAX_WORK:
            raise TooDeepError(f"a command of more than {MAX_WORK} pieces", self.line)

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.count_work()
        if self._depth >= MAX_NESTING or self.work > self._most_work:
            raise TooDeepError(f"commands or words nested more than {MAX_NESTING} deep", self.line)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def unclosed(self, closer: str, opened_at: int) -> NoReturn:
        self.at = opened_at
        line, self.at = self.line, len(self.text)
        if self.dialect.dash:
            what = {"}": "Missing '}'", ")": "Missing '))'", "`": "EOF in backquote substitution"}
            raise ParseError(what.get(closer, "Unterminated quoted string"), self.line)
        raise ParseError(f"unexpected EOF while looking for matching `{closer}'", line)

    def word(self, *, extglob: bool = False) -> Word | None:
        """The word that starts here, if one does."""
        text, start = self.text, self.at
        self.count_work()
        if simple := _SIMPLE_WORD.match(text, start):
            self.at = simple.end()
            make = simple_word if self.at - start < 80 else simple_word.__wrapped__
            return make(simple[0], self.dialect.dash)
        bare: list[tuple[int, int]] = []
        parts = self.parts(Quoting.NONE, WORD_ENDS, bare=bare, extglob=extglob)
        if not parts:
            return None
        raw, masked = self.text[start : self.at], []
        if "{" in raw:
            for begin, end in [*bare, (self.at, self.at)]:
                masked += ["_" * (begin - start), self.text[begin:end]]
                start = end
        return command_word(raw, parts, "".join(masked), self.dialect.dash)

    def parts(
        self,
        quoting: Quoting,
        ends: str,
        pair: str = "",
        *,
        bare: list[tuple[int, int]] | None = None,
        extglob: bool = False,
    ) -> list[Part]:
        """Read up to one of `ends` that is outside any `pair`. `bare` gets the unquoted spans."""
        found: list[Part] = []
        ordinary = _ordinary(ends + pair, quoting is not Quoting.DOCUMENT)
        depth, quoted = 0, quoting is not Quoting.NONE
        pending: list[str] = []

        def add(part: Part) -> None:
            if pending:
                found.append(Text("".join(pending), quoted))
                pending.clear()
            found.append(part)

        while self.at < len(self.text):
            text, start = self.text, self.at
            char = text[start]
            self.count_work()
            if run := ordinary.match(text, start):
                self.at = run.end()
            elif char in ends and not depth:
                if ends is not WORD_ENDS or self.dialect.dash:
                    break
                if char in "<>" and text.startswith("(", start + 1):
                    self.at += 2
                    add(ProcessSubstitution(char, self._commands(), self.text[start : self.at]))
                    continue
                follows_mark = pending and pending[-1][-1] in "?*+@!"
                if not (char == "(" and follows_mark and (extglob or self.dialect.extglob)):
                    break
                self.at += 1
                add(Text("(", False))
                found += self.enclosed(Quoting.NONE, "()", bare)
                pending.append(")")
                continue
            elif char in "\\'\"`$" and (part := self._special(char, quoting)) is not None:
                if type(part) is Text and part.quoted == quoted:
                    pending += [part.text] * bool(part.text)
                else:
                    add(part)
                continue
            else:
                depth += (char == pair[:1]) - (char == pair[1:])
                self.at += 1
            pending.append(text[start : self.at])
            if bare is not None:
                bare.append((start, self.at))
        if pending:
            found.append(Text("".join(pending), quoted))
        return found

    def enclosed(
        self, quoting: Quoting, pair: str, bare: list[tuple[int, int]] | None = None
    ) -> list[Part]:
        """The opener has been read. Reads through its closer."""
        start = self.at
        with self.nested():
            parts = self.parts(quoting, pair[-1], pair if len(pair) == 2 else "", bare=bare)
        if self.at >= len(self.text):
            self.unclosed(pair[-1], start)
        self.at += 1
        return parts

    def _special(self, char: str, quoting: Quoting) -> Part | None:
        """None if the character is only text after all."""
        if char == "$":
            return self._dollar(quoting)
        if char == "`":
            return self._backquotes(quoting)
        if char == "\\":
            return self._escaped(quoting)
        if char == "'":
            return self._single_quoted(quoting)
        self.at += 1
        is_inner = quoting is Quoting.DEFAULT and not self.dialect.dash
        return self._double_quoted(Quoting.INNER if is_inner else Quoting.DOUBLE)

    def _escaped(self, quoting: Quoting) -> Text | None:
        following = self.text[self.at + 1 : self.at + 2]
        if not following:
            return None
        self.at += 2
        if following == "\n":
            return Text("", quoting is not Quoting.NONE)
        if quoting in (Quoting.NONE, Quoting.INNER) or following in quoting.value:
            return Text(following, True)
        return Text(f"\\{following}", True)

    def _single_quoted(self, quoting: Quoting) -> Text | None:
        hides_brace = quoting is Quoting.DEFAULT and not self.dialect.dash
        if quoting is not Quoting.NONE and not hides_brace:
            return None
        start = self.at
        end = self.text.find("'", start + 1)
        inside = self.text[start + 1 : max(end, 0)]
        if hides_brace:
            if start == self._closing_quote:
                return None
            if "}" not in inside or any(special in inside for special in '$`"\\'):
                self._closing_quote = end
                return None
        elif end < 0:
            self.unclosed("'", start)
        self.at = end + 1
        return Text(f"'{inside}'" if hides_brace else inside, True)

    def _double_quoted(self, quoting: Quoting = Quoting.DOUBLE) -> Part:
        parts = self.enclosed(quoting, '"')
        if not parts or (len(parts) == 1 and type(parts[0]) is Text):
            return parts[0] if parts else Text("", True)
        return Quoted(tuple(parts))

    def _backquotes(self, quoting: Quoting) -> Part:
        inside = _BACKQUOTED.match(self.text, self.at + 1) or self.unclosed("`", self.at)
        self.at, self.substitutions = inside.end(), self.substitutions + 1
        escapes = r'\\([$`\\"])' if quoting in (Quoting.DOUBLE, Quoting.INNER) else r"\\([$`\\])"
        return Substitution(re.sub(rf"\\\n|{escapes}", r"\1", inside[1]))

    def _commands(self) -> Node:
        self.substitutions += 1
        # It takes twice as much of Python's stack as the other constructs.
        with self.nested(), self.nested():
            outer, self.in_document = self.in_document, False
            body = self.substituted_commands()
            self.in_document = outer
        return body

    def _dollar(self, quoting: Quoting) -> Part | None:
        text, start, dash = self.text, self.at, self.dialect.dash
        at = start + 1
        while text.startswith("\\\n", at):
            at += 2
        if name := _SHORT_PARAMETER.match(text, at):
            self.at = name.end()
            return Parameter(name[0])
        following, self.at = text[at : at + 1], at + 1
        if following == "{":
            with self.nested():
                return self._braced(start, quoting)
        if following == "(":
            expression = self.arithmetic() if text.startswith("(", self.at) else None
            if expression is None:
                return Substitution(self._commands(), self.text[start : self.at])
            return Arithmetic(expression)
        if following == "[" and not dash:
            parts = self.enclosed(Quoting.ARITHMETIC, "[]")
            return Arithmetic(Word(text[at + 1 : self.at - 1], tuple(parts)))
        takes_quotes = quoting is Quoting.NONE or (
            quoting is Quoting.DEFAULT and not self.in_document
        )
        if takes_quotes and not dash:
            if following == '"':
                return self._double_quoted()
            if following == "'":
                inside = _ANSI_STRING.match(text, self.at) or self.unclosed("'", start)
                self.at = inside.end()
                value = unescape(inside[1], ANSI_C, self.dialect.utf8)[0]
                return Text(value.partition("\0")[0], True)
        self.at = start
        return None

    def arithmetic(self) -> Word | None:
        """At the second of two parentheses. None, and nothing read, if they do not close as one."""
        start = self.at
        self.at += 1
        parts = self.enclosed(Quoting.ARITHMETIC, "()")
        if not self.text.startswith(")", self.at):
            if self.dialect.dash:
                self.unclosed(")", start)
            self.at = start
            return None
        self.at += 1
        return make_word(self.text[start + 1 : self.at - 2], parts)

    def subscript(self) -> str:
        """At its opening bracket."""
        self.at = start = self.at + 1
        self.enclosed(Quoting.NONE, "[]")
        return self.text[start : self.at - 1]

    def _braced(self, start: int, quoting: Quoting) -> Part:
        parameter = self._parameter(quoting)
        if parameter is None or not self.text.startswith("}", self.at):
            self.parts(Quoting.NONE, "}")
            parameter = None
        if self.at >= len(self.text):
            self.unclosed("}", start)
        self.at += 1
        return parameter or BadSubstitution(self.text[start : self.at])

    def _parameter(self, quoting: Quoting) -> Parameter | None:
        head, dash, index = _HEAD.match(self.text, self.at), self.dialect.dash, None
        if head is None or (dash and head[1] == "!"):
            return None
        self.at, prefix, name = head.end(), head[1] or "", head[2]
        if not dash and self.text.startswith("[", self.at) and NAME.match(name):
            index = self.subscript()
            if not index:
                return None
        found = (_POSIX_OPERATOR if dash else _OPERATOR).match(self.text, self.at)
        if found is None:
            return Parameter(name, index, prefix)
        self.at, operator = found.end(), found[0]
        if prefix == "#" or (operator == "*" and (prefix != "!" or index)):
            return None
        if operator[-1] in "-=+?":
            first = self._argument(quoting if quoting is Quoting.NONE else Quoting.DEFAULT, "}")
            return Parameter(name, index, prefix, operator, first)
        if operator == ":":
            return self._slice(Parameter(name, index, prefix, operator))
        slash = operator == "//" and self.text.startswith("/", self.at)
        self.at += slash
        first, second = self._argument(Quoting.NONE, "/}" if operator[0] == "/" else "}"), None
        if slash:
            first = Word(f"/{first.raw}", (Text("/", True), *first.parts))
        if self.text.startswith("/", self.at):
            self.at += 1
            second = self._argument(Quoting.NONE, "}")
        return Parameter(name, index, prefix, operator, first, second)

    def _argument(self, quoting: Quoting, ends: str) -> Word:
        start = self.at
        parts = self.parts(quoting, ends)
        if self.text.startswith("~", start):
            parts = with_tildes(parts, after_colons=False)
        return make_word(self.text[start : self.at], parts)

    def _slice(self, parameter: Parameter) -> Parameter | None:
        start = self.at
        parts = self.parts(Quoting.ARITHMETIC, ":}", "()")
        # The colon of `a ? b : c` does not end the offset.
        while self.text.startswith(":", self.at) and (raw := self.text[start : self.at]):
            if raw.count("?") - raw.count("$?") <= raw.count(":") or len(raw) > 200:
                break
            self.at += 1
            parts += [Text(":", True), *self.parts(Quoting.ARITHMETIC, ":}", "()")]
        offset = make_word(self.text[start : self.at], parts)
        if not self.text.startswith(":", self.at):
            return parameter._replace(first=offset) if offset.raw else None
        self.at += 1
        return parameter._replace(first=offset, second=self._argument(Quoting.ARITHMETIC, "}"))
