"""The grammar of commands. A script is parsed one line of commands at a time, as it runs."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Final, NamedTuple

from linuxops_env.host.formats.bash import syntax
from linuxops_env.host.formats.bash.conditions import parse_condition
from linuxops_env.host.formats.bash.scanner import NAME, Dialect, Quoting
from linuxops_env.host.formats.bash.syntax import (
    NOTHING,
    Assignment,
    Node,
    ParseError,
    Redirect,
    Text,
    Word,
)
from linuxops_env.host.formats.bash.tokens import Tokens
from linuxops_env.host.formats.bash.words import make_word, with_tildes

MAX_CACHED_TEXT: Final = 16_384
MAX_CACHED_BYTES: Final = 64 * 2**20
# What a word or construct takes in a tree.
_NODE_BYTES: Final = 200

_COMMAND_WORK: Final = 2
KEYWORDS: Final = (
    "if", "then", "else", "elif", "fi", "case", "esac", "for", "select", "while", "until", "do",
    "done", "in", "function", "time", "{", "}", "!", "[[", "]]", "coproc",
)  # fmt: skip
DASH_KEYWORDS: Final = frozenset(KEYWORDS) - {"select", "function", "time", "[[", "]]", "coproc"}
DECLARATIONS: Final = frozenset({"declare", "typeset", "local", "export", "readonly", "alias"})
_CLOSERS: Final = frozenset(
    {"", "then", "else", "elif", "fi", "esac", "do", "done", "}", ")", ";;", ";&", ";;&"}
)
_SEPARATORS: Final = frozenset({"", "\n", ";", "&", "&&", "||", "|", "|&", ")", ";;", ";&", ";;&"})
_OPENERS: Final = frozenset({"{", "(", "if", "while", "until", "for", "select", "case", "[["})
_ARRAY_ARGUMENT: Final = re.compile(r"\w+\+?=\(")
_ALL_ARGUMENTS: Final = Word('"$@"', (syntax.Quoted((syntax.Parameter("@"),)),))
_ERRORS_TOO: Final = Redirect(2, "", ">&", Word("1", (Text("1", False),), "1"))


class Parsed(NamedTuple):
    """`text` is new if an alias was expanded, and `at` and `line` say where the rest begins."""

    command: Node | None
    text: str
    at: int
    line: int
    work: int
    hit_end: bool
    is_last: bool
    warnings: tuple[tuple[int, str], ...]


class Parser(Tokens):
    def next_line(self) -> Parsed:
        try:
            return self._next_line()
        except ParseError as error:
            error.work = self.work
            raise

    def _next_line(self) -> Parsed:
        commands: list[Node] = []
        self.expand_alias(is_command=True)
        while self.peek() not in ("", "\n") or (not commands and self.skip_newlines()):
            if not self._add_command(commands):
                break
            self.expand_alias(is_command=True)
        if not self.take("\n") and self.peek():
            self.unexpected()
        self.read_documents()
        at, line, hit_end = self.at, self.line, self.hit_end
        command = _sequence(commands) if commands else None
        is_last = not self.skip_newlines()
        return Parsed(command, self.text, at, line, self.work, hit_end, is_last, (*self.warnings,))

    def substituted_commands(self) -> Node:
        outer, self.documents = self.documents, []
        self.in_substitution += 1
        body = self._list(may_be_empty=True)
        self.expect(")")
        self.in_substitution -= 1
        self.documents = outer + self.documents
        return body

    # Lists

    def _add_command(self, commands: list[Node]) -> bool:
        """Whether a separator followed it."""
        command = self._and_or()
        if self.take("&"):
            commands.append(syntax.Background(command))
            return True
        commands.append(command)
        return self.take(";")

    def _list(self, closer: str = "", *, may_be_empty: bool = False) -> Node:
        commands: list[Node] = []
        while True:
            self.skip_newlines()
            self.expand_alias(is_command=True)
            if self.peek() in _CLOSERS or not (self._add_command(commands) or self.peek() == "\n"):
                break
        if not commands and not may_be_empty:
            self.unexpected("" if self.peek() else closer)
        return _sequence(commands)

    def _and_or(self) -> Node:
        commands, operators = [self._pipeline()], []
        while (operator := self.peek()) in ("&&", "||"):
            self.take(operator)
            self.skip_newlines()
            operators.append(operator)
            commands.append(self._pipeline())
        return syntax.AndOr(tuple(commands), tuple(operators)) if operators else commands[0]

    def _pipeline(self) -> Node:
        self.expand_alias(is_command=True)
        token = self.peek()
        if token == "!" and not (self.dialect.extglob and self.text.startswith("!(", self.at)):
            self.take(token)
            if self.dialect.dash and self.peek() == "!":
                self.unexpected()
            with self.nested():
                return syntax.Negated(self._optional_pipeline())
        if token == "time" and not self.dialect.dash:
            self.take(token)
            portable = self.take("-p")
            self.take("--")
            with self.nested():
                return syntax.Timed(self._optional_pipeline(), portable)
        commands = [self._command()]
        while (operator := self.peek()) in ("|", "|&"):
            self.take(operator)
            if operator == "|&":
                commands[-1] = _with_redirects(commands[-1], [_ERRORS_TOO], self.line, False)
            self.skip_newlines()
            self.expand_alias(is_command=True)
            commands.append(self._command())
        return syntax.Pipeline(tuple(commands), self.line) if commands[1:] else commands[0]

    def _optional_pipeline(self) -> Node:
        return NOTHING if self.peek() in ("", "\n", ";") else self._pipeline()

    # Commands

    def _is_keyword(self, token: str) -> bool:
        return token == "(" or token in (DASH_KEYWORDS if self.dialect.dash else KEYWORDS)

    def _command(self) -> Node:
        token = self.peek()
        if not self._is_keyword(token) or token == "time" or self.text.startswith("!(", self.at):
            return self._simple()
        with self.nested():
            if token == "function":
                self.take(token)
                name = self.required_word()
                if re.compile(r"[ \t]*\([ \t]*\)").match(self.text, self.at):
                    self.take("(")
                    self.take(")")
                return self._definition(name)
            if token == "coproc":
                return self._coprocess()
            return self._compound()

    def _compound(self) -> Node:
        token, line = self.peek(), self.line
        if token not in _OPENERS:
            self.unexpected()
        self.take(token)
        body = self._compound_body(token, line)
        redirects, before = [], self.substitutions
        while self.peek() and (redirect := self.redirect()):
            redirects.append(redirect)
        if not redirects:
            return body
        return _with_redirects(body, redirects, self.line, self.substitutions > before)

    def _compound_body(self, opener: str, line: int) -> Node:
        before = self.substitutions
        if opener == "[[":
            test = parse_condition(self)
            return syntax.Conditional(test, self.line, self.substitutions > before)
        is_double = opener == "(" and self.text.startswith("(", self.at) and not self.dialect.dash
        if is_double and (expression := self.arithmetic()) is not None:
            return syntax.ArithmeticCommand(expression, line, self.substitutions > before)
        if opener == "(":
            return syntax.Subshell(self._list_until(")"), self.line)
        if opener == "{":
            return syntax.Group(self._list_until("}"))
        if opener == "if":
            return self._if()
        if opener == "case":
            return self._case(line)
        if opener in ("for", "select"):
            return self._for(opener, line)
        return syntax.While(self._list_until("do"), self._list_until("done"), opener == "until")

    def _list_until(self, closer: str) -> Node:
        body = self._list(closer)
        self.expect(closer)
        return body

    def _if(self) -> Node:
        branches = [(self._list_until("then"), self._list())]
        while self.take("elif"):
            branches.append((self._list_until("then"), self._list()))
        otherwise = self._list() if self.take("else") else None
        self.expect("fi")
        return syntax.If(tuple(branches), otherwise)

    def _for(self, keyword: str, line: int) -> Node:
        before, dash = self.substitutions, self.dialect.dash
        self.peek()
        if keyword == "for" and self.text.startswith("((", self.at) and not dash:
            return self._counting_for(line)
        self.expand_alias(is_command=False)
        name = self.word() if self.peek() else None
        if dash and not (name and NAME.fullmatch(name.raw)):
            raise ParseError("Bad for loop variable", line)
        name, words = name or self.required_word(), [_ALL_ARGUMENTS]
        self.expand_alias(is_command=False)
        if not self.take(";") and self.skip_newlines() == "in":
            self.take("in")
            words = []
            self.expand_alias(is_command=False)
            while self.peek() not in (";", "\n"):
                words.append(self.word() or self.unexpected())
                self.expand_alias(is_command=False)
            self.take(";")
        waits = self.substitutions > before
        return syntax.For(keyword, name.raw, tuple(words), self._loop_body(), line, waits)

    def _counting_for(self, line: int) -> Node:
        before, expressions = self.substitutions, []
        self.at += 2
        for ending in (";", ";", "))"):
            self.peek()
            start = self.at
            parts = self.parts(Quoting.ARITHMETIC, ";)", "()")
            if not self.text.startswith(ending, self.at):
                raise ParseError("syntax error: arithmetic expression required", line)
            expressions.append(make_word(self.text[start : self.at], parts))
            self.at += len(ending)
        self.take(";")
        waits = self.substitutions > before
        return syntax.CountingFor(tuple(expressions), self._loop_body(), line, waits)

    def _loop_body(self) -> Node:
        self.skip_newlines()
        if not self.dialect.dash and self.take("{"):
            return self._list_until("}")
        self.expect("do")
        return self._list_until("done")

    def _case(self, line: int) -> Node:
        before, items = self.substitutions, []
        word = self.required_word()
        waits = self.substitutions > before
        self.skip_newlines()
        self.expect("in")
        while self.skip_newlines() != "esac":
            self.take("(")
            before = self.substitutions
            patterns = [self._pattern()]
            while self.take("|"):
                patterns.append(self._pattern())
            self.expect(")")
            waits |= self.substitutions > before
            body, ending = self._list(may_be_empty=True), self.peek()
            if ending in (";;", ";&", ";;&"):
                self.take(ending)
            elif ending != "esac":
                self.unexpected(";;")
            items.append(syntax.CaseItem(tuple(patterns), body, ending.replace("esac", ";;")))
        self.take("esac")
        return syntax.Case(word, tuple(items), line, waits)

    def _pattern(self) -> Word:
        self.peek()
        return self.word() or self.unexpected(")")

    def _definition(self, name: Word) -> Node:
        line, start, work = self.line, self.at, self.work
        self.skip_newlines()
        self.expand_alias(is_command=True)
        if self.dialect.dash and not NAME.fullmatch(name.raw):
            raise ParseError("Bad function name", line)
        with self.nested():
            body = self._command() if self.dialect.dash else self._compound()
        size = 2 * (self.at - start) + _NODE_BYTES * (self.work - work)
        return syntax.Definition(name, body, line, size)

    def _coprocess(self) -> Node:
        self.take("coproc")
        name, start = self.peek(), self.at
        if NAME.fullmatch(name) and name not in _OPENERS:
            self.take(name)
            if self.peek() in _OPENERS:
                return syntax.Coprocess(name, self._compound())
            self.at = start
        return syntax.Coprocess("COPROC", self._command())

    def _simple(self) -> Node:
        assignments: list[Assignment] = []
        words: list[Word | Assignment] = []
        redirects: list[Redirect] = []
        before, line, name = self.substitutions, 0, ""
        self.work += _COMMAND_WORK
        while True:
            self.expand_alias(is_command=not words)
            token = self.peek()
            if token in _SEPARATORS:
                break
            if (token[0] in "<>&{" or token.isdigit()) and (redirect := self.redirect()):
                redirects.append(redirect)
            elif not words and (assignment := self.assignment()):
                assignments.append(assignment)
            elif self._takes_assignment(name) and (assignment := self.assignment_argument()):
                words.append(assignment)
            elif word := self.word():
                name = word.raw if not words else name
                words.append(word)
            elif len(words) == 1 and not (assignments or redirects) and self.take("("):
                if not self.peek() and not self.dialect.dash:
                    self.required_word()
                self.expect(")")
                return self._definition(Word(name, ()))
            elif self.peek() not in _SEPARATORS:
                self.unexpected()
            # bash notes the line once it has looked one word ahead.
            if not line or len(words) + len(assignments) + len(redirects) <= 1 + bool(name):
                line = self.line
        if not line:
            self.unexpected()
        waits = self.substitutions > before
        return syntax.Simple(tuple(assignments), tuple(words), tuple(redirects), line, waits)

    def _takes_assignment(self, name: str) -> bool:
        if name in DECLARATIONS:
            return True
        return name in ("eval", "let") and _ARRAY_ARGUMENT.match(self.text, self.at) is not None


def _sequence(commands: list[Node]) -> Node:
    return commands[0] if len(commands) == 1 else syntax.Sequence(tuple(commands))


def _with_redirects(command: Node, redirects: list[Redirect], line: int, waits: bool) -> Node:
    if isinstance(command, syntax.Simple | syntax.Redirected):
        return command._replace(redirects=(*command.redirects, *redirects))
    return syntax.Redirected(command, tuple(redirects), line, waits)


class _Cache:
    """It is bounded by the size of its trees, which a count of them would not do."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str, int, int, Dialect], Parsed] = {}
        self._size = 0

    def parse(self, text: str, at: int, line: int, dialect: Dialect) -> Parsed:
        key = (text, at, line, dialect)
        parsed = self._lines.get(key)
        if parsed is None:
            parsed = Parser(text, at, line, dialect).next_line()
            self._size += 2 * (parsed.at - at if at else len(text)) + _NODE_BYTES * (
                2 + parsed.work
            )
            if self._size > MAX_CACHED_BYTES:
                self._lines, self._size = {}, 0
            self._lines[key] = parsed
        return parsed


_CACHE: Final = _Cache()


def parse_next(
    text: str, at: int, line: int, dialect: Dialect, aliases: Mapping[str, str]
) -> Parsed:
    """The commands on the next line that has any. Raises ParseError."""
    if aliases or len(text) > MAX_CACHED_TEXT:
        return Parser(text, at, line, dialect, aliases).next_line()
    return _CACHE.parse(text, at, line, dialect)


def _parse_text(text: str, quoting: Quoting, dialect: Dialect, line: int) -> Word:
    parser = Parser(text, 0, line, dialect)
    parser.in_document = quoting is Quoting.DOCUMENT
    parts = parser.parts(quoting, "")
    return make_word(text, with_tildes(parts, after_colons=False))


_parse_short_text = lru_cache(maxsize=512)(_parse_text)


def parse_text(text: str, quoting: Quoting, dialect: Dialect, line: int = 1) -> Word:
    """All of a text as one word, blanks and all: a here-document, a subscript or a prompt."""
    is_short = len(text) <= MAX_CACHED_TEXT // 8
    return (_parse_short_text if is_short else _parse_text)(text, quoting, dialect, line)


def parse_assignment(text: str, dialect: Dialect) -> Assignment | None:
    """If the text is exactly one."""
    parser = Parser(text, 0, 1, dialect)
    assignment = parser.assignment()
    return assignment if parser.at == len(text) else None
