"""truncate, fallocate, shred and sync."""

import errno
import operator
import re
from collections.abc import Callable
from typing import Final

from linuxops_env.host.formats.acl import READ, WRITE
from linuxops_env.host.sim.kernel.files import MAX_FILE_SIZE
from linuxops_env.host.sim.kernel.inodes import BLOCK, Inode, fail
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import (
    Failures,
    base_name,
    choose,
    curly,
    quoted,
    quoted_if_needed,
    usage_error,
)
from linuxops_env.host.sim.programs.files.sizes import parse_size

_TRUNCATE = Options("c|no-create o|io-blocks r|reference= s|size=", complete=True)
_FALLOCATE = Options("l|length= o|offset= x|posix v|verbose")
_SHRED = Options("f|force n|iterations= s|size= u remove=? v|verbose x|exact z|zero")
_SYNC = Options("d|data f|file-system", complete=True)
_ADJUSTMENTS: Final[dict[str, Callable[[int, int], int]]] = {
    "": lambda size, amount: amount,
    "+": operator.add,
    "-": lambda size, amount: max(0, size - amount),
    "<": min,
    ">": max,
    "/": lambda size, amount: size // amount * amount,
    "%": lambda size, amount: -(-size // amount) * amount,
}
_FRACTIONAL_SIZE: Final = re.compile(r"([0-9]{1,19})(?:\.([0-9]{1,9}))?([kmgtpe](?:i?b)?)?", re.I)


def _open_to_rewrite(process: Process, path: str, *, create: bool = True) -> Inode:
    if not create:
        process.files.stat(path)
    inode = process.files.open(path)
    if inode.is_protected:
        raise fail(errno.EPERM)
    return inode


@command("/usr/bin/truncate")
def truncate(process: Process) -> int:
    options, files, failures = _TRUNCATE.parse(process), process.files, Failures(process)
    if "s" not in options and "r" not in options:
        usage_error(process, "you must specify either ‘--size’ or ‘--reference’")
    sign, amount = _size_change(process, options.get("s") if "s" in options else "+0")
    if "r" in options and not sign:
        usage_error(process, "you must specify a relative ‘--size’ with ‘--reference’")
    if not options.operands:
        usage_error(process, "missing file operand")
    model = None
    if (reference := options.get("r")) is not None:
        with process.reporting(f"cannot stat {quoted(reference)}"):
            model = files.stat(reference)
    for path in options.operands:
        try:
            inode = _open_to_rewrite(process, path, create="c" not in options)
        except OSError as error:
            if not ("c" in options and error.errno == errno.ENOENT):
                failures.add(f"cannot open {quoted(path)} for writing", error)
            continue
        size = _ADJUSTMENTS[sign]((model or inode).size, amount * (BLOCK if "o" in options else 1))
        try:
            if not inode.is_file:
                raise fail(errno.EINVAL)
            files.resize(inode, size)
        except OSError as error:
            failures.add(f"failed to truncate {quoted(path)} at {size} bytes", error)
    return failures.status


def _size_change(process: Process, given: str | None) -> tuple[str, int]:
    text = (given or "").strip()
    sign = text[:1] if text[:1] in _ADJUSTMENTS else ""
    amount = parse_size(text[len(sign) :])
    if amount is None:
        process.die(f"Invalid number: {curly(text.lstrip('<>/%'))}")
    if sign in ("/", "%") and not amount:
        process.die("division by zero")
    return sign, amount


def _fractional_size(text: str) -> int | None:
    """util-linux also takes `1.5G`."""
    match = _FRACTIONAL_SIZE.fullmatch(text)
    if match is None or (match[2] and not match[3]):
        return None
    fraction, suffix = match[2] or "", match[3] or ""
    unit = parse_size("1" + suffix.upper().replace("I", "i")) or 0
    return int(match[1] + fraction) * unit // int("1" + "0" * len(fraction))


@command("/usr/bin/fallocate")
def fallocate(process: Process) -> None:
    options = _FALLOCATE.parse(process)
    if not options.operands:
        process.die("no filename specified")
    if len(options.operands) > 1:
        usage_error(process, "unexpected number of arguments")
    if "l" not in options:
        process.die("no length argument specified")
    path, length = options.operands[0], _fractional_size(options.get("l") or "")
    offset = _fractional_size(options.get("o") or "0")
    if not length or offset is None:
        process.die(f"invalid {'offset' if length else 'length'} value specified")
    with process.reporting(f"cannot open {path}"):
        inode = _open_to_rewrite(process, path)
    with process.reporting("fallocate failed"):
        if not inode.is_file or offset + length > MAX_FILE_SIZE:
            raise fail(errno.EFBIG if inode.is_file else errno.ENODEV)
        if offset > inode.size:
            process.files.resize(inode, offset)
        process.files.reserve(inode, offset, length)


@command("/usr/bin/shred")
def shred(process: Process) -> int:
    options, failures = _SHRED.parse(process), Failures(process)
    passes = options.get("n") or "3"
    if not re.fullmatch("[0-9]{1,9}", passes):
        process.die(f"invalid number of passes: {curly(passes)}")
    if "s" in options and parse_size(options.get("s") or "") is None:
        process.die(f"invalid file size: {curly(options.get('s') or '')}")
    if not options.operands:
        usage_error(process, "missing file operand")
    process.machine.budget.spend(int(passes))
    patterns = ["random"] * int(passes) + ["000000"] * ("z" in options)
    for path in options.operands:
        step = "failed to open for writing"
        try:
            if (
                "f" in options
                and process.files.find(path)
                and not process.files.access(path, WRITE)
            ):
                process.files.chmod(path, 0o200)
            inode = _open_to_rewrite(process, path, create=False)
            step = "error writing"
            _overwrite(process, options, path, inode, patterns)
            if "u" in options or "remove" in options:
                step = "failed to remove"
                process.files.resize(inode, 0)
                _erase_name(process, options, path)
        except OSError as error:
            failures.add(f"{quoted_if_needed(path)}: {step}", error)
    return failures.status


def _overwrite(
    process: Process, options: Parsed, path: str, inode: Inode, patterns: list[str]
) -> None:
    """Only the last pass leaves a trace, so only that one is written."""
    size = parse_size(options.get("s") or "")
    if size is None:
        size = inode.size if "x" in options else -(-inode.size // BLOCK) * BLOCK
    if not size or not patterns:
        return
    for number, pattern in enumerate(patterns if "v" in options else (), 1):
        process.warn(f"{quoted_if_needed(path)}: pass {number}/{len(patterns)} ({pattern})...")
    process.machine.budget.spend_bytes(size)
    content = bytes(size) if "z" in options else process.machine.random().randbytes(size)
    process.files.write_at(inode, 0, content)


def _erase_name(process: Process, options: Parsed, path: str) -> None:
    how = choose(
        process, "--remove", options.get("remove") or "wipesync", ("unlink", "wipe", "wipesync")
    )
    notes, name, old = [f"{quoted_if_needed(path)}: removing"], base_name(path), path
    for length in range(0 if how == "unlink" else len(name), 0, -1):
        new = path.removesuffix(name) + "0" * length
        notes.append(f"{quoted_if_needed(old)}: renamed to {new}")
        old = new
    process.files.unlink(path)
    for note in [*notes, f"{quoted_if_needed(path)}: removed"] if "v" in options else ():
        process.warn(note)


@command("/usr/bin/sync")
def sync(process: Process) -> int:
    """Every write is on the disk at once, so this only checks its operands."""
    options, files, failures = _SYNC.parse(process), process.files, Failures(process)
    if "d" in options and not options.operands:
        process.die("--data needs at least one argument")
    for path in options.operands:
        try:
            inode = files.stat(path)
            if not (files.allows(inode, READ) or files.allows(inode, WRITE)):
                raise fail(errno.EACCES)
        except OSError as error:
            failures.add(f"error opening {quoted(path)}", error)
    return failures.status
