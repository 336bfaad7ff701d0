"""Path resolution and permission checks, as the kernel does them."""

import errno
from typing import Final, Literal, NamedTuple

from linuxops_env.host.formats.acl import EXECUTE, Credentials, allows
from linuxops_env.host.sim.kernel.inodes import ROOT_INO, Inode, InodeTable, fail
from linuxops_env.host.sim.kernel.pipes import anonymous_inode
from linuxops_env.host.sim.kernel.views import View

MAX_LINK_HOPS: Final = 40
NAME_MAX: Final = 255
PATH_MAX: Final = 4096
MAX_REMEMBERED_PATHS: Final = 4096
# A path with more parts pays for each, on every lookup: making one costs their square.
DEEP: Final = 64
LOOKUP_WORK: Final = 4
# Within these a path needs no check of its length, and is found through its parent.
_SHORT_NAME, _SHORT_PATH, _SHALLOW = NAME_MAX // 4, PATH_MAX // 2, 6
_NOT_NAMES: Final = ("", ".", "..")
# Makes a named tuple in a third of the time.
_new: Final = tuple.__new__


ROOT: Final = Credentials(0, 0, frozenset({0}))


class Place(NamedTuple):
    """Where a path leads. `inode` is None if only the last component is missing."""

    directory: Inode
    name: str
    inode: Inode | None


def permits(cred: Credentials, inode: Inode, want: int) -> bool:
    if cred.uid == 0:
        return not want & EXECUTE or inode.is_dir or bool(inode.mode & 0o111)
    return allows(cred, inode, want)


def _child(table: InodeTable, directory: Inode, name: str) -> Inode | None:
    if name == ".":
        return directory
    if name == "..":
        return table[directory.links[0][0]] if directory.ino != ROOT_INO else directory
    ino = directory.entries.get(name)
    if ino is None:
        return None
    while ino in table.mounted_on:
        ino = table.volumes[table.mounted_on[ino]].root
    return table[ino]


def _seen(table: InodeTable, view: View, place: Place, path: str) -> Inode | None:
    directory, name, found = place
    if name == "..":
        found = _child(table, view.beneath(table, directory), name)
    return found and view.seen(table, found, path)


def walk(
    table: InodeTable, cred: Credentials, path: str, *, follow: bool, creating: bool = False
) -> Place:
    """Resolve an absolute path. `follow` says whether a link in the last component is followed.

    A final slash, in the path or in the target of its last link, asks for a directory. So when
    `creating` a file it is refused, whatever has the name.
    """
    parent, _, name = path.rpartition("/")
    is_plain = not cred.uid and parent and name not in _NOT_NAMES and len(name) <= _SHORT_NAME
    if is_plain and len(parent) <= _SHORT_PATH and parent.count("/") <= _SHALLOW:
        # Root's way to the directory is usually remembered, which leaves one step.
        try:
            directory = lookup(table, cred, parent, follow=True)
        except OSError as error:
            error.filename = path
            raise
        ino = directory.entries.get(name)
        if directory.is_dir and directory.dev not in table.on_enter and ino not in table.mounted_on:
            inode = table[ino] if ino else None
            if not (inode and inode.is_link and follow):
                return _new(Place, (directory, name, inode))
    return walk_from_root(table, cred, path, follow, creating)


def walk_from_root(
    table: InodeTable,
    cred: Credentials,
    path: str,
    follow: bool,
    creating: bool,
    view: View | None = None,
) -> Place:
    """`walk`, using nothing that is remembered, and so fit for a view."""
    if len(path) >= PATH_MAX:
        raise fail(errno.ENAMETOOLONG, path)
    pending = [*filter(None, reversed(path.split("/")))]
    table.budget.spend(LOOKUP_WORK + (len(pending) >> 2) + max(0, len(pending) - DEEP))
    wants_directory = path.endswith("/")
    directory = current = table[ROOT_INO]
    name, hops, entered = ".", 0, 0
    mounted_on, on_enter, changed = table.mounted_on, table.on_enter, table.changed
    while pending:
        if not current.is_dir:
            raise fail(errno.ENOTDIR, path)
        if current.dev in on_enter and current.dev != entered:
            entered = current.dev
            on_enter[entered]()
            current = table[current.ino]
        is_open = not cred.uid or (current.mode & 0o111 == 0o111 and current.acl is None)
        if not (is_open or permits(cred, current, EXECUTE)):
            raise fail(errno.EACCES, path)
        directory, name = current, pending.pop()
        if wants_directory and creating and not pending:
            raise fail(errno.EISDIR, path)
        ino = directory.entries.get(name, 0)
        # The usual case, without the cost of a call.
        is_usual = ino and ino not in mounted_on
        found = changed.get(ino) or table[ino] if is_usual else _child(table, directory, name)
        found = found if view is None else _seen(table, view, Place(directory, name, found), path)
        if found is None:
            if len(name.encode(errors="replace")) > NAME_MAX:
                raise fail(errno.ENAMETOOLONG, path)
            if pending:
                raise fail(errno.ENOENT, path)
            return Place(directory, name, None)
        if found.is_link and (pending or follow or wants_directory):
            hops += 1
            if hops > MAX_LINK_HOPS:
                raise fail(errno.ELOOP, path)
            target = found.target
            if found.entries and not pending:
                # One of /proc's, which leads to an open file whatever has become of its name.
                ino, is_socket = found.entries[""], target.startswith("socket")
                current = table.get(ino) or anonymous_inode(
                    table, ino, found.uid, is_socket=is_socket
                )
                return Place(directory, name, current)
            wants_directory |= not pending and target.endswith("/")
            pending += [part for part in reversed(target.split("/")) if part]
            table.budget.spend(len(target) >> 4)
            current, name = (table[ROOT_INO] if target.startswith("/") else directory), "."
        else:
            current = found
    if wants_directory and not current.is_dir:
        raise fail(errno.ENOTDIR, path)
    if current.dev in on_enter and current.dev != entered:
        on_enter[current.dev]()
        current = table[current.ino]
    return _new(Place, (directory, name, current))


def _by_open_way(table: InodeTable, path: str) -> Inode | None:
    """What a path names, if anyone may search each directory on the way. It charges nothing.

    None for all that needs a real walk: a link on the way, a dot, a missing name, /proc.
    """
    first, *names = path.split("/")
    changed, mounted_on = table.changed, table.mounted_on
    current = changed.get(ROOT_INO) or table[ROOT_INO]
    if first:
        return None
    for name in names:
        ino = current.entries.get(name)
        if not ino or current.mode & 0o111 != 0o111 or current.acl is not None:
            return None
        while ino in mounted_on:
            if mounted_on[ino] in table.on_enter:
                return None
            ino = table.volumes[mounted_on[ino]].root
        current = changed.get(ino) or table[ino]
    return current


def glance(table: InodeTable, path: str, follow: bool) -> Inode | None:
    """A `lookup` by anyone but root, at the same charge, where the way is open; or else None."""
    if not 0 < len(path) <= 2 * DEEP:
        return None
    found = _by_open_way(table, path)
    if found is None or (follow and found.is_link):
        return None
    table.budget.spend(LOOKUP_WORK + (path.count("/") >> 2))
    return found


def recall(table: InodeTable, path: str, follow: bool) -> Inode | Literal[False] | None:
    """Root's `lookup`, at the same charge, where what is remembered is enough; or else False.

    None if nothing has the path. Most lookups end here, without the cost of an exception.
    """
    resolved, budget = table.resolved, table.budget
    if follow and (ino := resolved.get(path)):
        found: Inode | None = table.changed.get(ino) or table[ino]
    else:
        parent, _, name = path.rpartition("/")
        is_plain = name not in _NOT_NAMES and len(name) <= _SHORT_NAME
        if not (is_plain and len(parent) <= _SHORT_PATH and parent.count("/") <= _SHALLOW):
            return False
        if not (ino := resolved.get(parent) or _learn_directory(table, parent, path)):
            return False
        directory = table.changed.get(ino) or table[ino]
        ino = directory.entries.get(name)
        if not directory.is_dir or ino in table.mounted_on or parent.startswith("/dev"):
            return False
        found = (table.changed.get(ino) or table[ino]) if ino else None
        if found and follow:
            if found.is_link:
                return False
            if "proc" not in path and len(resolved) < MAX_REMEMBERED_PATHS:
                resolved[path] = found.ino
    budget.left -= LOOKUP_WORK
    if budget.left < 0:
        budget.spend(0)
    return found


def _learn_directory(table: InodeTable, parent: str, path: str) -> int:
    """The inode of a path's parent, or 0. Each removal of a file forgets all that was known."""
    if not path.startswith("/") or "proc" in parent or "\0" in path:
        return 0
    directory = _by_open_way(table, parent)
    if directory is None or not directory.is_dir or parent.startswith("/dev"):
        return 0
    if parent and len(table.resolved) < MAX_REMEMBERED_PATHS:
        table.resolved[parent] = directory.ino
    return directory.ino


def lookup(table: InodeTable, cred: Credentials, path: str, *, follow: bool) -> Inode:
    """The inode at an absolute path. Root needs no search permission, so its answers are kept."""
    remember = follow and cred.uid == 0
    if remember and (ino := table.resolved.get(path)) is not None:
        # The same charge as a walk, or a replay would depend on what happens to be remembered.
        table.budget.spend(LOOKUP_WORK)
        return table[ino]
    remember, left = remember and path.count("/") <= DEEP, table.budget.left
    inode = walk(table, cred, path, follow=follow).inode
    if inode is None:
        raise fail(errno.ENOENT, path)
    if remember and inode.dev not in table.on_enter and not _may_be_a_stream(inode, path):
        table.budget.left = left - LOOKUP_WORK
        if len(table.resolved) < MAX_REMEMBERED_PATHS:
            table.resolved[path] = inode.ino
    return inode


def _may_be_a_stream(inode: Inode, path: str) -> bool:
    """What such a path leads to depends on who asks."""
    is_nameless = not inode.links and path != "/"
    return is_nameless or "proc" in path or path.startswith(("/dev/fd", "/dev/std"))
