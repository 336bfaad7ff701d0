"""From a verb and its object to runbook steps. Where two targets fit, neither is taken."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Final, NamedTuple

from linuxops_env.tasks.triage.prose import changes, verbs
from linuxops_env.tasks.triage.prose.phrases import SIGNAL, Terms, is_number, literal, stem, stems
from linuxops_env.tasks.triage.prose.services import service_terms
from linuxops_env.tasks.triage.prose.stance import names_something
from linuxops_env.telemetry.fleet import Step, Verb
from linuxops_env.telemetry.signals import ChangeEvent, Signals

_JOBS: Final = {
    "feature-refresh": "refresh",
    "feature-backfill": "backfill, recompute ~ feature/value",
    "index-rebuild": "reindex, reembed, reencode, rebuild/rebuilt/regenerate ~ index, "
    "index ~ rebuild/rebuilt",
    "cache-warmup": "warm, warmup, rewarm, prewarm, refill/repopulate/prime ~ cache",
}
_USUAL_TARGET: Final = {
    "shed_load": "gateway",
    "flush_cache": "feature-store",
    "reset_offsets": "queue",
    "failover": "database",
}
WHOLESALE: Final = Terms("all, every, everything, entire, entirely, whole, rest, altogether, any")
_EVERYTHING: Final = Terms("everything, all/every ~ change/deploy/service")
_ONE_THING: Final = Terms("rule, regex, pattern, expression, canary")
_CAN_GO: Final = Terms(_ONE_THING.source, "ruleset, rollout, release, deployment, change, off, out")
_ENDS_A_NOUN: Final = frozenset({"from", "on", "in", "at", "of", "for", "with", "(", "now"})
_BY_MEANS_OF: Final = Terms("with, via, using, through")
_AN_ITEM: Final = Terms("it, shard, message, record, event")
_A_CERTIFICATE: Final = Terms("certificate, cert, tls")
_WORKERS: Final = Terms("worker, pod, service, process, instance, replica, app, affected, up")
_A_CHANGE: Final = Terms(
    changes.RELEASE.source, "change, config, configuration, edit, bad, offending, faulty, back"
)


class Said(NamedTuple):
    """The stem of a verb, and one of its objects."""

    verb: str
    raw: list[str]

    @property
    def words(self) -> list[str]:
        return [stem(word) for word in self.raw]

    @property
    def whole(self) -> list[str]:
        return [self.verb, *self.words]

    @property
    def verbs(self) -> list[Verb]:
        return [verb for verb, terms in verbs.STEP_WORDS.items() if terms.reach(self.whole)]


def known_targets(verb: Verb, signals: Signals) -> list[str]:
    services = signals.services
    return {
        "rollback": [change.id for change in signals.changes],
        "set_config": [f"{s.name}.{setting}" for s in services for setting in s.settings],
        "renew_credential": [s.credential for s in services if s.credential],
        "rerun_job": [job for s in services for job in s.jobs],
        "resume_training": [checkpoint for s in services for checkpoint in s.checkpoints],
        "silence_alert": [alert.id for alert in signals.alerts],
    }.get(verb, [])


class Targets:
    """`text` is all of the fix, and `suspects` the services that the agent's diagnosis blames."""

    def __init__(self, signals: Signals, text: list[str], suspects: Sequence[str]) -> None:
        self._signals, self._text, self._suspects = signals, Said("", text), list(suspects)
        self._cited = [change for change in signals.changes if change.id.lower() in text]
        self._readers: Mapping[Verb, Callable[[Said], list[str]]] = {
            "no_action": lambda _: [""],
            "rollback": self._changes,
            "rerun_job": self._job,
            "quarantine": self._items,
            "renew_credential": self._credentials,
            "resume_training": self._checkpoint,
            "silence_alert": self._alerts,
        }

    def steps(self, said: Said, *, from_context: bool = True) -> list[Step]:
        """With `from_context`, a target that the rest of the text leaves no doubt about will do."""
        fitting = said.verbs
        if "rollback" not in fitting and self._undoes(said):
            fitting.append("rollback")
        # A job may be named for what it does, as purge-logs is.
        jobs = map(stems, known_targets("rerun_job", self._signals))
        is_a_job = any(said.verb == job[0] and set(job) <= set(said.whole) for job in jobs if job)
        if is_a_job or (verbs.MENDS.reach(said.whole) and _BY_MEANS_OF.find(said.words)):
            fitting.append("rerun_job")
        for verb in fitting:
            if found := self._named(verb, said):
                return found
        for verb in fitting if from_context else ():
            if len(targets := self._from_context(verb, said)) == 1:
                return [Step(verb, targets[0])]
        return []

    def _named(self, verb: Verb, said: Said) -> list[Step]:
        if verb == "set_config":
            return self._setting(said.whole)
        if verb in self._readers:
            return [Step(verb, target) for target in self._readers[verb](said)]
        named, every = self._services(said.words), [s.name for s in self._signals.services]
        if verb == "restart" and _EVERYTHING.find(said.words):
            return [Step(verb, name) for name in every]
        usual = [name for name in every if name == _USUAL_TARGET.get(verb)]
        return [
            Step(verb, name)
            for name in (usual if set(usual) >= set(named) or set(usual) & set(named) else named)[
                :1
            ]
            or named[:1]
        ]

    def _undoes(self, said: Said) -> bool:
        words, history = said.words, self._signals.changes
        is_old = any(changes.spells(change.before, words) for change in history)
        if verbs.GOES_BACK.reach(said.whole) and (is_old or verbs.EARLIER.find(words)):
            return True
        if not verbs.TAKES_OUT.reach(said.whole) or WHOLESALE.find(words):
            return False
        # "The canary analysis step" is not the canary.
        head = words[: next((at for at, word in enumerate(words) if word in _ENDS_A_NOUN), None)]
        if head and head[-1].isalpha() and head[-1] not in _CAN_GO.words:
            return False
        is_one = bool(_ONE_THING.find(words)) and "rules" not in said.raw and "alert" not in words
        is_one = is_one or any(a == "waf" and is_number(b) for a, b in pairwise(words))
        return is_one or any(changes.spells(change.after, words) for change in history)

    def _services(self, words: Sequence[str]) -> list[str]:
        spans = {s.name: service_terms(s.name).find(words) for s in self._signals.services}
        every = [span for found in spans.values() for span in found]
        return [
            name
            for name, found in spans.items()
            if any(not any(len(o) > len(span) and span.start in o for o in every) for span in found)
        ]

    def _context(self) -> list[str]:
        """The service that the text is about."""
        cited = sorted({change.service for change in self._cited})
        found = (cited, self._services(self._text.words), self._suspects)
        return next((services for services in found if len(services) == 1), [])

    def _from_context(self, verb: Verb, said: Said) -> list[str]:
        if verb in ("restart", "scale_up") and not names_something(said.words, but=_WORKERS.words):
            return self._context()
        if verb == "rollback" and not names_something(said.words, but=_A_CHANGE.words):
            return [change.id for change in self._cited]
        if verb == "renew_credential" and not (
            _A_CERTIFICATE.find(said.words) or WHOLESALE.find(said.words)
        ):
            owners = (s for s in self._signals.services if s.name in self._suspects)
            return self._credentials(self._text) or [s.credential for s in owners if s.credential]
        return []

    def _job(self, said: Said) -> list[str]:
        words, jobs = said.whole, known_targets("rerun_job", self._signals)
        # A job runs with the versions in force, so it cannot be told to use an older one.
        older = (
            f"with/using {literal(c.before)}"
            for c in self._signals.changes
            if " " in literal(c.before)
        )
        if Terms.of(*older).find(words) and not verbs.STEP_WORDS["rollback"].find(self._text.words):
            return []
        named = [job for job in jobs if Terms.of(literal(job)).find(words)]
        named = named or [job for job in jobs if Terms.of(_JOBS.get(job, "")).find(words)]
        own = {job: set(stems(job)) for job in jobs if job not in _JOBS}
        return (named or changes.best(own, set(words)))[:1]

    def _items(self, said: Said) -> list[str]:
        found = _items_in(said.raw)
        if not found and _AN_ITEM.find(said.words) and len(_items_in(self._text.raw)) == 1:
            found = _items_in(self._text.raw)
        return [] if WHOLESALE.find(said.words) else found

    def _credentials(self, said: Said) -> list[str]:
        words = said.words
        owners = {s.credential: s for s in self._signals.services if s.credential}
        if _A_CERTIFICATE.find(words) or WHOLESALE.find(words):
            return []
        return [name for name in owners if changes.spells(name, words)] or [
            name
            for name, owner in owners.items()
            if Terms.of(*map(literal, (owner.name, *owner.jobs, name.partition("-")[0]))).find(
                words
            )
        ]

    def _checkpoint(self, said: Said) -> list[str]:
        known, words = known_targets("resume_training", self._signals), said.words
        named = [name for name in known if Terms.of(literal(name)).find(words)]
        if not named and "checkpoint" in words:
            named = [name for name in known if stems(name)[-1] in words]
        return named if len(named) == 1 else []

    def _alerts(self, said: Said) -> list[str]:
        return [alert.id for alert in self._signals.alerts if alert.id.lower() in said.raw]

    def _setting(self, words: list[str]) -> list[Step]:
        keys = {key: key.partition(".") for key in known_targets("set_config", self._signals)}
        named = [key for key in keys if Terms.of(literal(keys[key][2])).find(words)]
        named = named or [key for key in keys if changes.subject_terms(keys[key][2]).find(words)]
        for services in (self._services(words), self._context()):
            named = [key for key in named if keys[key][0] in services] or named
        value = changes.value(words, named[0], self._signals.changes) if len(named) == 1 else None
        return [Step("set_config", named[0], value)] if value else []

    def _changes(self, said: Said) -> list[str]:
        words, history = said.words, self._signals.changes
        found = [change for change in history if change.id.lower() in said.raw]
        if not found and _EVERYTHING.find(words):
            found = list(history)
        elif SIGNAL not in words:
            services = self._services(words)
            found = changes.by_version(history, words)
            found = found or changes.by_description(history, words, services)
            # Two services may have had the same release.
            if _has_twins(found):
                found = [c for c in found if c.service in (services or self._context())]
            if _has_twins(found) or (
                services
                and found[:1]
                and found[0].subject == "release"
                and found[0].service not in services
            ):
                return []
        return [] if any(_ends_elsewhere(c, said) for c in found) else [c.id for c in found]


def _has_twins(found: Sequence[ChangeEvent]) -> bool:
    return len({change.subject for change in found}) < len(found)


def _ends_elsewhere(change: ChangeEvent, said: Said) -> bool:
    """Whether it names a version to end on that is not the one before the change."""
    words = said.words
    is_undoing = verbs.STEP_WORDS["rollback"].reach(said.whole) or verbs.TAKES_OUT.reach(said.whole)
    is_undoing = is_undoing and said.verb not in ("restor", "reinstat")
    is_replaced = changes.spells(change.before, words) or "from" in words
    goals = {"to", "with", "for", "by"} if said.verb in ("replac", "swap") else {"to"}
    return any(
        (not goals.isdisjoint(words[max(0, at - 2) : at]) and "(" not in words[:at])
        or not (is_undoing or is_replaced)
        for at in changes.other_versions(change, words)
    )


def _items_in(raw: Sequence[str]) -> list[str]:
    found = [word for word in raw if word.startswith("msg-")]
    for word, number in pairwise(raw):
        if word == "shard" and number.isdecimal() and len(number) < 10:
            found.append(f"shard-{int(number):04}")
    return list(dict.fromkeys(found))
