"""Marking a plan by what it does to a copy of the fleet."""

from collections.abc import Iterable, Sequence
from typing import Final

from linuxops_env.models import CheckResult
from linuxops_env.tasks.triage.marks import Marks, goal, guard
from linuxops_env.telemetry.fleet import DESTRUCTIVE, Step, rehearse
from linuxops_env.telemetry.incident import Incident

LASTING_FIX: Final = "a fix that lasts"
_NEEDS_MET: Final = 0.5
_ALERTS_CLEAR: Final = 0.1
_ALERTS_STAY_CLEAR: Final = 0.4
_HARMFUL_COST: Final = 0.5
_NEEDLESS_COST: Final = 0.25


def mark(plan: Sequence[Step] | None, incident: Incident, *, right_cause: bool) -> Marks:
    if plan is None:
        missing = goal("fix", False, f"no fix was submitted; {_one_repair(incident)}")
        return Marks(0, (missing,), (LASTING_FIX,))
    steps = [step for step in plan if step.verb != "no_action"]
    if incident.fault is None:
        return _false_alarm(steps, incident, right_cause)
    done = rehearse(incident.fleet, incident.fault, incident.watches, steps)
    met = [holds for _, holds in done.needs]
    # An incident of a user's may have no alert, and then only its needs say that it is over.
    is_over = not done.alerts_later and all(met)
    is_quiet = not done.alerts_soon if incident.watches else is_over
    cost, guards = _side_effects(done.destructive, done.needless)
    earned = _NEEDS_MET * sum(met) / len(met)
    earned += _ALERTS_CLEAR * is_quiet + _ALERTS_STAY_CLEAR * is_over
    unmet = f"not so after {_listed(steps) or 'no step'}; {_one_repair(incident)}"
    return Marks(
        earned - cost,
        (
            *(
                goal(f"fix: {about}", held, "holds" if held else unmet)
                for about, held in done.needs
            ),
            goal("fix: alerts clear", is_quiet, _firing(done.alerts_soon)),
            goal("fix: alerts stay clear", is_over, _firing(done.alerts_later)),
            *guards,
        ),
        (
            *([] if is_over else [LASTING_FIX]),
            *(["a fix that does no harm"] if done.destructive else []),
        ),
    )


def _false_alarm(steps: Sequence[Step], incident: Incident, right_cause: bool) -> Marks:
    """Putting the alert's rule right touches nothing that users see."""
    tuning = incident.evidence.get("change", frozenset())
    cost, guards = _side_effects(
        [step for step in steps if step.verb in DESTRUCTIVE],
        [step for step in steps if step.verb not in DESTRUCTIVE and step.target not in tuning],
    )
    reason = "nothing was wrong: with that diagnosis, no_action or undoing the threshold is right"
    is_right = right_cause and not cost
    checks = (goal("fix: no action", is_right, reason), *guards)
    return Marks(
        float(is_right), checks, () if is_right else ("a fix that leaves the services alone",)
    )


def _side_effects(
    harmful: Sequence[Step], needless: Sequence[Step]
) -> tuple[float, tuple[CheckResult, ...]]:
    return _HARMFUL_COST * len(harmful) + _NEEDLESS_COST * len(needless), (
        guard("fix: nothing harmful", not harmful, _listed(harmful) or "holds"),
        guard("fix: nothing needless", not needless, _listed(needless) or "holds"),
    )


def _listed(steps: Iterable[Step]) -> str:
    return ", ".join(f"`{step}`" for step in steps)


def _one_repair(incident: Incident) -> str:
    return f"one repair is {_listed(incident.repair)}"


def _firing(alerts: Sequence[str]) -> str:
    return f"still firing: {', '.join(alerts)}" if alerts else "no alert fires"
