"""echo and printf."""

import re
from typing import Final

from linuxops_env.host.formats.bash import escapes
from linuxops_env.host.sim.bash.builtins.registry import builtin, take_options
from linuxops_env.host.sim.bash.errors import BuiltinError
from linuxops_env.host.sim.bash.formatting import FormatError, Formatter
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.testing import parse_integer
from linuxops_env.host.sim.bash.words import values
from linuxops_env.host.sim.kernel.clock import END_OF_TIME
from linuxops_env.host.sim.libc.dates import format_time
from linuxops_env.host.sim.libc.zones import time_zone

_ECHO_OPTIONS: Final = re.compile("-[neE]+")
_PRINTF_USAGE: Final = "printf [-v var] format [arguments]"

# A time that does not fit is left out.
_TIME_BUFFER: Final = 128


def echoed(args: list[str], interprets: bool = False, utf8: bool = True) -> str:
    at, ending = 0, "\n"
    while at < len(args) and args[at][:1] == "-" and _ECHO_OPTIONS.fullmatch(args[at]):
        ending = "" if "n" in args[at] else ending
        if letters := args[at][1:].replace("n", ""):
            interprets = letters[-1] == "e"
        at += 1
    text = " ".join(args[at:])
    text, stops = escapes.unescape(text, escapes.ECHO, utf8) if interprets else (text, False)
    return text if stops else text + ending


@builtin("echo")
def _echo(shell: Shell, args: list[str]) -> None:
    size = sum(map(len, args))
    if size > 1024:
        shell.process.machine.budget.spend_bytes(size)
        shell.spend(sum(arg.count("\\") for arg in args))
    if shell.dash:
        is_bare = args[:1] == ["-n"]
        text, stops = escapes.unescape(" ".join(args[is_bare:]), escapes.DASH_ECHO)
        shell.process.write(text if stops or is_bare else text + "\n")
    elif "xpg_echo" in shell.options and "posix" in shell.options:
        shell.process.write(echoed(["", *args], True, shell.is_utf8)[bool(args) :])
    else:
        is_utf8 = not (args and args[0].startswith("-")) or shell.is_utf8
        shell.process.write(echoed(args, "xpg_echo" in shell.options, is_utf8))


def _time(shell: Shell, text: str, directive: str) -> str:
    shell.spend(10 + len(directive))
    when = parse_integer(text or "-1") or 0
    moment = {-1: shell.process.now, -2: shell.began}.get(when, max(-1e10, min(when, END_OF_TIME)))
    variable = shell.variables.visible.get("TZ")
    zone = time_zone(shell.variables.text("TZ") if variable and "x" in variable.flags else None)
    written = format_time(directive[1:-2] or "%X", moment, zone)
    return written if len(written) < _TIME_BUFFER else ""


@builtin("printf")
def _printf(shell: Shell, args: list[str]) -> int:
    options, operands = take_options(shell, args, "" if shell.dash else "v:", _PRINTF_USAGE)
    if "v" in options and not values.REFERENCE.fullmatch(options["v"]):
        raise BuiltinError(f"`{options['v']}': not a valid identifier", 2)
    if not operands:
        raise BuiltinError("usage: printf format [arg ...]" * shell.dash, 2, _PRINTF_USAGE)

    def complain(text: str, began_well: bool) -> None:
        if shell.dash:
            problem = "not completely converted" if began_well else "expected numeric value"
        else:
            kind = "octal " if re.match("0[0-9]", text) else "hex " if text.startswith("0x") else ""
            problem = f"invalid {kind}number"
        shell.complain(f"printf: {text}: {problem}")

    def quote(text: str, _: str) -> str:
        shell.spend(len(text) >> 2)
        return escapes.backslash_quoted(shell.characters(text))

    extras = {"q": quote, "Q": quote, "T": lambda text, form: _time(shell, text, form)}
    formatter = Formatter(
        shell.process, complain, {} if shell.dash else extras, dash=shell.dash, utf8=shell.is_utf8
    )
    try:
        formatter.run(operands[0], operands[1:])
    except FormatError as error:
        directive, letter = error.args
        if shell.dash:
            shell.complain(f"printf: {directive}: invalid directive")
        elif letter == "n":
            shell.unsupported("printf's %n")
        elif letter:
            shell.complain(f"printf: `{letter}': invalid format character")
        else:
            shell.complain(f"printf: `{directive}': missing format character")
        formatter.status = 2 if shell.dash else 1
    if "v" in options:
        values.set_named(shell, options["v"], escapes.tidy(formatter.text.partition("\0")[0]))
    else:
        shell.process.write(formatter.text)
    return formatter.status
