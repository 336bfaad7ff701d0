"""GNU tar: its operations, and the archive file with its compression."""

from collections.abc import Iterator
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.streams import STREAM_PATHS
from linuxops_env.host.sim.libc.patterns import glob_match
from linuxops_env.host.sim.programs.archives import tar_format
from linuxops_env.host.sim.programs.archives.codecs import (
    BZIP2,
    GZIP,
    XZ,
    Codec,
    DamagedError,
    detect,
)
from linuxops_env.host.sim.programs.archives.compressors import describe_damage
from linuxops_env.host.sim.programs.archives.tar_create import Collector
from linuxops_env.host.sim.programs.archives.tar_extract import Extractor
from linuxops_env.host.sim.programs.archives.tar_format import BadArchiveError, Member
from linuxops_env.host.sim.programs.archives.tar_job import Name, TarJob, printable
from linuxops_env.host.sim.programs.text.inputs import read_all

_OPERATIONS: Final = ("c", "x", "t", "r", "u", "d", "A", "delete")
_CODECS: Final = {"z": GZIP, "j": BZIP2, "J": XZ}
_SUFFIXES: Final = {
    "gz": GZIP,
    "tgz": GZIP,
    "bz2": BZIP2,
    "tbz": BZIP2,
    "tbz2": BZIP2,
    "xz": XZ,
    "txz": XZ,
}
_CHOICES: Final = "'-Acdtrux', '--delete' or '--test-label'"


@command("/usr/bin/tar")
def tar(process: Process) -> int:
    job = TarJob(process)
    operations = [key for key in _OPERATIONS if key in job.given]
    if not operations:
        job.usage(f"You must specify one of the {_CHOICES} options")
    if len(operations) > 1:
        job.usage(f"You may not specify more than one {_CHOICES.replace('or ', 'or  ')} option")
    if sum(key in job.given for key in (*_CODECS, "I")) > 1:
        job.usage("Conflicting compression options")
    if ":" in job.archive.partition("/")[0][1:] and "force-local" not in job.given:
        process.unsupported("an archive on another host (a colon in its name; see --force-local)")
    if operations == ["c"]:
        _create(job)
    elif operations[0] in "xtd":
        _read(job)
    else:
        _change(job)
    if job.status == 2:
        process.warn("Exiting with failure status due to previous errors")
    return job.status


def _codec(job: TarJob) -> Codec | None:
    program = job.given.get("I")
    if program is not None:
        named = (codec for codec in _CODECS.values() if program.split()[:1] == [codec.name])
        return next(named, None) or job.process.unsupported(f"compressing with {program}")
    by_suffix = _SUFFIXES.get(job.archive.rpartition(".")[2]) if "a" in job.given else None
    return by_suffix or _CODECS.get(job.given.last_of(*_CODECS) or "")


def _child_failed(job: TarJob, status: int) -> NoReturn:
    job.fatal(f"Child returned status {status}")


def _cannot_open(job: TarJob, error: OSError) -> NoReturn:
    message = f"{printable(job.archive)}: Cannot open: {error.strerror}"
    if _codec(job) is None:
        job.fatal(message)
    job.process.eprint(f"tar (child): {message}")
    job.process.eprint("tar (child): Error is not recoverable: exiting now")
    _child_failed(job, 2)


def _open_for_writing(job: TarJob) -> Inode | None:
    if job.archive == "-" or job.archive in STREAM_PATHS:
        return None
    try:
        return job.process.files.open(job.archive)
    except OSError as error:
        _cannot_open(job, error)


def _store(job: TarJob, archive: Inode | None, body: bytes, codec: Codec | None = None) -> None:
    process, data = job.process, tar_format.finish(body)
    if codec is not None:
        data = codec.compress(process.machine.budget, data, codec.default_level)
    if archive is None:
        return process.write(data)
    try:
        process.files.resize(archive, 0)
        return process.files.write_at(archive, 0, data)
    except OSError as error:
        if codec is None:
            job.fatal(f"{printable(job.archive)}: Cannot write: {error.strerror}")
        process.eprint(f"\n{codec.name}: stdout: {error.strerror}")
        _child_failed(job, 1)


def _create(job: TarJob) -> None:
    if not job.names and "T" not in job.given:
        job.usage("Cowardly refusing to create an empty archive")
    codec, is_new = _codec(job), job.process.files.find(job.archive) is None
    archive = _open_for_writing(job)
    if archive is not None:
        job.process.files.resize(archive, 0)
    collector = Collector(job, None if codec else archive, {})
    # A compressor creates its file a moment later, so tar sees only an older one, emptied.
    collector.unseen = archive.ino if archive and codec and is_new else None
    _store(job, archive, collector.collect(), codec)
    _after_adding(job, collector)


def _after_adding(job: TarJob, collector: Collector) -> None:
    if job.dangling and job.names:
        job.error(
            "The following options were used after any non-optional arguments in archive create "
            "or update mode.  These options are positional and affect only arguments that follow "
            "them.  Please, rearrange them properly."
        )
        for option in job.dangling:
            job.error(f"{option} has no effect")
    files = job.process.files
    for path in reversed(collector.paths if "remove-files" in job.given else []):
        inode = files.find(path.rstrip("/"), follow=False)
        if inode is None:
            continue
        try:
            (files.rmdir if inode.is_dir else files.unlink)(path.rstrip("/"))
        except OSError as error:
            name = printable(path.removeprefix(f"{files.cwd}/"))
            job.error(f"{name}: Cannot {'rmdir' if inode.is_dir else 'unlink'}: {error.strerror}")


def _load(job: TarJob, path: str) -> bytes:
    try:
        return read_all(job.process, path)
    except IsADirectoryError as error:
        job.process.warn(f"{printable(path)}: Cannot read: {error.strerror}")
        job.fatal("At beginning of tape, quitting now")
    except OSError as error:
        _cannot_open(job, error)


def _members(job: TarJob, data: bytes) -> Iterator[tuple[Member, slice]]:
    try:
        for member, extent in tar_format.unpack(job.process.machine.budget, data):
            if member.kind not in (*tar_format.FILE_TYPES, tar_format.HARD_LINK):
                job.process.unsupported(f"an archive member of type {member.kind!r}")
            yield member, extent
    except BadArchiveError as error:
        if error.offset is None:
            job.process.warn("Unexpected EOF in archive")
            job.fatal("Unexpected EOF in archive")
        if error.offset == 0:
            job.error("This does not look like a tar archive")
        if len(data) >= tar_format.BLOCK:
            job.error("Skipping to next header")


def _read(job: TarJob) -> None:
    process, data, failure = job.process, _load(job, job.archive), 0
    codec = _codec(job) if "a" not in job.given else None
    found = None if tar_format.is_header(data) else detect(data)
    if codec is None and found is not None and job.archive == "-":
        flag = next(flag for flag in _CODECS if _CODECS[flag] is found)
        job.fatal(f"Archive is compressed. Use -{flag} option")
    if codec is None and not tar_format.is_header(data) and len(data) >= tar_format.BLOCK:
        found = found or _SUFFIXES.get(job.archive.rpartition(".")[2])
    if (codec := codec or found) is not None:
        try:
            data = codec.decompress(process.machine.budget, data)[0]
        except DamagedError as damage:
            message, failure = describe_damage(codec, damage.kind)
            process.eprint(message)
            data = damage.partial
    elif not data:
        job.error("This does not look like a tar archive")
    extractor, selection = Extractor(job), _Selection(job)
    for member, _ in _members(job, data):
        directory = selection.directory_for(member)
        if directory is None:
            continue
        if "t" in job.given:
            job.relative(member.name)
            placed = "show-transformed-names" in job.given
            job.announce(member, extractor.place(member.name) if placed else member.name)
        else:
            job.enter(directory)
            (extractor.extract if "x" in job.given else extractor.compare)(member, directory)
    extractor.finish()
    if failure:
        _child_failed(job, failure)
    selection.report_missing()


def _change(job: TarJob) -> None:
    if job.archive == "-":
        job.usage("Options '-Aru' are incompatible with '-f -'")
    if _codec(job) is not None:
        job.usage("Cannot update compressed archives")
    archive = _open_for_writing(job)
    data = _load(job, job.archive)
    if detect(data) and not tar_format.is_header(data):
        job.fatal("Cannot update compressed archives")
    members = list(_members(job, data))
    if "delete" in job.given:
        selection = _Selection(job)
        members = [m for m in members if not job.names or selection.directory_for(m[0]) is None]
        selection.report_missing()
    body = b"".join([data[extent] for _, extent in members])
    if "A" in job.given:
        for name in job.names:
            other = _load(job, name.text)
            body += b"".join([other[extent] for _, extent in _members(job, other)])
            job.process.machine.budget.spend_bytes(len(body))
    if "A" in job.given or "delete" in job.given:
        return _store(job, archive, body)
    held = {member.name: member.mtime for member, _ in members if "u" in job.given}
    collector = Collector(job, archive, held)
    _store(job, archive, body + collector.collect())
    return _after_adding(job, collector)


class _Selection:
    """Which members the operands name."""

    def __init__(self, job: TarJob) -> None:
        self._job = job
        self._found: set[str] = set()

    def directory_for(self, member: Member) -> str | None:
        job = self._job
        parts = member.name.rstrip("/").split("/")
        job.process.machine.budget.spend(len(job.names) * len(parts) ** 2)
        name = next((name for name in job.names if _selects(name, parts)), None)
        if job.names and name is None:
            return None
        chosen = name or job.last
        self._found.add(chosen.text)
        return None if job.is_excluded(member.name, job.last.excludes) else chosen.directory

    def report_missing(self) -> None:
        job = self._job
        hint_due = job.given.last_of("wildcards", "no-wildcards") is None
        for name in job.names:
            if name.text in self._found:
                continue
            if hint_due and set(name.text) & set("*?["):
                hint_due = False
                job.process.warn("Pattern matching characters used in file names")
                job.process.warn(
                    "Use --wildcards to enable pattern matching, or --no-wildcards to suppress "
                    "this warning"
                )
            job.error(f"{printable(name.text)}: Not found in archive")


def _selects(name: Name, parts: list[str]) -> bool:
    wanted = name.text.rstrip("/")
    pieces = (
        "/".join(parts[start:end])
        for start in range(1 if name.anchored else len(parts))
        for end in range(start + 1 if name.recursive else len(parts), len(parts) + 1)
    )
    return any(
        piece == wanted or (name.wildcards and glob_match(wanted, piece)) for piece in pieces
    )
