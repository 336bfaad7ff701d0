"""systemd's units, each with its drop-ins."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Final, NamedTuple

from linuxops_env.host.formats import unit_keys
from linuxops_env.host.formats.parse_cache import file_cache
from linuxops_env.host.formats.unit_syntax import Name, is_unit_name, logical_lines
from linuxops_env.tasks.survey.config.setting import Setting, Settings
from linuxops_env.tasks.survey.view import View, parent_of

TRANSIENT: Final = "/run/systemd/transient"
_LOCAL: Final = "/etc/systemd/system"
# In order of precedence.
DIRECTORIES: Final = (
    f"{_LOCAL}.control", "/run/systemd/system.control", TRANSIENT, _LOCAL, "/run/systemd/system",
    "/usr/local/lib/systemd/system", "/usr/lib/systemd/system",
)  # fmt: skip
# Those that are this host's own, and outlive a reboot.
_LASTING: Final = [top for top in DIRECTORIES[:-1] if not top.startswith("/run/")]
_LISTS: Final = re.compile(
    r"Exec|Environment|UnsetEnv|Condition|Assert|On[A-Z]|Listen|Supplementary|\w*Capabilit"
    r"|(Wants|Requires|Requisite|BindsTo|PartOf|Upholds|Conflicts|Before|After)$"
)
_FOR_READERS: Final = ("Description", "Documentation")
# These say when it starts and restarts, and not what it does.
_MANAGEMENT: Final = re.compile(r"Wants|Conflicts|Before|After|Restart|StartLimit|OnFailure")


class UnitSettings(NamedTuple):
    """`keys` has the values in force. With no `sources`, it is missing or masked."""

    name: str
    keys: Mapping[str, tuple[str, ...]]
    sources: tuple[str, ...]

    def last(self, key: str, default: str = "") -> str:
        return (self.keys.get(key) or (default,))[-1]

    def words(self, *keys: str) -> list[str]:
        return [word for key in keys for value in self.keys.get(key, ()) for word in value.split()]

    @property
    def triggers(self) -> str:
        return self.last("Unit", f"{self.name.rpartition('.')[0]}.service")

    def user(self, view: View) -> str:
        uid = view.accounts.uid(self.last("User", "root"))
        return self.last("User", "root") if uid is None else view.accounts.user_name(uid)


@lru_cache(maxsize=1024)
def _drop_in_folders(name: str) -> tuple[str, ...]:
    prefix, _, kind = parts = Name.of(name)
    stems = [f"{prefix[: dash.end()]}.{kind}" for dash in re.finditer("-", prefix)]
    return tuple(f"{stem}.d" for stem in (kind, *stems, parts.template, name))


def _entries(view: View) -> dict[str, list[str]]:
    """The paths that have each name, in order of precedence."""
    found: dict[str, list[str]] = {}
    for top in DIRECTORIES:
        for name in view.names(top):
            found.setdefault(name, []).append(f"{top}/{name}")
    return found


@file_cache(256)
def _assignments(text: str) -> tuple[tuple[str, str, str], ...]:
    """Each with its section."""
    section, found = "", []
    for _, line in logical_lines(text):
        key, equals, value = (piece.strip() for piece in line.partition("="))
        if line.startswith("["):
            section = line[1:-1]
        elif equals and key not in _FOR_READERS:
            found.append((section, key, value))
    return tuple(found)


def _cleared_by(key: str, keys: Iterable[str]) -> list[str]:
    """What an empty value takes away: no dependency, but all conditions or times together."""
    if key in unit_keys.DEPENDENCIES:
        return []
    if key in unit_keys.TIMER_BASES:
        return [each for each in keys if each in unit_keys.TIMER_BASES]
    family = tuple(filter(key.startswith, unit_keys.CONDITIONS))
    return [each for each in keys if each == key or each.startswith(family)]


def load(view: View, name: str) -> UnitSettings:
    entries = view.once(_entries)
    places = entries.get(name) or entries.get(Name.of(name).template)
    if not places or not view.read(places[0]):
        return UnitSettings(name, {}, ())
    folders = [path for folder in _drop_in_folders(name) for path in entries.get(folder, ())]
    folders.sort(key=lambda path: -DIRECTORIES.index(parent_of(path)))
    drop_ins = {f: f"{top}/{f}" for top in folders for f in view.names(top) if f.endswith(".conf")}
    sources = (places[0], *(drop_ins[file] for file in sorted(drop_ins)))
    keys: dict[str, tuple[str, ...]] = {}
    kind = Name.of(name).kind
    for path in sources:
        for section, key, value in _assignments(view.settings(path)):
            if unit_keys.is_misplaced(kind, section, key):
                continue
            if value:
                earlier = keys.pop(key, ()) if _LISTS.match(key) else ()
                keys[key] = (*earlier, value)
            else:
                for cleared in _cleared_by(key, keys):
                    del keys[cleared]
    return UnitSettings(name, keys, sources)


def linked(view: View) -> set[str]:
    return {
        name
        for top in _LASTING
        for folder in view.names(top)
        if folder.endswith((".wants", ".requires"))
        for name in view.names(f"{top}/{folder}")
        if is_unit_name(name)
    }


def local_units(view: View) -> dict[str, UnitSettings]:
    """Those that are enabled, or have a file of this host's own, and those that they start."""
    found: dict[str, UnitSettings] = {}
    own = (name for top in DIRECTORIES[:-1] for name in view.names(top) if is_unit_name(name))
    pending = sorted({*view.once(linked), *own})
    while pending:
        if (name := pending.pop()) not in found and is_unit_name(name):
            unit = found[name] = load(view, name)
            pending += [each for each in unit.words("Wants", "Requires") if "." in each]
            pending += [unit.triggers] * name.endswith((".timer", ".socket", ".path"))
    return {name: unit for name, unit in found.items() if unit.sources}


def started_at_boot(view: View) -> set[str]:
    units, found = view.once(local_units), set[str]()
    pending = [*view.once(linked)]
    while pending:
        if (name := pending.pop()) in units and name not in found:
            found.add(name)
            pending += units[name].words("Wants", "Requires")
    return found


def affected(view: View, paths: Iterable[str]) -> set[str]:
    """The units that these paths bear on."""
    names = set[str]()
    for path in paths:
        for top in (top for top in DIRECTORIES if path.startswith(f"{top}/")):
            for piece in path[len(top) + 1 :].split("/"):
                name = piece.removesuffix(".d")
                if piece.endswith(".d") and not load(view, name).sources:
                    units = view.once(local_units)
                    names.update(each for each in units if piece in _drop_in_folders(each))
                names.update([name] if is_unit_name(name) else [])
    return names


def what_it_does(name: str) -> str:
    return f"what {name} does"


def when_it_runs(name: str) -> str:
    return f"when {name} runs"


def at_boot(name: str) -> str:
    return f"whether {name} starts at boot"


def settings(view: View, names: Iterable[str]) -> Settings:
    found: Settings = {}
    for name in names:
        unit = load(view, name)
        if not unit.sources or not view.real(unit.sources[0]).endswith(f"/{name}"):
            # Masked, or another unit's alias. If it hides a unit, that one is seen to be gone.
            continue
        managing = {key: value for key, value in unit.keys.items() if _MANAGEMENT.match(key)}
        doing = {key: value for key, value in unit.keys.items() if key not in managing}
        found[what_it_does(name)] = Setting(doing, unit.sources, may_add=True)
        found[when_it_runs(name)] = Setting(managing, unit.sources, may_add=True)
        found[at_boot(name)] = Setting(name in view.once(started_at_boot), unit.sources, True)
    return found
