"""perl's command line, and the loop that -n and -p put round a program."""

import re
from dataclasses import dataclass, field
from typing import Final

from linuxops_env.host.sim.kernel.manuals import answer_option
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.programs.perl.values import Unmodelled, Value, character

_SWITCH: Final = re.compile(
    r"(?P<octal>0[0-7]{0,3})|l(?P<ending>0[0-7]{0,3}|[1-7][0-7]{0,2})?|(?P<rest>[eEMmI])(?P<tail>.*)"
    r"|[CiF](?P<word>\S*)|\s+-?|.",
    re.DOTALL,
)
# Perl ends with whatever `errno` holds: here, from asking a pipe for its position.
_MISUSE: Final = 29
_SUMMARY: Final = (
    "  -0[OCTAL] -a -C -c -e CODE -E CODE -FPATTERN -g -i[SUFFIX] -l[OCTAL] -MMODULE -n -p -s -w"
)


@dataclass
class Switches:
    letters: set[str] = field(default_factory=set)
    lines: list[str] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    separator: str = "' '"
    unicode: str = ""
    # The starting values of variables, by name.
    variables: dict[str, Value] = field(default_factory=lambda: {"$/": "\n"})

    def wrapped(self, program: str) -> str:
        start, letters = "".join(self.modules), self.letters
        if not letters & set("npaF"):
            return start + program
        start += "LINE: while (defined($_ = <ARGV>)) {" + "chomp;" * ("l" in letters)
        if letters & set("aF"):
            start += f"our @F = split({self.separator});"
        after = 'continue {print or die "-p destination: $!\\n"}' * ("p" in letters)
        body, *data = re.split(r"(?m)^(?=__(?:END|DATA)__$)", program, maxsplit=1)
        return f"{start}{body.removesuffix(chr(10))}\n;}}{after}" + "".join(
            f"\n{it}" for it in data
        )


def _module(letter: str, text: str) -> str:
    name, equals, imports = text.partition("=")
    verb = "no" if name.startswith("-") else "use"
    given = f" qw\0{imports.replace(',', ' ')}\0" if equals else " ()" * (letter == "m")
    return f"{verb} {name.removeprefix('-')}{given};"


def _with_argument(switches: Switches, letter: str, text: str) -> None:
    if letter in "eE":
        switches.lines.append(text)
    elif letter in "Mm":
        switches.modules.append(_module(letter, text))
    elif letter == "i":
        switches.variables["$^I"] = text
    elif letter == "F":
        is_quoted = text[:1] in ("/", "'", '"') and text[0] in text[1:]
        switches.separator = text if is_quoted else "q\0" + text.replace("\\", "\\\\") + "\0"
    elif letter == "C":
        if text.strip("IOESioDAL"):
            raise Unmodelled(f"the switch -C{text}")
        switches.unicode = (text or "SD").replace("S", "IOE").replace("D", "io")


def read_cluster(process: Process, switches: Switches, text: str, rest: list[str]) -> None:
    """The switches in one argument, after its dash. `rest` has the others, the next one last."""
    variables = switches.variables
    for found in _SWITCH.finditer(text):
        letter = found[0][0]
        switches.letters.add(letter)
        if found["rest"]:
            if not found["tail"] and (letter in "Mm" or not rest):
                what = "No code specified for" if letter in "eE" else "Missing argument to"
                process.eprint(f"{what} -{letter}.")
                raise ProgramExit(_MISUSE)
            _with_argument(switches, letter, found["tail"] or rest.pop())
        elif letter in "0g":
            code = int(found["octal"] or "777", 8)
            paragraphs = not code and len(found[0]) > 1
            variables["$/"] = None if code > 255 else "" if paragraphs else character(code)
        elif letter == "l":
            same = "\n\n" if variables["$/"] == "" else variables["$/"]
            variables["$\\"] = character(int(found["ending"], 8)) if found["ending"] else same
        elif letter in "CiF":
            _with_argument(switches, letter, found["word"])
        elif letter in "vh":
            answer_option(process, f"-{letter}", [_SUMMARY])
        elif letter in "dDStTuUVWx":
            raise Unmodelled(f"the switch -{letter}")
        elif letter not in "acfnpswX" and not letter.isspace():
            process.eprint(
                f"Unrecognized switch: -{text[found.start() :]}  (-h will show valid options)."
            )
            raise ProgramExit(_MISUSE)


def read_switches(process: Process) -> tuple[Switches, list[str]]:
    switches, rest = Switches(), process.args[::-1]
    while rest and rest[-1].startswith("-") and rest[-1] != "-":
        if (arg := rest.pop()) == "--":
            break
        read_cluster(process, switches, {"--help": "h", "--version": "v"}.get(arg, arg[1:]), rest)
    return switches, rest[::-1]


def take_own_switches(switches: Switches, args: list[str]) -> None:
    """For -s: each `-name` or `-name=value` that comes first sets a variable."""
    while args and args[0].startswith("-") and args[0] != "-":
        if (arg := args.pop(0)) == "--":
            break
        name, equals, value = arg[1:].partition("=")
        switches.variables[f"${name.replace('-', '_')}"] = value if equals else 1
