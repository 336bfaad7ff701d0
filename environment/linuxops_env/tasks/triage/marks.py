"""The score: four weighted parts, less a penalty for steps."""

import math
from collections.abc import Mapping
from typing import Final, NamedTuple

from linuxops_env.models import CheckResult, Grade, Part, Penalty

WEIGHTS: Final = {"diagnosis": 0.40, "fix": 0.25, "postmortem": 0.20, "efficiency": 0.15}
BUDGETS: Final = {"easy": 20, "medium": 30, "hard": 40}
PASS_MARK: Final = 0.8
RIGHT_CAUSE: Final = "diagnosis: cause"
_ESSENTIALS: Final = "needed for a pass"
_STEP_PENALTY: Final = 0.01
_MOST_PENALTY: Final = 0.30


class Marks(NamedTuple):
    """One part's score, from 0 to 1, and the checks that explain it.

    `lacks` holds what a pass needs of the part, and does not find.
    """

    score: float
    checks: tuple[CheckResult, ...]
    lacks: tuple[str, ...] = ()


def goal(name: str, passed: bool, reason: str) -> CheckResult:
    return CheckResult(name=name, kind="goal", passed=passed, reason=reason)


def guard(name: str, passed: bool, reason: str) -> CheckResult:
    return CheckResult(name=name, kind="guard", passed=passed, reason=reason)


def optimal_steps(oracle_length: int) -> int:
    return oracle_length + math.ceil(oracle_length / 3)


def unsettled(marks: Mapping[str, Marks]) -> Grade:
    """The parts that the submissions decide. `settled` adds those that the steps do."""
    lacks = [lack for part in marks.values() for lack in part.lacks]
    essentials = goal(_ESSENTIALS, not lacks, f"it lacks {'; '.join(lacks)}" if lacks else "holds")
    return Grade(
        score=None,
        passed=False,
        parts=tuple(_part(name, part.score) for name, part in marks.items()),
        checks=(*(check for part in marks.values() for check in part.checks), essentials),
    )


def settled(grade: Grade, steps: int, *, optimal: int, budget: int) -> Grade:
    diagnosis = next(part.score for part in grade.parts if part.name == "diagnosis")
    over = max(0, steps - optimal)
    # A reset may allow more steps than the task's own budget.
    pace = max(0.0, 1 - over / (budget - optimal)) if over else 1.0
    parts = (*grade.parts, _part("efficiency", pace * diagnosis))
    counted = f"steps taken: {steps}, optimal: {optimal}, budget: {budget}"
    check = goal("efficiency", not over, f"{counted}; {pace:.2f} times the diagnosis")
    cost = round(min(_MOST_PENALTY, _STEP_PENALTY * over), 9)
    progress = round(sum(part.weight * part.score for part in parts), 9)
    score = round(min(1.0, max(0.0, progress - cost)), 9)
    is_sound = any(c.name == _ESSENTIALS and c.passed for c in grade.checks)
    penalty = Penalty(name="extra steps", kind="steps", amount=cost, reason=counted)
    return Grade(
        score=score,
        passed=is_sound and score >= PASS_MARK,
        progress=progress,
        parts=parts,
        checks=(*grade.checks, check),
        penalties=(penalty,) if over else (),
    )


def _part(name: str, score: float) -> Part:
    return Part(name=name, weight=WEIGHTS[name], score=round(min(1.0, max(0.0, score)), 9))
