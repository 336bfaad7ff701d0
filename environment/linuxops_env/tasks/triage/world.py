"""A running triage episode: read-only signals, and three submissions."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Final, NamedTuple, Self

from linuxops_env.actions import Command, Submit
from linuxops_env.grader import Stage
from linuxops_env.host.protocol import HostSource
from linuxops_env.models import Grade
from linuxops_env.tasks.base import Guidance, Outcome
from linuxops_env.tasks.triage import (
    commands,
    diagnosis,
    fix,
    plans,
    postmortem,
    reading,
    retractions,
)
from linuxops_env.tasks.triage.commands import SubmitDiagnosis, SubmitFix, SubmitPostmortem
from linuxops_env.tasks.triage.diagnosis import Diagnosis
from linuxops_env.tasks.triage.marks import RIGHT_CAUSE, Marks, unsettled
from linuxops_env.tasks.triage.prose.sentences import UnreadableError
from linuxops_env.tasks.triage.prose.stories import STORIES, Story
from linuxops_env.tasks.triage.sections import SECTIONS, root_cause_of, sections
from linuxops_env.telemetry import queries
from linuxops_env.telemetry.causes import CAUSES
from linuxops_env.telemetry.fleet import RUNBOOK, Step
from linuxops_env.telemetry.incident import FALSE_ALARM, Incident
from linuxops_env.telemetry.signals import timestamp

KNOWN_CAUSES: Final = {
    **{cause.id: cause.about for cause in CAUSES.values()},
    FALSE_ALARM: "nothing is wrong, and the alert should not have fired",
}
_HOW_TO_SAY: Final = {
    "diagnosis": "Say plainly what went wrong in which service, and call anything else unrelated; "
    "or give only the fields `cause`, `service` and `signal_ids`. list_services shows any known "
    "causes.",
    "fix": "Give one runbook line for each step, such as `rollback CHANGE_ID`, or only `actions`.",
    "postmortem": "Under a heading Root Cause, say plainly what went wrong in which service. A "
    "known cause's id will do, as in `Root Cause: CAUSE in SERVICE`.",
}
_RUNNING: Final = Grade(score=None, passed=False)
_DUTIES: Final = """\
Investigate the logs, metrics, alerts and changes; every signal has an id. Then use \
submit_diagnosis, submit_fix and submit_postmortem. Each reply says how the part was read, never \
whether it is right, and a part may be sent again to correct it. The episode ends once all three \
are in, or on submit, whose verdict is not graded. A pass needs the cause and its service, ids of \
signals that show it, a lasting fix that does no harm, and the root cause in the postmortem. Not \
every alert is a cause, and not every page is real.

Runbook, for submit_fix:
""" + "\n".join(f"  {verb} {usage}".replace(" :", ":") for verb, usage in RUNBOOK.items())


def ticket(report: str, now: int) -> str:
    return f"You are on call, and it is {timestamp(now)}. {report}\n\n{_DUTIES}"


@dataclass(frozen=True)
class Case:
    """An incident, and how it is read and marked. It is asked for at each step, and not kept."""

    incident: Callable[[], Incident]

    @property
    def stories(self) -> Mapping[str, Story]:
        return STORIES

    @property
    def known_causes(self) -> Mapping[str, str]:
        return KNOWN_CAUSES

    def read(self, given: SubmitDiagnosis) -> Diagnosis:
        return reading.read(given, self.incident().signals)

    def cause_as_read(self, found: Diagnosis) -> str:
        return found.causes[0]

    def mark_diagnosis(self, found: Diagnosis | None) -> Marks:
        return diagnosis.mark(found, self.incident())

    def mark_fix(self, plan: Sequence[Step] | None, *, right_cause: bool) -> Marks:
        return fix.mark(plan, self.incident(), right_cause=right_cause)

    def is_root_cause(self, told: Diagnosis, diagnosed: Diagnosis | None) -> bool:
        """A postmortem need not name the service again, but must not name another."""
        incident = self.incident()
        is_placed = all(group.issubset(incident.faulty) for group in told.services)
        return told.causes == (incident.cause,) and (is_placed or not incident.faulty)

    def start(self, hosts: HostSource) -> "TriageWorld":
        if not hosts.is_simulated:
            raise ValueError("a triage task has no host, so it runs only on the 'sim' back end")
        return TriageWorld(self)


class _Postmortem(NamedTuple):
    sections: Mapping[str, str]
    root_cause: Diagnosis


class TriageWorld:
    """What it says back depends on the submission and the signals, never on the truth."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._diagnosis: Diagnosis | None = None
        self._plan: tuple[Step, ...] | None = None
        self._postmortem: _Postmortem | None = None
        # Ids that only a reply has shown. They are no evidence until the agent has looked.
        self._given_away: frozenset[str] = frozenset()
        self._has_looked = False

    def act(self, command: Command) -> Outcome:
        try:
            if isinstance(command, Submit):
                return Outcome(finished=True)
            if isinstance(command, SubmitDiagnosis | SubmitFix | SubmitPostmortem):
                return self._accept(command)
            answer = self._answer(command)
        except (queries.QueryError, plans.PlanError) as error:
            return Outcome(error=str(error))
        self._has_looked |= isinstance(command, commands.ListChanges)
        return Outcome(answer)

    def _answer(self, command: Command) -> str:
        incident = self._case.incident()
        signals = incident.signals
        if not isinstance(command, commands.Query):
            return queries.services(signals, incident.fleet, self._case.known_causes)
        within = queries.scope(signals, command.service, command.since, command.until, command.page)
        match command:
            case commands.QueryLogs(level=level, text=text, oldest_first=oldest_first):
                return queries.logs(signals, within, level, text, newest_first=not oldest_first)
            case commands.QueryMetrics(metric=metric):
                return queries.metrics(signals, within, metric or None)
            case commands.ListAlerts():
                return queries.events(signals.alerts, within)
        return queries.events(signals.changes, within)

    def _accept(self, given: SubmitDiagnosis | SubmitFix | SubmitPostmortem) -> Outcome:
        part = given.command.removeprefix("submit_")
        try:
            if isinstance(given, SubmitDiagnosis):
                read, warnings = self._take_diagnosis(given)
            elif isinstance(given, SubmitFix):
                read, warnings = self._take_fix(given)
            else:
                read, warnings = self._take_postmortem(given)
        except retractions.AtOddsError as error:
            return Outcome(error=f"the {part} was not recorded: {error}. Reword or drop that.")
        except UnreadableError as error:
            return Outcome(error=f"the {part} was not recorded: {error}. {_HOW_TO_SAY[part]}")
        held = (self._diagnosis, self._plan, self._postmortem)
        left = [name for name, value in zip(_HOW_TO_SAY, held, strict=True) if value is None]
        rest = f" Still to submit: {', '.join(left)}." if left else ""
        said = f"Recorded the {part} as: {read}.{rest}\n"
        return Outcome(said, warnings=tuple(warnings), finished=not left)

    def _take_diagnosis(self, given: SubmitDiagnosis) -> tuple[str, list[str]]:
        found = self._diagnosis = self._case.read(given)
        evidence = ", ".join(sorted(found.signal_ids)) or "none"
        return f"cause {self._blame(found)}; evidence {evidence}", []

    def _blame(self, found: Diagnosis) -> str:
        services = " and ".join(sorted(chain(*found.services))) or "none"
        return f"{self._case.cause_as_read(found)}; service {services}"

    def _take_fix(self, given: SubmitFix) -> tuple[str, list[str]]:
        found = self._diagnosis
        suspects = sorted(chain(*found.services)) if found else []
        plan = plans.read(given, self._case.incident().signals, suspects)
        self._plan = plan.steps
        typed = " ".join([str(given), *(found.signal_ids if found else ())]).lower()
        shown = {step.target for step in (*plan.steps, *plan.left_out)}
        self._given_away |= {name for name in shown if name.lower() not in typed}
        left_out = [f"`{step}` was left out, as put off or conditional" for step in plan.left_out]
        return "; ".join(map(str, plan.steps)), left_out

    def _take_postmortem(self, given: SubmitPostmortem) -> tuple[str, list[str]]:
        found = sections(given)
        if not found["root_cause"].strip():
            raise UnreadableError("it has no Root Cause section")
        try:
            told = self._case.read(SubmitDiagnosis.model_construct(text=root_cause_of(found)))
        except UnreadableError as error:
            raise UnreadableError(f"in its Root Cause, {error}") from None
        retractions.check(found, self._case.incident().signals)
        self._postmortem = _Postmortem(found, told)
        titles = ", ".join(name.replace("_", " ") for name in SECTIONS if found[name].strip())
        return f"root cause {self._blame(told)}; sections {titles}", []

    def grade(self, stage: Stage) -> Grade:
        if stage != "final":
            return _RUNNING
        case, incident = self._case, self._case.incident()
        found, report = self._diagnosis, self._postmortem
        if found and not self._has_looked:
            found = replace(found, signal_ids=found.signal_ids - self._given_away)
        diagnosed = case.mark_diagnosis(found)
        right = any(check.name == RIGHT_CAUSE and check.passed for check in diagnosed.checks)
        fixed = case.mark_fix(self._plan, right_cause=right)
        written = postmortem.mark(
            report.sections if report else None,
            incident,
            case.stories[incident.cause].topic,
            right_cause=right,
            right_root_cause=bool(report and case.is_root_cause(report.root_cause, found)),
        )
        return unsettled(dict(zip(_HOW_TO_SAY, (diagnosed, fixed, written), strict=True)))

    def guidance(self, grade: Grade) -> Guidance:
        return Guidance()

    def fork(self) -> Self:
        return copy.copy(self)

    def close(self) -> None:
        pass
