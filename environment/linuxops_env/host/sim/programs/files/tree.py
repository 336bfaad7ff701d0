"""tree."""

import json
import re
import stat
from dataclasses import dataclass, field
from typing import Final

from linuxops_env.host.sim.kernel.accounts import read_accounts
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.dates import format_time
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.libc.patterns import glob_match, is_utf8_locale
from linuxops_env.host.sim.programs.files.messages import join
from linuxops_env.host.sim.programs.text.versions import version_key

_TREE: Final = Options(
    "a d l f x L= P= I= o= q N Q p u g s h D F v t c U r i n C J ignore-case matchdirs metafirst "
    "prune noreport charset= filelimit= si du timefmt= inodes dirsfirst filesfirst sort="
)
_ORDERS: Final = {"v": "version", "t": "mtime", "c": "ctime", "U": "none"}
_LINES: Final = ("├── ", "└── ", "│\xa0\xa0 ", "    ")
_ASCII_LINES: Final = ("|-- ", "`-- ", "|   ", "    ")
_TYPES: Final = {
    "d": ("directory", "/", "01;34"), "l": ("link", "", "01;36"), "p": ("fifo", "|", "40;33"),
    "s": ("socket", "=", "01;35"), "c": ("char", "", "40;33;01"), "b": ("block", "", "40;33;01"),
    "-": ("file", "", "00"),
}  # fmt: skip
_HALF_YEAR: Final = 6 * 31 * 86400
_MAX_DEPTH: Final = 100


@dataclass
class _Entry:
    """`behind` is what a link leads to, and otherwise the file itself."""

    name: str
    path: str
    inode: Inode
    behind: Inode | None
    size: int
    children: list["_Entry"] = field(default_factory=list)
    problem: str = ""

    @property
    def is_dir(self) -> bool:
        return self.behind is not None and self.behind.is_dir


def _human(size: int, base: int) -> str:
    if size < base:
        return f"{size:4}"
    power = 1
    while size >= base * base:
        size, power = size // base, power + 1
    unit = ("BKMGTPEZY" if base == 1024 else "dkMGTPEZY")[power]
    return f"{size / base:3.{int(size // base < 10)}f}{unit}"


class _Tree:
    def __init__(self, process: Process, given: Parsed) -> None:
        self.process, self.given, self.files = process, given, process.files
        level, limit = given.get("L") or str(2**30), given.get("filelimit") or "0"
        digits = re.match("[0-9]{1,10}", level)
        if digits is None or not int(digits[0]):
            process.die("Invalid level, must be greater than 0.")
        self.depth = int(digits[0])
        self.limit = int(limit) if re.fullmatch("[0-9]{1,10}", limit) else 0
        self.order = (
            _ORDERS.get(given.last_of("sort", *_ORDERS) or "") or given.get("sort") or "name"
        )
        if self.order not in ("name", "size", *_ORDERS.values()):
            process.unsupported(f"sorting by {self.order}")
        env = process.env
        self.is_utf8 = is_utf8_locale(env)
        charset = given.get("charset") or env.get("TREE_CHARSET") or "utf8" * self.is_utf8
        self.lines = _LINES if charset.lower() in ("utf-8", "utf8") else _ASCII_LINES
        self.accounts = read_accounts(self.files)
        self.seen: set[int] = set()
        self.counts, self.status, self.total = [0, 0], 0, 0

    def _matches(self, key: str, entry: _Entry) -> bool:
        patterns = [part for text in self.given.all(key) for part in text.split("|")]
        self.process.machine.budget.spend(len(patterns))
        return any(
            glob_match(
                pattern.removesuffix("/"), entry.name, ignore_case="ignore-case" in self.given
            )
            and (entry.is_dir or not pattern.endswith("/"))
            for pattern in patterns
        )

    def _listed(self, parent: _Entry, takes_all: bool) -> list[_Entry]:
        given, entries = self.given, []
        for name, inode in self.files.scandir(f"{parent.path}/."):
            path = join(parent.path, name)
            self.process.machine.budget.spend(10 + (len(path) >> 5))
            behind = self.files.find(path) if inode.is_link else inode
            entry = _Entry(name, path, inode, behind, inode.size)
            is_walked = inode.is_dir or (entry.is_dir and "l" in given)
            if (name[0] == "." and "a" not in given) or ("d" in given and not entry.is_dir):
                continue
            if (takes_all or is_walked or self._matches("P", entry)) and not self._matches(
                "I", entry
            ):
                entries.append(entry)
        return entries

    def _sort(self, entries: list[_Entry]) -> None:
        given, order = self.given, self.order
        if order == "none":
            return
        entries.sort(key=lambda entry: encode(entry.name))
        if order == "version":
            entries.sort(key=lambda entry: version_key(encode(entry.name)))
        elif order != "name":
            entries.sort(key=lambda e: -e.size if order == "size" else int(getattr(e.inode, order)))
        if "r" in given:
            entries.reverse()
        if first := given.last_of("dirsfirst", "filesfirst"):
            entries.sort(key=lambda entry: entry.is_dir != (first == "dirsfirst"))

    def fill(self, parent: _Entry, level: int, takes_all: bool) -> None:
        given = self.given
        if level > _MAX_DEPTH:
            self.process.unsupported(f"more than {_MAX_DEPTH} levels")
        try:
            entries = self._listed(parent, takes_all)
        except OSError:
            parent.problem = "error opening dir"
            self.status = 2 if level > 1 else self.status
            return
        if 0 < self.limit < len(entries):
            parent.problem = f"{len(entries)} entries exceeds filelimit, not opening dir"
            self.status = 2 if level > 1 else self.status
            return
        self._sort(entries)
        for entry in entries:
            is_named = "matchdirs" in given and self._matches("P", entry)
            if entry.behind and entry.is_dir and (entry.inode.is_dir or "l" in given):
                if entry.inode.is_link and entry.behind.ino in self.seen:
                    entry.problem = "recursive, not followed"
                elif level < self.depth and not (
                    "x" in given and entry.inode.dev != parent.inode.dev
                ):
                    self.seen.add(entry.behind.ino)
                    self.fill(entry, level + 1, is_named or "P" not in given)
            if (
                "prune" in given
                and "d" not in given
                and entry.is_dir
                and not (entry.children or is_named)
            ):
                continue
            parent.children.append(entry)
            parent.size += entry.size * ("du" in given)
            self.counts[not entry.is_dir] += 1
            # This release adds a file to the total once for each level above it.
            self.total += 0 if entry.inode.is_dir else entry.size * (level - 1)
        self._sort(parent.children)

    def _size(self, size: int) -> str:
        if self.given.last_of("h", "si"):
            return _human(size, 1000 if "si" in self.given else 1024)
        return f"{size:11}"

    def _details(self, entry: _Entry) -> dict[str, str]:
        given, inode, details = self.given, entry.inode, {}
        if "inodes" in given:
            details["inode"] = f"{inode.ino:7}"
        if "p" in given:
            details["prot"] = stat.filemode(inode.mode)
        if "u" in given:
            details["user"] = f"{self.accounts.user_name(inode.uid):8}"
        if "g" in given:
            details["group"] = f"{self.accounts.group_name(inode.gid):8}"
        if given.last_of("s", "h", "si", "du"):
            details["size"] = self._size(entry.size)
        if given.last_of("D", "timefmt"):
            when = inode.ctime if "c" in given else inode.mtime
            is_recent = 0 <= int(self.process.now) - int(when) <= _HALF_YEAR
            usual = "%b %e %H:%M" if is_recent else "%b %e  %Y"
            details["time"] = format_time(given.get("timefmt") or usual, when)
        return details

    def _name(self, name: str, inode: Inode | None, is_marked: bool) -> str:
        given = self.given
        if "N" not in given and not (name.isprintable() and self.is_utf8):
            name = "".join(map(self._letter, name))
        name = f'"{name}"' if "Q" in given else name
        if inode is None:
            return name
        _, mark, colour = _TYPES[stat.filemode(inode.mode)[0]]
        if inode.is_file and inode.mode & 0o111:
            mark, colour = "*", "01;32"
        if "C" in given and "TERM" in self.process.env:
            name = f"\x1b[{colour}m{name}\x1b[0m"
        return name + mark * (is_marked and "F" in given)

    def _letter(self, char: str) -> str:
        if char.isprintable() and (self.is_utf8 or char.isascii()):
            return "\\" * (not self.is_utf8 and char in " \\" and "Q" not in self.given) + char
        return "".join("?" if "q" in self.given else f"\\{byte:03o}" for byte in encode(char))

    def draw(self, entry: _Entry, branch: str, indent: str, out: list[str]) -> None:
        given, is_link = self.given, entry.inode.is_link and bool(branch)
        details = " ".join(self._details(entry).values())
        details, lines = details and f"[{details}]  ", "" if "i" in given else branch
        name = self._name(entry.path if "f" in given else entry.name, entry.inode, not is_link)
        name += " -> " + self._name(entry.inode.target, entry.behind, True) if is_link else ""
        start = details + lines if "metafirst" in given else lines + details
        out.append(start + name + (entry.problem and f"  [{entry.problem}]") + "\n")
        for child in entry.children:
            is_last = child is entry.children[-1]
            self.draw(child, indent + self.lines[is_last], indent + self.lines[2 + is_last], out)

    def as_json(self, entry: _Entry, indent: str) -> str:
        given, inode = self.given, entry.inode
        fields: dict[str, str | int] = {"type": _TYPES[stat.filemode(inode.mode)[0]][0]}
        fields["name"] = entry.path if "f" in given else entry.name
        fields |= {"target": inode.target} if inode.is_link else {}
        for key, value in self._details(entry).items():
            fields |= {"mode": f"{inode.permissions:04o}"} if key == "prot" else {}
            is_number = key == "inode" or (key == "size" and not given.last_of("h", "si"))
            fields[key] = int(value) if is_number else value.strip()
        text = indent + json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
        end, deeper = ("", "") if "i" in given else ("\n", indent + "  ")
        if entry.problem:
            return f'{text[:-1]},"contents":[{{"error": "{entry.problem}"}}{end}{indent}]}}'
        if not entry.children:
            return text
        inside = f",{end}".join(self.as_json(child, deeper) for child in entry.children)
        return f'{text[:-1]},"contents":[{end}{inside}{end}{indent}]}}'

    def report(self) -> str:
        given, size, (directories, files) = self.given, self.total, self.counts
        if "J" in given:
            used, others = (
                f',"size":{size}' * ("du" in given),
                f',"files":{files}' * ("d" not in given),
            )
            return f'{{"type":"report"{used},"directories":{directories}{others}}}'
        unit = "" if given.last_of("h", "si") else " bytes"
        used = f" {self._size(size)}{unit} used in " * ("du" in given)
        others = f", {files} file{'s' * (files != 1)}" * ("d" not in given)
        return f"\n{used}{directories} director{'y' if directories == 1 else 'ies'}{others}\n"


@command("/usr/bin/tree")
def tree(process: Process) -> int:
    given = _TREE.parse(process)
    walker, out = _Tree(process, given), list[str]()
    end, indent = ("", "") if "i" in given else ("\n", "  ")
    for path in given.operands or ["."]:
        path = (path.rstrip("/") or path) if "f" in given else path
        inode = process.files.find(path, follow=False)
        if inode is None:
            if "J" in given:
                process.unsupported("-J of a path that does not exist")
            out.append(f"{path}  [error opening dir]\n")
            walker.status = 2
            continue
        top = _Entry(path, path, inode, process.files.find(path), inode.size)
        walker.seen.add(inode.ino)
        walker.fill(top, 1, "P" not in given)
        if top.children or top.problem:
            walker.counts[not top.is_dir] += 1
        walker.total += top.size
        if "J" in given:
            out.append(walker.as_json(top, indent))
        else:
            walker.draw(top, "", "", out)
    text, report = "".join(out), "" if "noreport" in given else walker.report()
    if "J" in given:
        report = f"{report and f',{end}{indent}{report}'}{end}]\n"
        text = f"[{end}" + f",{end}".join(out) + end
    process.write_operand(given.get("o") or "/dev/stdout", encode(text + report))
    return walker.status
