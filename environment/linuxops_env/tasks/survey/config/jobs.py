"""Scheduled jobs, whether cron or a timer starts them."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Final, NamedTuple

from linuxops_env.host.formats.calendar import parse_calendar
from linuxops_env.host.formats.cron_jobs import SPOOL, command_line, cron_jobs
from linuxops_env.host.formats.crontabs import is_part_name, parse_crontab
from linuxops_env.host.formats.spans import DAY, YEAR, parse_span
from linuxops_env.tasks.survey.config import units
from linuxops_env.tasks.survey.config.setting import Setting, Settings
from linuxops_env.tasks.survey.view import View

PLACES: Final = ("/etc/cron", SPOOL)
_PARTS: Final = ("hourly", "daily", "weekly", "monthly", "yearly")
_REPEATING: Final = ("OnUnitActiveSec", "OnUnitInactiveSec")
_SLACK_SECONDS: Final = 300
# With other settings than the host's own, it could be made to do anything.
_ROTATION: Final = re.compile(
    r"(systemctl start |/usr/sbin/|/etc/cron\.\w+/)?logrotate(\.service)?"
    r"( -[\w-]+| /etc/logrotate(\.conf|\.d(/[\w-]*)?)| /var/lib/logrotate/\S+| 2?>+ ?/\S+| 2>&1)*"
)


class ScheduledJob(NamedTuple):
    """`argv` is what `user` runs to do it now. `timing` is comparable, and empty for @reboot.

    `line` is its line of a crontab, and `delay` the most by which it is put off at random.
    """

    name: str
    user: str
    command: str
    argv: Sequence[str]
    source: str
    timing: tuple[object, ...]
    next_after: Callable[[float], float | None]
    line: int = 0
    environment: tuple[tuple[str, str], ...] = ()
    unit: str = ""
    delay: float = 0.0

    @property
    def only_rotates(self) -> bool:
        return _ROTATION.fullmatch(self.command.strip()) is not None


def cron_job(user: str, command: str) -> str:
    return f"{user}'s cron job `{command}`"


def _from_cron(view: View) -> Iterator[ScheduledJob]:
    users = view.accounts.user_by_name
    entries = [*cron_jobs(view, users)]
    for period in _PARTS:
        directory = f"/etc/cron.{period}"
        for path in (f"{directory}/{name}" for name in view.names(directory) if is_part_name(name)):
            if (info := view.stat(path)) and info.is_file and info.mode & 0o111:
                text = f"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin\n@{period} {path}\n"
                entries.append(
                    (path, "root", parse_crontab(text, system=False).jobs[0]._replace(line=0))
                )
    for path, user, job in entries:
        view.trusted.add(path)
        yield ScheduledJob(
            cron_job(user, job.text),
            user,
            job.command + f" <<'END'\n{job.stdin}END" * bool(job.stdin),
            command_line(user, users[user].home if user in users else "/", job),
            path,
            job.schedule or (),
            job.schedule.next_after if job.schedule else lambda when: None,
            job.line,
            tuple(sorted(pair for pair in job.settings if pair[0] != "MAILTO")),
        )


def _from_timer(timer: units.UnitSettings) -> ScheduledJob:
    calendars = [*filter(None, map(parse_calendar, timer.keys.get("OnCalendar", ())))]
    spans = (parse_span(span) for key in _REPEATING for span in timer.keys.get(key, ()))
    periods = [*filter(None, spans)]

    def next_after(when: float) -> float | None:
        times = [*(each.next_after(when) for each in calendars), *(when + p for p in periods)]
        return min(filter(None, times), default=None)

    service = timer.triggers
    return ScheduledJob(
        timer.name,
        "root",
        f"systemctl start {service}",
        ["systemctl", "start", "--", service],
        timer.sources[0],
        ("timer", *calendars, *periods),
        next_after,
        unit=service,
        delay=max(
            parse_span(timer.last(key, "0")) or 0 for key in ("RandomizedDelaySec", "AccuracySec")
        ),
    )


def cron(view: View) -> list[ScheduledJob]:
    return [*_from_cron(view)]


def scheduled(view: View) -> list[ScheduledJob]:
    started = view.once(units.started_at_boot)
    timers = (
        unit for name, unit in view.once(units.local_units).items() if name.endswith(".timer")
    )
    return view.once(cron) + [_from_timer(timer) for timer in timers if timer.name in started]


def settings(view: View) -> Settings:
    found: Settings = {}
    for job in view.once(cron):
        earlier = found[job.name].value if job.name in found else ()
        found[job.name] = Setting((earlier, job.timing, job.environment), (job.source,), True)
    return found


def run_every(jobs: Sequence[ScheduledJob], period: float, start: float) -> bool:
    """Whether one of the jobs is due in every such period: this week, this year and for years."""
    # Each day of the year comes up among these, and each hour of the day in each month.
    steps = ((DAY * 25 / 24, 352), (DAY, 366), (YEAR, 11))
    times = [start + number * step for step, count in steps for number in range(count)]
    return all(
        any((job.next_after(when) or math.inf) <= when + period + _SLACK_SECONDS for job in jobs)
        for when in times
    )


def least_gap(job: ScheduledJob, start: float) -> float:
    """Between two of its next few runs."""
    times = [start]
    while len(times) < 6 and (when := job.next_after(times[-1])):
        times.append(when)
    return min((later - earlier for earlier, later in pairwise(times[1:])), default=math.inf)
