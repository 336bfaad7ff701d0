"""ls, dir and vdir: which entries are listed, and in what order."""

import re
from collections.abc import Callable
from contextlib import suppress
from operator import itemgetter
from typing import Any, Final

from linuxops_env.host.formats.acl import EXECUTE
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.paths import permits
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.libc.patterns import glob_match
from linuxops_env.host.sim.programs.files.listing_style import WHEN, Entry, Style
from linuxops_env.host.sim.programs.files.messages import (
    Failures,
    choose,
    join,
    quoted,
    quoted_if_needed,
)
from linuxops_env.host.sim.programs.files.walk import DENIED

_LS = Options(
    """a|all A|almost-all author b|escape block-size= B|ignore-backups c C color=? d|directory
    D|dired f F classify=? file-type format= full-time g group-directories-first G|no-group
    human-readable|h si H|dereference-command-line dereference-command-line-symlink-to-dir hide=
    hyperlink=? indicator-style= i|inode I|ignore= k|kibibytes l L|dereference m
    n|numeric-uid-gid N|literal o p q|hide-control-chars show-control-chars Q|quote-name
    quoting-style= r|reverse R|recursive s|size S sort= time= time-style= t T|tabsize= u U v
    w|width= x X Z|context zero 1""",
    complete=True,
    usage_status=2,
)
_SORTS: Final = ("none", "time", "size", "extension", "version", "width")
_SORT_BY_OPTION: Final = {
    "U": "none",
    "f": "none",
    "t": "time",
    "S": "size",
    "X": "extension",
    "v": "version",
}
_SUFFIX: Final = re.compile(r"\.[A-Za-z~][A-Za-z0-9~]*")


def _version_parts(text: str) -> list[tuple[list[int], int]]:
    """Debian's order: a tilde before the end, then letters, then the rest; digits by value."""
    return [
        (
            [-1 if c == "~" else ord(c) + (0 if c.isalpha() else 256) for c in letters] + [0],
            int(digits or 0),
        )
        for letters, digits in re.findall(r"([^0-9]*)([0-9]*)", text)
    ]


def _version_key(name: str) -> tuple[object, ...]:
    stem = name
    while (dot := stem.rfind(".")) > 0 and _SUFFIX.fullmatch(stem, dot):
        stem = stem[:dot]
    rank = name != ".", name != "..", name[0] != "."
    return rank, _version_parts(stem), _version_parts(name)


class _Listing(Failures):
    def __init__(self, process: Process) -> None:
        super().__init__(process)
        options = self.options = _LS.parse(process)
        style = self.style = Style(process, options)
        self._refuse_unmodelled()
        self.long, self.started = style.format == "long", False
        self.dots = options.last_of("a", "A", "f")
        self.ignored = options.all("I") + ["*~", ".*~"] * ("B" in options)
        self.ignored += [] if self.dots else options.all("hide")
        key = options.last_of("sort", *_SORT_BY_OPTION)
        if key == "sort":
            self.order = choose(process, "--sort", options.get(key) or "", _SORTS)
        else:
            by_time = style.time != "mtime" and not self.long
            self.order = _SORT_BY_OPTION[key] if key else "time" if by_time else "name"
        self.needs_status = (
            self.long or self.order in ("time", "size") or "s" in options or "i" in options
        )

    def _refuse_unmodelled(self) -> None:
        process, options = self.process, self.options
        if "D" in options:
            process.unsupported("--dired")
        # With no terminal named, ls prints no colours even when it is told to.
        colours = any(map(process.env.get, ("LS_COLORS", "COLORTERM")))
        colours |= process.env.get("TERM", "dumb") != "dumb"
        for key in ("color", "hyperlink"):
            if key in options:
                when = choose(process, f"--{key}", options.get(key) or "always", WHEN)
                if when == "always" and (colours or key == "hyperlink"):
                    process.unsupported(f"--{key}=always")

    def run(self) -> None:
        options, paths = self.options, self.options.operands or ["."]
        entries = self._sorted([entry for entry in map(self._operand, paths) if entry])
        directories = [] if "d" in options else [e for e in entries if e.inode.is_dir]
        plain = entries if "d" in options else [e for e in entries if not e.inode.is_dir]
        if plain:
            self.process.write(self.style.render(plain, directories) + "\n" * bool(directories))
        headed, recursive = len(paths) > 1 or "R" in options, "R" in options
        pending: list[tuple[Entry, tuple[int, ...]]] = [(d, ()) for d in reversed(directories)]
        while pending:
            directory, above = pending.pop()
            if directory.inode.ino in above:
                name = quoted_if_needed(directory.path)
                self.add(f"{name}: not listing already-listed directory", status=2)
                continue
            inside = self._list(directory.path, headed, 1 if above else 2)
            if recursive:
                above = (*above, directory.inode.ino)
                pending += [
                    (entry, above)
                    for entry in reversed(inside)
                    if entry.inode.is_dir and entry.name not in (".", "..")
                ]

    def _operand(self, path: str) -> Entry | None:
        files, options = self.process.files, self.options
        try:
            inode = files.stat(path, follow="L" in options or "H" in options)
            if inode.is_link and (
                "dereference-command-line-symlink-to-dir" in options
                or not (self.long or "d" in options or self.style.indicators == "classify")
            ):
                with suppress(FileNotFoundError):
                    referent = files.stat(path)
                    inode = referent if referent.is_dir else inode
        except OSError as error:
            self.add(f"cannot access {quoted(path)}", error, 2)
            return None
        return Entry(path, path, inode)

    def _list(self, path: str, headed: bool, status: int) -> list[Entry]:
        try:
            entries = self._sorted(self._entries(path))
        except OSError as error:
            self.add(f"cannot open directory {quoted(path)}", error, status)
            return []
        style = self.style
        heading = "\n" * self.started + f"{style.quote(path)}:\n" if headed else ""
        self.process.write(heading + style.total(entries) + style.render(entries, []))
        self.started = True
        return entries

    def _entries(self, path: str) -> list[Entry]:
        files, prefix = self.process.files, join(path, "")
        directory = files.stat(path)
        found = files.entries(directory)
        if self.dots is None:
            found = [pair for pair in found if pair[0][0] != "."]
        elif self.dots != "A":
            found = [(".", directory), ("..", files.find(prefix + "..") or directory), *found]
        if self.ignored:
            self.process.machine.budget.spend(len(found) * len(self.ignored))
            found = [pair for pair in found if not self._is_ignored(pair[0])]
        entries = [Entry(name, prefix + name, inode) for name, inode in found]
        if not permits(files.cred, directory, EXECUTE):
            for name, _ in found if self.needs_status else ():
                self.add(f"cannot access {quoted(name if path == '.' else prefix + name)}", DENIED)
            return [entry._replace(known=False) for entry in entries]
        if "L" in self.options:
            return [self._followed(entry) if entry.inode.is_link else entry for entry in entries]
        return entries

    def _is_ignored(self, name: str) -> bool:
        return any(
            (name[0] != "." or pattern.startswith(".")) and glob_match(pattern, name)
            for pattern in self.ignored
        )

    def _followed(self, entry: Entry) -> Entry:
        try:
            return entry._replace(inode=self.process.files.stat(entry.path))
        except OSError as error:
            if self.needs_status or "R" in self.options:
                self.add(f"cannot access {quoted(entry.path.removeprefix('./'))}", error)
            return entry._replace(known=False)

    def _sorted(self, entries: list[Entry]) -> list[Entry]:
        if self.order == "none" or len(entries) < 2:
            return entries
        is_ascii = all(entry.name.isascii() for entry in entries)
        entries.sort(key=itemgetter(0) if is_ascii else lambda entry: encode(entry.name))
        if self.order != "name":
            self.process.machine.budget.spend(len(entries) * (20 if self.order == "version" else 1))
            entries.sort(key=self._sort_key())
        if "r" in self.options:
            entries.reverse()
        if "group-directories-first" in self.options:
            entries.sort(key=lambda entry: not self.process.files.is_dir(entry.path))
        return entries

    def _sort_key(self) -> Callable[[Entry], Any]:
        keys: dict[str, Callable[[Entry], Any]] = {
            "time": lambda entry: -getattr(entry.inode, self.style.time),
            "size": lambda entry: -entry.inode.size,
            "extension": lambda entry: entry.name[entry.name.rfind(".") :] * ("." in entry.name),
            "version": lambda entry: _version_key(entry.name),
            "width": lambda entry: len(entry.name),
        }
        return keys[self.order]


@command("/usr/bin/ls", "/usr/bin/dir", "/usr/bin/vdir")
def ls(process: Process) -> int:
    listing = _Listing(process)
    listing.run()
    return listing.status
