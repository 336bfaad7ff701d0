"""Which faults a seed gets: those to mend, and those that its host has on purpose."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Final

from linuxops_env.models import Difficulty
from linuxops_env.tasks.faults import pools
from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.herrings import HERRINGS
from linuxops_env.tasks.faults.layout import together
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.pools import Entry

WHOLE_POOL: Final = "hard-1"
_LIMITS: Final = {
    "faults": (1, 5),
    "depth": (1, 4),
    "papered_over": (0, 3),
    "managed": (0, 1),
    "bystanders": (0, 3),
    "herrings": (0, len(HERRINGS)),
    "false_alarms": (0, 1),
    "max_steps": (16, 500),
    "recurring": (0, 3),
    "running": (0, 2),
    "policies": (0, 5),
    "lookalikes": (0, 2),
}


@dataclass(frozen=True)
class Mix:
    """How hard a mixed task is.

    `faults` is how many there are, and `depth` how many may lie behind one symptom, each hiding
    the next. Up to `papered_over` of them have been hidden by hand for the time being, and on a
    share `managed` of the seeds, each boot restores the faulty settings from a master copy.
    `recurring` of them are done again each night by another team's job, which has to go on, and
    at least `running` of them lie in what is running.

    `pool` names the frozen list that they come from, and `kinds` the levels to take from it.
    `bystanders` are healthy parts that must stay so, and `policies` parts that are out of use on
    purpose. With `lookalikes`, each fault that hides no other has a part to itself, and that many
    more parts have it on purpose. `herrings` are oddities that are not the cause, and
    `false_alarms` is the share of seeds on which nothing is wrong.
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
    running: int = 0
    policies: int = 4
    pool: str = WHOLE_POOL
    lookalikes: int = 0

    def __post_init__(self) -> None:
        for name, (least, most) in _LIMITS.items():
            if not least <= getattr(self, name) <= most:
                raise ValueError(
                    f"{name} must be from {least} to {most}, not {getattr(self, name)}"
                )
        if self.recurring > self.faults:
            raise ValueError(f"recurring is {self.recurring}, but faults is only {self.faults}")
        if self.running > self.faults - self.recurring:
            raise ValueError(f"running is {self.running}, more than the faults that do not recur")
        if not self.kinds or not {*self.kinds} <= {"easy", "medium", "hard"}:
            raise ValueError(f"kinds must be some of easy, medium and hard, not {self.kinds!r}")
        if self.pool not in pools.listed():
            raise ValueError(f"pool must be one of {', '.join(pools.listed())}, not {self.pool!r}")


def fits(fault: Fault[Any], chosen: Sequence[Fault[Any]], depth: int) -> bool:
    """A restart would end or spoil a fault in memory, so no other shares its part."""
    same = [other for other in chosen if other.part is fault.part]
    if not same:
        return not any(other.part.goal == fault.part.goal for other in chosen)
    return (
        len(same) < depth
        and not any(each.is_in_memory for each in (fault, *same))
        and not any({*fault.touches.split()} & {*other.touches.split()} for other in same)
        and fault not in same
        and all(together(fault.pins, *(other.pins for other in same)).values())
    )


def _sorts(mix: Mix) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """What recurs each night, what is in memory, and all that does not recur."""
    entries = pools.pool(mix.pool)
    recurring = [each for each in entries if each.fault.nightly]
    in_memory = [each for each in entries if each.fault.is_in_memory]
    others = [e for e in entries if not e.fault.nightly and e.fault.difficulty in mix.kinds]
    for name, found in (("recurring", recurring), ("running", in_memory), ("faults", others)):
        if getattr(mix, name) and not found:
            raise ValueError(f"{name} is not 0, but the pool {mix.pool} has no such fault to draw")
    return recurring, in_memory, others


def draw(rng: random.Random, mix: Mix) -> tuple[list[Fault[Any]], list[Fault[Any]]]:
    """The faults, and those of them that are papered over. These lie behind one that shows."""
    recurring, in_memory, others = _sorts(mix)
    chosen: list[Fault[Any]] = []
    hidden: list[Fault[Any]] = []

    def fitting(
        entries: Sequence[Entry], depth: int, part: type[Part] | None = None
    ) -> list[Entry]:
        near = (each for each in entries if part in (None, each.fault.part))
        return [each for each in near if fits(each.fault, chosen, depth)]

    def apart(entries: Sequence[Entry]) -> list[Entry]:
        return (
            [e for e in fitting(entries, 1) if e.fault.can_have_lookalikes]
            if mix.lookalikes
            else []
        )

    for _ in range(mix.recurring):
        # In pairs where they can be, so that the first job found does not explain everything.
        depth = min(mix.depth, 2)
        deeper = chosen and fitting(recurring, depth, chosen[-1].part)
        chosen.append(pools.draw(rng, deeper or fitting(recurring, depth)))
    alone = [fault for fault in chosen if sum(f.part is fault.part for f in chosen) == 1]
    for _ in range(mix.faults - mix.recurring - mix.running):
        may_hide = len(hidden) < mix.papered_over
        if in_front := alone and fitting(others, mix.depth, alone[0].part):
            chosen.append(pools.draw(rng, in_front))
            behind = alone.pop(0)
            hidden += [behind] * may_hide
            continue
        deeper = fitting(others, mix.depth, chosen[-1].part) if chosen else []
        latent = [each for each in deeper if each.fault.has_stopgap and may_hide]
        chosen.append(
            pools.draw(rng, latent or apart(others) or deeper or fitting(others, mix.depth))
        )
        hidden += chosen[-1:] if latent else []
    for _ in range(mix.running):
        running = apart(in_memory) or fitting(in_memory, 1)
        chosen.append(pools.draw(rng, running or fitting(others, mix.depth)))
    return chosen, hidden


@cache
def may_be_meant(pool: str) -> list[Entry]:
    return [each for each in pools.pool(pool) if each.fault.may_be_meant]


def _lookalike(rng: random.Random, fault: Fault[Any]) -> Fault[Any] | None:
    """The same fault, or else one of the same sort of part, where that can be on purpose."""
    if fault.can_have_lookalikes:
        return fault
    same = [
        each
        for each in may_be_meant("medium-1")
        if issubclass(fault.part, each.fault.part)
        if not (each.fault.part.is_single or each.fault.is_in_memory)
    ]
    return pools.draw(rng, same) if same else None


def draw_meant(
    rng: random.Random,
    faults: Sequence[Fault[Any]],
    reported: Sequence[type[Part]],
    pool: str,
    count: int,
) -> list[Fault[Any]]:
    """A lookalike for each broken part, and then pairs from the pool of the real faults.

    So no part stands out. A fault in memory always has its lookalike, which a reboot would disturb.
    """
    by_part = {fault.part: fault for fault in rng.sample(faults, len(faults))}.values()
    in_order = sorted(by_part, key=lambda fault: not fault.is_in_memory)
    copied = [fault for n, fault in enumerate(in_order) if n < count or fault.is_in_memory]
    meant = [*filter(None, (_lookalike(rng, fault) for fault in copied))]
    while len(meant) < count:
        # A third of either sort, such that each of five is as likely to be the real one.
        is_odd = len(meant) == count - 1 and len(copied) == 2
        if is_odd and (third := _lookalike(rng, rng.choices(copied, (3, 2))[0])):
            return [*meant, third]
        fault = pools.draw(rng, may_be_meant(pool))
        if not (fault.part.is_single and fault.part in (*reported, *(f.part for f in meant))):
            meant += [*filter(None, (fault, _lookalike(rng, fault)))][: count - len(meant)]
            copied.append(fault)
    return meant


def meant_in_mix(
    rng: random.Random, faults: Sequence[Fault[Any]], reported: Sequence[type[Part]], mix: Mix
) -> list[Fault[Any]]:
    on_part = Counter(fault.part for fault in faults)
    copied = [
        f for f in faults if mix.lookalikes and f.can_have_lookalikes and on_part[f.part] == 1
    ]
    rest = [fault for fault in faults if fault not in copied]
    return copied * mix.lookalikes + draw_meant(rng, rest, reported, mix.pool, mix.policies)
