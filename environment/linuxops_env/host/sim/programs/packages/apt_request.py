"""One call of apt or its kin: its options, its messages and the sources that it would fetch."""

from collections.abc import Iterator
from functools import cached_property
from typing import Final, NamedTuple, NoReturn

from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.packages import database
from linuxops_env.host.sim.programs.packages.database import Database, Package

FAILED: Final = 100
_SOURCES: Final = "/etc/apt/sources.list"
_MAX_SOURCES: Final = 200


class Source(NamedTuple):
    uri: str
    suite: str


class Request:
    def __init__(self, process: Process, options: Parsed) -> None:
        self.process, self.options = process, options
        self.verb, *self.names = options.operands or [""]
        # As in apt, these come last, however early they arose.
        self._problems: list[str] = []
        self._quiet = len(options.all("q")) > 1 or "2" in options.all("quiet")

    @cached_property
    def packages(self) -> Database:
        return database.load(self.process)

    def say(self, line: str) -> None:
        if not self._quiet:
            self.process.print(line)

    def read_state(self) -> None:
        self.say(
            "Reading package lists...\nBuilding dependency tree...\nReading state information..."
        )

    def warn(self, message: str) -> None:
        self._problems.append(f"W: {message}")

    def error(self, message: str) -> None:
        self._problems.append(f"E: {message}")

    def finish(self) -> int:
        self.process.write("".join(f"{line}\n" for line in self._problems), 2)
        return FAILED if self.has_failed else 0

    @property
    def has_failed(self) -> bool:
        return any(line.startswith("E") for line in self._problems)

    def fail(self, *messages: str) -> NoReturn:
        for message in messages:
            self.error(message)
        raise ProgramExit(self.finish())

    def named(self) -> list[Package]:
        """What the operands stand for, passing over those that match nothing."""
        found = [p for name in self.names for p in self.packages.matching(self.process, name)]
        return found or self.fail("No packages found")

    def sources(self) -> list[Source]:
        files, found = self.process.files, list[Source]()
        extra = sorted(files.listdir(f"{_SOURCES}.d")) if files.is_dir(f"{_SOURCES}.d") else []
        for path in [_SOURCES, *(f"{_SOURCES}.d/{name}" for name in extra)]:
            if path.endswith((".list", ".sources")) and files.find(path):
                content = files.read(path)
                self.process.machine.budget.spend(len(content) >> 2)
                lines = [line.partition("#")[0] for line in text_lines(content)]
                found += (self._one_line if path.endswith(".list") else self._stanzas)(path, lines)
        return list(dict.fromkeys(found))

    def _one_line(self, path: str, lines: list[str]) -> Iterator[Source]:
        for number, line in enumerate(lines, 1):
            head, bracket, rest = line.partition("[")
            kind, *words = (head + rest.partition("]")[2] if bracket else line).split() or [""]
            if not kind:
                continue
            lacking = ("URI", "Suite", "Component", "")[min(len(words), 3)]
            if kind not in ("deb", "deb-src"):
                problem = f"Type '{kind}' is not known on line {number} in source list {path}"
            elif lacking and not (len(words) == 2 and words[1].endswith("/")):
                problem = f"Malformed entry {number} in list file {path} ({lacking})"
            else:
                yield Source(words[0].rstrip("/"), words[1])
                continue
            self.fail(problem, "The list of sources could not be read.")

    def _stanzas(self, path: str, lines: list[str]) -> Iterator[Source]:
        for _, fields in database.paragraphs("\n".join(lines)):
            uris, suites = fields.get("URIs", "").split(), fields.get("Suites", "").split()
            if not 0 < len(uris) * len(suites) < _MAX_SOURCES:
                self.process.unsupported(f"an entry of {path}")
            if fields.get("Enabled") != "no":
                yield from (Source(uri.rstrip("/"), suite) for uri in uris for suite in suites)
