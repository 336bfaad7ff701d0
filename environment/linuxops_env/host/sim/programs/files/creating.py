"""mkdir, touch, mkfifo, mknod and mktemp."""

import errno
import re
import stat
import string
import time
from datetime import UTC, datetime
from typing import Final

from linuxops_env.host.formats.acl import EXECUTE
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.dates import parse_date
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import (
    Failures,
    choose,
    curly,
    join,
    quoted,
    quoted_if_needed,
    usage_error,
)
from linuxops_env.host.sim.programs.files.modes import apply_mode

_MKDIR = Options("m|mode= p|parents v|verbose Z context=?", complete=True)
_MKNOD = Options("m|mode= Z context=?", complete=True)
_TOUCH = Options("a m f c|no-create d|date= h|no-dereference r|reference= t= time=", complete=True)
_MKTEMP = Options("d|directory u|dry-run q|quiet suffix= p= tmpdir=? t", complete=True)
_STAMP: Final = re.compile(r"(\d\d|\d{4})?(\d\d)(\d\d)(\d\d)(\d\d)(?:\.([0-5]\d|60))?", re.ASCII)
_DEVICE_TYPES: Final = {"b": stat.S_IFBLK, "c": stat.S_IFCHR, "u": stat.S_IFCHR}
_TEMPORARY_NAME_TRIES: Final = 100


def make_parents(process: Process, path: str, umask: int, *, verbose: str = "") -> None:
    """Create what is missing above a path. An OSError names the directory that failed."""
    files, parts = process.files, path.rstrip("/").split("/")
    # The owner must be able to go on into each one, whatever the umask.
    maker = files.like(files.cred, files.cwd, umask & ~0o300)
    for count in range(1, len(parts)):
        prefix = "/".join(parts[:count])
        if not parts[count - 1]:
            continue
        inode = files.find(prefix)
        try:
            if inode is None:
                maker.mkdir(prefix)
            elif not inode.is_dir:
                raise fail(errno.ENOTDIR)
            elif not files.access(prefix, EXECUTE):
                raise fail(errno.EACCES)
        except OSError as error:
            raise fail(error.errno or 0, prefix) from None
        if inode is None and verbose:
            process.print(f"{process.name}: {verbose} {quoted(prefix)}")


@command("/usr/bin/mkdir")
def mkdir(process: Process) -> int:
    options, files, failures = _MKDIR.parse(process), process.files, Failures(process)
    if not options.operands:
        usage_error(process, "missing operand")
    spec, verbose = options.get("m"), "created directory" if "v" in options else ""
    if spec is not None and apply_mode(spec, 0, is_dir=True) is None:
        process.die(f"invalid mode {curly(spec)}")
    for path in options.operands:
        if "p" in options:
            if files.is_dir(path):
                continue
            try:
                make_parents(process, path, files.umask, verbose=verbose)
            except OSError as error:
                failures.add(f"cannot create directory {curly(error.filename)}", error)
                continue
        try:
            inherited = files.mkdir(path).mode & stat.S_ISGID
        except OSError as error:
            if "p" in options and error.errno == errno.EEXIST and (why := _obstacle(files, path)):
                failures.add(f"cannot stat {curly(path)}", why)
            elif not ("p" in options and files.is_dir(path)):
                failures.add(f"cannot create directory {curly(path)}", error)
            continue
        if spec is not None:
            mode = apply_mode(spec, 0o777 | inherited, is_dir=True, umask=files.umask)
            files.chmod(path, mode or 0)
        if verbose:
            process.print(f"mkdir: {verbose} {quoted(path)}")
    return failures.status


def _obstacle(files: Files, path: str) -> OSError | None:
    """What hides where a link leads, as a loop does. One that leads nowhere hides nothing."""
    try:
        files.stat(path)
    except OSError as error:
        return None if error.errno in (errno.ENOENT, errno.ENOTDIR) else error
    return None


@command("/usr/bin/touch")
def touch(process: Process) -> int:
    options, files, failures = _TOUCH.parse(process), process.files, Failures(process)
    access, modify, follow = "a" in options, "m" in options, "h" not in options
    if (word := options.get("time")) is not None:
        chosen = choose(process, "--time", word, ("atime|access|use", "mtime|modify"))
        access, modify = access or chosen == "atime", modify or chosen == "mtime"
    atime, mtime = _chosen_times(process, options)
    if not options.operands:
        usage_error(process, "missing file operand")
    for path in options.operands:
        if path == "-":
            continue
        refusal = None
        if follow and "c" not in options:
            try:
                files.open(path)
            except OSError as error:
                refusal = None if error.errno == errno.EISDIR else error
        try:
            files.utime(
                path,
                atime if access or not modify else None,
                mtime if modify or not access else None,
                follow=follow,
            )
        except OSError as error:
            if refusal:
                failures.add(f"cannot touch {quoted(path)}", refusal)
            elif not ("c" in options and error.errno == errno.ENOENT):
                failures.add(f"setting times of {quoted(path)}", error)
    return failures.status


def _chosen_times(process: Process, options: Parsed) -> tuple[float, float]:
    if (stamp := options.get("t")) is not None:
        if "d" in options or "r" in options:
            usage_error(process, "cannot specify times from more than one source")
        when = _parse_stamp(stamp, process.now)
        if when is None:
            process.die(f"invalid date format {curly(stamp)}")
        return when, when
    times = process.now, process.now
    if (path := options.get("r")) is not None:
        with process.reporting(f"failed to get attributes of {quoted(path)}"):
            model = process.files.stat(path, follow="h" not in options)
        times = model.atime, model.mtime
    if (text := options.get("d")) is None:
        return times
    atime, mtime = (parse_date(text, base) for base in times)
    if atime is None or mtime is None:
        process.die(f"invalid date format {curly(text)}")
    return atime, mtime


def _parse_stamp(stamp: str, now: float) -> float | None:
    """[[CC]YY]MMDDhhmm[.ss]"""
    match = _STAMP.fullmatch(stamp)
    if match is None:
        return None
    year = int(match[1]) if match[1] else time.gmtime(now).tm_year
    if len(match[1] or "") == 2:
        year += 1900 if year >= 69 else 2000
    month, day, hour, minute, second = (int(part or 0) for part in match.groups()[1:])
    try:
        return datetime(year, month, day, hour, minute, tzinfo=UTC).timestamp() + second
    except ValueError:
        return None


def _make_node(
    process: Process, options: Parsed, path: str, kind: int, numbers: tuple[int, int] = (0, 0)
) -> None:
    files, spec = process.files, options.get("m")
    mode = 0o666 if spec is None else apply_mode(spec, 0o666, is_dir=False, umask=files.umask)
    if mode is None:
        process.die("invalid mode")
    if mode > 0o777:
        process.die("mode must specify only file permission bits")
    files.mknod(path, kind | mode, numbers)
    if spec is not None:
        files.chmod(path, mode)


@command("/usr/bin/mkfifo")
def mkfifo(process: Process) -> int:
    options, failures = _MKNOD.parse(process), Failures(process)
    if not options.operands:
        usage_error(process, "missing operand")
    for path in options.operands:
        try:
            _make_node(process, options, path, stat.S_IFIFO)
        except OSError as error:
            failures.add(f"cannot create fifo {quoted(path)}", error)
    return failures.status


@command("/usr/bin/mknod")
def mknod(process: Process) -> None:
    options = _MKNOD.parse(process)
    operands = options.operands
    if not operands:
        usage_error(process, "missing operand")
    wanted = 2 if operands[1:] and operands[1].startswith("p") else 4
    if len(operands) < wanted:
        hint = "\nSpecial files require major and minor device numbers." * (len(operands) == 2)
        usage_error(process, f"missing operand after {curly(operands[-1])}{hint}")
    if len(operands) > wanted:
        usage_error(process, f"extra operand {curly(operands[wanted])}")
    path, letter, *numbers = operands
    kind = _DEVICE_TYPES.get(letter[:1]) if numbers else stat.S_IFIFO
    if kind is None:
        usage_error(process, f"invalid device type {curly(letter)}")
    for half, text in zip(("major", "minor"), numbers, strict=False):
        if not re.fullmatch(r"0|[1-9][0-9]{0,5}", text):
            process.die(f"invalid {half} device number {curly(text)}")
    major, minor = map(int, numbers or (0, 0))
    with process.reporting(quoted_if_needed(path)):
        _make_node(process, options, path, kind, (major, minor))


@command("/usr/bin/mktemp")
def mktemp(process: Process) -> int:
    options, files = _MKTEMP.parse(process), process.files
    head, count, suffix = _template(process, options)
    random, refusal = process.machine.random(), fail(errno.EEXIST)
    for _ in range(_TEMPORARY_NAME_TRIES):
        letters = random.choices(string.ascii_letters + string.digits, k=count)
        path = head + "".join(letters) + suffix
        if files.find(path, follow=False):
            continue
        try:
            if "u" not in options and "d" in options:
                files.mkdir(path, 0o700)
            elif "u" not in options:
                files.open(path, mode=0o600, exclusive=True)
        except OSError as error:
            refusal = error
            break
        process.print(path)
        return 0
    if "q" not in options:
        kind, template = "directory" if "d" in options else "file", head + "X" * count + suffix
        process.warn(f"failed to create {kind} via template {curly(template)}: {refusal.strerror}")
    return 1


def _template(process: Process, options: Parsed) -> tuple[str, int, str]:
    """What comes before the X's, how many there are, and what follows."""
    if len(options.operands) > 1:
        usage_error(process, "too many templates")
    template = options.operands[0] if options.operands else "tmp.XXXXXXXXXX"
    if "suffix" in options and not template.endswith("X"):
        process.die(f"with --suffix, template {curly(template)} must end in X")
    end = template.rfind("X") + 1 or len(template)
    head, suffix = template[:end].rstrip("X"), options.get("suffix") or template[end:]
    if "/" in suffix:
        process.die(f"invalid suffix {curly(suffix)}, contains directory separator")
    count = end - len(head)
    if count < 3:
        process.die(f"too few X's in template {curly(template)}")
    process.machine.budget.spend(count)
    given, inherited = options.get("p") or options.get("tmpdir"), process.env.get("TMPDIR")
    if "t" in options:
        if "/" in template:
            process.die(f"invalid template, {curly(template)}, contains directory separator")
        head = join(inherited or given or "/tmp", head)
    elif not options.operands or "p" in options or "tmpdir" in options:
        if template.startswith("/"):
            process.die(
                f"invalid template, {curly(template)}; with --tmpdir, it may not be absolute"
            )
        head = join(given or inherited or "/tmp", head)
    return head, count, suffix
