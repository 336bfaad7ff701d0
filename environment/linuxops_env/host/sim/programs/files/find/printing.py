"""The formats of -printf and -ls."""

import math
import re
import stat
from collections.abc import Callable
from typing import Final

from linuxops_env.host.sim.kernel.inodes import BLOCK, Inode
from linuxops_env.host.sim.libc.dates import format_time
from linuxops_env.host.sim.programs.files.attributes import (
    TYPE_LETTERS,
    device_number,
    is_device,
    nanoseconds,
    volume_numbers,
)
from linuxops_env.host.sim.programs.files.find.search import Search
from linuxops_env.host.sim.programs.files.formats import pad, unescape
from linuxops_env.host.sim.programs.files.listing_style import short_time
from linuxops_env.host.sim.programs.files.messages import escaped
from linuxops_env.host.sim.programs.files.walk import Node

Render = Callable[[Node], str]
_PIECE: Final = re.compile(
    r"%([-+ #0]*)([0-9]*)(?:\.([0-9]*))?([ABCT].|.?)|\\(?:[0-7]{1,3}|.?)|[^%\\]+", re.DOTALL
)
_TIME_FIELDS: Final = {"A": "atime", "B": "btime", "C": "ctime", "T": "mtime"}
_WHOLE_TIMES: Final = {"a": "atime", "c": "ctime", "t": "mtime"}
_NAME_ONLY: Final = frozenset("dfhHpPy")


def _base_name(node: Node) -> str:
    return node.name + "/" * (node.path.endswith("/") and node.name != "/")


def _leading_directories(node: Node) -> str:
    head, slash, _ = (node.path.rstrip("/") or node.path).rpartition("/")
    if slash:
        return head
    return node.name if node.path.endswith("/") else "."


def _referent_type(search: Search, node: Node) -> str:
    try:
        return TYPE_LETTERS[stat.S_IFMT(search.process.files.stat(node.path).mode)]
    except (FileNotFoundError, NotADirectoryError):
        return "N"
    except PermissionError:
        return "?"
    except OSError:
        return "L"


def _sparseness(inode: Inode) -> str:
    return f"{inode.blocks * BLOCK / inode.size:g}" if inode.size else "1"


_FIELDS: Final[dict[str, Callable[[Search, Node], object]]] = {
    "b": lambda search, node: node.inode.blocks * (BLOCK // 512),
    "d": lambda search, node: node.depth,
    "D": lambda search, node: device_number(
        volume_numbers(search.process.machine.table, node.inode.dev)
    ),
    "f": lambda search, node: _base_name(node),
    "F": lambda search, node: search.process.machine.table.volume_of(node.inode).type,
    "g": lambda search, node: search.process.machine.accounts.group_name(node.inode.gid),
    "G": lambda search, node: node.inode.gid,
    "h": lambda search, node: _leading_directories(node),
    "H": lambda search, node: search.progress.start,
    "i": lambda search, node: node.inode.ino,
    "k": lambda search, node: node.inode.blocks * (BLOCK // 1024),
    "l": lambda search, node: node.inode.target if node.inode.is_link else "",
    "m": lambda search, node: f"{node.inode.permissions:o}",
    "M": lambda search, node: stat.filemode(node.inode.mode),
    "n": lambda search, node: node.inode.nlink,
    "p": lambda search, node: node.path,
    "P": lambda search, node: node.path[len(search.progress.start) :].removeprefix("/"),
    "s": lambda search, node: node.inode.size,
    "S": lambda search, node: _sparseness(node.inode),
    "u": lambda search, node: search.process.machine.accounts.user_name(node.inode.uid),
    "U": lambda search, node: node.inode.uid,
    "y": lambda search, node: TYPE_LETTERS[stat.S_IFMT(node.inode.mode)],
    "Y": _referent_type,
}


def _time(letter: str, inode: Inode) -> str:
    when = getattr(inode, _WHOLE_TIMES.get(letter) or _TIME_FIELDS[letter[0]])
    fraction, part = f".{nanoseconds(when)}0", letter[1:]
    if part == "@":
        return f"{math.floor(when)}{fraction}"
    if not part:
        return format_time(f"%a %b %e %T{fraction} %Y", when)
    return format_time("%F+%T" if part == "+" else f"%{part}", when) + fraction * (part in "+STX")


def _directive(search: Search, piece: re.Match[str]) -> Render:
    flags, width, precision, letter = piece.groups()
    process = search.process
    if not letter:
        process.die("error: % at end of format string")
    if letter == "Z":
        process.unsupported("security contexts")
    if letter == "%":
        return lambda node: "%"
    is_time = letter in _WHOLE_TIMES or len(letter) == 2
    if not is_time and letter not in _FIELDS:
        search.warn_once(f"warning: unrecognized format directive `%{letter}'")
        return lambda node: piece[0]

    def render(node: Node) -> str:
        process.machine.budget.spend(10 if is_time else 1)
        text = _time(letter, node.inode) if is_time else str(_FIELDS[letter](search, node))
        text = "0" + text if letter == "m" and "#" in flags else text
        return pad(process, text, flags, width, precision, numeric=letter in "dm")

    return render


def _constant(text: str) -> Render:
    return lambda node: text


def compile_format(search: Search, template: str) -> Render:
    parts, needs_inode = [], False
    for piece in _PIECE.finditer(template):
        text = piece[0]
        if text == r"\c":
            break
        if text[0] == "%":
            parts.append(_directive(search, piece))
            needs_inode |= piece[4] not in _NAME_ONLY
            continue
        if text[0] == "\\" and text[1:2] in tuple("01234567abfnrtv\\"):
            text = unescape(text)
        elif text[0] == "\\":
            search.warn_once(f"warning: unrecognized escape `{text}'")
        parts.append(_constant(text))

    def render(node: Node) -> str:
        if needs_inode and not search.can_examine(node):
            return ""
        search.process.machine.budget.spend(len(parts))
        return "".join([part(node) for part in parts])

    return render


def _plain(name: str) -> str:
    """-ls writes every byte outside ASCII in octal."""
    return escaped(name.encode(errors="surrogateescape").decode("ascii", "surrogateescape"), '\\ "')


def long_format(search: Search) -> Render:
    """As -ls prints: a column that an entry overflows stays that wide for the rest."""
    process, widths = search.process, [9, 6, 3, 8, 8, 8]

    def render(node: Node) -> str:
        if not search.can_examine(node):
            return ""
        process.machine.budget.spend(12)
        inode, accounts = node.inode, process.machine.accounts
        size = "{:3}, {:3}".format(*inode.rdev) if is_device(inode) else inode.size
        owners = accounts.user_name(inode.uid), accounts.group_name(inode.gid)
        values = inode.ino, inode.blocks * (BLOCK // 1024), inode.nlink, *owners, size
        widths[:] = [max(old, len(str(new))) for old, new in zip(widths, values, strict=True)]
        cells = [
            str(value).ljust(width) if index in (3, 4) else str(value).rjust(width)
            for index, (value, width) in enumerate(zip(values, widths, strict=True))
        ]
        cells.insert(2, stat.filemode(inode.mode))
        cells += [short_time(inode.mtime, process.now), _plain(node.path)]
        cells += ["->", _plain(inode.target)] if inode.is_link else []
        return " ".join(cells) + "\n"

    return render
