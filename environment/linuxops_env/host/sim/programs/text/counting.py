"""wc."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import Failures, quoted_if_needed
from linuxops_env.host.sim.programs.text.inputs import (
    display_width,
    is_stream,
    read_all,
    read_or_die,
    records,
)

_WC: Final = Options(
    "l|lines w|words m|chars c|bytes L|max-line-length files0-from=", complete=True
)
_CONTROLS: Final = bytes([*range(9), *range(14, 32), 127])
_STREAM_WIDTH: Final = 7


@command("/usr/bin/wc")
def wc(process: Process) -> int:
    given, failures = _WC.parse(process), Failures(process)
    keys = [key for key in "lwmcL" if key in given] or ["l", "w", "c"]
    paths, listing = given.operands or ["-"], given.get("files0-from")
    if listing is not None:
        paths = [decode(name) for name in records(process, read_or_die(process, listing), b"\0")]
    single = len(keys) == len(paths) == 1
    width = 1 if single or listing == "-" else _column_width(process, paths)
    rows = []
    for path in paths:
        try:
            counts = _counts(process, path, keys)
        except OSError as error:
            failures.add(quoted_if_needed(path), error)
            if not isinstance(error, IsADirectoryError):
                continue
            counts = [0] * len(keys)
        rows.append(counts)
        named = [path] if given.operands or listing else []
        process.print(" ".join([*(f"{count:{width}}" for count in counts), *named]))
    if len(paths) > 1:
        columns = zip([0] * len(keys), *rows, strict=True)
        totals = ((max if key == "L" else sum)(c) for key, c in zip(keys, columns, strict=True))
        process.print(" ".join(f"{total:{width}}" for total in totals) + " total")
    return failures.status


def _column_width(process: Process, paths: list[str]) -> int:
    """Wide enough for the total size, which is unknown for anything but a regular file."""
    least, size = 1, 0
    for path in paths:
        inode = None if is_stream(path) else process.files.find(path)
        if inode is not None and inode.is_file:
            size += inode.size
        elif inode is not None or is_stream(path):
            least = _STREAM_WIDTH
    return max(least, len(str(size)))


def _counts(process: Process, path: str, keys: list[str]) -> list[int]:
    inode = None if is_stream(path) else process.files.stat(path)
    if inode is not None and inode.is_file:
        # The zeros that end a large file are in no line or word, and need not be read.
        data = process.files.read(path, 0, len(inode.data))
        zeros = inode.size - len(data)
    else:
        data, zeros = read_all(process, path), 0
    return [_count(process, data, key) + zeros * (key in "mc") for key in keys]


def _count(process: Process, data: bytes, key: str) -> int:
    if key in "lc":
        return data.count(b"\n") if key == "l" else len(data)
    process.machine.budget.spend(len(data) >> (2 if key == "L" else 5))
    if key == "m":
        return len(data.decode(errors="ignore"))
    text = data.translate(None, _CONTROLS).decode(errors="ignore")
    if key == "w":
        return len(text.split())
    return max(display_width(line.expandtabs()) for line in re.split("[\n\r\f]", text))
