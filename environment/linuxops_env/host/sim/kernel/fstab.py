"""/etc/fstab, and the volumes that a boot leaves mounted."""

import errno
import posixpath
import re
from contextlib import suppress
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import ROOT_INO, InodeTable, Volume, fail
from linuxops_env.host.sim.kernel.mount_options import settle
from linuxops_env.host.sim.kernel.mounts import (
    mount_point,
    mount_tmpfs,
    mounted,
    remount,
    remove_volume,
)

FSTAB: Final = "/etc/fstab"
ROOT_DEVICE: Final = "/dev/vda1"
ROOT_UUID: Final = "6f1c2a9e-3b47-4d05-9a58-c81e7d20b4f3"
ROOT_OPTIONS: Final = "rw,relatime"
# What systemd mounts before it reads fstab: each target's source and options.
SYSTEM_VOLUMES: Final = {
    "/dev": ("udev", "rw,nosuid,relatime,size=1984740k,nr_inodes=496185,mode=755"),
    "/run": ("tmpfs", "rw,nosuid,nodev,noexec,relatime,size=400916k,mode=755"),
    "/dev/shm": ("tmpfs", "rw,nosuid,nodev,relatime"),
    "/run/lock": ("tmpfs", "rw,nosuid,nodev,noexec,relatime,size=5120k"),
}
_SYSTEM_SETTINGS: Final = {
    target: settle(options.split(",")) for target, (_, options) in SYSTEM_VOLUMES.items()
}
_NUMBER: Final = re.compile(r"-?[0-9]{1,9}")


class FstabEntry(NamedTuple):
    source: str
    target: str
    type: str
    options: str = "defaults"
    dump: str = "0"
    check_order: str = "0"

    @property
    def words(self) -> list[str]:
        return self.options.split(",")

    @property
    def is_automatic(self) -> bool:
        return self.type != "swap" and "noauto" not in self.words


def read_fstab(files: Files, path: str = FSTAB) -> tuple[list[FstabEntry], list[int]]:
    """The entries, and the numbers of the lines that make no sense. A missing file has neither."""
    entries, malformed = [], []
    text = files.read_text(path) if files.access(path, 4) and files.stat(path).is_file else ""
    files.table.budget.spend(len(text) >> 2)
    for number, line in enumerate(text.split("\n"), 1):
        fields = [field.replace(r"\040", " ") for field in line.split()[:6]]
        if not fields or fields[0].startswith("#"):
            continue
        if len(fields) < 3 or not all(map(_NUMBER.fullmatch, fields[4:])):
            malformed.append(number)
        else:
            entries.append(FstabEntry(*fields))
    return entries, malformed


def device_of(source: str) -> str:
    """The device that a tag such as UUID= stands for. Any other source stands for itself."""
    is_root = source.replace('"', "") in (f"UUID={ROOT_UUID}", f"/dev/disk/by-uuid/{ROOT_UUID}")
    return ROOT_DEVICE if is_root else source


def volume_at(files: Files, path: str) -> Volume | None:
    """The volume whose top is at a path."""
    inode = files.find(path)
    volume = inode and files.table.volume_of(inode)
    return volume if inode and volume and volume.root == inode.ino else None


def mount_system_volumes(files: Files) -> None:
    table = files.table
    for target, (source, options) in SYSTEM_VOLUMES.items():
        if volume_at(files, target) is None:
            with suppress(OSError):
                files.makedirs(target)
                volume = mount_tmpfs(table, files.stat(target), source, options.split(","))
                if target == "/dev":
                    table.volumes[volume.dev] = volume._replace(type="devtmpfs")


def mount_at_boot(files: Files) -> list[FstabEntry]:
    """Drop what was mounted by hand, and mount what fstab lists. Gives the entries that failed.

    The system's own volumes keep their content, for the caller to empty.
    """
    table = files.table
    for volume in reversed(mounted(table)):
        target = mount_point(table, volume)
        if volume.root == ROOT_INO:
            table.volumes[volume.dev] = volume._replace(options=ROOT_OPTIONS)
        elif target in SYSTEM_VOLUMES and not _is_stacked(table, volume):
            fresh = _SYSTEM_SETTINGS[target]
            table.volumes[volume.dev] = table.volumes[volume.dev]._replace(
                options=fresh.options, blocks=fresh.blocks, inodes=fresh.inodes
            )
        elif volume.dev not in table.on_enter:
            remove_volume(table, table.volumes[volume.dev], lazily=True)
    mount_system_volumes(files)
    failed = []
    # systemd makes one unit for each place, from its first line.
    first: dict[str, FstabEntry] = {}
    for entry in read_fstab(files)[0]:
        first.setdefault(posixpath.normpath(entry.target), entry)
    entries = [entry for entry in first.values() if entry.is_automatic]
    for entry in sorted(entries, key=lambda entry: entry.target.rstrip("/").count("/")):
        try:
            _mount_entry(files, entry)
        except OSError:
            failed.append(entry)
    return failed


def _is_stacked(table: InodeTable, volume: Volume) -> bool:
    return table.volume_of(table[volume.covers]).root == volume.covers


def _mount_entry(files: Files, entry: FstabEntry) -> None:
    if volume := volume_at(files, entry.target):
        if volume.dev not in files.table.on_enter:
            remount(files.table, volume, entry.words)
    elif entry.type == "tmpfs":
        files.makedirs(entry.target)
        mount_tmpfs(files.table, files.stat(entry.target), entry.source, entry.words)
    else:
        raise fail(errno.ENODEV)
