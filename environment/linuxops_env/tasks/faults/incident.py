"""From some faults to a scenario: the host, the ticket and the checks."""

import random
from collections.abc import Sequence
from functools import partial
from typing import Any, Final, NamedTuple

from linuxops_env.host.protocol import Host, HostRunner, HostSource
from linuxops_env.reward import every_step
from linuxops_env.tasks.base import Scenario, TaskRandom, World
from linuxops_env.tasks.faults.examination import IncidentExaminer, Setup
from linuxops_env.tasks.faults.false_alarm import nothing_changed
from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.healthy import SERVICES, Healthy
from linuxops_env.tasks.faults.herrings import HERRINGS, remember_commands
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.nightly import NightlyJob
from linuxops_env.tasks.faults.nightly.night import Night
from linuxops_env.tasks.faults.parts import PARTS, Api, Backup, Part, Report, Share, Site, Sudo
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.faults.provisioning import Provisioning
from linuxops_env.tasks.faults.solutions import solutions
from linuxops_env.tasks.faults.tickets import write_ticket
from linuxops_env.tasks.faults.trial import GRACE_SECONDS
from linuxops_env.tasks.repair.checks import service_up
from linuxops_env.tasks.repair.hardening import SSHD_TRAP
from linuxops_env.tasks.repair.world import RepairWorld, Rubric
from linuxops_env.tasks.survey.guards import GUARDS

SHOWN_DESCRIPTION: Final = "Find out what is wrong with the host, and repair it for good."
# Parts that are quick to set up and that work by themselves, to stand beside the broken ones.
_BYSTANDERS: Final = (Site, Api, Backup, Report, Sudo, Share)
_ATTEMPT: Final = "=attempt="


class IncidentSpec(NamedTuple):
    """`reported` parts are in the ticket. With no `faults`, that is a false alarm."""

    faults: Sequence[Fault[Any]]
    reported: Sequence[type[Part]]
    bystanders: int
    herrings: int
    papered_over: Sequence[Fault[Any]] = ()
    # None where the host has no managed settings, and otherwise whether they hold the faults.
    managed: bool | None = None
    # Besides those that the faults need.
    nightly: Sequence[type[NightlyJob]] = ()
    # Whether the ticket warns of repairs by hand. It must not tell whether there are any.
    may_be_patched: bool = False


def build(
    rng: TaskRandom, spec: IncidentSpec, suspects: Sequence[Fault[Any]], shown_id: str
) -> Scenario:
    """`suspects` are the faults that the oracle knows to look for."""
    names, plan = NamePool(rng), Plan(rng)
    broken = {service for fault in spec.faults for service in fault.breaks.split()}
    free = [
        kind
        for kind in _BYSTANDERS
        if not kind.needs & broken and not any(issubclass(seen, kind) for seen in spec.reported)
    ]
    chosen = [*spec.reported, *rng.sample(free, min(spec.bystanders, len(free)))]
    parts = [kind(plan, names) for kind in sorted(chosen, key=_rank)]
    reported = {type(part): part for part in parts if type(part) in spec.reported}
    for add_herring in rng.sample(HERRINGS, spec.herrings):
        add_herring(plan, names)
    jobs = dict.fromkeys(
        [*spec.nightly, *(fault.nightly for fault in spec.faults if fault.nightly)]
    )
    night = Night(plan, names, [*jobs], parts) if jobs else None
    sound, at_night = plan.copy(), {fault.nightly for fault in spec.faults}
    present = [(fault, fault.inject(reported[fault.part])) for fault in spec.faults]
    healthy = Healthy(sound, plan)
    hidden = [
        (fault, remedies.stopgap) for fault, remedies in present if fault in spec.papered_over
    ]
    plan.commands += _typed(plan, [line for fault, line in hidden if not fault.nightly])
    patches = _typed(plan, [line for fault, line in hidden if fault.nightly])
    managed = None
    if spec.managed is not None:
        managed = Provisioning(plan, sound.entries, holds_faults=spec.managed)
    # Drawn apart from the fault, so that the wording cannot depend on it.
    wording, entropy = random.Random(rng.getrandbits(64)), rng.randbytes(8)
    sshd_stays = wording.random() < 0.5
    ticket = write_ticket(
        wording,
        names.host,
        list(reported.values()),
        guesses=spec.herrings > 1,
        patched=spec.may_be_patched,
        sshd_stays=sshd_stays,
    )

    def start(hosts: HostSource) -> World:
        host = hosts.open(entropy=entropy, off=True)
        try:
            _bring_up(host, plan, names.host, entropy)
            seen = _leave_evidence(host, parts, night, patches)
            setup = Setup(parts, [*reported.values()], night, managed, healthy.leftovers)
            reference = healthy.reference(
                parts,
                setup.reported if present else (),
                night.jobs if night else (),
                [job for job in (night.jobs if night else ()) if type(job) in at_night],
                managed.copies if managed else {},
            )
            checks = [
                *setup.checks(),
                *(service_up(name, name) for name in SERVICES if name not in broken),
                *GUARDS,
            ]
            rubric = Rubric(
                checks if present else [*checks, nothing_changed(plan)],
                [SSHD_TRAP] * sshd_stays,
                services={name: name for name in SERVICES},
                examiner=partial(IncidentExaminer, setup, reference),
                ends_when_solved=False,
                false_alarm=not present,
            )
            return RepairWorld(host, rubric, seen)
        except BaseException:
            host.close()
            raise

    return Scenario(
        host=names.host,
        incident=spec.reported[0].symptom if len(reported) == 1 else "several_reports",
        ticket=ticket,
        start=start,
        reward=every_step,
        solutions=partial(solutions, suspects, present, managed),
        shown_id=shown_id,
        shown_description=SHOWN_DESCRIPTION,
        causes={fault.kind: fault.part.goal for fault in spec.faults},
    )


def _rank(kind: type[Part]) -> int:
    return PARTS.index(kind)


def _wait_for(host: HostRunner, parts: Sequence[Part]) -> None:
    host.elapse(max(part.period for part in parts) + GRACE_SECONDS)


def _typed(plan: Plan, lines: Sequence[str]) -> list[str]:
    """Puts a colleague's lines in root's history, and gives them ready to run."""
    commands = (command for line in lines for command in line.split("; "))
    remember_commands(plan, *(command for command in commands if not command.startswith("sleep")))
    return [f"{{ {line}; }} 2>/dev/null" for line in lines]


def _bring_up(host: Host, plan: Plan, name: str, entropy: bytes) -> None:
    host.rename_host(name)
    plan.lay_down(host, random.Random(entropy))
    host.reboot()
    if plan.commands:
        host.script("\n".join(plan.commands))


def _leave_evidence(
    host: HostRunner, parts: Sequence[Part], night: Night | None, patches: Sequence[str]
) -> dict[str, str | None]:
    """The logs hold what happened, since the jobs really run and the users really try.

    Gives what the users last met, by goal. On real Debian a probe at reset would be logged too,
    as if each of them had tried twice.
    """
    if night is not None:
        night.leave_history(host)
    _wait_for(host, parts)
    tried = [part for part in parts if part.leaves_traces]
    if not tried and not patches:
        return {}
    first = [part.test for part in tried if patches]
    last = [f"echo {_ATTEMPT}; {{ {part.test}\n}} 2>&1" for part in tried]
    _, *said = host.script("\n".join([*first, *patches, *last])).stdout.split(_ATTEMPT)
    return {part.goal: text.strip() or None for part, text in zip(tried, said, strict=False)}
