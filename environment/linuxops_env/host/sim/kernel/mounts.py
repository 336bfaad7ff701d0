"""Mounting and unmounting volumes."""

import errno
import stat
from collections.abc import Iterable, Iterator
from typing import Final

from linuxops_env.host.sim.kernel.inodes import Inode, InodeTable, Volume, fail
from linuxops_env.host.sim.kernel.mount_options import settle

# Every fork copies the list of volumes.
MAX_VOLUMES: Final = 256


def add_volume(
    table: InodeTable,
    covered: Inode | None,
    *,
    source: str,
    type: str,
    options: str,
    blocks: int,
    inodes: int,
    mode: int = 0o755,
    owner: tuple[int, int] = (0, 0),
) -> Volume:
    """Mount a new, empty volume on a directory. The first, the root, covers none."""
    dev = max(table.volumes, default=0) + 1
    covers = covered.ino if covered else 0
    table.volumes[dev] = Volume(dev, source, type, options, 0, covers, blocks, inodes)
    try:
        root = table.create(dev, stat.S_IFDIR | mode, *owner)
    except OSError:
        del table.volumes[dev]
        raise
    table.volumes[dev] = table.volumes[dev]._replace(root=root.ino)
    if covered is not None:
        root.links = covered.links
        table.mounted_on[covered.ino] = dev
        table.forget_paths()
    return table.volumes[dev]


def mount_tmpfs(table: InodeTable, covered: Inode, source: str, words: Iterable[str]) -> Volume:
    if not covered.is_dir:
        raise fail(errno.ENOTDIR)
    if not covered.links or covered.dev in table.on_enter:
        raise fail(errno.ENOTSUP)
    if len(table.volumes) >= MAX_VOLUMES:
        raise fail(errno.ENOSPC)
    settings = settle(words)
    return add_volume(
        table,
        covered,
        source=source,
        type="tmpfs",
        options=settings.options,
        blocks=settings.blocks,
        inodes=settings.inodes,
        mode=settings.mode,
        owner=(settings.uid, settings.gid),
    )


def remount(table: InodeTable, volume: Volume, words: Iterable[str]) -> None:
    if volume.dev in table.on_enter:
        raise fail(errno.ENOTSUP)
    settings = settle(words, volume)
    if settings.blocks < volume.used_blocks or settings.inodes < volume.used_inodes:
        raise fail(errno.EINVAL)
    table.volumes[volume.dev] = volume._replace(
        options=settings.options, blocks=settings.blocks, inodes=settings.inodes
    )


def remove_volume(table: InodeTable, volume: Volume, *, lazily: bool = False) -> None:
    """Unmount a volume and drop all that it holds. Done lazily, open files live on, nameless."""
    if not volume.covers:
        raise fail(errno.EBUSY)
    if volume.dev in table.on_enter:
        raise fail(errno.ENOTSUP)
    inside = {inode.ino: inode for inode in _content(table, table[volume.root])}
    below = [table.mounted_on[ino] for ino in inside if ino in table.mounted_on]
    # More inodes in use than can be reached means a deleted file that is still open.
    held = len(inside) != volume.used_inodes or not table.held.keys().isdisjoint(inside)
    if (held or below) and not lazily:
        raise fail(errno.EBUSY)
    for dev in below:
        remove_volume(table, table.volumes[dev], lazily=True)
    for found in inside.values():
        inode = table.edit(found)
        inode.links, inode.entries = (), {}
        table.free_if_unused(inode)
    del table.mounted_on[volume.covers]
    if table.volumes[volume.dev].used_inodes:
        table.volumes[volume.dev] = table.volumes[volume.dev]._replace(root=0)
    else:
        del table.volumes[volume.dev]
    table.forget_paths()


def _content(table: InodeTable, top: Inode) -> Iterator[Inode]:
    """All that one volume holds, what other volumes cover included."""
    pending = [top]
    while pending:
        inode = pending.pop()
        table.budget.spend(2)
        yield inode
        pending += map(table.__getitem__, inode.entries.values())


def mounted(table: InodeTable) -> list[Volume]:
    """In the order of mounting, without those that only open files keep alive."""
    return [volume for volume in table.volumes.values() if volume.root]


def mount_point(table: InodeTable, volume: Volume) -> str:
    return next(table.paths(table[volume.root])) if volume.root else "/"
