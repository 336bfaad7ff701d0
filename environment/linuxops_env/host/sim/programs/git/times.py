"""Dates as git reads and prints them."""

import re
from datetime import UTC, timedelta, timezone
from typing import Final

from linuxops_env.host.formats.git.errors import NotModelledError, fatal
from linuxops_env.host.formats.git.objects import Person
from linuxops_env.host.sim.libc.dates import format_time, parse_date

_FORMATS: Final = {
    "default": "%a %b %-d %H:%M:%S %Y %z",
    "local": "%a %b %-d %H:%M:%S %Y",
    "iso": "%F %T %z",
    "iso8601": "%F %T %z",
    "iso-strict": "%FT%T%:z",
    "iso8601-strict": "%FT%T%:z",
    "rfc": "%a, %-d %b %Y %T %z",
    "rfc2822": "%a, %-d %b %Y %T %z",
    "short": "%F",
    "raw": "%s %z",
    "unix": "%s",
}
_ZONE: Final = re.compile(r"([-+])([01]\d):?([0-5]\d)$")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _ago(seconds: int) -> str:
    if seconds < 0:
        return "in the future"
    minutes = (seconds + 30) // 60
    hours = (minutes + 30) // 60
    days = (hours + 12) // 24
    for fits, count, unit in (
        (seconds < 90, seconds, "second"),
        (minutes < 90, minutes, "minute"),
        (hours < 36, hours, "hour"),
        (days < 14, days, "day"),
        (days < 70, (days + 3) // 7, "week"),
        (days < 365, (days + 15) // 30, "month"),
        (days >= 5 * 365, (days + 183) // 365, "year"),
    ):
        if fits:
            return f"{counted(count, unit)} ago"
    years, months = divmod((days * 24 + 365) // 730, 12)
    return counted(years, "year") + f", {counted(months, 'month')}" * bool(months) + " ago"


def show_date(who: Person, style: str, now: float) -> str:
    if style == "relative":
        return _ago(int(now) - who.time)
    name, colon, own = style.partition(":")
    pattern = own if colon else _FORMATS.get(name.removesuffix("-local"))
    if name == "human":
        raise NotModelledError("--date=human")
    if pattern is None or (colon and name not in ("format", "format-local")):
        raise fatal(f"unknown date format {style}")
    local = name.endswith("local") or abs(who.offset) >= 86400
    return format_time(pattern, who.time, UTC if local else timezone(timedelta(0, who.offset)))


def read_exact(text: str, now: float) -> tuple[int, int] | None:
    """A time and its offset, from a date with a time of day."""
    zone = _ZONE.search(text)
    offset = int(f"{zone[1]}1") * (int(zone[2]) * 3600 + int(zone[3]) * 60) if zone else 0
    if stamp := re.fullmatch(r"(?:@(\d{1,11})|(\d{9,11}))(?: [-+]\d{4})?", text):
        return int(stamp[1] or stamp[2]), offset
    when = parse_date(text, now) if re.search(r"\d:\d\d", text) else None
    return None if when is None or when < 0 else (int(when), offset)


def read_loose(text: str, now: float) -> tuple[int, int]:
    """As for `--since`. A day with no time of day means this time on that day."""
    if exact := read_exact(text, now):
        return exact
    words = re.sub(r"(?<=[a-z])\.|\.(?=[a-z])", " ", text.lower())
    relative = re.search(r"(sec|second|min|minute|hour|day|week|month|year)s?( ago)?$|^now$", words)
    if relative and words[0].isdigit() and not relative[2]:
        words += " ago"
    when = parse_date(words, now)
    if when is None or when < 0:
        raise NotModelledError(f"the date '{text}'")
    return int(when if relative else when + now % 86400), 0
