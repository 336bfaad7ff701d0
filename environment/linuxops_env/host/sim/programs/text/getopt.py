"""getopt, which puts a script's arguments in a standard order."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import usage_error

_GETOPT: Final = Options(
    "o|options= l|longoptions= n|name= q|quiet Q|quiet-output u|unquoted T|test s|shell=",
    permute=False,
    usage_status=2,
)
_ENHANCED_STATUS: Final = 4


class _Scan:
    """Each table maps an option to its colons: none, one for a value, two for an optional one."""

    def __init__(self, short: str, long: list[str], args: list[str], quotes: bool) -> None:
        self._short = dict(re.findall("([^:])(:{0,2})", short.lstrip("+-:")))
        self._long = {name.rstrip(":"): name[len(name.rstrip(":")) :] for name in long if name}
        self._pending, self._quotes = args[::-1], quotes
        self.words: list[str] = []
        self.errors: list[str] = []
        operands = []
        while self._pending and (arg := self._pending.pop()) != "--":
            if arg.startswith("--"):
                self._long_option(arg[2:])
            elif arg.startswith("-") and arg != "-":
                self._short_options(arg[1:])
            elif short.startswith("-"):
                self._value(arg)
            else:
                operands.append(arg)
                if short.startswith("+"):
                    break
        self.words.append("--")
        for operand in operands + self._pending[::-1]:
            self._value(operand)

    def _value(self, text: str) -> None:
        self.words.append("'" + text.replace("'", r"'\''") + "'" if self._quotes else text)

    def _option(self, word: str, colons: str, value: str | None, complaint: str) -> None:
        if colons == ":" and value is None:
            if not self._pending:
                self.errors.append(complaint)
                return
            value = self._pending.pop()
        self.words.append(word)
        if colons:
            self._value(value or "")

    def _long_option(self, text: str) -> None:
        typed, equals, value = text.partition("=")
        names = [typed] if typed in self._long else [n for n in self._long if n.startswith(typed)]
        if not names:
            self.errors.append(f"unrecognized option '--{text}'")
        elif len(names) > 1:
            choices = " ".join(f"'--{name}'" for name in names)
            self.errors.append(f"option '--{text}' is ambiguous; possibilities: {choices}")
        elif equals and not self._long[names[0]]:
            self.errors.append(f"option '--{names[0]}' doesn't allow an argument")
        else:
            complaint = f"option '--{names[0]}' requires an argument"
            self._option(
                f"--{names[0]}", self._long[names[0]], value if equals else None, complaint
            )

    def _short_options(self, letters: str) -> None:
        for index, letter in enumerate(letters):
            colons = self._short.get(letter)
            if colons is None:
                self.errors.append(f"invalid option -- '{letter}'")
                continue
            complaint = f"option requires an argument -- '{letter}'"
            self._option(f"-{letter}", colons, (colons and letters[index + 1 :]) or None, complaint)
            if colons:
                return


@command("/usr/bin/getopt")
def getopt(process: Process) -> int:
    given = _GETOPT.parse(process)
    if "T" in given:
        return _ENHANCED_STATUS
    if given.get("s") not in (None, "sh", "bash"):
        process.unsupported(f"the shell {given.get('s')}")
    short, args = given.get("o"), given.operands
    if short is None:
        if not args:
            usage_error(process, "missing optstring argument", 2)
        short, *args = args
    long = re.split(r"[,\s]", ",".join(given.all("l")))
    process.machine.budget.spend(len(args) * (2 + len(long) // 8) + sum(map(len, args)))
    scan = _Scan(short, long, args, process.args[0].startswith("-") and "u" not in given)
    if "q" not in given and not short.lstrip("+-").startswith(":"):
        for error in scan.errors:
            process.eprint(f"{given.get('n') or process.name}: {error}")
    if "Q" not in given:
        process.print(" " + " ".join(scan.words))
    return int(bool(scan.errors))
