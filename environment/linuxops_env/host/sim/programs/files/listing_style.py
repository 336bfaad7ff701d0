"""How ls prints a set of entries: names, the long format and columns."""

import re
import stat
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.inodes import BLOCK, Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.dates import format_time
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.files.attributes import full_time, is_device
from linuxops_env.host.sim.programs.files.formats import align
from linuxops_env.host.sim.programs.files.messages import (
    choose,
    curly,
    escaped,
    quoted,
    quoted_if_needed,
    usage_error,
)
from linuxops_env.host.sim.programs.files.sizes import BYTES, KIBIBYTES, chosen_scale

HALF_YEAR: Final = 31_556_952 / 2
_MONTHS: Final = "JanFebMarAprMayJunJulAugSepOctNovDec"
_FORMATS: Final = ("long|verbose", "commas", "across|horizontal", "vertical", "single-column")
_FORMAT_BY_OPTION: Final = {
    "m": "commas",
    "x": "across",
    "C": "vertical",
    **dict.fromkeys(("l", "g", "o", "n", "full-time"), "long"),
}
_TIMES: Final = ("atime|access|use", "ctime|status", "birth|creation")
_TIME_STYLES: Final = {"long-iso": "+%Y-%m-%d %H:%M", "iso": "+%Y-%m-%d \n%m-%d %H:%M"}
_MARKS: Final = {stat.S_IFDIR: "/", stat.S_IFLNK: "@", stat.S_IFIFO: "|", stat.S_IFSOCK: "="}
_INDICATORS: Final = ("none", "slash", "file-type", "classify")
WHEN: Final = ("always|yes|force", "never|no|none", "auto|tty|if-tty")
_QUOTING: Final[dict[str, Callable[[str], str]]] = {
    "literal": str,
    "shell": lambda name: quoted_if_needed(name, ""),
    "shell-always": quoted,
    "shell-escape": lambda name: quoted_if_needed(name, ""),
    "shell-escape-always": quoted,
    "c": lambda name: '"' + escaped(name, '\\"') + '"',
    "escape": lambda name: escaped(name, "\\ "),
    "locale": curly,
}


class Entry(NamedTuple):
    """`known` is false where only the name and type could be had."""

    name: str
    path: str
    inode: Inode
    known: bool = True


def short_time(when: float, now: float) -> str:
    return _short_time(when // 60 * 60, now - HALF_YEAR < when <= now)


@lru_cache(maxsize=256)
def _short_time(when: float, recent: bool) -> str:
    year, month, day, hour, minute = time.gmtime(when)[:5]
    date = f"{_MONTHS[month * 3 - 3 : month * 3]} {day:2}"
    return f"{date} {hour:02}:{minute:02}" if recent else f"{date}  {year}"


class Style:
    def __init__(self, process: Process, options: Parsed) -> None:
        self.process, self.options = process, options
        self.format = {"dir": "vertical", "vdir": "long"}.get(process.name, "single-column")
        self.quoting = "literal" if process.name == "ls" else "escape"
        self.time, self.time_style = "mtime", process.env.get("TIME_STYLE", "locale")
        self.indicators = "none"
        for key, value in options.given:
            self._take(key, value)
        scale = chosen_scale(process, options)
        self.size_scale, self.block_scale = scale or BYTES, scale or KIBIBYTES
        self.end = "\0" if "zero" in options else "\n"

    def _take(self, key: str, value: str) -> None:
        process = self.process
        if key in _FORMAT_BY_OPTION:
            self.format = _FORMAT_BY_OPTION[key]
            self.time_style = "full-iso" if key == "full-time" else self.time_style
        elif key == "format":
            self.format = choose(process, "--format", value, _FORMATS)
        elif (key == "1" and self.format != "long") or (key == "f" and self.format == "long"):
            self.format = "single-column"
        elif key in ("u", "c", "time"):
            word = {"u": "atime", "c": "ctime"}.get(key, value)
            self.time = choose(process, "--time", word, _TIMES).replace("birth", "btime")
        elif key == "time-style":
            self.time_style = value
        elif key in ("F", "classify"):
            if choose(process, "--classify", value or "always", WHEN) == "always":
                self.indicators = "classify"
        elif key in ("p", "file-type", "indicator-style"):
            word = "slash" if key == "p" else value or key
            self.indicators = choose(process, "--indicator-style", word, _INDICATORS)
        elif key in ("N", "Q", "b", "quoting-style"):
            word = {"N": "literal", "Q": "c", "b": "escape"}.get(key, value)
            self.quoting = choose(process, "--quoting-style", word, list(_QUOTING))

    def quote(self, name: str) -> str:
        name = _QUOTING[self.quoting](name)
        if not name.isprintable() and self.options.last_of("q", "show-control-chars") == "q":
            return "".join(char if char.isprintable() else "?" for char in name)
        return name

    def total(self, entries: list[Entry]) -> str:
        if self.format != "long" and "s" not in self.options:
            return ""
        blocks = sum([entry.inode.blocks for entry in entries if entry.known])
        return f"total {self.block_scale.show(blocks * BLOCK)}{self.end}"

    def render(self, entries: list[Entry], aligned_with: list[Entry]) -> str:
        """Columns are wide enough for the entries of `aligned_with` too, which are not printed."""
        if not entries:
            return ""
        self.process.machine.budget.spend(len(entries) * (8 if self.format == "long" else 1))
        everything = entries + aligned_with
        columns = self._leading_columns(everything)
        right = set(range(len(columns)))
        if self.format == "long":
            for column, is_right in self._long_columns(everything):
                right |= {len(columns)} if is_right else set()
                columns.append(column)
        elif "Z" in self.options:
            columns.append(["?"] * len(everything))
        if self.quoting == "literal" and self.indicators == "none" and "q" not in self.options:
            long = self.format == "long"
            cells = [self._name(e) if long and e.inode.is_link else e.name for e in everything]
        else:
            cells = [self._name(entry) for entry in everything]
        if columns:
            rows = list(zip(*columns, cells, strict=True))
            cells = [" ".join(r) for r in rows] if self.format == "commas" else align(rows, right)
        del cells[len(entries) :]
        if self.format in ("long", "single-column"):
            return self.end.join(cells) + self.end
        width = self._number("w", "line width", self.process.env.get("COLUMNS") or "80")
        if self.format == "commas" or not width:
            return _filled(cells, "," if self.format == "commas" else " ", width)
        self.process.machine.budget.spend(len(cells) * min(len(cells), width // 3) >> 3)
        return _grid(cells, width, self._number("T", "tab size", "8"), self.format == "across")

    def _number(self, key: str, what: str, default: str) -> int:
        text = self.options.get(key) or default
        if not re.fullmatch(r"[0-9]{1,18}", text):
            self.process.die(f"invalid {what}: {curly(text)}", 2)
        return int(text)

    def _leading_columns(self, entries: list[Entry]) -> list[list[str]]:
        columns, show = [], self.block_scale.show
        if "i" in self.options:
            columns.append([str(e.inode.ino) if e.known else "?" for e in entries])
        if "s" in self.options:
            columns.append([show(e.inode.blocks * BLOCK) if e.known else "?" for e in entries])
        return columns

    def _long_columns(self, entries: list[Entry]) -> list[tuple[list[str], bool]]:
        """Each column, and whether it is set right."""
        options, accounts = self.options, self.process.machine.accounts
        inodes = [entry.inode for entry in entries]
        columns = [
            (
                [stat.filemode(i.mode) + ("+" if i.acl or i.default_acl else "") for i in inodes],
                False,
            ),
            ([str(inode.nlink) for inode in inodes], True),
        ]
        users = self._owners([inode.uid for inode in inodes], accounts.user_name)
        if "g" not in options:
            columns.append((users, False))
        if "o" not in options and "G" not in options:
            columns.append((self._owners([i.gid for i in inodes], accounts.group_name), False))
        if "author" in options:
            columns.append((users, False))
        if "Z" in options:
            columns.append((["?"] * len(inodes), False))
        times = self._times([getattr(inode, self.time) for inode in inodes])
        columns += [(self._sizes(inodes), True), (times, False)]
        for index, entry in enumerate(entries):
            if not entry.known:
                for column, _ in columns[1:-1]:
                    column[index] = "?"
                columns[0][0][index] = columns[0][0][index][0] + "?" * 9
                times[index] = "?".rjust(len(times[index]))
        return columns

    def _owners(self, numbers: list[int], name_of: Callable[[int], str]) -> list[str]:
        """Names are set left, and bare numbers right."""
        names = {n: str(n) if "n" in self.options else name_of(n) for n in set(numbers)}
        width = max(map(len, names.values()))
        names = {n: name.rjust(width) if name == str(n) else name for n, name in names.items()}
        return [names[number] for number in numbers]

    def _sizes(self, inodes: list[Inode]) -> list[str]:
        show = str if self.size_scale is BYTES else self.size_scale.show
        minors = [
            len(str(inode.rdev[1])) for inode in inodes if not inode.size and is_device(inode)
        ]
        return [
            f"{inode.rdev[0]}, {inode.rdev[1]:{max(minors)}}"
            if minors and is_device(inode)
            else show(inode.size)
            for inode in inodes
        ]

    def _times(self, times: list[float]) -> list[str]:
        style, now = self.time_style.removeprefix("posix-"), self.process.now
        if style == "locale":
            return [short_time(when, now) for when in times]
        if style == "full-iso":
            return [full_time(when) for when in times]
        style = _TIME_STYLES.get(style, style)
        if not style.startswith("+"):
            valid = "full-iso", "long-iso", "iso", "locale"
            usage_error(
                self.process,
                f"invalid argument {curly(style)} for ‘time style’\nValid arguments are:\n"
                + "".join(f"  - [posix-]{name}\n" for name in valid)
                + "  - +FORMAT (e.g., +%H:%M) for a 'date'-style format",
                2,
            )
        self.process.machine.budget.spend(len(style) * len(times))
        old, _, recent = style[1:].partition("\n")
        return [
            format_time(recent if recent and now - HALF_YEAR < when <= now else old, when)
            for when in times
        ]

    def _name(self, entry: Entry) -> str:
        name, inode = self.quote(entry.name), entry.inode
        if not (inode.is_link and self.format == "long" and entry.known):
            return name + self._mark(inode)
        name += f" -> {self.quote(inode.target)}"
        if self.indicators in ("classify", "file-type"):
            referent = self.process.files.find(entry.path)
            name += self._mark(referent) if referent else ""
        return name

    def _mark(self, inode: Inode) -> str:
        if self.indicators == "none" or (self.indicators == "slash" and not inode.is_dir):
            return ""
        if inode.is_file:
            return "*" if self.indicators == "classify" and inode.mode & 0o111 else ""
        return _MARKS.get(stat.S_IFMT(inode.mode), "")


def _filled(cells: list[str], separator: str, width: int) -> str:
    parts, position = [cells[0]], len(cells[0])
    for cell in cells[1:]:
        fits = not width or position + len(cell) + 2 < width
        parts += [separator, " " if fits else "\n", cell]
        position = len(cell) + (position + 2 if fits else 0)
    return "".join(parts) + "\n"


def _grid(cells: list[str], width: int, tab: int, across: bool) -> str:
    """As many columns as fit, two spaces apart."""
    lengths = [len(cell) for cell in cells]
    for count in range(max(1, min(len(cells), -(-width // 3))), 0, -1):
        rows = -(-len(cells) // count)
        columns = (
            lengths[i::count] if across else lengths[i * rows : (i + 1) * rows]
            for i in range(count)
        )
        widths = [max(column, default=1) + 2 for column in columns]
        if sum(widths[:-1]) + max(3, widths[-1] - 2) < width:
            break
    lines = []
    for row in range(rows):
        line, position, start = "", 0, 0
        row_cells = cells[row * count : (row + 1) * count] if across else cells[row::rows]
        for cell, column_width in zip(row_cells, widths, strict=False):
            while position < start:
                use_tab = tab and start // tab > (position + 1) // tab
                line += "\t" if use_tab else " "
                position += tab - position % tab if use_tab else 1
            line, position, start = line + cell, position + len(cell), start + column_width
        lines.append(line + "\n")
    return "".join(lines)
