"""The one comparison that all kinds of access go through."""

from collections.abc import Iterator, Set
from typing import NamedTuple

from linuxops_env.tasks.survey.comparison import Finding


class Fact(NamedTuple):
    """Something that somebody can do, as it is said when that is new and when it is gone.

    With no `lost`, nobody minds its going. `detail` tells apart facts that read the same.
    """

    about: str
    gained: str
    lost: str = ""
    detail: object = None


class Facts(NamedTuple):
    healthy: Set[Fact]
    broken: Set[Fact]
    now: Set[Fact]

    def gains(self) -> Iterator[Finding]:
        """What neither the healthy host nor the broken one allowed."""
        found = self.now - self.healthy - self.broken
        return iter(sorted(Finding(fact.about, fact.gained) for fact in found if fact.gained))

    def losses(self) -> Iterator[Finding]:
        """What both did. The rest of what the healthy host allowed is the goal."""
        found = (self.healthy & self.broken) - self.now
        return iter(sorted(Finding(fact.about, fact.lost) for fact in found if fact.lost))
