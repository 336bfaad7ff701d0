"""What rsync prints."""

import posixpath
import re
import stat
from collections import Counter
from typing import Final

from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.libc.dates import format_time
from linuxops_env.host.sim.programs.files.rsync.settings import Settings

NEW: Final = "+" * 9
SAME: Final = "." * 9
_KINDS: Final = {"f": "reg", "d": "dir", "L": "link", "D": "dev", "S": "special"}


def kind_of(inode: Inode) -> str:
    return {"-": "f", "d": "d", "l": "L", "c": "D", "b": "D"}.get(stat.filemode(inode.mode)[0], "S")


def _printable(text: str) -> str:
    return re.sub("[\0-\x08\n-\x1f]", lambda match: f"\\#{ord(match[0]):03o}", text)


class Report:
    """Messages overtake the lines about files, which go round by way of the sender.

    `sent` and `received` follow the protocol's main costs, and so are near the real counts.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings, self.process, self.info = settings, settings.process, settings.info
        given = settings.given
        self.format = given.get("out-format") or ("%i %n%L" if settings.itemizes else "%n%L")
        if set(re.findall("%(.)", self.format)) - set("inLlf%"):
            self.process.unsupported(f"the format {self.format!r}")
        self.has_errors, self.lines = False, list[str]()
        self.sent, self.received, self.total, self.moved, self.count = 19, 12, 0, 0, 0
        self.listed, self.created, self.deleted = Counter[str](), Counter[str](), Counter[str]()

    def full(self, path: str) -> str:
        return f'"{posixpath.normpath(self.settings.target.absolute(path or "."))}"'

    def full_source(self, path: str) -> str:
        return f'"{posixpath.normpath(self.settings.source.absolute(path or "."))}"'

    def error(self, role: str, text: str) -> None:
        self.has_errors = True
        self.process.eprint(f"rsync: [{role}] {text}" if role else text)

    def message(self, text: str) -> None:
        if "q" not in self.settings.given:
            self.process.print(_printable(text))

    def remote_message(self, text: str) -> None:
        self.received += 5 + len(text)
        self.message(text)

    def flush(self) -> None:
        self.process.write("".join(self.lines))
        self.lines = []

    def number(self, value: float, places: int = 0) -> str:
        level = len(self.settings.given.all("h"))
        base, power = 1000 if level == 1 else 1024, 0
        while level and value >= base and power < 5:
            value, power = value / base, power + 1
        return f"{value:.2f}{'KMGTP'[power - 1]}" if power else f"{value:,.{places}f}"

    def note_listed(self, name: str, inode: Inode) -> None:
        self.listed[kind_of(inode)] += 1
        self.total += inode.size if inode.is_file or inode.is_link else 0
        self.sent += 12 + len(posixpath.basename(name)) + (inode.size if inode.is_link else 0)
        self.received += inode.is_dir and name != "."

    def listing(self, name: str, inode: Inode) -> None:
        when = format_time("%Y/%m/%d %H:%M:%S", inode.mtime)
        link = f" -> {inode.target}" if inode.is_link and "l" in self.settings.on else ""
        self.message(
            f"{stat.filemode(inode.mode)} {self.number(inode.size):>14} {when} {name}{link}"
        )

    def _line(self, changes: str, name: str, inode: Inode, link: str) -> str:
        fields = {"i": changes, "n": name + "/" * inode.is_dir, "f": name, "L": link, "%": "%"}
        fields["l"] = str(inode.size)
        return _printable(re.sub("%(.)", lambda match: fields[match[1]], self.format))

    def removed(self, name: str, inode: Inode) -> None:
        self.deleted[kind_of(inode)] += 1
        if self.info["del"] and "%i" in self.format:
            self.remote_message(self._line("*deleting  ", name, inode, ""))
        elif self.info["del"]:
            self.remote_message(f"deleting {name}{'/' * inode.is_dir}")

    def item(self, action: str, changes: str, name: str, inode: Inode, twin: str = "") -> None:
        """`action` is `>` for sent, `c` for made, `h` for hard-linked and `.` for left in place."""
        is_changed, itemizes = changes != SAME, "%i" in self.format
        self.created[kind_of(inode)] += changes == NEW
        if is_changed or action == ">":
            self.sent, self.received = self.sent + 3, self.received + 3 + 3 * inode.is_dir
        is_shown = (
            action == ">"
            or bool(twin)
            or (is_changed and (itemizes or action != "." or inode.is_dir))
        )
        if self.info["name"] and (
            is_shown or (itemizes and max(self.settings.itemizes, self.info["name"]) > 1)
        ):
            link = f" => {twin}" if twin else f" -> {inode.target}" if inode.is_link else ""
            changes = changes if is_changed or action == ">" else " " * len(SAME)
            action = "<" if action == ">" and self.settings.pushes else action
            self.lines.append(
                self._line(action + kind_of(inode) + changes, name, inode, link) + "\n"
            )
        elif self.info["name"] > 1 and not inode.is_dir:
            self.remote_message(name + " is uptodate" * (not is_changed))

    def transferred(self, size: int, position: int) -> None:
        self.count, self.moved = self.count + 1, self.moved + size
        if not self.settings.is_dry:
            self.sent, self.received = self.sent + 40 + size + 4 * (size >> 15), self.received + 16
            self.progress(size, position)

    def progress(self, size: int, position: int) -> None:
        """Copying takes no time, so there is no rate to show."""
        if level := self.info["progress"]:
            done, whole = (size, size) if level == 1 else (self.moved, self.total)
            text = f"\r{self.number(done):>15} {100 * done // whole if whole else 100:3}%"
            left = f"{self.listed.total() - position}/{self.listed.total()}"
            self.lines.append(f"{text}    0.00kB/s    0:00:00 (xfr#{self.count}, to-chk={left})")
            self.lines.append("\n" * (level == 1))

    def _tally(self, label: str, counts: Counter[str]) -> str:
        parts = ", ".join(
            f"{word}: {counts[kind]:,}" for kind, word in _KINDS.items() if counts[kind]
        )
        return f"Number of {label}: {counts.total():,}{parts and f' ({parts})'}"

    def summary(self) -> None:
        number, is_dry, traffic = self.number, self.settings.is_dry, self.sent + self.received
        if self.settings.pulls:
            self.sent, self.received = self.received, self.sent
        if self.info["progress"] > 1:
            self.progress(0, self.listed.total())
            self.lines.append("\n")
        if self.info["stats"] > 1:
            rows = [
                "",
                self._tally("files", self.listed),
                self._tally("created files", self.created),
                self._tally("deleted files", self.deleted),
                f"Number of regular files transferred: {self.count:,}",
                f"Total file size: {number(self.total)} bytes",
                f"Total transferred file size: {number(self.moved)} bytes",
                f"Literal data: {number(0 if is_dry else self.moved)} bytes",
                "Matched data: 0 bytes",
                "File list size: 0",
                "File list generation time: 0.001 seconds",
                "File list transfer time: 0.000 seconds",
                f"Total bytes sent: {number(self.sent)}",
                f"Total bytes received: {number(self.received)}",
            ]
            self.lines += [f"{row}\n" for row in rows]
        if self.info["stats"]:
            self.lines.append(
                f"\nsent {number(self.sent)} bytes  received {number(self.received)} bytes  "
                f"{number(2 * traffic, 2)} bytes/sec\ntotal size is {number(self.total)}  "
                f"speedup is {self.total / traffic:,.2f}{' (DRY RUN)' * is_dry}\n"
            )
        self.flush()
