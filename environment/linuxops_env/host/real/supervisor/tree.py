"""Reading and writing a guest's files from outside, with no link able to lead out of them."""

import ctypes
import os
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from linuxops_env.host.formats.acl import Acl
from linuxops_env.host.protocol import FileInfo

MAX_READ_BYTES: Final = 64 * 2**20
_OPENAT2: Final = 437
_RESOLVE_NO_MAGICLINKS: Final = 0x02
_RESOLVE_IN_ROOT: Final = 0x10
_ACL_OWNER, _ACL_USER, _ACL_OWN_GROUP, _ACL_GROUP, _ACL_MASK, _ACL_OTHER = 1, 2, 4, 8, 16, 32
_libc = ctypes.CDLL(None, use_errno=True)


class Tree:
    def __init__(self, root: str) -> None:
        self.root = root
        self._fd = os.open(root, os.O_PATH | os.O_DIRECTORY)

    def close(self) -> None:
        os.close(self._fd)

    @contextmanager
    def _opened(self, path: str, flags: int = os.O_PATH, mode: int = 0) -> Iterator[str]:
        """A name for the very file that was opened, whatever then becomes of the path."""
        how = (ctypes.c_uint64 * 3)(
            flags | os.O_CLOEXEC, mode, _RESOLVE_IN_ROOT | _RESOLVE_NO_MAGICLINKS
        )
        # The kernel gives up on a path with `..` in it if anything was renamed meanwhile.
        for _ in range(100):
            fd = _libc.syscall(_OPENAT2, self._fd, os.fsencode(path), how, ctypes.c_size_t(24))
            if fd >= 0 or ctypes.get_errno() != 11:
                break
        if fd < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)
        try:
            yield f"/proc/self/fd/{fd}"
        finally:
            os.close(fd)

    def status(self, path: str, *, follow: bool = True) -> os.stat_result | None:
        try:
            with self._opened(path, os.O_PATH | (0 if follow else os.O_NOFOLLOW)) as file:
                return os.stat(file)
        except OSError:
            return None

    def read(self, path: str, most: int = MAX_READ_BYTES) -> bytes | None:
        try:
            with self._opened(path) as file:
                if not stat.S_ISREG(os.stat(file).st_mode):
                    return None
                with open(file, "rb") as stream:
                    return stream.read(min(most, os.stat(file).st_size))
        except OSError:
            return None

    def attribute(self, path: str, name: str) -> bytes:
        """An extended attribute, or nothing."""
        try:
            with self._opened(path) as file:
                return os.getxattr(file, name)
        except OSError:
            return b""

    def names(self, path: str) -> list[str]:
        """A directory's entries; none for anything else, a link included."""
        try:
            with self._opened(path, os.O_PATH | os.O_NOFOLLOW | os.O_DIRECTORY) as directory:
                return sorted(os.listdir(directory))
        except OSError:
            return []

    def link_target(self, path: str) -> str | None:
        parent, name = os.path.split(path)
        try:
            with self._opened(parent) as directory:
                return os.readlink(f"{directory}/{name}")
        except OSError:
            return None

    def ids(self, database: str) -> list[tuple[str, int]]:
        """Names and numbers from "passwd" or "group", in the file's order."""
        text = os.fsdecode((self.read(f"/etc/{database}") or b"")[: 2**20])
        rows = (line.split(":") for line in text.split("\n"))
        return [(r[0], int(r[2])) for r in rows if r[2:] and r[2].isdecimal() and len(r[2]) < 11]

    def makedirs(self, path: str) -> None:
        if self.status(path) is None:
            parent, name = os.path.split(path.rstrip("/"))
            self.makedirs(parent)
            with self._opened(parent) as directory:
                os.mkdir(f"{directory}/{name}", 0o755)

    def write(self, path: str, content: bytes) -> None:
        self.makedirs(os.path.dirname(path))
        with self._opened(path, os.O_WRONLY | os.O_CREAT, 0o644) as file, open(file, "wb") as out:
            out.write(content)

    def link(self, path: str, target: str) -> None:
        parent, name = os.path.split(path)
        self.makedirs(parent)
        with self._opened(parent) as directory:
            os.symlink(target, f"{directory}/{name}")

    def backdate(self, path: str, when: float) -> None:
        parent, name = os.path.split(path)
        with self._opened(parent) as directory:
            os.utime(f"{directory}/{name}", (when, when), follow_symlinks=False)

    def set_access(self, path: str, mode: int | None, owner: str | None) -> None:
        with self._opened(path) as file:
            if owner is not None:
                user, _, group = owner.partition(":")
                os.chown(file, self._number("passwd", user), self._number("group", group))
            if mode is not None:
                os.chmod(file, mode)

    def _number(self, database: str, name: str) -> int:
        if not name or name.isdecimal():
            return int(name or -1)
        for known, number in self.ids(database):
            if known == name:
                return number
        raise ValueError(f"the host's {database} file has no {name!r}")


class Describer:
    """Gives owners the names that a tree's own account files give them."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._users, self._groups = (
            {number: name for name, number in reversed(tree.ids(database))}
            for database in ("passwd", "group")
        )

    def __call__(
        self, path: str, *, follow: bool = False, tree: Tree | None = None
    ) -> FileInfo | None:
        tree = tree or self._tree
        found = tree.status(path, follow=follow)
        if found is None:
            return None
        info = FileInfo(
            found.st_dev << 64 | found.st_ino,
            stat.S_IFMT(found.st_mode),
            stat.S_IMODE(found.st_mode),
            self._users.get(found.st_uid, str(found.st_uid)),
            self._groups.get(found.st_gid, str(found.st_gid)),
            found.st_size,
            found.st_ctime,
            found.st_uid,
            found.st_gid,
            found.st_mtime,
        )
        if stat.S_ISLNK(found.st_mode):
            return info._replace(target=tree.link_target(path) or "")
        # A guest may not use chattr, so capabilities are all that can be special.
        return info._replace(
            special="capabilities" if tree.attribute(path, "security.capability") else "",
            acl=_acl(tree.attribute(path, "system.posix_acl_access")),
            default_acl=_acl(tree.attribute(path, "system.posix_acl_default")),
        )


def _acl(attribute: bytes) -> Acl | None:
    entries = [*struct.iter_unpack("<HHI", attribute[4:])]
    bits = {tag: permissions for tag, permissions, _ in entries}
    if not entries:
        return None
    users, groups = (
        tuple((number, permissions) for tag, permissions, number in entries if tag == wanted)
        for wanted in (_ACL_USER, _ACL_GROUP)
    )
    owner, group, other = bits[_ACL_OWNER], bits[_ACL_OWN_GROUP], bits[_ACL_OTHER]
    return Acl(owner, group, other, bits.get(_ACL_MASK), users, groups)
