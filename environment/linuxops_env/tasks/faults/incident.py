"""From some faults to a scenario: the host, the ticket and the checks."""

import random
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Final, NamedTuple, TypeVar

from linuxops_env.host.protocol import Host, HostRunner, HostSource
from linuxops_env.reward import every_step
from linuxops_env.tasks.base import Scenario, TaskRandom, World
from linuxops_env.tasks.faults.examination import IncidentExaminer, Setup
from linuxops_env.tasks.faults.false_alarm import nothing_changed
from linuxops_env.tasks.faults.fault import Area, Fault
from linuxops_env.tasks.faults.healthy import SERVICES, Healthy
from linuxops_env.tasks.faults.herrings import HERRINGS
from linuxops_env.tasks.faults.layout import Layout, Pins, together
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.nightly import NightlyJob
from linuxops_env.tasks.faults.nightly.night import Night
from linuxops_env.tasks.faults.parts import Api, Backup, Part, Report, Share, Site, Sudo
from linuxops_env.tasks.faults.past import Subject, add_past
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.faults.policies import Boot, Policy
from linuxops_env.tasks.faults.provisioning import Provisioning
from linuxops_env.tasks.faults.solutions import Injected, solutions
from linuxops_env.tasks.faults.tickets import guess, write_ticket
from linuxops_env.tasks.faults.trial import GRACE_SECONDS
from linuxops_env.tasks.repair.checks import service_up
from linuxops_env.tasks.repair.hardening import SSHD_TRAP
from linuxops_env.tasks.repair.world import RepairWorld, Rubric
from linuxops_env.tasks.survey.guards import GUARDS

SHOWN_DESCRIPTION: Final = "Find out what is wrong with the host, and repair it for good."
# Parts that are quick to set up and that work by themselves, to stand beside the broken ones.
_BYSTANDERS: Final = (Site, Api, Backup, Report, Sudo, Share)
_ATTEMPT: Final = "=attempt="
T = TypeVar("T")


class IncidentSpec(NamedTuple):
    """`reported` parts are in the ticket. With no `faults`, that is a false alarm."""

    faults: Sequence[Fault[Any]]
    reported: Sequence[type[Part]]
    bystanders: int = 0
    herrings: int = 0
    papered_over: Sequence[Fault[Any]] = ()
    # None where the host has no managed settings, and otherwise whether they hold the faults.
    managed: bool | None = None
    # Besides those that the faults need.
    nightly: Sequence[type[NightlyJob]] = ()
    # Whether the ticket warns of repairs by hand. It must not tell whether there are any.
    may_be_patched: bool = False
    # The faults that further parts have on purpose.
    meant: Sequence[Fault[Any]] = ()
    # Where the ticket's guess, if it is a good one, points. With none, it does not guess.
    areas: Sequence[Area] = ()


class _Idle(NamedTuple):
    part: Part
    paths: Sequence[str]
    fault: Fault[Any]


class _Doings:
    """What each part's faults run and type, held back so that the order tells nothing."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._by_part: dict[Part, tuple[list[str], list[str]]] = {}

    def of(self, part: Part, inject: Callable[[], T]) -> T:
        lists = self._plan.commands, self._plan.typed
        lengths, result = [*map(len, lists)], inject()
        held = self._by_part.setdefault(part, ([], []))
        for lines, length, own in zip(lists, lengths, held, strict=True):
            own += lines[length:]
            del lines[length:]
        return result

    def shuffle_in(self) -> None:
        plan, held = self._plan, [*self._by_part.values()]
        for commands, typed in plan.rng.sample(held, len(held)):
            plan.commands += commands
            plan.typed += typed


class Incident:
    """One instance, on paper."""

    def __init__(self, rng: TaskRandom, spec: IncidentSpec) -> None:
        self._rng, self._spec = rng, spec
        self._names, self._plan, self._layout = NamePool(rng), Plan(rng), Layout.draw(rng)
        self._stopped = {
            service for fault in (*spec.faults, *spec.meant) for service in fault.breaks.split()
        }
        self._may_reboot = not any(fault.is_in_memory for fault in spec.meant)
        # Those in use, and all of them.
        self._parts: list[Part] = []
        self._every: list[Part] = []
        self._idle: list[_Idle] = []
        self._subjects: list[Subject] = []
        self._add_parts()
        self._reported = {type(part): part for part in self._parts if type(part) in spec.reported}
        self._add_surroundings()
        self._break()
        # Drawn apart from the fault, so that the wording cannot depend on it.
        self._wording, self._entropy = random.Random(rng.getrandbits(64)), rng.randbytes(8)
        self._sshd_stays = self._wording.random() < 0.5

    def _new(self, kind: type[Part], pins: Pins) -> Part:
        plan, known = self._plan, len(self._plan.entries)
        part = kind(plan, self._names, self._layout.within(pins, self._rng))
        self._every.append(part)
        paths = [path for path in [*plan.entries][known:] if not plan.entries[path].target]
        complaint = self._rng.choice(part.complaints).format_map(vars(part))
        self._subjects.append(
            Subject(
                part.short,
                part.title,
                complaint,
                paths,
                part.units,
                part.account,
                part.url,
                part.log,
            )
        )
        return part

    def _add_parts(self) -> None:
        rng, spec = self._rng, self._spec

        def in_use(kind: type[Part]) -> None:
            pins = together(*(fault.pins for fault in spec.faults if fault.part is kind))
            self._parts.append(self._new(kind, pins))

        def out_of_use(fault: Fault[Any]) -> None:
            part = self._new(fault.part, fault.pins)
            self._idle.append(_Idle(part, self._subjects[-1].paths, fault))

        free = [
            kind
            for kind in _BYSTANDERS
            if not kind.daemons & self._stopped
            and not any(issubclass(seen, kind) for seen in spec.reported)
        ]
        kinds = [*spec.reported, *rng.sample(free, min(spec.bystanders, len(free)))]
        steps: list[Callable[[], None]] = [partial(in_use, kind) for kind in kinds]
        steps += [partial(out_of_use, fault) for fault in spec.meant]
        # The order shows in /etc/hosts and /etc/fstab.
        for step in rng.sample(steps, len(steps)):
            step()

    def _add_surroundings(self) -> None:
        plan, names, spec = self._plan, self._names, self._spec
        for add_herring in self._rng.sample(HERRINGS, spec.herrings):
            add_herring(plan, names)
        needed = (fault.nightly for fault in (*spec.faults, *spec.meant) if fault.nightly)
        jobs = sorted({*spec.nightly, *needed}, key=lambda job: job.__name__)
        self._night = Night(plan, names, jobs, self._every) if jobs else None
        add_past(plan, names, self._subjects)

    def _break(self) -> None:
        plan, spec = self._plan, self._spec
        doings = _Doings(plan)
        self._policies = [doings.of(each.part, partial(Policy, *each)) for each in self._idle]
        plan.decisions += [each.sentence for each in self._policies if not each.is_in_ticket]
        sound, pairs = plan.copy(), ((each, self._reported[each.part]) for each in spec.faults)
        self.present = [
            Injected(fault, part, doings.of(part, partial(fault.inject, part)))
            for fault, part in pairs
        ]
        self._healthy = Healthy(sound, plan)
        doings.shuffle_in()
        hidden = [each for each in self.present if each.fault in spec.papered_over]
        _add_to_history(plan, hidden)
        plan.commands += [_stopgap(each) for each in hidden if not each.fault.nightly]
        self._patches = [_stopgap(each) for each in hidden if each.fault.nightly]
        managed = [fault for fault in (*spec.faults, *spec.meant) if fault.is_managed]
        self._managed = None
        if managed or spec.managed is not None:
            holds_faults = bool(spec.managed) or any(fault.is_managed for fault in spec.faults)
            meant = {path for policy in self._policies for path in policy.touched}
            self._managed = Provisioning(plan, sound.entries, meant, holds_faults=holds_faults)

    def scenario(self, shown_id: str) -> Scenario:
        spec, wording = self._spec, self._wording
        remarks = [guess(wording, spec.areas)] if spec.areas else []
        ticket = write_ticket(
            wording,
            self._names.host,
            [*self._reported.values()],
            [*remarks, *(each.sentence for each in self._policies if each.is_in_ticket)],
            patched=spec.may_be_patched,
            may_reboot=self._may_reboot,
            sshd_stays=self._sshd_stays,
        )
        meant = [each.injected for each in self._policies]
        return Scenario(
            host=self._names.host,
            incident=spec.reported[0].symptom if len(spec.reported) == 1 else "several_reports",
            ticket=ticket,
            start=self._start,
            reward=every_step,
            solutions=partial(solutions, self.present, meant, self._managed),
            shown_id=shown_id,
            shown_description=SHOWN_DESCRIPTION,
            causes={fault.kind: fault.part.goal for fault in spec.faults},
        )

    def _start(self, hosts: HostSource) -> World:
        host = hosts.open(entropy=self._entropy, off=True)
        try:
            host.rename_host(self._names.host)
            self._plan.lay_down(host, random.Random(self._entropy))
            host.reboot()
            if self._plan.commands:
                host.script("\n".join(self._plan.commands))
            if self._night is not None:
                self._night.leave_history(host)
            host.elapse(max(part.period for part in self._every) + GRACE_SECONDS)
            seen = _let_users_try(host, self._every, self._patches)
            met = {part.goal: seen[part] for part in self._reported.values() if part in seen}
            return RepairWorld(host, self._rubric(host, seen), met)
        except BaseException:
            host.close()
            raise

    def _rubric(self, host: Host, seen: Mapping[Part, str | None]) -> Rubric:
        night, managed, reported = self._night, self._managed, [*self._reported.values()]
        boot = Boot(host)
        duties = [*self._plan.duties, *(policy.duty(boot) for policy in self._policies)]
        duties += [
            each.stays_broken(boot)
            for each in self._policies
            if seen.get(each.part) or not each.part.is_seen_to_work(host)
        ]
        duties += [] if self._may_reboot else [boot.duty()]
        at_night = {each.fault.nightly for each in self.present} - {None}
        leftovers = self._healthy.leftovers
        in_memory = [each.part for each in self.present if each.fault.is_in_memory]
        setup = Setup(
            self._parts, reported, in_memory, night, bool(at_night), managed, leftovers, duties
        )
        reference = self._healthy.reference(
            self._parts,
            self._policies,
            reported if self.present else (),
            night.jobs if night else (),
            [job for job in (night.jobs if night else ()) if type(job) in at_night],
            managed.copies if managed else {},
        )
        checks = [
            *setup.checks(),
            *(service_up(name, name) for name in SERVICES if name not in self._stopped),
            *GUARDS,
        ]
        return Rubric(
            checks if self.present else [*checks, nothing_changed(self._plan, reference)],
            [SSHD_TRAP] * self._sshd_stays,
            services={name: name for name in SERVICES},
            examiner=partial(IncidentExaminer, setup, reference),
            ends_when_solved=False,
            false_alarm=not self.present,
        )


def _add_to_history(plan: Plan, hidden: Sequence[Injected]) -> None:
    commands = (command for each in hidden for command in each.remedies.stopgap.split("; "))
    at = plan.rng.choice((0, len(plan.typed)))
    plan.typed[at:at] = [command for command in commands if not command.startswith("sleep")]


def _stopgap(hidden: Injected) -> str:
    return f"{{ {hidden.remedies.stopgap}; }} 2>/dev/null"


def _let_users_try(
    host: HostRunner, parts: Sequence[Part], patches: Sequence[str]
) -> dict[Part, str | None]:
    """So that the logs hold what happened. Gives what the users last met.

    On real Debian a probe at reset would be logged too, as if each of them had tried twice.
    """
    tried = [part for part in parts if part.leaves_traces]
    if not tried and not patches:
        return {}
    first = [part.test for part in tried if patches]
    last = [f"echo {_ATTEMPT}; {{ {part.test}\n}} 2>&1" for part in tried]
    _, *said = host.script("\n".join([*first, *patches, *last])).stdout.split(_ATTEMPT)
    return {part: text.strip() or None for part, text in zip(tried, said, strict=False)}
