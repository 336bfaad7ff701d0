"""The tables of unzip -l, unzip -v and zipinfo."""

import stat

from linuxops_env.host.sim.libc.dates import format_time
from linuxops_env.host.sim.programs.archives.zip_format import (
    ENCRYPTED,
    HAS_DESCRIPTOR,
    UNIX,
    Member,
)


def _permille(size: int, packed: int) -> int:
    """How much was saved, which is negative if the content grew."""
    saved = (1000 * abs(size - packed) + size // 2) // size if size else 0
    return saved if size >= packed else -saved


def _percent(size: int, packed: int) -> str:
    saved = _permille(size, packed)
    return f"{'-' * (saved < 0)}{(abs(saved) + 5) // 10}%"


def _method(member: Member, stored: str, deflated: str) -> str:
    return deflated + "NXFS"[member.flags >> 1 & 3] if member.method else stored


def _totals(members: list[Member]) -> tuple[int, int, str]:
    count = f"{len(members)} file{'s' * (len(members) != 1)}"
    return sum(m.size for m in members), sum(m.packed_size for m in members), count


def contents(members: list[Member], is_verbose: bool, has_frame: bool) -> list[str]:
    size, packed, count = _totals(members)
    rows = []
    for member in members:
        when = format_time("%Y-%m-%d %H:%M", member.mtime)
        rows.append(
            f"{member.size:8}  {_method(member, 'Stored', 'Defl:'):7}{member.packed_size:8} "
            f"{_percent(member.size, member.packed_size):>4} {when} {member.crc:08x}  {member.name}"
            if is_verbose
            else f"{member.size:9}  {when}   {member.name}"
        )
    if not has_frame:
        return rows
    if is_verbose:
        return [
            " Length   Method    Size  Cmpr    Date    Time   CRC-32   Name",
            "--------  ------  ------- ---- ---------- ----- --------  ----",
            *rows,
            f"--------          -------  ---{'':28}-------",
            f"{size:8}         {packed:8} {_percent(size, packed):>4}{'':28}{count}",
        ]
    return [
        "  Length      Date    Time    Name",
        "---------  ---------- -----   ----",
        *rows,
        f"---------{'':21}-------",
        f"{size:9}{'':21}{count}",
    ]


def info_row(member: Member, style: str, is_decimal: bool) -> str:
    if style in "12":
        return member.name
    is_unix, version = member.made_by >> 8 == UNIX, member.made_by & 255
    mode = stat.filemode(member.mode) if is_unix else "-rw----"
    kind = (
        "bt"[member.is_text] + "-xlX"[bool(member.extra) + 2 * bool(member.flags & HAS_DESCRIPTOR)]
    )
    kind = kind[0].upper() + kind[1] if member.flags & ENCRYPTED else kind
    saved = {
        "m": f"{_percent(member.size, member.packed_size):>4}",
        "l": f" {len(member.packed):8}",
    }
    when = format_time("%Y%m%d.%H%M%S" if is_decimal else "%y-%b-%d %H:%M", member.mtime)
    return (
        f"{mode:10} {version // 10:2}.{version % 10} {'unx' if is_unix else 'fat'} {member.size:8} "
        f"{kind}{saved.get(style, '')} {_method(member, 'stor', 'def')} {when} {member.name}"
    )


def info_totals(members: list[Member]) -> str:
    size, packed, count = _totals(members)
    saved = _permille(size, packed) / 10
    return f"{count}, {size} bytes uncompressed, {packed} bytes compressed:  {saved:.1f}%"
