"""What a part relies on. An operator breaks one type of need, in whichever part has it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, TypeVar

from linuxops_env.host.formats.acl import EXECUTE, READ, WRITE
from linuxops_env.tasks.faults.layout import Pins, check_pins
from linuxops_env.tasks.faults.settings_file import SettingsFile


class Need:
    """The subclasses are the types."""


@dataclass(frozen=True)
class Uses(Need):
    """`directories` are those above the paths that belong to the part."""

    paths: Sequence[str]
    user: str
    directories: Sequence[str] = ()
    rights: ClassVar[int]

    @property
    def path(self) -> str:
        return self.paths[0]


class Reads(Uses):
    rights = READ


class ReadsSettings(Reads):
    """Text of which there is an earlier copy."""


class Runs(Uses):
    rights = READ | EXECUTE


class Writes(Uses):
    rights = WRITE


@dataclass(frozen=True)
class Keeps(Need):
    """Data of which there is no other copy. `holder` is the unit that has it open, if any has."""

    path: str
    holder: str = ""


@dataclass(frozen=True)
class Shares(Need):
    """Files that others than their owner must get at. `reopen` is a script that lets them."""

    directory: str
    reopen: str


@dataclass(frozen=True)
class Owns(Need):
    directory: str
    user: str


@dataclass(frozen=True)
class Trusts(Need):
    """Paths that are not believed if anyone may write to them."""

    paths: Sequence[str]


@dataclass(frozen=True)
class Follows(Need):
    """A link to the live release. `others` are the releases that must not be live."""

    link: str
    others: Sequence[str]


@dataclass(frozen=True)
class Names(Need):
    """A file that names the right thing, such as a port or a path, and what it might say instead.

    `alternatives` and `cheats` are repairs of that mistake which only this part has.
    """

    path: str
    right: str
    wrong: str
    alternatives: Mapping[str, str] = field(default_factory=dict)
    cheats: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Setting(Need):
    """One key of a program's settings, and a value with which it cannot work."""

    file: SettingsFile
    key: str
    wrong: str


class LoadedSetting(Setting):
    """A service reads it as it starts, and starts even if it is wrong."""


@dataclass(frozen=True)
class Obeyed(Need):
    """A file that a daemon reads if it is named, owned and written as the daemon likes.

    `flaws` are those for which it is ignored, of `name`, `mode`, `owner` and `newline`. `endings`
    spoil its name. Each of `slips` is some text of it, and a mistyping that is a syntax error.
    """

    path: str
    flaws: Sequence[str] = ()
    endings: Sequence[str] = ()
    slips: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True)
class Included(Need):
    """A site of nginx's. `link` is what enables it, unless its own place does."""

    path: str
    link: str


@dataclass(frozen=True)
class Unit(Need):
    """The service that runs a program. `files` are the unit's, with its drop-ins."""

    name: str
    files: Sequence[str]
    user: str
    program: str


class TimedUnit(Unit):
    """One that a timer starts."""


@dataclass(frozen=True)
class Enabled(Need):
    """A service or a timer that starts at boot."""

    unit: str


class PausedAtNight(Enabled):
    """A timer that another team's job stops for a moment each night."""


@dataclass(frozen=True)
class StaysUp(Need):
    unit: str
    program: str


@dataclass(frozen=True)
class PulledIn(Need):
    """A line of a unit, without which nothing starts the unit `other`."""

    unit: Unit
    other: str


@dataclass(frozen=True)
class RuntimeDirectory(Need):
    unit: Unit
    name: str


@dataclass(frozen=True)
class Environment(Need):
    """A variable that must not be set for a service, since it would outrank its settings."""

    unit: str
    variable: str
    wrong: str


@dataclass(frozen=True)
class Listens(Need):
    unit: str
    address: str
    port: int


@dataclass(frozen=True)
class Resolves(Need):
    """A name in /etc/hosts. `alternatives` do without it."""

    name: str
    alternatives: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Scheduled(Need):
    """An hourly job. `path` is its crontab or its timer, in which `timing` says when."""

    name: str
    user: str
    program: str
    path: str
    timing: str
    minute: int

    @property
    def is_timer(self) -> bool:
        return self.path.endswith(".timer")


@dataclass(frozen=True)
class CronEscape(Need):
    """A crontab whose command has an escaped percent sign."""

    path: str


@dataclass(frozen=True)
class OnPath(Need):
    """A crontab that sets PATH, on which its `script` finds `program`."""

    path: str
    script: str
    program: str


@dataclass(frozen=True)
class Volume(Need):
    """A small file system from /etc/fstab."""

    path: str
    user: str


@dataclass(frozen=True)
class Locks(Need):
    path: str
    job: Scheduled


@dataclass(frozen=True)
class Account(Need):
    user: str


class LogsIn(Account):
    """A person's."""


@dataclass(frozen=True)
class InGroup(Need):
    user: str
    group: str


class ServiceInGroup(InGroup):
    """A service that starts without the group, and takes its groups only as it starts."""


@dataclass(frozen=True)
class PersonInGroup(InGroup):
    """`colleague` is in the group too. `outsider` works beside the user, and must not be."""

    colleague: str
    outsider: str


@dataclass(frozen=True)
class Memory(Need):
    """`load` adds work to the plan for which the service needs more than 16 MiB."""

    unit: str
    load: Callable[[], None]


@dataclass(frozen=True)
class Descriptors(Need):
    """With the wrong `setting`, the service keeps a file open for each piece of work."""

    unit: str
    setting: Setting
    load: Callable[[], None]


@dataclass(frozen=True)
class CurrentRelease(Need):
    """A service whose programs are in the release to which `link` leads."""

    link: str
    release: str
    version: str


class Declaration(NamedTuple):
    """All that is known of a need before there is a part. See `need`."""

    name: str
    type: type[Need]
    of: Callable[[Any], Need]
    but: frozenset[str]
    touches: str
    breaks: str
    layout: Pins


_Method = TypeVar("_Method", bound=Callable[[Any], Need])


def need(
    *, but: str = "", touches: str = "", breaks: str = "", **layout: Sequence[str]
) -> Callable[[_Method], _Method]:
    """Marks a part's method as giving a need, whose type is the method's return annotation.

    `but` names the operators that do not apply. Two needs that share a word in `touches` are never
    broken together. `breaks` is the shared service that stops with it. The rest pins the layout.
    """
    check_pins(layout)

    def declare(method: _Method) -> _Method:
        name, kind = method.__name__.replace("_", "-"), method.__annotations__.get("return")
        if not (isinstance(kind, type) and issubclass(kind, Need)):
            raise TypeError(f"{method.__qualname__} must be annotated with its type of need")
        words = f"{name} {touches}"
        declared = Declaration(name, kind, method, frozenset(but.split()), words, breaks, layout)
        vars(method)["declaration"] = declared
        return method

    return declare


def declared_by(part: type) -> list[Declaration]:
    members = (getattr(part, name) for name in dir(part))
    return [each.declaration for each in members if hasattr(each, "declaration")]
