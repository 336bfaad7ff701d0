"""Reading what stands between and around words: operators, assignments, redirects and aliases."""

import re
from collections.abc import Mapping
from typing import Final, NoReturn

from linuxops_env.host.formats.bash.scanner import WORD_ENDS, Dialect, Quoting, Scanner
from linuxops_env.host.formats.bash.syntax import (
    Assignment,
    ElementError,
    HereDocument,
    ParseError,
    Redirect,
    Text,
    Word,
)
from linuxops_env.host.formats.bash.words import make_word, with_tildes

MAX_ALIAS_GROWTH: Final = 100_000
_BLANKS: Final = re.compile(r"(?:[ \t]++|\\\n)*+(?:#[^\n]*+)?")
_BARE_WORD: Final = r"""[^ \t\n|&;()<>\\'"`$]++(?=[ \t\n|&;()<>]|\\\n[ \t\n]|\Z)"""
_TOKEN: Final = re.compile(
    rf";;&|;;|;&|&&|\|\||\|&|&>>?|<<[<-]?|>>|[<>]&|<>|>\||[<>](?!\()|[;&|()\n]|{_BARE_WORD}"
)
_DASH_TOKEN: Final = re.compile(rf";;|&&|\|\||<<-?|>>|[<>]&|<>|>\||[<>;&|()\n]|{_BARE_WORD}")
_REDIRECT: Final = re.compile(
    r"(?:([0-9]{1,9})|\{([A-Za-z_]\w*(?:\[\w+\])?)\})?(<<[<-]?|>>|[<>]&|<>|>\||[<>](?!\())|()()(&>>?)"
)
_DASH_REDIRECT: Final = re.compile(r"([0-9])?()(<<-?|>>|[<>]&|<>|>\||[<>])")
_ASSIGNMENT: Final = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)(?=\+?=|\[)")
_BROKEN_TOKEN: Final = re.compile(r"\w{1,64}+\+?\\\n(?=[\w=+])|[&|;<>]\\\n(?=[&|;<>])")
_MOST_SEARCHED: Final = 16_384
_DASH_NAMED: Final = ("then", "else", "elif", "fi", "do", "done", "esac", "{", "}", "in", "!")
_EQUALS: Final = re.compile(r"\+?=")
_DELIMITER_QUOTES: Final = re.compile(
    r"""\\\n|\\(.)|\$?'([^']*)'|\$?"((?:[^"\\]|\\.)*)\"""", re.DOTALL
)


class Tokens(Scanner):
    """`hit_end` says that more text could have changed what was read."""

    def __init__(
        self, text: str, at: int, line: int, dialect: Dialect, aliases: Mapping[str, str] = {}
    ) -> None:
        super().__init__(text, at, line, dialect)
        self._aliases, self._longest = aliases, len(text) + MAX_ALIAS_GROWTH
        # The aliases being expanded, with where the text of each ends.
        self._expanding: dict[str, int] = {}
        self._blank_alias_ends = -1
        self.documents: list[HereDocument] = []
        self.warnings: list[tuple[int, str]] = []
        self.in_substitution = 0
        self.hit_end = False
        self._peeked_at, self._peeked_text, self._peeked = -1, "", ""
        self._has_continuations = len(text) > _MOST_SEARCHED or "\\\n" in text

    def peek(self) -> str:
        """Skip blanks. Gives an operator or a bare word, `?` for another word, or "" at the end."""
        text = self.text
        # The parser asks several times at each place.
        if self.at == self._peeked_at and text is self._peeked_text:
            return self._peeked
        if text[self.at : self.at + 1] in " \t\\#":
            self.at = _BLANKS.match(text, self.at).end()  # type: ignore[union-attr]
        if self._has_continuations:
            text = self._join_token()
        if token := (_DASH_TOKEN if self.dialect.dash else _TOKEN).match(text, self.at):
            self._peeked_at, self._peeked_text, self._peeked = self.at, text, token[0]
            return token[0]
        self.hit_end |= self.at >= len(text)
        return "?" * (self.at < len(text))

    def _join_token(self) -> str:
        """Move a backslash and newline from inside a keyword, name or operator to before it."""
        while found := _BROKEN_TOKEN.match(self.text, self.at):
            self.work += len(self.text) >> 11
            self.count_work()
            self.text = f"{self.text[: self.at]}\\\n{found[0][:-2]}{self.text[found.end() :]}"
            self.at += 2
        return self.text

    def take(self, token: str) -> bool:
        if self.peek() != token:
            return False
        self.at += len(token)
        if token == "\n":
            self.count_work()
            if self.documents:
                self.read_documents()
        return True

    def expect(self, token: str) -> None:
        if not self.take(token):
            self.unexpected(token)

    def skip_newlines(self) -> str:
        while (token := self.peek()) == "\n":
            self.take(token)
        return token

    def unexpected(self, expected: str = "") -> NoReturn:
        token, at, line = self.peek(), self.at, self.line
        if self.dialect.dash:
            is_operator = token[:1] in ";&|()" or token in _DASH_NAMED
            name = "redirection" if token[:1] in "<>" else f'"{token}"' if is_operator else "word"
            name = {"": "end of file", "\n": "newline"}.get(token, name)
            hint = f' (expecting "{expected}")' if expected else ""
            raise ParseError(f"{name} unexpected{hint}", line + (token == "\n"))
        if not token:
            line += not self.text.endswith("\n")
            if self.in_substitution:
                raise ParseError("unexpected EOF while looking for matching `)'", line)
            raise ParseError("syntax error: unexpected end of file", line)
        if token == "?" and (word := self.word()):
            token = word.raw
        token = "newline" if token == "\n" else token
        raise ParseError(f"syntax error near unexpected token `{token}'", line, token, at)

    def required_word(self) -> Word:
        if not self.peek() and not self.dialect.dash:
            message = "syntax error near unexpected token `newline'"
            raise ParseError(message, self.line, "newline", self.at)
        return self.word() or self.unexpected()

    def expand_alias(self, *, is_command: bool) -> None:
        """Put an alias's text in place of its name, if the next word is one that is looked up."""
        while self._aliases:
            name, start = self.peek(), self.at
            if 0 <= self._blank_alias_ends <= start:
                is_command, self._blank_alias_ends = True, -1
            if not is_command or name not in self._aliases or self._expanding.get(name, 0) > start:
                return
            value = self._aliases[name]
            growth, self.work = len(value) - len(name), self.work + 1 + (len(self.text) >> 10)
            self.text = self.text[:start] + value + self.text[start + len(name) :]
            if len(self.text) > self._longest or self.work > self._most_work + MAX_ALIAS_GROWTH:
                raise ParseError("alias expansion is too long", self.line)
            ends = {other: end + growth for other, end in self._expanding.items() if end > start}
            self._expanding = {**ends, name: start + len(value)}
            if value.endswith((" ", "\t")):
                self._blank_alias_ends = start + len(value)
            elif self._blank_alias_ends > start:
                self._blank_alias_ends += growth

    # Assignments

    def assignment(self) -> Assignment | None:
        """Before a command."""
        head = _ASSIGNMENT.match(self.text, self.at)
        return head and self._assigned(head[1])

    def assignment_argument(self) -> Assignment | None:
        """After a command such as `declare`."""
        start, assignment = self.at, self.assignment()
        return assignment and self._with_braces(assignment, start)

    def _with_braces(self, assignment: Assignment, start: int) -> Assignment:
        raw = assignment.raw
        if assignment.value is None or "{" not in raw or not ("," in raw or ".." in raw):
            return assignment
        end, self.at = self.at, start
        word = self.word()
        if word is not None and word.mask and self.at == end:
            assignment = assignment._replace(as_word=word)
        self.at = end
        return assignment

    def _assigned(self, name: str) -> Assignment | None:
        start, index, dash = self.at, None, self.dialect.dash
        self.at += len(name)
        if self.text.startswith("[", self.at) and not dash:
            index = self.subscript()
        equals = _EQUALS.match(self.text, self.at)
        if equals is None or (dash and equals[0] != "="):
            self.at = start
            return None
        self.at, appends = equals.end(), equals[0] == "+="
        if name and not dash and self.text.startswith("(", self.at):
            elements = self._elements()
            if self.text[self.at : self.at + 1] in WORD_ENDS:
                listed = " ".join(element.raw for element in elements)
                raw = f"{self.text[start : equals.end()]}({listed})"
                return Assignment(raw, name, index, appends, None, elements)
            opening = [Text(self.text[equals.end() : self.at], True)]
        else:
            opening = []
        parts = with_tildes([*opening, *self.parts(Quoting.NONE, WORD_ENDS)], after_colons=True)
        value = make_word(self.text[equals.end() : self.at], parts)
        return Assignment(self.text[start : self.at], name, index, appends, value)

    def _elements(self) -> tuple[Word | Assignment, ...]:
        start, elements = self.at, list[Word | Assignment]()
        self.at += 1
        with self.nested():
            while (token := self.skip_newlines()) != ")":
                if not token:
                    self.unclosed(")", start)
                elements.append(self._element(token))
        self.at += 1
        return tuple(elements)

    def _element(self, token: str) -> Word | Assignment:
        start = self.at
        if self.text.startswith("[", start) and (keyed := self._assigned("")):
            return self._with_braces(keyed, start)
        if word := self.word():
            return word
        message = f"syntax error near unexpected token `{token}'"
        raise ElementError(message, self.line, token, start)

    # Redirects

    def redirect(self) -> Redirect | None:
        found = (_DASH_REDIRECT if self.dialect.dash else _REDIRECT).match(self.text, self.at)
        if found is None:
            return None
        self.at, operator = found.end(), found[found.lastindex or 0]
        fd, target = int(found[1]) if found[1] else None, self.required_word()
        if operator not in ("<<", "<<-"):
            return Redirect(fd, found[2] or "", operator, target)
        delimiter = _DELIMITER_QUOTES.sub(lambda m: "".join(m.groups("")), target.raw)
        is_quoted = delimiter != target.raw.replace("\\\n", "")
        self.documents.append(HereDocument(delimiter, is_quoted, operator == "<<-"))
        self.substitutions += not is_quoted
        return Redirect(fd, found[2] or "", operator, target, self.documents[-1])

    def read_documents(self) -> None:
        documents, self.documents = self.documents, []
        for document in documents:
            began = self.line - (self.text[self.at - 1] == "\n")
            if not self._read_document(document):
                self.hit_end = True
                wanted = f"delimited by end-of-file (wanted `{document.delimiter}')"
                last = self.line - self.text.endswith("\n")
                self.warnings.append((last, f"warning: here-document at line {began} {wanted}"))

    def _read_document(self, document: HereDocument) -> bool:
        text, lines, carried, is_closed = self.text, [], "", False
        while self.at < len(text) and not is_closed:
            start, end = self.at, text.find("\n", self.at) + 1 or len(text) + 1
            line, self.at = text[start : end - 1], min(end, len(text))
            backslashes = len(line) - len(line.rstrip("\\"))
            if backslashes % 2 and not document.is_quoted and self.at < len(text):
                carried += line[:-1]
                continue
            line, carried = carried + line, ""
            line = line.lstrip("\t") if document.strips_tabs else line
            is_closed = line == document.delimiter
            if self.in_substitution and line.startswith(f"{document.delimiter})"):
                self.at, is_closed = end - 1 - len(line) + len(document.delimiter), True
            lines += [] if is_closed else [line, "\n"]
        self.work += len(lines) >> 3
        document.text = "".join(lines)
        return is_closed
