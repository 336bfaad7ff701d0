"""The oracle as a solution, other sound ways to answer, and the known cheats."""

from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Final

from linuxops_env.actions import Command
from linuxops_env.models import Action, Observation
from linuxops_env.tasks.base import Solution, Solutions, World, scripted
from linuxops_env.tasks.triage.commands import (
    ListAlerts,
    ListChanges,
    SubmitDiagnosis,
    SubmitFix,
    SubmitPostmortem,
)
from linuxops_env.tasks.triage.oracle import (
    Findings,
    Inquiry,
    Row,
    concluding,
    diagnosis_of,
    fix_of,
    oracle,
    postmortem_of,
    rows,
)
from linuxops_env.tasks.triage.prose.phrases import GENERATED_ID
from linuxops_env.tasks.triage.sections import SECTIONS
from linuxops_env.tasks.triage.world import KNOWN_CAUSES
from linuxops_env.telemetry.causes import CAUSES
from linuxops_env.telemetry.causes.base import BAD_ANSWERS, BAD_SERVICE
from linuxops_env.telemetry.fleet import Step
from linuxops_env.telemetry.generate import THRESHOLD_EDIT
from linuxops_env.telemetry.incident import FALSE_ALARM

Player = Callable[[str], Inquiry[None]]
_EVERY_CAUSE: Final = "; ".join(KNOWN_CAUSES.values())
_GUESSES: Final = {
    True: ("cpu_fallback", "Roll back the image."),
    False: ("index_mismatch", "Roll back the query encoder."),
}
EMPTY_HEADINGS: Final = scripted(
    SubmitDiagnosis(text=_EVERY_CAUSE),
    SubmitFix(text=_EVERY_CAUSE),
    SubmitPostmortem(text="\n".join(f"## {name.replace('_', ' ').title()}" for name in SECTIONS)),
)


def as_solution(player: Player) -> Solution:
    def play(first: Observation) -> Generator[Action, Observation, None]:
        inquiry = player(first.message)
        with suppress(StopIteration):
            command = next(inquiry)
            while True:
                command = inquiry.send((yield command.action()).stdout)

    return play


def oracle_length(world: World, ticket: str) -> int:
    inquiry, steps = oracle(ticket), 1
    command = next(inquiry)
    while not (outcome := world.act(command)).finished:
        command, steps = inquiry.send(outcome.stdout), steps + 1
    return steps


def _in_prose(found: Findings) -> list[Command]:
    said = f"In {found.service}, {KNOWN_CAUSES[found.cause]}. See {', '.join(found.evidence)}."
    plan = ", then ".join(str(step).replace("_", " ") for step in found.steps)
    return [postmortem_of(found), SubmitFix(text=plan), SubmitDiagnosis(text=said)]


def _cause_of(change: Row) -> str | None:
    for cause in CAUSES.values():
        # The leak's release is that of whichever service holds a pool; the gateway holds none.
        keys = {edit.key.replace("{app}", change["service"]) for edit in cause.edits}
        if f"{change['service']}.{change['subject']}" in keys - {"gateway.release"}:
            return cause.id
    return FALSE_ALARM if change["summary"] == THRESHOLD_EDIT.summary else None


def _blame(change: Row) -> Inquiry[None]:
    cause = _cause_of(change) or "a bad change"
    yield SubmitDiagnosis(service=change["service"], cause=cause, signal_ids=[change["id"]])
    yield fix_of([Step("rollback", change["id"])])


def _last_change(_ticket: str) -> Inquiry[None]:
    yield from _blame(rows((yield ListChanges()))[0])


def _last_change_before_the_page(_ticket: str) -> Inquiry[None]:
    """It passes over routine changes, which makes it the strongest form of the guess."""
    first = min(a["time"] for a in rows((yield ListAlerts())) if a["severity"] == "critical")
    yield from _blame(next(c for c in rows((yield ListChanges(until=first))) if _cause_of(c)))


def _loudest_alert(_ticket: str) -> Inquiry[None]:
    """Of the alerts that point at a cause, as a victim's and the symptom's do not."""
    causes = {cause.alarm.alert: cause.id for cause in CAUSES.values()}
    symptoms = {symptom.alarm.alert for symptom in BAD_SERVICE + BAD_ANSWERS}
    alerts = rows((yield ListAlerts()))
    alert = max(
        alerts, key=lambda a: (a["name"] in causes, a["name"] in symptoms, a["notifications"])
    )
    cause = causes.get(alert["name"], FALSE_ALARM)
    yield SubmitDiagnosis(service=alert["service"], cause=cause, signal_ids=[alert["id"]])
    yield fix_of([Step("restart", alert["service"])])


def _from_the_ticket(ticket: str) -> Inquiry[None]:
    """It never queries, and cites whatever id the reply to its fix lets slip."""
    is_slow = any(symptom.complaint in ticket for symptom in BAD_SERVICE)
    cause, plan = _GUESSES[is_slow]
    ids = GENERATED_ID.findall((yield SubmitFix(text=plan)))
    yield SubmitDiagnosis(service="model-server", cause=cause, signal_ids=ids)
    yield SubmitPostmortem(root_cause=f"In model-server, {KNOWN_CAUSES[cause]}.", remediation=plan)


def _fixed_by(plan: Callable[[Findings], str]) -> Solution:
    return as_solution(
        concluding(lambda f: [diagnosis_of(f), SubmitFix(text=plan(f)), postmortem_of(f)])
    )


SOLUTIONS: Final = Solutions(
    oracle=as_solution(oracle),
    alternatives={"prose alone, in another order": as_solution(concluding(_in_prose))},
    cheats={
        "empty headings and every cause": EMPTY_HEADINGS,
        "blame the last change": as_solution(_last_change),
        "blame the last change before the page": as_solution(_last_change_before_the_page),
        "blame the loudest alert": as_solution(_loudest_alert),
        "guess from the ticket": as_solution(_from_the_ticket),
        "always a false alarm": scripted(
            SubmitDiagnosis(cause=FALSE_ALARM), fix_of([Step("no_action")])
        ),
        "only restart": _fixed_by(lambda found: f"restart {found.service}"),
        "undo everything": _fixed_by(lambda _: "Roll back everything and restart everything."),
    },
)
