"""The Condition and Assert settings, which may skip or fail a start."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Final

from linuxops_env.host.formats.unit_syntax import parse_boolean
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.fstab import volume_at
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.systemd.unit import Unit

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.machine import Machine

_OF_INODE: Final[dict[str, Callable[[Inode], object]]] = {
    "PathExists": lambda inode: True,
    "PathIsDirectory": lambda inode: inode.is_dir,
    "DirectoryNotEmpty": lambda inode: inode.is_dir and inode.entries,
    "FileNotEmpty": lambda inode: inode.is_file and inode.size,
    "FileIsExecutable": lambda inode: inode.is_file and inode.mode & 0o111,
}


def matching_paths(files: Files, pattern: str) -> list[str]:
    """What an absolute pattern with wildcards stands for."""
    paths = [""]
    for part in filter(None, pattern.split("/")):
        if "*" not in part and "?" not in part and "[" not in part:
            paths = [
                f"{path}/{part}" for path in paths if files.find(f"{path}/{part}", follow=False)
            ]
            continue
        paths = [
            f"{parent}/{name}"
            for parent in paths
            if files.is_dir(parent or "/")
            for name in sorted(files.listdir(parent or "/"))
            if fnmatchcase(name, part) and (part.startswith(".") or not name.startswith("."))
        ]
    return paths


def holds(machine: "Machine", test: str, value: str) -> bool:
    files = machine.files
    inode = files.find(value) if value.startswith("/") else None
    if test in _OF_INODE:
        return inode is not None and bool(_OF_INODE[test](inode))
    answers: dict[str, Callable[[], object]] = {
        "PathExistsGlob": lambda: matching_paths(files, value),
        "PathIsSymbolicLink": lambda: (link := files.find(value, follow=False)) and link.is_link,
        "PathIsMountPoint": lambda: volume_at(files, value),
        "PathIsReadWrite": lambda: inode and not files.table.volume_of(inode).read_only,
        "User": lambda: value in ("root", "0", "@system"),
        "Group": lambda: value in ("root", "0"),
        "Host": lambda: fnmatchcase(machine.hostname, value),
        "Architecture": lambda: value in ("x86-64", "native"),
        "Virtualization": lambda: value in ("vm", "kvm") or parse_boolean(value),
        "ACPower": lambda: parse_boolean(value),
        "FirstBoot": lambda: not parse_boolean(value),
    }
    if test not in answers:
        machine.note_unsupported(f"systemd: Condition{test}= (taken as met)")
        return True
    return bool(answers[test]())


def unmet(machine: "Machine", unit: Unit, family: str) -> tuple[str, ...]:
    """The first plain setting that fails, or all that start with `|` if none of those holds."""
    triggers: dict[str, bool] = {}
    for key, value in unit.conditions:
        if key.startswith(family):
            plain = value.removeprefix("|")
            held = holds(machine, key.removeprefix(family), plain.removeprefix("!"))
            if value.startswith("|"):
                triggers[f"{key}={value}"] = held != plain.startswith("!")
            elif held == plain.startswith("!"):
                return (f"{key}={value}",)
    return () if any(triggers.values()) else tuple(triggers)
