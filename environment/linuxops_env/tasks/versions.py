"""Whether a task and seed still make the host that they made in another version of the suites."""

from collections.abc import Callable, Mapping
from typing import Final

from linuxops_env.models import Family
from linuxops_env.tasks import repair, suites

# For what was stored with no version. Up to this one, no stored episode's host was redrawn.
UNRECORDED: Final = 4
_CLASSIC: Final = frozenset(task.info.task_id for task in repair.CLASSIC)


def _is_generated_repair(task_id: str, family: Family) -> bool:
    """A user's own faults and mixes come from the same generator, under any id."""
    return family == "repair" and task_id not in _CLASSIC


# The tasks whose hosts each version changed. One that is not listed may have changed any.
_REDRAWN_IN: Final[Mapping[int, Callable[[str, Family], bool]]] = {5: _is_generated_repair}


def current() -> int:
    return suites.VERSION


def is_redrawn(task_id: str, family: Family, one: int, other: int) -> bool:
    """Whether the task's seeds make other hosts in one version than in the other."""
    return any(
        version not in _REDRAWN_IN or _REDRAWN_IN[version](task_id, family)
        for version in range(min(one, other) + 1, max(one, other) + 1)
    )


def other_version(stored: int) -> str:
    """Says where hosts are from, without naming their task."""
    then = f"{stored} or earlier" if stored == UNRECORDED else stored
    return f"another version of the suites ({then}; this is {current()})"
