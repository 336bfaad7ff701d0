"""Tar archives as bytes. Reading is ours because `tarfile` can be made to loop by a bad archive."""

import stat
from collections.abc import Iterator
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.files import decode

BLOCK: Final = 512
RECORD: Final = 20 * BLOCK
HEADER_WORK: Final = 50
HARD_LINK: Final = "1"
FILE_TYPES: Final = {
    "0": stat.S_IFREG, "2": stat.S_IFLNK, "3": stat.S_IFCHR, "4": stat.S_IFBLK, "5": stat.S_IFDIR,
    "6": stat.S_IFIFO,
}  # fmt: skip


class BadArchiveError(Exception):
    """`offset` is where the header that cannot be read begins, or None if the data ends early."""

    def __init__(self, offset: int | None) -> None:
        self.offset = offset


class Member(NamedTuple):
    """`kind` is the header's type flag. A directory's name ends with a slash."""

    name: str
    kind: str
    mode: int
    uid: int
    gid: int
    user: str
    group: str
    mtime: int
    link: str = ""
    device: tuple[int, int] = (0, 0)
    data: bytes = b""


def pack(member: Member, format: str) -> bytes:
    """Raises ValueError if the format, gnu, posix or ustar, cannot hold the member."""
    import tarfile

    info = tarfile.TarInfo(member.name)
    info.type, info.mode, info.size = member.kind.encode(), member.mode, len(member.data)
    info.uid, info.gid, info.uname, info.gname = member.uid, member.gid, member.user, member.group
    info.mtime, info.linkname = member.mtime, member.link
    info.devmajor, info.devminor = member.device
    layout = {"gnu": tarfile.GNU_FORMAT, "ustar": tarfile.USTAR_FORMAT}.get(format)
    chosen = tarfile.PAX_FORMAT if layout is None else layout
    header = info.tobuf(chosen, "utf-8")  # type: ignore[arg-type]
    return header + member.data + bytes(-len(member.data) % BLOCK)


def finish(body: bytes) -> bytes:
    return body + bytes(2 * BLOCK + -(len(body) + 2 * BLOCK) % RECORD)


def is_header(block: bytes) -> bool:
    total = sum(block[:148]) + 8 * ord(" ") + sum(block[156:BLOCK])
    return len(block) >= BLOCK and block[148:156].strip(b"\0 ").lstrip(b"0") == b"%o" % total


def unpack(budget: Budget, archive: bytes) -> Iterator[tuple[Member, slice]]:
    """Each member, with the part of the archive that it takes."""
    start = offset = 0
    extended: dict[str, str] = {}
    while offset + BLOCK <= len(archive) or (archive and not offset):
        block = archive[offset : offset + BLOCK]
        if block == bytes(BLOCK):
            return
        budget.spend(HEADER_WORK)
        try:
            member, size = _header(block, extended)
            member = member._replace(data=archive[offset + BLOCK : offset + BLOCK + size])
            if member.kind == "x":
                extended |= _pax_records(budget, member.data)
        except (ValueError, OverflowError):
            raise BadArchiveError(offset) from None
        if len(member.data) < size:
            raise BadArchiveError(None)
        offset += BLOCK + size + -size % BLOCK
        if member.kind in "LK":
            extended["path" if member.kind == "L" else "linkpath"] = _text(member.data)
        elif member.kind not in "xg":
            yield member, slice(start, offset)
            start, extended = offset, {}


def _header(block: bytes, extended: dict[str, str]) -> tuple[Member, int]:
    if not is_header(block):
        raise ValueError("bad checksum")
    prefix = _text(block[345:500]) if block[257:263] == b"ustar\0" else ""
    name = extended.get("path") or (f"{prefix}/" if prefix else "") + _text(block[:100])
    kind = chr(block[156])
    if kind in "\x0007":
        kind = "5" if name.endswith("/") else "0"
    if any(key.startswith("GNU.sparse") for key in extended):
        kind = "S"
    uid, gid, size, mtime = (
        int(float(extended[key])) if key in extended else _number(block[start:end])
        for key, start, end in (
            ("uid", 108, 116), ("gid", 116, 124), ("size", 124, 136), ("mtime", 136, 148)
        )
    )  # fmt: skip
    if size < 0 or not (0 <= uid < 2**32 and 0 <= gid < 2**32 and abs(mtime) < 2**37):
        raise ValueError("a number is out of range")
    user = extended.get("uname") or _text(block[265:297])
    group = extended.get("gname") or _text(block[297:329])
    link = extended.get("linkpath") or _text(block[157:257])
    device = (_number(block[329:337]), _number(block[337:345]))
    mode = _number(block[100:108]) & 0o7777
    member = Member(name, kind, mode, uid, gid, user, group, mtime, link, device)
    return member, 0 if kind in "123456" else size


def _text(field: bytes) -> str:
    return decode(field.partition(b"\0")[0])


def _number(field: bytes) -> int:
    if field[0] & 0x80:
        return int.from_bytes(field if field[0] == 0xFF else field[1:], signed=True)
    return int(field.partition(b"\0")[0].strip() or b"0", 8)


def _pax_records(budget: Budget, data: bytes) -> dict[str, str]:
    found, offset = {}, 0
    while offset < len(data):
        budget.spend(2)
        digits = data[offset : offset + 20].partition(b" ")[0]
        if int(digits) <= len(digits):
            raise ValueError("a record is shorter than its own length")
        key, _, value = data[offset + len(digits) + 1 : offset + int(digits) - 1].partition(b"=")
        found[decode(key)], offset = decode(value), offset + int(digits)
    return found
