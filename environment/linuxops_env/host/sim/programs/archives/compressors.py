"""gzip, bzip2 and xz: one way of working, in three dialects."""

import contextlib
import errno
from collections.abc import Mapping
from typing import Final, NamedTuple

from linuxops_env.host.formats.acl import READ
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.inodes import Inode, fail
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit, Routine
from linuxops_env.host.sim.libc.dates import format_time
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.archives.codecs import (
    BZIP2,
    GZIP,
    XZ,
    Codec,
    DamagedError,
    gzip_header,
    gzip_stream,
)
from linuxops_env.host.sim.programs.archives.streaming import Deflater, Inflater
from linuxops_env.host.sim.programs.text.inputs import is_stream, read_all

_SHARED: Final = (
    "c|stdout|to-stdout d|decompress|uncompress f|force k|keep q|quiet t|test v|verbose "
    "1|fast 2 3 4 5 6 7 8 9|best "
)
_RECOVER: Final = (
    "\n\nYou can use the `bzip2recover' program to attempt to recover\n"
    "data from undamaged sections of corrupted files.\n"
)


class _Dialect(NamedTuple):
    codec: Codec
    options: Options
    # What each suffix turns into on decompression. The first is the one to add.
    suffixes: Mapping[str, str]
    # Message and exit status for each thing that can go wrong.
    problems: Mapping[str, tuple[str, int]]


_GZIP: Final = _Dialect(
    GZIP,
    Options(_SHARED + "l|list n|no-name N|name r|recursive S|suffix= rsyncable synchronous"),
    {".gz": "", ".z": "", "-gz": "", ".tgz": ".tar", ".taz": ".tar"},
    {
        "open": ("{me}: {name}: {detail}", 1),
        "directory": ("{me}: {name} is a directory -- ignored", 2),
        "link": ("{me}: {name}: Too many levels of symbolic links", 1),
        "special": ("{me}: {name} is not a directory or a regular file - ignored", 2),
        "linked": ("{me}: {name} has {detail} -- file ignored", 2),
        "set-id": ("{me}: {name} is set-{detail}-ID on execution - ignored", 2),
        "suffixed": ("{me}: {name} already has {detail} suffix -- unchanged", 0),
        "unsuffixed": ("{me}: {name}: unknown suffix -- ignored", 2),
        "exists": ("{me}: {name} already exists;\tnot overwritten", 2),
        "format": ("\n{me}: {name}: not in gzip format", 1),
        "truncated": ("\n{me}: {name}: unexpected end of file", 1),
        "corrupt": ("\n{me}: {name}: invalid compressed data--format violated", 1),
        "checksum": ("\n{me}: {name}: invalid compressed data--crc error", 1),
        "trailing": ("\n{me}: {name}: decompression OK, trailing garbage ignored", 2),
    },
)
_BZIP2: Final = _Dialect(
    BZIP2,
    Options(_SHARED + "z|compress s|small"),
    {".bz2": "", ".bz": "", ".tbz2": ".tar", ".tbz": ".tar"},
    {
        "open": ("{me}: Can't open input file {name}: {detail}.", 1),
        "directory": ("{me}: Input file {name} is a directory.", 1),
        "link": ("{me}: Input file {name} is not a normal file.", 1),
        "special": ("{me}: Input file {name} is not a normal file.", 1),
        "linked": ("{me}: Input file {name} has {detail}.", 1),
        "suffixed": ("{me}: Input file {name} already has {detail} suffix.", 1),
        "unsuffixed": ("{me}: Can't guess original name for {name} -- using {name}.out", 0),
        "exists": ("{me}: Output file {name} already exists.", 1),
        "format": ("{me}: {name} is not a bzip2 file.", 2),
        "truncated": ("{me}: {name}: file ends unexpectedly" + _RECOVER, 2),
        "corrupt": ("{me}: {name}: data integrity (CRC) error in data" + _RECOVER, 2),
        "trailing": ("\n{me}: {name}: trailing garbage after EOF ignored", 0),
    },
)
_XZ: Final = _Dialect(
    XZ,
    Options(_SHARED + "z|compress 0 e|extreme T|threads= S|suffix="),
    {".xz": "", ".txz": ".tar"},
    {
        "open": ("{me}: {name}: {detail}", 1),
        "directory": ("{me}: {name}: Is a directory, skipping", 2),
        "link": ("{me}: {name}: Is a symbolic link, skipping", 2),
        "special": ("{me}: {name}: Not a regular file, skipping", 2),
        "linked": ("{me}: {name}: Input file has more than one hard link, skipping", 2),
        "suffixed": ("{me}: {name}: File already has `{detail}' suffix, skipping", 2),
        "unsuffixed": ("{me}: {name}: Filename has an unknown suffix, skipping", 2),
        "exists": ("{me}: {name}: File exists", 1),
        "format": ("{me}: {name}: File format not recognized", 1),
        "truncated": ("{me}: {name}: Unexpected end of input", 1),
        "corrupt": ("{me}: {name}: Compressed data is corrupt", 1),
        "trailing": ("{me}: {name}: Unexpected end of input", 1),
    },
)


@command("/usr/bin/gzip", "/usr/bin/gunzip", "/usr/bin/uncompress", "/usr/bin/zcat")
def gzip(process: Process) -> int | Routine:
    alias, process.name = process.name, "gzip"
    run = _Run(process, _GZIP, alias)
    return run.as_stream() or run.all_files()


@command("/usr/bin/bzip2", "/usr/bin/bunzip2", "/usr/bin/bzcat")
def bzip2(process: Process) -> int:
    return _Run(process, _BZIP2, process.name).all_files()


@command("/usr/bin/xz", "/usr/bin/unxz", "/usr/bin/xzcat")
def xz(process: Process) -> int:
    return _Run(process, _XZ, process.name).all_files()


def describe_damage(codec: Codec, kind: str, path: str = "-") -> tuple[str, int]:
    """What a decompressor says of bad input, and its status."""
    dialect = next(dialect for dialect in (_GZIP, _BZIP2, _XZ) if dialect.codec is codec)
    message, status = dialect.problems[kind]
    return message.format(me=codec.name, name=_label(codec, path)), status


def _label(codec: Codec, path: str) -> str:
    return path if path != "-" else "stdin" if codec is GZIP else "(stdin)"


def _saving(compressed: int, size: int) -> str:
    return f"{100 * (size - compressed) / size if size else 0:5.1f}%"


def _xz_size(size: int) -> str:
    if size < 10_000:
        return f"{size} B"
    return f"{size / 1024:.1f} KiB" if size < 10_240_000 else f"{size / 2**20:.1f} MiB"


class _Run:
    def __init__(self, process: Process, dialect: _Dialect, alias: str) -> None:
        self.process, self.dialect, self.codec = process, dialect, dialect.codec
        self.given = given = dialect.options.parse(process)
        self.only_reads = "t" in given or "l" in given
        self.to_stdout = "c" in given or alias.endswith("cat")
        expands = "d" in given or self.only_reads or alias != self.codec.name
        self.expands = expands and given.last_of("d", "z") != "z"
        self.level = int(given.last_of(*"0123456789") or self.codec.default_level)
        chosen = given.get("S")
        if chosen == "":
            process.die("invalid suffix ''")
        self.suffixes = {chosen: "", **dialect.suffixes} if chosen else dialect.suffixes
        self.status = 0
        self.listed: list[tuple[int, int, int]] = []

    def as_stream(self) -> Routine | None:
        """gzip as a stage of a pipeline, where no file is replaced and nothing is reported."""
        paths = self.given.operands or ["-"]
        if self.given.last_of("l", "t", "v", "r", "q") or not (self.to_stdout or paths == ["-"]):
            return None
        if self.expands:
            return Inflater([*map(self._named, paths)], _GZIP.problems, "f" in self.given)
        return Deflater(self.level) if paths == ["-"] else None

    def all_files(self) -> int:
        pending = self.given.operands[::-1] or ["-"]
        while pending:
            path = pending.pop()
            try:
                if "r" in self.given and path != "-" and self._is_real_directory(path):
                    names = self.process.files.listdir(path)
                    pending += [f"{path.rstrip('/')}/{name}" for name in reversed(names)]
                else:
                    self._one(path)
            except DamagedError as damage:
                if not self.only_reads and (self.to_stdout or path == "-"):
                    self.process.write(damage.partial)
                self._problem(damage.kind, path)
            except OSError as error:
                self._problem("open", self._named(path), error.strerror or "")
        if len(self.listed) > 1 and "q" not in self.given:
            compressed, size, _ = map(sum, zip(*self.listed, strict=True))
            self._list_row(" " * 28, compressed, size, self.listed[-1][2], "(totals)")
        return self.status

    def _is_real_directory(self, path: str) -> bool:
        inode = self.process.files.find(path, follow=path in self.given.operands)
        return inode is not None and inode.is_dir

    def _problem(self, kind: str, path: str, detail: str = "") -> None:
        message, status = self.dialect.problems[kind]
        hushed = "q" in self.given or ("r" in self.given and "v" not in self.given)
        if hushed and kind in ("suffixed", "unsuffixed") and self.codec is GZIP:
            return
        name = _label(self.codec, path)
        is_warning = status == 2 and self.codec is not BZIP2
        if not (is_warning and "q" in self.given):
            self.process.eprint(message.format(me=self.process.name, name=name, detail=detail))
        self.status = self.status or status if is_warning else status or self.status

    def _named(self, path: str) -> str:
        """`gunzip x` means x.gz if there is no x."""
        missing = self.process.files.find(path, follow=False) is None and not is_stream(path)
        completes = missing and self.expands and self.codec is GZIP and not self._suffix(path)
        return path + next(iter(self.suffixes)) if completes else path

    def _one(self, path: str) -> None:
        files, forced = self.process.files, "f" in self.given
        if is_stream(path):
            return self._convert(path, None, None)
        in_place = not (self.to_stdout or self.only_reads)
        path = self._named(path)
        inode = files.stat(path, follow=forced or not in_place)
        if inode.is_dir:
            return self._problem("directory", path)
        if not files.access(path, READ) and not inode.is_link:
            raise fail(errno.EACCES, path)
        if not in_place:
            skipped = "r" in self.given and self.only_reads and not self._suffix(path)
            return None if skipped else self._convert(path, inode, None)
        if not inode.is_file:
            return self._problem("link" if inode.is_link else "special", path)
        if inode.mode & 0o6000 and "set-id" in self.dialect.problems:
            return self._problem("set-id", path, "user" if inode.mode & 0o4000 else "group")
        if inode.nlink > 1 and not forced and (self.codec is GZIP or "k" not in self.given):
            others = f"{inode.nlink - 1} other link{'s' * (inode.nlink > 2)}"
            return self._problem("linked", path, others)
        target = self._target(path)
        if target is not None and not forced and files.find(target, follow=False):
            return self._problem("exists", target)
        return None if target is None else self._convert(path, inode, target)

    def _suffix(self, path: str) -> str:
        name = path.rpartition("/")[2].lower()
        return next((s for s in self.suffixes if name.endswith(s.lower()) and name != s), "")

    def _target(self, path: str) -> str | None:
        suffix = self._suffix(path)
        if not self.expands:
            if suffix and not ("f" in self.given and self.codec is GZIP):
                self._problem("suffixed", path, suffix)
                return None
            return path + next(iter(self.suffixes))
        if not suffix:
            if self.codec is XZ and self.process.files.read(path, 0, 6) != XZ.magic:
                raise DamagedError("format")
            self._problem("unsuffixed", path)
            return f"{path}.out" if self.codec is BZIP2 else None
        if self.given.last_of("n", "N") == "N":
            stored = decode(gzip_header(self.process.files.read(path, 0, 2048)).name)
            if stored:
                return path[: path.rfind("/") + 1] + stored.rpartition("/")[2]
        return path[: -len(suffix)] + self.suffixes[suffix]

    def _convert(self, path: str, source: Inode | None, target: str | None) -> None:
        process, mtime = self.process, None
        if self.expands:
            packed = read_all(process, path)
            passes = "f" in self.given and target is None and not self.only_reads
            if passes and not packed.startswith(self.codec.magic):
                return process.write(packed)
            result, trailing = self.codec.decompress(process.machine.budget, packed)
            size = len(result)
            if trailing:
                self._problem("trailing", path)
            if self.given.last_of("n", "N") == "N":
                mtime = gzip_header(packed).mtime
        else:
            packed, size = self._compress(path, source)
            result = packed
        if "l" in self.given:
            return self._list(path, packed, size, source.mtime if source else process.now)
        if source is not None and target is not None:
            self._replace(path, source, target, result, mtime or source.mtime)
        elif not self.only_reads:
            try:
                process.write(result)
            except OSError as error:
                if self.codec is not GZIP:
                    raise
                process.eprint(f"\n{process.name}: stdout: {error.strerror}")
                raise ProgramExit(1) from None
        if "v" in self.given:
            process.eprint(self._progress(path, target, packed, size))
        return None

    def _compress(self, path: str, source: Inode | None) -> tuple[bytes, int]:
        budget = self.process.machine.budget
        if self.codec is not GZIP or source is None or not source.is_file:
            data = read_all(self.process, path)
            return self.codec.compress(budget, data, self.level), len(data)
        data, name, mtime = bytes(source.data), encode(path.rpartition("/")[2]), int(source.mtime)
        if self.given.last_of("n", "N") == "n":
            name, mtime = b"", 0
        zeros = source.size - len(data)
        packed = gzip_stream(budget, data, self.level, name=name, mtime=mtime, zeros=zeros)
        return packed, source.size

    def _replace(self, path: str, source: Inode, target: str, data: bytes, mtime: float) -> None:
        files = self.process.files
        if files.find(target, follow=False):
            files.unlink(target)
        created = files.open(target, mode=0o600, exclusive=True)
        try:
            files.write_at(created, 0, data)
        except OSError as error:
            files.unlink(target)
            self.process.write("\n" if self.codec is GZIP else "", 2)
            self.process.die(f"{target}: {error.strerror}")
        for owner in ((None, source.gid), (source.uid, None)):
            with contextlib.suppress(PermissionError):
                files.chown(target, *owner)
        files.chmod(target, source.permissions)
        files.utime(target, source.atime, mtime)
        if "k" not in self.given and path != target:
            files.unlink(path)

    def _progress(self, path: str, target: str | None, packed: bytes, size: int) -> str:
        name, count = _label(self.codec, path), len(packed)
        if self.codec is XZ:
            ratio = f"= {count / size:.3f}" if count <= size * 9.999 else "> 9.999"
            return f"{name}: {_xz_size(count)} / {_xz_size(size)} {ratio}"
        if self.codec is BZIP2:
            width = max(7, *map(len, self.given.operands), 0)
            label = f"  {name}: ".ljust(width + 4)
            if self.expands:
                return label + ("ok" if self.only_reads else "done")
            if not size:
                return f"{label} no data compressed."
            return (
                f"{label}{size / count:6.3f}:1, {8 * count / size:6.3f} bits/byte, "
                f"{100 * (1 - count / size):5.2f}% saved, {size} in, {count} out."
            )
        saving = " OK" if self.only_reads else _saving(count - gzip_header(packed).overhead, size)
        if path == "-" or self.only_reads:
            return saving if path == "-" else f"{name}:\t{saving}"
        action = "created" if "k" in self.given else "replaced with"
        return f"{name}:\t{saving} -- {action} {target or 'stdout'}"

    def _list(self, path: str, packed: bytes, size: int, mtime: float) -> None:
        if not self.listed and "q" not in self.given:
            extra = "method  crc     date  time  " if "v" in self.given else ""
            self.process.print(
                f"{extra}{'compressed':>19} {'uncompressed':>19}  ratio uncompressed_name"
            )
        crc, overhead = int.from_bytes(packed[-8:-4], "little"), gzip_header(packed).overhead
        suffix = self._suffix(path)
        name = path[: -len(suffix)] + self.suffixes[suffix] if suffix else path
        details = f"defla {crc:08x} {format_time('%b %e %H:%M', mtime)} "
        self._list_row(details, len(packed), size, overhead, "stdout" if path == "-" else name)
        self.listed.append((len(packed), size, overhead))

    def _list_row(self, details: str, compressed: int, size: int, overhead: int, name: str) -> None:
        self.process.print(
            f"{details if 'v' in self.given else ''}{compressed:19} {size:19} "
            f"{_saving(compressed - overhead, size)} {name}"
        )
