"""An inode's attributes, in the forms that several programs print."""

import stat
import time
from typing import Final

from linuxops_env.host.sim.kernel.inodes import Inode, InodeTable

_TYPE_NAMES: Final = {
    stat.S_IFREG: "regular file",
    stat.S_IFDIR: "directory",
    stat.S_IFLNK: "symbolic link",
    stat.S_IFIFO: "fifo",
    stat.S_IFSOCK: "socket",
    stat.S_IFCHR: "character special file",
    stat.S_IFBLK: "block special file",
}
TYPE_LETTERS: Final = dict(zip(_TYPE_NAMES, "fdlpscb", strict=True))
_VIRTIO_MAJOR: Final = 254
_FIRST_ANONYMOUS_MINOR: Final = 20


def type_name(inode: Inode) -> str:
    if inode.is_file and not inode.size:
        return "regular empty file"
    return _TYPE_NAMES[stat.S_IFMT(inode.mode)]


def is_device(inode: Inode) -> bool:
    return stat.S_IFMT(inode.mode) in (stat.S_IFCHR, stat.S_IFBLK)


def volume_numbers(table: InodeTable, dev: int) -> tuple[int, int]:
    """The major and minor number of a volume's device."""
    if table.volumes[dev].source.startswith("/dev/"):
        return _VIRTIO_MAJOR, dev
    return 0, _FIRST_ANONYMOUS_MINOR + dev


def device_number(numbers: tuple[int, int]) -> int:
    major, minor = numbers
    return (minor & ~0xFF) << 12 | major << 8 | minor & 0xFF


def nanoseconds(when: float) -> str:
    """Nine digits. A float holds today's times only to the microsecond."""
    return f"{min(999_999, round(when % 1 * 1e6)):06d}000"


def full_time(when: float) -> str:
    return time.strftime(f"%Y-%m-%d %H:%M:%S.{nanoseconds(when)} +0000", time.gmtime(when))
