"""Reading commands, which may run over several lines, from a terminal or a pipe."""

import contextlib
import importlib
import sys
from collections.abc import Callable

from linuxops_env.host.formats.bash.parser import parse_next
from linuxops_env.host.formats.bash.scanner import Dialect
from linuxops_env.host.formats.bash.syntax import ParseError


def is_interactive() -> bool:
    return sys.stdin.isatty()


def bash_wants_more(script: str) -> bool:
    """Whether bash would show its second prompt. Nothing is run."""
    text, at, line = f"{script}\n", 0, 1
    try:
        while True:
            parsed = parse_next(text, at, line, Dialect(extglob=True), {})
            if parsed.is_last:
                return parsed.hit_end and parsed.command is not None
            at, line = parsed.at, parsed.line
    except ParseError as error:
        return "EOF" in error.message or "end of file" in error.message


def read_command(prompt: str, wants_more: Callable[[str], bool]) -> str | None:
    """The next command, or None at the end of the input. Ctrl-C drops a half-typed one."""
    if is_interactive():
        # Importing readline gives `input` its line editing and history.
        with contextlib.suppress(ImportError):
            importlib.import_module("readline")
    lines: list[str] = []
    while not lines or wants_more("\n".join(lines)):
        try:
            line = input(("> " if lines else prompt) if is_interactive() else "")
        except EOFError:
            if is_interactive():
                print()
            break
        except KeyboardInterrupt:
            if not is_interactive():
                raise
            print()
            lines = []
            continue
        if lines or (line.strip() and not line.lstrip().startswith("#")):
            lines.append(line.removesuffix("\r"))
    return "\n".join(lines) if lines else None
