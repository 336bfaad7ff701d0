"""The file system calls of a process that has a `View`. Others pay nothing for it."""

import errno
from typing import TYPE_CHECKING

from linuxops_env.host.formats.acl import WRITE, Credentials
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import Inode, InodeTable, fail
from linuxops_env.host.sim.kernel.paths import Place, walk_from_root
from linuxops_env.host.sim.kernel.views import View

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.records import ProcessRecord


def files_of(table: InodeTable, record: "ProcessRecord", umask: int | None = None) -> Files:
    """The files as a process sees them."""
    umask = record.umask if umask is None else umask
    if record.view is None:
        return Files(table, record.cred, record.cwd, umask)
    return ConfinedFiles(record.view, table, record.cred, record.cwd, umask)


class ConfinedFiles(Files):
    __slots__ = ("view",)
    sees_all = False

    def __init__(
        self, view: View, table: InodeTable, cred: Credentials, cwd: str = "/", umask: int = 0o022
    ) -> None:
        super().__init__(table, cred, cwd, umask)
        self.view = view

    def like(self, cred: Credentials, cwd: str = "/", umask: int = 0o022) -> Files:
        return ConfinedFiles(self.view, self.table, cred, cwd, umask)

    def honours_set_id(self, inode: Inode) -> bool:
        return not self.view.no_new_privileges and super().honours_set_id(inode)

    def stat(self, path: str, *, follow: bool = True) -> Inode:
        if not self.view.covers:
            return super().stat(path, follow=follow)
        inode = (follow and self._own_stream(path)) or self._walk(path, follow=follow).inode
        if inode is None:
            raise fail(errno.ENOENT, path)
        return inode

    def allows(self, inode: Inode, want: int) -> bool:
        stored = inode.is_file or inode.is_dir
        refused = want & WRITE and stored and self._is_read_only(inode)
        return not refused and super().allows(inode, want)

    def realpath(self, path: str) -> str:
        place = self._walk(path, follow=True)
        if place.inode is not None and place.inode.is_dir:
            return self._path_of(place.inode) or "/"
        if place.inode is not None and place.directory.dev != place.inode.dev:
            return self._path_of(place.inode) or path
        return f"{self._path_of(place.directory)}/{place.name}"

    def entries(self, directory: Inode, path: str = "") -> list[tuple[str, Inode]]:
        table, covers = self.table, self.view.covers
        found = super().entries(directory, path)
        return [(name, table.get(covers.get(inode.ino, 0)) or inode) for name, inode in found]

    def link(self, existing: str, path: str, *, follow: bool = False) -> None:
        target = self._vacant(path).directory
        self._require_writable_volume(target, path)
        self.stat(existing, follow=follow)
        self._require_one_mount(self._as_reached(existing, follow=follow), target, path)
        super().link(existing, path, follow=follow)

    def rename(self, source: str, target: str) -> None:
        ends = self._entry(source).directory, self._entry(target).directory
        self._require_one_mount(*ends, target)
        self._require_writable_volume(ends[0], source)
        super().rename(source, target)

    def _walk(self, path: str, *, follow: bool, creating: bool = False) -> Place:
        whole = self.absolute(path)
        return walk_from_root(self.table, self.cred, whole, follow, creating, self.view)

    def _path_of(self, inode: Inode) -> str:
        names = [each.links[0][1] for each in self.view.ancestry(self.table, inode) if each.links]
        return "".join(f"/{name}" for name in reversed(names))

    def _is_mount_point(self, inode: Inode) -> bool:
        return inode.ino in self.view.read_only or inode.ino in self.view.covered

    def _as_reached(self, path: str, *, follow: bool) -> Inode:
        """What decides a file's mount: its other hard links may be in other mounts."""
        directory, _, inode = self._walk(path, follow=follow)
        return inode if inode is not None and self._is_mount_point(inode) else directory

    def _is_read_only(self, inode: Inode) -> bool:
        return self.view.read_only.get(self.view.mount_of(self.table, inode), False)

    def _require_one_mount(self, one: Inode, other: Inode, path: str) -> None:
        if self.view.mount_of(self.table, one) != self.view.mount_of(self.table, other):
            raise fail(errno.EXDEV, path)

    def _require_writable_volume(self, inode: Inode, path: str) -> None:
        super()._require_writable_volume(inode, path)
        if len(inode.links) > 1:
            inode = self._as_reached(path, follow=not inode.is_link)
        if self._is_read_only(inode):
            raise fail(errno.EROFS, path)

    def _require_removable(
        self, directory: Inode, inode: Inode, path: str, *, as_dir: bool
    ) -> None:
        super()._require_removable(directory, inode, path, as_dir=as_dir)
        if self._is_mount_point(inode):
            raise fail(errno.EBUSY, path)
