"""A unit's settings, read from its file and drop-ins as systemd reads them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Final, NamedTuple

from linuxops_env.host.formats import unit_keys, unit_syntax
from linuxops_env.host.formats.spans import parse_span
from linuxops_env.host.formats.unit_syntax import Name
from linuxops_env.host.sim.systemd.values import OUTDATED, RULES, WORD_RULES, parse_limit

DEFAULT_TIMEOUT: Final = 90.0
_MAX_COMPLAINTS: Final = 50
_RENAMED: Final = {
    "StartLimitInterval": "StartLimitIntervalSec",
    **{key.replace("Paths", "Directories"): key for key in unit_keys.PATH_LISTS},
}
# Keys that share one list, in which each entry is a whole assignment.
_SHARED_LISTS: Final = dict.fromkeys(unit_keys.LISTENS, "Listen") | dict.fromkeys(
    unit_keys.WATCHES, "Paths"
)
_PULLING: Final = (
    ("Requires", "start", True),
    ("BindsTo", "start", True),
    ("Wants", "start", False),
    ("Requisite", "verify", True),
    ("Conflicts", "stop", True),
)


class Command(NamedTuple):
    """`prefixes` holds those of `-+!:@` that were written before the path."""

    path: str
    argv: tuple[str, ...]
    prefixes: str

    @property
    def may_fail(self) -> bool:
        return "-" in self.prefixes


@dataclass(frozen=True, eq=False)
class Unit:
    """`load` is loaded, not-found, masked, bad-setting or error. `stamps` dates each file read."""

    name: str
    load: str = "loaded"
    path: str = ""
    drop_ins: tuple[str, ...] = ()
    stamps: tuple[float, ...] = ()
    aliases: tuple[str, ...] = ()
    values: Mapping[str, str] = field(default_factory=dict)
    lists: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    commands: Mapping[str, tuple[Command, ...]] = field(default_factory=dict)
    dependencies: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    conditions: tuple[tuple[str, str], ...] = ()
    complaints: tuple[str, ...] = ()

    @cached_property
    def kind(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def description(self) -> str:
        return self.values.get("Description", self.name)

    @cached_property
    def title(self) -> str:
        """How the journal and `systemctl status` name it."""
        return self.name if self.description == self.name else f"{self.name} - {self.description}"

    @cached_property
    def type(self) -> str:
        only_stops = self.commands.get("ExecStop") and not self.commands.get("ExecStart")
        return self.values.get("Type", "oneshot" if only_stops else "simple")

    @property
    def notify_access(self) -> str:
        access = self.values.get("NotifyAccess", "none")
        return "main" if access == "none" and self.type == "notify" else access

    @cached_property
    def names(self) -> frozenset[str]:
        """Every unit that it depends on in any way."""
        return frozenset().union(*self.dependencies.values())

    @cached_property
    def pulled_in(self) -> tuple[tuple[str, str, bool], ...]:
        """The jobs that its start implies: each a unit, a kind, and whether it is essential."""
        return tuple(
            [
                (name, kind, needed)
                for relation, kind, needed in _PULLING
                for name in self.dependencies.get(relation, ())
            ]
        )

    def has(self, relation: str, name: str) -> bool:
        return name in self.dependencies.get(relation, ())

    def related(self, *relations: str) -> list[str]:
        found: list[str] = []
        for relation in relations:
            found += self.dependencies.get(relation, ())
        return found

    def flag(self, key: str, default: bool = False) -> bool:
        return bool(unit_syntax.parse_boolean(self.values[key])) if key in self.values else default

    def span(self, key: str, default: float) -> float:
        return parse_span(self.values[key]) or 0.0 if key in self.values else default

    def timeout(self, phase: str) -> float:
        """For Start or Stop. Zero means none."""
        endless = phase == "Start" and self.type == "oneshot"
        return self.span(f"Timeout{phase}Sec", 0 if endless else DEFAULT_TIMEOUT) or math.inf


class _Unloadable(Exception):
    def __init__(self, load: str, message: str) -> None:
        self.load, self.message = load, message


class _Reader:
    def __init__(self, name: str, hostname: str, machine_id: str) -> None:
        self.name, self._host = name, (hostname, machine_id)
        self.values: dict[str, str] = {}
        self.lists: dict[str, tuple[str, ...]] = {}
        self.commands: dict[str, tuple[Command, ...]] = {}
        self.dependencies: dict[str, tuple[str, ...]] = {}
        self.conditions: list[tuple[str, str]] = []
        self.complaints: list[str] = []
        self.where = ""

    @cached_property
    def specifiers(self) -> Mapping[str, str]:
        return unit_syntax.specifiers(self.name, *self._host)

    def complain(self, message: str) -> None:
        self.complaints.append(f"{self.where}: {message}")

    def read(self, path: str, text: str) -> None:
        section, known = None, ("Unit", "Install", Name.of(self.name).kind.capitalize())
        for number, line in unit_syntax.logical_lines(text):
            self.where = f"{path}:{number}"
            key, equals, value = map(str.strip, line.partition("="))
            if line.startswith("["):
                if not line.endswith("]"):
                    raise _Unloadable("error", f"Invalid section header '{line}'")
                section = line[1:-1]
                if section not in known and not section.startswith("X-"):
                    self.complain(f"Unknown section '{section}'. Ignoring.")
            elif section is None:
                self.complain("Assignment outside of section. Ignoring.")
            elif section not in known or section not in unit_keys.SECTIONS or key.startswith("X-"):
                continue
            elif not equals:
                self.complain("Missing '=', ignoring line.")
            elif section == "Unit" and key.startswith(unit_keys.CONDITIONS):
                self._condition(key, self._expanded(value))
            elif key not in unit_keys.SECTIONS[section]:
                self.complain(f"Unknown key '{key}' in section [{section}], ignoring.")
            elif key in unit_keys.COMMANDS:
                added = self._commands(value)
                self.commands[key] = (*self.commands.get(key, ()), *added) if value else ()
            else:
                self._assign(_RENAMED.get(key, key), value)

    def _expanded(self, text: str, *, fatal: bool = False) -> str:
        if "%" not in text:
            return text
        try:
            return unit_syntax.expand_specifiers(text, self.specifiers)
        except KeyError:
            if fatal:
                message = f"Failed to resolve unit specifiers in {text}: Invalid slot"
                raise _Unloadable("bad-setting", message) from None
            self.complain(f"Failed to resolve unit specifiers in {text}, ignoring: Invalid slot")
            return ""

    def _condition(self, key: str, value: str) -> None:
        family = "Assert" if key.startswith("Assert") else "Condition"
        kept = [entry for entry in self.conditions if value or not entry[0].startswith(family)]
        self.conditions = [*kept, (key, value)] if value else kept

    def _assign(self, key: str, written: str) -> None:
        rule = RULES.get(key)
        if key in unit_keys.DEPENDENCIES:
            self._depend(key, self._expanded(written).split())
        elif key == "CapabilityBoundingSet" and not written:
            self.values[key] = ""
        elif not written:
            for cleared in (
                unit_keys.TIMER_BASES
                if key in unit_keys.TIMER_BASES
                else (_SHARED_LISTS.get(key, key),)
            ):
                self.values.pop(cleared, None)
                self.lists.pop(cleared, None)
        elif key == "Environment":
            self._environment(written)
        elif not (value := self._expanded(written)):
            return
        elif rule is not None and not rule.accepts(value):
            self.complain(rule.complaint.format(value))
        elif key == "EnvironmentFile" and not value.lstrip("-").startswith("/"):
            self.complain(f"EnvironmentFile= path is not absolute, ignoring: {value.lstrip('-')}")
        elif key in unit_keys.WORD_LISTS:
            self._words(key, value)
        elif key in _SHARED_LISTS:
            self._extend(_SHARED_LISTS[key], f"{key}={value}")
        elif key == "EnvironmentFile" or key in unit_keys.TIMER_BASES:
            self._extend(key, value)
        else:
            self._set(key, value)

    def _set(self, key: str, value: str) -> None:
        if key == "WorkingDirectory" and not re.match("-?(/|~$)", value):
            raise _Unloadable("bad-setting", f"WorkingDirectory= path is not absolute: {value}")
        if (key, value) in OUTDATED:
            self.complain(OUTDATED[key, value])
        if key == "MemoryLimit":
            advice = "please use MemoryMax= instead. Support for MemoryLimit= will be removed soon."
            self.complain(f"Unit uses MemoryLimit=; {advice}")
        soft, hard = (key in unit_keys.LIMITS and parse_limit(key, value)) or (0, 0)
        if hard >= 0 and not 0 <= soft <= hard:
            self.complain(f"Soft resource limit chosen higher than hard limit, ignoring: {value}")
            return
        if key == "PIDFile" and not value.startswith("/"):
            value = f"/run/{value}"
        both = ("TimeoutStartSec", "TimeoutStopSec")
        self.values |= dict.fromkeys(both if key == "TimeoutSec" else (key,), value)

    def _words(self, key: str, value: str) -> None:
        rule, kept = WORD_RULES.get(key), []
        try:
            words = (
                [word for word, _ in unit_syntax.words(value)] if '"' in value else value.split()
            )
        except ValueError:
            words = []
            self.complain(f"Invalid syntax, ignoring: {value}")
        for word in words:
            if rule is None or rule.accepts(word):
                kept.append(word)
            else:
                self.complain(rule.complaint.format(word))
        self._extend(key, *kept)

    def _extend(self, key: str, *items: str) -> None:
        self.lists[key] = (*self.lists.get(key, ()), *items)

    def _depend(self, key: str, names: list[str]) -> None:
        for name in names:
            if not unit_syntax.is_unit_name(name):
                self.complain(f"Failed to add dependency on {name}, ignoring: Invalid argument")
                continue
            if "@" in name and (other := Name.of(name)).instance == "":
                own = Name.of(self.name)
                name = other.with_instance(own.instance or own.prefix)
            self.dependencies[key] = (*self.dependencies.get(key, ()), name)

    def _environment(self, written: str) -> None:
        try:
            assignments = [self._expanded(word) for word, _ in unit_syntax.words(written)]
        except ValueError:
            self.complain(f"Invalid syntax, ignoring: {written}")
            return
        for assignment in filter(None, assignments):
            name, equals, _ = assignment.partition("=")
            if equals and unit_syntax.VARIABLE.fullmatch(name):
                self._extend("Environment", assignment)
            else:
                self.complain(f"Invalid environment assignment, ignoring: {assignment}")

    def _commands(self, written: str) -> list[Command]:
        lines: list[list[str]] = [[]]
        try:
            for word, raw in unit_syntax.words(written):
                if raw == ";":
                    lines.append([])
                else:
                    lines[-1].append(";" if raw == "\\;" else self._expanded(word, fatal=True))
        except ValueError:
            raise _Unloadable("bad-setting", f'Unbalanced quoting, ignoring: "{written}"') from None
        return [_command(line) for line in lines if line]


def _command(line: list[str]) -> Command:
    path = line[0].lstrip("-+!:@")
    prefixes = line[0].removesuffix(path)
    if path.endswith("/"):
        raise _Unloadable("bad-setting", f"Executable path specifies a directory: {path}")
    if not path or ("/" in path and not path.startswith("/")):
        message = f"Neither a valid executable name nor an absolute path: {path}"
        raise _Unloadable("bad-setting", message)
    return Command(path, (path, *line[2 if "@" in prefixes else 1 :]), prefixes)


def _refusal(unit: Unit) -> str | None:
    if unit.kind == "timer" and not any(map(unit.lists.get, unit_keys.TIMER_BASES)):
        return "Timer unit lacks value setting"
    if unit.kind == "socket" and not unit.lists.get("Listen"):
        return "Unit has no Listen setting (ListenStream=, ListenDatagram=, ListenFIFO=, ...)"
    if unit.kind == "path" and not unit.lists.get("Paths"):
        return "Path unit lacks path setting"
    if unit.kind != "service":
        return None
    starts, oneshot = len(unit.commands.get("ExecStart", ())), unit.type == "oneshot"
    only_oneshot = "which is only allowed for Type=oneshot services"
    if not starts and not unit.commands.get("ExecStop"):
        return "Service has no ExecStart=, ExecStop=, or SuccessAction="
    if starts != 1 and not oneshot:
        return (
            f"Service has {'more than one' if starts else 'no'} ExecStart= setting, {only_oneshot}"
        )
    if not starts and not unit.flag("RemainAfterExit"):
        return (
            "Service has no ExecStart= and no SuccessAction= settings and does not have "
            "RemainAfterExit=yes set"
        )
    if oneshot and unit.values.get("Restart") in ("always", "on-success"):
        return (
            "Service has Restart= set to either always or on-success, which isn't allowed for "
            "Type=oneshot services"
        )
    return None


def parse_unit(name: str, texts: tuple[tuple[str, str], ...], hostname: str, machine: str) -> Unit:
    """`texts` has the path and content of the unit's file, and then of each drop-in."""
    # Only a specifier, which an escape can spell, makes a unit differ from host to host.
    for _, text in texts:
        if "%" in text or "\\" in text:
            return _parse(name, texts, hostname, machine)
    return _parse(name, texts, "", "")


@lru_cache(maxsize=256)
def _parse(name: str, texts: tuple[tuple[str, str], ...], hostname: str, machine: str) -> Unit:
    reader, load = _Reader(name, hostname, machine), "loaded"
    try:
        for path, text in texts:
            reader.read(path, text)
    except _Unloadable as problem:
        load = problem.load
        reader.complain(problem.message)
        if load == "bad-setting":
            reader.where = name
            reader.complain("Unit configuration has fatal error, unit will not be started.")
    settings = (reader.values, reader.lists, reader.commands, reader.dependencies)
    complaints = (*reader.complaints[:_MAX_COMPLAINTS],)
    unit = Unit(name, load, "", (), (), (), *settings, (*reader.conditions,), complaints)
    if load == "loaded" and (refusal := _refusal(unit)):
        complaints += (f"{name}: {refusal}. Refusing.",)
        return replace(unit, load="bad-setting", complaints=complaints[:_MAX_COMPLAINTS])
    return unit
