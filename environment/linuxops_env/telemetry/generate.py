"""From a seed to an incident: a cause is injected, and its effects spread through the fleet."""

import random
from collections.abc import Sequence
from functools import lru_cache
from typing import Final, NamedTuple

from linuxops_env.models import Difficulty
from linuxops_env.telemetry import topology
from linuxops_env.telemetry.causes import CAUSES
from linuxops_env.telemetry.causes.base import (
    BAD_ANSWERS,
    BAD_SERVICE,
    Alarm,
    Cause,
    MetricEffect,
    Symptom,
)
from linuxops_env.telemetry.fleet import AlertRule, Fleet, Step
from linuxops_env.telemetry.incident import FALSE_ALARM, Incident
from linuxops_env.telemetry.recorder import WINDOW, Recorder
from linuxops_env.telemetry.signals import DAY, HOUR, MINUTE, Alert, Signals
from linuxops_env.telemetry.topology import Edit, LogTemplate

_START_OF_2025: Final = 1_735_689_600
_CHATTER_LINES: Final = 420
_CHATTER_WEIGHTS: Final = {"debug": 4, "info": 10, "warn": 2, "error": 1}
# How many changes go out in the half hour before the trouble, the guilty one among them.
_RELEASE_TRAIN: Final = {"easy": 3, "medium": 8, "hard": 8}
# Not every metric has a rule. Were the cause's own alert always there, or never, the list of
# alerts would point at it.
_OWN_ALERT_CHANCE: Final = 0.2

THRESHOLD_EDIT: Final = Edit(
    "gateway.alert_rules", "Recalculate alert thresholds", "auto-1", "auto-2"
)
_FALLBACK: Final = MetricEffect("gateway.fallback_share", plus=45, delay_minutes=4)
_FALLING_BACK: Final = LogTemplate(
    "gateway", "info", "model's answer unusable, fell back request={request}"
)
_VICTIMS: Final = {
    "gateway": (
        Alarm("WorkersExhausted", MetricEffect("gateway.busy_workers", 6, delay_minutes=9)),
        LogTemplate("gateway", "error", "no free worker, all are busy in the fallback handler"),
    ),
    "queue": (
        Alarm(
            "BacklogCritical",
            MetricEffect("queue.deferred_backlog", 900, ramp=True, delay_minutes=9),
        ),
        LogTemplate(
            "queue", "error", "topic=deferred is over its quota producer=gateway bytes={large}"
        ),
    ),
    "database": (
        Alarm("LockContention", MetricEffect("database.lock_wait", 200, delay_minutes=9)),
        LogTemplate(
            "database", "error", "lock timeout on popular_items client=gateway took_ms={slow}"
        ),
    ),
}


class IncidentOutline(NamedTuple):
    """As much of an incident as a reset needs. `generate` makes the rest when it is asked for."""

    cause: str
    level: Difficulty
    symptom: Symptom
    now: int
    entropy: int


def outline(rng: random.Random, level: Difficulty, causes: Sequence[str]) -> IncidentOutline:
    cause = rng.choice(causes)
    symptoms = BAD_SERVICE + BAD_ANSWERS if cause == FALSE_ALARM else CAUSES[cause].symptoms
    # The window stays within one day, so that HH:MM is never ambiguous.
    minute = 5 * rng.randrange((WINDOW + HOUR) // 300, DAY // 300)
    now = _START_OF_2025 + rng.randrange(365) * DAY + minute * MINUTE
    return IncidentOutline(cause, level, rng.choice(symptoms), now, rng.getrandbits(64))


@lru_cache(maxsize=256)
def generate(sketch: IncidentOutline) -> Incident:
    """Episodes hold only the outline, so idle ones cost next to no memory."""
    return _Story(sketch).incident()


class _Story:
    def __init__(self, sketch: IncidentOutline) -> None:
        self._sketch, self._rng = sketch, random.Random(sketch.entropy)
        self._cause = CAUSES.get(sketch.cause)
        self._names = topology.draw_names(self._rng)
        self._record = Recorder(self._rng, sketch.now, self._names)
        self._start = sketch.now - WINDOW
        self._onset = sketch.now - self._rng.randint(45 * MINUTE, 75 * MINUTE)
        self._faulty = tuple(map(self._record.fill, self._cause.services if self._cause else ()))
        self._beginnings = [self._onset]
        self._evidence: dict[str, set[str]] = {}
        self._related: set[str] = set()
        self._herrings: set[str] = set()
        self._watches: list[AlertRule] = []

    def incident(self) -> Incident:
        cause, fill = self._cause, self._record.fill
        herring = None if self._sketch.level == "easy" else self._choose_herring()
        self._add_noise(herring)
        self._add_changes(herring)
        if herring is not None:
            self._add_herring(herring)
        if cause is None:
            self._add_false_alarm()
        else:
            self._inject(cause)
        if self._sketch.level == "hard":
            self._add_cascade()
        signals = self._record.signals()
        concerned = self._related.union(*self._evidence.values(), self._herrings)
        suffering = [alert.service for alert in signals.alerts if alert.id in concerned]
        suffering += [series.service for series in signals.series if series.id in concerned]
        fault = cause.fault(self._names) if cause else None
        if fault is not None:
            # Recycling the faulty service beside a real repair is ordinary caution.
            fault = fault._replace(remedies=fault.remedies | {f"restart {s}" for s in self._faulty})
        return Incident(
            signals=signals,
            fleet=Fleet.of(signals, topology.STEADY_SETTINGS),
            cause=self._sketch.cause,
            faulty=self._faulty,
            involved=frozenset((*self._faulty, *suffering)),
            evidence={kind: frozenset(ids) for kind, ids in self._evidence.items()},
            related=frozenset(self._related),
            herrings=frozenset(self._herrings),
            beginnings=tuple(self._beginnings),
            names=tuple(map(fill, cause.names)) if cause else ("alert_rules", THRESHOLD_EDIT.after),
            fault=fault,
            watches=tuple(self._watches),
            repair=self._repair(signals),
        )

    def _choose_herring(self) -> Cause:
        """Any other cause whose alarm the true one does not explain."""
        cause = self._cause
        moved = [e.metric for e in (cause.alarm.effect, *cause.effects)] if cause else []
        return self._rng.choice([c for c in CAUSES.values() if c.alarm.effect.metric not in moved])

    def _add_noise(self, herring: Cause | None) -> None:
        rng, record = self._rng, self._record
        weights = [_CHATTER_WEIGHTS[line.level] for line in topology.CHATTER]
        for line in rng.choices(topology.CHATTER, weights, k=_CHATTER_LINES):
            record.log(line, self._start + rng.randrange(WINDOW))
        # Earlier scares, so that a search for a telling phrase finds it in innocent fleets too.
        for cause in rng.sample(list(CAUSES.values()), 5):
            time = rng.randint(self._start, self._onset - HOUR)
            if cause is not herring:
                record.log(cause.look_alike.scare, time)
                record.log(cause.look_alike.explanation, time + rng.randint(30, 200))
        for service, name, severity, summary in rng.sample(topology.ROUTINE_ALERTS, 3):
            time = self._start + rng.randrange(WINDOW - 20 * MINUTE)
            resolved = None if severity == "info" else time + rng.randint(2 * MINUTE, 15 * MINUTE)
            record.alert(Alert("", time, service, name, severity, summary, 1, resolved))

    def _add_changes(self, herring: Cause | None) -> None:
        """Every cause's edits are made in every instance. Only their times differ."""
        rng, onset, guilty = self._rng, self._onset, self._sketch.cause
        groups = {cause.id: cause.edits for cause in CAUSES.values() if cause.edits}
        groups[FALSE_ALARM] = (THRESHOLD_EDIT,)
        routine = {edit.key: (edit,) for edit in topology.ROUTINE_EDITS}
        order = rng.sample([*groups, *routine], len(groups) + len(routine))
        order.sort(key=lambda name: name not in (guilty, herring and herring.id))
        for place, name in enumerate(order):
            if place < _RELEASE_TRAIN[self._sketch.level]:
                time = onset - rng.randint(2 * MINUTE, 30 * MINUTE)
            elif name in routine and rng.random() < 0.15:
                time = rng.randint(onset, self._sketch.now - MINUTE)
            else:
                time = rng.randint(self._start, onset - 40 * MINUTE)
            edits = enumerate(groups.get(name) or routine[name])
            ids = set().union(*(self._record.change(edit, time + 9 * n) for n, edit in edits))
            if name == guilty:
                self._evidence["change"] = ids
                self._beginnings.append(time)
            elif herring is not None and name == herring.id:
                self._herrings |= ids
            if name != guilty and name in CAUSES and (line := CAUSES[name].if_innocent):
                self._related.add(self._record.log(line, time + rng.randint(30, 55)))

    def _add_herring(self, herring: Cause) -> None:
        rng, record, look = self._rng, self._record, herring.look_alike
        start = self._onset + rng.randint(-MINUTE, 6 * MINUTE)
        self._herrings |= {record.move(e, start) for e in (herring.alarm.effect, *look.effects)}
        self._herrings |= record.repeat([look.scare], start, rng.randint(6, 14))
        self._herrings.add(record.sound(herring.alarm, "critical", rng.randint(10, 30))[0])
        self._related |= record.repeat([look.explanation], start + 2 * MINUTE, 2)
        self._related.add(record.series_id(herring.proof.metric))

    def _add_false_alarm(self) -> None:
        """The metric stays where it was, and the rule now fires on that."""
        alarm, record = self._sketch.symptom.alarm, self._record
        self._evidence["metric"] = {record.series_id(alarm.effect.metric)}
        self._related.add(record.page(alarm, self._onset, "critical", self._rng.randint(2, 6)))

    def _inject(self, cause: Cause) -> None:
        rng, record, onset, symptom = self._rng, self._record, self._onset, self._sketch.symptom
        effects = (cause.alarm.effect, cause.proof, *cause.effects)
        self._evidence["metric"] = {record.move(effect, onset) for effect in effects}
        self._evidence["log"] = record.repeat(cause.tells, onset, rng.randint(6, 14))
        if cause.first is not None:
            self._evidence["log"].add(record.log(cause.first, onset))
        self._related.add(record.move(symptom.alarm.effect, onset))
        self._related |= record.repeat([*cause.fallout, symptom.line], onset + MINUTE, 8)
        self._sound(symptom.alarm, rng.randint(2, 6))
        if rng.random() < _OWN_ALERT_CHANCE:
            self._sound(cause.alarm, rng.randint(10, 30))

    def _add_cascade(self) -> None:
        """The gateway falls back, and the fallback crushes a service that did nothing wrong."""
        rng, record, onset = self._rng, self._record, self._onset
        alarm, line = _VICTIMS[rng.choice([name for name in _VICTIMS if name not in self._faulty])]
        self._related |= {record.move(_FALLBACK, onset), record.move(alarm.effect, onset)}
        self._related |= record.repeat([_FALLING_BACK], onset + 4 * MINUTE, 10)
        self._related |= record.repeat([line], onset + 9 * MINUTE, rng.randint(60, 90))
        self._sound(alarm, rng.randint(40, 90))

    def _sound(self, alarm: Alarm, notifications: int) -> None:
        alert, watch = self._record.sound(alarm, "critical", notifications)
        self._related.add(alert)
        self._watches.append(watch)

    def _repair(self, signals: Signals) -> tuple[Step, ...]:
        if self._cause is None:
            return (Step("no_action"),)
        guilty = [c.id for c in signals.changes if c.id in self._evidence.get("change", ())]
        names = self._names
        found = {
            "credential": names["credential"],
            "reading": names["shard"],
            "last_finite_checkpoint": names["good_checkpoint"],
            "item": names["message"],
        }
        return self._cause.steps(self._faulty[0], guilty, found)
