"""What a confined process sees in place of the host's files. Its children inherit it."""

import errno
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from linuxops_env.host.sim.kernel.inodes import ROOT_INO, Inode, InodeTable, fail


class View(NamedTuple):
    """A mount namespace and two privileges. As mounts do, it follows inodes, not names.

    `read_only` has each mount point, and says whether all below it, down to the next, is read-only.
    `covers` gives the file that is seen in place of another, and `covered` is its inverse.
    """

    read_only: Mapping[int, bool] = {}
    covers: Mapping[int, int] = {}
    covered: Mapping[int, int] = {}
    no_new_privileges: bool = False
    # CAP_NET_BIND_SERVICE, as an ambient capability.
    binds_low_ports: bool = False

    def seen(self, table: InodeTable, inode: Inode, path: str = "") -> Inode:
        if inode.ino not in self.covers:
            return inode
        cover = table.get(self.covers[inode.ino])
        if cover is None or not cover.links:
            raise fail(errno.ENOENT, path)
        return cover

    def beneath(self, table: InodeTable, inode: Inode) -> Inode:
        """The file whose name this one is seen under."""
        under = table.get(self.covered.get(inode.ino, 0))
        return under if under is not None and under.links else inode

    def ancestry(self, table: InodeTable, inode: Inode) -> Iterator[Inode]:
        """A file and the directories above it, each as the one that has the name."""
        while True:
            table.budget.spend(1)
            yield (inode := self.beneath(table, inode))
            if inode.ino == ROOT_INO or not inode.links:
                return
            inode = table[inode.links[0][0]]

    def mount_of(self, table: InodeTable, inode: Inode) -> int:
        """The nearest mount point at or above a file, or 0."""
        return next((i.ino for i in self.ancestry(table, inode) if i.ino in self.read_only), 0)
