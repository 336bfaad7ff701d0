"""What reading and writing the files of /dev does."""

import errno
import hashlib
import stat
from typing import Final

from linuxops_env.host.sim.kernel.inodes import Inode, InodeTable, fail

DEV_NULL: Final = (1, 3)
DEV_ZERO: Final = (1, 5)
DEV_FULL: Final = (1, 7)
DEV_RANDOM: Final = ((1, 8), (1, 9))
# What a read with no length gets from a device that never ends.
DEVICE_CHUNK: Final = 2**16


def read_device(table: InodeTable, inode: Inode, length: int | None, path: str) -> bytes:
    require_driver(table, inode, path)
    if inode.rdev == DEV_NULL:
        return b""
    length = DEVICE_CHUNK if length is None else length
    table.budget.spend_bytes(length)
    if inode.rdev in DEV_RANDOM:
        return hashlib.shake_128(table.draw_entropy()).digest(length)
    return bytes(length)


def write_device(table: InodeTable, inode: Inode, content: bytes) -> None:
    require_driver(table, inode, "")
    if inode.rdev == DEV_FULL and content:
        raise fail(errno.ENOSPC)


def require_driver(table: InodeTable, inode: Inode, path: str) -> None:
    if stat.S_ISSOCK(inode.mode):
        raise fail(errno.ENXIO, path)
    if not stat.S_ISCHR(inode.mode):
        raise fail(errno.ENOTSUP, path)
    if table.volume_of(inode).has_option("nodev"):
        raise fail(errno.EACCES, path)
    if inode.rdev not in (DEV_NULL, DEV_ZERO, DEV_FULL, *DEV_RANDOM):
        raise fail(errno.ENXIO, path)
