"""The hashes by which nginx picks an upstream server or a share of `split_clients`."""

import bisect
import ipaddress
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import Final

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.services.nginx.config import Peer

_TRIES: Final = 21
_POINTS_PER_WEIGHT: Final = 160
_MURMUR: Final = 0x5BD1E995
_WORD: Final = 2**32


def murmur2(data: bytes) -> int:
    whole, result = len(data) & ~3, len(data)
    for (word,) in struct.iter_unpack("<I", data[:whole]):
        word = word * _MURMUR % _WORD
        result = (result * _MURMUR ^ (word ^ word >> 24) * _MURMUR) % _WORD
    if data[whole:]:
        result = (result ^ int.from_bytes(data[whole:], "little")) * _MURMUR % _WORD
    result = (result ^ result >> 13) * _MURMUR % _WORD
    return result ^ result >> 15


def _by_weight(peers: Sequence[Peer], number: int) -> int:
    number %= sum(peer.weight for peer in peers if not peer.backup)
    for at, peer in enumerate(peers):
        if (number := number - peer.weight * (not peer.backup)) < 0:
            return at
    return 0


def by_address(peers: Sequence[Peer], address: str) -> Iterator[int]:
    """Each of these gives the places of the servers to try, in order."""
    data = bytes(3) if address == "unix:" else ipaddress.ip_address(address).packed
    number = 89
    for _ in range(_TRIES):
        for byte in data[:3] if len(data) == 4 else data:
            number = (number * 113 + byte) % 6271
        yield _by_weight(peers, number)


def by_key(peers: Sequence[Peer], key: bytes) -> Iterator[int]:
    number = 0
    for attempt in range(_TRIES):
        number += zlib.crc32((b"%d" % attempt if attempt else b"") + key) >> 16 & 0x7FFF
        yield _by_weight(peers, number)


def on_ring(budget: Budget, peers: Sequence[Peer], key: bytes) -> Iterator[int]:
    points = []
    for at, peer in enumerate(peers):
        budget.spend(peer.weight * _POINTS_PER_WEIGHT)
        host, _, port = peer.name.removeprefix("unix:").partition(":")
        base, point = f"{host}\0{port}".encode(errors="replace"), 0
        for _ in range(peer.weight * _POINTS_PER_WEIGHT):
            point = zlib.crc32(base + struct.pack("<I", point))
            points.append((point, at))
    points.sort()
    start = bisect.bisect_left(points, (zlib.crc32(key), 0))
    for attempt in range(_TRIES):
        yield points[(start + attempt) % len(points)][1]
