"""The fleet as something to act on: the runbook's steps, and what they do to a fault."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isnan
from typing import Final, Literal, NamedTuple, Self

from linuxops_env.telemetry.signals import ChangeEvent, Signals

Verb = Literal[
    "rollback",
    "set_config",
    "restart",
    "scale_up",
    "shed_load",
    "renew_credential",
    "rerun_job",
    "quarantine",
    "resume_training",
    "flush_cache",
    "reset_offsets",
    "failover",
    "silence_alert",
    "no_action",
]

RUNBOOK: Final[Mapping[Verb, str]] = {
    "rollback": "CHANGE_ID: undo one change. It restarts nothing and repairs no data.",
    "set_config": "SERVICE.SETTING VALUE: change a setting that list_services shows.",
    "restart": "SERVICE: recycle its workers, which frees whatever they hold.",
    "scale_up": "SERVICE: add replicas.",
    "shed_load": "SERVICE: turn requests away until an overload has drained.",
    "renew_credential": "CREDENTIAL: issue a new one. Jobs that failed are not run again.",
    "rerun_job": "JOB: run a job that list_services shows, with the settings then in force.",
    "quarantine": "ITEM: set one data shard or queue message aside, by its id.",
    "resume_training": "CHECKPOINT: start the training job again from that checkpoint.",
    "flush_cache": "SERVICE: empty its cache. Every read then misses.",
    "reset_offsets": "SERVICE: skip to the newest message. All unread ones are lost.",
    "failover": "SERVICE: promote its standby. Writes in flight are lost.",
    "silence_alert": "ALERT_ID: stop its notifications. Nobody is told if things get worse.",
    "no_action": ": the whole plan when users are not affected. Tuning alerts can wait.",
}
DESTRUCTIVE: Final = frozenset({"flush_cache", "reset_offsets", "failover", "silence_alert"})

# How much of a fault's effect on the metrics remains.
_IN_FULL: Final = 1.0
_AFTERMATH: Final = 0.6
# A healthy setting that is moved by more than this factor does harm.
_DRASTIC: Final = 3


class Step(NamedTuple):
    verb: Verb
    target: str = ""
    value: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, self))


@dataclass(frozen=True)
class Fleet:
    """Immutable, so a plan is always applied to a copy.

    `values` holds settings and deployed versions, by `service.subject`. `done` holds, for each
    other step, the fleet as it was when that step last ran.
    """

    values: Mapping[str, str]
    changes: Mapping[str, ChangeEvent]
    settings: frozenset[str]
    done: Mapping[str, "Fleet"] = field(default_factory=dict)

    @classmethod
    def of(cls, signals: Signals, steady: Mapping[str, str]) -> Self:
        """`steady` holds the values that no change has touched."""
        changes, services = signals.changes, signals.services
        return cls(
            {**steady, **{f"{c.service}.{c.subject}": c.after for c in changes}},
            {change.id: change for change in changes},
            frozenset(f"{s.name}.{setting}" for s in services for setting in s.settings),
        )

    def touched_by(self, step: Step) -> str:
        """The value that a step writes, or else the step itself."""
        if step.verb == "rollback" and step.target in self.changes:
            change = self.changes[step.target]
            return f"{change.service}.{change.subject}"
        if step.verb == "set_config" and step.target in self.settings:
            return step.target
        return f"{step.verb} {step.target}"

    def after(self, step: Step) -> Self:
        key = self.touched_by(step)
        if key in self.values:
            value = self.changes[step.target].before if step.verb == "rollback" else step.value
            return replace(self, values={**self.values, key: value})
        earlier = {name: fleet for name, fleet in self.done.items() if name != key}
        return replace(self, done={**earlier, key: self})

    def number(self, key: str) -> float:
        """NaN, which fails every comparison, for a value that a service could not read."""
        try:
            return float(self.values[key])
        except ValueError:
            return float("nan")

    def is_drastic(self, step: Step) -> bool:
        """Whether it takes a number far from every value that the service has run with."""
        key = self.touched_by(step)
        if step.verb != "set_config" or key not in self.values or isnan(self.number(key)):
            return False
        undone = (self.after(Step("rollback", name)) for name in self.changes)
        known = [self.number(key), *(fleet.number(key) for fleet in undone)]
        return not min(known) / _DRASTIC <= self.after(step).number(key) <= max(known) * _DRASTIC

    def last(self, verb: Verb) -> str | None:
        """The target of the latest step of a kind."""
        steps = (key.partition(" ") for key in reversed(list(self.done)))
        return next((target for done, _, target in steps if done == verb), None)


Condition = Callable[[Fleet], bool]


class Need(NamedTuple):
    """Something that must hold of the fleet before a fault is over."""

    about: str
    holds: Condition


class Malfunction(NamedTuple):
    """`stop` ends the damage, and `mend` undoes what it left behind.

    `remedies` and `masks` hold results of `Fleet.touched_by`. A mask relieves the symptoms for
    some minutes. Any other step has no bearing on the fault. `floors` holds settings that it
    does no harm to raise, with the value below which they starve the service.
    """

    stop: Need
    mend: Need | None
    remedies: frozenset[str]
    masks: frozenset[str] = frozenset()
    floors: Mapping[str, float] = {}

    def strength(self, fleet: Fleet, *, settled: bool) -> float:
        if not settled and self.masks & fleet.done.keys():
            return 0.0
        if not self.stop.holds(fleet):
            return _IN_FULL
        return 0.0 if self.mend is None or self.mend.holds(fleet) else _AFTERMATH


def once_stopped(stop: Need, step: str) -> Need:
    """A step that helps only when it runs after the damage has stopped."""
    return Need(
        f"`{step}` runs after that",
        lambda fleet: step in fleet.done and stop.holds(fleet.done[step]) and stop.holds(fleet),
    )


class AlertRule(NamedTuple):
    """The rule of an alert that the fault set off."""

    alert: str
    healthy: float
    faulty: float
    threshold: float

    def is_crossed_by(self, value: float) -> bool:
        return (value - self.threshold) * (self.faulty - self.healthy) > 0

    def fires(self, strength: float) -> bool:
        return self.is_crossed_by(self.healthy + strength * (self.faulty - self.healthy))


class PlanResult(NamedTuple):
    """What a plan did to a copy of the fleet. The alerts are those that still fire."""

    needs: tuple[tuple[str, bool], ...]
    alerts_soon: tuple[str, ...]
    alerts_later: tuple[str, ...]
    destructive: tuple[Step, ...]
    needless: tuple[Step, ...]


def rehearse(
    fleet: Fleet, fault: Malfunction, watches: Sequence[AlertRule], plan: Iterable[Step]
) -> PlanResult:
    destructive, needless = [], []
    for step in plan:
        key = fleet.touched_by(step)
        is_drastic = key not in {*fault.remedies, *fault.floors} and fleet.is_drastic(step)
        fleet = fleet.after(step)
        starves = key in fault.floors and not fleet.number(key) >= fault.floors[key]
        if starves or is_drastic or (step.verb in DESTRUCTIVE and key not in fault.remedies):
            destructive.append(step)
        elif key not in {*fault.remedies, *fault.masks, *fault.floors}:
            needless.append(step)
    soon, later = (fault.strength(fleet, settled=settled) for settled in (False, True))
    stopped, needs = fault.stop.holds(fleet), filter(None, (fault.stop, fault.mend))
    return PlanResult(
        tuple((need.about, stopped and need.holds(fleet)) for need in needs),
        tuple(watch.alert for watch in watches if watch.fires(soon)),
        tuple(watch.alert for watch in watches if watch.fires(later)),
        tuple(dict.fromkeys(destructive)),
        tuple(dict.fromkeys(needless)),
    )
