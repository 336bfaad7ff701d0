"""Every fault that can be composed: an operator, a need that it applies to, and a carrier."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Final

from linuxops_env.tasks.faults.carriers import CARRIERS
from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.layout import together
from linuxops_env.tasks.faults.needs import Declaration, declared_by
from linuxops_env.tasks.faults.operators import OPERATORS
from linuxops_env.tasks.faults.parts import PARTS, Part

_CAPITAL: Final = re.compile(r"(?<=.)(?=[A-Z])")


def needs_of(part: type[Part]) -> Mapping[str, Declaration]:
    return {each.name: each for each in declared_by(part)}


def part_name(part: type[Part]) -> str:
    return _CAPITAL.sub("-", part.__name__).lower()


def compose(operator: str, part: type[Part], need: str, carrier: str = "once") -> Fault[Any]:
    """Its kind is `OPERATOR.PART.NEED`, followed by `.CARRIER` unless that is `once`."""
    needs = needs_of(part)
    for what, name, known in (
        ("operator", operator, OPERATORS),
        (f"need of {part.__name__}", need, needs),
        ("carrier", carrier, CARRIERS),
    ):
        if name not in known:
            raise ValueError(f"{name!r} is no {what}; there are {', '.join(known)}")
    how, declared, kept = OPERATORS[operator], needs[need], CARRIERS[carrier]
    if not (how.applies_to(declared) and kept.fits(how, declared)):
        raise ValueError(f"{operator}, carried {carrier}, does not apply to {need}")
    fault = Fault(
        ".".join([operator, part_name(part), need, *[carrier] * (carrier != "once")]),
        how.area,
        how.difficulty,
        part,
        lambda made: how.spoil(made, declared.of(made)),
        touches=f"{declared.touches} {how.touches}",
        breaks=declared.breaks,
        has_stopgap=how.has_stopgap,
        nightly=how.nightly,
        layout=together(how.layout, declared.layout),
        may_be_meant=how.may_be_meant and not declared.breaks,
        is_in_memory=how.is_in_memory,
        summary=" ".join([how.summary, *[kept.summary] * (carrier != "once")]),
    )
    return kept.carry(fault, declared)


def composed(kind: str) -> Fault[Any]:
    """One of the built-in parts', by its kind."""
    operator, part, *rest = kind.split(".")
    return compose(operator, _PARTS_BY_NAME[part], *rest)


def faults_of(part: type[Part]) -> Iterator[Fault[Any]]:
    """All that can be composed from its needs."""
    for name, need in needs_of(part).items():
        for operator in (each for each in OPERATORS.values() if each.applies_to(need)):
            for carrier, kept in CARRIERS.items():
                if kept.fits(operator, need):
                    yield compose(operator.name, part, name, carrier)


_PARTS_BY_NAME: Final = {part_name(part): part for part in PARTS}
