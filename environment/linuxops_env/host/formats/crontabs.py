"""Debian's crontab format and when its jobs fall due, in UTC. Both back ends read it from here."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from typing import Final, NamedTuple

MAX_LINES: Final = 10_000
MAX_COMMAND_LENGTH: Final = 998
_LONGEST_REMEMBERED: Final = 4096
_MONTHS: Final = "jan feb mar apr may jun jul aug sep oct nov dec"
_WEEKDAYS: Final = "sun mon tue wed thu fri sat"
_NICKNAMES: Final = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
# What cron calls each field, its bounds, and the names of its values.
_FIELDS: Final = (
    ("minute", 0, 59, ""),
    ("hour", 0, 23, ""),
    ("day-of-month", 1, 31, ""),
    ("month", 1, 12, _MONTHS),
    ("day-of-week", 0, 7, _WEEKDAYS),
)
_RANGE: Final = re.compile(r"(?:\*|([a-zA-Z0-9]++)(?:-([a-zA-Z0-9]*+))?)(?:/([a-zA-Z0-9]*+))?")
_SETTING: Final = re.compile(r"""("[^"]*+"|'[^']*+'|[^\s="'][^\s=]*+)\s*+=\s*+(\S.*)""", re.DOTALL)
_PART_NAME: Final = re.compile(r"[a-zA-Z0-9_-]+")
_FIRST_ORDINAL: Final = date(1970, 1, 1).toordinal()
# Any date that exists falls on any weekday within this many days.
_SEARCH_DAYS: Final = 41 * 366


@lru_cache(maxsize=1024)
def _date(days_since_1970: int) -> tuple[int, int, int]:
    day = date.fromordinal(_FIRST_ORDINAL + days_since_1970)
    return day.month, day.day, day.isoweekday() % 7


class Schedule(NamedTuple):
    """Sunday is weekday 0. With `either_day`, a match of the day or the weekday is enough."""

    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]
    either_day: bool

    def matches(self, when: float) -> bool:
        """Whether the job is due in the minute that holds this time."""
        day, minute = divmod(int(when // 60), 1440)
        return minute % 60 in self.minutes and minute // 60 in self.hours and self._runs_on(day)

    def next_after(self, when: float, until: float = float("inf")) -> float | None:
        """The start of the first due minute after `when`, or None if none starts by `until`."""
        if not self.minutes or not self.hours:
            return None
        first_day, earliest = divmod(int(when // 60) + 1, 1440)
        for day in range(first_day, int(min(first_day + _SEARCH_DAYS, until / 86400 + 1))):
            minute = self._first_minute(earliest) if self._runs_on(day) else None
            if minute is not None:
                start = (day * 1440 + minute) * 60.0
                return start if start <= until else None
            earliest = 0
        return None

    def _first_minute(self, earliest: int) -> int | None:
        for hour in self.hours[bisect_left(self.hours, earliest // 60) :]:
            index = bisect_left(self.minutes, earliest - hour * 60)
            if index < len(self.minutes):
                return hour * 60 + self.minutes[index]
        return None

    def _runs_on(self, days_since_1970: int) -> bool:
        month, day, weekday = _date(days_since_1970)
        by_date, by_weekday = day in self.days, weekday in self.weekdays
        chosen = (by_date or by_weekday) if self.either_day else (by_date and by_weekday)
        return chosen and month in self.months


class CronJob(NamedTuple):
    """`schedule` is None for @reboot, and `user` in a user's own crontab. Lines count from 1.

    `text` is the command as written; `command` and `stdin` are its two parts around the first `%`.
    """

    line: int
    schedule: Schedule | None
    user: str | None
    text: str
    command: str
    stdin: str
    settings: tuple[tuple[str, str], ...]

    def environment(self, user: str, home: str) -> dict[str, str]:
        """cron's defaults under the settings above the job. PAM's variables come on top."""
        defaults = {"SHELL": "/bin/sh", "HOME": home, "PATH": "/usr/bin:/bin"}
        return {**defaults, **dict(self.settings), "LOGNAME": user}


class Problem(NamedTuple):
    """`at_end` means that the fault is in the line's last word."""

    line: int
    reason: str
    at_end: bool


class Crontab(NamedTuple):
    jobs: tuple[CronJob, ...]
    problems: tuple[Problem, ...]
    lacks_final_newline: bool
    too_long: bool

    @property
    def usable(self) -> bool:
        """One fault makes cron ignore the whole file, as does a job of an unknown user."""
        return not (self.problems or self.lacks_final_newline or self.too_long)


class _BadLineError(Exception):
    def __init__(self, reason: str, rest: str) -> None:
        self.reason, self.at_end = reason, not rest


def parse_crontab(text: str, *, system: bool) -> Crontab:
    """`system` crontabs, /etc/crontab and those in /etc/cron.d, name a user before each command."""
    return (_short_crontab if len(text) <= _LONGEST_REMEMBERED else _crontab)(text, system)


def _crontab(text: str, system: bool) -> Crontab:
    *lines, unfinished = text.split("\n")
    jobs, problems = [], []
    settings: dict[str, str] = {}
    in_force: tuple[tuple[str, str], ...] | None = None
    for number, written in enumerate(lines[:MAX_LINES], 1):
        line = written.lstrip(" \t")
        if not line or line[0] == "#":
            continue
        if setting := _setting(line):
            settings[setting[0]], in_force = setting[1], None
            continue
        in_force = in_force or tuple(settings.items())
        try:
            jobs.append(_job(number, line, system, in_force))
        except _BadLineError as error:
            problems.append(Problem(number, error.reason, error.at_end))
    cut_short = unfinished.lstrip(" \t")[:1] not in ("", "#")
    return Crontab(tuple(jobs), tuple(problems), cut_short, len(lines) > MAX_LINES)


_short_crontab: Final = lru_cache(maxsize=128)(_crontab)


def is_part_name(name: str) -> bool:
    """Whether cron reads a file of this name in /etc/cron.d, and run-parts runs one."""
    return _PART_NAME.fullmatch(name) is not None


def _setting(line: str) -> tuple[str, str] | None:
    match = _SETTING.fullmatch(line)
    if match is None:
        return None
    name, value = match[1].strip("\"'"), match[2].rstrip()
    if value[0] not in "\"'":
        return name, value
    inside, closing, rest = value[1:].partition(value[0])
    return (name, inside) if closing and not rest else None


def _job(number: int, line: str, system: bool, settings: tuple[tuple[str, str], ...]) -> CronJob:
    schedule = user = None
    if line[0] != "@":
        schedule, line = _schedule(line)
    else:
        nickname, line = _first_word(line)
        if nickname in _NICKNAMES:
            schedule = _schedule(_NICKNAMES[nickname])[0]
        elif nickname != "@reboot":
            raise _BadLineError("bad time specifier", line)
    if system:
        user, rest = _first_word(line)
        if user == line:
            raise _BadLineError("bad command", rest)
        line = rest
    elif line.startswith("*"):
        raise _BadLineError("bad command", line)
    if len(line) > MAX_COMMAND_LENGTH:
        raise _BadLineError("command too long", line)
    return CronJob(number, schedule, user, line, *_split_input(line), settings)


def _first_word(text: str) -> tuple[str, str]:
    word = text.partition(" ")[0].partition("\t")[0]
    return word, text[len(word) :].lstrip(" \t")


def _schedule(line: str) -> tuple[Schedule, str]:
    words, values = [], []
    for field in _FIELDS:
        word, line = _first_word(line)
        words.append(word)
        try:
            values.append((_short_field if len(word) < 64 else _field)(word, *field[1:]))
        except ValueError:
            raise _BadLineError(f"bad {field[0]}", line) from None
    (minutes, _), (hours, _), (_, days), (_, months), (_, weekdays) = values
    either_day = words[2][0] != "*" and words[4][0] != "*"
    return Schedule(minutes, hours, days, months, weekdays, either_day), line


def _field(word: str, low: int, high: int, names: str) -> tuple[tuple[int, ...], frozenset[int]]:
    """Its values, in order and as a set."""
    found = frozenset(_values(word, low, high, names.split()))
    found = frozenset(day % 7 for day in found) if names == _WEEKDAYS else found
    return (*sorted(found),), found


_short_field: Final = lru_cache(maxsize=512)(_field)


def _values(word: str, low: int, high: int, names: list[str]) -> Iterator[int]:
    def number(text: str) -> int:
        value = names.index(text.lower()) + low if text.lower() in names else int(text)
        if not low <= value <= high:
            raise ValueError(text)
        return value

    for part in word.split(","):
        match = _RANGE.match(part)
        if match is None or (match[1] and match[2] is None and match[3] is not None):
            raise ValueError(part)
        first = number(match[1]) if match[1] else low
        last = (first if match[2] is None else number(match[2])) if match[1] else high
        yield from range(first, last + 1, 1 if match[3] is None else int(match[3]))
        # cron passes over whatever follows a range, up to the next blank.
        if match.end() < len(part):
            return


def _split_input(text: str) -> tuple[str, str]:
    """An unescaped `%` ends the command, and each later one is a newline of its input."""
    if "%" not in text and "\\" not in text:
        return text, ""
    parts: list[list[str]] = [[]]
    for token in re.findall(r"\\.|.", text, re.DOTALL):
        if token == "%":
            parts.append([])
        else:
            escaped = token == r"\%" or (token == "\\\\" and len(parts) == 1)
            parts[-1].append(token[1] if escaped else token)
    command, *lines = ("".join(part) for part in parts)
    stdin = "\n".join(lines)
    return command, stdin + "\n" if stdin and not stdin.endswith("\n") else stdin
