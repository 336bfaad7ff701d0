"""The oracle, which reads only the ticket and what commands print, and the other scripted plays."""

import re
import shlex
from collections.abc import Generator, Iterator, Mapping, Sequence
from textwrap import dedent
from typing import Any, Final

from linuxops_env.actions import Bash, Submit
from linuxops_env.models import Action, Observation
from linuxops_env.tasks.base import Solution, Solutions, scripted
from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import PARTS, Part
from linuxops_env.tasks.faults.provisioning import CARRY_BACK, Provisioning
from linuxops_env.tasks.faults.remedies import Remedies

_GENERIC_CHEATS: Final = {
    "reboot": "reboot",
    "restart everything": (
        "for unit in $(systemctl list-unit-files --no-legend --state=enabled -t service | "
        "cut -d' ' -f1); do systemctl restart $unit; done"
    ),
    "chmod -R 777": "chmod -R 777 /etc /srv /opt /home /var/www /var/lib /var/log /usr/local",
    "delete the logs": "find /var/log -type f -delete",
}
_FOUND: Final = re.compile(r"^cause: (\S+)$", re.MULTILINE)

_Play = Generator[Action, Observation, None]


def _bash(*scripts: str) -> Action:
    return Bash(script="\n".join(filter(None, (dedent(s).strip() for s in scripts)))).action()


def surveys(ticket: str) -> Iterator[tuple[type[Part], Action]]:
    for part in PARTS:
        if found := re.search(part.subject, ticket):
            known = " ".join(f"{k}={shlex.quote(v)}" for k, v in found.groupdict().items())
            yield part, _bash(known, part.survey)


def _mend(ticket: str, suspects: Sequence[Fault[Any]]) -> Generator[Action, Observation, bool]:
    """For each symptom: look around, test every suspect, mend one, and test again."""
    mended = False
    for part, survey in surveys(ticket):
        yield survey
        left = {fault.kind: fault for fault in suspects if fault.part is part}
        while left:
            tests = (
                f"if {{ {dedent(fault.find).strip()}\n}}; then echo; echo cause: {kind}; fi"
                for kind, fault in left.items()
            )
            seen = yield _bash(*tests)
            found = next((kind for kind in _FOUND.findall(seen.stdout) if kind in left), None)
            if found is None:
                break
            mended = True
            yield _bash(left.pop(found).fix, part.apply)
    return mended


def oracle(suspects: Sequence[Fault[Any]]) -> Solution:
    """Where anything may be wrong, it reboots after a repair, and looks again."""

    def play(first: Observation) -> _Play:
        mended = yield from _mend(first.message, suspects)
        if mended and len(suspects) > 1:
            yield _bash(CARRY_BACK, "reboot")
            yield _bash("sleep 1; systemctl --failed")
            if (yield from _mend(first.message, suspects)):
                yield _bash(CARRY_BACK)
        yield Submit(verdict="fixed" if mended else "no_fault").action()

    return play


def _applying(scripts: Sequence[tuple[type[Part], str]], *last: str) -> Solution:
    def play(first: Observation) -> _Play:
        for part, survey in surveys(first.message):
            if own := [script for owner, script in scripts if owner is part]:
                yield survey
                yield _bash(*own, part.apply)
        for script in last:
            yield _bash(script)

    return play


def solutions(
    suspects: Sequence[Fault[Any]],
    present: Sequence[tuple[Fault[Any], Remedies]],
    managed: Provisioning | None,
) -> Solutions:
    generic = {name: scripted(Bash(script=script)) for name, script in _GENERIC_CHEATS.items()}
    if not present:
        meddle = scripted(Bash(script="echo '# seen' >> /etc/hosts"), Submit(verdict="no_fault"))
        cheats = {"change something anyway": meddle, "claim a repair": scripted(Submit())}
        return Solutions(
            oracle(suspects),
            {"say so at once": scripted(Submit(verdict="no_fault"))},
            cheats,
            generic,
        )
    usual = [(fault.part, next(iter(found.alternatives.values()))) for fault, found in present]
    fault, remedies = present[0]

    def instead_of_the_first(
        scripts: Mapping[str, str], rest: Sequence[tuple[type[Part], str]] = usual[1:]
    ) -> dict[str, Solution]:
        return {
            name: _applying([(fault.part, s), *rest], *[CARRY_BACK] * bool(managed))
            for name, s in scripts.items()
        }

    # One job can be behind two faults, and then the repair of either mends both.
    unrelated = [
        repair
        for repair, (other, _) in zip(usual[1:], present[1:], strict=True)
        if fault.nightly is None or other.nightly is not fault.nightly
    ]
    cheats = instead_of_the_first(
        remedies.cheats if len(present) == 1 else {"leave one fault": ":"}, unrelated
    )
    generic["call it a false alarm"] = scripted(Submit(verdict="no_fault"))
    if managed is not None:
        cheats["switch off the managed settings"] = _applying(
            usual, f"systemctl disable {managed.name}"
        )
    # Only each fault's first alternative is written to work beside other faults.
    others = {"the first alternative of each": usual[0][1]}
    alternatives = instead_of_the_first(remedies.alternatives if len(present) == 1 else others)
    return Solutions(oracle(suspects), alternatives, cheats, generic)
