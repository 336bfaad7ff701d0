"""The index file. Entries carry no file status, so any git that reads it compares contents."""

import hashlib
import struct
from dataclasses import dataclass, field
from typing import Final

from linuxops_env.host.formats.git.errors import NotModelledError, fatal
from linuxops_env.host.formats.git.objects import Entry, Snapshot
from linuxops_env.host.formats.text import decode, encode

_HEADER: Final = struct.Struct(">4sII")
_ENTRY: Final = struct.Struct(">24xI12x20sH")
_SPECIAL_FLAGS: Final = 0xC000
_LONGEST_NAME: Final = 0xFFF


@dataclass
class Index:
    """A path is in `files` or in `conflicts`, which has it by stage: 1 base, 2 ours, 3 theirs."""

    files: Snapshot = field(default_factory=dict)
    conflicts: dict[str, dict[int, Entry]] = field(default_factory=dict)

    def __contains__(self, path: str) -> bool:
        return path in self.files or path in self.conflicts

    def paths(self) -> list[str]:
        return sorted([*self.files, *self.conflicts])

    def set(self, path: str, entry: Entry | None) -> None:
        self.conflicts.pop(path, None)
        if entry is None:
            self.files.pop(path, None)
        else:
            self.files[path] = entry

    def rows(self) -> list[tuple[str, int, Entry]]:
        rows = [(path, 0, entry) for path, entry in self.files.items()]
        rows += [(path, *row) for path, stages in self.conflicts.items() for row in stages.items()]
        return sorted(rows, key=lambda row: (encode(row[0]), row[1]))

    def serialised(self) -> bytes:
        rows = self.rows()
        parts = [_HEADER.pack(b"DIRC", 2, len(rows))]
        for path, stage, entry in rows:
            name = encode(path)
            flags = stage << 12 | min(len(name), _LONGEST_NAME)
            row = _ENTRY.pack(entry.mode, bytes.fromhex(entry.id), flags) + name
            parts.append(row + bytes(8 - len(row) % 8))
        data = b"".join(parts)
        return data + hashlib.sha1(data, usedforsecurity=False).digest()


def read_index(data: bytes) -> Index:
    if len(data) < _HEADER.size + 20:
        raise fatal(".git/index: index file smaller than expected")
    (signature, version, count), at, index = _HEADER.unpack_from(data), _HEADER.size, Index()
    if signature != b"DIRC":
        raise fatal("index file corrupt")
    try:
        for _ in range(count):
            mode, digest, flags = _ENTRY.unpack_from(data, at)
            if version > 3 or flags & _SPECIAL_FLAGS:
                raise NotModelledError("an index with compressed names or flagged entries")
            end = data.index(0, at + _ENTRY.size)
            path, entry = decode(data[at + _ENTRY.size : end]), Entry(mode, digest.hex())
            if flags >> 12:
                index.conflicts.setdefault(path, {})[flags >> 12] = entry
            else:
                index.files[path] = entry
            at += (end - at + 8) & ~7
    except (struct.error, ValueError):
        raise fatal("index file corrupt") from None
    return index
