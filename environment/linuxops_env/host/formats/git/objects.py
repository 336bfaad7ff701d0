"""Commits, trees and tags as immutable values, read and written by dulwich.

dulwich is imported on first use, since it would add 50 ms to the start of every process.
"""

import hashlib
import re
import zlib
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Final, NamedTuple

from linuxops_env.host.formats.git.errors import fatal
from linuxops_env.host.formats.text import decode, encode

FILE: Final = 0o100644
EXECUTABLE: Final = 0o100755
LINK: Final = 0o120000
DIRECTORY: Final = 0o040000
SUBMODULE: Final = 0o160000
NO_ID: Final = "0" * 40
EMPTY_TREE: Final = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
KINDS: Final = ("commit", "tree", "blob", "tag")
FULL_ID: Final = re.compile(r"[0-9a-f]{40}")
_CACHED_SIZE: Final = 4096


class Entry(NamedTuple):
    mode: int
    id: str

    @property
    def kind(self) -> str:
        return {DIRECTORY: "tree", SUBMODULE: "commit"}.get(self.mode, "blob")


# Files by their whole path, with no entries for directories.
Snapshot = dict[str, Entry]


class Person(NamedTuple):
    """`offset` is in seconds east of UTC."""

    name: str
    email: str
    time: int
    offset: int = 0

    @property
    def address(self) -> str:
        return f"{self.name} <{self.email}>"

    @property
    def zone(self) -> str:
        minutes = abs(self.offset) // 60
        return f"{'-' if self.offset < 0 else '+'}{minutes // 60:02}{minutes % 60:02}"

    def __str__(self) -> str:
        return f"{self.address} {self.time} {self.zone}"


def person(address: str, time: int, offset: int) -> Person:
    name, _, email = address.partition("<")
    return Person(name.strip(), email.partition(">")[0], time, offset)


def subject_of(message: str) -> str:
    return " ".join(message.lstrip("\n").partition("\n\n")[0].rstrip("\n").split("\n"))


def body_of(message: str) -> str:
    return message.lstrip("\n").partition("\n\n")[2].lstrip("\n")


class Commit(NamedTuple):
    tree: str
    parents: tuple[str, ...]
    author: Person
    committer: Person
    message: str

    @property
    def subject(self) -> str:
        return subject_of(self.message)

    def serialised(self) -> bytes:
        from dulwich import objects

        made = objects.Commit()
        made.tree = objects.ObjectID(self.tree.encode())
        made.parents = [objects.ObjectID(parent.encode()) for parent in self.parents]
        made.author, made.committer = encode(self.author.address), encode(self.committer.address)
        made.author_time, made.author_timezone = self.author[2:]
        made.commit_time, made.commit_timezone = self.committer[2:]
        made.message = encode(self.message)
        return made.as_raw_string()


class Tag(NamedTuple):
    target: str
    kind: str
    name: str
    tagger: Person
    message: str

    def serialised(self) -> bytes:
        head = f"object {self.target}\ntype {self.kind}\ntag {self.name}\ntagger {self.tagger}"
        return encode(f"{head}\n\n{self.message}")


def _framed(kind: str, data: bytes) -> bytes:
    return f"{kind} {len(data)}\0".encode() + data


def object_id(kind: str, data: bytes) -> str:
    return hashlib.sha1(_framed(kind, data), usedforsecurity=False).hexdigest()


def loose_path(oid: str) -> str:
    return f"objects/{oid[:2]}/{oid[2:]}"


def loose_content(kind: str, data: bytes) -> bytes:
    return zlib.compress(_framed(kind, data), 1)


def _parse(kind: str, data: bytes) -> Commit | Tag | Mapping[str, Entry]:
    from dulwich import errors, objects

    try:
        if kind == "tree":
            items = objects.parse_tree(data, 20)
            return {decode(name): Entry(mode, oid.decode()) for name, mode, oid in items}
        if kind == "tag":
            tag = objects.Tag.from_string(data)
            tagger = person(decode(tag.tagger or b""), tag.tag_time or 0, tag.tag_timezone or 0)
            target, names = tag.object[1].decode(), (tag.object[0].type_name, tag.name)
            return Tag(
                target, decode(names[0]), decode(names[1]), tagger, decode(tag.message or b"")
            )
        commit = objects.Commit.from_string(data)
        return Commit(
            commit.tree.decode(),
            tuple(parent.decode() for parent in commit.parents),
            person(decode(commit.author), int(commit.author_time), int(commit.author_timezone)),
            person(decode(commit.committer), int(commit.commit_time), int(commit.commit_timezone)),
            decode(commit.message or b""),
        )
    except (errors.FileFormatException, ValueError, TypeError, AttributeError, LookupError):
        raise fatal(f"corrupt {kind} object {object_id(kind, data)}") from None


_parse_small = lru_cache(maxsize=4096)(_parse)


def parse(kind: str, data: bytes) -> Commit | Tag | Mapping[str, Entry]:
    return (_parse_small if len(data) <= _CACHED_SIZE else _parse)(kind, data)


def build_tree(files: Mapping[str, Entry], put: Callable[[str, bytes], str]) -> str:
    """Store the trees that hold these files, and give the id of the top one."""
    from dulwich.objects import ObjectID, serialize_tree

    folders: dict[str, dict[str, Entry]] = {"": {}}
    for path, entry in files.items():
        folder, _, name = path.rpartition("/")
        folders.setdefault(folder, {})[name] = entry
        while (folder := folder.rpartition("/")[0]) not in folders:
            folders[folder] = {}
    oid = EMPTY_TREE
    for folder in sorted(folders, key=len, reverse=True):
        items = [(encode(n), e.mode, ObjectID(e.id.encode())) for n, e in folders[folder].items()]
        items.sort(key=lambda item: item[0] + b"/" * (item[1] == DIRECTORY))
        oid = put("tree", b"".join(serialize_tree(items)))
        parent, _, name = folder.rpartition("/")
        folders[parent][name] = Entry(DIRECTORY, oid)
    return oid
