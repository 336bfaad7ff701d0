"""Calendar events, such as `Mon..Fri 9:00`, in the syntax of systemd.time(7). All are in UTC."""

import re
from bisect import bisect_left
from calendar import monthrange, timegm, weekday
from functools import lru_cache
from time import gmtime
from typing import Final, NamedTuple

_DAYS: Final = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DAY_NUMBERS: Final = {name.lower(): n for n, day in enumerate(_DAYS) for name in (day, day[:3])}
_SHORTHANDS: Final = {
    "minutely": "*:*",
    "hourly": "*:0",
    "daily": "0:0",
    "weekly": "Mon",
    "monthly": "*-1",
    "quarterly": "1,4,7,10-1",
    "semiannually": "1,7-1",
    "yearly": "1-1",
    "annually": "1-1",
}
_LIMITS: Final = ((1970, 2199), (1, 12), (1, 31), (0, 23), (0, 59), (0, 59))
_RANGE: Final = re.compile(r"([0-9]{1,4})(?:\.\.([0-9]{1,4}))?(?:/([0-9]{1,4}))?")
MAX_LENGTH: Final = 400


class _Range(NamedTuple):
    start: int
    stop: int | None
    step: int | None

    def text(self, width: int) -> str:
        stop = "" if self.stop is None else f"..{self.stop:0{width}}"
        return f"{self.start:0{width}}{stop}{f'/{self.step}' if self.step else ''}"


# Empty stands for `*`.
_Field = tuple[_Range, ...]


class Calendar(NamedTuple):
    """`fields` run from the year to the second. With `from_end`, day 1 is a month's last."""

    weekdays: frozenset[int]
    fields: tuple[_Field, ...]
    from_end: bool
    names_zone: bool

    def __str__(self) -> str:
        year, month, day, *clock = (
            ",".join(part.text(2 if index else 4) for part in field) or "*"
            for index, field in enumerate(self.fields)
        )
        date = f"{year}-{month}{'~' if self.from_end else '-'}{day}"
        zone = "UTC" if self.names_zone else ""
        return f"{_weekday_text(self.weekdays)} {date} {':'.join(clock)} {zone}".strip()

    def next_after(self, when: float) -> float | None:
        return _first_from(self, int(when) + 1)


# Every host starts at the same time, so most have asked the same.
@lru_cache(maxsize=1024)
def _first_from(calendar: Calendar, earliest: int) -> float | None:
    floor = tuple(gmtime(earliest)[:6])
    years, months, _, hours, minutes, seconds = map(_values, calendar.fields, _LIMITS)

    def rest(values: list[int], *before: int) -> list[int]:
        """Those that can follow the fields before them."""
        place = len(before)
        return values[bisect_left(values, floor[place]) :] if before == floor[:place] else values

    for year in rest(years):
        for month in rest(months, year):
            for day in rest(_days(calendar, year, month), year, month):
                if calendar.weekdays and weekday(year, month, day) not in calendar.weekdays:
                    continue
                for hour in rest(hours, year, month, day):
                    for minute in rest(minutes, year, month, day, hour):
                        for second in rest(seconds, year, month, day, hour, minute):
                            return timegm((year, month, day, hour, minute, second))
    return None


def _days(calendar: Calendar, year: int, month: int) -> list[int]:
    length, field = monthrange(year, month)[1], calendar.fields[2]
    if calendar.from_end:
        field = tuple(
            _Range(length + 1 - (stop or start), stop and length + 1 - start, step)
            for start, stop, step in field
        )
    return _values(field, (1, length))


@lru_cache(maxsize=256)
def _values(field: _Field, limits: tuple[int, int]) -> list[int]:
    low, high = limits
    found = {
        value
        for start, stop, step in field or (_Range(low, high, None),)
        for value in range(start, (stop or (high if step else start)) + 1, step or 1)
    }
    return sorted(value for value in found if low <= value <= high)


def _weekday_text(days: frozenset[int]) -> str:
    marks = "".join("x" if day in days else " " for day in range(7))
    runs = ([day[:3] for day in _DAYS[slice(*run.span())]] for run in re.finditer("x+", marks))
    text = ",".join(f"{run[0]}..{run[-1]}" if len(run) > 2 else ",".join(run) for run in runs)
    return text if len(days) < 7 else ""


@lru_cache(maxsize=256)
def parse_calendar(text: str) -> Calendar | None:
    words = text.split()
    zone = words[-1:] in (["UTC"], ["Etc/UTC"])
    words = words[:-1] if zone else words
    if len(words) == 1:
        words = [_SHORTHANDS.get(words[0].lower(), words[0])]
    if not words or len(text) > MAX_LENGTH:
        return None
    try:
        weekdays = _parse_weekdays(words.pop(0)) if words[0][0].isalpha() else frozenset()
        date = words.pop(0) if words and ":" not in words[0] else "*-*"
        (clock,) = words or ["0:0"]
        parts = [*["*", *re.split("[-~]", date)][-3:], *[*clock.split(":"), "0"][:3]]
        if date.count("-") + date.count("~") not in (1, 2) or clock.count(":") not in (1, 2):
            return None
        fields = tuple(map(_parse_field, parts, _LIMITS))
    except (ValueError, KeyError):
        return None
    return Calendar(weekdays, fields, "~" in date, zone)


def _parse_weekdays(text: str) -> frozenset[int]:
    days: set[int] = set()
    for part in text.lower().rstrip(",").split(","):
        ends = [_DAY_NUMBERS[name] for name in re.split(r"\.\.|-", part, maxsplit=1)]
        if ends[0] > ends[-1]:
            raise ValueError(part)
        days.update(range(ends[0], ends[-1] + 1))
    return frozenset(days)


def _parse_field(text: str, limits: tuple[int, int]) -> _Field:
    ranges = set()
    for part in text.split(",") if text != "*" else ():
        match = _RANGE.fullmatch(part)
        if match is None:
            raise ValueError(part)
        start, (stop, step) = int(match[1]), (int(n) if n else None for n in match.groups()[1:])
        if limits[0] == 1970 and start < 100:
            start += 2000 if start < 70 else 1900
        last = start if stop is None else stop
        if step == 0 or not limits[0] <= start <= last <= limits[1]:
            raise ValueError(part)
        if step and stop is None and start + step > limits[1]:
            raise ValueError(part)
        ranges.add(_Range(start, stop and stop - (stop - start) % (step or 1), step))
    return tuple(sorted(ranges, key=lambda part: (part.start, part.stop or 0, part.step or 0)))
