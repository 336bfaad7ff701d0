"""Pack files and their version 2 indexes."""

import hashlib
import struct
import zlib
from collections.abc import Mapping
from typing import Final, Protocol

from linuxops_env.host.formats.git.objects import KINDS

_INDEX_HEADER: Final = b"\xfftOc\0\0\0\2"
_NAMES_START: Final = len(_INDEX_HEADER) + 256 * 4
_OFFSET_DELTA, _ID_DELTA = 6, 7
MAX_OBJECT_BYTES: Final = 64 * 2**20


class Meter(Protocol):
    """Counts the work of reading, a unit about a microsecond, and raises when it is too much."""

    def spend(self, work: int) -> None: ...

    def spend_bytes(self, count: int) -> None:
        """It must refuse more than MAX_OBJECT_BYTES."""


def inflate(data: bytes | memoryview, budget: Meter) -> bytes:
    """Raises ValueError if the stream is damaged."""
    stream = zlib.decompressobj()
    try:
        plain = stream.decompress(data, MAX_OBJECT_BYTES + 1)
    except zlib.error as error:
        raise ValueError(error) from None
    budget.spend_bytes(len(plain))
    budget.spend(10 + (len(plain) >> 6) + (len(data) >> 12))
    if not stream.eof:
        raise ValueError("the stream is cut short")
    return plain


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """A little-endian number of seven bits a byte, and the place after it."""
    value = 0
    for count, byte in enumerate(data[at : at + 9]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, at + count + 1
    raise ValueError("a number has no end")


class Pack:
    """A damaged one raises ValueError, LookupError or struct.error."""

    def __init__(self, index: bytes, data: bytes, budget: Meter) -> None:
        if not index.startswith(_INDEX_HEADER):
            raise ValueError("not a version 2 index")
        (count,) = struct.unpack_from(">I", index, _NAMES_START - 4)
        offsets = struct.unpack_from(f">{count}I", index, _NAMES_START + 24 * count)
        budget.spend(count)
        names = index[_NAMES_START : _NAMES_START + 20 * count].hex()
        self.offsets = {names[40 * n : 40 * n + 40]: at for n, at in enumerate(offsets)}
        self._data, self._budget = data, budget

    def read(self, oid: str) -> tuple[str, bytes]:
        data, at, deltas = self._data, self.offsets[oid], []
        while True:
            start, kind = at, data[at] >> 4 & 7
            at = base = _varint(data, at)[1]
            if kind == _OFFSET_DELTA:
                distance = -1
                for byte in data[at : (at := _varint(data, at)[1])]:
                    distance = (distance + 1) << 7 | byte & 0x7F
                base = start - distance
            elif kind == _ID_DELTA:
                base, at = self.offsets[data[at : at + 20].hex()], at + 20
            content = inflate(memoryview(data)[at:], self._budget)
            if kind not in (_OFFSET_DELTA, _ID_DELTA):
                break
            deltas.append(content)
            at = base
        for delta in reversed(deltas):
            content = self._patched(content, delta)
        return KINDS[kind - 1], content

    def _patched(self, base: bytes, delta: bytes) -> bytes:
        from dulwich.errors import ApplyDeltaError
        from dulwich.pack import apply_delta

        self._budget.spend_bytes(_varint(delta, _varint(delta, 0)[1])[0])
        try:
            return b"".join(apply_delta(base, delta))
        except ApplyDeltaError as error:
            raise ValueError(error) from None


def _sealed(data: bytes) -> bytes:
    return data + hashlib.sha1(data, usedforsecurity=False).digest()


def write_pack(objects: Mapping[str, tuple[str, bytes]]) -> tuple[bytes, bytes]:
    """A pack with no deltas, and its index."""
    ids, body = sorted(objects), bytearray(struct.pack(">4sII", b"PACK", 2, len(objects)))
    offsets, checks = [], []
    for kind, data in map(objects.__getitem__, ids):
        head, size = bytearray([KINDS.index(kind) + 1 << 4 | len(data) & 15]), len(data) >> 4
        while size:
            head[-1] |= 0x80
            head.append(size & 0x7F)
            size >>= 7
        stored = bytes(head) + zlib.compress(data, 1)
        offsets.append(len(body))
        checks.append(zlib.crc32(stored))
        body += stored
    pack, names = _sealed(bytes(body)), bytes.fromhex("".join(ids))
    firsts, fan_out = names[::20], [0]
    for byte in range(256):
        fan_out.append(fan_out[-1] + firsts.count(byte))
    tables = struct.pack(f">{2 * len(ids)}I", *checks, *offsets)
    index = _INDEX_HEADER + struct.pack(">256I", *fan_out[1:]) + names + tables + pack[-20:]
    return pack, _sealed(index)
