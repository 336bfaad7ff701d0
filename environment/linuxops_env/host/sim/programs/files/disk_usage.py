"""du."""

import errno
import re
import sys
from typing import Final

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.inodes import BLOCK
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.dates import format_time
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.libc.patterns import compile_glob
from linuxops_env.host.sim.programs.files.attributes import full_time
from linuxops_env.host.sim.programs.files.messages import (
    Failures,
    choose,
    curly,
    quoted,
    usage_error,
)
from linuxops_env.host.sim.programs.files.sizes import BYTES, KIBIBYTES, chosen_scale, parse_size
from linuxops_env.host.sim.programs.files.walk import DENIED, Node, start_node, walk_tree

_DU = Options(
    """0|null a|all apparent-size block-size|B= bytes|b c|total D|H|dereference-args d|max-depth=
    files0-from= human-readable|h inodes kibibytes|k L|dereference l|count-links mebibytes|m
    P|no-dereference S|separate-dirs si s|summarize t|threshold= time=? time-style=
    X|exclude-from= exclude= x|one-file-system""",
    complete=True,
)
_TIME_STYLES: Final = {"long-iso": "+%Y-%m-%d %H:%M", "iso": "+%Y-%m-%d"}


class _Sum:
    __slots__ = ("newest", "size")

    def __init__(self, size: int = 0, newest: float = 0.0) -> None:
        self.size, self.newest = size, newest

    def add(self, other: "_Sum") -> None:
        self.size, self.newest = self.size + other.size, max(self.newest, other.newest)


class _Usage(Failures):
    def __init__(self, process: Process) -> None:
        super().__init__(process)
        options = self.options = _DU.parse(process)
        self.max_depth, self.threshold = self._max_depth(), self._threshold()
        self.scale = chosen_scale(process, options) or KIBIBYTES
        if "inodes" in options and not self.scale.human:
            self.scale = BYTES
        self.apparent = "apparent-size" in options or "bytes" in options
        word = options.get("time")
        times = ("atime|access|use", "ctime|status")
        self.time = choose(process, "--time", word, times) if word else "mtime"
        patterns = options.all("exclude")
        for path in options.all("X"):
            with process.reporting(path):
                patterns += text_lines(process.read_operand(path))
        self.excluded = [compile_glob(pattern) for pattern in patterns]
        self.seen: set[int] = set()
        self.total = _Sum()

    def _max_depth(self) -> int:
        process, options, text = self.process, self.options, self.options.get("d")
        if text is not None and not re.fullmatch("[0-9]{1,18}", text):
            usage_error(process, f"invalid maximum depth {curly(text)}")
        if "s" not in options:
            return sys.maxsize if text is None else int(text)
        if "a" in options:
            usage_error(process, "cannot both summarize and show all entries")
        if text is not None and int(text):
            usage_error(process, f"warning: summarizing conflicts with --max-depth={int(text)}")
        if text is not None:
            process.warn("warning: summarizing is the same as using --max-depth=0")
        return 0

    def _threshold(self) -> int:
        text = self.options.get("t") or "0"
        size = parse_size(text.removeprefix("-").removeprefix("+"))
        if size is None:
            self.process.die(f"invalid -t argument {quoted(text)}")
        return -size if text[0] == "-" else size

    def run(self) -> None:
        process, paths = self.process, self.options.operands or ["."]
        if (source := self.options.get("files0-from")) is not None:
            with process.reporting(f"cannot open {quoted(source)} for reading"):
                paths = [name for name in decode(process.read_operand(source)).split("\0") if name]
        for path in paths:
            if path:
                self._measure(re.sub("//+$", "/", path))
            else:
                self.add("invalid zero-length file name")
        if "c" in self.options:
            self._print(self.total, "total")

    def _measure(self, path: str) -> None:
        options, files = self.options, self.process.files
        links = options.last_of("P", "D", "L") or "P"
        try:
            top = start_node(files, path, follow=links != "P")
        except OSError as error:
            self.add(f"cannot access {quoted(path)}", error)
            return
        shows_files, separate = "a" in options, "S" in options
        open_directories: list[_Sum] = []
        for node in walk_tree(files, top, self._unreadable, follow=links == "L", revisit=True):
            if node.leaving:
                amount = open_directories.pop()
            elif self._counts(node, top, links):
                amount = self._amount(node)
                self.total.add(amount)
                if node.inode.is_dir:
                    open_directories.append(amount)
                    continue
            else:
                node.pruned = True
                continue
            if open_directories and not (node.leaving and separate):
                open_directories[-1].add(amount)
            shown = node.depth <= self.max_depth and (node.leaving or shows_files or not node.depth)
            if shown and self._within_threshold(amount.size):
                self._print(amount, node.path)

    def _counts(self, node: Node, top: Node, links: str) -> bool:
        inode = node.inode
        self.process.machine.budget.spend(2 + len(self.excluded) * (1 + node.depth))
        if self.excluded and self._is_excluded(node.path):
            return False
        if node.hidden:
            self.add(f"cannot access {quoted(node.path)}", DENIED)
            return False
        if inode.is_link and (links == "L" or (links == "D" and node is top)):
            self.add(f"cannot access {quoted(node.path)}")
            return False
        if inode.ino in self.seen or (inode.dev != top.inode.dev and "x" in self.options):
            return False
        if "l" not in self.options:
            self.seen.add(inode.ino)
        return True

    def _is_excluded(self, path: str) -> bool:
        """A pattern may match from the start of any component."""
        tails = [path, *(path[slash.end() :] for slash in re.finditer("/", path))]
        return any(matches(tail) for matches in self.excluded for tail in tails)

    def _amount(self, node: Node) -> _Sum:
        inode = node.inode
        size = inode.size if self.apparent else inode.blocks * BLOCK
        return _Sum(1 if "inodes" in self.options else size, getattr(inode, self.time))

    def _within_threshold(self, size: int) -> bool:
        return size >= self.threshold if self.threshold >= 0 else size <= -self.threshold

    def _unreadable(self, node: Node, error: OSError) -> None:
        if error.errno != errno.ELOOP:
            self.add(f"cannot read directory {quoted(node.path)}", error)

    def _print(self, amount: _Sum, path: str) -> None:
        cells = [self.scale.show(amount.size), path]
        if "time" in self.options:
            style = self.options.get("time-style") or "long-iso"
            if not style.startswith("+"):
                style = choose(self.process, "time style", style, ("full-iso", *_TIME_STYLES))
            layout = _TIME_STYLES.get(style, style)[1:]
            when = amount.newest
            cells.insert(1, full_time(when) if style == "full-iso" else format_time(layout, when))
        self.process.write("\t".join(cells) + ("\0" if "0" in self.options else "\n"))


@command("/usr/bin/du")
def du(process: Process) -> int:
    usage = _Usage(process)
    usage.run()
    return usage.status
