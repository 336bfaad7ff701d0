"""An incident: what the agent can see of it, and the truth by which it is graded."""

from dataclasses import dataclass
from typing import Final

from linuxops_env.telemetry.fleet import AlertRule, Fleet, Malfunction, Step
from linuxops_env.telemetry.signals import Signals

FALSE_ALARM: Final = "false_alarm"


@dataclass(frozen=True)
class Incident:
    signals: Signals
    fleet: Fleet
    cause: str
    faulty: tuple[str, ...]
    """The services of which any may be blamed."""
    involved: frozenset[str]
    """The faulty services, and those that suffered or alerted."""
    evidence: dict[str, frozenset[str]]
    """For each kind of signal, the ids of which any one shows the cause."""
    related: frozenset[str]
    """Ids that are fair to cite, though they do not show the cause."""
    herrings: frozenset[str]
    beginnings: tuple[int, ...]
    """When the trigger was made, and when its effects first showed."""
    names: tuple[str, ...]
    """Settings, versions and the like that are particular to the cause."""
    fault: Malfunction | None
    """None on a false alarm."""
    watches: tuple[AlertRule, ...]
    repair: tuple[Step, ...]
