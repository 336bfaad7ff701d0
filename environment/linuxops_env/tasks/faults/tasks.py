"""The fault/ and mixed/ tasks."""

from typing import Any, Final

from linuxops_env.actions import HOST_COMMANDS
from linuxops_env.models import Difficulty, TaskInfo
from linuxops_env.tasks.base import Scenario, Task, TaskRandom
from linuxops_env.tasks.faults import pools
from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.incident import Incident, IncidentSpec
from linuxops_env.tasks.faults.kinds import FAULTS
from linuxops_env.tasks.faults.mixes import Mix, draw, draw_meant, may_be_meant, meant_in_mix
from linuxops_env.tasks.faults.nightly import JOBS
from linuxops_env.tasks.faults.parts import (
    Api,
    Backup,
    Login,
    Part,
    Report,
    Share,
    Site,
    Sudo,
)

FAULT_STEPS: Final = 30
# An agent can see for itself that each of these works.
_FALSE_ALARMS: Final = (Site, Api, Backup, Report, Login, Sudo, Share)
# These have no lookalike. A host that has one on purpose looks like a host that reports it.
_ALONE: Final = """
journal-not-forwarding journal-volatile returning-superuser stale-lock syslog-discard-rule
tls-expired
"""
_FROZEN_ALONE: Final = [fault for fault in FAULTS if fault.kind in _ALONE.split()]
# What a host with one named fault has on purpose: how many others, and from which pool.
_POLICIES, _NAMED_POOL = 4, "named-1"


def _would_stand_out(fault: Fault[Any]) -> bool:
    """As a named kind does beside policies, if it is held out of their pool."""
    is_in_pool = any(each.fault is fault for each in may_be_meant(_NAMED_POOL))
    return fault.can_have_lookalikes and not is_in_pool and any(each is fault for each in FAULTS)


def fault_task(fault: Fault[Any]) -> Task:
    """The task `fault/KIND`. All that an agent sees of it names only the symptom."""

    def scenario(rng: TaskRandom) -> Scenario:
        # One with no lookalike stands beside five others, as it does where it is not reported.
        is_alone = fault.part.is_single or any(each is fault for each in _FROZEN_ALONE)
        stand_in = [pools.draw(rng, may_be_meant(_NAMED_POOL))] * is_alone
        if _would_stand_out(fault):
            meant = [fault] * _POLICIES
        else:
            alike = stand_in or [fault]
            meant = stand_in + draw_meant(rng, alike, [fault.part], _NAMED_POOL, _POLICIES)
        frozen = [] if is_alone else [*filter(None, [rng.choice([*_FROZEN_ALONE, None, None])])]
        spec = IncidentSpec(
            [fault],
            [fault.part],
            herrings=rng.randint(1, 3),
            nightly=rng.sample(JOBS, 1) if any(each.nightly for each in (fault, *meant)) else (),
            meant=meant + frozen,
            areas=[fault.area] * rng.randint(0, 2),
        )
        return Incident(rng, spec).scenario(f"fault/{fault.part.symptom}")

    info = TaskInfo(
        task_id=f"fault/{fault.kind}",
        family="repair",
        difficulty=fault.difficulty,
        description=f"Repair a host until {fault.part.goal}.",
        max_steps=FAULT_STEPS,
    )
    return Task(info, HOST_COMMANDS, scenario, slow_to_start=True)


def mixed_task(task_id: str, mix: Mix, difficulty: Difficulty = "medium") -> Task:
    """What is held out for the test-unseen suite is in no pool but its own."""

    def scenario(rng: TaskRandom) -> Scenario:
        faults, hidden = draw(rng, mix)
        reported: list[type[Part]] = list(dict.fromkeys(fault.part for fault in faults))
        is_false_alarm = rng.random() < mix.false_alarms
        if is_false_alarm:
            # As many reports as a real incident would have, so that their number tells nothing.
            reported = list(rng.sample(_FALSE_ALARMS, len(reported)))
        spec = IncidentSpec(
            [] if is_false_alarm else faults,
            reported,
            mix.bystanders,
            mix.herrings,
            hidden,
            managed=rng.random() < mix.managed if mix.managed else None,
            nightly=rng.sample(JOBS, rng.randint(1, 3)) if mix.recurring else (),
            may_be_patched=mix.papered_over > 0,
            meant=meant_in_mix(rng, faults, reported, mix),
            areas=[fault.area for fault in faults] * (mix.herrings > 1),
        )
        return Incident(rng, spec).scenario(task_id)

    amount = "one fault" if mix.faults == 1 else f"{mix.faults} faults"
    info = TaskInfo(
        task_id=task_id,
        family="repair",
        difficulty=difficulty,
        description=f"Repair a host with {amount} of any kind, or find that nothing is wrong.",
        max_steps=mix.max_steps,
    )
    return Task(info, HOST_COMMANDS, scenario, slow_to_start=True)


MIXES: Final[dict[Difficulty, Mix]] = {
    "easy": Mix(1, 1, bystanders=0, herrings=1, max_steps=30, pool="easy-1"),
    "medium": Mix(2, 2, bystanders=1, herrings=3, max_steps=50, pool="medium-1"),
    "hard": Mix(
        faults=5,
        depth=2,
        papered_over=1,
        managed=0.7,
        bystanders=1,
        herrings=6,
        max_steps=120,
        recurring=1,
        running=1,
        policies=0,
        lookalikes=2,
    ),
}
_UNSEEN: Final = Mix(1, 1, false_alarms=0, max_steps=FAULT_STEPS, bystanders=0, pool="unseen-1")
FAULT_TASKS: Final = (
    *map(fault_task, FAULTS),
    *(mixed_task(f"mixed/{level}", mix, level) for level, mix in MIXES.items()),
    mixed_task("mixed/unseen", _UNSEEN),
)
