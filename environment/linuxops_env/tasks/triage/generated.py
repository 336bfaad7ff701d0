"""The built-in tasks: three levels, and one task for each cause."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Final

from linuxops_env.models import Difficulty, Grade, TaskInfo
from linuxops_env.reward import at_the_end
from linuxops_env.tasks.base import Scenario, Task, TaskRandom
from linuxops_env.tasks.triage.commands import TRIAGE_COMMANDS
from linuxops_env.tasks.triage.marks import BUDGETS, optimal_steps, settled
from linuxops_env.tasks.triage.solutions import SOLUTIONS, oracle_length
from linuxops_env.tasks.triage.world import KNOWN_CAUSES, Case, TriageWorld, ticket
from linuxops_env.telemetry.causes import CAUSES
from linuxops_env.telemetry.generate import IncidentOutline, generate, outline

_ABOUT: Final = "Diagnose an incident in an ML service, fix it and write the postmortem."


def _ticket(sketch: IncidentOutline) -> str:
    return ticket(f"A page for the recommender says that {sketch.symptom.complaint}.", sketch.now)


@lru_cache(maxsize=4096)
def _optimal(sketch: IncidentOutline) -> int:
    return optimal_steps(
        oracle_length(TriageWorld(Case(partial(generate, sketch))), _ticket(sketch))
    )


def _settle(sketch: IncidentOutline, grade: Grade, steps: int) -> Grade:
    return settled(grade, steps, optimal=_optimal(sketch), budget=BUDGETS[sketch.level])


def _task(task_id: str, level: Difficulty, causes: Sequence[str], description: str) -> Task:
    is_hidden = len(causes) == 1

    def build(rng: TaskRandom) -> Scenario:
        sketch = outline(rng, level, causes)
        return Scenario(
            host="recommender",
            incident=sketch.symptom.alarm.effect.metric.partition(".")[2] + "_alert",
            ticket=_ticket(sketch),
            start=Case(partial(generate, sketch)).start,
            reward=at_the_end,
            solutions=lambda: SOLUTIONS,
            shown_id="incident" if is_hidden else None,
            shown_description=_ABOUT if is_hidden else None,
            settle=partial(_settle, sketch),
        )

    info = TaskInfo(
        task_id=task_id,
        family="triage",
        difficulty=level,
        description=description,
        max_steps=BUDGETS[level],
        backends=("sim",),
    )
    return Task(info, TRIAGE_COMMANDS, build, oracle_score=0.95, masks_tokens=True)


TRIAGE_TASKS: Final = (
    _task("triage_easy", "easy", [*KNOWN_CAUSES], "Triage an incident with one clear cause."),
    _task("triage_medium", "medium", [*KNOWN_CAUSES], "Triage an incident with a red herring."),
    # A cascade is real damage, so it is never a false alarm.
    _task("triage_hard", "hard", [*CAUSES], "Triage a cascade whose loudest service is a victim."),
    *(
        _task(f"incident/{cause}", "medium", [cause], f"Triage an incident in which {about}.")
        for cause, about in KNOWN_CAUSES.items()
    ),
)
