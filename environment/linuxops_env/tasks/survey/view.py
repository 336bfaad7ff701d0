"""One state of a host's disk, and who may do what to its files."""

import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Any, Final, TypeVar, cast

from linuxops_env.host.formats.accounts import Accounts, Shadow, parse_accounts, shadow_entries
from linuxops_env.host.formats.acl import EXECUTE, READ, WRITE, Credentials, allows
from linuxops_env.host.protocol import Disk, FileInfo

_MAX_LINK_HOPS: Final = 40
# Links can make a small tree look endless.
_MAX_FOUND: Final = 20_000
_MAX_REMEMBERED: Final = 64

_Answer = TypeVar("_Answer")


def parent_of(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def inside(directory: str, name: str) -> str:
    return f"{directory.rstrip('/')}/{name}"


class _Rights:
    """What follows from the accounts alone, which most views of one host have in common."""

    def __init__(self, accounts: Accounts) -> None:
        joined = dict[str, set[int]]()
        for group in accounts.groups:
            for member in group.members:
                joined.setdefault(member, set()).add(group.gid)
        self.credentials = {
            name: Credentials(user.uid, user.gid, frozenset({user.gid, *joined.get(name, ())}))
            for name, user in accounts.user_by_name.items()
        }
        self._users = [(name, cred) for name, cred in self.credentials.items() if cred.uid]
        self.everyone = frozenset(name for name, _ in self._users)
        by_uid = dict[int, list[str]]()
        for name, cred in self._users:
            by_uid.setdefault(cred.uid, []).append(name)
        self.by_uid = {uid: frozenset(names) for uid, names in by_uid.items()}
        self._allowed: dict[tuple[object, ...], frozenset[str]] = {}

    def allowed(self, info: FileInfo, want: int) -> frozenset[str]:
        key = info.mode, info.uid, info.gid, info.acl, want
        if (found := self._allowed.get(key)) is None:
            found = frozenset(name for name, cred in self._users if allows(cred, info, want))
            if len(self._allowed) >= _MAX_REMEMBERED:
                self._allowed.clear()
            self._allowed[key] = found
        return found


_rights_of = lru_cache(maxsize=16)(_Rights)


class View:
    """It keeps its answers, so make a new one once the disk has changed.

    Sets of accounts leave out those with uid 0, who may do anything.
    """

    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._infos: dict[str, FileInfo | None] = {}
        self._routes: dict[str, tuple[str, tuple[str, ...]]] = {}
        self._contents: dict[str, bytes | None] = {}
        self._texts: dict[bytes, str] = {}
        self._names: dict[str, Sequence[str]] = {}
        self._entering: dict[str, frozenset[str]] = {}
        self._derived: dict[object, Any] = {}
        # The files that have been read as the settings of something that root runs.
        self.trusted: set[str] = set()

    def once(self, derive: Callable[["View"], _Answer]) -> _Answer:
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast(_Answer, self._derived[derive])

    # Paths

    def info(self, path: str) -> FileInfo | None:
        """For a path with no link above it. A link at its end is not followed."""
        if path not in self._infos:
            self._infos[path] = self._disk.stat(path, follow=False)
        return self._infos[path]

    def _resolve(self, path: str) -> tuple[str, tuple[str, ...]]:
        if path not in self._routes:
            current, pending, passed, hops = "", path.split("/")[::-1], ["/"], 0
            while pending:
                name = pending.pop()
                if name == "..":
                    current = current.rpartition("/")[0]
                elif name not in ("", "."):
                    passed.append(step := f"{current}/{name}")
                    info = self._infos.get(step) or self.info(step)
                    if info and info.target and (hops := hops + 1) <= _MAX_LINK_HOPS:
                        pending += info.target.split("/")[::-1]
                        current = "" if info.target.startswith("/") else current
                    else:
                        current = step
            self._routes[path] = current or "/", tuple(passed)
        return self._routes[path]

    def real(self, path: str) -> str:
        return (self._routes.get(path) or self._resolve(path))[0]

    def route(self, path: str) -> tuple[str, ...]:
        """Every directory and link that a lookup passes, and the file itself."""
        return self._resolve(path)[1]

    def stat(self, path: str, *, follow: bool = True) -> FileInfo | None:
        if follow:
            return self.info(self.real(path))
        return self.info(inside(self.real(parent_of(path)), name_of(path)))

    def names(self, path: str) -> Sequence[str]:
        real = self.real(path)
        if real not in self._names:
            self._names[real] = self._disk.names(real)
        return self._names[real]

    def glob(self, pattern: str) -> list[str]:
        found = [""]
        for part in filter(None, pattern.split("/")):
            if not {*part} & {*"*?["}:
                found = [f"{directory}/{part}" for directory in found]
                continue
            found = [
                f"{directory}/{name}"
                for directory in found
                for name in self.names(directory or "/")
                if fnmatchcase(name, part) and (part[0] == "." or name[0] != ".")
            ][:_MAX_FOUND]
        return [path for path in found if self.stat(path)]

    def tree(self, top: str, *, follow: bool = False) -> Iterator[str]:
        """Each directory is entered once, however many links lead to it."""
        pending, entered = [top], set[str]()
        for _ in range(_MAX_FOUND):
            if not pending:
                return
            yield (path := pending.pop())
            info = self.stat(path, follow=follow)
            if info and info.is_directory and self.real(path) not in entered:
                entered.add(self.real(path))
                pending += [inside(path, name) for name in self.names(path)]

    # Content

    def read(self, path: str) -> bytes | None:
        real = self.real(path)
        if real not in self._contents:
            info = self.info(real)
            self._contents[real] = self._disk.read(real) if info and info.is_file else None
        return self._contents[real]

    def text(self, path: str) -> str:
        content = self.read(path) or b""
        if content not in self._texts:
            self._texts[content] = content.rstrip(b"\0").decode(errors="replace").replace("\0", "")
        return self._texts[content]

    def settings(self, path: str) -> str:
        if self.stat(path):
            self.trusted.add(path)
        return self.text(path)

    # Accounts

    @cached_property
    def accounts(self) -> Accounts:
        return parse_accounts(self.read("/etc/passwd") or b"", self.read("/etc/group") or b"")

    @cached_property
    def shadow(self) -> Mapping[str, Shadow]:
        return shadow_entries(self.read("/etc/shadow") or b"")

    @cached_property
    def _rights(self) -> _Rights:
        return _rights_of(self.accounts)

    @property
    def credentials(self) -> Mapping[str, Credentials]:
        return self._rights.credentials

    def allowed(self, info: FileInfo, want: int) -> frozenset[str]:
        """Who may use a file that they have reached."""
        return self._rights.allowed(info, want)

    def owners(self, info: FileInfo) -> frozenset[str]:
        return self._rights.by_uid.get(info.uid, frozenset())

    def _reaching(self, real: str) -> frozenset[str]:
        if real == "/":
            return self._rights.everyone
        directory = parent_of(real)
        if directory not in self._entering:
            self._entering[directory] = self.who_may(directory, EXECUTE)
        return self._entering[directory]

    def who_may(self, path: str, want: int) -> frozenset[str]:
        real = self.real(path)
        info = self.info(real)
        return self._reaching(real) & self.allowed(info, want) if info else frozenset()

    def is_public(self, path: str) -> bool:
        """Whether an account with no rights of its own can read a path that has no link in it."""
        info, want = self.info(path), READ
        while info and info.mode & want and path != "/":
            path, want = parent_of(path), EXECUTE
            info = self.info(path)
        return path == "/"

    def who_could(self, path: str, want: int) -> frozenset[str]:
        """Its owner too, who can change its mode."""
        real = self.real(path)
        info = self.info(real)
        if info is None:
            return frozenset()
        return self._reaching(real) & (self.allowed(info, want) | self.owners(info))

    def who_could_replace(self, path: str) -> frozenset[str]:
        """By writing it, or by changing where the path leads."""
        found = self.who_could(path, WRITE)
        for step in self.route(path)[1:]:
            directory, info = self.info(parent_of(step)), self.info(step)
            writers = self.who_could(parent_of(step), WRITE)
            if directory and info and directory.mode & stat.S_ISVTX:
                writers &= self.owners(info) | self.owners(directory)
            found |= writers
        return found


class Overlay:
    """A view with some paths replaced, or removed where they are None. `read` reads those."""

    def __init__(
        self, base: View, paths: Mapping[str, FileInfo | None], read: Callable[[str], bytes | None]
    ) -> None:
        self._base, self._paths, self._read = base, paths, read
        self._children: dict[str, set[str]] = {}
        for path in paths:
            self._children.setdefault(parent_of(path), set()).add(name_of(path))

    def stat(self, path: str, *, follow: bool = False) -> FileInfo | None:
        return self._paths[path] if path in self._paths else self._base.info(path)

    def read(self, path: str) -> bytes | None:
        return self._read(path) if path in self._paths else self._base.read(path)

    def names(self, path: str) -> Sequence[str]:
        was = self._base.info(path)
        names = self._base.names(path) if was and was.is_directory else ()
        if path not in self._children:
            return names
        return sorted(n for n in {*names, *self._children[path]} if self.stat(inside(path, n)))
