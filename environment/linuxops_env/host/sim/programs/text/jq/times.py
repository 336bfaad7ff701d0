"""The builtins on dates."""

import calendar
import re
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Final

from linuxops_env.host.sim.libc.date_input import DAYS, MONTHS
from linuxops_env.host.sim.libc.dates import EARLIEST, LATEST, format_time
from linuxops_env.host.sim.libc.zones import time_zone
from linuxops_env.host.sim.programs.text.jq.machine import Machine
from linuxops_env.host.sim.programs.text.jq.natives import NATIVES, native
from linuxops_env.host.sim.programs.text.jq.values import JqError, Unmodelled, Value, whole

_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
_CYCLE_SECONDS: Final = 146_097 * 86_400
_COMPOSITES: Final = {
    "%c": "%a %b %e %H:%M:%S %Y",
    "%D": "%m/%d/%y",
    "%x": "%m/%d/%y",
    "%F": "%Y-%m-%d",
    "%r": "%I:%M:%S %p",
    "%R": "%H:%M",
    "%T": "%H:%M:%S",
    "%X": "%H:%M:%S",
    "%h": "%b",
    "%B": "%b",
    "%A": "%a",
    "%e": "%d",
    "%k": "%H",
    "%l": "%I",
    "%n": " ",
    "%t": " ",
}
# The least and the greatest of each number.
_RANGES: Final = {
    "Y": (0, 9999),
    "y": (0, 99),
    "m": (1, 12),
    "d": (1, 31),
    "j": (1, 366),
    "H": (0, 23),
    "I": (1, 12),
    "M": (0, 59),
    "S": (0, 61),
    "u": (1, 7),
    "w": (0, 6),
    "s": (0, 99_999_999_999),
}
_NAMES: Final = {"b": MONTHS, "a": DAYS, "p": ("AM", "PM")}
_SKIPPED: Final = {"z": r"\s*(?:Z|[-+]\d\d(?::?[0-5]\d)?)", "Z": r"\s*\S*", "%": "%"}


def _zone(machine: Machine) -> tzinfo:
    return time_zone(machine.fact("env").get("TZ"))


def _broken_down(machine: Machine, when: Value, name: str, zone: tzinfo) -> Value:
    if type(when) is not float:
        raise JqError(f"{name}() requires numeric inputs")
    if not abs(when) < 6e16:
        raise JqError("errror converting number of seconds since epoch to datetime")
    machine.budget.spend(5)
    # The calendar repeats every 400 years.
    cycles = 0 if EARLIEST < when < LATEST else int(when) // _CYCLE_SECONDS
    moment = (_EPOCH + timedelta(seconds=int(when) - cycles * _CYCLE_SECONDS)).astimezone(zone)
    year, month, day, hour, minute, second, weekday, yearday, _ = moment.timetuple()
    fields = [year + 400 * cycles, month - 1, day, hour, minute, second + when % 1]
    return [float(field) for field in (*fields, (weekday + 1) % 7, yearday - 1)]


def _seconds(fields: Value, name: str) -> float:
    if type(fields) is not list or [type(field) for field in fields[:8]] != [float] * 8:
        raise JqError(f"{name} requires parsed datetime inputs")
    year, month, day, hour, minute, second = map(whole, fields[:6])
    cycles, year = divmod(year + month // 12 - 2000, 400)
    start = calendar.timegm((2000 + year, month % 12 + 1, 1, 0, 0, 0)) + cycles * _CYCLE_SECONDS
    return float(start + (day - 1) * 86_400 + hour * 3600 + minute * 60 + second)


@native("mktime/0")
def _mktime(machine: Machine, fields: Value) -> float:
    if type(fields) is not list:
        raise JqError("mktime requires array inputs")
    machine.budget.spend(5)
    return _seconds(fields, "mktime")


def _formatted(machine: Machine, value: Value, pattern: Value, name: str, zone: tzinfo) -> str:
    if type(value) is float:
        value = _broken_down(machine, value, name, zone)
    when = _seconds(value, f"{name}/1")
    if type(pattern) is not str:
        raise JqError(f"{name}/1 requires a string format")
    machine.make(1000 * pattern.count("%") + len(pattern), 10 + 3 * pattern.count("%"))
    if not EARLIEST < when < LATEST:
        # Milliseconds taken for seconds lead here. The year is put in by hand.
        year = _broken_down(machine, when, name, UTC)[0]
        pattern = pattern.replace("%F", "%Y-%m-%d").replace("%Y", f"{year:.0f}")
        when %= _CYCLE_SECONDS
    local = _zone(machine)
    clock = (_EPOCH + timedelta(seconds=when)).replace(tzinfo=local)
    # jq gives strftime no offset, and the C library lacks the letters that only `date` has.
    literal = {"%z": "+0000", "%N": "%%N", "%q": "%%q"}
    pattern = re.sub("%.", lambda found: literal.get(found[0], found[0]), pattern)
    return format_time(pattern, clock.timestamp(), local)


NATIVES.update(
    {
        "now/0": lambda machine, _: machine.now,
        "gmtime/0": lambda machine, when: _broken_down(machine, when, "gmtime", UTC),
        "localtime/0": lambda machine, when: _broken_down(
            machine, when, "localtime", _zone(machine)
        ),
        "strftime/1": lambda machine, value, pattern: _formatted(
            machine, value, pattern, "strftime", UTC
        ),
        "strflocaltime/1": lambda machine, value, pattern: _formatted(
            machine, value, pattern, "strflocaltime", _zone(machine)
        ),
    }
)


def _read_field(letter: str, text: str, fields: dict[str, int]) -> str | None:
    """Gives the rest of the text, or None if it does not begin with such a field."""
    if letter in _RANGES:
        least, most = _RANGES[letter]
        text, number, used = text.lstrip(), 0, 0
        while used < len(str(most)) and text[used : used + 1] in tuple("0123456789"):
            if used and number * 10 > most:
                break
            number, used = number * 10 + int(text[used]), used + 1
        fields[letter] = number
        return text[used:] if used and least <= number <= most else None
    if letter in _SKIPPED:
        found = re.match(_SKIPPED[letter], text)
        return text[found.end() :] if found else None
    if letter not in _NAMES:
        if letter in tuple("CgGUVWEO"):
            raise Unmodelled(f"%{letter} in strptime")
        return None
    for number, name in enumerate(_NAMES[letter]):
        for form in (name, name[:3]):
            if text[: len(form)].lower() == form.lower():
                fields["m" if letter == "b" else letter] = number + 1
                return text[len(form) :]
    return None


def _read(text: str, pattern: str, fields: dict[str, int]) -> str | None:
    pattern = re.sub("%.", lambda found: _COMPOSITES.get(found[0], found[0]), pattern)
    for letter, char in re.findall(r"%[-_0^#]?(.)|(.)", pattern.replace("%e", "%d"), re.DOTALL):
        if letter:
            rest = _read_field(letter, text, fields)
        elif char.isspace():
            rest = text.lstrip()
        else:
            rest = text[1:] if text[:1] == char else None
        if rest is None:
            return None
        text = rest
    return text


@native("strptime/1")
def _strptime(machine: Machine, text: Value, pattern: Value) -> Value:
    if type(text) is not str or type(pattern) is not str:
        raise JqError("strptime/1 requires string inputs and arguments")
    machine.budget.spend(10 + 2 * len(pattern) * (1 + (len(text) >> 11)))
    fields: dict[str, int] = {}
    rest = _read(text, pattern, fields)
    if rest is None or rest[:1].strip():
        raise JqError(f'date "{text}" does not match format "{pattern}"')
    if "s" in fields:
        return _broken_down(machine, float(fields["s"]), "strptime", _zone(machine))
    short = fields.get("y")
    year = fields.get("Y", 1900 if short is None else short + (2000 if short < 69 else 1900))
    month, day = fields.get("m", 1), fields.get("d", 0)
    if "j" in fields and not day:
        _, month, day, *_ = (date(year or 400, 1, 1) + timedelta(fields["j"] % 366 - 1)).timetuple()
    hour = fields["I"] % 12 + 12 * (fields.get("p") == 2) if "I" in fields else fields.get("H", 0)
    weekday, yearday = 8, 367
    if fields.keys() & set("Yymdj"):
        first = date(year or 400, month, 1)
        weekday, yearday = (first.weekday() + day) % 7, first.timetuple().tm_yday + day - 2
    parts = (year, month - 1, day, hour, fields.get("M", 0), fields.get("S", 0), weekday, yearday)
    return [*map(float, parts), *([rest] if rest else [])]
