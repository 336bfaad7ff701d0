"""Running now, on a host that will be put back, all that the repair has left to run later."""

import shlex
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.protocol import HostRunner
from linuxops_env.tasks.survey.code.reading import is_shell
from linuxops_env.tasks.survey.code.statements import ShellStatement, branches
from linuxops_env.tasks.survey.comparison import Comparison
from linuxops_env.tasks.survey.config import jobs, rotation, units
from linuxops_env.tasks.survey.config.jobs import ScheduledJob
from linuxops_env.tasks.survey.unattended import Unattended, job_command

_SECONDS_EACH: Final = 2
_STATEMENTS_AT_ONCE: Final = 10
_MAX_STATEMENTS: Final = 1000
_PRELUDE: Final = "sleep() { :; }; cd $(mktemp -d)\n"


def age_files(comparison: Comparison) -> None:
    """So that a job which deletes what is old shows what it will take in time."""
    broken = comparison.broken
    paths = [*comparison.reference.roles, *broken.glob("/var/log/*"), *broken.glob("/root/.*")]
    found = ((path, broken.stat(path)) for path in paths if not path.startswith("/etc/"))
    old = [path for path, info in found if info and info.is_file and info.size]
    comparison.host.run(["touch", "-c", "-d", "2001-01-01", "--", *old])


def due_some_day(comparison: Comparison, unattended: Unattended) -> list[ScheduledJob]:
    """Each job of this host's own, whenever it is due."""

    def matters(job: ScheduledJob) -> bool:
        reached = unattended.reached(job_command(job))
        sources = units.load(comparison.now, job.unit).sources if job.unit else ()
        is_as_it_was = not comparison.touches(job.source, *sources)
        return any(not (is_as_it_was and unattended.is_chore(path)) for path, _ in reached)

    return [
        job
        for job in comparison.now.once(jobs.scheduled)
        if job.timing and not job.only_rotates
        if job in unattended.new_jobs or matters(job)
    ]


def run_job(host: HostRunner, job: ScheduledJob) -> None:
    host.run(["timeout", "20", "runuser", "-u", job.user, "--", *job.argv])


def force_rotation(comparison: Comparison) -> bool:
    """If its rules have changed."""
    if has_changed := comparison.touches(rotation.PLACE):
        comparison.host.run(["logrotate", "-f", f"{rotation.PLACE}.conf"])
    return has_changed


def _new_statements(
    comparison: Comparison, unattended: Unattended
) -> Iterator[tuple[str, ShellStatement]]:
    for user, text, preamble in unattended.new_commands:
        given = len(branches(preamble))
        yield from ((user, statement) for statement in branches(preamble + text)[given:])
    for path, user in unattended.edited_scripts:
        healthy, broken, now = (view.text(path) for view in comparison.views)
        if is_shell(now):
            known = {statement.script for text in (healthy, broken) for statement in branches(text)}
            yield from ((user, each) for each in branches(now) if each.script not in known)


def every_branch(comparison: Comparison, unattended: Unattended) -> list[str]:
    """Scripts that run each new statement, as its account, whatever condition or wait guards it."""
    lines = []
    for user, statement in _new_statements(comparison, unattended):
        script = f"{_PRELUDE}set -u\n{{\n{statement.script}\n}} > /dev/null"
        line = ["timeout", str(_SECONDS_EACH), "runuser", "-u", user, "--", "bash", "-c", script]
        lines.append(f"{shlex.join(line)} < /dev/null > /dev/null 2>&1")
    steps = range(0, min(len(lines), _MAX_STATEMENTS), _STATEMENTS_AT_ONCE)
    return ["\n".join(lines[at : at + _STATEMENTS_AT_ONCE]) for at in steps]
