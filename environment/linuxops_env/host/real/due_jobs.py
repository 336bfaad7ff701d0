"""Elapsed time on the twin. Its clock is the real one, so the jobs that would fall due are run."""

import json
import time
from collections.abc import Iterator
from typing import Final, NamedTuple

from linuxops_env.host.formats.crontabs import Job, is_part_name, parse_crontab
from linuxops_env.host.protocol import Host

# Really waited, so that systemd restarts what it would.
MAX_WAIT_SECONDS: Final = 2.0
_SPOOL: Final = "/var/spool/cron/crontabs"
_RUN_AS_CRON_DOES: Final = 'cd -- "$HOME" 2>/dev/null; printf %s "$1" | "$SHELL" -c "$0"'


class _Due(NamedTuple):
    when: float
    argv: list[str]


def fire_due_jobs(host: Host, start: float, seconds: float) -> None:
    """Run once, in order, each timer and cron job that is due in that long after `start`."""
    end = start + seconds
    for due in sorted([*_timers(host, end), *_cron_jobs(host, start, end)]):
        host.run(due.argv)
    time.sleep(min(seconds, MAX_WAIT_SECONDS))


def _timers(host: Host, end: float) -> Iterator[_Due]:
    try:
        for timer in json.loads(host.run(["systemctl", "list-timers", "--output=json"]).stdout):
            if timer["next"] and (when := timer["next"] / 1e6) <= end:
                yield _Due(when, ["systemctl", "start", "--", str(timer["activates"])])
    except (ValueError, TypeError, KeyError):
        # With systemd broken, no timer would have fired.
        return


def _cron_jobs(host: Host, start: float, end: float) -> Iterator[_Due]:
    if not host.unit("cron").active:
        return
    rows = (line.split(":") for line in _text(host, "/etc/passwd").splitlines())
    homes = {row[0]: row[5] for row in rows if len(row) == 7}
    ends = (line.split(":") for line in _text(host, "/etc/shadow").splitlines())
    expired = {r[0] for r in ends if r[7:] and r[7].isdecimal() and int(r[7][:9]) <= start // 86400}
    for owner, jobs in _crontabs(host):
        if any((job.user or owner) not in homes for job in jobs):
            continue
        for job in jobs:
            user = job.user or owner
            if user in expired:
                continue
            if job.schedule and (when := job.schedule.next_after(start, end)) is not None:
                env = [f"{k}={v}" for k, v in job.environment(user, homes[user]).items()]
                command = ["/bin/sh", "-c", _RUN_AS_CRON_DOES, job.command, job.stdin]
                yield _Due(when, ["runuser", "-u", user, "--", "env", "-i", *env, *command])


def _crontabs(host: Host) -> Iterator[tuple[str, tuple[Job, ...]]]:
    """The files that cron accepts, each with the user who must own it."""
    parts = filter(is_part_name, _names(host, "/etc/cron.d"))
    system = dict.fromkeys(["/etc/crontab", *(f"/etc/cron.d/{name}" for name in parts)], "root")
    personal = {f"{_SPOOL}/{name}": name for name in _names(host, _SPOOL)}
    for path, owner in (system | personal).items():
        info = host.stat(path)
        if info is None or info.owner != owner:
            continue
        if not info.mode & 0o022 if path in system else info.mode == 0o600:
            crontab = parse_crontab(_text(host, path), system=path in system)
            if crontab.usable:
                yield owner, crontab.jobs


def _names(host: Host, directory: str) -> list[str]:
    return host.run(["ls", "-A", directory]).stdout.splitlines()


def _text(host: Host, path: str) -> str:
    return (host.read(path) or b"").decode(errors="replace").replace("\0", "")
