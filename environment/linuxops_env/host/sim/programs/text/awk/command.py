"""awk's command line."""

from dataclasses import dataclass, field
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.manuals import answer_option
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit, Routine
from linuxops_env.host.sim.libc.patterns import is_utf8_locale
from linuxops_env.host.sim.programs.text.awk.arrays import Array
from linuxops_env.host.sim.programs.text.awk.inputs import ASSIGNMENT
from linuxops_env.host.sim.programs.text.awk.interpreter import FATAL_STATUS, Interpreter
from linuxops_env.host.sim.programs.text.awk.program import translate, translate_short
from linuxops_env.host.sim.programs.text.awk.symbols import ARGC, ARGV, ENVIRON, PROCINFO
from linuxops_env.host.sim.programs.text.awk.times import DEFAULT_FORMAT
from linuxops_env.host.sim.programs.text.awk.tree import Invalid, Source, Unsupported
from linuxops_env.host.sim.programs.text.awk.units import Program
from linuxops_env.host.sim.programs.text.awk.values import in_locale, string, to_text

_LONG: Final = {
    "file": "f", "field-separator": "F", "assign": "v", "characters-as-bytes": "b",
    "traditional": "c", "copyright": "C", "dump-variables": "d", "debug": "D", "source": "e",
    "exec": "E", "gen-pot": "g", "help": "h", "include": "i", "trace": "I", "load": "l",
    "lint": "L", "bignum": "M", "use-lc-numeric": "N", "non-decimal-data": "n",
    "pretty-print": "o", "optimize": "O", "profile": "p", "posix": "P", "re-interval": "r",
    "no-optimize": "s", "sandbox": "S", "lint-old": "t", "version": "V",
}  # fmt: skip
_WITH_VALUE: Final = "fFveEilW"
_USAGE: Final = (
    "Usage: {0} [POSIX or GNU style options] -f progfile [--] file ...\n"
    "Usage: {0} [POSIX or GNU style options] [--] 'program' file ..."
)
_SEARCH_PATH: Final = ".:/usr/share/awk"
_SHORT_PROGRAM: Final = 4000
_MAX_PROGRAM: Final = 100_000


@dataclass
class _Request:
    utf8: bool
    in_place: bool = False
    # Each with the letter of its option.
    sources: list[tuple[str, str]] = field(default_factory=list)
    assignments: list[tuple[str, str]] = field(default_factory=list)


def _usage(process: Process, problem: str = "") -> NoReturn:
    if problem:
        process.warn(problem)
    process.eprint(_USAGE.format(process.name))
    raise ProgramExit(1)


def _long_option(process: Process, word: str, args: list[str]) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    names = [name] if name in _LONG else [each for each in _LONG if each.startswith(name)]
    if len(names) != 1:
        _usage(process)
    letter = _LONG[names[0]]
    if letter in _WITH_VALUE and not equals:
        if not args:
            _usage(process, f"option '--{names[0]}' requires an argument")
        value = args.pop()
    return letter, value


def _take_options(process: Process, request: _Request) -> list[str]:
    args = process.args[::-1]
    while args and args[-1].startswith("-") and args[-1] != "-":
        word = args.pop()
        if word == "--":
            break
        letter, value = word[1], word[2:]
        if letter == "-":
            letter, value = _long_option(process, value, args)
        elif letter in _WITH_VALUE and not value:
            if not args:
                _usage(process, f"option requires an argument -- {letter}")
            value = args.pop()
        elif letter in "bNOrs" and value:
            args.append(f"-{value}")
        if letter == "W":
            letter, value = _long_option(process, value, args)
        _apply(process, request, letter, value)
        if letter == "E":
            break
    return args[::-1]


def _apply(process: Process, request: _Request, letter: str, value: str) -> None:
    if letter == "F":
        request.assignments.append(("FS", value))
    elif letter == "v":
        name, equals, text = value.partition("=")
        if not equals:
            _usage(process, f"`{value}' argument to `-v' not in `var=value' form\n")
        if not ASSIGNMENT.match(value):
            process.die(f"fatal: `{name}' is not a legal variable name", FATAL_STATUS)
        request.assignments.append((name, text))
    elif letter == "i" and value.removesuffix(".awk") == "inplace":
        request.in_place = True
    elif letter in "feEi":
        request.sources.append((letter, value))
    elif letter == "b":
        request.utf8 = False
    elif letter not in _LONG.values():
        _usage(process)
    elif letter not in "NOrs":
        if letter in "hV":
            answer_option(process, "--help" if letter == "h" else "--version", ())
        process.unsupported(f"the option -{letter}")


def _read_source(process: Process, name: str, utf8: bool) -> Source:
    folders = process.env.get("AWKPATH", _SEARCH_PATH).split(":")
    paths = [name] if "/" in name or name == "-" else [f"{each or '.'}/{name}" for each in folders]
    paths += [f"{path}.awk" for path in paths]
    path = next((path for path in paths if path == "-" or process.files.find(path)), name)
    try:
        return Source(name, to_text(process.read_operand(path), utf8))
    except IsADirectoryError:
        process.die(f"{name}:1: error: cannot read source file `{name}': Is a directory")
    except OSError as error:
        message = f"fatal: cannot open source file `{name}' for reading: {error.strerror}"
        process.die(message, FATAL_STATUS)


def _program(process: Process, request: _Request) -> Program:
    sources = tuple(
        Source("cmd. line", in_locale(text, request.utf8))
        if letter == "e"
        else _read_source(process, text, request.utf8)
        for letter, text in request.sources
    )
    size = sum(len(source.text) for source in sources)
    if size > _MAX_PROGRAM:
        process.unsupported(f"a program of more than {_MAX_PROGRAM} characters")
    short = size <= _SHORT_PROGRAM
    process.machine.budget.spend(20 + size * (2 if short else 20))
    folds = any(name == "IGNORECASE" for name, _ in request.assignments) or any(
        argument.startswith("IGNORECASE=") for argument in process.args
    )
    try:
        return (translate_short if short else translate)(
            sources, request.utf8, folds, request.in_place
        )
    except Unsupported as error:
        process.unsupported(str(error))
    except Invalid as error:
        for message in error.args:
            process.warn(message)
        raise ProgramExit(1) from None


def _facts(process: Process) -> Array:
    facts, record, cred = Array("PROCINFO"), process.record, process.cred
    numbers = {
        "pgrpid": record.group, "pid": record.pid, "ppid": record.ppid, "uid": process.caller.uid,
        "euid": cred.uid, "gid": process.caller.gid, "egid": cred.gid, "api_major": 3,
        "api_minor": 2,
    }  # fmt: skip
    facts.update((name, float(number)) for name, number in numbers.items())
    facts.update(version=string("5.2.1"), strftime=DEFAULT_FORMAT, platform="posix", FS="FS")
    return facts


@command("/usr/bin/awk", "/usr/bin/gawk", "/usr/bin/nawk")
def awk(process: Process) -> Routine:
    request = _Request(is_utf8_locale(process.env))
    operands = _take_options(process, request)
    if all(letter == "i" for letter, _ in request.sources):
        if not operands:
            _usage(process)
        request.sources.append(("e", operands.pop(0)))
    program, utf8 = _program(process, request), request.utf8
    for warning in program.warnings:
        process.warn(warning)
    run = Interpreter(program, utf8, request.assignments)
    arguments = run.globals[ARGV] = Array("ARGV")
    for number, word in enumerate([process.name, *operands]):
        arguments[str(number)] = in_locale(word, utf8)
    run.globals[ARGC] = float(len(arguments))
    if "ENVIRON" in program.mentioned:
        variables = run.globals[ENVIRON] = Array("ENVIRON")
        variables.update((name, in_locale(text, utf8)) for name, text in process.env.items())
        variables.setdefault("AWKPATH", _SEARCH_PATH)
        variables.setdefault("AWKLIBPATH", "/usr/lib/x86_64-linux-gnu/gawk")
    if "PROCINFO" in program.mentioned:
        run.globals[PROCINFO] = _facts(process)
    return run
