"""Laying down many files from outside the host, as root, without a system call for each step."""

import stat
from collections.abc import Sequence

from linuxops_env.host.protocol import LazyContent, Placement
from linuxops_env.host.sim.kernel.files import Files, encode
from linuxops_env.host.sim.kernel.inodes import Inode, Unwritten
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.paths import NAME_MAX


def place(machine: Machine, placements: Sequence[Placement]) -> None:
    files, table, now = machine.files, machine.table, machine.clock.now
    accounts = machine.accounts
    owners: dict[str, tuple[int | None, int | None]] = {}
    directories: dict[str, Inode | None] = {}
    # A directory's time is set last, since each new entry moves it.
    undated = []
    for path, content, target, mode, owner, age in placements:
        if owner not in owners:
            user, _, group = owner.partition(":")
            owners[owner] = accounts.uid(user), accounts.gid(group)
        uid, gid = owners[owner]
        parent, _, name = path.rpartition("/")
        data: bytes | Unwritten | None
        if isinstance(content, LazyContent):
            data = content.made(now) if content.size is None else Unwritten(content, now)
        else:
            data = content
        if target is not None:
            data, mode, uid, gid = encode(target), stat.S_IFLNK | 0o777, 0, 0
        elif data is None:
            files.makedirs(path)
            _set_access(files, path, uid, gid, mode)
            directories.clear()
            undated.append((path, age))
            continue
        if parent not in directories:
            directories[parent] = _plain_directory(files, parent or "/")
        directory = directories[parent]
        is_name = name.strip(".") and len(name) < NAME_MAX // 4
        # The kernel's own way of writing keeps zeros out of memory.
        is_simple = is_name and not (isinstance(data, bytes) and data.endswith(b"\0"))
        if data and is_simple and directory and name not in directory.entries:
            kind = 0 if target is not None else stat.S_IFREG
            inode = table.add(directory, name, kind | mode, uid or 0, gid or 0, data)
            inode.atime = inode.mtime = now - age
            continue
        if target is not None:
            files.symlink(target, path)
        else:
            files.write(path, data if isinstance(data, bytes) else b"")
            if isinstance(data, Unwritten):
                table.fill(files.stat(path), data)
            _set_access(files, path, uid, gid, mode)
        undated.append((path, age))
    for path, age in undated:
        files.utime(path, now - age, now - age, follow=False)


def _plain_directory(files: Files, path: str) -> Inode | None:
    """Made if need be, and ready to edit. None where a new file needs the kernel's full checks."""
    files.makedirs(path)
    found, table = files.stat(path), files.table
    volume = table.volume_of(found)
    is_special = found.default_acl or found.flags or found.mode & stat.S_ISGID
    return None if is_special or volume.type != "ext4" or volume.read_only else table.edit(found)


def _set_access(files: Files, path: str, uid: int | None, gid: int | None, mode: int) -> None:
    files.chown(path, uid, gid)
    files.chmod(path, mode)
