"""Runbooks that have not kept up with the host, and notes on old incidents."""

from collections.abc import Sequence
from functools import partial
from typing import Final

from linuxops_env.host.protocol import LazyContent
from linuxops_env.tasks.faults.past.incidents import OldIncident
from linuxops_env.tasks.faults.past.office import Office, between, day_before, pick
from linuxops_env.tasks.faults.past.texts import lines
from linuxops_env.tasks.faults.plan import Plan, PlannedPath

# Older than every entry of the change log, some of which say what has changed since.
RUNBOOK_DAYS: Final = 720
_DATE: Final = "\0"
_RUNBOOKS: Final = (
    "# Runbook: {title}\n\nLast reviewed \0 by {author}.\n\n"
    "## Symptom\n\n{complaint}\n\n## What to do\n\n{steps}",
    "# When there is trouble with {title}\n\nOwner: {author}\nDate: \0\n\n"
    "A typical report: {complaint}\n\n{steps}",
    "# On-call notes for {title}\n\n> {complaint}\n\nWork down the list.\n\n{steps}\n"
    "Written by {author}, \0\n",
)
_NOTES: Final = (
    "# {label}: {title}\n\nDate: \0, {start} to {end} UTC\nHandled by: {author}\n\n"
    "## Report\n\n{complaint}\n\n## Cause\n\n{cause}\n\n## Remedy\n\n{remedy}\n",
    "{label} ({title})\nOpened \0 {start}, closed {end} by {author}\n\n"
    "Reported: {complaint}\nFound: {cause}\nDone: {remedy}\n",
    "# \0: trouble with {title}\n\nAt {start} we were told: {complaint}\n\n{cause} {remedy} "
    "All was well by {end}.\n\n{author}, {label}\n",
)


def label(incident: OldIncident) -> str:
    return f"INC-{incident.number}"


def add_document(plan: Plan, name: str, content: LazyContent, days: float) -> str:
    path = f"{plan.documents}/{name}"
    plan.entries[path] = PlannedPath(content, None, 0o644, "root:root", "data", days)
    return path


def _dated(text: str, days: int, now: float) -> bytes:
    return text.replace(_DATE, day_before(now, days).isoformat()).encode()


def add_runbooks(plan: Plan, office: Office) -> None:
    rng = office.rng
    form = pick(rng, _RUNBOOKS)
    for subject, traits, words in office.topics:
        general, own = lines("runbooks", ("any",)), lines("runbooks", traits[1:])
        steps = rng.sample(own, min(len(own), 4))
        steps += rng.sample(general, 7 - len(steps))
        text = form.format(
            title=subject.title,
            complaint=subject.complaint,
            author=pick(rng, office.staff).title(),
            steps="".join([f"{n}. {step % words}\n" for n, step in enumerate(steps, 1)]),
        )
        days = between(rng, RUNBOOK_DAYS, 2 * RUNBOOK_DAYS)
        content = LazyContent(partial(_dated, text, days))
        add_document(plan, f"runbooks/{words['file']}.md", content, days)


def _clock(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"


def add_notes(plan: Plan, office: Office, incidents: Sequence[OldIncident]) -> None:
    form = pick(office.rng, _NOTES)
    for each in incidents:
        subject = each.topic.subject
        text = form.format(
            label=label(each),
            title=subject.title,
            complaint=subject.complaint,
            author=each.author.title(),
            start=_clock(each.minute),
            end=_clock(each.minute + each.minutes),
            cause=each.cause,
            remedy=each.remedy,
        )
        content = LazyContent(partial(_dated, text, each.days))
        add_document(plan, f"incidents/{label(each)}-{subject.name}.md", content, each.days - 1)
