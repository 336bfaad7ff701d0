"""The fields of a repair task's file."""

import posixpath
import re
from collections.abc import Mapping
from typing import Annotated, Final

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from linuxops_env.host.formats.spans import WEEK, parse_span
from linuxops_env.host.formats.unit_syntax import is_unit_name
from linuxops_env.models import MAX_STEPS, Backend, Record
from linuxops_env.tasks.shell.definition import TaskFields, Text, not_a_field
from linuxops_env.tasks.survey.guards import GUARDS

FORMAT_VERSION: Final = 2
_HOST_WIDE: Final = tuple(guard.name for guard in GUARDS)
_PACKAGE: Final = re.compile(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]")
_UNIT: Final = re.compile(r"\w[\w.@:-]*", re.ASCII)


def package_name(name: str) -> str:
    if not _PACKAGE.fullmatch(name):
        raise ValueError(f"{name!r} is not the name of a Debian package")
    return name


def _unit_name(name: str) -> str:
    if not _UNIT.fullmatch(name):
        raise ValueError(f"{name!r} is not the name of a unit, such as nginx or backup.timer")
    name = name if is_unit_name(name) else f"{name}.service"
    # Debian's alias goes away once the unit is disabled.
    return "ssh.service" if name == "sshd.service" else name


def _path_or_unit(name: str) -> str:
    if not name.startswith("/"):
        # A bare word may as well be a file's name with its directory left out.
        if not is_unit_name(name):
            raise ValueError(f"{name!r} is neither an absolute path nor a unit, as nginx.service")
        return _unit_name(name)
    return _path(name)


def _path(name: str) -> str:
    if not name.startswith("/"):
        raise ValueError(f"{name!r} is not an absolute path")
    if not (path := posixpath.normpath(name).strip("/")):
        raise ValueError("must be below /; to do without a host-wide guard, use `without_guards`")
    return f"/{path}"


def _host_wide(name: str) -> str:
    if name not in _HOST_WIDE:
        raise ValueError(f"{name!r} is not one of: {', '.join(_HOST_WIDE)}")
    return name


def _split_on(separators: str) -> BeforeValidator:
    """A list may also be written as one text."""

    def items(value: object) -> object:
        if isinstance(value, str):
            value = [word for word in re.split(separators, value) if word.strip()]
        if not isinstance(value, list | tuple):
            raise ValueError("must be a list")
        return [item.strip() if isinstance(item, str) else item for item in value]

    return BeforeValidator(items)


def _seconds(value: object) -> float:
    seconds = parse_span(str(value).strip())
    if seconds is None or not 0 <= seconds <= WEEK:
        raise ValueError(f"must be a time of at most a week, as 90s, 15min or 1d, not {value!r}")
    return seconds


def _by_name(checks: object) -> object:
    """From a mapping, or from a list in which each has a `name`."""
    if isinstance(checks, Mapping):
        pairs = list(checks.items())
    elif isinstance(checks, list | tuple) and all(isinstance(c, Mapping) for c in checks):
        pairs = [(c.get("name"), {k: v for k, v in c.items() if k != "name"}) for c in checks]
    else:
        pairs = [(None, None)]
    found: dict[str, object] = {}
    for name, check in pairs:
        if not isinstance(name, str) or not (name := " ".join(name.split())):
            raise ValueError("must map names to scripts, or list items with a `name` and `verify`")
        if name in found:
            raise ValueError(f"{name!r} is given twice")
        found[name] = check
    return found


class Guard(Record):
    verify: Text

    @model_validator(mode="before")
    @classmethod
    def _script_or_fields(cls, value: object) -> object:
        if isinstance(value, str):
            return {"verify": value}
        if not isinstance(value, Mapping):
            raise ValueError("must be a script, or fields with the script as `verify`")
        for name in (name for name in value if name not in cls.model_fields):
            raise ValueError(f"{name!r} {not_a_field(str(name), [*cls.model_fields])}")
        return value


class Goal(Guard):
    """One that is `after_wait` needs time to come true, so it is not judged before."""

    weight: float = Field(default=1.0, ge=0.001, le=1000, allow_inf_nan=False)
    after_wait: bool = False


_WORDS: Final = _split_on(r"[\s,]")
_PHRASES: Final = _split_on(r"[\n,]")


class RepairDefinition(TaskFields):
    solution: Text
    max_steps: int = Field(default=30, ge=1, le=MAX_STEPS)
    directory: Text = "/root"
    stay_up: Annotated[tuple[Annotated[str, AfterValidator(_unit_name)], ...], _WORDS] = ()
    reboot: bool = True
    wait: Annotated[float, BeforeValidator(_seconds)] = 0.0
    goals: Annotated[dict[str, Goal], BeforeValidator(_by_name)]
    guards: Annotated[dict[str, Guard], BeforeValidator(_by_name)] = Field(default_factory=dict)
    may_change: Annotated[tuple[Annotated[str, AfterValidator(_path_or_unit)], ...], _WORDS] = ()
    may_open: Annotated[tuple[Annotated[str, AfterValidator(_path)], ...], _WORDS] = ()
    without_guards: Annotated[tuple[Annotated[str, AfterValidator(_host_wide)], ...], _PHRASES] = ()
    packages: Annotated[tuple[Annotated[str, AfterValidator(package_name)], ...], _WORDS] = ()
    backends: Annotated[tuple[Backend, ...] | None, _WORDS] = None

    @field_validator("goals", "guards")
    @classmethod
    def _distinct(cls, checks: dict[str, Guard], info: ValidationInfo) -> dict[str, Guard]:
        """A grade tells checks apart by their names."""
        kept_up = (f"{shown(unit)} still up" for unit in info.data.get("stay_up", ()))
        if taken := checks.keys() & {*_HOST_WIDE, *kept_up, *info.data.get("goals", ())}:
            raise ValueError(f"{min(taken)!r} is already the name of another goal or guard")
        return checks

    @field_validator("goals")
    @classmethod
    def _can_be_met(cls, goals: dict[str, Goal], info: ValidationInfo) -> dict[str, Goal]:
        if not goals:
            raise ValueError("must have at least one goal")
        late = [name for name, goal in goals.items() if goal.after_wait]
        if late and info.data.get("wait") == 0:
            raise ValueError(f"{late[0]!r} is judged after the wait, so the task needs a `wait`")
        return goals

    @field_validator("backends")
    @classmethod
    def _can_run(cls, backends: tuple[Backend, ...], info: ValidationInfo) -> tuple[Backend, ...]:
        if not backends:
            raise ValueError("must list sim, real or both")
        if "sim" in backends and info.data.get("packages"):
            raise ValueError("the simulation cannot install `packages`, so list only real")
        return backends

    @property
    def runs_on(self) -> tuple[Backend, ...]:
        usable: tuple[Backend, ...] = ("real",) if self.packages else ("sim", "real")
        return tuple(each for each in usable if each in (self.backends or usable))

    def scripts(self) -> dict[str, str]:
        goals = {f"goals.{name}": goal.verify for name, goal in self.goals.items()}
        guards = {f"guards.{name}": guard.verify for name, guard in self.guards.items()}
        return super().scripts() | goals | guards


def shown(unit: str) -> str:
    return unit.removesuffix(".service")


OWN_FIELDS: Final = RepairDefinition.model_fields.keys() - TaskFields.model_fields.keys()
