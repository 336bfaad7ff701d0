"""The grammar of sudoers(5). As in sudo, a line with a mistake is reported and left out."""

import re
from collections.abc import Callable, Iterator
from typing import Final, NamedTuple, NoReturn

from linuxops_env.host.formats.parse_cache import file_cache
from linuxops_env.host.formats.sudo_defaults import setting_fault

_BLANK: Final = re.compile(r"(?:[ \t\r]|\\[ \t\r]*\n)*(?:#(?!-?\d)[^\n]*)?")
_WORD: Final = re.compile(r'"[^"\n]*"|(?:%:)?(?:\\[^\n]|[^\s!=:,()>\\"])+')
_PATH: Final = re.compile(r"\^(?:\\[^\n]|[^\s#\\$])*\$|(?:/|sudoedit\b)(?:\\[^\n]|[^\s=:,#\\])*")
_ARGUMENT: Final = re.compile(r"(?:\\[^\n]|[^\s:,#\\])+")
_REGEX_ARGUMENTS: Final = re.compile(r"\^(?:\\[^\n]|[^\n#\\$])*\$")
_SETTING: Final = re.compile(r"[a-z_]+")
_VALUE: Final = re.compile(r'"(?:\\.|[^"\\\n])*"|(?:\\[^\n]|[^\s,#\\"])+', re.DOTALL)
_DIGEST: Final = re.compile(r"sha(?:224|256|384|512)[ \t]*:[ \t]*[\w+/=]+")
_TAG: Final = re.compile(
    r"(NO)?(PASSWD|EXEC|SETENV|LOG_INPUT|LOG_OUTPUT|MAIL|FOLLOW|INTERCEPT)[ \t]*:"
)
_OPTION: Final = re.compile(r"(CWD|CHROOT|TIMEOUT|NOTBEFORE|NOTAFTER|ROLE|TYPE)[ \t]*=")
_INCLUDE: Final = re.compile(r'[ \t]*[@#]include(dir)?[ \t]+("[^"\n]*"|\S+)')
_DEFAULTS: Final = re.compile(r"Defaults(?:[:@>!]|\b)")
_ALIAS_KIND: Final = re.compile(r"(User|Runas|Host|Cmnd|Cmd)_Alias\b")
_REST_OF_LINE: Final = re.compile(r"(?:\\[ \t\r]*\n|[^\n])*")
ALIAS_NAME: Final = re.compile(r"(?!ALL$)[A-Z][A-Z0-9_]*")


class Member(NamedTuple):
    """An item of a list. Only a command has `arguments`, and with None it may be given any."""

    name: str
    negated: bool = False
    arguments: str | None = None
    has_digest: bool = False


Members = tuple[Member, ...]


class Runas(NamedTuple):
    users: Members
    groups: Members


class Grant(NamedTuple):
    """One command of a rule, with what it inherits from the left. A tag that is off is "NO"."""

    runas: Runas | None
    tags: dict[str, str]
    command: Member


class Rule(NamedTuple):
    users: Members
    hosts: Members
    grants: tuple[Grant, ...]


class Default(NamedTuple):
    """`scope` is one of `:@>!` or empty, and `operator` one of `! = += -=` or empty."""

    scope: str
    binding: Members
    name: str
    operator: str
    value: str


class Alias(NamedTuple):
    kind: str
    name: str
    members: Members
    place: str
    # Where the definition ends, and that line with a mark there.
    end: str
    quotation: str


class AliasUse(NamedTuple):
    kind: str
    name: str
    place: str


class Include(NamedTuple):
    path: str
    is_directory: bool


class Mistake(NamedTuple):
    """`text` starts with the line and column, and may go on to quote the line."""

    text: str


Statement = Rule | Default | Alias | AliasUse | Include | Mistake


class _SyntaxError(Exception):
    pass


def unescape(text: str) -> str:
    return re.sub(r"\\([,:= \t#\\])", r"\1", text)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.references: list[AliasUse] = []
        self._counted = (0, 1)

    def statements(self) -> Iterator[Statement]:
        while self.at < len(self.text):
            self.references = []
            try:
                found = self.line()
                if self.peek() not in ("\n", ""):
                    self.fail()
                yield from (*found, *self.references)
            except _SyntaxError as error:
                yield from map(Mistake, error.args)
            self.match(_REST_OF_LINE)
            self.at += 1

    # Tokens

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found

    def peek(self) -> str:
        self.match(_BLANK)
        return self.text[self.at : self.at + 1]

    def token(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self.peek()
        return self.match(pattern)

    def need(self, pattern: re.Pattern[str]) -> str:
        return (self.token(pattern) or self.fail())[0]

    def accept(self, symbol: str) -> bool:
        self.peek()
        found = self.text.startswith(symbol, self.at)
        self.at += len(symbol) * found
        return found

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            self.fail()

    def negated(self) -> bool:
        odd = False
        while self.accept("!"):
            odd = not odd
        return odd

    def place(self) -> str:
        counted_to, line = self._counted
        line += self.text.count("\n", counted_to, self.at)
        self._counted = (self.at, line)
        column = self.at - self.text.rfind("\n", 0, self.at)
        return f"{line}:{column}"

    def quotation(self, width: int) -> str:
        start, end = self.text.rfind("\n", 0, self.at) + 1, self.text.find("\n", self.at)
        return f"{self.text[start:end]}\n{' ' * (self.at - start)}{'^'.ljust(width, '~')}"

    def fail(self, message: str = "syntax error", width: int = 0) -> NoReturn:
        # sudo reads a command to its end before it finds that none belongs here.
        word = None if width or self.path_and_arguments() else _WORD.match(self.text, self.at)
        quotation = self.quotation(len(word[0]) if word else width)
        raise _SyntaxError(f"{self.place()}: {message}\n{quotation}")

    # Grammar

    def line(self) -> list[Statement]:
        if include := self.match(_INCLUDE):
            return [Include(include[2].strip('"'), bool(include[1]))]
        if self.peek() in ("\n", ""):
            return []
        if defaults := self.match(_DEFAULTS):
            return self.defaults(defaults[0].removeprefix("Defaults"))
        found: list[Statement] = []
        if kind := self.match(_ALIAS_KIND):
            while not found or self.accept(":"):
                found.append(self.alias(kind[1].replace("Cmd", "Cmnd")))
            return found
        users = self.members("User")
        while not found or self.accept(":"):
            try:
                hosts = self.members("Host")
                self.expect("=")
            except _SyntaxError as error:
                # After a colon, sudo meets the end of the line twice.
                twice = found and self.peek() == "\n"
                raise _SyntaxError(*error.args * (2 if twice else 1)) from None
            found.append(Rule(users, hosts, self.grants()))
        return found

    def listed(self, item: Callable[[], Member]) -> Members:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return tuple(items)

    def members(self, kind: str) -> Members:
        return self.listed(self.command if kind == "Cmnd" else lambda: self.member(kind))

    def member(self, kind: str) -> Member:
        negated = self.negated()
        if self.peek() == "/":
            self.fail()
        name = self.need(_WORD)
        if ALIAS_NAME.fullmatch(name):
            self.references.append(AliasUse(kind, name, self.place()))
        return Member(unescape(name.strip('"')), negated)

    def path_and_arguments(self, *, bare: bool = False) -> tuple[str, str | None] | None:
        path = self.token(_PATH)
        if path is None:
            return None
        arguments = []
        while not bare and (word := self.token(_REGEX_ARGUMENTS) or self.token(_ARGUMENT)):
            arguments.append(word[0])
        return path[0], " ".join(arguments) or None

    def command(self, *, bare: bool = False) -> Member:
        has_digest, negated = bool(self.token(_DIGEST)), self.negated()
        if (path := _PATH.match(self.text, self.at)) and path[0].endswith("/sudoedit"):
            self.fail("sudoedit should not be specified with a path", len(path[0]))
        if found := self.path_and_arguments(bare=bare):
            return Member(found[0], negated, found[1], has_digest)
        word = _WORD.match(self.text, self.at)
        if word and word[0] not in ("ALL", "list") and not ALIAS_NAME.fullmatch(word[0]):
            self.fail("expected a fully-qualified path name")
        return self.member("Cmnd")._replace(negated=negated)

    def alias(self, kind: str) -> Alias:
        self.peek()
        place, word = self.place(), _WORD.match(self.text, self.at)
        if not word or not ALIAS_NAME.fullmatch(word[0]):
            self.fail()
        self.at = word.end()
        self.expect("=")
        members = self.members(kind)
        return Alias(kind, word[0], members, place, self.place(), self.quotation(1))

    def grants(self) -> tuple[Grant, ...]:
        grants: list[Grant] = []
        runas, tags = None, dict[str, str]()
        while not grants or self.accept(","):
            if self.accept("("):
                users = () if self.peek() in (":", ")") else self.members("Runas")
                has_groups = self.accept(":") and self.peek() != ")"
                runas = Runas(users, self.members("Runas") if has_groups else ())
                self.expect(")")
            while option := self.token(_OPTION):
                tags[option[1]] = self.need(_VALUE)
            while tag := self.token(_TAG):
                tags[tag[2]] = tag[1] or ""
            grants.append(Grant(runas, dict(tags), self.command()))
        return tuple(grants)

    def defaults(self, scope: str) -> list[Statement]:
        binding: Members = ()
        if scope == "!":
            binding = self.listed(lambda: self.command(bare=True))
        elif scope:
            binding = self.members({":": "User", "@": "Host", ">": "Runas"}[scope])
        found: list[Statement] = []
        while not found or self.accept(","):
            negated, name = self.negated(), self.need(_SETTING)
            operator = "!" if negated else next(filter(self.accept, ("=", "+=", "-=")), "")
            self.peek()
            place = self.place()
            if self.peek() == '"' and not _VALUE.match(self.text, self.at):
                self.at = self.text.index("\n", self.at)
                self.fail("unexpected line break in string")
            value = unescape(self.need(_VALUE).strip('"')) if operator.endswith("=") else ""
            fault = setting_fault(name, operator, value)
            found.append(
                Mistake(f"{place}: {fault}")
                if fault
                else Default(scope, binding, name, operator, value)
            )
        return found


@file_cache(64)
def parse_sudoers(text: str) -> tuple[Statement, ...]:
    return tuple(_Parser(text if text.endswith("\n") else f"{text}\n").statements())
