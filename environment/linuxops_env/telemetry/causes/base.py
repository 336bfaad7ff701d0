"""What a cause is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

from linuxops_env.telemetry.fleet import Malfunction, Need, Step
from linuxops_env.telemetry.topology import Edit, LogTemplate, Names


class MetricEffect(NamedTuple):
    """A metric goes to `times` its usual value, `plus` more. `times` may be one of the names."""

    metric: str
    times: float | str = 1
    plus: float = 0
    ramp: bool = False
    delay_minutes: int = 0


class Alarm(NamedTuple):
    """An effect, and the alert that watches its metric."""

    alert: str
    effect: MetricEffect


class Symptom(NamedTuple):
    complaint: str
    alarm: Alarm
    line: LogTemplate


ERRORS: Final = Symptom(
    "too many requests are failing",
    Alarm("HighErrorRate", MetricEffect("gateway.error_rate", plus=17, delay_minutes=3)),
    LogTemplate(
        "gateway", "error", "POST /v1/recommend status=503 upstream failed request={request}"
    ),
)
LATENCY: Final = Symptom(
    "responses are slow",
    Alarm("HighLatency", MetricEffect("gateway.latency_p99", 10, delay_minutes=3)),
    LogTemplate(
        "gateway", "warn", "POST /v1/recommend status=200 took_ms={slow} request={request}"
    ),
)
PRECISION: Final = Symptom(
    "predictions have become less precise",
    Alarm("LowPrecision", MetricEffect("model-server.precision", 0.6, delay_minutes=3)),
    LogTemplate("model-server", "info", "low confidence in the top result request={request}"),
)
CLICKS: Final = Symptom(
    "users click on fewer recommendations",
    Alarm("LowClickRate", MetricEffect("gateway.click_rate", 0.5, delay_minutes=3)),
    LogTemplate("gateway", "info", "results dismissed by the user request={request}"),
)
BAD_SERVICE: Final = (ERRORS, LATENCY)
BAD_ANSWERS: Final = (PRECISION, CLICKS)


class LookAlike(NamedTuple):
    """A cause as a red herring: its alarm goes off for a harmless reason, and its proof is flat."""

    scare: LogTemplate
    explanation: LogTemplate
    effects: tuple[MetricEffect, ...] = ()


@dataclass(frozen=True)
class Cause:
    """Texts are templates over an instance's names.

    The `edits` are in every instance's history, guilty or not. `alarm` goes off for the cause and
    for its look-alike, but only the cause moves `proof` and logs the `tells`. `first` is logged
    once as the trouble starts, and `if_innocent` in its place where the edits did no harm.
    """

    id: str
    about: str
    services: tuple[str, ...]
    symptoms: tuple[Symptom, ...]
    alarm: Alarm
    proof: MetricEffect
    tells: tuple[LogTemplate, ...]
    look_alike: LookAlike
    fault: Callable[[Names], Malfunction]
    repair: tuple[Step, ...]
    names: tuple[str, ...]
    edits: tuple[Edit, ...] = ()
    effects: tuple[MetricEffect, ...] = ()
    fallout: tuple[LogTemplate, ...] = ()
    first: LogTemplate | None = None
    if_innocent: LogTemplate | None = None

    def steps(self, service: str, changes: Sequence[str], fields: Names) -> tuple[Step, ...]:
        """The repair, given the guilty changes and the `key=value` fields of the tells."""
        named = dict(zip(("change", "second_change"), changes, strict=False))
        known = {**fields, **named, "service": service}
        return tuple(step._replace(target=step.target.format_map(known)) for step in self.repair)


def restored(key: str, value: str) -> Need:
    return Need(f"{key} is back at {value}", lambda fleet: fleet.values[key] == value)


def performed(step: str) -> Need:
    return Need(f"`{step}` runs", lambda fleet: step in fleet.done)
