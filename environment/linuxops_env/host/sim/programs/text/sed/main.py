"""sed's command line."""

import re
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.libc.patterns import is_utf8_locale
from linuxops_env.host.sim.libc.regexes import UnsupportedRegexError
from linuxops_env.host.sim.programs.text.sed.interpreter import Interpreter
from linuxops_env.host.sim.programs.text.sed.parser import parse_script
from linuxops_env.host.sim.programs.text.sed.script import BAD_USAGE, SedError, Source, Syntax
from linuxops_env.host.sim.programs.text.sed.session import Mode, Session

_LINE_LENGTH: Final = 70


class _SedOptions(Options):
    def usage_error(self, process: Process, message: str) -> NoReturn:
        if message:
            process.warn(message)
        process.eprint("Usage: sed [OPTION]... {script-only-if-no-other-script} [input-file]...")
        raise ProgramExit(BAD_USAGE)


_OPTIONS: Final = _SedOptions(
    "n|quiet|silent debug e|expression= f|file= follow-symlinks i|in-place=? l|line-length= posix "
    "E|r|regexp-extended s|separate sandbox u|unbuffered z|null-data|zero-terminated b|binary",
    complete=True,
)


def _sources(process: Process, given: Parsed) -> tuple[Source, ...]:
    sources = []
    for key, value in given.given:
        if key == "e":
            sources.append(Source(encode(value)))
        elif key == "f":
            try:
                sources.append(Source(process.read_operand(value), value))
            except IsADirectoryError:
                sources.append(Source(b"", value))
            except OSError as error:
                raise SedError(f"couldn't open file {value}: {error.strerror}") from None
    if not sources and not given.operands:
        _OPTIONS.usage_error(process, "")
    return tuple(sources or [Source(encode(given.operands.pop(0)))])


def _line_length(process: Process, given: Parsed) -> int:
    text = given.get("l") if "l" in given else process.env.get("COLS")
    if text is None:
        return _LINE_LENGTH
    digits = re.match("[0-9]{1,9}", text)
    number = int(digits[0]) if digits else 0
    return number if "l" in given else number - 1 if number > 1 else _LINE_LENGTH


def _start(process: Process, given: Parsed) -> Interpreter:
    end, utf8 = "\0" if "z" in given else "\n", is_utf8_locale(process.env)
    syntax = Syntax("E" in given, "posix" in given, "sandbox" in given, utf8, end)
    sources = _sources(process, given)
    process.machine.budget.spend(10 + sum(len(source.text) for source in sources))
    script = parse_script(sources, syntax)
    process.machine.budget.spend(script.cost + 5 * len(script.commands))
    mode = Mode(
        quiet="n" in given or script.quiet,
        separate="s" in given or "i" in given,
        unbuffered="u" in given,
        follows_links="follow-symlinks" in given,
        suffix=given.get("i"),
        line_length=_line_length(process, given),
        strict=syntax.posix or "POSIXLY_CORRECT" in process.env,
    )
    session = Session(process, given.operands or ["-"], syntax, mode)
    for path in script.written_files:
        session.open_written(process, path)
    if "i" in given and not given.operands:
        raise SedError("no input files")
    return Interpreter(script, session, syntax, mode)


@command("/usr/bin/sed")
def sed(process: Process) -> Interpreter:
    given = _OPTIONS.parse(process)
    if "debug" in given:
        process.unsupported("option --debug")
    try:
        return _start(process, given)
    except SedError as error:
        process.die(error.message, error.status)
    except UnsupportedRegexError as error:
        process.unsupported(error.message)
