"""From a submitted diagnosis to the cause, service and evidence that it gives."""

import re
from collections.abc import Mapping
from typing import Final

from linuxops_env.tasks.triage.commands import MAX_SIGNAL_IDS, SubmitDiagnosis
from linuxops_env.tasks.triage.diagnosis import Diagnosis
from linuxops_env.tasks.triage.prose import services
from linuxops_env.tasks.triage.prose.claims import Claims
from linuxops_env.tasks.triage.prose.phrases import GENERATED_ID
from linuxops_env.tasks.triage.prose.sentences import UnreadableError
from linuxops_env.tasks.triage.prose.stories import STORIES, Story
from linuxops_env.telemetry.causes import CAUSES
from linuxops_env.telemetry.incident import FALSE_ALARM
from linuxops_env.telemetry.queries import QueryError, service_named
from linuxops_env.telemetry.signals import Signals

_APPS: Final = ("feature-store", "model-server")


def read(given: SubmitDiagnosis, signals: Signals) -> Diagnosis:
    """For the built-in fleet, where every cause is known. The text must agree with the fields."""
    named = _id_of(given.cause or "", STORIES)
    claims = Claims(_prose(given, named), signals)
    service = _service_field(given, signals)
    if named:
        claims.check_agrees(named)
    cause = named or (claims.cause() if claims.stances else None)
    if cause is None:
        raise UnreadableError("it gives no cause")
    blamed = _blamed(claims, cause, service) if cause != FALSE_ALARM else frozenset[str]()
    groups = (blamed,) if blamed else ()
    return Diagnosis(given.text or "", (cause,), groups, _evidence(given, claims, cause))


def read_openly(
    given: SubmitDiagnosis, signals: Signals, stories: Mapping[str, Story]
) -> Diagnosis:
    """For a user's incident, whose cause is secret and may be anything.

    Only `causes` depends on the stories, so the rest may be said back, and may be refused.
    """
    named = _id_of(given.cause or "", stories)
    claims = Claims(
        _prose(given, None if re.search(r"\s", given.cause or "") else given.cause), signals
    )
    service = _service_field(given, signals)
    if not claims.stances and not given.cause:
        raise UnreadableError("it gives no cause")
    claims.check_decided()
    accused = services.accused(claims.stances, signals)
    blamed = _agreed(accused, service, ()) or frozenset(
        services.first_named(claims.stances, signals)
    )
    told = Claims(_prose(given, named), signals, stories)
    causes = [named] if named and told.allows(named) else [] if named else list(told.unopposed())
    groups = (blamed,) if blamed else ()
    return Diagnosis(given.text or "", tuple(causes), groups, _evidence(given, claims, None))


def _prose(given: SubmitDiagnosis, named: str | None) -> str:
    """A `cause` that is no id is read as the first line of the text."""
    return "\n".join(filter(None, (None if named else given.cause, given.text)))


def _id_of(cause: str, stories: Mapping[str, Story]) -> str | None:
    def plain(name: str) -> str:
        return re.sub(r"[ -]", "_", name.strip().lower())

    return next(
        (name for name in stories if plain(name) == plain(cause.removeprefix("incident/"))), None
    )


def _service_field(given: SubmitDiagnosis, signals: Signals) -> str | None:
    if (given.service or "none").lower() in ("none", "n/a"):
        return None
    return service_named(signals, given.service or "")


def _blamed(claims: Claims, cause: str, field: str | None) -> frozenset[str]:
    """`home` is where the cause that was read can arise, whatever the true one is."""
    home = [name for own in CAUSES[cause].services for name in (_APPS if own == "{app}" else [own])]
    stances, signals = claims.stances, claims.signals
    told = services.accused(stances, signals) | services.owners(
        claims.account(cause), signals, home
    )
    if not told and not field:
        told = services.implied(stances, signals, home)
    blamed = _agreed(told, field, CAUSES[cause].services)
    if blamed and blamed <= set(services.cleared(stances, signals)):
        raise UnreadableError(f"it both blames and clears {min(blamed)}")
    return blamed


def _agreed(told: set[str], field: str | None, shared: tuple[str, ...]) -> frozenset[str]:
    """Several services may be blamed only for a cause that is `shared` between them."""
    blamed = frozenset({*told, *filter(None, [field])})
    if len(blamed) > 1 and not blamed.issubset(shared):
        raise UnreadableError(f"it blames more than one service: {', '.join(sorted(blamed))}")
    return blamed


def _evidence(given: SubmitDiagnosis, claims: Claims, cause: str | None) -> frozenset[str]:
    if unknown := sorted(set(given.signal_ids or ()).difference(claims.ids.values())):
        raise QueryError(f"no signal has the id {unknown[0]!r}")
    if given.signal_ids:
        return frozenset(given.signal_ids)
    if len(set(GENERATED_ID.findall(given.text or ""))) > MAX_SIGNAL_IDS:
        raise UnreadableError(f"it cites more than {MAX_SIGNAL_IDS} signals")
    return claims.cited(cause)
