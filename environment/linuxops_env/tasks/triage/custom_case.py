"""A user's incident as the rubric needs it, and a solution that shows it can be passed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Final, Self

from linuxops_env.actions import Command
from linuxops_env.tasks.base import Solutions, scripted
from linuxops_env.tasks.triage import commands, plans, reading
from linuxops_env.tasks.triage.custom import BaseTask, GroundTruth
from linuxops_env.tasks.triage.diagnosis import Diagnosis
from linuxops_env.tasks.triage.fix import LASTING_FIX
from linuxops_env.tasks.triage.marks import RIGHT_CAUSE, Marks, goal
from linuxops_env.tasks.triage.oracle import fix_of
from linuxops_env.tasks.triage.prose.lexicon import DISCOURSE
from linuxops_env.tasks.triage.prose.phrases import Terms, literal, stem
from linuxops_env.tasks.triage.prose.stories import STORIES, Cue, Story
from linuxops_env.tasks.triage.solutions import EMPTY_HEADINGS
from linuxops_env.tasks.triage.world import KNOWN_CAUSES, Case
from linuxops_env.telemetry.fleet import AlertRule, Fleet, Malfunction, Need, Step
from linuxops_env.telemetry.incident import FALSE_ALARM, Incident
from linuxops_env.telemetry.queries import service_named
from linuxops_env.telemetry.signals import Signals, clock

# The rubric gives this much for the right cause and service, or a lasting fix with a needless step.
_RIGHT_FROM: Final = 0.7
_REACH: Final = 10


@dataclass(frozen=True)
class CustomCase(Case):
    user: BaseTask
    truth: GroundTruth
    story: Story

    @classmethod
    def of(
        cls, user: BaseTask, truth: GroundTruth, ids: Sequence[str], signals: Signals, fleet: Fleet
    ) -> Self:
        incident = _incident(truth, frozenset(ids), signals, fleet)
        return cls(lambda: incident, user, truth, _story(truth, incident))

    @property
    def stories(self) -> Mapping[str, Story]:
        return {**STORIES, self.truth.cause: self.story}

    @property
    def known_causes(self) -> Mapping[str, str]:
        """None, since one new cause among the built-in ones would stand out."""
        return {}

    def read(self, given: commands.SubmitDiagnosis) -> Diagnosis:
        return reading.read_openly(given, self.incident().signals, self.stories)

    def cause_as_read(self, found: Diagnosis) -> str:
        """To say whether the words match a cause would be to say whether they are right."""
        return "in your own words"

    def is_root_cause(self, told: Diagnosis, diagnosed: Diagnosis | None) -> bool:
        """A task that grades diagnoses judges these words too, if it is words that it looks at."""
        if super().is_root_cause(told, diagnosed):
            return True
        if diagnosed is None:
            return False
        worded = replace(diagnosed, text=told.text, causes=told.causes)
        scores = map(self.user.grade_diagnosis, (worded, replace(worded, text="", causes=())))
        with_words, without = (score or 0 for score in scores)
        return with_words >= _RIGHT_FROM > without

    def mark_diagnosis(self, found: Diagnosis | None) -> Marks:
        score = None if found is None else self.user.grade_diagnosis(found)
        if score is None:
            return super().mark_diagnosis(found)
        return _own_marks(RIGHT_CAUSE, "grade_diagnosis", score, "the right cause")

    def mark_fix(self, plan: Sequence[Step] | None, *, right_cause: bool) -> Marks:
        score = None if plan is None else self.user.grade_fix(plan)
        if score is None:
            return super().mark_fix(plan, right_cause=right_cause)
        return _own_marks("fix", "grade_fix", score, LASTING_FIX)


def _own_marks(check: str, method: str, score: object, need: str) -> Marks:
    if not isinstance(score, int | float) or not 0 <= score <= 1:
        raise ValueError(f"{method} must return a number from 0 to 1, or None, not {score!r}")
    is_right = score >= _RIGHT_FROM
    checks = (goal(check, is_right, f"the task's {method} gave {score:.2f}"),)
    return Marks(score, checks, () if is_right else (need,))


def _story(truth: GroundTruth, incident: Incident) -> Story:
    known = STORIES.get(truth.cause)
    phrases = [
        [",".join(map(literal, word.split("/"))) for word in phrase.split() if literal(word)]
        for phrase in truth.phrases
    ]
    if not all(phrases) or not (phrases or known):
        raise ValueError(f"phrases: the cause {truth.cause!r} needs some, each with words in it")
    cues = [Cue(tuple(map(Terms, words)), _REACH * len(words)) for words in phrases]
    cues.append(Cue((Terms(literal(truth.cause)),), _REACH))
    topic = Terms(*(word for words in phrases for word in words if len(word) > 3))
    own = Terms(topic.source, *_words_of_the_evidence(incident))
    if known is None:
        return Story(
            tuple(cues),
            marks=topic,
            core=own,
            cast=own,
            signs=own,
            effects=own,
            contrary=Terms(),
            topic=topic,
        )
    return known._replace(cues=(*known.cues, *cues), core=Terms(known.core.source, own.source))


def _words_of_the_evidence(incident: Incident) -> set[str]:
    """An account may use these, whatever they would mean in the built-in fleet."""
    signals, ids = incident.signals, frozenset[str]().union(*incident.evidence.values())
    texts = [log.message for log in signals.logs if log.id in ids]
    texts += [series.metric for series in signals.series if series.id in ids]
    texts += [f"{c.summary} {c.subject} {c.after}" for c in signals.changes if c.id in ids]
    words = literal(" ".join([*texts, *incident.names])).split()
    return {word for word in words if word.isalpha() and stem(word) not in DISCOURSE.words}


def _steps(field: str, lines: Sequence[str], signals: Signals) -> tuple[Step, ...]:
    try:
        return tuple(plans.exact(line, signals) for line in lines)
    except plans.PlanError as error:
        raise ValueError(f"{field}: {error}") from None


def _fault(
    repair: Sequence[Step], masks: Sequence[Step], fleet: Fleet, service: str
) -> Malfunction:
    def is_done(step: Step, now: Fleet) -> bool:
        """A rollback and a change of the setting to its old value are the same repair."""
        key, wanted = fleet.touched_by(step), fleet.after(step)
        if key not in fleet.values:
            return key in now.done
        return now.values[key] == wanted.values[key] or now.number(key) == wanted.number(key)

    def mended(now: Fleet) -> bool:
        earlier = (now.done.get(fleet.touched_by(step), now) for step in rest)
        return all(is_done(step, now) for step in rest) and all(is_done(first, f) for f in earlier)

    first, *rest = repair
    if is_done(first, fleet):
        raise ValueError(f"fix: `{first}` changes nothing")
    return Malfunction(
        Need(f"`{first}` is done", lambda now: is_done(first, now)),
        Need(f"then {', '.join(f'`{step}`' for step in rest)}", mended) if rest else None,
        frozenset({*map(fleet.touched_by, repair), f"restart {service}"}),
        frozenset(map(fleet.touched_by, masks)),
    )


def _incident(truth: GroundTruth, ids: frozenset[str], signals: Signals, fleet: Fleet) -> Incident:
    herrings = frozenset(truth.red_herrings)
    for field, given in (("signal_ids", ids), ("red_herrings", herrings)):
        if unknown := sorted(given.difference(signals.ids())):
            raise ValueError(f"{field}: no signal has the id {unknown[0]!r}")
    if both := sorted(ids & herrings):
        raise ValueError(f"{both[0]!r} is in both signal_ids and red_herrings")
    repair, is_real = _steps("fix", truth.fix, signals), truth.cause != FALSE_ALARM
    if is_real != (truth.service is not None) or is_real == (Step("no_action") in repair):
        raise ValueError("a real cause has a service and a fix; false_alarm has only no_action")
    faulty = [service_named(signals, truth.service)] if truth.service else []
    kinds = {
        "log": {log.id for log in signals.logs},
        "metric": {series.id for series in signals.series},
        "alert": {alert.id for alert in signals.alerts},
        "change": {change.id for change in signals.changes},
    }
    firing = [a for a in signals.alerts if a.resolved is None and a.id not in herrings]
    involved = frozenset({*faulty, *(alert.service for alert in firing)})
    # The author lists what shows the cause; what else these services show is not held against one.
    related = {alert.id for alert in firing}
    related |= {s.id for s in signals.series if s.service in involved}
    related |= {
        s.id for s in signals.logs if s.service in involved and s.level in ("warn", "error")
    }
    times = [log.time for log in signals.logs if log.id in ids]
    changes = [change for change in signals.changes if change.id in ids]
    names = [name for change in changes for name in (change.subject, change.before, change.after)]
    names += [step.target for step in repair if step.target not in involved]
    masks = _steps("masks", truth.masks, signals)
    return Incident(
        signals=signals,
        fleet=fleet,
        cause=truth.cause,
        faulty=tuple(faulty),
        involved=involved,
        evidence={kind: ids & own for kind, own in kinds.items() if ids & own},
        related=frozenset(related - herrings),
        herrings=herrings,
        beginnings=(*times, *(change.time for change in changes)) or (signals.now,),
        names=tuple(name for name in names if len(name) > 3),
        fault=_fault(repair, masks, fleet, faulty[0]) if is_real else None,
        watches=tuple(
            AlertRule(alert.name, healthy=0, faulty=1, threshold=0.5) for alert in firing
        ),
        repair=repair,
    )


def survey(case: CustomCase) -> list[Command]:
    """What one who does not know the answer would look at."""
    signals = case.incident().signals
    looks: list[Command] = [commands.ListServices(), commands.ListAlerts(), commands.ListChanges()]
    for name in (service.name for service in signals.services):
        if any(series.service == name for series in signals.series):
            looks.append(commands.QueryMetrics(service=name))
        if any(log.service == name for log in signals.logs):
            looks.append(commands.QueryLogs(service=name))
    return looks


def reference_solutions(case: CustomCase, optimal: int) -> Solutions:
    """Unlike the built-in oracle, this one is told the answer."""
    incident, truth = case.incident(), case.truth
    ids = sorted(name for own in incident.evidence.values() for name in sorted(own)[:5])
    phrase = truth.phrases[0] if truth.phrases else KNOWN_CAUSES[truth.cause]
    cause = " ".join(word.partition("/")[0] for word in phrase.split())
    service = min(incident.faulty or incident.involved or [incident.signals.services[0].name])
    alerts = [alert.time for alert in incident.signals.alerts if alert.id in incident.related]
    times = [clock(time) for time in sorted({*incident.beginnings, *alerts})]
    diagnosis = commands.SubmitDiagnosis(
        text=f"In {service}: {cause}.", service=truth.service, cause=truth.cause, signal_ids=ids
    )
    postmortem = commands.SubmitPostmortem(
        timeline=f"Signs of trouble show in {service} at {', '.join(times)}.",
        root_cause=f"The root cause, in {service}: {cause}. See {ids[0]}.",
        impact=f"Those who rely on {service} were concerned from {times[-1]}.",
        remediation="\n".join([*map(str, incident.repair), f"Then keep watching {ids[0]}."]),
        prevention=f"Add a check that would catch what {ids[0]} shows.",
        lessons_learned=f"Look early at signals such as {ids[-1]}.",
    )
    looks = survey(case)[: optimal - 3]
    return Solutions(
        scripted(*looks, diagnosis, fix_of(incident.repair), postmortem),
        cheats={"empty headings and every cause": EMPTY_HEADINGS},
    )
