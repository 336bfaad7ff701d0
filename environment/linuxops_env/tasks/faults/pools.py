"""The frozen lists from which a mix draws, so that a new fault changes no host that exists."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any, Final, NamedTuple

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.kinds import FAULTS, NAMES
from linuxops_env.tasks.faults.space import composed

_NAMED: Final = {fault.kind: fault for fault in FAULTS}


class Entry(NamedTuple):
    """The entries of one operator together weigh as much as those of any other."""

    fault: Fault[Any]
    weight: float


def draw(rng: random.Random, entries: Sequence[Entry]) -> Fault[Any]:
    return rng.choices(entries, [entry.weight for entry in entries])[0].fault


def _rows() -> Iterator[tuple[list[str], list[str]]]:
    """The pools and the kinds of each paragraph."""
    text = files(__package__).joinpath("pools.txt").read_text(encoding="utf-8")
    for paragraph in text.split("\n\n")[1:]:
        head, _, body = paragraph.partition("\n")
        how, *pools = head.split()
        operator, dot, carrier = how.partition(".")
        kinds = [f"{operator}.{need}{dot}{carrier}" for need in body.split()]
        yield pools, body.split() if how == "by-name" else kinds


@cache
def listed() -> dict[str, list[str]]:
    """The kinds in each pool."""
    found: dict[str, list[str]] = {}
    for pools, kinds in _rows():
        for name in pools:
            found.setdefault(name, []).extend(kinds)
    return found


@cache
def _fault(kind: str) -> Fault[Any]:
    return _NAMED.get(kind) or replace(composed(kind), kind=NAMES.get(kind, kind))


@cache
def pool(name: str) -> Sequence[Entry]:
    def family(kind: str) -> tuple[str, ...]:
        operator, *rest = kind.split(".")
        return operator, *rest[2:]

    sizes = Counter(map(family, listed()[name]))
    return [Entry(_fault(kind), 1 / sizes[family(kind)]) for kind in listed()[name]]
