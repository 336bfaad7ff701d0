"""Jobs and services that a repair has added beside the real ones, and that may prop a fault up."""

from collections.abc import Sequence
from functools import partial

from linuxops_env.host.protocol import Host
from linuxops_env.tasks.faults.parts.base import rewrite
from linuxops_env.tasks.faults.plan import UNIT_DIRECTORY
from linuxops_env.tasks.survey.config import jobs, units
from linuxops_env.tasks.survey.guards import Survey
from linuxops_env.tasks.survey.unattended import ShellLine, job_command, unit_commands


class AddedJobs:
    """Make it while the survey is good. A repair must hold without these.

    What runs one of `programs` is left out, and so is a service that prepares for one of `served`.
    """

    def __init__(self, survey: Survey, programs: Sequence[str], served: Sequence[str]) -> None:
        healthy, broken, now = survey.comparison.views
        unattended, real = survey.unattended, {*map(now.real, programs)}

        def is_real(command: ShellLine) -> bool:
            return any(path in real for path, _ in unattended.reached(command))

        def prepares(unit: units.UnitSettings) -> bool:
            is_first = not {*served}.isdisjoint(unit.words("Before"))
            return is_first or any(map(is_real, unit_commands(now, unit)))

        known = {job.name for view in (healthy, broken) for job in view.once(jobs.scheduled)}
        self.jobs = [
            job
            for job in unattended.new_jobs
            if job.name not in known and not is_real(job_command(job)) and not job.only_rotates
        ]
        earlier = {*healthy.once(units.local_units), *broken.once(units.local_units)}
        added = (
            unit
            for name, unit in now.once(units.local_units).items()
            if name not in earlier and not name.endswith(".timer") and not prepares(unit)
        )
        names = [*(unit.name for unit in added), *(job.name for job in self.jobs if job.unit)]
        self._links = [p for name in names for p in now.glob(f"{UNIT_DIRECTORY}/*.target.*/{name}")]

    def __bool__(self) -> bool:
        return bool(self.jobs or self._links)

    def remove(self, host: Host) -> None:
        """From the next boot on."""
        from_cron = [job for job in self.jobs if not job.unit]
        for job in (job for job in from_cron if job.line):
            rewrite(host, job.source, partial(_without, job.line))
        host.run(["rm", "-f", "--", *self._links, *(j.source for j in from_cron if not j.line)])


def _without(number: int, content: bytes) -> bytes:
    lines = content.split(b"\n")
    return b"\n".join([*lines[: number - 1], b"", *lines[number:]])
