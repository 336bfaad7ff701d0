"""How the file programs quote names, report failures and ask questions."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.patterns import is_utf8_locale

_CONTROL_LETTERS: Final = dict(zip(b"\a\b\t\n\v\f\r", "abtnvfr", strict=True))
_NEEDS_QUOTES: Final = re.compile(r"""[ !"$&'()*;<=>?\[\\^`|]|^[#~]|^[{}]?\Z""")
_UNSAFE_IN_DOUBLE_QUOTES: Final = re.compile(r"""[!"$&()*;<=>?\[\\^`|{}]|.[#~]""")


def escaped(text: str, also: str = "") -> str:
    """C escapes for what cannot be printed, and a backslash before each character of `also`."""
    return "".join(
        ("\\" + char if char in also else char)
        if char.isprintable()
        else "".join("\\" + _CONTROL_LETTERS.get(byte, f"{byte:03o}") for byte in encode(char))
        for char in text
    )


def quoted(name: str) -> str:
    """A file name in quotes, fit to be pasted into a shell."""
    if name.isprintable():
        if "'" in name and not _UNSAFE_IN_DOUBLE_QUOTES.search(name):
            return f'"{name}"'
        return "'" + name.replace("'", r"'\''") + "'"
    parts = [] if name[0].isprintable() else ["''"]
    for printable, characters in groupby(name, str.isprintable):
        run = "".join(characters)
        parts.append("'" + run.replace("'", r"'\''") + "'" if printable else f"$'{escaped(run)}'")
    return "".join(parts)


def quoted_if_needed(name: str, also: str = ":") -> str:
    """For a name that starts a message, where a colon too would mislead."""
    plain = name.isprintable() and not _NEEDS_QUOTES.search(name) and not (also and also in name)
    return name if plain else quoted(name)


def curly(text: str) -> str:
    """How GNU programs quote an argument in a UTF-8 locale."""
    return "‘" + escaped(text, "\\’") + "’"


class Failures:
    """Reports problems that do not stop a program, and remembers its exit status."""

    __slots__ = ("process", "status")

    def __init__(self, process: Process) -> None:
        self.process, self.status = process, 0

    def add(self, what: str, error: OSError | None = None, status: int = 1) -> None:
        if "‘" in what and not is_utf8_locale(self.process.env):
            what = what.replace("‘", "'").replace("’", "'")
        self.process.warn(f"{what}: {error.strerror}" if error else what)
        self.status = max(self.status, status)


def usage_error(process: Process, message: str, status: int = 1) -> NoReturn:
    process.warn(message)
    process.eprint(f"Try '{process.name} --help' for more information.")
    raise ProgramExit(status)


def choose(process: Process, option: str, value: str, choices: Sequence[str]) -> str:
    """The choice that a value abbreviates. Synonyms are written `first|second`."""
    groups = [choice.split("|") for choice in choices]
    matches = [names for names in groups if value in names] or [
        names for names in groups if any(name.startswith(value) for name in names)
    ]
    if len(matches) == 1:
        return matches[0][0]
    problem = "ambiguous" if matches else "invalid"
    valid = "".join("\n  - " + ", ".join(map(curly, names)) for names in groups)
    usage_error(
        process,
        f"{problem} argument {curly(value)} for {curly(option)}\nValid arguments are:{valid}",
    )


def confirm(process: Process, question: str) -> bool:
    """Ask on standard error, and take one line of standard input as the answer."""
    process.write(question, 2)
    answer = process.read_line()
    return answer[:1] in (b"y", b"Y")


def base_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2] or path[:1]


def parent_name(path: str) -> str:
    head, slash, _ = (path.rstrip("/") or path).rpartition("/")
    return head.rstrip("/") or ("/" if slash else ".")


def join(directory: str, name: str) -> str:
    return directory + name if directory.endswith("/") else f"{directory}/{name}"
