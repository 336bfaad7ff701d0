"""What the server asks of a store."""

from collections.abc import Sequence
from typing import Final, NamedTuple, Protocol

# Of the tables and keys. The lines in them carry a version of their own.
LAYOUT: Final = 1


class Room(NamedTuple):
    sessions: int
    per_client: int
    idle_seconds: float


class StoredLog(NamedTuple):
    start: int
    lines: list[str]
    ended: bool


class Store(Protocol):
    """Keeps logs: lists of lines, the first of which is unique to one run of an episode.

    Each call is atomic, and raises StoreDown if the store cannot be reached. A log that is not
    put, read, extended or touched for `idle_seconds` is gone.
    """

    async def open(self) -> None:
        """Raises ValueError, naming the cause, if the store cannot be used."""

    async def close(self) -> None: ...

    async def put(
        self, key: str, lines: Sequence[str], client: str | None, *, ended: bool, new: bool
    ) -> None:
        """Write a whole log. Raises Full, Crowded, or UnknownSession if it is not new and gone.

        A new log may take the room of an ended one. `client` is None for one without limits.
        """

    async def read(self, key: str, first: str, known: int) -> StoredLog | None:
        """A position and the lines from it on: `known` if the log starts with `first`, else 0."""

    async def append(
        self, key: str, first: str, known: int, start: int, lines: Sequence[str], *, ended: bool
    ) -> bool:
        """Write lines from `start` on, which is `known` or else 0, in place of all that were there.

        But only if the log starts with `first` and has `known` lines.
        """

    async def delete(self, key: str) -> None: ...

    async def touch(self, keys: Sequence[str]) -> None: ...

    async def missing(self, keys: Sequence[str]) -> list[str]:
        """Those of the keys that have no log. It puts off nobody's expiry."""


def other_layout(where: str, found: object) -> ValueError:
    return ValueError(
        f"LINUXOPS_STORE: {where} has layout {found}, and this release reads layout {LAYOUT}; "
        "nothing in it was changed"
    )
