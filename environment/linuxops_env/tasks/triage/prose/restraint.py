"""Whether "leave it alone" is said of one thing that the plan does not touch."""

from collections.abc import Sequence
from typing import Final

from linuxops_env.tasks.triage.prose.phrases import Terms, stems
from linuxops_env.telemetry.fleet import Step

LEAVES_IT: Final = Terms("leave it")
_THINGS: Final = Terms(
    "gateway, modelserver, featurestore, trainingjob, database, queue, stable, cache, replicas",
    "pool, timeout, offsets, consumers, index, max connections, learning rate",
)
_THE_PLAN: Final = Terms(
    "rollback, roll back, revert, change, release, @id, msg, actually, instead, second thought"
)


def spares_one_thing(told: list[str], steps: Sequence[Step]) -> bool:
    """`told` is what the "it" points back to, and `steps` give rollbacks as their settings."""
    things = [" ".join(told[s.start : s.stop]) for s in _THINGS.find(told)]
    if not things or _THE_PLAN.find(told):
        return False
    touched = {word for step in steps for word in stems(step.target or "")}
    # In "model-server's pool size", the last thing named is the one meant.
    return touched.isdisjoint(things[-1].split())
