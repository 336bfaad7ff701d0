"""ProtectSystem, PrivateTmp and their like: the view of the files that a service is given."""

import stat
import string
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from linuxops_env.host.formats import unit_keys
from linuxops_env.host.formats.unit_syntax import parse_boolean
from linuxops_env.host.sim.kernel.confined import ConfinedFiles
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.paths import ROOT
from linuxops_env.host.sim.kernel.views import View
from linuxops_env.host.sim.systemd.unit import Unit

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.machine import Machine

TEMPORARY: Final = ("/tmp", "/var/tmp")
# A dynamic user's directories are in `private` here, out of reach of the next with its number.
PRIVATE_TOPS: Final = ("/var/lib", "/var/cache", "/var/log")
_STAND_INS: Final = "/run/systemd/inaccessible"
_HOMES: Final = ("/home", "/root", "/run/user")
_DYNAMIC_IDS: Final = range(61184, 65520)
_SYSTEM: Final = {
    "no": (),
    "yes": ("/usr", "/boot", "/efi"),
    "full": ("/usr", "/boot", "/efi", "/etc"),
    "strict": ("/",),
}
_KERNEL: Final = {
    "ProtectKernelTunables": ("/proc/sys", "/sys"),
    "ProtectControlGroups": ("/sys/fs/cgroup",),
}
# Each needs a filter of system calls, which only root may have without NoNewPrivileges.
_FILTERING: Final = (
    "LockPersonality", "MemoryDenyWriteExecute", "PrivateDevices", "ProtectClock",
    "ProtectKernelLogs", "ProtectKernelModules", "ProtectKernelTunables", "RestrictAddressFamilies",
    "RestrictNamespaces", "RestrictRealtime", "RestrictSUIDSGID", "SystemCallArchitectures",
    "SystemCallFilter", "ProtectHostname",
)  # fmt: skip
_SETTINGS: Final = frozenset(
    (
        "ProtectSystem",
        "ProtectHome",
        "PrivateTmp",
        "DynamicUser",
        "NoNewPrivileges",
        "AmbientCapabilities",
    )
) | {*_KERNEL, *_FILTERING}


def protection(unit: Unit, key: str) -> str:
    """ProtectSystem or ProtectHome, as it takes effect."""
    written = unit.values.get(key, "no")
    level = {True: "yes", False: "no", None: written}[parse_boolean(written)]
    if unit.flag("DynamicUser"):
        return "strict" if key == "ProtectSystem" else "read-only" if level == "no" else level
    return level


def has_private_tmp(unit: Unit) -> bool:
    return unit.flag("PrivateTmp") or unit.flag("DynamicUser")


def stand_ins_of(unit: Unit) -> str:
    """Where the directories are that only this service sees. They last until it stops."""
    return f"{_STAND_INS}/{unit.name}"


def dynamic_id(name: str) -> int:
    return _DYNAMIC_IDS[zlib.crc32(name.encode(errors="replace")) % len(_DYNAMIC_IDS)]


def make_private_tmp(machine: "Machine", unit: Unit) -> Iterator[str]:
    """One directory in each of TEMPORARY, which has the service's own as `tmp`. Raises OSError."""
    for top in TEMPORARY:
        suffix = "".join(machine.random().choices(string.ascii_letters + string.digits, k=6))
        path = f"{top}/systemd-private-{machine.journal.boot_id}-{unit.name}-{suffix}"
        machine.files.mkdir(path, 0o700)
        yield path
        machine.files.mkdir(f"{path}/tmp")
        machine.files.chmod(f"{path}/tmp", 0o1777)


def view_for(machine: "Machine", unit: Unit, private_tmp: tuple[str, ...], uid: int) -> View | None:
    """Raises OSError, with the path, if one that is not optional is missing."""
    if _SETTINGS.isdisjoint(unit.values) and unit.lists.keys().isdisjoint(unit_keys.PATH_LISTS):
        return None
    mounts = _Mounts(machine)
    for top, path in zip(TEMPORARY, private_tmp, strict=False):
        mounts.cover(top, machine.files.stat(f"{path}/tmp"), read_only=False)
    if unit.flag("DynamicUser"):
        _reveal_private_directories(mounts, unit)
    _protect(mounts, unit)
    for key, top in unit_keys.DIRECTORIES.items():
        for name in unit.lists.get(key, ()):
            mounts.mark(f"-{top}/{name}", read_only=False)
    # For one path, the stricter setting wins.
    for path in unit.lists.get("ReadWritePaths", ()):
        mounts.mark(path, read_only=False)
    for path in unit.lists.get("ReadOnlyPaths", ()):
        mounts.mark(path, read_only=True)
    for path in unit.lists.get("InaccessiblePaths", ()):
        mounts.hide(path)
    filters = any(parse_boolean(unit.values.get(key, "no")) is not False for key in _FILTERING)
    confined = unit.flag("NoNewPrivileges") or unit.flag("DynamicUser") or (filters and uid > 0)
    binds = unit.values.get("AmbientCapabilities", "").upper() == unit_keys.BIND_CAPABILITY
    return mounts.view._replace(no_new_privileges=confined, binds_low_ports=binds)


def _protect(mounts: "_Mounts", unit: Unit) -> None:
    system, home = protection(unit, "ProtectSystem"), protection(unit, "ProtectHome")
    for path in ("/dev", "/proc", "/sys", *_HOMES) if system == "strict" else ():
        mounts.mark(f"-{path}", read_only=False)
    kernel = [path for key, paths in _KERNEL.items() if unit.flag(key) for path in paths]
    for path in (*_SYSTEM[system], *kernel, *(_HOMES if home == "read-only" else ())):
        mounts.mark(f"-{path}", read_only=True)
    for path in _HOMES if home == "yes" else ():
        mounts.hide(f"-{path}")
    for path in _HOMES if home == "tmpfs" else ():
        # This version of systemd leaves them writable.
        mounts.machine.files.makedirs(empty := stand_ins_of(unit) + path)
        mounts.machine.files.chmod(empty, 0o1777)
        mounts.cover(f"-{path}", mounts.machine.files.stat(empty), read_only=False)


def _reveal_private_directories(mounts: "_Mounts", unit: Unit) -> None:
    files = mounts.machine.files
    for key, top in unit_keys.DIRECTORIES.items():
        names = unit.lists.get(key, ()) if top in PRIVATE_TOPS else ()
        stand_in = stand_ins_of(unit) + top
        for name in names:
            files.makedirs(f"{stand_in}/{name}")
            mounts.cover(f"{stand_in}/{name}", files.stat(f"{top}/private/{name}"), read_only=False)
        if names:
            mounts.cover(f"{top}/private", files.stat(stand_in), read_only=True)


class _Mounts:
    """Builds a view. Each path is looked up in the view as it is so far."""

    def __init__(self, machine: "Machine") -> None:
        self.machine = machine
        self._read_only: dict[int, bool] = {}
        self._covers: dict[int, int] = {}
        self._covered: dict[int, int] = {}
        self._hidden: list[str] = []
        self.view = View(self._read_only, self._covers, self._covered)
        self._files = ConfinedFiles(self.view, machine.table, ROOT)

    def _find(self, written: str) -> Inode | None:
        path = written.lstrip("-+")
        if f"{path}/".startswith(tuple(self._hidden)):
            return None
        inode = self._files.find(path) if written[0] == "-" else self._files.stat(path)
        return inode and self.view.beneath(self.machine.table, inode)

    def mark(self, path: str, *, read_only: bool) -> None:
        if inode := self._find(path):
            self._read_only[inode.ino] = read_only

    def cover(self, path: str, cover: Inode, *, read_only: bool) -> None:
        if (inode := self._find(path)) and inode.ino != cover.ino:
            self._covers[inode.ino], self._covered[cover.ino] = cover.ino, inode.ino
            self._read_only[inode.ino] = read_only

    def hide(self, written: str) -> None:
        """Cover it with an empty file of its kind."""
        inode, files = self._find(written), self.machine.files
        if inode is None:
            return
        if not inode.links or next(files.table.paths(inode)).startswith(_STAND_INS):
            self.machine.note_unsupported(f"systemd: hiding {written} (it has no effect here)")
            return
        stand_in = f"{_STAND_INS}/{inode.ino}"
        if files.find(stand_in) is None:
            files.makedirs(_STAND_INS)
            if inode.is_dir:
                files.mkdir(stand_in, 0)
            else:
                files.mknod(stand_in, stat.S_IFREG)
        self.cover(written, files.stat(stand_in), read_only=True)
        self._hidden.append(f"{written.lstrip('-+').rstrip('/')}/")
