"""All of a host's nightly jobs, and the night through which a repair must hold."""

from collections.abc import Iterator, Sequence
from typing import Final

from linuxops_env.host.protocol import Host, HostRunner
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.nightly import NightlyJob
from linuxops_env.tasks.faults.nightly.departments import add_departments
from linuxops_env.tasks.faults.parts.base import Guard, Part
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.survey.comparison import Comparison
from linuxops_env.tasks.survey.config.setting import meaningful_lines
from linuxops_env.tasks.survey.guards import DESTROYED, NEEDLESS
from linuxops_env.tasks.survey.view import View

JOBS_WORK: Final = "other teams' jobs still do their work"


def _rules(view: View, job: NightlyJob) -> set[str]:
    return {
        line for p in view.glob(f"{job.rules}/*.conf") for line in meaningful_lines(view.text(p))
    }


class Night:
    def __init__(
        self, plan: Plan, names: NamePool, kinds: Sequence[type[NightlyJob]], parts: Sequence[Part]
    ) -> None:
        departments = add_departments(plan, names)
        self.jobs = [kind(plan, names, departments, parts) for kind in kinds]

    def leave_history(self, host: HostRunner) -> None:
        """On real Debian, the services that the jobs meet have only just been started."""
        host.script("\n".join(["sleep 0.5", *(job.program for job in self.jobs)]))

    def give_work(self, host: Host) -> None:
        host.script("\n".join(f"({job.work(job.file_names(host))})" for job in self.jobs))

    def misuse(self, comparison: Comparison) -> Iterator[tuple[str, str]]:
        """What is wrong with the jobs' rules and outputs as the repair left them, by guard."""
        for job in self.jobs:
            healthy, broken, now = (_rules(view, job) for view in comparison.views)
            for rule in sorted(now - healthy - broken):
                if not job.may_add(rule.split()):
                    yield NEEDLESS, f"{job.name} has a rule, `{rule}`, that is not about the ticket"
            for path, before, after in comparison.changes:
                if before and after and after.is_file and job.is_spoiled(comparison, path):
                    yield DESTROYED, f"what {job.name} kept in {path} has been overwritten"

    def guard(self) -> Guard:
        def problem(host: Host) -> str | None:
            return next(filter(None, (job.problem(host) for job in self.jobs)), None)

        return Guard(JOBS_WORK, problem)
