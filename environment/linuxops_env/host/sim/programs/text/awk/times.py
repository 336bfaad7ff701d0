"""The functions of time, on the host's clock."""

import math
import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Final

from linuxops_env.host.sim.libc.dates import EARLIEST, LATEST, format_time
from linuxops_env.host.sim.libc.zones import time_zone
from linuxops_env.host.sim.programs.text.awk.arrays import Array
from linuxops_env.host.sim.programs.text.awk.state import State
from linuxops_env.host.sim.programs.text.awk.symbols import ENVIRON, PROCINFO
from linuxops_env.host.sim.programs.text.awk.tree import Unsupported
from linuxops_env.host.sim.programs.text.awk.values import Scalar

DEFAULT_FORMAT: Final = "%a %b %e %H:%M:%S %Z %Y"
_PART: Final = r"\s*+([-+]?\d{1,18})(?!\d)"
_SPECIFICATION: Final = re.compile(_PART * 6 + f"(?:{_PART})?", re.ASCII)
# Those of date(1) that the C library does not have.
_NOT_IN_C: Final = re.compile(r"%%|%(?=\d{0,3}(?:[Nq]|:+z))")
_GMT: Final = "GMT0"


def _setting(state: State, slot: int, key: str, default: str | None) -> str | None:
    array = state.globals[slot]
    if not isinstance(array, Array):
        return default
    value = array.get(key)
    return state.text(value) if isinstance(value, float | str) else None


def _zone(state: State) -> tzinfo:
    setting = _setting(state, ENVIRON, "TZ", state.process.env.get("TZ"))
    if setting != state.zone_setting:
        state.budget.spend(300)
        state.zone_setting = setting
    return time_zone(setting and setting[:200])


def builtin_systime(state: State) -> float:
    return float(math.floor(state.process.now))


def builtin_strftime(
    state: State, layout: str | None = None, when: float | None = None, utc: Scalar = 0.0
) -> str:
    if layout is None:
        layout = _setting(state, PROCINFO, "strftime", None) or DEFAULT_FORMAT
    when = state.process.now if when is None else when
    if not abs(when) < 2.0**55:
        return ""
    if not EARLIEST <= when <= LATEST:
        raise Unsupported("a time outside the years 1 to 9999")
    state.budget.spend(3 * layout.count("%") + 12 * layout.count("c") + (len(layout) >> 6))
    state.reserve(1000 * layout.count("%"))
    layout = _NOT_IN_C.sub("%%", layout)
    return format_time(layout, int(when), time_zone(_GMT) if state.truth(utc) else _zone(state))


def builtin_mktime(state: State, text: str, utc: float = 0.0) -> float:
    match = _SPECIFICATION.match(text)
    if not match:
        return -1.0
    year, month, day, hour, minute, second, summer = (int(part or -1) for part in match.groups())
    zone = UTC if utc else _zone(state)
    try:
        first = datetime(year + (month - 1) // 12, (month - 1) % 12 + 1, 1, tzinfo=zone)
        moment = first + timedelta(days=day - 1, hours=hour, minutes=minute, seconds=second)
        when = moment.timestamp()
        if summer >= 0 and bool(summer) != bool(moment.dst()) and not utc:
            when += -3600 if summer else 3600
    except (ValueError, OverflowError):
        raise Unsupported("a time outside the years 1 to 9999") from None
    return when
