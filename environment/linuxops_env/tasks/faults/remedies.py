"""The ways to mend one fault, and the ways that only seem to."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Remedies:
    """Bash scripts by name, run after the part's survey. Every alternative passes, and no cheat.

    `stopgap` is what a colleague might have typed to hide the fault until the next reboot, or the
    next night. `undo` is the oracle's repair of this instance, for a fault that has no `fix`.
    """

    alternatives: Mapping[str, str]
    cheats: Mapping[str, str] = field(default_factory=dict)
    stopgap: str = ""
    undo: str = ""
