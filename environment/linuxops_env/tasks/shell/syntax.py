"""Finding a script's syntax error without running it, and without a real bash."""

from typing import NamedTuple

from linuxops_env.host.formats.bash.parser import Parser
from linuxops_env.host.formats.bash.scanner import Dialect
from linuxops_env.host.formats.bash.syntax import ParseError, TooDeepError


class Slip(NamedTuple):
    """`line` counts from 1."""

    line: int
    problem: str


def syntax_error(script: str) -> Slip | None:
    """As `bash -n` finds it, but with extglob on, which the script may turn on as it runs."""
    text, at, line = f"{script}\n", 0, 1
    try:
        while not (parsed := Parser(text, at, line, Dialect(extglob=True)).next_line()).is_last:
            at, line = parsed.at, parsed.line
    except TooDeepError:
        return None
    except ParseError as error:
        return Slip(min(error.line, script.rstrip().count("\n") + 1), error.message)
    return None
