"""Reading what ordinary commands print. One step's output may hold that of several."""

import posixpath
import re
from datetime import datetime
from typing import Final, NamedTuple

_MODE: Final = r"([-dlpscb])([-rwxsStT]{9})"
_LS: Final = re.compile(
    rf"(?m)^{_MODE}[+.]? +\d+ +(\S+) +(\S+) +(\d+) \w{{3}} +\d+ +[\d:]+ (\S+)(?: -> (\S+))?$"
)
_NAMEI: Final = re.compile(rf"{_MODE} +(\S+) +(\S+) +(\S+)(?: -> \S+)?")
_ABSENT: Final = re.compile(r" +(\S+) - No such file or directory")
_ID: Final = re.compile(r"(?m)^uid=(\d+)\((\S+)\) gid=\d+\((\S+)\) groups=(\S+)")
PATH: Final = re.compile(r"(?<![\w/.:$*-])/[\w.@/+-]*\w")


class Node(NamedTuple):
    """`bits` are the nine letters of its mode."""

    path: str
    type: str
    bits: str
    owner: str
    group: str
    size: int = 0
    target: str = ""

    @property
    def mode(self) -> int:
        """Without the special bits."""
        return int("".join("0" if bit in "-ST" else "1" for bit in self.bits), 2)

    def rights_of(self, who: str) -> str:
        """`who` is u, g or o."""
        shifted = self.mode >> 3 * "ogu".index(who)
        return "".join(
            letter for letter, bit in zip("rwx", (4, 2, 1), strict=True) if shifted & bit
        )

    def __str__(self) -> str:
        return f"{self.path} ({self.owner}:{self.group}, mode {self.mode:03o})"


class Trail(NamedTuple):
    """What a path leads through, links followed, and the first name that is absent, if any."""

    nodes: list[Node]
    absent: str


class Identity(NamedTuple):
    uid: int
    group: str
    groups: frozenset[str]


def first(pattern: str, text: str) -> str:
    """The pattern's first group where it first fits, or nothing. `^` and `$` are for lines."""
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else ""


def paths(text: str) -> list[str]:
    return [*dict.fromkeys(PATH.findall(text))]


def path_lines(text: str) -> list[str]:
    """As `find` and `grep -l` print them."""
    return [*dict.fromkeys(re.findall(r"(?m)^/[^\s:]+$", text))]


def is_within(path: str, top: str) -> bool:
    return f"{path}/".startswith(f"{top}/")


def files(text: str) -> dict[str, str]:
    """Of `head -v`."""
    _, *parts = re.split(r"(?:\A|\n)==> (\S+) <==\n", text)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def listing(text: str) -> dict[str, Node]:
    """Of `ls -l`."""
    return {
        path: Node(path, kind, bits, owner, group, int(size), target)
        for kind, bits, owner, group, size, path, target in _LS.findall(text)
    }


def trails(text: str) -> dict[str, Trail]:
    """Of `namei -l`."""
    found = {}
    for block in re.split(r"(?m)^f: ", text)[1:]:
        path, *lines = block.split("\n")
        nodes, place, absent = list[Node](), "/", ""
        for line in lines:
            if gone := _ABSENT.fullmatch(line):
                absent = posixpath.join(place, gone[1])
            if not (part := _NAMEI.fullmatch(line)):
                break
            kind, bits, owner, group, name = part.groups()
            if kind != "l":
                place = posixpath.normpath(posixpath.join(place, name))
                nodes.append(Node(place, kind, bits, owner, group))
        found[path] = Trail(nodes, absent)
    return found


def identities(text: str) -> dict[str, Identity]:
    """Of `id`."""
    return {
        name: Identity(int(uid), group, frozenset(re.findall(r"\((.*?)\)", groups)))
        for uid, name, group, groups in _ID.findall(text)
    }


def expiry(text: str) -> str:
    """Of `chage -l` and `date -I`: the day on which the account expired, if it has."""
    day, today = (
        first(r"^Account expires\s*: (\w{3} .*)", text),
        first(r"^(\d{4}-\d\d-\d\d)$", text),
    )
    is_past = day and datetime.strptime(day, "%b %d, %Y").date().isoformat() <= today
    return day if is_past else ""


def holders(text: str, path: str) -> list[tuple[str, str]]:
    """Of `lsof`: each process that has the path open, and its descriptor."""
    return re.findall(rf"(?m)^\S+ +(\d+) +\S+ +(\d+)[rwu]\S* .* {re.escape(path)}(?: \(.*)?$", text)
