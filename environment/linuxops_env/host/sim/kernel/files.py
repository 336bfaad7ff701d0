"""The file system calls, as one process sees them. Failures are OSError with Linux's errno."""

import errno
import stat
from collections.abc import Iterator
from typing import Final, Protocol

from linuxops_env.host.formats.acl import EXECUTE, READ, WRITE, Acl, Credentials
from linuxops_env.host.formats.text import decode as decode
from linuxops_env.host.formats.text import encode as encode
from linuxops_env.host.sim.kernel.devices import (  # noqa
    DEV_FULL,
    DEV_NULL,
    DEV_RANDOM,
    DEV_ZERO,
    DEVICE_CHUNK,
    read_device,
    write_device,
)
from linuxops_env.host.sim.kernel.inodes import BLOCK, TMPFS_ENTRY_SIZE, Inode, InodeTable, fail
from linuxops_env.host.sim.kernel.paths import ROOT, Place, glance, lookup, permits, recall, walk
from linuxops_env.host.sim.kernel.signals import SIGXFSZ

MAX_FILE_SIZE: Final = 2**44
CHANGE_WORK: Final = 8
DOTS: Final = (".", "..")
_DESCRIPTOR_PATHS: Final = ("/dev/fd/", "/dev/std", "/proc/self/fd/")
_STANDARD_STREAMS: Final = {"stdin": "0", "stdout": "1", "stderr": "2"}


class Owner(Protocol):
    """The process that makes the calls, for those that reach its descriptors or a pipe."""

    def inode_of(self, fd: int) -> Inode: ...

    def read_pipe(self, inode: Inode, path: str) -> bytes: ...

    def write_pipe(self, inode: Inode, data: bytes) -> None: ...

    def raise_signal(self, signal: int) -> None: ...


class Files:
    __slots__ = ("cred", "cwd", "owner", "size_limit", "table", "umask")
    # False in a subclass with its own `stat`.
    sees_all = True

    def __init__(
        self, table: InodeTable, cred: Credentials = ROOT, cwd: str = "/", umask: int = 0o022
    ) -> None:
        self.table, self.cred, self.cwd, self.umask = table, cred, cwd, umask
        self.owner: Owner | None = None
        self.size_limit = MAX_FILE_SIZE

    def like(self, cred: Credentials, cwd: str = "/", umask: int = 0o022) -> "Files":
        """The same view of the files, for another user or directory."""
        return Files(self.table, cred, cwd, umask)

    def honours_set_id(self, inode: Inode) -> bool:
        return not self.table.volume_of(inode).has_option("nosuid")

    # Looking

    def absolute(self, path: str) -> str:
        """Anchor a path at the working directory, leaving `..` and links for the walk."""
        if not path or "\0" in path:
            raise fail(errno.ENOENT, path)
        return path if path[0] == "/" else f"{self.cwd.rstrip('/')}/{path}"

    def stat(self, path: str, *, follow: bool = True) -> Inode:
        if not self.cred.uid and (known := recall(self.table, path, follow)) is not False:
            if known is None:
                raise fail(errno.ENOENT, path)
            return known
        if follow and path.startswith(_DESCRIPTOR_PATHS) and (inode := self._own_stream(path)):
            return inode
        if self.cred.uid and (inode := glance(self.table, path, follow)):
            return inode
        return lookup(self.table, self.cred, self.absolute(path), follow=follow)

    def lstat(self, path: str) -> Inode:
        return self.stat(path, follow=False)

    def find(self, path: str, *, follow: bool = True) -> Inode | None:
        is_roots = not self.cred.uid and self.sees_all
        if is_roots and (known := recall(self.table, path, follow)) is not False:
            return known
        try:
            return self.stat(path, follow=follow)
        except OSError:
            return None

    def is_dir(self, path: str) -> bool:
        inode = self.find(path)
        return inode is not None and inode.is_dir

    def access(self, path: str, want: int) -> bool:
        inode = self.find(path)
        return inode is not None and self.allows(inode, want)

    def allows(self, inode: Inode, want: int) -> bool:
        """`access` for a file in hand: its permissions, its flags and how its volume is mounted."""
        volume = self.table.volumes[inode.dev]
        stored = inode.is_file or inode.is_dir
        if want & WRITE and stored and (volume.read_only or "i" in inode.flags):
            return False
        if want & EXECUTE and inode.is_file and volume.has_option("noexec"):
            return False
        return permits(self.cred, inode, want)

    def realpath(self, path: str) -> str:
        """The path with no links in it. Its last component need not exist."""
        place = self._walk(path, follow=True)
        if place.inode is not None and (
            place.inode.is_dir or place.directory.dev != place.inode.dev
        ):
            return next(self.table.paths(place.inode), path)
        return f"{next(self.table.paths(place.directory)).rstrip('/')}/{place.name}"

    def readlink(self, path: str) -> str:
        inode = self.lstat(path)
        if not inode.is_link:
            raise fail(errno.EINVAL, path)
        return inode.target

    def listdir(self, path: str) -> list[str]:
        return [name for name, _ in self.scandir(path)]

    def scandir(self, path: str) -> list[tuple[str, Inode]]:
        """Entries with their inodes, links not followed, newest first as on the twin.

        The kernel hands out the inodes only with search permission too: check `access` for that.
        """
        return self.entries(self.stat(path), path)

    def entries(self, directory: Inode, path: str = "") -> list[tuple[str, Inode]]:
        """`scandir` for a directory that is already in hand. `path` names it in errors."""
        table = self.table
        if not directory.is_dir:
            raise fail(errno.ENOTDIR, path)
        self._require(directory, READ, path)
        table.budget.spend(2 * len(directory.entries))
        children = table.children(directory)
        return children if directory.dev in table.on_enter else children[::-1]

    def tree(self, path: str) -> Iterator[tuple[str, Inode]]:
        """A path and all below it, parents first, passing over what cannot be listed."""
        pending = [(path, self.lstat(path))]
        while pending:
            current, inode = pending.pop()
            yield current, inode
            if inode.is_dir and self.access(current, READ | EXECUTE):
                prefix = current.rstrip("/")
                pending += [(f"{prefix}/{name}", i) for name, i in self.scandir(current)[::-1]]

    def read(self, path: str, offset: int = 0, length: int | None = None) -> bytes:
        inode = self.stat(path)
        self._require(inode, READ, path)
        if self.owner is not None and stat.S_ISFIFO(inode.mode):
            return self.owner.read_pipe(inode, path)[:length]
        return self.read_at(inode, offset, length, path)

    def read_at(self, inode: Inode, offset: int, length: int | None, path: str = "") -> bytes:
        """Read a file that is already open, so with no further permission check."""
        if inode.is_dir:
            raise fail(errno.EISDIR, path)
        if not inode.is_file:
            return read_device(self.table, inode, length, path)
        end = inode.size if length is None else min(inode.size, offset + length)
        count = max(0, end - offset)
        self.table.budget.spend_bytes(count)
        return bytes(inode.data[offset:end]).ljust(count, b"\0")

    def read_text(self, path: str) -> str:
        return decode(self.read(path))

    # Content

    def open(self, path: str, *, mode: int = 0o666, exclusive: bool = False) -> Inode:
        """Open for writing, creating the file if need be, and leave its content as it is."""
        if path.startswith(_DESCRIPTOR_PATHS) and (stream := self._own_stream(path)):
            place = Place(stream, path, stream)
        else:
            place = self._walk(path, follow=not exclusive, creating=True)
        if place.inode is None:
            return self._create(place, stat.S_IFREG | mode, path)
        if exclusive:
            raise fail(errno.EEXIST, path)
        if place.inode.is_dir:
            raise fail(errno.EISDIR, path)
        if place.inode.is_file and place.inode.dev in self.table.on_write:
            if not place.inode.mode & stat.S_IWUSR:
                raise fail(errno.EACCES, path)
        elif place.inode.is_file:
            self._require_mutable(place.inode, path)
        self._require(place.inode, WRITE, path)
        return place.inode

    def write(self, path: str, content: str | bytes, *, mode: int = 0o666) -> None:
        """Replace the content. On a full disk, what fits is written before ENOSPC."""
        inode = self.open(path, mode=mode)
        require_unprotected(inode, path)
        self.resize(inode, 0)
        self.write_at(inode, 0, encode(content))

    def append(self, path: str, content: str | bytes, *, mode: int = 0o666) -> None:
        inode = self.open(path, mode=mode)
        self.write_at(inode, inode.size, encode(content))

    def write_at(self, inode: Inode, offset: int, content: bytes) -> None:
        """Write to a file that is already open, so with no further permission check."""
        if not inode.is_file:
            if self.owner is not None and stat.S_ISFIFO(inode.mode):
                return self.owner.write_pipe(inode, content)
            return write_device(self.table, inode, content)
        if not content:
            return None
        if inode.dev in self.table.on_write:
            return self.table.on_write[inode.dev](inode, content)
        if offset + len(content) > self.size_limit:
            self.write_at(inode, offset, content[: max(0, self.size_limit - offset)])
            self._refuse_size()
        self.table.budget.spend_bytes(len(content))
        inode = self.table[inode.ino]
        if inode.flags and (offset != inode.size or "i" in inode.flags):
            require_unprotected(inode, "")
        inode = self._touched(inode)
        at_end = offset == inode.size == len(inode.data) and not inode.hole
        if at_end and len(content) <= -offset % BLOCK and content[-1]:
            # A line for a log, which fits in the last block.
            self.table.charge(inode.dev, 0, 0, len(content))
            inode.data = inode.data if isinstance(inode.data, bytearray) else bytearray(inode.data)
            inode.data += content
            inode.size += len(content)
            return None
        if offset > inode.size:
            self.resize(inode, offset)
        fitting = content[: max(0, inode.size + self._room(inode) - offset)]
        end = offset + len(fitting)
        # Zeros past the stored part are implied by the size.
        stored = fitting if offset < len(inode.data) or not _is_zeros(fitting) else b""
        growth = max(0, offset + len(stored) - len(inode.data)) if stored else 0
        hole = max(0, inode.hole - max(0, min(end, inode.size) - max(offset, len(inode.data))))
        self._set_extent(inode, max(inode.size, end), hole, growth)
        if stored and offset == 0 and len(stored) >= len(inode.data):
            inode.data = stored
        elif stored:
            data = inode.data if isinstance(inode.data, bytearray) else bytearray(inode.data)
            data.extend(bytes(max(0, offset - len(data))))
            data[offset:end] = stored
            inode.data = data
        if len(fitting) < len(content):
            raise fail(errno.ENOSPC)
        return None

    def resize(self, inode: Inode, size: int, *, allocate: bool = False) -> None:
        """Cut or extend an open file. The extension is a hole, unless zeros are allocated."""
        if not inode.is_file or inode.dev in self.table.on_write:
            return
        if size > self.size_limit:
            self._refuse_size()
        require_unprotected(self.table[inode.ino], "")
        inode = self._touched(inode)
        if allocate and size > inode.size:
            fitting = min(size, inode.size + self._room(inode))
            self._set_extent(inode, fitting, inode.hole, 0)
            if fitting < size:
                raise fail(errno.ENOSPC)
            return
        hole = max(0, inode.hole + size - inode.size)
        self._set_extent(inode, size, hole, min(0, size - inode.stored))
        inode.data = inode.data[:size] if size else b""

    def reserve(self, inode: Inode, offset: int, length: int) -> None:
        """Give blocks to a range that starts inside an open file or at its end: all, or none."""
        inode, end = self._touched(inode), offset + length
        filled = max(0, min(end, inode.size) - max(offset, inode.size - inode.hole))
        self._set_extent(inode, max(inode.size, end), inode.hole - filled, 0)

    def copy_content(self, source: str, inode: Inode) -> None:
        """Fill an open file from another, without expanding its zeros."""
        origin = self.stat(source)
        if not origin.is_file or not inode.is_file:
            content = self.read(source)
            self.resize(inode, 0)
            return self.write_at(inode, 0, content)
        self._require(origin, READ, source)
        data, size, hole = bytes(origin.data), origin.size, origin.hole
        self.resize(inode, 0)
        self.write_at(inode, 0, data)
        self.resize(inode, max(len(data), size - hole), allocate=True)
        return self.resize(inode, size)

    # Names

    def mkdir(self, path: str, mode: int = 0o777) -> Inode:
        return self._create(self._vacant(path, is_dir=True), stat.S_IFDIR | mode & 0o1777, path)

    def makedirs(self, path: str, mode: int = 0o777) -> None:
        if self.is_dir(path):
            return
        parts = path.split("/")
        for count in range(1, len(parts) + 1):
            prefix = "/".join(parts[:count])
            if parts[count - 1] and not self.is_dir(prefix):
                self.mkdir(prefix, mode)

    def mknod(self, path: str, mode: int, rdev: tuple[int, int] = (0, 0)) -> Inode:
        """Create a FIFO, socket or device; `mode` includes the type."""
        if self.cred.uid and (stat.S_ISCHR(mode) or stat.S_ISBLK(mode)):
            raise fail(errno.EPERM, path)
        inode = self._create(self._vacant(path), mode, path)
        inode.rdev = rdev
        return inode

    def symlink(self, target: str, path: str) -> None:
        if not target:
            raise fail(errno.ENOENT, path)
        data = encode(target)
        if len(data) >= BLOCK:
            raise fail(errno.ENAMETOOLONG, path)
        inode = self._create(self._vacant(path), stat.S_IFLNK | 0o777, path)
        self._set_extent(inode, len(data), 0, len(data))
        inode.data = data

    def link(self, existing: str, path: str, *, follow: bool = False) -> None:
        inode, place = self.stat(existing, follow=follow), self._vacant(path)
        if inode.dev != place.directory.dev or self.table.get(inode.ino) is None:
            raise fail(errno.EXDEV, path)
        if not inode.links and not inode.is_dir:
            raise fail(errno.ENOENT, path)
        # Debian sets fs.protected_hardlinks.
        harmless = inode.is_file and not inode.mode & _set_id_bits(inode)
        may_link = self.cred.uid in (0, inode.uid) or (
            harmless and permits(self.cred, inode, READ | WRITE)
        )
        if inode.is_dir or inode.is_protected or not may_link:
            raise fail(errno.EPERM, path)
        self._require_changeable(place.directory, path)
        self.table.budget.spend(len(inode.links) >> 4)
        self._attach(place.directory, place.name, inode)

    def unlink(self, path: str) -> None:
        place = self._entry(path)
        if place.name in DOTS:
            raise fail(errno.EISDIR, path)
        inode = _occupant(place, path)
        if path.endswith("/"):
            raise fail(errno.EISDIR if inode.is_dir else errno.ENOTDIR, path)
        self._require_removable(place.directory, inode, path, as_dir=False)
        self.table.free_if_unused(self._detach(place.directory, place.name, inode))

    def rmdir(self, path: str) -> None:
        place = self._entry(path)
        if place.name == "..":
            raise fail(errno.ENOTEMPTY, path)
        if place.name == ".":
            raise fail(errno.EINVAL if path.strip("/") else errno.EBUSY, path)
        inode = _occupant(place, path)
        self._require_removable(place.directory, inode, path, as_dir=True)
        if inode.entries:
            raise fail(errno.ENOTEMPTY, path)
        self.table.free_if_unused(self._detach(place.directory, place.name, inode))

    def rename(self, source: str, target: str) -> None:
        origin, place = self._entry(source), self._entry(target)
        if place.directory.dev != origin.directory.dev:
            raise fail(errno.EXDEV, target)
        if origin.name in DOTS or place.name in DOTS:
            raise fail(errno.EBUSY, source)
        inode, replaced = _occupant(origin, source), place.inode
        if not inode.is_dir and (source.endswith("/") or target.endswith("/")):
            raise fail(errno.ENOTDIR, source)
        if self._contains(inode, place.directory):
            raise fail(errno.EINVAL, target)
        if replaced is not None and self._contains(replaced, origin.directory):
            raise fail(errno.ENOTEMPTY, target)
        if replaced is not None and replaced.ino == inode.ino:
            return
        self._require_removable(origin.directory, inode, source, as_dir=inode.is_dir)
        if replaced is None:
            self._require_changeable(place.directory, target)
        else:
            self._require_removable(place.directory, replaced, target, as_dir=inode.is_dir)
        if inode.is_dir and place.directory.ino != origin.directory.ino:
            self._require(inode, WRITE, source)
        if replaced is not None:
            (self.rmdir if inode.is_dir else self.unlink)(target)
        self._attach(
            place.directory, place.name, self._detach(origin.directory, origin.name, inode)
        )
        self._settle()

    # Attributes

    def chmod(self, path: str, permissions: int) -> None:
        inode = self._owned(path, follow=True)
        if self.cred.uid and not self.cred.in_group(inode.gid):
            permissions &= ~stat.S_ISGID
        inode.mode = stat.S_IFMT(inode.mode) | permissions & 0o7777
        inode.acl = inode.acl and inode.acl.with_mode(permissions)
        self.table.note_mode(inode)
        self._settle()

    def set_acl(self, path: str, acl: Acl) -> None:
        self._owned(path, follow=True).acl = None if acl.mask is None else acl
        self.chmod(path, self.stat(path).mode & 0o7000 | acl.mode)

    def set_default_acl(self, path: str, acl: Acl | None) -> None:
        """What files made in a directory start with, in place of the umask."""
        if not self.stat(path).is_dir:
            raise fail(errno.EACCES, path)
        self._owned(path, follow=True).default_acl = acl

    def set_flags(self, path: str, flags: str) -> None:
        """Only root may change `i` (immutable) and `a` (append-only)."""
        found = self.stat(path)
        self._require_writable_volume(found, path)
        privileged = not (set(flags) ^ set(found.flags)).isdisjoint("ia")
        if self.cred.uid and (privileged or self.cred.uid != found.uid):
            raise fail(errno.EPERM, path)
        inode = self.table.edit(found)
        inode.flags, inode.ctime = "".join(sorted(set(flags))), self.table.clock.now

    def chown(self, path: str, uid: int | None, gid: int | None, *, follow: bool = True) -> None:
        cred, found = self.cred, self.stat(path, follow=follow)
        keeps_owner = uid in (None, found.uid)
        if cred.uid and not (keeps_owner and (gid in (None, found.gid) or cred.in_group(gid or 0))):
            raise fail(errno.EPERM, path)
        inode = self._owned(path, follow=follow)
        inode.uid = inode.uid if uid is None else uid
        inode.gid = inode.gid if gid is None else gid
        if not inode.is_dir:
            inode.mode &= ~_set_id_bits(inode)
        self._settle()

    def utime(
        self, path: str, atime: float | None, mtime: float | None, *, follow: bool = True
    ) -> None:
        """None leaves a time as it is. Only the owner may choose a time other than now."""
        found = self.stat(path, follow=follow)
        if atime == mtime == self.table.clock.now:
            self._require_mutable(found, path)
            if self.cred.uid != found.uid:
                self._require(found, WRITE, path)
            inode = self.table.edit(found)
            inode.ctime = self.table.clock.now
        else:
            inode = self._owned(path, follow=follow)
        inode.atime = inode.atime if atime is None else atime
        inode.mtime = inode.mtime if mtime is None else mtime

    # The kernel's side

    def _own_stream(self, path: str) -> Inode | None:
        """A short cut past /proc, which would have to be brought up to date."""
        directory, _, name = path.rpartition("/")
        number = _STANDARD_STREAMS.get(name, "") if directory == "/dev" else name
        if self.owner is None or not (number.isdecimal() and len(number) < 9):
            return None
        if directory not in ("/dev", "/dev/fd", "/proc/self/fd"):
            return None
        try:
            return self.owner.inode_of(int(number))
        except OSError:
            raise fail(errno.ENOENT, path) from None

    def _refuse_size(self) -> None:
        if self.owner is not None and self.size_limit < MAX_FILE_SIZE:
            self.owner.raise_signal(SIGXFSZ)
        raise fail(errno.EFBIG)

    def _settle(self) -> None:
        if self.table.watch is not None:
            self.table.watch.settle()

    def _walk(self, path: str, *, follow: bool, creating: bool = False) -> Place:
        return walk(self.table, self.cred, self.absolute(path), follow=follow, creating=creating)

    def _entry(self, path: str) -> Place:
        """A name that is to be made, moved or removed. Not even a final slash follows a link."""
        return self._walk(path.rstrip("/") or path, follow=False)

    def _require(self, inode: Inode, want: int, path: str) -> None:
        if self.cred.uid and not permits(self.cred, inode, want):
            raise fail(errno.EACCES, path)

    def _require_writable_volume(self, inode: Inode, path: str) -> None:
        if self.table.volumes[inode.dev].read_only:
            raise fail(errno.EROFS, path)

    def _require_mutable(self, inode: Inode, path: str) -> None:
        self._require_writable_volume(inode, path)
        if "i" in inode.flags:
            raise fail(errno.EPERM, path)

    def _require_changeable(self, directory: Inode, path: str) -> None:
        self._require_mutable(directory, path)
        self._require(directory, WRITE | EXECUTE, path)

    def _contains(self, top: Inode, directory: Inode) -> bool:
        while top.is_dir and directory.links:
            if directory.ino == top.ino:
                return True
            directory = self.table[directory.links[0][0]]
        return False

    def _vacant(self, path: str, *, is_dir: bool = False) -> Place:
        place = self._entry(path)
        if place.inode is not None:
            raise fail(errno.EEXIST, path)
        if path.endswith("/") and not is_dir:
            raise fail(errno.ENOENT, path)
        return place

    def _require_removable(
        self, directory: Inode, inode: Inode, path: str, *, as_dir: bool
    ) -> None:
        self._require_changeable(directory, path)
        if directory.mode & stat.S_ISVTX and self.cred.uid not in (0, inode.uid, directory.uid):
            raise fail(errno.EPERM, path)
        if (inode.flags or directory.flags) and (inode.is_protected or directory.is_protected):
            raise fail(errno.EPERM, path)
        if inode.is_dir != as_dir:
            raise fail(errno.ENOTDIR if as_dir else errno.EISDIR, path)
        if inode.dev != directory.dev:
            raise fail(errno.EBUSY, path)

    def _owned(self, path: str, *, follow: bool) -> Inode:
        inode = self.stat(path, follow=follow)
        self._require_writable_volume(inode, path)
        if self.cred.uid not in (0, inode.uid) or inode.is_protected:
            raise fail(errno.EPERM, path)
        self.table.budget.spend(CHANGE_WORK)
        inode = self.table.edit(inode)
        inode.ctime = self.table.clock.now
        return inode

    def _create(self, place: Place, mode: int, path: str) -> Inode:
        directory, gid = place.directory, self.cred.gid
        self._require_changeable(directory, path)
        if directory.mode & stat.S_ISGID:
            gid = directory.gid
            mode |= stat.S_ISGID if stat.S_ISDIR(mode) else 0
        inherited = directory.default_acl
        if stat.S_ISLNK(mode):
            inherited = None
        else:
            mode &= ~0o777 | inherited.mode if inherited else ~self.umask
        inode = self.table.create(directory.dev, mode, self.cred.uid, gid)
        if inherited:
            inode.acl = None if inherited.mask is None else inherited.with_mode(mode)
            inode.default_acl = inherited if inode.is_dir else None
        self._attach(directory, place.name, inode)
        return inode

    def _attach(self, directory: Inode, name: str, inode: Inode) -> None:
        directory, inode = self._touched(directory), self.table.edit(inode)
        directory.entries[name] = inode.ino
        directory.subdirectories += inode.is_dir
        if directory.hole:
            directory.size = directory.hole = directory.hole + TMPFS_ENTRY_SIZE
        inode.links += ((directory.ino, name),)
        inode.ctime = self.table.clock.now
        self.table.unshare_paths()

    def _detach(self, directory: Inode, name: str, inode: Inode) -> Inode:
        directory, inode = self._touched(directory), self.table.edit(inode)
        del directory.entries[name]
        directory.subdirectories -= inode.is_dir
        if directory.hole:
            directory.size = directory.hole = directory.hole - TMPFS_ENTRY_SIZE
        inode.links = tuple(link for link in inode.links if link != (directory.ino, name))
        inode.ctime = self.table.clock.now
        self.table.forget_paths()
        return inode

    def _touched(self, inode: Inode) -> Inode:
        self.table.budget.spend(CHANGE_WORK)
        inode = self.table.edit(inode)
        inode.mtime = inode.ctime = self.table.clock.now
        if self.cred.uid and inode.is_file:
            inode.mode &= ~_set_id_bits(inode)
        return inode

    def _room(self, inode: Inode) -> int:
        """How many more bytes the file can take: the free blocks, and the rest of its last one."""
        volume = self.table.volumes[inode.dev]
        free = max(0, volume.blocks - volume.used_blocks)
        return (free + inode.blocks) * BLOCK - (inode.size - inode.hole)

    def _set_extent(self, inode: Inode, size: int, hole: int, stored: int) -> None:
        before, old = inode.blocks, (inode.size, inode.hole)
        inode.size, inode.hole = size, hole
        try:
            self.table.charge(inode.dev, inode.blocks - before, 0, stored)
        except OSError:
            inode.size, inode.hole = old
            raise


def _is_zeros(data: bytes) -> bool:
    return not data or (data[-1] == 0 and data == bytes(len(data)))


def _occupant(place: Place, path: str) -> Inode:
    if place.inode is None:
        raise fail(errno.ENOENT, path)
    return place.inode


def require_unprotected(inode: Inode, path: str) -> None:
    if inode.flags and inode.is_protected:
        raise fail(errno.EPERM, path)


def _set_id_bits(inode: Inode) -> int:
    """Those that grant something: without group execute, the setgid bit does not."""
    return stat.S_ISUID | (stat.S_ISGID if inode.mode & stat.S_IXGRP else 0)
