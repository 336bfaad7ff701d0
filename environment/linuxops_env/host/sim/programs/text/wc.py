"""wc."""

import codecs
import re
from typing import Final

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.libc.patterns import is_utf8_locale
from linuxops_env.host.sim.programs.files.messages import quoted
from linuxops_env.host.sim.programs.text.inputs import (
    TextFilter,
    display_width,
    read_all,
    records,
)

_WC: Final = Options(
    "l|lines w|words m|chars c|bytes L|max-line-length files0-from=", complete=True
)
_CONTROLS: Final = bytes([*range(9), *range(14, 32), 127])
_HIGH: Final = bytes(range(128, 256))
_SHAPES: Final = bytes(32 if byte in b"\t\n\v\f\r " else 120 for byte in range(256))
_WIDE_SPACE: Final = re.compile("[\xa0\u1680\u2000-\u200a\u202f\u205f\u2060\u3000]")
_STREAM_WIDTH: Final = 7


class _Count(TextFilter):
    def __init__(
        self, paths: list[str], keys: str, width: int, is_named: bool, is_utf8: bool
    ) -> None:
        super().__init__(paths, None)
        self.keys, self.width, self.is_named, self.is_utf8 = keys, width, is_named, is_utf8
        self.totals = dict.fromkeys("lwmcL", 0) if paths[1:] else {}
        self.reads_text = bool(keys.strip("lc"))

    def start_file(self, process: Process) -> None:
        self.counts = dict.fromkeys("lwmcL", 0)
        # The start of a character that the next piece completes.
        self.unfinished, self.last_shape, self.column = b"", b" ", 0
        fd, self.left = self.fd or 0, None
        if process.is_seekable(fd):
            # The zeros that end a large file are in no line or word, and need not be read.
            inode, start = process.inode_of(fd), process.tell(fd)
            self.left = 0 if self.keys == "c" else max(0, len(inode.data) - start)
            self.counts["c"] = self.counts["m"] = max(0, inode.size - start - self.left)
            self._limit_reading(process)

    def _limit_reading(self, process: Process) -> None:
        if self.left is not None:
            self.piece_bytes = min(self.left, type(self).piece_bytes)
        if self.left == 0:
            process.seek(self.fd or 0, process.inode_of(self.fd or 0).size)
            self.skip_file(process)

    def feed(self, process: Process, data: bytes) -> None:
        self.counts["l"] += data.count(b"\n")
        self.counts["c"] += len(data)
        if self.reads_text:
            self._count_text(process, data)
        if self.left is not None:
            self.left -= len(data)
            self._limit_reading(process)

    def _count_text(self, process: Process, data: bytes) -> None:
        budget, counts = process.machine.budget, self.counts
        budget.spend(len(data) >> 8)
        if not self.is_utf8 or data.isascii():
            counts["m"] += len(data)
            data, self.unfinished = data if self.is_utf8 else data.translate(None, _HIGH), b""
        else:
            budget.spend(len(data) >> 7)
            data = self.unfinished + data
            text, used = codecs.utf_8_decode(data, "ignore", False)
            counts["m"] += len(text)
            data, self.unfinished = _WIDE_SPACE.sub(" ", text).encode(), data[used:]
        shapes = self.last_shape + data.translate(_SHAPES, _CONTROLS)
        counts["w"], self.last_shape = counts["w"] + shapes.count(b" x"), shapes[-1:]
        if "L" in self.keys:
            text = data.translate(None, _CONTROLS + b"\v").decode()
            budget.spend(text.count("\n") >> 1 if text.isascii() else len(text) >> 2)
            first, *others = text.replace("\r", "\n").replace("\f", "\n").split("\n")
            lead = self.column % 8
            widths = [self.column - lead + display_width((" " * lead + first).expandtabs())]
            widths += [display_width(line.expandtabs()) for line in others]
            counts["L"], self.column = max(counts["L"], *widths), widths[-1]

    def end_file(self, process: Process) -> None:
        self.piece_bytes = type(self).piece_bytes
        self._show(process, self.counts, quoted(self.name) if "\n" in self.name else self.name)
        for key, total in self.totals.items():
            count = self.counts[key]
            self.totals[key] = max(total, count) if key == "L" else total + count

    def _show(self, process: Process, counts: dict[str, int], name: str) -> None:
        words = [f"{counts[key]:{self.width}}" for key in self.keys]
        process.print(" ".join([*words, name] if self.is_named else words))

    def finish(self, process: Process) -> int:
        if self.totals:
            self._show(process, self.totals, "total")
        return self.status


def _column_width(process: Process, paths: list[str]) -> int:
    """Wide enough for the total size, which is unknown for anything but a regular file."""
    least, size = 1, 0
    for path in paths:
        inode = process.inode_of(0) if path == "-" else process.files.find(path)
        if inode is not None and inode.is_file:
            size += inode.size
        elif inode is not None:
            least = _STREAM_WIDTH
    return max(least, len(str(size)))


@command("/usr/bin/wc")
def wc(process: Process) -> Routine | None:
    given = _WC.parse(process)
    keys = "".join(key for key in "lwmcL" if key in given) or "lwc"
    paths, listing = given.operands or ["-"], given.get("files0-from")
    if listing is not None:
        with process.reporting(f"cannot open {quoted(listing)} for reading"):
            paths = [decode(name) for name in records(process, read_all(process, listing), b"\0")]
        if not paths:
            return None
    is_single = len(keys) == len(paths) == 1
    width = 1 if is_single or listing == "-" else _column_width(process, paths)
    return _Count(paths, keys, width, bool(given.operands or listing), is_utf8_locale(process.env))
