"""The zip format as Info-ZIP writes it, with Unix times, owners and modes."""

import calendar
import stat
import struct
import time
import zlib
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.programs.archives.codecs import DamagedError, inflate

STORED: Final = 0
DEFLATED: Final = 8
UNIX: Final = 3
ENCRYPTED: Final = 1
HAS_DESCRIPTOR: Final = 8
CIPHER_HEADER: Final = 12
_LOCAL: Final = struct.Struct("<4sHHHIIIIHH")
_CENTRAL: Final = struct.Struct("<4sHHHHIIIIHHHHHII")
_END: Final = struct.Struct("<4sHHHHIIH")
_TIMES, _OWNER = 0x5455, 0x7875
_DOS_EPOCH, _DOS_END = 315532800, 4354819198


class Member(NamedTuple):
    """`packed` is the content as it is stored. `stamp` is the time in DOS's form."""

    name: str
    made_by: int
    flags: int
    method: int
    stamp: int
    crc: int
    size: int
    is_text: int
    attributes: int
    extra: bytes
    packed: bytes

    def _field(self, tag: int) -> bytes:
        at = 0
        while at + 4 <= min(len(self.extra), 256):
            found, length = struct.unpack_from("<HH", self.extra, at)
            if found == tag:
                return self.extra[at + 4 : at + 4 + length]
            at += 4 + length
        return b""

    @property
    def mtime(self) -> int:
        if len(times := self._field(_TIMES)) >= 5:
            return int.from_bytes(times[1:5], "little")
        stamp = self.stamp
        day = 1980 + (stamp >> 25), min(12, stamp >> 21 & 15 or 1), stamp >> 16 & 31
        return calendar.timegm((*day, stamp >> 11 & 31, stamp >> 5 & 63, (stamp & 31) * 2))

    @property
    def owner(self) -> tuple[int, int] | None:
        ids = self._field(_OWNER)
        return struct.unpack("<xxIxI", ids) if len(ids) == 11 else None

    @property
    def mode(self) -> int:
        """0 if the archive does not say."""
        return self.attributes >> 16 if self.made_by >> 8 == UNIX else 0

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def packed_size(self) -> int:
        return len(self.packed) - CIPHER_HEADER * (self.flags & ENCRYPTED)

    def content(self, budget: Budget, password: str) -> bytes:
        """Raises DamagedError, whose kind may also be "password"."""
        packed = self.packed
        if self.flags & ENCRYPTED:
            packed = cipher(budget, password, packed, encrypts=False)
            check = self.stamp >> 8 if self.flags & HAS_DESCRIPTOR else self.crc >> 24
            if packed[CIPHER_HEADER - 1 : CIPHER_HEADER] != bytes([check & 255]):
                raise DamagedError("password")
            packed = packed[CIPHER_HEADER:]
        if self.method == STORED:
            return packed
        content = bytearray()
        inflate(budget, zlib.decompressobj(-15), packed, content)
        return bytes(content)


def dos_stamp(when: float) -> int:
    year, month, day, hour, minute, second = time.gmtime(
        min(_DOS_END, max(_DOS_EPOCH, int(when) + 1 & ~1))
    )[:6]
    return year - 1980 << 25 | month << 21 | day << 16 | hour << 11 | minute << 5 | second >> 1


def unix_extra(mtime: float, uid: int, gid: int) -> bytes:
    times = struct.pack("<HHBI", _TIMES, 5, 3, int(mtime) % 2**32)
    return times + struct.pack("<HHBBIBI", _OWNER, 11, 1, 4, uid, 4, gid)


def cipher(budget: Budget, password: str, data: bytes, *, encrypts: bool) -> bytes:
    """PKWARE's traditional one."""
    budget.spend(2 * (len(data) + len(password)))
    keys, result = [0x12345678, 0x23456789, 0x34567890], bytearray()

    def mix(byte: int) -> None:
        keys[0] = zlib.crc32(bytes([byte]), keys[0] ^ 0xFFFFFFFF) ^ 0xFFFFFFFF
        keys[1] = ((keys[1] + (keys[0] & 255)) * 134775813 + 1) % 2**32
        keys[2] = zlib.crc32(bytes([keys[1] >> 24]), keys[2] ^ 0xFFFFFFFF) ^ 0xFFFFFFFF

    for byte in encode(password):
        mix(byte)
    for byte in data:
        low = keys[2] & 0xFFFF | 2
        result.append(byte ^ (low * (low ^ 1)) >> 8 & 255)
        mix(byte if encrypts else result[-1])
    return bytes(result)


def read_archive(budget: Budget, data: bytes) -> tuple[list[Member], bytes]:
    """The members and the comment. Raises DamagedError."""
    end = data.rfind(b"PK\5\6", max(0, len(data) - 66000), max(0, len(data) - _END.size + 4))
    if end < 0:
        raise DamagedError("format")
    *_, count, size, start, comment_length = _END.unpack_from(data, end)
    # Whatever stands before the archive moves all its offsets.
    shift, at, members = end - size - start, end - size, []
    try:
        for _ in range(count):
            magic, made_by, _, flags, method, stamp, crc, packed, *rest = _CENTRAL.unpack_from(
                data, at
            )
            length, name_length, extra_length, note_length, _, is_text, attributes, offset = rest
            local = _LOCAL.unpack_from(data, offset + shift)
            if magic != b"PK\1\2" or local[0] != b"PK\3\4":
                raise DamagedError("corrupt")
            budget.spend(10 + (min(packed, len(data)) >> 6))
            at += _CENTRAL.size + name_length
            body = offset + shift + _LOCAL.size + local[-2] + local[-1]
            name, extra = decode(data[at - name_length : at]), data[at : at + extra_length]
            details = made_by, flags, method, stamp, crc, length, is_text & 1, attributes
            members.append(Member(name, *details, extra, data[body : body + packed]))
            at += extra_length + note_length
    except struct.error:
        raise DamagedError("corrupt") from None
    return members, data[end + _END.size :][:comment_length]


def write_archive(budget: Budget, members: list[Member], comment: bytes) -> bytes:
    budget.spend_bytes(sum(len(member.packed) + 200 for member in members))
    body, directory = bytearray(), bytearray()
    for member in members:
        name, extra = encode(member.name), member.extra
        sizes = member.crc, len(member.packed), member.size
        shared = 20 if member.method else 10, member.flags, member.method, member.stamp, *sizes
        directory += _CENTRAL.pack(
            b"PK\1\2", member.made_by, *shared, len(name), len(extra), 0, 0,
            member.is_text, member.attributes, len(body),
        )  # fmt: skip
        directory += name + extra
        if extra.startswith(b"UT\5\0"):
            # The local header has a time of access too.
            extra = b"UT\x09\0" + extra[4:9] + extra[5:]
        body += (
            _LOCAL.pack(b"PK\3\4", *shared, len(name), len(extra)) + name + extra + member.packed
        )
        if member.flags & HAS_DESCRIPTOR:
            body += struct.pack("<4sIII", b"PK\7\x08", *sizes)
    count = len(members)
    end = _END.pack(b"PK\5\6", 0, 0, count, count, len(directory), len(body), len(comment))
    return bytes(body + directory + end + comment)
