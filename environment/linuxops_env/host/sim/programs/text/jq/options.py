"""jq's command line."""

import re
from dataclasses import dataclass, field
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.manuals import answer_option
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.programs.text.jq.decoding import BadJson, parse_all, parse_one
from linuxops_env.host.sim.programs.text.jq.printing import COLOURS, Style
from linuxops_env.host.sim.programs.text.jq.values import JqError, Meter, Value

_LETTERS: Final = {
    "s": "slurp",
    "r": "raw-output",
    "j": "join-output",
    "c": "compact-output",
    "C": "color-output",
    "M": "monochrome-output",
    "a": "ascii-output",
    "S": "sort-keys",
    "R": "raw-input",
    "n": "null-input",
    "f": "from-file",
    "e": "exit-status",
    "h": "help",
    "V": "version",
}
_SWITCHES: Final = (*_LETTERS.values(), "tab", "seq", "stream", "unbuffered", "args", "jsonargs")
# The options that set a variable, and what their second parameter is called.
_BINDERS: Final = {
    "arg": "value",
    "argjson": "text",
    "slurpfile": "filename",
    "argfile": "filename",
    "rawfile": "filename",
}
_ADVICE: Final = (
    "Use jq --help for help with command-line options,\n"
    "or see the jq manpage, or online docs  at https://stedolan.github.io/jq"
)
_HELP: Final = """\
  -n  start from null, and read nothing    -s  read all the input as one array
  -R  read lines of text                   -r  print strings with no quotes
  -j  as -r, with no newlines              -c  print each result on one line
  -S  sort keys                            -a  escape all but ASCII
  -C  use colours                          -M  use none
  -e  exit 1 after a last false or null    -f  the filter is in the named file
  --tab, --indent N, --stream, --seq, --unbuffered
  --arg NAME TEXT, --argjson NAME JSON, --slurpfile NAME FILE, --rawfile NAME FILE
  --args, --jsonargs  the other operands go to $ARGS.positional"""


@dataclass
class Options:
    switches: set[str] = field(default_factory=set)
    indent: str = "  "
    program: str | None = None
    files: list[str] = field(default_factory=list)
    named: dict[str, Value] = field(default_factory=dict)
    positional: list[Value] = field(default_factory=list)
    operands_are: str = "files"


def as_text(data: str | bytes) -> str:
    """jq holds only valid UTF-8."""
    return encode(data).decode(errors="replace")


def _misuse(process: Process, message: str) -> NoReturn:
    process.die(f"{message}\n{_ADVICE}", 2)


def read_whole(process: Process, path: str, context: str = "") -> str:
    try:
        return as_text(process.read_operand("./-" if path == "-" else path))
    except OSError as error:
        reason = "It's a directory" if isinstance(error, IsADirectoryError) else error.strerror
        process.die(f"{context}Could not open {path}: {reason}", 2)


def _json_argument(process: Process, meter: Meter, option: str, text: str) -> Value:
    try:
        return parse_one(meter, as_text(text))
    except JqError:
        _misuse(process, f"invalid JSON text passed to --{option}")


def _bound_value(process: Process, meter: Meter, option: str, name: str, given: str) -> Value:
    if option in ("arg", "argjson"):
        return as_text(given) if option == "arg" else _json_argument(process, meter, option, given)
    context = f"Bad JSON in --{option} {name} {given}: "
    text = read_whole(process, given, context)
    meter.make(len(text))
    if option == "rawfile":
        return text
    try:
        values = parse_all(meter, text)
    except BadJson as error:
        process.die(f"{context}{error}", 2)
    return values[0] if option == "argfile" and len(values) == 1 else values


def _switch(options: Options, name: str) -> None:
    options.switches.add(name)
    if name in ("compact-output", "tab"):
        options.indent = "\t" if name == "tab" else ""
    elif name in ("args", "jsonargs"):
        options.operands_are = name


def _option(process: Process, meter: Meter, options: Options, arg: str, rest: list[str]) -> None:
    name = arg[2:] if arg.startswith("--") else ""
    if name in _SWITCHES:
        _switch(options, name)
    elif name in _BINDERS:
        if len(rest) < 2:
            _misuse(process, f"{arg} takes two parameters (e.g. {arg} varname {_BINDERS[name]})")
        variable, given = rest.pop(), rest.pop()
        if variable not in options.named:
            options.named[as_text(variable)] = _bound_value(process, meter, name, variable, given)
    elif name == "indent":
        if not rest:
            _misuse(process, "--indent takes one parameter")
        digits = re.match(r"\s*[-+]?[0-9]{1,9}", rest.pop())
        width = int(digits[0]) if digits else 0
        if not -1 <= width <= 7:
            _misuse(process, "--indent takes a number between -1 and 7")
        options.indent = "\t" if width < 0 else " " * width
    elif name in ("run-tests", "debug-trace", "debug-dump-disasm"):
        process.unsupported(arg)
    elif arg.startswith("-L"):
        # The directory is for modules, which are refused when a program asks for one.
        del rest[len(rest) - (arg == "-L") :]
    elif name or arg[1:].strip("".join(_LETTERS)) or len(set(arg)) < len(arg):
        _misuse(process, f"Unknown option {arg}")
    else:
        for letter in arg[1:]:
            _switch(options, _LETTERS[letter])


def parse_options(process: Process, meter: Meter) -> Options:
    options, rest, only_operands = Options(), process.args[::-1], False
    while rest:
        arg = rest.pop()
        if arg == "--" and not only_operands:
            only_operands = True
        elif not only_operands and arg.startswith("-") and arg != "-":
            _option(process, meter, options, arg, rest)
            for name in sorted(options.switches & {"help", "version"}):
                answer_option(process, f"--{name}", [_HELP])
        elif options.program is None:
            options.program = arg
        elif options.operands_are == "files":
            options.files.append(arg)
        elif options.operands_are == "args":
            options.positional.append(as_text(arg))
        else:
            options.positional.append(_json_argument(process, meter, "jsonargs", arg))
    return options


def output_style(process: Process, options: Options) -> Style:
    switches, colours = options.switches, COLOURS
    if setting := process.env.get("JQ_COLORS"):
        chosen = setting.removesuffix(":").split(":")[: len(COLOURS)]
        if any(colour.strip("0123456789;") or len(colour) > 12 for colour in chosen):
            process.eprint("Failed to set $JQ_COLORS")
        else:
            colours = (*chosen, *COLOURS[len(chosen) :])
    coloured = "color-output" in switches and "monochrome-output" not in switches
    return Style(
        options.indent,
        "sort-keys" in switches,
        "ascii-output" in switches,
        colours if coloured else (),
    )
