"""The commands of a triage episode. Names are checked; prose is only ever data."""

import re
from typing import Annotated, Final, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from linuxops_env.actions import Command, Submit, command_set
from linuxops_env.models import Record
from linuxops_env.telemetry.fleet import Verb
from linuxops_env.telemetry.signals import Level, checked_name, level_named

MAX_STEPS_IN_PLAN: Final = 20
MAX_SIGNAL_IDS: Final = 30

Name = Annotated[str, Field(max_length=200), AfterValidator(checked_name)]
Prose = Annotated[str, Field(max_length=8000)]
_Value = Annotated[Name, BeforeValidator(lambda v: str(v) if type(v) in (int, float) else v)]
_TIME: Final = "HH:MM in UTC, an ISO 8601 time, or an age such as 30m."


class Query(Command):
    service: Name | None = Field(default=None, description="Only this service.")
    since: Name | None = Field(default=None, description=_TIME)
    until: Name | None = None
    page: int = Field(default=1, ge=1, le=1_000_000)


class ListServices(Command):
    """Show the services with their dependencies, settings, jobs and metrics, and known causes."""

    command = "list_services"


class ListAlerts(Query):
    """List alerts, newest first."""

    command = "list_alerts"


class ListChanges(Query):
    """List deploys and changes of settings, newest first."""

    command = "list_changes"


class QueryLogs(Query):
    """Search the logs, 25 lines a page."""

    command = "query_logs"
    level: Annotated[Level | None, BeforeValidator(level_named)] = Field(
        default=None, description="This level and above."
    )
    text: str | None = Field(
        default=None, max_length=500, description="Words that must all be in the message."
    )
    oldest_first: bool = False


class QueryMetrics(Query):
    """Show one metric in detail, or all of a service's in outline. With neither, list them."""

    command = "query_metrics"
    metric: Name | None = Field(default=None, description="A metric's name or id.")


class _Submission(Command):
    @model_validator(mode="after")
    def _holds_something(self) -> Self:
        if not any(re.search(r"\S", v) if isinstance(v, str) else v for _, v in self):
            raise ValueError("the submission is empty")
        return self


class SubmitDiagnosis(_Submission):
    """Say which one cause in which service is behind the incident. Use fields or text."""

    command = "submit_diagnosis"
    text: Prose | None = Field(
        default=None, description="Stands in for any field left out, and must agree with the rest."
    )
    service: Name | None = Field(default=None, description="The faulty service, if there is one.")
    cause: Name | None = Field(default=None, description="A known cause's id, or a few words.")
    signal_ids: list[Name] | None = Field(
        default=None,
        max_length=MAX_SIGNAL_IDS,
        description="Signals that show the cause, of two kinds or more (log, metric, change).",
    )


class PlanStep(Record):
    action: Verb
    target: Name | None = None
    value: _Value | None = None


class SubmitFix(_Submission):
    """Give the runbook steps that end the incident, in order. Needless steps cost."""

    command = "submit_fix"
    text: Prose | None = Field(
        default=None, description="Runbook lines or plain prose. It must agree with any `actions`."
    )
    actions: list[PlanStep] | None = Field(default=None, max_length=MAX_STEPS_IN_PLAN)


class SubmitPostmortem(_Submission):
    """Write the postmortem. Each section needs facts: times, services or figures."""

    command = "submit_postmortem"
    text: str | None = Field(
        default=None,
        max_length=20_000,
        description="Under the headings Timeline, Root Cause, Impact, Remediation, Prevention and "
        "Lessons Learned. Or give each section as a field.",
    )
    timeline: Prose | None = None
    root_cause: Prose | None = None
    impact: Prose | None = None
    remediation: Prose | None = None
    prevention: Prose | None = None
    lessons_learned: Prose | None = None


TRIAGE_COMMANDS: Final = command_set(
    ListServices,
    ListAlerts,
    ListChanges,
    QueryLogs,
    QueryMetrics,
    SubmitDiagnosis,
    SubmitFix,
    SubmitPostmortem,
    Submit,
)
