"""stat."""

import math
import re
import stat as modes
import zlib
from collections.abc import Callable, Mapping
from typing import Final, NamedTuple

from linuxops_env.host.formats.accounts import Group, User
from linuxops_env.host.sim.kernel.inodes import BLOCK, Inode, Volume
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.mounts import mount_point
from linuxops_env.host.sim.kernel.paths import NAME_MAX
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.attributes import (
    device_number,
    full_time,
    is_device,
    nanoseconds,
    type_name,
    volume_numbers,
)
from linuxops_env.host.sim.programs.files.formats import pad, unescape
from linuxops_env.host.sim.programs.files.messages import Failures, quoted, usage_error

_STAT = Options("L|dereference f|file-system c|format= printf= t|terse cached=", complete=True)
_PIECE: Final = re.compile(r"%([-#0 +']*)([0-9]*)(?:\.([0-9]*))?([HL][dr]|.?)|[^%]+", re.DOTALL)
_HEAD: Final = "  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\nDevice: %Hd,%Ld\tInode: %-11i "
_TAIL: Final = (
    "Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\n"
    "Access: %x\nModify: %y\nChange: %z\n Birth: %w\n"
)
_TERSE: Final = "%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o\n"
_VOLUME: Final = (
    '  File: "%n"\n    ID: %-8i Namelen: %-7l Type: %T\nBlock size: %-10s Fundamental block size: '
    "%S\nBlocks: Total: %-10b Free: %-10f Available: %a\nInodes: Total: %-10c Free: %d\n"
)
_VOLUME_TERSE: Final = "%n %i %l %t %s %S %b %f %a %c %d\n"
_MAGIC: Final = {"ext4": 0xEF53, "proc": 0x9FA0, "sysfs": 0x62656572, "xfs": 0x58465342}
_TMPFS_MAGIC: Final = 0x01021994
_NUMERIC: Final = frozenset("abdfghiorstuBDRTWXYZ") | {"Hd", "Ld", "Hr", "Lr"}


class _File(NamedTuple):
    path: str
    inode: Inode
    machine: Machine

    @property
    def device(self) -> tuple[int, int]:
        return volume_numbers(self.machine.table, self.inode.dev)

    @property
    def volume(self) -> Volume:
        return self.machine.table.volumes[self.inode.dev]

    def named(self, quote: Callable[[str], str]) -> str:
        return quote(self.path) + (f" -> {quote(self.inode.target)}" if self.inode.is_link else "")


def _name_of(records: Mapping[int, User | Group], number: int) -> str:
    return records[number].name if number in records else "UNKNOWN"


_Fields = Mapping[str, Callable[[_File], object]]
_FILE_FIELDS: Final[_Fields] = {
    "a": lambda file: f"{file.inode.permissions:o}",
    "A": lambda file: modes.filemode(file.inode.mode),
    "b": lambda file: file.inode.blocks * (BLOCK // 512),
    "B": lambda file: 512,
    "d": lambda file: device_number(file.device),
    "D": lambda file: f"{device_number(file.device):x}",
    "Hd": lambda file: file.device[0],
    "Ld": lambda file: file.device[1],
    "f": lambda file: f"{file.inode.mode:x}",
    "F": lambda file: type_name(file.inode),
    "g": lambda file: file.inode.gid,
    "G": lambda file: _name_of(file.machine.accounts.group_by_id, file.inode.gid),
    "h": lambda file: file.inode.nlink,
    "i": lambda file: file.inode.ino,
    "m": lambda file: mount_point(file.machine.table, file.volume),
    "n": lambda file: file.path,
    "N": lambda file: file.named(quoted),
    "o": lambda file: BLOCK,
    "r": lambda file: device_number(file.inode.rdev),
    "R": lambda file: f"{device_number(file.inode.rdev):x}",
    "Hr": lambda file: file.inode.rdev[0],
    "Lr": lambda file: file.inode.rdev[1],
    "s": lambda file: file.inode.size,
    "t": lambda file: f"{file.inode.rdev[0]:x}",
    "T": lambda file: f"{file.inode.rdev[1]:x}",
    "u": lambda file: file.inode.uid,
    "U": lambda file: _name_of(file.machine.accounts.user_by_id, file.inode.uid),
    "w": lambda file: full_time(file.inode.btime),
    "W": lambda file: float(file.inode.btime),
    "x": lambda file: full_time(file.inode.atime),
    "X": lambda file: float(file.inode.atime),
    "y": lambda file: full_time(file.inode.mtime),
    "Y": lambda file: float(file.inode.mtime),
    "z": lambda file: full_time(file.inode.ctime),
    "Z": lambda file: float(file.inode.ctime),
}
_VOLUME_FIELDS: Final[_Fields] = {
    "a": lambda file: file.volume.free_blocks,
    "b": lambda file: file.volume.blocks,
    "c": lambda file: file.volume.inodes,
    "d": lambda file: file.volume.inodes and file.volume.inodes - file.volume.used_inodes,
    "f": lambda file: file.volume.free_blocks,
    "i": lambda file: f"{zlib.crc32(repr(file.device).encode()):x}",
    "l": lambda file: NAME_MAX,
    "n": lambda file: file.path,
    "s": lambda file: BLOCK,
    "S": lambda file: BLOCK,
    "t": lambda file: f"{_MAGIC.get(file.volume.type, _TMPFS_MAGIC):x}",
    "T": lambda file: {"ext4": "ext2/ext3", "devtmpfs": "tmpfs"}.get(
        file.volume.type, file.volume.type
    ),
}


@command("/usr/bin/stat")
def stat(process: Process) -> int:
    options, failures = _STAT.parse(process), Failures(process)
    if not options.operands:
        usage_error(process, "missing operand")
    of_volume, style = "f" in options, options.last_of("c", "printf")
    for path in options.operands:
        if path == "-":
            process.unsupported("the status of standard input")
        try:
            inode = process.files.stat(path, follow=of_volume or "L" in options)
        except OSError as error:
            what = "read file system information for" if of_volume else "statx"
            failures.add(f"cannot {what} {quoted(path)}", error)
            continue
        file = _File(path, inode, process.machine)
        if style:
            template = (options.get(style) or "") + ("\n" if style == "c" else "")
        elif of_volume:
            template = _VOLUME_TERSE if "t" in options else _VOLUME
        elif "t" in options:
            template = _TERSE
        else:
            process.print(f"  File: {file.named(str)}")
            links = "Links: %-5h Device type: %Hr,%Lr\n" if is_device(inode) else "Links: %h\n"
            template = _HEAD + links + _TAIL
        fields = _VOLUME_FIELDS if of_volume else _FILE_FIELDS
        process.machine.budget.spend(len(template))
        pieces = [
            _directive(process, piece, fields, file)
            if piece[0][0] == "%"
            else (unescape(piece[0]) if style == "printf" else piece[0])
            for piece in _PIECE.finditer(template)
        ]
        process.write("".join(pieces))
    return failures.status


def _directive(process: Process, piece: re.Match[str], fields: _Fields, file: _File) -> str:
    flags, width, precision, letter = piece.groups()
    if letter in ("", "%", "\n"):
        return "%\n" if letter == "\n" else "%"
    if letter == "C":
        process.unsupported("security contexts")
    if letter not in fields:
        return "?"
    value = fields[letter](file)
    if isinstance(value, float):
        digits = 0 if precision is None else min(9, int(precision[:9] or 9))
        value = f"{math.floor(value)}.{nanoseconds(value)[:digits]}".rstrip(".")
        precision = None
    elif "#" in flags and fields is _FILE_FIELDS and letter in "afDRtT" and value != "0":
        value = ("0" if letter == "a" else "0x") + str(value)
    return pad(process, str(value), flags, width, precision, numeric=letter in _NUMERIC)
