"""The verbs of systemctl that make and remove links to unit files."""

from contextlib import suppress
from typing import Final, NoReturn

from linuxops_env.host.formats.unit_syntax import Name, is_unit_name
from linuxops_env.host.sim.kernel import runlevels
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.programs.systemd.control import run_jobs
from linuxops_env.host.sim.programs.systemd.invocation import Invocation, is_pattern, unit_name
from linuxops_env.host.sim.systemd import stock
from linuxops_env.host.sim.systemd.unit import Unit
from linuxops_env.host.sim.systemd.unit_files import (
    CONFIG,
    CONTROL,
    RUNTIME,
    RUNTIME_CONTROL,
    SEARCH_PATH,
    TRANSIENT,
    VENDOR,
    UnitFiles,
)

_SYSV_INSTALL: Final = "/lib/systemd/systemd-sysv-install"
_NOT_INSTALLABLE: Final = """\
The unit files have no installation config (WantedBy=, RequiredBy=, Also=,
Alias= settings in the [Install] section, and DefaultInstance= for template
units). This means they are not meant to be enabled using systemctl."""
_COUNTS_AS_ENABLED: Final = ("enabled", "enabled-runtime", "static", "alias", "indirect")


def preset_of(name: str) -> str:
    return "disabled" if name in stock.PRESET_DISABLED else "enabled"


def _install_section(disk: UnitFiles, name: str, path: str) -> Unit:
    return disk.parse(name, [path, *disk.drop_ins(name)])


def file_state(machine: Machine, disk: UnitFiles, name: str) -> str | None:
    """What `is-enabled` says, or None if there is no such file."""
    path = disk.fragment(name)
    if path is None:
        return None
    runtime = "-runtime" if path.startswith(RUNTIME) else ""
    if disk.is_masked(path):
        return f"masked{runtime}"
    if path.startswith(TRANSIENT):
        return "transient"
    if name in disk.aliases:
        return "alias"
    lists, indirect = _install_section(disk, name, path).lists, False
    own = {name, *(Name.of(name).with_instance(i) for i in lists.get("DefaultInstance", ()))}
    for top, state in ((CONFIG, "enabled"), (RUNTIME, "enabled-runtime")):
        for link, target in disk.configured_links[top].items():
            directory, _, entry = link.rpartition("/")
            if (entry in own and directory != top) or (
                entry in lists.get("Alias", ()) and target == name
            ):
                return state
            indirect |= target == name != entry
    if machine.files.lstat(path).is_link and path.startswith((CONFIG, RUNTIME)):
        return f"linked{runtime}"
    if not indirect and any(map(lists.get, ("WantedBy", "RequiredBy", "Alias"))):
        return "disabled"
    return "indirect" if indirect or lists.get("Also") else "static"


def is_enabled(call: Invocation) -> int:
    disk, states = call.units.disk, []
    for name in call.names():
        state = file_state(call.process.machine, disk, name)
        if state is None:
            call.fail(f"Failed to get unit file state for {name}: No such file or directory")
        call.answer(state)
        states.append(state)
    return int(not any(state in _COUNTS_AS_ENABLED for state in states))


class _Installer:
    def __init__(self, call: Invocation) -> None:
        self.call, self.files, self.machine = call, call.process.machine.files, call.process.machine
        self.top = RUNTIME if "runtime" in call.options else CONFIG
        self.disk, self.installable = call.units.disk, False
        self._seen: set[tuple[str, str]] = set()

    def refuse(self, reason: str) -> NoReturn:
        self.call.fail(f"Failed to {self.call.verb} unit: {reason}")

    def symlink(self, path: str, target: str, *, replace: bool = False) -> None:
        files = self.files
        if (present := files.find(path, follow=False)) is not None:
            if present.is_link and files.find(path) is files.find(target):
                return
            if not present.is_link or not (replace or "f" in self.call.options):
                pointing = f" and is a symlink to {present.target}" if present.is_link else ""
                self.refuse(f"File {path} already exists{pointing}.")
            self.remove(path)
        files.makedirs(path.rpartition("/")[0])
        files.symlink(target, path)
        self.call.note(f"Created symlink {path} → {target}.")

    def remove(self, path: str) -> None:
        (self.files.rmdir if self.files.lstat(path).is_dir else self.files.unlink)(path)
        self.call.note(f'Removed "{path}".')

    def locate(self, written: str) -> tuple[str, str]:
        """A unit's true name and its file. A file outside the search path is linked into it."""
        name = written.rpartition("/")[2]
        if "/" in written:
            path = self.files.absolute(written)
            if not is_unit_name(name) or self.disk.text(path) is None:
                self.refuse(f"Unit file {written} does not exist.")
            if path.rpartition("/")[0].removeprefix("/usr") not in SEARCH_PATH:
                self.symlink(f"{self.top}/{name}", path)
            return name, path
        name = self.disk.canonical(name)
        found = self.disk.fragment(name)
        if found is None or self.files.find(found) is None:
            self.refuse(f"Unit file {name} does not exist.")
        link = self.files.lstat(found)
        return name, self.files.realpath(
            found
        ) if link.is_link and link.target != "/dev/null" else found

    def first_visit(self, verb: str, name: str) -> bool:
        fresh = (verb, name) not in self._seen
        self._seen.add((verb, name))
        return fresh

    def enable(self, written: str) -> None:
        name, path = self.locate(written)
        if self.disk.is_masked(path):
            self.refuse(f"Unit file {path} is masked.")
        if path.startswith(TRANSIENT):
            self.refuse(f"Unit {path} is transient or generated.")
        if not self.first_visit("enable", name):
            return
        lists, own = _install_section(self.disk, name, path).lists, Name.of(name)
        if own.instance == "" and lists.get("DefaultInstance"):
            name = own.with_instance(lists["DefaultInstance"][0])
        self.installable |= any(map(lists.get, ("Alias", "WantedBy", "RequiredBy", "Also")))
        for alias in filter(is_unit_name, lists.get("Alias", ())):
            self.symlink(f"{self.top}/{alias}", path)
        for key, suffix in (("WantedBy", "wants"), ("RequiredBy", "requires")):
            for owner in lists.get(key, ()):
                if not is_unit_name(owner):
                    self.refuse(f'"{owner}" is not a valid unit name.')
                if Name.of(name).instance == "" and Name.of(owner).instance is None:
                    self.refuse(f"Destination unit {owner} is a non-template unit.")
                self.symlink(f"{self.top}/{owner}.{suffix}/{name}", path, replace=True)
                if self.disk.fragment(owner) is None:
                    self.call.note(
                        f"Unit {path} is added as a dependency to a non-existent unit {owner}."
                    )
        for other in filter(self.disk.fragment, lists.get("Also", ())):
            self.enable(other)

    def disable(self, written: str) -> None:
        name, path = self.locate(written.rpartition("/")[2])
        if self.disk.is_masked(path):
            self.call.note(f"Unit {path} is masked, ignoring.")
            return
        if not self.first_visit("disable", name):
            return
        also = _install_section(self.disk, name, path).lists.get("Also", ())
        for link, target in self.call.units.disk.configured_links[self.top].items():
            directory, _, entry = link.rpartition("/")
            if name in (entry, target) and target != "null":
                self.remove(link)
                with suppress(OSError):
                    if directory != self.top:
                        self.files.rmdir(directory)
        for other in filter(self.disk.fragment, also):
            self.disable(other)

    def reenable(self, written: str) -> None:
        path = self.locate(written)[1]
        self.disable(written)
        self.enable(path if Name.of(written).instance is None else written)

    def preset(self, name: str) -> None:
        (self.enable if preset_of(name) == "enabled" else self.disable)(name)

    def link(self, written: str) -> None:
        self.locate(self.files.absolute(written))

    def mask(self, name: str) -> None:
        self._warn_if_missing(name)
        self.symlink(f"{self.top}/{name}", "/dev/null")

    def unmask(self, name: str) -> None:
        self._warn_if_missing(name)
        if self.call.units.disk.is_masked(f"{self.top}/{name}"):
            self.remove(f"{self.top}/{name}")

    def revert(self, name: str) -> None:
        for top in (CONFIG, RUNTIME, CONTROL, RUNTIME_CONTROL):
            if self.files.is_dir(directory := f"{top}/{name}.d"):
                for path, _ in reversed(list(self.files.tree(directory))):
                    self.remove(path)
            if self.files.find(f"{VENDOR}/{name}") and self.files.find(
                f"{top}/{name}", follow=False
            ):
                self.remove(f"{top}/{name}")

    def _warn_if_missing(self, name: str) -> None:
        if self.disk.fragment(name) is None:
            self.call.note(f"Unit {name} does not exist, proceeding anyway.")


def change_links(call: Invocation) -> int | Routine:
    process, verb = call.process, call.verb
    takes_paths = verb in ("enable", "disable", "reenable", "link")
    names = [a if "/" in a and takes_paths else unit_name(process, a) for a in call.args]
    installer = _Installer(call)
    for name in names:
        if is_pattern(name):
            installer.refuse(f'"{name}" is not a valid unit name.')
        script = name.removesuffix(".service")
        if (
            verb in ("enable", "disable")
            and "/" not in name
            and process.files.find(f"/etc/init.d/{script}")
        ):
            call.note(
                f"Synchronizing state of {name} with SysV service script with {_SYSV_INSTALL}."
            )
            call.note(f"Executing: {_SYSV_INSTALL} {verb} {script}")
            if process.cred.uid == 0:
                _synchronise(call, script, verb == "enable")
    call.require_root(f"Failed to {verb} unit")
    # The names must be resolved while the aliases are still there.
    units = [installer.disk.canonical(name.rpartition("/")[2]) for name in names]
    for name in names:
        try:
            getattr(installer, verb)(name)
        except OSError as error:
            installer.refuse(f"File {error.filename}: {error.strerror}")
    if verb in ("enable", "reenable") and not installer.installable:
        call.note(_NOT_INSTALLABLE)
    if "no-reload" not in call.options:
        call.units.reload()
    if "now" in call.options and verb in ("enable", "disable", "mask"):
        return run_jobs(call, "start" if verb == "enable" else "stop", units)
    return 0


def _synchronise(call: Invocation, script: str, is_enabled: bool) -> None:
    with suppress(OSError):
        runlevels.add_links(call.process.files, script)
        runlevels.switch_links(call.process.files, script, is_enabled)


def add_dependency(call: Invocation) -> None:
    """add-wants and add-requires."""
    if len(call.args) < 2:
        call.fail("Too few arguments.")
    call.require_root("Failed to add dependency")
    installer, target = _Installer(call), unit_name(call.process, call.args.pop(0), "target")
    for name in (target, *call.names()):
        if installer.disk.fragment(name) is None:
            call.fail(f"Failed to add dependency: Unit file {name} does not exist.")
    directory = f"{installer.top}/{installer.locate(target)[0]}.{call.verb.removeprefix('add-')}"
    for name, path in map(installer.locate, call.names()):
        installer.symlink(f"{directory}/{name}", path, replace=True)
    if "no-reload" not in call.options:
        call.units.reload()


def get_default(call: Invocation) -> None:
    call.process.print(call.units.disk.canonical("default.target"))


def set_default(call: Invocation) -> None:
    call.require_root("Failed to set default target")
    installer = _Installer(call)
    path = installer.locate(unit_name(call.process, call.args[0], "target"))[1]
    installer.symlink(f"{CONFIG}/default.target", path, replace=True)
    call.units.reload()
