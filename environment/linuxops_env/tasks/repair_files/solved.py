"""What a task's own solution does to a host, and what that host then does by itself."""

from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from typing import Final, NamedTuple

from linuxops_env.host.protocol import FileInfo, Host, HostRunner
from linuxops_env.tasks.repair_files.definition import RepairDefinition
from linuxops_env.tasks.survey import rehearsal, running
from linuxops_env.tasks.survey.access.services import listening
from linuxops_env.tasks.survey.comparison import Start
from linuxops_env.tasks.survey.guards import Survey
from linuxops_env.tasks.survey.reference import VOLATILE, Listening, Reference, Role
from linuxops_env.tasks.survey.view import View

# For a service that has just been started to come up.
SETTLE_SECONDS: Final = 1
BOOT_SECONDS: Final = 5


class FileState(NamedTuple):
    """`info` is None for a path that is gone."""

    info: FileInfo | None
    content: bytes | None


class Solved(NamedTuple):
    """It is the same for every episode of an instance, and holds no host.

    `made` are the paths that the setup wrote, and `mended` those that the solution did. `outputs`
    are what services and jobs then wrote, and `expiring` what jobs remove once it is old.
    """

    made: Collection[str]
    mended: Mapping[str, FileState]
    outputs: Mapping[str, Role]
    expiring: Collection[str]
    listening: Collection[Listening]
    misplaced: Collection[Listening]
    started: Collection[str]
    stopped: Collection[str]
    loose_programs: Collection[tuple[str, ...]]


def is_within(path: str, patterns: Collection[str]) -> bool:
    return any(fnmatchcase(path, each) or fnmatchcase(path, f"{each}/*") for each in patterns)


def let_time_pass(host: HostRunner, definition: RepairDefinition) -> None:
    if definition.reboot:
        host.reboot()
        host.elapse(BOOT_SECONDS)
    if definition.wait:
        host.elapse(definition.wait)


def _units(host: Host) -> set[str]:
    return {process.unit for process in host.processes()}


def _written(host: Host, free: Collection[str]) -> dict[str, FileState]:
    """What is `free` may be a whole database, so its content is left unread."""
    return {
        path: FileState(
            after,
            host.read(path) if after and after.is_file and not is_within(path, free) else None,
        )
        for path, _, after in host.changes()
    }


def _role(was: bytes | None, now: FileState) -> Role:
    if now.info is None or (was and not now.content):
        return "scratch"
    return "data" if was and (now.content or b"").startswith(was) else "rewritten"


def follow(host: Host, start: Start, definition: RepairDefinition, made: Collection[str]) -> Solved:
    """For a host on which the solution has just run. It is put through what grading does."""
    free = [each for each in definition.may_change if not each.startswith("/etc")]
    mended, at_reset = _written(host, free), {process.unit for process in start.processes}
    heard, up = listening(View(host), host.processes()), _units(host)
    loose = {process.argv for process in running.stray_programs(host)}
    survey = Survey(host, start)
    jobs = rehearsal.due_some_day(survey.comparison, survey.unattended)

    let_time_pass(host, definition)
    heard |= listening(View(host), host.processes())
    still_up = _units(host)
    for job in jobs:
        rehearsal.run_job(host, job)
    later, outputs = _written(host, free), dict[str, Role]()
    for path, now in later.items():
        was = mended[path].content if path in mended else start.broken.read(path)
        is_new = now.content != was or (now.info is None and path not in mended)
        is_judged_otherwise = VOLATILE.match(path) or start.is_log(path) or is_within(path, free)
        if is_new and not is_judged_otherwise:
            outputs[path] = _role(was, now)

    expiring: list[str] = []
    if jobs and definition.reboot:
        rehearsal.age_files(survey.comparison)
        for job in jobs:
            rehearsal.run_job(host, job)
        expiring = [change.path for change in host.changes() if change.after is None]
    stopped = at_reset - (up & still_up)
    misplaced = listening(start.broken, start.processes) - heard
    return Solved(made, mended, outputs, expiring, heard, misplaced, up - at_reset, stopped, loose)


def unjudged(made: Collection[str]) -> Reference:
    """For the host that shows what healthy is."""
    return Reference(lambda broken: broken, dict.fromkeys(made, "data"))
