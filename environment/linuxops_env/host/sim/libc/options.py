"""GNU-style option parsing for the host's programs."""

from typing import NamedTuple, NoReturn

from linuxops_env.host.sim.kernel import manuals
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import ProgramExit


class _Option(NamedTuple):
    key: str
    takes: str  # "" for a flag, "=" for a value, "=?" for a value that may be left out


class Parsed:
    """Options by their first name in the spec, in the order given, and the operands."""

    def __init__(self, given: list[tuple[str, str]], operands: list[str]) -> None:
        self.given, self.operands = given, operands
        self._last = dict(given)

    def __contains__(self, key: str) -> bool:
        return key in self._last

    def get(self, key: str) -> str | None:
        return self._last.get(key)

    def all(self, key: str) -> list[str]:
        return [value for name, value in self.given if name == key]

    def last_of(self, *keys: str) -> str | None:
        """Which of several options that override each other came last."""
        for name, _ in reversed(self.given):
            if name in keys:
                return name
        return None


class Options:
    """Built from a spec such as `"R|recursive m|mode= color=? reference="`.

    An option outside the spec is reported as unsupported, since the real program may have it.
    With `complete`, the spec has all the real ones, and any other gets the real error.
    `--help`, `--version` and their short forms are answered here, unless the spec has them.
    """

    def __init__(
        self, spec: str, *, complete: bool = False, permute: bool = True, usage_status: int = 1
    ) -> None:
        self._complete, self._permute, self._usage_status = complete, permute, usage_status
        self._listed = spec
        self._short: dict[str, _Option] = {}
        self._long: dict[str, _Option] = {}
        for entry in spec.split():
            names, equals, optional = entry.partition("=")
            option = _Option(names.split("|")[0], equals + optional)
            for name in names.split("|"):
                (self._short if len(name) == 1 else self._long)[name] = option

    def parse(self, process: Process, args: list[str] | None = None) -> Parsed:
        pending = (process.args if args is None else args)[::-1]
        given: list[tuple[str, str]] = []
        operands: list[str] = []
        while pending:
            arg = pending.pop()
            if arg == "--":
                break
            if arg.startswith("--"):
                given.append(self._long_option(process, arg[2:], pending))
            elif arg.startswith("-") and arg != "-":
                given += self._short_options(process, arg[1:], pending)
            else:
                operands.append(arg)
                if not self._permute:
                    break
        return Parsed(given, operands + pending[::-1])

    def usage_error(self, process: Process, message: str) -> NoReturn:
        process.warn(message)
        process.eprint(f"Try '{process.name} --help' for more information.")
        raise ProgramExit(self._usage_status)

    def _answer(self, process: Process, flag: str) -> None:
        if flag not in manuals.ASKING:
            return
        lines = []
        for entry in self._listed.split():
            names, equals, optional = entry.partition("=")
            flags = [f"-{name}" if len(name) == 1 else f"--{name}" for name in names.split("|")]
            flags.sort(key=lambda each: len(each) > 2)
            value = equals and ("=VALUE" if len(flags[-1]) > 2 else " VALUE")
            indent = " " * (6 if len(flags[0]) > 2 else 2)
            lines.append(indent + ", ".join(flags) + (f"[{value.strip()}]" if optional else value))
        manuals.answer_option(process, flag, lines)

    def _long_option(self, process: Process, text: str, pending: list[str]) -> tuple[str, str]:
        name, equals, value = text.partition("=")
        exact = self._long.get(name)
        if exact is None:
            self._answer(process, f"--{text}")
        matches = {exact} if exact else {o for n, o in self._long.items() if n.startswith(name)}
        if not matches and (not self._complete or name in ("help", "version")):
            process.unsupported(f"option --{name}")
        if not matches:
            self.usage_error(process, f"unrecognized option '--{text}'")
        if len(matches) > 1:
            self.usage_error(process, f"option '--{name}' is ambiguous")
        option = matches.pop()
        if equals and not option.takes:
            self.usage_error(process, f"option '--{name}' doesn't allow an argument")
        if option.takes == "=" and not equals:
            if not pending:
                self.usage_error(process, f"option '--{name}' requires an argument")
            value = pending.pop()
        return option.key, value

    def _short_options(
        self, process: Process, letters: str, pending: list[str]
    ) -> list[tuple[str, str]]:
        given = []
        for index, letter in enumerate(letters):
            option = self._short.get(letter)
            if option is None:
                self._answer(process, f"-{letter}")
                if not self._complete:
                    process.unsupported(f"option -{letter}")
                self.usage_error(process, f"invalid option -- '{letter}'")
            if not option.takes:
                given.append((option.key, ""))
                continue
            value = letters[index + 1 :]
            if not value and option.takes == "=":
                if not pending:
                    self.usage_error(process, f"option requires an argument -- '{letter}'")
                value = pending.pop()
            return [*given, (option.key, value)]
        return given
