"""An operator is one way to break one type of need."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, get_args

from linuxops_env.models import Difficulty
from linuxops_env.tasks.faults.fault import Area
from linuxops_env.tasks.faults.layout import Pins, check_pins, together
from linuxops_env.tasks.faults.needs import Declaration, Need
from linuxops_env.tasks.faults.nightly import NightlyJob
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.remedies import Remedies

_Spoil = Callable[[Part, Any], Remedies]


@dataclass(frozen=True)
class Operator:
    """`spoil` changes the part's plan, and gives the undo, other repairs and cheats.

    With `sets_access`, all that it does is to change modes and owners. `Fault` explains the rest.
    """

    spoil: _Spoil
    area: Area
    difficulty: Difficulty
    layout: Pins = field(default_factory=dict)
    touches: str = ""
    has_stopgap: bool = False
    nightly: type[NightlyJob] | None = None
    may_be_meant: bool = True
    is_in_memory: bool = False
    sets_access: bool = False

    @property
    def name(self) -> str:
        return self.spoil.__name__.replace("_", "-")

    @property
    def summary(self) -> str:
        return (self.spoil.__doc__ or "").partition("\n")[0]

    @property
    def types(self) -> tuple[type[Need], ...]:
        annotation = self.spoil.__annotations__["need"]
        return get_args(annotation) or (annotation,)

    def applies_to(self, need: Declaration) -> bool:
        return (
            issubclass(need.type, self.types)
            and self.name not in need.but
            and all(together(self.layout, need.layout).values())
        )


def operator(area: Area, difficulty: Difficulty, **traits: Any) -> Callable[[_Spoil], Operator]:
    """For a function of `part` and `need`. It breaks the types in the annotation of `need`."""
    check_pins(traits.get("layout", {}))
    return lambda spoil: Operator(spoil, area, difficulty, **traits)
