"""Laying down many files from outside the host, as root, without a system call for each step."""

import stat
from collections.abc import Sequence
from typing import Final

from linuxops_env.host.protocol import LazyContent, Placement
from linuxops_env.host.sim.kernel.files import Files, decode, encode
from linuxops_env.host.sim.kernel.inodes import Inode, Unwritten
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.paths import NAME_MAX

# A name of fewer characters is not too long, however it is encoded.
_SHORT: Final = NAME_MAX // 4


def place(machine: Machine, placements: Sequence[Placement]) -> None:
    files, table, now = machine.files, machine.table, machine.clock.now
    accounts, directories = machine.accounts, _Directories(files)
    owners: dict[str, tuple[int | None, int | None]] = {}
    # Times are set last, since each new entry moves its directory's.
    added: list[tuple[Inode, float]] = []
    undated = []
    for path, content, target, mode, owner, age in placements:
        if owner not in owners:
            user, _, group = owner.partition(":")
            owners[owner] = accounts.uid(user), accounts.gid(group)
        uid, gid = owners[owner]
        data: bytes | Unwritten
        if target is not None:
            data, mode, uid, gid = encode(target), stat.S_IFLNK | 0o777, 0, 0
        elif content is None:
            data, mode = b"", stat.S_IFDIR | mode
        elif isinstance(content, LazyContent):
            data = content.made(now) if content.size is None else Unwritten(content, now)
            mode |= stat.S_IFREG
        else:
            data, mode = content, stat.S_IFREG | mode
        parent, _, name = path.rpartition("/")
        directory = directories[parent]
        # The kernel's own way of writing keeps zeros out of memory.
        if directory and _is_free(directory, name) and not _ends_in_zero(data):
            inode = table.add(directory, name, mode, uid or 0, gid or 0, data)
            added.append((inode, now - age))
        else:
            _place_slowly(files, path, data, mode, (uid, gid))
            undated.append((path, age))
            if stat.S_ISDIR(mode) and mode & stat.S_ISGID:
                directories.clear()
    for inode, when in added:
        inode.atime = inode.mtime = when
    for path, age in undated:
        files.utime(path, now - age, now - age, follow=False)


class _Directories(dict[str, Inode | None]):
    """Each made if need be, and ready to edit. None where a new file needs the kernel's checks."""

    def __init__(self, files: Files) -> None:
        self._files = files

    def __missing__(self, path: str) -> Inode | None:
        files, table = self._files, self._files.table
        above, _, name = path.rpartition("/")
        if path and (parent := self[above]) and _is_free(parent, name):
            self[path] = table.add(parent, name, stat.S_IFDIR | 0o755, 0, 0, b"")
            return self[path]
        found = files.find(path or "/")
        if found is None or not found.is_dir:
            files.makedirs(path or "/")
            found = files.stat(path or "/")
        volume = table.volume_of(found)
        is_special = found.default_acl or found.flags or found.mode & stat.S_ISGID
        is_plain = volume.type == "ext4" and not (is_special or volume.read_only)
        self[path] = table.edit(found) if is_plain else None
        return self[path]


def _is_free(directory: Inode, name: str) -> bool:
    return name not in directory.entries and 0 < len(name.strip(".")) <= len(name) < _SHORT


def _ends_in_zero(data: bytes | Unwritten) -> bool:
    return isinstance(data, bytes) and data[-1:] == b"\0"


def _place_slowly(
    files: Files, path: str, data: bytes | Unwritten, mode: int, ids: tuple[int | None, int | None]
) -> None:
    if stat.S_ISDIR(mode):
        files.makedirs(path)
    elif isinstance(data, Unwritten):
        files.write(path, b"")
        files.table.fill(files.stat(path), data)
    elif stat.S_ISLNK(mode):
        files.symlink(decode(data), path)
        return
    else:
        files.write(path, data)
    files.chown(path, *ids)
    files.chmod(path, stat.S_IMODE(mode))
