"""The jobs that cron takes from a disk."""

from collections.abc import Container, Iterator
from typing import Final

from linuxops_env.host.formats.crontabs import CronJob, is_part_name, parse_crontab
from linuxops_env.host.protocol import Disk

SPOOL: Final = "/var/spool/cron/crontabs"


def cron_jobs(disk: Disk, users: Container[str]) -> Iterator[tuple[str, str, CronJob]]:
    """Each job's file and user, from the files that cron accepts."""
    parts = filter(is_part_name, disk.names("/etc/cron.d"))
    system = dict.fromkeys(["/etc/crontab", *(f"/etc/cron.d/{name}" for name in parts)], "root")
    personal = {f"{SPOOL}/{name}": name for name in disk.names(SPOOL)}
    for path, owner in (system | personal).items():
        info = disk.stat(path)
        if info is None or info.owner != owner:
            continue
        if info.mode & 0o022 if path in system else info.mode != 0o600:
            continue
        text = (disk.read(path) or b"").decode(errors="replace").replace("\0", "")
        crontab = parse_crontab(text, system=path in system)
        if crontab.usable and all((job.user or owner) in users for job in crontab.jobs):
            yield from ((path, job.user or owner, job) for job in crontab.jobs)


def command_line(user: str, home: str, job: CronJob) -> list[str]:
    """What the user runs to do a job as cron would."""
    env = [f"{name}={value}" for name, value in job.environment(user, home).items()]
    as_cron = 'cd -- "$HOME" 2>/dev/null; printf %s "$1" | "$SHELL" -c "$0"'
    shell = ["/bin/sh", "-c", as_cron, job.command, job.stdin]
    return ["env", "-i", *env, *shell]
