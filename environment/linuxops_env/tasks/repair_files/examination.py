"""What the host of a repair file is put through at the end."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from linuxops_env.grader import Check
from linuxops_env.host.protocol import Host
from linuxops_env.tasks.repair_files import allowance
from linuxops_env.tasks.repair_files.definition import RepairDefinition
from linuxops_env.tasks.repair_files.solved import Solved, let_time_pass
from linuxops_env.tasks.survey import running
from linuxops_env.tasks.survey.comparison import Start
from linuxops_env.tasks.survey.guards import (
    GUARDS,
    LOST,
    Problems,
    Rehearsal,
    Survey,
    left_running,
    settled,
)
from linuxops_env.tasks.survey.reference import Role
from linuxops_env.tasks.survey.view import View

_Found = Iterator[tuple[str, str]]


class FileExaminer:
    """`checks` are the task's own. Those that are `put_off` have not been judged as it stands."""

    def __init__(
        self,
        definition: RepairDefinition,
        solved: Solved,
        checks: Sequence[Check],
        put_off: Sequence[Check],
        host: Host,
    ) -> None:
        self._definition, self._solved = definition, solved
        self._checks, self._put_off = checks, put_off
        self._is_surveyed = any(guard.name not in definition.without_guards for guard in GUARDS)
        reference = allowance.reference(definition, solved, View(host.at_checkpoint()))
        self._start = Start(host, reference)

    def _survey(self, host: Host, roles: Mapping[str, Role] = {}) -> Survey:
        start, usual = copy.copy(self._start), self._start.reference
        excused = {*usual.judged_elsewhere, *allowance.privileges_restored(self._solved, host)}
        opened = self._definition.may_open
        start.reference = replace(
            usual,
            healthy=partial(allowance.with_access_as_left, usual.healthy, opened, host),
            roles={**usual.roles, **roles},
            judged_elsewhere=excused,
        )
        return Survey(host, start)

    def survey(self, host: Host) -> _Found:
        if self._is_surveyed:
            yield from self._survey(host).problems().items()

    def final_stages(self, host: Host) -> _Found:
        definition = self._definition
        yield from _failing(host, self._put_off).items()
        if self._is_surveyed:
            yield from self._host_wide(host)
        if not definition.reboot and not definition.wait:
            return
        let_time_pass(host, definition)
        stages = ["a reboot"] * definition.reboot + ["the wait"] * bool(definition.wait)
        found = _failing(host, self._checks)
        later = self._survey(host).problems(rotated=True) if self._is_surveyed else {}
        # A fault that is still there takes access away, and has been charged as a goal.
        if found.keys() & definition.goals.keys():
            later.pop(LOST, None)
        for name, reason in (found | later).items():
            yield name, f"after {' and '.join(stages)}: {reason}"

    def _host_wide(self, host: Host) -> _Found:
        if any(p.argv not in self._solved.loose_programs for p in running.stray_programs(host)):
            survey, problems = settled(lambda: self._survey(host))
        else:
            survey = self._survey(host)
            problems = survey.problems()
        yield from problems.items()
        rehearsal = None
        if self._definition.reboot and survey.unattended.is_novel:
            aged = self._survey(host, dict.fromkeys(self._solved.expiring, "scratch"))
            rehearsal = Rehearsal(aged, lambda _: {})
        yield from left_running(survey).items()
        # It gives no service time to start, so what is lost is judged after the reboot itself.
        found = rehearsal.play() if rehearsal else {}
        yield from ((name, reason) for name, reason in found.items() if name != LOST)


def _failing(host: Host, checks: Sequence[Check]) -> Problems:
    found = ((check.name, check.problem(host)) for check in checks if check.problem)
    return {name: problem for name, problem in found if problem}
