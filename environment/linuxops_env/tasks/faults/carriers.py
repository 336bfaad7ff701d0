"""A carrier is how a break stays. Hiding one by hand is the business of a mix."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Final, NamedTuple

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.needs import Declaration, Setting, Uses
from linuxops_env.tasks.faults.nightly import Baseline
from linuxops_env.tasks.faults.operator import Operator
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.remedies import Remedies


class Carrier(NamedTuple):
    summary: str
    fits: Callable[[Operator, Declaration], bool]
    carry: Callable[[Fault[Any], Declaration], Fault[Any]]


def _sets_access(operator: Operator, need: Declaration) -> bool:
    return operator.sets_access


def _injected(fault: Fault[Any], need: Declaration, part: Part) -> tuple[Remedies, list[str]]:
    """With the paths whose modes or owners it has changed."""
    before, used = dict(part.plan.entries), need.of(part)
    assert isinstance(used, Uses)
    part.threatened.append(used)
    remedies = fault.inject(part)
    return remedies, [p for p, entry in part.plan.entries.items() if before.get(p) is not entry]


def _every_night(fault: Fault[Any], need: Declaration) -> Fault[Any]:
    def inject(part: Part) -> Remedies:
        job, was = Baseline.beside(part), dict(part.plan.entries)
        remedies, paths = _injected(fault, need, part)
        topic = part.rng.choice(job.departments).name
        (rules,) = {job.prescribe(path, topic) for path in paths}
        dropped = "".join(f"\\| {path}$|d; " for path in paths)
        corrected = "".join(
            f"\\| {p}$|s/^[^ ]* [^ ]*/{was[p].mode:04o} {was[p].owner}/; " for p in paths
        )
        return job.remedies(
            part,
            remedies.undo,
            f"sed -i '{corrected}' {rules}",
            {"drop the rule": f"sed -i '{dropped}' {rules}"},
            {"drop the whole list": f"rm {rules}"},
        )

    traits: dict[str, Any] = {"nightly": Baseline, "has_stopgap": True}
    return replace(fault, inject=inject, difficulty="hard", **traits)


def _by_tmpfiles(fault: Fault[Any], need: Declaration) -> Fault[Any]:
    def inject(part: Part) -> Remedies:
        remedies, paths = _injected(fault, need, part)
        entries = ((path, part.plan.entries[path]) for path in paths)
        lines = (f"z {path} {e.mode:04o} {e.owner.replace(':', ' ')}\n" for path, e in entries)
        name = f"{part.rng.choice(('site', 'perms', 'local'))}-{part.short}-{len(part.threatened)}"
        rules = part.plan.file(f"/etc/tmpfiles.d/{name}.conf", "".join(lines))
        return Remedies(
            {"comment the rule out": f"sed -i 's/^/#/' {rules}; {remedies.undo}"},
            {"only until the reboot": remedies.undo},
            undo=f"rm {rules}; {remedies.undo}",
        )

    return replace(fault, inject=inject, difficulty="hard")


CARRIERS: Final[Mapping[str, Carrier]] = {
    "once": Carrier("It was done once.", lambda operator, need: True, lambda fault, need: fault),
    "restored-at-boot": Carrier(
        "Each boot installs the faulty settings again, from a master copy.",
        lambda operator, need: issubclass(need.type, Setting) and not operator.is_in_memory,
        lambda fault, need: replace(fault, is_managed=True, difficulty="hard"),
    ),
    "redone-nightly": Carrier(
        "A nightly job sets the modes and owners on a list, and the list is wrong.",
        _sets_access,
        _every_night,
    ),
    "set-by-tmpfiles": Carrier(
        "A rule in tmpfiles.d sets the mode and the owner at each boot.", _sets_access, _by_tmpfiles
    ),
}
