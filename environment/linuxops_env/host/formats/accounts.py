"""The formats of /etc/passwd, /etc/group and /etc/shadow."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Final, NamedTuple

from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.formats.parse_cache import file_cache, parse_cache

MAX_DATABASE_BYTES: Final = 2**20


class User(NamedTuple):
    name: str
    password: str
    uid: int
    gid: int
    gecos: str
    home: str
    shell: str


class Group(NamedTuple):
    name: str
    password: str
    gid: int
    members: tuple[str, ...]


class Shadow(NamedTuple):
    """Dates are days since 1970, periods are days, and -1 stands for an empty field."""

    name: str
    password: str
    changed: int = -1
    minimum: int = -1
    maximum: int = -1
    warning: int = -1
    inactive: int = -1
    expires: int = -1

    def fields(self) -> list[str]:
        return [self.name, self.password, *("" if n == -1 else str(n) for n in self[2:]), ""]


def parse_id(text: str) -> int | None:
    valid = text.isascii() and text.isdigit() and len(text) <= 10 and int(text) < 2**32 - 1
    return int(text) if valid else None


def _fields(line: str, width: int) -> list[str]:
    line = line.lstrip()
    fields = [] if line.startswith("#") else line.split(":", width - 1)
    return fields + [""] * (width - len(fields))


@parse_cache(512, longest=256)
def _user(line: str) -> User | None:
    name, password, uid_text, gid_text, gecos, home, shell = _fields(line, 7)
    uid, gid = parse_id(uid_text), parse_id(gid_text)
    if uid is None or gid is None:
        return None
    return User(name, password, uid, gid, gecos, home, shell)


@parse_cache(512, longest=256)
def _group(line: str) -> Group | None:
    name, password, gid_text, members = _fields(line, 4)
    if (gid := parse_id(gid_text)) is None:
        return None
    return Group(name, password, gid, tuple(filter(None, members.split(","))))


def _lines(content: bytes) -> Iterator[str]:
    return filter(None, content.decode(errors="surrogateescape").split("\n"))


class Accounts:
    """A snapshot of both files. As in glibc, bad lines are passed over and the first match wins."""

    def __init__(self, passwd: bytes, group: bytes) -> None:
        self.users = tuple(filter(None, map(_user, _lines(passwd))))
        self.groups = tuple(filter(None, map(_group, _lines(group))))
        self.user_by_name = {user.name: user for user in reversed(self.users)}
        self.user_by_id = {user.uid: user for user in reversed(self.users)}
        self.group_by_name = {group.name: group for group in reversed(self.groups)}
        self.group_by_id = {group.gid: group for group in reversed(self.groups)}

    def user_name(self, uid: int) -> str:
        user = self.user_by_id.get(uid)
        return user.name if user else str(uid)

    def group_name(self, gid: int) -> str:
        group = self.group_by_id.get(gid)
        return group.name if group else str(gid)

    def uid(self, name_or_number: str) -> int | None:
        user = self.user_by_name.get(name_or_number)
        return user.uid if user else parse_id(name_or_number)

    def gid(self, name_or_number: str) -> int | None:
        group = self.group_by_name.get(name_or_number)
        return group.gid if group else parse_id(name_or_number)

    def credentials(self, user: User) -> Credentials:
        """What a fresh login gets."""
        joined = (group.gid for group in self.groups if user.name in group.members)
        return Credentials(user.uid, user.gid, frozenset({user.gid, *joined}))


parse_accounts = lru_cache(maxsize=64)(Accounts)


def parse_shadow(fields: list[str]) -> Shadow | None:
    numbers = [-1 if text in ("", "-1") else parse_id(text) for text in fields[2:8]]
    valid = [number for number in numbers if number is not None]
    return Shadow(fields[0], fields[1], *valid) if len(fields) == 9 and len(valid) == 6 else None


@parse_cache(512, longest=256)
def _shadow(line: str) -> Shadow | None:
    return parse_shadow(line.split(":"))


@file_cache(64)
def shadow_entries(content: bytes) -> Mapping[str, Shadow]:
    entries: dict[str, Shadow] = {}
    for entry in filter(None, map(_shadow, _lines(content))):
        entries.setdefault(entry.name, entry)
    return entries
