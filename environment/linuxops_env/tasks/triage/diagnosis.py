"""Marking a diagnosis: its cause, service and evidence."""

from dataclasses import dataclass
from itertools import chain
from typing import Final

from linuxops_env.tasks.triage.marks import RIGHT_CAUSE, Marks, goal
from linuxops_env.telemetry.incident import FALSE_ALARM, Incident

_CAUSE: Final = 0.5
_SERVICE: Final = 0.2
_EVIDENCE: Final = 0.3
_WITHOUT_THE_CAUSE: Final = 0.5
_STRAY_ID_COST: Final = 0.25
_HERRING_ID_COST: Final = 0.5


@dataclass(frozen=True)
class Diagnosis:
    """A submission as the rubric read it, whether it came as fields or as prose.

    An entry of `services` with several names blames them all. Ids that the text cites while ruling
    something out are left out of `signal_ids`.
    """

    text: str
    causes: tuple[str, ...]
    services: tuple[frozenset[str], ...]
    signal_ids: frozenset[str]


def mark(diagnosis: Diagnosis | None, incident: Incident) -> Marks:
    truth = f"the cause was {incident.cause}"
    if diagnosis is None:
        missing = goal(RIGHT_CAUSE, False, f"no diagnosis was submitted; {truth}")
        return Marks(0, (missing,), ("a diagnosis",))
    is_right = diagnosis.causes == (incident.cause,)
    service, why_service = _service(diagnosis, incident)
    evidence, why_evidence = _evidence(diagnosis, incident)
    share = 1.0 if is_right else _WITHOUT_THE_CAUSE
    return Marks(
        _CAUSE * is_right + share * (_SERVICE * service + _EVIDENCE * evidence),
        (
            goal(
                RIGHT_CAUSE,
                is_right,
                f"it blames {', '.join(diagnosis.causes) or 'another cause'}; {truth}",
            ),
            goal("diagnosis: service", service, why_service),
            goal("diagnosis: evidence", evidence == 1, why_evidence),
        ),
        () if is_right and service and evidence else (_lack(is_right, service),),
    )


def _lack(cause: bool, service: bool) -> str:
    return "the right cause" if not cause else "true evidence" if service else "the right service"


def _service(diagnosis: Diagnosis, incident: Incident) -> tuple[bool, str]:
    if incident.cause == FALSE_ALARM:
        return diagnosis.causes == (FALSE_ALARM,), "no service was faulty"
    named = ", ".join(dict.fromkeys(" or ".join(sorted(group)) for group in diagnosis.services))
    return (
        bool(named) and frozenset(incident.faulty).issuperset(chain(*diagnosis.services)),
        f"it names {named or 'no service'}; the fault was in {' or '.join(incident.faulty)}",
    )


def _evidence(diagnosis: Diagnosis, incident: Incident) -> tuple[float, str]:
    cited, wanted = diagnosis.signal_ids, min(2, len(incident.evidence))
    kinds = [kind for kind, ids in incident.evidence.items() if ids & cited]
    others = cited.difference(*incident.evidence.values(), incident.related)
    herrings, strays = others & incident.herrings, others - incident.herrings
    kept = max(0.0, 1 - _HERRING_ID_COST * len(herrings) - _STRAY_ID_COST * len(strays))
    examples = ", ".join(min(ids) for ids in incident.evidence.values())
    notes = [f"kinds of signal cited that show the cause: {len(kinds)}, of {wanted} wanted"]
    notes += [f"such as {examples}"] if len(kinds) < wanted else []
    notes += [f"red herrings: {', '.join(sorted(herrings))}"] if herrings else []
    notes += [f"beside the point: {', '.join(sorted(strays)[:8])}"] if strays else []
    return min(1.0, len(kinds) / wanted) * kept, "; ".join(notes)
