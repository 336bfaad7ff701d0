"""The inode table: copy-on-write over a shared base, with the space that each volume uses."""

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Final, NamedTuple

from linuxops_env.host.formats.acl import Acl
from linuxops_env.host.protocol import LazyContent
from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.clock import Clock

BLOCK: Final = 4096
ROOT_INO: Final = 2
# Real memory that one episode's files may take. Zeros at the end of a file take none.
MAX_STORED_BYTES: Final = 64 * 2**20
INODE_OVERHEAD: Final = 512
# What each entry, `.` and `..` included, adds to the size of a directory in memory.
TMPFS_ENTRY_SIZE: Final = 20
# Lazy files whose content is kept, among all hosts: more than one host has.
_MADE_FILES: Final = 96
# A pipe or socket with no name is not in the table, and changes to its attributes are not kept.
_UNNAMED: Final = (stat.S_IFIFO, stat.S_IFSOCK)
_EMPTY_DIRECTORY_SIZES: Final = {"tmpfs": 2 * TMPFS_ENTRY_SIZE, "devtmpfs": 2 * TMPFS_ENTRY_SIZE}
# Shared by all that are not directories, and never added to.
_NO_ENTRIES: Final[dict[str, int]] = {}


def fail(code: int, path: str = "") -> OSError:
    return OSError(code, os.strerror(code), path)


class Unwritten:
    """The content of a lazy file. It is never kept here, or each remembered host would keep it."""

    __slots__ = ("content", "placed", "size")

    def __init__(self, content: LazyContent, placed: float) -> None:
        self.content, self.placed, self.size = content, placed, content.size or 0

    def __len__(self) -> int:
        return self.size


@lru_cache(maxsize=_MADE_FILES)
def _made(source: Unwritten) -> bytes:
    return source.content.made(source.placed)


class Inode:
    """A file. Read its fields freely, but change it only through `Files`.

    `data` is the start of the content, and the rest up to `size` is zeros, of which `hole` bytes
    take no blocks. For a symbolic link it is the target. `links` names each entry that leads here.
    `acl` is None unless it says more than the mode. `flags` holds chattr's letters.
    """

    __slots__ = (
        "acl", "atime", "btime", "ctime", "data", "default_acl", "dev", "entries", "flags", "gid",
        "hole", "ino", "is_dir", "is_file", "is_link", "links", "mode", "mtime",
        "owner_token", "rdev", "size", "subdirectories", "uid",
    )  # fmt: skip
    source: Unwritten | None = None

    def __init__(self, ino: int, dev: int, mode: int, uid: int, gid: int, now: float) -> None:
        self.ino, self.dev, self.mode, self.uid, self.gid = ino, dev, mode, uid, gid
        kind = mode & 0o170000
        self.is_dir, self.is_file = kind == stat.S_IFDIR, kind == stat.S_IFREG
        self.is_link = kind == stat.S_IFLNK
        self.atime = self.mtime = self.ctime = self.btime = now
        self.data: bytes | bytearray = b""
        self.entries: dict[str, int] = {} if self.is_dir else _NO_ENTRIES
        self.links: tuple[tuple[int, str], ...] = ()
        self.size = BLOCK if self.is_dir else 0
        self.hole = self.subdirectories = 0
        self.rdev = (0, 0)
        self.acl: Acl | None = None
        self.default_acl: Acl | None = None
        self.flags = ""
        self.owner_token: object = None

    def copy(self) -> "Inode":
        if self.source is not None:
            return self.with_source(self.source)
        copy = Inode(self.ino, self.dev, self.mode, self.uid, self.gid, self.btime)
        copy.data = self.data if isinstance(self.data, bytes) else self.data.copy()
        return self._copy_to(copy)

    def with_source(self, source: Unwritten) -> "Inode":
        copy = _LazyInode(self.ino, self.dev, self.mode, self.uid, self.gid, self.btime)
        copy.source = source
        return self._copy_to(copy)

    def _copy_to(self, copy: "Inode") -> "Inode":
        copy.atime, copy.mtime, copy.ctime = self.atime, self.mtime, self.ctime
        copy.links, copy.size = self.links, self.size
        if self.entries:
            copy.entries = self.entries.copy()
        copy.hole, copy.rdev = self.hole, self.rdev
        copy.subdirectories, copy.flags = self.subdirectories, self.flags
        copy.acl, copy.default_acl = self.acl, self.default_acl
        return copy

    @property
    def stored(self) -> int:
        """The length of `data`, without making it."""
        return len(self.source or self.data)

    @property
    def permissions(self) -> int:
        return self.mode & 0o7777

    @property
    def is_protected(self) -> bool:
        """Immutable or append-only, so that not even root may cut, rename or remove it."""
        return "i" in self.flags or "a" in self.flags

    @property
    def nlink(self) -> int:
        return 2 + self.subdirectories if self.is_dir else len(self.links)

    @property
    def blocks(self) -> int:
        """In units of BLOCK. A short link lives in its inode, as on ext4."""
        return 0 if self.is_link and self.size < 60 else -((self.hole - self.size) // BLOCK)

    @property
    def target(self) -> str:
        return self.data.decode(errors="surrogateescape")


class _LazyInode(Inode):
    """Its `data` comes from `source`, until it is written to."""

    __slots__ = ("_written", "source")

    @property
    def data(self) -> bytes | bytearray:
        return self._written if self.source is None else _made(self.source)

    @data.setter
    def data(self, data: bytes | bytearray) -> None:
        self._written, self.source = data, None


class Volume(NamedTuple):
    """A mounted file system. `root` is its top inode, and `covers` the directory that it hides."""

    dev: int
    source: str
    type: str
    options: str
    root: int
    covers: int
    blocks: int
    inodes: int
    used_blocks: int = 0
    used_inodes: int = 0

    @property
    def free_blocks(self) -> int:
        return max(0, self.blocks - self.used_blocks)

    @property
    def read_only(self) -> bool:
        return self.options[:2] == "ro"

    def has_option(self, name: str) -> bool:
        return name in self.options and name in self.options.split(",")


class Watch:
    """Calls `record` once a change to any of `inodes` is complete."""

    def __init__(self, record: Callable[[], None]) -> None:
        self.record, self.inodes, self.disturbed = record, set[int](), False

    def settle(self) -> None:
        if self.disturbed:
            self.disturbed = False
            self.record()


class InodeTable:
    """Forks share inodes until one of them edits one, so a fork costs what has changed."""

    def __init__(self, clock: Clock, budget: Budget) -> None:
        self.clock, self.budget = clock, budget
        self._base: dict[int, Inode] = {}
        self.changed: dict[int, Inode | None] = {}
        self._token = object()
        self._next_ino = ROOT_INO
        self.volumes: dict[int, Volume] = {}
        self.mounted_on: dict[int, int] = {}
        self.world_writable: frozenset[int] = frozenset()
        self.stored_bytes = 0
        # How many times each file is open.
        self.held: dict[int, int] = {}
        # Rises on every change to a file.
        self.edits = 0
        self.entropy = b""
        # Absolute path -> inode, for root. Replaced, never cleared, because forks share it.
        self.resolved: dict[str, int] = {}
        self._paths_token: object = None
        # Called before a path enters the volume, so that /proc is built only when it is read.
        self.on_enter: dict[int, Callable[[], None]] = {}
        # Takes what is written to a file of such a volume.
        self.on_write: dict[int, Callable[[Inode, bytes], None]] = {}
        # Forks are not watched.
        self.watch: Watch | None = None

    def fork(self, clock: Clock, budget: Budget) -> "InodeTable":
        copy = InodeTable(clock, budget)
        copy._base, copy.changed, copy._next_ino = self._base, self.changed.copy(), self._next_ino
        copy.volumes, copy.mounted_on = self.volumes.copy(), self.mounted_on.copy()
        copy.edits = self.edits
        copy.world_writable, copy.stored_bytes = self.world_writable, self.stored_bytes
        copy.resolved, copy.entropy, copy.held = self.resolved, self.entropy, self.held.copy()
        self._token = object()
        return copy

    def seal(self) -> None:
        """Fold the changes into a new base, which forks then share at no cost."""
        merged = {**self._base, **self.changed}
        self._base = {ino: inode for ino, inode in merged.items() if inode is not None}
        self.changed, self._token, self.stored_bytes = {}, object(), 0

    def get(self, ino: int) -> Inode | None:
        return self.changed[ino] if ino in self.changed else self._base.get(ino)

    def __getitem__(self, ino: int) -> Inode:
        inode = self.changed[ino] if ino in self.changed else self._base[ino]
        if inode is None:
            raise KeyError(ino)
        return inode

    def children(self, directory: Inode) -> list[tuple[str, Inode]]:
        """A mount point gives the root of what is mounted on it."""
        changed, base, mounted_on = self.changed, self._base, self.mounted_on
        found = []
        for name, ino in directory.entries.items():
            while ino in mounted_on:
                ino = self.volumes[mounted_on[ino]].root
            found.append((name, changed.get(ino) or base[ino]))
        return found

    def volume_of(self, inode: Inode) -> Volume:
        return self.volumes[inode.dev]

    def may_edit(self, inode: Inode) -> bool:
        """Whether this very object can still change, being ours alone."""
        return inode.owner_token is self._token

    def edit(self, inode: Inode) -> Inode:
        """This table's own copy of an inode, safe to change."""
        if not inode.links and stat.S_IFMT(inode.mode) in _UNNAMED and not self.get(inode.ino):
            return inode.copy()
        inode = self.changed.get(inode.ino) or self[inode.ino]
        self.edits += 1
        if self.watch is not None and inode.ino in self.watch.inodes:
            self.watch.disturbed = True
        if inode.owner_token is not self._token:
            inode = self.changed[inode.ino] = inode.copy()
            inode.owner_token = self._token
        return inode

    def create(self, dev: int, mode: int, uid: int, gid: int) -> Inode:
        inode = Inode(self._next_ino, dev, mode, uid, gid, self.clock.now)
        if inode.size and (kind := self.volumes[dev].type) != "ext4":
            inode.size = inode.hole = _EMPTY_DIRECTORY_SIZES.get(kind, 0)
        self.charge(dev, inode.blocks, 1, INODE_OVERHEAD)
        self._next_ino += 1
        inode.owner_token = self._token
        self.changed[inode.ino] = inode
        self.note_mode(inode)
        return inode

    def add(
        self, directory: Inode, name: str, mode: int, uid: int, gid: int, data: bytes | Unwritten
    ) -> Inode:
        """A new inode, under a free name in a directory from `edit`. Only space is checked."""
        ino, now = self._next_ino, self.clock.now
        if isinstance(data, bytes):
            inode = Inode(ino, directory.dev, mode, uid, gid, now)
            inode.data = data
        else:
            inode = _LazyInode(ino, directory.dev, mode, uid, gid, now)
            inode.source = data
        stored = len(data)
        inode.size += stored
        self.charge(inode.dev, inode.blocks, 1, INODE_OVERHEAD + stored)
        directory.subdirectories += inode.is_dir
        self._next_ino += 1
        self.edits += 1
        inode.owner_token, inode.links = self._token, ((directory.ino, name),)
        self.changed[ino], directory.entries[name] = inode, ino
        directory.mtime = directory.ctime = now
        if mode & 0o002 and not inode.is_link:
            self.note_mode(inode)
        if self._paths_token is not self._token:
            self.unshare_paths()
        return inode

    def fill(self, empty: Inode, source: Unwritten) -> None:
        """Make an empty file a lazy one."""
        inode = self.edit(empty).with_source(source)
        inode.size, inode.owner_token = source.size, self._token
        self.charge(inode.dev, inode.blocks, 0, inode.size)
        self.changed[inode.ino] = inode

    def hold(self, ino: int) -> None:
        """Keep a file's space in use, even once it is deleted, until `release`."""
        self.held[ino] = self.held.get(ino, 0) + 1

    def release(self, ino: int) -> None:
        self.held[ino] -= 1
        if not self.held[ino]:
            del self.held[ino]
            inode = self[ino]
            if inode.dev not in self.on_enter:
                self.free_if_unused(inode)
            elif not inode.links:
                self.forget(ino)

    def forget(self, ino: int) -> None:
        if ino in self._base:
            self.changed[ino] = None
        else:
            self.changed.pop(ino, None)

    def free_if_unused(self, inode: Inode) -> None:
        if inode.links or inode.ino in self.held or inode.ino == ROOT_INO:
            return
        self.charge(inode.dev, -inode.blocks, -1, -inode.stored - INODE_OVERHEAD)
        if inode.ino in self.world_writable:
            self.world_writable -= {inode.ino}
        self.forget(inode.ino)

    def note_mode(self, inode: Inode) -> None:
        writable = bool(inode.mode & 0o002) and (inode.is_file or inode.is_dir)
        if writable != (inode.ino in self.world_writable):
            self.budget.spend(len(self.world_writable) >> 5)
            self.world_writable ^= {inode.ino}

    def charge(self, dev: int, blocks: int, inodes: int, stored: int) -> None:
        """Take space from a volume, or give it back. ENOSPC leaves everything as it was."""
        if stored > 0 and self.stored_bytes + stored > MAX_STORED_BYTES:
            raise fail(errno.ENOSPC)
        if blocks or inodes:
            volume = self.volumes[dev]
            used_blocks, used_inodes = volume.used_blocks + blocks, volume.used_inodes + inodes
            if (blocks > 0 and used_blocks > volume.blocks) or (
                inodes > 0 and used_inodes > volume.inodes
            ):
                raise fail(errno.ENOSPC)
            self.volumes[dev] = tuple.__new__(Volume, (*volume[:8], used_blocks, used_inodes))
        self.stored_bytes += stored

    def draw_entropy(self) -> bytes:
        """32 bytes that look random and are the same in every replay."""
        self.entropy = hashlib.sha256(self.entropy).digest()
        return self.entropy

    def forget_paths(self) -> None:
        """Call after any change to which path leads where."""
        self.resolved = {}

    def unshare_paths(self) -> None:
        """Call after adding a name. What was known still holds, but new answers are ours alone."""
        if self._paths_token is not self._token:
            self.resolved, self._paths_token = self.resolved.copy(), self._token

    def paths(self, inode: Inode) -> Iterator[str]:
        """Every path of an inode: none once it is deleted, several if it has hard links."""
        if inode.ino == ROOT_INO:
            yield "/"
            return
        for parent, name in inode.links:
            names = [name]
            while parent != ROOT_INO:
                parent, name = self[parent].links[0]
                names.append(name)
            yield "/" + "/".join(reversed(names))
