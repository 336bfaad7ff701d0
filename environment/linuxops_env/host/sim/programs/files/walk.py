"""Walking a tree by its inodes, as fts(3) does for the recursive programs."""

import errno
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Final

from linuxops_env.host.formats.acl import EXECUTE
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import Inode, fail
from linuxops_env.host.sim.kernel.paths import permits


class Node:
    """One file of a walk. Set `pruned` to keep the walk out of a directory.

    `hidden` means that its directory can be listed but not searched, so only its name and type
    may be known. `leaving` marks a directory's second visit, after its content.
    """

    __slots__ = ("depth", "hidden", "inode", "leaving", "name", "parent", "path", "pruned")

    def __init__(self, path: str, name: str, inode: Inode, parent: "Node | None" = None) -> None:
        self.path, self.name, self.inode, self.parent = path, name, inode, parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.pruned = self.leaving = self.hidden = False

    def ancestor_with_same_inode(self) -> "Node | None":
        above = self.parent
        while above is not None and above.inode.ino != self.inode.ino:
            above = above.parent
        return above


# Told of a directory that cannot be listed, or of a link that loops (ELOOP).
OnError = Callable[[Node, OSError], None]
DENIED: Final = fail(errno.EACCES)


def start_node(files: Files, path: str, *, follow: bool) -> Node:
    """The top of a walk. A dangling link stands for itself, even when links are followed."""
    inode = files.lstat(path)
    if follow and inode.is_link:
        with suppress(FileNotFoundError):
            inode = files.stat(path)
    return Node(path, path.rstrip("/").rpartition("/")[2] or "/", inode)


def _behind_link(files: Files, path: str, link: Inode) -> Inode:
    try:
        return files.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return link


def walk_tree(
    files: Files,
    top: Node | list[Node],
    on_error: OnError,
    *,
    follow: bool = False,
    one_volume: bool = False,
    revisit: bool = False,
    by_inode: bool = False,
    max_depth: int = sys.maxsize,
) -> Iterator[Node]:
    """Parents first. With `revisit`, each directory that was not pruned comes again at its end.

    Given a list, it uses that as its stack, from which a later walk can go on.
    """
    pending = top if isinstance(top, list) else [top]
    while pending:
        node = pending.pop()
        if follow and node.parent and not node.leaving and not _follow(files, node, on_error):
            continue
        yield node
        if not node.inode.is_dir or node.pruned or node.leaving:
            continue
        if revisit:
            node.leaving = True
            pending.append(node)
        if node.depth < max_depth and not (one_volume and _is_mount_point(node)):
            try:
                children = _children(files, node)
                pending += sorted(children, key=lambda n: -n.inode.ino) if by_inode else children
            except OSError as error:
                on_error(node, error)


def _is_mount_point(node: Node) -> bool:
    return node.parent is not None and node.inode.dev != node.parent.inode.dev


def _follow(files: Files, node: Node, on_error: OnError) -> bool:
    try:
        if node.inode.is_link:
            node.inode = _behind_link(files, node.path, node.inode)
        if node.inode.is_dir:
            files.table.budget.spend(node.depth >> 3)
            if node.ancestor_with_same_inode():
                raise fail(errno.ELOOP)
    except OSError as error:
        on_error(node, error)
        return False
    return True


def _children(files: Files, node: Node) -> list[Node]:
    """Last first, as the stack wants them."""
    if node.hidden:
        raise fail(errno.EACCES)
    table = files.table
    directory = table.get(node.inode.ino)
    # Since it was listed, the program may have moved or removed it; /proc is built on entry.
    if directory is None or directory.links != node.inode.links or directory.dev in table.on_enter:
        directory = files.stat(node.path)
    prefix = node.path if node.path[-1] == "/" else node.path + "/"
    table.budget.spend(len(directory.entries) * (1 + (len(prefix) >> 6)))
    children = [
        Node(prefix + name, name, inode, node) for name, inode in reversed(files.entries(directory))
    ]
    if files.cred.uid and not permits(files.cred, directory, EXECUTE):
        for child in children:
            child.hidden = True
    return children
