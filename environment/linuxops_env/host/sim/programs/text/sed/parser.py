"""Reads a sed script, with GNU sed's complaints at GNU sed's places."""

import re
from functools import lru_cache
from typing import Final

from linuxops_env.host.sim.libc.regexes import (
    Dialect,
    Regex,
    RegexError,
    UnsupportedRegexError,
    compile_regex,
)
from linuxops_env.host.sim.libc.regexes.posix_syntax import CONFUSING_BRACKET
from linuxops_env.host.sim.programs.text.sed.scanner import Scanner
from linuxops_env.host.sim.programs.text.sed.script import (
    BAD_USAGE,
    Address,
    Command,
    Kind,
    Script,
    SedError,
    Source,
    Substitution,
    Syntax,
)
from linuxops_env.host.sim.programs.text.sed.substitution import parse_replacement

_BETWEEN_COMMANDS: Final = re.compile(r"[\s;]*+", re.ASCII)
_TEXT: Final = re.compile(r"((?:[^\\\n]|\\.)*+)(\\?)\n?", re.DOTALL)
_GNU_ESCAPE: Final = re.compile(r"\[\^?+\]?+[^\]]*+\]?|\\(.)", re.DOTALL)
_EXPECTED_BACKSLASH: Final = "expected \\ after `a', `c' or `i'"
_UNTERMINATED_S: Final = "unterminated `s' command"
_UNTERMINATED_Y: Final = "unterminated `y' command"
_SANDBOXED: Final = "e/r/w commands disabled in sandbox mode"
_MAX_COST: Final = 2_000_000
_MAX_CACHED_BYTES: Final = 2000


class _Parser:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._commands: list[Command] = []
        self._labels: dict[str, int] = {}
        self._blocks: list[tuple[Command, Scanner, int]] = []
        self._written: dict[str, None] = {}
        # An a, i or c whose text goes on in the next source, and the text so far.
        self._unfinished: tuple[Command, str] | None = None
        self._cost = 0

    def parse(self, sources: tuple[Source, ...]) -> Script:
        expressions = 0
        for source in sources:
            expressions += source.path is None
            self._in = scanner = Scanner(source, expressions, self._syntax)
            if self._unfinished:
                self._text(*self._unfinished)
            while scanner.scan(_BETWEEN_COMMANDS).end() < len(scanner.text):
                self._command()
        if self._blocks:
            _, scanner, at = self._blocks[-1]
            raise SedError(f"{scanner.place(at)}: unmatched `{{'", BAD_USAGE)
        if self._unfinished:
            self._unfinished[0].text = self._unfinished[1]
        for command in reversed(self._commands):
            if command.name in "btT":
                if command.text and command.text not in self._labels:
                    raise SedError(f"can't find label for jump to `{command.text}'")
                command.number = self._labels.get(command.text, len(self._commands))
        quiet = sources[0].text.startswith(b"#n")
        place = self._in.place(len(self._in.text))
        return Script(self._commands, quiet, list(self._written), self._cost, place)

    def _regex(self, pattern: str, flags: str) -> Regex | None:
        syntax = self._syntax
        if not pattern:
            if flags:
                self._in.fail("cannot specify modifiers on empty regexp")
            return None
        pattern = self._in.unescaped(pattern)
        if syntax.posix:
            gnu = "wWsSbB<>`'" + ("" if syntax.extended else "+?|")
            pattern = _GNU_ESCAPE.sub(lambda m: m[1] if m[1] and m[1] in gnu else m[0], pattern)
        try:
            regex = compile_regex(
                pattern,
                Dialect.EXTENDED if syntax.extended else Dialect.BASIC,
                ignore_case="I" in flags,
                multiline="M" in flags and syntax.end == "\n",
                dot_all="M" not in flags,
                utf8=syntax.utf8,
            )
        except UnsupportedRegexError:
            raise
        except RegexError as error:
            self._in.fail(error.message)
        if CONFUSING_BRACKET in regex.warnings:
            raise SedError(CONFUSING_BRACKET)
        self._cost += regex.compile_cost
        if self._cost > _MAX_COST:
            raise UnsupportedRegexError("a script with patterns of this size")
        return regex

    def _address(self) -> Address | None:
        scanner, gnu = self._in, not self._syntax.posix
        char = scanner.takes("/\\$0123456789" + "+~" * gnu)
        if char in ("/", "\\"):
            delimiter = char if char == "/" else scanner.delimiter()
            pattern = scanner.delimited(delimiter, "unterminated address regex", regex=True)
            flags = ""
            while flag := scanner.takes("IM" * gnu):
                flags += flag
            return Address(Kind.REGEX, regex=self._regex(pattern, flags))
        if char in ("+", "~"):
            step = scanner.number()
            return Address(Kind.MULTIPLE if char == "~" and step else Kind.MORE, step=step)
        if not char.isdigit():
            return Address(Kind.LAST) if char else None
        scanner.back(char)
        number = scanner.number()
        step = scanner.number() if scanner.takes("~" * gnu) else 0
        return Address(Kind.EVERY if step else Kind.LINE, number, step)

    def _command(self) -> None:
        scanner, posix, first, last = self._in, self._syntax.posix, self._address(), None
        if first and first.kind in (Kind.MORE, Kind.MULTIPLE):
            if first.step:
                scanner.fail("invalid usage of +N or ~N as first address")
            first = Address(Kind.EVERY, 0, 1)
        if first and scanner.takes(",") and (last := self._address()) is None:
            scanner.next()
            scanner.fail("unexpected `,'")
        name = scanner.next_nonblank()
        at_zero = first and first.kind is Kind.LINE and not first.number
        if at_zero and (posix or (last.kind is not Kind.REGEX if last else name != "r")):
            scanner.fail("invalid usage of line address 0")
        if (negated := name == "!") and (name := scanner.next_nonblank()) == "!":
            scanner.fail("multiple `!'s")
        if not name:
            scanner.fail("missing command")
        if posix and name in "eFvzLQTRW":
            scanner.fail(f"unknown command: `{name}'")
        if last and (name in "qQ" or (posix and name in "ail=r")):
            scanner.fail("command only uses one address")
        command = Command(name, first, last, negated)
        if name in "#:}v":
            self._directive(command)
            return
        self._arguments(command)
        if first and at_zero and not last:
            command.name, first.number = "0r", 1
        patterns = any(address and address.kind is Kind.REGEX for address in (first, last))
        command.scans = patterns or name not in "{btTNxd"
        self._commands.append(command)
        if name == "n":
            # Its printing is a step apart from its reading, which may have to wait.
            command.number = len(self._commands) + 1
            self._commands.append(Command("next"))

    def _directive(self, command: Command) -> None:
        """What leaves no command to run."""
        scanner = self._in
        if command.name == "#":
            if command.first:
                scanner.fail("comments don't accept any addresses")
            scanner.rest_of_line()
        elif command.name == ":":
            if command.first:
                scanner.fail(": doesn't want any addresses")
            if not (label := scanner.label()):
                scanner.fail('":" lacks a label')
            self._labels[label] = len(self._commands)
        elif command.name == "}":
            if not self._blocks:
                scanner.fail("unexpected `}'")
            if command.first:
                scanner.fail("`}' doesn't want any addresses")
            scanner.end_of_command()
            self._blocks.pop()[0].number = len(self._commands)
        elif [int(part[:9]) for part in re.findall("[0-9]+", scanner.label())] > [4, 9]:
            scanner.fail("expected newer version of sed")

    def _arguments(self, command: Command) -> None:
        scanner, name = self._in, command.name
        if name == "{":
            self._blocks.append((command, scanner, scanner.at))
        elif name in "aice":
            self._text_command(command)
        elif name in "btT":
            command.text = scanner.label()
        elif name in "rRwW":
            command.text = self._file(writes=name in "wW")
        elif name == "s":
            self._substitution(command)
        elif name == "y":
            self._transliteration(command)
        elif name in "qQl=dDFgGhHnNpPzx":
            if name in "qQl" and not self._syntax.posix:
                command.number = scanner.number(-1)
            scanner.end_of_command()
        else:
            scanner.fail(f"unknown command: `{name}'")

    def _file(self, writes: bool) -> str:
        if self._syntax.sandbox:
            self._in.fail(_SANDBOXED)
        if not (path := self._in.rest_of_line()):
            self._in.fail("missing filename in r/R/w/W commands")
        if writes:
            self._written[path] = None
        return path

    def _text_command(self, command: Command) -> None:
        scanner = self._in
        if command.name == "e" and self._syntax.sandbox:
            scanner.fail(_SANDBOXED)
        char = scanner.next_nonblank()
        if command.name == "e" and char in "\n":
            return
        if not char or (char != "\\" and self._syntax.posix):
            scanner.fail(_EXPECTED_BACKSLASH)
        if char != "\\":
            scanner.back(char)
            self._text(command, "")
        elif char := scanner.next():
            self._text(command, char.strip("\n"))
        elif self._syntax.posix:
            scanner.fail("incomplete command")
        else:
            self._unfinished = (command, "")

    def _text(self, command: Command, start: str) -> None:
        found = self._in.scan(_TEXT)
        text = f"{start}{found[1]}\n"
        self._unfinished = (command, text) if found[2] else None
        command.text = self._in.unescaped(text, keep_others=False)

    def _substitution(self, command: Command) -> None:
        scanner, delimiter = self._in, self._in.delimiter()
        pattern = scanner.delimited(delimiter, _UNTERMINATED_S, regex=True)
        text = scanner.delimited(delimiter, _UNTERMINATED_S, regex=False)
        edit = parse_replacement(scanner.unescaped(text, protect="&\\"), self._syntax.posix)
        command.substitution = edit
        edit.regex = self._regex(pattern, self._substitution_flags(command, edit))
        highest = max((part for part in edit.parts if isinstance(part, int)), default=0)
        if edit.regex and highest > edit.regex.groups and not self._syntax.posix:
            scanner.fail(f"invalid reference \\{highest} on `s' command's RHS")
        if edit.executes and self._syntax.sandbox:
            scanner.fail(_SANDBOXED)

    def _substitution_flags(self, command: Command, edit: Substitution) -> str:
        """Gives those that belong to the pattern."""
        scanner, flags, numbered, gnu = self._in, "", False, not self._syntax.posix
        while (char := scanner.next_nonblank()) not in "\n;":
            if char in "}#":
                scanner.back(char)
                break
            if char == "w":
                command.text = self._file(writes=True)
                break
            if char in "iImM" and gnu:
                flags += char.upper()
            elif char == "e" and gnu:
                edit.executes, edit.prints_command, edit.prints = True, edit.prints, False
            elif char in "gp":
                if edit.every if char == "g" else edit.prints:
                    scanner.fail(f"multiple `{char}' options to `s' command")
                edit.every, edit.prints = edit.every or char == "g", edit.prints or char == "p"
            elif char in "0123456789":
                if numbered:
                    scanner.fail("multiple number options to `s' command")
                scanner.back(char)
                edit.nth, numbered = scanner.number(), True
                if not edit.nth:
                    scanner.fail("number option to `s' command may not be zero")
            elif char == "\r" and scanner.next() == "\n":
                break
            else:
                scanner.fail("unknown option to `s'")
        return flags

    def _transliteration(self, command: Command) -> None:
        scanner, delimiter = self._in, self._in.delimiter()
        sides = [scanner.delimited(delimiter, _UNTERMINATED_Y, regex=False) for _ in range(2)]
        old, new = (scanner.unescaped(side, keep_others=False) for side in sides)
        if len(old) != len(new):
            scanner.fail("strings for `y' command are different lengths")
        # Of two entries for one character, the first counts in UTF-8 and the last in C.
        order = -1 if self._syntax.utf8 else 1
        command.table = str.maketrans(old[::order], new[::order])
        scanner.end_of_command()


@lru_cache(maxsize=128)
def _parse_short(sources: tuple[Source, ...], syntax: Syntax) -> Script:
    return _Parser(syntax).parse(sources)


def parse_script(sources: tuple[Source, ...], syntax: Syntax) -> Script:
    """Raises SedError, or UnsupportedRegexError."""
    if sum(len(source.text) for source in sources) <= _MAX_CACHED_BYTES:
        return _parse_short(sources, syntax)
    return _Parser(syntax).parse(sources)
