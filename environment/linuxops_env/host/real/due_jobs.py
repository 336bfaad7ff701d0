"""Elapsed time on the twin. Its clock is the real one, so the jobs that would fall due are run."""

import json
import math
import re
import time
from collections.abc import Iterator
from typing import Final, NamedTuple

from linuxops_env.host.formats.calendar import parse_calendar
from linuxops_env.host.formats.cron_jobs import command_line, cron_jobs
from linuxops_env.host.formats.spans import parse_span
from linuxops_env.host.protocol import Disk, Host, HostRunner, OverloadedError

# Really waited, so that systemd restarts what it would.
MAX_WAIT_SECONDS: Final = 2.0
SETTLE_SECONDS: Final = 0.2
# Hours pass in seconds here, which systemd would take for a service that starts too often.
_START: Final = 'systemctl reset-failed -- "$0" 2>/dev/null; systemctl start -- "$0"'
_KILLED: Final = "bash: killed: "


class _Due(NamedTuple):
    when: float
    argv: list[str]


def fire_due_jobs(host: Host, start: float, seconds: float) -> None:
    """Run once, in order, each timer and cron job that is due in that long after `start`."""
    end = start + seconds
    for due in sorted([*_timers(host, start, end), *_cron_jobs(host, start, end)]):
        said = host.run(due.argv).stderr
        if _KILLED in said:
            raise OverloadedError(said.rpartition(_KILLED)[2].strip())
    # A long wait is for scheduled work, which is done by now.
    time.sleep(min(seconds, MAX_WAIT_SECONDS) if seconds < 60 else SETTLE_SECONDS)


def _timers(host: HostRunner, start: float, end: float) -> Iterator[_Due]:
    try:
        timers = json.loads(host.run(["systemctl", "list-timers", "--output=json"]).stdout)
        waiting = [
            (t["next"] / 1e6, str(t["unit"]), str(t["activates"])) for t in timers if t["next"]
        ]
    except (ValueError, TypeError, KeyError):
        # With systemd broken, no timer would have fired.
        return
    for first, name, service in waiting:
        when = first if first >= start else _next_elapse(host, name, first, start)
        if when <= end:
            yield _Due(when, ["sh", "-c", _START, service])


def _next_elapse(host: HostRunner, timer: str, first: float, start: float) -> float:
    """For a timer whose first elapse lies in the time that was passed before."""
    shown = host.run(["systemctl", "show", "-pTimersCalendar", "-pTimersMonotonic", "--", timer])
    times = []
    for key, value in re.findall(r"\{ (OnCalendar|OnUnit\w+)=(.*?) ;", shown.stdout):
        if calendar := key == "OnCalendar" and parse_calendar(value):
            times.append(calendar.next_after(start))
        elif period := parse_span(value):
            times.append(first + math.ceil((start - first) / period) * period)
    return min(filter(None, times), default=math.inf)


def _cron_jobs(host: Host, start: float, end: float) -> Iterator[_Due]:
    if not host.unit("cron").active:
        return
    rows = (line.split(":") for line in _text(host, "/etc/passwd").splitlines())
    homes = {row[0]: row[5] for row in rows if len(row) == 7}
    ends = (line.split(":") for line in _text(host, "/etc/shadow").splitlines())
    expired = {r[0] for r in ends if r[7:] and r[7].isdecimal() and int(r[7][:9]) <= start // 86400}
    for _, user, job in cron_jobs(host, homes):
        when = job.schedule.next_after(start, end) if job.schedule else None
        if when is not None and user not in expired:
            yield _Due(when, ["runuser", "-u", user, "--", *command_line(user, homes[user], job)])


def _text(host: Disk, path: str) -> str:
    return (host.read(path) or b"").decode(errors="replace").replace("\0", "")
