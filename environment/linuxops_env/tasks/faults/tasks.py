"""The fault/ and mixed/ tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

from linuxops_env.actions import HOST_COMMANDS
from linuxops_env.models import Difficulty, TaskInfo
from linuxops_env.tasks.base import Scenario, Task, TaskRandom
from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.herrings import HERRINGS
from linuxops_env.tasks.faults.incident import IncidentSpec, build
from linuxops_env.tasks.faults.kinds import FAULTS, HELD_OUT
from linuxops_env.tasks.faults.nightly import JOBS
from linuxops_env.tasks.faults.parts import Api, Backup, Login, Part, Report, Share, Site, Sudo

FAULT_STEPS: Final = 30
# An agent can see for itself that each of these works.
_FALSE_ALARMS: Final = (Site, Api, Backup, Report, Login, Sudo, Share)
_LIMITS: Final = {
    "faults": (1, 4),
    "depth": (1, 4),
    "papered_over": (0, 3),
    "managed": (0, 1),
    "bystanders": (0, 3),
    "herrings": (0, len(HERRINGS)),
    "false_alarms": (0, 1),
    "max_steps": (16, 500),
    "recurring": (0, 3),
}


def fault_task(fault: Fault[Any]) -> Task:
    """The task `fault/KIND`. All that an agent sees of it names only the symptom."""

    def scenario(rng: TaskRandom) -> Scenario:
        spec = IncidentSpec([fault], [fault.part], rng.randint(0, 1), rng.randint(1, 3))
        if fault.nightly is not None:
            spec = spec._replace(nightly=rng.sample(JOBS, 2))
        return build(rng, spec, [fault], f"fault/{fault.part.symptom}")

    info = TaskInfo(
        task_id=f"fault/{fault.kind}",
        family="repair",
        difficulty=fault.difficulty,
        description=f"Repair a host until {fault.part.goal}.",
        max_steps=FAULT_STEPS,
    )
    return Task(info, HOST_COMMANDS, scenario, slow_to_start=True)


@dataclass(frozen=True)
class Mix:
    """How hard a mixed task is.

    `faults` is how many there are, and `depth` how many may lie behind one symptom, each hiding
    the next. Up to `papered_over` of them have been hidden by hand for the time being, and on a
    share `managed` of the seeds, each boot restores the faulty settings from a master copy.
    `recurring` of them are done again each night by another team's job, which has to go on.

    `kinds` are the levels of fault to draw from. `bystanders` are healthy services that
    must stay so, `herrings` are oddities that are not the cause, and `false_alarms` is the share
    of seeds on which nothing is wrong.
    """

    faults: int = 2
    depth: int = 2
    papered_over: int = 0
    managed: float = 0.0
    kinds: tuple[Difficulty, ...] = ("easy", "medium", "hard")
    bystanders: int = 1
    herrings: int = 3
    false_alarms: float = 0.1
    max_steps: int = 40
    recurring: int = 0

    def __post_init__(self) -> None:
        for name, (least, most) in _LIMITS.items():
            if not least <= getattr(self, name) <= most:
                raise ValueError(
                    f"{name} must be from {least} to {most}, not {getattr(self, name)}"
                )
        if self.recurring > self.faults:
            raise ValueError(f"recurring is {self.recurring}, but faults is only {self.faults}")
        if not self.kinds or not {*self.kinds} <= {"easy", "medium", "hard"}:
            raise ValueError(f"kinds must be some of easy, medium and hard, not {self.kinds!r}")


def fits(fault: Fault[Any], chosen: Sequence[Fault[Any]], depth: int) -> bool:
    same = [other for other in chosen if other.part is fault.part]
    rivals = (other for other in chosen if other.part is not fault.part)
    return (
        fault not in chosen
        and len(same) < depth
        and not any({*fault.touches.split()} & {*other.touches.split()} for other in same)
        and not any(issubclass(a.part, b.part) for o in rivals for a, b in ((fault, o), (o, fault)))
    )


def _draw_recurring(rng: TaskRandom, mix: Mix, pool: Sequence[Fault[Any]]) -> list[Fault[Any]]:
    """In pairs where they can be, so that the first job found does not explain everything."""
    chosen: list[Fault[Any]] = []
    for _ in range(mix.recurring):
        fitting = [f for f in pool if f.nightly and fits(f, chosen, min(mix.depth, 2))]
        deeper = [fault for fault in fitting if chosen and fault.part is chosen[-1].part]
        chosen.append(rng.choice(deeper or fitting))
    return chosen


def _draw(
    rng: TaskRandom, mix: Mix, pool: Sequence[Fault[Any]]
) -> tuple[list[Fault[Any]], list[Fault[Any]]]:
    """The faults, and those of them that are papered over. These lie behind one that shows."""
    chosen = _draw_recurring(rng, mix, pool)
    alone = [fault for fault in chosen if sum(f.part is fault.part for f in chosen) == 1]
    hidden: list[Fault[Any]] = []
    for _ in range(mix.faults - mix.recurring):
        fitting = [f for f in pool if not f.nightly and fits(f, chosen, mix.depth)]
        may_hide = len(hidden) < mix.papered_over
        if in_front := [fault for fault in fitting if alone and fault.part is alone[0].part]:
            chosen.append(rng.choice(in_front))
            hidden += [alone.pop(0)] * may_hide
            continue
        deeper = [fault for fault in fitting if chosen and fault.part is chosen[-1].part]
        latent = [fault for fault in deeper if fault.has_stopgap and may_hide]
        chosen.append(rng.choice(latent or deeper or fitting))
        hidden += chosen[-1:] if latent else []
    return chosen, hidden


def mixed_task(task_id: str, mix: Mix, difficulty: Difficulty = "medium") -> Task:
    """Kinds that are held out for the test-unseen suite are never drawn."""
    pool = [
        fault
        for fault in FAULTS
        if fault.kind not in HELD_OUT
        and (mix.recurring if fault.nightly else fault.difficulty in mix.kinds)
    ]
    nightly = JOBS if mix.recurring else ()

    def scenario(rng: TaskRandom) -> Scenario:
        faults, hidden = _draw(rng, mix, pool)
        reported: list[type[Part]] = list(dict.fromkeys(fault.part for fault in faults))
        if rng.random() < mix.false_alarms:
            # As many reports as a real incident would have, so that their number tells nothing.
            faults, reported = [], list(rng.sample(_FALSE_ALARMS, len(reported)))
        managed = rng.random() < mix.managed if mix.managed else None
        spec = IncidentSpec(faults, reported, mix.bystanders, mix.herrings, hidden, managed)
        spec = spec._replace(nightly=nightly, may_be_patched=mix.papered_over > 0)
        return build(rng, spec, pool, task_id)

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
    "easy": Mix(1, 1, kinds=("easy", "medium"), bystanders=0, herrings=1, max_steps=30),
    "medium": Mix(2, 2, bystanders=1, herrings=3, max_steps=40),
    "hard": Mix(
        4, 3, papered_over=1, managed=0.7, bystanders=2, herrings=6, max_steps=50, recurring=3
    ),
}
FAULT_TASKS: Final = (
    *map(fault_task, FAULTS),
    *(mixed_task(f"mixed/{level}", mix, level) for level, mix in MIXES.items()),
)
