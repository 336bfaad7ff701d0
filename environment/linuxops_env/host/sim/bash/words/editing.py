"""The operators of `${...}` that change a value: trimming, replacing, case and `@`."""

import re
from collections.abc import Callable
from functools import partial
from typing import Final

from linuxops_env.host.formats.bash import escapes
from linuxops_env.host.formats.bash.escapes import tidy
from linuxops_env.host.formats.bash.scanner import Quoting
from linuxops_env.host.formats.bash.syntax import Parameter, Word
from linuxops_env.host.sim.bash.errors import FatalError
from linuxops_env.host.sim.bash.listing import attribute_letters, declaration, shown_key
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.variables import Array
from linuxops_env.host.sim.bash.words import expansion, values
from linuxops_env.host.sim.bash.words.fields import QUOTED, as_pattern
from linuxops_env.host.sim.bash.words.patterns import Pattern, compile_pattern
from linuxops_env.host.sim.libc.dates import format_time

_EMPTY: Final = Word("", (), "")
_CASES: Final = {"^": str.upper, ",": str.lower, "~": str.swapcase}
_AMPERSAND: Final = re.compile(r"(\\[&\\]|&)")
_PROMPT_ESCAPE: Final = re.compile(r"\\([0-7]{3}|D\{[^}]{0,256}\}|.)", re.DOTALL)
_PROMPT_TIMES: Final = {"d": "%a %b %d", "t": "%T", "T": "%I:%M:%S", "@": "%I:%M %p", "A": "%H:%M"}


def editor(shell: Shell, part: Parameter) -> Callable[[str], str]:
    operator, word = part.operator, part.first or _EMPTY
    edit: Callable[[str], str]
    if operator[0] == "/":
        edit = _Replacer(shell, part)
    elif operator[0] in "#%":
        edit = partial(_trimmed, shell, expansion.expand_pattern(shell, word), operator)
    else:
        edit = partial(_recased, shell, _letters_pattern(shell, word), operator)

    def edited(text: str) -> str:
        text = tidy(edit(shell.characters(text)))
        shell.build(len(text))
        return text

    return edited


def _letters_pattern(shell: Shell, word: Word) -> Pattern | None:
    """None stands for every letter."""
    pieces = expansion.pieces_of(shell, word)
    if not any(text or kind == QUOTED for text, kind in pieces):
        return None
    source = shell.characters(as_pattern(shell, pieces))
    return compile_pattern(source, shell, "extglob" in shell.options)


def _trimmed(shell: Shell, pattern: Pattern, operator: str, text: str) -> str:
    shell.spend(len(text) >> 9)
    if operator[0] == "#":
        return text[max(0, pattern.end(text, 0, len(operator) == 2, shell.spend)) :]
    start = pattern.suffix_start(text, len(operator) == 2, shell.spend)
    return text if start < 0 else text[:start]


def _recased(shell: Shell, pattern: Pattern | None, operator: str, text: str) -> str:
    change, count = _CASES[operator[0]], len(text) if len(operator) == 2 else 1
    if pattern is None and text.isascii():
        shell.spend(count >> 8)
        return change(text[:count]) + text[count:]
    shell.spend(count)
    changed = [
        change(c) if len(change(c)) == 1 and (not pattern or pattern.matches(c, shell.spend)) else c
        for c in text[:count]
    ]
    return "".join(changed) + text[count:]


class _Replacer:
    def __init__(self, shell: Shell, part: Parameter) -> None:
        self._shell, self._how = shell, part.operator[1:]
        pieces = expansion.pieces_of(shell, part.first or _EMPTY)
        text = shell.characters(as_pattern(shell, pieces))
        if not self._how and text[:1] in ("#", "%") and pieces[0][1] != QUOTED:
            self._how, text = text[0], text[1:]
        options, self._is_empty = shell.options, not text
        self._pattern = compile_pattern(text, shell, "extglob" in options, "nocasematch" in options)
        # The texts between which the match goes, for each unquoted `&`.
        self._between = [""]
        for piece, kind in expansion.pieces_of(shell, part.second or _EMPTY):
            is_literal = kind == QUOTED or "patsub_replacement" not in options
            for index, each in enumerate([piece] if is_literal else _AMPERSAND.split(piece)):
                if index % 2 and each == "&":
                    self._between.append("")
                else:
                    self._between[-1] += each[1] if index % 2 else each

    def __call__(self, text: str) -> str:
        shell, pieces, done, size = self._shell, [], 0, len(text)
        added = sum(map(len, self._between))
        for start, end in self._spans(text):
            shell.spend(len(self._between) >> 5)
            size += added + (end - start) * (len(self._between) - 2)
            shell.process.machine.budget.check_size(size)
            pieces += [text[done:start], text[start:end].join(self._between)]
            done = end
        shell.spend(size >> 9)
        return "".join(pieces) + text[done:]

    def _spans(self, text: str) -> list[tuple[int, int]]:
        pattern, spend = self._pattern, self._shell.spend
        if self._how == "#":
            return [(0, end)] if (end := pattern.end(text, 0, True, spend)) >= 0 else []
        if self._how == "%":
            start = pattern.suffix_start(text, True, spend)
            return [(start, len(text))] if start >= 0 else []
        spans: list[tuple[int, int]] = []
        at = 0
        while not self._is_empty and (span := pattern.search(text, at, spend)):
            spend(1)
            spans.append(span)
            at = span[1] + (span[0] == span[1])
            if self._how != "/" or at >= len(text):
                break
        return spans


def _quoted(text: str) -> str:
    return escapes.single_quoted(text) if escapes.is_printable(text) else escapes.ansi_quoted(text)


def transformed(
    shell: Shell, letter: str, name: str, value: str | list[str] | None
) -> str | list[str] | None:
    variable, held = shell.variables.visible.get(name), values.content(shell, name)
    items = value if isinstance(value, list) else [] if value is None else [value]
    shell.spend(len(items) + (sum(map(len, items)) >> 2))
    if letter == "A":
        return _as_command(shell, name, items, isinstance(value, list) and isinstance(held, Array))
    if letter == "a":
        flags = attribute_letters(variable.flags) if variable else ""
        is_list = isinstance(value, list) and (held is not None or variable is None)
        return [flags] * len(items) if is_list else flags
    if letter in ("K", "k") and isinstance(value, list) and isinstance(held, Array):
        return _keys_and_values(held, letter)
    changes: dict[str, Callable[[str], str]] = {
        **dict.fromkeys("QKk", lambda text: _quoted(shell.characters(text))),
        "E": lambda text: escapes.unescape(text, escapes.ANSI_C)[0].partition("\0")[0],
        "P": partial(prompt, shell),
        "U": partial(_recased, shell, None, "^^"),
        "u": partial(_recased, shell, None, "^"),
        "L": partial(_recased, shell, None, ",,"),
    }
    if letter not in changes and items:
        raise FatalError(f"${{{name}@{letter}}}: bad substitution")
    changed = [changes[letter](item) for item in items]
    return changed if isinstance(value, list) else "".join(changed)


def _as_command(shell: Shell, name: str, items: list[str], is_array: bool) -> str | list[str]:
    if name in ("@", "*"):
        return ["set", "--", *map(_quoted, items)] if items else []
    if is_array:
        return declaration(shell, name).split(" ", 2)
    variable = shell.variables.visible.get(name)
    if variable is None:
        return ""
    assigned = f"{name}={_quoted(items[0])}" if items else name
    if flags := attribute_letters(variable.flags):
        return f"declare -{flags} {assigned}"
    return assigned if items else ""


def _keys_and_values(array: Array, letter: str) -> str | list[str]:
    pairs = array.pairs()
    if letter == "k":
        return [each for pair in pairs for each in pair]
    listed = " ".join(f"{shown_key(key)} {escapes.double_quoted(item)}" for key, item in pairs)
    return f"{listed} " if array.is_associative and pairs else listed


def prompt(shell: Shell, text: str) -> str:
    """The expansion of PS4, or of `${name@P}`."""
    if "\\" in text and not shell.dash:
        shell.spend(10 * text.count("\\"))
        shell.build(text.count("\\") * len(shell.directory + shell.name))
        text = _PROMPT_ESCAPE.sub(lambda found: _prompt_escape(shell, found[1]), text)
    if "$" in text or "`" in text:
        return expansion.expand_text(shell, text, Quoting.DOCUMENT)
    return text


def _prompt_escape(shell: Shell, code: str) -> str:
    process, home = shell.process, shell.variables.text("HOME") or "\0"
    if code in _PROMPT_TIMES or code[1:2] == "{":
        return format_time(_PROMPT_TIMES.get(code) or code[2:-1] or "%T", process.now)
    if len(code) == 3:
        return chr(int(code, 8) & 0x7F)
    is_under_home = f"{shell.directory}/".startswith(f"{home}/")
    directory = "~" + shell.directory[len(home) :] if is_under_home else shell.directory
    known = {
        "a": "\a", "e": "\x1b", "n": "\n", "r": "\r", "[": "", "]": "", "\\": "\\", "v": "5.2",
        "V": "5.2.15", "h": process.machine.hostname.partition(".")[0],
        "H": process.machine.hostname, "j": str(len(shell.jobs)), "l": "tty", "!": "1", "#": "1",
        "s": process.path.rpartition("/")[2],
        "u": process.machine.accounts.user_name(process.cred.uid),
        "w": directory, "W": directory.rpartition("/")[2] or "/",
        "$": "$" if process.cred.uid else "#",
    }  # fmt: skip
    return re.sub(r"[$`]", r"\\\g<0>", known[code]) if code in known else f"\\{code}"
