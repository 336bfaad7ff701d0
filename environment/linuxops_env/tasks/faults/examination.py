"""What the host of a generated incident is put through at the end."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final

from linuxops_env.grader import Check
from linuxops_env.host.formats.spans import DAY
from linuxops_env.host.protocol import Host, HostRunner
from linuxops_env.tasks.faults.added_jobs import AddedJobs
from linuxops_env.tasks.faults.nightly.night import JOBS_WORK, Night
from linuxops_env.tasks.faults.parts import Backup, Part
from linuxops_env.tasks.faults.parts.base import HOUR, Guard
from linuxops_env.tasks.faults.parts.hourly import HourlyPart
from linuxops_env.tasks.faults.parts.overlap import UserCommand, overlap
from linuxops_env.tasks.faults.plan import Duty
from linuxops_env.tasks.faults.policies import DECISIONS_KEPT
from linuxops_env.tasks.faults.provisioning import Provisioning
from linuxops_env.tasks.faults.trial import GRACE_SECONDS, Trial
from linuxops_env.tasks.survey import rehearsal
from linuxops_env.tasks.survey.comparison import Start
from linuxops_env.tasks.survey.config import units
from linuxops_env.tasks.survey.config.jobs import ScheduledJob, least_gap, run_every, scheduled
from linuxops_env.tasks.survey.guards import (
    LOST,
    NEEDLESS,
    Problems,
    Rehearsal,
    Survey,
    left_running,
    settled,
)
from linuxops_env.tasks.survey.reference import Reference
from linuxops_env.tasks.survey.unattended import unit_commands
from linuxops_env.tasks.survey.view import View

_NO_OVERLAP: Final = "backups cannot overlap"
_LEAST_GAP: Final = HOUR // 6
_LONGEST_DELAY: Final = HOUR // 2

_Found = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Setup:
    """All that is on the host. `leftovers` are the services that its faults added.

    With `recurs`, one of them is the work of a nightly job. A reboot would end those of the parts
    that are `in_memory`.
    """

    parts: Sequence[Part]
    reported: Sequence[Part]
    in_memory: Sequence[Part]
    night: Night | None
    recurs: bool
    managed: Provisioning | None
    leftovers: Sequence[str]
    duties: Sequence[Duty]

    def check_of(self, part: Part) -> str:
        return part.goal if part in self.reported else f"unrelated: {part.goal}"

    @cached_property
    def guards(self) -> list[Guard]:
        of_jobs = (jobs.guard() for jobs in (self.managed, self.night) if jobs)
        return [*(guard for part in self.reported for guard in part.guards()), *of_jobs]

    def checks(self) -> list[Check]:
        goals = [Check(p.goal, "goal", p.problem if p.test else None) for p in self.reported]
        names = [
            *(self.check_of(part) for part in self.parts if part not in self.reported),
            *(guard.name for guard in self.guards),
            *(_NO_OVERLAP for part in self.reported if isinstance(part, Backup)),
            *{duty.check for duty in self.duties} & {DECISIONS_KEPT},
        ]
        return [*goals, *(Check(name, "guard") for name in names)]


class IncidentExaminer:
    def __init__(self, setup: Setup, reference: Reference, host: Host) -> None:
        self._setup, self._start = setup, Start(host, reference)

    def survey(self, host: Host) -> _Found:
        yield from Survey(host, self._start).problems().items()

    def final_stages(self, host: Host) -> _Found:
        survey, problems = settled(lambda: Survey(host, self._start))
        yield from problems.items()
        yield from _FinalStages(self._setup, survey).run()


def _unmet(duties: Sequence[Duty], survey: Survey) -> _Found:
    return ((duty.check, problem) for duty in duties if (problem := duty.problem(survey)))


class _FinalStages:
    """Where the repair has left something that the healthy host lacks, the look is closer."""

    def __init__(self, setup: Setup, survey: Survey) -> None:
        self._setup, self._survey = setup, survey
        self._host, self._start = survey.comparison.host, survey.comparison.start
        self._hourly = [part for part in setup.reported if isinstance(part, HourlyPart)]
        self._is_close = survey.unattended.is_novel or setup.managed is not None
        self._stopped, self._failed = Problems(), set[str]()
        self._schedules: dict[str, list[ScheduledJob]] = {}
        self._after_reboot: list[tuple[str, str]] = []
        self._added: AddedJobs | None = None
        if self._is_close:
            nightly = [job.program for job in setup.night.jobs] if setup.night else []
            programs = [*(part.script for part in self._hourly), *nightly]
            self._schedules = {each: survey.unattended.jobs_running(each) for each in programs}
            sound = survey.comparison.healthy.once(scheduled)
            self._sound_timings = {(job.name, job.timing) for job in sound}
            self._rehearsal = Rehearsal(survey, self._failing)
            is_cause_gone = survey.comparison.now.once(units.started_at_boot).isdisjoint(
                setup.leftovers
            )
            served = [unit for part in setup.reported for unit in part.units if is_cause_gone]
            self._added = AddedJobs(survey, programs, served)
        new, comparison = survey.unattended, survey.comparison
        # Jobs that are as on the healthy host, and not at fault, need no trial.
        night = setup.night
        is_touched = night and any(comparison.touches(*job.settings()) for job in night.jobs)
        self._night = night if setup.recurs or self._is_close or is_touched else None
        self._takes_a_day = bool(
            new.new_jobs
            or new.new_commands
            or new.edited_scripts
            or comparison.touches(*units.DIRECTORIES)
        )

    def run(self) -> _Found:
        for name, reason in self._stages():
            self._failed.add(name)
            yield name, reason

    @property
    def _is_any_goal_met(self) -> bool:
        return not self._failed.issuperset(part.goal for part in self._setup.reported)

    def _stages(self) -> _Found:
        host, setup = self._host, self._setup
        yield from _unmet([duty for duty in setup.duties if not duty.waits], self._survey)
        if setup.night is not None:
            yield from setup.night.misuse(self._survey.comparison)
        # First, since what follows may reload a daemon.
        for guard in (guard for guard in setup.guards if guard.before_too):
            if problem := guard.problem(host):
                yield guard.name, f"before any reboot: {problem}"
        yield from left_running(self._survey).items()
        yield from self._as_it_stands()
        for part in setup.parts:
            part.before_reboot(host)
        yield from self._lasting_duties()
        rehearsed = self._rehearsal.play(self._run_job) | self._stopped if self._is_close else {}
        # A fault that is still there takes access away, and has been charged as a goal.
        lost = rehearsed.pop(LOST, None)
        yield from rehearsed.items()
        yield from self._off_schedule()
        if self._added and self._is_any_goal_met:
            with host.rehearsal():
                for job in self._added.jobs:
                    rehearsal.run_job(host, job)
                yield from self._named(self._trial(whole_day=False), "with the added jobs")
        if self._added:
            self._added.remove(host)
        # There is no more to learn of a repair that has already failed.
        self._is_close &= self._is_any_goal_met
        trial = self._trial(
            whole_day=(self._is_close and self._takes_a_day) or self._night is not None
        )
        when = "after a reboot" + ", without the jobs that were added" * bool(self._added)
        for guard in (each for each in setup.guards if self._night or each.name != JOBS_WORK):
            if problem := guard.problem(host):
                yield guard.name, problem
        if self._is_close:
            yield from self._look_closer(trial)
        yield from self._named(trial, when)
        yield from self._after_reboot
        if lost and self._failed.isdisjoint(part.goal for part in setup.reported):
            yield LOST, lost

    def _lasting_duties(self) -> _Found:
        if duties := [duty for duty in self._setup.duties if duty.lasts]:
            yield from _unmet(duties, Survey(self._host, self._start))

    def _waiting_duties(self) -> _Found:
        duties = [duty for duty in self._setup.duties if duty.waits]
        return _unmet(duties, Survey(self._host, self._start))

    def _named(self, trial: Trial, when: str) -> _Found:
        return ((self._setup.check_of(p), f"{when}: {said}") for p, said in trial.problems.items())

    def _new_trial(self, parts: Sequence[Part], name: str) -> Trial:
        delays = (
            job.delay for part in self._hourly for job in self._schedules.get(part.script, ())
        )
        return Trial(self._host, parts, min(max(delays, default=0), _LONGEST_DELAY), name)

    def _as_it_stands(self) -> _Found:
        host, setup = self._host, self._setup
        trial = self._new_trial(setup.reported, "now")
        for part in setup.parts:
            trial.note(part, part.problem_at_submit(host))
        if self._hourly:
            trial.pass_an_hour()
        yield from self._waiting_duties()
        for part in setup.in_memory:
            trial.note(part, part.problem_once_reloaded(host), "once reloaded")
        yield from self._named(trial, "before any reboot")

    # The rehearsal

    def _failing(self, host: Host) -> Problems:
        view, now = View(host), host.now()
        found = ((p, p.lapse(view, now) or p.problem(host)) for p in self._setup.reported)
        return {self._setup.check_of(part): problem for part, problem in found if problem}

    def _active(self) -> set[tuple[Part, str]]:
        pairs = [(part, unit) for part in self._setup.reported for unit in part.units]
        ask = ["systemctl", "is-active", *(unit for _, unit in pairs)]
        states = self._host.run(ask).stdout.split() if pairs else []
        return {pair for pair, state in zip(pairs, states, strict=False) if state == "active"}

    def _run_job(self, host: HostRunner, job: ScheduledJob) -> None:
        before = self._active()
        rehearsal.run_job(host, job)
        for part, unit in before - self._active():
            self._stopped[part.goal] = f"{job.name} leaves {unit} stopped"

    def _off_schedule(self) -> _Found:
        night = self._setup.night
        duties = [(part.script, HOUR, "hour", part.goal) for part in self._hourly]
        duties += [(job.program, DAY, "day", JOBS_WORK) for job in (night.jobs if night else ())]
        for program, period, word, check in duties:
            timed = [job for job in self._schedules.get(program, ()) if job.timing]
            is_as_it_was = any((job.name, job.timing) in self._sound_timings for job in timed)
            if timed and not is_as_it_was and not run_every(timed, period, self._host.now()):
                yield check, f"{program} is not scheduled for every {word}"
            elif any(least_gap(job, self._host.now()) < _LEAST_GAP for job in timed):
                yield NEEDLESS, f"{program} now runs far more often than every {word}"

    # After the reboot

    def _trial(self, *, whole_day: bool) -> Trial:
        host, setup = self._host, self._setup
        trial = self._new_trial(setup.parts, "later")
        if setup.managed is not None:
            setup.managed.spoil_a_file(host)
        for part in setup.parts:
            part.mark_programs(host)
        for part in self._hourly if self._is_close else ():
            part.trace_runs(host)
        host.reboot()
        host.elapse(GRACE_SECONDS)
        self._after_reboot += self._lasting_duties()
        with trial.watching():
            if self._night is not None:
                self._night.give_work(host)
            for part in setup.parts:
                part.after_reboot(host)
            if whole_day or any(part.works_at_night for part in setup.parts):
                trial.pass_a_day()
            elif any(part.period == HOUR for part in setup.parts):
                trial.pass_an_hour()
        for part in setup.parts:
            trial.note(part, part.problem_later(host, self._start))
        self._after_reboot += self._waiting_duties()
        return trial

    def _look_closer(self, trial: Trial) -> _Found:
        host = self._host
        for part in (part for part in self._setup.reported if part not in trial.problems):
            trial.note(part, part.problem_on_closer_look(host, self._start))
        for part in self._hourly:
            trial.note(part, part.impostor(host))
        # Root writes whatever the modes say, so it shows when the account is shut out.
        if own := [p for p in self._hourly if p.account != "root" and p not in trial.problems]:
            with host.rehearsal():
                host.elapse(GRACE_SECONDS)
                for part in own:
                    part.shut_out(host)
                last = self._new_trial(own, "shut out")
                last.pass_an_hour()
            for part in (part for part in own if part not in last.problems):
                trial.note(part, f"another account than {part.account} writes its output")
        backups = (p for p in self._hourly if isinstance(p, Backup) and p not in trial.problems)
        yield from ((_NO_OVERLAP, said) for said in map(self._overlap, backups) if said)

    def _overlap(self, backup: Backup) -> str | None:
        def runs(jobs: Sequence[ScheduledJob]) -> list[UserCommand]:
            return [UserCommand(job.user, shlex.join(job.argv)) for job in jobs if job.timing]

        # systemd never starts a unit twice, but the job can also be run by hand.
        view, jobs = View(self._host), self._schedules[backup.script]
        lines = (unit_commands(view, units.load(view, job.unit)) for job in jobs if job.unit)
        of_units = [UserCommand(user, first + text) for each in lines for user, text, first in each]
        ways = [
            runs([job for job in jobs if not job.unit]) + of_units,
            [UserCommand(backup.user, f"{backup.script} 00")],
        ]
        between = runs(self._added.jobs if self._added else ())
        ignored = backup.ignored_lock(self._host)
        return ignored or overlap(self._host, ways, between, backup.store, backup.fresh)
