"""What a kind of fault is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from linuxops_env.models import Difficulty
from linuxops_env.tasks.faults.layout import PLAIN, Pins, check_pins
from linuxops_env.tasks.faults.nightly import NightlyJob
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.remedies import Remedies

Area = Literal["files", "accounts", "processes", "systemd", "network", "disks", "jobs", "logs"]
P = TypeVar("P", bound=Part)


@dataclass(frozen=True)
class Fault(Generic[P]):
    """`inject` spoils a healthy part's plan.

    `find` and `fix` are the oracle, and may use only the variables of the part's survey: `find`
    shows the evidence, and succeeds only where this fault is present. Two faults of one part that
    share a word in `touches` are never combined. `breaks` names the shared services that it stops.
    `nightly` is another team's job that does the damage, and does it again each night.

    `layout` has the layouts of the part that `inject` can handle; by default, only the plain one.
    With `may_be_meant`, another host may have the same state on purpose. With `is_in_memory`, a
    reboot would end it, or lose something. With `is_managed`, each boot restores its files.
    """

    kind: str
    area: Area
    difficulty: Difficulty
    part: type[P]
    inject: Callable[[P], Remedies]
    find: str = ""
    fix: str = ""
    touches: str = ""
    breaks: str = ""
    has_stopgap: bool = False
    nightly: type[NightlyJob] | None = None
    layout: Pins | None = None
    may_be_meant: bool = False
    is_in_memory: bool = False
    is_managed: bool = False
    summary: str = ""

    def __post_init__(self) -> None:
        check_pins(self.layout or {})

    def __hash__(self) -> int:
        return hash(self.kind)

    @property
    def can_have_lookalikes(self) -> bool:
        """Whether the same host may have it on purpose too, in other parts of the same sort."""
        return self.may_be_meant and not self.part.is_single

    @property
    def pins(self) -> Pins:
        return {**PLAIN, **self.part.plain} if self.layout is None else self.layout
