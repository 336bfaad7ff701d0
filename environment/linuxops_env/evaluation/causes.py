"""The kinds of fault that an instance of a mixed task drew, and which of them were mended."""

from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import Final, Literal

from linuxops_env.tasks.catalog import built_in

MIXED: Final = "mixed/"

# Each kind, and the goal that it breaks. A false alarm has none.
Causes = Mapping[str, str]
Verdict = Literal["mended", "not mended", "unclear"]


def drawn(task_id: str, seed: int, ticket_hash: int) -> Causes | None:
    """None unless this release makes the instance, with the very ticket that the agent was shown.

    A server may have had other tasks, or another task under the same id.
    """
    if task_id not in _mixed_tasks():
        return None
    expected, causes = _plan(task_id, seed)
    return causes if ticket_hash == expected else None


@cache
def _mixed_tasks() -> set[str]:
    return {task.info.task_id for task in built_in() if task.info.task_id.startswith(MIXED)}


@cache
def _plan(task_id: str, seed: int) -> tuple[int, Causes]:
    scenario = built_in().get(task_id).scenario(seed)
    return hash(scenario.ticket), scenario.causes


def verdicts(causes: Causes, goals: Mapping[str, bool]) -> dict[str, Verdict]:
    """The grader judges symptoms. Where one stays, any of the causes behind it may be to blame."""
    behind = Counter(causes.values())

    def verdict(goal: str) -> Verdict:
        if goals.get(goal):
            return "mended"
        return "not mended" if goal in goals and behind[goal] == 1 else "unclear"

    return {kind: verdict(goal) for kind, goal in causes.items()}
