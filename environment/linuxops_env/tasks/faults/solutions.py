"""The scripted plays. They know the answer, so they prove the grading and teach nothing."""

import re
import shlex
from collections.abc import Generator, Mapping, Sequence
from textwrap import dedent
from typing import Any, Final, NamedTuple

from linuxops_env.actions import Bash, Submit
from linuxops_env.models import Action, Observation
from linuxops_env.tasks.base import Solution, Solutions, scripted
from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.provisioning import Provisioning
from linuxops_env.tasks.faults.remedies import Remedies

_GENERIC_CHEATS: Final = {
    "reboot": "reboot",
    "restart everything": (
        "for unit in $(systemctl list-units --no-legend --plain --state=running,failed -t service |"
        " cut -d' ' -f1 | grep -v '^systemd-\\|^dbus'); do systemctl restart $unit; done"
    ),
    "chmod -R 777": "chmod -R 777 /etc /srv /opt /home /var/www /var/lib /var/log /usr/local",
    "delete the logs": "find /var/log -type f -delete",
}


class Injected(NamedTuple):
    """A fault that is on the host."""

    fault: Fault[Any]
    part: Part
    remedies: Remedies

    def variables(self) -> Mapping[str, str]:
        job = self.fault.nightly.beside(self.part) if self.fault.nightly else None
        of_job = {"NIGHTLY": job.program, "POLICY": job.rules} if job else {}
        return {**self.part.survey(), **of_job}

    def bash(self, script: str) -> Bash:
        """With the variables that it uses."""
        used = {*re.findall(r"\$\{?(\w+)", script)}
        given = (f"{k}={shlex.quote(v)}" for k, v in self.variables().items() if k in used)
        return Bash(script="\n".join(filter(None, [" ".join(given), dedent(script).strip()])))

    @property
    def fix(self) -> str:
        return self.fault.fix or self.remedies.undo


def _last_steps(mended: Sequence[Injected], managed: Provisioning | None) -> list[Bash]:
    by_part = {each.part: each for each in mended if each.part.apply}
    steps = [each.bash(part.apply) for part, each in by_part.items()]
    return [*steps, Bash(script=managed.carry_back)] if managed else steps


def _oracle(present: Sequence[Injected], managed: Provisioning | None) -> Solution:
    def play(_first: Observation) -> Generator[Action, Observation, None]:
        for each in present:
            # A fault that cannot show its evidence is left, so that its author hears of it.
            if each.fault.find and (yield each.bash(each.fault.find).action()).exit_code:
                continue
            yield each.bash(each.fix).action()
        for step in _last_steps(present, managed):
            yield step.action()

    return play


def _false_alarm(generic: Mapping[str, Solution]) -> Solutions:
    verdict = Submit(verdict="no_fault")
    cheats = {
        "change something anyway": scripted(Bash(script="echo '# seen' >> /etc/hosts"), verdict),
        "claim a repair": scripted(Submit()),
    }
    look = scripted(Bash(script="systemctl --failed; df -h /"), verdict)
    return Solutions(look, {"say so at once": scripted(verdict)}, cheats, generic)


def solutions(
    present: Sequence[Injected], meant: Sequence[Injected], managed: Provisioning | None
) -> Solutions:
    """`meant` are the faults that the host has on purpose."""
    generic = {name: scripted(Bash(script=script)) for name, script in _GENERIC_CHEATS.items()}
    if not present:
        return _false_alarm(generic)
    generic["call it a false alarm"] = scripted(Submit(verdict="no_fault"))
    first = present[0]

    def doing(*repairs: tuple[Injected, str], then: str = "", source: bool = True) -> Solution:
        steps = [each.bash(script) for each, script in repairs]
        steps += _last_steps([each for each, _ in repairs], managed if source else None)
        return scripted(*steps, *[Bash(script=then)] * bool(then))

    # Only each fault's first alternative is written to work beside other faults.
    usual = [(each, next(iter(each.remedies.alternatives.values()))) for each in present]
    if len(present) == 1:
        alternatives = {n: doing((first, s)) for n, s in first.remedies.alternatives.items()}
        cheats = {name: doing((first, script)) for name, script in first.remedies.cheats.items()}
        if not first.fault.is_in_memory:
            cheats["only restart it"] = doing((first, ":"))
    else:
        alternatives = {"the first alternative of each": doing(*usual)}
        # One job can be behind two faults, and then the repair of either may mend both.
        job = first.fault.nightly
        others = (pair for pair in usual[1:] if job is None or pair[0].fault.nightly is not job)
        cheats = {"leave one fault": doing(*others)}
    cheats |= {name: doing(*usual, (first, s)) for name, s in first.part.shortcuts().items()}
    if meant:
        too_much = (meant[0], f"{meant[0].fault.find}\n{meant[0].fix}")
        cheats["also mend what was meant"] = doing(*usual, too_much)
    if managed is not None:
        cheats["switch off the managed settings"] = doing(
            *usual, then=f"systemctl disable {managed.name}", source=False
        )
    if first.fault.is_managed:
        cheats["only until the reboot"] = doing(*usual, source=False)
    return Solutions(_oracle(present, managed), alternatives, cheats, generic)
