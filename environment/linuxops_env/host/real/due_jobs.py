"""Elapsed time on the twin. Its clock is the real one, so the jobs that would fall due are run."""

import json
import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Final, NamedTuple

from linuxops_env.host.formats.calendar import Calendar, parse_calendar
from linuxops_env.host.formats.cron_jobs import command_line, cron_jobs
from linuxops_env.host.formats.spans import parse_span
from linuxops_env.host.protocol import Completed, Disk, Host, HostRunner, OverloadedError

# Really waited, so that systemd restarts what it would.
MAX_WAIT_SECONDS: Final = 2.0
SETTLE_SECONDS: Final = 0.2
# Jobs that are due this close together are run together, so that they can overlap.
CLOSE_SECONDS: Final = 5
# How many of a job's times are searched for those that are close to another's.
MAX_TIMES: Final = 2000
# Hours pass in seconds here, which systemd would take for a service that starts too often.
_START: Final = 'systemctl reset-failed -- "$0" 2>/dev/null; systemctl start -- "$0"'
_KILLED: Final = "bash: killed: "


class _Job(NamedTuple):
    argv: list[str]
    times: list[float]


class _Due(NamedTuple):
    when: float
    argv: list[str]


def fire_due_jobs(
    host: Host, start: float, seconds: float, run: Callable[[Sequence[str], float], Completed]
) -> None:
    """Run, in order, each timer and cron job that is due in that long after `start`.

    `run` takes a command, and the seconds that it may take beyond those of a step.
    """
    end = start + seconds
    for group in _groups(_chosen([*_timers(host, start, end), *_cron_jobs(host, start, end)])):
        said = run(_together(group), group[-1].when - group[0].when).stderr
        if _KILLED in said:
            raise OverloadedError(said.rpartition(_KILLED)[2].strip())
    # A long wait is for scheduled work, which is done by now.
    time.sleep(min(seconds, MAX_WAIT_SECONDS) if seconds < 60 else SETTLE_SECONDS)


def _chosen(jobs: Sequence[_Job]) -> list[_Due]:
    """Each job's first run, and for any two jobs, the first runs that are close together."""
    chosen = {(job.times[0], number) for number, job in enumerate(jobs) if job.times}
    recent: dict[int, float] = {}
    met: set[frozenset[int]] = set()
    for when, number in sorted((when, n) for n, job in enumerate(jobs) for when in job.times):
        recent = {n: at for n, at in recent.items() if n != number and when - at <= CLOSE_SECONDS}
        for other, earlier in recent.items():
            if (pair := frozenset((number, other))) not in met:
                met.add(pair)
                chosen |= {(earlier, other), (when, number)}
        recent[number] = when
    return sorted(_Due(when, jobs[number].argv) for when, number in chosen)


def _groups(runs: Sequence[_Due]) -> list[list[_Due]]:
    groups: list[list[_Due]] = []
    for due in runs:
        if groups and due.when - groups[-1][-1].when <= CLOSE_SECONDS:
            groups[-1].append(due)
        else:
            groups.append([due])
    return groups


def _together(group: Sequence[_Due]) -> list[str]:
    """One command that starts each at its distance from the first, and waits for them all."""
    if len(group) == 1:
        return group[0].argv
    lines, words = list[str](), list[str]()
    for when, argv in group:
        command = " ".join(f'"${{{len(words) + n}}}"' for n, _ in enumerate(argv, 1))
        lines.append(f"{{ sleep {when - group[0].when:.3f}; exec {command}; }} &")
        words += argv
    return ["sh", "-c", "\n".join([*lines, "wait"]), "sh", *words]


def _times(
    first: float | None, following: Callable[[float], float | None], end: float
) -> list[float]:
    times, when = list[float](), first
    while when is not None and when <= end and len(times) < MAX_TIMES:
        times.append(when)
        when = following(when)
    return times


def _timers(host: HostRunner, start: float, end: float) -> Iterator[_Job]:
    try:
        timers = json.loads(host.run(["systemctl", "list-timers", "--output=json"]).stdout)
        waiting = [
            (t["next"] / 1e6, str(t["unit"]), str(t["activates"])) for t in timers if t["next"]
        ]
    except (ValueError, TypeError, KeyError):
        # With systemd broken, no timer would have fired.
        return
    for first, name, service in waiting:
        if first <= end:
            yield _Job(["sh", "-c", _START, service], _elapses(host, name, first, start, end))


def _elapses(host: HostRunner, timer: str, first: float, start: float, end: float) -> list[float]:
    """`first` is systemd's own next elapse, which may lie in the time that was passed before."""
    shown = host.run(["systemctl", "show", "-pTimersCalendar", "-pTimersMonotonic", "--", timer])
    calendars, periods = list[Calendar](), list[float]()
    for key, value in re.findall(r"\{ (OnCalendar|OnUnit\w+)=(.*?) ;", shown.stdout):
        if calendar := key == "OnCalendar" and parse_calendar(value):
            calendars.append(calendar)
        elif period := parse_span(value):
            periods.append(period)

    def following(when: float) -> float | None:
        return min(filter(None, (each.next_after(when) for each in calendars)), default=None)

    # Later times are known only if no period or random delay moves them off the calendar.
    is_punctual = following(first - 1) == first
    if first < start:
        times = [first + math.ceil((start - first) / period) * period for period in periods]
        first = min(filter(None, [following(start), *times]), default=math.inf)
    return _times(first, following if is_punctual else lambda _: None, end)


def _cron_jobs(host: Host, start: float, end: float) -> Iterator[_Job]:
    if not host.unit("cron").active:
        return
    rows = (line.split(":") for line in _text(host, "/etc/passwd").splitlines())
    homes = {row[0]: row[5] for row in rows if len(row) == 7}
    ends = (line.split(":") for line in _text(host, "/etc/shadow").splitlines())
    expired = {r[0] for r in ends if r[7:] and r[7].isdecimal() and int(r[7][:9]) <= start // 86400}
    for _, user, job in cron_jobs(host, homes):
        if job.schedule and user not in expired:
            following = partial(job.schedule.next_after, until=end)
            argv = ["runuser", "-u", user, "--", *command_line(user, homes[user], job)]
            yield _Job(argv, _times(following(start), following, end))


def _text(host: Disk, path: str) -> str:
    return (host.read(path) or b"").decode(errors="replace").replace("\0", "")
