"""Reading references and their logs."""

import re
from functools import cached_property
from typing import Final, NamedTuple

from linuxops_env.host.formats.git.objects import FULL_ID, Person, person
from linuxops_env.host.formats.git.store import GitDirectory
from linuxops_env.host.formats.text import decode

HEADS: Final = "refs/heads/"
TAGS: Final = "refs/tags/"
REMOTES: Final = "refs/remotes/"
STASH: Final = "refs/stash"
_SEARCHED: Final = ("{}", "refs/{}", TAGS + "{}", HEADS + "{}", REMOTES + "{}", REMOTES + "{}/HEAD")
_FORBIDDEN: Final = re.compile(r"[\0- ~^:?*\[\\\x7f]|\.\.|@\{|(^|/)(\.|/|$)|\.lock(/|$)|\.$|^@$")
_LOG_LINE: Final = re.compile(r"(\w{40}) (\w{40}) ([^>]*+>) (\d{1,11}) ([-+]\d\d)(\d\d)\t?(.*)")
_MAX_INDIRECTION: Final = 5


class Move(NamedTuple):
    """One line of a reflog."""

    old: str
    new: str
    who: Person
    message: str

    def __str__(self) -> str:
        return f"{self.old} {self.new} {self.who}\t{self.message}".removesuffix("\t") + "\n"


def is_valid_name(name: str) -> bool:
    return not _FORBIDDEN.search(name)


def short_name(name: str) -> str:
    return re.sub(r"^refs/(heads/|tags/|remotes/)?", "", name)


class Refs:
    def __init__(self, directory: GitDirectory) -> None:
        self._directory = directory

    def _text(self, path: str) -> str:
        return decode(self._directory.read(path) or b"")

    @cached_property
    def packed(self) -> dict[str, str]:
        rows = re.findall(r"(?m)^([0-9a-f]{40}) (refs/.+)$", self._text("packed-refs"))
        return {name: oid for oid, name in rows}

    def target(self, name: str) -> str:
        """The name at the end of a chain of symbolic references."""
        for _ in range(_MAX_INDIRECTION):
            text = self._text(name)
            if not text.startswith("ref:") or not is_valid_name(text[4:].strip()):
                break
            name = text[4:].strip()
        return name

    def get(self, name: str) -> str | None:
        name = self.target(name)
        found = FULL_ID.match(self._text(name))
        return found[0] if found else self.packed.get(name)

    def expand(self, short: str) -> str | None:
        """The whole name of the reference that git would take this to mean."""
        names = (pattern.format(short) for pattern in _SEARCHED if is_valid_name(short))
        return next((name for name in names if self.get(name)), None)

    def all(self, prefix: str = "refs/") -> dict[str, str]:
        names, pending = set(self.packed), ["refs"]
        while pending:
            folder = pending.pop()
            below = [f"{folder}/{name}" for name in self._directory.names(folder)]
            names.update(below)
            pending += below
        wanted = sorted(name for name in names if name.startswith(prefix) and is_valid_name(name))
        return {name: oid for name in wanted if (oid := self.get(name))}

    def log(self, name: str) -> list[Move]:
        """Newest first."""
        moves = []
        for line in self._text(f"logs/{name}").split("\n"):
            if found := _LOG_LINE.fullmatch(line):
                old, new, address, time, hours, minutes, message = found.groups()
                offset = int(hours) * 3600 + int(hours[0] + minutes) * 60
                moves.append(Move(old, new, person(address, int(time), offset), message))
        return moves[::-1]
