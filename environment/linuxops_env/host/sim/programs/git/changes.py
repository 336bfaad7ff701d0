"""Which files differ between two snapshots, and which of them were renamed."""

import re
from collections import Counter
from typing import Final, NamedTuple

from linuxops_env.host.formats.git.objects import LINK, Entry, Snapshot
from linuxops_env.host.formats.git.store import Store
from linuxops_env.host.sim.programs.git.pathspec import Pathspec

RENAME_THRESHOLD: Final = 50
_PIECE: Final = re.compile(rb"[^\n]{0,63}\n|[^\n]{1,64}")


class Change(NamedTuple):
    """`source` is the path before a rename, and otherwise the same as `path`."""

    status: str
    path: str
    source: str
    old: Entry | None
    new: Entry | None
    similarity: int = 0


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000]


def compare(old: Snapshot, new: Snapshot, spec: Pathspec | None = None) -> list[Change]:
    changes = []
    for path in sorted(old.keys() | new.keys()):
        before, after = old.get(path), new.get(path)
        if before != after and (spec is None or path in spec):
            status = "D" if before else "A"
            if before and after:
                status = "M" if (before.mode == LINK) == (after.mode == LINK) else "T"
            changes.append(Change(status, path, path, before, after))
    return changes


class _Likeness:
    """The share of the larger file that is in both, counted in lines of at most 64 bytes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pieces: dict[str, Counter[bytes]] = {}

    def _of(self, oid: str) -> Counter[bytes]:
        if oid not in self._pieces:
            data = self._store.blob(oid)
            self._store.budget.spend(data.count(b"\n") + (len(data) >> 5))
            self._pieces[oid] = Counter(_PIECE.findall(data))
        return self._pieces[oid]

    def percent(self, old: Entry, new: Entry) -> float:
        self._store.budget.spend(3)
        if LINK in (old.mode, new.mode) or old.id == new.id:
            return 100 * (old.id == new.id and (old.mode == LINK) == (new.mode == LINK))
        before, after = self._of(old.id), self._of(new.id)
        self._store.budget.spend(len(before) >> 1)
        shared = sum(len(piece) * count for piece, count in (before & after).items())
        return 100 * shared / max(len(self._store.read(entry.id)[1]) for entry in (old, new))


def with_renames(
    store: Store, changes: list[Change], threshold: float = RENAME_THRESHOLD
) -> list[Change]:
    """Pair deleted files with added ones, the most alike first, then those of the same name."""
    deleted = {c.path: c.old for c in changes if c.status == "D" and c.old}
    added = {c.path: c.new for c in changes if c.status == "A" and c.new}
    likeness, candidates = _Likeness(store), []
    for path, new in added.items():
        for source, old in deleted.items():
            if (percent := likeness.percent(old, new)) >= threshold:
                renamed = source.rpartition("/")[2] != path.rpartition("/")[2]
                candidates.append((old.id != new.id, -percent, renamed, path, source))
    by_path = {change.path: change for change in changes}
    for _, score, _, path, source in sorted(candidates):
        if source in deleted and path in added:
            del by_path[source]
            pair = deleted.pop(source), added.pop(path)
            by_path[path] = Change("R", path, source, *pair, int(-score))
    return list(by_path.values())
