"""From a submitted fix to runbook steps. Only what the agent can see is consulted."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Final, NamedTuple

from linuxops_env.tasks.triage.commands import MAX_STEPS_IN_PLAN, SubmitFix
from linuxops_env.tasks.triage.prose.plan_reader import PlanReader
from linuxops_env.tasks.triage.prose.sentences import UnreadableError
from linuxops_env.tasks.triage.prose.targets import known_targets
from linuxops_env.telemetry.fleet import RUNBOOK, Step
from linuxops_env.telemetry.queries import QueryError, service_named
from linuxops_env.telemetry.signals import Signals

_ON_A_SERVICE: Final = frozenset(
    verb for verb, use in RUNBOOK.items() if use.startswith("SERVICE:")
)
_BULLET: Final = re.compile(r"^\s*(?:[-*•$>]|\d+[.)])?\s*")
# In prose, "quarantine it" and "set_config a.b back" are not yet runbook lines.
_AN_ID: Final = re.compile(r"(?!shard.?\d{1,3}$)\S*[\d_-]\S*", re.IGNORECASE)


class PlanError(ValueError):
    """A step names something that the fleet does not have."""


class FixPlan(NamedTuple):
    """`left_out` holds steps that the text defers, or makes depend on something."""

    steps: tuple[Step, ...]
    left_out: tuple[Step, ...] = ()


def checked(step: Step, signals: Signals) -> Step:
    """The step with its target spelled as the fleet does.

    Any item may be quarantined, since a refusal would tell the agent that its guess was wrong.
    """
    verb, target, value = step
    if verb == "no_action":
        return Step(verb)
    if not target or bool(value) != (verb == "set_config"):
        raise PlanError(f"write it as {verb} {RUNBOOK[verb].partition(':')[0]}")
    if verb == "quarantine":
        return step
    if verb in _ON_A_SERVICE:
        try:
            return Step(verb, service_named(signals, target))
        except QueryError as error:
            raise PlanError(str(error)) from None
    known = known_targets(verb, signals)
    found = [name for name in known if target.lower() in (name.lower(), name.partition(".")[2])]
    if len(found) != 1:
        # An id could be cited as evidence, so it has to come from a query.
        is_short = 0 < len(known) < 15 and verb not in ("rollback", "silence_alert")
        listed = f"one of {', '.join(known)}" if is_short else "one that is listed"
        raise PlanError(f"{verb} cannot take {target!r}; it takes {listed}")
    return Step(verb, found[0], value)


def exact(line: str, signals: Signals) -> Step:
    """A line in the runbook's own form."""
    name, *rest = _BULLET.sub("", line).replace("=", " ").strip("`. \r").split() or [""]
    verb = next((verb for verb in RUNBOOK if verb == name.lower()), None)
    if verb is None or len(rest) > 2:
        raise PlanError(f"{line!r} is not a runbook step; those start with {', '.join(RUNBOOK)}")
    return checked(Step(verb, *rest), signals)


def _line(text: str, signals: Signals) -> Step | None:
    try:
        step = exact(text, signals)
    except PlanError:
        return None
    if step.verb != "quarantine":
        return step
    return step._replace(target=step.target.strip("`")) if _AN_ID.fullmatch(step.target) else None


def reader(
    text: str, signals: Signals, suspects: Sequence[str] = (), actions: Sequence[Step] = ()
) -> PlanReader:
    return PlanReader(text, signals, suspects, partial(_line, signals=signals), actions)


def read(given: SubmitFix, signals: Signals, suspects: Sequence[str]) -> FixPlan:
    """`suspects` are the services that the agent has blamed, which "restart it" may mean."""
    listed = (
        Step(step.action, step.target or "", step.value or "") for step in given.actions or ()
    )
    actions = tuple(checked(step, signals) for step in listed)
    if actions and not given.text:
        return FixPlan(actions)
    prose = reader(given.text or "", signals, suspects, actions)
    if prose.problems:
        raise UnreadableError(prose.problems[0])
    if actions:
        return FixPlan(actions)
    if not prose.steps:
        raise UnreadableError("it orders no runbook step")
    if len(prose.steps) > MAX_STEPS_IN_PLAN:
        raise UnreadableError(f"it orders more than {MAX_STEPS_IN_PLAN} steps")
    return FixPlan(tuple(prose.steps), tuple(prose.left_out))
