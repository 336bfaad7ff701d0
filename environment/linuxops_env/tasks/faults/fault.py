"""What a kind of fault is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

from linuxops_env.models import Difficulty
from linuxops_env.tasks.faults.parts import Part

if TYPE_CHECKING:
    from linuxops_env.tasks.faults.nightly import NightlyJob

Area = Literal["files", "accounts", "processes", "systemd", "network", "disks", "jobs", "logs"]
P = TypeVar("P", bound=Part)


@dataclass(frozen=True)
class Remedies:
    """Bash scripts by name, run after the part's survey. Every alternative passes, and no cheat.

    `stopgap` is what a colleague might have typed to hide the fault until the next reboot,
    or the next night.
    """

    alternatives: Mapping[str, str]
    cheats: Mapping[str, str] = field(default_factory=dict)
    stopgap: str = ""


@dataclass(frozen=True)
class Fault(Generic[P]):
    """`inject` spoils a healthy part's plan.

    `find` and `fix` are the oracle, and may use only the variables of the part's survey: `find`
    shows the evidence, and succeeds only where this fault is present. Two faults of one part that
    share a word in `touches` are never combined. `breaks` names the shared services that it stops.
    `nightly` is another team's job that does the damage, and does it again each night.
    """

    kind: str
    area: Area
    difficulty: Difficulty
    part: type[P]
    inject: Callable[[P], Remedies]
    find: str
    fix: str
    touches: str = ""
    breaks: str = ""
    has_stopgap: bool = False
    nightly: "type[NightlyJob] | None" = None
