"""Where units are on disk: search paths, aliases, masks, drop-ins and enabling links."""

import stat
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Final, NamedTuple

from linuxops_env.host.formats.parse_cache import parse_cache
from linuxops_env.host.formats.unit_syntax import Name, is_unit_name
from linuxops_env.host.sim.kernel.files import Files, decode
from linuxops_env.host.sim.kernel.inodes import Inode, InodeTable
from linuxops_env.host.sim.kernel.journal_files import machine_id
from linuxops_env.host.sim.systemd import stock
from linuxops_env.host.sim.systemd.unit import Unit, parse_unit

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.machine import Machine

TRANSIENT: Final = "/run/systemd/transient"
CONFIG: Final = "/etc/systemd/system"
CONTROL: Final = "/etc/systemd/system.control"
RUNTIME_CONTROL: Final = "/run/systemd/system.control"
RUNTIME: Final = "/run/systemd/system"
VENDOR: Final = "/lib/systemd/system"
SEARCH_PATH: Final = (
    CONTROL,
    RUNTIME_CONTROL,
    TRANSIENT,
    CONFIG,
    RUNTIME,
    "/usr/local/lib/systemd/system",
    VENDOR,
)
LINK_KINDS: Final = {"wants": "Wants", "requires": "Requires"}
MAX_FILE_BYTES: Final = 2**16
LOAD_WORK: Final = 60
_FEW: Final = 100

_Pairs = tuple[tuple[str, str], ...]


class Enablement:
    """Which units a link starts at boot. Graders ask on every step, so it reads no file."""

    def __init__(self, files: Files) -> None:
        self._files, table, config = files, files.table, files.find(CONFIG)
        self._linked = {
            name
            for entry, ino in (config.entries.items() if config else ())
            if entry.endswith((".wants", ".requires"))
            for name in table[ino].entries
        }
        # A failed lookup is dear, and this directory is seldom there.
        local = files.find("/usr/local/lib")
        paths = (CONFIG, *SEARCH_PATH[-2 if local and "systemd" in local.entries else -1 :])
        self._directories = [(path, found) for path in paths if (found := files.find(path))]

    def __contains__(self, name: str) -> bool:
        for path, directory in self._directories if name in self._linked else ():
            if name in directory.entries:
                inode: Inode | None = self._files.table[directory.entries[name]]
                if inode is not None and inode.is_link:
                    inode = self._files.find(f"{path}/{name}")
                return inode is not None and inode.is_file and inode.size > 0
        return False


class _Listing(NamedTuple):
    """One directory of the search path: its path for each name, and links that may be aliases."""

    entries: dict[str, int]
    holders: dict[str, tuple[str, ...]]
    links: dict[str, str]


# A link is never edited, so a listing holds for as long as its directory has the same entries.
_listings: dict[tuple[str, Inode], _Listing] = {}


def _listing(table: InodeTable, path: str, directory: Inode) -> _Listing:
    table.budget.spend(10 + (len(directory.entries) >> 1))
    known, entries = _listings.get((path, directory)), directory.entries
    if known is not None and (known.entries is entries or known.entries == entries):
        return known
    kept = entries.copy() if table.may_edit(directory) else entries
    listing = _Listing(kept, dict.fromkeys(entries, (path,)), {})
    for name, inode in table.children(directory):
        if inode.is_link and _is_alias(name, target := inode.target.rpartition("/")[2]):
            listing.links[name] = target
    if len(entries) < 5 * _FEW:
        if len(_listings) >= _FEW:
            _listings.clear()
        _listings[path, directory] = listing
    return listing


@lru_cache(maxsize=256)
def _is_alias(name: str, target: str) -> bool:
    if not (is_unit_name(name) and is_unit_name(target)):
        return False
    own = Name.of(name)
    return Name.of(target).kind == own.kind and target not in (name, own.template)


class UnitFiles:
    """The search path as it is now. Make another after any change to it."""

    def __init__(self, machine: "Machine", search_path: tuple[str, ...] = SEARCH_PATH) -> None:
        self._machine, self._files = machine, machine.files
        # Each name in the search path, and the directories that have it, the overriding one first.
        self._holders: dict[str, tuple[str, ...]] = {}
        self._directories = {
            path: found
            for path in search_path
            if (found := self._files.find(path)) and found.is_dir
        }
        self._machine_id, links = machine_id(machine.files), dict[str, str]()
        for path, directory in reversed(self._directories.items()):
            listing = _listing(machine.table, path, directory)
            shared = self._holders.keys() & listing.holders.keys()
            overridden = {name: (path, *self._holders[name]) for name in shared}
            self._holders |= listing.holders
            self._holders |= overridden
            for name in shared:
                links.pop(name, None)
            links |= listing.links
        self.aliases = {name: target for name, target in links.items() if target in self._holders}
        self._alias_pairs, self._aliased = tuple(self.aliases.items()), {*self.aliases.values()}

    @cached_property
    def configured_links(self) -> dict[str, dict[str, str]]:
        """For CONFIG and RUNTIME: every link below it, and the name that it points to."""
        files = self._files
        return {
            top: {
                path: inode.target.rpartition("/")[2]
                for path, inode in (files.tree(top) if files.is_dir(top) else ())
                if inode.is_link
            }
            for top in (CONFIG, RUNTIME)
        }

    def is_scenery(self, name: str) -> bool:
        """Whether one of the units in `stock` is as Debian left it."""
        holders = self._holders.get(name)
        is_debians = holders is None or holders[0].startswith(VENDOR)
        return is_debians and f"{name}.d" not in self._holders

    def wanted_scenery(self, name: str) -> list[str]:
        return [entry for entry in self._inside([name], "wants") if entry in stock.SCENERY]

    def canonical(self, name: str) -> str:
        return self.aliases.get(name, name)

    def names(self) -> list[str]:
        return list(filter(is_unit_name, self._holders))

    def fragment(self, name: str) -> str | None:
        """The file that defines a unit, or the link that masks it."""
        file = name if name in self._holders else Name.of(name).template
        return f"{self._holders[file][0]}/{file}" if file in self._holders else None

    def _find(self, path: str) -> Inode | None:
        top, _, name = path.rpartition("/")
        directory = self._directories.get(top)
        inode = directory and self._machine.table.get(directory.entries.get(name, 0))
        return inode if inode is not None and inode.is_file else self._files.find(path)

    def is_masked(self, path: str) -> bool:
        inode = self._find(path)
        return inode is not None and (
            stat.S_ISCHR(inode.mode) or (inode.is_file and not inode.size)
        )

    def drop_ins(self, name: str) -> list[str]:
        found = self._inside([name, *self._aliases_of(name), *_families(name)], "d")
        return [found[entry] for entry in sorted(found) if entry.endswith(".conf")]

    def stamps(self, paths: list[str]) -> tuple[float, ...]:
        """What differs once any of the files has been edited."""
        inodes = filter(None, map(self._find, paths))
        return tuple(inode.mtime for inode in inodes)

    def is_outdated(self, unit: Unit) -> bool:
        """Only for files that it was loaded from: systemd does not notice a first drop-in."""
        if not unit.path or unit.load == "masked":
            return False
        drop_ins = self.drop_ins(unit.name) if unit.drop_ins else []
        return self.stamps([unit.path, *drop_ins]) != unit.stamps

    def load(self, name: str) -> Unit:
        self._machine.budget.spend(LOAD_WORK)
        if (alone := self._load_alone(name)) is not None:
            return alone
        path, aliases = self.fragment(name), self._aliases_of(name)
        if path is None:
            return _without_file(name)
        if self.is_masked(path):
            return Unit(name, "masked", path)
        if self.text(path) is None:
            return Unit(name, "not-found")
        drop_ins = self.drop_ins(name)
        unit = self.parse(name, [path, *drop_ins])
        links = self._links([name, *aliases]) if unit.load == "loaded" else ()
        return self._install(unit, (path, *drop_ins), self.stamps([path, *drop_ins]), links)

    def _load_alone(self, name: str) -> Unit | None:
        """The short way for most units: one file, with no alias, drop-in or directory of links."""
        holders = self._holders.get(name)
        if not holders or name in self._aliased or self._holders.keys() & _beside(name):
            return None
        inode = self._machine.table.get(self._directories[holders[0]].entries.get(name, 0))
        if inode is None or not (inode.is_file and inode.size):
            return None
        path = f"{holders[0]}/{name}"
        text = decode(self._machine.settings_in(path, inode, MAX_FILE_BYTES))
        self._machine.budget.spend(len(text) >> 2)
        unit = parse_unit(name, ((path, text),), self._machine.hostname, self._machine_id)
        return self._install(unit, (path,), (inode.mtime,), ())

    def _install(
        self, unit: Unit, paths: tuple[str, ...], stamps: tuple[float, ...], links: _Pairs
    ) -> Unit:
        # Thousands of links are too many to keep.
        install = _installed if len(links) + len(self.aliases) <= _FEW else _installed.__wrapped__
        return install(unit, paths, stamps, self._alias_pairs, links)

    def parse(self, name: str, paths: list[str]) -> Unit:
        texts = tuple((path, self.text(path) or "") for path in paths)
        self._machine.budget.spend(sum(len(text) for _, text in texts) >> 2)
        return parse_unit(name, texts, self._machine.hostname, self._machine_id)

    def text(self, path: str) -> str | None:
        inode = self._find(path)
        if inode is None or not inode.is_file:
            return None
        return decode(self._machine.settings_in(path, inode, MAX_FILE_BYTES))

    def _aliases_of(self, name: str) -> list[str]:
        if name not in self._aliased:
            return []
        return sorted(alias for alias, target in self.aliases.items() if target == name)

    def _inside(self, names: list[str], suffix: str) -> dict[str, str]:
        """The entries of every `NAME.SUFFIX` directory, and the path of the overriding one."""
        found: dict[str, str] = {}
        for name in names:
            for holder in self._holders.get(f"{name}.{suffix}", ()):
                inode = self._files.find(directory := f"{holder}/{name}.{suffix}")
                self._machine.budget.spend(len(inode.entries) if inode else 0)
                for entry in reversed(inode.entries) if inode else ():
                    found.setdefault(entry, f"{directory}/{entry}")
        return found

    def _links(self, names: list[str]) -> _Pairs:
        """The dependencies that `.wants` and `.requires` directories add, each with its kind."""
        return tuple(
            (key, entry)
            for suffix, key in LINK_KINDS.items()
            for entry, path in sorted(self._inside(names, suffix).items())
            if not self._is_left_alone(entry)
            and is_unit_name(entry)
            and self._files.lstat(path).is_link
        )

    def _is_left_alone(self, name: str) -> bool:
        """Scenery, or scenery that is masked."""
        if name not in stock.SCENERY:
            return False
        config = self._directories.get(CONFIG)
        inode = config and self._machine.table.get(config.entries.get(name, 0))
        return self.is_scenery(name) or bool(inode and inode.is_link and inode.data == b"/dev/null")


@parse_cache(256, longest=256)
def _without_file(name: str) -> Unit:
    if name in stock.BUILT_IN:
        return Unit(name, values={"Description": stock.BUILT_IN[name]})
    if name.endswith(".slice"):
        return Unit(name, values={"Description": _slice_description(name)})
    return Unit(name, "not-found")


@lru_cache(maxsize=256)
def _installed(
    unit: Unit, paths: tuple[str, ...], stamps: tuple[float, ...], aliases: _Pairs, links: _Pairs
) -> Unit:
    """A parsed unit, with what its place on disk adds. Most are the same on every host."""
    own_aliases = tuple(sorted([alias for alias, target in aliases if target == unit.name]))
    dependencies = _dependencies(unit, dict(aliases), links) if unit.load == "loaded" else {}
    return Unit(
        unit.name, unit.load, paths[0], paths[1:], stamps, own_aliases, unit.values, unit.lists,
        unit.commands, dependencies, unit.conditions, unit.complaints,
    )  # fmt: skip


def _dependencies(unit: Unit, aliases: dict[str, str], links: _Pairs) -> dict[str, tuple[str, ...]]:
    related = {key: list(names) for key, names in unit.dependencies.items()}
    for key in LINK_KINDS.values():
        related.setdefault(key, [])
    for key, name in links:
        related[key].append(name)
    for key, names in _implied(unit).items():
        related.setdefault(key, []).extend(names)
    found = {}
    for key, names in related.items():
        if names:
            canonical = dict.fromkeys(map(aliases.get, names, names))
            canonical.pop(unit.name, None)
            found[key] = tuple(canonical)
    return found


@parse_cache(256, longest=256)
def _families(name: str) -> tuple[str, ...]:
    """The more general names whose drop-ins apply to a unit, the narrowest first."""
    own = Name.of(name)
    dashes = [index for index, letter in enumerate(own.prefix) if letter == "-"]
    prefixes = [f"{own.prefix[: index + 1]}.{own.kind}" for index in reversed(dashes)]
    return own.template, *prefixes, own.kind


@parse_cache(256, longest=256)
def _beside(name: str) -> tuple[str, ...]:
    """The names of the directories that would add to a unit which has no alias."""
    drop_ins = [f"{each}.d" for each in (name, *_families(name))]
    return *drop_ins, f"{name}.wants", f"{name}.requires"


def slice_of(unit: Unit) -> str:
    prefix, instance, _ = Name.of(unit.name)
    escaped = prefix.replace("-", "\\x2d")
    return "system.slice" if instance is None else f"system-{escaped}.slice"


def _slice_description(name: str) -> str:
    path = name.removesuffix(".slice").replace("-", "/").replace("\\x2d", "-")
    return "System Slice" if path == "system" else f"Slice /{path}"


def _implied(unit: Unit) -> dict[str, list[str]]:
    implied: dict[str, list[str]] = {"Requires": [], "After": [], "Before": []}
    if unit.kind in ("service", "timer", "socket", "path") and unit.flag(
        "DefaultDependencies", True
    ):
        implied["Requires"].append("sysinit.target")
        implied["After"].append("sysinit.target")
        if unit.kind == "service":
            implied["After"].append("basic.target")
        else:
            implied["Before"].append(f"{unit.kind}s.target")
    if unit.kind == "service":
        implied["Requires"].append(slice_of(unit))
        implied["After"].append(slice_of(unit))
        sockets = [*filter(is_unit_name, unit.lists.get("Sockets", ()))]
        implied["Wants"] = sockets
        implied["After"] += sockets
    elif unit.kind in ("timer", "socket", "path") and not unit.flag("Accept"):
        named = unit.values.get("Service" if unit.kind == "socket" else "Unit", "")
        # A unit cannot trigger itself, under any name, so one of its own kind is passed over.
        usable = is_unit_name(named) and not named.endswith(f".{unit.kind}")
        triggered = named if usable else f"{unit.name.rpartition('.')[0]}.service"
        implied["Triggers"] = [triggered]
        implied["Before"].append(triggered)
    return implied
