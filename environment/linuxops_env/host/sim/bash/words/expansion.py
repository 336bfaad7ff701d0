"""Expanding a word into fields, one text, a pattern or a number."""

import re
from collections.abc import Iterable, Sequence
from typing import Final

from linuxops_env.host.formats.bash import syntax
from linuxops_env.host.formats.bash.parser import parse_text
from linuxops_env.host.formats.bash.scanner import Quoting
from linuxops_env.host.formats.bash.syntax import (
    Assignment,
    ParseError,
    Part,
    TooDeepError,
    Word,
)
from linuxops_env.host.sim.bash.errors import ShellError
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.words import parameters, substitution, values
from linuxops_env.host.sim.bash.words.braces import expand_braces
from linuxops_env.host.sim.bash.words.fields import (
    BARE,
    BREAK,
    QUOTED,
    SPLIT,
    Piece,
    add_fields,
    as_pattern,
    joined,
    separators,
)
from linuxops_env.host.sim.bash.words.patterns import Pattern, compile_pattern

MAX_NESTING: Final = 40
_NEEDS_PARSING: Final = re.compile(r"""[\\'"`$~*?\[(]""")
_SUBSCRIPT_SPECIAL: Final = re.compile(r"""[][$`\\'"~]""")


class Expander:
    """Collects the pieces of one word. With `is_one_text`, nothing in it will be split."""

    __slots__ = ("is_one_text", "met_empty_list", "pieces", "shell")

    def __init__(self, shell: Shell, is_one_text: bool) -> None:
        self.shell, self.is_one_text = shell, is_one_text
        self.pieces: list[Piece] = []
        self.met_empty_list = False

    def add_parts(self, parts: Iterable[Part], quoted: bool, bare: int = BARE) -> list[Piece]:
        """`bare` is the kind of piece that unquoted text makes."""
        shell, pieces, kind = self.shell, self.pieces, QUOTED if quoted else SPLIT
        if shell.expanding > MAX_NESTING:
            shell.unsupported(f"expansions nested more than {MAX_NESTING} deep")
        shell.expanding += 1
        try:
            for part in parts:
                if type(part) is syntax.Text:
                    pieces.append((part.text, QUOTED if quoted or part.quoted else bare))
                elif type(part) is syntax.Parameter:
                    parameters.expand(self, part, quoted)
                elif type(part) is syntax.Quoted:
                    self._add_quoted(part)
                elif type(part) is syntax.Substitution:
                    pieces.append((substitution.output_of(shell, part.body), kind))
                elif type(part) is syntax.Arithmetic:
                    pieces.append((str(calculate_word(shell, part.expression)), kind))
                elif type(part) is syntax.Tilde:
                    home = _home(shell, part.user)
                    pieces.append((f"~{part.user}", BARE) if home is None else (home, QUOTED))
                elif type(part) is syntax.ProcessSubstitution:
                    pieces.append((substitution.path_of(shell, part), QUOTED))
                elif type(part) is syntax.BadSubstitution:
                    problem = f"{part.raw}: bad substitution"
                    raise ShellError("Bad substitution" if shell.dash else problem)
        finally:
            shell.expanding -= 1
        shell.spend(1 + len(pieces))
        return pieces

    def _add_quoted(self, part: syntax.Quoted) -> None:
        pieces, start, self.met_empty_list = self.pieces, len(self.pieces), False
        self.add_parts(part.parts, True)
        if self.met_empty_list and not any(text for text, _ in pieces[start:]):
            # "$@" with no arguments is no field, where other quotes are an empty one.
            del pieces[start:]
        elif len(pieces) == start:
            pieces.append(("", QUOTED))

    def add_list(self, items: Sequence[str], is_star: bool, quoted: bool) -> None:
        """The elements of `$@`, `$*` or an array."""
        shell, kind = self.shell, QUOTED if quoted else SPLIT
        shell.spend(len(items))
        glue = shell.characters(separators(shell)[:1])[:1]
        if self.is_one_text or (is_star and quoted) or (glue and not (quoted or shell.dash)):
            glue = " " if self.is_one_text and not (is_star or shell.dash) else glue
            shell.build(sum(map(len, items)))
            self.pieces.append((glue.join(items), kind))
        elif not items:
            self.met_empty_list = True
        else:
            gaps: list[Piece] = [(" ", BREAK)] * (2 * len(items) - 1)
            gaps[::2] = [(item, kind) for item in items]
            self.pieces += gaps


def _home(shell: Shell, user: str) -> str | None:
    accounts, text = shell.process.machine.accounts, shell.variables.text
    if not user:
        if (home := text("HOME")) is not None or shell.dash:
            return home
        own = accounts.user_by_id.get(shell.process.cred.uid)
        return own.home if own else "/"
    if user in ("+", "-") and not shell.dash:
        return text("PWD" if user == "+" else "OLDPWD")
    if re.fullmatch("[-+]?[0-9]{1,4}", user):
        stack, count = (shell.directory, *shell.directory_stack), abs(int(user))
        if shell.dash or count >= len(stack):
            return None
        return stack[-1 - count if user[0] == "-" else count]
    return accounts.user_by_name[user].home if user in accounts.user_by_name else None


def add_word(shell: Shell, word: Word, fields: list[str]) -> None:
    """All the steps, from braces to files."""
    if word.plain is not None:
        fields.append(word.plain)
    elif word.mask and "braceexpand" in shell.options:
        for text in expand_braces(word.raw, word.mask, shell.spend):
            if _NEEDS_PARSING.search(text):
                add_word(shell, parsed(shell, text, Quoting.NONE), fields)
            elif text:
                fields.append(text)
    else:
        add_fields(shell, Expander(shell, False).add_parts(word.parts, False), fields)


def as_braced_word(shell: Shell, assignment: Assignment) -> Word | None:
    """What looks like an assignment is an ordinary word if it has braces that expand."""
    word = assignment.as_word
    if word is None or "braceexpand" not in shell.options:
        return None
    return None if expand_braces(word.raw, word.mask, shell.spend) == [word.raw] else word


def expand_words(shell: Shell, words: Iterable[Word]) -> list[str]:
    fields: list[str] = []
    for word in words:
        add_word(shell, word, fields)
    return fields


def pieces_of(shell: Shell, word: Word) -> list[Piece]:
    return Expander(shell, True).add_parts(word.parts, False)


def expand_string(shell: Shell, word: Word) -> str:
    """With no splitting and no files, as the value of an assignment is."""
    return word.plain if word.plain is not None else joined(shell, pieces_of(shell, word))


def expand_pattern(
    shell: Shell, word: Word, *, extglob: bool = False, folds: bool = False
) -> Pattern:
    """`folds` says that nocasematch applies."""
    text = shell.characters(as_pattern(shell, pieces_of(shell, word)))
    extglob, folds = extglob or "extglob" in shell.options, folds and "nocasematch" in shell.options
    return compile_pattern(text, shell, extglob, folds)


def parsed(shell: Shell, text: str, quoting: Quoting) -> Word:
    marks = "$`\\(" if quoting is Quoting.DOCUMENT else "$`\\('\""
    shell.spend(2 + (len(text) >> (1 if "$(" in text else 5)) + 2 * sum(map(text.count, marks)))
    try:
        line = shell.line if "(" in text else 1
        return parse_text(text, quoting, shell.dialect, line)
    except TooDeepError as error:
        shell.unsupported(error.message)
    except ParseError as error:
        raise ShellError(
            f"Syntax error: {error.message}" if shell.dash else error.message
        ) from None


def expand_text(shell: Shell, text: str, quoting: Quoting) -> str:
    """Text that is not parsed until now, such as a here-document."""
    word = parsed(shell, text, quoting)
    if word.plain is not None:
        return word.plain
    return joined(shell, Expander(shell, True).add_parts(word.parts, quoting is not Quoting.NONE))


def arithmetic_text(shell: Shell, word: Word) -> str:
    if word.plain is not None:
        return word.plain
    texts, depth = [], 0
    for part in word.parts:
        text = joined(shell, Expander(shell, True).add_parts((part,), True))
        if type(part) is syntax.Text:
            depth += text.count("[") - text.count("]")
        elif depth > 0:
            # A subscript is expanded when it is used, and must not be expanded twice.
            text = _SUBSCRIPT_SPECIAL.sub(r"\\\g<0>", text)
        texts.append((text, QUOTED))
    return joined(shell, texts)


def calculate_word(shell: Shell, word: Word) -> int:
    text = arithmetic_text(shell, word)
    if shell.dash and not text.strip():
        raise ShellError(f'arithmetic expression: expecting primary: "{text}"')
    return values.calculate(shell, text)
