"""When a planned host's cron jobs and timers have run."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Final, NamedTuple

from linuxops_env.host.formats.calendar import parse_calendar
from linuxops_env.host.formats.crontabs import is_part_name, parse_crontab
from linuxops_env.tasks.faults.past.fitting import Span
from linuxops_env.tasks.faults.plan import UNIT_DIRECTORY, VENDOR_UNIT_DIRECTORY, Plan, PlannedPath

_TABLES, _SPOOL = "/etc/cron.d/", "/var/spool/cron/crontabs/"
_ANACRON: Final = "root test -x /usr/sbin/anacron || { cd / && run-parts --report /etc/cron.%s; }\n"
_E2SCRUB: Final = "root test -e /run/systemd/system || SERVICE_MODE=1"
_DEBIANS_TABLE: Final = (
    "17 * * * * root cd / && run-parts --report /etc/cron.hourly\n"
    f"25 6 * * * {_ANACRON % 'daily'}47 6 * * 7 {_ANACRON % 'weekly'}"
    f"52 6 1 * * {_ANACRON % 'monthly'}"
    f"30 3 * * 0 {_E2SCRUB} /usr/lib/x86_64-linux-gnu/e2fsprogs/e2scrub_all_cron\n"
    f"10 3 * * * {_E2SCRUB} /sbin/e2scrub_all -A -r\n"
)
_DEBIANS_TIMERS: Final = (
    ("logrotate.service", "Rotate log files", "daily"),
    ("systemd-tmpfiles-clean.service", "Cleanup of Temporary Directories", "07:27"),
)
_WANTED: Final = f"{UNIT_DIRECTORY}/timers.target.wants/"

Entries = Mapping[str, PlannedPath]


class Run(NamedTuple):
    """`who` and `what` are a cron job's user and command, or a unit's name and description."""

    when: float
    who: str
    what: str


def _text(entries: Entries, path: str) -> str:
    content = entries[path].content if path in entries else None
    return content if isinstance(content, str) else ""


def _tables(entries: Entries) -> Iterator[tuple[str, str]]:
    """Each with its user, if it is one user's."""
    yield _DEBIANS_TABLE, ""
    for path in entries:
        if path.startswith((_TABLES, _SPOOL)) and is_part_name(name := path.rpartition("/")[2]):
            yield _text(entries, path), name if path.startswith(_SPOOL) else ""


def _count(field: str, most: int) -> int:
    """Roughly, how many values a field of a crontab has."""
    if field.isdecimal():
        return 1
    step = field.partition("/")[2]
    if "*" in field or "-" in field:
        return -(-most // (int(step) or 1)) if step.isdecimal() else most
    return field.count(",") + 1


def weekly_load(plan: Plan) -> tuple[int, int]:
    """About how many cron jobs run in a week, and the length of all their commands."""
    runs = length = 0
    for table, _ in _tables(plan.entries):
        for line in table.splitlines():
            if line[:1] in "0123456789*" and len(fields := line.split(None, 5)) == 6:
                days = _count(fields[4], 7) if fields[2] == "*" else 1
                count = _count(fields[0], 60) * _count(fields[1], 24) * days
            else:
                count = {"@hourly": 168, "@daily": 7}.get(line.partition(" ")[0], 0)
                fields = [line]
            runs, length = runs + count, length + count * len(fields[-1])
    return runs, length


def _times(next_after: Callable[[float], float | None], span: Span) -> Iterator[float]:
    when = span.start - 1
    while (when := next_after(when) or span.end) < span.end:
        yield when


def cron_runs(entries: Entries, span: Span) -> Iterator[Run]:
    for text, user in _tables(entries):
        for job in parse_crontab(text, system=not user).jobs:
            for when in _times(job.schedule.next_after, span) if job.schedule else ():
                yield Run(when, job.user or user, job.command)


def _unit_text(entries: Entries, name: str) -> str:
    """Empty if it is masked."""
    paths = (f"{top}/{name}" for top in (UNIT_DIRECTORY, VENDOR_UNIT_DIRECTORY))
    return _text(entries, next((path for path in paths if path in entries), ""))


def _setting(text: str, key: str) -> str:
    found = re.findall(rf"(?m)^{key}=(.*)", text)
    return str(found[-1]) if found else ""


def description(entries: Entries, unit: str) -> str:
    return _setting(_unit_text(entries, unit), "Description")


def timer_runs(entries: Entries, span: Span) -> Iterator[Run]:
    timers = [*_DEBIANS_TIMERS]
    for name in (path.removeprefix(_WANTED) for path in entries if path.startswith(_WANTED)):
        text = _unit_text(entries, name)
        unit = _setting(text, "Unit") or f"{name.removesuffix('.timer')}.service"
        timers.append((unit, description(entries, unit), _setting(text, "OnCalendar")))
    for unit, title, written in timers:
        if title and written and (calendar := parse_calendar(written)):
            yield from (Run(when, unit, title) for when in _times(calendar.next_after, span))
