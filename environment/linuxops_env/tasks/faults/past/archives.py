"""The rotated logs of the last weeks, as logrotate's rules would have left them.

Each has its size from the start, and its content only once something reads it.
"""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Final, NamedTuple

from linuxops_env.host.protocol import LazyContent
from linuxops_env.tasks.faults.past.chores import Chore
from linuxops_env.tasks.faults.past.fitting import Span, gzipped, padded
from linuxops_env.tasks.faults.past.incidents import OldIncident
from linuxops_env.tasks.faults.past.messages import Messages
from linuxops_env.tasks.faults.past.office import Office, Topic, between
from linuxops_env.tasks.faults.past.runs import weekly_load
from linuxops_env.tasks.faults.plan import DAY, Plan, PlannedPath

_WEEK: Final = 7 * DAY
# 1970 began on a Thursday, and weekly logs are rotated on Sundays.
_FIRST_SUNDAY: Final = 3 * DAY
# Room for a repair to rotate a subject's log, or to keep fewer copies, with nothing lost.
_MOST_OWN_COPIES: Final = 3
_GZIP_OVERHEAD: Final = 600

# From a seed, a span, a size and the host's time.
_Write = Callable[[int, Span, int, float], bytes]


class _Rule(NamedTuple):
    """Copies are compressed from number `packed_from` on, or never if that is 0."""

    period: int
    copies: int
    packed_from: int


_RSYSLOG, _NGINX = _Rule(_WEEK, 4, 2), _Rule(DAY, 14, 2)


class _Log(NamedTuple):
    """A copy has from `least` to `most` bytes, which gzip makes at least `shrinks` times fewer."""

    path: str
    rule: _Rule
    write: _Write
    least: int
    most: int
    shrinks: int
    owner: str = "root:adm"
    mode: int = 0o640


def add_archives(
    plan: Plan, office: Office, chores: Sequence[Chore], incidents: Sequence[OldIncident]
) -> None:
    runs, commands = weekly_load(plan)
    line = len(f"2025-01-01T00:00:00.000000+00:00 {office.host} CRON[100000]: ")
    cron = runs * (line + len("(root) CMD ()\n")) + commands + 1500
    auth = runs * 2 * (line + 75) + 300_000
    services = sum("service" in topic.traits for topic in office.topics)
    timers = sum("timer" in topic.traits for topic in office.topics)
    syslog = cron + 30_000 + 70_000 * timers + 100_000 * services
    said = Messages(office, dict(plan.entries), chores, incidents, cron)
    logs = [
        _Log("/var/log/syslog", _RSYSLOG, said.syslog, syslog, syslog * 11 // 10, 6),
        _Log("/var/log/auth.log", _RSYSLOG, said.auth, auth, auth * 13 // 10, 6),
        _Log("/var/log/cron.log", _RSYSLOG, said.cron, cron, cron, 5),
        _Log(
            "/var/log/nginx/access.log", _NGINX, said.access, 830_000, 890_000, 10, "www-data:adm"
        ),
        _Log("/var/log/nginx/error.log", _NGINX, said.error, 16_000, 24_000, 6, "www-data:adm"),
    ]
    for topic in office.topics:
        if topic.subject.log and all(log.path != topic.subject.log for log in logs):
            logs.append(_own_log(plan, topic, said))
    for log in logs:
        _add_copies(plan, office, log)


def _own_log(plan: Plan, topic: Topic, said: Messages) -> _Log:
    path = topic.subject.log
    log = _Log(path, _rule_for(plan, path), partial(said.own, topic), 30_000, 60_000, 4)
    live = plan.entries.get(path)
    return log._replace(owner=live.owner, mode=live.mode) if live else log


def _rule_for(plan: Plan, log: str) -> _Rule:
    """With no copies, if nothing gives this log numbered ones."""
    if fnmatchcase(log, "/var/log/nginx/*.log"):
        return _NGINX._replace(copies=_MOST_OWN_COPIES)
    for path, entry in plan.entries.items():
        if not (path.startswith("/etc/logrotate.d/") and isinstance(entry.content, str)):
            continue
        for patterns, block in re.findall(r"([^{}]*)\{([^}]*)\}", entry.content):
            words = block.split()
            is_named = any(fnmatchcase(log, each.strip('"')) for each in patterns.split())
            if is_named and not {"dateext", "olddir", "extension"} & {*words}:
                kept = re.search(r"\brotate\s+(\d+)", block)
                return _Rule(
                    DAY if "daily" in words else 4 * _WEEK if "monthly" in words else _WEEK,
                    min(int(kept[1]) if kept else _RSYSLOG.copies, _MOST_OWN_COPIES),
                    ("compress" in words) * (1 + ("delaycompress" in words)),
                )
    return _Rule(4 * _WEEK, 0, 0)


def _add_copies(plan: Plan, office: Office, log: _Log) -> None:
    period, copies, packed_from = log.rule
    seed = office.rng.getrandbits(48)
    for number in range(1, max(copies, 1) + 1):
        size = between(office.rng, log.least, log.most)
        if log.rule is _NGINX and number == 1:
            # Yesterday was a quiet day, since the host reads this copy to compress it tonight.
            size //= 6
        is_packed = 0 < packed_from <= number or not copies
        stored = size // log.shrinks + _GZIP_OVERHEAD + seed // number % 97 if is_packed else size
        make = partial(_content, log, number, seed + number, size, stored)
        # Where no rule rotates a log, somebody has once set its old lines aside.
        path = f"{log.path}.{number if copies else 'old'}{'.gz' * is_packed}"
        if path not in plan.entries:
            content, days = LazyContent(make, stored), partial(_days, period, number)
            plan.entries[path] = PlannedPath(content, None, log.mode, log.owner, "archive", days)


def _span(period: int, number: int, now: float) -> Span:
    rotated = now - (now - _FIRST_SUNDAY) % min(period, _WEEK)
    return Span(round(rotated - number * period), round(rotated - (number - 1) * period))


def _days(period: int, number: int, now: float) -> float:
    return (now - _span(period, number, now).end) / DAY


def _content(log: _Log, number: int, seed: int, size: int, stored: int, now: float) -> bytes:
    text = log.write(seed, _span(log.rule.period, number, now), size, now)
    return padded(text, size) if stored == size else gzipped(text, stored)
