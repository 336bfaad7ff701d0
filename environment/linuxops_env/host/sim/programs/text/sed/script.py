"""A compiled sed script. It never changes, so runs and forks share it."""

import enum
from dataclasses import dataclass
from typing import NamedTuple, Self

from linuxops_env.host.sim.libc.regexes import Regex

BAD_USAGE, BAD_INPUT, PANIC = 1, 2, 4


class SedError(Exception):
    def __init__(self, message: str, status: int = PANIC) -> None:
        super().__init__(message)
        self.message, self.status = message, status


class Syntax(NamedTuple):
    """The options that change how a script is read. `end` ends each line of the input."""

    extended: bool
    posix: bool
    sandbox: bool
    utf8: bool
    end: str


class Source(NamedTuple):
    """One -e, or the content and the name of one -f."""

    text: bytes
    path: str | None = None


class Kind(enum.Enum):
    LINE = enum.auto()
    LAST = enum.auto()
    REGEX = enum.auto()
    EVERY = enum.auto()  # first~step
    MORE = enum.auto()  # +N
    MULTIPLE = enum.auto()  # ~N


@dataclass(slots=True)
class Address:
    """A REGEX with no `regex` stands for the last one used."""

    kind: Kind
    number: int = 0
    step: int = 0
    regex: Regex | None = None


@dataclass(slots=True)
class Substitution:
    """`parts` holds texts, numbers of groups, and the letters of \\U and its like in tuples.

    `template` says the same for `str.format`, unless the case changes. `plain` is the
    replacement if it is only text.
    """

    regex: Regex | None
    parts: list[str | int | tuple[str]]
    template: str | None
    plain: str | None
    # How many times longer it can make a text, and the units for each replacement.
    growth: int
    work: int
    nth: int = 1
    every: bool = False
    prints: bool = False
    prints_command: bool = False
    executes: bool = False


@dataclass(slots=True)
class Command:
    """`text` is what a, i, c and e hold, or a file or label. `number` is also a jump's target."""

    name: str
    first: Address | None = None
    last: Address | None = None
    negated: bool = False
    text: str = ""
    number: int = -1
    substitution: Substitution | None = None
    table: dict[int, int] | None = None
    # Whether its work grows with the pattern space.
    scans: bool = True


@dataclass(slots=True)
class Script:
    commands: list[Command]
    quiet: bool
    written_files: list[str]
    cost: int
    # Where an error at run time is said to be.
    end_place: str

    def __deepcopy__(self, memo: object) -> Self:
        return self
