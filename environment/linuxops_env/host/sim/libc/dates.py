"""Reading and printing times as GNU date does, whatever the real machine's locale and zone."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Final

from linuxops_env.host.sim.libc.date_input import DAYS, MONTHS, read_date

_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
# Two days inside what `datetime` can hold, so that every zone can show them.
EARLIEST: Final = datetime(1, 1, 3, tzinfo=UTC).timestamp()
LATEST: Final = datetime(9999, 12, 30, tzinfo=UTC).timestamp()
_DIRECTIVE: Final = re.compile(r"%([-_0^#+]*+)(\d{0,3})[EO]?(:{1,3}z|[a-zA-Z%])")

# Value, width and padding.
_NUMBERS: Final[dict[str, tuple[Callable[[datetime], int], int, str]]] = {
    "C": (lambda t: t.year // 100, 2, "0"),
    "d": (lambda t: t.day, 2, "0"),
    "e": (lambda t: t.day, 2, " "),
    "g": (lambda t: t.isocalendar().year % 100, 2, "0"),
    "G": (lambda t: t.isocalendar().year, 4, "0"),
    "H": (lambda t: t.hour, 2, "0"),
    "I": (lambda t: t.hour % 12 or 12, 2, "0"),
    "j": (lambda t: t.timetuple().tm_yday, 3, "0"),
    "k": (lambda t: t.hour, 2, " "),
    "l": (lambda t: t.hour % 12 or 12, 2, " "),
    "m": (lambda t: t.month, 2, "0"),
    "M": (lambda t: t.minute, 2, "0"),
    "q": (lambda t: (t.month + 2) // 3, 1, "0"),
    "s": (lambda t: (t - _EPOCH) // timedelta(seconds=1), 1, "0"),
    "S": (lambda t: t.second, 2, "0"),
    "u": (lambda t: t.isoweekday(), 1, "0"),
    "U": (lambda t: (t.timetuple().tm_yday + 6 - t.isoweekday() % 7) // 7, 2, "0"),
    "V": (lambda t: t.isocalendar().week, 2, "0"),
    "w": (lambda t: t.isoweekday() % 7, 1, "0"),
    "W": (lambda t: (t.timetuple().tm_yday + 6 - t.weekday()) // 7, 2, "0"),
    "y": (lambda t: t.year % 100, 2, "0"),
    "Y": (lambda t: t.year, 4, "0"),
}
_WORDS: Final[dict[str, Callable[[datetime], str]]] = {
    "a": lambda t: DAYS[t.weekday()][:3],
    "A": lambda t: DAYS[t.weekday()],
    "b": lambda t: MONTHS[t.month - 1][:3],
    "h": lambda t: MONTHS[t.month - 1][:3],
    "B": lambda t: MONTHS[t.month - 1],
    "p": lambda t: "AM" if t.hour < 12 else "PM",
    "P": lambda t: "am" if t.hour < 12 else "pm",
    "Z": lambda t: t.tzname() or "",
    "n": lambda _: "\n",
    "t": lambda _: "\t",
    "%": lambda _: "%",
}
_COMPOSITES: Final = {
    "c": "%a %b %e %H:%M:%S %Y",
    "D": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "r": "%I:%M:%S %p",
    "R": "%H:%M",
    "T": "%H:%M:%S",
    "x": "%m/%d/%y",
    "X": "%H:%M:%S",
}
_PADDING: Final = {"-": "", "_": " ", "0": "0", "+": "0"}


def parse_date(text: str, now: float, zone: tzinfo = UTC) -> float | None:
    """The time that `date -d TEXT` means, or None if it is invalid or not in years 1 to 9999."""
    try:
        when = read_date(text, _moment(now, zone))
    except (ValueError, OverflowError):
        return None
    return when if EARLIEST <= when <= LATEST else None


def format_time(format: str, when: float, zone: tzinfo = UTC) -> str:
    """What `date +FORMAT` prints at that time, without the newline."""
    return _format(format, _moment(when, zone))


def _moment(when: float, zone: tzinfo) -> datetime:
    when = min(max(when, EARLIEST), LATEST)
    whole = math.floor(when)
    elapsed = timedelta(0, whole, min(999_999, round((when - whole) * 1e6)))
    return (_EPOCH + elapsed).astimezone(zone)


def _format(format: str, moment: datetime) -> str:
    return _DIRECTIVE.sub(lambda match: _directive(match, moment), format)


def _directive(match: re.Match[str], moment: datetime) -> str:
    flags, digits, letter = match.groups()
    chosen = next((_PADDING[flag] for flag in reversed(flags) if flag in _PADDING), None)
    if letter in _NUMBERS:
        value, width, padding = _NUMBERS[letter]
        return _pad(str(value(moment)), int(digits or width), padding if chosen is None else chosen)
    if letter == "N":
        return f"{moment.microsecond:06}000".ljust(int(digits or 9), "0")[: int(digits or 9)]
    if letter.endswith("z"):
        return _offset(moment, len(letter) - 1, "0" if chosen is None else chosen)
    if letter in _COMPOSITES:
        text = _format(_COMPOSITES[letter], moment)
    elif letter in _WORDS:
        text = _WORDS[letter](moment)
    else:
        return match.group()
    if "#" in flags and letter in "pZ":
        text = text.lower()
    elif letter != "P" and ("^" in flags or ("#" in flags and letter in _WORDS)):
        text = text.upper()
    default = "0" if letter == "F" else " "
    return _pad(text, int(digits or 0), default if chosen is None else chosen)


def _pad(text: str, width: int, padding: str) -> str:
    return text.zfill(width) if padding == "0" else text.rjust(width if padding else 0)


def _offset(moment: datetime, colons: int, padding: str) -> str:
    seconds = int((moment.utcoffset() or timedelta()).total_seconds())
    sign, seconds = "-" if seconds < 0 else "+", abs(seconds)
    hours, minutes, seconds = seconds // 3600, seconds // 60 % 60, seconds % 60
    if colons == 0:
        return _pad(f"{sign}{hours * 100 + minutes}", 5, padding)
    if colons == 3:
        colons = 2 if seconds else 1 if minutes else 0
    return _pad(f"{sign}{hours}", 3, padding) + f":{minutes:02}:{seconds:02}"[: 3 * colons]
