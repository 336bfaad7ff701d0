"""Lengths of time and moments, as systemd reads and prints them."""

import math
import re
import time
from typing import Final

DAY: Final = 86400
WEEK: Final = 7 * DAY
MONTH: Final = 2629800
YEAR: Final = 12 * MONTH
_SPELLINGS: Final = {
    "y year years": YEAR,
    "month M months": MONTH,
    "w week weeks": WEEK,
    "d day days": DAY,
    "h hr hour hours": 3600,
    "min m minute minutes": 60,
    "s sec second seconds": 1,
    "ms msec": 1e-3,
    "us usec µs": 1e-6,
}
_SECONDS: Final = {name: size for names, size in _SPELLINGS.items() for name in names.split()}
_PART: Final = re.compile(r"\s*([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})\s*([a-zA-Zµ]*)\s*")


def parse_span(text: str) -> float | None:
    """Seconds, from such as `90`, `1h 30min` or `infinity`."""
    if text == "infinity":
        return math.inf
    total, position = 0.0, 0
    while position < len(text):
        part = _PART.match(text, position)
        if part is None or (part[2] or "s") not in _SECONDS:
            return None
        total, position = total + float(part[1]) * _SECONDS[part[2] or "s"], part.end()
    return total if text else None


def format_span(seconds: float, *, decimals: int = 6) -> str:
    if seconds == math.inf:
        return "infinity"
    left, parts = round(seconds * 10**decimals) * 10 ** (6 - decimals), list[str]()
    for names, size in _SPELLINGS.items():
        unit, micros = names.split()[0], round(size * 1e6)
        count, rest = divmod(left, micros)
        if count and rest and unit in ("s", "ms"):
            return " ".join([*parts, f"{left / micros:.{decimals if unit == 's' else 3}f}{unit}"])
        if count:
            parts.append(f"{count}{unit}")
        left = rest
    return " ".join(parts) or "0"


def format_moment(when: float) -> str:
    return time.strftime("%a %Y-%m-%d %H:%M:%S UTC", time.gmtime(when))


def format_relative(when: float, now: float) -> str:
    gap = abs(now - when)
    return f"{_roughly(gap)} {'left' if when > now else 'ago'}" if gap >= 0.001 else "now"


def _roughly(gap: float) -> str:
    def counted(count: float, noun: str) -> str:
        return f"{int(count)} {noun}{'' if int(count) == 1 else 's'}"

    for size, noun, smaller, smaller_noun in (
        (YEAR, "year", MONTH, "month"),
        (MONTH, "month", DAY, "day"),
        (WEEK, "week", DAY, "day"),
    ):
        if gap >= size:
            return f"{counted(gap // size, noun)} {counted(gap % size // smaller, smaller_noun)}"
    hours, minutes, seconds = int(gap // 3600), int(gap % 3600 // 60), int(gap % 60)
    forms = (
        (2 * DAY, f"{hours // 24} days"),
        (25 * 3600, f"1 day {hours - 24}h"),
        (6 * 3600, f"{hours}h"),
        (3600, f"{hours}h {minutes}min"),
        (300, f"{minutes}min"),
        (60, f"{minutes}min {seconds}s"),
        (1, f"{seconds}s"),
    )
    return next((text for least, text in forms if gap >= least), f"{round(gap * 1000)}ms")
