"""Reading a repository's objects, through any view of its files."""

import struct
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Final, Protocol

from linuxops_env.host.formats.git.errors import NotModelledError, fatal
from linuxops_env.host.formats.git.objects import (
    DIRECTORY,
    EMPTY_TREE,
    FULL_ID,
    KINDS,
    SUBMODULE,
    Commit,
    Entry,
    Snapshot,
    Tag,
    loose_path,
    object_id,
    parse,
)
from linuxops_env.host.formats.git.packs import Meter, Pack, inflate

_DAMAGED: Final = (ValueError, LookupError, struct.error)


class GitDirectory(Protocol):
    """Paths are relative to `.git`."""

    def read(self, path: str) -> bytes | None: ...

    def names(self, path: str) -> list[str]: ...


class Store:
    def __init__(self, directory: GitDirectory, budget: Meter) -> None:
        self._directory, self.budget = directory, budget
        self._known: dict[str, tuple[str, bytes]] = {EMPTY_TREE: ("tree", b"")}
        self._commits: dict[str, Commit] = {}

    @cached_property
    def packs(self) -> dict[str, Pack]:
        """By path, without the suffix. As in git, one that cannot be read is passed over."""
        found = {}
        for name in self._directory.names("objects/pack"):
            if name.endswith(".idx"):
                stem = f"objects/pack/{name[:-4]}"
                index, data = (self._directory.read(stem + end) for end in (".idx", ".pack"))
                with suppress(*_DAMAGED):
                    found[stem] = Pack(index or b"", data or b"", self.budget)
        return found

    def find(self, oid: str) -> tuple[str, bytes] | None:
        if oid not in self._known:
            try:
                found = self._load(oid) if FULL_ID.fullmatch(oid) else None
            except _DAMAGED:
                where = f"stored in .git/{loose_path(oid)}"
                raise fatal(f"loose object {oid} ({where}) is corrupt") from None
            if found is None:
                return None
            self._known[oid] = found
        return self._known[oid]

    def _load(self, oid: str) -> tuple[str, bytes] | None:
        loose = self._directory.read(loose_path(oid))
        if loose is None:
            return next((p.read(oid) for p in self.packs.values() if oid in p.offsets), None)
        head, _, data = inflate(loose, self.budget).partition(b"\0")
        kind, size = head.decode().split(" ")
        if kind not in KINDS or int(size) != len(data):
            raise ValueError(head)
        return kind, data

    def read(self, oid: str) -> tuple[str, bytes]:
        found = self.find(oid)
        if found is None:
            raise fatal(f"bad object {oid}")
        return found

    def kind(self, oid: str) -> str:
        return self.read(oid)[0]

    def blob(self, oid: str) -> bytes:
        data = self.read(oid)[1]
        self.budget.spend_bytes(len(data))
        return data

    def hold(self, data: bytes) -> str:
        """Make a blob readable for this command, without writing it."""
        self.budget.spend(5 + (len(data) >> 8))
        oid = object_id("blob", data)
        self._known[oid] = ("blob", data)
        return oid

    def _parsed(self, oid: str, kind: str) -> object:
        found, data = self.read(oid)
        if found != kind:
            raise fatal(f"object {oid} is a {found}, not a {kind}")
        self.budget.spend((5 if kind == "tree" else 60) + (len(data) >> 4))
        return parse(kind, data)

    def commit(self, oid: str) -> Commit:
        if oid not in self._commits:
            parsed = self._parsed(oid, "commit")
            assert isinstance(parsed, Commit)
            self._commits[oid] = parsed
        self.budget.spend(1)
        return self._commits[oid]

    def tag(self, oid: str) -> Tag:
        parsed = self._parsed(oid, "tag")
        assert isinstance(parsed, Tag)
        return parsed

    def tree(self, oid: str) -> Mapping[str, Entry]:
        parsed = self._parsed(oid, "tree")
        assert isinstance(parsed, Mapping)
        return parsed

    def peel(self, oid: str, kind: str = "") -> str | None:
        """What a tag or commit leads to that is of this kind; by default, whatever is not a tag."""
        while (found := self.kind(oid)) != kind:
            if found == "tag":
                oid = self.tag(oid).target
            elif found == "commit" and kind == "tree":
                return self.commit(oid).tree
            else:
                return None if kind else oid
        return oid

    def tree_of(self, oid: str | None) -> str:
        """None stands for the commit before the first."""
        tree = EMPTY_TREE if oid is None else self.peel(oid, "tree")
        if tree is None:
            raise fatal(f"reference is not a tree: {oid}")
        return tree

    def differing(self, old: str | None, new: str | None) -> tuple[Snapshot, Snapshot]:
        """The files of two commits or trees, without those that they share."""
        sides: tuple[Snapshot, Snapshot] = ({}, {})
        pending = [("", self.tree_of(old), self.tree_of(new))]
        while pending:
            prefix, *ids = pending.pop()
            self.budget.spend(len(prefix) >> 2)
            trees = [self.tree(oid) for oid in ids]
            for name in trees[0] | trees[1]:  # type: ignore[operator]
                pair = [tree.get(name) for tree in trees]
                if pair[0] == pair[1]:
                    continue
                below = [e.id if e and e.mode == DIRECTORY else EMPTY_TREE for e in pair]
                if below[0] != below[1]:
                    pending.append((f"{prefix}{name}/", below[0], below[1]))
                for side, entry in zip(sides, pair, strict=True):
                    if entry and entry.mode == SUBMODULE:
                        raise NotModelledError("submodules")
                    if entry and entry.mode != DIRECTORY:
                        side[prefix + name] = entry
        return sides

    def files(self, oid: str | None) -> Snapshot:
        return self.differing(None, oid)[1]

    def entry_at(self, oid: str, path: str) -> Entry | None:
        entry: Entry | None = Entry(DIRECTORY, self.tree_of(oid))
        for name in filter(None, path.split("/")):
            entry = self.tree(entry.id).get(name) if entry and entry.mode == DIRECTORY else None
        return entry

    def ancestors(self, tips: Iterable[str]) -> set[str]:
        """The commits themselves too."""
        found, pending = set(), list(tips)
        while pending:
            if (oid := pending.pop()) not in found:
                found.add(oid)
                pending += self.commit(oid).parents
        return found

    def merge_bases(self, one: str, other: str) -> list[str]:
        common = self.ancestors([one]) & self.ancestors([other])
        older = {parent for oid in common for parent in self.commit(oid).parents}
        return sorted(common - older, key=lambda oid: (-self.commit(oid).committer.time, oid))

    def links(self, oid: str) -> list[str]:
        """The objects that this one names."""
        kind = self.kind(oid)
        if kind == "commit":
            return [self.commit(oid).tree, *self.commit(oid).parents]
        if kind == "tree":
            return [entry.id for entry in self.tree(oid).values() if entry.mode != SUBMODULE]
        return [self.tag(oid).target] if kind == "tag" else []

    def loose_ids(self, prefix: str = "") -> list[str]:
        folders = [prefix[:2]] if prefix else self._directory.names("objects")
        ids = (f + name for f in folders for name in self._directory.names(f"objects/{f}"))
        return [oid for oid in ids if oid.startswith(prefix) and FULL_ID.fullmatch(oid)]

    def ids(self, prefix: str = "") -> list[str]:
        self.budget.spend(sum(len(pack.offsets) for pack in self.packs.values()) >> 3)
        packed = (oid for p in self.packs.values() for oid in p.offsets if oid.startswith(prefix))
        return sorted({*self.loose_ids(prefix), *packed})
